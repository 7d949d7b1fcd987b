"""mapper-stale: the kind has arrived, and this container still says that there is no such thing."""

from collections.abc import Iterator

from probes.checks.context.cluster import Scene
from probes.checks.context.container import Run
from probes.checks.context.controller import Controller
from probes.checks.context.explanations import log_proof, served
from probes.evidence import Served
from probes.model import Finding, Proof, Restart
from probes.parse.logs.digest import RECONCILE_PAUSE, Signal

SETTLING = 3  # seconds in which a request may still have raced the kind's arrival


def check(controller: Controller) -> Iterator[Finding]:
    for run in controller.acting:
        for signal in run.log.signals if run.log else ():
            complaint = signal.complaint
            relayed = controller.profile.relays_errors and complaint.origin != "informer"
            if complaint.from_mapper and not relayed and (kind := served(controller.scene, complaint)):
                arrived = _served_since(controller.scene, kind)
                late = [at for at in signal.recent if at > arrived + SETTLING]
                if late and run.started_at <= arrived + 1 and _still_fails(controller, run, signal, late):
                    since = max(signal.first_at, arrived + SETTLING) if len(late) == len(signal.recent) else late[0]
                    yield _finding(controller, run, signal, arrived, since)


def _served_since(scene: Scene, kind: Served) -> float:
    crd, api = scene.crd(kind.group, resource=kind.resource), scene.apiservice(kind.group, kind.version)
    condition = crd.status.condition("Established") if crd else api.status.condition("Available") if api else None
    return max(kind.since, scene.evidence.local(condition.last_transition_time) if condition else 0)


def _still_fails(controller: Controller, run: Run, signal: Signal, late: list[float]) -> bool:
    quiet = (run.log.read_at if run.log else 0) - signal.last_at
    if signal.complaint.origin == "informer":
        recurs = len(late) > 1 and quiet <= controller.scene.thresholds.error_backoff
        return (run.synced_at or 0) <= signal.last_at and (recurs or bool(run.waits()))
    if controller.caught_up_after(signal.last_at):
        return False
    named = run.queues_named(signal.complaint.controller)
    queues = [queue for queue in named or run.queues if queue.workers]  # only these count their errors
    if not queues:
        recurs = len(late) > 1 and quiet <= RECONCILE_PAUSE
        return recurs and not (controller.caught_up_after(late[0] - SETTLING) or run.worked_after(late[0]))
    was_found = bool(controller.confirmed(run, "mapper-stale"))
    return any(q.failing_since or (was_found and (q.succeeded_after or 0) < signal.last_at) for q in queues)


def _finding(controller: Controller, run: Run, signal: Signal, arrived: float, since: float) -> Finding:
    kind = signal.complaint.subject
    return controller.finding(
        "mapper-stale",
        run,
        about=kind,
        since=since,
        summary=f"{kind} was installed after this container started, and it still believes that there is no such kind.",
        proof=(
            Proof("pod", run.started_at, f"the container of {run.name} started"),
            Proof("api", arrived, f"{kind} began to be served"),
            log_proof(signal),
        ),
        steps=(controller.restart(run),),
        restart=Restart.HELPS,
        restart_reason="It learns the cluster's kinds only when it starts, and the kind is there now.",
    )
