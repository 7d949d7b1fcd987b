"""workload-down and rollout-stuck, with the cause dependency-missing."""

from collections.abc import Iterator

from probes.checks.context.active_errors import obstacles, with_causes
from probes.checks.context.container import Run
from probes.checks.context.controller import Controller
from probes.kube.admission import Write
from probes.kube.objects import ContainerStatus
from probes.model import Finding, Proof, Restart, Step
from probes.text import clean, count

_ON_ITS_WAY = ("", "ContainerCreating", "PodInitializing")


def check(controller: Controller) -> Iterator[Finding]:
    if not (controller.pods_known and controller.workload.wanted):
        return
    staying = [run for run in controller.runs if not run.leaving]
    down = [run for run in staying if not _is_up(controller, run)]
    broken = [run for run in down if has_failed(run)]
    if len(down) < len(staying):
        if broken:
            yield from _some_down(controller, broken)
        elif controller.workload.rolling_out and (refusal := _refusal(controller)):
            yield _no_new_pod(controller, "rollout-stuck", refusal)
    elif not staying:
        yield _no_new_pod(controller, "workload-down", _refusal(controller))
    elif len(broken) == len(down) or controller.scene.confirmed(controller.id, "workload-down"):
        worst = (broken or down)[0]
        summary = f"No replica works: {worst.name} is {state_of(worst)}."
        since = max(map(down_since, down))
        yield from _explained(controller, worst, "workload-down", since=since, summary=summary, proven=not worst.ready)


def state_of(run: Run) -> str:
    if run.leaving:
        return "terminating"
    if failure := _failure(run):
        phase = failure.state.waiting or failure.state.terminated
        return f"in {clean(phase.reason, 60)}" if phase and failure.state.waiting else "exited"
    if _crashes_often(run):
        return "running between crashes"
    if run.running:
        return "standing by" if run.standby else "running" if run.ready else "not ready"
    if run.seen.missing:
        return "unable to start"
    scheduled = run.pod.status.condition("PodScheduled")
    return "unschedulable" if scheduled and scheduled.status == "False" else "starting"


def down_since(run: Run) -> float:
    ready = run.pod.status.condition("Ready")
    changed = run.scene.evidence.local(ready.last_transition_time) if ready else 0
    return min(run.scene.now, max(changed, run.created_at))


def _is_up(controller: Controller, run: Run) -> bool:
    if _crashes_often(run):
        return False
    recently = controller.scene.now - controller.scene.config.max_age
    # Some standbys are never Ready, and a leader's readiness may lag behind its work.
    return run.ready or (not _failure(run) and (run.standby or run.worked_after(recently)))


def _crashes_often(run: Run) -> bool:
    """Without a readiness probe, a container is Ready between its crashes."""
    lived = run.last_lifetime
    if lived is None or run.status.restart_count < 2:
        return False
    if not run.scene.confirmed(run.subject, "workload-down"):
        return lived < run.grace and run.young and not run.past_startup
    # A good start proves nothing where the last container had one too.
    previous = run.seen.previous_log
    repeats_it = bool(previous and previous.synced_at) and run.scene.now - run.started_at < lived + run.grace / 4
    return repeats_it or not run.past_startup


def _failure(run: Run) -> ContainerStatus | None:
    for status in run.pod.status.init_container_statuses + run.pod.status.container_statuses:
        waiting, ended = status.state.waiting, status.state.terminated
        if (waiting and waiting.reason not in _ON_ITS_WAY) or (ended and ended.exit_code):
            return status
    return None


def has_failed(run: Run) -> bool:
    # A Secret often follows its pod by a few moments, when an issuer makes it; a ConfigMap does not.
    blocked = any(key.startswith("configmap/") or _gatekeepers(run, key) for key in run.seen.missing)
    overdue = run.scene.now - max(run.acting_since, down_since(run)) > run.grace
    return bool(_failure(run)) or _crashes_often(run) or blocked or overdue


def _some_down(controller: Controller, broken: list[Run]) -> list[Finding]:
    run, rolling = broken[0], controller.workload.rolling_out
    lead = (
        "Its rollout is stuck" if rolling else f"{count(len(broken), 'replica')} of {controller.workload.wanted} down"
    )
    return _explained(
        controller,
        run,
        "rollout-stuck" if rolling else "workload-down",
        severity="warning",
        since=down_since(run),
        summary=f"{lead}: {run.name} is {state_of(run)}. Another replica still runs.",
        proven=not run.ready,
    )


def _explained(controller: Controller, run: Run, check: str, **fields: object) -> list[Finding]:
    failure = _failure(run)
    helper = controller.helpers.get(failure.name) if failure else None
    failed = next((other for other in helper.runs if other.name == run.name), run) if helper else run
    previous = failed.seen.previous_log
    phase = failure and (failure.state.waiting or failure.state.terminated)
    ended = (failure or run.status).last_state.terminated
    proof = [Proof("pod", down_since(run), clean(f"{run.name} is {state_of(run)}. {phase.message if phase else ''}"))]
    if ended:
        text = clean(f"its last container exited with code {ended.exit_code} ({ended.reason})")
        proof.append(Proof("pod", controller.scene.evidence.local(ended.finished_at), text))
    if previous and (last_words := previous.crash or previous.last_error):
        proof.append(Proof("log", previous.last_line_at, last_words))
    missing = [_missing(controller, run, key, how) for key, how in run.seen.missing.items()]
    describe = controller.scene.kubectl("-n", controller.namespace, "describe", "pod", run.name)
    retried = bool(failure) or not run.running
    symptom = controller.finding(
        check,
        run,
        proof=tuple(proof),
        steps=(
            Step("See its state and events.", describe),
            *[controller.read_log(failed)] * bool(ended or run.running),
        ),
        caused_by=tuple(cause.id for cause in missing),
        restart=Restart.USELESS if retried else None,
        restart_reason="The kubelet is already trying to start it." * retried,
        **fields,
    )
    return [*with_causes(symptom, obstacles(controller, failed, "informer", "election", "other")), *missing]


def _gatekeepers(run: Run, key: str) -> tuple[str, ...]:
    write = Write(resource=f"{key.partition('/')[0]}s", namespace=run.pod.metadata.namespace)
    return tuple(subject for subject, _ in run.scene.gatekeepers(write))


def _missing(controller: Controller, run: Run, key: str, how: Proof) -> Finding:
    kind, _, name = key.partition("/")
    what = f"{'ConfigMap' if kind == 'configmap' else 'Secret'} {controller.namespace}/{name}"
    return controller.finding(
        "dependency-missing",
        run,
        about=key,
        since=min(how.at, down_since(run)),
        summary=f"Its pod needs the {what}, which does not exist.",
        proof=(how,),
        steps=(
            Step(
                f"Create the {what} by applying its release again, then see that it is there.",
                controller.scene.kubectl("-n", controller.namespace, "get", kind, name),
            ),
        ),
        restart=Restart.USELESS,
        restart_reason=f"No container can start without the {what}.",
        waits_for=_gatekeepers(run, key),
    )


def _refusal(controller: Controller) -> Proof | None:
    condition = controller.workload.status.condition("ReplicaFailure")
    if not condition or condition.status != "True":
        return None
    return Proof("api", controller.scene.evidence.local(condition.last_transition_time), clean(condition.message))


def _no_new_pod(controller: Controller, check: str, refusal: Proof | None) -> Finding:
    scene, workload = controller.scene, controller.workload
    write = Write(resource="pods", namespace=controller.namespace, labels=workload.spec.template.metadata.labels)
    gatekeepers = tuple(subject for subject, _ in scene.gatekeepers(write))
    refused = bool(refusal or gatekeepers)
    describe = scene.kubectl("-n", controller.namespace, "describe", workload.kind.lower(), controller.name)
    return controller.finding(
        check,
        severity="critical" if check == "workload-down" else "warning",
        since=refusal.at if refusal else scene.now,
        hold=None if refused else controller.profile.startup_grace or scene.thresholds.startup_grace,
        summary="Its pods cannot be created." if refused else "It has no pods.",
        proof=(refusal or Proof("api", scene.now, f"{count(workload.wanted, 'replica')} wanted, and none exists"),),
        steps=(Step("See why no pod is created.", describe),),
        restart=Restart.USELESS,
        restart_reason="No new pod would take its place.",
        waits_for=gatekeepers,
    )
