"""Where a pod that declares no metrics port is asked."""

import pytest

from lab.story import as_object
from probes.config import Profile
from probes.kube.objects import Pod
from probes.sources.pod_layout import usual_endpoints

MANAGER = {"name": "manager"}
SIDECAR = {"name": "reloader", "ports": [{"name": "web", "containerPort": 8080}]}


@pytest.mark.parametrize(
    ("spec", "profile", "endpoints"),
    [
        ({"containers": [MANAGER]}, {}, [(8080, "http", "/metrics")]),
        ({"containers": [MANAGER]}, {"metrics_path": "/q/metrics"}, [(8080, "http", "/q/metrics")]),
        ({"containers": [MANAGER, SIDECAR]}, {}, []),
        ({"containers": [MANAGER], "hostNetwork": True}, {}, []),
    ],
)
def test_the_usual_port_is_tried_unless_it_may_be_anothers(spec, profile, endpoints):
    assert usual_endpoints(as_object({"spec": spec}, Pod), Profile(**profile)) == endpoints
