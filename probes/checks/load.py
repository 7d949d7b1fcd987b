"""A controller that works, and is too slow or about to run out of something."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from probes.checks.answers import MOST_PROOFS, SEVERAL_KINDS, Answers, CannotTell, Confidence, Firing, check
from probes.model import Proof, Seat, Sign
from probes.parse.latency import SLOW_REQUEST
from probes.parse.pace import NOTICEABLE, SLOWER
from probes.state import lags, slack
from probes.state.controller import Controller
from probes.state.extensions import WholeCluster
from probes.state.latency import SlowRequests, slow_for_all
from probes.state.signs.load import memory_share, throttling_of
from probes.state.work import FEW, Hearing, Work
from probes.text import clean, duration, mebibytes, plural, some

NEARLY_FULL = 0.9  # of its memory limit
LEVELLED_OFF = 86400  # seconds with no new peak, after which its memory is no slow leak either
ONE_IMPORT = 60  # seconds within which changes are one batch, which takes as long as it takes

_slow_warning = partial(check, hold=300, severity="warning")


@_slow_warning(
    "lagging",
    "Changes take far longer to be reconciled than they used to, or than `lag_target` allows.",
    Controller,
    sign=Sign.LAG,
)
def lagging(controller: Controller) -> Answers:
    if not controller.can_finish_work:
        yield CannotTell()
        return
    by_kind = [
        found
        for work in controller.works
        for found in list(_slow_answers(controller, work)) or _slow_finishes(controller, [work])
    ]
    yield from by_kind
    # Whatever slows all of them down shows in every kind, and each may have few objects.
    if len(controller.works) > 1 and not any(isinstance(each, Firing) for each in by_kind):
        yield from _slow_finishes(controller, controller.works)
    yield from _slow_reconciles(controller)
    if controller.slowness.doubts:
        yield CannotTell()
    cluster, judged = controller.cluster, [queue for work in controller.works for queue in work.queues]
    limit = controller.profile.lag_target or lags.ALWAYS_SLOW
    for container in controller.at_work:
        for queue in (each for each in container.main_queues if each.depth and each not in judged):
            # Once the adds have stopped, a backlog only shrinks.
            if queue.wait and queue.wait > limit and cluster.now - (queue.added_at or 0) < queue.wait / 2:
                yield Firing(
                    about=queue.name,
                    container=container,
                    seat=Seat.LOAD,
                    since=cluster.now,
                    summary=f"Items wait more than {duration(limit)} in the work queue {queue.name}, "
                    "so changes are reconciled late.",
                    proof=(Proof("metrics", cluster.now, f"the latest waited {duration(queue.wait)}"),),
                )


def _slow_answers(controller: Controller, work: Work) -> Answers:
    now, progress = controller.cluster.now, work.progress
    usual = lags.usual(progress.lags)
    limit = lags.limit(controller, usual, controller.cluster.config.max_age)
    answers = lags.latest(controller, progress.lags)
    waiting = (one for each in work.owed if each.hearing == Hearing.BUSY or answers for one in each.objects.some)
    waits = (lags.own_wait(controller, one.since, now) for one in waiting)
    slow = sorted(each for each in (*answers, *waits) if each[1] > limit)
    quick = [at + seconds for at, seconds in answers if seconds <= limit]
    if len(slow) >= max(FEW, len(quick)):
        before = f"It usually takes under {duration(usual)}." if usual and usual < limit else ""
        against = f"Its target is {duration(limit)}." if controller.profile.lag_target else before
        summary = f"Changes to its {plural(progress.kind)} wait more than {duration(limit)} to be reconciled. {against}"
        yield _late(controller, [work], slow, max((slow[0][0] + limit, *quick)), summary.strip())


def _slow_finishes(controller: Controller, works: Sequence[Work]) -> Answers:
    """It may say at once that it has taken a change up, so that the wait comes after the answer."""
    if (found := lags.slowdown_of(controller, works, NOTICEABLE)) and found.is_its_own:
        kinds = plural(works[0].progress.kind) if len(works) == 1 else "objects"
        summary = (
            f"Its reconciles are slow: most changes to its {kinds} take more than {duration(found.limit)} to finish."
        )
        yield _late(controller, works, found.changes, found.since, summary)
    elif found:
        yield CannotTell(_about(works))
        # What slowed another kind down takes longer to show in this one.
        yield CannotTell(since=found.changes[-1][0])


def _slow_reconciles(controller: Controller) -> Answers:
    """Their time is known even where no status shows that a change is done."""
    if found := controller.slowness.queues:
        queue, asked = found.queues[0], [each.latest for each in found.changes]
        text = f"the reconciles of {queue.name} used to take {duration(queue.pace.usual)}"
        is_lasting = found.last_at - found.since >= slack.PROVEN_SHARE * controller.hold(lagging.id, lagging.hold)
        yield Firing(
            about="reconciles",
            container=controller.at_work[0],
            since=found.since,
            confidence=Confidence.sure_if(is_lasting and max(asked) - found.since > ONE_IMPORT),
            summary=f"Its reconciles are slow: those of {some(each.name for each in found.queues)} "
            f"take more than {duration(NOTICEABLE)}, and {SLOWER} times as long as they used to.",
            proof=(Proof("metrics", found.last_at, text),),
        )


def _about(works: Sequence[Work]) -> str:
    return works[0].progress.resource if len(works) == 1 else SEVERAL_KINDS


def _late(
    controller: Controller, works: Sequence[Work], slow: list[tuple[float, float]], since: float, summary: str
) -> Firing:
    asked = [*(at for at, _ in slow), max(work.progress.changed_at for work in works)]
    return Firing(
        about=_about(works),
        container=controller.at_work[0] if controller.at_work else None,
        # Without a backlog, what slows it down may as well lie in the process.
        seat=Seat.LOAD if any(queue.depth >= FEW for work in works for queue in work.queues) else None,
        since=min(controller.cluster.now, since),
        confidence=Confidence.SURE if max(asked) - min(asked) > ONE_IMPORT else Confidence.RESIDUAL,
        summary=summary,
        proof=tuple(Proof("objects", at, f"a change waited {duration(took)}") for at, took in slow[-MOST_PROOFS:]),
    )


@_slow_warning(
    "throttled",
    "The controller's requests keep waiting on its client-side rate limit, or keep getting 429 Too Many Requests.",
    Controller,
    sign=Sign.LOAD,
    seat=Seat.LOAD,
    explains=("lagging", "queue-backlog", "requests-slow"),
)
def throttled(controller: Controller) -> Answers:
    hold = controller.hold(throttled.id, throttled.hold)
    for container in controller.acting:
        for by, since, proof in throttling_of(controller, container):
            what = "its own client-side rate limit" if by == "client" else "the API server, with 429 Too Many Requests"
            yield Firing(
                about=by,
                container=container,
                since=since,
                confidence=Confidence.sure_if(proof.at - since >= hold),
                summary=f"Its API requests are throttled by {what}, which delays reconciles.",
                proof=(proof,),
            )


@_slow_warning(
    "requests-slow",
    "Requests to the API server take far longer than they used to.",
    Controller,
    WholeCluster,
    sign=Sign.LOAD,
    explains=("lagging", "queue-backlog"),
)
def requests_slow(subject: Controller | WholeCluster) -> Answers:
    """Where all controllers' are, that is one finding, on the cluster."""
    hold, longer = subject.hold(requests_slow.id, requests_slow.hold), f"over {duration(SLOW_REQUEST)} longer"

    def firing(found: SlowRequests, summary: str) -> Firing:
        is_lasting = found.proof.at - found.since >= slack.PROVEN_SHARE * hold
        return Firing(
            since=found.since, confidence=Confidence.sure_if(is_lasting), summary=summary, proof=(found.proof,)
        )

    if isinstance(subject, WholeCluster):
        if found := slow_for_all(subject.cluster):
            summary = f"The API server is slow: nearly all controllers' requests take {longer} than they used to."
            yield replace(firing(found, summary), seat=Seat.CLUSTER)
    elif subject.slow_requests and not slow_for_all(subject.cluster):
        summary = f"Its requests to the API server are slow: they take {longer} than they used to."
        yield replace(firing(subject.slow_requests, summary), container=next(iter(subject.at_work), None))


@_slow_warning(
    "memory-short",
    "The controller's memory is close to its limit, and has been growing.",
    Controller,
    sign=Sign.LOAD,
    needs=("metrics",),
)
def memory_short(controller: Controller) -> Answers:
    cluster = controller.cluster
    for container in controller.containers:
        if (metrics := container.metrics) and (memory_share(container) or 0) >= NEARLY_FULL:
            # Go, given GOMEMLIMIT, and the JVM fill what they are given and stay there.
            peaked_at = metrics.load.peaked_at or 0
            if cluster.now - max(peaked_at, metrics.first_at) > LEVELLED_OFF:
                continue
            began_at = container.started_at + container.grace
            grows = peaked_at > max(cluster.now - cluster.config.thresholds.proof_age, began_at)
            limit = clean(container.pod.spec.memory_limit(container.name), 20)
            yield Firing(
                container=container,
                since=metrics.due_at,
                confidence=Confidence.sure_if(peaked_at > cluster.lately) if grows else Confidence.RESIDUAL,
                summary=f"Its memory usage is growing and is close to its limit of {limit}, "
                "at which it will be OOMKilled.",
                proof=(
                    Proof("metrics", metrics.at, f"{container.pod_name} uses {mebibytes(metrics.load.memory or 0)}"),
                ),
            )
