"""The kinds that a controller has been seen to work on, and so would miss."""

from collections.abc import Mapping, Sequence

from msgspec import structs

from probes.evidence.objects import Progress
from probes.model import Use
from probes.state.replicas import Replicas
from probes.state.work import began_at


def uses_of(replicas: Replicas, owns: Sequence[str], worked_at: float, known: Mapping[str, Use]) -> dict[str, Use]:
    cluster, uses = replicas.cluster, {}
    own = {resource: use for resource, use in known.items() if use.controller == replicas.id}
    for resource in dict.fromkeys((*owns, *own)):
        use, progress = own.get(resource), cluster.evidence.progress.get(resource)
        if resource in owns and resource in cluster.crds and progress and progress.attended_at:
            use = Use(replicas.id, is_live=_is_live(replicas, progress, use))
        elif use:
            gone_at = _gone_at(replicas, resource, use)
            has_worked_on = bool(gone_at and (use.has_worked_on or worked_at > gone_at))
            use = structs.replace(use, gone_at=gone_at, has_worked_on=has_worked_on)
        if use and _is_wanted(replicas, resource, use):
            uses[resource] = use
    return uses


def _is_live(replicas: Replicas, progress: Progress, before: Use | None) -> bool:
    if replicas.cluster.crds[progress.resource].metadata.deletion_timestamp and before:
        return before.is_live
    return progress.total > 0 and progress.attended_at >= began_at(replicas)


def _gone_at(replicas: Replicas, resource: str, use: Use) -> float | None:
    cluster, (plural, _, group) = replicas.cluster, resource.partition(".")
    if not (discovery := cluster.evidence.discovery):
        return use.gone_at
    return None if resource in cluster.crds or discovery.find(group, resource=plural) else use.gone_at or cluster.now


def _is_wanted(replicas: Replicas, resource: str, use: Use) -> bool:
    """Until its role drops the kind, or it works without it. Other work makes up for lost objects only in time."""
    cluster, seen = replicas.cluster, replicas.seen
    # A wildcard never drops a kind, so only its objects show that it is wanted.
    has_wildcard = seen.may_own_anything or resource.partition(".")[2] in seen.manages
    if resource not in seen.watches and not (has_wildcard and use.is_live):
        return False
    is_recent = cluster.now - (use.gone_at or 0) <= cluster.config.thresholds.proof_age
    return not use.has_worked_on or (use.is_live and is_recent)
