"""Follows the objects of the kinds that controllers own."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

from probes.collect.inventory import Inventory
from probes.collect.progress import ProgressTracker
from probes.collect.source import Connection, limit_gap
from probes.collect.watches import Collection, Watch, collection_path
from probes.evidence import Reading
from probes.kube.extensions import Crd
from probes.kube.objects import CustomObject
from probes.kube.reflector import Reflector


class _ObjectWatch(Watch[CustomObject]):
    oversize_remedy = "Raise limits.objects in the configuration."


class OwnedObjects:
    def __init__(self, connection: Connection, inventory: Inventory, namespaces: list[str]) -> None:
        self._connection, self._inventory, self._namespaces = connection, inventory, namespaces
        workloads = {f"{kind.lower()}s.apps": kind for kind in ("Deployment", "StatefulSet", "DaemonSet")}
        self.trackers = {resource: ProgressTracker(resource, kind) for resource, kind in workloads.items()}
        self._followed: dict[str, Collection[CustomObject]] = {}
        self._left_out: list[str] = []

    def note(self, resource: str, before: Any, after: Any) -> None:
        self.trackers[resource].note(before, after, time.time(), self._connection.client.skew)

    def readings(self) -> Iterator[Reading]:
        yield from (objects.reading("objects") for objects in (*self._inventory.workloads, *self._followed.values()))
        for name in self._left_out:
            reason = f"its {name} are not followed, since more kinds are owned than the limit"
            yield Reading(
                source="objects", key=name, observed_at=None, max_age=0, gaps=(limit_gap("objects", reason, "kinds"),)
            )

    def follow(self, owned: set[str]) -> None:
        crds = [crd for crd in self._inventory.crds if crd.metadata.name in owned and _tracks_generation(crd)]
        crds.sort(key=lambda crd: crd.metadata.name not in self._followed)  # a newcomer displaces none
        most = self._connection.config.limits.kinds
        wanted, self._left_out = (
            {crd.metadata.name: crd for crd in crds[:most]},
            [crd.metadata.name for crd in crds[most:]],
        )
        for name, objects in list(self._followed.items()):
            if name not in wanted or [watch.reflector.path for watch in objects.watches] != self._paths(wanted[name]):
                del self._followed[name], self.trackers[name]
                objects.stop()
        for name in wanted.keys() - self._followed.keys():
            self.trackers[name] = ProgressTracker(name, wanted[name].spec.names.kind)
            self._followed[name] = Collection(name, [self._watch(name, path) for path in self._paths(wanted[name])])

    def _watch(self, name: str, path: str) -> Watch[CustomObject]:
        client, most = self._connection.client, self._connection.config.limits.objects
        reflector = Reflector(client, path, CustomObject, partial(self.note, name), page_size=100, most=most)
        return _ObjectWatch(self._connection, name, reflector, "objects")

    def _paths(self, crd: Crd) -> list[str]:
        namespaces = self._namespaces if crd.spec.scope == "Namespaced" and self._namespaces else [""]
        return [collection_path(crd.metadata.name, namespace, crd.served_versions[0].name) for namespace in namespaces]


def _tracks_generation(crd: Crd) -> bool:
    return crd.status.holds("Established") and any(version.tracks_generation for version in crd.served_versions[:1])
