"""What a scenario works with: a namespace and an API group of its own, and the programs it can deploy."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import urllib3

from lab import manifests as m
from lab import pki
from lab.api import Api, Manifest, Rejected, path_of
from lab.programs.widget_operator import LEASE
from lab.waiting import wait_for

LEASES = m.rule("coordination.k8s.io", "leases", m.WRITE)
TRAEFIK_KINDS = (
    *("IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "Middleware", "MiddlewareTCP"),
    *("ServersTransport", "ServersTransportTCP", "TLSOption", "TLSStore", "TraefikService"),
)


class Stage:
    def __init__(self, api: Api, namespace: str) -> None:
        self.api = api
        self.namespace = namespace
        self.group = f"{namespace}.example.test"
        api.apply(m.namespace(namespace))

    def widget(self, name: str = "first", version: str = "v1", **spec: Any) -> Manifest:
        return m.manifest(f"{self.group}/{version}", "Widget", name, self.namespace, spec={"size": 1, **spec})

    def install_widgets(self, **spec: Any) -> None:
        self.api.apply(m.crd("Widget", self.group), self.widget(**spec))

    def operator_account(self, *more: Manifest, verbs: Sequence[str] = m.WRITE) -> list[Manifest]:
        rules = [m.rule(self.group, "widgets widgets/status", verbs), m.rule(self.group, "gadgets"), LEASES]
        return m.account("widget-operator", self.namespace, *rules, m.rule("", "configmaps", ["get"]), *more)

    def operator(self, *args: str, replicas: int = 1, tag: str = "1.0", volumes: Sequence[Manifest] = ()) -> Manifest:
        container = {
            "image": f"widget-operator:{tag}",
            "args": list(args),
            "ports": [{"name": "metrics", "containerPort": 8080}],
            "readinessProbe": m.http_probe(8081, "/readyz"),
        }
        if any(arg.startswith("--webhook") for arg in args):
            volumes = [*volumes, {"name": "tls", "secret": {"secretName": "webhook-tls"}}]
        return m.deployment("widget-operator", self.namespace, container, replicas, volumes)

    def run_operator(self, *args: str, replicas: int = 1) -> None:
        self.api.apply(*self.operator_account(), self.operator(*args, replicas=replicas))

    def run_working_operator(self, *args: str, replicas: int = 1) -> None:
        self.install_widgets()
        self.run_operator(*args, replicas=replicas)
        self.wait_until_observed()

    def webhook_service(self, name: str = "", days: float = 365) -> tuple[list[Manifest], Manifest]:
        """The Service and certificate that a webhook needs, and the clientConfig that calls it."""
        authority = pki.issue(self.namespace)
        identity = pki.issue(name or f"webhook.{self.namespace}.svc", authority, days)
        objects = [
            m.tls_secret("webhook-tls", self.namespace, identity),
            m.service("webhook", self.namespace, "widget-operator"),
        ]
        return objects, m.client_config(self.namespace, authority)

    def run_webhook_server(self, name: str = "", days: float = 365, replicas: int = 1) -> Manifest:
        objects, client = self.webhook_service(name, days)
        self.api.apply(*objects)
        self.run_working_operator("--webhook=at-start", replicas=replicas)
        self.wait_for_endpoints()
        return client

    def controller_manager_account(self, revisions: bool) -> list[Manifest]:
        rules = [
            m.rule("apps", "statefulsets statefulsets/status" + " controllerrevisions" * revisions, m.WRITE),
            m.rule("", "pods persistentvolumeclaims events", m.WRITE),
            m.rule("authentication.k8s.io", "tokenreviews", ["create"]),
            m.rule("authorization.k8s.io", "subjectaccessreviews", ["create"]),
        ]
        return m.account("kube-controller-manager", self.namespace, *rules, LEASES)

    def run_controller_manager(self, revisions: bool = True, open_metrics: bool = True) -> None:
        args = [
            *(f"--{flag}kubeconfig=$(KUBECONFIG)" for flag in ("", "authentication-", "authorization-")),
            "--authentication-skip-lookup",
            "--authorization-always-allow-paths=/healthz" + ",/metrics" * open_metrics,
            "--controllers=statefulset-controller",
            "--bind-address=$(POD_IP)",
            "--secure-port=10257",
            f"--leader-elect-resource-namespace={self.namespace}",
        ]
        container = {
            "image": "kube-controller-manager:v1.34",
            "args": args,
            "readinessProbe": m.http_probe(10257, "/healthz", "HTTPS"),
        }
        manager = m.deployment("kube-controller-manager", self.namespace, container)
        manager["spec"]["template"]["spec"]["hostNetwork"] = True  # it signs its Lease with the host's name
        self.api.apply(*self.controller_manager_account(revisions), m.statefulset("db", self.namespace), manager)

    def install_traefik_crds(self) -> None:
        self.api.apply(*(m.crd(kind, "traefik.io", ["v1alpha1"]) for kind in TRAEFIK_KINDS))

    def run_traefik(self) -> None:
        args = [
            "--providers.kubernetescrd",
            "--ping",
            "--entrypoints.traefik.address=$(POD_IP):8080",
            "--entrypoints.web.address=$(POD_IP):8000",
            "--global.checknewversion=false",
            "--global.sendanonymoususage=false",
        ]
        rules = [
            m.rule("traefik.io", " ".join(kind.lower() + "s" for kind in TRAEFIK_KINDS)),
            m.rule("", "services secrets configmaps nodes namespaces"),
            m.rule("discovery.k8s.io", "endpointslices"),
        ]
        container = {"image": "traefik:v3", "args": args, "readinessProbe": m.http_probe(8080, "/ping")}
        self.api.apply(
            *m.account("traefik", self.namespace, *rules), m.deployment("traefik", self.namespace, container)
        )

    def kopf_account(self, verbs: Sequence[str] = m.WRITE) -> list[Manifest]:
        rules = [
            m.rule(self.group, "gizmos gizmos/status", verbs),
            m.rule("apiextensions.k8s.io", "customresourcedefinitions"),
            m.rule("", "namespaces events", m.WRITE),
        ]
        return m.account("gizmo-operator", self.namespace, *rules)

    def run_kopf(self, verbs: Sequence[str] = m.WRITE) -> None:
        container = {
            "image": "kopf-operator:1.0",
            "args": ["--standalone", "--all-namespaces", "--liveness=http://$(POD_IP):8081/healthz"],
            "readinessProbe": m.http_probe(8081, "/healthz"),
        }
        self.api.apply(
            m.crd("Gizmo", self.group),
            m.manifest(f"{self.group}/v1", "Gizmo", "first", self.namespace, spec={}),
            *self.kopf_account(verbs),
            m.deployment("gizmo-operator", self.namespace, container),
        )

    def run_prop(self, name: str, *args: str) -> None:
        container = {
            "image": "stage-prop:1.0",
            "args": list(args),
            "ports": [{"name": "metrics", "containerPort": 8080}],
        }
        self.api.apply(
            *m.account(name, self.namespace, m.rule("", "nodes")), m.deployment(name, self.namespace, container)
        )

    def wait_until_observed(self, name: str = "first") -> None:
        def observed() -> bool:
            widget = self.api.get(path_of(self.widget(name)))
            return bool(widget.get("status", {}).get("observedGeneration") == widget["metadata"]["generation"])

        wait_for(observed, f"the operator in {self.namespace} to reconcile", timeout=120, every=0.3)

    def wait_for_endpoints(self) -> None:
        path = f"/api/v1/namespaces/{self.namespace}/endpoints/webhook"
        wait_for(
            lambda: any(subset.get("addresses") for subset in (self.api.get(path) or {}).get("subsets", [])),
            f"endpoints in {self.namespace}",
            every=0.3,
        )

    def holder(self) -> Manifest | None:
        lease = self.api.get(f"/apis/coordination.k8s.io/v1/namespaces/{self.namespace}/leases/{LEASE}")
        name = lease["spec"].get("holderIdentity", "").partition("_")[0] if lease else ""
        return self.api.get(f"/api/v1/namespaces/{self.namespace}/pods/{name}") if name else None

    def leader(self) -> Manifest:
        return wait_for(self.holder, f"a leader in {self.namespace}", timeout=300, every=0.3)

    def inject(self, fault: str) -> None:
        def accepted() -> bool:
            with suppress(Rejected):  # the pod's address may not be in its status yet
                return self.api.call("POST", f"{path_of(self.leader())}:8081/proxy/fault/{fault}") == {}
            return False

        wait_for(accepted, f"the operator in {self.namespace} to take a fault")

    def restart(self) -> None:
        for pod in self.api.pods(self.namespace):
            self.api.delete({"apiVersion": "v1", "kind": "Pod", **pod})

    def own_health(self) -> str:
        """What the program's own health endpoint answers."""
        for pod in self.api.pods(self.namespace):
            if probe := pod["spec"]["containers"][0].get("readinessProbe", {}).get("httpGet"):
                target = f"{probe['scheme'].lower()}:{pod['metadata']['name']}:{probe['port']}"
                with suppress(Rejected, urllib3.exceptions.HTTPError):
                    path = f"/api/v1/namespaces/{self.namespace}/pods/{target}/proxy{probe['path']}"
                    return str(self.api.open("GET", path).status)
        return "no answer"
