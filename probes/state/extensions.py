"""The subjects that are no controllers: the cluster, webhooks, CRDs, aggregated APIs, and workloads' revisions."""

from collections.abc import Iterator, Sequence
from typing import Any

from probes.evidence import Duplicates, SourceId
from probes.evidence.objects import Ask
from probes.kube import tags
from probes.kube.extensions import ApiService, Crd, ServiceReference, Webhook, WebhookConfiguration
from probes.model import Listed
from probes.state.backends import WebhookBackend, backend_of, is_new, servers_of
from probes.state.calls import RealCalls, calls_to
from probes.state.cluster import Cluster
from probes.state.controller import Controller
from probes.state.subject import Doubt, SubjectState, Witness, gaps_of, lost, subject_fields
from probes.state.work import Pending, deletion_of
from probes.text import clean

_CRDS = (("api", "customresourcedefinitions.apiextensions.k8s.io"),)
_APIS = (("api", "apiservices.apiregistration.k8s.io"),)


class WholeCluster(SubjectState, frozen=True, kw_only=True):
    identity: str
    known_as: str  # the identity that was first seen under its name


class Extension(SubjectState, frozen=True, kw_only=True):
    """A subject that the API server reaches through a Service."""

    servers: tuple[Controller, ...] = ()


class AdmissionWebhook(Extension, frozen=True, kw_only=True):
    configuration: WebhookConfiguration
    webhook: Webhook
    backend: WebhookBackend
    calls: RealCalls
    is_in_use: bool


class Definition(Extension, frozen=True, kw_only=True):
    crd: Crd
    backend: WebhookBackend | None  # of its conversion
    orphans: tuple[Pending, ...]  # deletions that no running controller would finish


class AggregatedApi(Extension, frozen=True, kw_only=True):
    api: ApiService


class RevisedWorkload(SubjectState, frozen=True, kw_only=True):
    duplicates: Duplicates


def whole_cluster(cluster: Cluster, known_as: str) -> WholeCluster:
    shared = (source for source in cluster.freshness.gaps if source[0] == "api" or not source[1])
    fields = subject_fields(cluster, Listed("cluster", None, cluster.evidence.cluster, ()))
    fields["gaps"] = tuple(dict.fromkeys([*cluster.evidence.gaps, *gaps_of(cluster, shared)]))
    return WholeCluster(
        **fields,
        witnesses=(Witness("api", "Its API server responds."),),
        identity=clean(cluster.evidence.identity, 64),
        known_as=known_as,
    )


def extensions_of(cluster: Cluster, controllers: Sequence[Controller]) -> Iterator[SubjectState]:
    evidence = cluster.evidence
    for configuration in evidence.webhook_configurations:
        yield from (_webhook(cluster, configuration, webhook, controllers) for webhook in configuration.webhooks)
    held = {(each.progress.resource, each.objects.finalizer) for owner in controllers for each in owner.deletions}
    yield from (_definition(cluster, crd, controllers, held) for crd in evidence.crds)
    yield from (_aggregated(cluster, api, controllers) for api in evidence.apiservices)
    for found in evidence.duplicates:
        name = f"{found.owner}:{found.owner_kind.lower()}"
        fields = subject_fields(
            cluster, Listed("workload", found.namespace, name, (("api", "controllerrevisions.apps"),))
        )
        yield RevisedWorkload(**fields, duplicates=found, unproven="Only its revisions are watched.")


def _webhook(
    cluster: Cluster, configuration: WebhookConfiguration, webhook: Webhook, controllers: Sequence[Controller]
) -> AdmissionWebhook:
    listed_by = (("api", configuration.resource),)
    listing, client = Listed("webhook", None, configuration.subject_name(webhook), listed_by), webhook.client_config
    calls, is_in_use = calls_to(cluster, configuration, webhook), cluster.is_in_use(webhook)
    has_failed = calls.failing or (calls.counted and calls.counted.failed)
    backend = backend_of(cluster, client, configuration.metadata, controllers, 0 if has_failed else calls.succeeded_at)
    thresholds, seen, witnesses, doubts = cluster.config.thresholds, backend.seen, [], []
    if not webhook.rules or not (is_in_use or seen.call):
        why = "Its rules name nothing that the cluster serves" if webhook.rules else "It has no rules"
        doubts.append(Doubt("never-called", f"{why}, so nothing calls it."))
    if backend.fault or (calls.failing and cluster.now - calls.failing.proof.at < thresholds.silent_watch):
        doubts.append(Doubt("calls-fail", "Its last call failed."))
    if calls.counted and calls.counted.failed and calls.counted.at > cluster.lately:
        doubts.append(Doubt("calls-fail", "Some of the API server's latest calls to it failed."))
    if seen.call and not seen.call.error:
        responds = "It responds, with a valid certificate." if seen.handshake else "It responds."
        witnesses.append(Witness("probe", responds + " No request matches its rules now." * (not is_in_use)))
    elif cluster.now - calls.succeeded_at <= thresholds.proof_age:
        witnesses.append(Witness("admission", "The API server's latest calls to it succeeded."))
    fields = subject_fields(cluster, listing, configuration.metadata.labels, client.namespace)
    fields |= _behind(cluster, listed_by, backend)
    fields["sources"] += (("admission", ""), ("failed-calls", ""))
    return AdmissionWebhook(
        **fields,
        witnesses=tuple(witnesses),
        doubts=(*doubts, *lost(cluster, fields["sources"])),
        starting="It was just installed, and its pod is starting." if is_in_use and backend.is_being_installed else "",
        unproven="No problem was found, but no recent call shows that it responds.",
        tags=(*tags.of(configuration), *_tags(client.service, backend.servers)),
        service=client.service,
        is_safeguard_off=webhook.failure_policy == "Ignore",
        configuration=configuration,
        webhook=webhook,
        calls=calls,
        is_in_use=is_in_use,
    )


def _definition(
    cluster: Cluster, crd: Crd, controllers: Sequence[Controller], held: set[tuple[str, str]]
) -> Definition:
    name, client, progress = crd.metadata.name, crd.converter, cluster.evidence.progress.get(crd.metadata.name)
    listing = Listed("crd", None, name, _CRDS)
    fields = subject_fields(cluster, listing, crd.metadata.labels, client.namespace if client else None)
    fields |= {"tags": (tags.kind(name),), "backend": None}
    if client and crd.has_many_versions:
        backend = backend_of(cluster, client, crd.metadata, controllers)
        fields |= _behind(cluster, (*_CRDS, ("list", name)), backend)
        fields["tags"] += _tags(client.service, backend.servers)
        if backend.seen.is_broken or not backend.seen.call or cluster.evidence.is_unreadable(crd):
            summary = "It is served, but its conversion webhook has not been seen to work."  # a good list proves little
            fields["doubts"] = (Doubt("conversion-unproven", summary),)
        else:
            fields["doubts"] = tuple(lost(cluster, fields["sources"]))
    deletions = (each for each in (progress.waiting if progress else ()) if each.ask == Ask.DELETION)
    return Definition(
        **fields,
        witnesses=(Witness("api", "It is served."),),
        starting="" if crd.status.holds("Established") else "It is new.",
        is_safeguard_off=not client,
        crd=crd,
        orphans=tuple(
            deletion_of(None, progress, each) for each in deletions if progress and (name, each.finalizer) not in held
        ),
    )


def _aggregated(cluster: Cluster, api: ApiService, controllers: Sequence[Controller]) -> AggregatedApi:
    service, is_available = api.spec.service, api.status.holds("Available")
    servers, listing = servers_of(cluster, service, controllers), Listed("apiservice", None, api.metadata.name, _APIS)
    is_starting = not is_available and (is_new(cluster, api.metadata, servers) or not api.status.condition("Available"))
    return AggregatedApi(
        **subject_fields(cluster, listing, api.metadata.labels, service.namespace if service else None),
        witnesses=(Witness("api", "It responds to the API server."),) if is_available else (),
        starting="It does not answer yet." if is_starting else "",
        unproven="It does not answer.",
        tags=(*tags.of(api), *_tags(service, servers)),
        service=service,
        servers=servers,
        api=api,
    )


def _behind(cluster: Cluster, own: Sequence[SourceId], backend: WebhookBackend) -> dict[str, Any]:
    """As fields of a subject."""
    sources = (*own, *backend.sources)
    gaps = gaps_of(cluster, sources, *backend.seen.gaps)
    return {"sources": sources, "gaps": gaps, "backend": backend, "servers": backend.servers}


def _tags(service: ServiceReference | None, servers: Sequence[Controller]) -> tuple[str, ...]:
    return (*([tags.service(service.key)] if service else []), *(tag for server in servers for tag in server.tags))
