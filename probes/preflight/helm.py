"""What `helm template` says of each object, and the order in which Helm would install them."""

import re
from collections.abc import Sequence

from probes.preflight.manifests import Document

_KINDS = (
    *("PriorityClass", "Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange", "PodSecurityPolicy"),
    *("PodDisruptionBudget", "ServiceAccount", "Secret", "SecretList", "ConfigMap", "StorageClass", "PersistentVolume"),
    *("PersistentVolumeClaim", "CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"),
    *("Service", "DaemonSet", "Pod", "ReplicationController", "ReplicaSet", "Deployment", "HorizontalPodAutoscaler"),
    *("StatefulSet", "Job", "CronJob", "IngressClass", "Ingress", "APIService"),
)


def is_chart(documents: Sequence[Document]) -> bool:
    return any(document.template for document in documents)


def is_in_crds_folder(document: Document) -> bool:
    return "/crds/" in document.template and "/templates/" not in document.template


def batches(documents: Sequence[Document], is_upgrade: bool) -> list[list[Document]]:
    """In their order. The kinds in a batch are looked up before any of it is applied.

    kubectl makes one batch of everything. Helm makes one of crds/, one of each hook, and one of the rest.
    """
    if not is_chart(documents):
        return [list(documents)]
    rest = [document for document in documents if not (is_in_crds_folder(document) or _hooks(document))]
    # Helm's releases differ on where the other kinds go, and its output has them in its own order already.
    rest.sort(key=lambda document: _KINDS.index(document.kind) if document.kind in _KINDS else len(_KINDS))
    before, after = (
        _each_hook(documents, f"{when}-{'upgrade' if is_upgrade else 'install'}") for when in ("pre", "post")
    )
    return [list(filter(is_in_crds_folder, documents)), *before, rest, *after]


def is_hook(document: Document) -> bool:
    return bool(_hooks(document))


def runs_after_install(document: Document) -> bool:
    return bool(document.template) and {hook.partition("-")[0] for hook in _hooks(document)} & {"pre", "post"} == {
        "post"
    }


def _each_hook(documents: Sequence[Document], when: str) -> list[list[Document]]:
    hooks = (document for document in documents if when in _hooks(document) and not is_in_crds_folder(document))
    return [[hook] for hook in sorted(hooks, key=lambda hook: (_weight(hook), hook.metadata.name))]


def _hooks(document: Document) -> set[str]:
    return set(re.findall(r"[a-z-]+", document.annotation("helm.sh/hook")))


def _weight(hook: Document) -> int:
    weight = hook.annotation("helm.sh/hook-weight").strip()
    return int(weight) if re.fullmatch(r"[-+]?[0-9]{1,18}", weight) else 0
