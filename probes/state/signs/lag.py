"""How long does a change wait for an answer?"""

from probes.model import Histogram, Level, Vital
from probes.state.controller import Controller
from probes.state.signs.unreadable import unreadable
from probes.text import count, duration


def measure(controller: Controller) -> Vital:
    cluster, every = controller.cluster, [work.progress.lags for work in controller.works]
    if not every:
        return _by_its_queues(controller)
    horizon = cluster.now - cluster.config.thresholds.proof_age
    recent = sorted(seconds for lags in every for at, seconds in lags.recent if at > horizon)
    waits = [
        (cluster.now - each.objects.since, each.objects.some[0].name) for work in controller.works for each in work.owed
    ]
    oldest, name = max(waits, default=(0, ""))
    figures, summary = {"oldest_waiting_seconds": oldest, "answers": len(recent)}, "No object has changed recently."
    if recent:
        figures |= {f"p{rank}_seconds": recent[len(recent) * rank // 100] for rank in (50, 90, 99)}
        summary = (
            f"{count(len(recent), 'recent change')}: half were reconciled within {duration(figures['p50_seconds'])}, "
            f"and 9 in 10 within {duration(figures['p90_seconds'])}."
        )
    is_late = oldest > cluster.config.max_age
    return Vital(
        level=Level.NOTED if is_late else Level.OK,
        summary=f"{name} has waited for {duration(oldest)}." + f" {summary}" * bool(recent) if is_late else summary,
        source="objects",
        at=cluster.now,
        value=max(figures.get("p90_seconds", 0), oldest) if recent or waits else None,
        unit="seconds",
        figures=figures,
        histogram=Histogram(
            tuple(map(sum, zip(*(each.buckets for each in every), strict=True))), sum(each.total for each in every)
        ),
    )


def _by_its_queues(controller: Controller) -> Vital:
    now, canary = controller.cluster.now, controller.canary
    if canary and canary.seconds is not None:
        summary = f"It reconciled its canary within {duration(canary.seconds)}."
        return Vital(
            level=Level.OK,
            summary=summary,
            source="canary",
            at=canary.answered_at or now,
            value=canary.seconds,
            unit="seconds",
        )
    waits = [
        (queue.wait, queue.name) for each in controller.at_work for queue in each.main_queues if queue.wait is not None
    ]
    if not waits:
        return unreadable(controller, "It is not known to own any kind of object.", "objects", "metrics")
    wait, name = max(waits)
    summary = f"The latest items of {name} waited {duration(wait)} for a worker."
    return Vital(level=Level.OK, summary=summary, source="metrics", at=now, value=wait, unit="seconds")
