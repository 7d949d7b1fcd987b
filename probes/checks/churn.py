"""Work that no change has asked for."""

from collections.abc import Iterator
from dataclasses import replace

from probes.checks.answers import Answers, CannotTell, Confidence, Firing, check, proofs
from probes.checks.queues import overworked, worked
from probes.evidence.objects import RESTLESS
from probes.model import Seat, Sign
from probes.parse.metrics import Queue
from probes.state import slack
from probes.state.containers import is_among
from probes.state.controller import Controller
from probes.state.doubts import named
from probes.state.work import FEW


@check(
    "hot-loop",
    "The controller keeps reconciling objects that have not changed.",
    Controller,
    sign=Sign.CHURN,
    hold=300,
    severity="warning",
    seat=Seat.LOAD,
)
def hot_loop(controller: Controller) -> Answers:
    yield from _rewritten(controller)
    thresholds = controller.cluster.config.thresholds
    for container, metrics, queue in worked(controller):
        is_busy_by_design = is_among(queue.name, controller.profile.busy_queues)
        if queue.is_counter or queue.depth >= thresholds.backlog_depth or is_busy_by_design:
            continue
        own = [work.progress for work in controller.works if queue in work.queues]
        is_still = all(each.changed_at < controller.cluster.lately for each in own)
        if is_still and 0 < RESTLESS * sum(each.total for each in own) < queue.rate:
            summary = (
                f"The controller reconciles each object of {queue.name} several times a second, "
                "though none changes. This wastes CPU and may load the API server."
            )
            yield overworked(container, metrics, queue, summary)
        elif queue.rate - queue.poll_rate >= thresholds.hot_loop_rate:
            summary = (
                f"The controller reconciles {queue.name} {thresholds.hot_loop_rate:g} times a second or more. "
                "This uses CPU and may load the API server."
            )
            yield overworked(container, metrics, queue, summary)
        elif _goes_round(controller, queue, sum(each.judged for each in own)):
            summary = (
                f"The controller queues each object of {queue.name} again as soon as it is reconciled, "
                "though none changes. Real changes wait behind them."
            )
            confidence = Confidence.SURE if is_still else Confidence.RESIDUAL
            yield replace(overworked(container, metrics, queue, summary), confidence=confidence)
        elif metrics.at == metrics.first_at:  # one sample gives no rate
            yield CannotTell(queue.name)


def _rewritten(controller: Controller) -> Iterator[Firing]:
    """This needs no metrics, and shows one object's loop however many others are at rest."""
    cluster, hold = controller.cluster, controller.hold(hot_loop.id, hot_loop.hold)
    # A status may count the objects of another kind, as they come and go.
    is_still = all(work.progress.changed_at < cluster.lately for work in controller.works)
    for work in controller.works:
        objects, names = work.progress.restless, [each.name for each in work.queues] or [work.progress.kind.lower()]
        if objects and not any(is_among(name, controller.profile.busy_queues) for name in names):
            yield Firing(
                about=work.progress.resource,
                since=objects.since,
                confidence=Confidence.sure_if(cluster.now - objects.since >= hold) if is_still else Confidence.RESIDUAL,
                summary=f"The status of {named(objects, work.progress.kind)} is rewritten several times a second, "
                "with no change to the spec. This loads the API server and etcd.",
                proof=proofs(objects, "has been rewritten since then"),
            )


def _goes_round(controller: Controller, queue: Queue, objects: int) -> bool:
    """Its objects are always queued, and each has its turn too often for a resync. Only its workers limit the rate."""
    is_full = objects >= FEW and queue.depth + queue.active >= slack.NEARLY_ALL * objects
    return is_full and (queue.rate - queue.poll_rate) * controller.cluster.config.max_age > queue.depth
