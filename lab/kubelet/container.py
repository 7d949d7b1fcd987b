"""One container: a process that is probed, logged, held to its memory limit, and restarted with back-off."""

import asyncio
import secrets
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from lab.api import Manifest
from lab.images import Image
from lab.kubelet import probes
from lab.kubelet.client import API_TROUBLE, timestamp
from lab.kubelet.events import Events
from lab.kubelet.process import Process
from lab.kubelet.sandbox import Sandbox
from lab.kubelet.settings import Settings
from lab.kubelet.sources import Missing, quantity

_FORGIVEN_AFTER = 600  # seconds of running, after which the back-off starts anew
_MEMORY_PERIOD = 1


class Container:
    def __init__(
        self,
        spec: Manifest,
        restart_policy: str,
        sandbox: Sandbox,
        settings: Settings,
        events: Events,
        changed: Callable[[], object],
    ) -> None:
        self.spec, self._policy, self._sandbox = spec, restart_policy, sandbox
        self._settings, self._events, self._changed = settings, events, changed
        self.runs = 0
        self.ready = False
        self.started = asyncio.Event()
        self.final_exit_code: int | None = None
        self.state: Manifest = {"waiting": {"reason": "ContainerCreating"}}
        self._last_state: Manifest = {}
        self._id = ""
        self._process: Process | None = None
        self._out_of_memory = False
        self._hurry = asyncio.Event()

    def log_path(self, previous: bool) -> Path:
        # While a container waits to restart, its last run is both the current and the previous one.
        return self._log_of(self.runs - 1 if previous and "running" in self.state else self.runs)

    def status(self) -> Manifest:
        return {
            "name": self.spec["name"],
            "image": self.spec["image"],
            "imageID": "",
            "containerID": self._id,
            "ready": self.ready,
            "started": self.started.is_set(),
            "restartCount": max(self.runs - 1, 0),
            "state": self.state,
            "lastState": self._last_state,
        }

    def wait_because(self, reason: str, message: str = "") -> None:
        self._enter({"waiting": {"reason": reason, "message": message}})

    def signal(self, number: signal.Signals) -> None:
        if self._process:
            self._process.signal_all(number)

    def restart_now(self) -> None:
        self._hurry.set()
        self.signal(signal.SIGKILL)

    async def terminate(self, grace: float) -> None:
        if self._process:
            await self._process.terminate(min(grace, self._sandbox.longest_grace))

    async def run(self) -> None:
        """Returns when its restart policy lets it rest."""
        image, crashes = await self._pull(), 0
        while True:
            self._process = await self._launch(image)
            began = time.monotonic()
            code = await self._supervise(self._process)
            if self._policy == "Never" or (self._policy == "OnFailure" and not code):
                self.final_exit_code = code
                return
            if time.monotonic() - began > _FORGIVEN_AFTER:
                crashes = 0
            if not self._hurry.is_set():
                await self._back_off(crashes)
                crashes += 1

    async def _pull(self) -> Image:
        reference = self.spec["image"]
        if image := await self._sandbox.pull(reference):
            return image
        self.wait_because("ErrImagePull", f'failed to pull image "{reference}": the lab has no program for it')
        await asyncio.sleep(self._settings.backoff(1) if self._settings.images else 0)
        self.wait_because("ImagePullBackOff", f'Back-off pulling image "{reference}"')
        return await asyncio.Future[Image]()  # it never comes

    async def _launch(self, image: Image) -> Process:
        while True:
            self._hurry.clear()
            try:
                return await self._sandbox.launch(self.spec, image, self._log_of(self.runs + 1))
            except Missing as error:
                self.wait_because("CreateContainerConfigError", str(error))
                await self._warn("Failed", f"Error: {error}")
            except API_TROUBLE:
                pass
            except (OSError, ValueError) as error:
                self.wait_because("CreateContainerError", str(error))
            await asyncio.sleep(2)

    async def _supervise(self, process: Process) -> int:
        self.runs += 1
        self._log_of(self.runs - 2).unlink(missing_ok=True)
        self._id, self._out_of_memory = f"lab://{secrets.token_hex(16)}", False
        started = timestamp()
        self._enter({"running": {"startedAt": started}})
        async with asyncio.TaskGroup() as group:
            guards = [group.create_task(self._probe()), group.create_task(self._limit_memory(process))]
            code = await process.exit_code()
            for guard in guards:
                guard.cancel()
        self.ready = False
        self.started.clear()
        reason = "OOMKilled" if self._out_of_memory else "Error" if code else "Completed"
        ended = {"exitCode": code, "reason": reason, "startedAt": started, "finishedAt": timestamp()}
        self._enter({"terminated": {**ended, "containerID": self._id}})
        return code

    async def _back_off(self, earlier_crashes: int) -> None:
        delay = self._settings.backoff(earlier_crashes)
        if earlier_crashes:
            metadata, name = self._sandbox.pod()["metadata"], self.spec["name"]
            pod = f"{metadata['name']}_{metadata['namespace']}({metadata['uid']})"
            length = f"{delay // 60:g}m{delay % 60:g}s".removeprefix("0m")
            self.wait_because("CrashLoopBackOff", f"back-off {length} restarting failed container={name} pod={pod}")
            await self._warn("BackOff", f"Back-off restarting failed container {name} in pod {pod}")
        with suppress(TimeoutError):
            await asyncio.wait_for(self._hurry.wait(), delay)

    async def _limit_memory(self, process: Process) -> None:
        if limit := quantity(self.spec.get("resources", {}).get("limits", {}).get("memory", "0")):
            while process.memory() <= limit:
                await asyncio.sleep(_MEMORY_PERIOD)
            self._out_of_memory = True
            process.signal_all(signal.SIGKILL)

    async def _probe(self) -> None:
        if "startupProbe" not in self.spec or await self._probe_until("startup", passing_ends_it=True):
            self.started.set()
            self._changed()
            async with asyncio.TaskGroup() as group:
                group.create_task(self._probe_readiness())
                if "livenessProbe" in self.spec:
                    await self._probe_until("liveness", passing_ends_it=False)

    async def _probe_until(self, kind: str, passing_ends_it: bool) -> bool:
        """Ends the process, and returns False, after too many failures in a row."""
        probe, failures = self.spec[f"{kind}Probe"], 0
        await asyncio.sleep(probe.get("initialDelaySeconds", 0))
        while failures < probe["failureThreshold"]:
            await asyncio.sleep(probe["periodSeconds"])
            failures = 0 if await self._passes(kind) else failures + 1
            if passing_ends_it and not failures:
                return True
        if self._sandbox.isolated:
            await self.terminate(self._sandbox.pod()["spec"]["terminationGracePeriodSeconds"])
        self.signal(signal.SIGKILL)
        return False

    async def _probe_readiness(self) -> None:
        probe = self.spec.get("readinessProbe")
        if probe is None:
            self._set_ready(True)
            return
        await asyncio.sleep(probe.get("initialDelaySeconds", 0))
        failures, pause = 0, 0.3
        while True:
            failures = 0 if await self._passes("readiness") else failures + 1
            self._set_ready(not failures or (self.ready and failures < probe["failureThreshold"]))
            if self._sandbox.isolated:  # eager at first only
                pause = min(pause * 1.5, probe["periodSeconds"])
            await asyncio.sleep(probe["periodSeconds"] if self.ready else pause)

    async def _passes(self, kind: str) -> bool:
        if failure := await probes.failure_of(self.spec[f"{kind}Probe"], self.spec, self._sandbox):
            await self._warn("Unhealthy", f"{kind.capitalize()} probe failed: {failure}")
        return not failure

    async def _warn(self, reason: str, message: str) -> None:
        if self._sandbox.isolated:  # the lab's own programs run by the hundred
            await self._events.warn(reason, message, f"spec.containers{{{self.spec['name']}}}")

    def _set_ready(self, ready: bool) -> None:
        if ready != self.ready:
            self.ready = ready
            self._changed()

    def _enter(self, state: Manifest) -> None:
        if "terminated" in self.state:
            self._last_state = self.state
        self.state = state
        self._changed()

    def _log_of(self, run: int) -> Path:
        return self._sandbox.directory / f"{self.spec['name']}.{run}.log"
