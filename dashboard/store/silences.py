"""Silences mute notifications, and never change a status."""

import time
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Self

from django.db import transaction
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints, field_validator, model_validator

from dashboard.models import Incident, Silence
from dashboard.store.incidents import add_event
from dashboard.store.message import Message
from dashboard.store.mirror import mirror
from probes.config.fields import AnyCheckId
from probes.model import is_covered_by
from probes.text import iso

LONGEST = 366 * 86400
Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000, pattern=r"^[^\x00]*$")]


class Matcher(BaseModel):
    """Every part that is given must match."""

    model_config = ConfigDict(extra="forbid")
    subject: Line = Field("", description="A prefix of the root cause's subject, or a shell pattern")
    check: AnyCheckId | None = None
    labels: dict[Line, Line] = Field({}, max_length=20, description="Labels of the root cause's subject")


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
        silence = Silence.objects.create(
            subject=self.matcher.subject,
            check_id=self.matcher.check or "",
            labels=self.matcher.labels,
            author=author,
            reason=self.reason,
            created_at=time.time(),
            expires_at=self.expires_at.timestamp(),
        )
        for incident in Incident.objects.filter(resolved_at=None, index__isnull=False).select_related("index"):
            root = mirror.fleet.subject(incident.root_subject, time.time())
            has_check = not silence.check_id or f" {silence.check_id} " in incident.index.checks
            if has_check and covers(silence, incident.root_subject, root.labels if root else {}):
                text = f"Silenced until {iso(silence.expires_at)}: {silence.reason}"
                add_event(incident.id, "silence", text, author=silence.author)
        return silence


def expire(key: int) -> bool:
    Silence.objects.filter(pk=key, expires_at__gt=time.time()).update(expires_at=time.time())
    return Silence.objects.filter(pk=key).exists()


def mutes(message: Message, now: float) -> bool:
    return any(_matches(silence, message) for silence in Silence.objects.filter(expires_at__gt=now))


def covers(silence: Silence, subject: str, labels: dict[str, str]) -> bool:
    return (not silence.subject or is_covered_by(subject, silence.subject)) and silence.labels.items() <= labels.items()


def _matches(silence: Silence, message: Message) -> bool:
    return covers(silence, message["subject"], message["labels"]) and silence.check_id in ("", *message["checks"])
