"""Every check, with its default hold in seconds. docs/checks.md has a section for each."""

HOLDS: dict[str, float | None] = {
    "cache-not-synced": 15,
    "cache-stale": 15,
    "cache-partial": 300,
    "queue-backlog": 300,
    "hot-loop": 300,
    "reconcile-failing": 300,
    "reconcile-hung": 600,
    "writes-refused": 30,
    "leader-missing": None,  # twice the Lease's duration
    "workload-down": 15,
    "rollout-stuck": 15,
    "mapper-stale": 15,
    "startup-deadlock": 15,
    "webhook-unreachable": 15,
    "webhook-orphaned": 15,
    "webhook-certificate": 15,
    "webhook-risky": 0,
    "conversion-failed": 15,
    "crd-unhealthy": 15,
    "discovery-failed": 30,
    "duplicate-revisions": 0,
}
# These explain a symptom, and take its severity and hold.
CAUSES = (
    "kind-missing",
    "forbidden",
    "unauthorized",
    "undecodable",
    "apiserver-unreachable",
    "dependency-missing",
    "webhook-server-stuck",
)
# These make a cluster unknown, and cannot be tuned or accepted.
BLINDNESS = ("cluster-unreadable", "evidence-stale")
CHECKS = (*HOLDS, *CAUSES, *BLINDNESS)
