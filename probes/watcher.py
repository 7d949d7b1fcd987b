"""The loop that `check` and `serve` share: collect, judge, hand over the report, wait for news."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Self

from msgspec import structs

from probes.config import FIRST_LOOK_INTERVALS, Config
from probes.evidence import Evidence
from probes.judge import judge
from probes.kube.client import ApiError, Client
from probes.kube.targets import Target
from probes.model import Memory, Report
from probes.sources.collector import Collector, readable_namespaces
from probes.text import some

RECONNECT_INTERVALS = 6
_BURST = 0.2  # seconds in which further events join the same judgement
_REST_FACTOR = 5  # times the last judgement's cost, so that a busy cluster leaves the event loop to the others
_LATE_NEWS = 1  # seconds; the Leases end it each interval, so this wait runs out only if they do not


class Watcher:
    def __init__(
        self, target: Target, config: Config, memory: Memory | None = None, seen_at: float | None = None
    ) -> None:
        self._target, self._config = target, config
        self._access = config.access(target.settings)
        self.collector: Collector | None = None
        self._namespaces: list[str] = []
        self._report: Report | None = None
        self._blind_since: float | None = None
        self.judged_at = self._watching_since = 0.0
        self.evidence = Evidence(cluster=target.name, context=target.context, labels=target.settings.labels, at=None)
        self.resume(memory or Memory(), seen_at)

    def resume(self, memory: Memory, seen_at: float | None, was_watched: bool = False) -> None:
        """Goes on from another watch. A hold counts only time that was watched, so after a break it starts anew."""
        kept = tuple(found for found in memory.findings if was_watched or not found.pending)
        self.memory = structs.replace(memory, findings=kept)
        self.evidence = structs.replace(self.evidence, at=self.evidence.at or seen_at)

    @property
    def is_up_to_speed(self) -> bool:
        """It has seen the cluster whole and has two samples of each page, or it has been patient for long enough."""
        whole_since = self.collector.whole_since if self.collector else None
        return time.time() > (whole_since + self._config.interval if whole_since else self._patient_until())

    def wake(self) -> None:
        if self.collector:
            self.collector.note_news()

    async def __aenter__(self) -> Self:
        self._client = Client(self._target, self._config.timeout, self._access.requests_per_second)
        return self

    async def __aexit__(self, *_: object) -> None:
        if self.collector:
            await self.collector.close()
        await self._client.close()

    async def sample(self) -> Report:
        """Looks at everything now."""
        if self.collector:
            await self.collector.look_again()
        else:
            await self._connect()
        return self._judge()

    async def reports(self) -> AsyncIterator[Report]:
        """At least one each interval, and one soon after any news."""
        interval = self._config.interval
        connected_at, self._watching_since = 0.0, time.time()
        while True:
            # An account that was confined to its namespace may have been granted more since.
            if not self.collector or (
                self._namespaces != self._access.namespaces
                and time.time() > connected_at + RECONNECT_INTERVALS * interval
            ):
                connected_at = time.time()
                await self._connect()
            began = time.monotonic()
            report = self._judge()
            cost = time.monotonic() - began
            yield report
            await asyncio.sleep(min(max(_BURST, _REST_FACTOR * cost), interval / 4))
            patience = interval / 2 if self.evidence.error else interval + _LATE_NEWS
            with suppress(TimeoutError):
                async with asyncio.timeout(min(patience, (report.next_due or float("inf")) - time.time())):
                    await (self.collector.due if self.collector else asyncio.Event()).wait()

    async def _connect(self) -> None:
        try:
            namespaces = await readable_namespaces(self._client, self._access.namespaces)
        except ApiError as error:
            self.evidence = structs.replace(self.evidence, error=str(error))
            return
        if not self.collector or namespaces != self._namespaces:
            if self.collector:
                await self.collector.close()
            self._namespaces = namespaces
            self.collector = Collector(self._client, self._config, namespaces, may_write=bool(self._watching_since))
            await self.collector.settle()

    def _judge(self) -> Report:
        quiet_since = self._report if self.collector and not self.collector.has_news else None
        if self.collector:
            self.collector.due.clear()
            self.collector.has_news = False
            self.collector.inventory.once_called = {each.service for each in self.memory.safeguards.values()} - {""}
            evidence = self.collector.evidence()
            if self._namespaces and self.collector.absent_namespaces() == self._namespaces:
                error = f"there is no namespace {some(self._namespaces)}, and the configuration names no other"
                evidence = structs.replace(evidence, at=None, error=error)
            self.evidence = evidence if evidence.at else structs.replace(evidence, at=self.evidence.at)
        self._blind_since = (self._blind_since or time.time()) if self.evidence.error else None
        self.evidence = structs.replace(
            self.evidence, patient_until=self._patient_until(), is_sample=not self._watching_since
        )
        self.judged_at = time.time()
        report, self.memory = judge(self.evidence, self.memory, self._config, self.judged_at, quiet_since)
        self._report = report
        if self.collector and not report.blind:
            troubled = (s for s in report.subjects if s.kind == "controller" and s.findings)
            self.collector.controllers.pace({f"{s.namespace}/{s.name}" for s in troubled}, report.steady)
        return report

    def _patient_until(self) -> float:
        """Blindness is held like any finding, from when this watch met it. A single sample has no time for that."""
        if not self._watching_since:
            return 0
        if self.collector and self.collector.is_first_look:
            return self._watching_since + FIRST_LOOK_INTERVALS * self._config.interval
        return max(self._watching_since, self._blind_since or 0) + self._config.max_age
