"""Which workloads are controllers, and which Leases are theirs. No I/O."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from probes.config import Profile
from probes.kube.objects import Lease, Metadata, Pod, Selector, Service, Template, Workload, WorkloadSpec
from probes.kube.rbac import Grants

MONITOR = "kubevitals.io/monitor"
_HASH = "[bcdfghjklmnpqrstvwxz2456789]"  # the alphabet of generated names
_POD_SUFFIX = {
    "Deployment": re.compile(rf"-{_HASH}{{5,10}}-?{_HASH}{{5}}(?![a-z0-9])"),
    "StatefulSet": re.compile(r"-\d+(?![a-z0-9])"),
    "DaemonSet": re.compile(rf"-{_HASH}{{5}}(?![a-z0-9])"),
}
ProfileOf = Callable[[Workload], Profile]


def account_of(workload: Workload) -> str:
    return f"{workload.metadata.namespace}/{workload.spec.template.spec.service_account_name}"


def decision(workload: Workload, profile: Profile) -> bool | None:
    """What the configuration or an annotation says about monitoring it, if anything."""
    annotated = {"true": True, "false": False}.get(workload.annotations.get(MONITOR, "").strip().lower())
    return annotated if profile.monitor is None else profile.monitor


def acts_like_a_controller(workload: Workload, grants: Grants, called: Iterable[Service]) -> bool:
    return grants.watches_like_a_controller(account_of(workload)) or any(map(workload.is_selected_by, called))


def static_workloads(pods: Iterable[Pod]) -> list[Workload]:
    """The static pods of one name, which the kubelets suffix with their nodes', as one workload."""
    by_name: dict[str, list[Pod]] = defaultdict(list)
    for pod in pods:
        if all(owner.kind == "Node" for owner in pod.metadata.owner_references):
            by_name[pod.metadata.name.removesuffix(f"-{pod.spec.node_name}")].append(pod)
    workloads = []
    for name, (first, *rest) in by_name.items():
        shared = {key: value for key, value in first.metadata.labels.items() if key in ("component", "tier", "k8s-app")}
        template = Template(Metadata(labels=shared, annotations=first.metadata.annotations), first.spec)
        spec = WorkloadSpec(1 + len(rest), selector=Selector(shared), template=template)
        workloads.append(Workload(Metadata(name, first.metadata.namespace), "Pod", spec))
    return workloads


def telling_labels(chosen: Iterable[Workload], everything: Iterable[Workload]) -> dict[str, tuple[str, str]]:
    """For each workload, the label of its pods that the fewest other workloads' pods share."""
    use = Counter((w.metadata.namespace, *pair) for w in everything for pair in w.spec.template.metadata.labels.items())
    labels = {}
    for workload in chosen:
        pairs = (workload.spec.selector.match_labels or workload.spec.template.metadata.labels).items()
        if ranked := sorted((use[workload.metadata.namespace, *pair], pair) for pair in pairs):
            labels[workload.key] = ranked[0][1]
    return labels


def is_pod_of(pod: Pod, workload: Workload) -> bool:
    """Selectors may overlap, as those of two kubebuilder operators in one namespace do; so the owner must fit too."""
    if pod.status.phase in ("Failed", "Succeeded") or not workload.spec.selector.matches(pod.metadata.labels):
        return False
    name = workload.metadata.name
    return all(
        owner.kind == "Node" or name == (owner.name.rpartition("-")[0] if owner.kind == "ReplicaSet" else owner.name)
        for owner in pod.metadata.owner_references[:1]
    )


def _prefixes(text: str) -> list[str]:
    """Those that end at a word's end, longest first."""
    return [text[: end.start()] for end in re.finditer(r"[^a-z0-9]|$", text[:320])][::-1]


class LeaseMatcher:
    def __init__(self, workloads: Iterable[Workload], profile_of: ProfileOf) -> None:
        self._by_name: dict[str, list[Workload]] = defaultdict(list)
        self._by_lease: dict[str, list[Workload]] = defaultdict(list)
        for workload in workloads:
            self._by_name[workload.metadata.name].append(workload)
            for name in profile_of(workload).leases:
                self._by_lease[name].append(workload)

    def suspects(self, lease: Lease) -> list[Workload]:
        """Workloads that may hold it, going by names alone. The likeliest comes first."""
        holder, namespace = lease.spec.holder_identity or "", lease.metadata.namespace
        by_holder = [
            workload
            for name in _prefixes(holder)
            for workload in self._by_name.get(name, ())
            if workload.kind in _POD_SUFFIX and _POD_SUFFIX[workload.kind].match(holder, len(name))
        ]
        # Under host networking the holder is a node's name, which says nothing of the workload.
        by_lease = [
            workload
            for name in _prefixes(lease.metadata.name)
            for workload in (*self._by_lease.get(name, ()), *self._by_name.get(name, ()))
            if workload.metadata.namespace == namespace
            and (workload.spec.template.spec.host_network or name == lease.metadata.name or not holder)
        ]
        elsewhere = [] if holder else self._by_lease.get(lease.metadata.name, [])
        return sorted(by_holder, key=lambda w: w.metadata.namespace != namespace) or by_lease or elsewhere


def presumed_owner(lease: Lease, suspects: Sequence[Workload]) -> str | None:
    """For a Lease whose holder is no pod. A namesake in another namespace is most likely another installation."""
    namespace = lease.metadata.namespace
    beside = [workload for workload in suspects if workload.metadata.namespace == namespace]
    alone_in_kube_system = suspects if namespace == "kube-system" and len(suspects) == 1 else []
    return next((workload.key for workload in (*beside, *alone_in_kube_system)), None)


def is_left_by_a_pod(lease: Lease) -> bool:
    """Of a Lease that no workload owns. In kube-system such a holder may be a hosted control plane's pod."""
    holder = lease.spec.holder_identity or ""
    return lease.metadata.namespace != "kube-system" and bool(_POD_SUFFIX["Deployment"].search(holder))


def holder_among(lease: Lease, pods: Mapping[str, Sequence[tuple[str, Pod]]]) -> tuple[str, Pod] | None:
    """`pods` gives each pod, with its workload's key, by name. The longest name that starts the holder wins."""
    for name in _prefixes(lease.spec.holder_identity or ""):
        if named := pods.get(name):
            return min(named, key=lambda entry: entry[1].metadata.namespace != lease.metadata.namespace)
    return None


def holder_by_node(lease: Lease, pods: Sequence[Pod]) -> Pod | None:
    hosts = {name.partition(".")[0] for name in _prefixes((lease.spec.holder_identity or "").lower())}
    here = [pod for pod in pods if pod.spec.host_network and pod.spec.node_name.partition(".")[0] in hosts]
    return here[0] if len(here) == 1 else None
