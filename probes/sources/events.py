"""Warning events: those that controllers keep reporting, and the kubelet's about volumes and probes."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from probes.evidence.events import EVENT_PAUSE, FailedMount, FailedProbe, Reported, Warnings
from probes.evidence.objects import Entry
from probes.kube.objects import Event
from probes.kube.reflector import listing_of
from probes.model import Gap
from probes.parse.logs.errors import is_harmless
from probes.parse.logs.recurring import MOST_OBJECTS, REPEATS, Recurrence
from probes.parse.spells import RECONCILE_PAUSE
from probes.parse.templates import template_of
from probes.sources.cluster_source import ClusterSource
from probes.text import clean

MOST_EVENTS, MOST_GROUPS = 500, 100
_PAUSE = 6  # intervals; the API server reads every Event from etcd to answer
_GONE = re.compile(r'\b(configmap|secret) "([a-z0-9][a-z0-9.-]{0,252})" not found')
_FATAL_PROBE = re.compile(r"(Liveness|Startup) probe failed: (.*)")
_TIMED_OUT = re.compile(r"deadline exceeded|Timeout exceeded|i/o timeout|timed out")
_TOO_MANY = Gap(
    "events",
    f"there are {MOST_EVENTS} Warning events or more, and only the first are read",
    "See what reports so many: kubectl get events --all-namespaces --field-selector type=Warning",
)


class _Series(NamedTuple):
    event: Event
    times: int
    first_at: float
    last_at: float


class WarningEvents(ClusterSource):
    name, label, grant = "warnings", "events", "list events"

    async def read(self) -> Warnings:
        query, self.rest = {"fieldSelector": "type=Warning", "limit": str(MOST_EVENTS)}, _PAUSE
        pages = [(await self.client.get(path, listing_of(Event), query)).items for path in self.paths("events")]
        self.cut_short = _TOO_MANY if any(len(page) >= MOST_EVENTS for page in pages) else None
        return warnings_in([event for page in pages for event in page], time.time(), self.client.skew)


def warnings_in(events: Sequence[Event], now: float, skew: float) -> Warnings:
    groups: dict[tuple[str, str, str], list[_Series]] = defaultdict(list)
    mounts, probes = [], []
    for series in _recent(events, now, skew):
        event, about = series.event, series.event.involved_object
        if event.reason == "FailedMount" and (gone := _GONE.search(event.message)):
            kind = "Secret" if gone[1] == "secret" else "ConfigMap"
            mounts.append(FailedMount(about.uid, f"{kind} {gone[2]}", series.last_at))
        elif event.reason == "Unhealthy" and (failed := _FATAL_PROBE.match(event.message)):
            probes.append(_failed_probe(series, failed[1].lower(), failed[2]))
        elif event.reporter != "kubelet" and not is_harmless(event.message):
            groups[event.reporter, about.kind, template_of(_text(event), (about.name, about.namespace))].append(series)
    reported = [
        _reported(reporter, kind, template, group)
        for (reporter, kind, template), group in groups.items()
        if sum(each.times for each in group) >= REPEATS
    ]
    reported.sort(key=lambda each: -each.error.per_minute)
    return Warnings(tuple(reported[:MOST_GROUPS]), tuple(mounts), tuple(probes))


def _failed_probe(series: _Series, probe: str, message: str) -> FailedProbe:
    about = series.event.involved_object
    container = about.field_path.partition("{")[2].removesuffix("}")
    timed_out = bool(_TIMED_OUT.search(message))
    return FailedProbe(about.uid, container, probe, timed_out, clean(message, 200), series.first_at, series.last_at)


def _recent(events: Sequence[Event], now: float, skew: float) -> Iterator[_Series]:
    """The events.k8s.io API keeps counts and times in other fields than the core one."""
    for event in events:
        first = event.first_timestamp or event.event_time or event.metadata.creation_timestamp
        last = event.series.last_observed_time or event.last_timestamp or first
        if first and last and now - (last_at := min(now, last.timestamp() - skew)) <= RECONCILE_PAUSE:
            times = max(1, event.series.count or event.count or 0)
            yield _Series(event, times, min(last_at, first.timestamp() - skew), last_at)


def _text(event: Event) -> str:
    return ": ".join(filter(None, [event.reason, event.message]))


def _reported(reporter: str, kind: str, template: str, group: Sequence[_Series]) -> Reported:
    first, last_at = min(group, key=lambda each: each.first_at), max(each.last_at for each in group)
    times, by_name = sum(each.times for each in group), defaultdict[str, list[_Series]](list)
    for each in sorted(group, key=lambda each: each.last_at):
        about = each.event.involved_object
        by_name[clean(f"{about.namespace}/{about.name}".lstrip("/"), 320)].append(each)
    repeated = tuple(
        Entry(name, min(each.first_at for each in own), own[-1].last_at, clean(_text(own[-1].event)))
        for name, own in by_name.items()
        if sum(each.times for each in own) >= REPEATS
    )
    error = Recurrence(
        template=clean(template, 300),
        example=clean(_text(first.event)),
        count=times,
        first_at=first.first_at,
        last_at=last_at,
        per_minute=60 * times / max(60, last_at - first.first_at),
        pause=EVENT_PAUSE,
        objects=tuple(by_name)[-MOST_OBJECTS:],
    )
    return Reported(clean(reporter, 128), clean(kind, 64), error, repeated)
