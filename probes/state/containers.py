"""One container of a controller's pod, and what it has shown since it last started."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from msgspec import Struct, structs

from probes.config import Profile
from probes.evidence import CRASH_WINDOW, LeaseEvidence, PodEvidence, SourceId
from probes.kube.objects import ContainerStatus, Pod
from probes.model import Proof
from probes.parse.logs.digest import Log
from probes.parse.logs.mentions import Absence
from probes.parse.logs.startup import UNNAMED
from probes.parse.metrics import Metrics, Queue
from probes.parse.pace import SLOWER
from probes.parse.spells import LONGEST_PAUSE, Spell
from probes.state import slack
from probes.state.cluster import Cluster
from probes.state.leadership import Leadership, leadership_of
from probes.state.names import kinds_of_queue, letters
from probes.text import count

FIRST_READS = 1.5  # intervals after which a log has surely been read since the start


class Container(Struct, frozen=True, eq=False, kw_only=True):
    seen: PodEvidence
    pod: Pod
    log: Log | None
    metrics: Metrics | None
    name: str
    id: str  # of this run
    status: ContainerStatus
    running: bool
    ready: bool
    leaving: bool
    created_at: float
    started_at: float
    role: Leadership
    acting_since: float
    grace: float
    young: bool  # within its grace
    queues: tuple[Queue, ...]  # without side jobs
    main_queues: tuple[Queue, ...]
    has_worked: bool
    synced_at: float | None
    last_lifetime: float | None  # of the container before this one, if that ended soon
    waits: tuple[Proof, ...] = ()  # signs that it still waits for its caches, each dated when the wait began
    past_startup: bool = False

    @property
    def pod_name(self) -> str:
        return self.pod.metadata.name

    @property
    def sources(self) -> list[SourceId]:
        return [(source, self.seen.key) for source in ("metrics", "log", "access", "event")]

    @property
    def has_synced(self) -> bool:
        return self.running and bool(self.has_worked or self.synced_at)

    @property
    def shows_its_requests(self) -> bool:
        """A Lease, or a count of them, would tell if they no longer got through."""
        return bool(self.role.renewed or (self.metrics and self.metrics.requests))

    @property
    def last_one_lost_its_lease(self) -> bool:
        previous = self.seen.previous_log
        return bool(previous and any(series.error.cause == "lease-lost" for series in previous.errors))

    @property
    def silent_since(self) -> float | None:
        """Its port answered, and no longer does; nor has it logged or renewed a Lease, while its kubelet answers."""
        since, log = self.seen.silent_since, self.log
        if not (since and log and log.read_at > since):
            return None
        renewed_at = (lease.moved_at or 0 for lease in self.role.renewed if lease.moved_at == lease.seen_at)
        return since if max((log.last_line_at, *renewed_at)) < since + slack.IN_FLIGHT else None

    def queues_named(self, kind: str) -> list[Queue]:
        return [queue for queue in self.queues if kind and letters(kind) in kinds_of_queue(queue.name)]

    def queues_of(self, kind: str) -> list[Queue]:
        """Those named for it, or else the only one that its log leaves for it. Of several, each may do only a part."""
        if (named := self.queues_named(kind)) or not (self.log and kind in self.log.kinds.values()):
            return named
        possible = [queue for queue in self.queues if self.log.kinds.get(queue.name, kind) == kind]
        return possible if len(possible) == 1 and possible[0].name in self.log.kinds else []

    def worked_after(self, time: float) -> bool:
        return any((queue.succeeded_after or 0) >= time for queue in self.queues)

    def rejections(self, now: float) -> Spell | None:
        """The 429s that its metrics count, if they still come."""
        spell = self.metrics.load.rejected if self.metrics else None
        return spell if spell and now - spell.last_at <= LONGEST_PAUSE else None

    def repeated_rejections(self, now: float) -> Spell | None:
        """The same, if more than one sample has had them."""
        spell = self.rejections(now)
        return spell if spell and spell.last_at > spell.since else None

    def has_got_over(self, began_at: float, last_at: float) -> bool:
        """Of errors between these times. A queue that they did not hit may need no request to succeed."""
        known = (each for each in self.queues if self._outcome_is_known(each, last_at))
        has_worked = any((each.succeeded_after or 0) >= last_at for each in known)
        has_failed = any((each.failing_since or 0) >= began_at for each in self.queues)
        return has_worked and not (has_failed or (self.metrics and self.metrics.has_only_refusals_since(began_at)))

    def _outcome_is_known(self, queue: Queue, after: float) -> bool:
        """Of a pass after that time. Where no errors are counted, the log must have been read since."""
        if not queue.counts_errors and self.log and queue.recent_adds:
            return any(after <= each.after and each.until <= self.log.read_at for each in queue.recent_adds)
        return True

    def absence_of(self, resource: str, kind: str) -> Absence | None:
        """The line in which it said that this kind is not there."""
        names = {kind.lower(), f"{kind.lower()}s", resource.partition(".")[0]}
        return next(
            (line for line in (self.log.absences if self.log else ()) if not names.isdisjoint(line.words)), None
        )


def container_of(
    cluster: Cluster, profile: Profile, seen: PodEvidence, leases: Sequence[LeaseEvidence], is_main: bool
) -> Container:
    pod, role = seen.pod, leadership_of(cluster, seen, leases, is_main)
    name = seen.container or next((container.name for container in pod.spec.containers), "")
    status, grace = pod.container(name), profile.startup_grace or cluster.config.thresholds.startup_grace
    created_at = min(cluster.now, cluster.evidence.local(pod.metadata.creation_timestamp))
    acting_since = max(seen.started_at or created_at, role.since)
    every_queue = seen.metrics.queues if seen.metrics else ()
    queues = tuple(
        queue for queue in every_queue if not (queue.is_side_job or is_among(queue.name, profile.ignore_queues))
    )
    container = Container(
        seen=seen,
        pod=pod,
        log=seen.log,
        metrics=seen.metrics,
        name=name,
        id=pod.run_id(name),
        status=status,
        running=bool(status.state.running),
        ready=pod.status.holds("Ready"),
        leaving=bool(pod.metadata.deletion_timestamp),
        created_at=created_at,
        started_at=seen.started_at or created_at,
        role=role,
        acting_since=acting_since,
        grace=grace,
        young=cluster.now - acting_since < grace,
        queues=queues,
        main_queues=tuple(q for q in queues if is_among(q.name, profile.main_queues))
        if profile.main_queues
        else queues,
        # Whatever a replica does while it waits to be elected is not its main job.
        has_worked=not role.unelected and any(queue.successes > 0 for queue in queues),
        synced_at=seen.log.synced_at if seen.log else None,
        last_lifetime=_last_lifetime(status),
    )
    waits = tuple(_waits(container)) if container.running and not role.standby else ()
    return structs.replace(container, waits=waits, past_startup=not waits and _is_past_startup(cluster, container))


def is_among(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def is_jammed(cluster: Cluster, queue: Queue) -> bool:
    """Every worker of the queue is stuck."""
    slow = cluster.config.thresholds.slow_reconcile
    if queue.longest < slow or queue.rate > 0:
        return False
    if not queue.workers:
        return queue.depth > 0
    return queue.active >= queue.workers and max(queue.unfinished, queue.longest) >= queue.workers * slow


def is_held(cluster: Cluster, queue: Queue) -> bool:
    """A reconcile has run for far longer than they usually do."""
    return queue.longest >= max(cluster.config.thresholds.slow_reconcile, SLOWER * queue.pace.typical)


def is_stalled(cluster: Cluster, container: Container, queue: Queue) -> bool:
    """Items wait, no worker is busy, and none has been taken for some samples."""
    first_sample = container.metrics.first_at if container.metrics else 0
    last_taken = max(queue.succeeded_after or 0, queue.failed_at or 0, first_sample)
    return queue.is_untaken and last_taken < cluster.lately


def _last_lifetime(status: ContainerStatus) -> float | None:
    last = status.last_state.terminated
    if not (last and last.finished_at and last.started_at):
        return None
    lived = (last.finished_at - last.started_at).total_seconds()
    return lived if lived < CRASH_WINDOW else None


def _waits(container: Container) -> Iterator[Proof]:
    if container.log and container.log.waiting:
        taken = {letters(queue.name) for queue in container.queues if queue.done}
        if container.has_worked:  # an unnamed wait may be of one that works
            taken.add(letters(UNNAMED))
        for name, since in container.log.waiting.items():
            # A running controller may add a source, long after the line that said it synced was rotated away.
            if letters(name) not in taken and since < container.acting_since + container.grace:
                yield Proof("log", since, f"{name} began to wait for its caches, and has not logged that they synced")
    for queue in container.queues:
        if queue.starved_since:
            text = f"the queue {queue.name} holds {count(queue.depth, 'item')} and no worker has ever taken one"
            yield Proof("metrics", queue.starved_since, text)
    if container.metrics and container.metrics.synced is False and not container.metrics.synced_at:
        yield Proof("metrics", container.metrics.first_at, "its own gauge says that it has not synced")


def _is_past_startup(cluster: Cluster, container: Container) -> bool:
    """It shows work; or it has outlived the last container, and the errors of a bad start would have been read."""
    if not container.running or (container.role.unelected and not container.role.another_leads):
        return False
    read_at = container.log.read_at if container.log else 0 if container.young else cluster.now
    outlives_at = container.acting_since + (container.last_lifetime or 0) + FIRST_READS * cluster.config.interval
    return container.has_synced or read_at > outlives_at
