"""`kubevitals serve`: starts the web server, a worker and a private Redis, and restarts any that ends or freezes."""

import math
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dashboard import environment
from dashboard.cli import conda
from dashboard.cli.supervision import ANSWER_SECONDS, FROZEN_INTERVALS, Child, Pulse, supervise
from probes.errors import UsageError
from probes.text import some

_ROOM_TO_GROW = 100  # clusters
_TIME_TO_START = 30  # seconds


def run(host: str, port: int, config: Path | None, data_dir: Path | None, **where: Any) -> None:
    with ProcessPoolExecutor(1) as elsewhere:  # what it imports would double this process, which runs for months
        interval, clusters, current_context = elsewhere.submit(_checked, host, port, config, where).result()
    environment.export(config=config, data_dir=data_dir, host=host, port=port)
    flags = [f"--current-context={current_context}"]
    flags += ["--all-contexts"] if where["all_contexts"] else [f"--context={name}" for name in where["contexts"]]
    if where["kubeconfig"]:
        flags.append(f"--kubeconfig={where['kubeconfig']}")
    kubevitals = [sys.executable, "-P", "-m", "dashboard"]
    web = [*kubevitals, "web", f"--host={host}", f"--port={port}", *flags]
    worker = [*kubevitals, "worker", f"--capacity={len(clusters) + _ROOM_TO_GROW}", *flags]
    patience, folder = FROZEN_INTERVALS * interval, environment.data_dir()
    try:
        with FileLock(folder / "serve.lock", timeout=0), tempfile.TemporaryDirectory() as private:
            redis = [] if os.environ.get("REDIS_URL") else [_private_redis(Path(private), patience)]
            print(f"kubevitals: watching {some(clusters)}; data in {folder}", flush=True)
            supervise([*redis, _web(web, environment.local_url(host, port), patience), _worker(worker, patience)])
    except Timeout:
        raise UsageError(f"another kubevitals serves from {folder}; give this one its own --data-dir") from None


def _checked(host: str, port: int, config: Path | None, where: dict[str, Any]) -> tuple[float, list[str], str]:
    """The interval, the clusters' names and the current context. It raises what the user must put right."""
    from dashboard.cli.web import listen
    from dashboard.config import load_config
    from probes.kube.targets import choose_targets, kubeconfig_or_empty

    settings = load_config(config)
    clusters = [target.name for target in choose_targets(settings, **where)]
    listen(host, port).close()
    return settings.interval, clusters, kubeconfig_or_empty(where["kubeconfig"]).current


def redis_server() -> Path:
    found = shutil.which("redis-server") or shutil.which("valkey-server")
    return Path(found) if found else conda.fetch("redis-server") / "bin/redis-server"


def _private_redis(directory: Path, patience: float) -> Child:
    os.environ["REDIS_URL"] = f"unix://{directory}/redis"

    def vouch() -> float:
        with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(ANSWER_SECONDS)
            connection.connect(f"{directory}/redis")
            connection.sendall(b"PING\r\n")
            return patience if connection.recv(64) else 0
        return 0

    flags = ["--port", "0", "--unixsocket", f"{directory}/redis", "--save", "", "--dir", str(directory)]
    return Child("redis", [redis_server(), *flags], vouch, _TIME_TO_START, {"stdout": subprocess.DEVNULL})


def _web(command: list[str], url: str, patience: float) -> Child:
    def vouch() -> float:
        connection = HTTPConnection(url.removeprefix("http://"), timeout=ANSWER_SECONDS)
        with suppress(OSError, HTTPException), closing(connection):
            connection.request("GET", "/livez")
            connection.getresponse().read()
            return patience
        return 0

    return Child("web", command, vouch, time_to_start=math.inf)  # a migration takes as long as it takes


def _worker(command: list[str], patience: float) -> Child:
    pulse = Pulse()
    return Child("worker", command, pulse.read, max(_TIME_TO_START, patience), pulse.spawn_options())
