"""The web process: probe routes first, then WebSockets, then Django."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any

import django

django.setup(set_prefix=False)

# These need Django's apps to be loaded.
from dashboard.keeper.election import Keeper  # noqa: E402
from dashboard.store.mirror import mirror  # noqa: E402
from dashboard.web import probe_routes, sockets  # noqa: E402
from dashboard.web.handler import Handler  # noqa: E402

Receive = Callable[[], Awaitable[dict[str, Any]]]
pages = Handler()
_SOCKETS = {"/ws/transitions": sockets.Transitions.as_asgi(), "/ws/dashboard": sockets.Dashboard.as_asgi()}


async def application(scope: probe_routes.Scope, receive: Receive, send: Any) -> None:
    if scope["type"] == "http":
        route, _, rest = scope["path"][1:].partition("/")
        if route in probe_routes.ROUTES:
            await probe_routes.respond(scope, route, rest, send)
        elif scope["path"] == "/mcp":
            # The SDK takes a second and some memory to import, and most processes never need it.
            route_module = await asyncio.to_thread(import_module, "dashboard.web.mcp_route")
            await route_module.respond(pages, scope, receive, send)
        else:
            await pages(scope, receive, send)
    elif scope["type"] == "lifespan":
        await _live(receive, send)
    elif consumer := _SOCKETS.get(scope["path"]):
        await consumer(scope, receive, send)
    else:
        await send({"type": "websocket.close"})


async def _live(receive: Receive, send: probe_routes.Send) -> None:
    await receive()
    await asyncio.to_thread(mirror.try_refresh)
    following, keeper = asyncio.create_task(mirror.follow()), Keeper()
    keeper.start()
    await send({"type": "lifespan.startup.complete"})
    await receive()
    following.cancel()
    await asyncio.to_thread(keeper.stop)
    await send({"type": "lifespan.shutdown.complete"})
