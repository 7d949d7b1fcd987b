"""Pending work: what a controller owes the objects of one kind, whether it has heard of that, and what has failed."""

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto

from msgspec import Struct, structs

from probes.evidence.objects import MISSED_PERIODS, Ask, Entry, Excuse, Objects, Progress, Unready, Waiting
from probes.parse.metrics import Queue
from probes.state import slack
from probes.state.arrivals import Arrival, arrival_of
from probes.state.containers import Container, is_jammed, is_stalled
from probes.state.replicas import Replicas
from probes.state.unwritten import unready_by_its_log, without_failures, without_names

FEW = 3  # objects, from which what they have in common is no accident
LONGEST_TURN = 5  # silent_watch periods for which a backlog on some other queue explains a wait


class Hearing(Enum):
    """Whether a change has reached a controller."""

    UNHEARD = auto()  # this very container is idle, and no queue has had an add since
    UNSAMPLED = auto()  # the same, but an add from before our first sample would not show
    NO_SIGN = auto()
    HEARD = auto()  # something has happened since
    BUSY = auto()  # it may not have got to it yet


class Pending(Struct, frozen=True, kw_only=True):
    progress: Progress
    objects: Waiting
    since: float  # when the wait became this container's, or its backlog last moved
    hearing: Hearing
    is_overtaken: bool = False  # others have been answered since


class Work(Struct, frozen=True, kw_only=True):
    progress: Progress
    home: str  # its controller's namespace, if no other has any of them: then they are no tenant's
    queues: tuple[Queue, ...]  # those that work on the kind
    pending: tuple[Pending, ...]
    unready: tuple[Unready, ...]  # also those that wait because their reconcile fails
    unrefreshed: Objects = Objects()  # their heartbeats have stopped
    parts: tuple["Work", ...] = ()  # where it stands for several kinds, those that have failed

    @property
    def failed(self) -> list[Unready]:
        return [each for each in self.unready if each.has_failed]

    @property
    def owed(self) -> list[Pending]:
        return [each for each in self.pending if not each.objects.excuse and each.objects.ask != Ask.DEADLINE]

    @property
    def unanswered(self) -> list[Waiting]:
        """The changes that no status tells of, even if its log says that it has tried."""
        due = (Excuse.NONE, Excuse.TRACELESS) if self.progress.answers_edits else (Excuse.NONE,)
        return [each for each in self.progress.waiting if each.ask in (Ask.NEW, Ask.EDIT) and each.excuse in due]

    def is_stopped(self, earliest: float, latest: float) -> bool:
        """An object began to wait, or turned unready, between these times, and none has succeeded since the latter."""
        return self.is_deaf(earliest, latest) or self._is_stuck_with(self.unready, earliest, latest)

    def is_undecided(self, earliest: float, latest: float) -> bool:
        """The same without the objects that have failed."""
        on_their_way = (each for each in self.unready if not each.has_failed)
        return self.is_deaf(earliest, latest) or self._is_stuck_with(on_their_way, earliest, latest)

    def is_deaf(self, earliest: float, latest: float) -> bool:
        """The same for waits alone: to say that an object is not ready is to have heard of it."""
        return self._is_stuck_with((each.objects for each in self.pending if not each.objects.excuse), earliest, latest)

    def _is_stuck_with(self, groups: Iterable[Objects], earliest: float, latest: float) -> bool:
        began = (entry.since for each in groups for entry in each.some)
        return self.progress.succeeded_at < latest and any(earliest <= at < latest for at in began)


def work_of(replicas: Replicas, progress: Progress) -> Work:
    queues = tuple(queue for container in replicas.at_work for queue in container.queues_of(progress.kind))
    pending, unready = list[Pending](), list(unready_by_its_log(replicas, progress, queues))
    for waiting in (*progress.waiting, *_missed_periods(replicas, progress)):
        if waiting.ask != Ask.DELETION and _is_expected(replicas, progress, waiting):
            waiting, failed = without_failures(replicas, progress.kind, queues_for(replicas, progress.kind), waiting)
            pending += _pending(replicas, progress, waiting)
            if failed:  # an object counts once, and its failure is newer than its status
                names = {each.name for each in failed.some}
                unready = [*filter(None, (without_names(each, names) for each in unready)), failed]
    home = replicas.namespace if progress.tenants == 1 else ""
    return Work(
        progress=progress,
        home=home,
        queues=queues,
        pending=tuple(pending),
        unready=tuple(unready),
        unrefreshed=_unrefreshed(replicas, progress),
    )


def _unrefreshed(replicas: Replicas, progress: Progress) -> Objects:
    """A new container may be set up otherwise, so it must have kept the pace for some object."""
    return progress.heartbeats.stopped if progress.heartbeats.kept_since >= began_at(replicas) else Objects()


def deletion_of(replicas: Replicas | None, progress: Progress, waiting: Waiting) -> Pending:
    hearing = hearing_of(replicas, progress.kind, waiting) if replicas else Hearing.NO_SIGN
    since = max(waiting.since, progress.backlog_moved_at)
    return Pending(progress=progress, objects=waiting, since=since, hearing=hearing)


def queues_for(replicas: Replicas, kind: str) -> list[Queue]:
    """Any main one, where none is named for the kind."""
    return [queue for container in replicas.at_work for queue in container.queues_named(kind) or container.main_queues]


def hearing_of(replicas: Replicas, kind: str, objects: Objects, answered_at: float = 0) -> Hearing:
    """`answered_at` is when it last answered another change, for a kind whose every change is answered."""
    cluster, containers, queues = replicas.cluster, replicas.at_work, queues_for(replicas, kind)
    if any(_is_behind(replicas, container, kind, objects.since) for container in containers):
        return Hearing.BUSY
    arrivals = [queue.added_at or 0 for queue in queues if not queue.is_counter]
    if not arrivals:
        has_logged = any(each.log and each.log.last_line_at >= objects.since for each in containers)
        return Hearing.HEARD if has_logged else Hearing.NO_SIGN
    (container, *others), added_at = containers, max(arrivals)
    # An add that was sampled just after a change may belong to one that was answered just before it.
    if 0 <= added_at - answered_at <= cluster.config.interval + slack.ROUNDING:
        added_at = answered_at
    sampled_until = min((each.metrics.at for each in containers if each.metrics), default=0) - slack.SAME_BURST
    asked = (at for each in objects.some for at in (each.since, each.latest))
    if not (missed_at := max((at for at in asked if added_at + slack.SAME_BURST < at < sampled_until), default=0)):
        return Hearing.HEARD
    is_occupied = any(queue.active or queue.depth for queue in queues)
    may_be_cut_off = container.metrics and any(at > missed_at for at in container.metrics.no_response_at[1:])
    if others or is_occupied or may_be_cut_off or container.acting_since > missed_at + slack.ROUNDING:
        return Hearing.NO_SIGN
    return Hearing.UNHEARD if container.metrics and container.metrics.first_at <= missed_at else Hearing.UNSAMPLED


def has_surely_succeeded(replicas: Replicas, works: Sequence[Work], since: float) -> bool:
    """A queue that counts no errors takes every retry for a success."""
    counting = (queue for each in replicas.at_work for queue in each.queues if queue.counts_errors)
    has_said_so = any(work.progress.succeeded_at > since + slack.IN_FLIGHT for work in works)
    return has_said_so or any((queue.succeeded_after or 0) >= since for queue in counting)


def is_most(number: int, own: Sequence[Work], works: Sequence[Work]) -> bool:
    """Of the objects of its `own` kinds. The only object of a kind is not, while it has many of other kinds."""
    of_its_kinds, in_all = (sum(w.progress.judged for w in each) for each in (own, works))
    return 2 * number > (of_its_kinds if number > 1 else in_all)


def _is_behind(replicas: Replicas, container: Container, kind: str, since: float) -> bool:
    """A backlog on the kind's own queue explains any wait. One on some other queue, only a short one."""
    cluster, own = replicas.cluster, container.queues_named(kind)
    if container.main_queues and all(is_jammed(cluster, queue) for queue in container.main_queues):
        return True
    if not own and cluster.now - since > LONGEST_TURN * cluster.config.thresholds.silent_watch:
        return False
    return any(
        (queue.depth and not is_stalled(cluster, container, queue)) or queue.longest > cluster.config.interval
        for queue in own or container.queues
    )


def began_at(replicas: Replicas) -> float:
    return min((container.acting_since for container in replicas.at_work), default=0)


def _is_expected(replicas: Replicas, progress: Progress, waiting: Waiting) -> bool:
    """A period that is a guess holds for the container that was seen to keep it; the next may be set up otherwise."""
    kept_since = progress.period_kept_since
    return waiting.ask != Ask.DEADLINE or kept_since is None or kept_since >= max(began_at(replicas), 1)


def _pending(replicas: Replicas, progress: Progress, waiting: Waiting) -> Iterator[Pending]:
    began, silences = began_at(replicas), [each.silent_since for each in replicas.at_work]
    is_traceless = waiting.excuse == Excuse.TRACELESS or (waiting.ask == Ask.EDIT and not progress.has_generations)
    if is_traceless and silences and all(silences):
        waiting = _unanswerable(waiting, max(filter(None, silences)) - replicas.cluster.config.interval)
    elif is_traceless or waiting.excuse == Excuse.NO_PEER:
        waiting = _unfinished(replicas, progress, waiting)
    # A container lists everything when it starts, so what waited before that it has seen, and left.
    listed_until = min(began, replicas.cluster.evidence.readable_since) - slack.ROUNDING
    is_listed = waiting.ask != Ask.DEADLINE and not waiting.excuse
    listed = waiting.where(lambda each: is_listed and max(each.since, each.latest) < listed_until)
    rest = waiting.where(lambda each: each not in listed.some)
    overtaken = rest.where(lambda each: each.since <= progress.answered_at and waiting.ask != Ask.DEADLINE)
    fresh = rest.where(lambda each: each not in overtaken.some)
    answered_at = progress.answered_at if progress.has_generations and waiting.ask == Ask.EDIT else 0
    for objects in filter(None, (fresh, overtaken, structs.replace(listed, excuse=Excuse.LISTED))):
        yield Pending(
            progress=progress,
            objects=objects,
            since=max(objects.since, began, progress.backlog_moved_at),
            hearing=hearing_of(replicas, progress.kind, objects, answered_at),
            is_overtaken=objects is overtaken,
        )


def _unanswerable(waiting: Waiting, hung_since: float) -> Waiting:
    """A process that hangs has not answered these edits, with a trace or without."""
    later = waiting.where(lambda each: each.latest >= hung_since)
    dated = sorted((structs.replace(each, since=each.latest) for each in later.some), key=lambda each: each.since)
    return structs.replace(later, some=tuple(dated), excuse=Excuse.NONE)


def _unfinished(replicas: Replicas, progress: Progress, waiting: Waiting) -> Waiting:
    """Where an answer need not show in the object, a pass that left nothing to come back to is the answer.

    So is a write to its dependents, unless its status has always followed.
    """
    is_edit = waiting.ask == Ask.EDIT
    if is_edit and not progress.answers_edits:
        waiting = waiting.where(lambda each: not each.was_acted_on)
    if not replicas.at_work:
        return waiting
    interval, finished_at = replicas.cluster.config.interval, 0.0
    for container in replicas.at_work:
        for queue in container.queues_named(progress.kind) or (container.main_queues if is_edit else ()):
            if queue.finished_after:
                finished_at = max(finished_at, min(queue.added_at or 0, queue.finished_after + interval))
            if queue.successes > queue.polls and container.metrics:  # at some time before our first sample, too
                finished_at = max(finished_at, container.acting_since, container.metrics.first_at * (not is_edit))
    own = [queue for container in replicas.at_work for queue in container.queues_named(progress.kind)]
    if is_edit and not progress.answered:  # no later status will end the doubt, so any sign must do, or time
        long_ago = replicas.cluster.now - replicas.cluster.config.thresholds.proof_age
        waiting = waiting.where(lambda each: each.latest > max(began_at(replicas), long_ago))
        finished_at = max((finished_at, *(min(each.added_at or 0, each.polled_at or 0) for each in own)))
    missing = {each for each in waiting.some if arrival_of(progress, each, own) == Arrival.MISSING}
    left = waiting.where(lambda each: each.latest > finished_at + slack.SAME_BURST or each in missing)
    again = (structs.replace(each, since=each.latest) if each.since <= finished_at else each for each in left.some)
    return structs.replace(left, some=tuple(sorted(again, key=lambda each: each.since)))


def _missed_periods(replicas: Replicas, progress: Progress) -> Iterator[Waiting]:
    """Where a run that changes nothing writes nothing, only the count of reconciles shows it."""
    runs = [
        max(queue.succeeded_after or 0, queue.failed_at or 0, container.metrics.first_at, progress.changed_at)
        for container in replicas.at_work
        if container.metrics
        for queue in container.queues_named(progress.kind)
    ]
    if progress.most_frequent and runs:
        name, period = progress.most_frequent
        if (due := max(runs) + replicas.cluster.config.max_age + MISSED_PERIODS * period) < replicas.cluster.now:
            yield Waiting(ask=Ask.DEADLINE, count=1, some=(Entry(name, due),))
