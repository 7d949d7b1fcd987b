"""The objects of one kind that wait for their controller: since when, for what, and when one was last answered."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from probes.evidence.objects import Ask, Entry, Excuse, Lags, Waiting
from probes.model import LAG_BUCKETS
from probes.sources.tracking.dependents import Write
from probes.sources.tracking.entries import MOST_NAMED, sample
from probes.sources.tracking.peers import Marks, Peers
from probes.text import clean

HAD_TO_WAIT = 5  # seconds; an answer that took longer shows a backlog being worked off
SAME_BATCH = 60  # seconds between the arrivals of objects that are one backlog
FEWEST_ANSWERS = 3  # from which edits are taken to show their answers
_GARBAGE_COLLECTORS = ("foregroundDeletion", "orphan")
_MOST_GROUPS, _MOST_LAGS = 20, 100  # finalizers can have any name; a hundred lags give a 99th percentile


class Open(NamedTuple):
    ask: Ask
    entry: Entry
    marks: Marks = Marks()
    is_traceless: bool = False
    asked_by: frozenset[str] = frozenset()  # field managers
    finalizers: Sequence[str] = ()
    uid: str = ""
    write: Write = Write()  # with which it last asked


class Asks:
    def __init__(self) -> None:
        self.open: dict[str, Open] = {}  # the earliest first
        self.under_way: dict[str, float] = {}  # those that were taken up and are not done, with when they asked
        self.answered_at = self.backlog_moved_at = 0.0
        self.lags, self.finishes, self._answered_edits = Lags(), Lags(), 0
        self._answered_before = self._ignored_before = 0  # edits from before the first list
        self.finished: deque[str] = deque(maxlen=MOST_NAMED)

    @property
    def answers_edits(self) -> bool:
        passed_over = (each.is_traceless and each.entry.latest < self.answered_at for each in self.open.values())
        listed = 0 if self._ignored_before else self._answered_before
        return self._answered_edits + listed >= FEWEST_ANSWERS and not any(passed_over)

    def is_an_edit(self, key: str) -> bool:
        return key in self.open and self.open[key].ask == Ask.EDIT

    def note_earlier_edit(self, created_at: float, edited_at: float, written_at: float) -> None:
        """A status may also answer the creation just before, or have been written much later for another reason."""
        if edited_at - created_at > SAME_BATCH and written_at - edited_at < SAME_BATCH:
            self._answered_before += written_at >= edited_at
            self._ignored_before += written_at < edited_at

    def answer(self, key: str, now: float) -> None:
        answered = self.open.pop(key)
        # A status that comes long after an edit which need leave no trace may be about something else.
        asked_at = answered.entry.latest if answered.is_traceless else answered.entry.since
        if answered.ask != Ask.DELETION:
            if not answered.is_traceless or now - asked_at < SAME_BATCH or self.answers_edits:
                self.lags, self.under_way[key] = _with(self.lags, now, now - asked_at), asked_at
            self.answered_at = now
        self._answered_edits += answered.ask == Ask.EDIT
        # A latecomer that overtakes the longest waiting shows no backlog being worked off.
        since = answered.entry.since
        longest = next((each.entry.since for each in self.open.values() if each.ask == answered.ask), since)
        if now - since > HAD_TO_WAIT and since < longest + SAME_BATCH:
            self.backlog_moved_at = now

    def finish(self, key: str, now: float) -> None:
        if key in self.under_way:
            self._count_finish(key, self.under_way.pop(key), now)

    def withdraw(self, key: str, now: float, peers: Peers) -> None:
        """Of an object that is gone. One that had waited took at least that long."""
        asked = self.open.pop(key, None)
        self.under_way.pop(key, None)
        if asked and not _excuse(asked, peers) and now - asked.entry.since > HAD_TO_WAIT:
            self._count_finish(key, asked.entry.since, now)

    def _count_finish(self, key: str, asked_at: float, now: float) -> None:
        self.finishes = _with(self.finishes, now, now - asked_at)
        self.finished.append(key.lstrip("/"))

    def waiting(self, peers: Peers, acted_on: Container[str]) -> Iterator[Waiting]:
        groups: dict[tuple[Ask, Excuse, str], list[Entry]] = defaultdict(list)
        for key, each in self.open.items():
            if each.ask != Ask.DELETION:
                entry = structs.replace(each.entry, was_acted_on=True) if key in acted_on else each.entry
                groups[each.ask, _excuse(each, peers), ""].append(entry)
            for position, finalizer in enumerate(each.finalizers):
                if finalizer not in _GARBAGE_COLLECTORS:
                    entry = Entry(each.entry.name, each.entry.since, position=position)
                    groups[each.ask, Excuse.NONE, finalizer].append(entry)
        for (ask, excuse, finalizer), entries in sorted(groups.items(), reverse=True)[:_MOST_GROUPS]:
            yield Waiting(ask=ask, excuse=excuse, finalizer=clean(finalizer), **sample(entries))


def _with(lags: Lags, now: float, seconds: float) -> Lags:
    buckets = list(lags.buckets)
    buckets[bisect_left(LAG_BUCKETS, seconds)] += 1
    recent = (*lags.recent[1 - _MOST_LAGS :], (now, seconds))
    return Lags(recent=recent, buckets=tuple(buckets), total=lags.total + seconds)


def _excuse(each: Open, peers: Peers) -> Excuse:
    if not peers.has_had_any:
        return Excuse.TRACELESS if each.is_traceless else Excuse.NO_PEER
    if not peers.are_like(each.marks):
        return Excuse.UNLIKE
    return Excuse.TRACELESS if each.is_traceless else Excuse.NONE
