"""Which of a container's logged errors still stand in its way. Silence alone is not recovery."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from probes.checks.context import slack
from probes.checks.context.container import Container
from probes.checks.context.controller import Controller
from probes.checks.context.explanations import TOTAL, ActiveError, examine
from probes.model import Finding
from probes.parse.logs.digest import INFORMER_PAUSE, RECONCILE_PAUSE, ErrorSeries, Log

_EXPLAINS_NOTHING = ("cache-sync-timeout", "lease-lost", "dependency-missing")
MOST_CAUSES = 20
# Retries double their pause, with jitter, so the next comes within some multiple of the time gone by.
_GROWTH = 2.5
_FIRST_PAUSE = 12  # the longest that any library waits before its first retry, controller-runtime's 10 s, and a read


def active_errors(controller: Controller, container: Container, *origins: str) -> list[ActiveError]:
    """Those of the last container count too, until this one has got past start-up."""
    found: dict[tuple[str, str], ActiveError] = {}
    previous = container.seen.previous_log
    if previous and not container.past_startup:
        for active in _examined(controller, container, previous, origins):
            recent = previous.last_line_at - active.series.last_at <= INFORMER_PAUSE
            if recent and (active.present or (active.present is None and not container.running)):
                found[_key(active)] = active
    if container.log:
        for active in _examined(controller, container, container.log, origins):
            if _stands(controller, container, container.log, active):
                found[_key(active)] = active
    return list(found.values())


def with_causes(symptom: Finding, behind: Sequence[ActiveError]) -> list[Finding]:
    causes = [structs.replace(o.cause, container=symptom.container) for o in behind[:MOST_CAUSES] if o.cause]
    caused_by = (*symptom.caused_by, *(cause.id for cause in causes))
    waits_for = (*symptom.waits_for, *(subject for active in behind for subject in active.waits_for))
    return [structs.replace(symptom, caused_by=_unique(caused_by), waits_for=_unique(waits_for)), *causes]


def is_proven(controller: Controller, active: ActiveError, hold: float) -> bool:
    """One error proves nothing, and errors that cannot be checked must go on for a while."""
    series = active.series
    if active.present is not None:
        return active.present and series.count > 1
    if series.pause > controller.cluster.thresholds.error_backoff:  # two such errors may be two accidents
        return series.count > 2 and series.error.cause not in TOTAL
    # While the API server was away for us too, failed requests said nothing about the controller.
    if series.error.cause in (*TOTAL, ""):
        return series.last_at - max(series.first_at, controller.cluster.evidence.readable_since) >= max(hold, 1)
    return series.count > 1 and series.last_at - series.first_at >= hold / 2


def _examined(controller: Controller, container: Container, log: Log, origins: Sequence[str]) -> Iterator[ActiveError]:
    for series in log.errors:
        if series.error.origin in origins and series.error.cause not in _EXPLAINS_NOTHING:
            yield examine(controller, container, series)


def _stands(controller: Controller, container: Container, log: Log, active: ActiveError) -> bool:
    series = active.series
    quiet = log.read_at - series.last_at
    if series.error.origin == "reconcile":
        return bool(active.present) and quiet <= RECONCILE_PAUSE
    overdue = quiet > patience(controller, series)
    synced = (container.synced_at or 0) > series.last_at and not container.waits()
    recovered = (
        synced or container.worked_after(series.last_at) or controller.caught_up_after(series.last_at + slack.ROUNDING)
    )
    was_reported = _was_reported(controller, container, active)
    if active.present is False:
        return was_reported and not (recovered or overdue) and series.error.cause not in TOTAL
    if active.present is None:
        return not overdue
    if container.waits():
        return True
    if series.count == 1 and synced:
        return False
    return not overdue or (was_reported and not recovered)


def patience(controller: Controller, series: ErrorSeries) -> float:
    """How long the error may stay away while its cause remains."""
    longest_backoff = controller.cluster.thresholds.error_backoff
    if series.pause > longest_backoff and series.error.cause not in TOTAL:
        return series.pause + longest_backoff  # each attempt takes long to fail, as a list that times out does
    return min(longest_backoff, _GROWTH * (series.last_at - series.first_at) + _FIRST_PAUSE)


def _was_reported(controller: Controller, container: Container, active: ActiveError) -> bool:
    reported = controller.confirmed(container)
    if active.cause:
        return any(finding.id == active.cause.id for finding in reported)
    return any(set(active.waits_for) & set(finding.waits_for) for finding in reported)


def _key(active: ActiveError) -> tuple[str, str]:
    return active.series.error.cause, active.series.error.subject


def _unique(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(values))
