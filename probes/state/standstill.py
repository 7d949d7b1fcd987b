"""Attempts that hang. They have failed too, and say so only at their timeout, if they have one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from probes.evidence.objects import Objects, Unready, merged
from probes.failures import is_timeout
from probes.state.cluster import Cluster
from probes.state.containers import Container, is_held, is_jammed
from probes.state.population import together
from probes.state.spread import is_shared
from probes.state.work import FEW, Work, is_most


class Standstill(NamedTuple):
    """Several tenants' objects that were ready have been taken up, and no reconcile has succeeded since."""

    work: Work
    objects: Objects
    since: float
    holds_workers: bool  # otherwise it may be a new container, or they may only be waiting for their pods

    @property
    def error(self) -> str:
        """Of the attempt that timed out last, if any has."""
        failed = {one.name for each in self.work.failed for one in each.some}
        return next((each.text for each in reversed(self.objects.some) if each.name in failed), "")


def standstills_of(cluster: Cluster, works: Sequence[Work]) -> list[Standstill]:
    hit = [work for work in works if work.queues and _stopped(cluster, work, works)]
    if (by_kind := [found for work in hit if (found := _standstill(cluster, work))]) or len(hit) < 2:
        return by_kind
    whole = together(works, hit, tuple(each for work in hit for each in work.unready))
    return list(filter(None, [_standstill(cluster, whole)]))


def may_await_a_rollout(cluster: Cluster, container: Container, has_errors: bool) -> bool:
    """A reconcile that waits keeps asking the API server, or logs its progress. One that hangs does neither."""
    metrics, log = container.metrics, container.log
    may_poll = (
        not (metrics and metrics.requests) or metrics.at - (metrics.load.read_api_at or 0) < cluster.config.max_age
    )
    return may_poll or not (log and (has_errors or log.last_line_at < cluster.lately))


def _taken_up(work: Work) -> list[Unready]:
    return [each for each in work.unready if each.was_ready and not each.has_failed]


def _stopped(cluster: Cluster, work: Work, among: Sequence[Work]) -> list[Unready]:
    """Timeouts differ, so some attempts fail while others still hang."""
    hanging = (group.since for each in among for group in _taken_up(each))
    began = min(hanging, default=math.inf) - cluster.config.max_age
    failed = (
        each.where(lambda one: one.since > began and is_timeout(one.text)) for each in work.failed if each.had_worked
    )
    return [*_taken_up(work), *filter(None, failed)]


def _standstill(cluster: Cluster, work: Work) -> Standstill | None:
    if not (objects := merged(_stopped(cluster, work, [work]))):
        return None
    since = max(objects.since, work.progress.succeeded_at, *(queue.succeeded_after or 0 for queue in work.queues))
    if since >= cluster.lately or not is_shared(work, objects, work.home):
        return None
    queues = [queue for queue in work.queues if is_held(cluster, queue)]
    began = cluster.now - max((queue.longest for queue in queues), default=0)
    held = objects.where(lambda each: each.latest >= began - cluster.config.max_age)
    is_wide = held.count >= FEW or is_most(held.count, [work], [work]) or any(is_jammed(cluster, q) for q in queues)
    if queues and is_wide and is_shared(work, held, work.home):
        return Standstill(work, held, max(since, began), holds_workers=True)
    return Standstill(work, objects, since, holds_workers=False)
