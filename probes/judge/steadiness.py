"""Which controllers can be read, and judged, less often without a fault being found any later."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import structs

from probes.evidence import ControllerEvidence
from probes.model import Memory, Status, Subject
from probes.state.cluster import Cluster
from probes.state.containers import Container
from probes.state.controller import Controller
from probes.state.subject import gaps_of

_GOOD_FOR = 1.5  # intervals: the next regular judgement, and not the one after


class Steady(NamedTuple):
    state: Controller
    judged: Subject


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


def unchanged(earlier: Mapping[str, Steady], cluster: Cluster, memory: Memory) -> dict[str, Steady]:
    """By workload, those whose last judgement still stands, since nothing has been read of them but a renewal."""
    troubled = {finding.subject for finding in memory.findings}
    known = ((seen, earlier[key]) for seen in cluster.evidence.controllers if (key := seen.workload.key) in earlier)
    return {
        seen.workload.key: steady
        for seen, steady in known
        if steady.state.id not in troubled and _is_as_it_was(steady.state, seen, cluster)
    }


def _is_as_it_was(state: Controller, seen: ControllerEvidence, cluster: Cluster) -> bool:
    renewers = [each.holder_pod for each in seen.leases if each.moved_at == each.seen_at]
    return (
        0 <= cluster.now - state.cluster.now < _GOOD_FOR * cluster.config.interval
        and structs.replace(seen, leases=state.seen.leases) == state.seen
        and renewers == [each.holder_pod for each in state.seen.leases]
        and len(renewers) == len(seen.leases)
        and all(cluster.evidence.progress.get(work.progress.resource) == work.progress for work in state.works)
        and gaps_of(cluster, state.sources) == gaps_of(state.cluster, state.sources)
    )
