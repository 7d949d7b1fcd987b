"""The API objects that are watched in every cluster."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic

from probes.collect.gaps import gap
from probes.evidence import Duplicates
from probes.kube.client import Client
from probes.kube.extensions import ApiService, ClientConfig, Crd, MutatingWebhookConfiguration, WebhookConfiguration
from probes.kube.objects import DaemonSet, Resource, Revision, Service, StatefulSet, Workload
from probes.kube.rbac import Binding, Role
from probes.kube.reflector import Item, Reflector
from probes.model import Gap

OnChange = Callable[[Any, Any], object]


def collection_path(resource: str, namespace: str = "", version: str = "v1") -> str:
    plural, _, group = resource.partition(".")
    root = f"/apis/{group}/{version}" if group else f"/api/{version}"
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"


class Collection(Generic[Item]):
    """One resource, over the whole cluster or in each of some namespaces."""

    def __init__(self, resource: str, reflectors: list[Reflector[Item]]) -> None:
        self.resource = resource
        self.reflectors = reflectors

    def __iter__(self) -> Iterator[Item]:
        return (item for reflector in self.reflectors for item in reflector.items.values())

    def get(self, key: str) -> Item | None:
        return next((reflector.items[key] for reflector in self.reflectors if key in reflector.items), None)

    @property
    def listed(self) -> bool:
        return all(reflector.listed for reflector in self.reflectors)

    def gaps(self, source: str = "api") -> list[Gap]:
        errors = [r.error for r in self.reflectors if r.error and (r.denied or not r.listed)]
        return [gap(source, error, f"list,watch {self.resource}") for error in errors[:1]]


class Selections(Generic[Item]):
    """Watches only the objects that carry certain labels, with one watch for each namespace and label key."""

    def __init__(self, client: Client, resource: str, kind: type[Item], interval: float, on_change: OnChange) -> None:
        self._client, self._resource, self._kind, self._interval = client, resource, kind, interval
        self._on_change = on_change
        self._values: dict[tuple[str, str], set[str]] = {}
        self._inherited: dict[tuple[str, str], set[str]] = {}
        self.reflectors: dict[tuple[str, str], Reflector[Item]] = {}

    def follow(self, wanted: Mapping[tuple[str, str], set[str]]) -> None:
        for place in self._values.keys() | wanted.keys():
            if self._values.get(place) == wanted.get(place):
                continue
            if old := self.reflectors.pop(place, None):
                old.task.cancel()
            if place in wanted:
                namespace, key = place
                selector = f"{key} in ({','.join(sorted(wanted[place]))})"
                path = collection_path(self._resource, namespace)
                new = self.reflectors[place] = Reflector(
                    self._client, path, self._kind, self._interval, self._on_change, selector
                )
                # Until the new list arrives, what the old watch knew still stands.
                new.items = old.items if old else {}
                if old is None or old.listed:
                    self._inherited[place] = self._values.get(place, set())
            else:
                self._inherited.pop(place, None)
        self._values = dict(wanted)

    def gaps(self) -> list[Gap]:
        return Collection(self._resource, list(self.reflectors.values())).gaps()

    def of(self, namespace: str, key: str, value: str) -> Collection[Item] | None:
        """None until the first attempt to list them has ended."""
        reflector = self.reflectors.get((namespace, key))
        if reflector and (reflector.tried.is_set() or value in self._inherited[namespace, key]):
            return Collection(self._resource, [reflector])
        return None


class Inventory:
    def __init__(self, client: Client, namespaces: list[str], interval: float, on_change: OnChange) -> None:
        self.collections: list[Collection[Any]] = []

        def watch(resource: str, kind: type[Item], namespaced: bool = False, page_size: int = 500) -> Collection[Item]:
            paths = [collection_path(resource, namespace) for namespace in (namespaced and namespaces) or [""]]
            reflectors = [Reflector(client, path, kind, interval, on_change, page_size=page_size) for path in paths]
            self.collections.append(Collection(resource, reflectors))
            return self.collections[-1]

        rbac, admission = "rbac.authorization.k8s.io", "admissionregistration.k8s.io"
        self.namespaces = watch("namespaces", Resource)
        self.crds = watch("customresourcedefinitions.apiextensions.k8s.io", Crd, page_size=25)  # schemas are large
        self.apiservices = watch("apiservices.apiregistration.k8s.io", ApiService)
        self.services = watch("services", Service, namespaced=True)
        self.revisions = watch("controllerrevisions.apps", Revision, namespaced=True)
        self.deployments = watch("deployments.apps", Workload, namespaced=True)
        self.workloads: list[Collection[Any]] = [
            self.deployments,
            watch("statefulsets.apps", StatefulSet, namespaced=True),
            watch("daemonsets.apps", DaemonSet, namespaced=True),
        ]
        self.roles = [watch(f"clusterroles.{rbac}", Role), watch(f"roles.{rbac}", Role, namespaced=True)]
        self.bindings = [
            watch(f"clusterrolebindings.{rbac}", Binding),
            watch(f"rolebindings.{rbac}", Binding, namespaced=True),
        ]
        self._webhooks: list[Collection[Any]] = [
            watch(f"validatingwebhookconfigurations.{admission}", WebhookConfiguration),
            watch(f"mutatingwebhookconfigurations.{admission}", MutatingWebhookConfiguration),
        ]

    @property
    def reflectors(self) -> list[Reflector[Any]]:
        return [reflector for collection in self.collections for reflector in collection.reflectors]

    def webhook_configurations(self) -> tuple[WebhookConfiguration, ...]:
        return tuple(configuration for collection in self._webhooks for configuration in collection)

    def webhook_clients(self) -> dict[str, ClientConfig]:
        admission = [hook.client_config for owner in self.webhook_configurations() for hook in owner.webhooks]
        return {client.key: client for client in (*admission, *(crd.converter for crd in self.crds)) if client}

    def called_services(self) -> set[str]:
        references = [client.service for client in self.webhook_clients().values()]
        references += [api.spec.service for api in self.apiservices]
        return {reference.key for reference in references if reference}

    def duplicate_revisions(self, skew: float) -> tuple[Duplicates, ...]:
        # A rollback reuses the old revision, so an owner never has two with equal data by design.
        twins: dict[tuple[str, str], list[Revision]] = defaultdict(list)
        for revision in self.revisions:
            for owner in revision.metadata.owner_references[:1]:
                twins[owner.uid, revision.digest].append(revision)
        by_owner: dict[str, list[Revision]] = defaultdict(list)
        for (uid, _), revisions in twins.items():
            if len(revisions) > 1:
                by_owner[uid] += revisions
        return tuple(
            Duplicates(
                namespace=first.metadata.namespace,
                owner_kind=first.metadata.owner_references[0].kind,
                owner=first.metadata.owner_references[0].name,
                revisions=tuple(sorted(revision.metadata.name for revision in (first, *rest))),
                newest_at=max(t.timestamp() for r in (first, *rest) if (t := r.metadata.creation_timestamp)) - skew,
            )
            for first, *rest in by_owner.values()
        )
