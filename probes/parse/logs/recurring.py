"""Errors that come again and again, whatever they say, grouped by template."""

import re
from dataclasses import dataclass, field

from msgspec import Struct

from probes.parse.logs.errors import LoggedError, is_harmless
from probes.parse.logs.line import Line
from probes.parse.logs.mentions import object_in
from probes.parse.logs.origin import Origin, origin_of
from probes.parse.rates import Rate
from probes.parse.spells import LONGEST_PAUSE, RECONCILE_PAUSE, Spell
from probes.parse.templates import template_of
from probes.text import clean

REPEATS = 3  # from which an error recurs
MOST_TEMPLATES, MOST_GROUPS, MOST_OBJECTS = 100, 20, 8
RATE_WINDOW = 300  # seconds
_UP_TO_ITS_LEVEL = re.compile(
    r"[\[\d].{0,100}?\b(?:ERROR|ERR|WARNING|WARN|WRN|SEVERE|FATAL|CRITICAL)\b[ \]:]+(?:\S+ - )?"
)
_HEADER = re.compile(
    r"(?:[IWEF]\d{4} [\d:.]+ +\d+ \S+\] |[WEC] \| |\[?\d[\d/.,-]{0,10}[-/:T]\d[\d:.,TZ+-]{0,40}\]?\s+"
    r"|\[?(?i:error|err|warn|warning|wrn|fatal|severe|critical) *\]?:?\s+){0,6}"
)
_FAILURE = re.compile(
    r"(?i)(error|exception)\b|\b(failed|failure|denied|forbidden|unauthorized|refused|rejected|exceeded|timed out|panic"
    r"|unable to|can ?not|could ?n.?t|too many requests|service unavailable|bad gateway|(has|is|token) expired)\b"
)
# "0 errors", "failed: 0", and names such as error-pages.
_NO_FAILURE = re.compile(
    r"(?i)\b(0|no|without) \w+|\b\w+\W{1,3}(0|none|null|nil|false)\b(?![.:]\d)|\b\w++[-/=][\w./-]+"
)


class Recurrence(Struct, frozen=True, kw_only=True):
    template: str
    example: str
    count: int
    first_at: float
    last_at: float
    per_minute: float  # of late
    pause: float  # the longest
    is_grave: bool = False  # the program itself calls it an error, or has no levels
    cause: str = ""
    origin: Origin = "other"
    objects: tuple[str, ...] = ()  # the latest that it named, as [namespace/]name
    steady: Spell | None = None  # the value is its share of the log's lines


@dataclass(slots=True)
class _Tally:
    first_at: float
    last_at: float
    steady_since: float
    before_steady: tuple[int, int]  # its count and the log's lines
    rate: Rate
    count: int = 0
    pause: float = 0
    share: float = 0
    objects: dict[str, None] = field(default_factory=dict)
    example: str = ""
    is_grave: bool = False
    cause: str = ""
    origin: Origin = "other"

    def add(self, at: float, lines: int, name: str) -> None:
        pause = max(0, at - self.last_at)
        if pause > LONGEST_PAUSE:
            self.steady_since, self.before_steady = at, (self.count, lines - 1)
        self.count, self.rate = self.count + 1, self.rate.with_one(at)
        self.last_at, self.pause = at, max(self.pause, pause)
        self.share = (self.count - self.before_steady[0]) / max(1, lines - self.before_steady[1])
        if name:
            self.objects[name] = None
            if len(self.objects) > MOST_OBJECTS:
                del self.objects[next(iter(self.objects))]

    def recurrence(self, now: float) -> Recurrence:
        return Recurrence(
            template=template_of(self.example, [part for name in self.objects for part in name.split("/")]),
            example=self.example,
            count=self.count,
            first_at=self.first_at,
            last_at=self.last_at,
            per_minute=60 * self.rate.per_second(now),
            pause=self.pause,
            is_grave=self.is_grave,
            cause=self.cause,
            origin=self.origin,
            objects=tuple(self.objects),
            steady=Spell(self.steady_since, self.last_at, self.share),
        )


class Recurring:
    def __init__(self) -> None:
        self._tallies: dict[str, _Tally] = {}  # the one that was seen longest ago comes first
        self.lines = 0  # without those of stack traces

    def groups(self, now: float) -> tuple[Recurrence, ...]:
        """The most frequent first."""
        live = (each for each in self._tallies.values() if each.example and now - each.last_at <= RECONCILE_PAUSE)
        found = sorted((each.recurrence(now) for each in live), key=lambda each: -each.per_minute)
        return tuple(found[:MOST_GROUPS])

    def note(self, line: Line, error: LoggedError | None, at: float) -> None:
        if line.level == "debug" or (line.level == "info" and not line.has_error) or is_harmless(line.text):
            return
        message = message_of(line)
        # A line with no level of its own is given one for its `error` field, even if that is empty.
        is_stated = line.has_error or (line.level in ("error", "fatal") and not line.error)
        if not (is_stated or _FAILURE.search(_NO_FAILURE.sub("", message))):
            return
        name = object_in(line)
        key = template_of(message, name.split("/"))
        tally = self._tallies.pop(key, None)
        if not tally or at - tally.last_at > RECONCILE_PAUSE:
            tally = _Tally(at, at, at, (0, self.lines - 1), Rate(RATE_WINDOW))
        self._make_room(at)
        self._tallies[key] = tally
        tally.add(at, self.lines, name)
        if tally.count == REPEATS:  # to redact costs more than all the rest
            tally.example, tally.is_grave = clean(message), line.level not in ("info", "warning")
            tally.cause, tally.origin = (error.cause or "list-failed", error.origin) if error else ("", origin_of(line))

    def _make_room(self, now: float) -> None:
        """Lines that never repeat can be endless in variety, and must not push out one that does."""
        if len(self._tallies) >= MOST_TEMPLATES:
            kept = (
                key for key, each in self._tallies.items() if each.example and now - each.last_at <= RECONCILE_PAUSE
            )
            spared = set(list(kept)[-MOST_TEMPLATES // 2 :])
            del self._tallies[next(key for key in self._tallies if key not in spared)]


def message_of(line: Line) -> str:
    """Its own words and the error, without the time, the level and the other fields."""
    said = line.message_field or (line.prose if line.has_error else line.text)
    header = _UP_TO_ITS_LEVEL.match(said) or _HEADER.match(said)
    said = said[header.end() if header else 0 :].strip()
    detail = line.error if line.has_error else line.fields.get("panic", "")
    return ": ".join(filter(None, [said.strip('"'), detail])) if detail and detail not in said else said
