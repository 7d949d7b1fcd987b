"""The one place that decides which earlier findings go on. A finding ends on evidence, never on its absence."""

from collections.abc import Mapping, Sequence

from msgspec import structs

from probes.checks import check_of, role_of
from probes.checks.answers import CannotTell
from probes.judge.causes import Findings
from probes.model import SEVERITIES, Finding, Restart, Role, Seat
from probes.state.controller import Controller
from probes.state.subject import SubjectState
from probes.text import led_by

Unsure = Sequence[tuple[str, CannotTell]]  # each with the ID of its check


def with_what_goes_on(
    subject: SubjectState, firing: Findings, earlier: Mapping[str, Finding], unsure: Unsure
) -> Findings:
    """`earlier` are the findings that were past their hold."""
    found = dict(firing)
    successors = [each for key, each in firing.items() if key not in earlier and _is_in_its_hold(subject, each)]
    created = [each.created_at for each in subject.acting] if isinstance(subject, Controller) else []
    has_new_pods = min(created, default=0) > subject.cluster.lately
    is_on_probation = isinstance(subject, Controller) and subject.is_on_probation
    for key, symptom in earlier.items():
        if symptom.subject != subject.id or role_of(symptom.check) != Role.SYMPTOM:
            continue
        causes = _lasting_causes(subject, symptom, earlier)
        if key not in firing:
            if _hands_over(subject, symptom, successors) or not _is_over(subject, symptom, unsure):
                for name, each in {key: _unproven(symptom), **causes}.items():
                    found.setdefault(name, each)
            continue
        if has_new_pods and not firing[key].caused_by:  # they have not had the time to meet what stopped the last
            found = {**causes, **found, key: structs.replace(firing[key], caused_by=tuple(causes))}
        if is_on_probation and not (found[key].error or found[key].caused_by):
            summary = led_by(symptom.error, found[key].summary)
            found[key] = structs.replace(found[key], error=symptom.error, summary=summary)
        if is_on_probation and symptom.severity == "critical":  # nor does a restart alone make an outage milder
            found[key] = structs.replace(found[key], severity="critical")
    return found


def _is_in_its_hold(subject: SubjectState, finding: Finding) -> bool:
    """As opposed to a suspicion that has outlasted its hold, and may never count."""
    hold = subject.hold(finding.check, finding.hold or check_of(finding.check).hold)
    return finding.proven or finding.since + hold > subject.cluster.lately


def _lasting_causes(subject: SubjectState, symptom: Finding, earlier: Mapping[str, Finding]) -> Findings:
    """What lay in a container has ended with it."""
    running = {each.id for each in subject.containers if each.running} if isinstance(subject, Controller) else None
    causes = (earlier[key] for key in symptom.caused_by if key in earlier and role_of(earlier[key].check) == Role.CAUSE)
    return {
        each.id: _unproven(each)
        for each in causes
        if running is None or each.container in running or check_of(each.check).seat != Seat.CONTAINER
    }


def _unproven(finding: Finding) -> Finding:
    """A kubelet acts on `helps`, so that needs proof from now. So does the word that the kubelet is restarting it."""
    is_a_claim = finding.seat in (Seat.CONTAINER, Seat.CONTAINER_UNPROVEN, Seat.CRASH)
    return structs.replace(finding, seat=Seat.UNKNOWN) if is_a_claim else finding


def _hands_over(subject: SubjectState, symptom: Finding, successors: Sequence[Finding]) -> bool:
    """One fault often shows in one way and then in another. The second one's hold must not pass for a recovery."""
    as_grave = SEVERITIES[: SEVERITIES.index(symptom.severity) + 1]
    is_in_doubt = isinstance(subject, Controller) and subject.is_in_doubt
    return is_in_doubt and symptom.severity != "info" and any(each.severity in as_grave for each in successors)


def _is_over(subject: SubjectState, finding: Finding, unsure: Unsure) -> bool:
    last_seen = max((finding.since, *(proof.at for proof in finding.proof)))
    for check, answer in unsure:
        if check == finding.check and answer.about in (None, finding.about) and answer.since <= last_seen:
            return False
    if not subject.is_listed or type(subject) is SubjectState:
        return False
    if isinstance(subject, Controller):
        return _has_recovered(
            next((each for each in subject.helpers if each.helper == finding.helper), subject), finding
        )
    return _has_read(subject, [*subject.sources, ("objects", subject.listing.name)], finding)


def _has_recovered(controller: Controller, finding: Finding) -> bool:
    needs = check_of(finding.check).needs
    if not controller.workload.wanted:
        return True
    if not controller.pods_known:
        return controller.workload.kind == "Lease"
    is_plain = not (finding.caused_by or finding.error) and all(p.source in ("pod", "api") for p in finding.proof[:1])
    if "pod" in needs and is_plain:  # where a cause or an error is known, the next container has yet to meet it
        return True
    container = next((each for each in controller.containers if each.id == finding.container and each.running), None)
    own = container.sources if container else [source for each in controller.acting for source in each.sources]
    has_read = _has_read(controller, [*own, ("lease", ""), *(("objects", name) for name in controller.owns)], finding)
    # A Lease is read once an interval, so a container may have led for that long before we knew.
    began = container.acting_since - controller.cluster.config.interval if container else 0
    is_from_before = container and (container.role.standby or finding.since < began)
    if container in controller.acting and not (is_from_before and controller.is_on_probation):
        # Work refutes a finding that it does none, whatever else is unread.
        is_refuted = finding.severity == "critical" and not needs and container.worked_after(controller.cluster.lately)
        return has_read or is_refuted
    if controller.is_on_probation and finding.severity != "info":
        return False
    # A restart removes no cause, so the new container must have had the time to meet it.
    may_remain = finding.caused_by and not (finding.blocks or "pod" in needs or finding.restart == Restart.HELPS)
    since = controller.cluster.lately if may_remain else controller.cluster.now
    is_replaced = any(
        each.past_startup and not each.role.standby and each.acting_since <= since for each in controller.acting
    )
    return is_replaced and (has_read or (bool(finding.container) and not container) or finding.blocks)


def _has_read(subject: SubjectState, sources: Sequence[tuple[str, str]], finding: Finding) -> bool:
    """Those that the finding rests on are fresh and whole, and none is still on its way."""
    freshness = subject.cluster.freshness
    rests_on = {*check_of(finding.check).needs, *(proof.source for proof in finding.proof)}
    return not any(
        each in freshness.awaited or (each[0] in rests_on and not freshness.is_whole(each)) for each in sources
    )
