"""A controller as the checks see it: its runs, which of them should be working, and the kinds that it owns."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec import structs

from probes.catalogue import CAUSES
from probes.checks.context.cluster import Scene
from probes.checks.context.container import Run
from probes.evidence import ControllerEvidence, Progress
from probes.kube.objects import Metadata, Workload
from probes.model import Finding, Step


class Controller:
    def __init__(self, scene: Scene, seen: ControllerEvidence, helper: str = "") -> None:
        """With `helper`, it is the controller in that other container of the same pods."""
        self.helper = helper
        self.scene, self.seen, self.workload = scene, seen, seen.workload
        self.name, self.namespace = seen.workload.metadata.name, seen.workload.metadata.namespace
        self.id = scene.id_of("controller", self.workload.subject_name, self.namespace)
        self.profile = scene.config.profile(scene.evidence.cluster, self.namespace, self.name, self.workload.images)
        self.runs = [Run(self, pod) for pod in seen.pods]
        self.pods_known = self.workload.kind != "Lease" and not any(gap.source == "pods" for gap in seen.gaps)
        staying = [run for run in self.runs if run.seen.container and not run.leaving]
        self.acting = [run for run in staying if run.leads] or [run for run in staying if not run.standby] or staying
        self.owned: list[Progress] = []
        self.helpers = {
            name: Controller(scene, structs.replace(seen, pods=pods, other_containers=()), name)
            for name in dict.fromkeys(other.container for other in seen.other_containers)
            if (pods := tuple(other for other in seen.other_containers if other.container == name))
        }

    def finding(self, check: str, run: Run | None = None, **fields: Any) -> Finding:
        fields["hold"] = self.scene.hold(check, self.profile, fields.get("hold"))
        fields["configured"] = self.profile.severities.get(check)
        if self.helper and check not in CAUSES:
            fields["about"] = f"{self.helper}/{fields.get('about', '')}".rstrip("/")
            fields["summary"] += f" This is in the container {self.helper}."
        return Finding(subject=self.id, check=check, container=run.id if run else "", helper=self.helper, **fields)

    def hold(self, check: str) -> float:
        return self.scene.hold(check, self.profile)

    def confirmed(self, run: Run, *checks: str) -> list[Finding]:
        return [finding for finding in self.scene.confirmed(self.id, *checks) if finding.container == run.id]

    def caught_up_after(self, time: float) -> bool:
        return any((progress.caught_up_at or 0) > time for progress in self.owned)

    def has_queue_for(self, kind: str) -> bool:
        return bool(kind) and any(run.queues_named(kind) for run in self.runs)

    def read_log(self, run: Run) -> Step:
        previous = ["--previous"] * bool(run.status.last_state.terminated and not run.running)
        command = self.scene.kubectl(
            "-n", self.namespace, "logs", run.name, "-c", run.container, "--tail=50", *previous
        )
        return Step("Read its log.", command)

    def restart(self, run: Run, text: str = "Restart it.") -> Step:
        if self.workload.kind == "Pod":
            return Step(f"{text} It is a static pod: stop its container on the node {run.pod.spec.node_name}.")
        return Step(text, self.scene.kubectl("-n", self.namespace, "delete", "pod", run.name))


def controllers_of(scene: Scene) -> list[Controller]:
    alone = [
        ControllerEvidence(workload=Workload(Metadata(lease.name, lease.namespace), "Lease"), leases=(seen,))
        for seen in scene.evidence.other_leases
        if (lease := seen.lease.metadata).key in scene.memory.lease_controllers or seen.moved_at
        # A Job, or an operator run from a laptop, releases its Lease when it is done. A control plane never is.
        if seen.lease.spec.holder_identity or lease.namespace == "kube-system"
    ]
    controllers = [Controller(scene, _with_released_leases(scene, seen)) for seen in scene.evidence.controllers]
    controllers += [Controller(scene, seen) for seen in alone]
    controllers = [controller for controller in controllers if controller.profile.monitor is not False]
    _assign_owners(scene, controllers)
    return controllers


def _with_released_leases(scene: Scene, seen: ControllerEvidence) -> ControllerEvidence:
    """A released Lease names no holder, but a candidate's metrics name the Lease."""
    namespace = seen.workload.metadata.namespace
    wanted = {f"{namespace}/{name}" for pod in seen.pods if pod.metrics for name in pod.metrics.elections}
    released = [
        other
        for other in (scene.evidence.other_leases if wanted and not seen.leases else ())
        if other.lease.metadata.key in wanted and not other.lease.spec.holder_identity
    ]
    return structs.replace(seen, leases=tuple(released)) if released else seen


def _assign_owners(scene: Scene, controllers: Sequence[Controller]) -> None:
    """RBAC is often shared or too wide, so a kind goes to the one controller with the best claim, or to none."""
    claims: dict[str, list[tuple[int, Controller]]] = defaultdict(list)
    for controller in controllers:
        for resource in {*controller.seen.may_own, *controller.profile.owns} & scene.evidence.progress.keys():
            claims[resource].append((_claim(controller, scene.evidence.progress[resource]), controller))
    for resource, rivals in claims.items():
        best = max(strength for strength, _ in rivals)
        winners = [controller for strength, controller in rivals if strength == best]
        if best and len(winners) == 1:
            winners[0].owned.append(scene.evidence.progress[resource])


def _claim(controller: Controller, progress: Progress) -> int:
    if controller.has_queue_for(progress.kind):
        return 3
    if progress.resource.endswith(".apps") and any(run.queues for run in controller.runs):
        return 0  # a controller manager with that controller switched off
    if progress.resource in controller.profile.owns or any(writer in controller.name for writer in progress.writers):
        return 2
    return int(progress.resource in controller.seen.watches)
