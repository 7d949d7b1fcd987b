"""Keeps child processes at work: one that ends is started again, and one that freezes is ended first."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dashboard.cli import processes

log = logging.getLogger(__name__)  # unlike print, it outlasts a log on a full disk
ANSWER_SECONDS = 2
FROZEN_INTERVALS = 6
_ROUND_SECONDS = 0.5


@dataclass
class Child:
    name: str
    command: Sequence[str | Path]
    vouch: Callable[[], float]  # for how many seconds more it counts as alive; 0 if it gives no sign of life
    time_to_start: float
    options: dict[str, Any] = field(default_factory=dict)
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    runs: int = 0
    time_left: float = 0

    def keep_running(self, elapsed: float) -> None:
        if self.process and self.process.poll() is None:
            self.time_left = self.vouch() or self.time_left - elapsed
            if self.time_left < 0:
                log.error("kubevitals: %s is frozen; ending it", self.name)
                self.process.kill()
            return
        if self.process and self.process.returncode == 2 and self.runs == 1:
            sys.exit(2)  # it has said what the user must put right
        if time.monotonic() - self.started_at > 2:
            if self.process:
                log.error("kubevitals: %s ended with code %s; starting it again", self.name, self.process.returncode)
            self.process = processes.spawn(self.command, **self.options)
            self.started_at, self.runs, self.time_left = time.monotonic(), self.runs + 1, self.time_to_start


class Pulse:
    """A pipe on which a child says for how long it counts as alive. It needs no disk, and no wall clock."""

    _VARIABLE = "KUBEVITALS_PULSE_FD"

    def __init__(self) -> None:
        self._ours, self._theirs = os.pipe()
        os.set_blocking(self._ours, False)
        os.set_blocking(self._theirs, False)

    def spawn_options(self) -> dict[str, Any]:
        return {"pass_fds": [self._theirs], "env": {**os.environ, self._VARIABLE: str(self._theirs)}}

    def read(self) -> float:
        with suppress(BlockingIOError):
            return float(os.read(self._ours, 1 << 20).split()[-1])
        return 0

    @classmethod
    def send(cls, seconds: float) -> None:
        if descriptor := os.environ.get(cls._VARIABLE):
            with suppress(OSError):
                os.write(int(descriptor), b"%f\n" % seconds)


def supervise(children: Sequence[Child]) -> None:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    try:
        elapsed = 0.0
        while not stopping.is_set():
            began = time.monotonic()
            for child in children:
                child.keep_running(elapsed)
            stopping.wait(_ROUND_SECONDS)
            # A longer round means that the whole machine stood still, which is no child's fault.
            elapsed = min(time.monotonic() - began, _ROUND_SECONDS + ANSWER_SECONDS)
    finally:
        for child in reversed(children):
            if child.process:
                processes.stop(child.process, patience=5)
