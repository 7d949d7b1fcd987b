"""One worker's watch over one cluster, from its claim until it is stopped or disowned."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db import transaction

from dashboard import models
from dashboard.store import activity, changes, ownership
from dashboard.store.recording import Recorder, stored_memory
from probes.collect.pacer import Pacer
from probes.kube.targets import Target
from probes.model import Report, Status
from probes.watcher import Watcher

log = logging.getLogger(__name__)

_RENEW_AFTER = 1.2  # intervals; a report is due every one and renews the claim too, and the claim lapses after two
_SAMPLE_AFTER = 0.9  # intervals between the charts' samples; a report that comes a little early must not skip one


class ClusterWatch:
    def __init__(self, target: Target, claimed: models.Cluster, in_database: Callable[..., Any]) -> None:
        self._claimed, self._in_database = claimed, in_database
        self._watcher = Watcher(target, settings.CONFIG, stored_memory(claimed), claimed.evidence_at)
        self._recorder: Recorder | None = None
        self._renewed_at = self._sampled_at = claimed.renewed_at
        self._recorded_evidence: float | None = None
        self._logged_blindness = ""
        self._lost = False

    async def run(self, first_looks: Pacer) -> None:
        async with self._watcher:
            watching = asyncio.create_task(self._watch(first_looks))
            try:
                # Reports renew the claim. This covers the time in which a slow cluster gives none.
                while not (await asyncio.wait([watching], timeout=settings.CONFIG.interval / 4))[0]:
                    if self._lost or self._renewed_at < ownership.lapse():
                        return
                    if time.time() - self._renewed_at > _RENEW_AFTER * settings.CONFIG.interval:
                        await self._in_database(self._renew)
                watching.result()
            finally:
                watching.cancel()
                await self._in_database(ownership.release, self._claimed)

    async def _watch(self, first_looks: Pacer) -> None:
        await first_looks.wait()
        async for report in self._watcher.reports():
            self._log_blindness(report)
            moved_on = report.evidence_at != self._recorded_evidence
            worth_writing = moved_on or not self._recorder or self._recorder.is_news(report)
            if worth_writing and await self._in_database(self._record, report):
                await changes.publish()
            if not report.blind and time.time() - self._sampled_at > _SAMPLE_AFTER * settings.CONFIG.interval:
                self._sampled_at = time.time()
                await asyncio.to_thread(activity.append, self._watcher.evidence, report.subjects)

    def _renew(self) -> bool:
        try:
            ownership.renew(self._claimed)
        except ownership.Disowned:
            self._lost = True
            return False
        transaction.on_commit(lambda: setattr(self, "_renewed_at", time.time()))
        return True

    @transaction.atomic
    def _record(self, report: Report) -> bool:
        if not self._renew():
            return False
        row = models.Cluster.objects.defer("memory").get(name=self._claimed.name)
        if row.revision != (self._recorder or self._claimed).revision:
            # The keeper has recorded that our evidence came late. Go on from what it wrote.
            self._recorder, self._watcher.memory = Recorder(row), stored_memory(row)
            return False
        self._recorder = self._recorder or Recorder(row)
        changed = self._recorder.record(report, self._watcher.memory, self._watcher.evidence.error)
        transaction.on_commit(lambda: setattr(self, "_recorded_evidence", report.evidence_at))
        return changed

    def _log_blindness(self, report: Report) -> None:
        cluster = report.subjects[0]
        blindness = cluster.summary if cluster.status == Status.UNKNOWN else ""
        if blindness != self._logged_blindness:
            log.log(
                logging.ERROR if blindness else logging.INFO, "%s: %s", cluster.id, blindness or "It is read again."
            )
        self._logged_blindness = blindness
