"""What stands behind the address of an admission or conversion webhook, and what is wrong with it."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct

from probes.evidence import Attempt, Backend, SourceId
from probes.kube import tags
from probes.kube.extensions import ClientConfig, ServiceReference
from probes.kube.objects import FieldManager, Metadata
from probes.model import Proof
from probes.state import slack
from probes.state.calls import connection_used_at
from probes.state.cluster import Cluster
from probes.state.containers import Container
from probes.state.controller import Controller
from probes.state.names import has_words_of

IDLE_CONNECTION = 90  # seconds for which the API server keeps an unused connection to a webhook open
ONE_INSTALL = 30  # seconds by which a release's pods may come before its webhook's registration


class Trouble(Enum):
    NO_SERVICE = auto()
    UNREACHABLE = auto()
    CERTIFICATE = auto()


class Stuck(NamedTuple):
    """A process that is frozen, or holds a certificate which has been replaced."""

    server: Controller
    container: Container
    since: float
    is_proven: bool = True  # that a new container would do better


class Fault(Struct, frozen=True):
    trouble: Trouble
    reason: str
    proof: Proof
    since: float
    attempt: Attempt | None = None  # the probe that shows it, unless the API does
    stuck: Stuck | None = None
    is_masked: bool = False  # real calls succeed, perhaps only on a connection that was opened before
    is_disputed: bool = False  # the latest real calls succeeded, and the next sample will tell if they still do

    def is_proven(self, hold: float) -> bool:
        return not self.attempt or (self.attempt.has_failed_for(slack.PROVEN_SHARE * hold) and not self.is_disputed)


class WebhookBackend(Struct, frozen=True, kw_only=True):
    client: ClientConfig
    seen: Backend
    servers: tuple[Controller, ...]
    sources: tuple[SourceId, ...]
    shares: tuple[str, ...]
    fault: Fault | None
    injector: Controller | None  # the one that writes its caBundle, while its certificate is rejected
    is_being_installed: bool  # a release registers its webhook at once, and its pod comes up some moments later


def backend_of(
    cluster: Cluster, client: ClientConfig, owner: Metadata, controllers: Sequence[Controller], called_at: float = 0
) -> WebhookBackend:
    """`owner` registers the webhook; `called_at` is when the API server last called it with success."""
    servers, service = servers_of(cluster, client.service, controllers), client.service
    fault = _fault(cluster, client, owner, servers, called_at, controllers)
    sources = [("probe", client.key), ("certificate", client.key)]
    return WebhookBackend(
        client=client,
        seen=cluster.evidence.backend(client),
        servers=servers,
        sources=(*sources, ("api", "services"), ("endpoints", client.key)) if service else tuple(sources),
        shares=shares_of(cluster, service) if service else (tags.service(client.address),),
        fault=fault,
        injector=_injector(owner.managed_fields, servers, controllers)
        if fault and fault.trouble == Trouble.CERTIFICATE
        else None,
        is_being_installed=bool(fault and fault.trouble == Trouble.UNREACHABLE) and is_new(cluster, owner, servers),
    )


def servers_of(
    cluster: Cluster, reference: ServiceReference | None, controllers: Sequence[Controller]
) -> tuple[Controller, ...]:
    service = cluster.evidence.services.get(reference.key) if reference else None
    return tuple(each for each in controllers if each.workload.is_selected_by(service)) if service else ()


def shares_of(cluster: Cluster, service: ServiceReference) -> tuple[str, ...]:
    """A namespace that is deleted takes all its Services along."""
    evidence = cluster.evidence
    is_gone = bool(evidence.namespaces) and service.namespace not in evidence.namespaces
    if is_gone or service.namespace in evidence.terminating:
        return tags.service(service.key), tags.namespace(service.namespace)
    return (tags.service(service.key),)


def is_new(cluster: Cluster, owner: Metadata, servers: Sequence[Controller]) -> bool:
    """It was just registered, and the pods that came with it are still on their way."""
    registered_at = cluster.evidence.local(owner.creation_timestamp)
    pods = [pod for server in servers if server.workload.wanted for pod in server.pods]
    if not pods or cluster.now - registered_at >= cluster.config.thresholds.startup_grace:
        return False
    return all(
        pod.container.created_at > registered_at - ONE_INSTALL
        and not (pod.has_failed or pod.container.status.restart_count)
        and not (pod.container.ready and pod.container.past_startup)
        for pod in pods
    )


def _fault(
    cluster: Cluster,
    client: ClientConfig,
    owner: Metadata,
    servers: Sequence[Controller],
    called_at: float,
    controllers: Sequence[Controller],
) -> Fault | None:
    seen, service, now = cluster.evidence.backend(client), client.service, cluster.now

    def has_failed(probe: Attempt) -> bool:
        """Unless the API server's own calls go on succeeding. A sample holds the calls of the interval before it."""
        refuted_after = max(
            (probe.failing_since or 0) + cluster.config.max_age, now - cluster.config.thresholds.proof_age
        )
        return bool(probe.failing_since) and called_at <= refuted_after

    if service and cluster.evidence.services.get(service.key, "not known") is None:
        proof = Proof("api", now, f"there is no Service {service.key}")
        return Fault(Trouble.NO_SERVICE, f"its Service {service.key} does not exist", proof, now)
    frozen = next(_frozen(servers, seen), None)
    if seen.ready_endpoints == 0:
        since = _without_endpoints_since(cluster, owner, servers, seen)
        proof = Proof("api", since, f"the Service {client.address} has no ready endpoint")
        # Without a pod to match, the selector may be all that changed.
        used_at = connection_used_at(cluster, client)
        still_runs = not servers or any(container.started_at < used_at for _, container in _running(servers))
        is_masked = still_runs and not frozen and now - used_at < IDLE_CONNECTION
        reason = f"the Service {client.address} has no ready endpoints"
        return Fault(Trouble.UNREACHABLE, reason, proof, since, None, frozen, is_masked)
    if (call := seen.call) and has_failed(call):
        reason = f"{client.address} does not answer{' the API server' if service else ''}"
        since, proof = call.failing_since or now, Proof("probe", call.at, call.error)
        is_disputed = called_at > max(since, now - cluster.config.interval - slack.IN_FLIGHT)
        return Fault(Trouble.UNREACHABLE, reason, proof, since, call, frozen, is_disputed=is_disputed)
    if (shake := seen.handshake) and shake.failing_since:
        last_write = max(owner.managed_fields, key=lambda write: cluster.evidence.local(write.time), default=None)
        is_injected = bool(last_write and _named_for([last_write], controllers))
        outdated = next(_outdated(servers, seen, cluster.evidence.local(owner.edited), is_injected), None)
        reason, proof = f"its certificate is rejected ({shake.error})", Proof("certificate", shake.at, shake.error)
        return Fault(Trouble.CERTIFICATE, reason, proof, shake.failing_since, shake, outdated, not has_failed(shake))
    return None


def _injector(
    writes: Sequence[FieldManager], servers: Sequence[Controller], controllers: Sequence[Controller]
) -> Controller | None:
    """A name may fit several. To blame the wrong one would fold its own outage into this one."""
    writers, named = {write.manager for write in writes}, _named_for(writes, controllers)
    likeliest = [each for each in named if each.name in writers] or named
    if len(likeliest) > 1:
        likeliest = [each for each in likeliest if each in servers]
    return likeliest[0] if likeliest else None


def _named_for(writes: Sequence[FieldManager], controllers: Sequence[Controller]) -> list[Controller]:
    return [each for each in controllers if any(has_words_of(each.name, write.manager) for write in writes)]


def _without_endpoints_since(cluster: Cluster, owner: Metadata, servers: Sequence[Controller], seen: Backend) -> float:
    pods = [pod for server in servers for pod in server.pods]
    if any(pod.container.ready for pod in pods):
        return cluster.now  # the endpoints may only be lagging
    last_down = max((pod.down_since for pod in pods), default=cluster.now)
    return max(
        cluster.evidence.local(owner.creation_timestamp), min(last_down, seen.endpoints_written_at or cluster.now)
    )


def _frozen(servers: Sequence[Controller], seen: Backend) -> Iterator[Stuck]:
    for server, container in _running(servers):
        since = seen.silent_since.get(container.pod_name, 0)
        # A server may open its port long before it is ready to answer.
        has_answered = seen.answered_at.get(container.pod_name, 0) > container.started_at
        if since > container.started_at and (has_answered or not (container.young or container.waits)):
            yield Stuck(server, container, since)


def _outdated(servers: Sequence[Controller], seen: Backend, written_at: float, is_injected: bool) -> Iterator[Stuck]:
    """An injector copies from the Secret that a new container would mount. A person may have pasted anything."""
    renewed_at = min(written_at, seen.first_seen or written_at)  # a later write left the bundle as it was
    for server, container in _running(servers):
        if container.pod_name in seen.outdated_pods and renewed_at >= container.started_at:
            yield Stuck(server, container, renewed_at, is_injected)


def _running(servers: Sequence[Controller]) -> Iterator[tuple[Controller, Container]]:
    return ((server, each) for server in servers for each in server.containers if each.running and not each.leaving)
