"""Pods that do not run, and what they lack."""

from collections.abc import Iterator
from dataclasses import replace

from probes.checks.answers import NO_RESULTS, Answers, CannotTell, Confidence, Firing, check
from probes.checks.caches import stuck_beside_another
from probes.checks.causes import deleted, denied, dependency_missing, explained
from probes.evidence.objects import ROLLOUT
from probes.kube.admission import Write
from probes.model import Proof, Seat, Sign
from probes.state.containers import Container
from probes.state.controller import Controller
from probes.state.pods import PodState
from probes.state.signs.life import death_of
from probes.text import clean, count


@check(
    "workload-down",
    "The controller's pods are not running.",
    Controller,
    sign=Sign.LIFE,
    needs=("pod",),
    blocks=True,
    is_outage=True,
    explains=("restarting", *NO_RESULTS),
)
def down(controller: Controller) -> Answers:
    pods = _staying(controller)
    if not (controller.pods_known and controller.workload.wanted):
        return
    if not pods:
        # Between a pod and its replacement, what kept the last one down has not ended.
        yield CannotTell("", since=controller.cluster.lately)
        yield _no_new_pod(controller)
    elif all(not pod.is_up or pod.may_crash_again for pod in pods):
        worst = max(pods, key=lambda pod: (not pod.is_up, pod.has_failed))
        lead = "No replica stays up" if worst.is_up else "No replica is available, so the controller does no work"
        summary = f"{lead}: {_state(worst)}."
        found = _explained(controller, worst, summary, max(pod.down_since for pod in pods))
        is_clear = all(pod.has_failed and not pod.is_up for pod in pods)
        yield found if is_clear else replace(found, confidence=Confidence.RESIDUAL)
    elif all(_has_just_restarted(controller, pod.container) for pod in pods):
        yield CannotTell("")
    if not controller.workload.rolling_out:
        yield from _some_down(controller, "{} of " + f"{controller.workload.wanted} down")


@check(
    "rollout-stuck",
    "A new pod cannot start or sync its caches, while an old one still works.",
    Controller,
    sign=Sign.LIFE,
    every_container=True,
    severity="warning",
    needs=("pod",),
)
def rollout_stuck(controller: Controller) -> Answers:
    yield from stuck_beside_another(controller)
    if any(_has_yet_to_try_again(pod.container) for pod in _staying(controller)):
        yield CannotTell("caches")
    if controller.workload.rolling_out and controller.workload.wanted and not controller.helper:
        yield from _some_down(controller, "Its rollout is stuck")
        if any(pod.is_up for pod in _staying(controller)) and _refusal(controller):
            yield _no_new_pod(controller)


def _has_yet_to_try_again(container: Container) -> bool:
    """Most programs exit when their caches do not sync in time."""
    has_ended = container.status.last_end
    return bool(has_ended) and (not container.running or (container.young and not container.past_startup))


def _has_just_restarted(controller: Controller, container: Container) -> bool:
    """A program can be Ready for a moment before it meets what stopped it."""
    is_untried = container.started_at > max(controller.cluster.lately, controller.succeeded_at)
    return is_untried and _has_yet_to_try_again(container)


def _staying(controller: Controller) -> list[PodState]:
    return [pod for pod in controller.pods if not pod.container.leaving]


def _state(pod: PodState) -> str:
    return f"{pod.container.pod_name} is {'running between crashes' if pod.is_up else pod.phase}"


def _some_down(controller: Controller, lead: str) -> Iterator[Firing]:
    pods = _staying(controller)
    broken = [pod for pod in pods if pod.has_failed and not pod.is_up]
    if broken and any(pod.is_up for pod in pods):
        summary = f"{lead.format(count(len(broken), 'replica'))}: {_state(broken[0])}. Another replica still runs."
        found = _explained(controller, broken[0], summary, broken[0].down_since)
        hold = ROLLOUT if all(pod.awaits_a_node for pod in broken) else None  # an autoscaler may be adding one
        yield replace(found, severity="warning", hold=hold)


def _explained(controller: Controller, pod: PodState, summary: str, since: float) -> Firing:
    container, status = pod.container, pod.failure or pod.container.status
    helpers = (each for each in controller.helpers if each.helper == status.name)
    beside = ((each, one) for each in helpers for one in each.containers if one.pod_name == container.pod_name)
    part, failed = next(beside, (controller, container))
    phase, ended, previous = (
        status.state.waiting or status.state.terminated,
        status.last_state.terminated,
        failed.seen.previous_log,
    )
    proof = [Proof("pod", pod.down_since, clean(f"{_state(pod)}. {phase.message if phase else ''}"))]
    if ended:
        text = clean(f"its last container exited with code {ended.exit_code} ({ended.reason})")
        proof.append(Proof("pod", controller.cluster.evidence.local(ended.finished_at), text))
    if previous and (last_error := previous.crash or previous.last_error):
        proof.append(Proof("log", previous.last_line_at, last_error))
    death, obstacles = death_of(part, failed), part.why_it_died(failed)
    symptom = Firing(
        container=container,
        since=since,
        confidence=Confidence.sure_if(not container.ready),
        seat=(death.seat if death else Seat.CRASH) if pod.is_restarted else None,
        summary=summary,
        proof=tuple(proof),
        causes=tuple(_missing(controller, pod, key, how) for key, how in container.seen.missing.items()),
        detail=failed,
    )
    found = explained(part, symptom, obstacles)
    if not (death and pod.is_restarted) or found.causes or found.waits_for:
        return found
    has_given_up = death.last_error and not failed.last_one_lost_its_lease
    losses = tuple(_losses(controller, container)) if has_given_up else ()
    return replace(found, error=death.in_words, causes=losses)


def _losses(controller: Controller, container: Container) -> Iterator[Firing]:
    """A program may panic on an error that it never logs. It cannot work without these, whatever else is wrong."""
    yield from (
        deleted(name, use.gone_at) for name, use in controller.uses.items() if use.gone_at and not use.has_worked_on
    )
    lost = [each.lack for each in controller.rights_of(container) if each.is_vital and each.lack.revoked_at]
    if reads := [each.right for each in lost if each.right.verb in ("list", "watch")]:
        yield denied(controller, container, reads, min(each.revoked_at or 0 for each in lost))


def _missing(controller: Controller, pod: PodState, key: str, how: Proof) -> Firing:
    kind, _, name = key.partition("/")
    what = f"{'ConfigMap' if kind == 'configmap' else 'Secret'} {controller.namespace}/{name}"
    return Firing(
        check=dependency_missing,
        about=key,
        resources=(f"{kind}s",),
        since=min(how.at, pod.down_since),
        summary=f"Its pod needs the {what}, which does not exist.",
        proof=(how,),
        waits_for=pod.gatekeepers[key],
    )


def _refusal(controller: Controller) -> Proof | None:
    condition = controller.workload.status.condition("ReplicaFailure")
    if not condition or condition.status != "True":
        return None
    return Proof("api", controller.cluster.evidence.local(condition.last_transition_time), clean(condition.message))


def _no_new_pod(controller: Controller) -> Firing:
    cluster, workload, refusal = controller.cluster, controller.workload, _refusal(controller)
    write = Write(resource="pods", namespace=controller.namespace, labels=workload.spec.template.metadata.labels)
    gatekeepers = tuple(subject for subject, _ in cluster.gatekeepers(write))
    is_refused = refusal or gatekeepers
    return Firing(
        about="" if is_refused else "pods",
        since=refusal.at if refusal else cluster.now,
        hold=None if is_refused else controller.profile.startup_grace or cluster.config.thresholds.startup_grace,
        seat=Seat.CLUSTER,
        summary="Its pods cannot be created, so nothing is reconciled."
        if is_refused
        else "The controller has no pods, so nothing is reconciled.",
        proof=(refusal or Proof("api", cluster.now, f"{count(workload.wanted, 'replica')} wanted, and none exists"),),
        waits_for=gatekeepers,
    )
