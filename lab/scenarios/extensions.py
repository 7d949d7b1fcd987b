"""Faults of webhooks, CRDs and aggregated APIs."""

from lab import manifests as m
from lab.api import Manifest
from lab.kubelet.network import FIREWALL
from lab.scenarios.base import WEBHOOK, WIDGETS, Fault


class WebhookDown(Fault):
    """A webhook's pods are gone."""

    subject = WEBHOOK
    checks = ("webhook-unreachable",)
    restart_verdict = "unknown"
    policy = "Fail"

    def prepare(self) -> None:
        self.api.apply(m.admission_webhook(self.namespace, self.run_webhook_server(), failurePolicy=self.policy))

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


class WebhookOrphaned(Fault):
    """An uninstalled operator left its webhook behind."""

    subject = WEBHOOK
    checks = ("webhook-orphaned",)

    def strike(self) -> None:
        self.api.apply(m.admission_webhook(self.namespace, self.webhook_service()[1]))

    def mend(self) -> None:
        self.api.delete(m.admission_webhook(self.namespace, {}))


class WrongAuthority(WebhookDown):
    """Its caBundle is not that of its certificate."""

    checks = ("webhook-certificate",)

    def strike(self) -> None:
        self.api.apply(m.admission_webhook(self.namespace, self.webhook_service()[1]))

    def mend(self) -> None:
        objects, client = self.webhook_service()
        self.api.apply(*objects, m.admission_webhook(self.namespace, client))
        self.restart()


class WrongName(WrongAuthority):
    """Its certificate is for another name."""

    def prepare(self) -> None:
        self.client = self.run_webhook_server(name="elsewhere.svc")

    def strike(self) -> None:
        self.api.apply(m.admission_webhook(self.namespace, self.client))


class ExpiringCertificate(WrongName):
    """Its certificate expires in three days."""

    status = "degraded"

    def prepare(self) -> None:
        self.client = self.run_webhook_server(days=3)


class ConversionDown(WebhookDown):
    """A CRD's conversion webhook is gone."""

    subject = WIDGETS
    checks = ("conversion-failed",)

    def prepare(self) -> None:
        self.api.apply(m.crd("Widget", self.group, ["v1", "v2"], self.run_webhook_server()))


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
    """An aggregated API's pods are gone."""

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
    *(WebhookDown, WebhookSkipped, WebhookFirewalled, WebhookOrphaned, WrongAuthority, WrongName),
    *(ExpiringCertificate, ConversionDown, CrdNameClash, DeadApiService),
]
