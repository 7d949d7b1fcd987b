"""The worker's side: each cluster is one long-running Celery task."""

import asyncio
import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvloop
from django.conf import settings
from django.db import transaction

from dashboard import models
from dashboard.celery import WATCH, app
from dashboard.store import activity, changes, ownership
from dashboard.store.outages import outlasting_outages
from dashboard.store.recording import Recorder, stored_memory
from probes.collect.pacer import Pacer
from probes.kube.targets import Target
from probes.model import Report, Status
from probes.watcher import Watcher

log = logging.getLogger(__name__)


class ClusterWatch:
    """One worker's watch over one cluster, from its claim until it is stopped or disowned."""

    def __init__(self, target: Target, claimed: models.Cluster, in_database: Callable[..., Any]) -> None:
        self._claimed, self._in_database = claimed, in_database
        self._watcher = Watcher(target, settings.CONFIG, stored_memory(claimed), claimed.evidence_at)
        self._recorder: Recorder | None = None
        self._renewed_at = self._sampled_at = claimed.renewed_at
        self._recorded_evidence: float | None = None
        self._complaint = ""
        self._lost = False

    async def run(self, first_looks: Pacer) -> None:
        async with self._watcher:
            watching = asyncio.create_task(self._watch(first_looks))
            try:
                # Reports renew the claim. This covers the time in which a slow cluster gives none.
                while not (await asyncio.wait([watching], timeout=settings.CONFIG.interval / 4))[0]:
                    if self._lost or self._renewed_at < ownership.lapse():
                        return
                    if time.time() - self._renewed_at > 1.2 * settings.CONFIG.interval:
                        await self._in_database(self._renew)
                watching.result()
            finally:
                watching.cancel()
                await self._in_database(ownership.release, self._claimed)

    async def _watch(self, first_looks: Pacer) -> None:
        await first_looks.wait()
        async for report in self._watcher.reports():
            self._tell_of_blindness(report)
            moved_on = report.evidence_at != self._recorded_evidence
            worth_writing = moved_on or not self._recorder or self._recorder.is_news(report)
            if worth_writing and await self._in_database(self._record, report):
                await changes.publish()
            if not report.blind and time.time() - self._sampled_at > 0.9 * settings.CONFIG.interval:
                self._sampled_at = time.time()
                await asyncio.to_thread(activity.append, self._watcher.evidence)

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

    def _tell_of_blindness(self, report: Report) -> None:
        cluster = report.subjects[0]
        complaint = cluster.summary if cluster.status == Status.UNKNOWN else ""
        if complaint != self._complaint:
            log.log(
                logging.ERROR if complaint else logging.INFO, "%s: %s", cluster.id, complaint or "It is read again."
            )
        self._complaint = complaint


def _log_unless_about_a_connection(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """uvloop logs a traceback for each TLS connection that closes under it. The request has its own error."""
    if "transport" not in context:
        loop.default_exception_handler(context)


class WatchLoop:
    """Runs every watch of this worker on one event loop. A task's thread only waits for its watch to end."""

    def __init__(self, targets: list[Target], heartbeat: Path) -> None:
        self._targets = {target.name: target for target in targets}
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._database = ThreadPoolExecutor(2, "database")
        self._watches: set[asyncio.Task[Any]] = set()
        self._stopping = False
        self._first_looks = Pacer()
        self._loop = uvloop.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(128))  # a hung exec plugin occupies one
        self._loop.set_exception_handler(_log_unless_about_a_connection)
        self._beating = self._loop.create_task(self._beat(heartbeat))
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        app.task(name=WATCH, typing=False)(self.watch)

    def watch(self, name: str) -> None:
        with suppress(CancelledError):
            asyncio.run_coroutine_threadsafe(self._claim_and_watch(name), self._loop).result()

    def stop(self) -> None:
        self._stopping = True
        self._loop.call_soon_threadsafe(lambda: [watch.cancel() for watch in self._watches])

    async def _claim_and_watch(self, name: str) -> None:
        if name not in self._targets:
            log.error("%s is not among this worker's clusters; give web and workers the same configuration", name)
        elif (claimed := await self._in_database(ownership.claim, name, self._name)) and not self._stopping:
            log.info("watching %s", name)
            watch = asyncio.create_task(
                ClusterWatch(self._targets[name], claimed, self._in_database).run(self._first_looks)
            )
            self._watches.add(watch)
            watch.add_done_callback(self._watches.discard)
            await watch

    async def _in_database(self, work: Callable[..., Any], *arguments: object) -> Any:
        """None if the database is away."""

        def attempt() -> Any:
            with outlasting_outages("write to the database"):
                return work(*arguments)

        return await self._loop.run_in_executor(self._database, attempt)

    async def _beat(self, heartbeat: Path) -> None:
        while True:
            with suppress(OSError):
                heartbeat.touch()
            await asyncio.sleep(settings.CONFIG.interval / 2)
