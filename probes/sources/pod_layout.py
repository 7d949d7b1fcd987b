"""Which of a pod's containers to read, and where it serves its metrics. No I/O."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from probes.config import Profile
from probes.kube.objects import Pod, Service

_METRICS_NAME = re.compile(r"metric|prom|monitoring|telemetry")
_TLS_PORTS = (443, 8443, 9443, 10250, 10257, 10259)
_USUAL_PORT = 8080  # controller-runtime's, unless it is told otherwise
_SIDECARS = ("kube-rbac-proxy", "istio-proxy", "linkerd-proxy", "vault-agent", "kubevitals")


class MetricsEndpoint(NamedTuple):
    port: int
    scheme: str
    path: str


def main_container(pod: Pod, profile: Profile) -> str:
    names = [container.name for container in pod.spec.containers]
    preferred = (profile.container, pod.metadata.annotations.get("kubectl.kubernetes.io/default-container"), "manager")
    own = [name for name in names if name not in _SIDECARS]
    return next((name for name in (*preferred, *own, *names) if name and name in names), "")


def other_containers(pod: Pod, profile: Profile) -> list[str]:
    """Any of them may be a controller too, as a CSI driver's are."""
    left_out = (main_container(pod, profile), *_SIDECARS)
    return [container.name for container in pod.spec.lasting_containers if container.name not in left_out]


def metrics_endpoints(pod: Pod, services: Iterable[Service], profile: Profile) -> list[MetricsEndpoint]:
    """The likeliest first."""
    annotations = pod.metadata.annotations
    annotated_path = annotations.get("prometheus.io/path", "")
    endpoints: dict[int, MetricsEndpoint] = {}
    for port, hint in _ports(pod, services, profile):
        secure = "https" in hint or "secure" in hint or port in _TLS_PORTS
        # A mesh points the annotations at its own proxy, so their path holds for their port alone.
        annotated = annotations.get("prometheus.io/port", str(port)) == str(port)
        own_path = annotated_path if annotated and re.fullmatch(r"(/[\w-]+)+/?", annotated_path) else "/metrics"
        if 0 < port < 65536:
            scheme = profile.metrics_scheme or ("https" if secure else "http")
            endpoints.setdefault(port, MetricsEndpoint(port, scheme, profile.metrics_path or own_path))
    return list(endpoints.values())[:3]


def guessed_endpoints(
    pod: Pod, profile: Profile, declared: Iterable[MetricsEndpoint] = (), logged_port: int = 0
) -> list[MetricsEndpoint]:
    """To try where no declared port shows work, unless another container, or a program of the node, may have it."""
    guess = logged_port or _USUAL_PORT
    if profile.metrics_port or any(each.port == guess for each in declared):
        return []
    others = (each for each in pod.spec.lasting_containers if each.name != main_container(pod, profile))
    if pod.spec.host_network or any(port.container_port == guess for each in others for port in each.ports):
        return []
    return metrics_endpoints(pod, [], profile.model_copy(update={"metrics_port": guess}))[:1]


def _ports(pod: Pod, services: Iterable[Service], profile: Profile) -> Iterator[tuple[int, str]]:
    annotations = pod.metadata.annotations
    declared = {port.name: port.container_port for container in pod.spec.containers for port in container.ports}
    if profile.metrics_port:
        yield profile.metrics_port, ""
    if re.fullmatch(r"[0-9]{1,5}", annotated := annotations.get("prometheus.io/port", "")):
        yield int(annotated), annotations.get("prometheus.io/scheme", "")
    yield from ((number, name) for name, number in declared.items() if _METRICS_NAME.search(name))
    for service in services:
        for port in service.spec.ports:
            if _METRICS_NAME.search(f"{service.metadata.name} {port.name}"):
                target = port.target_port or port.port
                yield target if isinstance(target, int) else declared.get(target, 0), port.name
    flags = " ".join(flag for container in pod.spec.containers for flag in container.args)
    for name, number in re.findall(r"-([\w.-]*(?:addr|address|port))[= ](?:\S*:)?([0-9]{1,5})(?= |$)", flags):
        yield int(number), name
