import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager


class ConcurrencyLimit:
    """Lets a few through at a time. One that hangs soon gives up its place, and goes on, so it delays no other."""

    def __init__(self, places: int, longest: float) -> None:
        self._places, self._longest = asyncio.Semaphore(places), longest

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        await self._places.acquire()

        def leave() -> None:
            if not timer.cancelled():
                timer.cancel()
                self._places.release()

        timer = asyncio.get_running_loop().call_later(self._longest, leave)
        try:
            yield
        finally:
            leave()
