"""kubevitals' waits during a trial: its defaults, or shorter ones that are set through its ordinary configuration."""

from dataclasses import dataclass
from typing import Any

from dashboard.config import Notify
from probes.checks import CHECKS, results
from probes.config import Thresholds
from probes.model import Role

_KEPT = 30  # seconds; waits up to this are never shortened


@dataclass(frozen=True)
class Timings:
    divisor: int = 1

    def __str__(self) -> str:
        shortened = f"holds, start-up grace and resolve_after divided by {self.divisor} where they exceed {_KEPT} s"
        return shortened if self.divisor > 1 else "default timings"

    def of(self, default: float) -> float:
        return default / self.divisor if default > _KEPT else default

    def config(self) -> dict[str, Any]:
        """`error_backoff` stays, since real informers do not retry any sooner."""
        if self.divisor == 1:
            return {}
        thresholds = Thresholds()
        checks = [check for check in CHECKS.values() if check.role == Role.SYMPTOM and check.hold > _KEPT]
        # A setting replaces both holds of objects-failing. The rows that wait for it are outages.
        holds = {check.id: check.hold for check in checks} | {results.failing.id: results.OUTAGE_HOLD}
        return {
            "holds": {name: self._text(hold) for name, hold in holds.items()},
            "thresholds": {name: self._text(getattr(thresholds, name)) for name in ("startup_grace", "silent_watch")},
            "notify": {"resolve_after": self._text(Notify().resolve_after)},
        }

    def _text(self, default: float) -> str:
        return f"{self.of(default):g}s"


TIMINGS = {"default": Timings(), "short": Timings(4)}
