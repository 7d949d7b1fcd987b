"""What a status says of its object, in its conditions, its phase or a field for errors. Texts are not yet redacted."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from sys import intern
from typing import Any

from msgspec import Struct

ABNORMAL = ("Stalled", "Degraded", "NotReady")  # conditions that are bad when they are True
# Such as `HasErrors`, `error` or `SyncFailed`. Plain `Failed` is how a run may end.
_ERROR_WORD = re.compile(r"(?!Not?[A-Z])[A-Za-z]*(?:(?i:errors?)|Failure|[a-z]Failed)")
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
    status = str(stated.get("status", _names_an_error(name) or None))
    is_well = (status == "True") != (name in ABNORMAL or _names_an_error(name))
    text = "" if is_well else _text_of(stated, _REASON_FIELDS)
    return ConditionState(status, time_of(stated.get("lastTransitionTime")), text)


def phase_of(status: Status) -> str:
    word, part = _summed_up(status)
    return _explained(word, part) if _names_an_error(word) or "fail" in word.lower() else intern(word)


def error_in(status: Status, conditions: Mapping[str, ConditionState]) -> ConditionState | None:
    """The newest condition that is named for one; or else such a phase; or else a field for errors."""
    if _has_ended(status):
        return None
    errors = (
        ConditionState("False", state.since, f"{name}: {state.text}")
        for name, state in conditions.items()
        if state.status == "True" and _names_an_error(name)
    )
    if newest := max(errors, key=lambda each: each.since or 0, default=None):
        return newest
    word, part = _summed_up(status)
    if _names_an_error(word):
        return ConditionState("False", None, _explained(word, part))
    text = "" if word else _text_of(status, _ERROR_FIELDS)
    return ConditionState("False", None, f"Error: {text}") if text else None


def time_of(text: object) -> float | None:
    with suppress(ValueError, OverflowError):
        time = datetime.fromisoformat(str(text))
        return time.timestamp() if time.tzinfo and time.year > 1970 else None  # earlier ones stand for "never"
    return None


def _summed_up(status: Status) -> tuple[str, Status]:
    """Its `phase`, `PostgresClusterStatus` or `applicationState.state`, and the part of the status that holds it."""
    inner = (part for part in _under_a_phase_field(status) if isinstance(part, dict))
    for part in () if _has_ended(status) else (status, *inner):
        for word in () if _has_ended(part) else _under_a_phase_field(part):
            if isinstance(word, str) and _WORD.fullmatch(word):
                return word, part
    return "", status


def _under_a_phase_field(part: Status) -> list[Any]:
    return [value for key, value in part.items() if key.lower().endswith(_PHASE_FIELDS)]


def _has_ended(part: Status) -> bool:
    """How a finished run went is its owner's affair."""
    return any(map(part.get, _END_FIELDS))


def _explained(word: str, part: Status) -> str:
    return ": ".join(filter(None, (word, _text_of(part, _REASON_FIELDS))))


def _text_of(part: Status, fields: tuple[str, ...]) -> str:
    return ": ".join(text[:_LONGEST_TEXT] for text in map(part.get, fields) if text and isinstance(text, str))


@lru_cache(maxsize=1000)
def _names_an_error(word: str) -> bool:
    return bool(_ERROR_WORD.fullmatch(word))
