"""The proof that a new container would cure a webhook."""

from collections.abc import Iterator, Sequence

from probes.catalogue import Check, Role
from probes.checks.context.container import Container
from probes.checks.context.controller import Controller
from probes.evidence import Backend
from probes.model import Finding, Proof, Restart
from probes.text import iso

WEBHOOK_SERVER_STUCK = Check(
    "webhook-server-stuck",
    "The process that serves a webhook is frozen, or still serves the certificate that it had before the `caBundle` "
    "was renewed.",
    Role.CAUSE,
)


def frozen(servers: Sequence[Controller], backend: Backend) -> Iterator[Finding]:
    for server, container in _containers(servers):
        since = backend.silent_since.get(container.pod_name)
        # A server may open its port long before it is ready to answer.
        had_started = backend.answered_at.get(container.pod_name, 0) > container.started_at or not (
            container.young or container.waits()
        )
        if since and since > container.started_at and had_started:
            yield _finding(
                server,
                container,
                about="frozen",
                summary=f"The webhook server in {container.pod_name} is frozen: "
                "it accepts connections, and answers none.",
                proof=Proof("probe", since, "it is silent through a port-forward too, which no firewall blocks"),
                reason="The way to its pod is open; only the process does not answer.",
            )


def outdated(servers: Sequence[Controller], backend: Backend, registered_at: float) -> Iterator[Finding]:
    """`registered_at` is when the object that holds the caBundle was last written."""
    registered_at = min(registered_at, backend.first_seen or registered_at)  # a later write left the bundle as it was
    for server, container in _containers(servers):
        if container.pod_name in backend.outdated_pods and registered_at >= container.started_at:
            started = f"the container started at {iso(container.started_at)}"
            yield _finding(
                server,
                container,
                about="certificate",
                summary=f"{container.pod_name} still serves the certificate "
                "that it had before the caBundle was renewed.",
                proof=Proof("api", registered_at, f"the caBundle holds a newer authority; {started}"),
                reason="The caBundle was renewed after this container started; a new one loads the new certificate.",
            )


def _containers(servers: Sequence[Controller]) -> Iterator[tuple[Controller, Container]]:
    return (
        (server, container)
        for server in servers
        for container in server.containers
        if container.running and not container.leaving
    )


def _finding(server: Controller, container: Container, about: str, summary: str, proof: Proof, reason: str) -> Finding:
    return server.finding(
        WEBHOOK_SERVER_STUCK,
        container,
        about=about,
        since=proof.at,
        summary=summary,
        proof=(proof,),
        steps=(server.restart(container),),
        restart=Restart.HELPS,
        restart_reason=reason,
    )
