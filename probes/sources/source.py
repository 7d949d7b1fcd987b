"""The one way in which anything is read: on a task of its own, under a guard, with a record of how it went."""

import asyncio
import logging
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

from probes.config import Config
from probes.evidence import Reading
from probes.kube.client import ApiError, Client
from probes.model import Gap
from probes.text import clean

log = logging.getLogger(__name__)
RETRIED = "kubevitals retries automatically."
_MISSED_LOOKS = 2  # that a value outlasts; with one look each interval, it is good for three
_PHASES = 20  # in an interval; looks that share a wake-up find the CPU's caches warm, and cost a quarter less
_TIMER_JITTER = 0.01  # a timer may fire a little early, and must not then look twice


class Unreadable(Exception):
    def __init__(self, *gaps: Gap) -> None:
        self.gaps = gaps


def gap(source: str, error: ApiError, grant: str, remedy: str = RETRIED) -> Gap:
    """`grant` is the permission that the request needed, as 'verb,verb resource.group'."""
    if error.status != 403:
        return Gap(source, str(error), remedy)
    needed = grant.replace(",", " and ")
    return Gap(source, f"kubevitals may not {needed}", f"Grant {needed}; `kubevitals doctor` prints the RBAC.", grant)


def limit_gap(source: str, reason: str, limit: str, alternative: str = "") -> Gap:
    return Gap(source, reason, f"Raise limits.{limit} in the configuration{alternative}.")


@dataclass
class Connection:
    """What the sources of one cluster share."""

    client: Client
    config: Config
    on_news: Callable[[], None]
    may_write: bool = False  # to a canary; a command that only looks does not
    on_interval: Callable[[], None] = lambda: None  # the Leases have been read, which is no news in itself
    on_restart: Callable[[], None] = lambda: None  # a controller's container has ended or started
    versions_checked_at: float = 0  # when the API server last showed that its versions have not gone back
    sources: dict["Source", None] = field(default_factory=dict)  # those that run, in the order of their start


class Source:
    """Looks at once, then every `rest` intervals at a random phase, and whenever it is woken.

    A subclass keeps its value in an attribute, and implements `look`.
    """

    name: ClassVar[str]  # as checks and proofs call it
    label = ""  # as its gaps call it, if otherwise
    grant = ""  # the right that it needs, as 'verb,verb resource.group'
    other_grants: ClassVar[tuple[str, ...]] = ()  # of which it needs one or another, by what it is set to read
    longest_look: ClassVar[float] = 12  # intervals, after which a look is taken for frozen

    def __init__(self, connection: Connection, key: str = "") -> None:
        self.connection, self.key = connection, key
        self.client, self.config = connection.client, connection.config
        self.rest = 1
        self.put_off = 0.0  # seconds by which a rest has delayed the current look
        self.observed_at: float | None = None
        self.gaps: tuple[Gap, ...] = ()
        self.cut_short: Gap | None = None
        self.rested = asyncio.Event()
        self._max_age = self.config.max_age
        self._woken, self._phase = asyncio.Event(), random.randrange(_PHASES) / _PHASES * self.config.interval
        self._last_fault = ""
        connection.sources[self] = None
        self._start()

    async def look(self) -> tuple[Gap, ...] | None:
        """Brings the value up to date, or raises. Returns the gaps of a look that got only a part."""
        raise NotImplementedError

    def reading(self) -> Reading:
        return Reading(
            source=self.name,
            key=self.key,
            observed_at=self.observed_at,
            max_age=self._max_age,
            gaps=self.gaps,
            cut_short=self.cut_short,
        )

    def wake(self) -> None:
        self.rested.clear()
        self._woken.set()

    def end_rest(self) -> None:
        """Looks now if it had meant to skip a look. One that backs off from an error goes on doing so."""
        if self.rest > 1 and not self.gaps:
            self.wake()

    def stop(self) -> None:
        self.connection.sources.pop(self, None)
        self.rested.set()
        self.task.cancel()

    def pause(self) -> float:
        interval = self.config.interval
        return self.rest * interval - (time.monotonic() - self._phase + _TIMER_JITTER) % interval + _TIMER_JITTER

    def _start(self) -> None:
        if self in self.connection.sources:
            self.task = asyncio.create_task(self._run())
            self.task.add_done_callback(self._start_again)

    def _start_again(self, ended: asyncio.Task[None]) -> None:
        if self in self.connection.sources:
            log.error("the source %s %s ended, and is started again", self.name, self.key)
            ended.get_loop().call_later(self.config.interval / 2, self._start)

    async def _run(self) -> None:
        # A cancellation that meets a closing connection can come out as that connection's error.
        while not self.task.cancelling():
            self._woken.clear()
            await self._attempt()
            if self._woken.is_set():
                await asyncio.sleep(self.config.interval / 20)
                continue
            self.rested.set()
            timer = asyncio.get_running_loop().call_later(self.pause(), self._woken.set)
            try:
                await self._woken.wait()
            finally:
                timer.cancel()

    async def _attempt(self) -> None:
        began, label, interval = time.time(), self.label or self.name, self.config.interval
        waited = began - self.observed_at if self.observed_at and not self.gaps else 0
        self.put_off = max(0, min(waited, self.rest * interval) - interval)
        try:
            async with asyncio.timeout(self.longest_look * max(interval, self.config.timeout)):
                self.gaps = await self.look() or ()
        except Unreadable as unreadable:
            self.gaps = unreadable.gaps
        except ApiError as error:
            self.gaps = (gap(label, error, self.grant),)
        except Exception as error:
            reason = clean(f"kubevitals failed to read it: {error!r}", 300)
            if reason != self._last_fault and not self.task.cancelling():
                log.exception("the source %s %s failed", self.name, self.key)
            self._last_fault, self.gaps = reason, (Gap(label, reason, f"{RETRIED} The worker's log has the details."),)
        else:
            self.observed_at, self._max_age = began, (self.rest + _MISSED_LOOKS) * interval
