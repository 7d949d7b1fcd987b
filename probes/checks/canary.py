"""The object that kubevitals patches gets no answer."""

from probes.checks.answers import Answers, CannotTell, Firing, check
from probes.checks.objects import seat_of
from probes.evidence.objects import Entry, Objects
from probes.model import Proof, Sign
from probes.state.controller import Controller
from probes.state.work import hearing_of


@check(
    "canary-unanswered",
    "The controller does not reconcile a change to its canary object.",
    Controller,
    sign=Sign.LAG,
    hold=60,
)
def unanswered(controller: Controller) -> Answers:
    canary, seen, answer = controller.profile.canary, controller.seen.canary, controller.canary
    if not (canary and controller.workload.wanted):
        return
    if not (seen and answer and seen.sent_at and controller.at_work):
        yield CannotTell()
    elif seen.unanswered_since and (answer.answered_at or 0) < seen.sent_at:
        container, since = controller.at_work[0], seen.unanswered_since if seen.tracks_generation else seen.sent_at
        patched = Objects(count=1, some=(Entry(seen.name, since, seen.sent_at),))
        # A predicate may drop an annotation's change, and would in a new container too.
        would_hear = bool(canary.field or seen.answered_at)
        yield Firing(
            container=container,
            seat=seat_of(controller, hearing_of(controller, seen.kind, patched, seen.answered_at or 0), patched.since)
            if would_hear
            else None,
            since=max(since, container.acting_since),
            summary=f"The controller has not reconciled a test change to its canary, the {seen.kind} {seen.name}, "
            "so real changes are probably not reconciled either.",
            proof=(Proof("canary", seen.sent_at, f"{seen.name} was patched"),),
            detail=would_hear,
        )
