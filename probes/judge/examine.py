"""Runs every check on every subject, and is the one place that decides which earlier findings go on."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module

from msgspec import structs

from probes import checks
from probes.catalogue import CannotTell, Role, check_of, detectors, role_of
from probes.checks.context.subject import SubjectContext
from probes.model import Finding, Gap, Restart, Status, Subject
from probes.text import clean

for _module in pkgutil.iter_modules(checks.__path__):
    import_module(f"{checks.__name__}.{_module.name}")


def examine(context: SubjectContext) -> Subject:
    """With what fires now, and what cannot be shown to be over. A check that breaks leaves a gap, and no more."""
    firing: dict[str, Finding] = {}
    unsure: set[str] = set()
    faults: list[Gap] = []
    for detector in detectors(context.kind) if context.is_listed else ():
        try:
            for part in context.parts() if detector.every_container else [context]:
                for answer in detector.detect(part):
                    if isinstance(answer, CannotTell):
                        unsure.add(answer.check.id)
                    else:
                        firing.setdefault(answer.id, answer)
        except Exception as error:
            unsure.update(check.id for check in detector.checks)
            faults.append(_our_fault(f"check {detector.checks[0].id}", error))
    try:
        subject, over = context.describe(), set(_ended(context, firing, unsure))
    except Exception as error:
        subject, over = context.bare(), set()
        faults.append(_our_fault("judge it", error))
    for finding in _going_on(context, firing, over):
        firing.setdefault(finding.id, finding)
    if faults or not context.is_listed:
        summary = "Part of what would show that it works cannot be read."
        subject = structs.replace(subject, status=Status.UNVERIFIED, summary=summary, witnesses=())
    return structs.replace(subject, findings=tuple(firing.values()), gaps=(*subject.gaps, *faults))


def _earlier_symptoms(context: SubjectContext, firing: dict[str, Finding]) -> list[Finding]:
    earlier = context.cluster.confirmed(context.id)
    return [found for found in earlier if role_of(found.check) == Role.SYMPTOM and found.id not in firing]


def _ended(context: SubjectContext, firing: dict[str, Finding], unsure: set[str]) -> Iterator[str]:
    """A finding ends on evidence, never on its absence."""
    for finding in _earlier_symptoms(context, firing) if context.is_listed else ():
        if finding.check not in unsure and context.shows_the_end_of(finding, check_of(finding.check).needs):
            yield finding.id


def _going_on(context: SubjectContext, firing: dict[str, Finding], over: set[str]) -> Iterator[Finding]:
    for symptom in _earlier_symptoms(context, firing):
        if symptom.id not in over:
            causes = filter(None, map(context.cluster.remembered.get, symptom.caused_by))
            for finding in (symptom, *(cause for cause in causes if role_of(cause.check) == Role.CAUSE)):
                # A kubelet acts on `helps`, so that needs proof from now.
                unproven = finding.restart == Restart.HELPS
                yield structs.replace(finding, restart=None, restart_reason="") if unproven else finding


def _our_fault(what: str, error: Exception) -> Gap:
    reason = clean(f"kubevitals failed to {what}: {error!r}", 300)
    return Gap("kubevitals", reason, "This is a bug in kubevitals. Report it with a `kubevitals snapshot`.")
