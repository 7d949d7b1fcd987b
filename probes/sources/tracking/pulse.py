"""A leader rests for a fixed time between two renewals, so whatever delays its requests lengthens the period."""

from collections import deque
from collections.abc import Iterator, Sequence
from statistics import median

from probes.kube.objects import LeaseSpec
from probes.parse.latency import is_slow
from probes.parse.spells import LONGEST_PAUSE, Spell, prolonged

_FEWEST_PERIODS, _MOST_PERIODS = 5, 30
_SHORTEST_REST = 0.5  # seconds; each start renews at once, so a crash loop has nothing but shorter periods

Step = tuple[LeaseSpec, LeaseSpec]  # before and after one write


class Pulse:
    """Of one Lease. All its times are on the holder's clock, so it does not matter how wrong that is."""

    def __init__(self) -> None:
        self.late: Spell | None = None  # the value is the seconds by which a renewal is
        self._usual: deque[float] = deque(maxlen=_MOST_PERIODS)
        self._last = LeaseSpec()

    @property
    def is_known(self) -> bool:
        return len(self._usual) >= _FEWEST_PERIODS

    def note(self, steps: Sequence[Step], at: float, due_at: float) -> None:
        """Of some writes in a row, which may overlap with the last ones."""
        newest = steps[-1][1]
        pauses = self._periods(steps, newest.holder_identity)
        # After a longer pause it had lost the Lease, or been restarted under the same name.
        periods = [each for each in pauses if _SHORTEST_REST <= each < newest.lease_duration_seconds]
        if not periods:
            return
        if self._may_have_other_settings(newest):
            self._usual.clear()
        self._last = newest
        if self.is_known:
            usual = median(self._usual)
            jitter = median(abs(each - usual) for each in self._usual)  # some libraries add it on purpose
            if is_slow(delay := median(periods) - usual, jitter):
                self.late = prolonged(self.late, at, delay, due_at)
                return
        self.late = None
        self._usual.extend(periods)

    def _periods(self, steps: Sequence[Step], holder: str | None) -> Iterator[float]:
        known_until = self._last.renew_time if self._last.holder_identity == holder else None
        own = ((a.renew_time, b.renew_time) for a, b in steps if a.holder_identity == b.holder_identity == holder)
        for earlier, later in own:
            if earlier and later and later > max(earlier, known_until or earlier):
                yield (later - earlier).total_seconds()

    def _may_have_other_settings(self, newest: LeaseSpec) -> bool:
        """A new term does not explain a delay that began well before it."""
        last, was_late = self._last, self.late and self.late.last_at - self.late.since > LONGEST_PAUSE
        is_new = (newest.holder_identity, newest.acquire_time) != (last.holder_identity, last.acquire_time)
        return (is_new and not was_late) or newest.lease_duration_seconds != last.lease_duration_seconds
