"""Decides which findings count: holds, configured severities and accepted findings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from fnmatch import fnmatchcase

from msgspec import structs

from probes.checks import check_of, role_of
from probes.judge.causes import Findings
from probes.judge.incidents import in_an_incident_with, in_an_outage
from probes.model import CUSTOM, SEVERITIES, Finding, Memory, Role, Severity, is_covered_by
from probes.parse.spells import RECONCILE_PAUSE
from probes.state.cluster import Cluster
from probes.state.controller import Controller
from probes.state.subject import SubjectState

ESCALATION_HOLD = 15  # a warning that turns critical waits once more: a moment's trouble must not page through it


def causes_of(finding: Finding, findings: Findings) -> list[Finding]:
    """Those that share its severity and hold."""
    behind = (findings[key] for key in finding.caused_by if key in findings)
    return [cause for cause in behind if role_of(cause.check) == Role.CAUSE]


class Holds:
    def __init__(self, memory: Memory) -> None:
        self.before, self._ended = {finding.id: finding for finding in memory.findings}, memory.ended

    def apply(self, subject: SubjectState, finding: Finding, causes: Sequence[Finding] = ()) -> Finding:
        now, before = subject.cluster.now, self.before.get(finding.id)
        since = min(finding.since, before.since if before else now)
        # A log remembers the errors of the last time too.
        if since <= (ended_at := self._ended.get(finding.id, -1)):
            since = before.since if before else min((now, *(each.at for each in finding.proof if each.at > ended_at)))
        hold, severity = _hold(subject, finding, causes), _severity(subject, finding, causes)
        counted = before is not None and not before.pending
        worse_since = before.worse_since if before and before.severity == severity == "critical" else None
        if before and counted and (before.severity, severity) == ("warning", "critical"):
            worse_since = before.worse_since or now
            if not finding.proven or now - worse_since < min(hold, ESCALATION_HOLD):
                severity = "warning"
        return structs.replace(
            finding,
            since=since,
            worse_since=worse_since,
            hold=hold,
            severity=severity,
            pending=not (counted or (finding.proven and now - since >= hold)),
            accepted=_acceptance(subject.cluster, finding),
        )

    def ended(self, findings: Findings, now: float) -> dict[str, float]:
        just_now = {key: now for key, found in self.before.items() if not found.pending and key not in findings}
        return {key: at for key, at in self._ended.items() if key in findings or now - at < RECONCILE_PAUSE} | just_now


def _hold(subject: SubjectState, finding: Finding, causes: Sequence[Finding]) -> float:
    """A setting for a cause is the more particular, so it outranks one for its symptom."""
    own = subject.hold(finding.check, check_of(finding.check).hold if finding.hold is None else finding.hold)
    return min((subject.hold(cause.check, own) for cause in causes), default=own)


def _severity(subject: SubjectState, finding: Finding, causes: Sequence[Finding]) -> Severity:
    if finding.severity == "info" != check_of(finding.check).severity and not finding.check.startswith(CUSTOM):
        return "info"  # its check has found that it does no harm now
    configured = {**subject.cluster.config.severities, **subject.profile.severities}
    own = configured.get(finding.check, finding.severity)
    return min((configured.get(cause.check, own) for cause in causes), key=SEVERITIES.index, default=own)


def _acceptance(cluster: Cluster, finding: Finding) -> str | None:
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
        causes = causes_of(finding, findings)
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
    return {
        key: finding for key, finding in findings.items() if role_of(finding.check) != Role.CAUSE or key in symptoms
    }


def await_outages(findings: Findings, subjects: Mapping[str, SubjectState], holds: Holds) -> Findings:
    """A new warning waits while it is open whether its incident is an outage, so that one fault is one page."""
    counted = {key for key, each in holds.before.items() if not each.pending}
    new = {key: each for key, each in findings.items() if each.severity == "warning" and not each.pending}
    if not (new := {key: each for key, each in new.items() if key not in counted}):
        return findings
    symptoms = (each for each in findings.values() if role_of(each.check) == Role.SYMPTOM and each.may_soon_fail)
    due = {each.id for each in symptoms if each.proven or _is_about_to_count(each, subjects[each.subject].cluster)}
    about_to_fail = {subject for key in due for subject in (findings[key].subject, *findings[key].waits_for)}
    aligned = align_causes(findings)
    need_no_page = in_an_outage(aligned) | in_an_incident_with(aligned, counted)
    will_be_in = in_an_outage(aligned, due)

    def waits(finding: Finding) -> bool:
        is_due = finding.id in will_be_in or finding.subject in about_to_fail
        may_come_up = any(subjects[server].starting for server in finding.waits_for if server in subjects)
        may_turn_critical = is_due or may_come_up or _may_have_stopped(subjects[finding.subject], finding.since)
        return may_turn_critical and finding.id not in need_no_page

    return findings | {key: structs.replace(each, pending=True) for key, each in new.items() if waits(each)}


def _is_about_to_count(finding: Finding, cluster: Cluster) -> bool:
    """Some have their proof only when their hold ends."""
    left = finding.since + (finding.hold or 0) - cluster.now
    return -cluster.config.interval <= left <= cluster.config.thresholds.silent_watch


def _may_have_stopped(subject: SubjectState, since: float) -> bool:
    """It has no leader, or has finished no change since, and it is too early for any check to say so."""
    cluster, thresholds = subject.cluster, subject.cluster.config.thresholds
    is_early = cluster.now - since < max(thresholds.silent_watch, thresholds.error_backoff + cluster.config.max_age)
    if not isinstance(subject, Controller) or subject.starting:
        return False
    return subject.is_between_leaders or (
        bool(subject.at_work) and is_early and subject.has_finished_nothing_since(since)
    )
