"""Everything that is read from, or about, one container of a controller's pod."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from probes.collect.gaps import gap
from probes.collect.logs import LogTail
from probes.collect.pod_layout import main_container, metrics_endpoints
from probes.collect.poller import Poller
from probes.collect.questions import Questions
from probes.collect.scrape import MetricsAccess, Scraper, Unreadable
from probes.config import Config, Profile
from probes.evidence import CRASH_WINDOW, PodEvidence
from probes.kube.client import ApiError, Client
from probes.kube.objects import Pod, Service
from probes.model import Gap
from probes.parse.logs.digest import Log
from probes.parse.metrics import Metrics, fold

if TYPE_CHECKING:
    from probes.collect.prometheus import PrometheusReader

QUIET_INTERVALS = 6  # between reads of a log whose metrics show work, and between searches for a metrics page


@dataclass
class Sources:
    client: Client
    config: Config
    metrics: MetricsAccess
    prometheus: "PrometheusReader | None"
    on_news: Callable[[], None]


class PodObserver:
    def __init__(self, sources: Sources, pod: Pod, container: str, profile: Profile) -> None:
        self._sources, self._pod, self._profile = sources, pod, profile
        self._container = container
        self._is_main = container == main_container(pod, profile)  # the pod's metrics are taken for its
        self._scraper = Scraper(sources.metrics, pod.metadata.namespace, pod.metadata.name, sources.config.interval)
        self._questions = Questions(sources.client)
        self._previous: tuple[str, Log | None] = ("", None)
        self._begin_run()
        self.services: list[Service] = []
        self.suspect = False
        self.pollers = [Poller(look, sources.config.interval) for look in (self._read_metrics, self._read_log)]

    async def close(self) -> None:
        for poller in self.pollers:
            poller.task.cancel()
        await self._scraper.close()

    def update(self, pod: Pod) -> None:
        before, self._pod = self._pod, pod
        if self._identify_run() != self._run:
            self._begin_run()
        if pod.status != before.status:
            self.look_again()

    def look_again(self) -> None:
        self._log_due = 0.0
        for poller in self.pollers:
            poller.wake()

    def evidence(self) -> PodEvidence:
        return PodEvidence(
            pod=self._pod,
            container=self._container,
            started_at=self._started_at,
            metrics=self._metrics,
            log=self._log,
            previous_log=self._previous[1],
            missing=self._questions.missing,
            allowed=self._questions.allowed,
            gaps=(*self._prometheus_gaps(), *self._metrics_gaps, *self._log_gaps, *self._questions.gaps.values()),
        )

    def _identify_run(self) -> tuple[str, bool]:
        return self._pod.run_id(self._container), bool(self._pod.container(self._container).state.running)

    def _begin_run(self) -> None:
        metadata, now, skew = self._pod.metadata, time.time(), self._sources.client.skew
        self._run = self._identify_run()
        self._tail = LogTail(self._sources.client, metadata, self._container)
        self._metrics: Metrics | None = None
        self._log: Log | None = None
        self._metrics_gaps: tuple[Gap, ...] = ()
        self._log_gaps: tuple[Gap, ...] = ()
        self._log_due = self._metrics_due = 0.0
        self._started_at: float | None = None
        self._node_ahead = skew
        running = self._pod.container(self._container).state.running
        if running and running.started_at:
            # The start is on the node's clock, which may be wrong; it lies between the pod's creation and now.
            claimed = running.started_at.timestamp()
            created = metadata.creation_timestamp.timestamp() - skew if metadata.creation_timestamp else 0
            self._started_at = min(now, max(claimed - skew, created))
            self._node_ahead = claimed - self._started_at

    @property
    def _is_young(self) -> bool:
        grace = self._profile.startup_grace or self._sources.config.thresholds.startup_grace
        return time.time() - (self._started_at or time.time()) < grace

    async def _read_metrics(self) -> None:
        if self._started_at is None or not self._is_main:
            return
        run, before, gaps = self._run, self._metrics, tuple[Gap, ...]()
        metrics = self._from_prometheus(before)
        if metrics is None:
            if time.time() < self._metrics_due:
                return
            try:
                endpoints = metrics_endpoints(self._pod, self.services, self._profile)
                metrics = await self._scraper.read(before, endpoints, self._profile)
            except Unreadable as unreadable:
                gaps = unreadable.gaps
        if run != self._run:
            return
        if metrics is None:
            recently_worked = before and time.time() - before.at < self._sources.config.max_age
            patience = 0 if self._is_young or recently_worked else QUIET_INTERVALS
            self._metrics_due = time.time() + patience * self._sources.config.interval
        elif before and metrics.refusals != before.refusals and self._log_due:
            self._log_due = 0
            self.pollers[1].wake()
        self._metrics, self._metrics_gaps = metrics or before, gaps

    def _from_prometheus(self, before: Metrics | None) -> Metrics | None:
        reader = self._sources.prometheus
        at, series = reader.samples.get(self._pod.metadata.key, (0.0, [])) if reader else (0.0, [])
        if at <= (self._started_at or 0) + 1:
            return None
        return before if before and at <= before.at else fold(before, series, self._profile, at, "prometheus")

    def _prometheus_gaps(self) -> list[Gap]:
        remedy = "Have Prometheus scrape it, or correct cluster_label, namespace_label and pod_label."
        reader = self._sources.prometheus if self._metrics_gaps else None
        return (
            [reader.gap or Gap("prometheus", "Prometheus has no recent series of this pod", remedy)] if reader else []
        )

    async def _read_log(self) -> None:
        if time.time() < self._log_due and not self.suspect:
            return
        run, known = self._run, self._news()
        try:
            await self._read_previous_log()
            log = await self._tail.read(self._node_ahead) if self._started_at else None
            flood = Gap("log", "it logs more than can be read, so lines were skipped", "Lower its log level.")
            gaps = (flood,) * self._tail.overflowed
        except ApiError as error:
            log, gaps = self._log, (gap("log", error, "get pods/log"),)
        await self._questions.ask(self._pod, [log, self._previous[1]], self._is_main)
        if run != self._run:
            return
        self._log, self._log_gaps = log, gaps
        interval = self._sources.config.interval
        queues = self._metrics.queues if self._metrics else ()
        working = any((queue.succeeded_after or 0) > time.time() - 3 * interval for queue in queues)
        self._log_due = time.time() + (QUIET_INTERVALS - 0.5) * interval if working and not self._is_young else 0
        if self._news() != known:
            self._sources.on_news()

    def _news(self) -> object:
        logs = [log for log in (self._log, self._previous[1]) if log]
        facts = [(log.synced_at, [min(s.count, 2) for s in log.errors if s.error.origin == "informer"]) for log in logs]
        return facts, set(self._questions.missing), self._questions.allowed

    async def _read_previous_log(self) -> None:
        """Why the last run ended, while that may still matter."""
        is_recent = time.time() - (self._started_at or time.time()) < CRASH_WINDOW
        lasting = {container.name for container in self._pod.spec.lasting_containers}
        blocking = [s for s in self._pod.status.init_container_statuses if not s.ready and s.name not in lasting]
        for status in (*(blocking if self._is_main else ()), self._pod.container(self._container)):
            ended = status.state.terminated or status.last_state.terminated
            if ended and (ended.exit_code or status.name == self._container) and is_recent:
                run = f"{status.name} {ended.container_id} {ended.finished_at}"
                if run != self._previous[0]:
                    metadata, previous = self._pod.metadata, not status.state.terminated
                    tail = LogTail(self._sources.client, metadata, status.name, ended=True, previous=previous)
                    try:
                        self._previous = (run, await tail.read(self._node_ahead))
                    except ApiError as error:
                        if error.status != 400:  # the kubelet has already dropped it
                            raise
                return
        self._previous = ("", None)
