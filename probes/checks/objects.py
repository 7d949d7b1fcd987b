"""Objects that wait too long for their controller: to be given a status, observed, refreshed or let go."""

from collections.abc import Iterator
from dataclasses import replace

from probes.checks.answers import Answers, CannotTell, Confidence, Firing, check, critical_if, proofs
from probes.checks.causes import denied, explained
from probes.evidence.objects import Ask, Entry, Excuse, spellings_of
from probes.failures import reports_failure
from probes.model import Proof, Seat, Sign
from probes.state import slack
from probes.state.blame import hit_by_one_error
from probes.state.controller import Controller
from probes.state.doubts import named
from probes.state.extensions import Definition
from probes.state.failures import failing_objects
from probes.state.obstacles import TOTAL
from probes.state.spread import is_shared
from probes.state.stragglers import stuck
from probes.state.tenants import spans_tenants
from probes.state.work import FEW, Hearing, Pending, Work, has_surely_succeeded, is_most, queues_for
from probes.text import clean, iso, some

DEAD_CONNECTION = 45  # seconds that client-go takes to notice one: 30 of silence, and 15 for its ping
_ANOTHERS = (Excuse.NO_PEER, Excuse.UNLIKE)
_SEATS = {Hearing.UNHEARD: Seat.CONTAINER, Hearing.UNSAMPLED: Seat.CONTAINER_UNPROVEN}


def seat_of(controller: Controller, hearing: Hearing, since: float) -> Seat | None:
    """A change that has not reached it shows a stuck container only if a new one would reach the API server."""
    is_unsure = controller.may_be_cut_off_unseen(since) or controller.may_be_backing_off(since)
    return None if is_unsure else _SEATS.get(hearing)


@check(
    "objects-unattended",
    "New or edited objects are not reconciled.",
    Controller,
    sign=Sign.LAG,
    hold=120,
    needs=("objects",),
)
def unattended(controller: Controller) -> Answers:
    hold = controller.hold(unattended.id, unattended.hold)
    for work in controller.works:
        progress = work.progress
        yield from _unanswered(
            controller,
            work,
            Ask.NEW,
            hold,
            "New objects are not reconciled. Unlike earlier ones, these have no status:",
        )
        if not progress.has_generations:
            yield from _unanswered(controller, work, Ask.EDIT, hold, "The controller has not reconciled the changes to")
            # A stray reconcile would hide an edit that leaves no trace, and so would a new watch. Only objects end it.
            answered_at = max(progress.answered_at, progress.succeeded_at) + slack.SAME_BURST
            restarted_at = max((each.acting_since for each in controller.at_work), default=0)
            yield CannotTell(progress.resource, since=max(answered_at, progress.changed_at, restarted_at))


def unobserved_edits(controller: Controller, hold: float) -> Answers:
    """An observedGeneration that stays behind is how a watch that died without a word shows."""
    for work in (each for each in controller.works if each.progress.has_generations):
        yield from _unanswered(
            controller,
            work,
            Ask.EDIT,
            hold,
            "The controller has not observed the changes to",
        )


@check(
    "objects-overdue",
    "An object was due to be renewed or refreshed, and was not.",
    Controller,
    sign=Sign.LAG,
    hold=300,
    needs=("objects",),
)
def overdue(controller: Controller) -> Answers:
    if not controller.at_work:
        yield CannotTell()
        return
    for work in controller.works:
        progress, queues = work.progress, queues_for(controller, work.progress.kind)
        ran_at = max((progress.succeeded_at, *(queue.succeeded_after or 0 for queue in queues)))
        for each in (each for each in work.pending if each.objects.ask == Ask.DEADLINE):
            if each.objects.excuse == Excuse.TAKEN_UP:
                yield _unfinished(work, each)
                continue
            # A new container looks at every object, so it needs no timer for one that is overdue.
            has_lost_its_timer = ran_at <= each.since and each.hearing == Hearing.UNHEARD
            yield Firing(
                about=progress.resource,
                container=controller.at_work[0],
                severity=critical_if(ran_at <= each.since),
                seat=Seat.CONTAINER if has_lost_its_timer else None,
                since=each.since,
                summary="The controller has not run a scheduled reconcile, so these are overdue: "
                f"{named(each.objects, progress.kind)}.",
                proof=proofs(each.objects, "has been overdue since then"),
            )
        if work.unrefreshed:
            yield _unrefreshed(controller, work, ran_at)
        if progress.most_frequent:
            yield CannotTell(progress.resource, since=ran_at)


def _unrefreshed(controller: Controller, work: Work, ran_at: float) -> Firing:
    """Some timers end for reasons of their own: a tenant's, or those of the objects for nodes that are gone."""
    objects, progress = work.unrefreshed, work.progress
    namespaces = {each.namespace for each in objects.some}
    is_most_of_them = is_most(objects.count, [work], [work]) and is_shared(work, objects)
    is_wide = objects.count >= FEW and (len(namespaces) > 1 or is_most_of_them)
    return Firing(
        about=f"{progress.resource} unrefreshed{'' if is_wide else ' in part'}",
        container=controller.at_work[0],
        severity=critical_if(ran_at <= objects.since) if is_wide else "info",
        since=objects.some[FEW - 1].since if is_wide else objects.since,
        summary=f"The controller has stopped refreshing {named(objects, progress.kind)}.",
        proof=proofs(objects, "has been overdue since then"),
    )


def _unfinished(work: Work, pending: Pending) -> Firing:
    objects, progress = pending.objects, pending.progress
    is_wide = objects.count >= FEW and spans_tenants(one.name for one in objects.some)
    return Firing(
        about=f"{progress.resource} under way",
        severity="warning" if is_wide or is_most(objects.count, [work], [work]) else "info",
        since=pending.since,
        summary=f"A scheduled reconcile began days ago, and has not finished: {named(objects, progress.kind)}.",
        proof=proofs(objects, "has been overdue since then"),
    )


@check(
    "deletion-stuck",
    "Deleted objects keep a finalizer that no controller removes.",
    Controller,
    Definition,
    sign=Sign.RESULTS,
    hold=600,
    severity="warning",
    needs=("objects",),
)
def deletion_stuck(subject: Controller | Definition) -> Answers:
    cluster, owner = subject.cluster, subject if isinstance(subject, Controller) else None
    for each in subject.deletions if isinstance(subject, Controller) else subject.orphans:
        if each.since >= cluster.lately:
            continue
        held = {entry.namespace for entry in each.objects.some}.intersection(cluster.evidence.terminating)
        summary = f"The finalizer {clean(each.objects.finalizer, 200)} keeps {named(each.objects, each.progress.kind)}"
        summary += (
            f" from being deleted, so the namespace {some(held)} is stuck Terminating."
            if held
            else " from being deleted."
        )
        failures = _failures_of(owner, each) if owner else []
        yield Firing(
            about=each.progress.resource,
            container=owner.at_work[0] if owner and owner.at_work else None,
            severity="info" if owner and not (held or hit_by_one_error(failures)) and _tends(owner, each) else None,
            error=failures[0].text if failures else "",
            seat=seat_of(owner, each.hearing, each.since) if owner else Seat.CLUSTER,
            since=each.since,
            summary=summary if owner else f"{summary} No running controller is known to own it.",
            proof=proofs(each.objects, "is being deleted, and has shown no progress since then"),
            detail=each,
        )


def _failures_of(controller: Controller, deletion: Pending) -> list[Entry]:
    """Its log names these very objects, whatever becomes of others."""
    failed = failing_objects(controller.at_work, deletion.objects.since)
    return [failed[name] for each in deletion.objects.some for name in sorted(spellings_of(each.name) & failed.keys())]


def _tends(controller: Controller, deletion: Pending) -> bool:
    """One that keeps coming back to it, without an error, waits for something: a node's drain can take a day."""
    queues = queues_for(controller, deletion.progress.kind)
    names = {name for each in deletion.objects.some for name in spellings_of(each.name)}
    failed = failing_objects(controller.at_work, deletion.since).keys()
    only_others_fail = failed and failed.isdisjoint({"", *names})
    if any(queue.failing_since for queue in queues) and not only_others_fail:
        return False
    return any(queue.poll_rate or (queue.succeeded_after or 0) > controller.cluster.lately for queue in queues)


def _unanswered(controller: Controller, work: Work, ask: Ask, hold: float, lead: str) -> Answers:
    cluster, progress = controller.cluster, work.progress
    if not (controller.at_work or controller.workload.kind == "Lease") or controller.may_have_an_excuse:
        yield CannotTell()
        return
    owed = [each for each in work.pending if each.objects.ask == ask and each.objects.excuse not in _ANOTHERS]
    # An object that was left without a status while later ones got theirs shows that the kind's status is optional.
    is_optional = ask == Ask.NEW and any(each.is_overtaken for each in owed)
    errors = (each for container in controller.at_work for each in controller.obstacles_of(container, "informer"))
    kind = (progress.resource, progress.kind)
    blind = [
        each
        for each in errors
        if each.present is not False and (each.error.subject in kind or each.error.cause in TOTAL)
    ]
    # Each retry of a refused watch lists again, and so brings the changes.
    hold = max(hold, cluster.config.thresholds.error_backoff) if blind else hold
    # A pod that is cut off looks the same, until its requests are counted as failed.
    asked_at = min((each.since for each in owed), default=0)
    counted = (each.metrics for each in controller.at_work if each.metrics and not each.role.renewed)
    if any(each.requests and (each.accepted_after or 0) < asked_at for each in counted):
        hold = max(hold, DEAD_CONNECTION + cluster.config.interval)
    for each in owed:
        about = f"{progress.resource} in part" if each.is_overtaken else progress.resource
        is_moving = max(each.objects.since, progress.backlog_moved_at) >= cluster.lately
        if each.hearing == Hearing.BUSY and not is_moving:
            yield CannotTell(about)
        elif not is_moving and (each.objects.count >= FEW or not each.is_overtaken):
            is_due, is_grave = _weigh(controller, each, is_optional)
            may_be_at_it = not (each.hearing in _SEATS or blind or controller.stopped_for >= slack.PROVEN_SHARE * hold)
            may_take = controller.profile.lag_target if may_be_at_it else None
            has_waited = Confidence.sure_if(cluster.now - each.since >= max(hold, may_take or 0))
            symptom = Firing(
                about=about,
                container=controller.at_work[0] if controller.at_work else None,
                severity=critical_if((is_grave or blind) and not each.is_overtaken),
                confidence=has_waited if is_due else Confidence.RESIDUAL,
                seat=seat_of(controller, each.hearing, each.since) if is_due and not each.is_overtaken else None,
                since=each.since,
                hold=hold,
                summary=f"{'The controller reconciles other objects, but not' if each.is_overtaken else lead} "
                f"{named(each.objects, progress.kind)}.{'' if blind else _suspicion(controller, each)}",
                proof=(*proofs(each.objects, "has waited to be reconciled since then"), *_deafness(controller, each)),
            )
            if not (blind or each.is_overtaken):
                symptom = _with_what_it_may_not_read(controller, each, symptom)
            yield explained(controller, symptom, [] if each.is_overtaken else blind)


def _with_what_it_may_not_read(controller: Controller, pending: Pending, symptom: Firing) -> Firing:
    """Some programs ask for their permissions at the start, and leave out a kind without a word."""
    lacks = (each.lack.right for each in controller.missing_rights if each.container is symptom.container)
    places = {"", *(each.namespace for each in pending.objects.some)}
    own = (each for each in lacks if each.target == pending.progress.resource and each.namespace in places)
    reads = [each for each in own if each.verb in ("list", "watch")]
    if not (reads and symptom.container):
        return symptom
    return replace(symptom, seat=None, causes=(denied(controller, symptom.container, reads, symptom.since),))


def _weigh(controller: Controller, pending: Pending, is_optional: bool) -> tuple[bool, bool]:
    """Whether an answer is due, and whether its lack is grave. One object that reached it may wait for something."""
    objects, is_deaf = pending.objects, pending.hearing in _SEATS
    if objects.excuse == Excuse.TRACELESS:
        # With no status, nothing tells its objects from those of another shard.
        is_its_own = bool(pending.progress.answered) or not controller.has_a_sibling
        is_missed = pending.hearing == Hearing.UNHEARD  # it may have been answered before our first sample
        is_due = (is_missed and is_its_own) or (pending.progress.answers_edits and objects.count > 1)
        return is_due, pending.hearing != Hearing.HEARD or bool(controller.shut_out)
    is_alone = objects.count == 1 and pending.hearing == Hearing.HEARD and not _has_company(controller, pending)
    is_due = not objects.excuse or (objects.excuse == Excuse.MAY_FAIL and is_deaf)
    return is_due, is_deaf or not (is_alone or is_optional)


def _has_company(controller: Controller, pending: Pending) -> bool:
    """Nothing succeeds, and other tenants' objects are stuck too, of whatever kind, or it has errors of its own."""
    since = pending.objects.since
    is_put_off = any((each.polled_at or 0) >= since for each in controller.queues_that_may_take(pending.progress))
    if is_put_off or has_surely_succeeded(controller, controller.works, since):
        return False
    owed = (each for work in controller.works for each in work.owed if not each.is_overtaken)
    moment = controller.cluster.config.max_age
    waiting = [one for each in owed for one in each.objects.some] + _stuck_together_with(controller, pending)
    own_errors = (each.error for each in controller.errors if each.error.is_grave and not each.error.objects)
    return bool(
        controller.shut_out
        or spans_tenants(one.name for one in waiting if one.since < controller.cluster.lately)
        or any(error.first_at >= since - moment for error in own_errors)
    )


def _stuck_together_with(controller: Controller, pending: Pending) -> list[Entry]:
    """The objects, of whatever kind, that were answered at about that time and have got no further."""
    cluster = controller.cluster
    entries = (one for work in controller.works for each in work.unready for one in stuck(cluster, each).some)
    return [one for one in entries if abs(one.since - pending.objects.since) <= cluster.config.max_age]


def _suspicion(controller: Controller, pending: Pending) -> str:
    """From how far the change has come, and from whether anything shows that the process runs."""
    is_known = controller.shut_out or any(map(controller.hung_since, controller.at_work))
    if is_known or pending.is_overtaken or not controller.at_work:
        return ""
    failed = (each for each in _stuck_together_with(controller, pending) if reports_failure(each.text))
    if pending.hearing == Hearing.HEARD and (other := next(failed, None)):
        return f" {other.name} began to fail at the same time: {other.text.rstrip('.')}."
    if controller.may_be_cut_off_unseen(pending.since):
        runs = pending.hearing == Hearing.HEARD or any(each.metrics for each in controller.at_work)
        return f" Its watch may have stalled, or it may be {'' if runs else 'hung or '}unable to reach the API server."
    if pending.hearing in _SEATS:
        return " Its watch has stalled: the changes have not reached its work queue."
    return " Its watch may have stalled."


def _deafness(controller: Controller, pending: Pending) -> Iterator[Proof]:
    if pending.hearing in _SEATS and (metrics := controller.at_work[0].metrics):
        yield Proof(
            "metrics", metrics.at, f"its queue is idle, with no add since {iso(pending.objects.some[-1].since)}"
        )
