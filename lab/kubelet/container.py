"""One container: a process that is probed, logged, and restarted with back-off."""

import asyncio
import os
import re
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import aiohttp
import urllib3

from lab.api import Manifest, Rejected
from lab.images import COMMANDS
from lab.kubelet import logfile

# A real kubelet waits from 10 s to 5 min. The shape is the same; the lab has less time.
_BACKOFF = (1, 5, 10, 20)
_PYTHON = {"PYTHONUNBUFFERED": "1", "PYTHONPATH": str(Path(__file__).parents[2])}


def timestamp() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


class Container:
    def __init__(self, spec: Manifest, host: str, directory: Path, environment: Callable[[], dict[str, str]]) -> None:
        self.spec, self.host, self.directory, self.environment = spec, host, directory, environment
        self.runs = 0
        self.ready = False
        self.state: Manifest = {"waiting": {"reason": "ContainerCreating"}}
        self.last_state: Manifest = {}
        self.id = ""
        self.process: asyncio.subprocess.Process | None = None

    def log_path(self, previous: bool) -> Path:
        # While a container waits to restart, its last run is both the current and the previous one.
        run = self.runs - 1 if previous and "running" in self.state else self.runs
        return self.directory / f"{self.spec['name']}.{run}.log"

    def status(self) -> Manifest:
        return {
            "name": self.spec["name"],
            "image": self.spec["image"],
            "imageID": "",
            "containerID": self.id,
            "ready": self.ready,
            "restartCount": max(self.runs - 1, 0),
            "state": self.state,
            "lastState": self.last_state,
        }

    async def run(self) -> None:
        image = COMMANDS.get(self.spec["image"].split(":")[0])
        if image is None:
            message = f'Back-off pulling image "{self.spec["image"]}"'
            self.state = {"waiting": {"reason": "ImagePullBackOff", "message": message}}
            return
        while True:
            with suppress(Rejected, urllib3.exceptions.HTTPError):
                await self._run_once(await asyncio.to_thread(image), await asyncio.to_thread(self.environment))
            await asyncio.sleep(_BACKOFF[min(self.runs, len(_BACKOFF)) - 1])

    async def terminate(self) -> None:
        if self.process and self.process.returncode is None:
            self.process.terminate()
            with suppress(TimeoutError):
                await asyncio.wait_for(self.process.wait(), 5)

    def kill(self) -> None:
        if self.process and self.process.returncode is None:
            self.process.kill()

    async def _run_once(self, command: Sequence[str | Path], variables: dict[str, str]) -> None:
        variables |= {item["name"]: item["value"] for item in self.spec.get("env", []) if "value" in item}
        arguments = [re.sub(r"\$\((\w+)\)", lambda name: variables[name[1]], arg) for arg in self.spec.get("args", [])]
        started = timestamp()
        self.process = await asyncio.create_subprocess_exec(
            *("setpriv", "--pdeathsig=KILL"),  # a preexec_fn would make each start a slow fork of this process
            *command,
            *arguments,
            env={"PATH": os.environ["PATH"], "HOME": str(self.directory), **_PYTHON, **variables},
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            limit=1 << 20,
            cwd=self.directory,
        )
        self.runs += 1
        self.id = f"lab://{secrets.token_hex(16)}"
        self.state = {"running": {"startedAt": started}}
        probes = asyncio.gather(self._probe_readiness(), self._probe_liveness())
        try:
            assert self.process.stdout
            await logfile.record(self.process.stdout, self.log_path(previous=False))
            code = await self.process.wait()
        finally:
            probes.cancel()
        self.ready = False
        ended = {"exitCode": code if code >= 0 else 128 - code, "reason": "Error", "finishedAt": timestamp()}
        self.last_state = {"terminated": {**ended, "startedAt": started, "containerID": self.id}}
        self.state = {"waiting": {"reason": "CrashLoopBackOff", "message": "back-off restarting failed container"}}

    async def _probe_readiness(self) -> None:
        probe = self.spec.get("readinessProbe")
        self.ready = probe is None
        failures = 0
        while probe:
            failures = 0 if await self._passes(probe) else failures + 1
            self.ready = not failures or (self.ready and failures < probe["failureThreshold"])
            await asyncio.sleep(probe["periodSeconds"] if self.ready else 0.3)

    async def _probe_liveness(self) -> None:
        if probe := self.spec.get("livenessProbe"):
            await asyncio.sleep(probe.get("initialDelaySeconds", 0))
            failures = 0
            while failures < probe["failureThreshold"]:
                await asyncio.sleep(probe["periodSeconds"])
                failures = 0 if await self._passes(probe) else failures + 1
            self.kill()

    async def _passes(self, probe: Manifest) -> bool:
        target = probe["httpGet"]
        url = f"{target['scheme'].lower()}://{self.host}:{target['port']}{target['path']}"
        timeout = aiohttp.ClientTimeout(total=probe["timeoutSeconds"])
        with suppress(aiohttp.ClientError, TimeoutError):
            async with aiohttp.ClientSession(timeout=timeout) as session, session.get(url, ssl=False) as response:
                return response.status < 400
        return False
