"""Leases whose holder names no pod. A candidate's log and metrics say which Lease it runs for."""

from collections.abc import Mapping, Sequence

from msgspec import structs

from probes.evidence import ControllerEvidence, LeaseEvidence, PodEvidence


def with_named_leases(
    seen: ControllerEvidence, unowned: Mapping[str, LeaseEvidence], before: Sequence[str]
) -> ControllerEvidence:
    """Only of its own namespace, since a pod may say anything. Between two containers, it keeps those from `before`."""
    beside = f"{seen.workload.metadata.namespace}/"
    keys = {log.standing_for for pod in seen.pods for log in (pod.log, pod.previous_log) if log}
    keys |= {beside + name for pod in seen.pods if pod.metrics for name in pod.metrics.elections}
    if not any(pod.metrics or (pod.log and pod.log.last_line_at) for pod in seen.pods):
        keys.update(before)
    named = (unowned[key] for key in sorted(keys) if key.startswith(beside) and key in unowned)
    leases = [
        structs.replace(each, holder_pod=_winner(seen.pods) if each.lease.spec.holder_identity else "")
        for each in named
    ]
    return structs.replace(seen, leases=(*seen.leases, *leases)) if leases else seen


def _winner(pods: Sequence[PodEvidence]) -> str:
    """The one that says so; or, since a log may have been rotated, the only one that does not say that it waits."""
    running = [(pod.pod.metadata.name, _says_it_leads(pod)) for pod in pods if pod.started_at is not None]
    winners = [name for name, leads in running if leads] or [name for name, leads in running if leads is None]
    return winners[0] if len(winners) == 1 else ""


def _says_it_leads(pod: PodEvidence) -> bool | None:
    if pod.metrics and pod.metrics.leader is not None:
        return pod.metrics.leader
    return not pod.log.standing_by if pod.log and (pod.log.standing_by or pod.log.leading_since) else None
