"""What is wrong behind the address of an admission or conversion webhook, if anything."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import structs

from probes.checks.context import stuck_server
from probes.checks.context.cluster import ClusterContext
from probes.checks.context.controller import Controller
from probes.checks.workload import down_since, has_failed
from probes.kube.extensions import ClientConfig, ServiceReference
from probes.kube.objects import ManagedMetadata
from probes.model import Finding, Proof, Step
from probes.text import iso

# Issuers renew with at least this share of a lifetime left: CloudNativePG at 7 days of 90, Knative 14 hours of 7 days.
LAST_SHARE = 1 / 14


@dataclass(frozen=True)
class Fault:
    check: Literal["webhook-orphaned", "webhook-unreachable", "webhook-certificate"]
    reason: str
    proof: Proof
    since: float
    steps: tuple[Step, ...]
    servers: tuple[Controller, ...] = ()
    proven: bool = True
    stuck: Finding | None = None  # on the controller that serves it, where a restart would cure it

    def explain(self, symptom: Finding) -> tuple[Finding, ...]:
        if not self.stuck:
            return (symptom,)
        cure = {"steps": self.stuck.steps, "restart": self.stuck.restart, "restart_reason": self.stuck.restart_reason}
        return structs.replace(symptom, caused_by=(self.stuck.id,), **cure), self.stuck

    @property
    def waits_for(self) -> tuple[str, ...]:
        return tuple(server.id for server in self.servers)

    def is_part_of_install(self, cluster: ClusterContext, created_at: float) -> bool:
        """A release registers its webhook at once, and its pod comes up some moments later."""
        containers = [container for server in self.servers for container in server.containers]
        coming_up = bool(containers) and all(server.workload.wanted for server in self.servers)
        undisturbed = not any(container.status.restart_count or has_failed(container) for container in containers)
        fresh = cluster.now - created_at < cluster.thresholds.startup_grace
        new = all(
            container.created_at > created_at - 30 and not (container.ready and container.past_startup)
            for container in containers
        )
        return fresh and coming_up and undisturbed and new


def servers_of(
    cluster: ClusterContext, reference: ServiceReference | None, controllers: Sequence[Controller]
) -> tuple[Controller, ...]:
    service = cluster.evidence.services.get(reference.key) if reference else None
    return tuple(controller for controller in controllers if service and controller.workload.is_selected_by(service))


def serves_only_webhooks(controller: Controller) -> bool:
    """A webhook that answers says nothing of a controller that also reconciles."""
    evidence = controller.cluster.evidence
    if controller.seen.leases or controller.seen.may_own:
        return False
    clients = [
        hook.client_config for configuration in evidence.webhook_configurations for hook in configuration.webhooks
    ]
    clients += filter(None, (crd.converter for crd in evidence.crds))
    calls = [evidence.backend(c).call for c in clients if servers_of(controller.cluster, c.service, [controller])]
    return any(call and not call.error for call in calls)


def fault_of(
    cluster: ClusterContext,
    client: ClientConfig,
    controllers: Sequence[Controller],
    hold: float,
    owner: ManagedMetadata,
) -> Fault | None:
    """`owner` is of the object that registers the webhook."""
    created_at = cluster.evidence.local(owner.creation_timestamp)
    backend, service, now = cluster.evidence.backend(client), client.service, cluster.now
    if service and service.key in cluster.evidence.services and cluster.evidence.services[service.key] is None:
        proof = Proof("api", now, f"there is no Service {service.key}")
        return Fault("webhook-orphaned", f"its Service {service.key} does not exist", proof, now, ())
    servers = servers_of(cluster, service, controllers)
    frozen = next(stuck_server.frozen(servers, backend), None)
    look = []
    if service:
        selector = f"kubernetes.io/service-name={service.name}"
        look = [
            Step(
                "See what stands behind its Service.",
                cluster.kubectl("-n", service.namespace, "get", "endpointslices", "-l", selector),
            )
        ]
    if backend.ready_endpoints == 0:
        containers = [container for server in servers for container in server.containers]
        since = now  # beside a Ready pod, the endpoints may only be lagging
        if not any(container.ready for container in containers):
            since = max(
                created_at, min(max(map(down_since, containers), default=now), backend.endpoints_written_at or now)
            )
        proof = Proof("api", since, f"the Service {client.address} has no ready endpoint")
        return Fault(
            "webhook-unreachable",
            "no ready pod stands behind its Service",
            proof,
            since,
            tuple(look),
            servers,
            stuck=frozen,
        )
    if (call := backend.call) and call.failing_since:
        firewall = Step("If its pods listen, check that firewalls and NetworkPolicies let the API server reach them.")
        reason = f"{client.address} does not answer" + " the API server" * bool(service)
        proof, repeated = Proof("probe", call.at, call.error), call.has_failed_for(hold / 2)
        return Fault(
            "webhook-unreachable", reason, proof, call.failing_since, (*look, firewall), servers, repeated, frozen
        )
    if (handshake := backend.handshake) and handshake.failing_since:
        renew = Step("Issue a certificate for the Service's name, and put its authority in the caBundle.")
        reason = f"its certificate is refused ({handshake.error})"
        proof, repeated = Proof("certificate", handshake.at, handshake.error), handshake.has_failed_for(hold / 2)
        outdated = next(stuck_server.outdated(servers, backend, cluster.evidence.local(owner.edited)), None)
        return Fault("webhook-certificate", reason, proof, handshake.failing_since, (renew,), (), repeated, outdated)
    return None


def expiry_of(cluster: ClusterContext, client: ClientConfig) -> Proof | None:
    backend = cluster.evidence.backend(client)
    if not (expires_at := backend.expires_at):
        return None
    lifetime = expires_at - (backend.issued_at or 0)
    if expires_at - cluster.now < min(cluster.thresholds.certificate_expiry, LAST_SHARE * lifetime):
        return Proof("certificate", cluster.now, f"the certificate of {client.address} expires at {iso(expires_at)}")
    return None
