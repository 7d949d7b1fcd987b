"""Objects that were answered, and fail. Whose fault that is shows in how many tenants it hits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from probes.checks.answers import SEVERAL_KINDS, Answers, CannotTell, Confidence, Firing, check, critical_if, proofs
from probes.checks.causes import explained
from probes.evidence.objects import MOST_TENANTS, ROLLOUT, Entry, Unready, merged
from probes.model import Sign
from probes.state import slack
from probes.state.blame import failing_despite_their_statuses, hit_by_one_error
from probes.state.controller import Controller
from probes.state.doubts import named
from probes.state.failures import are_counted
from probes.state.spread import Extent, Spread, shared_since, spreads_of
from probes.state.standstill import Standstill, may_await_a_rollout, standstills_of
from probes.state.work import Work, is_most
from probes.text import plural, some

OUTAGE_HOLD = 120  # with an attempt's own timeout, that makes three minutes
_UNREADY = "has not been ready since then"
_LEADS = {
    Extent.NONE_SUCCEEDS: "No reconcile of its {} succeeds",
    Extent.ONE_ERROR: "Objects in several namespaces fail with the same error",
    Extent.EVERY_NEW_ONE: "Every new object fails to become ready",
    Extent.MOST_LAPSED: "Most of its objects are no longer ready",
    Extent.ALL_IT_HAS: "Every object that it has fails",
    Extent.HOLDS_UP_ALL: "No tenant's object has become ready since its {} began to fail",
}


@check(
    "objects-failing",
    "The controller's objects stay not ready.",
    Controller,
    sign=Sign.RESULTS,
    hold=300,
    severity="warning",
    needs=("objects",),
)
def failing(controller: Controller) -> Answers:
    spreads = spreads_of(controller, controller.works)
    is_out = any(each.is_an_outage for each in spreads)
    standstills = [] if is_out else standstills_of(controller.cluster, controller.works)
    yield from (_hung(controller, each) for each in standstills if each.holds_workers)
    for found in spreads:
        if found.extent == Extent.TENANTS:
            yield from _by_tenant(found.work, found.hit)
        else:
            yield _its_own(controller, found)
    yield from filter(None, (_failing_in_its_log(controller, work) for work in controller.works))
    yield from (CannotTell(_about(each.work)) for each in standstills)
    # Later failures may be told in other words, and no longer look like one fault.
    failed = merged([each for work in controller.works for each in work.failed])
    if failed.count > 1 and is_most(failed.count, controller.works, controller.works):
        yield CannotTell(SEVERAL_KINDS, since=controller.succeeded_at)


def _hung(controller: Controller, found: Standstill) -> Firing:
    cluster, container, work = controller.cluster, controller.at_work[0], found.work
    own = (each.error for each in controller.errors if not each.is_a_tenants)
    errors = [each for each in own if each.first_at >= found.since - cluster.config.max_age]
    hold = ROLLOUT if may_await_a_rollout(cluster, container, bool(errors)) else OUTAGE_HOLD
    said = (*(each.example for each in errors), found.error)
    summary = f"No reconcile of its {_kinds(work)} finishes, so changes do not take effect"
    symptom = Firing(
        about=_about(work),
        container=container,
        severity="critical",
        since=found.since,
        hold=hold,
        confidence=Confidence.sure_if(cluster.now - found.since >= controller.hold(failing.id, hold)),
        error=found.error,
        summary=f"{summary}: {named(found.objects, work.progress.kind)}.",
        proof=proofs(found.objects, _UNREADY),
        waits_for=tuple(key for text in said for key in cluster.named_in(text, controller.id)),
        detail=work.progress,
    )
    return explained(controller, symptom, controller.obstacles_of(container, "informer", "reconcile"))


def _failing_in_its_log(controller: Controller, work: Work) -> Firing | None:
    if controller.profile.relays_errors or not (found := failing_despite_their_statuses(controller, work)):
        return None
    hit = Unready(count=len(found), some=found, had_worked=True)
    if not (since := shared_since([hit])):
        return None
    # Any of them may have recovered since its last failure, so the failures themselves must span the hold.
    hold, recovered_at = controller.hold(failing.id, failing.hold), work.progress.recovered_at
    lasting = hit_by_one_error(each for each in found if each.latest >= max(each.since + hold, recovered_at))
    is_sure = lasting and are_counted(controller, work.queues, found)
    return _firing(
        work,
        _LEADS[Extent.ONE_ERROR],
        [hit],
        says="has failed at each retry since then",
        about=work.progress.resource,
        since=since,
        confidence=Confidence.SURE if is_sure else Confidence.RESIDUAL,
    )


def _about(work: Work) -> str:
    return SEVERAL_KINDS if work.parts else work.progress.resource


def _kinds(work: Work) -> str:
    return some(plural(each.progress.kind) for each in work.parts or (work,))


def _its_own(controller: Controller, spread: Spread) -> Firing:
    work = spread.work
    has_broken = spread.stops_every_tenant and any(each.had_worked for each in spread.hit)
    symptom = _firing(
        work,
        _LEADS[spread.extent].format(_kinds(work)),
        spread.hit,
        about=_about(work),
        severity=critical_if(spread.is_an_outage),
        since=spread.since,
        hold=OUTAGE_HOLD if has_broken and not _may_be_relayed(controller, spread) else None,
    )
    needed = (key for proof in symptom.proof for key in controller.cluster.named_in(proof.text, controller.id))
    obstacles = [each for at in controller.at_work for each in controller.obstacles_of(at, "reconcile")]
    return explained(controller, replace(symptom, waits_for=tuple(needed)), obstacles)


def _may_be_relayed(controller: Controller, spread: Spread) -> bool:
    """A bad commit spares some objects. Where no error is counted, only their next turn shows that."""
    may_spare_some = sum(each.count for each in spread.hit) < slack.NEARLY_ALL * spread.work.progress.judged
    is_counted = any(queue.counts_errors for queue in spread.work.queues)
    return bool(controller.profile.relays_errors) and may_spare_some and not is_counted


def _by_tenant(work: Work, unready: Sequence[Unready]) -> Iterator[Firing]:
    objects, entries = merged(unready), defaultdict[str, list[Entry]](list)
    for entry in objects.some:
        entries[entry.namespace].append(work.progress.for_its_tenant(entry))
    for tenant, own in list(entries.items())[:MOST_TENANTS]:
        group = Unready(count=objects.count if len(entries) == 1 else len(own), some=tuple(own))
        about = f"{work.progress.resource} of {tenant or 'the cluster'}"
        yield _firing(work, "Not ready", [group], about=about, since=group.since, tenant=tenant, severity="info")


def _firing(work: Work, lead: str, groups: Sequence[Unready], says: str = _UNREADY, **fields: Any) -> Firing:
    objects, latest = merged(groups), max(groups, key=lambda each: each.count).some[-1]
    return Firing(
        error=latest.text,
        summary=f"{lead}: {named(objects, work.progress.kind)}.",
        proof=proofs(objects, says),
        detail=work.progress,
        **fields,
    )
