import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

log = logging.getLogger(__name__)


class Poller:
    """Looks at once, then every interval at a phase of its own, and whenever it is woken.

    Each is a task of its own, so that a pod that never answers delays nothing else.
    """

    def __init__(self, look: Callable[[], Awaitable[None]], interval: float) -> None:
        self.rested = asyncio.Event()
        self._woken = asyncio.Event()
        self.task = asyncio.create_task(self._run(look, interval))

    def wake(self) -> None:
        self.rested.clear()
        self._woken.set()

    async def _run(self, look: Callable[[], Awaitable[None]], interval: float) -> None:
        phase = random.uniform(0, interval)
        # A cancellation that meets a closing connection can come out as that connection's error.
        while not self.task.cancelling():
            self._woken.clear()
            try:
                await look()
            except Exception:  # what it would have read grows old, and judgement says so
                if not self.task.cancelling():
                    log.exception("%s failed", look.__qualname__)
            if self._woken.is_set():
                await asyncio.sleep(interval / 20)
                continue
            self.rested.set()
            with suppress(TimeoutError):
                async with asyncio.timeout(interval - (time.monotonic() - phase + 0.01) % interval + 0.01):
                    await self._woken.wait()
