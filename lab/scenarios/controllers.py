"""Faults that strike an operator which was working."""

from typing import Any

from lab import manifests as m
from lab.scenarios.base import Fault


class WhileWorking(Fault):
    def prepare(self) -> None:
        self.run_working_operator()

    def mend(self) -> None:
        self.restart()


class CrdDeleted(WhileWorking):
    """Its CRD is deleted under it."""

    checks = ("cache-stale", "kind-missing")

    def strike(self) -> None:
        self.api.delete(m.crd("Widget", self.group))

    def mend(self) -> None:
        self.install_widgets()


class WatchForbidden(WhileWorking):
    """It may list but no longer watch, so changes arrive late."""

    status = "degraded"
    checks = ("cache-stale", "forbidden")

    def strike(self) -> None:
        self.api.apply(*self.operator_account(verbs=["get", "list", "patch"]))

    def mend(self) -> None:
        self.api.apply(*self.operator_account())


class DeadWatch(WhileWorking):
    """Its watch dies without a word."""

    checks = ("cache-stale",)
    restart_verdict = "helps"

    def strike(self) -> None:
        self.inject("dead-watch")
        self.api.apply(self.widget(size=2))


class Undecodable(WhileWorking):
    """An object that it cannot decode is stored."""

    checks = ("cache-stale", "undecodable")
    restart_verdict = "harms"

    def strike(self) -> None:
        self.api.apply(self.widget("odd", size="large"))

    def mend(self) -> None:
        self.api.delete(self.widget("odd"))


class Unauthorized(WhileWorking):
    """Its ServiceAccount is made anew, so its token is void."""

    checks = ("cache-stale", "unauthorized")
    restart_verdict = "helps"

    def strike(self) -> None:
        self.api.delete(self.operator_account()[0])
        self.api.apply(self.operator_account()[0])


class CutOff(WhileWorking):
    """It can no longer reach the API server."""

    checks = ("cache-stale", "apiserver-unreachable")

    def strike(self) -> None:
        self.inject("cut-off")


class LeaderStopsRenewing(WhileWorking):
    """The leader runs on, but no longer renews its Lease."""

    checks = ("leader-missing",)
    restart_verdict = "helps"

    def strike(self) -> None:
        self.inject("stop-renewing")


class BadWidget(WhileWorking):
    status = "degraded"
    spec: dict[str, Any]

    def strike(self) -> None:
        self.api.apply(self.widget(**self.spec))

    def mend(self) -> None:
        self.api.apply(self.widget())


class HungReconcile(BadWidget):
    """Its only worker never returns."""

    status = "failing"
    checks = ("reconcile-hung",)
    restart_verdict = "unknown"
    spec = {"behaviour": "hang"}


class ErrorLoop(BadWidget):
    """Every reconcile fails."""

    checks = ("reconcile-failing",)
    restart_verdict = "unknown"
    spec = {"behaviour": "fail"}


class HotLoop(BadWidget):
    """It requeues one object without rest."""

    checks = ("hot-loop",)
    spec = {"behaviour": "requeue"}


class Backlog(WhileWorking):
    """More work arrives than it can do."""

    status = "degraded"
    checks = ("queue-backlog",)

    def strike(self) -> None:
        self.api.apply(*(self.widget(f"slow-{n}", behaviour="slow") for n in range(110)))

    def mend(self) -> None:
        self.api.call("DELETE", f"/apis/{self.group}/v1/namespaces/{self.namespace}/widgets")


class BadImage(Fault):
    """Its only pod's image cannot be pulled."""

    checks: tuple[str, ...] = ("workload-down",)

    def strike(self) -> None:
        operator = self.operator()
        operator["spec"]["template"]["spec"]["containers"][0]["image"] = "widget-operatr:1.1"
        self.install_widgets()
        self.api.apply(*self.operator_account(), operator)

    def mend(self) -> None:
        self.run_operator()


class StuckRollout(BadImage):
    """A new release cannot start, and the old one carries on."""

    status = "degraded"
    checks = ("rollout-stuck",)

    def prepare(self) -> None:
        self.run_working_operator()


class StuckNewPod(WhileWorking):
    """A new release may not list, and waits beside the old leader."""

    status = "degraded"
    checks = ("rollout-stuck", "forbidden")
    restart_verdict = "harms"

    def strike(self) -> None:
        release = self.operator("--warm-up", "--ready-when-leading", tag="1.1")
        release["spec"]["template"]["spec"]["serviceAccountName"] = "next"
        self.api.apply(*m.account("next", self.namespace, m.rule(self.group, "widgets", ["watch"])), release)

    def mend(self) -> None:
        self.run_operator()


ALL: list[type[Fault]] = [
    *(CrdDeleted, WatchForbidden, DeadWatch, Undecodable, Unauthorized, CutOff, LeaderStopsRenewing),
    *(HungReconcile, ErrorLoop, HotLoop, Backlog, BadImage, StuckRollout, StuckNewPod),
]
