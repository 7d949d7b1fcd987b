"""The one node: schedules every pod onto itself and follows their manifests."""

import asyncio
import itertools
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import aiohttp

from lab.api import Api, Manifest
from lab.kubelet.pod import NODE_NAME, PodRunner

NODE_IP = "198.18.0.1"


class Node:
    def __init__(self, directory: Path, network: str) -> None:
        self.directory = directory
        self.network = network
        self.api = Api(directory / "kubeconfig")
        self.pods: dict[str, PodRunner] = {}
        self._addresses = (f"198.18.{a}.{b}" for a, b in itertools.product(range(1, 255), repeat=2))

    def loopback_of(self, address: str) -> str:
        if not address.startswith("198.18."):
            raise OSError(f"no route to {address}")
        return self.network + address.removeprefix("198.18")

    def find(self, namespace: str, name: str) -> PodRunner | None:
        return next((pod for pod in self.pods.values() if (pod.namespace, pod.name) == (namespace, name)), None)

    async def run(self) -> None:
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": NODE_NAME}}
        self.api.apply(node)
        status = {
            "addresses": [{"type": "InternalIP", "address": NODE_IP}],
            "allocatable": {"pods": "10000"},
            "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
        }
        self.api.patch(node, {"status": status}, "/status")
        # Pods of another scheduler are never run, which lets a benchmark create them by the thousand.
        query = {"watch": "true", "fieldSelector": "spec.schedulerName=default-scheduler"}
        async with aiohttp.ClientSession(
            headers=self.api.headers, timeout=aiohttp.ClientTimeout(), read_bufsize=1 << 20
        ) as session:
            while True:
                with suppress(aiohttp.ClientError):
                    async with session.get(f"{self.api.server}/api/v1/pods", params=query, ssl=self.api.tls) as watch:
                        async for line in watch.content:
                            self._follow(json.loads(line))
                await asyncio.sleep(0.5)

    def _follow(self, event: dict[str, Any]) -> None:
        if event.get("type") not in ("ADDED", "MODIFIED", "DELETED"):
            return
        manifest: Manifest = event["object"]
        uid = manifest["metadata"]["uid"]
        if event["type"] == "DELETED":
            if pod := self.pods.pop(uid, None):
                pod.task.cancel()
        elif uid in self.pods:
            self.pods[uid].manifest = manifest
        else:
            ip = next(self._addresses)
            self.pods[uid] = PodRunner(self.api, manifest, ip, self.loopback_of(ip), self.directory / "pods" / uid)
