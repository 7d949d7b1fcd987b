"""Admission webhooks: webhook-unreachable, webhook-orphaned, webhook-certificate and webhook-risky."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from probes.checks.context.backend import Fault, expiry_of, fault_of, servers_of
from probes.checks.context.cluster import ClusterContext
from probes.checks.context.controller import Controller
from probes.kube.admission import Write, is_called
from probes.kube.extensions import Webhook, WebhookConfiguration
from probes.model import Finding, Proof, Restart, Status, Step, Subject
from probes.text import clean, some

SLOW_TIMEOUT = 15
_SYSTEM, _RBAC = "kube-system", "rbac.authorization.k8s.io"
_NEEDED_TO_RECOVER = (
    *(Write(resource=resource, namespace=_SYSTEM) for resource in ("pods", "configmaps", "secrets")),
    *(Write(group="apps", resource=resource, namespace=_SYSTEM) for resource in ("deployments", "daemonsets")),
    *(Write(group=_RBAC, resource=resource, namespace=_SYSTEM) for resource in ("roles", "rolebindings")),
    *(Write(group=_RBAC, resource=resource) for resource in ("clusterroles", "clusterrolebindings")),
    Write(resource="nodes"),
    Write(group="apiextensions.k8s.io", resource="customresourcedefinitions"),
    Write(group="apiregistration.k8s.io", resource="apiservices"),
)
_LEASES = Write(group="coordination.k8s.io", resource="leases", namespace=_SYSTEM, operation="UPDATE")


def subjects(cluster: ClusterContext, controllers: Sequence[Controller]) -> Iterator[Subject]:
    for configuration in cluster.evidence.webhook_configurations:
        for webhook in configuration.webhooks:
            yield _subject(cluster, configuration, webhook, controllers)


def _subject(
    cluster: ClusterContext, configuration: WebhookConfiguration, webhook: Webhook, controllers: Sequence[Controller]
) -> Subject:
    name = configuration.subject_name(webhook)
    subject, client = cluster.id_of("webhook", name), webhook.client_config
    backend = cluster.evidence.backend(client)
    created_at = cluster.evidence.local(configuration.metadata.creation_timestamp)
    fault = fault_of(cluster, client, controllers, cluster.hold("webhook-unreachable"), configuration.metadata)
    findings = list(_risks(cluster, subject, webhook, controllers))
    status, summary = Status.UNVERIFIED, "Nothing wrong is seen, but no call has been tried."
    if not webhook.rules:
        summary = "It has no rules, so nothing calls it."
    elif not cluster.is_in_use(webhook):
        summary = "Its rules name nothing that the cluster serves, so nothing calls it."
        findings += [_dormant(cluster, subject, configuration, webhook, fault)] if fault else []
    elif fault and fault.is_part_of_install(cluster, created_at):
        status, summary = Status.STARTING, "It was just installed, and its pod is starting."
        findings += cluster.confirmed(subject, "webhook-unreachable")
    elif fault:
        findings += fault.explain(_broken(cluster, subject, configuration, webhook, fault))
        summary = "Its last call failed."
    elif not backend.call:
        findings += (
            found for found in cluster.confirmed(subject, "webhook-unreachable") if found.proof[0].source == "probe"
        )
    else:
        status, summary = Status.HEALTHY, "It answers" + ", with a valid certificate" * bool(backend.handshake) + "."
        findings += expiring(cluster, subject, expiry_of(cluster, client))
        findings += () if backend.handshake else cluster.confirmed(subject, "webhook-certificate")
    return Subject(
        cluster=cluster.evidence.cluster,
        kind="webhook",
        name=name,
        status=status,
        summary=summary,
        findings=tuple(findings),
        gaps=backend.gaps,
        labels=cluster.labels(client.namespace, configuration.metadata.labels),
        served_from=client.namespace,
        witnesses=("probe",) * (status == Status.HEALTHY),
    )


def _broken(
    cluster: ClusterContext, subject: str, configuration: WebhookConfiguration, webhook: Webhook, fault: Fault
) -> Finding:
    rejects = webhook.failure_policy == "Fail"
    guarded = clean(
        some(resource for rule in webhook.rules for resource in rule.resources).replace("*", "any resource"), 200
    )
    some_of = "Some writes" if webhook.match_conditions else "Writes"
    effect = f"{some_of} to {guarded} are rejected" if rejects else f"It is silently skipped for {guarded}"
    orphaned = fault.check == "webhook-orphaned"
    remove = Step(
        "If its operator was uninstalled, delete what it left behind."
        if orphaned
        else "If writes cannot wait, remove it for now; this turns its checks off.",
        cluster.kubectl("delete", configuration.kind.lower(), configuration.metadata.name),
    )
    return Finding(
        subject=subject,
        check=fault.check,
        severity="critical" if rejects else "warning",
        since=fault.since,
        summary=f"{effect}: {fault.reason}." + " Its matchConditions decide which." * bool(webhook.match_conditions),
        proof=(fault.proof,),
        steps=(*fault.steps, *[remove] * (rejects or orphaned)),
        restart=Restart.USELESS if orphaned else None,
        restart_reason="There is nothing to restart." * orphaned,
        waits_for=fault.waits_for,
        proven=fault.proven,
    )


def _dormant(
    cluster: ClusterContext, subject: str, configuration: WebhookConfiguration, webhook: Webhook, fault: Fault
) -> Finding:
    summary = f"Nothing calls it now, and a call would fail: {fault.reason}."
    broken = _broken(cluster, subject, configuration, webhook, fault)
    return structs.replace(broken, about="unused", severity="info", configured="info", summary=summary, waits_for=())


def expiring(cluster: ClusterContext, subject: str, expiry: Proof | None) -> Iterator[Finding]:
    if expiry:
        yield Finding(
            subject=subject,
            check="webhook-certificate",
            about="expiry",
            severity="warning",
            since=cluster.now,
            hold=0,
            summary=f"{expiry.text[0].upper()}{expiry.text[1:]}.",
            proof=(expiry,),
            steps=(Step("Renew it, or find out why its issuer has not."),),
        )


def _risks(
    cluster: ClusterContext, subject: str, webhook: Webhook, controllers: Sequence[Controller]
) -> Iterator[Finding]:
    namespaces, slow = cluster.evidence.namespaces, webhook.timeout_seconds > SLOW_TIMEOUT
    rejects = webhook.failure_policy == "Fail"
    if not (rejects or slow):
        return
    vital = [write.resource for write in (*_NEEDED_TO_RECOVER, _LEASES) if is_called(webhook, write, namespaces)]
    for server in servers_of(cluster, webhook.client_config.service, controllers):
        own_pod = Write(
            resource="pods", namespace=server.namespace, labels=server.workload.spec.template.metadata.labels
        )
        vital += ["its own pods"] * bool(is_called(webhook, own_pod, namespaces))
    if vital:
        policy = f"failurePolicy is {webhook.failure_policy} and timeoutSeconds is {webhook.timeout_seconds}"
        yield Finding(
            subject=subject,
            check="webhook-risky",
            severity="info",
            since=cluster.now,
            summary=f"If it goes down, it {'blocks' if rejects else 'stalls'} what the cluster needs to recover: "
            f"{some(vital)}.",
            proof=(Proof("api", cluster.now, policy),),
            steps=(
                Step(
                    "Leave out kube-system and its own namespace with a namespaceSelector, and keep its timeout short."
                ),
            ),
        )
