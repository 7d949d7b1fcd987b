"""Admission webhooks that answer our probes, and fail or hold up real calls, or would do harm if they broke."""

from probes.checks.answers import Answers, CannotTell, Confidence, Firing, check, critical_if
from probes.checks.webhooks import effect_of_failure, guarded
from probes.kube.admission import Write, is_called
from probes.model import Proof
from probes.state import slack
from probes.state.extensions import AdmissionWebhook
from probes.text import some

SLOW_TIMEOUT = 15  # seconds; a leader loses its Lease if a renewal takes longer
_SYSTEM, _RBAC = "kube-system", "rbac.authorization.k8s.io"
_NEEDED_TO_RECOVER = (
    *(Write(resource=resource, namespace=_SYSTEM) for resource in ("pods", "configmaps", "secrets")),
    *(Write(group="apps", resource=resource, namespace=_SYSTEM) for resource in ("deployments", "daemonsets")),
    *(Write(group=_RBAC, resource=resource, namespace=_SYSTEM) for resource in ("roles", "rolebindings")),
    *(Write(group=_RBAC, resource=resource) for resource in ("clusterroles", "clusterrolebindings")),
    Write(resource="nodes"),
    Write(group="apiextensions.k8s.io", resource="customresourcedefinitions"),
    Write(group="apiregistration.k8s.io", resource="apiservices"),
    Write(group="coordination.k8s.io", resource="leases", namespace=_SYSTEM, operation="UPDATE"),
)


@check(
    "webhook-failing",
    "An admission webhook is reachable, but the API server's calls to it fail.",
    AdmissionWebhook,
    blocks=True,
    is_outage=True,
)
def failing(subject: AdmissionWebhook) -> Answers:
    calls, found = subject.calls, subject.calls.failing
    if subject.backend.fault or (found and (not subject.is_in_use or _has_broken_namesake(subject))):
        return
    if not found:
        if not calls.counted and ("admission", "") not in subject.cluster.freshness.unread:
            yield CannotTell(since=calls.changed_at)  # a new watch has seen no call yet
        return
    is_proven = found.proof.at - found.since >= slack.PROVEN_SHARE * subject.hold(failing.id, failing.hold)
    if is_proven or found.proof.at >= subject.cluster.lately:
        yield Firing(
            about=subject.webhook.name,
            severity=critical_if(subject.webhook.failure_policy == "Fail"),
            since=found.since,
            confidence=Confidence.sure_if(is_proven),
            summary=f"{effect_of_failure(subject)}: the webhook is reachable, but the API server's calls to it fail.",
            proof=(found.proof,),
            waits_for=tuple(server.id for server in subject.servers),
            shares=subject.backend.shares,
        )


@check(
    "webhook-slow",
    "An admission webhook delays the writes that it checks.",
    AdmissionWebhook,
    hold=120,
    needs=("admission",),
)
def slow(subject: AdmissionWebhook) -> Answers:
    config, webhook, calls = subject.cluster.config, subject.webhook, subject.calls.counted
    if not calls:
        yield CannotTell(since=subject.calls.changed_at)
        return
    # The last of the calls to its old pods may take the whole timeout to end.
    is_current = calls.at > subject.calls.changed_at + webhook.timeout_seconds + config.interval
    is_rejected_anyway = calls.failing_since and webhook.failure_policy == "Fail"
    if not (calls.slow_since and is_current) or is_rejected_anyway or _has_broken_namesake(subject):
        return
    times_out = calls.seconds >= slack.NEARLY_ALL * webhook.timeout_seconds  # some were cancelled a little earlier
    is_proven = calls.at - calls.slow_since >= slack.PROVEN_SHARE * subject.hold(slow.id, slow.hold)
    is_recent = subject.cluster.now - calls.at <= config.thresholds.silent_watch
    if (times_out or calls.seconds >= config.thresholds.slow_webhook) and (is_proven or is_recent):
        wait = f"until it times out after {webhook.timeout_seconds} s" if times_out else "for seconds"
        yield Firing(
            severity=critical_if(times_out),
            since=calls.slow_since,
            confidence=Confidence.sure_if(is_proven),
            summary=f"Writes to {guarded(subject)} wait on the webhook {wait}.",
            proof=(Proof("admission", calls.at, f"its last {calls.count} calls took {calls.seconds:.1f} s each"),),
            shares=subject.backend.shares,
        )


@check(
    "webhook-risky",
    "If this admission webhook went down, it would block writes that the cluster needs to recover.",
    AdmissionWebhook,
    hold=0,
    severity="info",
)
def risky(subject: AdmissionWebhook) -> Answers:
    webhook, namespaces, now = subject.webhook, subject.cluster.evidence.namespaces, subject.cluster.now
    rejects = webhook.failure_policy == "Fail"
    if not (rejects or webhook.timeout_seconds > SLOW_TIMEOUT):
        return
    vital = [write.resource for write in _NEEDED_TO_RECOVER if is_called(webhook, write, namespaces)]
    for server in subject.servers:
        labels = server.workload.spec.template.metadata.labels
        if is_called(webhook, Write(resource="pods", namespace=server.namespace, labels=labels), namespaces):
            vital.append("its own pods")
    if vital:
        policy = f"failurePolicy is {webhook.failure_policy} and timeoutSeconds is {webhook.timeout_seconds}"
        summary = (
            f"If the webhook goes down, it {'blocks' if rejects else 'delays'} writes that the cluster needs to recover"
        )
        yield Firing(since=now, summary=f"{summary}: {some(vital)}.", proof=(Proof("api", now, policy),))


def _has_broken_namesake(subject: AdmissionWebhook) -> bool:
    """Calls are counted by the webhook's name, which two configurations may share."""
    evidence = subject.cluster.evidence
    alike = (each for each in evidence.webhook_configurations if each.is_mutating == subject.configuration.is_mutating)
    namesakes = (other for each in alike for other in each.webhooks if other.name == subject.webhook.name)
    return not subject.backend.seen.is_broken and any(
        evidence.backend(each.client_config).is_broken for each in namesakes
    )
