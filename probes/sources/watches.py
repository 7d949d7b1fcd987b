"""Collections that are kept by list and watch."""

import asyncio
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Generic

from msgspec import structs

from probes.evidence import Reading
from probes.kube.client import ApiError, NoAnswer, TooLarge
from probes.kube.reflector import Item, Reflector
from probes.model import Gap
from probes.sources.source import Connection, Source, Unreadable, gap
from probes.text import clean, some

OnChange = Callable[[Any, Any], object]
_LIFETIME = (2, 2.5)  # intervals; a silent watch is found out before its copy is three old
_FIRST_RETRY = 0.25  # seconds
_DENIED_PAUSE, _OVERSIZE_PAUSE = 3, 30  # intervals
_WATCHED = (  # besides the kinds that controllers own
    *("namespaces", "pods", "services", "endpointslices.discovery.k8s.io"),
    *(f"{name}.apps" for name in ("deployments", "statefulsets", "daemonsets", "controllerrevisions")),
    *("customresourcedefinitions.apiextensions.k8s.io", "apiservices.apiregistration.k8s.io"),
    *(f"{name}webhookconfigurations.admissionregistration.k8s.io" for name in ("validating", "mutating")),
    *(f"{name}.rbac.authorization.k8s.io" for name in ("roles", "rolebindings", "clusterroles", "clusterrolebindings")),
)


def collection_path(resource: str, namespace: str = "", version: str = "v1") -> str:
    plural, _, group = resource.partition(".")
    root = f"/apis/{group}/{version}" if group else f"/api/{version}"
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"


class Watch(Source, Generic[Item]):
    """One look lists if it must, and then watches until the server ends the watch."""

    name = "api"
    other_grants = tuple(f"list,watch {resource}" for resource in _WATCHED)
    longest_look = 60
    oversize_remedy = "Confine kubevitals to fewer namespaces."

    def __init__(self, connection: Connection, resource: str, reflector: Reflector[Item], label: str = "api") -> None:
        super().__init__(connection, resource)
        self.reflector, self.label, self.grant = reflector, label, f"list,watch {resource}"
        self.error: ApiError | None = None
        self.only_lists = False  # it may list and not watch
        self._backoff, self._began = _FIRST_RETRY, 0.0
        self._watching: asyncio.Timeout | None = None
        self._must_list = False
        self._was_silent = False  # its last watch brought neither an event nor a bookmark

    @property
    def listed(self) -> bool:
        return self.reflector.good_until is not None

    @property
    def denied(self) -> bool:
        return bool(self.error and self.error.status in (403, 404))

    def reading(self) -> Reading:
        until = self.reflector.good_until
        return Reading(
            source=self.name,
            key=self.key,
            observed_at=until and min(until, time.time()),
            max_age=self.config.max_age + (_DENIED_PAUSE * self.config.interval if self.only_lists else 0),
            gaps=(*self.gaps, *self._undecodable()),
        )

    def wake(self) -> None:
        """It is never behind."""

    def list_again(self) -> None:
        self._must_list = True
        self.end_at_age(0)

    def end_at_age(self, seconds: float) -> None:
        if self._watching and not self._watching.expired() and self._watching.when() != 0:
            left = self._began + seconds - time.monotonic()
            self._watching.reschedule(asyncio.get_running_loop().time() + left if left > 0 else 0)

    def pause(self) -> float:
        return self._backoff * random.uniform(1, 1.2) - (time.monotonic() - self._began)

    async def look(self) -> None:
        self._began, just_listed = time.monotonic(), False
        reflector, interval = self.reflector, self.config.interval
        try:
            if not await self._can_resume():
                reflector.version, self._must_list = "", False
                await reflector.list()
                just_listed = True
                self.rested.set()
            await self._watch()
            self._backoff = _FIRST_RETRY
        except ApiError as error:
            # After a refusal, listing again is all that keeps a copy current that may not be watched.
            # A server that went away may come back with another history, whose versions have overtaken ours.
            if not isinstance(error, NoAnswer) and error.status not in (401, 429):
                reflector.version = ""
            if error.status == 410:
                return
            self.error = error
            if isinstance(error, TooLarge):
                self._backoff = _OVERSIZE_PAUSE * interval
                raise Unreadable(Gap(self.label, f"{self.key}: {error}", self.oversize_remedy)) from None
            slower = _DENIED_PAUSE * interval if self.denied else min(2 * self._backoff, interval / 2)
            self._backoff = max(error.retry_after, slower)
            self.only_lists = self.denied and just_listed
            raise Unreadable(gap(self.label, error, self.grant)) from None
        except Exception:
            reflector.version, self._backoff = "", min(2 * self._backoff, interval / 2)
            raise

    async def _can_resume(self) -> bool:
        reflector, lately = self.reflector, time.time() - self.config.max_age
        if self._must_list or not reflector.version or (reflector.good_until or 0) < lately:
            return False
        if self._was_silent and self.connection.versions_checked_at < lately:
            return not await reflector.is_ahead_of_server() and bool(reflector.version)
        return True

    async def _watch(self) -> None:
        reflector, opened_at_version = self.reflector, self.reflector.version
        lifetime = self.rest * self.config.interval * random.uniform(*_LIFETIME)
        try:
            with suppress(TimeoutError):  # by end_at_age
                async with asyncio.timeout(None) as self._watching:
                    async for _ in reflector.watch(max(1, round(lifetime))):
                        self.error, self.gaps, self.only_lists = None, (), False
        except NoAnswer:
            for each in self.connection.sources:
                if isinstance(each, LongWatch):
                    each.end_at_age(self.config.interval * _LIFETIME[0])
            raise
        finally:
            self._watching, self._was_silent = None, reflector.version == opened_at_version

    def _undecodable(self) -> Iterator[Gap]:
        if odd := self.reflector.undecodable:
            names, why = some(key.lstrip("/") for key in odd), next(iter(odd.values()))
            reason = clean(f"of {self.key}, {names} cannot be decoded and is left out: {why}", 400)
            yield Gap("api", reason, "Correct the field that is named. If it is valid, this is a bug in kubevitals.")


class LongWatch(Watch[Item]):
    """One of those that grow in number with the controllers. To open them is much of what we cost the API server.

    Connections go silent together, when a NAT or a proxy forgets them. The few short watches find that out, and cut
    these back to their own length.
    """

    def __init__(self, connection: Connection, resource: str, reflector: Reflector[Item], label: str) -> None:
        super().__init__(connection, resource, reflector, label)
        self.rest = self.config.steady_intervals


def merged(watches: Sequence[Watch[Any]], source: str, key: str) -> Reading:
    """As old as the oldest. A namespace that was never readable is a gap, and does not spoil the others."""
    readings = [watch.reading() for watch in watches]
    refused = [reading for watch, reading in zip(watches, readings, strict=True) if watch.denied and not watch.listed]
    counted = [reading for reading in readings if reading not in refused] or readings
    oldest = min(counted, key=lambda reading: reading.observed_at + reading.max_age if reading.observed_at else 0)
    gaps = tuple(dict.fromkeys(found for reading in readings for found in reading.gaps))
    cut_short = next((reading.cut_short for reading in readings if reading.cut_short), None)
    return structs.replace(oldest, source=source, key=key, gaps=gaps, cut_short=cut_short)


class Collection(Generic[Item]):
    """One resource, over the whole cluster or in each of some namespaces."""

    def __init__(self, resource: str, watches: list[Watch[Item]]) -> None:
        self.resource, self.watches = resource, watches

    def __iter__(self) -> Iterator[Item]:
        return (item for watch in self.watches for item in watch.reflector.items.values())

    def get(self, key: str) -> Item | None:
        return next((watch.reflector.items[key] for watch in self.watches if key in watch.reflector.items), None)

    @property
    def listed(self) -> bool:
        return all(watch.listed for watch in self.watches)

    def reading(self, source: str = "api") -> Reading:
        return merged(self.watches, source, self.resource)

    def stop(self) -> None:
        for watch in self.watches:
            watch.stop()


class Selections(Generic[Item]):
    """Watches only the objects that carry certain labels, with one watch for each namespace and label key."""

    def __init__(
        self, connection: Connection, resource: str, kind: type[Item], on_change: OnChange, label: str
    ) -> None:
        self._connection, self._resource, self._kind = connection, resource, kind
        self._on_change, self._label = on_change, label
        self._values: dict[tuple[str, str], set[str]] = {}
        self._inherited: dict[tuple[str, str], tuple[set[str], Reading]] = {}
        self.watches: dict[tuple[str, str], Watch[Item]] = {}

    def follow(self, wanted: Mapping[tuple[str, str], set[str]]) -> None:
        for place in self._values.keys() | wanted.keys():
            if self._values.get(place) == wanted.get(place):
                continue
            if old := self.watches.pop(place, None):
                if old.rested.is_set():
                    self._inherited[place] = (self._values[place], old.reading())
                old.stop()
            if place in wanted:
                namespace, key = place
                selector = {"labelSelector": f"{key} in ({','.join(sorted(wanted[place]))})"}
                path = collection_path(self._resource, namespace)
                reflector = Reflector(self._connection.client, path, self._kind, self._on_change, selector)
                # Until the new list arrives, what the old watch knew still stands.
                reflector.items = old.reflector.items if old else {}
                self.watches[place] = LongWatch(self._connection, self._resource, reflector, self._label)
            else:
                self._inherited.pop(place, None)
        self._values = dict(wanted)

    def of(self, namespace: str, key: str, value: str) -> list[Item] | None:
        """Those and others; None until the first attempt to list them has ended."""
        watch = self.watches.get((namespace, key))
        if watch and (watch.rested.is_set() or value in self._inherited.get((namespace, key), [()])[0]):
            return list(watch.reflector.items.values())
        return None

    def reading(self, namespace: str, key: str, value: str, source: str, about: str) -> Reading:
        watch = self.watches[namespace, key]
        values, earlier = self._inherited.get((namespace, key), ((), None))
        reading = earlier if earlier and value in values and not watch.rested.is_set() else watch.reading()
        return structs.replace(reading, source=source, key=about)
