"""One worker's watch over one cluster, from its claim until it is stopped or disowned."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

from django.conf import settings
from django.db import transaction
from msgspec import structs

from dashboard import models
from dashboard.store import activity, changes, ownership, shared_clock
from dashboard.store.recording import Recorder, stored_memory
from probes.clock import steady
from probes.judge.ageing import last_seen, rewound
from probes.kube.targets import Target
from probes.model import Memory, Report, Status
from probes.sources.pacer import Pacer
from probes.watcher import Watcher

log = logging.getLogger(__name__)

_RENEW_AFTER = 1.2  # intervals; a report is due every one and renews the claim too, and the claim lapses after two
_SAMPLE_AFTER = 0.9  # intervals between the charts' samples; a report that comes a little early must not skip one


def _memory_of(row: models.Cluster) -> Memory:
    return rewound(stored_memory(row), time.time())


class ClusterWatch:
    _claimed: models.Cluster

    def __init__(
        self, target: Target, worker: str, in_database: Callable[..., Any], earlier: Sequence[asyncio.Task[None]] = ()
    ) -> None:
        """`earlier` are this worker's watches over the same cluster, under settings that are outdated."""
        self._name, self._worker, self._in_database, self._earlier = target.name, worker, in_database, earlier
        self._watcher = Watcher(target, settings.CONFIG)
        self._recorder: Recorder | None = None
        self._renewed_at = self._sampled_at = 0.0
        self._recorded_evidence: float | None = None
        self._logged_blindness = ""
        self._lost, self._claiming = False, asyncio.Lock()
        self._steps = shared_clock.Steps()

    async def run(self, first_looks: Pacer) -> None:
        """While another watch still holds the cluster, this one has its first look, and only then takes over."""
        async with self._watcher:
            if not await self._may_go_on():
                return
            watching = asyncio.create_task(self._watch(first_looks))
            try:
                while not (await asyncio.wait([watching], timeout=settings.CONFIG.interval / 4))[0]:
                    if not await self._may_go_on():
                        return
                watching.result()
            finally:
                watching.cancel()
                if self._renewed_at:
                    await self._in_database(ownership.release, self._claimed)

    async def _claim(self, is_ready: bool = False) -> bool:
        async with self._claiming:
            if not self._renewed_at and (
                row := await self._in_database(ownership.claim, self._name, self._worker, is_ready)
            ):
                log.info("watching %s", self._name)
                self._claimed, self._renewed_at, self._sampled_at = row, steady(), steady()
                seen_at = last_seen(row.evidence_at, settings.CONFIG, shared_clock.now())
                self._watcher.resume(_memory_of(row), seen_at and seen_at - shared_clock.ahead(), was_watched=is_ready)
                for watch in self._earlier:
                    watch.cancel()
        return bool(self._renewed_at)

    async def _may_go_on(self) -> bool:
        """Reports renew the claim. This covers the time in which a slow cluster gives none."""
        if self._steps.seen():
            log.warning("%s: the clock jumped, so the watch restarts", self._name)
            return False
        if not self._renewed_at:
            is_claimed = await self._claim()
            return is_claimed or await self._in_database(ownership.is_on_offer, self._name, self._worker) is not False
        if self._lost or steady() - self._renewed_at > settings.CONFIG.claim_lifetime:
            return False
        if steady() - self._renewed_at > _RENEW_AFTER * settings.CONFIG.interval:
            await self._in_database(self._renew)
        return True

    async def _watch(self, first_looks: Pacer) -> None:
        await first_looks.wait()
        async for report in self._watcher.reports():
            if not self._renewed_at:
                # This report was judged without the open findings, so the next is the first to be written.
                may_replace = self._earlier or not report.blind  # another worker may reach what this one cannot
                if may_replace and self._watcher.is_up_to_speed and await self._claim(is_ready=True):
                    self._watcher.wake()
                continue
            self._log_blindness(report)
            moved_on = report.evidence_at != self._recorded_evidence
            worth_writing = moved_on or not self._recorder or self._recorder.is_news(report)
            if worth_writing and await self._in_database(self._record, report, is_report=True):
                await changes.publish()
            if not report.blind and steady() - self._sampled_at > _SAMPLE_AFTER * settings.CONFIG.interval:
                self._sampled_at = steady()
                await asyncio.to_thread(activity.append, self._watcher.evidence, report)

    def _renew(self) -> bool:
        try:
            ownership.renew(self._claimed)
        except ownership.Disowned:
            self._lost = True
            return False
        transaction.on_commit(lambda: setattr(self, "_renewed_at", steady()))
        return True

    @transaction.atomic
    def _record(self, report: Report) -> bool:
        if self._steps.seen() or not self._renew():
            return False
        row = models.Cluster.objects.defer("memory").get(name=self._claimed.name)
        if row.revision != (self._recorder or self._claimed).revision:
            # The keeper has recorded that our evidence came late. Go on from what it wrote.
            self._recorder, self._watcher.memory = Recorder(row), _memory_of(row)
            return False
        self._recorder = self._recorder or Recorder(row)
        shared = structs.replace(report, evidence_at=report.evidence_at and report.evidence_at + shared_clock.ahead())
        changed = self._recorder.record(shared, self._watcher.memory, self._watcher.evidence.error)
        transaction.on_commit(lambda: setattr(self, "_recorded_evidence", report.evidence_at))
        return changed

    def _log_blindness(self, report: Report) -> None:
        cluster = report.subjects[0]
        blindness = cluster.summary if cluster.status == Status.UNKNOWN else ""
        if blindness != self._logged_blindness:
            log.log(
                logging.ERROR if blindness else logging.INFO,
                "%s: %s",
                cluster.id,
                blindness or "The cluster can be read again.",
            )
        self._logged_blindness = blindness
