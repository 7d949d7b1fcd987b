"""From evidence to a report. Pure: `check`, `serve` and a replayed snapshot all come through here."""

from msgspec import structs

from probes import checks, incidents
from probes.catalogue import BLINDNESS, CAUSES
from probes.checks.scene import Scene
from probes.config import Config
from probes.deadlock import break_cycles
from probes.diagnose import Findings, link, verdict
from probes.evidence import Evidence
from probes.holds import align_causes, apply_hold, retract_advice
from probes.model import SEVERITIES, Finding, Memory, Proof, Report, Restart, Status, Step, Subject, unseen
from probes.text import iso


def judge(evidence: Evidence, memory: Memory, config: Config, now: float) -> tuple[Report, Memory]:
    scene = Scene(evidence, memory, config, now)
    if evidence.error or evidence.at is None or now - evidence.at > config.max_age:
        return _blind(scene)
    subjects = checks.examine(scene)
    earlier = {finding.id: finding for finding in memory.findings}
    findings = {found.id: apply_hold(scene, found, earlier.get(found.id)) for s in subjects for found in s.findings}
    findings = break_cycles(scene, link(align_causes(findings)))
    for key, found in findings.items():
        if found.check == "startup-deadlock":
            members = [other for other in findings.values() if key in other.caused_by or other.subject == found.subject]
            proven = not any(member.pending for member in members if member.id != key and member.severity == "critical")
            findings[key] = apply_hold(scene, structs.replace(found, proven=proven), earlier.get(key))
    findings, advised = retract_advice(findings, memory.advised)
    open_incidents = incidents.group(evidence.cluster, findings, memory.incidents, now)

    by_subject: dict[str, list[Finding]] = {}
    for finding in findings.values():
        by_subject.setdefault(finding.subject, []).append(finding)
    concluded = (_conclude(s, by_subject.get(s.id, []), findings) if s.findings else s for s in subjects)
    due = [
        found.since + (found.hold or 0) for found in findings.values() if found.pending and found.check not in CAUSES
    ]
    report = Report(
        cluster=evidence.cluster,
        subjects=(_cluster(evidence), *concluded),
        incidents=open_incidents,
        evidence_at=evidence.at,
        next_due=min((time for time in due if time > now), default=None),
    )
    alone = tuple(f"{s.namespace}/{s.name.removesuffix(':lease')}" for s in subjects if s.name.endswith(":lease"))
    return report, Memory(
        findings=tuple(findings.values()), incidents=open_incidents, lease_controllers=alone, advised=advised
    )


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
        return subject
    status = Status.FAILING if own[0].severity == "critical" else Status.DEGRADED
    return structs.replace(subject, status=status, summary=own[0].summary)


def _cluster(evidence: Evidence) -> Subject:
    return Subject(
        cluster=evidence.cluster,
        kind="cluster",
        name=evidence.cluster,
        status=Status.HEALTHY,
        summary="Its API server answers.",
        gaps=evidence.gaps,
        labels=evidence.labels,
        witnesses=("api",),
    )


def _blind(scene: Scene) -> tuple[Report, Memory]:
    """Speaks of the cluster alone. What was known of the rest is neither confirmed nor ended."""
    evidence, memory, now = scene.evidence, scene.memory, scene.now
    finding = _blindness(scene)
    cluster = structs.replace(_cluster(evidence), findings=(finding,), witnesses=())
    if not finding.pending:
        cluster = structs.replace(unseen(cluster), summary=finding.summary)
        own = [incident for incident in memory.incidents if incident.root.check in BLINDNESS]
        memory = structs.replace(
            memory,
            findings=(
                finding,
                *(found for found in memory.findings if not found.pending and found.check not in BLINDNESS),
            ),
            incidents=(
                *incidents.group(evidence.cluster, {finding.id: finding}, own, now),
                *(incident for incident in memory.incidents if incident not in own),
            ),
        )
    next_due = finding.since + scene.config.max_age + 0.1 if finding.pending else None
    report = Report(
        cluster=evidence.cluster,
        subjects=(cluster,),
        incidents=memory.incidents,
        evidence_at=evidence.at,
        blind=True,
        next_due=next_due,
    )
    return report, memory


def _blindness(scene: Scene) -> Finding:
    evidence = scene.evidence
    earlier = scene.confirmed(evidence.cluster)
    since = evidence.at or (earlier[0].since if earlier else scene.now)
    if evidence.error:
        check, summary = "cluster-unreadable", f"The cluster cannot be read: {evidence.error.rstrip('.')}"
        step = Step("Try the same credentials by hand.", scene.kubectl("get", "deployments", "--all-namespaces"))
    else:
        last = f"since {iso(evidence.at)}" if evidence.at else "yet"
        check, summary = "evidence-stale", f"No worker has reported on the cluster {last}"
        step = Step("Check that a kubevitals worker runs, has a free slot, and can reach Redis and the database.")
    return Finding(
        subject=evidence.cluster,
        check=check,
        since=since,
        summary=summary if summary.endswith("?") else f"{summary}.",
        proof=(Proof("api", since, evidence.error or "the newest evidence is from this time"),),
        steps=(step,),
        restart=Restart.UNKNOWN,
        pending=not earlier and evidence.at is not None and scene.now - evidence.at <= scene.config.max_age,
    )
