"""Runs every check. Each returns what it sees now; holds, causes and status are left to `judge`."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import structs

from probes.catalogue import CAUSES
from probes.checks import (
    apis,
    caches,
    dead_watch,
    leader,
    mapper,
    queues,
    revisions,
    webhooks,
    workload,
    writes,
)
from probes.checks.context import witnesses
from probes.checks.context.cluster import ClusterContext
from probes.checks.context.controller import Controller, controllers_of
from probes.model import Finding, Replica, Restart, Subject

CONTROLLER_CHECKS: tuple[Callable[[Controller], Iterable[Finding]], ...] = (
    caches.check,
    mapper.check,
    dead_watch.check,
    leader.check,
    queues.check,
    workload.check,
    writes.check,
)
# A pod's other containers are judged by their logs.
HELPER_CHECKS = (caches.check, mapper.check, leader.never_elected, writes.check)


def examine(cluster: ClusterContext) -> list[Subject]:
    controllers = controllers_of(cluster)
    subjects = [_subject(controller) for controller in controllers]
    extensions = (*webhooks.subjects(cluster, controllers), *apis.subjects(cluster, controllers))
    return [*subjects, *extensions, *revisions.subjects(cluster, subjects)]


def _subject(controller: Controller) -> Subject:
    findings: dict[str, Finding] = {}
    for finding in (finding for check in CONTROLLER_CHECKS for finding in check(controller)):
        findings.setdefault(finding.id, finding)
    for helper in controller.helpers.values():
        for finding in (finding for check in HELPER_CHECKS for finding in check(helper)):
            findings.setdefault(finding.id, finding)
    for finding in _unresolved(controller):
        findings.setdefault(finding.id, finding)
    status, summary, shown = witnesses.assess(controller)
    specs = [
        c for container in controller.acting[:1] for c in container.pod.spec.containers if c.name == container.name
    ]
    return Subject(
        cluster=controller.cluster.evidence.cluster,
        kind="controller",
        namespace=controller.namespace,
        name=controller.workload.subject_name,
        status=status,
        summary=summary,
        findings=tuple(findings.values()),
        gaps=witnesses.gaps(controller, status),
        labels=controller.cluster.labels(controller.namespace, controller.workload.metadata.labels),
        image=specs[0].image if specs else next(iter(controller.workload.images), None),
        pods=tuple(
            Replica(
                container.pod_name,
                workload.state_of(container),
                container.running,
                container.ready,
                container.leads,
                container.status.restart_count,
                container.id,
            )
            for container in controller.containers
        ),
        witnesses=shown,
        rolling_out=controller.workload.rolling_out,
    )


def _unresolved(controller: Controller) -> Iterator[Finding]:
    """Earlier findings that can be neither confirmed nor ended: their witness is unread, or the container is new."""
    earlier = controller.cluster.confirmed(controller.id) if controller.workload.wanted else []
    kept = [
        finding
        for finding in earlier
        if finding.check not in CAUSES and _is_in_doubt(controller.helpers.get(finding.helper, controller), finding)
    ]
    causes = {cause for finding in kept for cause in finding.caused_by}
    for finding in kept + [finding for finding in earlier if finding.id in causes and finding.check in CAUSES]:
        unproven = finding.restart == Restart.HELPS
        yield structs.replace(finding, restart=None, restart_reason="") if unproven else finding


def _is_in_doubt(controller: Controller, finding: Finding) -> bool:
    if finding.check == "startup-deadlock" or controller.workload.kind == "Lease":
        return False
    if not controller.pods_known:
        return True
    if finding.check in ("workload-down", "rollout-stuck"):
        return False
    container = next((container for container in controller.acting if container.id == finding.container), None)
    if container is None:
        return not any(container.past_startup and not container.standby for container in controller.acting)
    readable = {"log": bool(container.log), "metrics": bool(container.metrics)}
    unread = not all(readable.get(proof.source, True) for proof in finding.proof[:1])
    return (unread or not container.running) and not container.worked_after(
        controller.cluster.now - controller.cluster.config.max_age
    )
