"""What a pod's status says of it."""

from collections.abc import Sequence

from probes.checks.context.container import Container
from probes.kube.admission import Write
from probes.kube.objects import ContainerStatus
from probes.text import clean

_ON_ITS_WAY = ("", "ContainerCreating", "PodInitializing")
_OUTLIVING = 1.25  # times its predecessor's lifetime, since a crash does not come on the second


def state_of(container: Container) -> str:
    if container.leaving:
        return "terminating"
    if failure := failure_in(container):
        phase = failure.state.waiting or failure.state.terminated
        return f"in {clean(phase.reason, 60)}" if phase and failure.state.waiting else "exited"
    if crashes_often(container):
        return "running between crashes"
    if container.running:
        return "standing by" if container.standby else "running" if container.ready else "not ready"
    if container.seen.missing:
        return "unable to start"
    scheduled = container.pod.status.condition("PodScheduled")
    return "unschedulable" if scheduled and scheduled.status == "False" else "starting"


def down_since(container: Container) -> float:
    ready = container.pod.status.condition("Ready")
    changed = container.cluster.evidence.local(ready.last_transition_time) if ready else 0
    return min(container.cluster.now, max(changed, container.created_at))


def crashes_often(container: Container) -> bool:
    """Without a readiness probe, a container is Ready between its crashes."""
    lived = container.last_lifetime
    if lived is None or container.status.restart_count < 2:
        return False
    if not container.cluster.confirmed(container.subject, "workload-down"):
        return lived < container.grace and container.young and not container.past_startup
    # A good start proves nothing where the last container had one too.
    previous = container.seen.previous_log
    repeats_it = (
        bool(previous and previous.synced_at) and container.cluster.now - container.started_at < _OUTLIVING * lived
    )
    return repeats_it or not container.past_startup


def failure_in(container: Container) -> ContainerStatus | None:
    for status in container.pod.status.init_container_statuses + container.pod.status.container_statuses:
        waiting, ended = status.state.waiting, status.state.terminated
        if (waiting and waiting.reason not in _ON_ITS_WAY) or (ended and ended.exit_code):
            return status
    return None


def has_failed(container: Container) -> bool:
    # A Secret often follows its pod by a few moments, when an issuer makes it; a ConfigMap does not.
    blocked = any(key.startswith("configmap/") or gatekeepers_of(container, key) for key in container.seen.missing)
    overdue = container.cluster.now - max(container.acting_since, down_since(container)) > container.grace
    return bool(failure_in(container)) or crashes_often(container) or blocked or overdue


def nodes_of(containers: Sequence[Container]) -> set[str]:
    """None if a pod has a failure of its own to show."""
    if any(failure_in(each) or each.seen.missing for each in containers):
        return set()
    return {each.pod.spec.node_name for each in containers if each.pod.spec.node_name}


def gatekeepers_of(container: Container, key: str) -> tuple[str, ...]:
    write = Write(resource=f"{key.partition('/')[0]}s", namespace=container.pod.metadata.namespace)
    return tuple(subject for subject, _ in container.cluster.gatekeepers(write))
