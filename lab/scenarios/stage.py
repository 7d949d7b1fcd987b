"""What a scenario works with: a namespace and an API group of its own, and the widget operator."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import urllib3

from lab import images, pki
from lab import manifests as m
from lab.api import Api, Manifest, Rejected, path_of
from lab.waiting import wait_for

LEASE = "widget-operator-lock"
LEASES = m.rule("coordination.k8s.io", "leases", m.WRITE)
EVENTS = m.rule("", "events", ["create", "patch"])
# What a program needs in order to check the token that its metrics page is shown.
REVIEWS = (
    m.rule("authentication.k8s.io", "tokenreviews", ["create"]),
    m.rule("authorization.k8s.io", "subjectaccessreviews", ["create"]),
)
_METRICS: dict[str, Manifest] = {
    images.CURRENT: {"args": ["--metrics-bind-address=$(POD_IP):8443"]},
    images.OLDEST: {"args": ["--metrics-bind-address=$(POD_IP):8080"]},
    images.DEMO: {"ports": [{"name": "metrics", "containerPort": 8080}]},
}


class Stage:
    image = images.CURRENT
    shared_group = ""  # for a program whose API group is fixed

    def __init__(self, api: Api, namespace: str) -> None:
        self.api = api
        self.namespace = namespace
        self.group = self.shared_group or f"{namespace}.example.test"
        api.apply(m.namespace(namespace))

    def widget(self, name: str = "first", version: str = "v1", **spec: Any) -> Manifest:
        return m.manifest(f"{self.group}/{version}", "Widget", name, self.namespace, spec={"size": 1, **spec})

    def install_widgets(self, **spec: Any) -> None:
        self.api.apply(m.crd("Widget", self.group), self.widget(**spec))

    def operator_account(
        self, *more: Manifest, verbs: Sequence[str] = m.WRITE, status: Sequence[str] = m.WRITE
    ) -> list[Manifest]:
        own = [m.rule(self.group, "widgets", verbs), m.rule(self.group, "widgets/status", status)]
        lock = m.rule("", "configmaps", m.WRITE if self.image == images.OLDEST else ["get"])
        rules = [*own, m.rule(self.group, "gadgets"), LEASES, EVENTS, lock, *REVIEWS, *more]
        return [*m.account("widget-operator", self.namespace, *rules), m.viewer_role(self.group, "widgets gadgets")]

    def operator(self, *args: str, replicas: int = 1, tag: str = "1.0", volumes: Sequence[Manifest] = ()) -> Manifest:
        metrics = _METRICS.get(self.image, {})
        container = {
            **metrics,
            "image": images.pulled(self.image, tag),
            "args": [*metrics.get("args", []), *args],
            "readinessProbe": m.http_probe(8081, "/readyz"),
        }
        if any(arg.startswith("--webhook") for arg in args):
            volumes = [*volumes, {"name": "tls", "secret": {"secretName": "webhook-tls"}}]
        return m.deployment("widget-operator", self.namespace, container, replicas, volumes)

    def operator_with_helper(self, native: bool) -> Manifest:
        operator = self.operator()
        pod, helper = (
            operator["spec"]["template"]["spec"],
            {"name": "helper", "image": self.image, "args": ["--helper"]},
        )
        if native:
            pod["initContainers"] = [{**helper, "restartPolicy": "Always"}]
        else:
            pod["containers"].append(helper)
        return operator

    def run_operator(self, *args: str, replicas: int = 1) -> None:
        self.api.apply(*self.operator_account(), self.operator(*args, replicas=replicas))

    def run_working_operator(self, *args: str, replicas: int = 1) -> None:
        self.install_widgets()
        self.run_operator(*args, replicas=replicas)
        self.wait_until_observed()

    def certificates(self) -> tuple[pki.Identity, pki.Identity]:
        """A new authority, and the webhook's certificate from it."""
        authority = pki.issue(self.namespace)
        return authority, pki.issue(f"webhook.{self.namespace}.svc", authority)

    def webhook_service(self) -> tuple[list[Manifest], Manifest]:
        """The Service and certificate that a webhook needs, and the clientConfig that calls it."""
        authority, identity = self.certificates()
        objects = [
            m.tls_secret("webhook-tls", self.namespace, identity),
            m.service("webhook", self.namespace, "widget-operator"),
        ]
        return objects, m.client_config(self.namespace, authority)

    def run_webhook_server(self, *args: str) -> Manifest:
        objects, client = self.webhook_service()
        self.api.apply(*objects)
        self.run_working_operator("--webhook=at-start", *args)
        self.wait_for_endpoints()
        return client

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
            status = widget.get("status", {})
            return "conditions" in status or status.get("observedGeneration") == widget["metadata"]["generation"]

        wait_for(observed, f"the operator in {self.namespace} to reconcile", timeout=120, every=0.3)

    def wait_for_endpoints(self) -> None:
        path = f"/api/v1/namespaces/{self.namespace}/endpoints/webhook"
        wait_for(
            lambda: any(subset.get("addresses") for subset in (self.api.get(path) or {}).get("subsets", [])),
            f"endpoints in {self.namespace}",
            every=0.3,
        )

    def wait_for_log(self, text: str) -> None:
        def logged() -> bool:
            base = f"/api/v1/namespaces/{self.namespace}/pods"
            with suppress(Rejected):  # its container may not have started
                pods = [pod["metadata"]["name"] for pod in self.api.pods(self.namespace)]
                return any(text.encode() in self.api.open("GET", f"{base}/{pod}/log").data for pod in pods)
            return False

        wait_for(logged, f"the operator in {self.namespace} to log {text!r}", timeout=120, every=0.5)

    def holder(self) -> Manifest | None:
        lease = self.api.get(f"/apis/coordination.k8s.io/v1/namespaces/{self.namespace}/leases/{LEASE}")
        name = lease["spec"].get("holderIdentity", "").partition("_")[0] if lease else ""
        return self.api.get(f"/api/v1/namespaces/{self.namespace}/pods/{name}") if name else None

    def leader(self) -> Manifest:
        return wait_for(self.holder, f"a leader in {self.namespace}", timeout=300, every=0.3)

    def inject(self, fault: str) -> None:
        """Into the operator's only pod; lab/go/widget-operator/faults.go lists them."""

        def accepted() -> bool:
            with suppress(Rejected):  # the pod's address may not be in its status yet
                (pod,) = self.api.pods(self.namespace)
                path = f"/api/v1/namespaces/{self.namespace}/pods/{pod['metadata']['name']}:8082/proxy/fault/{fault}"
                return self.api.call("POST", path) == {}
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
                    return str(self.api.open("GET", path, timeout=2).status)
        return "no answer"
