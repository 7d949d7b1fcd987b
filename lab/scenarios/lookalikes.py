"""Healthy things that resemble faults. None may ever be `failing`, or be told to restart."""

import secrets

from lab import manifests as m
from lab.kubelet.network import FIREWALL
from lab.programs.widget_operator import LEASE
from lab.scenarios.base import WEBHOOK, LookAlike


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

    flags = ("--clock-skew=-3600",)


class RollingUpdate(Busy):
    """One release follows another."""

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


class SlowFirstSync(RollingUpdate):
    """Its caches take their time."""

    flags = ("--sync-delay=12",)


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
        operator["spec"]["template"]["metadata"]["annotations"] = {FIREWALL: "8080"}
        self.install_widgets()
        self.api.apply(*self.operator_account(), operator)


class RevisionHistory(LookAlike):
    """kube-controller-manager keeps an ordinary history of a StatefulSet, rollbacks included."""

    subject = "controller/{namespace}/kube-controller-manager"

    def prepare(self) -> None:
        self.run_controller_manager()

    def stir(self) -> None:
        self.api.apply(m.statefulset("db", self.namespace, f"database:{secrets.randbelow(4)}"))


class WorkingKopf(LookAlike):
    """A kopf operator, set up properly."""

    subject = "controller/{namespace}/gizmo-operator"

    def prepare(self) -> None:
        self.run_kopf()


ALL: list[type[LookAlike]] = [
    *(Idle, Busy, HandOver, SlowHandOver, UnreadyStandby, WarmStandby, SkewedClock, RollingUpdate),
    *(WebhookRollingUpdate, SlowFirstSync, ScaledToZero, Uninstalled, OptionalCrd, TenantErrors, TenantManifest),
    *(OldErrors, FirewalledMetrics, RevisionHistory, WorkingKopf),
]
