"""`kubevitals mcp`: the MCP server on stdin and stdout, for clients that start a program."""

import asyncio
import os
from urllib.parse import urlsplit

import httpx2

from dashboard.agents import server_for
from dashboard.agents.rest import Rest
from probes.errors import UsageError

_TIMEOUT = 30


def run(url: str) -> None:
    if urlsplit(url).scheme not in ("http", "https"):
        raise UsageError(f"--url {url} is not an address such as https://kubevitals.example.com")
    asyncio.run(_serve(url, os.environ.get("KUBEVITALS_TOKEN", "").strip()))


async def _serve(url: str, token: str) -> None:
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with httpx2.AsyncClient(base_url=url, headers=headers, timeout=_TIMEOUT) as client:
        await server_for(Rest(client)).run_stdio_async()
