"""A controller as the checks see it: its runs, which of them should be working, and the kinds that it owns."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec import structs

from probes.catalogue import CAUSES
from probes.checks.context.cluster import ClusterContext
from probes.checks.context.container import Container
from probes.evidence import ControllerEvidence, Progress
from probes.kube.objects import Metadata, Workload
from probes.model import Finding, Step


class Controller:
    def __init__(self, cluster: ClusterContext, seen: ControllerEvidence, helper: str = "") -> None:
        """With `helper`, it is the controller in that other container of the same pods."""
        self.helper = helper
        self.cluster, self.seen, self.workload = cluster, seen, seen.workload
        self.name, self.namespace = seen.workload.metadata.name, seen.workload.metadata.namespace
        self.id = cluster.id_of("controller", self.workload.subject_name, self.namespace)
        self.profile = cluster.config.profile(cluster.evidence.cluster, self.namespace, self.name, self.workload.images)
        self.containers = [Container(self, pod) for pod in seen.pods]
        self.pods_known = self.workload.kind != "Lease" and not any(gap.source == "pods" for gap in seen.gaps)
        staying = [container for container in self.containers if container.seen.container and not container.leaving]
        self.acting = (
            [container for container in staying if container.leads]
            or [container for container in staying if not container.standby]
            or staying
        )
        self.owned: list[Progress] = []
        self.helpers = {
            name: Controller(cluster, structs.replace(seen, pods=pods, other_containers=()), name)
            for name in dict.fromkeys(other.container for other in seen.other_containers)
            if (pods := tuple(other for other in seen.other_containers if other.container == name))
        }

    def finding(self, check: str, container: Container | None = None, **fields: Any) -> Finding:
        fields["hold"] = self.cluster.hold(check, self.profile, fields.get("hold"))
        fields["configured"] = self.profile.severities.get(check)
        if self.helper and check not in CAUSES:
            fields["about"] = f"{self.helper}/{fields.get('about', '')}".rstrip("/")
            fields["summary"] += f" This is in the container {self.helper}."
        return Finding(
            subject=self.id, check=check, container=container.id if container else "", helper=self.helper, **fields
        )

    def hold(self, check: str) -> float:
        return self.cluster.hold(check, self.profile)

    def confirmed(self, container: Container, *checks: str) -> list[Finding]:
        return [finding for finding in self.cluster.confirmed(self.id, *checks) if finding.container == container.id]

    def caught_up_after(self, time: float) -> bool:
        return any((progress.caught_up_at or 0) > time for progress in self.owned)

    def has_queue_for(self, kind: str) -> bool:
        return bool(kind) and any(container.queues_named(kind) for container in self.containers)

    def read_log(self, container: Container) -> Step:
        previous = ["--previous"] * bool(container.status.last_state.terminated and not container.running)
        command = self.cluster.kubectl(
            "-n", self.namespace, "logs", container.pod_name, "-c", container.name, "--tail=50", *previous
        )
        return Step("Read its log.", command)

    def restart(self, container: Container, text: str = "Restart it.") -> Step:
        if self.workload.kind == "Pod":
            return Step(f"{text} It is a static pod: stop its container on the node {container.pod.spec.node_name}.")
        return Step(text, self.cluster.kubectl("-n", self.namespace, "delete", "pod", container.pod_name))


def controllers_of(cluster: ClusterContext) -> list[Controller]:
    alone = [
        ControllerEvidence(workload=Workload(Metadata(lease.name, lease.namespace), "Lease"), leases=(seen,))
        for seen in cluster.evidence.other_leases
        if (lease := seen.lease.metadata).key in cluster.memory.lease_controllers or seen.moved_at
        # A Job, or an operator run from a laptop, releases its Lease when it is done. A control plane never is.
        if seen.lease.spec.holder_identity or lease.namespace == "kube-system"
    ]
    controllers = [Controller(cluster, _with_released_leases(cluster, seen)) for seen in cluster.evidence.controllers]
    controllers += [Controller(cluster, seen) for seen in alone]
    controllers = [controller for controller in controllers if controller.profile.monitor is not False]
    _assign_owners(cluster, controllers)
    return controllers


def _with_released_leases(cluster: ClusterContext, seen: ControllerEvidence) -> ControllerEvidence:
    """A released Lease names no holder, but a candidate's metrics name the Lease."""
    namespace = seen.workload.metadata.namespace
    wanted = {f"{namespace}/{name}" for pod in seen.pods if pod.metrics for name in pod.metrics.elections}
    released = [
        other
        for other in (cluster.evidence.other_leases if wanted and not seen.leases else ())
        if other.lease.metadata.key in wanted and not other.lease.spec.holder_identity
    ]
    return structs.replace(seen, leases=tuple(released)) if released else seen


def _assign_owners(cluster: ClusterContext, controllers: Sequence[Controller]) -> None:
    """RBAC is often shared or too wide, so a kind goes to the one controller with the best claim, or to none."""
    claims: dict[str, list[tuple[int, Controller]]] = defaultdict(list)
    for controller in controllers:
        for resource in {*controller.seen.may_own, *controller.profile.owns} & cluster.evidence.progress.keys():
            claims[resource].append((_claim(controller, cluster.evidence.progress[resource]), controller))
    for resource, rivals in claims.items():
        best = max(strength for strength, _ in rivals)
        winners = [controller for strength, controller in rivals if strength == best]
        if best and len(winners) == 1:
            winners[0].owned.append(cluster.evidence.progress[resource])


def _claim(controller: Controller, progress: Progress) -> int:
    if controller.has_queue_for(progress.kind):
        return 3
    if progress.resource.endswith(".apps") and any(container.queues for container in controller.containers):
        return 0  # a controller manager with that controller switched off
    if progress.resource in controller.profile.owns or any(writer in controller.name for writer in progress.writers):
        return 2
    return int(progress.resource in controller.seen.watches)
