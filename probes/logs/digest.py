"""Folds any number of log lines into a digest of bounded size."""

import re

from msgspec import Struct, structs

from probes.logs.line import MAX_LENGTH, Line, parse_line
from probes.logs.signals import Complaint, complaint_of, controller_of
from probes.text import clean

MAX_ENTRIES = 200
# The longest that an informer and a work queue wait before they try again, with some slack.
INFORMER_PAUSE, RECONCILE_PAUSE = 150, 1100
_WORTH_PARSING = re.compile(
    r"err|fail|unable|cannot|could ?n|forbid|unauth|found|match|refus|time|lost|exception|fatal|panic"
    r"|sync|start|lea[ds]"
)
_WAITING = re.compile(r"(?i)Starting EventSource|Waiting for caches to sync(?: for (?P<name>[^\"]+))?")
_SYNCED = re.compile(r"(?i)Start(ing|ed) workers|(informer )?caches? (are |is |have )?synced(?: for (?P<name>[^\"]+))?")
_STANDBY = re.compile(r"(?i)attempting to acquire leader lease")
_LEADING = re.compile(r"(?i)successfully acquired lease")


class Signal(Struct, frozen=True):
    """One complaint, and its latest unbroken run."""

    complaint: Complaint
    count: int
    first_at: float
    recent: tuple[float, ...]
    text: str
    began_with_watch: bool = False

    @property
    def last_at(self) -> float:
        return self.recent[-1]


class Log(Struct, frozen=True, kw_only=True):
    read_at: float
    signals: tuple[Signal, ...] = ()
    waiting: dict[str, float] = {}  # controllers that began to wait for their caches and have not said they synced
    synced_at: float | None = None
    standing_by: bool = False
    last_error: str = ""
    last_line_at: float = 0


class LogReader:
    def __init__(self) -> None:
        self._signals: dict[tuple[str, ...], Signal] = {}
        self._waiting: dict[str, float] = {}
        self._synced: dict[str, float] = {}
        self._standing_by = self._has_led = False
        self._last_error = ""
        self._last_line_at = 0.0
        self._head: Line | None = None
        self._counted: Complaint | None = None
        self._announced: set[tuple[str, ...]] = set()

    def digest(self, read_at: float) -> Log:
        return Log(
            read_at=read_at,
            signals=tuple(self._signals.values()),
            waiting=dict(self._waiting),
            synced_at=max(self._synced.values(), default=None),
            standing_by=self._standing_by,
            last_error=clean(self._last_error),
            last_line_at=self._last_line_at,
        )

    def note_missed_lines(self) -> None:
        """One of them may have said that the caches synced."""
        self._waiting.clear()

    def feed(self, raw: str, at: float) -> None:
        self._last_line_at = at
        if not _WORTH_PARSING.search(raw[:MAX_LENGTH].lower()):
            return
        line = parse_line(raw)
        if line.continues and self._head:
            line = Line(self._head.level, f"{self._head.text} {line.text}", self._head.fields, True)
        elif line.level:
            self._head, self._counted = line, None
        if line.level in ("error", "fatal"):
            self._last_error = line.text
        if complaint := complaint_of(line):
            if not (line.continues and self._counted and self._counted.cause == complaint.cause):
                self._count(complaint, line, at)
            self._counted = complaint
        elif line.level in ("info", ""):
            self._note_progress(line, at)

    def _count(self, complaint: Complaint, line: Line, at: float) -> None:
        key = (complaint.cause, complaint.subject, complaint.origin)
        # client-go 0.23 to 0.32 report each failed list twice: as a warning, then as an error.
        if line.level == "warning":
            self._announced.add(key)
        elif key in self._announced and "Failed to watch" in line.text:
            self._announced.discard(key)
            return
        before = self._signals.pop(key, None)
        if before and at - before.last_at <= (INFORMER_PAUSE if complaint.origin == "informer" else RECONCILE_PAUSE):
            recent = (*before.recent[-2:], at)
            signal = structs.replace(
                before, complaint=complaint, count=before.count + 1, recent=recent, text=clean(line.text)
            )
        else:
            signal = Signal(complaint, 1, at, (at,), clean(line.text), complaint.verb == "watch")
        self._signals[key] = signal
        if len(self._signals) > MAX_ENTRIES:
            # Tenants' errors can be endless in variety, and must not push out an informer's.
            oldest = min(self._signals, key=lambda entry: entry[2] == "informer")
            del self._signals[oldest]
            self._announced.discard(oldest)

    def _note_progress(self, line: Line, at: float) -> None:
        if _STANDBY.search(line.text) or _LEADING.search(line.text):
            self._has_led |= bool(_LEADING.search(line.text))  # it may go on to wait for a second Lease
            self._standing_by = not self._has_led
        elif found := _WAITING.search(line.text) or _SYNCED.search(line.text):
            name = clean(controller_of(line) or re.split(r" \w+=", found["name"] or "")[0], 100)
            if found.re is _WAITING:
                # Only a named wait has a matching end, and a running controller may add sources later.
                if name and name not in self._synced and len(self._waiting) < MAX_ENTRIES:
                    self._waiting.setdefault(name, at)
            else:
                self._waiting.pop(name, None)
                # A server's own certificate loaders sync too, and say nothing of its controllers.
                if len(self._synced) < MAX_ENTRIES and not re.search(r"client-ca|RequestHeader", name):
                    self._synced[name] = at
