"""The steps for each check's findings. A check that has no entry here gets the step to read its controller's log."""

from collections.abc import Callable, Iterable
from typing import Any

from probes.checks import (
    apis,
    caches,
    canary,
    causes,
    churn,
    errors,
    identity,
    leader,
    life,
    load,
    objects,
    queues,
    results,
    revisions,
    rights,
    webhook_calls,
    webhooks,
    workload,
    writers,
)
from probes.checks.answers import Check, Firing
from probes.config.profile import OwnCheck
from probes.model import Step
from probes.remedies import for_causes, for_controllers, for_extensions
from probes.remedies.steps import by_hand
from probes.state.controller import Controller
from probes.state.subject import SubjectState

REMEDIES: dict[Check, Callable[[Any, Firing], Iterable[Step]]] = {
    caches.not_synced: for_controllers.unsynced,
    caches.stale: for_controllers.stalled,
    objects.unattended: for_controllers.stalled,
    objects.overdue: for_controllers.stalled,
    objects.deletion_stuck: for_controllers.stuck_deletion,
    results.failing: for_controllers.failing_objects,
    canary.unanswered: for_controllers.silent_canary,
    leader.missing: for_controllers.no_leader,
    workload.down: for_controllers.pods_down,
    workload.rollout_stuck: for_controllers.stuck_rollout,
    life.restarting: for_controllers.restarting,
    errors.recurring: for_controllers.recurring_error,
    load.lagging: for_controllers.lagging,
    load.throttled: for_controllers.throttled,
    load.requests_slow: for_controllers.slow_requests,
    load.memory_short: for_controllers.more_memory,
    queues.hung: for_controllers.hung,
    queues.backlog: for_controllers.backlog,
    churn.hot_loop: for_controllers.hot_loop,
    rights.writes_refused: for_controllers.refused_writes,
    rights.revoked: for_causes.lost_rights,
    causes.forbidden: for_causes.refused,
    causes.kind_missing: for_causes.missing_kind,
    causes.undecodable: for_causes.undecodable,
    causes.unauthorized: for_causes.rejected_credential,
    causes.unreachable: for_causes.cut_off,
    causes.dependency_missing: for_causes.missing_dependency,
    webhooks.unreachable: for_extensions.broken_webhook,
    webhooks.orphaned: for_extensions.broken_webhook,
    webhooks.server_stuck: for_extensions.stuck_server,
    webhooks.certificate: for_extensions.bad_certificate,
    webhook_calls.failing: for_extensions.failing_calls,
    webhook_calls.slow: for_extensions.slow_calls,
    webhook_calls.risky: for_extensions.risky_webhook,
    apis.conversion_failed: for_extensions.broken_conversion,
    apis.crd_unhealthy: for_extensions.unhealthy_crd,
    apis.discovery_failed: for_extensions.dead_api,
    revisions.duplicates: for_extensions.duplicate_revisions,
    writers.fighting: for_extensions.fight,
    identity.changed: for_extensions.another_cluster,
}


def steps_for(check: Check, subject: SubjectState, found: Firing) -> tuple[Step, ...]:
    if isinstance(found.detail, OwnCheck) and found.detail.remedy:
        return (by_hand(found.detail.remedy),)
    if remedy := REMEDIES.get(check):
        return tuple(remedy(subject, found))
    return tuple(for_controllers.its_log(subject, found)) if isinstance(subject, Controller) else ()
