"""What to do about a controller's symptoms. Where a symptom has a cause, the cause brings the steps."""

from collections.abc import Iterator

from probes.checks.answers import MOST_PROOFS, Firing
from probes.evidence.objects import Entry
from probes.failures import policies_in
from probes.kube.rbac import user_of
from probes.model import Seat, Step
from probes.remedies.removals import delete, remove_finalizer, restart_pod
from probes.remedies.steps import by_hand, kubectl_for, look
from probes.state.containers import Container
from probes.state.controller import Controller
from probes.state.subject import SubjectState

_BY_DESIGN = by_hand("If that is by design, list the queue under busy_queues.")


def read_log(controller: Controller, container: Container) -> Step:
    previous = ["--previous"] if container.status.last_state.terminated and not container.running else []
    kubectl = kubectl_for(controller).within(controller.namespace)
    return look("Read its log.", kubectl("logs", container.pod_name, "-c", container.name, "--tail=50", *previous))


def restart(controller: Controller, container: Container, text: str = "Restart it.") -> Step:
    if controller.workload.kind == "Pod":
        return by_hand(f"{text} It is a static pod: stop its container on the node {container.pod.spec.node_name}.")
    return restart_pod(kubectl_for(controller).within(controller.namespace), text, container.pod_name)


def its_log(controller: Controller, found: Firing) -> Iterator[Step]:
    container = found.container or next((each for each in controller.acting if each.running), None)
    if container and not (found.causes or found.waits_for):
        yield read_log(controller, container)


def unsynced(controller: Controller, found: Firing) -> Iterator[Step]:
    yield from its_log(controller, found)
    if found.container and not (found.waits_for or controller.obstacles_of(found.container, "informer")):
        yield by_hand("If a first sync of this size is normal, raise its startup_grace.")


def stalled(controller: Controller, found: Firing) -> Iterator[Step]:
    yield from its_log(controller, found)
    if found.container and not (found.causes or found.waits_for or controller.cached_only):
        yield restart(controller, found.container, "If that shows nothing, restart it.")


def silent_canary(controller: Controller, found: Firing) -> Iterator[Step]:
    yield from stalled(controller, found)
    if not found.detail:
        yield by_hand("If it has never answered, it may ignore annotations: give the canary a field.")


def failing_objects(controller: Controller, found: Firing) -> Iterator[Step]:
    where = ("-n", found.tenant) if found.tenant else ("--all-namespaces",)
    yield look("Read their status and events.", kubectl_for(controller)("get", found.detail.resource, *where))
    yield from () if found.tenant else its_log(controller, found)


def stuck_deletion(subject: SubjectState, found: Firing) -> Iterator[Step]:
    if not isinstance(subject, Controller):
        yield by_hand("Install or scale up its controller, and let that clean up.")
    elif found.container:
        yield read_log(subject, found.container)
    else:
        yield by_hand("Get it running again, and let it clean up.")
    resource, held = found.detail.progress.resource, found.detail.objects
    for each in held.some[:MOST_PROOFS]:
        kubectl, name = kubectl_for(subject).within(each.namespace), each.name.rpartition("/")[2]
        yield remove_finalizer(kubectl, resource, name, held.finalizer, each.position)


def no_leader(controller: Controller, found: Firing) -> Iterator[Step]:
    if found.detail:
        name, kubectl = found.detail.metadata.name, kubectl_for(controller).within(found.detail.metadata.namespace)
        yield look("See who holds it.", kubectl("get", "lease", name, "-o", "yaml"))
        if controller.workload.kind == "Lease":
            text = "Its holder runs outside the cluster. If that was stopped permanently, delete the Lease."
            loses = "kubevitals stops watching this controller, unless it takes the Lease again."
            yield delete(kubectl, text, "lease", name, loses)
    yield from its_log(controller, found)


def pods_down(controller: Controller, found: Firing) -> Iterator[Step]:
    kubectl = kubectl_for(controller).within(controller.namespace)
    if not found.container:
        yield look("See why no pod is created.", kubectl("describe", controller.workload.kind.lower(), controller.name))
        return
    yield look("See its state and events.", kubectl("describe", "pod", found.container.pod_name))
    if found.detail.running or found.detail.status.last_state.terminated:
        yield read_log(controller, found.detail)


def stuck_rollout(controller: Controller, found: Firing) -> Iterator[Step]:
    if found.seat == Seat.NEW_CONTAINERS:
        yield by_hand(f"Do not restart {found.detail.pod_name} until this is fixed.")
        yield from unsynced(controller, found)
    else:
        yield from pods_down(controller, found)


def hung(controller: Controller, found: Firing) -> Iterator[Step]:
    yield from its_log(controller, found)
    yield by_hand("Take a stack dump if it offers one, before you restart it.")


def backlog(controller: Controller, found: Firing) -> Iterator[Step]:
    yield from (by_hand("Give it more workers or CPU, or a higher limit on API requests."), _BY_DESIGN)


def hot_loop(controller: Controller, found: Firing) -> Iterator[Step]:
    yield from its_log(controller, found)
    yield from (by_hand("Look for an object that this or another controller rewrites on every reconcile."), _BY_DESIGN)


def refused_writes(controller: Controller, found: Firing) -> Iterator[Step]:
    if isinstance(refused := found.detail, Entry) and found.container:
        if policies_in(refused.text):
            yield by_hand(
                f"Exempt {user_of(found.container.pod)} from the policy that the error names.",
                kubectl_for(controller)("get", "validatingadmissionpolicybindings"),
            )
        else:
            yield by_hand("Check that its CRDs are of the same release as its image.")
    yield from its_log(controller, found)


def restarting(controller: Controller, found: Firing) -> Iterator[Step]:
    container, kubectl = found.detail, kubectl_for(controller).within(controller.namespace)
    if ended := container.status.last_state.terminated:
        command = kubectl("logs", container.pod_name, "-c", container.name, "--tail=50", "--previous")
        yield look("Read the log of the container that terminated.", command)
    if ended and ended.reason == "OOMKilled":
        yield from more_memory(controller, found)
    else:
        yield look("See whether a liveness probe kills it.", kubectl("describe", "pod", container.pod_name))


def more_memory(controller: Controller, found: Firing) -> Iterator[Step]:
    yield by_hand(
        "Raise its memory limit. If it reaches every limit that you set, it has a memory leak: roll back or upgrade it."
    )


def recurring_error(controller: Controller, found: Firing) -> Iterator[Step]:
    yield from its_log(controller, found)
    if not found.causes:
        yield by_hand(
            "Fix the problem that the error names. "
            "If it does no harm, list this finding under accept in the kubevitals configuration."
        )


def lagging(controller: Controller, found: Firing) -> Iterator[Step]:
    yield from its_log(controller, found)
    yield by_hand(
        "See what its reconciles wait for, or give it more workers. "
        "If this is normal, set its lag_target in the kubevitals configuration."
    )


def slow_requests(subject: SubjectState, found: Firing) -> Iterator[Step]:
    if found.seat == Seat.CLUSTER:
        command = kubectl_for(subject)("get", "--raw", "/readyz?verbose")
        yield look("Check the API server, etcd, and any admission webhook that matches Leases.", command)
    else:
        yield by_hand("Check its CPU limit, its node's network, and its share in API Priority and Fairness.")


def throttled(controller: Controller, found: Firing) -> Iterator[Step]:
    if found.about == "client":
        yield by_hand("Raise its limit on requests. The flags are often --kube-api-qps and --kube-api-burst.")
    else:
        command = kubectl_for(controller)("get", "--raw", "/debug/api_priority_and_fairness/dump_priority_levels")
        yield look("See which priority level rejects requests, and which FlowSchema puts it there.", command)
