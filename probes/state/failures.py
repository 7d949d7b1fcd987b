"""The reconciles that fail, by a controller's log and counters."""

from collections.abc import Iterator, Sequence
from itertools import product

from probes.evidence.objects import Entry, Progress
from probes.failures import innermost
from probes.parse.logs.errors import is_conflict, is_harmless
from probes.parse.logs.mentions import FailedObject
from probes.parse.metrics import Adds, Queue
from probes.parse.spells import FIRST_PAUSE, next_retry_within
from probes.state import slack
from probes.state.containers import Container
from probes.state.replicas import Replicas


def failing_objects(containers: Sequence[Container], since: float, queue: str = "") -> dict[str, Entry]:
    """Those whose reconcile has failed, by the name that the log gives. That is empty where it gives none."""
    return {
        each.name: Entry(each.name, each.at, text=each.text)
        for container in containers
        for each in _errors_of(container, since, queue)
        if not _is_passing(container, each)
    }


def named_in_errors(containers: Sequence[Container], since: float, queue: str = "") -> set[str]:
    """Also those that only met a conflict."""
    return {each.name for container in containers for each in _errors_of(container, since, queue)} - {""}


def last_success(container: Container, queue: Queue) -> float:
    """Where a queue counts no errors, each retry is a pass. It takes more passes than objects that failed then."""
    after = queue.succeeded_after or 0
    if queue.counts_errors or not queue.recent_adds:
        return after
    failed = [each for each in _errors_of(container, 0, queue.name) if not _is_passing(container, each)]
    for adds in reversed(queue.recent_adds):
        if adds.count > sum(adds.after < each.at <= adds.until + each.failing_for for each in failed):
            return after if adds is queue.recent_adds[-1] else min(after, adds.after)
    return 0


def uncounted_failures_since(container: Container, queue: Queue, earliest: float) -> float | None:
    """Many reconcilers log an error and return none, so that the last passes count as successes though all failed."""
    if queue.failing_since or not (queue.adds and container.metrics):
        return None
    last = (
        queue.recent_adds[-1]
        if queue.recent_adds
        else Adds(container.started_at, container.metrics.first_at, queue.adds)
    )
    logged = failing_objects([container], last.after, queue.name).values()
    failed = [each for each in logged if each.name and each.since <= last.until + slack.IN_FLIGHT]
    if len(failed) < last.count:
        return None
    # Such a failure is not retried, so the others that it has hit were logged earlier.
    causes = {innermost(each.text) for each in failed}
    earlier = failing_objects([container], earliest, queue.name).values()
    return min((last.after, *(each.since for each in earlier if innermost(each.text) in causes)))


def _errors_of(container: Container, since: float, queue: str) -> Iterator[FailedObject]:
    logged = container.log.failed_objects if container.log else ()
    return (each for each in logged if each.at >= since and (not queue or each.controller in ("", queue)))


def _is_passing(container: Container, error: FailedObject) -> bool:
    """After a conflict, the next attempt has the newer object. It is a failure only if no attempt gets any further."""
    if not is_conflict(error.text):
        return False
    return error.failing_for <= FIRST_PAUSE or container.worked_after(error.at - error.failing_for)


def failing_at_each_retry(
    replicas: Replicas, progress: Progress, queues: Sequence[Queue], since: float
) -> Iterator[FailedObject]:
    """For a while, last after `since`, and with no edit after that. In any queue, if none is its own."""
    edited_at = {each.name: each.latest for each in progress.changes}
    for container, queue in product(replicas.at_work, [each.name for each in queues] or [""]):
        for each in _errors_of(container, since, queue):
            goes_on = container.log and each.retries.go_on(container.log.read_at - each.at)
            if goes_on and edited_at.get(each.name, 0) <= each.at and not is_harmless(each.text):
                yield each


def are_counted(replicas: Replicas, queues: Sequence[Queue], failures: Sequence[Entry]) -> bool:
    """An error that is only logged may do no harm. A queue has counted some since these, and no other object's."""
    since, names = min(each.latest for each in failures) - slack.ROUNDING, {each.name for each in failures}
    counting = (queue for queue in queues if (queue.failed_at or 0) >= since)
    earlier = since - replicas.cluster.config.max_age  # a failure is counted at the next sample
    return any(named_in_errors(replicas.at_work, earlier, queue.name) <= names for queue in counting)


def retried_in_vain(replicas: Replicas) -> dict[str, float]:
    """Since when each object has failed, if it has more than once, and its next retry is not overdue."""
    logs = (each.log for each in replicas.at_work if each.log)
    return {
        each.name: each.at - each.failing_for
        for log in logs
        for each in log.failed_objects
        if each.failing_for > slack.SAME_BURST and log.read_at - each.at <= next_retry_within(each.failing_for)
        if not is_harmless(each.text)  # a conflict comes again and again between successes
    }
