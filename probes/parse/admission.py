"""The API server's own count of its calls to each admission webhook."""

import re
from collections import Counter, defaultdict

from msgspec import Struct, structs

from probes.model import FAILING_SHARE
from probes.parse.metrics import labels_in

REPLICA_GONE = 300  # seconds without an answer from it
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
    put_off: float = 0  # seconds by which the sample was taken late, since all was steady
    count: int
    failed: int
    seconds: float  # that a call took, on average
    succeeded_at: float | None = None
    failing_since: float | None = None  # too many calls of each sample since then failed
    slow_since: float | None = None


def calls_key(webhook: str, mutating: bool) -> str:
    return f"{webhook} {'admit' if mutating else 'validating'}"


class _Replica(Struct):
    totals: Totals
    seen_at: float
    calls: dict[str, Calls] = {}


class CallCounter:
    """Each replica has counters of its own, and any may answer. So a page is compared with that replica's last."""

    def __init__(self) -> None:
        self.calls: dict[str, Calls] = {}  # of the replica that fares worst
        self._replicas: dict[bytes, _Replica] = {}

    def feed(self, page: bytes, at: float, put_off: float = 0) -> None:
        started, totals = _STARTED.search(page), _totals(page)
        replica = self._replicas.setdefault(started[1] if started else b"", _Replica(totals, at))
        for key, total in totals.items():
            if (grown := total - replica.totals.get(key, Counter()))["count"]:
                replica.calls[key] = _after(replica.calls.get(key), grown, at, put_off)
        replica.totals, replica.seen_at = totals, at
        self._replicas = {name: each for name, each in self._replicas.items() if at - each.seen_at <= REPLICA_GONE}
        every = (entry for each in self._replicas.values() for entry in each.calls.items())
        self.calls = dict(sorted(every, key=lambda e: (bool(e[1].failing_since), bool(e[1].slow_since), e[1].at)))


def _after(before: Calls | None, grown: Counter[str], at: float, put_off: float) -> Calls:
    count, failed = int(grown["count"]), int(grown["failed"])
    sample = Calls(at=at, put_off=put_off, count=count, failed=failed, seconds=grown["sum"] / count)
    last, fails = before or sample, failed >= FAILING_SHARE * count

    def since(earlier: float | None) -> float:
        """A second sample shows that the first was no blip. That one then counts from when it was due."""
        return min(earlier, last.at - last.put_off) if earlier else at

    return structs.replace(
        sample,
        succeeded_at=last.succeeded_at if fails else at,
        failing_since=since(last.failing_since) if fails else None,
        slow_since=since(last.slow_since) if sample.seconds > SLOWEST_QUICK else None,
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
