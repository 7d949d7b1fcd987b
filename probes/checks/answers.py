"""A check, and what it can answer: firing, cannot tell, or nothing, which means clear."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from probes.evidence.objects import Objects
from probes.model import Proof, Role, Seat, Severity, Sign
from probes.state.containers import Container
from probes.state.subject import SubjectState
from probes.text import led_by

MOST_PROOFS = 3  # of one sort: enough to show a pattern, and few enough for an alert
SEVERAL_KINDS = "several kinds"  # what an answer is about, in place of one resource

# Results that fail to appear, which any fault that stops a controller explains.
NO_RESULTS = (
    "objects-unattended",
    "objects-overdue",
    "objects-failing",
    "deletion-stuck",
    "canary-unanswered",
    "lagging",
)


class Confidence(IntEnum):
    RESIDUAL = 0  # too little to begin a finding, and enough to keep one going that counts
    SUSPECTED = 1  # it stays pending, even past its hold
    SURE = 2

    @classmethod
    def sure_if(cls, is_proven: object) -> "Confidence":
        return cls.SURE if is_proven else cls.SUSPECTED


@dataclass(frozen=True, kw_only=True)
class Firing:
    """What is left at None is as its check says."""

    summary: str
    since: float
    proof: tuple[Proof, ...]
    error: str = ""  # the most specific thing that is known, often in its controller's own words
    about: str = ""  # the object concerned, where a check can fire more than once on a subject
    severity: Severity | None = None
    hold: float | None = None
    blocks: bool | None = None
    seat: Seat | None = None
    confidence: Confidence = Confidence.SURE
    container: Container | None = None
    causes: tuple["Firing", ...] = ()
    check: "Check | None" = None  # of a cause
    subject: SubjectState | None = None  # of a cause that lies in another
    waits_for: tuple[str, ...] = ()  # subjects whose trouble, if they have any, is the cause
    shares: tuple[str, ...] = ()  # tags of what is at fault, where that may hit other subjects too; the widest last
    resources: tuple[str, ...] = ()
    group: str = ""
    kind: str = ""
    tenant: str = ""
    detail: Any = None  # the piece of state that its remedy is made from

    @property
    def in_full(self) -> str:
        return led_by(self.error, self.summary)

    def led_by(self, error: str) -> "Firing":
        return replace(self, error=error, summary=self.in_full)


@dataclass(frozen=True)
class CannotTell:
    """Whatever was found goes on, unless its newest proof is older than `since`."""

    about: str | None = None
    since: float = 0
    check: "Check | None" = None


Answers = Iterable[Firing | CannotTell]


@dataclass(frozen=True)
class Check:
    id: str
    meaning: str
    role: Role = Role.SYMPTOM
    sign: Sign | None = None  # that it makes bad, on a controller
    hold: float = 15
    severity: Severity = "critical"
    seat: Seat = Seat.UNKNOWN
    needs: tuple[str, ...] = ()  # while one of these sources is unread, it cannot tell that a finding is over
    blocks: bool = False  # when critical, it is why whatever waits for its subject fails
    is_outage: bool = False  # each moment of it does harm, so short spells add up
    stays_critical: bool = False  # until it ends, since a mend for one tenant does not end the others' outage
    explains: tuple[str, ...] = ()  # checks whose otherwise unexplained findings it causes, on its subject or resources
    on: tuple[type[SubjectState], ...] = ()
    every_container: bool = False  # it is also asked of the other containers of a controller's pods
    ask: Callable[[Any], Answers] = lambda _: ()


def check(name: str, meaning: str, *on: type[SubjectState], **fields: Any) -> Callable[[Callable[..., Answers]], Check]:
    """Makes a check of a function, which is asked of each subject of the types `on`."""
    return lambda ask: Check(name, meaning, on=on, ask=ask, **fields)


def critical_if(condition: object) -> Severity:
    return "critical" if condition else "warning"


def proofs(objects: Objects, what: str) -> tuple[Proof, ...]:
    named = objects.some[:MOST_PROOFS]
    return tuple(Proof("objects", each.since, f"{each.name} {what}{each.text and f': {each.text}'}") for each in named)
