"""The API server's own count of its calls to each admission webhook."""

import re
from collections import Counter, defaultdict

from msgspec import Struct, structs

from probes.parse.metrics import labels_in

MOST_REPLICAS = 16
SLOWEST_QUICK = 0.9  # seconds: nearly all of the shortest timeout that a webhook can have
_SERIES = re.compile(
    rb"\napiserver_admission_webhook_(rejection_count|fail_open_count|admission_duration_seconds_(?:sum|count))"
    rb"(\{[^\n]{0,2000}\}) (\d[\d.]{0,30}(?:e[-+]\d{1,3})?)(?=\n)"
)
_STARTED = re.compile(rb"\nprocess_start_time_seconds (\S+)")

Totals = dict[str, Counter[str]]


class Calls(Struct, frozen=True, kw_only=True):
    """Each time is of a sample in which there were calls. A policy's denial is a call that succeeded."""

    at: float
    count: int
    failed: int
    seconds: float  # that a call took, on average
    succeeded_at: float | None = None
    failing_since: float | None = None  # most calls of each sample since then failed
    slow_since: float | None = None


def calls_key(webhook: str, mutating: bool) -> str:
    return f"{webhook} {'admit' if mutating else 'validating'}"


class CallCounter:
    """Each replica has counters of its own, and any may answer. So a page is compared with that replica's last."""

    def __init__(self) -> None:
        self.calls: dict[str, Calls] = {}
        self._replicas: dict[bytes, Totals] = {}

    def feed(self, page: bytes, at: float) -> None:
        started = _STARTED.search(page)
        replica, totals = started[1] if started else b"", _totals(page)
        before, self._replicas[replica] = self._replicas.pop(replica, None), totals
        if len(self._replicas) > MOST_REPLICAS:
            del self._replicas[next(iter(self._replicas))]
        if before is not None:
            grown = {key: total - before.get(key, Counter()) for key, total in totals.items()}
            self.calls = self.calls | {key: self._after(key, more, at) for key, more in grown.items() if more["count"]}

    def _after(self, key: str, grown: Counter[str], at: float) -> Calls:
        count, failed = int(grown["count"]), int(grown["failed"])
        sample = Calls(at=at, count=count, failed=failed, seconds=grown["sum"] / count)
        before, fails = self.calls.get(key, sample), 2 * failed >= count
        return structs.replace(
            sample,
            succeeded_at=before.succeeded_at if fails else at,
            failing_since=before.failing_since or at if fails else None,
            slow_since=before.slow_since or at if sample.seconds > SLOWEST_QUICK else None,
        )


def _totals(page: bytes) -> Totals:
    totals: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for family, text, value in _SERIES.findall(page):
        labels = labels_in(text)
        total = totals[f"{labels.get('name')} {labels.get('type')}"]
        if family.startswith(b"admission_duration"):
            total[family.rpartition(b"_")[2].decode()] += float(value)
        elif family == b"fail_open_count" or labels.get("error_type") == "calling_webhook_error":
            total["failed"] += float(value)
    return {key: Counter(total) for key, total in totals.items()}
