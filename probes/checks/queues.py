"""Work queues that hang, fail or overflow. They are judged on the leader only."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from probes.checks.answers import NO_RESULTS, Answers, CannotTell, Confidence, Firing, check, critical_if
from probes.checks.causes import explained
from probes.checks.results import OUTAGE_HOLD
from probes.model import Proof, Seat, Sign
from probes.parse.metrics import Metrics, Queue
from probes.state.blame import Blame, blame_for_errors, hit_by_one_error
from probes.state.containers import Container, is_among, is_jammed
from probes.state.controller import Controller
from probes.state.failures import failing_objects
from probes.text import count, span

_slow_warning = partial(check, hold=300, severity="warning", needs=("metrics",))


@check(
    "reconcile-hung",
    "A reconcile has started and does not return.",
    Controller,
    sign=Sign.LOAD,
    hold=600,
    needs=("metrics",),
    explains=("queue-backlog", *NO_RESULTS),
)
def hung(controller: Controller) -> Answers:
    for container, metrics, queue in worked(controller):
        if queue.longest >= controller.cluster.config.thresholds.slow_reconcile:
            jammed = is_jammed(controller.cluster, queue)
            who, effect = ("Every worker", "its queue is blocked") if jammed else ("A worker", "one object is blocked")
            text = f"one reconcile has run for {span(queue.longest)}; {queue.depth:.0f} waiting"
            yield Firing(
                about=queue.name,
                container=container,
                severity=critical_if(jammed),
                since=metrics.at - queue.longest,
                # One reconcile, not many slow ones in a row.
                confidence=Confidence.sure_if(queue.longest >= controller.hold(hung.id, hung.hold)),
                summary=f"{who} of {queue.name} is stuck in a reconcile that does not return, so {effect}.",
                proof=(Proof("metrics", metrics.at, text),),
            )


@_slow_warning("reconcile-failing", "Every reconcile of a work queue fails.", Controller, sign=Sign.ERRORS)
def failing(controller: Controller) -> Answers:
    for container, _, queue in worked(controller):
        if controller.may_have_an_excuse or (queue.errors and not queue.succeeded_after and not queue.failing_since):
            yield CannotTell(queue.name)
        elif (
            queue.failing_since and blame_for_errors(controller, container, queue, controller.works) == Blame.CONTROLLER
        ):
            log, text = container.log, f"{count(queue.errors, 'error')}, and no success since they began"
            last_error = [Proof("log", log.last_line_at, log.last_error)] if log and log.last_error else []
            failures = failing_objects([container], queue.failing_since - controller.cluster.config.max_age, queue.name)
            error = min((each.text for each in failures.values()), default="")
            # The objects that failed may be the ones that were edited or deleted since.
            changed_at = max((work.progress.changed_at for work in controller.works if queue in work.queues), default=0)
            is_an_outage = _fails_for_everybody(controller, container, queue)
            symptom = Firing(
                about=queue.name,
                severity=critical_if(is_an_outage),
                hold=OUTAGE_HOLD if is_an_outage else None,
                confidence=Confidence.SURE if changed_at <= (queue.failed_at or 0) else Confidence.RESIDUAL,
                container=container,
                since=queue.failing_since,
                error=error,
                summary=f"Every reconcile of {queue.name} fails, so changes do not take effect.",
                waits_for=controller.cluster.named_in(error, controller.id),
                proof=(Proof("metrics", queue.failed_at or queue.failing_since, text), *last_error),
            )
            yield explained(controller, symptom, controller.obstacles_of(container, "reconcile"))


def _fails_for_everybody(controller: Controller, container: Container, queue: Queue) -> bool:
    """One error has hit several tenants, and nothing has succeeded since. Where statuses are read, they decide that."""
    judged = [each for work in controller.works if work.progress.answered for each in work.queues]
    if controller.profile.relays_errors or all(each in judged for each in container.queues if each.failing_since):
        return False
    began = queue.failing_since or 0
    hit = hit_by_one_error(failing_objects([container], began - controller.cluster.config.interval).values())
    return bool(hit) and queue.successes > 0 and not controller.has_succeeded_since(began)


@_slow_warning("queue-backlog", "A work queue stays at `backlog_depth` items or more.", Controller, seat=Seat.LOAD)
def backlog(controller: Controller) -> Answers:
    for container, metrics, queue in worked(controller):
        is_deep = queue.depth >= controller.cluster.config.thresholds.backlog_depth
        if is_deep and not is_among(queue.name, controller.profile.busy_queues):
            summary = f"The controller cannot keep up with the work queue {queue.name}, so changes are reconciled late."
            # After a start, every object is queued once.
            will_last = queue.depth > queue.drain_rate * controller.hold(backlog.id, backlog.hold)
            yield replace(overworked(container, metrics, queue, summary), confidence=Confidence.sure_if(will_last))


def worked(controller: Controller) -> Iterator[tuple[Container, Metrics, Queue]]:
    for container in controller.acting:
        if container.metrics and not container.role.standby:
            yield from (
                (container, container.metrics, queue) for queue in container.queues if queue.done or queue.active
            )


def overworked(container: Container, metrics: Metrics, queue: Queue, summary: str) -> Firing:
    proof = Proof("metrics", metrics.at, f"{queue.depth:.0f} waiting, {queue.rate:.1f} reconciles a second")
    return Firing(about=queue.name, container=container, since=metrics.due_at, summary=summary, proof=(proof,))
