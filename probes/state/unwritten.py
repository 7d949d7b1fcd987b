"""The objects that have failed by their controller's log or events, though their statuses do not say so."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import structs

from probes.evidence.objects import ROLLOUT, Ask, Entry, Excuse, Objects, Progress, Unready, Waiting
from probes.failures import innermost, is_quoted, refusals_in
from probes.parse.metrics import Queue
from probes.parse.spells import RECONCILE_PAUSE
from probes.state import slack
from probes.state.failures import failing_objects, named_in_errors, retried_in_vain
from probes.state.replicas import Replicas
from probes.state.reported import reported_failures


def without_failures(
    replicas: Replicas, kind: str, queues: Sequence[Queue], waiting: Waiting
) -> tuple[Waiting, Unready | None]:
    """An object whose reconcile fails has had attention."""
    failures = failing_objects(replicas.at_work, waiting.since - slack.IN_FLIGHT)
    lately = max(waiting.since, replicas.cluster.now - RECONCILE_PAUSE)
    failed_at = max((queue.failed_at or 0 for queue in queues), default=0)
    if waiting.excuse == Excuse.TRACELESS:  # no status will show that a retry has succeeded
        succeeded_after = min((queue.succeeded_after or 0 for queue in queues if queue.failed_at), default=0)
        lasting = retried_in_vain(replicas)
        failures = {name: each for name, each in failures.items() if each.since > succeeded_after or name in lasting}
        failed_at = failed_at if failed_at > succeeded_after else 0
    elif waiting.ask == Ask.NEW:  # after an edit, a timer may report on the object as it was
        failures = reported_failures(replicas, kind, waiting) | failures
    unnamed = failures.pop("", None)
    # Failures that name no object may be of these, for as long as they recur.
    is_named = failures or named_in_errors(replicas.at_work, failed_at - replicas.cluster.config.max_age)
    is_counted = failed_at > lately
    is_any = is_counted and not is_named
    if not is_any and waiting.count == 1 and unnamed and unnamed.since > lately:
        is_any = is_counted or waiting.ask == Ask.DEADLINE or _came_with_it(replicas, queues, unnamed, waiting)
        waiting = waiting if is_any or waiting.excuse else structs.replace(waiting, excuse=Excuse.MAY_FAIL)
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


def _came_with_it(replicas: Replicas, queues: Sequence[Queue], error: Entry, waiting: Waiting) -> bool:
    """Of an error that names no object, and that no queue has counted. Most logs have some about other things."""
    recurring = (one for each in replicas.at_work if each.log for one in each.log.recurring)
    began = min((each.first_at for each in recurring if is_quoted(error.text, each.example)), default=error.since)
    if began < waiting.since - slack.IN_FLIGHT:
        return False
    if not (counting := [queue for queue in queues if queue.counts_errors]):
        return True
    # A reconciler may log an error and return none. A later pass than the change's own may be a timer's.
    was_tried = any((each.added_at or 0) >= waiting.since for each in counting)
    is_prompt = began <= waiting.since + replicas.cluster.config.max_age
    return was_tried and is_prompt and waiting.excuse != Excuse.TRACELESS  # which any successful pass answers


def unready_by_its_log(replicas: Replicas, progress: Progress, queues: Sequence[Queue]) -> Iterator[Unready]:
    """A status that cannot be written goes on saying what it did: that the object is on its way, or ready."""
    recurring = retried_in_vain(replicas)
    if not (recurring and all(_has_only_failures(replicas, queue) for queue in queues)):
        yield from progress.unready
        return
    counting = [queue for queue in queues if queue.counts_errors]
    since = max((queue.succeeded_after or 0 for queue in counting), default=0)
    failures = {name: each for name, each in failing_objects(replicas.at_work, since).items() if name in recurring}
    # Many programs log an error while they wait. No wait ends a refusal.
    refusals = {name: each for name, each in failures.items() if refusals_in(each.text)}
    yield from _on_their_way(progress, failures if queues else refusals)
    if counting:
        began = max(queue.failing_since or 0 for queue in counting)
        own = {name for queue in counting for name in failing_objects(replicas.at_work, began, queue.name)}
        yield from _seemingly_well(replicas, progress, {name: failures[name] for name in own & failures.keys()}, began)
        return
    # With no count to show whose failure it is and when it ends, the object itself must be refused, and for long.
    least = replicas.cluster.config.thresholds.silent_watch
    lasting = (each for name, each in refusals.items() if each.since - recurring[name] >= least)
    if unwritable := {each.name: each for each in lasting if progress.resource in refusals_in(each.text)}:
        yield from _seemingly_well(replicas, progress, unwritable, min(recurring[name] for name in unwritable))


def _on_their_way(progress: Progress, failures: Mapping[str, Entry]) -> Iterator[Unready]:
    for objects in progress.unready:
        failed = objects.where(lambda each: each.name in failures and failures[each.name].since >= each.since)
        if objects.has_failed or not failed:
            yield objects
        else:
            yield from filter(None, [without_names(objects, {each.name for each in failed.some})])
            yield _as_failed(failed, failures, objects.was_ready)


def _seemingly_well(
    replicas: Replicas, progress: Progress, failures: Mapping[str, Entry], began: float
) -> Iterator[Unready]:
    waiting = {entry.name for each in progress.waiting for entry in each.some}  # those are told of with their waits
    older = (
        each.name for each in progress.changes if each.name and each.since < began - replicas.cluster.config.max_age
    )
    known = progress.current if progress.answered else dict.fromkeys(older)  # a new one has never worked
    if some := tuple(Entry(name, began) for name in known if name in failures and name not in waiting):
        unwritten = _as_failed(Objects(count=len(some), some=some), failures, had_worked=True)
        unwritten = structs.replace(unwritten, is_unprovoked=progress.changed_at < began - ROLLOUT)
        # Against their own word, it takes most of them to page.
        yield structs.replace(unwritten, cause="") if progress.answered else unwritten


def without_names(objects: Unready, names: set[str]) -> Unready:
    kept = tuple(each for each in objects.some if each.name not in names)
    return structs.replace(objects, count=objects.count - len(objects.some) + len(kept), some=kept)


def _has_only_failures(replicas: Replicas, queue: Queue) -> bool:
    """Of late. Where it counts none, its latest pass has failed if the log has a failure from then."""
    if queue.counts_errors:
        return bool(queue.failing_since)
    return bool(failing_objects(replicas.at_work, (queue.succeeded_after or 0) - slack.IN_FLIGHT))


def _as_failed(objects: Objects, failures: Mapping[str, Entry], had_worked: bool) -> Unready:
    causes = {innermost(failures[each.name].text) for each in objects.some}
    return Unready(
        count=objects.count,
        some=tuple(_with_failure(each, failures[each.name]) for each in objects.some),
        has_failed=True,
        had_worked=had_worked,
        was_ready=had_worked,
        cause=causes.pop() if len(causes) == 1 else "",
    )


def _with_failure(entry: Entry, failure: Entry) -> Entry:
    return Entry(entry.name, entry.since, failure.since, failure.text, is_hearsay=failure.name != entry.name)
