"""What is slow for a controller, going by its own past."""

from collections.abc import Sequence
from itertools import accumulate, dropwhile, takewhile
from typing import NamedTuple

from probes.evidence.objects import Entry, Lags, Progress
from probes.model import LAG_BUCKETS
from probes.parse.metrics import Queue
from probes.parse.pace import NOTICEABLE, SLOWER
from probes.parse.spells import LONGEST_PAUSE
from probes.state import slack
from probes.state.replicas import Replicas
from probes.state.tenants import spans_tenants
from probes.state.work import FEW, Work, began_at

ALWAYS_SLOW = 300  # seconds, whatever it usually takes
FEWEST_SAMPLES = 10  # from which it has a past to be compared with


class Slowdown(NamedTuple):
    """The latest changes of a kind, each of which was slow to finish."""

    limit: float
    since: float  # when they began to take many times as long, which may be before they reached the limit
    changes: list[tuple[float, float]]  # when each was asked for, and the seconds that it took
    is_its_own: bool  # otherwise the time may be that of the pods that it waits for


class SlowQueues(NamedTuple):
    """Queues whose reconciles have all become slow, and the changes that have had to go through them."""

    queues: list[Queue]
    since: float
    last_at: float
    changes: list[Entry]


def usual(lags: Lags) -> float | None:
    """The lower quartile, which a long incident hardly moves."""
    if (total := sum(lags.buckets)) < FEWEST_SAMPLES:
        return None
    below = zip(LAG_BUCKETS, accumulate(lags.buckets), strict=False)
    return next((bound for bound, number in below if 4 * number >= total), LAG_BUCKETS[-1])


def limit(replicas: Replicas, usually: float | None, least: float) -> float:
    return replicas.profile.lag_target or min(
        max(SLOWER * (ALWAYS_SLOW if usually is None else usually), least), ALWAYS_SLOW
    )


def latest(replicas: Replicas, lags: Lags) -> list[tuple[float, float]]:
    """When each was asked for, and the seconds that it took."""
    now, silence = replicas.cluster.now, replicas.cluster.config.thresholds.silent_watch
    recent = ((at - seconds, at) for at, seconds in lags.recent if now - at <= max(silence, seconds / 2))
    return [own_wait(replicas, asked_at, at) for asked_at, at in recent if at >= began_at(replicas)]


def own_wait(replicas: Replicas, asked_at: float, until: float) -> tuple[float, float]:
    """The time before this container began to work is that of an outage, which other checks tell of."""
    since = max(asked_at, began_at(replicas))
    return since, until - since


def slowdown_of(replicas: Replicas, progress: Progress) -> Slowdown | None:
    recent, config = progress.finishes.recent, replicas.cluster.config
    earlier = dropwhile(lambda each: each[1] > config.interval, reversed(recent))
    before = sorted(seconds for _, seconds in earlier)
    usually = before[len(before) // 4] if before else usual(progress.finishes)
    slow, unusual = limit(replicas, usually, config.interval), limit(replicas, usually, slack.ROUNDING)
    newest_first = [own_wait(replicas, at - seconds, at) for at, seconds in reversed(recent)]
    changes = list(takewhile(lambda each: each[1] > slow, newest_first))[::-1]
    # The next one takes as long to show.
    if len(changes) < FEW or replicas.cluster.now - recent[-1][0] > config.thresholds.silent_watch + changes[-1][1]:
        return None
    if max(changes)[0] - min(changes)[0] < slow:  # they came together, and may only have waited for each other
        return None
    was_rare = not before or (len(before) >= FEW and before[3 * len(before) // 4] <= slow)
    began = changes[0][0]
    for asked_at, seconds in takewhile(lambda each: each[1] > unusual, newest_first):
        if began - asked_at - seconds <= config.thresholds.silent_watch:
            began = min(began, asked_at)
    return Slowdown(slow, began + slow, changes, was_rare and spans_tenants(progress.finished[-len(changes) :]))


def slow_queues(replicas: Replicas, works: Sequence[Work]) -> SlowQueues | None:
    """One tenant's reconciles may wait for its own pods or provider, so it takes several tenants' changes."""
    cluster = replicas.cluster
    spells = [
        (queue, spell)
        for container in replicas.at_work
        for queue in container.main_queues
        if (spell := queue.pace.slow) and cluster.now - spell.last_at <= LONGEST_PAUSE + queue.longest
    ]
    if replicas.profile.lag_target or sum(spell.value for _, spell in spells) < FEW:
        return None
    queues = [queue for queue, _ in spells]
    kinds = [work.progress for work in works if not work.queues or any(each in queues for each in work.queues)]
    quick = (at for each in kinds for at, seconds in each.finishes.recent if seconds < NOTICEABLE)
    since = max((min(spell.since for _, spell in spells), *quick))
    changes = [one for each in kinds for one in each.changes if one.latest >= since - cluster.config.max_age]
    if len(changes) >= FEW and spans_tenants(one.name for one in changes):
        return SlowQueues(queues, since, max(spell.last_at for _, spell in spells), changes)
    return None
