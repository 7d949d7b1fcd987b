"""What shows that a controller works. Without a witness it is `starting` or `unverified`, never `healthy`."""

from probes.checks.context.backend import serves_only_webhooks
from probes.checks.context.container import Run
from probes.checks.context.controller import Controller
from probes.model import Gap, Status
from probes.text import some

_LEASE_ONLY = Gap(
    "pods", "its holder is no pod that kubevitals can see", "Nothing more can be read of a managed control plane."
)
_NO_SIGN = Gap(
    "witness",
    "it has no work to show, and does not log that its caches synced",
    "Turn on its work queue metrics, or name a synced_gauge or work_counter for it in the configuration.",
)


def assess(controller: Controller) -> tuple[Status, str, tuple[str, ...]]:
    """The status before findings are applied, its sentence, and the witnesses."""
    if not controller.workload.wanted:
        return Status.UNVERIFIED, "It is scaled to zero.", ()
    shown = {source: text for run in controller.acting for source, text in _witnesses(controller, run).items()}
    if any(run.waits() for run in _acting_helpers(controller)):
        shown = {}
    if not controller.pods_known:
        recently = controller.scene.now - controller.scene.thresholds.silent_watch
        shown = _objects(controller, recently)
    if shown:
        return Status.HEALTHY, f"It works: {next(iter(shown.values()))}.", tuple(shown)
    if controller.pods_known and (not controller.acting or any(run.young for run in controller.acting)):
        return Status.STARTING, "It is starting, and has shown no work yet.", ()
    if controller.acting and all(run.standby for run in controller.acting):
        return Status.UNVERIFIED, "Its replicas stand by for the Lease.", ()
    return Status.UNVERIFIED, "Nothing wrong is seen, but no witness shows that it works.", ()


def gaps(controller: Controller, status: Status) -> tuple[Gap, ...]:
    by_crd = controller.scene.evidence.gaps_by_crd
    found = [
        *controller.seen.gaps,
        *(gap for run in (*controller.acting, *_acting_helpers(controller)) for gap in run.seen.gaps),
    ]
    found += [by_crd[name] for name in controller.seen.may_own if name in by_crd][:5]
    if controller.workload.kind == "Lease":
        found.append(_LEASE_ONLY)
    elif (
        status == Status.UNVERIFIED and not found and any(run.running and not run.standby for run in controller.acting)
    ):
        found.append(_NO_SIGN)
    return tuple(dict.fromkeys(found))


def _acting_helpers(controller: Controller) -> list[Run]:
    return [run for helper in controller.helpers.values() for run in helper.acting]


def _witnesses(controller: Controller, run: Run) -> dict[str, str]:
    if not run.running or run.went_quiet or run.waits() or (run.metrics and run.metrics.synced is False):
        return {}
    troubled = [
        queue
        for queue in run.queues
        if run.is_jammed(queue) or run.is_stalled(queue) or (not queue.successes and (queue.done or queue.active))
    ]
    working = [queue for queue in run.queues if queue.successes > 0 and queue not in troubled]
    if run.unelected or (run.standby and not working):
        return {}
    shown = {}
    if working:
        shown["metrics"] = "its queues are being worked"
    elif troubled:
        return {}
    elif run.metrics and run.metrics.synced:
        shown["metrics"] = "its own gauge says that it is in sync"
    shown |= _objects(controller, run.started_at - 1)
    if run.synced_at and run.log_readable:
        shown["log"] = "its caches have synced"
    if not run.queues and run.ready and serves_only_webhooks(controller):
        shown["webhook"] = "its webhook answers the API server"
    return shown


def _objects(controller: Controller, since: float) -> dict[str, str]:
    kinds = [p.kind for p in controller.owned if (p.caught_up_at or 0) >= since]
    return {"objects": f"it keeps up with changes to each {some(kinds)}"} if kinds else {}
