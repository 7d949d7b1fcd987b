"""Asks every check of a subject, and makes findings of the answers."""

from collections.abc import Mapping, Sequence
from functools import partial

from msgspec import structs

from probes.checks import CHECKS, custom
from probes.checks.answers import CannotTell, Check, Confidence, Firing
from probes.checks.unexplained import with_its_company, with_what_it_names
from probes.judge.causes import Findings
from probes.judge.persistence import with_what_goes_on
from probes.model import Finding, Gap, Role
from probes.remedies.advice import steps_for
from probes.state.controller import Controller
from probes.state.subject import SubjectState, our_fault


def checks_for(kind: type[SubjectState]) -> list[Check]:
    return [check for check in (*CHECKS.values(), custom.own_checks) if kind in check.on]


def examine(
    subject: SubjectState, checks: Sequence[Check], earlier: Mapping[str, Finding]
) -> tuple[Findings, list[Gap]]:
    """What fires now, and what cannot be shown to be over. `earlier` are those that were past their hold.

    A check that breaks leaves a gap, and no more.
    """
    firing, unsure, faults = Findings(), list[tuple[str, CannotTell]](), []
    helpers = subject.helpers if isinstance(subject, Controller) else ()
    for check in checks if subject.is_listed else ():
        try:
            for part in (subject, *helpers) if check.every_container else (subject,):
                for answer in sorted(check.ask(part), key=partial(_precedence, check)):
                    if isinstance(answer, CannotTell):
                        unsure.append(((answer.check or check).id, answer))
                    else:
                        answer = with_what_it_names(part, with_its_company(check, part, answer))
                        for key, found in _findings_of(answer.check or check, part, answer, earlier, firing).items():
                            firing.setdefault(key, found)
        except Exception as error:
            unsure.append((check.id, CannotTell()))
            faults.append(our_fault(f"check {check.id}", error))
    return with_what_goes_on(subject, firing, earlier, unsure), faults


def _precedence(check: Check, answer: Firing | CannotTell) -> int:
    """The first answer about a thing stands. Nothing may hide a sure outage, and a suspicion may hide nothing."""
    if isinstance(answer, CannotTell) or answer.confidence == Confidence.SUSPECTED:
        return 2
    return 0 if answer.confidence == Confidence.SURE and (answer.severity or check.severity) == "critical" else 1


def finding_of(check: Check, subject: SubjectState, found: Firing) -> Finding:
    helper, severity = subject.helper if isinstance(subject, Controller) else "", found.severity or check.severity
    is_a_helpers = helper and check.role != Role.CAUSE
    blocks = check.blocks and severity == "critical" if found.blocks is None else found.blocks
    return Finding(
        subject=subject.id,
        check=check.id,
        about=f"{helper}/{found.about}".rstrip("/") if is_a_helpers else found.about,
        severity=severity,
        since=found.since,
        summary=f"{found.in_full} This is in the container {helper}." if is_a_helpers else found.in_full,
        error=found.error,
        proof=found.proof,
        steps=steps_for(check, subject, found),
        seat=found.seat if found.seat is not None else check.seat,
        container=found.container.id if found.container else "",
        helper=helper,
        waits_for=found.waits_for,
        shares=found.shares,
        hold=found.hold,
        blocks=blocks and not is_a_helpers,
        resources=found.resources,
        tenant=found.tenant,
        tenant_labels=subject.cluster.labels(found.tenant, {}) if found.tenant else {},
        group=found.group,
        kind=found.kind,
        proven=found.confidence == Confidence.SURE,
    )


def _findings_of(
    check: Check, subject: SubjectState, found: Firing, earlier: Mapping[str, Finding], firing: Findings
) -> Findings:
    """The symptom, and then its causes. Nothing that is residual is news."""
    if found.confidence == Confidence.RESIDUAL and not earlier:
        return {}
    symptom, causes = finding_of(check, subject, found), Findings()
    for each in found.causes:
        cause = finding_of(each.check or check, each.subject or subject, each)
        if Confidence.RESIDUAL not in (each.confidence, found.confidence) or cause.id in earlier:
            causes.setdefault(cause.id, structs.replace(cause, container=cause.container or symptom.container))
    before = earlier.get(symptom.id)
    if found.confidence == Confidence.RESIDUAL:
        had_another_cause = before and found.causes and not causes and set(found.waits_for).isdisjoint(before.waits_for)
        if not before or had_another_cause:
            return {}
        symptom = structs.replace(symptom, severity=before.severity, blocks=before.blocks)
    elif before and check.stays_critical and before.severity == "critical":
        symptom = structs.replace(symptom, severity="critical")
    return {} if symptom.id in firing else {symptom.id: structs.replace(symptom, caused_by=tuple(causes)), **causes}
