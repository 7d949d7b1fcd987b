"""The sidecar, and a kubelet that acts on it."""

from contextlib import contextmanager

import pytest
import yaml

from dashboard.cli import processes
from lab import manifests as m
from lab.cluster import REPOSITORY
from lab.receiver import Receiver
from lab.roles import install_default_role
from lab.scenarios.incidents import StaleMapper
from lab.service import KUBEVITALS, Service, fetch, free_port
from lab.waiting import wait_for
from tests.commands import SHORT, paste


@contextmanager
def sidecar(url, *flags):
    port = free_port()
    place = ["--cluster=lab", "--namespace=ops", "--pod=a", "--host=127.0.0.1", f"--port={port}"]
    process = processes.spawn([KUBEVITALS, "sidecar", f"--url={url}", *place, *flags])
    try:
        yield lambda: wait_for(lambda: fetch(f"http://127.0.0.1:{port}/"), "the sidecar").status
    finally:
        processes.stop(process)


@pytest.mark.parametrize("trouble", ["down", "slow", "broken"])
def test_the_sidecar_passes_whenever_kubevitals_gives_no_clear_word(trouble):
    with (
        Receiver() as far_end,
        sidecar(f"http://127.0.0.1:{free_port()}" if trouble == "down" else far_end.url) as probe,
    ):
        far_end.status = 500
        if trouble == "slow":
            far_end.may_answer.clear()
        assert probe() == 200


def test_the_sidecar_carries_on_the_controllers_own_probe():
    with Receiver() as own, sidecar(f"http://127.0.0.1:{free_port()}", f"--also={own.url}") as probe:
        assert probe() == 200
        own.status = 500
        assert probe() == 500


def test_a_stale_mapper_is_left_alone_then_restarted_once_and_then_works(lab, tmp_path):
    fault = StaleMapper(lab.api)
    with Service(tmp_path, "serve", f"--kubeconfig={install_default_role(lab)}", f"--config={SHORT}") as service:
        patch = (REPOSITORY / "deploy/sidecar-patch.yaml").read_text()
        patch = patch.replace("localhost", "$(POD_IP)")  # the lab's pods share one network namespace
        patch = yaml.safe_load(
            patch.replace("http://kubevitals.kubevitals:8000", service.url).replace("in-cluster", "lab")
        )
        patch["spec"]["replicas"] = 1
        patch["spec"]["template"]["spec"]["containers"][0]["livenessProbe"] |= {
            "initialDelaySeconds": 6,
            "periodSeconds": 2,
        }
        (tmp_path / "patch.yaml").write_text(yaml.safe_dump(patch))
        fault.install_widgets()
        fault.run_operator("--needs-gadgets=static-mapper", "--lease-seconds=0", replicas=0)
        assert (
            paste(
                lab, f"kubectl -n {fault.namespace} patch deployment widget-operator --patch-file {tmp_path}/patch.yaml"
            ).returncode
            == 0
        )

        def restarts():
            return [pod["restarts"] for pod in service.subject(fault.subject_id())["pods"]]

        wait_for(
            lambda: service.subject(fault.subject_id()).get("restart") == "useless", "the missing CRD to be noticed"
        )
        assert restarts() == [0]
        lab.api.apply(m.crd("Gadget", fault.group))
        fault.wait_until_observed()
        wait_for(
            lambda: "Restarted, and that cured it" in service.text(f"/subjects/{fault.subject_id()}"), "the outcome"
        )
        assert (restarts(), service.status(f"/healthz/{fault.subject_id()}")) == ([1], 200)
        assert service.status("/livez/lab/nowhere/nobody") == 200
