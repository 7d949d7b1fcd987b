"""Whether the cluster itself can be seen: cluster-unreadable and evidence-stale."""

from msgspec import structs

from probes.catalogue import BLINDNESS
from probes.checks.context.cluster import ClusterContext
from probes.evidence import Evidence
from probes.judge import incidents
from probes.model import Finding, Memory, Proof, Report, Restart, Status, Step, Subject, unseen
from probes.text import iso


def cluster_subject(evidence: Evidence) -> Subject:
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


def blind_report(cluster: ClusterContext) -> tuple[Report, Memory]:
    """Speaks of the cluster alone. What was known of the rest is neither confirmed nor ended."""
    evidence, memory, now = cluster.evidence, cluster.memory, cluster.now
    finding = _finding(cluster)
    own_subject = structs.replace(cluster_subject(evidence), findings=(finding,), witnesses=())
    if not finding.pending:
        own_subject = structs.replace(unseen(own_subject), summary=finding.summary)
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
    next_due = finding.since + cluster.config.max_age + 0.1 if finding.pending else None
    report = Report(
        cluster=evidence.cluster,
        subjects=(own_subject,),
        incidents=memory.incidents,
        evidence_at=evidence.at,
        blind=True,
        next_due=next_due,
    )
    return report, memory


def _finding(cluster: ClusterContext) -> Finding:
    evidence = cluster.evidence
    earlier = cluster.confirmed(evidence.cluster)
    since = evidence.at or (earlier[0].since if earlier else cluster.now)
    if evidence.error:
        check, summary = "cluster-unreadable", f"The cluster cannot be read: {evidence.error.rstrip('.')}"
        step = Step("Try the same credentials by hand.", cluster.kubectl("get", "deployments", "--all-namespaces"))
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
        pending=not earlier and evidence.at is not None and cluster.now - evidence.at <= cluster.config.max_age,
    )
