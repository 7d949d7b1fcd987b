"""One try of a startup, liveness or readiness probe."""

import asyncio
import os

import aiohttp

from lab.api import Manifest
from lab.kubelet.sandbox import Sandbox

_AS_A_KUBELET = {"User-Agent": "kube-probe/1.34"}  # some programs, such as Knative's, tell a probe by it


async def failure_of(probe: Manifest, container: Manifest, sandbox: Sandbox) -> str:
    """Why it failed, or nothing. A gRPC probe only connects, and an exec probe is not run."""
    action = probe.get("httpGet") or probe.get("tcpSocket") or probe.get("grpc")
    if not action:
        return ""
    named = {port.get("name"): port["containerPort"] for port in container.get("ports", [])}
    port = named.get(action["port"], action["port"])
    if not isinstance(port, int):
        return f'port "{port}" not found'
    try:
        async with asyncio.timeout(probe["timeoutSeconds"]):
            if "httpGet" in probe:
                return await _get(action, port, sandbox)
            _, writer = await sandbox.connect(port)
            writer.close()
    except TimeoutError:
        return "context deadline exceeded (Client.Timeout exceeded while awaiting headers)"
    except (aiohttp.ClientError, OSError) as error:
        number = getattr(error, "errno", None)
        return f"dial tcp {sandbox.address}:{port}: {os.strerror(number).lower() if number else error}"
    return ""


async def _get(action: Manifest, port: int, sandbox: Sandbox) -> str:
    url = f"{action['scheme'].lower()}://{sandbox.address}:{port}/{action.get('path', '').removeprefix('/')}"
    headers = [(header["name"], header["value"]) for header in action.get("httpHeaders", [])]
    connector = aiohttp.TCPConnector(ssl=False, socket_factory=lambda _: sandbox.new_socket())
    async with (
        aiohttp.ClientSession(connector=connector, headers=_AS_A_KUBELET) as session,
        session.get(url, headers=headers, allow_redirects=False) as response,
    ):
        return "" if response.status < 400 else f"HTTP probe failed with statuscode: {response.status}"
