"""Reads the REST API for the MCP server's tools."""

from typing import Any
from urllib.parse import quote

import httpx2
from mcp.server.mcpserver.exceptions import ToolError

from dashboard.agents.answers import MOST_READ, Json


class Rest:
    def __init__(self, client: httpx2.AsyncClient) -> None:
        self._client = client

    async def items(self, collection: str, **filters: Any) -> list[Json]:
        """The first page."""
        given = {name: value for name, value in filters.items() if value}
        return list((await self._get(collection, {"limit": MOST_READ, **given}))["items"])

    async def one(self, collection: str, key: str) -> Json:
        return await self._get(f"{collection}/{quote(key, safe='').replace('.', '%2E')}", {})  # `..` is no step up

    async def _get(self, path: str, query: Json) -> Json:
        try:
            response = await self._client.get(f"/api/v1/{path}", params=query)
            body: Json = response.json()
        except httpx2.HTTPError as error:
            raise ToolError(f"kubevitals does not respond at {self._client.base_url}: {error!r}") from None
        except ValueError:
            raise ToolError(f"{self._client.base_url} answers {response.status_code}, and is not kubevitals.") from None
        if not response.is_success:
            raise ToolError(f"kubevitals answers {response.status_code}: {body['error']['message']}")
        return body
