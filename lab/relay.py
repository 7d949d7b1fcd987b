"""A TCP relay in front of the API server, which counts bytes, and can be slow or make connections go silent."""

import asyncio
import json
import math
import threading
import time
from contextlib import suppress
from pathlib import Path

from lab.cluster import Lab


class Relay:
    def __init__(self, lab: Lab, round_trip: float = 0, bytes_a_second: float = math.inf) -> None:
        self._delay, self._rate, self._busy_until = round_trip / 2, bytes_a_second, 0.0
        self.received = 0  # bytes from the API server
        self._upstream, self._silenced, self._muted = lab.host, set[object](), False
        self._open: set[object] = set()
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._connect, lab.host, 0))
        threading.Thread(target=loop.run_forever, daemon=True).start()
        self.address = f"https://{lab.host}:{server.sockets[0].getsockname()[1]}"
        self.kubeconfig: Path = lab.directory / f"relayed-{id(self)}"
        self.kubeconfig.write_text(json.dumps(lab.api.config).replace(lab.api.server, self.address))

    def silence(self, new_connections_too: bool = False) -> None:
        """As a NAT that forgets its connections: nothing is closed, and nothing arrives."""
        self._silenced |= self._open
        self._muted = new_connections_too

    def restore(self) -> None:
        self._muted = False

    async def _connect(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._open.add(writer)
        if self._muted:
            self._silenced.add(writer)

        async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
            in_flight: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue(64)
            delivering = asyncio.create_task(deliver(in_flight, sink))
            with suppress(OSError):
                while data := await source.read(1 << 15):
                    if writer not in self._silenced:
                        if sink is writer:
                            await self._take_the_line(len(data))
                        await in_flight.put((time.monotonic() + self._delay, data))
            await in_flight.put((0, b""))
            await delivering
            if sink is not writer or writer not in self._silenced:
                sink.close()

        with suppress(OSError):
            await asyncio.sleep(2 * self._delay)  # TCP's own handshake
            far_reader, far_writer = await asyncio.open_connection(self._upstream, 6443)
            await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))
        writer.close()

    async def _take_the_line(self, size: int) -> None:
        """All connections share it, a piece at a time."""
        self.received += size
        self._busy_until = max(self._busy_until, time.monotonic() - 0.01) + size / self._rate
        await asyncio.sleep(self._busy_until - time.monotonic())


async def deliver(in_flight: asyncio.Queue[tuple[float, bytes]], sink: asyncio.StreamWriter) -> None:
    while (piece := await in_flight.get())[1]:
        await asyncio.sleep(piece[0] - time.monotonic())
        with suppress(OSError):
            if not sink.is_closing():
                sink.write(piece[1])
                await sink.drain()
