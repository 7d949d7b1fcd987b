"""Follows the objects of custom kinds: those that have objects first, and then those that a controller owns."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from msgspec import structs

from probes.config import Profile
from probes.evidence import Reading
from probes.kube.custom import CustomObject, keeping
from probes.kube.extensions import Crd
from probes.kube.reflector import Reflector
from probes.sources.census import Census
from probes.sources.inventory import Inventory
from probes.sources.source import Connection, gap, limit_gap
from probes.sources.tracking.dependents import Dependents
from probes.sources.tracking.expectations import Expectations
from probes.sources.tracking.load_balancers import LoadBalancers
from probes.sources.tracking.progress import ProgressTracker
from probes.sources.watches import Collection, LongWatch, collection_path

_MOST_EMPTY_KINDS = 100  # a role may name every kind, and each watch takes a connection


class _ObjectWatch(LongWatch[CustomObject]):
    oversize_remedy = "Raise limits.objects in the configuration."

    def reading(self) -> Reading:
        """With an object left out, the kind is not whole."""
        return structs.replace(super().reading(), gaps=self.gaps, cut_short=next(self._undecodable(), None))


class OwnedObjects:
    def __init__(
        self, connection: Connection, inventory: Inventory, namespaces: list[str], on_change: Callable[[], None]
    ) -> None:
        self._connection, self._inventory, self._namespaces = connection, inventory, namespaces
        workloads = {f"{kind.lower()}s.apps": kind for kind in ("Deployment", "StatefulSet", "DaemonSet")}
        self.trackers = {resource: ProgressTracker(resource, kind) for resource, kind in workloads.items()}
        self.load_balancers = LoadBalancers(time.time())
        self.trackers[inventory.services.resource] = self.load_balancers.tracker
        self.dependents = Dependents()
        self._followed: dict[str, Collection[CustomObject]] = {}
        self._left_out: list[str] = []
        self._census = Census(connection, on_change)
        self._grants: object = None

    def note(self, resource: str, before: Any, after: Any) -> None:
        self.trackers[resource].note(before, after, time.time(), self._connection.client.skew)

    def _note_custom(self, resource: str, before: Any, after: Any) -> None:
        self.note(resource, before, after)
        self._inventory.fights.note(resource, before, after, time.time())

    def exists(self, key: str, resources: Iterable[str]) -> bool:
        return any(self._followed[name].get(key) for name in resources if name in self._followed)

    def namespaces_with(self, resource: str) -> set[str] | None:
        """None unless all its objects are seen."""
        objects = self._followed.get(resource)
        return (
            {item.metadata.namespace for item in objects}
            if objects and objects.listed and not self._namespaces
            else None
        )

    def readings(self) -> Iterator[Reading]:
        followed = (*self._inventory.workloads, self._inventory.services, *self._followed.values())
        yield from (objects.reading("objects") for objects in followed)
        left_out = {name for name in self._left_out if self._census.has_objects.get(name) is not False}
        yield from map(self._unfollowed, sorted(left_out | self._census.awaited - self._followed.keys()))

    def _unfollowed(self, name: str) -> Reading:
        """With no gap while the census has yet to reach it."""
        gaps = []
        if len(self._followed) >= self._connection.config.limits.kinds and name in self._left_out:
            reason = f"its {name} are not watched, since there are more kinds than the limit"
            gaps.append(limit_gap("objects", reason, "kinds"))
        elif refusal := self._census.refusals.get(name):
            gaps.append(gap("objects", refusal, f"list,watch {name}"))
        return Reading(source="objects", key=name, observed_at=None, max_age=0, gaps=tuple(gaps))

    def follow(self, owned: set[str], profiles: Sequence[Profile]) -> None:
        """A kind that nobody owns is followed too once it has objects, since their deletion may get stuck."""
        served = (crd for crd in self._inventory.crds if crd.status.holds("Established") and crd.served_versions)
        crds = {crd.metadata.name: crd for crd in served}
        ranked = sorted(
            (name for name in crds if name in owned or self._has_objects(name)),
            key=lambda name: (not self._has_objects(name), name not in owned, name not in self._followed),
        )
        most = min(self._connection.config.limits.kinds, sum(map(self._has_objects, ranked)) + _MOST_EMPTY_KINDS)
        wanted, self._left_out = {name: Expectations(name, profiles) for name in ranked[:most]}, ranked[most:]
        for name, objects in list(self._followed.items()):
            paths, rules = [watch.reflector.path for watch in objects.watches], self.trackers[name].expectations.rules
            if name not in wanted or (paths, rules) != (self._paths(crds[name]), wanted[name].rules):
                del self._followed[name], self.trackers[name]
                objects.stop()
        for name in wanted.keys() - self._followed.keys():
            self._start(crds[name], wanted[name])
        # A kind that is being listed for the first time keeps what the census found.
        uncounted = (name for name in crds if name not in wanted or self._awaits_its_list(name))
        self._census.count(
            {name: self._paths(crds[name]) for name in uncounted}, self._grants is not self._inventory.grants
        )
        self._grants = self._inventory.grants

    def _awaits_its_list(self, name: str) -> bool:
        return bool(self._census.has_objects.get(name)) and not self._followed[name].listed

    def _has_objects(self, name: str) -> bool:
        followed = self._followed.get(name)
        return any(True for _ in followed) if followed and followed.listed else bool(self._census.has_objects.get(name))

    def _start(self, crd: Crd, expectations: Expectations) -> None:
        name, client, most = crd.metadata.name, self._connection.client, self._connection.config.limits.objects
        self.trackers[name] = ProgressTracker(
            name, crd.spec.names.kind, crd.has_status_subresource, expectations, self.dependents
        )
        kind, note = keeping(expectations.paths), partial(self._note_custom, name)
        reflectors = (Reflector(client, path, kind, note, page_size=100, most=most) for path in self._paths(crd))
        self._followed[name] = Collection(
            name, [_ObjectWatch(self._connection, name, r, "objects") for r in reflectors]
        )

    def _paths(self, crd: Crd) -> list[str]:
        namespaces = self._namespaces if crd.spec.scope == "Namespaced" and self._namespaces else [""]
        return [collection_path(crd.metadata.name, namespace, crd.served_versions[0].name) for namespace in namespaces]
