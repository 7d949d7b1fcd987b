"""Runs every watch of this worker on one event loop. A task's thread only waits for its watch to end."""

import asyncio
import logging
import os
import socket
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvloop
from django.conf import settings

from dashboard.store import ownership
from dashboard.store.outages import outlasting_outages
from dashboard.worker.cluster_watch import ClusterWatch
from probes.collect.pacer import Pacer
from probes.kube.targets import Target

log = logging.getLogger(__name__)


def _log_unless_about_a_connection(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """uvloop logs a traceback for each TLS connection that closes under it. The request has its own error."""
    if "transport" not in context:
        loop.default_exception_handler(context)


class WatchLoop:
    def __init__(self) -> None:
        self._targets: dict[str, Target] = {}
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._database = ThreadPoolExecutor(2, "database")
        self._watches: set[asyncio.Task[Any]] = set()
        self._stopping = False
        self._first_looks = Pacer()

    def start(self, targets: list[Target], heartbeat: Path) -> None:
        self._targets = {target.name: target for target in targets}
        self._loop = uvloop.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(128))  # a hung exec plugin occupies one
        self._loop.set_exception_handler(_log_unless_about_a_connection)
        self._beating = self._loop.create_task(self._beat(heartbeat))
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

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


watch_loop = WatchLoop()
