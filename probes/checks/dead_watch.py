"""A watch that died without a word: objects change, and the controller never hears of it."""

from functools import partial

from probes.catalogue import Answers, detects
from probes.checks import writes
from probes.checks.caches import CACHE_STALE
from probes.checks.context import hearing, slack
from probes.checks.context.active_errors import active_errors
from probes.checks.context.container import Container
from probes.checks.context.controller import Controller
from probes.evidence import LaggingObject, Progress
from probes.model import Finding, Proof
from probes.parse.metrics import Queue
from probes.text import count, iso, plural


@detects(CACHE_STALE, on="controller")
def store_lags(controller: Controller) -> Answers:
    """client-go's own gauge of the newest change in its cache is the one direct measure."""
    for container in controller.at_work:
        for progress, attention in controller.custom_kinds():
            metrics = container.metrics
            if not (metrics and (stored := metrics.store_versions.get(progress.resource))):
                continue
            settled = metrics.at - controller.cluster.config.interval
            if missed := next(
                ((version, at) for version, at in attention.versions if version > stored and at < settled), None
            ):
                text = (
                    f"its cache is at resourceVersion {stored}, and the cluster's was {missed[0]} at {iso(missed[1])}"
                )
                yield controller.finding(
                    CACHE_STALE,
                    container,
                    about=progress.resource,
                    since=max(missed[1], container.started_at),
                    hold=controller.cluster.thresholds.silent_watch,
                    summary=f"Its watch is dead: its cache of {plural(progress.kind)} no longer follows the cluster.",
                    proof=(Proof("metrics", metrics.at, text),),
                    **hearing.advice(
                        controller,
                        len(controller.at_work) == 1 and not active_errors(controller, container, "informer"),
                    ),
                )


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
        queues = hearing.queues_for(container, progress.kind)
        if behind and not any(_is_occupied(queue, behind[0].since) for queue in queues):
            yield _finding(controller, container, progress, behind, queues)


def _is_occupied(queue: Queue, since: float) -> bool:
    return bool(queue.active or queue.depth or queue.failing_since or (queue.failed_at or 0) > since)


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
    if idle := hearing.deafness(
        controller, CACHE_STALE, progress.resource, progress.kind, edited_at, progress.caught_up_at
    ):
        summary = f"Its watch is dead: {changed} changed, and it never heard."
        return finding(summary=summary, proof=(*proof, idle), **hearing.advice(controller, helps=True))
    deaf = hearing.got_no_add(container, progress.kind, edited_at, progress.caught_up_at)
    mute = not queues and (len(behind) > 1 or bool(container.log and container.log.last_line_at < behind[0].since))
    return finding(
        severity="critical" if deaf or mute else "warning",
        summary=f"Its watch may be dead: {changed} changed, and it has not caught up.",
        proof=proof,
        **hearing.advice(controller, helps=False),
    )
