"""How a fault is declared: a generator that strikes, yields what it did, and mends."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from lab import faults
from lab.api import Manifest
from lab.trial.release import Release
from lab.trial.timings import Timings


class DoesNotApply(Exception):
    """The operator has no such part."""


@dataclass(frozen=True)
class Struck:
    cause: Sequence[str] = ()  # a summary names the cause if it holds any of these
    also_judged: Sequence[Manifest] = ()  # parts of the release that may show the fault in the operator's place
    restarts: faults.Workload | None = None  # if not the operator
    also_restarts: Sequence[faults.Workload] = ()  # others of its release that the fault has hit
    is_plain_to_see: bool = False  # the trial's own writes are the fault, however well the operator answers


Staging = Iterator[Struck]
Stage = Callable[[Release, Timings], Staging]


@dataclass(frozen=True)
class Fault:
    name: str
    stage: Callable[[Release, Timings], AbstractContextManager[Struck]]
    hold: float  # at default timings, of the check that should show it at the latest
    harmless: bool = False
    nights: tuple[bool, ...] = (False, True)  # for each of its rows, whether that is quiet
    ends_leadership: bool = False  # so the hold is at least twice the Lease's duration
    slowness: int = 1  # how many times longer than usual an answer may take, and still come
    stops: bool = False  # the operator is stopped on purpose


FAULTS: dict[str, Fault] = {}


def fault(hold: float, ends_leadership: bool = False, slowness: int = 1) -> Callable[[Stage], None]:
    """It gets two rows: one while samples keep changing, and one on a quiet night."""

    def declare(stage: Stage) -> None:
        name = stage.__name__.replace("_", "-")
        FAULTS[name] = Fault(name, contextmanager(stage), hold, ends_leadership=ends_leadership, slowness=slowness)

    return declare


def harmless(hold: float, quiet: bool = False, stops: bool = False) -> Callable[[Stage], None]:
    """`hold` is that of the check which might take it for a fault."""

    def declare(stage: Stage) -> None:
        name = stage.__name__.replace("_", "-")
        FAULTS[name] = Fault(name, contextmanager(stage), hold, harmless=True, nights=(quiet,), stops=stops)

    return declare


@contextmanager
def finally_(mend: Callable[[], object]) -> Iterator[None]:
    try:
        yield
    finally:
        mend()


@contextmanager
def repeating(act: Callable[[], object], period: float) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(period):
            act()

    act()
    threading.Thread(target=repeat, daemon=True).start()
    with finally_(stop.set):
        yield
