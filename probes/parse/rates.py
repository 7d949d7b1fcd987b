"""How often something happens of late, in a constant amount of memory."""

import math

from msgspec import Struct

_MINUTE = 60


class Rate(Struct, frozen=True):
    """Each event adds one to a weight, which then fades."""

    window: float = _MINUTE  # seconds in which it fades to about a third
    since: float = 0
    last_at: float = 0
    weight: float = 0

    def with_one(self, now: float) -> "Rate":
        return Rate(self.window, self.since if self.weight else now, now, self._weight_at(now) + 1)

    def per_second(self, now: float) -> float:
        """A first burst counts as spread over a minute."""
        seen_for = self.window * -math.expm1(-max(now - self.since, _MINUTE) / self.window)
        return self._weight_at(now) / seen_for

    def _weight_at(self, now: float) -> float:
        return self.weight * math.exp(min(0, self.last_at - now) / self.window)
