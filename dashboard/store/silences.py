"""Silences mute notifications, and never change a status."""

import time
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Annotated, Any, Self

from django.db import transaction
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints, field_validator, model_validator

from dashboard.config import CheckName
from dashboard.models import Incident, Keeper, Silence
from dashboard.store import hits, outbox
from dashboard.store.mirror import mirror
from dashboard.store.scope import Scope
from dashboard.store.timeline import add_event
from probes.text import iso

LONGEST = 366 * 86400
DOUBLE_CLICK = 10  # seconds within which the same silence is made only once
Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000, pattern=r"^[^\x00]*$")]


class Matcher(BaseModel):
    """Every part that is given must match."""

    model_config = ConfigDict(extra="forbid")
    subject: Line = Field("", description="A prefix of a subject's ID, or a shell pattern")
    check: CheckName | None = None
    labels: dict[Line, Line] = Field({}, max_length=20, description="Labels of a subject")

    def as_fields(self) -> dict[str, Any]:
        return {"subject": self.subject, "check_id": self.check or "", "labels": self.labels}


class NewSilence(BaseModel):
    model_config = ConfigDict(extra="forbid")
    matcher: Matcher
    reason: Annotated[Line, Field(min_length=1)]
    expires_at: AwareDatetime
    author: Line = Field("", description="Used only where there is no login")

    @field_validator("expires_at", mode="wrap")
    @classmethod
    def _is_a_time(cls, value: object, parse: Callable[[object], datetime]) -> datetime:
        try:
            return parse(value)
        except ValueError:
            raise ValueError("expected a time with its zone, such as 2027-01-15T18:00:00Z") from None

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if not (self.matcher.subject or self.matcher.check or self.matcher.labels):
            raise ValueError("give a subject, a check or a label to match")
        if not 0 < datetime.timestamp(self.expires_at) - time.time() <= LONGEST:
            raise ValueError("it must expire in the future, and within a year")
        return self

    @transaction.atomic
    def save(self, author: str) -> Silence:
        now, expires_at = time.time(), self.expires_at.timestamp()
        Keeper.objects.select_for_update().first()  # any one row will do, to make two requests take turns
        fields = {**self.matcher.as_fields(), "author": author, "reason": self.reason}
        same_end = (expires_at - DOUBLE_CLICK, expires_at + DOUBLE_CLICK)
        if twin := hits.in_force(now).filter(**fields, created_at__gt=now - DOUBLE_CLICK, expires_at__range=same_end):
            return twin[0]
        silence = Silence.objects.create(**fields, created_at=now, expires_at=expires_at)
        for incident, _ in touched_by(silence, now):
            add_event(incident.id, "silence", f"Silenced until {iso(expires_at)}: {self.reason}", author=author)
        return silence


@transaction.atomic
def expire(key: int, author: str) -> bool:
    now = time.time()
    if silence := hits.in_force(now).select_for_update().filter(pk=key).first():
        silence.expires_at, silence.ended_by = now, author
        silence.save()
        for incident, _ in touched_by(silence, now):
            add_event(incident.id, "silence", f"Ended the silence: {silence.reason}", author=author)
        outbox.settle(now)
    return Silence.objects.filter(pk=key).exists()


def hits_of(incident: Incident, now: float) -> list[hits.Hit]:
    return hits_in(incident.cluster, incident.subjects, incident.root["check"], now)


def hits_in(cluster: str, keys: Iterable[str], root_check: str, now: float) -> list[hits.Hit]:
    state = mirror.fleet.clusters.get(cluster)
    subjects = state.as_of(now).subjects if state else {}
    return [hits.hit_of(subjects[key], subjects, root_check) for key in keys if key in subjects]


def every_hit(now: float) -> Iterator[hits.Hit]:
    for cluster in mirror.fleet.clusters.values():
        subjects = cluster.as_of(now).subjects
        yield from (hits.hit_of(subject, subjects) for subject in subjects.values())


def within(scope: Scope, silences: Iterable[Silence], now: float) -> list[Silence]:
    """A silence is a team's if it matches any of their subjects."""
    if not (silences := list(silences)) or not scope:
        return silences
    fleet = mirror.fleet
    own = [
        hits.hit_of(subject, fleet.clusters[subject.cluster].as_of(now).subjects)
        for subject in fleet.within(scope).subjects(now)
    ]
    return [silence for silence in silences if any(hits.names(silence, hit) for hit in own)]


def touched_by(silence: Silence, now: float) -> Iterator[tuple[Incident, list[str]]]:
    """The open incidents of which it covers anything, each with the subjects for which it would still page."""
    silences = [silence, *hits.in_force(now)]
    for incident in Incident.objects.filter(resolved_at=None).defer("told", "worst"):
        own = hits_of(incident, now)
        if any(hits.covers(silence, hit) for hit in own):
            yield incident, [hit["names"][0] for hit in own if not hits.are_silenced([hit], silences)]
