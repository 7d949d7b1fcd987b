"""The kind has arrived, and this container still says that there is no such thing."""

from probes.catalogue import Answers, CannotTell, Check, detects
from probes.checks.context import hearing, owed, slack
from probes.checks.context.cluster import ClusterContext
from probes.checks.context.container import Container
from probes.checks.context.controller import Controller
from probes.checks.context.explanations import log_proof, served
from probes.evidence import Served
from probes.model import Finding, Proof, Restart
from probes.parse.logs.digest import RECONCILE_PAUSE, ErrorSeries

SETTLING = 3  # seconds in which a request may still have raced the kind's arrival

MAPPER_STALE = Check(
    "mapper-stale",
    'A kind was installed after the container started, and it still answers "no matches for kind".',
    explains=("cache-not-synced", "reconcile-failing"),
)


@detects(MAPPER_STALE, on="controller", every_container=True)
def stale_mapper(controller: Controller) -> Answers:
    if not controller.cluster.evidence.discovery:
        yield CannotTell(MAPPER_STALE)
    for container in controller.acting:
        for series in container.log.errors if container.log else ():
            error = series.error
            relayed = controller.profile.relays_errors and error.origin != "informer"
            if error.from_mapper and not relayed and (kind := served(controller.cluster, error)):
                arrived = _served_since(controller.cluster, kind)
                late = [at for at in series.recent if at > arrived + SETTLING]
                if (
                    late
                    and container.started_at <= arrived + slack.ROUNDING
                    and _still_fails(controller, container, series, late)
                ):
                    since = max(series.first_at, arrived + SETTLING) if len(late) == len(series.recent) else late[0]
                    yield _finding(controller, container, series, arrived, since)


@detects(MAPPER_STALE, on="controller")
def looked_once(controller: Controller) -> Answers:
    """It found the kind absent at its start and turned that controller off, so the kind's objects get nothing."""
    cluster = controller.cluster
    for progress, attention in controller.custom_kinds():
        waiting = owed.not_failing(controller, attention.strangers)
        crd = (
            next((crd for crd in cluster.evidence.crds if crd.metadata.name == progress.resource), None)
            if waiting
            else None
        )
        established = crd.status.condition("Established") if crd else None
        if attention.attended or not established or not controller.at_work or controller.has_queue_for(progress.kind):
            continue
        container, arrived = controller.at_work[0], cluster.evidence.local(established.last_transition_time)
        said = container.absence_of(progress.resource, progress.kind)
        # Without its word, only queues that the objects never reached tell this from a kind that gets no status.
        unheard = hearing.got_no_add(container, progress.kind, waiting.since)
        started_before = all(each.started_at + slack.ROUNDING < arrived for each in controller.at_work) or (
            said and said.at < arrived + slack.ROUNDING
        )
        is_its_kind = progress.resource in controller.seen.watches or len(controller.owned) > 1
        if started_before and is_its_kind and crd and crd.has_status_subresource and (said or unheard):
            yield controller.finding(
                MAPPER_STALE,
                container,
                about=progress.resource,
                since=waiting.since,
                hold=None if said and said.is_final else cluster.thresholds.silent_watch,  # it may look again
                summary=f"{progress.kind} was installed after this container started, and its objects get nothing: "
                f"{owed.named(waiting, progress.kind)}.",
                proof=(
                    Proof("pod", container.started_at, f"the container of {container.pod_name} started"),
                    *([Proof("log", said.at, said.text)] if said else []),
                    Proof("api", arrived, f"{progress.kind} began to be served"),
                    *owed.proofs(waiting, "has waited for a status since then"),
                ),
                steps=(controller.restart(container),),
                restart=Restart.HELPS,
                restart_reason="It looks for the kind only when it starts, and the kind is there now.",
            )


def _served_since(cluster: ClusterContext, kind: Served) -> float:
    crd, api = cluster.crd(kind.group, resource=kind.resource), cluster.apiservice(kind.group, kind.version)
    condition = crd.status.condition("Established") if crd else api.status.condition("Available") if api else None
    return max(kind.since, cluster.evidence.local(condition.last_transition_time) if condition else 0)


def _still_fails(controller: Controller, container: Container, series: ErrorSeries, late: list[float]) -> bool:
    quiet = (container.log.read_at if container.log else 0) - series.last_at
    if series.error.origin == "informer":
        recurs = len(late) > 1 and quiet <= controller.cluster.thresholds.error_backoff
        return (container.synced_at or 0) <= series.last_at and (recurs or bool(container.waits()))
    if controller.caught_up_after(series.last_at):
        return False
    named = container.queues_named(series.error.controller)
    queues = [queue for queue in named or container.queues if queue.workers]  # only these count their errors
    if not queues:
        recurs = len(late) > 1 and quiet <= RECONCILE_PAUSE
        return recurs and not (controller.caught_up_after(late[0] - SETTLING) or container.worked_after(late[0]))
    was_found = bool(controller.confirmed(container, MAPPER_STALE))
    return any(q.failing_since or (was_found and (q.succeeded_after or 0) < series.last_at) for q in queues)


def _finding(
    controller: Controller, container: Container, series: ErrorSeries, arrived: float, since: float
) -> Finding:
    kind = series.error.subject
    return controller.finding(
        MAPPER_STALE,
        container,
        about=kind,
        since=since,
        summary=f"{kind} was installed after this container started, and it still believes that there is no such kind.",
        proof=(
            Proof("pod", container.started_at, f"the container of {container.pod_name} started"),
            Proof("api", arrived, f"{kind} began to be served"),
            log_proof(series),
        ),
        steps=(controller.restart(container),),
        restart=Restart.HELPS,
        restart_reason="It learns the cluster's kinds only when it starts, and the kind is there now.",
    )
