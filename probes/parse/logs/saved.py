"""The lines of a log as people save one: plain, or exported from a log store as JSON or CSV."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from probes.errors import UsageError
from probes.parse.logs.line import LEVEL_KEYS, MAX_LENGTH

LONGEST_EXPORT = 32 << 20  # characters in one line
_PACKED = {b"\x1f\x8b": "gzip", b"PK\x03\x04": "zip", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"BZh9": "bzip2"}
_DOUBLED_QUOTES = re.compile(r'(?:^|([,;\t]))"[^"]*[^",;\t:\\]""[^,;\t]|(?:^|([,;\t]))"\{""')
_TEXT_KEYS = ("log", "line", "textPayload", "message", "@message", "body")
_MESSAGE_KEYS = {"msg", "@m", "@mt", *_TEXT_KEYS}


class SavedLog:
    def __init__(self, file: io.BufferedReader) -> None:
        start = file.peek(8)
        if packer := next((name for magic, name in _PACKED.items() if start.startswith(magic)), None):
            raise UsageError(f"the log is compressed with {packer}; unpack it first")
        self._text = io.TextIOWrapper(file, json.detect_encoding(start), errors="replace")
        self.read = self.skipped = self.cut = 0

    def __iter__(self) -> Iterator[str]:
        while raw := self._text.readline(LONGEST_EXPORT):
            if len(raw) == LONGEST_EXPORT:
                raise UsageError(f"a line is longer than the limit of {LONGEST_EXPORT >> 20} MiB")
            for line in filter(str.strip, _unwrapped(raw.rstrip("\n"))):
                if "\0" in line:
                    self.skipped += 1
                else:
                    self.read, self.cut = self.read + 1, self.cut + (len(line) > MAX_LENGTH)
                    yield line


def _unwrapped(raw: str) -> list[str]:
    with suppress(ValueError, RecursionError):
        return list(_records(json.loads(raw))) if raw.lstrip().startswith(("{", "[")) else _cells(raw)
    return [raw]


def _cells(raw: str) -> list[str]:
    """Those of a CSV row that hold more than a word. A row with no doubled quotes reads as it is."""
    with suppress(csv.Error):
        if found := _DOUBLED_QUOTES.search(raw[:MAX_LENGTH]):
            cells = next(csv.reader([raw], delimiter=found[1] or found[2] or ","))
            return [cell for cell in cells if " " in cell]
    return [raw]


def _records(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from value.splitlines()
    elif isinstance(value, list):
        yield from (line for item in value for line in _records(item))
    elif isinstance(value, dict):
        text = next((value[key] for key in _TEXT_KEYS if isinstance(value.get(key), str)), None)
        if text and not value.keys() & {*LEVEL_KEYS, "err", "error", "exception", "exc_info"}:
            yield from text.splitlines()
        elif value.keys() & {*_MESSAGE_KEYS, *LEVEL_KEYS} or not _holds_a_list(value):
            yield json.dumps(value, ensure_ascii=False)
        else:
            yield from _records([item for item in value.values() if isinstance(item, dict | list)])


def _holds_a_list(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_a_list, value.values()))
    return isinstance(value, list) and any(isinstance(item, dict | list) or " " in str(item) for item in value)
