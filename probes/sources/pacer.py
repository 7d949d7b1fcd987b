import asyncio
import time
from collections.abc import Awaitable, Callable

_GLANCE = 0.1
_ON_TIME = 1.3  # a sleep that overruns by more shows that the loop is behind
_MOST_GLANCES = 30


class Pacer:
    """Lets first looks at clusters begin as fast as the event loop keeps up.

    Each opens some thirty connections. A hundred at once would all time out, and all try again; a fixed number at a
    time would crawl where API servers are far away.
    """

    def __init__(self, catch_up: Callable[[], Awaitable[object]] | None = None) -> None:
        """`catch_up` returns once whatever takes the reports has worked off those that it has."""
        self._queue, self._catch_up = asyncio.Lock(), catch_up

    async def wait(self) -> None:
        async with self._queue:
            if self._catch_up:
                await self._catch_up()
            for _ in range(_MOST_GLANCES):
                began = time.monotonic()
                await asyncio.sleep(_GLANCE)
                if time.monotonic() - began < _ON_TIME * _GLANCE:
                    return
