"""Finds a cluster's controllers, and keeps an observer on the pods and the objects of each."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial

from msgspec import structs

from probes.config import Profile
from probes.config.profile import Canary
from probes.evidence import ControllerEvidence, LeaseEvidence, PodEvidence, Reading
from probes.kube.objects import Pod, Service, Workload
from probes.model import Gap
from probes.sources import matching
from probes.sources.canary import CanarySource
from probes.sources.inventory import Inventory
from probes.sources.objects import OwnedObjects
from probes.sources.own_profile import vetted
from probes.sources.pod_layout import main_container, other_containers
from probes.sources.pods import ContainerObserver, MetricsRoutes
from probes.sources.source import Connection, limit_gap
from probes.sources.watches import Selections, merged

MOST_PODS_LISTED = 50  # unless more are read; the least healthy come first
_STATIC_PODS = {
    ("kube-system", "tier"): {"control-plane"},
    ("kube-system", "k8s-app"): {"kube-controller-manager", "kube-scheduler"},
}


class Controllers:
    def __init__(
        self, connection: Connection, routes: MetricsRoutes, inventory: Inventory, namespaces: list[str]
    ) -> None:
        self._connection, self._routes, self._inventory = connection, routes, inventory
        self._limits = connection.config.limits
        self._static = _STATIC_PODS if not namespaces or "kube-system" in namespaces else {}
        self.pods = Selections(connection, "pods", Pod, self._reconsider, "pods")
        self.objects = OwnedObjects(connection, inventory, namespaces, self._reconsider)
        self._canaries: dict[str, CanarySource] = {}
        self._observers: dict[str, dict[str, ContainerObserver]] = {}  # by pod UID and container, the main one first
        self._selectors: dict[str, tuple[str, str, str]] = {}  # by workload: namespace, label and value
        self.outdated = True
        self._incomplete = False
        self._members: dict[str, ControllerEvidence] = {}
        self._profiles: dict[str, Profile] = {}  # of the members, with what their annotations say
        self._pods_of: dict[str, list[Pod]] = {}
        self._lease_owners: dict[str, str] = {}
        self._holders: dict[str, object] = {}
        self.addresses: dict[str, str] = {}
        self._closing: set[asyncio.Task[None]] = set()

    def profile_of(self, workload: Workload, own: str = "") -> Profile:
        metadata = workload.metadata
        return self._connection.config.profile(
            self._connection.client.target.name, metadata.namespace, metadata.name, workload.images, own
        )

    def evidence(self, leases: dict[str, LeaseEvidence]) -> tuple[ControllerEvidence, ...]:
        return tuple(
            structs.replace(
                member,
                pods=tuple(map(self._pod_evidence, self._pods_of[key][: max(MOST_PODS_LISTED, self._limits.pods)])),
                other_containers=tuple(
                    observer.evidence() for pod in self._pods_of[key] for observer in self._observers_of(pod)[1:]
                ),
                canary=self._canaries[key].value if key in self._canaries else None,
                leases=tuple(
                    structs.replace(leases[e.lease.metadata.key], holder_pod=e.holder_pod) for e in member.leases
                ),
            )
            for key, member in self._members.items()
        )

    def readings(self) -> Iterator[Reading]:
        yield from (self.pods.reading(*selector, "pod", key) for key, selector in self._selectors.items())
        if static := [self.pods.watches[place] for place in self._static if place in self.pods.watches]:
            yield merged(static, "pod", "static")
        yield from self.objects.readings()

    def _pod_evidence(self, pod: Pod) -> PodEvidence:
        observers = self._observers_of(pod)
        return observers[0].evidence() if observers else PodEvidence(pod=pod, container="")

    def _observers_of(self, pod: Pod) -> list[ContainerObserver]:
        return list(self._observers.get(pod.metadata.uid, {}).values())

    @property
    def observers(self) -> list[ContainerObserver]:
        return [observer for by_container in self._observers.values() for observer in by_container.values()]

    def unowned(self, leases: dict[str, LeaseEvidence]) -> tuple[LeaseEvidence, ...]:
        unowned = (seen for key, seen in leases.items() if key not in self._lease_owners)
        return tuple(seen for seen in unowned if not matching.is_left_by_a_pod(seen.lease))

    def knows(self, workload: Workload) -> bool:
        return workload.key in self._members

    def namespaces_and_profiles(self) -> list[tuple[str, Profile]]:
        return [(each.workload.metadata.namespace, self._profiles[key]) for key, each in self._members.items()]

    def read_metrics_now(self) -> None:
        for metrics in filter(None, (observer.metrics for observer in self.observers)):
            metrics.wake()

    def pace(self, troubled: Collection[str], steady: Collection[str]) -> None:
        for key, pods in self._pods_of.items():
            for observer in (observer for pod in pods for observer in self._observers_of(pod)):
                observer.pace(key in troubled, key in steady)

    def refresh(self, leases: dict[str, LeaseEvidence]) -> None:
        holders: dict[str, object] = {key: seen.lease.spec.holder_identity for key, seen in leases.items()}
        if not (self.outdated or holders != self._holders or self._incomplete):
            return
        self.outdated, self._holders = False, holders
        inventory = self._inventory
        static = [
            pod for place in self._static if (w := self.pods.watches.get(place)) for pod in w.reflector.items.values()
        ]
        everything = [workload for collection in inventory.workloads for workload in collection]
        everything += matching.static_workloads({pod.metadata.uid: pod for pod in static}.values())
        grants = inventory.grants
        called = [service for key in inventory.called_services() if (service := inventory.services.get(key))]
        matcher = matching.LeaseMatcher(everything, self.profile_of)
        suspects = {key: matcher.suspects(seen.lease) for key, seen in leases.items()}
        decisions = {workload.key: matching.decision(workload, self.profile_of(workload)) for workload in everything}
        certain = {w.key for w in everything if decisions[w.key] or matching.acts_like_a_controller(w, grants, called)}
        possible = certain | {w.key for found in suspects.values() for w in found} | set(self._lease_owners.values())
        candidates = {workload.key: workload for workload in everything if workload.key in possible}
        self._follow_pods(candidates, everything)
        held = self._match_leases(leases, suspects)
        crds = {crd.metadata.name: crd.has_status_subresource for crd in inventory.crds}
        services = defaultdict(list)
        for service in inventory.services:
            services[service.metadata.namespace].append(service)
        self._members = {
            key: self._member(workload, held.get(key, []), services[workload.metadata.namespace], crds)
            for key, workload in candidates.items()
            if key in self._pods_of and decisions[key] is not False and (key in certain or key in held)
        }
        homes = {each.workload.metadata.namespace for each in self._members.values()}
        self.addresses = {each.spec.cluster_ip: each.metadata.key for home in homes for each in services[home]}
        self._incomplete = len(self._pods_of) < len(self._selectors)
        profiles = {key: self.profile_of(each.workload, each.own_profile) for key, each in self._members.items()}
        self._profiles = profiles
        self._observe_pods(crds)
        # One that writes no status works on the kinds that it watches.
        owned = {name for member in self._members.values() for name in member.may_own or member.watches}
        owned.update(name for profile in profiles.values() for name in profile.resources)
        self.objects.follow(
            owned, [profile for profile in profiles.values() if profile.resources or profile.status_optional]
        )
        self._keep_canaries({key: profile.canary for key, profile in profiles.items() if profile.canary})

    def _keep_canaries(self, wanted: dict[str, Canary]) -> None:
        for key in [key for key, source in self._canaries.items() if source.canary != wanted.get(key)]:
            self._canaries.pop(key).stop()
        for key in wanted.keys() - self._canaries.keys():
            self._canaries[key] = CanarySource(
                self._connection, key, wanted[key], lambda name: self._inventory.crds.get(f"/{name}")
            )

    def _reconsider(self, *_: object) -> None:
        self.outdated = True
        self._connection.on_news()

    def _follow_pods(self, candidates: dict[str, Workload], everything: list[Workload]) -> None:
        labels = matching.telling_labels(candidates.values(), everything)
        wanted = defaultdict(set, {place: set(values) for place, values in self._static.items()})
        for key, (label, value) in labels.items():
            wanted[candidates[key].metadata.namespace, label].add(value)
        self.pods.follow(wanted)
        self._selectors = {key: (candidates[key].metadata.namespace, *pair) for key, pair in labels.items()}
        self._pods_of = {}
        for key, (label, value) in labels.items():
            workload = candidates[key]
            if (pods := self.pods.of(workload.metadata.namespace, label, value)) is not None:
                self._pods_of[key] = [pod for pod in pods if matching.is_pod_of(pod, workload)]

    def _match_leases(
        self, leases: dict[str, LeaseEvidence], suspects: dict[str, list[Workload]]
    ) -> dict[str, list[LeaseEvidence]]:
        by_name = defaultdict(list)
        for key, pods in self._pods_of.items():
            for pod in pods:
                by_name[pod.metadata.name].append((key, pod))
        held = defaultdict(list)
        owners = {}
        for key, seen in leases.items():
            owner, holder = matching.holder_among(seen.lease, by_name) or (self._lease_owners.get(key), None)
            # An owner is remembered, so that a Lease that outlives its workload is not taken for a controller.
            if owner := owner or matching.presumed_owner(seen.lease, suspects[key]):
                holder = holder or matching.holder_by_node(seen.lease, self._pods_of.get(owner, []))
                owners[key] = owner
                held[owner].append(structs.replace(seen, holder_pod=holder.metadata.name if holder else ""))
        self._lease_owners = owners
        return held

    def _member(
        self, workload: Workload, leases: list[LeaseEvidence], services: list[Service], crds: dict[str, bool]
    ) -> ControllerEvidence:
        account, grants = matching.account_of(workload), self._inventory.grants
        leaders = {lease.holder_pod for lease in leases}
        self._pods_of[workload.key].sort(key=partial(_worth_reading, leaders))
        own_profile, mistakes = vetted(workload, grants.granted(account), crds)
        return ControllerEvidence(
            workload=workload,
            leases=tuple(leases),
            may_own=grants.writable_statuses(account, crds),
            may_own_anything=grants.writes_every_status(account),
            watches=tuple(sorted(grants.watched_custom_resources(account))),
            manages=tuple(sorted(grants.managed_groups(account))),
            services=tuple(each.metadata.key for each in services if workload.is_selected_by(each)),
            own_profile=own_profile,
            gaps=(*mistakes, *self._limits_reached(workload, len(leaders - {""}))),
        )

    def _limits_reached(self, workload: Workload, leaders: int) -> Iterator[Gap]:
        pods, profile = self._pods_of[workload.key], self.profile_of(workload)
        if sum(not pod.metadata.deletion_timestamp for pod in pods) > self._limits.pods + leaders:
            yield limit_gap("replicas", "it has more pods than the limit, so only the least healthy are read", "pods")
        if any(len(other_containers(pod, profile)) >= self._limits.containers for pod in pods[:1]):
            yield limit_gap(
                "containers", "its pods have more containers than the limit, so some are not read", "containers"
            )

    def _observe_pods(self, crds: Collection[str]) -> None:
        observers = {}
        for key, member in self._members.items():
            leaders = {lease.holder_pod for lease in member.leases} - {""}
            for pod in self._pods_of[key][: self._limits.pods + len(leaders)]:
                uid, profile = pod.metadata.uid, self._profiles[key]
                containers = [main_container(pod, profile), *other_containers(pod, profile)][: self._limits.containers]
                is_current = all(observer.profile == profile for observer in self._observers_of(pod))
                observers[uid] = (is_current and self._observers.pop(uid, {})) or {
                    name: ContainerObserver(self._connection, self._routes, pod, name, profile, self.objects)
                    for name in containers
                }
                granted = self._inventory.grants.granted(f"{pod.metadata.namespace}/{pod.spec.service_account_name}")
                selecting = list(filter(None, map(self._inventory.services.get, member.services)))
                for observer in observers[uid].values():
                    observer.update(pod, selecting)
                    observer.note_rights(granted, member.watches, crds)
        for observer in self.observers:
            task = asyncio.create_task(observer.close())
            self._closing.add(task)
            task.add_done_callback(self._closing.discard)
        self._observers = observers


def _worth_reading(leaders: set[str], pod: Pod) -> tuple[object, ...]:
    """Leaders first, then pods that are not ready, then the newest."""
    created = pod.metadata.creation_timestamp
    leaving = bool(pod.metadata.deletion_timestamp)
    return pod.metadata.name not in leaders, leaving, pod.status.holds("Ready"), -created.timestamp() if created else 0
