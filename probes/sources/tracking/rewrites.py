"""How often the statuses of one kind are written, and which objects' are rewritten without end."""

from typing import NamedTuple

from probes.evidence.objects import RESTLESS, ROLLOUT, Entry, Objects
from probes.parse.rates import Rate
from probes.sources.tracking.entries import sample

_PAUSE = 10  # seconds of rest that end a run of writes, and the least that one lasts


class _Run(NamedTuple):
    since: float
    last_at: float
    ends_at: float  # each write puts this off, by as long as a restless controller takes over one


class Rewrites:
    def __init__(self) -> None:
        self.rate = Rate()
        self._runs: dict[str, _Run] = {}

    def note(self, key: str, now: float, edited_at: float) -> None:
        self.rate = self.rate.with_one(now)
        if now - edited_at < ROLLOUT:  # it may be counting its pods as they come
            return
        run = self._runs.get(key)
        if not run or run.ends_at < now:
            run = _Run(now, now, now)
        self._runs[key] = _Run(run.since, now, min(run.ends_at + 1 / RESTLESS, now + _PAUSE))

    def restless(self, now: float) -> Objects:
        self._runs = {key: run for key, run in self._runs.items() if run.ends_at >= now}
        lasting = ((key, run) for key, run in self._runs.items() if run.last_at - run.since >= _PAUSE)
        return Objects(**sample([Entry(key, run.since, run.last_at) for key, run in lasting]))
