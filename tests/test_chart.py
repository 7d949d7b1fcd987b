"""What the Helm chart renders, and what it refuses. None of it needs a cluster."""

import json
import re
from textwrap import dedent

import jsonschema_rs
import pytest
import yaml

from dashboard.config import load_config
from lab import grafana
from lab.chart import CHART, DEPLOY, derived_files
from lab.tools import program
from tests.commands import run

DIGEST = "sha256:" + "ab" * 32
EVERYTHING = {
    "image": {"digest": DIGEST, "pullPolicy": "Always"},
    "fullnameOverride": "kv",
    "nameOverride": "vitals",
    "existingSecret": "database",
    "serviceAccount": {"name": "reader"},
    "httpRoute": {"enabled": True, "host": "vitals.example.com", "parentRefs": [{"name": "public"}]},
    "networkPolicy": {"enabled": True, "from": [{"podSelector": {}}], "egress": [{"ports": [{"port": 443}]}]},
    "serviceMonitor": {"enabled": True},
    "prometheusRule": {"enabled": True},
    "grafanaDashboard": {"enabled": True},
    "extraContainers": [{"name": "proxy", "image": "proxy"}],
    "extraInitContainers": [{"name": "plugins", "image": "plugins"}],
    "extraEnvFrom": [{"secretRef": {"name": "receivers"}}],
}


def helm(values, *flags, verb=("template",)):
    text = values if isinstance(values, str) else json.dumps(values)
    place = ["my-release", CHART, "--namespace=ops", "--set=image.repository=registry.example/kubevitals"]
    return run(program("helm"), *verb, *place, "--values=-", *flags, stdin=text.encode())


def render(values, *flags):
    """By kind and name."""
    done = helm(values, *flags)
    assert done.returncode == 0, done.stderr
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(done.stdout) if each}


def names(objects, kind):
    return sorted(name for each, name in objects if each == kind)


def pod_of(workload):
    return workload["spec"]["template"]["spec"]


def variables(workload):
    return {each["name"]: each.get("value") or each["valueFrom"] for each in pod_of(workload)["containers"][0]["env"]}


def data_volume(workload):
    (name,) = (
        each["name"] for each in pod_of(workload)["containers"][0]["volumeMounts"] if each["mountPath"] == "/data"
    )
    return next(volume for volume in pod_of(workload)["volumes"] if volume["name"] == name)


@pytest.fixture
def web_settings(tmp_path):
    def web_settings(objects):
        (name,) = (each for each in names(objects, "ConfigMap") if not each.endswith("-dashboard"))
        (tmp_path / "config").write_text(objects["ConfigMap", name]["data"]["config.yaml"])
        web = load_config(tmp_path / "config").web
        return web.url, web.behind_proxy

    return web_settings


@pytest.fixture(scope="module")
def everything():
    return render(EVERYTHING, "--api-versions=security.openshift.io/v1")


def test_an_image_alone_gives_one_pod_on_a_volume_that_needs_no_secret(web_settings):
    objects = render({}, "--set=image.tag=20261229")
    assert (names(objects, "Deployment"), names(objects, "Secret")) == (["my-release-web"], [])
    assert not names(objects, "PodDisruptionBudget")
    web = objects["Deployment", "my-release-web"]
    pod, (container,) = pod_of(web), pod_of(web)["containers"]
    assert (web["spec"]["replicas"], web["spec"]["strategy"]) == (1, {"type": "Recreate"})
    assert (container["image"], container["args"][0]) == ("registry.example/kubevitals:20261229", "serve")
    assert pod["automountServiceAccountToken"] and pod["securityContext"]["fsGroup"] == 10001
    assert sorted(variables(web)) == ["KUBEVITALS_CONFIG", "KUBEVITALS_FIRST_PASSWORD_FILE"]
    assert names(objects, "PersistentVolumeClaim") == [data_volume(web)["persistentVolumeClaim"]["claimName"]]
    assert web_settings(objects) == (None, False)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, ["deploy/my-release-web -- kubevitals rights --account ops/my-release >", "cat /data/first-password"]),
        (EVERYTHING, ["deploy/kv-worker -- kubevitals rights --account ops/reader >", "https://vitals.example.com"]),
    ],
)
def test_the_notes_give_commands_for_this_release(values, expected):
    notes = helm(values, "--dry-run=client", verb=["install"]).stdout.partition("NOTES:")[2]
    assert [words for words in expected if words not in notes] == []


def test_maintenance_stops_every_pod_and_runs_on_the_volume_that_the_single_pod_had():
    objects = render({"existingSecret": "database", "maintenance": "move-to-postgres"})
    job = objects["Job", "my-release-maintenance-1"]
    assert [objects["Deployment", f"my-release-{part}"]["spec"]["replicas"] for part in ("web", "worker")] == [0, 0]
    assert pod_of(job)["containers"][0]["args"] == ["move-to-postgres"] and "DATABASE_URL" in variables(job)
    assert data_volume(job)["persistentVolumeClaim"] == {"claimName": "my-release-data"}


def test_the_overrides_leave_no_name_behind(everything):
    assert "my-release" not in re.sub(
        r'"app.kubernetes.io/instance": "my-release"', "", json.dumps([*everything.values()])
    )
    assert everything["ClusterRoleBinding", "kv"]["subjects"][0]["name"] == "reader"
    assert "reader" in names(everything, "ServiceAccount")
    assert everything["Service", "kv"]["spec"]["selector"]["app.kubernetes.io/name"] == "vitals"


def test_the_pods_take_their_options_and_no_fixed_user_on_openshift(everything):
    assert names(everything, "PodDisruptionBudget") == ["kv-web", "kv-worker"]
    for part in ("web", "worker", "redis"):
        assert sorted(pod_of(everything["Deployment", f"kv-{part}"])["securityContext"]) == [
            "runAsNonRoot",
            "seccompProfile",
        ]
    worker = pod_of(everything["Deployment", "kv-worker"])
    own, extra = worker["containers"]
    assert (own["image"], own["imagePullPolicy"]) == (f"registry.example/kubevitals@{DIGEST}", "Always")
    assert (worker["serviceAccountName"], extra["name"], worker["initContainers"][0]["name"]) == (
        "reader",
        "proxy",
        "plugins",
    )
    assert [each["secretRef"]["name"] for each in own["envFrom"]] == ["database", "receivers"]


def test_prometheus_gets_the_rules_and_the_token_that_the_web_server_accepts(everything):
    sent = everything["ServiceMonitor", "kv"]["spec"]["endpoints"][0]["authorization"]["credentials"]
    assert variables(everything["Deployment", "kv-web"])["KUBEVITALS_METRICS_TOKEN"] == {"secretKeyRef": sent}
    assert sent["name"] in names(everything, "Secret")
    files = (yaml.safe_load((DEPLOY / "prometheus" / name).read_text()) for name in ("rules.yaml", "burn-rates.yaml"))
    assert everything["PrometheusRule", "kv"]["spec"]["groups"] == [group for each in files for group in each["groups"]]


def test_grafanas_sidecar_finds_the_dashboard(everything):
    shipped = everything["ConfigMap", "kv-dashboard"]
    assert shipped["metadata"]["labels"] == {"grafana_dashboard": "1"}
    assert json.loads(shipped["data"]["kubevitals.json"]) == grafana.dashboard()


def test_the_network_policies_select_each_pod_and_let_it_reach_redis(everything):
    policies = {part: everything["NetworkPolicy", f"kv-{part}"]["spec"] for part in ("web", "worker", "redis")}
    pods = {part: everything["Deployment", f"kv-{part}"]["spec"]["selector"] for part in policies}
    assert {part: policy["podSelector"] for part, policy in policies.items()} == pods
    assert policies["redis"]["ingress"][0]["from"] == [{"podSelector": pods["web"]}, {"podSelector": pods["worker"]}]
    assert policies["worker"]["egress"][1]["to"] == [{"podSelector": pods["redis"]}]
    assert policies["web"]["ingress"][0]["from"] == [{"podSelector": {}}] and "ingress" not in policies["worker"]


def test_the_way_in_sets_the_address_unless_the_configuration_has_one(everything, web_settings):
    ingress = {"ingress": {"enabled": True, "host": "in.example.com", "tlsSecret": "tls"}}
    assert web_settings(everything) == ("https://vitals.example.com", True)
    assert web_settings(render(ingress)) == ("https://in.example.com", True)
    own = {"config": {"web": {"url": "https://own.example.com"}}}
    assert web_settings(render(ingress | own)) == ("https://own.example.com", False)


def test_without_rbac_it_makes_no_role_and_no_account():
    objects = render({"rbac": {"create": False}, "serviceAccount": {"create": False, "name": "given"}})
    assert sorted(kind for kind, _ in objects) == ["ConfigMap", "Deployment", "PersistentVolumeClaim", "Service"]


def test_values_that_an_earlier_chart_lacked_may_be_absent():
    """As after `helm upgrade --reuse-values`."""
    newer = "persistence resources maintenance httpRoute networkPolicy prometheusRule podSecurityContext rbac.create"
    newer += " grafanaDashboard"
    newer += " serviceAccount.create serviceAccount.name image.digest image.pullPolicy fullnameOverride nameOverride"
    values = {"existingSecret": "database"}
    assert render(values, *(f"--set={key}=null" for key in newer.split())) == render(values)


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ("rbca: {logs: false}", "rbca"),
        ("image: {tag: 20261229}", "in quotes"),
        ("config: {notify: {recievers: []}}", "recievers"),
        ("maintenance: move-to-postgres", "needs existingSecret"),
    ],
)
def test_helm_refuses_a_mistake_and_names_it(values, named):
    done = helm(values)
    assert done.returncode == 1 and named in done.stderr


def test_the_derived_files_are_up_to_date():
    stale = [path.name for path, content in derived_files().items() if path.read_text() != content]
    assert not stale, "run `make chart-files`"


def test_the_schema_takes_every_configuration_in_the_manual_and_no_misspelt_one():
    schema = jsonschema_rs.validator_for(json.loads((CHART / "values.schema.json").read_text()))
    manual = "".join(page.read_text() for page in (DEPLOY.parent / "docs").rglob("*.md") if page.name != "trial.md")
    examples = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    assert len(examples) > 10
    for example in examples:
        schema.validate({"config": json.loads(json.dumps(yaml.safe_load(example), default=str))})
    for values in re.findall(r"```yml\n(.*?)```", manual, re.DOTALL):
        if isinstance(values := yaml.safe_load(dedent(values)), dict) and "apiVersion" not in values:
            schema.validate(values)
    mistakes = [
        {"interval": 10},
        {"retention": "30 days"},
        {"holds": {"cache-not-syncd": "1m"}},
        {"severities": {"hot-loop": "fatal"}},
        {"clusters": {"name": "prod"}},
        {"notify": {"receivers": [{"name": "pager", "webhook": {"evn": "URL"}}]}},
        {"web": {"oidc": {"issuer": "https://id.example.com"}}},
    ]
    assert [config for config in mistakes if schema.is_valid({"config": config})] == []
