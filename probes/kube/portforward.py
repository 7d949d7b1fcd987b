"""A connection to a pod's port through the kubelet, which works where a firewall blocks the API server's proxy."""

import asyncio
import socket
import ssl
from contextlib import suppress
from functools import cache
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler

from probes.kube.client import Client

_DATA = b"\x00"
_tunnels: set[asyncio.Task[None]] = set()  # the event loop holds its tasks only weakly


async def forward(client: Client, namespace: str, pod: str, port: int) -> socket.socket:
    """Returns a local socket whose other end is the pod's port. Closing it ends the tunnel."""
    path = f"/api/v1/namespaces/{namespace}/pods/{pod}/portforward"
    tunnel = await client.websocket(path, {"ports": str(port)}, "v4.channel.k8s.io")
    near, far = socket.socketpair()
    task = asyncio.create_task(_carry(tunnel, far))
    _tunnels.add(task)
    task.add_done_callback(_tunnels.discard)
    return near


async def _carry(tunnel: aiohttp.ClientWebSocketResponse, local: socket.socket) -> None:
    reader, writer = await asyncio.open_connection(sock=local)

    async def send() -> None:
        with suppress(OSError, aiohttp.ClientError):
            while data := await reader.read(1 << 16):
                await tunnel.send_bytes(_DATA + data)
        await tunnel.close()

    sending = asyncio.create_task(send())
    opened: set[bytes] = set()
    try:
        with suppress(OSError):
            async for message in tunnel:
                if message.type != aiohttp.WSMsgType.BINARY:
                    break
                channel = message.data[:1]
                data = message.data[1:] if channel in opened else message.data[3:]  # each opens with the port number
                opened.add(channel)
                if data and channel != _DATA:
                    break
                writer.write(data)
                await writer.drain()
    finally:
        sending.cancel()
        writer.close()
        await tunnel.close()


class PodConnector(aiohttp.BaseConnector):
    """Lets an HTTP session keep a forwarded connection open between requests, which is ten times cheaper."""

    def __init__(self, client: Client, namespace: str, pod: str, keep_for: float) -> None:
        super().__init__(keepalive_timeout=keep_for)
        self._pod = (client, namespace, pod)

    async def _create_connection(self, req: aiohttp.ClientRequest, *_: Any, **__: Any) -> ResponseHandler:
        # A pod's metrics certificate is self-signed as a rule; the tunnel is what identifies the pod.
        tls: dict[str, Any] = {"ssl": unverified_tls(), "server_hostname": ""} if req.is_ssl() else {}
        connection = await forward(*self._pod, req.port or 0)
        _transport, protocol = await self._loop.create_connection(self._factory, sock=connection, **tls)
        return protocol


@cache
def unverified_tls() -> ssl.SSLContext:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    return tls
