"""Whether a queue had enough adds for the edits that were made between two of its samples."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from itertools import pairwise

from probes.evidence.objects import Entry, Progress
from probes.parse.metrics import Adds, Queue
from probes.state import slack


class Arrival(Enum):
    COUNTED = auto()
    UNSURE = auto()  # the edits before it usually bring as many adds as there were
    MISSING = auto()  # there were fewer adds than edits


def arrival_of(progress: Progress, entry: Entry, queues: Sequence[Queue]) -> Arrival:
    """Of an object's last edit. Only one that closely followed another is in doubt."""
    if not (queues and all(queue.recent_adds for queue in queues)):
        return Arrival.COUNTED
    queue = max(queues, key=lambda each: each.recent_adds[-1].after)
    *earlier, adds = queue.recent_adds
    edits = _edits_behind(progress, adds)
    in_common = {each: len(edits & _edits_behind(progress, each)) for each in earlier}
    # An edit that comes while the one before still waits in the queue adds nothing.
    repeats = _repeats(edits, apart=adds.count * (queue.wait or 0) + slack.SAME_BURST)
    others = len(repeats) + sum(repeats.values()) - 1

    def are_used_up(by_each: float) -> bool:
        return others * by_each >= adds.count + sum(min(each.count, by_each * in_common[each]) for each in earlier)

    if not repeats.get(entry.name):
        return Arrival.COUNTED
    if are_used_up(1):
        return Arrival.MISSING
    usual = _adds_an_edit(progress, (each for each in earlier if not in_common[each]))
    # With no edit to go by, each may have an echo, unless the queue has had just one add for each object.
    usual = usual or (2 if queue.adds - adds.count > progress.total else 1)
    return Arrival.UNSURE if are_used_up(usual) else Arrival.COUNTED


def _edits_behind(progress: Progress, adds: Adds) -> set[Entry]:
    """One that came just as a sample was taken may have adds on both sides of it."""
    earliest, latest = adds.after - slack.IN_FLIGHT, adds.until + slack.SAME_BURST
    return {each for each in progress.changes if earliest < each.latest <= latest}


def _adds_an_edit(progress: Progress, samples: Iterable[Adds]) -> float | None:
    """What a reconcile writes comes back to many controllers as more adds."""
    # Changes before the first that is kept may be forgotten, and a creation brings more adds than an edit.
    unknown = {*progress.changes[:1], *(each for each in progress.changes if each.since == each.latest)}
    behind = ((adds, _edits_behind(progress, adds)) for adds in samples)
    provoked = {adds: edits for adds, edits in behind if edits and unknown.isdisjoint(edits)}
    edits = set[Entry]().union(*provoked.values())
    return max(1, round(sum(adds.count for adds in provoked) / len(edits))) if edits else None


def _repeats(edits: Iterable[Entry], apart: float) -> dict[str, int]:
    """By object, how often it was edited again."""
    times = defaultdict[str, list[float]](list)
    for each in edits:
        times[each.name].append(each.latest)
    return {name: sum(then - first > apart for first, then in pairwise(sorted(at))) for name, at in times.items()}
