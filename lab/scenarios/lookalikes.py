"""Healthy things that resemble faults. None may ever be `failing`, or be told to restart."""

import secrets

from lab import manifests as m
from lab import pki
from lab.kubelet.network import FIREWALL
from lab.scenarios.base import WEBHOOK, LookAlike
from lab.scenarios.stage import EVENTS, LEASE
from lab.waiting import wait_for


class Busy(LookAlike):
    """Its objects change all the time."""

    flags: tuple[str, ...] = ()
    replicas = 1

    def prepare(self) -> None:
        self.run_working_operator(*self.flags, replicas=self.replicas)

    def stir(self) -> None:
        self.api.apply(self.widget(size=secrets.randbelow(10**6)))


class Idle(LookAlike):
    """It has nothing to do."""

    def prepare(self) -> None:
        self.api.apply(m.crd("Widget", self.group))
        self.run_operator()


class HandOver(Busy):
    """The leader dies with its 15 s Lease, and a standby takes over."""

    flags: tuple[str, ...] = ("--keep-lease",)
    replicas = 2

    def stir(self) -> None:
        if leader := self.holder():
            self.api.delete(leader)


class SlowHandOver(HandOver):
    """The same with a 137 s Lease."""

    flags = ("--keep-lease", "--lease-seconds=137")


class UnreadyStandby(HandOver):
    """Its standby is never Ready."""

    flags = ("--keep-lease", "--ready-when-leading")


class WarmStandby(Busy):
    """Its standby fills its queue, and never works it."""

    flags = ("--warm-up",)
    replicas = 2


class SkewedClock(Busy):
    """Its clock is an hour behind."""

    flags = ("--clock-skew=-1h",)


class RollingUpdate(Busy):
    """One release follows another, and each releases its Lease as it stops."""

    def stir(self) -> None:
        release = self.operator(*self.flags, tag=f"1.{secrets.randbelow(1000)}")
        release["spec"]["minReadySeconds"] = 10  # the old pod stays until the new one is among the endpoints
        self.api.apply(release)


class WebhookRollingUpdate(RollingUpdate):
    """The same for a webhook's pods. It also guards its own pods, which is risky and no fault."""

    subject = WEBHOOK
    flags = ("--webhook=at-start",)

    def prepare(self) -> None:
        self.api.apply(m.admission_webhook(self.namespace, self.run_webhook_server(), "configmaps pods"))


class KnativeCertificate(LookAlike):
    """Its certificate lives seven days, has its authority's subject, and does not name that authority's key."""

    subject = WEBHOOK

    def certificates(self) -> tuple[pki.Identity, pki.Identity]:
        return pki.issue_as_knative(f"webhook.{self.namespace}.svc")

    def prepare(self) -> None:
        self.api.apply(m.admission_webhook(self.namespace, self.run_webhook_server()))

    def stir(self) -> None:
        change = m.configmap("admitted", self.namespace, {"at": secrets.token_hex()})
        wait_for(lambda: self.api.accepts(change), "a write past the webhook")


class UnservedVersion(KnativeCertificate):
    """A dead webhook's rules name only a version that is not served, so nothing calls it."""

    settles_as = "unverified"

    def prepare(self) -> None:
        objects, client = self.webhook_service()
        configuration = m.admission_webhook(self.namespace, client)
        configuration["webhooks"][0]["rules"][0]["apiVersions"] = ["v1beta1"]
        self.api.apply(*objects, configuration)


class RotatesCertificates(RollingUpdate):
    """Each release works its certificate queue, and syncs an index, before it leads."""

    flags = ("--rotates-certificates", "--indexes=Widget", "--sync-delay=5s")


class WorkingSidecar(Busy):
    """Its pod holds a second controller, which works too."""

    def prepare(self) -> None:
        self.install_widgets()
        self.api.apply(*self.operator_account(m.rule("", "persistentvolumes")), self.operator_with_helper(native=True))


class EventsForbidden(HandOver):
    """It may not write Events, and logs so."""

    flags = ()

    def prepare(self) -> None:
        account, role, *rest = self.operator_account()
        role["rules"].remove(EVENTS)
        self.install_widgets()
        self.api.apply(account, role, *rest, self.operator(replicas=2))


class SlowFirstSync(RollingUpdate):
    """Its caches take their time."""

    flags = ("--sync-delay=12s",)


class ScaledToZero(LookAlike):
    """It was switched off, and left its Lease held."""

    settles_as = "unverified"

    def prepare(self) -> None:
        self.run_working_operator("--keep-lease")
        self.run_operator("--keep-lease", replicas=0)


class Uninstalled(LookAlike):
    """Only its Lease is left."""

    subject = f"controller/{{namespace}}/{LEASE}:lease"
    settles_as = ""

    def prepare(self) -> None:
        self.run_working_operator("--keep-lease")
        self.api.delete(self.operator())


class OptionalCrd(Busy):
    """It logs that a kind which it can do without is absent."""

    flags = ("--needs-gadgets=optional",)


class TenantErrors(Busy):
    """A tenant's object keeps failing, while other work succeeds."""

    error = "the backend rejected the widget"

    def prepare(self) -> None:
        super().prepare()
        self.api.apply(
            self.widget("tenant", behaviour="fail", error=self.error), self.widget("steady", behaviour="slow")
        )


class TenantManifest(TenantErrors):
    """As a GitOps controller does, it logs that a tenant's manifest names an unknown kind."""

    error = 'applying manifests: no matches for kind "Rollout" in version "argoproj.io/v1alpha1"'


class OldErrors(Busy):
    """Its log begins with errors, from before its CRDs arrived; its mapper looks again."""

    def prepare(self) -> None:
        self.run_operator("--needs-gadgets=dynamic-mapper")
        self.leader()
        self.install_widgets()
        self.api.apply(m.crd("Gadget", self.group))
        self.wait_until_observed()


class FirewalledMetrics(Busy):
    """The API server cannot reach its metrics port, as on EKS and GKE."""

    def prepare(self) -> None:
        operator = self.operator()
        operator["spec"]["template"]["metadata"]["annotations"] = {FIREWALL: "8443"}
        self.install_widgets()
        self.api.apply(*self.operator_account(), operator)


ALL: list[type[LookAlike]] = [
    *(Idle, Busy, HandOver, SlowHandOver, UnreadyStandby, WarmStandby, SkewedClock, RollingUpdate),
    *(WebhookRollingUpdate, SlowFirstSync, ScaledToZero, Uninstalled, OptionalCrd, TenantErrors, TenantManifest),
    *(OldErrors, FirewalledMetrics, KnativeCertificate, UnservedVersion, RotatesCertificates, WorkingSidecar),
    EventsForbidden,
]
