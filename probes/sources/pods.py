"""The sources of one container of a controller's pod."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from probes.config import Profile
from probes.evidence import CRASH_WINDOW, PodEvidence, container_key
from probes.kube.client import ApiError
from probes.kube.objects import Pod, Service
from probes.kube.rbac import Granted
from probes.model import Gap
from probes.parse.logs.digest import Log, LogReader
from probes.parse.metrics import Metrics, fold
from probes.sources.account import Account
from probes.sources.dependencies import MissingDependencies
from probes.sources.logs import LogTail
from probes.sources.objects import OwnedObjects
from probes.sources.pod_layout import guessed_endpoints, main_container, metrics_endpoints
from probes.sources.reviews import AccessReviews, denials_in
from probes.sources.scrape import MetricsAccess, Scraper
from probes.sources.source import Connection, Source, Unreadable, limit_gap

if TYPE_CHECKING:
    from probes.sources.prometheus import PrometheusSource

QUIET_INTERVALS = 6  # between reads of a log whose metrics show work, and between searches for a metrics page
DYING_WORDS = 8  # times the usual lines: a Go program prints every goroutine's stack after the reason that it died
_GUESS_PAUSE = 600  # seconds; a kubelet logs each port-forward to a closed port
_FIRST_SCRAPE = 1  # seconds after its start, before which a sample is an earlier container's


@dataclass
class MetricsRoutes:
    access: MetricsAccess
    prometheus: "PrometheusSource | None"


class ContainerObserver:
    """Its sources begin anew each time that the container does."""

    def __init__(
        self,
        connection: Connection,
        routes: MetricsRoutes,
        pod: Pod,
        name: str,
        profile: Profile,
        objects: OwnedObjects,
    ) -> None:
        self.connection, self.routes, self.pod, self.name, self.profile = connection, routes, pod, name, profile
        self.key, self._objects, self._account = container_key(pod, name), objects, Account(objects.namespaces_with)
        self.is_main = name == main_container(pod, profile)  # the pod's metrics are taken for its
        self.scraper = Scraper(routes.access, pod.metadata.namespace, pod.metadata.name, connection.config)
        self._services: list[Service] = []
        self.endpoints = metrics_endpoints(pod, [], profile)
        self.suspect = self.is_steady = False
        self.previous: tuple[str, Log | None] = ("", None)
        self._reviews: AccessReviews | None = None
        self._dependencies: MissingDependencies | None = None
        self._begin()

    async def close(self) -> None:
        for source in filter(None, (self.metrics, self.log, self._reviews, self._dependencies)):
            source.stop()
        await self.scraper.close()

    def update(self, pod: Pod, services: list[Service]) -> None:
        if (pod, services) != (self.pod, self._services):
            self.endpoints = metrics_endpoints(pod, services, self.profile)
        before, self.pod, self._services = self.pod, pod, services
        if self._identify() != self._instance:
            for source in filter(None, (self.metrics, self.log)):
                source.stop()
            self._begin()
            self.connection.on_restart()
        elif pod.status != before.status:
            for source in filter(None, (self.metrics, self.log)):
                source.wake()

    def note_rights(self, granted: Granted, watches: Sequence[str], crds: Collection[str]) -> None:
        if self._account.note(granted, watches, crds, time.time()) and (self._reviews or self._account.doubted):
            self._review()

    def watches_object(self, key: str) -> bool:
        return self._objects.exists(key, self._account.watches)

    def pace(self, has_findings: bool, is_steady: bool) -> None:
        backoff, was_steady = self.connection.config.thresholds.error_backoff, self.is_steady
        self.suspect = has_findings or time.time() - self._account.disturbed_at < backoff
        self.is_steady = is_steady and not self.suspect
        if self.suspect:
            self.log.end_rest()
        if was_steady and not self.is_steady:
            for source in filter(None, (self.metrics, self.log)):
                source.end_rest()

    @property
    def usual_rest(self) -> int:
        return self.connection.config.steady_intervals if self.is_steady else 1

    def evidence(self) -> PodEvidence:
        return PodEvidence(
            pod=self.pod,
            container=self.name,
            started_at=self.started_at,
            metrics=self.metrics.value if self.metrics else None,
            silent_since=self.metrics.silent_since if self.metrics else None,
            unknown_counters=self.scraper.unknown_counters,
            log=self.log.value,
            previous_log=self.previous[1],
            missing=self._dependencies.value if self._dependencies else {},
            allowed=self._reviews.value if self._reviews else {},
            lacks=self._reviews.lacks if self._reviews else (),
        )

    @property
    def logs(self) -> list[Log]:
        return [log for log in (self.log.value, self.previous[1]) if log]

    @property
    def age(self) -> float:
        return time.time() - (self.started_at or time.time())

    @property
    def is_young(self) -> bool:
        return self.age < (self.profile.startup_grace or self.connection.config.thresholds.startup_grace)

    def follow_up(self) -> None:
        """Asks the API server about what the pod or its log complains of, for as long as it does."""
        if denials_in(self.logs):
            self._review()
        if self.is_main and not self.pod.status.holds("Ready"):
            if self._dependencies:
                self._dependencies.wake()
            else:
                self._dependencies = MissingDependencies(self.connection, self.key, lambda: (self.pod, self.logs))
        elif self._dependencies:
            self._dependencies.stop()
            self._dependencies = None

    def _review(self) -> None:
        if self._reviews:
            self._reviews.wake()
        else:
            self._reviews = AccessReviews(self.connection, self.key, lambda: (self.pod, self.logs), self._account)

    def _identify(self) -> tuple[str, bool]:
        return self.pod.run_id(self.name), bool(self.pod.container(self.name).state.running)

    def _begin(self) -> None:
        metadata, skew = self.pod.metadata, self.connection.client.skew
        self._instance = self._identify()
        self.started_at: float | None = None
        self.node_ahead, self.is_steady = skew, False
        running = self.pod.container(self.name).state.running
        if running and running.started_at:
            # The start is on the node's clock, which may be wrong; it lies between the pod's creation and now.
            claimed = running.started_at.timestamp()
            created = metadata.creation_timestamp.timestamp() - skew if metadata.creation_timestamp else 0
            self.started_at = min(time.time(), max(claimed - skew, created))
            self.node_ahead = claimed - self.started_at
        self.metrics = MetricsSource(self) if self.started_at and self.is_main else None
        self.log = LogSource(self)


class MetricsSource(Source):
    name = "metrics"
    other_grants = ("get pods/proxy", "get,create pods/portforward", "create serviceaccounts/token")

    def __init__(self, container: ContainerObserver) -> None:
        super().__init__(container.connection, container.key)
        self._container = container
        self.value: Metrics | None = None
        self.silent_since: float | None = None
        self._next_guess_at: dict[int, float] = {}  # by the port that its log names

    async def look(self) -> None:
        container, before, self.rest = self._container, self.value, 1
        self.value = self._from_prometheus() or await self._from_the_pod()
        self.cut_short = self.silent_since = None
        if self.value.cut_short:
            self.cut_short = limit_gap("metrics", "it has more queues than the limit, so some are not judged", "queues")
        if before and self.value.refusals != before.refusals:
            container.log.end_rest()
        if self.value.source != "prometheus":  # which costs the API server nothing
            self.rest = container.usual_rest

    def _from_prometheus(self) -> Metrics | None:
        container, prometheus = self._container, self._container.routes.prometheus
        at, series = prometheus.samples.get(container.pod.metadata.key, (0.0, [])) if prometheus else (0.0, [])
        if at <= (container.started_at or 0) + _FIRST_SCRAPE:
            return None
        if self.value and at <= self.value.at:
            return self.value
        return fold(self.value, series, container.profile, at, "prometheus", self.config.limits.queues)

    async def _from_the_pod(self) -> Metrics:
        container, prometheus, began = self._container, self._container.routes.prometheus, time.time()
        try:
            return await self._scrape()
        except Unreadable as unreadable:
            self.silent_since = (self.silent_since or began) if self.value and container.scraper.is_silent else None
            if self.silent_since:  # its log tells whether the whole process is
                container.log.end_rest()
            recently_worked = self.value and time.time() - self.value.at < self.config.max_age
            self.rest = 1 if container.is_young or recently_worked else QUIET_INTERVALS
            if not prometheus:
                raise
            remedy = "Have Prometheus scrape it, or correct cluster_label, namespace_label and pod_label."
            lacking = prometheus.gaps or [Gap("prometheus", "Prometheus has no recent series of this pod", remedy)]
            raise Unreadable(*lacking, *unreadable.gaps) from None

    async def _scrape(self) -> Metrics:
        """An operator may declare only its own page, and leave its framework's where that is by default."""
        container, scraper = self._container, self._container.scraper
        try:
            return await scraper.read(self.value, container.endpoints, container.profile, self.put_off)
        except Unreadable:
            may_be_elsewhere = scraper.shows_no_work and not container.profile.work_counter  # which may yet appear
            if (may_be_elsewhere or not container.endpoints) and (metrics := await self._guess()):
                return metrics
            raise

    async def _guess(self) -> Metrics | None:
        """Only now and then, once the port has had the time to open."""
        container, log = self._container, self._container.log.value
        logged = log.metrics_port if log else 0
        guessed = guessed_endpoints(container.pod, container.profile, container.endpoints, logged)
        if guessed and time.time() >= self._next_guess_at.get(logged, 0):
            try:
                return await container.scraper.read(self.value, guessed, container.profile, self.put_off)
            except Unreadable:
                if not container.endpoints and (self.value or container.scraper.has_answered):
                    raise
                self._next_guess_at[logged] = 0 if container.is_young or self.value else time.time() + _GUESS_PAUSE
        return None


class LogSource(Source):
    name, grant = "log", "get pods/log"

    def __init__(self, container: ContainerObserver) -> None:
        super().__init__(container.connection, container.key)
        self._container = container
        reader, limits = LogReader(container.profile.log_rules, container.watches_object), self.config.limits
        place = (self.client, container.pod.metadata, container.name)
        self._tail = LogTail(*place, limits.log_lines, reader, flood_bytes=limits.log_megabytes << 20)
        self.value: Log | None = None

    async def look(self) -> None:
        container, known, self.rest = self._container, self._news(), 1
        port = self.value.metrics_port if self.value else 0
        try:
            await self._read_previous()
            if container.started_at:
                self.value = await self._tail.read(container.node_ahead)
        finally:
            if self in self.connection.sources:
                container.follow_up()
        self.cut_short = None
        if self._tail.skipped_lines:
            reason = "it logs more between two reads than the limit, so lines were skipped"
            self.cut_short = limit_gap("log", reason, "log_lines", ", or lower its log level")
        else:
            self.rest = self._longest_rest()
        if self.value and self.value.metrics_port != port and container.metrics and not container.metrics.value:
            container.metrics.wake()
        if self._news() != known:
            self.connection.on_news()

    def _longest_rest(self) -> int:
        """Long where its metrics would show an error first: they show work, or count its requests that fail."""
        container = self._container
        metrics = container.metrics.value if container.metrics and not container.metrics.gaps else None
        lines_in_a_rest = self._tail.lines_per_second * QUIET_INTERVALS * self.config.interval
        if container.is_young or container.suspect or lines_in_a_rest >= self.config.limits.log_lines / 2:
            return 1
        if not metrics or container.profile.log_rules:
            return container.usual_rest
        counting = (queue for queue in metrics.queues if queue.counts_errors)
        is_working = any((queue.succeeded_after or 0) > metrics.at - self.config.max_age for queue in counting)
        return (
            QUIET_INTERVALS if is_working or (metrics.requests and container.usual_rest > 1) else container.usual_rest
        )

    def _news(self) -> object:
        return [
            (log.synced_at, [min(series.count, 2) for series in log.errors if series.error.origin == "informer"])
            for log in self._container.logs
        ]

    async def _read_previous(self) -> None:
        """Why the last container ended, while that may still matter."""
        container, pod = self._container, self._container.pod
        lasting = {spec.name for spec in pod.spec.lasting_containers}
        blocking = [s for s in pod.status.init_container_statuses if not s.ready and s.name not in lasting]
        for status in (*(blocking if container.is_main else ()), pod.container(container.name)):
            ended = status.last_end
            if ended and (ended.exit_code or status.name == container.name) and container.age < CRASH_WINDOW:
                instance = f"{status.name} {ended.container_id} {ended.finished_at}"
                if instance != container.previous[0]:
                    lines = DYING_WORDS * self.config.limits.log_lines
                    tail = LogTail(
                        self.client, pod.metadata, status.name, lines, LogReader(), previous=not status.state.terminated
                    )
                    try:
                        container.previous = (instance, await tail.read(container.node_ahead))
                    except ApiError as error:
                        if error.status != 400:  # the kubelet has already dropped it
                            raise
                return
        container.previous = ("", None)
