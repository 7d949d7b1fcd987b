"""Whether a pod is up, on its way, or has failed."""

from collections.abc import Sequence

from msgspec import Struct

from probes.kube.admission import Write
from probes.kube.objects import ContainerStatus
from probes.model import FAILING_SHARE
from probes.state.cluster import Cluster
from probes.state.containers import Container
from probes.text import clean

# With CreateContainerConfigError it waits for a ConfigMap or Secret, which its release may be about to write.
_ON_ITS_WAY = ("", "ContainerCreating", "PodInitializing", "CreateContainerConfigError")
KILLED = 137  # the exit code of SIGKILL
OUTLIVING = 1.25  # times its predecessor's lifetime, since a crash does not come on the second


class PodState(Struct, frozen=True, eq=False, kw_only=True):
    container: Container  # its main one
    phase: str  # in words
    failure: ContainerStatus | None  # of any of its containers
    is_up: bool
    has_failed: bool
    is_restarted: bool  # the kubelet is trying to start it
    may_crash_again: bool  # it runs, and has not yet made up for the containers before it
    outlives_at: float  # the last of them, if they died after a good start
    down_since: float
    gatekeepers: dict[str, tuple[str, ...]]  # by what it lacks: the webhooks that keep that from being created

    @property
    def awaits_a_node(self) -> bool:
        return _is_unschedulable(self.container)


def pod_of(cluster: Cluster, container: Container) -> PodState:
    failure, missing = _failure_in(container), container.seen.missing
    ready, lived = container.pod.status.condition("Ready"), container.last_lifetime
    changed_at = cluster.evidence.local(ready.last_transition_time) if ready else 0
    down_since = min(cluster.now, max(changed_at, container.created_at))
    gatekeepers = {key: _gatekeepers_of(cluster, container, key) for key in missing}

    # Without a readiness probe, a container is Ready between its crashes.
    crashes_often, may_crash_again, outlives_at = False, False, 0.0
    if lived is not None and container.status.restart_count > 1:
        crashes_often = lived < container.grace and container.young and not container.past_startup
        # A good start proves nothing, unless the last container ended for want of one.
        previous, ended = container.seen.previous_log, container.status.last_state.terminated
        if (previous and previous.synced_at) or (ended and ended.exit_code == KILLED):
            outlives_at = (container.started_at if container.running else cluster.now) + OUTLIVING * lived
        died_at = cluster.evidence.local(ended.finished_at if ended else None)
        is_often_down = container.started_at - died_at > FAILING_SHARE * (cluster.now - died_at)
        may_crash_again = not container.past_startup or (cluster.now < outlives_at and is_often_down)

    # Some standbys are never Ready, and a leader's readiness may lag behind its work.
    does_its_part = not failure and (container.role.standby or container.worked_after(cluster.lately))
    # A Secret often follows its pod by a few moments, when an issuer makes it; a ConfigMap does not.
    is_blocked = any(key.partition("/")[0] == "configmap" or gatekeepers[key] for key in missing)
    is_overdue = cluster.now - max(container.acting_since, down_since) > container.grace
    return PodState(
        container=container,
        phase=_phase(container, failure, crashes_often),
        failure=failure,
        is_up=not crashes_often and (container.ready or does_its_part),
        has_failed=bool(failure) or crashes_often or is_blocked or is_overdue,
        is_restarted=bool(failure) or not container.running or crashes_often or may_crash_again,
        may_crash_again=may_crash_again,
        outlives_at=outlives_at,
        down_since=down_since,
        gatekeepers=gatekeepers,
    )


def nodes_of(pods: Sequence[PodState]) -> set[str]:
    """Whose silence could explain theirs. None if a pod has a failure of its own to show."""
    if any(pod.failure or pod.container.seen.missing for pod in pods):
        return set()
    return {pod.container.pod.spec.node_name for pod in pods} - {""}


def _phase(container: Container, failure: ContainerStatus | None, crashes_often: bool) -> str:
    waiting = (failure or container.status).state.waiting
    if container.leaving:
        return "terminating"
    if failure:
        return f"in {clean(waiting.reason, 60)}" if waiting else "exited"
    if crashes_often:
        return "running between crashes"
    if container.running:
        return "standing by" if container.role.standby else "running" if container.ready else "not ready"
    if container.seen.missing:
        return "unable to start"
    return "unschedulable" if _is_unschedulable(container) else "starting"


def _is_unschedulable(container: Container) -> bool:
    scheduled = container.pod.status.condition("PodScheduled")
    return bool(scheduled and scheduled.status == "False")


def _failure_in(container: Container) -> ContainerStatus | None:
    for status in container.pod.status.init_container_statuses + container.pod.status.container_statuses:
        waiting, ended = status.state.waiting, status.state.terminated
        if (waiting and waiting.reason not in _ON_ITS_WAY) or (ended and ended.exit_code):
            return status
    return None


def _gatekeepers_of(cluster: Cluster, container: Container, key: str) -> tuple[str, ...]:
    write = Write(resource=f"{key.partition('/')[0]}s", namespace=container.pod.metadata.namespace)
    return tuple(subject for subject, _ in cluster.gatekeepers(write))
