"""Container logs on disk, one timestamp a line, and the kubelet's ways to cut them."""

import asyncio
import mmap
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

_STAMP_LENGTH = len("2026-01-01T00:00:00.000000000Z ")


async def record(output: asyncio.StreamReader, path: Path) -> None:
    with path.open("wb", buffering=0) as file:
        unfinished = b""
        while chunk := await output.read(1 << 20):
            lines, newline, unfinished = (unfinished + chunk).rpartition(b"\n")
            if newline:
                stamp = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}000Z ".encode()
                file.write(stamp + lines.replace(b"\n", b"\n" + stamp) + b"\n")


def read(path: Path, query: Mapping[str, str]) -> bytes:
    limit = int(query.get("limitBytes", 1 << 30))
    since = query.get("sinceTime", "")[:19].encode()
    result = bytearray()
    for line in _lines(path, int(query["tailLines"]) if "tailLines" in query else None):
        if line[:19] >= since:
            result += line if query.get("timestamps") == "true" else line[_STAMP_LENGTH:]
        if len(result) >= limit:
            break
    return bytes(result[:limit])


def _lines(path: Path, tail: int | None) -> Iterator[bytes]:
    with path.open("rb") as file:
        if tail is not None and path.stat().st_size:
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                position = len(content) - 1
                for _ in range(tail):
                    if (position := content.rfind(b"\n", 0, position)) < 0:
                        break
                file.seek(position + 1)
        yield from file
