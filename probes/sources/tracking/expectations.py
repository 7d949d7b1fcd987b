"""What profiles expect of the objects of one kind: deadlines to keep, conditions to reach, and which need no status."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

import durationpy

from probes.config.profile import Deadline, Profile
from probes.evidence.objects import MISSED_PERIODS, Ask, Entry, Excuse, Objects, Waiting
from probes.kube.custom import Facts
from probes.kube.statuses import time_of
from probes.sources.tracking.entries import sample

_LONGEST_ATTEMPT = 3 * 86400  # cert-manager backs off for up to 32 h between two tries


class Expectations:
    def __init__(self, resource: str = "", profiles: Sequence[Profile] = ()) -> None:
        conditions = (check.condition for profile in profiles for check in profile.checks)
        self._deadlines = [rule for profile in profiles for rule in profile.deadlines if rule.resource == resource]
        self._conditions = [rule for rule in conditions if rule and rule.resource == resource]
        self._optional = [rule for profile in profiles for rule in profile.status_optional if rule.resource == resource]
        self._rests = {rule.reason for profile in profiles for rule in profile.at_rest if rule.resource == resource}
        self.rules = (self._deadlines, self._conditions, self._optional, self._rests)
        self._due: dict[str, tuple[float, Excuse]] = {}
        self._stated: dict[str, float] = {}
        self._periods: dict[str, float] = {}
        self._kept_at: deque[float] = deque(maxlen=MISSED_PERIODS)  # when the latest periods began
        self._unmet: dict[str, dict[str, float]] = {rule.key: {} for rule in self._conditions}

    @property
    def paths(self) -> tuple[str, ...]:
        named = [path for rule in self._deadlines for path in (rule.at, rule.every, *rule.unless)]
        return tuple(sorted({*filter(None, named), *(path for rule in self._optional for path in rule.when)}))

    @property
    def has_deadlines(self) -> bool:
        return bool(self._deadlines)

    @property
    def most_frequent(self) -> tuple[str, float] | None:
        key = min(self._periods, key=self._periods.__getitem__, default=None)
        return (key.lstrip("/"), self._periods[key]) if key else None

    @property
    def period_kept_since(self) -> float | None:
        """None for a period that is no guess, and 0 for one that has not been kept."""
        if not any(rule.only_if_seen for rule in self._deadlines):
            return None
        return self._kept_at[0] if len(self._kept_at) == MISSED_PERIODS else 0

    def needs_no_status(self, facts: Facts) -> bool:
        return any(not rule.when or _matches(facts, rule.when) for rule in self._optional)

    def is_at_rest(self, facts: Facts) -> bool:
        ready = facts.conditions.get("Ready")
        return facts.is_at_rest or (ready is not None and ready.reason in self._rests)

    def overdue(self, now: float) -> Iterator[Waiting]:
        late = [(Entry(key, due), excuse) for key, (due, excuse) in self._due.items() if due < now]
        for excuse in sorted({excuse for _, excuse in late}):
            yield Waiting(ask=Ask.DEADLINE, excuse=excuse, **sample([entry for entry, its in late if its == excuse]))

    def unmet(self) -> dict[str, Objects]:
        return {name: Objects(**sample([Entry(*each) for each in keys.items()])) for name, keys in self._unmet.items()}

    def note(self, key: str, facts: Facts, created_at: float, current_at: float, skew: float) -> None:
        """`current_at` is when it said that all is well. One that reports trouble has had its attention."""
        for wanted in self._conditions:
            found = facts.conditions.get(wanted.type)
            if found and found.status == wanted.status:
                self._unmet[wanted.key].pop(key, None)
            else:
                self._unmet[wanted.key].setdefault(key, found.since - skew if found and found.since else created_at)
        self._due.pop(key, None)
        self._periods.pop(key, None)
        for rule in self._deadlines if current_at else ():
            self._note_deadline(key, facts, rule, current_at, skew)

    def forget(self, key: str) -> None:
        self._due.pop(key, None)
        for by_key in (self._stated, self._periods, *self._unmet.values()):
            by_key.pop(key, None)

    def _note_deadline(self, key: str, facts: Facts, rule: Deadline, current_at: float, skew: float) -> None:
        period = _period(facts.values[rule.every]) if rule.every in facts.values else rule.default_every or 0
        is_turned_off = (rule.every or rule.default_every) and not period
        if is_turned_off or _matches(facts, rule.unless):
            return
        if not rule.at:
            self._periods[key] = period + rule.grace / MISSED_PERIODS
        elif stated := time_of(facts.values.get(rule.at)):
            before, self._stated[key] = self._stated.get(key, stated), stated
            if stated - before > 2 * period:
                self._kept_at.clear()
            elif stated - before >= period / 2:
                self._kept_at.append(before - skew)
            due, excuse = stated + MISSED_PERIODS * period + rule.grace, Excuse.NONE
            others = (state.since or 0 for name, state in facts.conditions.items() if name != "Ready")
            if (taken_up_at := max(others, default=0)) >= stated + period:  # as cert-manager's `Issuing` says
                due, excuse = max(due, taken_up_at + _LONGEST_ATTEMPT), Excuse.TAKEN_UP
            self._due[key] = max(current_at, due - skew), excuse


def _matches(facts: Facts, patterns: Mapping[str, Sequence[str]]) -> bool:
    present = patterns.keys() & facts.values
    return any(fnmatchcase(facts.values[path], pattern) for path in present for pattern in patterns[path])


def _period(text: str) -> float:
    with suppress(ValueError, OverflowError):
        return max(0, float(durationpy.from_str(text).total_seconds()))
    return 0
