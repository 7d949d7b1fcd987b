"""Whether a queue had enough adds for the edits that were made between two of its samples."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from probes.evidence.objects import Entry, Progress
from probes.parse.metrics import Adds, Queue
from probes.state import slack


def may_be_lost(progress: Progress, entry: Entry, queues: Sequence[Queue]) -> bool:
    """Of its last edit. It was edited twice, and the edits before the last can account for all the adds."""
    if not (queues and all(queue.recent_adds for queue in queues)):
        return False
    queue = max(queues, key=lambda each: each.recent_adds[-1].after)
    adds = queue.recent_adds[-1]
    edits = _edits_during(progress, adds)
    # An edit that comes while the one before still waits in the queue adds nothing.
    apart = adds.count * (queue.wait or 0) + slack.SAME_BURST
    repeats = {name: sum(second - first > apart for first, second in pairwise(at)) for name, at in edits.items()}
    others = len(edits) + sum(repeats.values()) - 1
    return repeats.get(entry.name, 0) > 0 and others * _adds_an_edit(progress, queue) >= adds.count


def _adds_an_edit(progress: Progress, queue: Queue) -> float:
    """The fewest in its earlier samples. What a reconcile writes comes back to many controllers as more adds."""
    earlier = ((adds, sum(map(len, _edits_during(progress, adds).values()))) for adds in queue.recent_adds[:-1])
    return max(1, min((adds.count // edits for adds, edits in earlier if edits), default=1))


def _edits_during(progress: Progress, adds: Adds) -> dict[str, list[float]]:
    edits = defaultdict[str, list[float]](list)
    for each in progress.changes:
        if adds.after + slack.SAME_BURST < each.latest <= adds.until + slack.SAME_BURST:
            edits[each.name].append(each.latest)
    return edits
