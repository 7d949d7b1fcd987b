"""Whether a change reached a controller. That it did not is the proof that a restart would help."""

from typing import TYPE_CHECKING, Any

from probes.catalogue import Check
from probes.checks.context import slack
from probes.checks.context.container import Container
from probes.model import CanaryAnswer, Proof, Restart
from probes.parse.metrics import Queue
from probes.text import iso

if TYPE_CHECKING:
    from probes.checks.context.controller import Controller

LONGEST_TURN = 5


def queues_for(container: Container, kind: str) -> list[Queue]:
    return container.queues_named(kind) or container.queues


def is_behind_with_work(container: Container, kind: str, waiting_since: float) -> bool:
    """A backlog on the kind's own queue explains any wait. One on some other queue, only a short one."""
    cluster = container.cluster
    if (
        not container.queues_named(kind)
        and cluster.now - waiting_since > LONGEST_TURN * cluster.thresholds.silent_watch
    ):
        return False
    return any(
        (queue.depth and not container.is_stalled(queue)) or queue.longest > cluster.config.interval
        for queue in queues_for(container, kind)
    )


def got_no_add(container: Container, kind: str, changed_at: float, answered_at: float | None = None) -> bool:
    """`answered_at` is when it last observed another edit, for a kind whose every edit is observed."""
    queues, answered_at = queues_for(container, kind), answered_at or 0
    added_at = max((queue.added_at or 0 for queue in queues), default=0)
    # An add that was sampled just after the change may belong to one that was answered just before it.
    one_sample = container.cluster.config.interval + slack.ROUNDING
    explained = answered_at < changed_at - slack.SAME_BURST and added_at - answered_at <= one_sample
    counts_arrivals = any(queue.name != container.work_counter for queue in queues)  # that may count anything
    return counts_arrivals and (added_at < changed_at - slack.SAME_BURST or explained)


def deafness(
    controller: "Controller", check: Check, about: str, kind: str, changed_at: float, answered_at: float | None = None
) -> Proof | None:
    """That this very container is idle, and has not heard of a change that came in its lifetime."""
    container, *others = controller.at_work
    if others or not container.metrics or container.acting_since > changed_at + slack.ROUNDING:
        return None
    if any(queue.active or queue.depth for queue in queues_for(container, kind)):
        return None
    # An add from before our first sample cannot be seen, so of an earlier change only an earlier worker can tell.
    earlier = controller.confirmed(container, check)
    sampled = container.metrics.first_at <= changed_at or any(
        found.about == about and found.restart == Restart.HELPS for found in earlier
    )
    if sampled and got_no_add(container, kind, changed_at, answered_at):
        return Proof("metrics", container.metrics.at, f"its queue is idle, with no add since {iso(changed_at)}")
    return None


def advice(controller: "Controller", helps: object) -> dict[str, Any]:
    """As fields of a finding."""
    container = controller.at_work[0]
    if not helps:
        return {
            "steps": (
                controller.read_log(container),
                controller.restart(container, "If that shows nothing, restart it."),
            )
        }
    return {
        "steps": (controller.restart(container),),
        "restart": Restart.HELPS,
        "restart_reason": "The API server delivers these objects to kubevitals; a new container lists them again.",
    }


def canary_answer(controller: "Controller") -> CanaryAnswer | None:
    """Where its status need not change, a success of its kind's queue is the answer."""
    if not (seen := controller.seen.canary):
        return None
    if seen.unanswered_since and seen.sent_at and not seen.tracks_generation:
        since = seen.sent_at - controller.cluster.config.interval - slack.ROUNDING
        for queue in (queue for container in controller.at_work for queue in container.queues_named(seen.kind)):
            if (queue.added_at or 0) >= seen.sent_at and (queue.succeeded_after or 0) >= since:
                return CanaryAnswer(seen.name, seen.sent_at, None)
    return CanaryAnswer(seen.name, seen.answered_at, seen.seconds)
