"""Folds any number of log lines into a digest of bounded size."""

import re
from collections.abc import Callable, Mapping
from itertools import pairwise

from msgspec import Struct, field, structs

from probes.config.profile import LogRule
from probes.failures import reports_failure
from probes.parse.logs.errors import LoggedError, error_in, is_harmless
from probes.parse.logs.line import MAX_LENGTH, Line, parse_line
from probes.parse.logs.mentions import ABSENCE, Absence, FailedObject, Matches, Mentions, with_its_object
from probes.parse.logs.origin import is_access_log, origin_of
from probes.parse.logs.recurring import Recurrence, Recurring, message_of
from probes.parse.logs.refusals import Refusals, Refused
from probes.parse.logs.startup import Startup
from probes.parse.spells import RECONCILE_PAUSE, Spell, prolonged
from probes.text import clean

MAX_ENTRIES, MOST_NAMESPACES = 200, 20
INFORMER_PAUSE = 200  # the longest that an informer waits before it tries again, with some slack
_WORTH_PARSING = re.compile(
    r"err|fail|unable|cannot|could ?n|forbid|unauth|found|match|refus|time|lost|exception|fatal|panic"
    r"|sync|start|metrics? serv|lea[ds]|40[134]|^e\d{4} |denied|invalid|reject|exceed|expired|too many|bad gate"
    r"|severe|critical"
)
# client-go's wordings: up to 0.20, up to 0.32, and since.
_THROTTLED = re.compile(
    r"(?:throttling request took |waited for |waited before sending request.{1,60}?delay\W{1,5})"
    r"(?:(?P<minutes>\d{1,4})m(?!s))?(?P<seconds>\d{1,6}(?:\.\d+)?)(?P<unit>m?s)"
)
# Discovery has a rate limit of its own, which any large cluster reaches.
_OF_DISCOVERY = re.compile(r"https?://[^/\s]+/(?:api|apis(?:/[\w.-]+)?)(?:/v\w+)?\?timeout=")
_NOTICEABLE = 1  # seconds of waiting, below which client-go logs only when it is asked to be verbose
_GO_FUNCTION = re.compile(r"[\w.-]{1,100}/[\w./%@-]{1,200}\.[\w.()*\[\]]{1,200}\s*$")
_CRASH = re.compile(r"""(panic|fatal error): |Exception in thread "|thread '.*' .*panicked at""")


class ErrorSeries(Struct, frozen=True):
    """One error, and its latest unbroken run of repeats."""

    error: LoggedError = field(name="complaint")
    count: int
    first_at: float
    recent: tuple[float, ...]
    text: str
    began_with_watch: bool = False
    namespaces: tuple[str, ...] = ()  # in which the same user was refused before

    @property
    def last_at(self) -> float:
        return self.recent[-1]

    @property
    def pause(self) -> float:
        """The longest of its latest pauses."""
        return max((later - earlier for earlier, later in pairwise(self.recent)), default=0)


class Log(Struct, frozen=True, kw_only=True):
    read_at: float
    errors: tuple[ErrorSeries, ...] = field(default=(), name="signals")
    waiting: dict[str, float] = {}  # controllers that began to wait for their caches and have not said they synced
    synced_at: float | None = None
    standing_by: bool = False
    standing_by_since: float | None = None
    standing_for: str = ""  # the Lease, as namespace/name
    leading_since: float | None = None
    metrics_port: int = 0  # that it says it listens on
    last_error: str = ""
    crash: str = ""  # the line with which the runtime began its dying words
    last_line_at: float = 0
    failed_objects: tuple[FailedObject, ...] = ()
    refused: tuple[Refused, ...] = ()
    absences: tuple[Absence, ...] = ()
    matches: dict[str, Matches] = {}  # by check
    kinds: dict[str, str] = {}  # by the queue that is for each
    recurring: tuple[Recurrence, ...] = ()
    throttled: Spell | None = None  # by its client's own rate limit; the value is the seconds that a request waited


class LogReader:
    def __init__(self, rules: Mapping[str, LogRule] | None = None, exists: Callable[[str], bool] | None = None) -> None:
        """`exists` tells whether the program has a custom object of that namespace/name."""
        self._mentions, self.has_rules, self._exists = Mentions(rules or {}), bool(rules), exists
        self._errors: dict[tuple[str, ...], ErrorSeries] = {}
        self._startup, self._recurring, self._refusals = Startup(), Recurring(), Refusals()
        self._throttled: Spell | None = None
        self._last_error = self._crash = self._last_words = ""
        self._last_line_at = 0.0
        self._head: Line | None = None
        self._counted: LoggedError | None = None
        self._announced: set[tuple[str, ...]] = set()

    def digest(self, read_at: float) -> Log:
        return Log(
            read_at=read_at,
            errors=tuple(self._errors.values()),
            waiting=self._startup.waiting,
            synced_at=self._startup.synced_at,
            standing_by=self._startup.standing_by_since is not None,
            standing_by_since=self._startup.standing_by_since,
            standing_for=self._startup.standing_for,
            leading_since=self._startup.leading_since,
            metrics_port=self._startup.metrics_port,
            crash=clean(self._crash),
            last_error="; ".join(map(clean, filter(None, (self._last_error, self._last_words)))),
            last_line_at=self._last_line_at,
            failed_objects=tuple(self._mentions.failed.values()),
            refused=tuple(self._refusals.latest.values()),
            absences=tuple(self._mentions.absences.values()),
            matches=dict(self._mentions.matches),
            kinds=dict(self._mentions.kinds),
            recurring=self._recurring.groups(read_at),
            throttled=self._throttled,
        )

    def note_missed_lines(self) -> None:
        self._startup.note_missed_lines()

    def feed(self, raw: str, at: float) -> None:
        self._last_line_at, self._last_words = at, ""
        self._mentions.match_rules(raw[:MAX_LENGTH], at)
        lowered = raw[:MAX_LENGTH].lower()
        # Of a stack trace, or a heading in one.
        is_a_frame = raw[:1] in " \t" or raw.rstrip().endswith(":") or _GO_FUNCTION.match(raw)
        self._recurring.lines += not is_a_frame
        if "throttling" in lowered:
            self._note_throttling(lowered, at)
        tells_of_absence = ABSENCE.search(lowered)
        if not (tells_of_absence or _WORTH_PARSING.search(lowered)):
            return
        line = parse_line(raw)
        if is_access_log(line):
            return
        if self._exists and (line.error or line.level not in ("debug", "info")):
            line = with_its_object(line, self._exists)
        self._mentions.note_kind(line)
        if _CRASH.match(raw):
            self._crash = raw
        if line.continues and self._head:
            line = self._head.followed_by(line)
        elif line.level:
            self._head, self._counted = line, None
        error = error_in(line)
        is_incidental = error and error.is_incidental and error.origin != "reconcile" and line.level != "fatal"
        if line.level in ("error", "fatal") and not is_incidental:
            self._last_error = message_of(line)
        elif (
            not (line.level or line.continues or is_a_frame)
            and reports_failure(line.text)
            and not is_harmless(line.text)
        ):
            self._last_words = message_of(line)  # Go's log.Fatal names no level
        if not error and line.level != "debug":
            self._refusals.note(line, at)
        if line.level or not is_a_frame:
            self._recurring.note(line, error, at)
        may_tell = (line.level == "error" or tells_of_absence) and not is_incidental
        if may_tell and (error.origin if error else origin_of(line)) not in ("informer", "election"):
            if line.level == "error":
                self._mentions.note_failure(line, line.error if line.has_error else self._last_error, at)
            if tells_of_absence and not line.continues and "reconcileID" not in line.fields:
                self._mentions.note_absence(line, at)
        if error:
            if not (line.continues and self._counted and self._counted.cause == error.cause):
                self._count(error, line, at)
            self._counted = error
            if error.cause == "cache-sync-timeout":
                self._startup.note_timeout(line)
        elif line.level in ("info", ""):
            self._startup.note(line, at)

    def _note_throttling(self, lowered: str, at: float) -> None:
        if (found := _THROTTLED.search(lowered)) and not _OF_DISCOVERY.search(lowered):
            waited = 60 * int(found["minutes"] or 0) + float(found["seconds"]) / (1000 if found["unit"] == "ms" else 1)
            if waited >= _NOTICEABLE:
                self._throttled = prolonged(self._throttled, at, waited)

    def _count(self, error: LoggedError, line: Line, at: float) -> None:
        # A refused read must not pass for a refused write; an informer's list and watch are one trouble.
        verb = "" if error.origin == "informer" else error.verb
        key = (error.cause, error.subject, error.origin, verb)
        # client-go 0.23 to 0.32 report each failed list twice: as a warning, then as an error.
        if line.level == "warning":
            self._announced.add(key)
        elif key in self._announced and "Failed to watch" in line.text:
            self._announced.discard(key)
            return
        before = self._errors.pop(key, None)
        if before and at - before.last_at <= (INFORMER_PAUSE if error.origin == "informer" else RECONCILE_PAUSE):
            recent = (*before.recent[-2:], at)
            places = dict.fromkeys(
                [*before.namespaces, before.error.namespace] if before.error.user == error.user else ()
            )
            namespaces = tuple(filter(None, places))[-MOST_NAMESPACES:]
            series = structs.replace(
                before, error=error, count=before.count + 1, recent=recent, text=clean(line.text), namespaces=namespaces
            )
        else:
            series = ErrorSeries(error, 1, at, (at,), clean(line.text), error.verb == "watch")
        self._errors[key] = series
        if len(self._errors) > MAX_ENTRIES:
            # Tenants' errors can be endless in variety, and must not push out an informer's.
            oldest = min(self._errors, key=lambda entry: entry[2] == "informer")
            del self._errors[oldest]
            self._announced.discard(oldest)
