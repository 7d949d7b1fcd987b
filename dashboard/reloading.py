"""Puts a changed configuration into force in a running process. A bad one is refused, and the old one stays."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

from django.conf import settings

from dashboard.config import ServiceConfig, load_config
from probes.errors import UsageError
from probes.kube.targets import Target, choose_targets, kubeconfig_paths
from probes.text import clean

log = logging.getLogger(__name__)
# Every process must agree on the interval, and Django and uvicorn are set up from the other two.
_FIXED_AT_START = ("interval", "web.url", "web.behind_proxy")
Choice = tuple[ServiceConfig, list[Target]]


class Reloader:
    refusal = ""  # why the file is not in force, in this process
    awaiting_restart: tuple[str, ...] = ()  # the settings of an accepted file that are not in force

    def __init__(self, path: Path | None, where: dict[str, Any], targets: list[Target]) -> None:
        self._path, self._where = path, where
        self._seen: Choice | str = (settings.CONFIG, targets)
        self._settled: Choice | str = self._seen
        self._parsed: dict[Path, bytes] | None = None  # the files from which `_seen` came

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
            log.error("the configuration is invalid, so the previous one stays in use: %s", self._seen)
            Reloader.refusal = self._seen
        else:
            _put_into_force(self._seen[0])
            self._settled = ""
            if not on_change(self._seen[1]):  # it is tried again
                return
            log.info("the configuration is reloaded")
            Reloader.refusal = ""
        self._settled = self._seen

    def _read(self) -> Choice | str:
        """Parsing the files of a thousand clusters takes too long to do for nothing."""
        parsed, self._parsed = self._parsed, self._files()
        known = self._seen if parsed is not None and parsed == self._parsed and isinstance(self._seen, tuple) else None
        try:
            config = known[0] if known else load_config(self._path)
            if config.web.oidc:
                config.web.oidc.client_secret.reveal()  # as at a start
            return known or (config, choose_targets(config, **self._where))
        except UsageError as error:
            return clean(str(error))

    def _files(self) -> dict[Path, bytes] | None:
        targets = [] if isinstance(self._seen, str) else self._seen[1]
        paths = {self._path, *kubeconfig_paths(self._where.get("kubeconfig")), *(p for t in targets for p in t.paths)}
        with suppress(OSError):
            return {path: path.read_bytes() for path in paths if path}
        return None


def _put_into_force(new: ServiceConfig) -> None:
    old = settings.CONFIG
    web = new.web.model_copy(update={"url": old.web.url, "behind_proxy": old.web.behind_proxy})
    # A change that requires a restart closes the site at once, and opens it only then.
    is_closed = new.web.asks_for_login or web.asks_for_login or not settings.BOUND_TO_LOOPBACK
    if is_closed != settings.LOGIN_REQUIRED:
        log.warning("login is now %s", "on; `kubevitals user add` makes an account" if is_closed else "off")
    settings.LOGIN_REQUIRED = is_closed
    settings.CONFIG = new.model_copy(update={"interval": old.interval, "web": web})
    Reloader.awaiting_restart = tuple(key for key in _FIXED_AT_START if attrgetter(key)(new) != attrgetter(key)(old))
    for key in Reloader.awaiting_restart:
        log.warning("the change of `%s` requires a restart", key)
