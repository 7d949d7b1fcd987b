"""The kind has arrived, and this container still acts as if there were no such thing."""

from collections.abc import Iterator

from probes.checks.answers import Answers, CannotTell, Confidence, Firing, check, proofs
from probes.evidence import Served
from probes.evidence.objects import Excuse
from probes.model import Proof, Seat, Sign
from probes.parse.logs.digest import ErrorSeries
from probes.parse.spells import RECONCILE_PAUSE
from probes.state import slack
from probes.state.cluster import Cluster
from probes.state.containers import Container
from probes.state.controller import Controller
from probes.state.doubts import named
from probes.state.work import Hearing, Work

SETTLING = 3  # seconds in which a request may still have raced the kind's arrival


@check(
    "mapper-stale",
    'A CRD or API was installed after the container started, and the controller still gets "no matches for kind".',
    Controller,
    sign=Sign.REACH,
    every_container=True,
    seat=Seat.CONTAINER,
    explains=("cache-not-synced", "reconcile-failing", "objects-failing"),
)
def stale(controller: Controller) -> Answers:
    if not controller.cluster.evidence.discovery:
        yield CannotTell()
    for container in controller.acting:
        for series in container.log.errors if container.log else ():
            is_relayed = controller.profile.relays_errors and series.error.origin != "informer"
            if series.error.from_mapper and not is_relayed and (kind := controller.cluster.served(series.error)):
                yield from _still_unknown(controller, container, series, _served_since(controller.cluster, kind))
    for work in controller.works:
        yield from _looked_once(controller, work)


def _served_since(cluster: Cluster, kind: Served) -> float:
    crd, api = cluster.crd(kind.group, resource=kind.resource), cluster.apiservice(kind.group, kind.version)
    condition = crd.status.condition("Established") if crd else api.status.condition("Available") if api else None
    return max(kind.since, cluster.evidence.local(condition.last_transition_time) if condition else 0)


def _order(container: Container, kind: str, arrived: float) -> tuple[Proof, ...]:
    started = Proof("pod", container.started_at, f"the container of {container.pod_name} started")
    return started, Proof("api", arrived, f"{kind} began to be served")


def _still_unknown(
    controller: Controller, container: Container, series: ErrorSeries, arrived: float
) -> Iterator[Firing]:
    kind, late = series.error.subject, [at for at in series.recent if at > arrived + SETTLING]
    if not late or container.started_at > arrived + slack.ROUNDING:
        return
    if (confidence := _still_fails(controller, container, series, late)) is not None:
        yield Firing(
            about=kind,
            container=container,
            since=max(series.first_at, arrived + SETTLING) if len(late) == len(series.recent) else late[0],
            confidence=confidence,
            summary=f"{kind} was installed after this container started, "
            "but its cached API discovery still has no such kind, so it cannot use these objects.",
            proof=(*_order(container, kind, arrived), Proof("log", series.last_at, series.text)),
        )


def _still_fails(
    controller: Controller, container: Container, series: ErrorSeries, late: list[float]
) -> Confidence | None:
    quiet = (container.log.read_at if container.log else 0) - series.last_at
    counting = [queue for queue in container.queues_named(series.error.controller) or container.queues if queue.workers]
    if series.error.origin == "informer":
        recurs = len(late) > 1 and quiet <= controller.cluster.config.thresholds.error_backoff
        fails = (container.synced_at or 0) <= series.last_at and (recurs or bool(container.waits))
    elif not counting:  # only queues that name their workers count their errors
        has_worked = controller.succeeded_at > late[0] - SETTLING or container.worked_after(late[0])
        fails = len(late) > 1 and quiet <= RECONCILE_PAUSE and not has_worked
    elif controller.succeeded_at > series.last_at:
        fails = False
    elif not (fails := any(queue.failing_since for queue in counting)):
        return Confidence.RESIDUAL if any((q.succeeded_after or 0) < series.last_at for q in counting) else None
    return Confidence.SURE if fails else None


def _looked_once(controller: Controller, work: Work) -> Iterator[Firing]:
    """It found the kind absent at its start and turned that controller off, so the kind's objects get nothing."""
    cluster, progress, crd = controller.cluster, work.progress, controller.cluster.crds.get(work.progress.resource)
    waiting = next((each for each in work.pending if each.objects.excuse == Excuse.NO_PEER), None)
    if (
        not (waiting and crd and controller.at_work)
        or work.queues
        or not (since := crd.status.condition("Established"))
    ):
        return
    container, arrived = controller.at_work[0], cluster.evidence.local(since.last_transition_time)
    said = container.absence_of(progress.resource, progress.kind)
    started_before = all(each.started_at + slack.ROUNDING < arrived for each in controller.at_work)
    is_its_kind = progress.resource in controller.seen.watches or len(controller.works) > 1
    # Without its word, only queues that the objects never reached tell this from a kind that gets no status.
    is_off = (
        said.at < arrived + slack.ROUNDING or started_before
        if said
        else waiting.hearing == Hearing.UNHEARD and started_before
    )
    if is_its_kind and is_off:
        yield Firing(
            about=progress.resource,
            container=container,
            since=waiting.objects.since,
            hold=None if said and said.is_final else cluster.config.thresholds.silent_watch,  # it may look again
            summary=f"{progress.kind} was installed after this container started, so its objects are not reconciled: "
            f"{named(waiting.objects, progress.kind)}.",
            proof=(
                *_order(container, progress.kind, arrived),
                *([Proof("log", said.at, said.text)] if said else []),
                *proofs(waiting.objects, "has waited for a status since then"),
            ),
        )
