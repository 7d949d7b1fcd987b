"""What a status says of its object, in its conditions, its phase or a field for errors. Texts are not yet redacted."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import chain
from sys import intern
from typing import Any

from msgspec import Struct

from probes.failures import reports_failure

ABNORMAL = ("Stalled", "Degraded", "NotReady")  # conditions that are bad when they are True
# Such as `HasErrors`, `error` or `SyncFailed`. Plain `Failed` is how a run may end.
_ERROR_WORD = re.compile(r"(?!Not?[A-Z])[A-Za-z]*(?:(?i:errors?)|Failure|[a-z]Failed)")
_UNWELL = re.compile(r"(?i)(?:un|not_?)(?:ready|available|healthy)")
_WORD = re.compile(r"[A-Za-z_]{1,40}")
_PHASE_FIELDS = ("phase", "state", "status")
_ERROR_FIELDS = ("error", "errorMessage")
_REASON_FIELDS = ("reason", "message", *_ERROR_FIELDS)
_END_FIELDS = (
    *("completionTime", "completionTimestamp", "completedAt", "endTime"),
    *("finishedAt", "finishTime", "stoppedAt", "terminationTime"),
)
_LONGEST_TEXT = 1500

Status = Mapping[str, Any]


class ConditionState(Struct, frozen=True, gc=False):
    status: str
    since: float | None  # on its writer's clock
    text: str = ""  # its reason and message, unless all is well


def condition_of(stated: Status) -> ConditionState:
    name = str(stated.get("type"))
    # Argo CD lists an error only while it holds, and gives it no status.
    status = str(stated.get("status", "True" if _names_an_error(name) else None))
    is_well = (status == "True") != (name in ABNORMAL or _names_an_error(name))
    text = "" if is_well else _text_of(stated, _REASON_FIELDS)
    return ConditionState(status, time_of(stated.get("lastTransitionTime")), text)


def phase_of(status: Status) -> tuple[str, str]:
    """Its `phase`, `PostgresClusterStatus` or `applicationState.state`, and the reason if that word is a failure."""
    inner = (part for part in _phases_in(status) if isinstance(part, dict) and not _has_ended(part))
    for part in () if _has_ended(status) else chain([status], inner):
        for word in (each for each in _phases_in(part) if isinstance(each, str) and _WORD.fullmatch(each)):
            return intern(word), _text_of(part, _REASON_FIELDS) if is_bad_phase(word) else ""
    return "", ""


@lru_cache(maxsize=1000)
def is_bad_phase(word: str) -> bool:
    return word in ABNORMAL or reports_failure(word) or bool(_UNWELL.fullmatch(word))


def error_in(status: Status, conditions: Mapping[str, ConditionState], phase: str) -> ConditionState | None:
    """The newest condition that is named for one, or with no phase, a field for errors."""
    errors = [
        ConditionState("False", state.since, f"{name}: {state.text}")
        for name, state in conditions.items()
        if state.status == "True" and _names_an_error(name)
    ]
    if not (errors or phase) and (text := _text_of(status, _ERROR_FIELDS)):
        errors.append(ConditionState("False", None, f"Error: {text}"))
    return max(errors, key=lambda each: each.since or 0) if errors and not _has_ended(status) else None


def time_of(text: object) -> float | None:
    with suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(str(text))
        return time.timestamp() if time.tzinfo and time.year > 1970 else None  # earlier ones stand for "never"
    return None


def _phases_in(part: Status) -> Iterator[Any]:
    return (value for key, value in part.items() if key.lower().endswith(_PHASE_FIELDS))


def _has_ended(part: Status) -> bool:
    """How a finished run went is its owner's affair."""
    return any(map(part.get, _END_FIELDS))


def _text_of(part: Status, fields: tuple[str, ...]) -> str:
    return ": ".join(text[:_LONGEST_TEXT] for text in map(part.get, fields) if text and isinstance(text, str))


@lru_cache(maxsize=1000)
def _names_an_error(word: str) -> bool:
    return bool(_ERROR_WORD.fullmatch(word))
