"""What a controller still owes its objects."""

from typing import TYPE_CHECKING

from probes.checks.context import slack
from probes.checks.context.container import Container
from probes.evidence import Attention, Objects, Progress, Waiting
from probes.model import Proof
from probes.text import count, some

if TYPE_CHECKING:
    from probes.checks.context.controller import Controller

MOST_PROOFS = 3


def named(objects: Objects, kind: str) -> str:
    """'3 Widgets (a, b and c)'."""
    names = [each.name for each in objects.some[:MOST_PROOFS]]
    rest = f"{', '.join(names)} and {objects.count - len(names)} more" if objects.count > len(names) else some(names)
    return f"{count(objects.count, kind)} ({rest})"


def proofs(objects: Objects, what: str) -> tuple[Proof, ...]:
    return tuple(Proof("objects", each.since, f"{each.name} {what}") for each in objects.some[:MOST_PROOFS])


def not_failing(controller: "Controller", objects: Objects) -> Objects:
    """Without those whose reconcile is known to have failed: they have had attention."""
    logs = (container.log for container in controller.at_work if container.log)
    failed_at = {failed.name: failed.at for log in logs for failed in log.failed_objects}

    def has_failed(each: Waiting) -> bool:
        return (
            max(failed_at.get(name, 0) for name in (each.name, each.name.rpartition("/")[2]))
            >= each.since - slack.IN_FLIGHT
        )

    return objects.where(lambda each: not has_failed(each))


def failing_objects(container: Container, queue: str, since: float) -> set[str]:
    failures = container.log.failed_objects if container.log else ()
    return {each.name for each in failures if each.name and each.at >= since and each.controller in ("", queue)}


def owes_nothing(controller: "Controller", progress: Progress, attention: Attention | None) -> bool:
    """A change gets a moment, so that an idle controller does not flap with each."""
    moment = controller.cluster.now - controller.cluster.config.max_age
    waits = [lagging.since for lagging in progress.behind]
    if attention:
        new = (not_failing(controller, objects) for objects in (attention.ignored, attention.passed_over))
        waits += [objects.since for objects in (*new, attention.overdue, attention.turned_unready) if objects]
        waits += [objects.since + controller.cluster.thresholds.silent_watch for objects in attention.deleting.values()]
    return all(since > moment for since in waits)
