"""`kubevitals worker`, with recorded evidence in place of its clusters. All else about it is real.

A cluster's frames are each judged once, since two cores cannot judge 50,000 controllers every interval. The healthy
ones are then handed in by turns, so that figures and ages differ from one report to the next as they do in life.
"""

import asyncio
import os
import random
import time
from collections.abc import AsyncIterator
from functools import cache
from itertools import count
from pathlib import Path
from unittest.mock import patch

from msgspec import structs

from dashboard.cli import main
from probes import snapshot
from probes.judge import judge
from probes.model import Report
from probes.watcher import Watcher


@cache
def frames(name: str) -> list[snapshot.Saved]:
    return snapshot.load(Path(os.environ["FILM"], name))


def is_struck() -> bool:
    return Path(os.environ["FILM"], "strike").exists()


class ReplayingWatcher(Watcher):
    async def reports(self) -> AsyncIterator[Report]:
        interval = self._config.interval
        healthy = [self._judged(frame) for frame in frames("healthy")]
        yield self._as_of_now(healthy[-1])
        await asyncio.sleep(random.uniform(0, interval))
        for turn in count():
            if is_struck():
                break
            yield self._as_of_now(healthy[turn % len(healthy)])
            await asyncio.sleep(interval)
        earlier = frames("struck")[0]
        for frame in frames("struck"):
            await asyncio.sleep(frame.taken_at - earlier.taken_at)
            earlier, report = frame, self._judged(frame)
            yield self._as_of_now(report)
        while True:
            await asyncio.sleep(interval)
            yield self._as_of_now(report)

    def _judged(self, frame: snapshot.Saved) -> Report:
        self.evidence = structs.replace(frame.evidence, cluster=self._target.name)
        report, self.memory = judge(self.evidence, self.memory, self._config, frame.taken_at)
        return report

    def _as_of_now(self, report: Report) -> Report:
        self.evidence = structs.replace(self.evidence, at=time.time())
        return structs.replace(report, evidence_at=self.evidence.at)


if __name__ == "__main__":
    with patch("probes.watcher.Watcher", ReplayingWatcher):
        main()
