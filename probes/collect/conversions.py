"""Lists the CRDs that need a conversion webhook."""

import time
from collections.abc import Callable

from probes.collect.backends import CALM_INTERVALS, attempt_after
from probes.collect.gaps import gap
from probes.collect.poller import Poller
from probes.evidence import Attempt
from probes.kube.client import ApiError, Client
from probes.kube.extensions import Crd
from probes.model import Gap


class ConversionObserver:
    """A failed list proves that conversion is broken. A good one proves little, so the Service is probed too."""

    def __init__(self, client: Client, crd: Crd, interval: float, on_news: Callable[[], None]) -> None:
        self._client, self._interval, self._on_news = client, interval, on_news
        self.crd = crd
        self.suspect = False
        self.attempt: Attempt | None = None
        self.gap: Gap | None = None
        self._due = 0.0
        self.poller = Poller(self._look, interval)

    def update(self, crd: Crd, suspect: bool) -> None:
        if (crd.spec, suspect) != (self.crd.spec, self.suspect):
            self.crd, self.suspect, self._due = crd, suspect, 0
            self.poller.wake()

    async def _look(self) -> None:
        began, error = time.time(), ""
        if began < self._due:
            return
        self._due, self.gap = began + (CALM_INTERVALS - 0.5) * self._interval, None
        for version in self.crd.served_versions:
            try:
                # `timeout` bounds a conversion that hangs; `timeoutSeconds` does not.
                await self._client.call(self.crd.path(version.name), {"limit": "20", "timeout": "3s"})
            except ApiError as failure:
                if "conversion webhook" in str(failure) or (self.suspect and (failure.status or 0) in (429, 500, 504)):
                    error = f"listing {version.name}: {failure}"
                else:
                    self.gap = gap("list", failure, f"list {self.crd.metadata.name}")
                break
        before, self.attempt = self.attempt, None if self.gap else attempt_after(self.attempt, began, error)
        if error or self.suspect:
            self._due = 0
        if bool(before and before.error) != bool(error):
            self._on_news()
