"""Which clusters to read, following kubectl's habits."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from probes.config import Cluster, Config
from probes.config.fields import suggestion
from probes.errors import UsageError
from probes.yaml_reader import YamlReader

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
MAX_BYTES = 32 << 20
_SECTIONS = {"clusters": "cluster", "users": "user", "contexts": "context"}
_FILE_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class NoKubeconfig(UsageError):
    pass


@dataclass(frozen=True)
class Target:
    name: str
    context: str | None = None  # None means the pod's own ServiceAccount
    paths: tuple[Path, ...] = ()
    namespace: str = "default"
    settings: Cluster = field(default_factory=Cluster)


@dataclass
class Kubeconfig:
    current: str = ""
    clusters: dict[str, dict[str, Any]] = field(default_factory=dict)
    users: dict[str, dict[str, Any]] = field(default_factory=dict)
    contexts: dict[str, dict[str, Any]] = field(default_factory=dict)
    user_files: dict[str, Path] = field(default_factory=dict)


def read_kubeconfig(paths: Sequence[Path]) -> Kubeconfig:
    try:
        return _merge(tuple((path, path.read_bytes()) for path in paths))
    except OSError as error:
        raise UsageError(f"cannot read the kubeconfig {error.filename}: {error.strerror}") from None


@lru_cache(maxsize=32)
def _merge(files: tuple[tuple[Path, bytes], ...]) -> Kubeconfig:
    """As kubectl merges: the first file to set something wins, and paths are relative to their file."""
    merged = Kubeconfig()
    for path, content in files:
        try:
            documents = YamlReader(MAX_BYTES).documents(str(path), content)
            document: Any = next((body for _, body in documents if body), {})
            merged.current = merged.current or str(document.get("current-context") or "")
            for section, key in _SECTIONS.items():
                for entry in document.get(section) or ():
                    body = dict(entry.get(key) or {})
                    body |= {name: str(path.parent / body[name]) for name in _FILE_KEYS if body.get(name)}
                    if "/" in (body.get("exec") or {}).get("command", ""):
                        body["exec"]["command"] = str(path.parent / body["exec"]["command"])
                    getattr(merged, section).setdefault(str(entry["name"]), body)
                    if key == "user":
                        merged.user_files.setdefault(str(entry["name"]), path)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise UsageError(f"{path} is not a kubeconfig: expected named clusters, users and contexts") from None
    return merged


def choose_targets(
    config: Config,
    kubeconfig: Path | None = None,
    contexts: Sequence[str] = (),
    all_contexts: bool = False,
    current_context: str = "",
) -> list[Target]:
    """Flags choose the clusters if any is given; else the configuration's list; else the current context.

    A service gives the `current_context` with which it began, so that `kubectl config use-context` does not move it.
    """
    paths = kubeconfig_paths(kubeconfig)
    if all_contexts:
        contexts = _distinct_contexts(read_kubeconfig(paths))
    chosen = [_entry_for(context, config.clusters) for context in dict.fromkeys(contexts)]
    read = cache(read_kubeconfig)  # a thousand clusters may share one file
    targets = [_resolve(each, paths, current_context, read) for each in chosen or config.clusters or [Cluster()]]
    _refuse_collisions(targets)
    return targets


def kubeconfig_or_empty(kubeconfig: Path | None) -> Kubeconfig:
    with suppress(UsageError):  # it matters only if a cluster is read through it, and then choose_targets says so
        return read_kubeconfig(kubeconfig_paths(kubeconfig))
    return Kubeconfig()


def _entry_for(context: str, clusters: Sequence[Cluster]) -> Cluster:
    by_context = (cluster for cluster in clusters if cluster.context == context)
    by_name = (c for c in clusters if c.name == context and not (c.context or c.kubeconfig or c.in_cluster))
    return next(chain(by_context, by_name), Cluster()).model_copy(update={"context": context})


def _refuse_collisions(targets: Sequence[Target]) -> None:
    by_source: dict[object, Target] = {}
    by_name: dict[str, Target] = {}
    for target in targets:
        if (other := by_name.setdefault(target.name, target)) is not target:
            raise UsageError(
                f"the contexts {other.context} and {target.context} would both be named {target.name}; "
                "give one a name under clusters in the configuration"
            )
        other = by_source.setdefault((target.paths, target.context), target)
        if other is not target and target.context and not (other.settings.context and target.settings.context):
            raise UsageError(
                f"the clusters {other.name} and {target.name} would both read the context {target.context}; "
                "give each its context in the configuration"
            )


def kubeconfig_paths(given: Path | None) -> tuple[Path, ...]:
    if given:
        return (given.absolute(),)
    listed = os.environ.get("KUBECONFIG") or "~/.kube/config"
    paths = (Path(name).expanduser().absolute() for name in listed.split(os.pathsep) if name)
    return tuple(path for path in paths if path.exists())


def _distinct_contexts(kubeconfig: Kubeconfig) -> list[str]:
    """`oc` writes one context for each project; those that differ only in which namespace they name are one cluster."""
    seen: dict[tuple[object, ...], str] = {}
    for name, context in sorted(kubeconfig.contexts.items()):
        identity = (context.get("cluster"), context.get("user")) if context.get("namespace") else (name,)
        seen.setdefault(identity, name)
    return list(seen.values())


def _resolve(
    cluster: Cluster, paths: tuple[Path, ...], current: str, read: Callable[[tuple[Path, ...]], Kubeconfig]
) -> Target:
    paths = (cluster.kubeconfig,) if cluster.kubeconfig else paths
    if cluster.in_cluster or not (paths or cluster.context or cluster.name):
        if "KUBERNETES_SERVICE_HOST" not in os.environ:
            tried = "in_cluster is set" if cluster.in_cluster else _nothing_found()
            raise NoKubeconfig(f"{tried}, and this is not a pod; pass --kubeconfig")
        own = SERVICE_ACCOUNT / "namespace"
        return Target(cluster.name or "in-cluster", None, (), own.read_text() if own.exists() else "default", cluster)
    if not paths:
        raise NoKubeconfig(
            f"{_nothing_found()}, so {cluster.name or cluster.context} cannot be read; pass --kubeconfig, "
            "or set in_cluster: true under clusters if it is the cluster that kubevitals runs in"
        )
    kubeconfig = read(paths)
    if not kubeconfig.contexts:
        raise NoKubeconfig(f"the kubeconfig {paths[0]} has no contexts")
    context = _context_of(cluster, kubeconfig, current)
    if not context:
        raise UsageError(
            f"the kubeconfig has no current context; pass --context: {suggestion('', kubeconfig.contexts)}"
        )
    if context not in kubeconfig.contexts:
        raise UsageError(f"the kubeconfig has no context {context}; {suggestion(context, kubeconfig.contexts)}")
    name = cluster.name or re.sub(r"[^A-Za-z0-9._-]", "-", context)
    return Target(name, context, paths, str(kubeconfig.contexts[context].get("namespace") or "default"), cluster)


def _context_of(cluster: Cluster, kubeconfig: Kubeconfig, current: str) -> str:
    """A name never stands for the current context, which may be any cluster's."""
    if cluster.context or not cluster.name:
        return cluster.context or (not cluster.kubeconfig and current) or kubeconfig.current
    if cluster.name in kubeconfig.contexts:
        return cluster.name
    if cluster.kubeconfig and len(kubeconfig.contexts) == 1:
        return next(iter(kubeconfig.contexts))
    raise UsageError(
        f"the kubeconfig has no context {cluster.name}; set `context` on the cluster {cluster.name} "
        f"in the configuration: {suggestion(cluster.name, kubeconfig.contexts)}"
    )


def _nothing_found() -> str:
    return f"no kubeconfig at {os.environ.get('KUBECONFIG') or '~/.kube/config'}"
