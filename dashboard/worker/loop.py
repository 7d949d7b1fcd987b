"""Runs every watch of this worker on one event loop. A task's thread only waits for its watch to end."""

import asyncio
import gc
import logging
import os
import socket
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import uvloop
from django.conf import settings
from redis import RedisError

from dashboard.store import activity, ownership, shared_clock
from dashboard.store.outages import outlasting_outages
from dashboard.worker.cluster_watch import ClusterWatch
from probes.config import FIRST_LOOK_INTERVALS, Config
from probes.kube.targets import Target
from probes.sources.pacer import Pacer

log = logging.getLogger(__name__)
HAND_OVER_INTERVALS = FIRST_LOOK_INTERVALS + 2
_COLLECT_EVERY = 120  # seconds
Order = tuple[Target, dict[str, Any]]  # a cluster, and the engine's settings


def _log_unless_about_a_connection(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """uvloop logs a traceback for each TLS connection that closes under it. The request has its own error."""
    if "transport" not in context:
        loop.default_exception_handler(context)


def _collect_garbage(loop: asyncio.AbstractEventLoop) -> None:
    """aiohttp keeps the error of a connection that was cut, and its traceback leads back to the connection.

    For a port-forward that cycle holds uvloop's 256 KiB TLS buffer. Python collects by the number of objects, not by
    their size, so these would pile up.
    """
    gc.collect()
    loop.call_later(_COLLECT_EVERY, _collect_garbage, loop)


class WatchLoop:
    def __init__(self) -> None:
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self._orders: dict[str, Order] = {}
        # A claim must not lapse while it waits behind a hundred clusters' reports.
        self._for_claims, self._for_reports = ThreadPoolExecutor(2, "claims"), ThreadPoolExecutor(2, "reports")
        self._watches: dict[str, asyncio.Task[Any]] = {}
        self._reconfigured = asyncio.Event()
        self._first_looks = Pacer(lambda: self._loop.run_in_executor(self._for_reports, lambda: None))
        self._unknown: set[str] = set()

    def start(self, targets: list[Target], capacity: int, on_heartbeat: Callable[[], None]) -> None:
        self._capacity, self._on_heartbeat = capacity, on_heartbeat
        self._take_orders(targets)
        self._loop = uvloop.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(128))  # a hung exec plugin occupies one
        self._loop.set_exception_handler(_log_unless_about_a_connection)
        self._loop.call_later(_COLLECT_EVERY, _collect_garbage, self._loop)
        self._beating = self._loop.create_task(self._beat())
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def watch(self, name: str) -> None:
        with suppress(CancelledError):
            asyncio.run_coroutine_threadsafe(self._accept(name), self._loop).result()

    def reconfigure(self, targets: list[Target]) -> bool:
        self._loop.call_soon_threadsafe(self._take_orders, targets)
        return True

    def stop(self) -> None:
        self._capacity = 0
        asyncio.run_coroutine_threadsafe(self._hand_over(), self._loop)

    def _take_orders(self, targets: list[Target]) -> None:
        engine = {name: getattr(settings.CONFIG, name) for name in Config.model_fields.keys() - {"clusters"}}
        self._orders = {target.name: (target, engine) for target in targets}
        self._reconfigured, event = asyncio.Event(), self._reconfigured
        event.set()

    async def _accept(self, name: str) -> None:
        if name not in self._orders and name not in self._unknown:
            self._unknown.add(name)
            log.error("%s is not among this worker's clusters; give web and workers the same configuration", name)
        if name in self._orders and name not in self._watches and self._capacity:
            self._watches[name] = asyncio.create_task(self._keep(name))
            try:
                await self._watches[name]
            finally:
                del self._watches[name]

    async def _keep(self, name: str) -> None:
        """When its settings change, a new watch takes over from the old one, as another worker's would."""
        order, watches = None, list[asyncio.Task[None]]()
        if name not in self._orders:
            return
        try:
            while not (watches and watches[-1].done()):
                # A cluster that has left the file is watched until the web, which may reload later, lets it go.
                if name in self._orders and order != self._orders[name]:
                    order = self._orders[name]
                    watch = ClusterWatch(order[0], self.name, self._in_database, watches)
                    watches = [
                        *(each for each in watches if not each.done()),
                        asyncio.create_task(watch.run(self._first_looks)),
                    ]
                news = asyncio.create_task(self._reconfigured.wait())
                await asyncio.wait([watches[-1], news], return_when=asyncio.FIRST_COMPLETED)
                news.cancel()
            watches[-1].result()
        finally:
            for each in watches:
                each.cancel()
            await asyncio.gather(*watches, return_exceptions=True)

    async def _hand_over(self) -> None:
        """It goes on reporting until other workers have taken its clusters, if there are any with room."""
        with suppress(TimeoutError):
            async with asyncio.timeout(HAND_OVER_INTERVALS * settings.CONFIG.interval):
                await self._in_database(ownership.report_for_duty, self.name, 0)
                while await self._in_database(ownership.has_heirs, self.name):
                    await asyncio.sleep(settings.CONFIG.interval / 10)
        for watch in self._watches.values():
            watch.cancel()

    async def _in_database(self, work: Callable[..., Any], *arguments: object, is_report: bool = False) -> Any:
        """None if the database is away."""

        def attempt() -> Any:
            with outlasting_outages("write to the database"):
                return work(*arguments)

        return await self._loop.run_in_executor(self._for_reports if is_report else self._for_claims, attempt)

    async def _beat(self) -> None:
        """Without Redis it can take no cluster. It is worth restarting only if it is refused there, and holds none."""
        asking: asyncio.Task[bool] | None = None
        is_refused = False
        while True:
            if not asking or asking.done():
                is_refused = bool(asking and asking.result())
                asking = asyncio.create_task(asyncio.to_thread(self._report_for_duty))
            if self._watches or not is_refused:
                self._on_heartbeat()
            await asyncio.sleep(settings.CONFIG.interval / 2)

    def _report_for_duty(self) -> bool:
        """Returns whether Redis refuses it."""
        refusal, capacity = "", min(self._capacity, len(self._watches))
        with outlasting_outages("reach Redis"):
            if refusal := activity.refusal():
                raise RedisError(refusal)
            capacity = self._capacity
        with outlasting_outages("register this worker"):
            shared_clock.synchronise()
            ownership.report_for_duty(self.name, capacity)
        return bool(refusal)


watch_loop = WatchLoop()
