"""Which of a run's logged errors still stand in its way. Silence alone is not recovery."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from probes.checks.context.container import Run
from probes.checks.context.controller import Controller
from probes.checks.context.explanations import TOTAL, Obstacle, examine
from probes.model import Finding
from probes.parse.logs.digest import INFORMER_PAUSE, RECONCILE_PAUSE, Log, Signal

_EXPLAINS_NOTHING = ("cache-sync-timeout", "lease-lost", "dependency-missing")
MOST_CAUSES = 20


def obstacles(controller: Controller, run: Run, *origins: str) -> list[Obstacle]:
    """Those of the last container count too, until this one has got past start-up."""
    found: dict[tuple[str, str], Obstacle] = {}
    previous = run.seen.previous_log
    if previous and not run.past_startup:
        for obstacle in _examined(controller, run, previous, origins):
            recent = previous.last_line_at - obstacle.signal.last_at <= INFORMER_PAUSE
            if recent and (obstacle.present or (obstacle.present is None and not run.running)):
                found[_key(obstacle)] = obstacle
    if run.log:
        for obstacle in _examined(controller, run, run.log, origins):
            if _stands(controller, run, run.log, obstacle):
                found[_key(obstacle)] = obstacle
    return list(found.values())


def with_causes(symptom: Finding, behind: Sequence[Obstacle]) -> list[Finding]:
    causes = [structs.replace(o.cause, container=symptom.container) for o in behind[:MOST_CAUSES] if o.cause]
    caused_by = (*symptom.caused_by, *(cause.id for cause in causes))
    waits_for = (*symptom.waits_for, *(subject for obstacle in behind for subject in obstacle.waits_for))
    return [structs.replace(symptom, caused_by=_unique(caused_by), waits_for=_unique(waits_for)), *causes]


def is_proven(controller: Controller, obstacle: Obstacle, hold: float) -> bool:
    """One error proves nothing, and errors that cannot be checked must go on for a while."""
    signal = obstacle.signal
    if obstacle.present is not None:
        return obstacle.present and signal.count > 1
    if signal.pause > controller.scene.thresholds.error_backoff:  # two such errors may be two accidents
        return signal.count > 2 and signal.complaint.cause not in TOTAL
    # While the API server was away for us too, failed requests said nothing about the controller.
    if signal.complaint.cause in (*TOTAL, ""):
        return signal.last_at - max(signal.first_at, controller.scene.evidence.readable_since) >= max(hold, 1)
    return signal.count > 1 and signal.last_at - signal.first_at >= hold / 2


def _examined(controller: Controller, run: Run, log: Log, origins: Sequence[str]) -> Iterator[Obstacle]:
    for signal in log.signals:
        if signal.complaint.origin in origins and signal.complaint.cause not in _EXPLAINS_NOTHING:
            yield examine(controller, run, signal)


def _stands(controller: Controller, run: Run, log: Log, obstacle: Obstacle) -> bool:
    signal = obstacle.signal
    quiet = log.read_at - signal.last_at
    if signal.complaint.origin == "reconcile":
        return bool(obstacle.present) and quiet <= RECONCILE_PAUSE
    overdue = quiet > patience(controller, signal)
    synced = (run.synced_at or 0) > signal.last_at and not run.waits()
    recovered = synced or run.worked_after(signal.last_at) or controller.caught_up_after(signal.last_at + 1)
    was_reported = _was_reported(controller, run, obstacle)
    if obstacle.present is False:
        return was_reported and not (recovered or overdue) and signal.complaint.cause not in TOTAL
    if obstacle.present is None:
        return not overdue
    if run.waits():
        return True
    if signal.count == 1 and synced:
        return False
    return not overdue or (was_reported and not recovered)


def patience(controller: Controller, signal: Signal) -> float:
    """How long the error may stay away while its cause remains."""
    longest_backoff = controller.scene.thresholds.error_backoff
    if signal.pause > longest_backoff and signal.complaint.cause not in TOTAL:
        return signal.pause + longest_backoff  # each attempt takes long to fail, as a list that times out does
    # Retries double their pause, with jitter, so the next comes within about twice the time gone by.
    return min(longest_backoff, 2.5 * (signal.last_at - signal.first_at) + 12)


def _was_reported(controller: Controller, run: Run, obstacle: Obstacle) -> bool:
    reported = controller.confirmed(run)
    if obstacle.cause:
        return any(finding.id == obstacle.cause.id for finding in reported)
    return any(set(obstacle.waits_for) & set(finding.waits_for) for finding in reported)


def _key(obstacle: Obstacle) -> tuple[str, str]:
    return obstacle.signal.complaint.cause, obstacle.signal.complaint.subject


def _unique(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(values))
