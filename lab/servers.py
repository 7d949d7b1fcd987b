"""Real Redis, PostgreSQL, PgBouncer, Prometheus, Alertmanager and blackbox_exporter, each on a loopback port."""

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
from lab import pki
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

    def as_other_than_root(self) -> list[str]:
        """What to put before the command of a server that refuses to run as root."""
        if os.geteuid():
            return []
        shutil.chown(self.directory, "nobody")
        return ["setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups", "--pdeathsig=KILL"]

    def _is_up(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError((self.directory / "log").read_text()[-2000:])
        return self.answers()


class Redis(Server):
    def __init__(self, password: str = "", identity: pki.Identity | None = None) -> None:
        super().__init__()
        self.url = f"{'rediss' if identity else 'redis'}://{f':{password}@' if password else ''}{self.address}"
        self._flags = ["--port", str(self.port), "--requirepass", password]
        if identity:
            (self.directory / "pem").write_bytes(identity.certificate_pem + identity.key_pem)
            self._flags += ["--port", "0", "--tls-port", str(self.port), "--tls-auth-clients", "no"]
            self._flags += ["--tls-cert-file", "pem", "--tls-key-file", "pem"]

    def command(self) -> Sequence[str | Path]:
        return [redis_server(), "--bind", "127.0.0.1", "--save", "", *self._flags]


class Postgres(Server):
    def __init__(self) -> None:
        super().__init__()
        self.url = f"postgres://kubevitals@{self.address}/postgres"
        self._programs, self._as_user = program("postgres").parent, self.as_other_than_root()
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


class PgBouncer(Server):
    """In transaction mode, which is the strictest that Django can use."""

    def __init__(self, postgres: Postgres) -> None:
        super().__init__()
        self.url = f"postgres://kubevitals@{self.address}/postgres"
        (self.directory / "settings").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={postgres.port} user=kubevitals\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
        )

    def command(self) -> Sequence[str | Path]:
        libraries = os.pathsep.join(map(str, program("pgbouncer").parents[1].glob("lib/*-linux-gnu")))
        return [*self.as_other_than_root(), "env", f"LD_LIBRARY_PATH={libraries}", program("pgbouncer"), "settings"]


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
