"""Caches that have not synced, where no logged error says why. Only time or refusals tell that from a slow start."""

from collections.abc import Iterator

from probes.checks.answers import MOST_PROOFS, Confidence, Firing
from probes.checks.causes import forbidden, kind_missing
from probes.kube.extensions import Crd
from probes.model import Proof
from probes.state import slack
from probes.state.containers import Container
from probes.state.controller import Controller
from probes.text import count, some, span

RETRIES_COMPARED = 3  # back-offs, which hold two refusals however the samples fall


def not_synced(controller: Controller, container: Container) -> Iterator[Firing]:
    cluster, waits, metrics = controller.cluster, container.waits, container.metrics
    if found := _waits_for_conversion(controller, container):
        yield found
        return
    refusals = _refusals(controller, container) if waits or not container.log else []
    if not (refusals or waits):
        return
    refused = [_refused(at, code) for at, code in refusals[:MOST_PROOFS]]
    since, hold = min(sign.at for sign in refused or waits), None
    if metrics and metrics.synced is False and metrics.first_at > container.acting_since + container.grace:
        hold = cluster.config.thresholds.silent_watch  # its gauge may have been 1 a moment before we first looked
    if not refused and controller.workload.wanted > 1 and not (controller.seen.leases or container.role.leads):
        since, hold = cluster.now, container.grace  # until now it may have stood by, for a lock that is no Lease
    yield Firing(
        container=container,
        since=since,
        hold=hold,
        confidence=Confidence.RESIDUAL if container.young and not refused else Confidence.SURE,
        summary=f"Its caches have not synced, {span(cluster.now - container.acting_since)} after it started, "
        "so changes are not reconciled.",
        proof=(*waits[:MOST_PROOFS], *refused),
        causes=tuple(_guesses(controller, {code: at for at, code in refusals})),
    )


def _refused(at: float, code: str) -> Proof:
    return Proof("metrics", at, f"its requests were answered with {code}")


def _refusals(controller: Controller, container: Container) -> list[tuple[float, str]]:
    cluster, backoff = controller.cluster, controller.cluster.config.thresholds.error_backoff
    if not container.metrics or container.has_worked or controller.succeeded_at > container.started_at + slack.ROUNDING:
        return []
    # A 404 is how a controller learns that an object is absent; it counts only beside a kind that is.
    telling = ("401", "403", "500", "404") if _unserved(controller) else ("401", "403", "500")
    horizon = max(cluster.evidence.readable_since, cluster.now - RETRIES_COMPARED * backoff)
    refusals = [(at, code) for at, code in container.metrics.refusals if code in telling and at > horizon]
    return refusals if len({at for at, _ in refusals}) > 1 and cluster.now - refusals[-1][0] < backoff else []


def _unserved(controller: Controller) -> list[str]:
    discovery, names = controller.cluster.evidence.discovery, (name.partition(".") for name in controller.seen.watches)
    return [
        f"{plural}.{group}" for plural, _, group in names if discovery and not discovery.find(group, resource=plural)
    ]


def _guesses(controller: Controller, refused_at: dict[str, float]) -> Iterator[Firing]:
    if at := refused_at.get("403"):
        summary = "The API server refuses the controller's reads with 403 Forbidden; its log names the resource."
        yield Firing(check=forbidden, since=at, summary=summary, proof=(_refused(at, "403"),))
    if at := refused_at.get("404"):
        absent = _unserved(controller)
        summary = (
            f"The controller has permission to watch {some(absent)}, "
            f"but the cluster lacks {count(len(absent), 'such kind')}."
        )
        yield Firing(check=kind_missing, since=at, summary=summary, proof=(_refused(at, "404"),))


def _waits_for_conversion(controller: Controller, container: Container) -> Firing | None:
    """From client-go 0.35 an informer whose kind cannot be converted retries for ever, and logs nothing."""
    cluster = controller.cluster
    own = filter(None, map(cluster.crds.get, sorted({*controller.seen.watches, *controller.seen.may_own})))
    if not (unreadable := [crd for crd in own if crd.converter and cluster.evidence.is_unreadable(crd)]):
        return None
    signs = list(container.waits)
    if not (signs or container.has_synced or container.role.leads) and container.running:
        retries = [
            each for each in (container.metrics.refusals if container.metrics else ()) if each[1] in ("429", "500")
        ]
        if len({at for at, _ in retries}) > 1:
            signs = [_refused(*each) for each in retries]
        elif not container.young:
            signs = [sign for crd in unreadable for sign in _does_not_serve(controller, container, crd)]
    if not signs:
        return None
    return Firing(
        container=container,
        since=min(sign.at for sign in signs),
        summary=f"Its caches have not synced: {some(crd.spec.names.kind for crd in unreadable)} cannot be read, "
        "so changes are not reconciled.",
        proof=tuple(signs[:MOST_PROOFS]),
        waits_for=tuple(cluster.id_of("crd", crd.metadata.name) for crd in unreadable),
    )


def _does_not_serve(controller: Controller, container: Container, crd: Crd) -> Iterator[Proof]:
    evidence, client = controller.cluster.evidence, crd.converter
    service = evidence.services.get(client.service.key) if client and client.service else None
    if not (client and service and controller.workload.is_selected_by(service)):
        return
    backend = evidence.backend(client)
    since = backend.call.failing_since if backend.call else None
    if backend.ready_endpoints == 0:
        since = backend.endpoints_written_at or container.started_at
    if not since or container.pod_name in backend.answered_at:  # if it answers, the fault lies on the way to it
        return
    if since < container.started_at + container.grace or container.pod_name in backend.refusing_pods:
        text = f"it runs, and does not serve the conversion of {crd.metadata.name}"
        yield Proof("api", max(container.started_at, since), text)
