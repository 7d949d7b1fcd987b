"""Names for objects. They tie a change to the incidents that it may have caused, and findings to what they share."""

from collections.abc import Iterator

from probes.kube.extensions import ApiService, Crd, WebhookConfiguration
from probes.kube.objects import Service, Workload
from probes.kube.rbac import Binding


def account(key: str) -> str:
    return f"account {key}"


def service(key: str) -> str:
    return f"service {key}"


def server(subject: str) -> str:
    return f"server {subject}"


def workload(key: str) -> str:
    return f"workload {key}"


def kind(name: str) -> str:
    """`name` is as a log has it: `widgets.example.com`, `Widget.example.com` or `Widget`."""
    return f"kind {name}"


def of(item: object) -> Iterator[str]:
    if isinstance(item, Workload):
        yield workload(item.key)
    elif isinstance(item, Service):
        yield service(item.metadata.key)
    elif isinstance(item, WebhookConfiguration):
        yield " ".join(item.identity)
    elif isinstance(item, ApiService):
        yield f"apiservice {item.metadata.name}"
    elif isinstance(item, Binding):
        yield from map(account, item.accounts)
    elif isinstance(item, Crd):
        yield from map(kind, (item.metadata.name, f"{item.spec.names.kind}.{item.spec.group}", item.spec.names.kind))


def group(name: str) -> str:
    return f"group {name}"


def managers(names: tuple[str, ...]) -> str:
    return f"managers {' '.join(names)}"


def namespace(name: str) -> str:
    return f"namespace {name}"


def node(name: str) -> str:
    return f"node {name}"


def policy(name: str) -> str:
    return f"policy {name}"
