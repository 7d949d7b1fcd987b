"""workload-down and rollout-stuck, with the cause dependency-missing."""

from collections.abc import Iterator

from probes.checks.context.active_errors import active_errors, with_causes
from probes.checks.context.container import Container
from probes.checks.context.controller import Controller
from probes.kube.admission import Write
from probes.kube.objects import ContainerStatus
from probes.model import Finding, Proof, Restart, Step
from probes.text import clean, count

_ON_ITS_WAY = ("", "ContainerCreating", "PodInitializing")


def check(controller: Controller) -> Iterator[Finding]:
    if not (controller.pods_known and controller.workload.wanted):
        return
    staying = [container for container in controller.containers if not container.leaving]
    down = [container for container in staying if not _is_up(controller, container)]
    broken = [container for container in down if has_failed(container)]
    if len(down) < len(staying):
        if broken:
            yield from _some_down(controller, broken)
        elif controller.workload.rolling_out and (refusal := _refusal(controller)):
            yield _no_new_pod(controller, "rollout-stuck", refusal)
    elif not staying:
        yield _no_new_pod(controller, "workload-down", _refusal(controller))
    elif len(broken) == len(down) or controller.cluster.confirmed(controller.id, "workload-down"):
        worst = (broken or down)[0]
        summary = f"No replica works: {worst.pod_name} is {state_of(worst)}."
        since = max(map(down_since, down))
        yield from _explained(controller, worst, "workload-down", since=since, summary=summary, proven=not worst.ready)


def state_of(container: Container) -> str:
    if container.leaving:
        return "terminating"
    if failure := _failure(container):
        phase = failure.state.waiting or failure.state.terminated
        return f"in {clean(phase.reason, 60)}" if phase and failure.state.waiting else "exited"
    if _crashes_often(container):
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


def _is_up(controller: Controller, container: Container) -> bool:
    if _crashes_often(container):
        return False
    recently = controller.cluster.now - controller.cluster.config.max_age
    # Some standbys are never Ready, and a leader's readiness may lag behind its work.
    return container.ready or (not _failure(container) and (container.standby or container.worked_after(recently)))


def _crashes_often(container: Container) -> bool:
    """Without a readiness probe, a container is Ready between its crashes."""
    lived = container.last_lifetime
    if lived is None or container.status.restart_count < 2:
        return False
    if not container.cluster.confirmed(container.subject, "workload-down"):
        return lived < container.grace and container.young and not container.past_startup
    # A good start proves nothing where the last container had one too.
    previous = container.seen.previous_log
    repeats_it = (
        bool(previous and previous.synced_at)
        and container.cluster.now - container.started_at < lived + container.grace / 4
    )
    return repeats_it or not container.past_startup


def _failure(container: Container) -> ContainerStatus | None:
    for status in container.pod.status.init_container_statuses + container.pod.status.container_statuses:
        waiting, ended = status.state.waiting, status.state.terminated
        if (waiting and waiting.reason not in _ON_ITS_WAY) or (ended and ended.exit_code):
            return status
    return None


def has_failed(container: Container) -> bool:
    # A Secret often follows its pod by a few moments, when an issuer makes it; a ConfigMap does not.
    blocked = any(key.startswith("configmap/") or _gatekeepers(container, key) for key in container.seen.missing)
    overdue = container.cluster.now - max(container.acting_since, down_since(container)) > container.grace
    return bool(_failure(container)) or _crashes_often(container) or blocked or overdue


def _some_down(controller: Controller, broken: list[Container]) -> list[Finding]:
    container, rolling = broken[0], controller.workload.rolling_out
    lead = (
        "Its rollout is stuck" if rolling else f"{count(len(broken), 'replica')} of {controller.workload.wanted} down"
    )
    return _explained(
        controller,
        container,
        "rollout-stuck" if rolling else "workload-down",
        severity="warning",
        since=down_since(container),
        summary=f"{lead}: {container.pod_name} is {state_of(container)}. Another replica still runs.",
        proven=not container.ready,
    )


def _explained(controller: Controller, container: Container, check: str, **fields: object) -> list[Finding]:
    failure = _failure(container)
    helper = controller.helpers.get(failure.name) if failure else None
    failed = (
        next((other for other in helper.containers if other.pod_name == container.pod_name), container)
        if helper
        else container
    )
    previous = failed.seen.previous_log
    phase = failure and (failure.state.waiting or failure.state.terminated)
    ended = (failure or container.status).last_state.terminated
    proof = [
        Proof(
            "pod",
            down_since(container),
            clean(f"{container.pod_name} is {state_of(container)}. {phase.message if phase else ''}"),
        )
    ]
    if ended:
        text = clean(f"its last container exited with code {ended.exit_code} ({ended.reason})")
        proof.append(Proof("pod", controller.cluster.evidence.local(ended.finished_at), text))
    if previous and (last_words := previous.crash or previous.last_error):
        proof.append(Proof("log", previous.last_line_at, last_words))
    missing = [_missing(controller, container, key, how) for key, how in container.seen.missing.items()]
    describe = controller.cluster.kubectl("-n", controller.namespace, "describe", "pod", container.pod_name)
    retried = bool(failure) or not container.running
    symptom = controller.finding(
        check,
        container,
        proof=tuple(proof),
        steps=(
            Step("See its state and events.", describe),
            *[controller.read_log(failed)] * bool(ended or container.running),
        ),
        caused_by=tuple(cause.id for cause in missing),
        restart=Restart.USELESS if retried else None,
        restart_reason="The kubelet is already trying to start it." * retried,
        **fields,
    )
    return [*with_causes(symptom, active_errors(controller, failed, "informer", "election", "other")), *missing]


def _gatekeepers(container: Container, key: str) -> tuple[str, ...]:
    write = Write(resource=f"{key.partition('/')[0]}s", namespace=container.pod.metadata.namespace)
    return tuple(subject for subject, _ in container.cluster.gatekeepers(write))


def _missing(controller: Controller, container: Container, key: str, how: Proof) -> Finding:
    kind, _, name = key.partition("/")
    what = f"{'ConfigMap' if kind == 'configmap' else 'Secret'} {controller.namespace}/{name}"
    return controller.finding(
        "dependency-missing",
        container,
        about=key,
        since=min(how.at, down_since(container)),
        summary=f"Its pod needs the {what}, which does not exist.",
        proof=(how,),
        steps=(
            Step(
                f"Create the {what} by applying its release again, then see that it is there.",
                controller.cluster.kubectl("-n", controller.namespace, "get", kind, name),
            ),
        ),
        restart=Restart.USELESS,
        restart_reason=f"No container can start without the {what}.",
        waits_for=_gatekeepers(container, key),
    )


def _refusal(controller: Controller) -> Proof | None:
    condition = controller.workload.status.condition("ReplicaFailure")
    if not condition or condition.status != "True":
        return None
    return Proof("api", controller.cluster.evidence.local(condition.last_transition_time), clean(condition.message))


def _no_new_pod(controller: Controller, check: str, refusal: Proof | None) -> Finding:
    cluster, workload = controller.cluster, controller.workload
    write = Write(resource="pods", namespace=controller.namespace, labels=workload.spec.template.metadata.labels)
    gatekeepers = tuple(subject for subject, _ in cluster.gatekeepers(write))
    refused = bool(refusal or gatekeepers)
    describe = cluster.kubectl("-n", controller.namespace, "describe", workload.kind.lower(), controller.name)
    return controller.finding(
        check,
        severity="critical" if check == "workload-down" else "warning",
        since=refusal.at if refusal else cluster.now,
        hold=None if refused else controller.profile.startup_grace or cluster.thresholds.startup_grace,
        summary="Its pods cannot be created." if refused else "It has no pods.",
        proof=(refusal or Proof("api", cluster.now, f"{count(workload.wanted, 'replica')} wanted, and none exists"),),
        steps=(Step("See why no pod is created.", describe),),
        restart=Restart.USELESS,
        restart_reason="No new pod would take its place.",
        waits_for=gatekeepers,
    )
