"""What is slow for a controller, going by its own past."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from heapq import merge
from itertools import accumulate, chain, dropwhile, repeat, takewhile
from typing import NamedTuple

from probes.evidence.objects import Entry, Lags, Progress
from probes.model import LAG_BUCKETS
from probes.parse.metrics import Queue
from probes.parse.pace import NOTICEABLE, SLOWER
from probes.parse.spells import LONGEST_PAUSE
from probes.state import slack
from probes.state.failures import failing_objects
from probes.state.replicas import Replicas
from probes.state.subject import Doubt
from probes.state.tenants import spans_tenants
from probes.state.work import FEW, Work, began_at
from probes.text import duration, plural, some

ALWAYS_SLOW = 300  # seconds, whatever it usually takes
FEWEST_SAMPLES = 10  # from which it has a past to be compared with
_QUICK = 0.5  # of the limit: only a change well under it ends a slowdown


class _Past(Enum):
    """Of a kind's changes before the latest."""

    QUICK = auto()  # few were slow
    SLOW = auto()
    TOO_FEW = auto()


class _Change(NamedTuple):
    asked_at: float
    seconds: float
    name: str
    limit: float  # for its kind
    past: _Past

    @property
    def ended_at(self) -> float:
        return self.asked_at + self.seconds

    @property
    def is_slow(self) -> bool:
        return self.seconds > self.limit


class Slowdown(NamedTuple):
    """The latest changes, most of which were slow to finish or have waited as long, and none quick."""

    limit: float
    since: float
    changes: list[tuple[float, float]]  # when each was asked for, and the seconds that it took
    is_its_own: bool  # otherwise the time may be that of the pods that it waits for


class SlowQueues(NamedTuple):
    """Queues whose reconciles have all become slow, and the changes that have had to go through them."""

    queues: list[Queue]
    since: float
    last_at: float
    changes: list[Entry]

    def holds_up_a_change(self, now: float) -> bool:
        """As opposed to going on, with nothing new to do."""
        first_took = max(self.since - each.pace.slow_from for each in self.queues)
        return now - max(each.latest for each in self.changes) <= LONGEST_PAUSE + first_took


class Slowness(NamedTuple):
    queues: SlowQueues | None = None
    doubts: tuple[Doubt, ...] = ()  # too little to page for, and no recovery either


def slowness_of(replicas: Replicas, works: Sequence[Work]) -> Slowness:
    said = [
        f"Most of its latest changes to {plural(work.progress.kind)} took more than {duration(found.limit)} to finish."
        for work in works
        if (found := slowdown_of(replicas, [work], replicas.cluster.config.interval))
    ]
    if (slow := _slow_queues(replicas, works)) and slow.holds_up_a_change(replicas.cluster.now):
        said.append(f"The reconciles of {some(each.name for each in slow.queues)} have become slow.")
    return Slowness(slow, tuple(Doubt("slower", each) for each in said))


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


def slowdown_of(replicas: Replicas, works: Sequence[Work], least: float) -> Slowdown | None:
    """Of these kinds taken together, each against its own past. No change is slow that takes under `least`."""
    if not any(seconds > _QUICK * least for work in works for _, seconds in work.progress.finishes.recent[-1:]):
        return None
    paces = [(work, *_pace(replicas, work.progress, least)) for work in works]
    finishes = (_finishes(replicas, work.progress, slow, past) for work, slow, past in paces)
    newest_first = merge(*finishes, key=lambda each: -each.ended_at)
    finished = list(takewhile(lambda each: each.seconds > _QUICK * each.limit, newest_first))
    now, silence = replicas.cluster.now, replicas.cluster.config.thresholds.silent_watch
    if not finished or now - finished[0].ended_at > silence + finished[0].seconds:  # the next takes as long to show
        return None
    began = min(each.asked_at for each in finished)
    waiting = (
        _Change(*own_wait(replicas, one.since, now), one.name, slow, past)
        for work, slow, past in paces
        for each in work.owed
        for one in each.objects.some
    )
    # One that has waited since before them is left out for some other reason.
    every = (*finished, *(each for each in waiting if each.is_slow and each.asked_at >= began))
    changes = sorted((each for each in every if each.is_slow), key=lambda each: each.asked_at)
    if len(changes) < max(FEW, len(every) / 2) or not any(each.is_slow for each in finished[:FEW]):
        return None
    slow = min(each.limit for each in changes)
    if changes[-1].asked_at - changes[0].asked_at < slow:  # they came together, and may only have waited for each other
        return None
    unusual = [each for each in changes if each.name and each.past != _Past.SLOW]
    is_its_own = any(each.past == _Past.QUICK for each in unusual) and spans_tenants(each.name for each in unusual)
    since = min(each.asked_at + each.limit for each in changes)
    return Slowdown(slow, since, [(each.asked_at, each.seconds) for each in changes], is_its_own)


def _pace(replicas: Replicas, progress: Progress, least: float) -> tuple[float, _Past]:
    """From how long a change of this kind is slow."""
    times, usually = [seconds for _, seconds in reversed(progress.finishes.recent)], usual(progress.finishes)
    may_be_slow = limit(replicas, min((*times, usually or ALWAYS_SLOW)), least)
    before = sorted(dropwhile(lambda seconds: seconds > _QUICK * may_be_slow, times))
    slow = limit(replicas, before[len(before) // 4] if before else usually, least)
    if 0 < len(before) < FEW:
        return slow, _Past.TOO_FEW
    return slow, _Past.QUICK if len(before) >= 4 * sum(seconds > slow for seconds in before) else _Past.SLOW


def _finishes(replicas: Replicas, progress: Progress, slow: float, past: _Past) -> Iterator[_Change]:
    """The newest first. How long a tenant leaves an object failing is not lag."""
    names, failed = chain(reversed(progress.finished), repeat("")), failing_objects(replicas.at_work, 0)
    for (at, seconds), name in zip(reversed(progress.finishes.recent), names, strict=False):
        if not (name and name in failed and at - seconds <= failed[name].since <= at + slack.IN_FLIGHT):
            yield _Change(*own_wait(replicas, at - seconds, at), name, slow, past)


def _slow_queues(replicas: Replicas, works: Sequence[Work]) -> SlowQueues | None:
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
    # Without a generation, a status that closely follows an edit may be the slow answer to the one before.
    finishes = (one for each in kinds if each.has_generations for one in each.finishes.recent)
    quick_at = max((at for at, took in finishes if took < NOTICEABLE), default=0)
    since = max(quick_at, min(spell.since for _, spell in spells))
    began = max(quick_at, min(queue.pace.slow_from for queue in queues)) - cluster.config.max_age
    changes = [one for each in kinds for one in each.changes if one.latest >= began]
    if len(changes) >= FEW and spans_tenants(one.name for one in changes):
        return SlowQueues(queues, since, max(spell.last_at for _, spell in spells), changes)
    return None
