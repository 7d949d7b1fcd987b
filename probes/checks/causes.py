"""The causes that a log names, once they are held against the API side."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from probes.checks.answers import MOST_PROOFS, Check, Confidence, Firing
from probes.failures import is_quoted
from probes.kube import tags
from probes.kube.rbac import Right, in_words, user_of
from probes.model import Proof, Role, Seat, Sign
from probes.parse.logs.errors import LoggedError
from probes.state.containers import Container
from probes.state.controller import Controller
from probes.state.obstacles import TOTAL, Obstacle, is_proven
from probes.state.rights import needed

MOST_CAUSES = 20  # each is a finding, and an operator may miss hundreds of kinds at once


def _cause(name: str, meaning: str) -> Check:
    return Check(name, meaning, Role.CAUSE, Sign.REACH, seat=Seat.CLUSTER)


kind_missing = _cause("kind-missing", "The cluster does not serve a kind that the controller needs.")
forbidden = _cause("forbidden", "RBAC denies a request that the controller needs.")
unauthorized = _cause("unauthorized", "The API server rejects the controller's credentials with 401 Unauthorized.")
undecodable = _cause("undecodable", "The controller cannot decode a stored object, so every list of that kind fails.")
unreachable = _cause(
    "apiserver-unreachable", "The controller's pod cannot connect to the API server, though kubevitals can."
)
dependency_missing = _cause(
    "dependency-missing", "The controller's pod needs a ConfigMap or Secret that does not exist."
)


def live(obstacles: Sequence[Obstacle]) -> list[Obstacle]:
    return [each for each in obstacles if not each.is_over]


def target_of(error: LoggedError) -> str:
    return Right(error.verb, error.group or "", error.resource).target if error.resource else error.subject


def from_errors(controller: Controller, obstacles: Sequence[Obstacle], hold: float, **fields: Any) -> Firing:
    """A symptom that these errors show."""
    telling = live(obstacles) or obstacles
    is_sure = any(is_proven(controller.cluster, each, hold) for each in telling)
    symptom = Firing(
        since=min(each.series.first_at for each in telling),
        proof=tuple(each.proof for each in telling[:MOST_PROOFS]),
        confidence=Confidence.sure_if(is_sure) if live(obstacles) else Confidence.RESIDUAL,
        container=obstacles[0].container,
        **fields,
    )
    return explained(controller, symptom, obstacles)


def explained(controller: Controller, symptom: Firing, obstacles: Sequence[Obstacle]) -> Firing:
    named = (_cause_in(controller, each) for each in sorted(obstacles, key=lambda each: each.is_over)[:MOST_CAUSES])
    waits_for = (*symptom.waits_for, *(subject for each in obstacles for subject in each.waits_for))
    return replace(symptom, causes=(*symptom.causes, *filter(None, named)), waits_for=tuple(dict.fromkeys(waits_for)))


def denied(controller: Controller, container: Container, rights: Sequence[Right], since: float) -> Firing:
    """The cause, where only a review shows it."""
    action = in_words(rights)
    return Firing(
        check=forbidden,
        about=rights[0].target,
        container=container,
        since=since,
        summary=f"{user_of(container.pod)} may not {action}.",
        proof=(Proof("access", controller.cluster.now, f"a SubjectAccessReview denies {action}"),),
        shares=_account_of(container),
    )


def deleted(resource: str, at: float) -> Firing:
    """The cause, where only discovery shows it."""
    group = resource.partition(".")[2]
    return Firing(
        check=kind_missing,
        about=resource,
        since=at,
        summary=f"The cluster does not serve {resource}: its CRD was deleted.",
        proof=(Proof("api", at, f"discovery no longer lists {resource}"),),
        group=group,
        shares=(tags.group(group),),
    )


def _account_of(container: Container) -> tuple[str, ...]:
    """Several workloads of one release often share it."""
    return (tags.account(f"{container.pod.metadata.namespace}/{container.pod.spec.service_account_name}"),)


def _cause_in(controller: Controller, obstacle: Obstacle) -> Firing | None:
    error = obstacle.error
    if obstacle.waits_for or error.cause not in _DESCRIBERS:
        return None
    fields: dict[str, Any] = {
        "about": "" if error.cause in TOTAL else error.subject,
        "since": obstacle.series.first_at,
        "proof": (obstacle.proof,),
        "container": obstacle.container,
        "group": error.group or "",
        "kind": error.kind,
        "seat": Seat.MENDED if obstacle.present is False else None,
        "confidence": Confidence.RESIDUAL if obstacle.is_over else Confidence.SURE,
        "detail": obstacle,
    }
    return Firing(**fields | _DESCRIBERS[error.cause](controller, obstacle))


def _confirmed(controller: Controller, obstacle: Obstacle, text: str) -> tuple[Proof, ...]:
    return (obstacle.proof, *([Proof("api", controller.cluster.now, text)] if obstacle.present else []))


def _kind_missing(controller: Controller, obstacle: Obstacle) -> dict[str, Any]:
    error = obstacle.error
    name = f"{error.kind} ({error.subject})" if error.kind and error.resource else error.subject
    name, shares = name or "a kind that it needs", tags.group(error.group) if error.group else tags.kind(error.subject)
    summary = f"The cluster does not serve {name}."
    if obstacle.present is False:
        summary = f"{name} is served again, but the controller has not retried yet."
    elif error.version and (others := controller.cluster.other_versions(error)):
        summary = f"The cluster serves {name} in {' and '.join(others)}, but the controller requests {error.version}."
    proof = _confirmed(controller, obstacle, f"discovery does not list {error.subject}")
    return {"check": kind_missing, "summary": summary, "proof": proof, "shares": (shares,) if error.subject else ()}


def _forbidden(controller: Controller, obstacle: Obstacle) -> dict[str, Any]:
    error, own = obstacle.error, user_of(obstacle.container.pod)
    user, target = error.user or own, target_of(error)
    action = f"{error.verb or 'list'} {target or 'what it watches'}"
    action += f" in the namespace {error.namespace}" if error.namespace else ""
    same = [right for right in needed(controller.rights_of(obstacle.container)) if right.target == target]
    action = in_words(same) if same and user == own else action
    is_mended = obstacle.present is False
    summary = (
        f"{user} may {action} again, but the controller has not retried yet."
        if is_mended
        else f"{user} may not {action}."
    )
    proof = _confirmed(controller, obstacle, f"a SubjectAccessReview denies {action}")
    shares = _account_of(obstacle.container) if user == own else ()
    return {"check": forbidden, "summary": summary, "proof": proof, "shares": shares}


def _undecodable(controller: Controller, obstacle: Obstacle) -> dict[str, Any]:
    error = obstacle.error
    crd = controller.crd_in(error)
    kind = error.kind or controller.cluster.kinds.get(error.subject) or error.subject or "object"
    summary = f"The controller cannot decode a stored {kind}, so every list of them fails."
    shares = (tags.kind(crd.metadata.name if crd else error.subject),) if error.subject else ()
    return {"check": undecodable, "summary": summary, "shares": shares}


def _unauthorized(controller: Controller, obstacle: Obstacle) -> dict[str, Any]:
    container = obstacle.container
    # Old metrics count too: a page that checks tokens with the API server stops answering along with the rest.
    counters = container.metrics or container.seen.old_metrics
    requests = counters.requests if counters else {}
    # The log alone may be speaking of another cluster's API server.
    kinds = [each.progress for each in controller.works]
    statuses = (one.text for each in kinds for group in each.unready if group.has_failed for one in group.some)
    has_reported_it = any(is_quoted(text, obstacle.series.text) for text in statuses)  # which took its own credentials
    is_its_own = not has_reported_it and any(obstacle.error.kind in ("", each.kind) and each.waiting for each in kinds)
    was_accepted = container.has_synced or requests.get("ok") or controller.succeeded_at > container.started_at
    if container.running and was_accepted:
        seat = Seat.CONTAINER if container.role.leases or requests.get("401") or is_its_own else Seat.UNKNOWN
    else:  # a pod's token outlasts its containers, so only a pod that never had a good one shows that a new one won't
        seat = Seat.UNKNOWN if container.status.restart_count or not container.running else Seat.CLUSTER
    summary = "The API server rejects the controller's credentials (401 Unauthorized)."
    return {"check": unauthorized, "summary": summary, "seat": seat, "shares": _account_of(container)}


def _unreachable(controller: Controller, obstacle: Obstacle) -> dict[str, Any]:
    return {"check": unreachable, "summary": "The controller cannot reach the API server, though kubevitals can."}


_DESCRIBERS = {
    kind_missing.id: _kind_missing,
    forbidden.id: _forbidden,
    undecodable.id: _undecodable,
    unauthorized.id: _unauthorized,
    unreachable.id: _unreachable,
}
