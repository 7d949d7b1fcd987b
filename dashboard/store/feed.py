"""Transitions after a cursor: each once, in order, or word that some have been forgotten."""

from django.db.models import Q, QuerySet
from typing_extensions import TypedDict

from dashboard import models
from probes.model import Status
from probes.text import iso
from probes.wire import Timestamp

Transition = TypedDict(
    "Transition", {"seq": int, "subject": str, "from": Status | None, "to": Status | None, "at": Timestamp}
)
PAGE = 500


class CursorExpired(Exception):
    def __init__(self, forgotten: int) -> None:
        super().__init__(
            f"transitions up to {forgotten} are no longer kept; read the subjects again, then go on from {forgotten}"
        )


def _read(rows: QuerySet[models.Transition]) -> list[Transition]:
    return [_json(*row) for row in rows.values_list("seq", "subject", "before", "after", "at")]


def _json(seq: int, subject: str, before: str | None, after: str | None, at: float) -> Transition:
    left, entered = (Status(status) if status else None for status in (before, after))
    return {"seq": seq, "subject": subject, "from": left, "to": entered, "at": iso(at)}


def conditions(prefix: str, status: str | None, since: float | None = None) -> list[Q]:
    prefix = prefix.rstrip("/")
    wanted = [
        (since, Q(at__gte=since)),
        (prefix, Q(subject=prefix) | Q(subject__startswith=f"{prefix}/")),
        (status, Q(after=status)),
    ]
    return [condition for given, condition in wanted if given]


def after(cursor: int | None, limit: int = PAGE, *conditions: Q) -> list[Transition]:
    """With no cursor, from the oldest that is kept."""
    items = _read(models.Transition.objects.filter(*conditions, seq__gt=cursor or 0).order_by("seq")[:limit])
    # Checked after reading, in case retention ran in between.
    if cursor is not None and cursor < (forgotten := models.TransitionSequence.objects.get().forgotten):
        raise CursorExpired(forgotten)
    return items


class Tail:
    """The newest transitions, so that hundreds of live clients cost one query."""

    def __init__(self) -> None:
        self._items: list[Transition] = []
        self._last: int | None = None

    def extend_to(self, last: int) -> None:
        if self._last is not None and last != self._last:
            rows = models.Transition.objects.filter(seq__gt=max(self._last, last - 4 * PAGE), seq__lte=last)
            fresh = _read(rows.order_by("seq"))
            joins = fresh and fresh[0]["seq"] == self._last + 1
            self._items = (self._items + fresh)[-4 * PAGE :] if joins else fresh
        self._last = last

    def after(self, cursor: int) -> list[Transition] | None:
        """None if the cursor lies before what is held here."""
        items = self._items
        if self._last is not None and cursor >= self._last:
            return []
        start = cursor + 1 - items[0]["seq"] if items else -1
        return items[start : start + PAGE] if start >= 0 else None
