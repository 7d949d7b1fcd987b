"""Webhooks that cannot be called, and certificates whose renewal is late."""

from collections.abc import Iterator
from dataclasses import replace

from probes.checks.answers import Answers, CannotTell, Check, Confidence, Firing, check, critical_if
from probes.model import Proof, Role, Seat
from probes.state.backends import Fault, Trouble
from probes.state.extensions import AdmissionWebhook, Definition
from probes.text import clean, iso, some

# Issuers renew with at least this share of a lifetime left: CloudNativePG at 7 days of 90, Knative 14 hours of 7 days.
LAST_SHARE = 1 / 14
LAST_HOURS = 12 * 3600  # ECK and OLM renew a day ahead, however long the lifetime

server_stuck = Check(
    "webhook-server-stuck",
    "A webhook's server is frozen, or still serves the certificate from before the `caBundle` was renewed.",
    Role.CAUSE,
    seat=Seat.CONTAINER,
)


@check(
    "webhook-unreachable",
    "The API server cannot connect to an admission webhook.",
    AdmissionWebhook,
    blocks=True,
    is_outage=True,
)
def unreachable(subject: AdmissionWebhook) -> Answers:
    backend = subject.backend
    is_unknown = not backend.fault and backend.seen.ready_endpoints is None and not backend.seen.call
    if subject.webhook.rules and (is_unknown or (backend.is_being_installed and subject.is_in_use)):
        yield CannotTell()
    else:
        yield from _broken(subject, Trouble.UNREACHABLE, unreachable)


@check(
    "webhook-orphaned",
    "An admission webhook calls a Service that does not exist.",
    AdmissionWebhook,
    blocks=True,
    is_outage=True,
    seat=Seat.CLUSTER,
)
def orphaned(subject: AdmissionWebhook) -> Answers:
    cluster = subject.cluster
    age = cluster.now - cluster.evidence.local(subject.configuration.metadata.creation_timestamp)
    # The hold is for an install, which may bring the Service a moment late. Two looks cannot wait it out.
    is_settled = cluster.evidence.is_sample and age > cluster.config.thresholds.startup_grace
    for found in _broken(subject, Trouble.NO_SERVICE, orphaned):
        yield replace(found, hold=cluster.config.interval / 2) if is_settled else found


@check(
    "webhook-certificate",
    "A webhook's certificate has expired or soon will, or does not match the `caBundle` or the Service's name.",
    AdmissionWebhook,
    Definition,
    needs=("certificate",),
    blocks=True,
    is_outage=True,
)
def certificate(subject: AdmissionWebhook | Definition) -> Answers:
    if not (backend := subject.backend):
        return
    if (backend.fault and backend.fault.trouble == Trouble.UNREACHABLE) or not (
        backend.fault or backend.seen.handshake
    ):
        yield CannotTell()
    if isinstance(subject, AdmissionWebhook):
        yield from _broken(subject, Trouble.CERTIFICATE, certificate)
    if expires_at := backend.seen.expires_at:
        now, lifetime = subject.cluster.now, expires_at - (backend.seen.issued_at or 0)
        if expires_at - now < min(subject.cluster.config.thresholds.certificate_expiry, LAST_SHARE * lifetime):
            text = f"certificate of {backend.client.address} expires at {iso(expires_at)}"
            yield Firing(
                about="expiry",
                severity="warning" if expires_at - now < LAST_HOURS else "info",
                since=now,
                hold=0,
                summary=f"The {text}.",
                proof=(Proof("certificate", now, f"the {text}"),),
                shares=backend.shares,
            )


def guarded(subject: AdmissionWebhook) -> str:
    def in_words(groups: list[str], resource: str) -> str:
        if resource.partition("/")[0] != "*":
            return resource.removesuffix("/*")
        return (
            "any resource"
            if "*" in groups
            else f"any resource of {some(group or 'the core group' for group in groups)}"
        )

    return clean(
        some(in_words(rule.api_groups, name) for rule in subject.webhook.rules for name in rule.resources), 200
    )


def effect_of_failure(subject: AdmissionWebhook) -> str:
    webhook, counted = subject.webhook, subject.calls.counted
    writes = f"{'Some writes' if webhook.match_conditions else 'Writes'} to {guarded(subject)}"
    if webhook.failure_policy == "Fail":
        return f"{writes} are rejected"
    call = subject.backend.seen.call
    if (counted and counted.slow_since) or (call and call.error and subject.backend.seen.silent_since):
        return f"{writes} wait for the webhook, and are then admitted unchecked"
    return f"{writes} are admitted unchecked"


def stuck_server(fault: Fault | None) -> tuple[Firing, ...]:
    if not (fault and fault.stuck):
        return ()
    server, container, since, is_proven = fault.stuck
    if fault.trouble == Trouble.CERTIFICATE:
        about, summary = "certificate", "still serves the certificate that it had before the caBundle was renewed"
        proof = Proof(
            "api",
            since,
            f"the caBundle holds a newer CA certificate; the container started at {iso(container.started_at)}",
        )
    else:
        about, summary = "frozen", "is frozen: it accepts connections but never responds"
        proof = Proof("probe", since, "it does not respond through a port-forward either, which no firewall blocks")
    summary = f"The webhook server in {container.pod_name} {summary}."
    found = Firing(about=about, container=container, since=since, summary=summary, proof=(proof,))
    return (replace(found, check=server_stuck, subject=server, seat=None if is_proven else Seat.UNKNOWN),)


def _broken(subject: AdmissionWebhook, trouble: Trouble, asked: Check) -> Iterator[Firing]:
    webhook, fault = subject.webhook, subject.backend.fault
    if not (webhook.rules and fault and fault.trouble == trouble):
        return
    is_proven = fault.is_proven(subject.hold(asked.id, asked.hold))
    found = Firing(
        severity=critical_if(webhook.failure_policy == "Fail"),
        since=fault.since,
        confidence=Confidence.RESIDUAL if fault.is_masked else Confidence.sure_if(is_proven),
        summary=f"{effect_of_failure(subject)}: {fault.reason}."
        + " Its matchConditions decide which." * bool(webhook.match_conditions),
        proof=(fault.proof,),
        shares=subject.backend.shares,
    )
    if fault.is_masked and trouble == Trouble.UNREACHABLE:
        summary = (
            f"Writes to {guarded(subject)} pass only while the API server's connection stays open: {fault.reason}."
        )
        found = replace(found, severity="warning", confidence=Confidence.SURE, summary=summary)
    if not subject.is_in_use:
        summary = f"No request matches the webhook now, but a call would fail: {fault.reason}."
        yield replace(found, about="unused", severity="info", summary=summary)
    else:
        servers = subject.servers if trouble == Trouble.UNREACHABLE else ()
        if (injector := subject.backend.injector) and injector not in subject.servers:
            state = "" if any(pod.is_up for pod in injector.pods) else ", which is not running"
            written = f"Its caBundle is written by {injector.namespace}/{injector.name}{state}."
            found, servers = replace(found, summary=f"{found.summary} {written}"), (injector,)
        yield replace(found, causes=stuck_server(fault), waits_for=tuple(server.id for server in servers))
