"""Something that keeps happening, with pauses no longer than a client's longest back-off."""

from msgspec import Struct

LONGEST_PAUSE = 70  # seconds
RECONCILE_PAUSE = 1100  # the longest that a work queue waits before it tries again, with some slack
GROWTH = 2.5  # retries double their pause, with jitter, so the next comes within this multiple of the time gone by
FIRST_PAUSE = 12  # the longest that any library waits before its first retry, controller-runtime's 10 s, and a read


class Spell(Struct, frozen=True):
    since: float
    last_at: float
    value: float  # the latest


class Retries(Struct, frozen=True):
    """Failures that each came no later than a retry would have, so that there may be no success between them."""

    lasted: float = 0
    pause: float = 0  # the longest

    def after(self, pause: float) -> "Retries":
        is_a_retry = pause <= next_retry_within(self.lasted)
        return Retries(self.lasted + pause, max(self.pause, pause)) if is_a_retry else Retries()

    def go_on(self, quiet_for: float) -> bool:
        return self.lasted > LONGEST_PAUSE and quiet_for <= next_retry_within(self.pause)


def prolonged(spell: Spell | None, at: float, value: float, due_at: float | None = None) -> Spell:
    """`due_at` is when it would have been seen, had no look been skipped."""
    return Spell(spell.since if spell and at - spell.last_at <= LONGEST_PAUSE else due_at or at, at, value)


def next_retry_within(failing_for: float) -> float:
    return min(GROWTH * failing_for + FIRST_PAUSE, RECONCILE_PAUSE)
