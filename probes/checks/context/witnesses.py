"""What shows that a controller works. Without a witness it is `starting` or `unverified`, never `healthy`."""

from typing import TYPE_CHECKING

from probes.checks.context import slack
from probes.checks.context.container import Container
from probes.model import Gap, Status
from probes.text import some

if TYPE_CHECKING:
    from probes.checks.context.controller import Controller

MOST_KINDS_NAMED = 5
_LEASE_ONLY = Gap(
    "pods", "its holder is no pod that kubevitals can see", "Nothing more can be read of a managed control plane."
)
_NO_SIGN = Gap(
    "witness",
    "it has no work to show, and does not log that its caches synced",
    "Turn on its work queue metrics, or name a synced_gauge or work_counter for it in the configuration.",
)


def assess(controller: "Controller") -> tuple[Status, str, tuple[str, ...]]:
    """The status before findings are applied, its sentence, and the witnesses."""
    if not controller.workload.wanted:
        return Status.UNVERIFIED, "It is scaled to zero.", ()
    shown = {
        source: text for container in controller.acting for source, text in _witnesses(controller, container).items()
    }
    if any(container.waits() for container in _acting_helpers(controller)):
        shown = {}
    if not controller.pods_known:
        recently = controller.cluster.now - controller.cluster.thresholds.silent_watch
        shown = _objects(controller, recently)
    if shown:
        return Status.HEALTHY, f"It works: {next(iter(shown.values()))}.", tuple(shown)
    if controller.pods_known and (not controller.acting or any(container.young for container in controller.acting)):
        return Status.STARTING, "It is starting, and has shown no work yet.", ()
    if controller.acting and all(container.standby for container in controller.acting):
        return Status.UNVERIFIED, "Its replicas stand by for the Lease.", ()
    return Status.UNVERIFIED, "Nothing wrong is seen, but no witness shows that it works.", ()


def gaps(controller: "Controller", status: Status) -> tuple[Gap, ...]:
    by_crd, sources = controller.cluster.evidence.gaps_by_crd, list(controller.sources())
    containers = (*controller.acting, *_acting_helpers(controller))
    found = [*controller.seen.gaps, *(gap for container in containers for gap in container.seen.gaps)]
    found += controller.gaps_of(source for source in sources if source[0] != "objects")
    of_kinds = (by_crd[name] for name in controller.seen.may_own if name in by_crd)
    found += controller.gaps_of((source for source in sources if source[0] == "objects"), *of_kinds)[:MOST_KINDS_NAMED]
    if controller.workload.kind == "Lease":
        found.append(_LEASE_ONLY)
    elif (
        status == Status.UNVERIFIED
        and not found
        and any(container.running and not container.standby for container in controller.acting)
    ):
        found.append(_NO_SIGN)
    return tuple(dict.fromkeys(found))


def _acting_helpers(controller: "Controller") -> list[Container]:
    return [container for helper in controller.helpers.values() for container in helper.acting]


def _witnesses(controller: "Controller", container: Container) -> dict[str, str]:
    if (
        not container.running
        or container.went_quiet
        or container.waits()
        or (container.metrics and container.metrics.synced is False)
    ):
        return {}
    troubled = [
        queue
        for queue in container.queues
        if container.is_jammed(queue)
        or container.is_stalled(queue)
        or (not queue.successes and (queue.done or queue.active))
    ]
    working = [queue for queue in container.queues if queue.successes > 0 and queue not in troubled]
    if container.unelected or (container.standby and not working):
        return {}
    shown = {}
    if working:
        shown["metrics"] = "its queues are being worked"
    elif troubled:
        return {}
    elif container.metrics and container.metrics.synced:
        shown["metrics"] = "its own gauge says that it is in sync"
    shown |= _objects(controller, container.started_at - slack.ROUNDING)
    if container.synced_at and controller.cluster.freshness.is_whole(("log", container.seen.key)):
        shown["log"] = "its caches have synced"
    if not container.queues and container.ready and _serves_only_webhooks(controller):
        shown["webhook"] = "its webhook answers the API server"
    return shown


def _objects(controller: "Controller", since: float) -> dict[str, str]:
    kinds = [p.kind for p in controller.owned if (p.caught_up_at or 0) >= since]
    return {"objects": f"it keeps up with changes to each {some(kinds)}"} if kinds else {}


def _serves_only_webhooks(controller: "Controller") -> bool:
    """A webhook that answers says nothing of a controller that also reconciles."""
    evidence = controller.cluster.evidence
    if controller.seen.leases or controller.seen.may_own or ("lease", "") in controller.cluster.freshness.unread:
        return False
    clients = [hook.client_config for owner in evidence.webhook_configurations for hook in owner.webhooks]
    for client in (*clients, *filter(None, (crd.converter for crd in evidence.crds))):
        service, call = (
            evidence.services.get(client.service.key) if client.service else None,
            evidence.backend(client).call,
        )
        if service and call and not call.error and controller.workload.is_selected_by(service):
            return True
    return False
