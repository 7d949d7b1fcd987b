"""Which controllers can be read less often without a fault being found any later."""

from probes.model import Status, Subject
from probes.state.containers import Container
from probes.state.controller import Controller


def is_steady(controller: Controller, judged: Subject) -> bool:
    """It works, and nothing has happened of late that its next sample would be needed to judge."""
    profile, lately = controller.profile, controller.cluster.lately
    if judged.status != Status.HEALTHY or judged.findings or profile.checks or profile.canary:
        return False
    is_owed_nothing = all(not work.pending and work.progress.changed_at < lately for work in controller.works)
    return is_owed_nothing and all(_is_calm(container, lately) for container in controller.containers)


def _is_calm(container: Container, lately: float) -> bool:
    metrics, missed_a_renewal = container.metrics, any(each.moved_at != each.seen_at for each in container.role.leases)
    troubles = (
        *(at for at, _ in (metrics.refusals if metrics else ())),
        *(queue.failed_at or 0 for queue in container.queues),
    )
    is_behind = any(queue.depth for queue in container.queues)
    return not (container.young or missed_a_renewal or is_behind) and max(troubles, default=0) < lately
