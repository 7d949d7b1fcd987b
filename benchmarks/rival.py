"""Prometheus, blackbox_exporter and Alertmanager, watching the lab at kubevitals' interval."""

import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lab.cluster import Lab
from lab.servers import Alertmanager, Blackbox, Prometheus

EVERY_10_S = {"scrape_interval": "10s", "evaluation_interval": "10s", "scrape_timeout": "5s"}
_INSECURE = {"tls_config": {"insecure_skip_verify": True}}


def _set(label: str, sources: Sequence[str], regex: str = "(.*)", value: str = "$1") -> dict[str, Any]:
    return {"source_labels": list(sources), "regex": regex, "target_label": label, "replacement": value}


def _discover_pods(lab: Lab, stopped: threading.Event) -> None:
    """Debian builds Prometheus without Kubernetes discovery, so a file that follows the pods stands in for it."""
    while not stopped.wait(2):
        targets = [
            {
                "targets": [lab.network + pod["status"]["podIP"].removeprefix("198.18")],
                "labels": {
                    "namespace": pod["metadata"]["namespace"],
                    "pod": pod["metadata"]["name"],
                    "__image": pod["spec"]["containers"][0]["image"],
                },
            }
            for pod in lab.api.get("/api/v1/pods")["items"]
            if "podIP" in pod["status"]
        ]
        (lab.directory / "pods.new").write_text(json.dumps(targets))
        (lab.directory / "pods.new").replace(lab.directory / "pods.json")


def _pods(
    lab: Lab, job: str, image: str, address: str, probe: Sequence[dict[str, Any]] = (), **settings: Any
) -> dict[str, Any]:
    found = [{"files": [str(lab.directory / "pods.json")]}]
    steps = [
        {"action": "keep", "source_labels": ["__image"], "regex": f"({image}):.*"},
        _set("__address__", ["__address__"], value=address.format("${1}")),
        *probe,
    ]
    name = {"action": "replace", "target_label": "job", "replacement": job}
    return {"job_name": f"{job}-{image}", "file_sd_configs": found, "relabel_configs": [*steps, name], **settings}


@contextmanager
def prometheus_stack(
    lab: Lab, webhooks: Sequence[str], hooks: Mapping[str, str] | None = None, clusters: Sequence[str] = ("lab",)
) -> Iterator[tuple[Prometheus, Alertmanager]]:
    """`webhooks` names the namespaces whose webhook Service is probed, through the API server as kubevitals does."""
    token = {"authorization": {"credentials": lab.api.headers["Authorization"].split()[1]}}
    answers = {"valid_status_codes": [200, 404], "fail_if_body_matches_regexp": ['"kind": ?"Status"']}
    modules = {
        "health": {"prober": "http", "http": _INSECURE},
        "webhook": {"prober": "http", "http": {**_INSECURE, **token, **answers}},
        "certificate": {"prober": "tcp", "tcp": {"tls": True, **_INSECURE}},
    }
    with Blackbox(modules) as blackbox, Alertmanager(hooks) as alertmanager:
        via = [
            _set("__param_target", ["__address__"]),
            _set("instance", ["__address__"]),
            _set("__address__", [], value=blackbox.address),
        ]

        def probing(module: str) -> dict[str, Any]:
            return {"metrics_path": "/probe", "params": {"module": [module]}}

        health = {
            "widget-operator.*": "http://{}:8081/readyz",
            "(kopf|dask)-operator": "http://{}:8081/healthz",
            "traefik": "http://{}:8080/ping",
            "kube-controller-manager": "https://{}:10257/healthz",
            "kube-scheduler": "https://{}:10259/healthz",
            "coredns": "http://{}:8080/health",
        }
        proxy = lab.api.server + "/api/v1/namespaces/{}/services/https:webhook:443/proxy/"
        services = [
            {"targets": [proxy.format(namespace)], "labels": {"namespace": namespace, "cluster": cluster}}
            for namespace in webhooks
            for cluster in clusters
        ]
        jobs = [
            _pods(lab, "pods", "widget-operator", "{}:8443", scheme="https", **_INSECURE, **token),
            _pods(lab, "pods", "widget-operator-oldest", "{}:8080"),
            _pods(lab, "pods", "kube-scheduler", "{}:10259", scheme="https", **_INSECURE, **token),
            _pods(lab, "pods", "kube-controller-manager", "{}:10257", scheme="https", **_INSECURE),
            *(_pods(lab, "health", image, address, via, **probing("health")) for image, address in health.items()),
            _pods(lab, "certificates", "widget-operator", "{}:9443", via, **probing("certificate")),
            {"job_name": "webhooks", "static_configs": services, "relabel_configs": via, **probing("webhook")},
            {
                "job_name": "apiserver",
                "static_configs": [{"targets": [f"{lab.host}:6443"]}],
                "scheme": "https",
                **_INSECURE,
                **token,
            },
        ]
        config = {
            "global": EVERY_10_S,
            "rule_files": [str(Path(__file__).with_name("rival_rules.yaml"))],
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": [alertmanager.address]}]}]},
            "scrape_configs": jobs,
        }
        stopped = threading.Event()
        threading.Thread(target=_discover_pods, args=(lab, stopped), daemon=True).start()
        with Prometheus(config) as prometheus:
            yield prometheus, alertmanager
        stopped.set()
