"""Real Redis, PostgreSQL, Prometheus, Alertmanager and blackbox_exporter, each on a loopback port."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import yaml

from dashboard.cli import processes
from dashboard.cli.serve import redis_server
from lab.service import fetch, free_port
from lab.tools import program
from lab.waiting import wait_for


class Server:
    """Can be stopped and started again on the same port."""

    ready_path = ""

    def __init__(self) -> None:
        self.directory, self.port = Path(tempfile.mkdtemp(prefix="kubevitals-server-")), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}"

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.directory)

    def command(self) -> Sequence[str | Path]:
        raise NotImplementedError

    def start(self) -> None:
        with (self.directory / "log").open("ab") as log:
            self.process = processes.spawn(self.command(), stdout=log, stderr=log, cwd=self.directory)
        wait_for(self._is_up, type(self).__name__)

    def stop(self) -> None:
        processes.stop(self.process, patience=0)

    def answers(self) -> bool:
        if self.ready_path:
            return bool((response := fetch(self.url + self.ready_path)) and response.status in (200, 401))
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def get(self, path: str) -> Any:
        return json.loads(wait_for(lambda: fetch(self.url + path), path).data)

    def save(self, name: str, content: object) -> Path:
        (self.directory / name).write_text(yaml.safe_dump(content))
        return self.directory / name

    def _is_up(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError((self.directory / "log").read_text()[-2000:])
        return self.answers()


class Redis(Server):
    def command(self) -> Sequence[str | Path]:
        self.url = f"redis://{self.address}"
        return [redis_server(), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]


class Postgres(Server):
    def __init__(self) -> None:
        super().__init__()
        self.url = f"postgres://kubevitals@{self.address}/postgres"
        self._programs, self._as_user = program("postgres").parent, list[str]()
        if os.geteuid() == 0:  # it refuses to run as root
            shutil.chown(self.directory, "nobody")
            self._as_user = ["setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups", "--pdeathsig=KILL"]
        flags = ["--no-sync", "--username=kubevitals", "--encoding=UTF8", "--locale=C"]
        create = [*self._as_user, f"{self._programs}/initdb", *flags, "data"]
        environment = {"TZ": "UTC0", "PATH": os.environ["PATH"]}
        subprocess.run(create, check=True, capture_output=True, cwd=self.directory, env=environment)

    def command(self) -> Sequence[str | Path]:
        loopback_only = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [*self._as_user, self._programs / "postgres", "-D", "data", "-F", *loopback_only]

    def answers(self) -> bool:
        return subprocess.run([self._programs / "pg_isready", "-q", "-d", self.url]).returncode == 0

    def stop(self) -> None:
        self.process.send_signal(signal.SIGQUIT)  # at once, as in a crash, and with its children
        self.process.wait()


class Prometheus(Server):
    ready_path = "/-/ready"

    def __init__(self, config: dict[str, Any], web: dict[str, Any] | None = None) -> None:
        super().__init__()
        self._files = [
            f"--config.file={self.save('config', config)}",
            f"--web.config.file={self.save('web', web or {})}",
        ]
        self.ready_path = "" if web else self.ready_path

    def command(self) -> Sequence[str | Path]:
        return [program("prometheus"), *self._files, f"--web.listen-address={self.address}", "--storage.tsdb.path=data"]


class Alertmanager(Server):
    ready_path = "/-/ready"

    def __init__(self, hooks: Mapping[str, str] | None = None) -> None:
        """`hooks` gives a URL for each label by which it is to group its pages."""
        super().__init__()
        self._hooks = hooks or {}

    def command(self) -> Sequence[str | Path]:
        routes = [{"receiver": label, "group_by": [label], "continue": True} for label in self._hooks]
        receivers = [{"name": label, "webhook_configs": [{"url": url}]} for label, url in self._hooks.items()]
        config = self.save(
            "config", {"route": {"receiver": "nobody", "routes": routes}, "receivers": [{"name": "nobody"}, *receivers]}
        )
        if not (self.directory / "usr").exists():
            (self.directory / "usr").symlink_to(program("prometheus-alertmanager").parent.parent)
        alone = ["--cluster.listen-address=", "--storage.path=data"]
        return [
            program("prometheus-alertmanager"),
            f"--config.file={config}",
            f"--web.listen-address={self.address}",
            *alone,
        ]

    def alerts(self) -> list[dict[str, Any]]:
        return list(self.get("/api/v2/alerts"))


class Blackbox(Server):
    ready_path = "/-/healthy"

    def __init__(self, modules: dict[str, Any]) -> None:
        super().__init__()
        self._config = self.save("config", {"modules": modules})

    def command(self) -> Sequence[str | Path]:
        return [
            program("prometheus-blackbox-exporter"),
            f"--config.file={self._config}",
            f"--web.listen-address={self.address}",
        ]
