"""A status in which only the times move, at a steady pace, shows a timer. No profile has to tell of it."""

from typing import NamedTuple

from probes.evidence.objects import MISSED_PERIODS, Entry, Heartbeats, Objects
from probes.kube.custom import Followed, facts_of
from probes.sources.tracking.entries import sample
from probes.sources.tracking.peers import Marks
from probes.text import span

_STEADY_PAUSES, _JITTER = 4, 1.25  # so many in a row, and so alike, come by chance once in several hundred times
_ONE_PASS = 5  # seconds; a reconcile may note both its start and its end


class _Beats(NamedTuple):
    last_at: float
    pauses: tuple[float, ...] = ()
    period: float = 0  # if they are steady


class HeartbeatTracker:
    def __init__(self) -> None:
        self._beats: dict[str, _Beats] = {}
        self._kept_since = 0.0

    def note(self, before: Followed, after: Followed, now: float) -> None:
        """Of an object that is current. Any other change may be the reason that its timer ends."""
        key, earlier, facts = after.metadata.key, facts_of(before), facts_of(after)
        is_as_it_was = (facts.spec_digest, facts.timeless_digest) == (earlier.spec_digest, earlier.timeless_digest)
        # A second writer may be an agent, which reports for as long as its machine is on.
        has_other_writers = sum(each.subresource == "status" for each in after.metadata.managed_fields) > 1
        if facts.has_a_schedule or has_other_writers or not is_as_it_was or Marks.of(before) != Marks.of(after):
            self.forget(key)
        elif facts.status_digest != earlier.status_digest:
            self._beat(key, now)

    def _beat(self, key: str, now: float) -> None:
        known = self._beats.setdefault(key, _Beats(now))
        if now - known.last_at < _ONE_PASS:
            self._beats[key] = known._replace(last_at=now)
            return
        pauses = (*known.pauses, now - known.last_at)[-_STEADY_PAUSES:]
        is_steady = len(pauses) == _STEADY_PAUSES and max(pauses) <= _JITTER * min(pauses)
        self._beats[key] = _Beats(now, pauses, max(pauses) if is_steady else 0)
        if is_steady:
            self._kept_since = max(self._kept_since, known.last_at)

    def forget(self, key: str) -> None:
        self._beats.pop(key, None)

    def heartbeats(self, now: float) -> Heartbeats:
        steady = {key: each for key, each in self._beats.items() if each.period}
        if 2 * len(steady) <= len(self._beats):  # then it is events that move the times, and some were evenly spaced
            return Heartbeats()
        stopped = [
            Entry(key, due, text=f"Its status used to be refreshed every {span(each.period)}.")
            for key, each in steady.items()
            if (due := each.last_at + MISSED_PERIODS * each.period) < now
        ]
        return Heartbeats(kept_since=self._kept_since, stopped=Objects(**sample(stopped)))
