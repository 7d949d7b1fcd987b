"""What an incident hits, and whether silences cover all of it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypedDict

from django.db.models import QuerySet

from dashboard.models import Silence
from probes.model import Subject, is_covered_by, subject_id


class Hit(TypedDict):
    """A subject, as a silence sees it. A webhook, CRD or API also goes by the names of what serves it."""

    names: list[str]
    labels: dict[str, str]
    checks: list[str]


def hit_of(subject: Subject, cluster: Mapping[str, Subject], root_check: str = "") -> Hit:
    servers = [cluster[key] for key in subject.served_by if key in cluster]
    home = [subject_id(subject.cluster, "controller", subject.served_from, "")] if subject.served_from else []
    return Hit(
        names=[subject.id, *subject.served_by, *home],
        labels={key: value for each in (*servers, subject) for key, value in each.labels.items()},
        checks=sorted({root_check, *(finding.check for finding in subject.findings if finding.counts)} - {""}),
    )


def in_force(now: float) -> QuerySet[Silence]:
    return Silence.objects.filter(expires_at__gt=now)


def names(silence: Silence, hit: Hit) -> bool:
    """Whatever its check."""
    is_named = not silence.subject or any(is_covered_by(name, silence.subject) for name in hit["names"])
    return is_named and silence.labels.items() <= hit["labels"].items()


def covers(silence: Silence, hit: Hit) -> bool:
    return names(silence, hit) and silence.check_id in ("", *hit["checks"])


def are_silenced(hits: Sequence[Hit], silences: Iterable[Silence]) -> bool:
    return bool(hits) and all(any(covers(silence, hit) for silence in silences) for hit in hits)
