"""Attempts that hang. They have failed too, and say so only at their timeout, if they have one."""

from collections.abc import Sequence
from typing import NamedTuple

from probes.evidence.objects import Unready, merged
from probes.parse.pace import SLOWER
from probes.state.cluster import Cluster
from probes.state.containers import is_jammed
from probes.state.population import together
from probes.state.tenants import spans_tenants
from probes.state.work import Work, is_most


class Standstill(NamedTuple):
    """Several tenants' objects that were ready have been taken up, and no reconcile has succeeded since."""

    work: Work
    hit: Sequence[Unready]
    since: float
    hangs: bool  # a worker shows it; otherwise they may only be waiting for their pods


def standstills_of(cluster: Cluster, works: Sequence[Work]) -> list[Standstill]:
    hit = [work for work in works if work.queues and _taken_up(work)]
    if (by_kind := [found for work in hit if (found := _standstill(cluster, work))]) or len(hit) < 2:
        return by_kind
    whole = together(works, hit, tuple(each for work in hit for each in work.unready))
    return list(filter(None, [_standstill(cluster, whole)]))


def _taken_up(work: Work) -> list[Unready]:
    return [each for each in work.unready if each.was_ready and not each.has_failed]


def _standstill(cluster: Cluster, work: Work) -> Standstill | None:
    objects = merged(hit := _taken_up(work))
    since = max(objects.since, work.progress.succeeded_at, *(queue.succeeded_after or 0 for queue in work.queues))
    if since >= cluster.lately or not spans_tenants(each.name for each in objects.some):
        return None
    slow = cluster.config.thresholds.slow_reconcile
    hung = [queue for queue in work.queues if queue.longest >= max(slow, SLOWER * queue.pace.typical)]
    waiting = sum(each.count for each in (*work.failed, *(each.objects for each in work.owed)))
    if not (is_most(objects.count + waiting, [work], [work]) or any(is_jammed(cluster, each) for each in hung)):
        return None
    return Standstill(work, hit, max(since, cluster.now - max((each.longest for each in hung), default=0)), bool(hung))
