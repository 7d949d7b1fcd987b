"""webhook-server-stuck: the proof that a new container would cure a webhook."""

from collections.abc import Iterator, Sequence

from probes.checks.context.container import Run
from probes.checks.context.controller import Controller
from probes.evidence import Backend
from probes.model import Finding, Proof, Restart
from probes.text import iso


def frozen(servers: Sequence[Controller], backend: Backend) -> Iterator[Finding]:
    for server, run in _runs(servers):
        since = backend.silent_since.get(run.name)
        # A server may open its port long before it is ready to answer.
        had_started = backend.answered_at.get(run.name, 0) > run.started_at or not (run.young or run.waits())
        if since and since > run.started_at and had_started:
            yield _finding(
                server,
                run,
                about="frozen",
                summary=f"The webhook server in {run.name} is frozen: it accepts connections, and answers none.",
                proof=Proof("probe", since, "it is silent through a port-forward too, which no firewall blocks"),
                reason="The way to its pod is open; only the process does not answer.",
            )


def outdated(servers: Sequence[Controller], backend: Backend, registered_at: float) -> Iterator[Finding]:
    """`registered_at` is when the object that holds the caBundle was last written."""
    registered_at = min(registered_at, backend.first_seen or registered_at)  # a later write left the bundle as it was
    for server, run in _runs(servers):
        if run.name in backend.outdated_pods and registered_at >= run.started_at:
            started = f"the container started at {iso(run.started_at)}"
            yield _finding(
                server,
                run,
                about="certificate",
                summary=f"{run.name} still serves the certificate that it had before the caBundle was renewed.",
                proof=Proof("api", registered_at, f"the caBundle holds a newer authority; {started}"),
                reason="The caBundle was renewed after this container started; a new one loads the new certificate.",
            )


def _runs(servers: Sequence[Controller]) -> Iterator[tuple[Controller, Run]]:
    return ((server, run) for server in servers for run in server.runs if run.running and not run.leaving)


def _finding(server: Controller, run: Run, about: str, summary: str, proof: Proof, reason: str) -> Finding:
    return server.finding(
        "webhook-server-stuck",
        run,
        about=about,
        since=proof.at,
        summary=summary,
        proof=(proof,),
        steps=(server.restart(run),),
        restart=Restart.HELPS,
        restart_reason=reason,
    )
