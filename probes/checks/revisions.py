"""duplicate-revisions: the trace that a controller leaves when it works before its caches have synced."""

from collections.abc import Iterator, Sequence

from probes.checks.context.cluster import ClusterContext
from probes.model import Finding, Proof, Restart, Status, Step, Subject
from probes.text import some


def subjects(cluster: ClusterContext, controllers: Sequence[Subject]) -> Iterator[Subject]:
    blind_to_revisions = tuple(
        finding.id
        for controller in controllers
        for finding in controller.findings
        if finding.check == "cache-partial" and any("controllerrevision" in p.text.lower() for p in finding.proof)
    )
    for found in cluster.evidence.duplicates:
        name = f"{found.owner}:{found.owner_kind.lower()}"
        listing = cluster.kubectl("-n", found.namespace, "get", "controllerrevisions", *found.revisions[:20])
        finding = Finding(
            subject=cluster.id_of("workload", name, found.namespace),
            check="duplicate-revisions",
            severity="warning",
            since=found.newest_at,
            summary=f"{len(found.revisions)} of its ControllerRevisions repeat the same data: "
            "a controller worked before its cache had synced.",
            proof=(Proof("api", found.newest_at, f"equal data in {some(found.revisions)}"),),
            steps=(
                Step("Mend or upgrade the controller that made them, so that it waits for all of its caches."),
                Step("Then delete the copies that neither its status nor its pods name.", listing),
            ),
            restart=Restart.HARMS,
            restart_reason="Each start of its controller can add another copy, and roll its pods.",
            caused_by=blind_to_revisions,
        )
        yield Subject(
            cluster=cluster.evidence.cluster,
            kind="workload",
            namespace=found.namespace,
            name=name,
            status=Status.UNVERIFIED,
            summary="Only its revisions are watched.",
            findings=(finding,),
            labels=cluster.labels(found.namespace, {}),
        )
