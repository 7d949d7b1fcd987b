"""A TCP relay in front of the API server, which counts bytes and can make connections go silent."""

import asyncio
import json
import threading
from contextlib import suppress
from pathlib import Path

from lab.cluster import Lab


class Relay:
    def __init__(self, lab: Lab) -> None:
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
            with suppress(OSError):
                while data := await source.read(1 << 16):
                    if writer not in self._silenced:
                        self.received += len(data) if sink is writer else 0
                        sink.write(data)
                        await sink.drain()
            if sink is not writer or writer not in self._silenced:
                sink.close()

        with suppress(OSError):
            far_reader, far_writer = await asyncio.open_connection(self._upstream, 6443)
            await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))
        writer.close()
