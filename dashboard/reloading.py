"""Puts a changed configuration into force in a running process. A bad one is refused, and the old one stays."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.conf import settings

from dashboard.config import ServiceConfig, load_config
from probes.errors import UsageError
from probes.kube.targets import Target, choose_targets
from probes.text import clean

log = logging.getLogger(__name__)
Choice = tuple[ServiceConfig, list[Target]]


class Reloader:
    refusal = ""  # why the file is not in force, in this process

    def __init__(self, path: Path | None, where: dict[str, Any], targets: list[Target]) -> None:
        self._path, self._where = path, where
        self._seen: Choice | str = (settings.CONFIG, targets)
        self._settled: Choice | str = self._seen

    def follow(self, on_change: Callable[[list[Target]], bool]) -> None:
        def loop() -> None:
            while True:
                time.sleep(settings.CONFIG.interval / 2)
                self.look(on_change)

        threading.Thread(target=loop, name="reload", daemon=True).start()

    def look(self, on_change: Callable[[list[Target]], bool]) -> None:
        """A file counts once two looks agree, since one that is half written may be valid, and name no cluster."""
        before, self._seen = self._seen, self._read()
        if self._seen != before or self._seen == self._settled:
            return
        if isinstance(self._seen, str):
            log.error("the configuration is refused, and the one before stays in force: %s", self._seen)
            Reloader.refusal = self._seen
        else:
            settings.CONFIG, self._settled = _as_far_as_possible(self._seen[0]), ""
            if not on_change(self._seen[1]):  # it is tried again
                return
            log.info("the configuration is reloaded")
            Reloader.refusal = ""
        self._settled = self._seen

    def _read(self) -> Choice | str:
        try:
            config = load_config(self._path)
            return config, choose_targets(config, **self._where)
        except UsageError as error:
            return clean(str(error))


def _as_far_as_possible(new: ServiceConfig) -> ServiceConfig:
    """Every process must agree on the interval, and Django is set up from `web`."""
    old = settings.CONFIG
    fixed = {"interval": old.interval, "web": old.web.model_copy(update={"banner": new.web.banner})}
    for name in (name for name, value in fixed.items() if getattr(new, name) != value):
        log.warning("the change of `%s` takes a restart", name)
    return new.model_copy(update=fixed)
