"""From evidence to a report. Pure: `check`, `serve` and a replayed snapshot all come through here."""

from collections import defaultdict

from msgspec import structs

from probes import checks
from probes.catalogue import CAUSES
from probes.checks.context.cluster import ClusterContext
from probes.config import Config
from probes.evidence import Evidence
from probes.judge import incidents
from probes.judge.causes import Findings, link, verdict
from probes.judge.deadlocks import break_cycles
from probes.judge.holds import align_causes, apply_hold, retract_advice
from probes.judge.visibility import blind_report, cluster_subject
from probes.model import SEVERITIES, Finding, Memory, Report, Status, Subject


def judge(evidence: Evidence, memory: Memory, config: Config, now: float) -> tuple[Report, Memory]:
    cluster = ClusterContext(evidence, memory, config, now)
    if evidence.error or evidence.at is None or now - evidence.at > config.max_age:
        return blind_report(cluster)

    subjects = checks.examine(cluster)
    findings = {found.id: apply_hold(cluster, found) for subject in subjects for found in subject.findings}
    findings = break_cycles(cluster, link(align_causes(findings)))
    findings, advised = retract_advice(findings, memory.advised)
    open_incidents = incidents.group(evidence.cluster, findings, memory.incidents, now)

    report = Report(
        cluster=evidence.cluster,
        subjects=(cluster_subject(evidence), *_conclude_all(subjects, findings)),
        incidents=open_incidents,
        evidence_at=evidence.at,
        next_due=_next_due(findings, now),
    )
    alone = tuple(f"{s.namespace}/{s.name.removesuffix(':lease')}" for s in subjects if s.name.endswith(":lease"))
    return report, Memory(
        findings=tuple(findings.values()), incidents=open_incidents, lease_controllers=alone, advised=advised
    )


def _next_due(findings: Findings, now: float) -> float | None:
    holds = (found for found in findings.values() if found.pending and found.check not in CAUSES)
    return min((end for found in holds if (end := found.since + (found.hold or 0)) > now), default=None)


def _conclude_all(subjects: list[Subject], findings: Findings) -> list[Subject]:
    by_subject: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings.values():
        by_subject[finding.subject].append(finding)
    return [_conclude(s, by_subject[s.id], findings) if s.findings or s.id in by_subject else s for s in subjects]


def _conclude(subject: Subject, own: list[Finding], findings: Findings) -> Subject:
    """Puts first the finding that sums it up: a deadlock, else the gravest symptom."""
    explains = {cause for finding in own if finding.check not in CAUSES for cause in finding.caused_by}
    own.sort(
        key=lambda f: (
            not f.counts,
            SEVERITIES.index(f.severity),
            f.check != "startup-deadlock",
            f.check in CAUSES,
            f.id not in explains,
        )
    )
    restart, reason = verdict(own, findings)
    subject = structs.replace(subject, findings=tuple(own), restart=restart, restart_reason=reason)
    if not (own and own[0].counts):
        accepted = next((finding for finding in own if finding.accepted and not finding.pending), None)
        if accepted and subject.status != Status.HEALTHY:
            return structs.replace(subject, summary=f"Accepted: {accepted.summary}")
        return subject
    status = Status.FAILING if own[0].severity == "critical" else Status.DEGRADED
    return structs.replace(subject, status=status, summary=own[0].summary)
