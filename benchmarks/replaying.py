"""`kubevitals worker`, with recorded evidence in place of its clusters. All else about it is real.

A cluster's frames are all judged at its start, since two cores cannot judge 50,000 controllers as they go. The
healthy ones are then handed in by turns, so that figures and ages differ from one report to the next.
"""

import asyncio
import os
import random
import time
from collections.abc import AsyncIterator
from functools import cache
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from msgspec import structs

from dashboard.cli import main
from probes import snapshot
from probes.evidence import Evidence
from probes.judge import judge
from probes.model import Memory, Report
from probes.watcher import Watcher


class Look(NamedTuple):
    taken_at: float
    evidence: Evidence
    report: Report
    memory: Memory


@cache
def frames(name: str) -> list[snapshot.Saved]:
    return snapshot.load(Path(os.environ["FILM"], name))


def is_struck() -> bool:
    return Path(os.environ["FILM"], "strike").exists()


class ReplayingWatcher(Watcher):
    async def reports(self) -> AsyncIterator[Report]:
        interval = self._config.interval
        healthy, struck = ([self._judged(frame) for frame in frames(name)] for name in ("healthy", "struck"))
        yield self._as_of_now(healthy[-1])
        await asyncio.sleep(random.uniform(0, interval))
        for turn in count():
            if is_struck():
                break
            yield self._as_of_now(healthy[turn % len(healthy)])
            await asyncio.sleep(interval)
        for look, later in pairwise(struck):
            yield self._as_of_now(look)
            await asyncio.sleep(later.taken_at - look.taken_at)
        while True:
            yield self._as_of_now(struck[-1])
            await asyncio.sleep(interval)

    def _judged(self, frame: snapshot.Saved) -> Look:
        evidence = structs.replace(frame.evidence, cluster=self._target.name)
        report, self.memory = judge(evidence, self.memory, self._config, frame.taken_at)
        return Look(frame.taken_at, evidence, report, self.memory)

    def _as_of_now(self, look: Look) -> Report:
        self.evidence, self.memory = structs.replace(look.evidence, at=time.time()), look.memory
        return structs.replace(look.report, evidence_at=self.evidence.at)


if __name__ == "__main__":
    with patch("probes.watcher.Watcher", ReplayingWatcher):
        main()
