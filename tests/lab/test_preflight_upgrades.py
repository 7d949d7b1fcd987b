"""Charts and upgrades. The real Helm installs and renders them, and says whether preflight was right."""

import itertools

import pytest
import yaml

from lab import manifests as m
from lab.scenarios.stage import Stage
from lab.tools import program
from lab.waiting import wait_for
from tests.clients import predicted
from tests.commands import run

NUMBERS = itertools.count()


class Chart(Stage):
    def __init__(self, lab, folder):
        super().__init__(lab.api, f"chart-{next(NUMBERS)}")
        self.lab, self.folder = lab, folder
        (folder / "Chart.yaml").write_text("{apiVersion: v2, name: widgets, version: 1.0.0}")

    def holds(self, *templates, crds=()):
        for name, manifests in (("templates", templates), ("crds", crds)):
            (self.folder / name).mkdir(exist_ok=True)
            for manifest in manifests:
                manifest["metadata"].setdefault("labels", {})["app.kubernetes.io/instance"] = self.namespace
            (self.folder / name / "all.yaml").unlink(missing_ok=True)
            if manifests:
                (self.folder / name / "all.yaml").write_text(yaml.safe_dump_all(manifests))
        return self

    def helm(self, *verb):
        homes = {f"HELM_{kind}_HOME": str(self.lab.directory) for kind in ("CACHE", "CONFIG", "DATA")}
        place = (self.namespace, self.folder, f"--namespace={self.namespace}")
        return run(program("helm"), *verb, *place, env={**homes, "KUBECONFIG": str(self.lab.kubeconfig)})

    def installs(self):
        return self.helm("upgrade", "--install").returncode == 0

    def findings(self):
        rendered = self.helm("template", "--include-crds").stdout
        return sorted((found.check, found.severity) for found in predicted(self.lab, rendered, self.namespace))


@pytest.fixture
def chart(lab, tmp_path):
    return Chart(lab, tmp_path)


def hook(manifest, when):
    manifest["metadata"]["annotations"] = {"helm.sh/hook": when}
    return manifest


def guard(chart):
    return m.admission_webhook(chart.namespace, chart.webhook_service()[1])


@pytest.mark.parametrize(
    ("templates", "has_crds_folder", "check"),
    [
        (lambda c: [c.widget()], True, None),
        (lambda c: [m.crd("Widget", c.group), c.widget()], False, "kind-missing"),
        (lambda c: [m.crd("Widget", c.group), hook(c.widget(), "pre-install")], False, "kind-missing"),
        (lambda c: [hook(c.widget(), "test"), m.configmap("a", c.namespace)], False, None),
        (lambda c: [hook(c.widget(), "pre-upgrade"), m.configmap("a", c.namespace)], False, None),
        (lambda c: [guard(c), m.configmap("a", c.namespace)], False, None),
        (lambda c: [m.configmap("a", c.namespace), hook(guard(c), "pre-install")], False, "webhook-unreachable"),
    ],
    ids=["crds", "templates", "early-hook", "test", "upgrade-hook", "by-kind", "hooked-webhook"],
)
def test_a_chart_is_played_in_helms_order(chart, templates, has_crds_folder, check):
    chart.holds(*templates(chart), crds=[m.crd("Widget", chart.group)] * has_crds_folder)
    assert (chart.findings(), chart.installs()) == ([(check, "critical")] * bool(check), not check)


def test_a_version_that_objects_were_stored_in_or_are_written_in(chart):
    def with_versions(*versions):
        return chart.holds(m.crd("Widget", chart.group, versions))

    assert with_versions("v1", "v2", "v3").installs()
    wait_for(lambda: chart.api.accepts(chart.widget(version="v2")), "the kind")
    assert with_versions("v1", "v2").findings() == []
    assert with_versions("v1", "v3").findings() == [("kind-missing", "warning")]
    assert (with_versions("v2", "v3").findings(), chart.installs()) == ([("crd-unhealthy", "critical")], False)


def test_a_right_or_a_crd_that_a_running_controller_uses(chart):
    def release(tag="1.0", crds=("Widget", "Gadget"), **rights):
        crds = [m.crd(kind, chart.group) for kind in crds]
        return chart.holds(*crds, *chart.operator_account(**rights), chart.operator(tag=tag))

    assert release().installs()
    assert release().findings() == release("2.0", verbs=["get"]).findings() == []
    assert release(status=["get", "update"]).findings() == [("forbidden", "warning")]
    assert release(verbs=["get"]).findings() == [("forbidden", "critical")]
    assert ("kind-missing", "critical") in release(crds=["Widget"]).findings()
    assert ("kind-missing", "critical") not in release("2.0", crds=["Widget"]).findings()


def test_a_service_that_a_webhook_outside_the_release_calls(chart):
    (secret, service), client = chart.webhook_service()
    rest = [secret, m.crd("Widget", chart.group), m.crd("Gadget", chart.group), *chart.operator_account()]
    rest.append(chart.operator("--webhook=at-start"))
    assert chart.holds(*rest, service).installs()
    assert chart.holds(*rest).findings() == []
    chart.wait_for_endpoints()
    chart.api.apply(m.admission_webhook(chart.namespace, client))
    assert chart.holds(*rest, service).findings() == []
    service["spec"]["ports"][0]["port"] = 8443
    assert chart.holds(*rest, service).findings() == [("webhook-unreachable", "critical")]
    assert (chart.holds(*rest).findings(), chart.installs()) == ([("webhook-orphaned", "critical")], True)
    wait_for(lambda: not chart.api.accepts(m.configmap("a", chart.namespace)), "writes to fail")


def test_helm_leaves_a_crd_under_crds_as_it_is(chart):
    chart.api.apply(m.crd("Widget", chart.group))
    chart.holds(chart.widget(version="v2"), crds=[m.crd("Widget", chart.group, ["v2", "v1"])])
    assert (chart.findings(), chart.installs()) == ([("kind-missing", "critical")], False)
