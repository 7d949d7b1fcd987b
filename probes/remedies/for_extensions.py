"""What to do about webhooks, CRDs, aggregated APIs, revisions and the cluster itself."""

from collections.abc import Iterator

from probes.checks.answers import Firing
from probes.checks.identity import changed
from probes.model import Step, Until
from probes.remedies.for_controllers import read_log, restart
from probes.remedies.removals import delete_apiservice
from probes.remedies.safeguards import ignore_failures, remove_webhook
from probes.remedies.steps import by_hand, kubectl_for, look
from probes.state.backends import Trouble, WebhookBackend
from probes.state.controller import Controller
from probes.state.extensions import AdmissionWebhook, AggregatedApi, Definition, RevisedWorkload, WholeCluster
from probes.state.subject import SubjectState


def broken_webhook(subject: AdmissionWebhook, found: Firing) -> Iterator[Step]:
    kubectl, which = kubectl_for(subject), (subject.configuration, subject.webhook, subject.id)
    is_orphan = bool(subject.backend.fault and subject.backend.fault.trouble == Trouble.NO_SERVICE)
    yield from _mend(subject, subject.backend)
    if is_orphan:
        yield by_hand("If its operator should be there, apply its release again.")
    if subject.webhook.failure_policy == "Fail":
        yield ignore_failures(kubectl, "If writes cannot wait, let them through unchecked for now.", *which)
    if is_orphan:
        yield remove_webhook(kubectl, "If its operator was uninstalled, delete what it left behind.", *which)


def bad_certificate(subject: AdmissionWebhook | Definition, found: Firing) -> Iterator[Step]:
    if isinstance(subject, AdmissionWebhook) and found.about != "expiry":
        yield from broken_webhook(subject, found)
    else:
        yield by_hand("Renew it, or find out why its issuer has not.")


def stuck_server(server: Controller, found: Firing) -> Iterator[Step]:
    """A restart that is proven to help replaces these."""
    yield by_hand("Check that the caBundle holds the CA certificate from the Secret that the pod mounts.")
    if found.container:
        yield restart(server, found.container, "If it does, restart the pod.")


def failing_calls(subject: AdmissionWebhook, found: Firing) -> Iterator[Step]:
    yield from [read_log(server, server.containers[0]) for server in subject.servers if server.containers][:1]
    yield by_hand("Check that its path and admissionReviewVersions fit the release that serves it.")


def slow_calls(subject: AdmissionWebhook, found: Firing) -> Iterator[Step]:
    yield from failing_calls(subject, found)
    yield by_hand("If writes cannot wait, lower its timeoutSeconds.")


def risky_webhook(subject: AdmissionWebhook, found: Firing) -> Iterator[Step]:
    yield by_hand("Leave out kube-system and its own namespace with a namespaceSelector, and keep its timeout short.")


def broken_conversion(subject: Definition, found: Firing) -> Iterator[Step]:
    if subject.backend:
        yield by_hand(f"Restore the conversion webhook at {subject.backend.client.address}.")
        yield from _mend(subject, subject.backend)


def unhealthy_crd(subject: Definition, found: Firing) -> Iterator[Step]:
    kubectl, metadata = kubectl_for(subject), subject.crd.metadata
    if metadata.deletion_timestamp:
        yield look("See which objects remain.", kubectl("get", metadata.name, "--all-namespaces"))
    else:
        yield look("See its conditions.", kubectl("describe", "crd", metadata.name))


def dead_api(subject: AggregatedApi, found: Firing) -> Iterator[Step]:
    kubectl, name = kubectl_for(subject), subject.api.metadata.name
    service = subject.service.key if subject.service else ""
    yield by_hand(f"Restore the Service {service}.", kubectl("describe", "apiservice", name))
    text = "If it was uninstalled, delete what it left behind."
    yield delete_apiservice(kubectl, text, name, (Until.REMOVED, subject.id))


def duplicate_revisions(subject: RevisedWorkload, found: Firing) -> Iterator[Step]:
    copies = subject.duplicates
    listing = kubectl_for(subject).within(copies.namespace)("get", "controllerrevisions", *copies.revisions[:20])
    yield by_hand("Fix or upgrade the controller that made them, so that it waits for all of its caches.")
    yield by_hand("Then delete the copies that neither its status nor its pods name.", listing)


def another_cluster(subject: WholeCluster, found: Firing) -> Iterator[Step]:
    entry = f'{{subject: "{subject.id}", check: {changed.id}, about: "{subject.identity}", reason: rebuilt}}'
    yield look("See where its context leads, and correct the kubeconfig.", kubectl_for(subject)("cluster-info"))
    yield by_hand(f"If the cluster was rebuilt, add this under accept in the configuration: {entry}")


def _mend(subject: SubjectState, backend: WebhookBackend) -> Iterator[Step]:
    fault, service = backend.fault, backend.client.service
    if fault and fault.trouble == Trouble.CERTIFICATE:
        yield by_hand("Issue a certificate for the Service's name, and put its CA certificate in the caBundle.")
    elif fault and fault.trouble == Trouble.UNREACHABLE:
        if service:
            selector = f"kubernetes.io/service-name={service.name}"
            command = kubectl_for(subject).within(service.namespace)("get", "endpointslices", "-l", selector)
            yield look("Check the endpoints of its Service.", command)
        if fault.attempt:
            yield by_hand("If its pods listen, check that firewalls and NetworkPolicies let the API server reach them.")


def fight(subject: SubjectState, found: Firing) -> Iterator[Step]:
    namespace, _, name = found.detail.key.partition("/")
    command = kubectl_for(subject).within(namespace)(
        "get", found.detail.resource, name, "-o", "yaml", "--show-managed-fields"
    )
    yield look("Run this twice, and see which field changes its manager.", command)
    yield by_hand(
        "Leave that field to one of the two: take it out of the other's manifest, or have the other ignore it."
    )
