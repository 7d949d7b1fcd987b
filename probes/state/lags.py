"""What is slow for a controller, going by its own past."""

from itertools import accumulate

from probes.evidence.objects import Lags
from probes.model import LAG_BUCKETS
from probes.state.replicas import Replicas

SLOWER = 10  # times its usual lag, from which an answer is slow
ALWAYS_SLOW = 300  # seconds, whatever it usually takes
FEWEST_SAMPLES = 10  # from which it has a past to be compared with


def usual(lags: Lags) -> float | None:
    """The lower quartile, which a long incident hardly moves."""
    if (total := sum(lags.buckets)) < FEWEST_SAMPLES:
        return None
    below = zip(LAG_BUCKETS, accumulate(lags.buckets), strict=False)
    return next((bound for bound, number in below if 4 * number >= total), LAG_BUCKETS[-1])


def limit(replicas: Replicas, lags: Lags, least: float) -> float:
    return replicas.profile.lag_target or min(max(SLOWER * (usual(lags) or ALWAYS_SLOW), least), ALWAYS_SLOW)


def latest(replicas: Replicas, lags: Lags) -> list[tuple[float, float]]:
    """When each was asked for, and the seconds that it took."""
    now, silence = replicas.cluster.now, replicas.cluster.config.thresholds.silent_watch
    return [(at - seconds, seconds) for at, seconds in lags.recent if now - at <= max(silence, seconds / 2)]
