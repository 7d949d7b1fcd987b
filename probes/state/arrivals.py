"""Whether a queue had enough adds for the edits that were made between two of its samples."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from probes.evidence.objects import Entry, Progress
from probes.parse.metrics import Adds, Queue
from probes.state import slack


def may_be_lost(progress: Progress, entry: Entry, queues: Sequence[Queue]) -> bool:
    """Of its last edit. It was edited twice, and the edits before the last can account for all the adds."""
    if not (queues and all(queue.recent_adds for queue in queues)):
        return False
    queue = max(queues, key=lambda each: each.recent_adds[-1].after)
    *earlier, adds = queue.recent_adds
    edits = _edits_behind(progress, adds)
    in_common = {each: len(edits & _edits_behind(progress, each)) for each in earlier}
    usual = _adds_an_edit(progress, (each for each in earlier if not in_common[each]))
    # An edit that comes while the one before still waits in the queue adds nothing.
    repeats = _repeats(edits, apart=adds.count * (queue.wait or 0) + slack.SAME_BURST)
    others = len(repeats) + sum(repeats.values()) - 1
    shared = sum(min(each.count, usual * in_common[each]) for each in earlier)
    return repeats.get(entry.name, 0) > 0 and others * usual >= adds.count + shared


def _edits_behind(progress: Progress, adds: Adds) -> set[Entry]:
    """One that came just as a sample was taken may have adds on both sides of it."""
    earliest, latest = adds.after - slack.IN_FLIGHT, adds.until + slack.SAME_BURST
    return {each for each in progress.changes if earliest < each.latest <= latest}


def _adds_an_edit(progress: Progress, samples: Iterable[Adds]) -> float:
    """What a reconcile writes comes back to many controllers as more adds."""
    provoked = {adds: edits for adds in samples if (edits := _edits_behind(progress, adds))}
    edits = set[Entry]().union(*provoked.values())
    return max(1, round(sum(adds.count for adds in provoked) / len(edits))) if edits else 1


def _repeats(edits: Iterable[Entry], apart: float) -> dict[str, int]:
    """By object, how often it was edited again."""
    times = defaultdict[str, list[float]](list)
    for each in edits:
        times[each.name].append(each.latest)
    return {name: sum(then - first > apart for first, then in pairwise(sorted(at))) for name, at in times.items()}
