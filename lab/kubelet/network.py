"""The cluster network, as the API server sees it: a CONNECT proxy from 198.18.0.0/16 to loopback."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from lab.kubelet.node import Node

FIREWALL = "lab.kubevitals.io/firewall"  # pod annotation: ports whose packets from the API server are dropped


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter, is_blocked: Callable[[], bool]) -> None:
    with suppress(OSError):
        while data := await source.read(1 << 16):
            while is_blocked():  # TCP sends a dropped packet again
                await asyncio.sleep(0.2)
            sink.write(data)
            await sink.drain()
    sink.close()


async def serve_egress(node: Node) -> None:
    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.IncompleteReadError):
            address, _, port = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode().rpartition(":")
            pod = next((pod for pod in node.pods.values() if pod.ip == address), None)

            def is_blocked() -> bool:
                return bool(
                    pod and port in pod.manifest["metadata"].get("annotations", {}).get(FIREWALL, "").split(",")
                )

            if is_blocked():
                await reader.read()
                return
            try:
                far_reader, far_writer = await asyncio.open_connection(node.loopback_of(address), int(port))
            except OSError:
                writer.write(b"HTTP/1.1 503 connection refused\r\nContent-Length: 0\r\n\r\n")
            else:
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                await asyncio.gather(_copy(reader, far_writer, is_blocked), _copy(far_reader, writer, is_blocked))
        writer.close()

    await asyncio.start_unix_server(connect, node.directory / "egress", backlog=1024)
