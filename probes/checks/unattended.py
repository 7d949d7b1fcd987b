"""New or edited objects that get no attention, whether or not their kind has an observedGeneration."""

from probes.catalogue import Answers, CannotTell, Check, detects
from probes.checks import writes
from probes.checks.context import hearing, owed, slack
from probes.checks.context.controller import Controller
from probes.evidence import Attention, Objects, Progress
from probes.model import Finding
from probes.parse.logs.digest import RECONCILE_PAUSE

OBJECTS_UNATTENDED = Check(
    "objects-unattended", "New or edited objects get no attention.", hold=120, needs=("objects",)
)


@detects(OBJECTS_UNATTENDED, on="controller")
def unattended(controller: Controller) -> Answers:
    containers = controller.at_work
    if not containers or controller.may_have_an_excuse or any(writes.refusals(controller, each) for each in containers):
        yield CannotTell(OBJECTS_UNATTENDED)
        return
    for progress, attention in controller.custom_kinds():
        waits = [objects.since for objects in (attention.ignored, attention.passed_over, attention.edited) if objects]
        waiting_since = max(min(waits, default=0), attention.answered_at or 0)
        if waits and any(hearing.is_behind_with_work(each, progress.kind, waiting_since) for each in containers):
            yield CannotTell(OBJECTS_UNATTENDED)
        elif found := waits and (
            _ignored(controller, progress, attention)
            or _edited(controller, progress, attention)
            or _passed_over(controller, progress, attention)
        ):
            yield found
        elif _nothing_has_happened_since_it_was_found(controller, progress, attention):
            yield CannotTell(OBJECTS_UNATTENDED)


def _nothing_has_happened_since_it_was_found(controller: Controller, progress: Progress, attention: Attention) -> bool:
    """An unanswered edit leaves no trace that a new worker could find, and any later add would hide it."""
    earlier = controller.confirmed(controller.at_work[0], OBJECTS_UNATTENDED)
    latest = max(attention.answered_at or 0, attention.worked_at or 0, attention.changed_at or 0)
    waits = (
        proof.at
        for found in earlier
        if found.about == progress.resource
        for proof in found.proof
        if proof.source == "objects"
    )
    return any(latest <= at + slack.ROUNDING for at in waits)


def _owed(controller: Controller, progress: Progress, objects: Objects, from_time: float) -> Objects:
    """Without those that it has tried and failed, or that have waited since before `from_time`."""
    objects = owed.not_failing(controller, objects).where(lambda each: each.since >= from_time - slack.ROUNDING)
    if not objects or _was_found(controller, progress):
        return objects
    # Failures that name no object may be of these, for as long as they recur.
    lately = max(objects.since, controller.cluster.now - RECONCILE_PAUSE)
    for container in controller.at_work:
        named = {
            bool(each.name) for each in (container.log.failed_objects if container.log else ()) if each.at >= lately
        }
        counted = any((queue.failed_at or 0) > lately for queue in hearing.queues_for(container, progress.kind))
        if (counted and True not in named) or (objects.count == 1 and False in named):
            return Objects()
    return objects


def _was_found(controller: Controller, progress: Progress) -> bool:
    return any(
        found.about == progress.resource for found in controller.cluster.confirmed(controller.id, OBJECTS_UNATTENDED.id)
    )


def _began_at(controller: Controller) -> float:
    return min(container.acting_since for container in controller.at_work)


def _ignored(controller: Controller, progress: Progress, attention: Attention) -> Finding | None:
    # What waited before both this container and our watch began, it has listed and left, perhaps on purpose.
    from_time = (
        0
        if _was_found(controller, progress)
        else min(_began_at(controller), controller.cluster.evidence.readable_since)
    )
    if not (objects := _owed(controller, progress, attention.ignored, from_time)):
        return None
    latest, container = objects.some[-1].since, controller.at_work[0]
    deaf = hearing.deafness(controller, OBJECTS_UNATTENDED, progress.resource, progress.kind, latest)
    # One object that reached a queue may be waiting for something that its reconcile needs.
    queued = container.queues and not hearing.got_no_add(container, progress.kind, latest)
    return controller.finding(
        OBJECTS_UNATTENDED,
        container,
        about=progress.resource,
        severity="warning" if queued and objects.count == 1 else "critical",
        since=max(objects.since, container.acting_since),
        summary=f"New objects get no status, though their peers did: {owed.named(objects, progress.kind)}.",
        proof=(*owed.proofs(objects, "has waited for a status since then"), *filter(None, [deaf])),
        **hearing.advice(controller, deaf),
    )


def _edited(controller: Controller, progress: Progress, attention: Attention) -> Finding | None:
    """An edit need not change a status. So it counts where it reached no queue, or where edits always have."""
    container = controller.at_work[0]
    objects = _owed(controller, progress, attention.edited, container.acting_since + slack.ROUNDING)
    if not objects:
        return None
    latest = objects.some[-1].since
    deaf = hearing.deafness(controller, OBJECTS_UNATTENDED, progress.resource, progress.kind, latest)
    if not deaf and (container.queues or not attention.answers_edits or objects.count == 1):
        return None
    if deaf:  # the edits before may have been heard
        added_at = max(queue.added_at or 0 for queue in hearing.queues_for(container, progress.kind))
        objects = objects.where(lambda each: each.since > added_at - slack.SAME_BURST)
    return controller.finding(
        OBJECTS_UNATTENDED,
        container,
        about=progress.resource,
        severity="critical" if deaf else "warning",
        since=objects.since,
        summary=f"Edits get no attention: {owed.named(objects, progress.kind)}.",
        proof=(*owed.proofs(objects, "was edited, and its status has not been written since"), *filter(None, [deaf])),
        **hearing.advice(controller, deaf),
    )


def _passed_over(controller: Controller, progress: Progress, attention: Attention) -> Finding | None:
    if not (objects := _owed(controller, progress, attention.passed_over, _began_at(controller))):
        return None
    since = max(objects.since, attention.backlog_moved_at or 0)
    if controller.cluster.now - since <= controller.cluster.config.max_age:
        return None  # a backlog that is being worked off
    return controller.finding(
        OBJECTS_UNATTENDED,
        controller.at_work[0],
        about=progress.resource,
        severity="warning",
        since=since,
        proven=controller.cluster.now - since >= controller.hold(OBJECTS_UNATTENDED),
        summary=f"It has handled others, and leaves some without a status: {owed.named(objects, progress.kind)}.",
        proof=owed.proofs(objects, "has waited for a status since then"),
        **hearing.advice(controller, helps=False),
    )
