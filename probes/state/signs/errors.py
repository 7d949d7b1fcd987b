"""What keeps going wrong?"""

from probes.model import ErrorGroup, Level, Vital
from probes.parse.logs.recurring import RATE_WINDOW
from probes.state.controller import Controller
from probes.state.errors import Repeated
from probes.state.signs.unreadable import unreadable
from probes.text import count

MOST_SHOWN = 10  # groups of errors, the most frequent, since each is stored with the subject


def measure(controller: Controller) -> Vital:
    now, parts = controller.cluster.now, (controller, *controller.helpers)
    found = sorted((each for part in parts for each in part.errors), key=lambda each: -each.error.per_minute)
    read_at = [each.log.read_at for part in parts for each in part.acting if each.log]
    queues = [queue for each in controller.acting for queue in each.queues]
    failing = [queue for queue in queues if now - (queue.failed_at or 0) <= RATE_WINDOW]
    if not (read_at or found or failing):
        return unreadable(controller, "No container runs.", "log")
    rate, source, summary = sum(each.error.per_minute for each in found), "log", "Its log has no recurring errors."
    if found:
        others = f" And {count(len(found) - 1, 'other error')}." if found[1:] else ""
        source, first = found[0].source, found[0].error
        summary = f"{first.example.rstrip('.')} ({count(first.count, 'time')}).{others}"
    elif failing:
        source, summary = "metrics", f"Reconciles of {failing[0].name} have failed recently."
    counted = {"failed_reconciles": sum(queue.errors for queue in queues)} if queues else {}
    return Vital(
        level=Level.NOTED if found or failing else Level.OK,
        summary=summary,
        source=source,
        at=max(read_at, default=now),
        value=rate if read_at or found else None,
        unit="errors a minute",
        figures={"errors_per_minute": rate, **counted} if read_at or found else counted,
        groups=tuple(_group(each) for each in found[:MOST_SHOWN]),
    )


def _group(found: Repeated) -> ErrorGroup:
    error = found.error
    return ErrorGroup(
        template=error.template,
        example=error.example,
        source=found.source,
        count=error.count,
        per_minute=error.per_minute,
        first_at=error.first_at,
        last_at=error.last_at,
        cause=error.cause,
    )
