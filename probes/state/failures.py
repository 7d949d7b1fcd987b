"""The objects that fail by their controller's log or counters, whatever their statuses say."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import structs

from probes.evidence.objects import ROLLOUT, Ask, Entry, Excuse, Objects, Progress, Unready, Waiting
from probes.parse.failures import innermost
from probes.parse.logs.errors import is_conflict, is_harmless
from probes.parse.logs.mentions import FailedObject
from probes.parse.metrics import Adds, Queue
from probes.parse.spells import FIRST_PAUSE, RECONCILE_PAUSE, next_retry_within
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


def uncounted_failures_since(container: Container, queue: Queue) -> float | None:
    """Many reconcilers log an error and return none, so that the last passes count as successes though all failed."""
    if queue.failing_since or not (queue.adds and container.metrics):
        return None
    last = (
        queue.recent_adds[-1]
        if queue.recent_adds
        else Adds(container.started_at, container.metrics.first_at, queue.adds)
    )
    logged = failing_objects([container], last.after, queue.name).values()
    failed = sum(each.since <= last.until + slack.IN_FLIGHT for each in logged if each.name)
    return last.after if failed >= last.count else None


def _errors_of(container: Container, since: float, queue: str) -> Iterator[FailedObject]:
    logged = container.log.failed_objects if container.log else ()
    return (each for each in logged if each.at >= since and (not queue or each.controller in ("", queue)))


def _is_passing(container: Container, error: FailedObject) -> bool:
    """After a conflict, the next attempt has the newer object. It is a failure only if no attempt gets any further."""
    if not is_conflict(error.text):
        return False
    return error.failing_for <= FIRST_PAUSE or container.worked_after(error.at - error.failing_for)


def without_failures(replicas: Replicas, queues: Sequence[Queue], waiting: Waiting) -> tuple[Waiting, Unready | None]:
    """An object whose reconcile fails has had attention."""
    failures = failing_objects(replicas.at_work, waiting.since - slack.IN_FLIGHT)
    lately = max(waiting.since, replicas.cluster.now - RECONCILE_PAUSE)
    failed_at = max((queue.failed_at or 0 for queue in queues), default=0)
    if waiting.excuse == Excuse.TRACELESS:  # no status will show that a retry has succeeded
        succeeded_after = min((queue.succeeded_after or 0 for queue in queues if queue.failed_at), default=0)
        lasting = _retried_in_vain(replicas)
        failures = {name: each for name, each in failures.items() if each.since > succeeded_after or name in lasting}
        failed_at = failed_at if failed_at > succeeded_after else 0
    unnamed = failures.pop("", None)
    # Failures that name no object may be of these, for as long as they recur.
    is_named = failures or named_in_errors(replicas.at_work, failed_at - replicas.cluster.config.max_age)
    is_any = (failed_at > lately and not is_named) or (waiting.count == 1 and unnamed and unnamed.since > lately)
    if not (failures or is_any):
        return waiting, None

    def failure_of(each: Entry) -> Entry | None:
        named = failures.get(each.name) or failures.get(each.name.rpartition("/")[2])
        if named and named.since >= each.since - slack.IN_FLIGHT:
            return named
        return (unnamed or Entry("", failed_at)) if is_any else None

    found = {each.name: failure for each in waiting.some if (failure := failure_of(each))}
    hit = waiting.where(lambda each: each.name in found)
    if waiting.excuse == Excuse.TRACELESS:  # such an edit may have been answered long before the failures began
        began = min(filter(None, (queue.failing_since for queue in queues)), default=None)
        dated = (structs.replace(one, since=max(one.since, began or found[one.name].since)) for one in hit.some)
        hit = structs.replace(hit, some=tuple(dated))
    failed = _as_failed(hit, found, waiting.ask != Ask.NEW)
    return waiting.where(lambda each: each.name not in found), failed


def unready_by_its_log(replicas: Replicas, progress: Progress, queues: Sequence[Queue]) -> Iterator[Unready]:
    """A status that cannot be written goes on saying what it did: that the object is on its way, or ready."""
    failures, onsets = _while_none_succeeds(replicas, queues)
    for each in _left_behind(replicas, progress, queues):
        failures[each.name], onsets[each.name] = (
            Entry(each.name, each.at, text=each.text),
            each.at - each.back_off.lasted,
        )
    for objects in progress.unready:
        failed = objects.where(lambda each: each.name in failures and failures[each.name].since >= each.since)
        if objects.has_failed or not failed:
            yield objects
        else:
            yield from filter(None, [without_names(objects, {each.name for each in failed.some})])
            yield _as_failed(failed, failures, objects.was_ready)
    if onsets and (unwritten := _said_to_be_well(replicas, progress, onsets)):
        failed = _as_failed(unwritten, failures, had_worked=True)
        failed = structs.replace(failed, is_unprovoked=progress.changed_at < failed.since - ROLLOUT)
        # Against their own word, it takes most of them to page.
        yield structs.replace(failed, cause="") if progress.answered else failed


def _while_none_succeeds(replicas: Replicas, queues: Sequence[Queue]) -> tuple[dict[str, Entry], dict[str, float]]:
    """The objects that keep failing in queues with no success of late, and since when those that are counted do."""
    if not queues or not all(_has_only_failures(replicas, queue) for queue in queues):
        return {}, {}
    counting = [queue for queue in queues if queue.counts_errors]
    recurring, since = _retried_in_vain(replicas), max((queue.succeeded_after or 0 for queue in counting), default=0)
    failures = {name: each for name, each in failing_objects(replicas.at_work, since).items() if name in recurring}
    began = max((queue.failing_since or 0 for queue in counting), default=0)
    own = {name for queue in counting for name in failing_objects(replicas.at_work, began, queue.name)}
    return failures, dict.fromkeys(own & failures.keys(), began)


def _left_behind(replicas: Replicas, progress: Progress, queues: Sequence[Queue]) -> Iterator[FailedObject]:
    """Those that have gone on backing off while others succeeded. A further success says nothing of them."""
    for container in replicas.at_work:
        for queue in (each for each in queues if each.failed_beside and each in container.queues):
            for each in _errors_of(container, 0, queue.name):
                began, is_due = each.at - each.back_off.lasted, _is_retried(container, each, each.back_off.lasted)
                is_beside = began + replicas.cluster.config.max_age < (queue.failed_beside or 0)
                if each.back_off.is_unbroken and is_due and is_beside and not _is_edited_since(progress, each):
                    yield each


def _is_edited_since(progress: Progress, error: FailedObject) -> bool:
    return any(each.name == error.name and each.latest > error.at for each in progress.changes)


def _said_to_be_well(replicas: Replicas, progress: Progress, onsets: Mapping[str, float]) -> Objects:
    """Those that wait are told of with their waits. Where there is no status, a new one has never worked."""
    waiting = {entry.name for each in progress.waiting for entry in each.some}
    moment = replicas.cluster.config.max_age
    older = (each.name for each in progress.changes if each.name and each.since < onsets.get(each.name, 0) - moment)
    names = set(progress.current if progress.answered else older).intersection(onsets) - waiting
    some = sorted((Entry(name, onsets[name]) for name in names), key=lambda each: (each.since, each.name))
    return Objects(count=len(some), some=tuple(some))


def _has_only_failures(replicas: Replicas, queue: Queue) -> bool:
    """Of late. Where it counts none, its latest pass has failed if the log has a failure from then."""
    if queue.counts_errors:
        return bool(queue.failing_since)
    return bool(failing_objects(replicas.at_work, (queue.succeeded_after or 0) - slack.IN_FLIGHT))


def _retried_in_vain(replicas: Replicas) -> set[str]:
    """The objects that have failed more than once, and whose next retry is not overdue."""
    return {
        each.name
        for container in replicas.at_work
        for each in _errors_of(container, 0, "")
        if each.failing_for > slack.SAME_BURST and _is_retried(container, each, each.failing_for)
    }


def _is_retried(container: Container, error: FailedObject, failing_for: float) -> bool:
    """A conflict comes again and again between successes."""
    is_due = container.log and container.log.read_at - error.at <= next_retry_within(failing_for)
    return bool(is_due) and not is_harmless(error.text)


def _as_failed(objects: Objects, failures: Mapping[str, Entry], had_worked: bool) -> Unready:
    causes = {innermost(failures[each.name].text) for each in objects.some}
    return Unready(
        count=objects.count,
        some=tuple(_with_failure(each, failures[each.name]) for each in objects.some),
        has_failed=True,
        had_worked=had_worked,
        cause=causes.pop() if len(causes) == 1 else "",
    )


def without_names(objects: Unready, names: set[str]) -> Unready:
    kept = tuple(each for each in objects.some if each.name not in names)
    return structs.replace(objects, count=objects.count - len(objects.some) + len(kept), some=kept)


def _with_failure(entry: Entry, failure: Entry) -> Entry:
    return Entry(entry.name, entry.since, failure.since, failure.text, is_hearsay=failure.name != entry.name)
