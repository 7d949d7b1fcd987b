"""Tells the web processes that the database has news. It only wakes them sooner: they also look by themselves."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from channels.layers import get_channel_layer
from redis import RedisError

GROUP = "changes"


async def publish() -> None:
    with suppress(RedisError, OSError):
        async with asyncio.timeout(1):
            await get_channel_layer("changes").group_send(GROUP, {"type": "changed"})


async def listen(on_change: Callable[[], None]) -> None:
    layer = get_channel_layer("changes")
    while True:
        with suppress(RedisError, OSError):
            channel = await layer.new_channel()
            await layer.group_add(GROUP, channel)
            while await layer.receive(channel):
                on_change()
        with suppress(RedisError, OSError):
            await layer.flush()
        await asyncio.sleep(2)
