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
PASSING = (  # phases that an object is meant to leave; some rest in `reconciling` or `progressing`
    *("pending", "inprogress", "initializing", "starting"),
    *("creating", "provisioning", "installing", "deploying", "updating", "upgrading"),
)
# Such as `HasErrors`, `SyncFailed` or `ErrorOccurred`, as a type or a reason. Plain `Failed` is how a run may end.
_ERROR_WORD = re.compile(
    r"(?!Not?[A-Z]|\w*Not?(?:Error|Fail))(?:\w*(?:(?i:errors?)|Failure|[a-z]Failed)|(?:Error|Failed)[A-Z]\w*)"
)
_UNWELL = re.compile(r"(?i)(?:un|not_?)(?:ready|available|healthy)")
_OF_VALIDITY = re.compile(r"(?:Valid|Invalid)(?![a-z])")
_WORD = re.compile(r"[A-Za-z_]{1,40}")
_SENTENCE = re.compile(rf"(?is)({'|'.join(PASSING)}|error|failed)[ ,:]+(.*)")
_AT_REST = ("stopped", "suspended", "paused", "hibernated", "scaledtozero")
_PHASE_FIELDS = ("phase", "state", "status")
_ERROR_FIELDS = ("error", "errorMessage", "failureMessage")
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
    generation: int = 0  # that it says it is about

    @property
    def reason(self) -> str:
        return self.text.partition(":")[0][:100]

    @property
    def has_an_error_as_reason(self) -> bool:
        """Unlike a message, a reason is meant for programs."""
        return self.status == "False" and _names_an_error(self.reason)


Conditions = Mapping[str, ConditionState]


def condition_of(stated: Status) -> ConditionState:
    name = str(stated.get("type"))
    # Argo CD lists an error only while it holds, and gives it no status.
    status = str(stated.get("status", "True" if _names_an_error(name) else None))
    is_bad_if_true = name in (*ABNORMAL, "Failed") or "Invalid" in name or _names_an_error(name)
    text = "" if (status == "True") != is_bad_if_true else _text_of(stated, _REASON_FIELDS)
    generation = number if isinstance(number := stated.get("observedGeneration"), int) else 0
    return ConditionState(status, time_of(stated.get("lastTransitionTime")), text, generation)


def phase_of(status: Status, conditions: Conditions) -> tuple[str, str]:
    """Its `phase`, `PostgresClusterStatus` or `applicationState.state`, and the reason if that word is a failure."""
    if _has_ended(status):
        return "", ""
    inner = (part for part in _phases_in(status) if isinstance(part, dict) and not _has_ended(part))
    texts = [(text, part) for part in (status, *inner) for text in _phases_in(part) if isinstance(text, str)]
    words = ((text, _text_of(part, _REASON_FIELDS)) for text, part in texts if _WORD.fullmatch(text))
    sentences = ((found[1], found[2]) for text, _ in texts if (found := _SENTENCE.match(text[:_LONGEST_TEXT])))
    failed = (
        ("Failed", state.text) for name, state in conditions.items() if (name, state.status) == ("Failed", "True")
    )
    word, reason = next(chain(words, sentences, failed), ("", ""))
    return intern(word), reason if is_bad_phase(word) else ""


def is_at_rest(phase: str, conditions: Conditions) -> bool:
    """It is switched off, as a virtual machine may be, and no error has done that."""
    reason = conditions["Ready"].reason if "Ready" in conditions else ""
    errors = (
        state.has_an_error_as_reason or (state.status == "True" and (name in ABNORMAL or _names_an_error(name)))
        for name, state in conditions.items()
    )
    return (phase.lower() in _AT_REST or reason.lower() in _AT_REST) and not any(errors)


@lru_cache(maxsize=1000)
def is_bad_phase(word: str) -> bool:
    return word in ABNORMAL or reports_failure(word) or bool(_UNWELL.fullmatch(word))


def judges_the_spec(condition: str) -> bool:
    """Such as `Valid` or `InvalidSpec`. Its user wrote that, so no failure in it is its controller's."""
    return bool(_OF_VALIDITY.search(condition))


def error_in(status: Status, conditions: Conditions, phase: str) -> ConditionState | None:
    """The newest condition whose type or reason is named for one; or with no phase, a field for errors."""
    errors = [
        state if state.has_an_error_as_reason else ConditionState("False", state.since, f"{name}: {state.text}")
        for name, state in conditions.items()
        if (state.status == "True" and _names_an_error(name))
        or (state.has_an_error_as_reason and not judges_the_spec(name))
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
    texts = (each.get("message") if isinstance(each, dict) else each for each in map(part.get, fields))
    return ": ".join(text[:_LONGEST_TEXT] for text in texts if text and isinstance(text, str))


@lru_cache(maxsize=1000)
def _names_an_error(word: str) -> bool:
    return bool(_ERROR_WORD.fullmatch(word.rpartition("/")[2]))
