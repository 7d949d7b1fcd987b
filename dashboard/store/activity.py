"""What changes with every look: vital signs, tenants' objects and the charts' samples. Nothing is lost with Redis."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

import msgspec
from django.conf import settings
from msgspec import Struct, structs
from redis import AuthenticationError, Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from dashboard.store.details import Details, details_of
from dashboard.store.tenants import EVERY_TENANT, Overview, Tenant, tenants_of
from probes.evidence import Evidence
from probes.model import Report, Sign, Subject, Vital
from probes.parse.metrics import Queue

SAMPLES = 180
Point = tuple[float, float | None, float]  # time, depth (None if it has no queue), rate
Vitals = dict[Sign, Vital]
_PLACES = {sign: place for place, sign in enumerate(Sign)}


class Sample(Struct, array_like=True):
    values: list[float | None]  # of each sign
    work: tuple[float | None, float] | None = None  # depth and rate

    def value_of(self, sign: Sign) -> float | None:
        return self.values[_PLACES[sign]]


class _Sighting(Struct, array_like=True):
    """What a subject with no finding says of its last work."""

    reason: str
    summary: str
    proof_at: float | None


@cache
def _redis() -> Redis:
    return Redis.from_url(
        settings.REDIS_URL, socket_timeout=0.5, socket_connect_timeout=0.5, retry=Retry(NoBackoff(), 1)
    )


def refusal() -> str:
    """Why Redis will not have us, if waiting cannot change that. It raises if Redis is merely away."""
    try:
        _redis().ping()
    except RedisError as error:
        if not (isinstance(error, AuthenticationError) or "CERTIFICATE_VERIFY_FAILED" in str(error)):
            raise
        return f"Redis cannot be used with this REDIS_URL: {error}"
    return ""


def depth_and_rate(queues: Sequence[Queue]) -> tuple[float | None, float]:
    depths = [queue.depth for queue in queues if queue.has_depth]
    return sum(depths) if depths else None, round(sum(queue.rate for queue in queues), 2)


def append(evidence: Evidence, report: Report) -> None:
    vitals = {_name(subject): subject.vitals for subject in report.subjects if subject.vitals}
    sample = {name: Sample([_rounded(own[sign].value) for sign in Sign]) for name, own in vitals.items()}
    for controller in (each for each in evidence.controllers if each.workload.key in sample):
        pages = [p.metrics for p in controller.pods if p.metrics and not any(gap.source == "metrics" for gap in p.gaps)]
        if queues := [queue for page in pages if page.leader is not False for queue in page.queues]:
            sample[controller.workload.key].work = depth_and_rate(queues)
    sightings = {
        _name(s): _Sighting(s.reason, s.summary, s.proof_at) for s in report.subjects if s.vitals and not s.findings
    }
    key, fresh_for = f"kubevitals:samples:{evidence.cluster}", round(1000 * settings.CONFIG.max_age)
    with suppress(RedisError), _redis().pipeline() as pipeline:
        pipeline.rpush(key, msgspec.json.encode((evidence.at, sample)))
        pipeline.ltrim(key, -SAMPLES, -1)
        pipeline.expire(key, 3600)
        details = msgspec.json.encode(details_of(evidence, report.subjects))
        pipeline.set(f"kubevitals:details:{evidence.cluster}", details, ex=3600)
        for what, value in (("vitals", vitals), ("sightings", sightings), ("tenants", tenants_of(evidence, report))):
            pipeline.set(f"kubevitals:{what}:{evidence.cluster}", msgspec.json.encode(value), px=fresh_for)
        pipeline.execute()


def samples(cluster: str, controller: str) -> list[tuple[float, Sample]]:
    return _own(_samples(cluster), controller)


def recent(cluster: str, controllers: Iterable[str]) -> dict[str, list[Point]]:
    """A cluster's samples are stored together, and so are fetched once."""
    stored = _samples(cluster)
    return {name: [(at, *sample.work) for at, sample in _own(stored, name) if sample.work] for name in controllers}


def latest_vitals(subjects: Sequence[Subject]) -> list[Vitals]:
    """For each subject; empty where there are none that are fresh."""
    stored = _latest("vitals", (subject.cluster for subject in subjects if subject.vitals))
    found = (subject.vitals and stored.get(subject.cluster, {}).get(_name(subject)) for subject in subjects)
    return [msgspec.json.decode(raw or b"{}", type=Vitals) for raw in found]


def refreshed(subjects: Sequence[Subject]) -> list[Subject]:
    """The database has the last word on each status and level, so that all that is shown agrees with them."""

    def newer(stored: Vital, latest: Vital | None) -> Vital:
        return latest if latest and latest.level == stored.level and latest.at >= stored.at else stored

    def with_last_work(subject: Subject) -> Subject:
        raw = subject.vitals and not subject.findings and sightings.get(subject.cluster, {}).get(_name(subject))
        if raw and (seen := msgspec.json.decode(raw, type=_Sighting)).reason == subject.reason:
            return structs.replace(subject, summary=seen.summary, proof_at=seen.proof_at)
        return subject

    sightings = _latest("sightings", (subject.cluster for subject in subjects if subject.vitals))
    return [
        structs.replace(subject, vitals={sign: newer(own, latest.get(sign)) for sign, own in subject.vitals.items()})
        for subject, latest in zip(map(with_last_work, subjects), latest_vitals(subjects), strict=True)
    ]


def tenant(clusters: Iterable[str], namespace: str) -> dict[str, tuple[Tenant, Overview]]:
    """For each cluster of which that is fresh."""
    return {
        cluster: (
            msgspec.json.decode(stored.get(namespace, b"{}"), type=Tenant),
            msgspec.json.decode(stored[EVERY_TENANT], type=Overview),
        )
        for cluster, stored in _latest("tenants", clusters).items()
    }


def details(cluster: str, controller: str) -> Details:
    with suppress(RedisError):
        stored = msgspec.json.decode(_redis().get(f"kubevitals:details:{cluster}") or "{}", type=dict[str, msgspec.Raw])
        return msgspec.json.decode(stored.get(controller, b"{}"), type=Details)
    return Details()


def _latest(what: str, clusters: Iterable[str]) -> dict[str, dict[str, msgspec.Raw]]:
    """Of those clusters that have it, in one round trip."""
    with suppress(RedisError):
        if names := list(set(clusters)):
            blobs = zip(names, _redis().mget([f"kubevitals:{what}:{name}" for name in names]), strict=True)
            return {name: msgspec.json.decode(blob, type=dict[str, msgspec.Raw]) for name, blob in blobs if blob}
    return {}


def _samples(cluster: str) -> list[tuple[float, dict[str, msgspec.Raw]]]:
    with suppress(RedisError):
        blobs = _redis().lrange(f"kubevitals:samples:{cluster}", 0, -1)
        return [msgspec.json.decode(blob, type=tuple[float, dict[str, msgspec.Raw]]) for blob in blobs]
    return []


def _own(stored: Sequence[tuple[float, dict[str, msgspec.Raw]]], controller: str) -> list[tuple[float, Sample]]:
    return [(at, msgspec.json.decode(every[controller], type=Sample)) for at, every in stored if controller in every]


def _name(subject: Subject) -> str:
    return f"{subject.namespace}/{subject.name}"


def _rounded(value: float | None) -> float | None:
    return value and round(value, 3)
