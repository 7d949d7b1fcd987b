"""Programs that others wrote, each working and stuck."""

import json
import secrets
from collections.abc import Sequence

from lab import images
from lab import manifests as m
from lab.api import Manifest
from lab.scenarios.base import Fault, LookAlike, Scenario
from lab.scenarios.stage import LEASES, REVIEWS
from lab.waiting import wait_for

_DELEGATED_AUTH = (
    *(f"--{flag}kubeconfig=$(KUBECONFIG)" for flag in ("authentication-", "authorization-")),
    "--authentication-skip-lookup",
    "--bind-address=$(POD_IP)",
)
_SETTINGS = [{"name": "settings", "configMap": {"name": "settings"}}]


def _on_host_network(deployment: Manifest) -> Manifest:
    """For a program that signs its Lease with the host's name."""
    deployment["spec"]["template"]["spec"]["hostNetwork"] = True
    return deployment


class ControllerManager(Scenario):
    subject = "controller/{namespace}/kube-controller-manager"

    def grant(self, revisions: bool = True) -> None:
        rules = [
            m.rule("apps", "statefulsets statefulsets/status", m.WRITE),
            m.rule("", "pods persistentvolumeclaims events", m.WRITE),
        ]
        if revisions:
            rules.append(m.rule("apps", "controllerrevisions", m.WRITE))
        self.api.apply(*m.account("kube-controller-manager", self.namespace, *rules, *REVIEWS, LEASES))

    def run(self, revisions: bool = True, open_metrics: bool = True) -> None:
        args = [
            *_DELEGATED_AUTH,
            "--kubeconfig=$(KUBECONFIG)",
            f"--authorization-always-allow-paths={'/healthz,/metrics' if open_metrics else '/healthz'}",
            "--controllers=statefulset-controller",
            "--secure-port=10257",
            f"--leader-elect-resource-namespace={self.namespace}",
        ]
        container = {
            "image": "kube-controller-manager:v1.34",
            "args": args,
            "readinessProbe": m.http_probe(10257, "/healthz", "HTTPS"),
        }
        self.grant(revisions)
        manager = _on_host_network(m.deployment("kube-controller-manager", self.namespace, container))
        self.api.apply(m.statefulset("db", self.namespace), manager)


class ManagerForbidden(ControllerManager, Fault):
    """kube-controller-manager may not list ControllerRevisions, and reports itself ok."""

    checks = ("cache-not-synced", "forbidden")
    last_refusal = "create controllerrevisions.apps"

    def strike(self) -> None:
        self.run(revisions=False)

    def mend(self) -> None:
        self.grant()


class RevisionHistory(ControllerManager, LookAlike):
    """kube-controller-manager keeps an ordinary history of a StatefulSet, rollbacks included."""

    def prepare(self) -> None:
        self.run()

    def stir(self) -> None:
        self.api.apply(m.statefulset("db", self.namespace, f"database:{secrets.randbelow(4)}"))


class Scheduler(Scenario):
    subject = "controller/{namespace}/kube-scheduler"

    def grant(self, binding: bool = True) -> None:
        """The cluster's own role for its scheduler, or that without the right to bind."""
        roles = [self.api.get(f"/apis/{m.RBAC}/v1/clusterroles/system:{name}-scheduler") for name in ("kube", "volume")]
        rules = [rule for role in roles for rule in role["rules"] if binding or "pods/binding" not in rule["resources"]]
        self.api.apply(*m.account("kube-scheduler", self.namespace, *rules))

    def run(self, binding: bool = True) -> None:
        settings = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": "kubeconfig"},
            "leaderElection": {"resourceNamespace": self.namespace},
            "profiles": [{"schedulerName": self.namespace}],
        }
        container = {
            "image": "kube-scheduler:v1.34",
            "args": [*_DELEGATED_AUTH, "--config=settings/scheduler.json"],
            "readinessProbe": m.http_probe(10259, "/healthz", "HTTPS"),
        }
        self.grant(binding)
        self.api.apply(
            m.configmap("settings", self.namespace, {"scheduler.json": json.dumps(settings)}),
            _on_host_network(m.deployment("kube-scheduler", self.namespace, container, volumes=_SETTINGS)),
        )
        self.submit()

    def submit(self) -> None:
        job = {"name": "job", "image": "job:1"}
        spec = {"schedulerName": self.namespace, "tolerations": [{"operator": "Exists"}], "containers": [job]}
        self.api.apply(m.manifest("v1", "Pod", f"job-{secrets.token_hex(3)}", self.namespace, spec=spec))


class SchedulerCannotBind(Scheduler, Fault):
    """kube-scheduler may not bind pods. It counts each failed attempt, and reports itself ok."""

    checks = ("writes-refused", "forbidden")

    def strike(self) -> None:
        self.run(binding=False)

    def mend(self) -> None:
        self.grant()


class WorkingScheduler(Scheduler, LookAlike):
    """kube-scheduler binds each pod."""

    def prepare(self) -> None:
        self.run()

    def stir(self) -> None:
        self.submit()


class CoreDns(Scenario):
    subject = "controller/{namespace}/coredns"

    def grant(self, slices: bool = True) -> None:
        rules = [m.rule("", "endpoints services pods namespaces")]
        if slices:
            rules.append(m.rule("discovery.k8s.io", "endpointslices"))
        self.api.apply(*m.account("coredns", self.namespace, *rules))

    def run(self, slices: bool = True) -> None:
        plugins = [
            "bind {$POD_IP}",
            "health {$POD_IP}:8080",
            "prometheus {$POD_IP}:9153",
            "kubernetes cluster.local {",
            "kubeconfig kubeconfig",
            "}",
        ]
        container = {
            "image": images.pulled("coredns", "1.8.4"),
            "args": ["-conf=settings/Corefile"],
            "readinessProbe": m.http_probe(8080, "/health"),
        }
        self.grant(slices)
        self.api.apply(
            m.configmap("settings", self.namespace, {"Corefile": "\n".join([".:1053 {", *plugins, "}"])}),
            m.deployment("coredns", self.namespace, container, volumes=_SETTINGS),
        )


class CorednsForbidden(CoreDns, Fault):
    """CoreDNS was upgraded and its role was not, so it may not list EndpointSlices."""

    checks = ("cache-not-synced", "forbidden")

    def strike(self) -> None:
        self.run(slices=False)

    def mend(self) -> None:
        self.grant()


class WorkingCoredns(CoreDns, LookAlike):
    """CoreDNS, set up properly. It never logs that it has synced, and counts each change to a headless Service."""

    def prepare(self) -> None:
        self.run()
        wait_for(lambda: self.own_health() == "200", "CoreDNS", every=0.5)

    def stir(self) -> None:
        """It counts none whose endpoints reach it before the Service does."""
        wait_for(self._has_counted_after_a_change, "CoreDNS to count a change", every=1)

    def _has_counted_after_a_change(self) -> bool:
        headless = m.service(f"peers-{secrets.token_hex(3)}", self.namespace, "coredns")
        headless["spec"]["clusterIP"] = "None"
        self.api.apply(headless)
        pod = self.api.pods(self.namespace)[0]["metadata"]["name"]
        page = self.api.open("GET", f"/api/v1/namespaces/{self.namespace}/pods/{pod}:9153/proxy/metrics")
        return b"dns_programming_duration_seconds_count" in page.data


class Traefik(Scenario):
    subject = "controller/{namespace}/traefik"
    kinds = (
        *("IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "Middleware", "MiddlewareTCP"),
        *("ServersTransport", "ServersTransportTCP", "TLSOption", "TLSStore", "TraefikService"),
    )

    def run(self) -> None:
        args = [
            "--providers.kubernetescrd",
            "--ping",
            "--metrics.prometheus",
            "--entrypoints.traefik.address=$(POD_IP):8080",
            "--entrypoints.web.address=$(POD_IP):8000",
            "--global.checknewversion=false",
            "--global.sendanonymoususage=false",
        ]
        rules = [
            m.rule("traefik.io", " ".join(kind.lower() + "s" for kind in self.kinds)),
            m.rule("", "services secrets configmaps nodes namespaces"),
            m.rule("discovery.k8s.io", "endpointslices"),
        ]
        container: Manifest = {"image": "traefik:v3", "args": args, "readinessProbe": m.http_probe(8080, "/ping")}
        container["ports"] = [{"name": "metrics", "containerPort": 8080}]
        self.api.apply(
            *m.account("traefik", self.namespace, *rules), m.deployment("traefik", self.namespace, container)
        )


class TraefikWithoutCrds(Traefik, Fault):
    """A, in traefik: every informer gets a 404 while /ping says OK."""

    checks = ("cache-not-synced", "kind-missing")

    def strike(self) -> None:
        self.run()

    def mend(self) -> None:
        self.api.apply(*(m.crd(kind, "traefik.io", ["v1alpha1"]) for kind in self.kinds))


class Kopf(Scenario):
    subject = "controller/{namespace}/gizmo-operator"
    operator_name, program = "gizmo-operator", "kopf-operator"
    kinds: tuple[str, ...] = ("Gizmo",)

    def grant(self, verbs: Sequence[str] = m.WRITE) -> None:
        resources = " ".join(f"{kind.lower()}s {kind.lower()}s/status" for kind in self.kinds)
        rules = [
            m.rule(self.group, resources, verbs),
            m.rule("apiextensions.k8s.io", "customresourcedefinitions"),
            m.rule("", "namespaces events services pods", m.WRITE),
            m.rule("apps", "deployments", m.WRITE),
        ]
        self.api.apply(*m.account(self.operator_name, self.namespace, *rules), m.viewer_role(self.group, resources))

    def run(self, verbs: Sequence[str] = m.WRITE) -> None:
        container = {
            "image": images.pulled(self.program, "1.0"),
            "args": ["--standalone", f"--namespace={self.namespace}", "--liveness=http://$(POD_IP):8081/healthz"],
            "readinessProbe": m.http_probe(8081, "/healthz"),
        }
        self.grant(verbs)
        self.api.apply(*(m.crd(kind, self.group) for kind in self.kinds), *self.objects())
        self.api.apply(m.deployment(self.operator_name, self.namespace, container))

    def objects(self) -> list[Manifest]:
        return [m.manifest(f"{self.group}/v1", "Gizmo", "first", self.namespace, spec={})]


class KopfForbidden(Kopf, Fault):
    """A kopf operator may not list its own kind."""

    checks = ("cache-not-synced", "forbidden")

    def strike(self) -> None:
        self.run(verbs=["get", "patch", "watch"])

    def mend(self) -> None:
        self.grant()


class WorkingKopf(Kopf, LookAlike):
    """A kopf operator, set up properly."""

    def prepare(self) -> None:
        self.run()


class Dask(Kopf):
    subject = "controller/{namespace}/dask-operator"
    operator_name = program = "dask-operator"
    kinds = ("DaskCluster", "DaskWorkerGroup", "DaskJob", "DaskAutoscaler")
    shared_group = "kubernetes.dask.org"

    def objects(self) -> list[Manifest]:
        return []


class DaskForbidden(Dask, KopfForbidden):
    """The operator of dask-kubernetes may not list its own kinds."""


class WorkingDask(Dask, WorkingKopf):
    """The operator of dask-kubernetes, with no cluster to run."""

    settles_as = "unverified"


FAULTS: list[type[Fault]] = [
    *(ManagerForbidden, SchedulerCannotBind, CorednsForbidden, TraefikWithoutCrds, KopfForbidden, DaskForbidden)
]
LOOK_ALIKES: list[type[LookAlike]] = [RevisionHistory, WorkingScheduler, WorkingCoredns, WorkingKopf, WorkingDask]
