"""Faults of webhooks, CRDs and aggregated APIs."""

from lab import manifests as m
from lab import pki
from lab.api import Manifest
from lab.kubelet.network import FIREWALL
from lab.scenarios.base import WEBHOOK, WIDGETS, Fault
from lab.scenarios.stage import Stage
from lab.waiting import wait_for


class WebhookDown(Fault):
    """A webhook's pods are gone."""

    subject = WEBHOOK
    checks = ("webhook-unreachable",)
    restart_verdict: str | None = "unknown"
    policy = "Fail"
    flags: tuple[str, ...] = ()

    def prepare(self) -> None:
        client = self.run_webhook_server(*self.flags)
        self.api.apply(m.admission_webhook(self.namespace, client, failurePolicy=self.policy))

    def strike(self) -> None:
        self.run_operator("--webhook=at-start", replicas=0)

    def mend(self) -> None:
        self.run_operator("--webhook=at-start")


class WebhookSkipped(WebhookDown):
    """The same with `Ignore`: nothing fails, and nothing is checked."""

    status = "degraded"
    policy = "Ignore"


class WebhookFirewalled(WebhookDown):
    """Its pod is Ready, and a firewall drops the API server's calls."""

    def strike(self) -> None:
        self.api.patch(self.leader(), {"metadata": {"annotations": {FIREWALL: "9443"}}})

    def mend(self) -> None:
        self.api.patch(self.leader(), {"metadata": {"annotations": {FIREWALL: None}}})


class WebhookFrozen(WebhookDown):
    """Its process has stopped dead, and still holds its port."""

    restart_verdict = "helps"

    def strike(self) -> None:
        self.inject("freeze")

    def mend(self) -> None:
        self.restart()


class WebhookOrphaned(Fault):
    """An uninstalled operator left its webhook behind."""

    subject = WEBHOOK
    checks = ("webhook-orphaned",)

    def strike(self) -> None:
        self.api.apply(m.admission_webhook(self.namespace, self.webhook_service()[1]))

    def mend(self) -> None:
        self.api.delete(m.admission_webhook(self.namespace, {}))


class WrongAuthority(WebhookDown):
    """Its caBundle is put back to that of an earlier installation."""

    checks = ("webhook-certificate",)

    def strike(self) -> None:
        earlier = m.client_config(self.namespace, pki.issue(self.namespace, age=300))
        self.api.apply(m.admission_webhook(self.namespace, earlier))

    def mend(self) -> None:
        objects, client = Stage(self.api, self.namespace).webhook_service()
        self.api.apply(*objects, m.admission_webhook(self.namespace, client))
        self.restart()


class StaleCertificate(WebhookDown):
    """It renews its certificate and caBundle, and goes on serving the one that it loaded at its start."""

    checks = ("webhook-certificate",)
    restart_verdict = "helps"
    flags = ("--loads-certificate-once",)

    def strike(self) -> None:
        objects, client = self.webhook_service()
        self.api.apply(*objects, m.admission_webhook(self.namespace, client), manager="widget-operator")

    def mend(self) -> None:
        self.restart()


class WrongName(WrongAuthority):
    """Its certificate is for another name."""

    def certificates(self) -> tuple[pki.Identity, pki.Identity]:
        authority = pki.issue(self.namespace)
        return authority, pki.issue("elsewhere.svc", authority)

    def prepare(self) -> None:
        self.client = self.run_webhook_server()

    def strike(self) -> None:
        self.api.apply(m.admission_webhook(self.namespace, self.client))


class ExpiringCertificate(WrongName):
    """Its certificate, issued for a year, expires in six hours."""

    status = "degraded"

    def certificates(self) -> tuple[pki.Identity, pki.Identity]:
        authority = pki.issue(self.namespace, age=362)
        return authority, pki.issue(f"webhook.{self.namespace}.svc", authority, days=0.25, age=362)


class ConversionDown(WebhookDown):
    """A CRD's conversion webhook is gone."""

    subject = WIDGETS
    checks = ("conversion-failed",)

    def prepare(self) -> None:
        self.api.apply(m.crd("Widget", self.group, ["v1", "v2"], self.run_webhook_server()))

    def strike(self) -> None:
        super().strike()
        wait_for(lambda: not self.api.pods(self.namespace), "the webhook's pods to go", every=0.5)
        self.api.apply(self.widget(size=2))  # until an object changes, the watch cache answers lists


class CrdNameClash(Fault):
    """A second CRD claims a kind that is taken."""

    subject = "crd/rivals.{group}"
    checks = ("crd-unhealthy",)

    def rival(self) -> Manifest:
        crd = m.crd("Rival", self.group)
        crd["spec"]["names"]["kind"] = "Widget"
        return crd

    def strike(self) -> None:
        self.install_widgets()
        self.api.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", self.rival())

    def mend(self) -> None:
        self.api.delete(self.rival())


class DeadApiService(WebhookDown):
    """An aggregated API's pods are gone. No kopf operator in the cluster can start meanwhile."""

    spreads = True
    subject = "apiservice/v1.metrics.{group}"
    checks = ("discovery-failed",)

    def prepare(self) -> None:
        self.run_webhook_server()
        spec = {
            "group": f"metrics.{self.group}",
            "version": "v1",
            "service": {"namespace": self.namespace, "name": "webhook"},
            "insecureSkipTLSVerify": True,
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
        }
        self.api.apply(m.manifest("apiregistration.k8s.io/v1", "APIService", f"v1.metrics.{self.group}", spec=spec))


ALL: list[type[Fault]] = [
    *(WebhookDown, WebhookSkipped, WebhookFirewalled, WebhookFrozen, WebhookOrphaned, WrongAuthority, WrongName),
    *(StaleCertificate, ExpiringCertificate, ConversionDown, CrdNameClash, DeadApiService),
]
