"""New or edited objects that get no attention, whether or not their kind has an observedGeneration."""

from probes.catalogue import Answers, CannotTell, Check, detects
from probes.checks import writes
from probes.checks.context import hearing, owed, slack
from probes.checks.context.controller import Controller
from probes.evidence import Attention, Objects, Progress
from probes.model import Finding

OBJECTS_UNATTENDED = Check(
    "objects-unattended", "New or edited objects get no attention.", hold=120, needs=("objects",)
)


@detects(OBJECTS_UNATTENDED, on="controller")
def unattended(controller: Controller) -> Answers:
    containers = controller.at_work
    if not containers or any(writes.refusals(controller, container) for container in containers):
        yield CannotTell(OBJECTS_UNATTENDED)
        return
    for progress, attention in controller.custom_kinds():
        if not (attention.ignored or attention.passed_over or attention.edited):
            continue
        if any(hearing.is_behind_with_work(container, progress.kind) for container in containers):
            yield CannotTell(OBJECTS_UNATTENDED)
        elif found := (
            _ignored(controller, progress, attention)
            or _edited(controller, progress, attention)
            or _passed_over(controller, progress, attention)
        ):
            yield found


def _owed(controller: Controller, progress: Progress, objects: Objects) -> Objects:
    """Without those that it has tried and failed, or listed at its start and left."""
    containers, objects = controller.at_work, owed.not_failing(controller, objects)
    earlier = controller.cluster.confirmed(controller.id, OBJECTS_UNATTENDED.id)
    if not any(found.about == progress.resource for found in earlier):
        began_at = min(container.acting_since for container in containers)
        objects = objects.where(lambda each: each.since >= began_at - slack.ROUNDING)
    if not objects:
        return objects
    # Failures that name no object may be of these.
    for container in containers:
        failures = [
            each for each in (container.log.failed_objects if container.log else ()) if each.at >= objects.since
        ]
        counted = any((q.failed_at or 0) > objects.since for q in hearing.queues_for(container, progress.kind))
        if (counted and not any(each.name for each in failures)) or (
            objects.count == 1 and any(not each.name for each in failures)
        ):
            return Objects()
    return objects


def _ignored(controller: Controller, progress: Progress, attention: Attention) -> Finding | None:
    if not (objects := _owed(controller, progress, attention.ignored)):
        return None
    latest, container = objects.some[-1].since, controller.at_work[0]
    deaf = hearing.deafness(
        controller, OBJECTS_UNATTENDED, progress.resource, progress.kind, latest, attention.answered_at
    )
    # One object that reached a queue may be waiting for something that its reconcile needs.
    queued = container.queues and not hearing.got_no_add(container, progress.kind, latest, attention.answered_at)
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
    objects = _owed(controller, progress, attention.edited.where(lambda each: each.since > container.acting_since))
    if not objects:
        return None
    latest = objects.some[-1].since
    # Any add may be for the edit, since nothing shows which change an earlier one was for.
    deaf = hearing.deafness(controller, OBJECTS_UNATTENDED, progress.resource, progress.kind, latest, None)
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
    if not (objects := _owed(controller, progress, attention.passed_over)):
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
