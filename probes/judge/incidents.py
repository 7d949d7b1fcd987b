"""Groups findings by root cause. Ten controllers blocked by one dead webhook are one incident."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from msgspec import structs

from probes.checks import role_of
from probes.checks.life import restarting
from probes.judge.causes import Findings, ancestry, as_one
from probes.judge.plans import subjects_of
from probes.judge.restart import verdict
from probes.kube import tags
from probes.model import SEVERITIES, Finding, Incident, Restart, Role, short_hash

UNWINDING = 1.5  # start-up graces that subjects get to recover, once what they shared is mended


@dataclass(eq=False)
class _Component:
    """Findings that hang together by a subject, or by something that they share."""

    members: list[Finding]
    marks: set[str]

    @property
    def is_an_outage(self) -> bool:
        return any(found.severity == "critical" for found in self.members)


def group(
    cluster: str, findings: Findings, earlier: Sequence[Incident], now: float, grace: float = 0, apart: float = math.inf
) -> tuple[Incident, ...]:
    """An outage is no part of an incident that has been only a warning for longer than `apart`."""
    free = {component: _root(component.members, findings) for component in _components(findings)}
    down = {found.subject for each in free if each.is_an_outage for found in each.members}
    earlier = [each for each in earlier if down.isdisjoint(each.subjects) or not _is_old_warning(each, now - apart)]
    earlier = sorted(earlier, key=lambda incident: incident.opened_at)
    successors = {known.id: _take_successor(known, free) for known in earlier}
    incidents = []
    for known in earlier:
        # Without their cause, subjects that have yet to recover would each open an incident.
        unwinding_since, own, successor = known.unwinding_since or now, set(known.findings), successors[known.id]
        is_patient = now - unwinding_since < UNWINDING * grace
        stragglers = [component for component, root in free.items() if is_patient and root.id in own]
        roots = [free.pop(component) for component in stragglers]
        if members := [finding for component in (*successor, *stragglers) for finding in component.members]:
            root = _root(successor[0].members, findings) if successor else roots[0]
            incidents.append(
                _incident(cluster, root, members, findings, now, known, unwinding_since if roots else None)
            )
    incidents += [_incident(cluster, root, component.members, findings, now) for component, root in free.items()]
    return tuple(incidents)


def in_an_outage(findings: Findings, due: Collection[str] = ()) -> set[str]:
    """The findings whose incident would be critical, if those that are `due` counted too."""
    foreseen = findings | {key: structs.replace(findings[key], pending=False) for key in due}
    return {found.id for each in _components(foreseen) if each.is_an_outage for found in each.members}


def in_an_incident_with(findings: Findings, others: Collection[str]) -> set[str]:
    components = ({found.id for found in each.members} for each in _components(findings))
    return {key for each in components if not each.isdisjoint(others) for key in each}


def _is_old_warning(known: Incident, before: float) -> bool:
    return known.severity != "critical" and (known.critical_at or known.opened_at) < before and not known.plan


def _take_successor(known: Incident, free: dict[_Component, Finding]) -> list[_Component]:
    """An incident goes on for as long as its cause or its plan does, whatever its root turns out to be."""
    marks = {*(known.cause or known.subjects), *subjects_of(known.plan)}
    successors = sorted((each for each in free if each.marks & marks), key=lambda each: -len(each.members))[:1]
    for successor in successors:
        del free[successor]
    return successors


def _incident(
    cluster: str,
    root: Finding,
    members: list[Finding],
    findings: Findings,
    now: float,
    known: Incident | None = None,
    unwinding_since: float | None = None,
) -> Incident:
    # Which of the subjects that share a fault has the root is chance, so that one has no claim on the incident.
    sharers = {finding.subject for finding in members if set(finding.shares) & set(root.shares)}
    cause = root.shares if len(sharers) > 1 else (root.subject, *root.shares)
    severity = min((finding.severity for finding in members), key=SEVERITIES.index)
    restart = verdict(f for f in findings.values() if f.subject == root.subject)[0] or Restart.UNKNOWN
    new = Incident(
        id=short_hash(root.id, now),
        cluster=cluster,
        root=root,
        severity=severity,
        subjects=(),
        opened_at=now,
        restart=restart,
    )
    return structs.replace(
        known or new,
        root=as_one(root, members),
        severity=severity,
        critical_at=now if severity == "critical" else (known or new).critical_at,
        subjects=tuple(sorted({finding.subject for finding in members})),
        restart=restart,
        findings=tuple(finding.id for finding in members),
        cause=known.cause if known and unwinding_since else cause,
        unwinding_since=unwinding_since,
    )


def _components(findings: Findings) -> Iterable[_Component]:
    by_mark: dict[str, _Component] = {}
    counted = [finding for finding in findings.values() if finding.counts]
    failing = {
        finding.subject for finding in counted if finding.severity == "critical" or finding.check == restarting.id
    }
    for finding in counted:
        marks = {mark for found in ancestry(finding, findings) for mark in (found.subject, *found.shares)}
        # A pod that neither leads nor answers its webhooks has one fault, though neither causes the other.
        marks |= failing.intersection(finding.waits_for)
        # So has one that answers on none of its Services, before anything of its own counts.
        marks |= {tags.server(subject) for subject in finding.waits_for if finding.blocks}
        touched = dict.fromkeys(by_mark[mark] for mark in sorted(marks) if mark in by_mark)
        *smaller, largest = sorted([_Component([finding], marks), *touched], key=lambda each: len(each.members))
        for other in smaller:
            largest.members += other.members
            largest.marks |= other.marks
            by_mark |= dict.fromkeys(other.marks, largest)
        by_mark |= dict.fromkeys(marks, largest)
    return dict.fromkeys(by_mark.values())


def _root(members: list[Finding], findings: Findings) -> Finding:
    behind = {member.id: [cause for cause in ancestry(member, findings)[1:] if cause.counts] for member in members}
    reach = Counter(cause.id for causes in behind.values() for cause in causes)
    return min(
        (member for member in members if not behind[member.id]),
        key=lambda root: (
            role_of(root.check) != Role.CYCLE,
            SEVERITIES.index(root.severity),
            -reach[root.id],
            root.about,
            root.subject,
        ),
    )
