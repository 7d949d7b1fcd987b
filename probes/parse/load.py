"""What a metrics page says of a process's memory, and of how its requests to the API server fare."""

from collections.abc import Mapping

from msgspec import Struct

from probes.model import FAILING_SHARE
from probes.parse.latency import Latency, fold_latency
from probes.parse.spells import Spell, prolonged

MEMORY = RESIDENT, GO_MAPPED, GO_RELEASED = (
    "process_resident_memory_bytes",
    "go_memstats_sys_bytes",
    "go_memstats_heap_released_bytes",
)
LIMITER_SUM, LIMITER_COUNT = (f"rate_limiter_duration_seconds_{part}" for part in ("sum", "count"))
LATENCY_SUM, LATENCY_COUNT = (f"request_duration_seconds_{part}" for part in ("sum", "count"))
REQUESTS, REJECTED, GET, PUT = "requests", "rejected", "GET", "PUT"
NEW_PEAK = 1.01  # times the last, which a garbage collector's sawtooth does not reach


class Load(Struct, frozen=True, kw_only=True):
    totals: dict[str, float] = {}
    own_file: float = 0  # bytes of the program itself, which are resident, and which the kernel drops before it kills
    peak: float = 0  # of its memory
    peaked_at: float | None = None
    throttled: Spell | None = None  # by its own limit on requests; the value is the seconds that one waits
    rejected: Spell | None = None  # with 429; the value is their share
    latency: Latency = Latency()
    read_api_at: float | None = None  # with more GETs than the renewal of a Lease takes

    @property
    def memory(self) -> float | None:
        return _memory(self.totals, self.own_file) or None


def _memory(totals: Mapping[str, float], own_file: float) -> float:
    return totals.get(RESIDENT, 0) - min(own_file, _own_file(totals))


def _own_file(totals: Mapping[str, float]) -> float:
    """What Go's runtime does not count. Where that grows, it may be a leak in C."""
    held = totals.get(GO_MAPPED, 0) - totals.get(GO_RELEASED, 0)
    return max(0, totals.get(RESIDENT, 0) - held) if held > 0 else 0


def fold_load(before: Load, totals: Mapping[str, float], then: float | None, at: float, due_at: float) -> Load:
    memory, throttled, rejected = _memory(totals, before.own_file), before.throttled, before.rejected
    waited, waits, seconds, timed, requests, refusals, gets, puts = (
        totals.get(name, 0) - before.totals.get(name, 0)
        for name in (LIMITER_SUM, LIMITER_COUNT, LATENCY_SUM, LATENCY_COUNT, REQUESTS, REJECTED, GET, PUT)
    )
    latency = fold_latency(before.latency, seconds - waited, timed, at, due_at)
    if then is None:
        return Load(totals=dict(totals), own_file=_own_file(totals), peak=memory - _own_file(totals), latency=latency)
    if waits > 0 and waited >= at - then:  # at any moment, a request was waiting
        throttled = prolonged(throttled, at, waited / waits, due_at)
    if refusals > 0 and refusals >= FAILING_SHARE * requests:
        rejected = prolonged(rejected, at, refusals / max(requests, refusals), due_at)
    has_risen = memory > NEW_PEAK * before.peak
    return Load(
        totals=dict(totals),
        own_file=before.own_file,
        peak=memory if has_risen else before.peak,
        peaked_at=at if has_risen else before.peaked_at,
        throttled=throttled,
        rejected=rejected,
        latency=latency,
        read_api_at=at if gets > puts else before.read_api_at,
    )
