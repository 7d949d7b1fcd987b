"""Every check. Each asks one question of a subject's state, and reads no finding."""

from probes.checks import (
    apis,
    caches,
    canary,
    causes,
    churn,
    custom,
    diagnoses,
    errors,
    identity,
    leader,
    life,
    load,
    mapper,
    objects,
    queues,
    results,
    revisions,
    rights,
    unexplained,
    webhook_calls,
    webhooks,
    workload,
    writers,
)
from probes.checks.answers import Check
from probes.model import CUSTOM, Role

CHECKS: dict[str, Check] = {
    check.id: check
    for check in (
        *(caches.not_synced, caches.stale, caches.partial, mapper.stale),
        *(workload.down, workload.rollout_stuck, leader.missing, rights.revoked, rights.writes_refused),
        *(queues.hung, queues.failing, queues.backlog, churn.hot_loop, writers.fighting),
        *(life.restarting, errors.recurring, load.lagging, load.throttled, load.requests_slow, load.memory_short),
        *(objects.unattended, objects.overdue, objects.deletion_stuck, results.failing, canary.unanswered),
        *(causes.kind_missing, causes.forbidden, causes.unauthorized, causes.undecodable),
        *(causes.unreachable, causes.dependency_missing, unexplained.process_hung, webhooks.server_stuck),
        *(webhooks.unreachable, webhooks.orphaned, webhooks.certificate),
        *(webhook_calls.failing, webhook_calls.slow, webhook_calls.risky),
        *(apis.conversion_failed, apis.crd_unhealthy, apis.discovery_failed, revisions.duplicates, identity.changed),
        *(diagnoses.startup_deadlock, diagnoses.node_lost, diagnoses.remedy_unfinished),
        *(diagnoses.cluster_unreadable, diagnoses.evidence_stale),
    )
}


def check_of(name: str) -> Check:
    return custom.declared(name) if name.startswith(CUSTOM) else CHECKS[name]


def role_of(name: str) -> Role | None:
    """None for one that only a later release knows."""
    return check_of(name).role if name.startswith(CUSTOM) or name in CHECKS else None
