"""Keeps sources on the backend of each admission and conversion webhook."""

import time
from collections import defaultdict
from collections.abc import Iterator

from probes.evidence import Attempt, Backend, FailedCalls, Reading
from probes.kube.extensions import ServiceReference
from probes.kube.objects import EndpointSlice
from probes.parse.admission import Calls
from probes.sources.admission import AdmissionMetrics, FailedCallEvents
from probes.sources.backends import BackendObserver, addresses_of
from probes.sources.conversions import ConversionList
from probes.sources.inventory import Inventory
from probes.sources.source import Connection
from probes.sources.watches import Selections, Watch

_SERVICE_NAME = "kubernetes.io/service-name"


class Webhooks:
    def __init__(
        self, connection: Connection, inventory: Inventory, dialable: list[str], namespaces: list[str]
    ) -> None:
        self._connection, self._inventory, self._dialable = connection, inventory, dialable
        resource = "endpointslices.discovery.k8s.io"
        self._slices = Selections(connection, resource, EndpointSlice, lambda *_: connection.on_news(), "api")
        self._existing: dict[str, ServiceReference] = {}  # by backend
        self._backends: dict[str, BackendObserver] = {}
        self._conversions: dict[str, ConversionList] = {}
        self._namespaces = namespaces
        self._metrics: AdmissionMetrics | None = None
        self._events: FailedCallEvents | None = None
        self._known: object = None  # what the API server's calls depend on

    @property
    def watches(self) -> list[Watch[EndpointSlice]]:
        return list(self._slices.watches.values())

    def backends(self) -> dict[str, Backend]:
        return {key: observer.evidence() for key, observer in self._backends.items()}

    def listings(self) -> dict[str, Attempt]:
        return {name: source.value for name, source in self._conversions.items() if source.value}

    def calls(self) -> dict[str, Calls]:
        return self._metrics.counter.calls if self._metrics else {}

    def failed_calls(self) -> tuple[FailedCalls, ...]:
        return self._events.value if self._events else ()

    def readings(self) -> Iterator[Reading]:
        for key, service in self._existing.items():
            yield self._slices.reading(service.namespace, _SERVICE_NAME, service.name, "endpoints", key)

    def refresh(self) -> None:
        clients, services, wanted = self._inventory.webhook_clients(), self._inventory.services, defaultdict(set)
        # A webhook may name any string for its Service, and only a real name is fit for a selector.
        self._existing = {key: c.service for key, c in clients.items() if c.service and services.get(c.service.key)}
        for service in self._existing.values():
            wanted[service.namespace, _SERVICE_NAME].add(service.name)
        self._slices.follow(wanted)
        for key in self._backends.keys() - clients.keys():
            self._backends.pop(key).stop()
        for key, client in clients.items():
            if key not in self._backends:
                self._backends[key] = BackendObserver(self._connection, client, self._dialable)
            if client.service:
                self._update_addresses(key, client.service)
        self._refresh_conversions()
        self._refresh_calls()

    def _refresh_calls(self) -> None:
        if configurations := self._inventory.webhook_configurations():
            self._metrics = self._metrics or AdmissionMetrics(self._connection)
            backends = [(each.addresses, each.call.value and each.call.value.error) for each in self._backends.values()]
            if (configurations, backends) != self._known:
                self._known = (configurations, backends)
                self._metrics.disturb()
        elif self._metrics:
            self._metrics.stop()
            self._metrics = None
        if self._metrics and self._metrics.is_refused:
            self._events = self._events or FailedCallEvents(self._connection, self._namespaces)
        elif self._events:
            self._events.stop()
            self._events = None

    def _update_addresses(self, key: str, reference: ServiceReference) -> None:
        backend, service = self._backends[key], self._inventory.services.get(reference.key)
        if service is None:
            backend.update([] if self._inventory.sees(reference.key) else None)
        elif service.spec.type == "ExternalName":
            backend.update(None, external_name=service.spec.external_name)
        elif self._slices.reading(reference.namespace, _SERVICE_NAME, reference.name, "endpoints", key).is_fresh(
            time.time()
        ):
            slices = self._slices.of(reference.namespace, _SERVICE_NAME, reference.name) or ()
            own = [piece for piece in slices if piece.metadata.labels[_SERVICE_NAME] == reference.name]
            backend.update(addresses_of(service, reference.port, own), own)
        else:
            backend.update(None)

    def _refresh_conversions(self) -> None:
        crds = {crd.metadata.name: crd for crd in self._inventory.crds if crd.converter}
        for name in self._conversions.keys() - crds.keys():
            self._conversions.pop(name).stop()
        for name, crd in crds.items():
            if name not in self._conversions:
                self._conversions[name] = ConversionList(self._connection, crd)
            assert crd.converter
            self._conversions[name].update(crd, suspect=self._backends[crd.converter.key].evidence().is_broken)
