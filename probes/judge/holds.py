"""Decides which findings count: holds, configured severities, accepted findings, and restarts that did not help."""

from collections import defaultdict
from datetime import UTC, datetime
from fnmatch import fnmatchcase

from msgspec import structs

from probes.catalogue import CAUSES
from probes.checks.context.cluster import ClusterContext
from probes.judge.causes import Findings
from probes.model import SEVERITIES, Finding, Restart, is_covered_by

ESCALATION_HOLD = 15


def apply_hold(cluster: ClusterContext, finding: Finding) -> Finding:
    before = cluster.earlier(finding)
    since = min(finding.since, before.since if before else cluster.now)
    hold = cluster.hold(finding.check) if finding.hold is None else finding.hold
    counted = before is not None and not before.pending
    severity = finding.configured or cluster.config.severities.get(finding.check, finding.severity)
    worse_since = None
    # A warning that turns critical waits once more: a moment's trouble must not page through it.
    if before and counted and (before.severity, severity) == ("warning", "critical"):
        worse_since = before.worse_since or cluster.now
        if not finding.proven or cluster.now - worse_since < min(hold, ESCALATION_HOLD):
            severity = "warning"
    pending = not (counted or (finding.proven and cluster.now - since >= hold))
    accepted = _acceptance(cluster, finding)
    return structs.replace(
        finding, since=since, worse_since=worse_since, hold=hold, severity=severity, pending=pending, accepted=accepted
    )


def _acceptance(cluster: ClusterContext, finding: Finding) -> str | None:
    for entry in cluster.config.accept:
        covers = is_covered_by(finding.subject, entry.subject)
        current = entry.until is None or datetime.fromtimestamp(cluster.now, UTC).date() <= entry.until
        if covers and current and entry.check == finding.check and fnmatchcase(finding.about, entry.about):
            return entry.reason
    return None


def align_causes(findings: Findings) -> Findings:
    """A cause is as grave as its symptom, and counts when that does. To accept either is to accept both."""
    findings = dict(findings)
    symptoms: dict[str, list[Finding]] = defaultdict(list)
    for key, finding in findings.items():
        causes = [
            findings[cause] for cause in finding.caused_by if cause in findings and findings[cause].check in CAUSES
        ]
        if causes and not finding.accepted and all(cause.accepted for cause in causes):
            finding = findings[key] = structs.replace(finding, accepted=causes[0].accepted)
        for cause in causes:
            symptoms[cause.id].append(finding)
    for key, found in symptoms.items():
        gravest = min(found, key=lambda symptom: (not symptom.counts, SEVERITIES.index(symptom.severity)))
        accepted = findings[key].accepted or gravest.accepted
        findings[key] = structs.replace(
            findings[key], severity=gravest.severity, pending=gravest.pending, accepted=accepted
        )
    return {key: finding for key, finding in findings.items() if finding.check not in CAUSES or key in symptoms}


def retract_advice(findings: Findings, advised: dict[str, str]) -> tuple[Findings, dict[str, str]]:
    """Once a finding has outlived the container that it was to end with, a restart is no longer said to help."""
    advised = {key: container for key, container in advised.items() if key in findings}
    findings = dict(findings)
    for key, finding in findings.items():
        helps = finding.restart == Restart.HELPS and finding.counts
        if helps and advised.setdefault(key, finding.container) != finding.container:
            reason = "It has been restarted since this began, and that did not cure it."
            findings[key] = structs.replace(finding, restart=Restart.USELESS, restart_reason=reason)
    return findings, advised
