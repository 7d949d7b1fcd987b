"""Takes a log line apart, whichever library wrote it: klog, zap, logr, logrus, slog, pino, Serilog and more."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from probes.redaction import what_key_holds
from probes.text import COLOUR

MAX_LENGTH = 16_384
# klog's header, and capnslog's, which Rook uses.
_ONE_LETTER = re.compile(r"\b([IWEF])\d{4} \d\d:\d\d:\d\d\.\d+ +\d+ |:\d\d\.\d{6} ([DIWEC]) \| ")
_LEVEL = re.compile(
    r"\b(TRACE|DEBUG|DBG|INFO|INF|WARN|WARNING|WRN|ERROR|ERR|SEVERE|FATAL|FTL|CRITICAL|PANIC)\b"
    r"|(?:^|\t)(debug|info|warn|error|fatal|panic)[\t:]"
)
_PAIR = re.compile(r'(?:^|\s)"?([\w.-]{1,40})"?=(?:"((?:[^"\\]|\\.)*)"|(\S*))')
# Rust's tracing names its module, and puts no quotes around an error.
_BARE_ERROR = re.compile(r'\w::\w{1,60}: .{0,300}?\berror=(?!")(.*?)(?= [\w.-]{1,40}=|$)')
_EXCEPTION = re.compile(r"(?:^|Z )(?:Caused by: )?(?:\w+\.)+\w*(?:Exception|Error)\b")
LEVEL_KEYS = ("level", "severity", "lvl", "log.level", "levelname", "@l", "Level", "LogLevel")
_PINO = {"10": "trace", "20": "debug", "30": "info", "40": "warn", "50": "error", "60": "fatal"}
_LEVELS = {"t": "debug", "v": "debug", "d": "debug", "i": "info", "w": "warning", "e": "error", "s": "error"}
_STACK_KEYS = {"stacktrace", "stack", "errorVerbose", "stack_trace"}
_JSON_PAIR = re.compile(r'"([\w.@-]{1,40})": ?"((?:[^"\\]|\\.)*)')
_VOICE_KEY = re.compile(
    r"(?i)msg|message|@mt?|log|event|(log\.)?logger(_?name)?|caller|file|func|target|module|category|sourcecontext"
    r"|source(\.file|\.function)?"
)
_ERROR_KEY = re.compile(r"(?i)(err|error|exception|exc_info|@x)(\.(?!file|function)\w+)?")
_NO_ERROR = ("", "<nil>", "nil", "null", "None", "false", "False", "0")


@dataclass(frozen=True, slots=True)
class Line:
    level: str  # debug, info, warning, error or fatal; empty if the line names none
    text: str  # message and values, with quoting undone
    prose: str  # what stands outside its fields
    voice: str  # message, logger and caller: the program's own words, without the values that it passes on
    error: str  # the value of its error field
    fields: dict[str, str]
    continues: bool  # an exception that belongs to the line before

    @property
    def has_error(self) -> bool:
        return self.error not in _NO_ERROR

    @property
    def message_field(self) -> str:
        return self.fields.get("msg") or self.fields.get("message", "")

    @property
    def has_words(self) -> bool:
        """Its own, rather than only values."""
        return bool(self.has_error or self.prose.strip() or self.message_field)

    def followed_by(self, exception: "Line") -> "Line":
        text, voice = f"{self.text} {exception.text}", f"{self.voice} {exception.voice}"
        return replace(self, text=text, voice=voice, error=self.error or exception.text, continues=True)


def parse_line(raw: str) -> Line:
    raw = COLOUR.sub("", raw[:MAX_LENGTH]).replace("\N{NO-BREAK SPACE}", " ").rstrip()  # as pasted from a web page
    head, brace, tail = raw.partition('{"')
    document = _json_object(brace + tail)
    prose = _unquote(_PAIR.sub("", head))
    if document is None:
        head = raw
    fields = {pair[1]: _unquote(pair[2] or pair[3] or "") for pair in _PAIR.finditer(head)}
    if "error" in fields and (bare := _BARE_ERROR.search(head, 0, 2000)):
        fields["error"] = bare[1]
    values = dict(_flatten(document or {}))
    fields |= values
    # Words without which a value says less, such as the key `reflector`, are kept beside it.
    text = " ".join([_unquote(head), *(_with_key(key, value) for key, value in values.items())]).strip()
    # JSON that was cut off still shows who speaks.
    named = fields if document else dict(_JSON_PAIR.findall(brace + tail)) | fields
    return Line(
        level=_level(head, fields),
        text=text,
        prose=prose,
        voice=f"{prose} {_values_of(named, _VOICE_KEY)}",
        error=_values_of(named, _ERROR_KEY),
        fields=fields,
        continues=bool(_EXCEPTION.search(raw[:200])),
    )


def _values_of(fields: dict[str, str], keys: re.Pattern[str]) -> str:
    return " ".join(value for key, value in fields.items() if keys.fullmatch(key))


def _with_key(key: str, value: str) -> str:
    if what_key_holds(key[-60:]):  # quotes show where the secret ends
        return f"{key}={json.dumps(value)}"
    return value if key in ("msg", "message") else f"{key}={value}"


def _json_object(text: str) -> dict[str, Any] | None:
    try:
        return msgspec.json.decode(text, type=dict[str, Any]) if text else None
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return None


def _flatten(document: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in document.items():
        if isinstance(value, dict):
            if prefix.count(".") < 2:
                yield from _flatten(value, "" if key == "fields" and not prefix else f"{prefix}{key}.")
        elif key.rpartition(".")[2] not in _STACK_KEYS:
            yield prefix + key, _unquote(str(value))


def _unquote(text: str) -> str:
    return re.sub(r'(?<!\\)\\+"', '"', text) if "\\" in text else text


def _level(head: str, fields: dict[str, str]) -> str:
    if letter := _ONE_LETTER.search(head, 0, 200):
        word = letter[1] or letter[2]
    elif named := next((fields[key] for key in LEVEL_KEYS if key in fields), ""):
        word = _PINO.get(named, named)
    elif found := _LEVEL.search(head, 0, 200):
        word = found[1] or found[2]
    elif "@t" in fields:  # Serilog leaves out its usual level
        word = "info"
    else:
        return "error" if "err" in fields or "error" in fields else ""
    first = word[0].lower()
    return "fatal" if first in "fpc" else _LEVELS.get(first, "")
