"""Runs kubevitals as its users do, and talks to it over HTTP."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import psutil
import urllib3

from dashboard.cli import processes
from lab.waiting import wait_for

KUBEVITALS = Path(sys.executable).with_name("kubevitals")
_http = urllib3.PoolManager(retries=False, timeout=20, maxsize=8)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def fetch(url: str, method: str = "GET", **options: Any) -> urllib3.BaseHTTPResponse | None:
    """None if nothing answers."""
    try:
        return _http.request(method, url, **options)
    except urllib3.exceptions.HTTPError:
        return None


class Service:
    """`kubevitals serve`, `web` or `worker`."""

    def __init__(
        self,
        directory: Path,
        command: str,
        *flags: object,
        env: Mapping[str, str] | None = None,
        program: Path | Sequence[str] = KUBEVITALS,
    ) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.directory, self.port = directory, free_port()
        self.url, self.log = f"http://127.0.0.1:{self.port}", directory / f"{command}-{self.port}.log"
        self.headers: dict[str, str] = {}
        self._listens = command != "worker"
        self._command = [
            *([str(program)] if isinstance(program, Path) else program),
            command,
            f"--data-dir={directory}/data",
            *map(str, flags),
        ]
        if self._listens:
            self._command.append(f"--port={self.port}")
        self._env = {**os.environ, **(env or {})}

    def __enter__(self) -> Self:
        with self.log.open("ab") as log:
            self.process = processes.spawn(
                self._command, stdout=log, stderr=subprocess.STDOUT, env=self._env, cwd=self.directory
            )
        if self._listens:
            wait_for(
                lambda: self.process.poll() is not None or self.status("/readyz") == 200, "kubevitals to be ready", 90
            )
            if self.process.poll() is not None:
                raise RuntimeError(self.log.read_text())
        return self

    def __exit__(self, *_: object) -> None:
        processes.stop(self.process, patience=20)

    def child(self, name: str) -> psutil.Process:
        """The web, worker or redis that `serve` started."""

        def find() -> psutil.Process | None:
            children = [child for child in psutil.Process(self.process.pid).children() if child.status() != "zombie"]
            return next((child for child in children if name in child.cmdline() or name in child.name()), None)

        return wait_for(find, f"the {name} process")

    def status(self, path: str) -> int:
        response = fetch(self.url + path, headers=self.headers)
        return response.status if response else 0

    def text(self, path: str) -> str:
        response = fetch(self.url + path, headers=self.headers)
        return response.data.decode() if response else ""

    def items(self, collection: str) -> list[dict[str, Any]]:
        """Every page of an API collection."""
        page: dict[str, Any] = {"next": f"{self.url}/api/v1/{collection}"}
        items = []
        while page["next"]:
            page = json.loads(self.text(page["next"].removeprefix(self.url)))
            items += page["items"]
        return items

    def subject(self, key: str) -> dict[str, Any]:
        """Empty if there is none."""
        found = json.loads(self.text(f"/api/v1/subjects/{key}") or "{}")
        return {} if "error" in found else dict(found)
