"""Keeps each controller's history: samples in memory, and one row that is written once a period.

The time in each status comes from the transitions, so a worker that dies loses none of it.
"""

import zlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple, Self

import msgspec
from django.conf import settings
from django.db import transaction
from django.db.models import Model, Q
from msgspec import Struct

from dashboard.models import History, Rollout, Transition
from dashboard.store import days, rollouts, schema
from dashboard.store.batches import BATCH, batches
from dashboard.store.days import DAY, Changes, Day, Days
from dashboard.store.operators import operator_of, version
from dashboard.store.stints import Stint, rounded
from probes.model import Level, Report, Sign, Status, Subject, Vital
from probes.text import clean

SAMPLE, PERIOD = 6, 60  # intervals between samples, and between writes
_LONGEST_VERSION = 40


class Past(Struct, array_like=True):
    days: Days = {}
    stint: Stint = msgspec.field(default_factory=Stint)

    def pack(self) -> bytes:
        return zlib.compress(msgspec.json.encode(self))

    @classmethod
    def of(cls, row: History | None) -> Self:
        return msgspec.json.decode(zlib.decompress(row.packed), type=cls) if row else cls()


class Availability(NamedTuple):
    """In seconds. Doubt counts against it."""

    available: int
    failing: int
    in_doubt: int

    @classmethod
    def over(cls, kept: Days) -> Self:
        seconds = dict.fromkeys(Status, 0)
        for day in kept.values():
            for status, held in day.seconds.items():
                seconds[status] += held
        available, failing = seconds[Status.HEALTHY] + seconds[Status.DEGRADED], seconds[Status.FAILING]
        return cls(available, failing, sum(seconds.values()) - available - failing)

    def share(self, seconds: int) -> float:
        return seconds / sum(self)


def changes_since(start: float, whose: Q) -> defaultdict[str, Changes]:
    changes = defaultdict(list)
    rows = Transition.objects.filter(whose, at__gt=start).order_by("-seq")
    for key, at, before in rows.values_list("subject", "at", "before"):
        changes[key].append((at, before))
    return defaultdict(tuple, changes)


@dataclass(slots=True)
class _Tally:
    """What has been seen of one controller, on one image, since its row was written."""

    image: str
    bad: list[Sign]
    settled_at: float = 0  # a new process works through everything once, which says nothing of its release
    bad_at_work: list[Sign] | None = None
    levels: dict[Sign, Level] = field(default_factory=dict)
    samples: dict[Sign, list[float]] = field(default_factory=dict)
    last_lag: Vital | None = None

    def sample(self, controller: Subject, now: float) -> None:
        earlier, self.last_lag = self.last_lag, None
        is_changing = controller.rolling_out or (controller.image or "") != self.image
        if is_changing or now < self.settled_at or controller.status == Status.STARTING:
            return
        self.bad_at_work, self.last_lag = self.bad, controller.vitals.get(Sign.LAG)
        for sign, vital in controller.vitals.items():
            self.levels[sign] = days.worse(vital.level, self.levels.get(sign))
            if (figure := _lag_between(earlier, vital) if sign == Sign.LAG else vital.value) is not None:
                self.samples.setdefault(sign, []).append(figure)


def _lag_between(earlier: Vital | None, later: Vital) -> float | None:
    """Of new answers only. The sign's own figure looks far back, and so would hold a rollout's pause against it."""
    if not earlier:
        return None
    if not (earlier.histogram and later.histogram):
        return later.value if later.value != earlier.value else None
    answers = sum(later.histogram.buckets) - sum(earlier.histogram.buckets)
    return max(0, later.histogram.total - earlier.histogram.total) / answers if answers > 0 else None


class Historian:
    """Of one cluster, and a part of its Recorder."""

    def __init__(self, cluster: str) -> None:
        self._cluster, self._tallies = cluster, dict[str, _Tally]()
        self._sampled_at = self._written_at = 0.0
        self._shifted: set[str] = set()

    def note(self, report: Report, now: float, gone: Collection[str] = (), moves: Sequence[Transition] = ()) -> None:
        """A new image, or a sign that turns, is written at once. `moves` are the transitions not written yet."""
        self._forget(gone)
        if report.blind:
            return
        interval = settings.CONFIG.interval
        controllers = {subject.id: subject for subject in report.subjects if subject.kind == "controller"}
        is_period_over = abs(now - self._written_at) >= PERIOD * interval
        is_sample_due = abs(now - self._sampled_at) >= SAMPLE * interval
        if is_sample_due:
            self._sampled_at = now
            for key in controllers.keys() & self._tallies.keys():
                self._tallies[key].sample(controllers[key], now)
        due = {key: each for key, each in controllers.items() if is_period_over or self._is_news(key, each)}
        if due:
            self._write(due, now, moves)
        if is_period_over:
            transaction.on_commit(lambda: setattr(self, "_written_at", now))
        if is_sample_due and self._shifted and report.incidents:
            rollouts.update_incidents(self._cluster)

    def _is_news(self, key: str, controller: Subject) -> bool:
        tally = self._tallies.get(key)
        return not tally or (tally.image, tally.bad) != (controller.image or "", _bad_signs(controller))

    def _forget(self, gone: Collection[str]) -> None:
        """Its days stay until `retention`, in case it comes back."""
        for batch in batches(gone):
            Rollout.objects.filter(subject__in=batch).delete()
        for key in gone:
            self._tallies.pop(key, None)
            self._shifted.discard(key)

    def _write(self, controllers: dict[str, Subject], now: float, moves: Sequence[Transition]) -> None:
        schema.refuse_newer()
        stored = History.objects.in_bulk(controllers)
        through = {key: stored[key].through if key in stored else self._written_at or now for key in controllers}
        changes = changes_since(min(through.values()), Q(cluster=self._cluster))
        for move in moves:
            changes[move.subject] = [(move.at, move.before), *changes[move.subject]]
        rows, stints = [], {}
        for key, controller in controllers.items():
            past = Past.of(stored.get(key))
            past.days = days.brought_up_to(now, past.days, through[key], controller.status, changes[key])
            _add_signs(past, self._tallies.get(key), controller, now)
            stints[key] = past.stint
            totals, typical = Availability.over(past.days), msgspec.json.encode(past.stint.typical).decode()
            rows.append(History(key, self._cluster, now, typical=typical, packed=past.pack(), **totals._asdict()))
        _upsert(History, rows)
        self._write_rollouts(controllers, stints, now)
        transaction.on_commit(lambda: self._start_afresh(controllers, stints))

    def _write_rollouts(self, controllers: dict[str, Subject], stints: dict[str, Stint], now: float) -> None:
        oldest = days.oldest(now)
        rows = [
            Rollout(key, self._cluster, operator_of(each), _version(each), stint.since, stint.shifts or None)
            for key, each in controllers.items()
            if (stint := stints[key]).follows_rollout and stint.since >= oldest
        ]
        _upsert(Rollout, rows)
        undone = [key for key, stint in stints.items() if stint.before and not stint.follows_rollout]
        for batch in batches(undone):
            Rollout.objects.filter(subject__in=batch).delete()

    def _start_afresh(self, controllers: dict[str, Subject], stints: dict[str, Stint]) -> None:
        grace = settings.CONFIG.thresholds.startup_grace
        for key, stint in stints.items():
            last, settled_at = self._tallies.get(key), stint.since + grace if stint.before else 0
            image = controllers[key].image or ""
            last_lag = last.last_lag if last and last.image == image else None
            self._tallies[key] = _Tally(image, _bad_signs(controllers[key]), settled_at, last_lag=last_lag)
        self._shifted = self._shifted - stints.keys() | {key for key, stint in stints.items() if stint.shifts}


def _add_signs(past: Past, tally: _Tally | None, controller: Subject, now: float) -> None:
    today, bad = past.days.setdefault(int(now // DAY), Day()), _bad_signs(controller)
    today.add_version(_version(controller))
    today.add_signs(dict.fromkeys(bad, Level.BAD), {})
    if tally:
        today.add_signs(tally.levels, {sign: rounded(median(own)) for sign, own in tally.samples.items()})
        past.stint.add(tally.samples)
        past.stint.bad = past.stint.bad if tally.bad_at_work is None else tally.bad_at_work
    if controller.image and controller.image != past.stint.image:
        past.stint = past.stint.followed_by(controller.image, now) if past.stint.image else Stint(controller.image, now)
    elif past.stint.bad is not None and not controller.rolling_out:
        past.stint.bad = bad
    if controller.vitals:
        past.stint.compare(bad, now)


def _bad_signs(controller: Subject) -> list[Sign]:
    return [sign for sign, vital in controller.vitals.items() if vital.level is Level.BAD]


def _version(controller: Subject) -> str:
    return clean(version(controller.image), _LONGEST_VERSION)


def _upsert(model: type[Model], rows: Sequence[Model]) -> None:
    fields = [each.name for each in model._meta.fields if not each.primary_key]
    model._default_manager.bulk_create(
        rows, BATCH, update_conflicts=True, unique_fields=["subject"], update_fields=fields
    )
