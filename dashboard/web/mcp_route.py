"""/mcp. Each request stands alone, so any web process can answer it, and it reads the API as its own caller."""

from typing import Any

import httpx2
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import JSONResponse

from dashboard.agents import server_for
from dashboard.agents.rest import Rest
from dashboard.web import lanes
from dashboard.web.access.callers import may_view

_PASSED_ON = (b"authorization", b"cookie", b"host", b"x-forwarded-proto")
_LARGEST_BODY = 64 << 10


async def respond(api: Any, scope: Any, receive: Any, send: Any) -> None:
    """`api` is the ASGI application that serves /api/v1."""
    if not await may_view(scope, lanes.SOCKETS):
        message = "Send a token as Authorization: Bearer. With no login, only a loopback Host and Origin are accepted."
        refusal = JSONResponse(
            {"error": {"code": "unauthorized", "message": message}}, 401, {"WWW-Authenticate": "Bearer"}
        )
        return await refusal(scope, receive, send)
    headers = [(name, value) for name, value in scope["headers"] if name in _PASSED_ON]
    base_url = f"{scope['scheme']}://kubevitals"
    async with httpx2.AsyncClient(transport=httpx2.ASGITransport(api), base_url=base_url, headers=headers) as client:
        server = server_for(Rest(client))
        application = server.streamable_http_app(
            json_response=True,
            stateless_http=True,
            max_request_body_size=_LARGEST_BODY,
            # `may_view` has checked the Host and the Origin, as for every other route.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        async with server.session_manager.run():
            await application(scope, receive, send)
