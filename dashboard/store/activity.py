"""Recent queue depths and work rates, for the charts. They live in Redis, and nothing is lost with them."""

from contextlib import suppress
from functools import cache

import msgspec
from django.conf import settings
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from probes.evidence import Evidence

SAMPLES = 180
Point = tuple[float, float, float]  # time, depth, rate


@cache
def _redis() -> Redis:
    return Redis.from_url(
        settings.REDIS_URL, socket_timeout=0.5, socket_connect_timeout=0.5, retry=Retry(NoBackoff(), 1)
    )


def append(evidence: Evidence) -> None:
    sample = {}
    for controller in evidence.controllers:
        pages = [p.metrics for p in controller.pods if p.metrics and not any(gap.source == "metrics" for gap in p.gaps)]
        if queues := [queue for page in pages if page.leader is not False for queue in page.queues]:
            sample[controller.workload.key] = (sum(q.depth for q in queues), round(sum(q.rate for q in queues), 2))
    key = f"kubevitals:activity:{evidence.cluster}"
    with suppress(RedisError), _redis().pipeline() as pipeline:
        pipeline.rpush(key, msgspec.json.encode((evidence.at, sample)))
        pipeline.ltrim(key, -SAMPLES, -1)
        pipeline.expire(key, 3600)
        pipeline.execute()


def recent(cluster: str, controller: str) -> list[Point]:
    with suppress(RedisError):
        stored = _redis().lrange(f"kubevitals:activity:{cluster}", 0, -1)
        samples = (msgspec.json.decode(blob, type=tuple[float, dict[str, tuple[float, float]]]) for blob in stored)
        return [(at, *sample[controller]) for at, sample in samples if controller in sample]
    return []
