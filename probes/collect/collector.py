"""Runs every reader of one cluster, and puts what they have together as Evidence."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

from probes.collect.backends import BackendObserver, addresses_of
from probes.collect.controllers import Controllers
from probes.collect.conversions import ConversionObserver
from probes.collect.discovery import DiscoveryReader
from probes.collect.inventory import Inventory, Selections, collection_path
from probes.collect.leases import Leases
from probes.collect.pods import Sources
from probes.collect.poller import Poller
from probes.collect.scrape import MetricsAccess
from probes.config import Config
from probes.evidence import Evidence
from probes.kube.client import ApiError, Client
from probes.kube.extensions import ApiService, Crd, ServiceReference
from probes.kube.objects import EndpointSlice, Revision, Service, Workload
from probes.kube.rbac import Binding, Grants, Role
from probes.kube.reflector import LIST_TIMEOUT, Reflector
from probes.model import Gap

_SERVICE_NAME = "kubernetes.io/service-name"


async def readable_namespaces(client: Client, configured: list[str]) -> list[str]:
    """Empty for the whole cluster. An account that may not see it all is tried in its own namespace."""
    try:
        client.note_clock(await client.call(collection_path("deployments.apps", *configured[:1]), {"limit": "1"}))
    except ApiError as error:
        if error.status != 403:
            raise
        return configured or [client.target.namespace]
    return configured


class Collector:
    def __init__(self, client: Client, config: Config, namespaces: list[str]) -> None:
        self._client, self._config, self._namespaces = client, config, namespaces
        self._access = config.access(client.target.settings)
        self.news = asyncio.Event()
        self._heard_at: float | None = None
        self._readable_since = time.time()
        self._error = ""
        self._changed: set[type] = {Role, Revision}
        self._duplicates: tuple[Any, ...] = ()
        self._inventory = Inventory(client, namespaces, config.interval, self._object_changed)
        self._slices = Selections(
            client, "endpointslices.discovery.k8s.io", EndpointSlice, config.interval, self._slice_changed
        )
        self._leases = Leases(client, namespaces)
        self._discovery = DiscoveryReader(client)
        self._backends: dict[str, BackendObserver] = {}
        self._conversions: dict[str, ConversionObserver] = {}
        self._sources = Sources(
            client, config, MetricsAccess(client, self._access.metrics_account), None, self.news.set
        )
        self.controllers = Controllers(self._sources, self._inventory, namespaces)
        self._heartbeat = Poller(self._read_leases, config.interval)
        self._discovering = Poller(self._read_discovery, config.interval)
        self._own_pollers = [self._heartbeat, self._discovering]
        if self._access.prometheus:
            from probes.collect.prometheus import PrometheusReader  # its client is slow to import

            self._sources.prometheus = PrometheusReader(self._access.prometheus, client.target.name, config.timeout)
            self._own_pollers.append(Poller(self._read_prometheus, config.interval))

    async def close(self) -> None:
        for poller in self._pollers():
            poller.task.cancel()
        for reflector in (*self._reflectors(), *self._object_reflectors()):
            reflector.task.cancel()
        await asyncio.gather(*(observer.close() for observer in self.controllers.observers))

    async def settle(self) -> None:
        """Waits for the first look at everything, so that the first report is whole."""
        await _wait([self._heartbeat.rested, *(r.tried for r in self._inventory.reflectors)], LIST_TIMEOUT)
        for _ in range(3):  # each round can reveal more: static pods, then the pods that hold Leases
            self._refresh()
            await _wait([reflector.tried for reflector in self._reflectors()], self._config.timeout)
        self._refresh()
        if self._sources.prometheus:
            self._own_pollers[-1].wake()
        rested = [poller.rested for poller in self._pollers()]
        await _wait([*rested, *(r.tried for r in self._object_reflectors())], 1.4 * self._config.timeout)

    async def look_again(self) -> None:
        for poller in self._pollers():
            poller.wake()
        await _wait([poller.rested for poller in self._pollers()], 0.5 * self._config.timeout)

    def evidence(self) -> Evidence:
        self._refresh()
        inventory, target, leases = self._inventory, self._client.target, self._leases.seen
        at, error = self._freshness()
        if error:
            self._readable_since = time.time()
        followed = self.controllers.followed
        return Evidence(
            cluster=target.name,
            context=target.context,
            labels=target.settings.labels,
            at=at,
            readable_since=self._readable_since,
            error=error,
            skew=self._client.skew,
            namespaces={namespace.metadata.name: namespace.metadata.labels for namespace in inventory.namespaces},
            discovery=self._discovery.discovery,
            crds=tuple(inventory.crds),
            apiservices=tuple(api for api in inventory.apiservices if api.spec.service),
            webhook_configurations=inventory.webhook_configurations(),
            services={
                key: inventory.services.get(key) for key in inventory.called_services() if self._sees_service(key)
            },
            backends={key: observer.evidence() for key, observer in self._backends.items()},
            listings={name: observer.attempt for name, observer in self._conversions.items() if observer.attempt},
            controllers=self.controllers.evidence(leases),
            other_leases=self.controllers.unowned(leases),
            progress={
                name: tracker.progress()
                for name, tracker in self.controllers.trackers.items()
                if name not in followed or not any(reflector.error for reflector in followed[name].reflectors)
            },
            duplicates=self._duplicates,
            gaps=tuple(dict.fromkeys(self._gaps())),
            gaps_by_crd={
                **{name: found[0] for name, objects in followed.items() if (found := objects.gaps("objects"))},
                **{name: observer.gap for name, observer in self._conversions.items() if observer.gap},
            },
        )

    def absent_namespaces(self) -> list[str]:
        """The API server lists a mistyped namespace as empty, which would pass for healthy."""
        known = self._inventory.namespaces
        return [name for name in self._namespaces if known.listed and not known.get(f"/{name}")]

    def _freshness(self) -> tuple[float | None, str]:
        """A copy is as old as its stalest part. What may not be read at all is a gap instead."""
        if not any(reflector.listed for reflector in self._inventory.deployments.reflectors):
            reasons = [gap.reason for gap in self._inventory.deployments.gaps()]
            return None, self._error or next(iter(reasons), "the list of Deployments has not arrived")
        at, error = self._heard_at, self._error
        for reflector in self._inventory.reflectors:
            if not reflector.tried.is_set():
                return None, error or f"the list of {reflector.path} has not arrived"
        for reflector in self._reflectors():
            if at and reflector.failing_since and not reflector.denied:
                at, error = min(at, reflector.failing_since), error or f"watching {reflector.path}: {reflector.error}"
        return at, error

    def _gaps(self) -> Iterator[Gap]:
        if self._namespaces and not self._access.namespaces:
            reason = f"kubevitals may not list deployments.apps cluster-wide, so it sees only {self._namespaces[0]}"
            yield Gap(
                "api",
                reason,
                "Grant it cluster-wide, or list the namespaces in the configuration.",
                "list,watch deployments.apps",
            )
        for name in self.absent_namespaces():
            yield Gap("api", f"there is no namespace {name}", "Correct namespaces in the configuration.")
        yield from chain(self._leases.gaps, self._discovery.gaps, *(c.gaps() for c in self._inventory.collections))
        yield from self._slices.gaps()

    def _sees_service(self, key: str) -> bool:
        in_scope = not self._namespaces or key.partition("/")[0] in self._namespaces
        return in_scope and self._inventory.services.listed

    def _reflectors(self) -> list[Reflector[Any]]:
        return [
            *self._inventory.reflectors,
            *self._slices.reflectors.values(),
            *self.controllers.pods.reflectors.values(),
        ]

    def _object_reflectors(self) -> list[Reflector[Any]]:
        return [reflector for objects in self.controllers.followed.values() for reflector in objects.reflectors]

    def _pollers(self) -> list[Poller]:
        pods = [poller for observer in self.controllers.observers for poller in observer.pollers]
        webhooks = [observer.poller for observer in self._backends.values()]
        return [*self._own_pollers, *pods, *webhooks, *(observer.poller for observer in self._conversions.values())]

    async def _read_leases(self) -> None:
        began = time.time()
        try:
            await self._leases.read()
            self._heard_at, self._error = began, ""
        except ApiError as error:
            self._error = str(error)
        self.news.set()

    async def _read_discovery(self) -> None:
        before = self._discovery.discovery
        await self._discovery.read()
        after = self._discovery.discovery
        if before and after and before.groups is not after.groups:
            self.news.set()

    async def _read_prometheus(self) -> None:
        workloads, reader = self.controllers.workloads(), self._sources.prometheus
        if reader and workloads:
            await reader.read({w.metadata.namespace for w in workloads}, map(self.controllers.profile_of, workloads))
            for observer in self.controllers.observers:
                observer.pollers[0].wake()

    def _object_changed(self, before: Any, after: Any) -> None:
        item = after or before
        self._changed.add(type(item))
        if isinstance(item, Workload):
            self.controllers.note_progress(f"{item.kind.lower()}s.apps", before, after)
            if before and after and _is_same_program(before, after) and not self.controllers.knows(item):
                return  # an ordinary application scaling, which may go on all day
        if isinstance(item, Crd | ApiService):
            self._discovering.wake()
        self.controllers.outdated = True
        self.news.set()

    def _slice_changed(self, before: EndpointSlice | None, after: EndpointSlice | None) -> None:
        self.news.set()

    def _refresh(self) -> None:
        inventory = self._inventory
        if self._changed & {Role, Binding}:
            self._sources.metrics.grants = Grants(chain(*inventory.roles), chain(*inventory.bindings))
        if Revision in self._changed:
            self._duplicates = inventory.duplicate_revisions(self._client.skew)
        self._changed.clear()
        self.controllers.refresh(self._leases.seen)
        self._observe_webhooks()
        self._observe_conversions()

    def _observe_webhooks(self) -> None:
        clients, wanted = self._inventory.webhook_clients(), defaultdict(set)
        for service in filter(None, (client.service for client in clients.values())):
            if self._sees_service(service.key):
                wanted[service.namespace, _SERVICE_NAME].add(service.name)
        self._slices.follow(wanted)
        for key in self._backends.keys() - clients.keys():
            self._backends.pop(key).poller.task.cancel()
        for key, webhook in clients.items():
            if key not in self._backends:
                dialable, interval = self._access.dial_webhooks, self._config.interval
                self._backends[key] = BackendObserver(self._client, webhook, dialable, interval, self.news.set)
            if webhook.service:
                self._update_endpoints(self._backends[key], webhook.service)

    def _update_endpoints(self, backend: BackendObserver, reference: ServiceReference) -> None:
        service: Service | None = self._inventory.services.get(reference.key)
        slices = self._slices.of(reference.namespace, _SERVICE_NAME, reference.name)
        if service is None:
            backend.update([] if self._sees_service(reference.key) else None)
        elif service.spec.type == "ExternalName":
            backend.update(None, external_name=service.spec.external_name)
        elif slices is None or slices.gaps():
            backend.update(None)
        else:
            own = [piece for piece in slices if piece.metadata.labels[_SERVICE_NAME] == reference.name]
            backend.update(addresses_of(service, reference.port, own), own)

    def _observe_conversions(self) -> None:
        crds = {crd.metadata.name: crd for crd in self._inventory.crds if crd.converter}
        for name in self._conversions.keys() - crds.keys():
            self._conversions.pop(name).poller.task.cancel()
        for name, crd in crds.items():
            if name not in self._conversions:
                self._conversions[name] = ConversionObserver(self._client, crd, self._config.interval, self.news.set)
            assert crd.converter
            self._conversions[name].update(crd, suspect=self._backends[crd.converter.key].evidence().is_broken)


def _is_same_program(before: Workload, after: Workload) -> bool:
    return before.spec.template == after.spec.template and before.metadata.annotations == after.metadata.annotations


async def _wait(events: list[asyncio.Event], timeout: float) -> None:
    try:
        async with asyncio.timeout(timeout):
            for event in events:
                await event.wait()
    except TimeoutError:
        pass  # whatever is still on its way shows as a gap, or as old evidence
