"""Which broken conversions a controller's caches may be waiting for.

From client-go 0.35 an informer whose kind cannot be converted retries for ever and logs nothing, so this rests on the
API side: the kind cannot be read, the controller may watch it, and this container has shown no work.
"""

from probes.checks.context.container import Run
from probes.checks.context.controller import Controller
from probes.kube.extensions import Crd
from probes.model import Proof


def unreadable_kinds(controller: Controller) -> list[Crd]:
    evidence = controller.scene.evidence
    names = {*controller.seen.watches, *controller.seen.may_own}
    return [
        crd for crd in evidence.crds if crd.converter and crd.metadata.name in names and evidence.is_unreadable(crd)
    ]


def signs(controller: Controller, run: Run, unreadable: list[Crd]) -> list[Proof]:
    """That it waits for one of them, though it has not said that it waits."""
    if not run.running or run.has_worked or run.synced_at or run.leads:
        return []
    retries = [(at, code) for at, code in run.metrics.refusals if code in ("429", "500")] if run.metrics else []
    if unreadable and len({at for at, _ in retries}) > 1:
        return [Proof("metrics", at, f"its GET requests were answered with {code}") for at, code in retries[:2]]
    return [
        Proof("api", max(run.started_at, since), f"it runs, and does not serve the conversion of {crd.metadata.name}")
        for crd in unreadable
        if not run.young and (since := _unserved_since(controller, run, crd))
    ]


def _unserved_since(controller: Controller, run: Run, crd: Crd) -> float | None:
    evidence, client = controller.scene.evidence, crd.converter
    service = evidence.services.get(client.service.key) if client and client.service else None
    if not (client and service and controller.workload.is_selected_by(service)):
        return None
    backend = evidence.backend(client)
    if run.name in backend.answered_at:  # so the fault lies on the way to it
        return None
    since = backend.call.failing_since if backend.call else None
    if backend.ready_endpoints == 0:
        since = backend.endpoints_written_at or run.started_at
    from_its_start = since is not None and since < run.started_at + run.grace
    return since if from_its_start or run.name in backend.refusing_pods else None
