"""What has become of the objects of one kind: current, on their way, or failed."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from probes.evidence.objects import ROLLOUT, Entry, Unready
from probes.failures import innermost, reports_failure
from probes.kube.custom import Facts
from probes.kube.objects import Metadata
from probes.kube.statuses import ConditionState, is_bad_phase
from probes.sources.tracking.conventions import Conventions
from probes.sources.tracking.entries import sample
from probes.text import clean

_NO = ConditionState("False", None)
_FIRST_VERDICT = 60  # seconds after its creation or an edit, within which not being ready is that change's doing
_MOST_CURRENT = 100  # that are named; a log would have to name most of them to overrule their word
_MOST_SETTLED = 20  # of the latest, so that one object's day-long wait is forgotten again
_MOST_CAUSES = 10  # they come from free text, so each object may have its own


class _Trouble(NamedTuple):
    has_failed: bool
    has_bad_phase: bool
    had_worked: bool
    cause: str
    entry: Entry
    was_ready: bool
    is_unprovoked: bool


class Results:
    def __init__(self) -> None:
        self._troubles: dict[str, _Trouble] = {}
        self._current: set[str] = set()
        self._listed: tuple[str, ...] | None = None  # the same, until one changes
        self._conventions = Conventions()
        # By whether they had been ready before: the seconds that the latest objects were on their way.
        self._settled = {was_ready: deque[float](maxlen=_MOST_SETTLED) for was_ready in (False, True)}
        self.settled_at = deque[float](maxlen=_MOST_SETTLED)
        self.succeeded_at = self.recovered_at = 0.0

    def is_current(self, key: str) -> bool:
        return key in self._current

    def few_current(self) -> tuple[str, ...]:
        if self._listed is None:
            is_few = len(self._current) <= _MOST_CURRENT
            self._listed = tuple(sorted(key.lstrip("/") for key in self._current)) if is_few else ()
        return self._listed

    def says_it_is_well(self, facts: Facts) -> bool:
        return not self._conventions.bad_condition(facts)[0]

    def has_failed(self, key: str) -> bool:
        return key in self._troubles and self._troubles[key].has_failed

    def note(self, metadata: Metadata, facts: Facts, written_at: float, skew: float, is_at_rest: bool) -> None:
        """Of a status that has just been written, or is seen for the first time."""
        key, before = metadata.key, self._troubles.get(metadata.key)
        if key not in self._current and not before:
            self._conventions.learn_from(facts)
        bad, is_conventional = (None, False) if is_at_rest else self._conventions.bad_condition(facts)
        # An object may stay Ready for its last generation, while it says that it has taken up the next.
        is_taken_up = facts.is_under_way and facts.conditions.get("Reconciling", _NO).status == "True"
        if not (bad or is_taken_up or 0 < facts.observed_generation < metadata.generation):
            if not (is_at_rest and key in self._current):  # to stay switched off takes no work
                self.succeeded_at = max(self.succeeded_at, written_at)
            if key not in self._current:
                self.recovered_at = max(self.recovered_at, written_at)
            # A run that is over has neither, and took as long as its work did.
            if before and not before.has_failed and (facts.phase or facts.conditions):
                self._settled[before.was_ready].append(max(0, written_at - before.entry.since))
                self.settled_at.append(written_at)
            self._troubles.pop(key, None)
            self._set_current(key, True)
            return
        text = clean(bad.text) if bad else ""
        has_failed = bool(is_conventional and bad and bad.status != "Unknown" and reports_failure(text))
        if before and before.has_failed and not has_failed:
            return  # a retry passes through Unknown, which is no recovery
        turned_at = min(written_at, bad.since - skew) if bad and bad.since else written_at
        if before:
            was_ready, since, is_unprovoked = before.was_ready, before.entry.since, before.is_unprovoked
            had_worked = before.had_worked or (was_ready and has_failed)
        else:
            created = metadata.creation_timestamp.timestamp() - skew if metadata.creation_timestamp else turned_at
            was_ready, since = key in self._current or turned_at > created + _FIRST_VERDICT, turned_at
            edited = metadata.edited.timestamp() - skew if metadata.edited and metadata.generation > 1 else 0
            is_the_edits_doing = abs(turned_at - edited) < _FIRST_VERDICT
            is_unprovoked = turned_at > max(created, edited) + ROLLOUT
            had_worked = was_ready and is_conventional and (has_failed or not is_the_edits_doing)
        if before and has_failed and not before.has_failed:
            since = since if before.had_worked else written_at
        self._set_current(key, False)
        entry, cause = Entry(key, since, written_at, text), innermost(text) if has_failed else ""
        has_bad_phase = not has_failed and is_bad_phase(facts.phase)
        self._troubles[key] = _Trouble(has_failed, has_bad_phase, had_worked, cause, entry, was_ready, is_unprovoked)

    def forget(self, key: str) -> None:
        self._troubles.pop(key, None)
        self._set_current(key, False)

    def _set_current(self, key: str, is_current: bool) -> None:
        if is_current != self.is_current(key):
            self._current ^= {key}
            self._listed = None

    def unready(self) -> Iterator[Unready]:
        """By cause, of which the rarest are lumped together."""
        common = dict(Counter(trouble.cause for trouble in self._troubles.values()).most_common(_MOST_CAUSES))
        groups: dict[tuple[bool, bool, bool, bool, str], list[_Trouble]] = defaultdict(list)
        for each in self._troubles.values():
            cause = each.cause if each.cause in common else ""
            was_ready = each.had_worked or each.was_ready
            groups[each.has_failed, each.has_bad_phase, each.had_worked, was_ready, cause].append(each)
        for (has_failed, has_bad_phase, had_worked, was_ready, cause), troubles in groups.items():
            yield Unready(
                has_failed=has_failed,
                has_bad_phase=has_bad_phase,
                had_worked=had_worked,
                was_ready=was_ready,
                is_unprovoked=all(each.is_unprovoked for each in troubles),
                cause=cause,
                settled=() if has_failed else tuple(self._settled[was_ready]),
                **sample([each.entry for each in troubles]),
            )
