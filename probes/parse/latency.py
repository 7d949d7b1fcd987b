"""How long a controller's requests to the API server take, against how long they used to."""

from msgspec import Struct, structs

from probes.parse.pace import SLOWER
from probes.parse.spells import Spell, prolonged

SLOW_REQUEST = 1  # seconds: Kubernetes' own objective for 99 of 100 calls


class Latency(Struct, frozen=True):
    usual: float = 0  # the mean, without slow spells
    requests: float = 0  # of which it is the mean
    slow: Spell | None = None  # the value is the seconds that one takes


def is_slow(seconds: float, usual: float) -> bool:
    return seconds > max(SLOW_REQUEST, SLOWER * usual)


def fold_latency(before: Latency, seconds: float, requests: float, at: float, due_at: float) -> Latency:
    """Of the requests since the last sample."""
    if requests <= 0:
        return before
    took = seconds / requests
    if before.requests and is_slow(took, before.usual):
        return structs.replace(before, slow=prolonged(before.slow, at, took, due_at))
    in_all = before.requests + requests
    return Latency((before.usual * before.requests + seconds) / in_all, in_all)
