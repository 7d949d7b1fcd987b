"""Controllers and webhooks that stop doing their job, and log no informer error."""

from typing import Any

from lab import manifests as m
from lab.api import path_of
from lab.scenarios.base import WEBHOOK, WIDGETS, Fault, Scenario
from lab.scenarios.controllers import WhileWorking
from lab.waiting import wait_for


class SilentStall(WhileWorking):
    """Its kind has no observedGeneration. Its watch dies, and new objects get no status."""

    checks = ("objects-unattended",)
    restart_verdict = "helps"
    flags: tuple[str, ...] = ("--status=ready",)

    def strike(self) -> None:
        self.inject("dead-watch")
        self.api.apply(self.widget("second"), self.widget("third"))


class UnheardEdit(SilentStall):
    """The same, where an edit reaches no queue."""

    def strike(self) -> None:
        self.inject("dead-watch")
        self.api.apply(self.widget(size=2))


class StallWithoutMetrics(SilentStall):
    """The same, in an operator that has no metrics."""

    restart_verdict = "unknown"
    flags = ("--status=ready", "--metrics-bind-address=0")


class CacheLags(SilentStall):
    """The same beside a queue that requeues itself, so that only client-go's own gauge proves it."""

    checks = ("cache-stale",)
    flags = ("--status=ready", "--informer-metrics")

    def prepare(self) -> None:
        super().prepare()
        self.api.apply(self.widget("steady", behaviour="slow"))
        self.wait_until_observed("steady")


class Refreshing(Scenario):
    """As in external-secrets, each object is refreshed by a timer, and says when it last was."""

    flags: tuple[str, ...] = ()

    def profile(self) -> dict[str, Any]:
        deadline = {"resource": f"widgets.{self.group}", "at": "status.refreshTime", "every": "spec.interval"}
        return {"relays_errors": True, "deadlines": [deadline]}

    def prepare(self) -> None:
        self.run_working_operator(*self.flags)
        self.api.apply(*(self.widget(f"secret-{n}", interval="6s") for n in range(5)))
        self.wait_until_observed("secret-4")


class LostTimers(Refreshing, WhileWorking):
    """It no longer refreshes its objects when they are due."""

    checks = ("objects-overdue",)
    restart_verdict = "helps"
    begins_after = 24

    def strike(self) -> None:
        self.inject("lose-timers")


class EveryObjectFails(Refreshing, WhileWorking):
    """It passes on its tenants' errors, and now every object fails. Only its log says so."""

    checks = ("objects-failing",)
    restart_verdict = "unknown"
    begins_after = 6

    def strike(self) -> None:
        self.inject("backend-down")


class AllTurnUnready(EveryObjectFails):
    """The same as Flux has it: each status says so, and each reconcile counts as a success."""

    flags = ("--status=ready",)


class Finalizing(WhileWorking):
    status = "degraded"
    checks = ("deletion-stuck",)
    flags = ("--finalizes",)

    def prepare(self) -> None:
        super().prepare()
        self.held = {**self.widget(), "metadata": {"name": "held", "namespace": f"{self.namespace}-tenant"}}
        self.api.apply(m.namespace(f"{self.namespace}-tenant"), self.held)
        wait_for(lambda: self.api.get(path_of(self.held)).get("status"), "its finalizer", every=0.3)

    def delete_tenant(self) -> None:
        # Beside other scenarios' unlistable kinds, the namespace controller takes minutes to reach this one.
        self.api.delete(self.held)
        self.api.delete(m.namespace(f"{self.namespace}-tenant"))


class FinalizerStuck(Finalizing):
    """It never hears that an object was deleted, and that keeps a namespace Terminating."""

    restart_verdict = "helps"

    def strike(self) -> None:
        self.inject("dead-watch")
        self.delete_tenant()


class FinalizerOrphaned(Finalizing):
    """The operator was uninstalled before its objects."""

    subject = WIDGETS
    begins_after = 4  # the operator has to go first

    def strike(self) -> None:
        self.api.delete(self.operator())
        wait_for(lambda: not self.api.pods(self.namespace), "the operator to go", every=0.5)
        self.delete_tenant()

    def mend(self) -> None:
        self.run_operator(*self.flags)


class LookedOnce(WhileWorking):
    """As prometheus-operator does, it finds a CRD absent at its start, and turns that controller off for good."""

    checks = ("mapper-stale",)
    restart_verdict = "helps"

    def prepare(self) -> None:
        self.install_widgets()
        rights = m.rule(self.group, "gadgets/status", m.WRITE)
        self.api.apply(*self.operator_account(rights), self.operator("--gadgets-if-installed"))
        self.wait_until_observed()

    def strike(self) -> None:
        self.api.apply(m.crd("Gadget", self.group), m.manifest(f"{self.group}/v1", "Gadget", "first", self.namespace))


class Reviewing(Scenario):
    """Its webhook guards a ConfigMap that is written every two seconds."""

    subject = WEBHOOK
    policy = "Fail"
    flags: tuple[str, ...] = ()

    def prepare(self) -> None:
        client = self.run_webhook_server("--keeps-writing", *self.flags)
        writes = self.operator_account(m.rule("", "configmaps", ["create"]))
        self.api.apply(*writes, m.admission_webhook(self.namespace, client, failurePolicy=self.policy))


class RefusesReviews(Reviewing, WhileWorking):
    """It answers every review with 400."""

    checks = ("webhook-failing",)
    restart_verdict = "unknown"

    def strike(self) -> None:
        self.inject("bad-reviews")


class HoldsUpWrites(Reviewing, WhileWorking):
    """Its policy is Ignore, and each write waits out its timeout."""

    checks = ("webhook-slow",)
    restart_verdict = "unknown"
    policy = "Ignore"

    def strike(self) -> None:
        self.inject("slow-reviews")


class WithCanary(Scenario):
    def profile(self) -> dict[str, Any]:
        place = {"resource": f"widgets.{self.group}", "namespace": self.namespace, "name": "first"}
        return {"canary": {**place, "field": "spec.note", "every": "15s"}}

    def prepare(self) -> None:
        rule = {**m.rule(self.group, "widgets", ["patch"]), "resourceNames": ["first"]}
        role = m.manifest(f"{m.RBAC}/v1", "Role", "canary", self.namespace, rules=[rule])
        binding = {
            "roleRef": {"apiGroup": m.RBAC, "kind": "Role", "name": "canary"},
            "subjects": [{"kind": "ServiceAccount", "namespace": "kubevitals", "name": "kubevitals"}],
        }
        self.api.apply(role, m.manifest(f"{m.RBAC}/v1", "RoleBinding", "canary", self.namespace, **binding))
        self.run_working_operator()


class CanaryUnanswered(WithCanary, WhileWorking):
    """Its watch dies while nobody changes anything."""

    checks = ("canary-unanswered",)
    restart_verdict = "helps"
    begins_after = 15

    def strike(self) -> None:
        self.inject("dead-watch")


class WithOwnChecks(Refreshing):
    def profile(self) -> dict[str, Any]:
        successes = {"name": "controller_runtime_reconcile_total", "labels": {"result": "requeue_after"}}
        ready = {"resource": f"widgets.{self.group}", "within": "20s"}
        checks = [
            {"name": "refreshes", "metric": {**successes, "moves_within": "25s"}, "severity": "critical"},
            {"name": "backend", "log": {"pattern": "backend does not answer", "count": 3, "within": "1m"}},
            {"name": "ready", "condition": ready, "remedy": "Ask the storage team."},
        ]
        return {"checks": checks[:2] if "--status=ready" not in self.flags else checks}


class BreaksOwnChecks(WithOwnChecks, WhileWorking):
    """A counter that its team watches stands still, and it logs a line that they look for."""

    checks: tuple[str, ...] = ("custom-refreshes", "custom-backend")
    restart_verdict = "unknown"
    begins_after = 35

    def strike(self) -> None:
        self.inject("backend-down")


class MissesOwnCondition(BreaksOwnChecks):
    """An object does not become Ready in the time that its team allows."""

    status = "degraded"
    checks = ("custom-ready",)
    flags = ("--status=ready",)
    begins_after = 20

    def strike(self) -> None:
        self.api.apply(self.widget("late", error="no quota"))

    def mend(self) -> None:
        self.api.apply(self.widget("late"))


ALL: list[type[Fault]] = [
    *(SilentStall, UnheardEdit, StallWithoutMetrics, CacheLags, LostTimers, EveryObjectFails, AllTurnUnready),
    *(FinalizerStuck, FinalizerOrphaned, LookedOnce, RefusesReviews, HoldsUpWrites, CanaryUnanswered),
    *(BreaksOwnChecks, MissesOwnCondition),
]
