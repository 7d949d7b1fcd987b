"""What is known about the objects of one kind: which wait for their controller, and what became of the others."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Self

from msgspec import Struct, structs

from probes.model import LAG_BUCKETS
from probes.parse.rates import Rate

MISSED_PERIODS = 3  # after which an object that is refreshed periodically is overdue; one may be lost to a restart
ROLLOUT = 600  # seconds in which an edit may yet turn out to be bad: a Deployment's default progress deadline
RESTLESS = 2  # reconciles or writes a second for one object; those that poll or report fastest by design do so once
MOST_TENANTS = 50  # for one kind, whose objects are named


class Ask(StrEnum):
    """What an object waits to have answered."""

    NEW = "new"
    EDIT = "edit"
    DELETION = "deletion"
    DEADLINE = "deadline"


class Excuse(StrEnum):
    """Why no answer may be due. All but TAKEN_UP are guesses, which can hold back a page, and never earn green."""

    NONE = ""
    NO_PEER = "no-peer"  # no object of its kind has a status
    UNLIKE = "unlike"  # its namespace, class, labels or annotations set it apart from those that were answered
    TRACELESS = "traceless"  # its kind has no observedGeneration, so an answer need not show
    TAKEN_UP = "taken-up"  # it says that the work has begun, which may wait for its owner
    MAY_FAIL = "may-fail"  # its controller logs an error that names no object, and is likely about something else
    LISTED = "listed"  # it already waited when its controller and kubevitals both began


class Entry(Struct, frozen=True):
    name: str  # with its namespace
    since: float
    latest: float = 0  # when it last asked, if it did so again
    text: str = ""
    position: int = 0  # among its finalizers, of the one that it waits for
    is_hearsay: bool = False  # its text is an error that named no object, and may be about another
    was_acted_on: bool = False  # since it asked, its controller has written a workload or Service that it owns

    @property
    def namespace(self) -> str:
        return self.name.rpartition("/")[0]


def spellings_of(name: str) -> set[str]:
    """A log may leave out the namespace."""
    return {name, name.rpartition("/")[2]}


class Objects(Struct, frozen=True, kw_only=True):
    """How many, and some of them, the earliest first."""

    count: int = 0
    some: tuple[Entry, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.some)

    @property
    def since(self) -> float:
        return self.some[0].since

    def where(self, keep: Callable[[Entry], object]) -> Self:
        kept = tuple(filter(keep, self.some))
        return self if len(kept) == len(self.some) else structs.replace(self, count=len(kept), some=kept)


def merged(groups: Sequence[Objects]) -> Objects:
    entries = sorted((entry for each in groups for entry in each.some), key=lambda entry: entry.since)
    return Objects(count=sum(each.count for each in groups), some=tuple(entries))


class Waiting(Objects, frozen=True, kw_only=True):
    ask: Ask
    excuse: Excuse = Excuse.NONE
    finalizer: str = ""


class Unready(Objects, frozen=True, kw_only=True):
    """Objects that were answered, and are not as they should be."""

    has_failed: bool = False  # they say so; otherwise they may only be on their way
    has_bad_phase: bool = False  # such as `Failed`, which for a run is an outcome like any other
    had_worked: bool = False
    was_ready: bool = False  # until an edit, perhaps, after which they are expected to be on their way for a while
    is_unprovoked: bool = False  # nobody had made or edited them just before
    cause: str = ""  # the innermost error, if they share it
    settled: tuple[float, ...] = ()  # the seconds for which their like have been on their way of late


class Lags(Struct, frozen=True, kw_only=True):
    """The times from a creation or an edit to its answer."""

    recent: tuple[tuple[float, float], ...] = ()  # when each of the latest was answered, and the seconds that it took
    buckets: tuple[int, ...] = (0,) * (len(LAG_BUCKETS) + 1)  # of all
    total: float = 0


class Heartbeats(Struct, frozen=True, kw_only=True):
    """Of the objects whose statuses have been refreshed at a steady pace."""

    kept_since: float = 0  # when the latest period that one of them has kept began
    stopped: Objects = Objects()  # each `since` it is overdue


class Progress(Struct, frozen=True, kw_only=True):
    resource: str
    kind: str
    writers: tuple[str, ...] = ()  # the field managers of their statuses
    total: int = 0
    left_alone: int = 0  # paused, or needing no status, as the API or a profile says
    answered: int = 0  # those that have a status
    tenants: int = 0  # namespaces that hold any
    waiting: tuple[Waiting, ...] = ()
    behind_by_pod: dict[str, tuple[Waiting, ...]] = {}  # where statuses have an entry for each pod
    unready: tuple[Unready, ...] = ()
    current: tuple[str, ...] = ()  # those that say that all is well, if they are few
    lags: Lags = Lags()
    finishes: Lags = Lags()  # the same, until the status as a whole has the new generation
    finished: tuple[str, ...] = ()  # the objects of the latest of those
    has_generations: bool = False  # its statuses give an observedGeneration
    answers_edits: bool = False  # or else every edit so far has had an answer that showed
    changes: tuple[Entry, ...] = ()  # the latest creations and edits, each `since` its object was created
    writes: Rate = Rate()  # of statuses
    restless: Objects = Objects()  # their statuses are rewritten without end, though nobody edits them
    changed_at: float = 0  # the latest creation, edit or deletion
    answered_at: float = 0  # when a new or edited object last had its answer
    acted_at: float = 0  # the latest write to a dependent of an object whose status had yet to answer
    succeeded_at: float = 0  # the latest write of a status that says that all is well
    recovered_at: float = 0  # when an object last came to say so
    settled_at: tuple[float, ...] = ()  # the same, for the latest that had been on their way
    backlog_moved_at: float = 0  # when an object that had had to wait was last answered or let go
    versions: tuple[tuple[int, float], ...] = ()  # some resourceVersions of late, each with when it was seen
    most_frequent: tuple[str, float] | None = None  # the object with the shortest period, and that period
    period_kept_since: float | None = None  # for a period that is a guess, since when objects have kept it
    heartbeats: Heartbeats = Heartbeats()  # where no profile gives deadlines
    unmet: dict[str, Objects] = {}  # by `Type=Status`, for the conditions that a profile asks for

    @property
    def judged(self) -> int:
        return self.total - self.left_alone

    @property
    def attended_at(self) -> float:
        return max(self.answered_at, self.acted_at)

    def changed_before(self, time: float) -> float:
        """The latest change until then that is still known."""
        times = (self.changed_at, *(each.latest for each in self.changes))
        return max((at for at in times if at < time), default=0)

    def for_its_tenant(self, entry: Entry) -> Entry:
        """Without words that may be about another tenant."""
        return structs.replace(entry, text="") if entry.is_hearsay and self.tenants > 1 else entry
