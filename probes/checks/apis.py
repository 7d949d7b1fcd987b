"""CRDs and aggregated APIs: conversion-failed, crd-unhealthy and discovery-failed."""

from collections.abc import Iterator, Sequence

from probes.checks.context.backend import expiry_of, fault_of, servers_of
from probes.checks.context.cluster import Scene
from probes.checks.context.controller import Controller
from probes.checks.webhooks import expiring
from probes.kube.extensions import ApiService, ClientConfig, Crd
from probes.model import Finding, Proof, Restart, Status, Step, Subject
from probes.text import clean


def subjects(scene: Scene, controllers: Sequence[Controller]) -> Iterator[Subject]:
    yield from (_crd(scene, crd, controllers) for crd in scene.evidence.crds)
    yield from (_apiservice(scene, api, controllers) for api in scene.evidence.apiservices)


def _crd(scene: Scene, crd: Crd, controllers: Sequence[Controller]) -> Subject:
    name = crd.metadata.name
    subject = scene.id_of("crd", name)
    findings = list(_unhealthy(scene, subject, crd))
    status, summary = (
        (Status.HEALTHY, "It is served.") if crd.status.holds("Established") else (Status.STARTING, "It is new.")
    )
    gaps = []
    if client := crd.converter:
        backend = scene.evidence.backend(client)
        gaps = [*backend.gaps, *filter(None, [scene.evidence.gaps_by_crd.get(name)])]
        findings += _conversion(scene, subject, crd, client, controllers)
        if backend.is_broken or not backend.call:  # a list that passes proves little
            status, summary = Status.UNVERIFIED, "It is served, but its conversion webhook has not been seen to answer."
    return Subject(
        cluster=scene.evidence.cluster,
        kind="crd",
        name=name,
        status=status,
        summary=summary,
        findings=tuple(findings),
        gaps=tuple(gaps),
        labels=scene.labels(None, crd.metadata.labels),
        served_from=client.namespace if client else None,
        witnesses=("api",) * (status == Status.HEALTHY),
    )


def _conversion(
    scene: Scene, subject: str, crd: Crd, client: ClientConfig, controllers: Sequence[Controller]
) -> Iterator[Finding]:
    hold, listing = scene.hold("conversion-failed"), scene.evidence.listings.get(crd.metadata.name)
    created_at = scene.evidence.local(crd.metadata.creation_timestamp)
    fault = fault_of(scene, client, controllers, hold, crd.metadata)
    failed = listing if listing and listing.failing_since else None
    if not (failed or fault):
        yield from expiring(scene, subject, expiry_of(scene, client))
        yield from (
            () if listing or scene.evidence.backend(client).call else scene.confirmed(subject, "conversion-failed")
        )
        return
    if fault and not failed and fault.is_part_of_install(scene, created_at):
        return
    unreadable = scene.evidence.is_unreadable(crd)
    kind, reason = crd.spec.names.kind, fault.reason if fault else "its conversion webhook returns an error"
    symptom = Finding(
        subject=subject,
        check="conversion-failed",
        severity="critical" if unreadable else "warning",
        since=min((failed.failing_since or scene.now) if failed else scene.now, fault.since if fault else scene.now),
        summary=f"{kind} objects cannot be {'read' if unreadable else 'converted between versions'}: {reason}.",
        proof=(*([Proof("list", failed.at, failed.error)] if failed else []), *([fault.proof] if fault else [])),
        steps=(Step(f"Bring back the conversion webhook at {client.address}."), *(fault.steps if fault else ())),
        waits_for=fault.waits_for if fault else tuple(s.id for s in servers_of(scene, client.service, controllers)),
        proven=bool(failed and failed.has_failed_for(hold / 2)) or bool(fault and fault.proven),
    )
    yield from fault.explain(symptom) if fault else [symptom]


def _unhealthy(scene: Scene, subject: str, crd: Crd) -> Iterator[Finding]:
    established, deleted = crd.status.holds("Established"), scene.evidence.local(crd.metadata.deletion_timestamp)
    names = crd.status.condition("NamesAccepted")
    clash = names if names and names.status == "False" else None
    look = Step("See its conditions.", scene.kubectl("describe", "crd", crd.metadata.name))
    # The API server establishes CRDs one by one, so one of many waits its turn for as long as the line moves.
    waiting_since = max(scene.evidence.local(crd.metadata.creation_timestamp), scene.crds_advanced_at)
    overdue = scene.now - waiting_since > scene.thresholds.startup_grace or scene.confirmed(subject, "crd-unhealthy")
    if clash or (overdue and not established):
        since = scene.evidence.local(clash.last_transition_time if clash else crd.metadata.creation_timestamp)
        summary = "Its names clash with another CRD's." if clash else "The API server has not established it."
        text = clean(clash.message) if clash else "the condition Established is not True"
    elif deleted and scene.now - deleted > scene.thresholds.startup_grace:
        since, text = deleted, "it was deleted, and is still there"
        summary = "Its deletion is stuck, most likely on objects whose finalizers nobody removes."
        look = Step("See which objects remain.", scene.kubectl("get", crd.metadata.name, "--all-namespaces"))
    else:
        return
    yield Finding(
        subject=subject,
        check="crd-unhealthy",
        severity="warning" if established else "critical",
        since=since,
        summary=summary,
        proof=(Proof("api", since, text),),
        steps=(look,),
        restart=Restart.USELESS,
        restart_reason="The fault is in the CRD itself.",
    )


def _apiservice(scene: Scene, api: ApiService, controllers: Sequence[Controller]) -> Subject:
    name, service, available = api.metadata.name, api.spec.service, api.status.condition("Available")
    servers = servers_of(scene, service, controllers)
    created = scene.evidence.local(api.metadata.creation_timestamp)
    runs = [run for server in servers for run in server.runs]
    installing = scene.now - created < scene.thresholds.startup_grace and bool(runs)
    installing &= all(run.young and not (run.ready or run.status.restart_count) for run in runs)
    findings = []
    if available and available.status != "True" and not installing:
        since = scene.evidence.local(available.last_transition_time) or scene.now
        findings.append(
            Finding(
                subject=scene.id_of("apiservice", name),
                check="discovery-failed",
                since=since,
                summary=f"{api.spec.group}/{api.spec.version} does not answer, "
                "which breaks discovery and the deletion of namespaces.",
                proof=(Proof("api", since, clean(f"{available.reason}: {available.message}")),),
                steps=(
                    Step(
                        f"Bring back the Service {service.key if service else ''}.",
                        scene.kubectl("describe", "apiservice", name),
                    ),
                    Step(
                        "If it was uninstalled, delete what it left behind.",
                        scene.kubectl("delete", "apiservice", name),
                    ),
                ),
                waits_for=tuple(server.id for server in servers),
            )
        )
    works = api.status.holds("Available")
    return Subject(
        cluster=scene.evidence.cluster,
        kind="apiservice",
        name=name,
        status=Status.HEALTHY if works else Status.UNVERIFIED if findings else Status.STARTING,
        summary="It answers the API server." if works else "It does not answer yet.",
        findings=tuple(findings),
        labels=scene.labels(service.namespace if service else None, api.metadata.labels),
        witnesses=("api",) * works,
        served_from=service.namespace if service else None,
    )
