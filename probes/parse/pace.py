"""How long the reconciles of a work queue take, against how long they used to."""

from msgspec import Struct

from probes.parse.spells import LONGEST_PAUSE, Spell

SLOWER = 10  # times the usual, from which something is slow
NOTICEABLE = 5  # seconds; a quicker reconcile keeps nobody waiting, however quick it used to be


class Pace(Struct, frozen=True):
    seconds: float = 0  # that all its reconciles have taken
    passes: float = 0
    usual: float = 0  # their mean, until the latest slow spell
    slow: Spell | None = None  # the value is how many reconciles it has had


def fold_pace(before: Pace, seconds: float, passes: float, at: float, due_at: float) -> Pace:
    """A reconcile with nothing to do stays quick, so a quick sample does not end a spell."""
    if (new := passes - before.passes) <= 0:
        return before
    took = (seconds - before.seconds) / new
    began_at, slow = at - took, before.slow
    if slow and began_at - slow.last_at > LONGEST_PAUSE:
        slow = None
    usual = before.usual if slow else before.seconds / (before.passes or 1)
    if before.passes and took > max(SLOWER * usual, NOTICEABLE):
        slow = Spell(slow.since if slow else due_at, at, new + (slow.value if slow else 0))
    return Pace(seconds, passes, usual, slow)
