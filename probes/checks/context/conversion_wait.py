"""Which broken conversions a controller's caches may be waiting for.

From client-go 0.35 an informer whose kind cannot be converted retries for ever and logs nothing, so this rests on the
API side: the kind cannot be read, the controller may watch it, and this container has shown no work.
"""

from probes.checks.context.container import Container
from probes.checks.context.controller import Controller
from probes.kube.extensions import Crd
from probes.model import Proof


def unreadable_kinds(controller: Controller) -> list[Crd]:
    evidence = controller.cluster.evidence
    names = {*controller.seen.watches, *controller.seen.may_own}
    return [
        crd for crd in evidence.crds if crd.converter and crd.metadata.name in names and evidence.is_unreadable(crd)
    ]


def signs(controller: Controller, container: Container, unreadable: list[Crd]) -> list[Proof]:
    """That it waits for one of them, though it has not said that it waits."""
    if not container.running or container.has_worked or container.synced_at or container.leads:
        return []
    retries = (
        [(at, code) for at, code in container.metrics.refusals if code in ("429", "500")] if container.metrics else []
    )
    if unreadable and len({at for at, _ in retries}) > 1:
        return [Proof("metrics", at, f"its GET requests were answered with {code}") for at, code in retries[:2]]
    return [
        Proof(
            "api",
            max(container.started_at, since),
            f"it runs, and does not serve the conversion of {crd.metadata.name}",
        )
        for crd in unreadable
        if not container.young and (since := _unserved_since(controller, container, crd))
    ]


def _unserved_since(controller: Controller, container: Container, crd: Crd) -> float | None:
    evidence, client = controller.cluster.evidence, crd.converter
    service = evidence.services.get(client.service.key) if client and client.service else None
    if not (client and service and controller.workload.is_selected_by(service)):
        return None
    backend = evidence.backend(client)
    if container.pod_name in backend.answered_at:  # so the fault lies on the way to it
        return None
    since = backend.call.failing_since if backend.call else None
    if backend.ready_endpoints == 0:
        since = backend.endpoints_written_at or container.started_at
    from_its_start = since is not None and since < container.started_at + container.grace
    return since if from_its_start or container.pod_name in backend.refusing_pods else None
