"""One container of a controller's pod, and what it has shown since it last started."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING

from probes.evidence import CRASH_WINDOW, LeaseEvidence, PodEvidence
from probes.model import Proof
from probes.parse.logs.mentions import Absence
from probes.parse.logs.startup import UNNAMED
from probes.parse.metrics import Queue
from probes.parse.side_jobs import is_side_job
from probes.text import count, span

if TYPE_CHECKING:
    from probes.checks.context.controller import Controller

FIRST_READS = 1.5  # intervals after which a log has surely been read since the start


class Container:
    def __init__(self, controller: "Controller", seen: PodEvidence) -> None:
        cluster, profile, leases = controller.cluster, controller.profile, controller.seen.leases
        self.cluster, self.subject, self.seen, self.pod, self.log = cluster, controller.id, seen, seen.pod, seen.log
        self.pod_name = seen.pod.metadata.name
        self.name = seen.container or next((container.name for container in seen.pod.spec.containers), "")
        self.status = self.pod.container(self.name)
        self.id = self.pod.run_id(self.name)
        self.running = bool(self.status.state.running)
        self.ready = self.pod.status.holds("Ready")
        self.leaving = bool(self.pod.metadata.deletion_timestamp)
        self.created_at = min(cluster.now, cluster.evidence.local(self.pod.metadata.creation_timestamp))
        self.started_at = seen.started_at or self.created_at
        self.grace = profile.startup_grace or cluster.thresholds.startup_grace

        self.sources = [(source, seen.key) for source in ("metrics", "log", "access", "event")]
        self.metrics = seen.metrics
        queues = self.metrics.queues if self.metrics else ()
        self.queues = [q for q in queues if not (is_side_job(q.name) or _is_among(q, profile.ignore_queues))]
        self.main_queues = [q for q in self.queues if not profile.main_queues or _is_among(q, profile.main_queues)]
        self.work_counter = profile.work_counter
        self.went_quiet = seen.old_metrics is not None
        self.synced_at = self.log.synced_at if self.log else None

        self.leases = [lease for lease in leases if lease.holder_pod == self.pod_name and self.running]
        # A Lease names a pod, and is taken for its main container's.
        self._find_role(() if controller.helper else leases)

    def _find_role(self, leases: tuple[LeaseEvidence, ...]) -> None:
        held = self.leases if leases else []
        gauge = self.metrics.leader if self.metrics else None
        # A restarted container waits for the Lease that still bears its pod's name. One that renews it leads,
        # even if the line that said so is gone.
        awaited = [seen for seen in held if self.log and self.log.standing_for in ("", seen.lease.metadata.key)]
        logs_a_wait = bool(self.log and self.log.standing_by) and not any(map(self.has_renewed, awaited))
        self.unelected = logs_a_wait if gauge is None else not gauge
        took_over_at = self.log.leading_since if self.log and self.running and not leases else None
        self.leads = bool(gauge or ((held or took_over_at) and not self.unelected))
        self._another_leads = any(lease.holder_pod not in ("", self.pod_name) for lease in leases)
        elects = any(lease.moved_at or lease.holder_pod for lease in leases)
        self.standby = self.running and not self.leads and (self.unelected or elects)
        self.acting_since = max(self.started_at, min(map(_taken_at, held), default=took_over_at or 0))
        if self.leads and leases and not held:  # it took over since the Lease was read
            self.acting_since = max(self.started_at, self.cluster.now - self.cluster.config.interval)

    def has_renewed(self, seen: LeaseEvidence) -> bool:
        """This very container, rather than an earlier one in its pod."""
        renewed_at = self.cluster.evidence.local(seen.lease.spec.renew_time)
        renewed_at = max(renewed_at, (seen.moved_at or 0) - self.cluster.config.interval)
        return seen in self.leases and renewed_at >= self.started_at

    @property
    def image(self) -> str | None:
        return next((spec.image for spec in self.pod.spec.containers if spec.name == self.name), None)

    @property
    def young(self) -> bool:
        return self.cluster.now - self.acting_since < self.grace

    @property
    def has_worked(self) -> bool:
        """Whatever a replica does while it waits to be elected is not its main job."""
        return not self.unelected and any(queue.successes > 0 for queue in self.queues)

    @property
    def last_lifetime(self) -> float | None:
        """Of the container before this one, if that ended soon."""
        last = self.status.last_state.terminated
        if not (last and last.finished_at and last.started_at):
            return None
        lived = (last.finished_at - last.started_at).total_seconds()
        return lived if lived < CRASH_WINDOW else None

    def queues_named(self, name: str) -> list[Queue]:
        return [queue for queue in self.queues if letters(name) in _short_names(queue.name)]

    def absence_of(self, resource: str, kind: str) -> Absence | None:
        """The line in which it said that this kind is not there."""
        named = re.compile(rf"(?i)\b({re.escape(kind)}s?|{re.escape(resource.partition('.')[0])})\b")
        return next((line for line in (self.log.absences if self.log else ()) if named.search(line.text)), None)

    def worked_after(self, time: float) -> bool:
        return any((queue.succeeded_after or 0) >= time for queue in self.queues)

    def is_jammed(self, queue: Queue) -> bool:
        """Every worker of the queue is stuck."""
        slow = self.cluster.thresholds.slow_reconcile
        if queue.longest < slow or queue.rate > 0:
            return False
        if not queue.workers:
            return queue.depth > 0
        return queue.active >= queue.workers and max(queue.unfinished, queue.longest) >= queue.workers * slow

    def is_stalled(self, queue: Queue) -> bool:
        """Items wait, no worker is busy, and none has been taken for some samples."""
        last_taken = max(queue.succeeded_after or 0, queue.failed_at or 0, self.metrics.first_at if self.metrics else 0)
        return bool(queue.depth and not queue.active) and self.cluster.now - last_taken > self.cluster.config.max_age

    def waits(self) -> list[Proof]:
        """Signs that it still waits for its caches, each dated when the wait began."""
        if self.standby or not self.running:
            return []
        taken = {letters(queue.name) for queue in self.queues if queue.done}
        if self.has_worked:  # there is no telling whether an unnamed wait is of one that works
            taken.add(letters(UNNAMED))
        waiting = self.log.waiting if self.log else {}
        signs = [
            Proof("log", since, f"{name} began to wait for its caches, and has not said that they synced")
            for name, since in waiting.items()
            # A running controller may add a source, long after the line that said it synced was rotated away.
            if letters(name) not in taken and since < self.acting_since + self.grace
        ]
        signs += [
            Proof(
                "metrics", since, f"the queue {queue.name} holds {count(queue.depth, 'item')} and has never been worked"
            )
            for queue in self.queues
            if (since := queue.starved_since)
        ]
        if self.metrics and self.metrics.synced is False and not self.metrics.synced_at:
            signs.append(Proof("metrics", self.metrics.first_at, "its own gauge says that it has not synced"))
        return signs

    def hangs_since(self, time: float) -> list[Proof]:
        """Workers that have been stuck from about that time, as one is that started an informer and waits for it."""
        at, interval = self.metrics.at if self.metrics else 0, self.cluster.config.interval
        return [
            Proof("metrics", at, f"a worker of {queue.name} has been on one item for {span(queue.longest)}")
            for queue in self.queues
            if queue.longest > interval / 2 and abs(at - queue.longest - time) < interval
        ]

    @property
    def past_startup(self) -> bool:
        """It shows work; or it has outlived the last container, and the errors of a bad start would have been read."""
        if not self.running or self.waits() or (self.unelected and not self._another_leads):
            return False
        if self.has_worked or self.synced_at:
            return True
        read_at = self.log.read_at if self.log else self.cluster.now if not self.young else 0
        return read_at - self.acting_since > (self.last_lifetime or 0) + FIRST_READS * self.cluster.config.interval


def _is_among(queue: Queue, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(queue.name, pattern) for pattern in patterns)


def _taken_at(seen: LeaseEvidence) -> float:
    # Both times are on the holder's clock, so their difference is true however wrong that clock is.
    spec = seen.lease.spec
    held_for = (spec.renew_time - spec.acquire_time).total_seconds() if spec.renew_time and spec.acquire_time else 0
    return (seen.moved_at or seen.first_seen) - held_for


@lru_cache(maxsize=4096)
def _short_names(queue: str) -> set[str]:
    """Knative and Tekton name a queue for its Go package, as `knative.dev.serving.pkg.reconciler.route.Reconciler`."""
    package = re.search(r"\.(\w+)\.[Rr]econciler$", queue)
    name = letters(package[1] if package else queue)
    return {name, name.removesuffix("s")}


@lru_cache(maxsize=4096)
def letters(name: str) -> str:
    """`stateful set`, `StatefulSet` and `statefulset-controller` are one name."""
    return re.sub(r"controller|reconciler|[^a-z0-9]", "", name.lower())
