"""A watch that died without a word: objects change, and the controller never hears of it."""

from functools import partial

from probes.catalogue import Answers, detects
from probes.checks import writes
from probes.checks.caches import CACHE_STALE
from probes.checks.context import slack
from probes.checks.context.container import Container
from probes.checks.context.controller import Controller
from probes.evidence import LaggingObject, Progress
from probes.model import Finding, Proof, Restart
from probes.parse.metrics import Queue
from probes.text import count, iso


@detects(CACHE_STALE, on="controller")
def dead_watch(controller: Controller) -> Answers:
    # With several replicas at work there is no telling whose object it is.
    if (
        len(controller.acting) != 1
        or not (container := controller.acting[0]).running
        or container.standby
        or container.waits()
    ):
        return
    if writes.refusals(controller, container):  # it has heard, and may not answer
        return
    for progress in controller.owned:
        # A container lists everything when it starts, so what was edited before that it has seen, and left.
        heard_until = max(container.acting_since, progress.caught_up_at or 0)
        behind = [lagging for lagging in progress.behind if lagging.edited_at >= heard_until - slack.ROUNDING]
        queues = container.queues_named(progress.kind) or container.queues
        if behind and not any(_is_occupied(queue, behind[0].since) for queue in queues):
            yield _finding(controller, container, progress, behind, queues)


def _is_occupied(queue: Queue, since: float) -> bool:
    return bool(queue.active or queue.depth or queue.failing_since or (queue.failed_at or 0) > since)


def _is_deaf(controller: Controller, progress: Progress, queues: list[Queue], edited_at: float) -> bool:
    """No add has followed the edit."""
    added_at, caught_up_at = max((queue.added_at or 0 for queue in queues), default=0), progress.caught_up_at or 0
    # An add that was sampled just after the edit may belong to an object that caught up just before it.
    one_sample = controller.cluster.config.interval + slack.ROUNDING
    explained = caught_up_at < edited_at - slack.SAME_BURST and added_at - caught_up_at <= one_sample
    return bool(queues) and (added_at < edited_at or explained)


def _was_proven(controller: Controller, container: Container, progress: Progress) -> bool:
    """An add from before our first sample cannot be seen, so of an earlier edit only an earlier worker can tell."""
    earlier = controller.confirmed(container, CACHE_STALE)
    return any(found.about == progress.resource and found.restart == Restart.HELPS for found in earlier)


def _finding(
    controller: Controller, container: Container, progress: Progress, behind: list[LaggingObject], queues: list[Queue]
) -> Finding:
    edited_at, changed = max(lagging.edited_at for lagging in behind), count(len(behind), progress.kind)
    proof = tuple(
        Proof("objects", each.since, f"{each.name} is at generation {each.generation}, observed {each.observed}")
        for each in behind[:3]
    )
    hold = controller.cluster.thresholds.silent_watch
    finding = partial(
        controller.finding, CACHE_STALE, container, about=progress.resource, since=behind[0].since, hold=hold
    )
    deaf = _is_deaf(controller, progress, queues, edited_at)
    if (
        container.metrics
        and deaf
        and (container.metrics.first_at <= edited_at or _was_proven(controller, container, progress))
    ):
        idle = Proof(
            "metrics", container.metrics.at, f"its queue is idle, with no add for the edit of {iso(edited_at)}"
        )
        return finding(
            summary=f"Its watch is dead: {changed} changed, and it never heard.",
            proof=(*proof, idle),
            steps=(controller.restart(container),),
            restart=Restart.HELPS,
            restart_reason="The API server delivers these changes to kubevitals; a new container opens a new watch.",
        )
    mute = not queues and (len(behind) > 1 or bool(container.log and container.log.last_line_at < behind[0].since))
    return finding(
        severity="critical" if deaf or mute else "warning",
        summary=f"Its watch may be dead: {changed} changed, and it has not caught up.",
        proof=proof,
        steps=(controller.read_log(container), controller.restart(container, "If that shows nothing, restart it.")),
    )
