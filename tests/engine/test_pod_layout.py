"""Where a pod is asked for its metrics, if no port that it declares shows work."""

import pytest

from lab.story import as_object
from probes.config import Profile
from probes.kube.objects import Pod
from probes.parse.logs.digest import LogReader
from probes.sources.pod_layout import guessed_endpoints, metrics_endpoints
from tests.engine.lines import zap

MANAGER = {"name": "manager"}
SIDECAR = {"name": "reloader", "ports": [{"name": "web", "containerPort": 8080}]}


def declaring(port):
    return {**MANAGER, "ports": [{"name": "metrics", "containerPort": port}]}


@pytest.mark.parametrize(
    ("spec", "profile", "endpoints"),
    [
        ({"containers": [MANAGER]}, {}, [(8080, "http", "/metrics")]),
        ({"containers": [MANAGER]}, {"metrics_path": "/q/metrics"}, [(8080, "http", "/q/metrics")]),
        ({"containers": [declaring(8042)]}, {}, [(8080, "http", "/metrics")]),
        ({"containers": [declaring(8080)]}, {}, []),
        ({"containers": [MANAGER]}, {"metrics_port": 8042}, []),
        ({"containers": [MANAGER, SIDECAR]}, {}, []),
        ({"containers": [MANAGER], "hostNetwork": True}, {}, []),
    ],
)
def test_the_usual_port_is_tried_unless_it_was_already_or_may_be_anothers(spec, profile, endpoints):
    pod, profile = as_object({"spec": spec}, Pod), Profile(**profile)
    assert guessed_endpoints(pod, profile, metrics_endpoints(pod, [], profile)) == endpoints


@pytest.mark.parametrize(
    ("line", "port"),
    [
        (zap("info", "Serving metrics server", bindAddress=":9999", secure=False), 9999),
        (zap("info", "metrics server is starting to listen", addr="127.0.0.1:9100"), 9100),
        ('time="2027-01-15T08:00:00Z" level=info msg="Starting Metric Server at 0.0.0.0:8090"', 8090),
        ('INFO\tmetrics\tServing metrics server\t{"bindAddress": "[::]:7000"}', 7000),
        (zap("info", "Starting metrics server"), 8080),
        (zap("info", "starting server", name="health probe", addr=":8081"), 8080),
        (zap("info", "found the metrics server", addr="10.0.0.7:4443"), 8080),
        (zap("info", "found the metrics service at metrics-server.kube-system:443"), 8080),
    ],
)
def test_the_port_on_which_it_says_that_it_serves_metrics_is_tried_instead(line, port):
    reader = LogReader()
    reader.feed(line, 1)
    (endpoint,) = guessed_endpoints(
        as_object({"spec": {"containers": [MANAGER]}}, Pod), Profile(), logged_port=reader.digest(1).metrics_port
    )
    assert endpoint.port == port
