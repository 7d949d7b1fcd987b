"""One pod: its volumes, its containers and the status that they add up to."""

import asyncio
import json
import socket
from base64 import b64decode
from contextlib import suppress
from pathlib import Path

import urllib3

from lab.api import Api, Manifest, Rejected, path_of
from lab.kubelet.container import Container, timestamp

NODE_NAME = socket.gethostname().lower()  # programs on the host network sign their Leases with it
API_TROUBLE = (Rejected, urllib3.exceptions.HTTPError)


class PodRunner:
    def __init__(self, api: Api, manifest: Manifest, ip: str, loopback: str, directory: Path) -> None:
        self.api, self.manifest, self.ip, self.loopback, self.directory = api, manifest, ip, loopback, directory
        self.namespace: str = manifest["metadata"]["namespace"]
        self.name: str = manifest["metadata"]["name"]
        directory.mkdir(parents=True, exist_ok=True)
        # Every init container is taken for a native sidecar.
        self._sidecars = {spec["name"] for spec in manifest["spec"].get("initContainers", [])}
        self.containers = {
            spec["name"]: Container(spec, loopback, directory, self._environment)
            for spec in (*manifest["spec"].get("initContainers", []), *manifest["spec"]["containers"])
        }
        self._started = self._ready_changed = timestamp()
        self._ready = False
        self.task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        running = asyncio.create_task(self._run_containers())
        reported = None
        try:
            while "deletionTimestamp" not in self.manifest["metadata"]:
                if (status := self._status()) != reported:
                    with suppress(*API_TROUBLE):
                        await asyncio.to_thread(self._report, status)
                        reported = status
                await asyncio.sleep(0.2)
            running.cancel()
            await asyncio.gather(*(container.terminate() for container in self.containers.values()))
            with suppress(*API_TROUBLE):
                await asyncio.to_thread(self.api.call, "DELETE", path_of(self.manifest), {"gracePeriodSeconds": 0})
        finally:
            running.cancel()
            for container in self.containers.values():
                container.kill()

    async def _run_containers(self) -> None:
        while True:
            with suppress(*API_TROUBLE):
                if await asyncio.to_thread(self._mount_volumes):
                    break
            await asyncio.sleep(1)
        await asyncio.gather(*(container.run() for container in self.containers.values()))

    def _mount_volumes(self) -> bool:
        for volume in self.manifest["spec"].get("volumes", []):
            is_secret = "secret" in volume
            kind = "secret" if is_secret else "configmap"
            name = volume["secret"]["secretName"] if is_secret else volume["configMap"]["name"]
            source = self.api.get(f"/api/v1/namespaces/{self.namespace}/{kind}s/{name}")
            if source is None:
                self._warn(f'MountVolume.SetUp failed for volume "{volume["name"]}" : {kind} "{name}" not found')
                return False
            (self.directory / volume["name"]).mkdir(exist_ok=True)
            for key, value in source.get("data", {}).items():
                (self.directory / volume["name"] / key).write_bytes(b64decode(value) if is_secret else value.encode())
        return True

    def _warn(self, message: str) -> None:
        place = {"namespace": self.namespace, "name": self.name}
        involved = {"kind": "Pod", "uid": self.manifest["metadata"]["uid"], **place}
        event = {"apiVersion": "v1", "kind": "Event", "metadata": place, "involvedObject": involved}
        self.api.apply({**event, "type": "Warning", "reason": "FailedMount", "message": message})

    def _environment(self) -> dict[str, str]:
        """What a container starts with. Each run gets a new token, as it would from a projected volume."""
        token = self.api.token(self.namespace, self.manifest["spec"]["serviceAccountName"])
        kubeconfig = self.directory / "kubeconfig"
        kubeconfig.write_text(json.dumps(self.api.kubeconfig_with(token, self.namespace)))
        return {
            "KUBECONFIG": str(kubeconfig),
            "POD_NAME": self.name,
            "POD_NAMESPACE": self.namespace,
            "POD_IP": self.loopback,
            "POD_ROOT": str(self.directory),
        }

    def _status(self) -> Manifest:
        containers = self.containers.values()
        if (ready := all(container.ready for container in containers)) != self._ready:
            self._ready, self._ready_changed = ready, timestamp()
        return {
            "phase": "Running" if any(container.runs for container in containers) else "Pending",
            "podIP": self.ip,
            "podIPs": [{"ip": self.ip}],
            "startTime": self._started,
            "conditions": [{"type": "Ready", "status": str(ready), "lastTransitionTime": self._ready_changed}],
            "containerStatuses": [c.status() for name, c in self.containers.items() if name not in self._sidecars],
            "initContainerStatuses": [c.status() for name, c in self.containers.items() if name in self._sidecars],
        }

    def _report(self, status: Manifest) -> None:
        if "nodeName" not in self.manifest["spec"]:
            binding = {"metadata": {"name": self.name}, "target": {"kind": "Node", "name": NODE_NAME}}
            self.api.call("POST", f"{path_of(self.manifest)}/binding", binding)
        self.api.patch(self.manifest, {"status": status}, "/status")
