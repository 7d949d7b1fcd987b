"""Runs every source of one cluster, and puts what they have together as Evidence."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from probes.config import Config
from probes.evidence import Evidence, Reading
from probes.kube.client import ApiError, Client
from probes.kube.extensions import ApiService, Crd
from probes.kube.objects import Service, Workload
from probes.kube.reflector import LIST_TIMEOUT
from probes.model import Gap
from probes.sources.catalog import SOURCES
from probes.sources.changes import ChangeLog
from probes.sources.cluster_source import ClusterSource
from probes.sources.controllers import Controllers
from probes.sources.discovery import DiscoverySource
from probes.sources.inventory import Inventory
from probes.sources.leases import Leases
from probes.sources.metrics_account import MetricsAccount
from probes.sources.pods import MetricsRoutes
from probes.sources.scrape import MetricsAccess
from probes.sources.source import Connection, Source
from probes.sources.watches import Watch, collection_path
from probes.sources.webhooks import Webhooks

_FIRST_LOOK = 1.4  # timeouts: one request that runs out, and a quick one by another route
_SECOND_LOOK = 0.5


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
    def __init__(self, client: Client, config: Config, namespaces: list[str], may_write: bool = False) -> None:
        self._client, self._config, self._namespaces = client, config, namespaces
        self._access = config.access(client.target.settings)
        self.due, self.has_news = asyncio.Event(), True  # for a judgement
        connection = Connection(client, config, self.note_news, may_write, self.due.set, self._ask_why)
        self.connection = connection
        self._readable_since = time.time()
        self.whole_since: float | None = None
        self._changes = ChangeLog(lambda: chain(*self._inventory.bindings))
        self._inventory: Inventory = Inventory(connection, namespaces, self._object_changed)
        self._leases = Leases(connection, namespaces)
        self._discovery = DiscoverySource(connection)
        self._cluster_sources = [kind(connection, namespaces) for kind in SOURCES if issubclass(kind, ClusterSource)]
        self._webhooks = Webhooks(connection, self._inventory, self._access.dial_webhooks, namespaces)
        account = MetricsAccount(client, self._access.metrics_account, self._inventory.all_grants)
        self._routes = MetricsRoutes(MetricsAccess(client, account), None)
        self.controllers = Controllers(connection, self._routes, self._inventory, namespaces)
        if self._access.prometheus:
            from probes.sources.prometheus import PrometheusSource  # its client is slow to import

            wanted, on_samples = self.controllers.namespaces_and_profiles, self.controllers.read_metrics_now
            self._routes.prometheus = PrometheusSource(connection, self._access.prometheus, wanted, on_samples)

    @property
    def inventory(self) -> Inventory:
        return self._inventory

    def note_news(self) -> None:
        self.has_news = True
        self.due.set()

    async def close(self) -> None:
        for source in list(self.connection.sources):
            source.stop()
        await asyncio.gather(*(observer.close() for observer in self.controllers.observers))

    async def settle(self) -> None:
        """Waits for the first look at everything, so that the first report is whole."""
        await _rest([self._leases, *self._inventory.watches], LIST_TIMEOUT)
        for _ in range(3):  # each round can reveal more: static pods, then the pods that hold Leases
            self._refresh()
            await _rest([*self.controllers.pods.watches.values(), *self._webhooks.watches], self._config.timeout)
        self._refresh()
        if self._routes.prometheus:
            self._routes.prometheus.wake()
        await _rest(self.connection.sources, _FIRST_LOOK * self._config.timeout)

    async def look_again(self) -> None:
        for source in self.connection.sources:
            source.wake()
        await _rest(self.connection.sources, _SECOND_LOOK * self._config.timeout)

    @property
    def is_first_look(self) -> bool:
        """The API server has answered, and the cluster has not been seen whole yet."""
        return not self.whole_since and not all(watch.denied for watch in self._inventory.deployments.watches)

    def evidence(self) -> Evidence:
        self._refresh()
        inventory, target, leases = self._inventory, self._client.target, self._leases.value
        at, error = self._visibility()
        if error:
            self._readable_since = time.time()
        elif at:
            self.whole_since = self.whole_since or time.time()
        return Evidence(
            cluster=target.name,
            context=target.context,
            identity=system.metadata.uid if (system := inventory.namespaces.get("/kube-system")) else "",
            labels=target.settings.labels,
            at=at,
            readable_since=self._readable_since,
            error=error,
            readings=tuple(self._readings()),
            skew=self._client.skew,
            namespaces={namespace.metadata.name: namespace.metadata.labels for namespace in inventory.namespaces},
            discovery=self._discovery.value,
            crds=tuple(inventory.crds),
            apiservices=tuple(api for api in inventory.apiservices if api.spec.service),
            webhook_configurations=inventory.webhook_configurations(),
            services={key: inventory.services.get(key) for key in inventory.called_services() if inventory.sees(key)},
            addresses=self.controllers.addresses,
            backends=self._webhooks.backends(),
            listings=self._webhooks.listings(),
            calls=self._webhooks.calls(),
            failed_calls=self._webhooks.failed_calls(),
            changes=self._changes.changes(),
            fights=inventory.fights.fights(time.time()),
            terminating=tuple(n.metadata.name for n in inventory.namespaces if n.metadata.deletion_timestamp),
            controllers=self.controllers.evidence(leases),
            other_leases=self.controllers.unowned(leases),
            progress={
                name: tracker.progress(time.time()) for name, tracker in self.controllers.objects.trackers.items()
            },
            duplicates=inventory.duplicate_revisions(),
            values={source.name: source.value for source in self._cluster_sources if source.value is not None},
            gaps=tuple(self._gaps()),
        )

    def absent_namespaces(self) -> list[str]:
        """The API server lists a mistyped namespace as empty, which would pass for healthy."""
        known = self._inventory.namespaces
        return [name for name in self._namespaces if known.listed and not known.get(f"/{name}")]

    def _readings(self) -> Iterator[Reading]:
        # A watch is reported under each thing that it stands for.
        yield from (source.reading() for source in self.connection.sources if not isinstance(source, Watch))
        yield from (collection.reading() for collection in self._inventory.collections)
        yield from self.controllers.readings()
        yield from self._webhooks.readings()

    def _visibility(self) -> tuple[float | None, str]:
        """The cluster is as old as the stalest source that says what is in it. One that is denied is a gap instead.

        Without Deployments, though, nothing is left to speak of.
        """
        deployments, leases = self._inventory.deployments.watches, self._leases
        vital = [watch for watch in self._inventory.watches if not watch.denied]
        vital += deployments if all(watch.denied for watch in deployments) else []
        heard_at = max(leases.observed_at or 0, leases.refused_at or 0)
        answers = not leases.gaps or bool(leases.gaps[0].grant)
        at, error = heard_at, "" if answers else leases.gaps[0].reason
        for watch in vital:
            reading = watch.reading()
            good_at = reading.observed_at + reading.max_age - self._config.max_age if reading.observed_at else 0
            if watch.gaps and not watch.only_lists:
                error = error or f"watching {watch.reflector.path}: {watch.gaps[0].reason}"
            elif time.time() - good_at > self._config.max_age:
                error = error or f"the list of {watch.reflector.path} has not arrived"
            at = min(at, good_at)
        return at or None, error

    def _gaps(self) -> Iterator[Gap]:
        if self._namespaces and not self._access.namespaces:
            reason = f"kubevitals may not list deployments.apps cluster-wide, so it sees only {self._namespaces[0]}"
            remedy = "Grant it cluster-wide, or list the namespaces in the configuration."
            yield Gap("api", reason, remedy, "list,watch deployments.apps")
        for name in self.absent_namespaces():
            yield Gap("api", f"there is no namespace {name}", "Correct namespaces in the configuration.")

    def _object_changed(self, before: Any, after: Any) -> None:
        item = after or before
        self._changes.note(before, after, self._client.skew)
        if isinstance(item, Workload | Service):
            self.controllers.objects.dependents.note(before, after, time.time(), self._client.skew)
        if isinstance(item, Service):
            self.controllers.objects.load_balancers.note(before, after, time.time(), self._client.skew)
        if isinstance(item, Workload):
            self.controllers.objects.note(item.resource, before, after)
            if before and after and _is_same_program(before, after) and not self.controllers.knows(item):
                return  # an ordinary application scaling, which may go on all day
        if isinstance(item, Crd | ApiService):
            self._discovery.wake()
        self.controllers.outdated = True
        self.note_news()

    def _ask_why(self) -> None:
        """The kubelet's events may tell why a container ended."""
        for source in self._cluster_sources:
            if (source.observed_at or 0) < time.time() - self._config.interval:
                source.end_rest()

    def _refresh(self) -> None:
        self.controllers.refresh(self._leases.value)
        self._webhooks.refresh()


def _is_same_program(before: Workload, after: Workload) -> bool:
    return before.spec.template == after.spec.template and before.metadata.annotations == after.metadata.annotations


async def _rest(sources: Iterable[Source], timeout: float) -> None:
    """Until all have looked; one may start or wake another. Whatever is still on its way then shows as unread."""
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            while busy := [source for source in sources if not source.rested.is_set()]:
                for source in busy:
                    await source.rested.wait()
