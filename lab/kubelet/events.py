"""The warnings that a kubelet records about a pod."""

import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field

from lab.api import Manifest
from lab.kubelet.client import API_TROUBLE, Client, timestamp

_SECONDS_BETWEEN_REPEATS = 10


@dataclass
class _Series:
    suffix: str = field(default_factory=lambda: secrets.token_hex(8))
    first: str = field(default_factory=timestamp)
    count: int = 0
    quiet_until: float = 0


class Events:
    def __init__(self, client: Client, pod: Manifest) -> None:
        self._client = client
        self._pod = {"apiVersion": "v1", "kind": "Pod"}
        self._pod |= {key: pod["metadata"][key] for key in ("namespace", "name", "uid")}
        self._series: dict[tuple[str, str], _Series] = {}

    async def warn(self, reason: str, message: str, field_path: str = "") -> None:
        series = self._series.setdefault((reason, message), _Series())
        series.count += 1
        if time.monotonic() < series.quiet_until:
            return
        name = f"{self._pod['name']}.{series.suffix}"
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": name},
            "involvedObject": {**self._pod, "fieldPath": field_path},
            "source": {"component": "kubelet"},
            "type": "Warning",
            "reason": reason,
            "message": message,
            "count": series.count,
            "firstTimestamp": series.first,
            "lastTimestamp": timestamp(),
        }
        path = f"/api/v1/namespaces/{self._pod['namespace']}/events/{name}?fieldManager=kubelet"
        with suppress(*API_TROUBLE):
            await self._client.call("PATCH", path, event, "application/apply-patch+yaml")
            series.quiet_until = time.monotonic() + _SECONDS_BETWEEN_REPEATS
