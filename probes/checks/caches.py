"""cache-not-synced, cache-stale and cache-partial, where the log or the metrics show the trouble."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from probes.checks.context import conversion_wait
from probes.checks.context.active_errors import is_proven, obstacles, patience, with_causes
from probes.checks.context.container import Run
from probes.checks.context.controller import Controller
from probes.checks.context.explanations import TOTAL, Obstacle
from probes.model import Finding, Proof, Restart, Step
from probes.text import count, some, span

MOST_PROOFS = 4


def check(controller: Controller) -> Iterator[Finding]:
    watched = [run for run in controller.runs if run.seen.container and not run.leaving]
    troubles = {run: list(_troubles(controller, run)) for run in watched}
    stuck = {run for run, found in troubles.items() if any(_is_fatal(finding) for finding in found)}
    covering = [run for run in controller.acting if run not in stuck and run.running and not run.standby]
    for run in watched:
        if run in stuck and not run.leads and covering:
            if not _may_stand_by(controller, run, troubles[run]):
                yield from _stuck_beside(controller, run, covering[0], troubles[run])
        elif run in controller.acting:
            yield from troubles[run]


def _is_fatal(finding: Finding) -> bool:
    return finding.check in ("cache-not-synced", "cache-stale") and finding.severity == "critical"


def _may_stand_by(controller: Controller, run: Run, found: list[Finding]) -> bool:
    """Behind a lock that is no Lease, an old controller-runtime waits without a word, and looks stuck."""
    explained = any(finding.caused_by or finding.waits_for for finding in found)
    return not (explained or controller.seen.leases or obstacles(controller, run, "informer"))


def _stuck_beside(controller: Controller, run: Run, other: Run, found: list[Finding]) -> list[Finding]:
    symptom = next(filter(_is_fatal, found))
    warning = controller.finding(
        "rollout-stuck",
        run,
        about="caches",
        severity="warning",
        since=symptom.since,
        summary=f"The caches of {run.name} are stuck. {other.name} still works, and nothing could take over from it.",
        proof=symptom.proof,
        steps=(Step(f"Do not restart {other.name} until this is mended."), *symptom.steps),
        restart=Restart.HARMS,
        restart_reason=f"It would replace {other.name}, which works, with a pod that does not.",
        caused_by=symptom.caused_by,
        waits_for=symptom.waits_for,
        proven=symptom.proven,
    )
    return [warning, *(cause for cause in found if cause.id in symptom.caused_by)]


def _troubles(controller: Controller, run: Run) -> Iterator[Finding]:
    errors = obstacles(controller, run, "informer")
    waits = run.waits()
    blocked = waits + [hang for error in errors for hang in run.hangs_since(error.signal.first_at)]
    shows_work = (
        run.has_worked or (run.synced_at and not run.unelected) or controller.caught_up_after(run.started_at + 1)
    )
    stale = [error for error in errors if run.running and not blocked and _had_synced(run, error)]
    unsynced = [error for error in errors if error not in stale]
    if unsynced and (blocked or not shows_work):
        yield from _not_synced(controller, run, unsynced, blocked)
    elif unsynced:
        yield from _partial(controller, run, unsynced)
    elif not stale:
        yield from _not_synced_silently(controller, run, waits)
    if stale:
        yield from _stale(controller, run, stale)
    elif run.metrics and run.metrics.synced is False and run.metrics.synced_at and not run.standby:
        yield controller.finding(
            "cache-stale",
            run,
            about="gauge",
            since=run.metrics.synced_at,
            hold=controller.scene.thresholds.silent_watch,
            summary="Its own gauge says that it is no longer in sync.",
            proof=(Proof("metrics", run.metrics.at, f"{controller.profile.synced_gauge} is 0"),),
            steps=(controller.read_log(run),),
        )


def _had_synced(run: Run, error: Obstacle) -> bool:
    began = error.signal.first_at
    long_running = began - run.acting_since > run.grace
    return error.signal.began_with_watch or long_running or (run.synced_at or began) < began - 5


def _what(errors: Sequence[Obstacle]) -> str:
    complaints = [error.signal.complaint for error in errors]
    if any(complaint.cause in TOTAL for complaint in complaints):
        return "anything"
    return some(complaint.kind or complaint.subject or "a kind" for complaint in complaints)


def _from_errors(
    controller: Controller, run: Run, check: str, errors: Sequence[Obstacle], **fields: object
) -> list[Finding]:
    explained = any(error.cause or error.waits_for for error in errors)
    defaults = {
        "since": min(error.signal.first_at for error in errors),
        "proof": tuple(error.proof for error in errors[:MOST_PROOFS]),
        "steps": () if explained else (controller.read_log(run),),
        "proven": any(is_proven(controller, error, controller.hold(check)) for error in errors),
    }
    return with_causes(controller.finding(check, run, **{**defaults, **fields}), errors)


def _not_synced(controller: Controller, run: Run, errors: Sequence[Obstacle], blocked: list[Proof]) -> list[Finding]:
    summary = f"Its caches have not synced: it cannot list {_what(errors)}."
    symptom, *causes = _from_errors(controller, run, "cache-not-synced", errors, summary=summary)
    # Some controllers log an error once, and then wait or exit.
    halted = bool(blocked or not run.running) and any(error.present for error in errors)
    proof = (*symptom.proof, *blocked[:MOST_PROOFS])
    return [structs.replace(symptom, proof=proof, proven=symptom.proven or halted), *causes]


def _partial(controller: Controller, run: Run, errors: Sequence[Obstacle]) -> list[Finding]:
    return _from_errors(
        controller,
        run,
        "cache-partial",
        errors,
        severity="warning",
        summary=f"It works although it has never listed {_what(errors)}, so it may create again what already exists.",
        restart=Restart.HARMS,
        restart_reason="Each start with an empty cache can create more duplicates.",
    )


def _stale(controller: Controller, run: Run, errors: Sequence[Obstacle]) -> list[Finding]:
    frozen = [error for error in errors if _stops_all_change(controller, run, error)]
    if frozen:
        summary = f"Its cache is frozen: it can no longer follow {_what(frozen)}."
    elif all(error.signal.complaint.verb == "watch" for error in errors):
        summary = f"It cannot watch {_what(errors)}, so changes reach it late, when it lists again."
    else:
        summary = f"It no longer follows {_what(errors)}, though its other work may go on."
    severity = "critical" if frozen else "warning"
    return _from_errors(controller, run, "cache-stale", errors, severity=severity, summary=summary)


def _stops_all_change(controller: Controller, run: Run, error: Obstacle) -> bool:
    complaint, began = error.signal.complaint, error.signal.first_at
    if complaint.cause in TOTAL:
        return True
    if complaint.cause == "forbidden" and complaint.verb == "watch":
        return False
    resources = {*controller.seen.may_own, *controller.profile.owns}
    kinds = {controller.scene.kinds.get(resource) for resource in resources}
    if controller.has_queue_for(complaint.kind) or complaint.subject in resources or complaint.kind in kinds:
        return not controller.caught_up_after(began + 2)
    # With no telling whose kind it is, an informer that has stopped trying may have been dropped on purpose.
    longest_pause = max(controller.scene.thresholds.error_backoff, patience(controller, error.signal))
    recurs = bool(run.log and run.log.read_at - error.signal.last_at <= longest_pause)
    return recurs and not (resources or run.worked_after(began))


def _not_synced_silently(controller: Controller, run: Run, waits: list[Proof]) -> Iterator[Finding]:
    """No error says why. A first sync may be slow, so only time, or refusals in the metrics, tell."""
    unreadable = conversion_wait.unreadable_kinds(controller)
    if unreadable and (signs := waits or conversion_wait.signs(controller, run, unreadable)):
        yield controller.finding(
            "cache-not-synced",
            run,
            since=min(sign.at for sign in signs),
            summary=f"Its caches have not synced: {some(crd.spec.names.kind for crd in unreadable)} cannot be read.",
            proof=tuple(signs[:MOST_PROOFS]),
            waits_for=tuple(controller.scene.id_of("crd", crd.metadata.name) for crd in unreadable),
        )
        return
    refusals = _refusals(controller, run) if waits or not run.log else []
    if not (refusals or (waits and (not run.young or controller.confirmed(run, "cache-not-synced")))):
        return
    causes = [_guess_cause(controller, run, code, at) for code, at in {code: at for at, code in refusals}.items()]
    refused = [
        Proof("metrics", at, f"its GET requests were answered with {code}") for at, code in refusals[:MOST_PROOFS]
    ]
    since = min(sign.at for sign in refused or waits)
    hold = controller.scene.thresholds.silent_watch if _may_be_a_dip(run) else None
    if not refused and controller.workload.wanted > 1 and not (controller.seen.leases or run.leads):
        since, hold = controller.scene.now, run.grace  # until now it may have stood by, for a lock that is no Lease
    yield controller.finding(
        "cache-not-synced",
        run,
        since=since,
        hold=hold,
        summary=f"Its caches have not synced, {span(controller.scene.now - run.acting_since)} after it began.",
        proof=(*waits[:MOST_PROOFS], *refused),
        steps=(controller.read_log(run), Step("If a first sync of this size is normal, raise its startup_grace.")),
        caused_by=tuple(cause.id for cause in causes if cause),
    )
    yield from filter(None, causes)


def _may_be_a_dip(run: Run) -> bool:
    """A gauge that was 0 when we first looked at an old container may have been 1 a moment before."""
    return bool(run.metrics and run.metrics.synced is False and run.metrics.first_at > run.acting_since + run.grace)


def _refusals(controller: Controller, run: Run) -> list[tuple[float, str]]:
    if not run.metrics or run.has_worked or controller.caught_up_after(run.started_at + 1):
        return []
    scene = controller.scene
    # A 404 is how a controller learns that an object is absent; it counts only beside a kind that is.
    telling = ("401", "403", "500", *["404"] * bool(_unserved(controller)))
    horizon = max(scene.evidence.readable_since, scene.now - 3 * scene.thresholds.error_backoff)
    refusals = [(at, code) for at, code in run.metrics.refusals if code in telling and at > horizon]
    recurs = len({at for at, _ in refusals}) > 1 and scene.now - refusals[-1][0] < scene.thresholds.error_backoff
    return refusals if recurs else []


def _unserved(controller: Controller) -> list[str]:
    discovery = controller.scene.evidence.discovery
    parts = {name: name.partition(".") for name in controller.seen.watches}
    return [
        name for name, (plural, _, group) in parts.items() if discovery and not discovery.find(group, resource=plural)
    ]


def _guess_cause(controller: Controller, run: Run, code: str, at: float) -> Finding | None:
    absent = _unserved(controller)
    check, summary = {
        "403": ("forbidden", "The API server refuses its reads with 403; its log names the resource."),
        "404": (
            "kind-missing",
            f"It may watch {some(absent)}, and the cluster lacks {count(len(absent), 'such kind')}.",
        ),
    }.get(code, ("", ""))
    if not check:
        return None
    return controller.finding(
        check,
        run,
        since=at,
        summary=summary,
        proof=(Proof("metrics", at, f"its GET requests were answered with {code}"),),
        steps=(controller.read_log(run),),
        restart=Restart.USELESS,
        restart_reason="A new container would get the same answer.",
    )
