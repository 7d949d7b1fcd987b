"""leader-missing: a Lease that nobody renews. No clocks are compared, only whether renewTime moves."""

from collections.abc import Iterator

from probes.checks.context.active_errors import is_proven, obstacles, with_causes
from probes.checks.context.container import Run
from probes.checks.context.controller import Controller
from probes.checks.context.explanations import TOTAL, Obstacle
from probes.evidence import LeaseEvidence
from probes.model import Finding, Proof, Restart, Step
from probes.text import span

USUAL_DURATION = 15


def check(controller: Controller) -> Iterator[Finding]:
    candidates = [run for run in controller.runs if run.running and not run.leaving]
    if not controller.workload.wanted or (controller.pods_known and not candidates):
        return
    errors = [
        error
        for run in candidates
        for error in obstacles(controller, run, "election", "informer")
        if error.signal.complaint.origin == "election" or error.signal.complaint.cause in TOTAL
    ]
    for seen in controller.seen.leases:
        if _has_stalled(controller, seen) and _is_needed(controller, seen, candidates, bool(errors)):
            yield from with_causes(_stalled(controller, seen, candidates, errors), errors)
    if not controller.seen.leases:
        yield from never_elected(controller)


def never_elected(controller: Controller) -> Iterator[Finding]:
    candidates = [run for run in controller.runs if run.running and not run.leaving]
    refused = [error for run in candidates for error in obstacles(controller, run, "election")]
    if refused and not any(run.leads or run.has_worked for run in candidates):
        hold = 2 * USUAL_DURATION
        symptom = controller.finding(
            "leader-missing",
            candidates[0],
            since=min(error.signal.first_at for error in refused),
            hold=hold,
            summary="It has no leader: no replica can take the Lease.",
            proof=(refused[0].proof,),
            proven=any(is_proven(controller, error, hold) for error in refused),
        )
        yield from with_causes(symptom, refused)


def _has_stalled(controller: Controller, seen: LeaseEvidence) -> bool:
    reported = controller.scene.confirmed(controller.id, "leader-missing")
    if not seen.moved_at and any(finding.about == seen.lease.metadata.key for finding in reported):
        return True
    return seen.seen_at - (seen.moved_at or seen.first_seen) > seen.duration / 2


def _is_needed(controller: Controller, seen: LeaseEvidence, candidates: list[Run], refused: bool) -> bool:
    if refused or not candidates or _holder(seen, candidates):
        return True
    # A release that renames its Lease, or turns elections off, leaves the old one behind.
    if any(
        (other.moved_at or 0) > (seen.moved_at or seen.first_seen) + seen.duration for other in controller.seen.leases
    ):
        return False
    if any(_works_without_it(controller, run) for run in candidates):
        return False
    if controller.caught_up_after((seen.moved_at or seen.first_seen) + controller.scene.config.interval):
        return False
    return any(not run.young or (run.log and run.log.standing_by) for run in candidates)


def _works_without_it(controller: Controller, run: Run) -> bool:
    """A container whose informers fail may not have come as far as the election."""
    shows_work = run.leads or run.has_worked or run.synced_at
    return bool(shows_work) and not run.unelected and (run.leads or not obstacles(controller, run, "informer"))


def _holder(seen: LeaseEvidence, candidates: list[Run]) -> Run | None:
    """The very container that last renewed it, if that still runs."""
    return next((run for run in candidates if run.leads and run.has_renewed(seen)), None)


def _candidate_since(run: Run) -> float:
    return max(run.started_at, (run.log.standing_by_since if run.log else None) or 0)


def _stalled(controller: Controller, seen: LeaseEvidence, candidates: list[Run], errors: list[Obstacle]) -> Finding:
    scene, lease = controller.scene, seen.lease
    holder = _holder(seen, candidates)
    # A new container must itself see the Lease stand still for its whole duration before it may take it.
    longest_waiting = min(map(_candidate_since, candidates), default=0)
    since = max(seen.moved_at or seen.first_seen, scene.evidence.readable_since, longest_waiting)
    hold = scene.hold("leader-missing", controller.profile, 2 * seen.duration)
    look = Step(
        "See who holds it.",
        scene.kubectl("-n", lease.metadata.namespace, "get", "lease", lease.metadata.name, "-o", "yaml"),
    )
    summary = f"It has no leader: nobody renews the Lease {lease.metadata.key}."
    steps = [look, *map(controller.read_log, candidates[:1])]
    if controller.workload.kind == "Lease":
        remove = scene.kubectl("-n", lease.metadata.namespace, "delete", "lease", lease.metadata.name)
        steps.append(
            Step("Its holder runs outside the cluster. If that was stopped for good, delete the Lease.", remove)
        )
    helps = holder is not None and not errors
    if holder and helps:
        summary = f"The leader {holder.name} still runs, but no longer renews the Lease {lease.metadata.key}."
        steps = [controller.restart(holder)]
    unmoved = span(seen.seen_at - (seen.moved_at or seen.first_seen))
    return controller.finding(
        "leader-missing",
        holder,
        about=lease.metadata.key,
        since=since,
        hold=hold,
        proven=seen.seen_at - since >= hold - 1,
        summary=summary,
        proof=(
            Proof(
                "lease",
                seen.seen_at,
                f"renewTime has not moved for {unmoved}; held by {lease.spec.holder_identity or 'nobody'}",
            ),
        ),
        steps=tuple(steps),
        restart=Restart.HELPS if helps else None,
        restart_reason="The API server answers and nothing refuses it; a new container runs the election again."
        * helps,
    )
