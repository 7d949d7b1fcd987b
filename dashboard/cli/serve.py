"""`kubevitals serve`: starts the web server, a worker and a private Redis, and restarts any that ends or freezes."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dashboard import environment
from dashboard.cli import conda, processes
from dashboard.cli.web import listen
from dashboard.cli.worker import FROZEN_INTERVALS, is_worker_alive
from dashboard.config import ServiceConfig, load_config
from probes.errors import UsageError
from probes.kube.targets import choose_targets, kubeconfig_or_empty
from probes.text import some

_ROOM_TO_GROW = 100  # clusters


@dataclass
class Child:
    name: str
    command: Sequence[str | Path]
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    runs: int = 0

    def keep_running(self) -> None:
        if self.process and self.process.poll() is None:
            return
        if self.process and self.process.returncode == 2 and self.runs == 1:
            sys.exit(2)  # it has said what the user must put right
        if time.monotonic() - self.started_at > 2:
            if self.process:
                print(
                    f"kubevitals: {self.name} ended with code {self.process.returncode}; starting it again",
                    file=sys.stderr,
                )
            output = subprocess.DEVNULL if self.name == "redis" else None
            self.process = processes.spawn(self.command, stdout=output)
            self.started_at, self.runs = time.monotonic(), self.runs + 1


def run(host: str, port: int, config: Path | None, data_dir: Path | None, **where: Any) -> None:
    settings = load_config(config)
    targets = choose_targets(settings, **where)
    listen(host, port).close()
    environment.export(config=config, data_dir=data_dir, host=host, port=port)
    flags = [f"--current-context={kubeconfig_or_empty(where['kubeconfig']).current}"]
    flags += ["--all-contexts"] if where["all_contexts"] else [f"--context={name}" for name in where["contexts"]]
    if where["kubeconfig"]:
        flags.append(f"--kubeconfig={where['kubeconfig']}")
    kubevitals = [sys.executable, "-P", "-m", "dashboard"]
    web = Child("web", [*kubevitals, "web", f"--host={host}", f"--port={port}", *flags])
    worker = Child("worker", [*kubevitals, "worker", f"--capacity={len(targets) + _ROOM_TO_GROW}", *flags])
    try:
        with FileLock(environment.data_dir() / "serve.lock", timeout=0), tempfile.TemporaryDirectory() as private:
            redis = [] if os.environ.get("REDIS_URL") else [_private_redis(Path(private))]
            print(
                f"kubevitals: watching {some(target.name for target in targets)}; data in {environment.data_dir()}",
                flush=True,
            )
            _supervise([*redis, web, worker], worker, settings)
    except Timeout:
        raise UsageError(
            f"another kubevitals serves from {environment.data_dir()}; give this one its own --data-dir"
        ) from None


def redis_server() -> Path:
    found = shutil.which("redis-server") or shutil.which("valkey-server")
    return Path(found) if found else conda.fetch("redis-server") / "bin/redis-server"


def _private_redis(directory: Path) -> Child:
    os.environ["REDIS_URL"] = f"unix://{directory}/redis"
    return Child(
        "redis", [redis_server(), "--port", "0", "--unixsocket", directory / "redis", "--save", "", "--dir", directory]
    )


def _supervise(children: list[Child], worker: Child, settings: ServiceConfig) -> None:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    try:
        while not stopping.is_set():
            for child in children:
                child.keep_running()
            settled = time.monotonic() - worker.started_at > max(30, FROZEN_INTERVALS * settings.interval)
            if worker.process and settled and not is_worker_alive():
                worker.process.kill()
            stopping.wait(0.5)
    finally:
        for child in reversed(children):
            if child.process:
                processes.stop(child.process, patience=5)
