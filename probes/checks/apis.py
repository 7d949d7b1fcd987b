"""CRDs and aggregated APIs: conversion-failed, crd-unhealthy and discovery-failed."""

from collections.abc import Iterator, Sequence

from probes.checks.context.backend import expiry_of, fault_of, servers_of
from probes.checks.context.cluster import ClusterContext
from probes.checks.context.controller import Controller
from probes.checks.webhooks import expiring
from probes.kube.extensions import ApiService, ClientConfig, Crd
from probes.model import Finding, Proof, Restart, Status, Step, Subject
from probes.text import clean


def subjects(cluster: ClusterContext, controllers: Sequence[Controller]) -> Iterator[Subject]:
    yield from (_crd(cluster, crd, controllers) for crd in cluster.evidence.crds)
    yield from (_apiservice(cluster, api, controllers) for api in cluster.evidence.apiservices)


def _crd(cluster: ClusterContext, crd: Crd, controllers: Sequence[Controller]) -> Subject:
    name = crd.metadata.name
    subject = cluster.id_of("crd", name)
    findings = list(_unhealthy(cluster, subject, crd))
    status, summary = (
        (Status.HEALTHY, "It is served.") if crd.status.holds("Established") else (Status.STARTING, "It is new.")
    )
    gaps = []
    if client := crd.converter:
        backend = cluster.evidence.backend(client)
        gaps = [*backend.gaps, *filter(None, [cluster.evidence.gaps_by_crd.get(name)])]
        findings += _conversion(cluster, subject, crd, client, controllers)
        if backend.is_broken or not backend.call:  # a list that passes proves little
            status, summary = Status.UNVERIFIED, "It is served, but its conversion webhook has not been seen to answer."
    return Subject(
        cluster=cluster.evidence.cluster,
        kind="crd",
        name=name,
        status=status,
        summary=summary,
        findings=tuple(findings),
        gaps=tuple(gaps),
        labels=cluster.labels(None, crd.metadata.labels),
        served_from=client.namespace if client else None,
        witnesses=("api",) * (status == Status.HEALTHY),
    )


def _conversion(
    cluster: ClusterContext, subject: str, crd: Crd, client: ClientConfig, controllers: Sequence[Controller]
) -> Iterator[Finding]:
    hold, listing = cluster.hold("conversion-failed"), cluster.evidence.listings.get(crd.metadata.name)
    created_at = cluster.evidence.local(crd.metadata.creation_timestamp)
    fault = fault_of(cluster, client, controllers, hold, crd.metadata)
    failed = listing if listing and listing.failing_since else None
    if not (failed or fault):
        yield from expiring(cluster, subject, expiry_of(cluster, client))
        yield from (
            () if listing or cluster.evidence.backend(client).call else cluster.confirmed(subject, "conversion-failed")
        )
        return
    if fault and not failed and fault.is_part_of_install(cluster, created_at):
        return
    unreadable = cluster.evidence.is_unreadable(crd)
    kind, reason = crd.spec.names.kind, fault.reason if fault else "its conversion webhook returns an error"
    symptom = Finding(
        subject=subject,
        check="conversion-failed",
        severity="critical" if unreadable else "warning",
        since=min(
            (failed.failing_since or cluster.now) if failed else cluster.now, fault.since if fault else cluster.now
        ),
        summary=f"{kind} objects cannot be {'read' if unreadable else 'converted between versions'}: {reason}.",
        proof=(*([Proof("list", failed.at, failed.error)] if failed else []), *([fault.proof] if fault else [])),
        steps=(Step(f"Bring back the conversion webhook at {client.address}."), *(fault.steps if fault else ())),
        waits_for=fault.waits_for if fault else tuple(s.id for s in servers_of(cluster, client.service, controllers)),
        proven=bool(failed and failed.has_failed_for(hold / 2)) or bool(fault and fault.proven),
    )
    yield from fault.explain(symptom) if fault else [symptom]


def _unhealthy(cluster: ClusterContext, subject: str, crd: Crd) -> Iterator[Finding]:
    established, deleted = crd.status.holds("Established"), cluster.evidence.local(crd.metadata.deletion_timestamp)
    names = crd.status.condition("NamesAccepted")
    clash = names if names and names.status == "False" else None
    look = Step("See its conditions.", cluster.kubectl("describe", "crd", crd.metadata.name))
    # The API server establishes CRDs one by one, so one of many waits its turn for as long as the line moves.
    waiting_since = max(cluster.evidence.local(crd.metadata.creation_timestamp), cluster.crds_advanced_at)
    overdue = cluster.now - waiting_since > cluster.thresholds.startup_grace or cluster.confirmed(
        subject, "crd-unhealthy"
    )
    if clash or (overdue and not established):
        since = cluster.evidence.local(clash.last_transition_time if clash else crd.metadata.creation_timestamp)
        summary = "Its names clash with another CRD's." if clash else "The API server has not established it."
        text = clean(clash.message) if clash else "the condition Established is not True"
    elif deleted and cluster.now - deleted > cluster.thresholds.startup_grace:
        since, text = deleted, "it was deleted, and is still there"
        summary = "Its deletion is stuck, most likely on objects whose finalizers nobody removes."
        look = Step("See which objects remain.", cluster.kubectl("get", crd.metadata.name, "--all-namespaces"))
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


def _apiservice(cluster: ClusterContext, api: ApiService, controllers: Sequence[Controller]) -> Subject:
    name, service, available = api.metadata.name, api.spec.service, api.status.condition("Available")
    servers = servers_of(cluster, service, controllers)
    created = cluster.evidence.local(api.metadata.creation_timestamp)
    containers = [container for server in servers for container in server.containers]
    installing = cluster.now - created < cluster.thresholds.startup_grace and bool(containers)
    installing &= all(
        container.young and not (container.ready or container.status.restart_count) for container in containers
    )
    findings = []
    if available and available.status != "True" and not installing:
        since = cluster.evidence.local(available.last_transition_time) or cluster.now
        findings.append(
            Finding(
                subject=cluster.id_of("apiservice", name),
                check="discovery-failed",
                since=since,
                summary=f"{api.spec.group}/{api.spec.version} does not answer, "
                "which breaks discovery and the deletion of namespaces.",
                proof=(Proof("api", since, clean(f"{available.reason}: {available.message}")),),
                steps=(
                    Step(
                        f"Bring back the Service {service.key if service else ''}.",
                        cluster.kubectl("describe", "apiservice", name),
                    ),
                    Step(
                        "If it was uninstalled, delete what it left behind.",
                        cluster.kubectl("delete", "apiservice", name),
                    ),
                ),
                waits_for=tuple(server.id for server in servers),
            )
        )
    works = api.status.holds("Available")
    return Subject(
        cluster=cluster.evidence.cluster,
        kind="apiservice",
        name=name,
        status=Status.HEALTHY if works else Status.UNVERIFIED if findings else Status.STARTING,
        summary="It answers the API server." if works else "It does not answer yet.",
        findings=tuple(findings),
        labels=cluster.labels(service.namespace if service else None, api.metadata.labels),
        witnesses=("api",) * works,
        served_from=service.namespace if service else None,
    )
