"""What judgement produces: findings on subjects, grouped into incidents."""

import hashlib
from collections.abc import Iterable
from enum import StrEnum
from fnmatch import fnmatchcase
from itertools import accumulate
from typing import Any, Literal, NamedTuple, cast

from msgspec import Struct, structs

Severity = Literal["critical", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("critical", "warning", "info")
FAILING_SHARE = 0.2  # of the time or of its calls, from which something that fails on and off is failing
CUSTOM = "custom-"  # begins the ID of a check that a profile declares
Kind = Literal["cluster", "controller", "webhook", "crd", "apiservice", "workload"]


class Status(StrEnum):
    """Worst first."""

    UNKNOWN = "unknown"
    FAILING = "failing"
    DEGRADED = "degraded"
    STARTING = "starting"
    UNVERIFIED = "unverified"
    HEALTHY = "healthy"


class Restart(StrEnum):
    """Each outranks those after it."""

    HARMS = "harms"
    USELESS = "useless"
    HELPS = "helps"
    UNKNOWN = "unknown"


class Role(StrEnum):
    """Of a check."""

    SYMPTOM = "symptom"
    CAUSE = "cause"  # reported only beside a symptom, whose severity and hold it shares
    CYCLE = "cycle"  # made by the judge out of other findings
    VISIBILITY = "visibility"  # makes a cluster unknown, and cannot be tuned or accepted


class Seat(StrEnum):
    """Where a fault is shown to lie. The restart verdict follows from it."""

    UNKNOWN = ""
    CONTAINER = "container"  # in what this very process holds, while the API side is well
    CONTAINER_UNPROVEN = "container-unproven"  # the same, but for a part of the proof that only an earlier watch had
    CLUSTER = "cluster"  # in something that a new container would meet too
    MENDED = "mended"  # in the cluster until just now
    NEW_CONTAINERS = "new-containers"  # in those that start now, while an old one works
    EACH_START = "each-start"  # in what it does whenever it starts
    CRASH = "crash"  # in a container that the kubelet starts again and again
    LOAD = "load"  # in the amount of work


class Sign(StrEnum):
    LIFE = "life"
    LAG = "lag"
    RESULTS = "results"
    ERRORS = "errors"
    LOAD = "load"
    CHURN = "churn"
    REACH = "reach"


class Level(StrEnum):
    """Of a vital sign. It is bad while a finding about it counts."""

    BAD = "bad"
    NOTED = "noted"
    UNREADABLE = "unreadable"
    OK = "ok"


LAG_BUCKETS = (0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600)  # upper bounds, in seconds
STATUS_RANK: dict[str, int] = {status: rank for rank, status in enumerate(Status)}


def worst(statuses: Iterable[str]) -> Status:
    return Status(min(statuses, key=STATUS_RANK.__getitem__, default=Status.UNKNOWN))


def subject_id(cluster: str, kind: Kind, namespace: str | None, name: str) -> str:
    return cluster if kind == "cluster" else "/".join(filter(None, [cluster, kind, namespace, name]))


class SubjectId(NamedTuple):
    cluster: str
    kind: Kind
    namespace: str | None
    name: str

    def __str__(self) -> str:
        return subject_id(*self)

    @property
    def local_name(self) -> str:
        """Without the cluster and the kind."""
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @classmethod
    def parse(cls, text: str) -> "SubjectId":
        """For an ID that comes as text, from a URL or a stored row. Nothing else takes one apart."""
        cluster, kind, rest = [*text.split("/", 2), "", ""][:3]
        namespace, _, name = rest.partition("/") if kind in ("controller", "workload") else ("", "", rest)
        return cls(cluster, cast(Kind, kind or "cluster"), namespace or None, name if kind else cluster)


def is_within(subject: str, prefix: str) -> bool:
    """A prefix matches whole segments only."""
    return f"{subject}/".startswith(f"{prefix.rstrip('/')}/")


def prefixes_of(subject: str) -> list[str]:
    """Each that it is within."""
    return list(accumulate(subject.split("/"), "{}/{}".format))


def is_covered_by(subject: str, pattern: str) -> bool:
    """By a prefix of its ID, or a shell pattern."""
    return is_within(subject, pattern) or fnmatchcase(subject, pattern)


def short_hash(*parts: object) -> str:
    return hashlib.sha256("\n".join(map(str, parts)).encode()).hexdigest()[:12]


class Gap(Struct, frozen=True):
    """Something that could not be read. `grant` is the RBAC that would close it, as 'verbs resource[.group]'.

    The resource may be a path such as /metrics, or be followed by the [namespace/]name of one object.
    """

    source: str
    reason: str
    remedy: str
    grant: str = ""


class Proof(Struct, frozen=True):
    source: str
    at: float
    text: str


class Until(StrEnum):
    """What shows that a step is done."""

    TURNED_OFF = "turned-off"  # a subject's safeguard
    REMOVED = "removed"  # the subject itself
    RESTORED = "restored"
    ENDED = "ended"  # a finding
    UP = "up"  # a controller


class Step(Struct, frozen=True):
    """Made in probes/remedies/.

    `kind` says who acts: a person (`manual`; a command only checks), the command (`run`), or nobody (`check`).
    `effect` says what the command does to the cluster.
    """

    text: str
    command: str = ""
    kind: Literal["manual", "run", "check"] = "manual"
    effect: Literal["look", "change", "destroy"] = "look"
    undo: str = ""
    loses: str = ""
    until: tuple[Until, str] | None = None  # with the ID of the subject or finding
    done: bool = False


class Change(Struct, frozen=True, kw_only=True):
    """Something that was done to an object of the cluster."""

    at: float
    text: str
    manager: str = ""  # a deletion leaves no record of who made it
    listed: bool = False  # it was not seen to happen, but read from the object's record
    tags: tuple[str, ...]  # by which an incident knows it for its own


class Finding(Struct, frozen=True, kw_only=True):
    subject: str
    check: str
    about: str = ""  # the object concerned, where a check can fire more than once on a subject
    severity: Severity = "critical"
    since: float
    worse_since: float | None = None  # since when a warning has looked, or been, critical
    summary: str
    error: str = ""  # with which the summary begins
    proof: tuple[Proof, ...] = ()
    steps: tuple[Step, ...] = ()
    seat: Seat = Seat.UNKNOWN
    restart: Restart | None = None  # None leaves the verdict to its causes
    restart_code: str = ""
    restart_reason: str = ""
    container: str = ""
    helper: str = ""  # the name of that container, unless it is the main one
    caused_by: tuple[str, ...] = ()
    waits_for: tuple[str, ...] = ()  # subjects whose trouble, if they have any, is the cause
    cycle: tuple[str, ...] = ()
    cycle_members: tuple[str, ...] = ()  # the IDs of its findings, each caused by the next
    shares: tuple[str, ...] = ()  # tags of what is at fault, where that may hit other subjects too; the widest last
    hold: float | None = None  # None takes the check's
    blocks: bool = False  # its subject cannot serve those that wait for it
    resources: tuple[str, ...] = ()  # the kinds of object that it concerns
    tenant: str = ""  # the namespace whose affair it is, if it is not its subject's
    tenant_labels: dict[str, str] = {}  # those of that namespace and its cluster
    group: str = ""  # the API group of the kind that is missing
    kind: str = ""  # that kind, which `about` may give as a resource
    flaps: bool = False  # it counts by its share of the time
    proven: bool = True  # False keeps it pending past its hold
    pending: bool = True
    accepted: str | None = None

    @property
    def id(self) -> str:
        return short_hash(self.subject, self.check, self.about)

    @property
    def counts(self) -> bool:
        return not self.pending and self.accepted is None and self.severity != "info"

    @property
    def may_soon_fail(self) -> bool:
        return self.pending and self.severity == "critical" and not self.accepted


class Replica(Struct, frozen=True, gc=False):
    name: str
    state: str
    running: bool
    ready: bool
    leader: bool
    restarts: int
    container: str


class CanaryAnswer(Struct, frozen=True):
    object: str
    answered_at: float | None
    seconds: float | None


class Histogram(Struct, frozen=True):
    """Since the watch began."""

    buckets: tuple[int, ...]  # one for each of LAG_BUCKETS and one for the rest; they do not add up one another
    total: float


class ErrorGroup(Struct, frozen=True, kw_only=True):
    """The repeats of one error."""

    template: str  # with * for whatever varies
    example: str
    source: str  # `log` or `events`
    count: int
    per_minute: float  # of late
    first_at: float
    last_at: float
    cause: str = ""  # as `explain` names it, if it is a known one


class Vital(Struct, frozen=True, kw_only=True, gc=False):
    level: Level
    summary: str
    at: float
    source: str = ""
    value: float | None = None  # the one figure to chart; more is worse
    unit: str = ""
    figures: dict[str, float] = {}
    histogram: Histogram | None = None
    groups: tuple[ErrorGroup, ...] = ()  # of the sign `errors`, the most frequent first
    remedy: str = ""  # what would make it readable


# A web process holds tens of thousands of these. They form no cycles, so the collector need not walk them.
class Subject(Struct, frozen=True, kw_only=True, gc=False):
    cluster: str
    kind: Kind
    namespace: str | None = None
    name: str
    status: Status
    reason: str = ""  # the code of the row that gave the status
    summary: str
    restart: Restart | None = None
    restart_code: str = ""
    restart_reason: str = ""
    findings: tuple[Finding, ...] = ()
    gaps: tuple[Gap, ...] = ()
    labels: dict[str, str] = {}
    image: str | None = None
    pods: tuple[Replica, ...] = ()
    witnesses: tuple[str, ...] = ()
    proof_at: float | None = None  # of the work whose age the summary gives
    canary: CanaryAnswer | None = None
    owns: tuple[str, ...] = ()  # the resources that it is judged by
    last_known: Status | None = None  # while there is no recent data from its cluster
    rolling_out: bool = False
    vitals: dict[Sign, Vital] = {}  # of a controller
    served_from: str | None = None  # for a subject outside any namespace, that of its Service
    served_by: tuple[str, ...] = ()  # the controllers behind that Service

    @property
    def id(self) -> str:
        return subject_id(self.cluster, self.kind, self.namespace, self.name)

    @property
    def home(self) -> str:
        """The namespace by which a team knows it for its own."""
        return self.namespace or self.served_from or ""

    @property
    def needs_restart(self) -> bool:
        return self.kind == "controller" and self.restart == Restart.HELPS


class Incident(Struct, frozen=True, kw_only=True):
    id: str
    cluster: str
    root: Finding
    severity: Severity
    subjects: tuple[str, ...]
    opened_at: float
    restart: Restart
    plan: tuple[Step, ...] = ()  # the way out of a deadlock, which outlasts the deadlock
    tags: tuple[str, ...] = ()  # of the objects on its chain of causes
    findings: tuple[str, ...] = ()
    cause: tuple[str, ...] = ()  # its root's subject and shares, from when they last held all its subjects together
    unwinding_since: float | None = None  # since when they have not
    critical_at: float | None = None  # when it last was
    roots: tuple[str, ...] = ()  # all that it has had, by which its return is known
    returns: int = 0
    patience: float = 0  # seconds for which it stays open once it is clear
    expected_until: float = 0  # its pods may crash again until then
    clear_since: float | None = None
    is_resolved: bool = False

    @property
    def summary(self) -> str:
        flaps = " It is flapping: it clears and fires again." if self.patience else ""
        return self.root.summary + flaps + (" It is not firing at the moment." if self.clear_since else "")


class Outstanding(Struct, frozen=True, kw_only=True):
    """An object in a namespace that waits for its controller, or fails. It says nothing of any other namespace."""

    controller: str
    resource: str
    kind: str
    namespace: str
    name: str
    has_failed: bool
    reason: str
    since: float


class Report(Struct, frozen=True, kw_only=True):
    cluster: str
    subjects: tuple[Subject, ...]
    incidents: tuple[Incident, ...] = ()
    resolved: tuple[Incident, ...] = ()  # of late, as they stood at their end
    changes: tuple[Change, ...] = ()
    outstanding: tuple[Outstanding, ...] = ()
    evidence_at: float | None
    blind: bool = False  # it speaks of the cluster alone; what was known of the rest is neither confirmed nor ended
    next_due: float | None = None  # when the next hold runs out
    steady: dict[
        str, Any
    ] = {}  # by workload, the controllers that can be read less often, as judge.steadiness has them


def unseen(subject: Subject) -> Subject:
    """As it stands with no recent data from its cluster: findings stay listed, and nothing is claimed."""
    summary, reason = "There is no recent data from its cluster.", "Unknown until the cluster can be read again."
    last_known = subject.last_known if subject.status == Status.UNKNOWN else subject.status
    return structs.replace(
        subject,
        last_known=last_known,
        status=Status.UNKNOWN,
        reason="cluster-unseen",
        summary=summary,
        restart=Restart.UNKNOWN,
        restart_code="cluster-unseen",
        vitals={},
        restart_reason=reason,
    )


class Listed(Struct, frozen=True):
    """A subject, and the sources whose silence about it means that it is gone."""

    kind: Kind
    namespace: str | None
    name: str
    listed_by: tuple[tuple[str, str], ...]


class Safeguard(Struct, frozen=True, kw_only=True):
    """A webhook or APIService that one of our steps offered to turn off or remove, and the ways back."""

    subject: Listed
    service: str = ""  # that it calls
    blocked: tuple[str, ...] = ()  # the subjects that must recover before it goes back on
    shares: tuple[str, ...] = ()
    turn_on: Step | None = None
    put_back: Step | None = None


class Spells(Struct, frozen=True, kw_only=True):
    """How often a finding has fired of late."""

    since: float
    at: float
    firing: bool = False
    credit: float = 0  # seconds; they add up while it fires, and drain away slowly while it does not
    count: int = 0


class Use(Struct, frozen=True):
    """A controller has been seen to answer objects of a kind."""

    controller: str
    gone_at: float | None = None  # when the kind's CRD was found deleted
    is_live: bool = False  # until that deletion it had objects, which the running container had answered
    has_worked_on: bool = False  # since then


class Memory(Struct, frozen=True, kw_only=True):
    """What one judgement hands to the next."""

    findings: tuple[Finding, ...] = ()
    subjects: tuple[Listed, ...] = ()  # those with findings
    incidents: tuple[Incident, ...] = ()
    cleared: tuple[Incident, ...] = ()  # those of which nothing counts now, and which may come back
    spells: dict[str, Spells] = {}  # by finding
    lease_controllers: tuple[str, ...] = ()
    leases: dict[str, tuple[str, ...]] = {}  # by workload
    owners: dict[str, str] = {}  # resource → the controller that last had the best claim to it
    uses: dict[str, Use] = {}  # by resource
    past_restarts: dict[str, int] = {}  # by pod UID and container: those that a long life has followed
    advised: dict[str, str] = {}  # finding → the container that was first told a restart would help
    ended: dict[str, float] = {}  # finding → when it last ended, so that its return has a new start
    safeguards: dict[str, Safeguard] = {}  # by subject
    identity: str = ""  # of the cluster that this name stands for
