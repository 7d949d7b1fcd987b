"""Builders for the Kubernetes objects that scenarios apply."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

from lab import pki
from lab.api import Manifest, plural_of

RBAC = "rbac.authorization.k8s.io"
READ = ("get", "list", "watch")
WRITE = (*READ, "create", "update", "patch", "delete")


def manifest(api_version: str, kind: str, name: str, namespace: str | None = None, **fields: Any) -> Manifest:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **fields.pop("metadata", {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def namespace(name: str, **labels: str) -> Manifest:
    return manifest("v1", "Namespace", name, metadata={"labels": labels})


def configmap(name: str, namespace: str, data: dict[str, str] | None = None) -> Manifest:
    return manifest("v1", "ConfigMap", name, namespace, data=data or {"level": "info"})


def rule(group: str, resources: str, verbs: Sequence[str] = READ) -> Manifest:
    return {"apiGroups": [group], "resources": resources.split(), "verbs": list(verbs)}


def account(name: str, namespace: str, *rules: Manifest) -> list[Manifest]:
    """A ServiceAccount with cluster-wide rules."""
    role = f"{namespace}-{name}"
    subject = {"kind": "ServiceAccount", "name": name, "namespace": namespace}
    reference = {"apiGroup": RBAC, "kind": "ClusterRole", "name": role}
    return [
        manifest("v1", "ServiceAccount", name, namespace),
        manifest(f"{RBAC}/v1", "ClusterRole", role, rules=list(rules)),
        manifest(f"{RBAC}/v1", "ClusterRoleBinding", role, roleRef=reference, subjects=[subject]),
    ]


def viewer_role(group: str, resources: str) -> Manifest:
    """What an operator publishes so that a cluster's viewers can read its objects."""
    labels = {f"{RBAC}/aggregate-to-view": "true"}
    return manifest(
        f"{RBAC}/v1", "ClusterRole", f"view.{group}", metadata={"labels": labels}, rules=[rule(group, resources)]
    )


def http_probe(port: int, path: str, scheme: str = "HTTP", **settings: int) -> Manifest:
    timing = {"periodSeconds": 10, "timeoutSeconds": 10}  # a hundred pods may share two cores with their kubelet
    return {"httpGet": {"port": port, "path": path, "scheme": scheme}, **timing, **settings}


def deployment(
    name: str, namespace: str, container: Manifest, replicas: int = 1, volumes: Sequence[Manifest] = ()
) -> Manifest:
    labels = {"app": name}
    pod = {"serviceAccountName": name, "containers": [{"name": "manager", **container}], "volumes": list(volumes)}
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return manifest("apps/v1", "Deployment", name, namespace, spec=spec)


def statefulset(name: str, namespace: str, image: str = "database:1") -> Manifest:
    """With no replicas: its revisions are what matters."""
    spec = deployment(name, namespace, {"image": image}, replicas=0)["spec"]
    return manifest("apps/v1", "StatefulSet", name, namespace, spec=spec)


def service(name: str, namespace: str, app: str) -> Manifest:
    spec = {"selector": {"app": app}, "ports": [{"name": "https", "port": 443, "targetPort": 9443}]}
    return manifest("v1", "Service", name, namespace, spec=spec)


def tls_secret(name: str, namespace: str, identity: pki.Identity) -> Manifest:
    data = {"tls.crt": b64encode(identity.certificate_pem).decode(), "tls.key": b64encode(identity.key_pem).decode()}
    return manifest("v1", "Secret", name, namespace, data=data)


def client_config(namespace: str, authority: pki.Identity) -> Manifest:
    return {
        "service": {"namespace": namespace, "name": "webhook", "path": "/review"},
        "caBundle": b64encode(authority.certificate_pem).decode(),
    }


def crd(kind: str, group: str, versions: Sequence[str] = ("v1",), conversion: Manifest | None = None) -> Manifest:
    """The first version is the stored one."""
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    status = {**anything, "properties": {"observedGeneration": {"type": "integer"}}}
    shape = {
        "served": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": anything, "status": status}}},
    }
    spec: Manifest = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural_of(kind)},
        "versions": [{"name": version, "storage": version == versions[0], **shape} for version in versions],
        "conversion": {"strategy": "None"},
    }
    if conversion:
        client = {**conversion, "service": {**conversion["service"], "path": "/convert"}}
        webhook = {"clientConfig": client, "conversionReviewVersions": ["v1", "v1beta1"]}
        spec["conversion"] = {"strategy": "Webhook", "webhook": webhook}
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural_of(kind)}.{group}", spec=spec)


def admission_webhook(namespace: str, client: Manifest, resources: str = "configmaps", **fields: Any) -> Manifest:
    """Guards one namespace only, so that scenarios can share a cluster."""
    webhook = {
        "name": f"guard.{namespace}.example.test",
        "clientConfig": client,
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 3,
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [
            {
                "apiGroups": [""],
                "apiVersions": ["v1"],
                "operations": ["CREATE", "UPDATE"],
                "resources": resources.split(),
            }
        ],
        **fields,
    }
    return manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", namespace, webhooks=[webhook])
