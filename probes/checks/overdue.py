"""Objects whose own deadline has passed. Which field states it is a profile's to say."""

from probes.catalogue import Answers, CannotTell, Check, detects
from probes.checks.context import hearing, owed
from probes.checks.context.container import Container
from probes.checks.context.controller import Controller
from probes.evidence import MISSED_PERIODS, Attention, Objects, Progress, Waiting

OBJECTS_OVERDUE = Check("objects-overdue", "An object's own deadline has passed.", hold=300, needs=("objects",))


@detects(OBJECTS_OVERDUE, on="controller")
def overdue(controller: Controller) -> Answers:
    if not (containers := controller.at_work):
        yield CannotTell(OBJECTS_OVERDUE)
        return
    began_at = min(container.acting_since for container in containers)
    for progress, attention in controller.custom_kinds():
        objects = owed.not_failing(controller, attention.overdue) or _missed_periods(containers, progress, attention)
        if not objects or objects.since > controller.cluster.now:
            if attention.most_frequent and not any(q.succeeded_after for c in containers for q in c.queues):
                yield CannotTell(OBJECTS_OVERDUE)  # a new worker has yet to see it run
            continue
        since = max(objects.since, began_at)
        queues = [queue for container in containers for queue in hearing.queues_for(container, progress.kind)]
        works = (attention.worked_at or 0) > since or any((queue.succeeded_after or 0) > since for queue in queues)
        is_idle = queues and not any(q.depth or q.active or (q.failed_at or 0) > since for q in queues)
        yield controller.finding(
            OBJECTS_OVERDUE,
            containers[0],
            about=progress.resource,
            severity="warning" if works else "critical",
            since=since,
            summary=f"It has missed the time at which these were due: {owed.named(objects, progress.kind)}.",
            proof=owed.proofs(objects, "has been overdue since then"),
            # A new container looks at every object, so it needs no timer for one that is overdue.
            **hearing.advice(controller, is_idle and not works and len(containers) == 1 and began_at < objects.since),
        )


def _missed_periods(containers: list[Container], progress: Progress, attention: Attention) -> Objects:
    """Where a run that changes nothing writes nothing, only the count of reconciles shows it."""
    if not attention.most_frequent:
        return Objects()
    name, period = attention.most_frequent
    runs = [
        max(queue.succeeded_after or 0, queue.failed_at or 0, container.metrics.first_at, attention.changed_at or 0)
        for container in containers
        if container.metrics
        for queue in container.queues_named(progress.kind)
    ]
    between_samples = containers[0].cluster.config.max_age
    return Objects(1, (Waiting(name, max(runs) + between_samples + MISSED_PERIODS * period),)) if runs else Objects()
