"""How the API server's real calls to admission webhooks fare: by its own metrics or, failing those, by Events."""

import re
import time

from probes.evidence import FailedCalls
from probes.kube.client import ApiError
from probes.kube.objects import Event
from probes.kube.reflector import listing_of
from probes.model import Proof
from probes.parse.admission import CallCounter
from probes.sources.source import Connection, Source
from probes.sources.watches import collection_path
from probes.text import clean

_REFUSED_PAUSE = 6  # intervals
_FAILED_CALL = re.compile(r'failed calling webhook "([a-z0-9.-]{1,253})"')


class AdmissionMetrics(Source):
    name, grant = "admission", "get /metrics"

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self.counter = CallCounter()
        self.is_refused = False
        self._disturbed_at = time.time()

    def disturb(self) -> None:
        """A webhook, its pods, or their answer to our probe has changed."""
        self._disturbed_at = time.time()
        self.end_rest()

    def pause(self) -> float:
        """What a late sample has found needs a second, which makes up the time."""
        return self.config.interval / 2 if self.put_off and self.rest == 1 else super().pause()

    async def look(self) -> None:
        try:
            answer = await self.client.call("/metrics", timeout=max(self.config.timeout, self.config.interval))
        except ApiError as error:
            self.is_refused = error.status in (403, 404)
            self.rest = _REFUSED_PAUSE if self.is_refused else 1
            raise
        self.is_refused, before, now = False, self._troubled(), time.time()
        self.counter.feed(answer.body, now, self.put_off)
        if self._troubled() or before:
            self.connection.on_news()
        mishaps = (calls.at for calls in self.counter.calls.values() if calls.failed or calls.slow_since)
        is_steady = max((self._disturbed_at, *mishaps)) < now - self.config.max_age
        self.rest = self.config.steady_intervals if is_steady else 1

    def _troubled(self) -> bool:
        return any(calls.failing_since or calls.slow_since for calls in self.counter.calls.values())


class FailedCallEvents(Source):
    """A list of Events is served from etcd, so this runs only while the metrics cannot be read."""

    name, label, grant = "failed-calls", "events", "list events"

    def __init__(self, connection: Connection, namespaces: list[str]) -> None:
        super().__init__(connection)
        self._paths = [collection_path("events", namespace) for namespace in namespaces or [""]]
        self.rest = 2
        self.value: tuple[FailedCalls, ...] = ()

    async def look(self) -> None:
        query, skew, found = {"fieldSelector": "reason=FailedCreate", "limit": "500"}, self.client.skew, []
        for path in self._paths:
            for event in (await self.client.get(path, listing_of(Event), query)).items:
                if (named := _FAILED_CALL.search(event.message)) and event.first_timestamp and event.last_timestamp:
                    proof = Proof("failed-calls", event.last_timestamp.timestamp() - skew, clean(event.message))
                    first_at = event.first_timestamp.timestamp() - skew
                    found.append(FailedCalls(webhook=named[1], first_at=first_at, proof=proof))
        self.value = tuple(found)
