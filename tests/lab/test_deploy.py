import json
import os
import re
import shlex
import shutil
import sys
from contextlib import ExitStack

import pytest
import yaml

from dashboard.config import load_config
from lab.api import path_of
from lab.cluster import REPOSITORY
from lab.manifests import RBAC, crd, manifest, namespace, viewer_role
from lab.scenarios.extensions import WebhookOrphaned
from lab.scenarios.lookalikes import Busy
from lab.servers import Postgres, Redis
from lab.service import Service
from lab.tools import program
from lab.waiting import wait_for
from tests.commands import SHORT, check, kubevitals, paste, run, short_config

DEPLOY = REPOSITORY / "deploy"
REQUIRED = "--set=image.repository=registry.example/kubevitals,existingSecret=database"


def helm(lab, *arguments):
    homes = {f"HELM_{kind}_HOME": str(lab.directory) for kind in ("CACHE", "CONFIG", "DATA")}
    return run(
        program("helm"),
        *arguments,
        DEPLOY / "helm/kubevitals",
        "--namespace=kubevitals",
        REQUIRED,
        env={**homes, "KUBECONFIG": str(lab.kubeconfig)},
    )


def test_the_chart_installs_with_the_remote_manifests_role_which_reads_no_secret_and_stores_nothing(lab, tmp_path):
    lab.api.apply(namespace("kubevitals", **{"pod-security.kubernetes.io/enforce": "restricted"}))
    installed = helm(lab, "install", "kubevitals")
    assert installed.returncode == 0, installed.stderr
    remote = list(yaml.safe_load_all((DEPLOY / "remote-cluster.yaml").read_text()))
    for expected in remote:
        live = lab.api.get(path_of(expected))
        for key in ("rules", "subjects", "aggregationRule"):
            assert live.get(key) == expected.get(key)
    lab.api.apply(viewer_role("published.test", "things"))
    can_list = "kubectl auth can-i list things.published.test --as=system:serviceaccount:kubevitals:kubevitals"
    lab.api.apply(crd("Thing", "published.test"))
    wait_for(lambda: paste(lab, can_list).stdout == "yes\n", "what an operator publishes for viewers", every=0.5)
    for action in (
        "get secrets",
        "list secrets",
        "get configmaps",
        "create pods",
        "patch deployments",
        "create pods --subresource=exec",
    ):
        assert (
            paste(lab, f"kubectl auth can-i {action} --as=system:serviceaccount:kubevitals:kubevitals").stdout == "no\n"
        )
    (tmp_path / "config").write_text(
        lab.api.get(path_of(manifest("v1", "ConfigMap", "kubevitals", "kubevitals")))["data"]["config.yaml"]
    )
    assert load_config(tmp_path / "config").clusters[0].in_cluster
    assert check(lab.write_kubeconfig(lab.api.token("kubevitals", "kubevitals")))[1]["lab"]["gaps"] == []

    key = manifest("v1", "Secret", "kubevitals-redis-password", "kubevitals")
    before = wait_for(lambda: lab.api.get(path_of(key)).get("data"), "the password")
    wait_for(lambda: len(lab.api.pods("kubevitals")) == 5, "pods that Pod Security admits")
    confined = "--set=rbac.namespaces={default},rbac.logs=false,rbac.metricsToken=false,rbac.viewerRoles=false"
    assert helm(lab, "upgrade", confined, "kubevitals").returncode == 0
    assert lab.api.get(path_of(key))["data"] == before
    assert lab.api.get(path_of(manifest(f"{RBAC}/v1", "ClusterRole", "kubevitals"))) is None
    assert "pods/log" not in json.dumps(
        lab.api.get(path_of(manifest(f"{RBAC}/v1", "Role", "kubevitals", "default")))["rules"]
    )


def test_the_chart_renders_the_same_each_time_and_the_api_server_accepts_every_option(lab, tmp_path):
    values = {
        "podLabels": {"azure.workload.identity/use": "true"},
        "podAnnotations": {"team": "sre"},
        "extraEnv": [{"name": "AWS_REGION", "value": "eu-west-1"}],
        "extraVolumes": [{"name": "plugins", "emptyDir": {}}],
        "extraVolumeMounts": [{"name": "plugins", "mountPath": "/plugins"}],
        "affinity": {
            "podAntiAffinity": {
                "requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone", "labelSelector": {}}]
            }
        },
        "ingress": {"enabled": True, "host": "vitals.example.com", "className": "nginx", "tlsSecret": "tls"},
        "serviceMonitor": {"enabled": True, "tokenSecret": "scraper"},
    }
    (tmp_path / "values").write_text(json.dumps(values))
    first, second = (helm(lab, "template", f"--values={tmp_path}/values", "options").stdout for _ in range(2))
    assert first == second
    assert all(word in first for word in ("identity/use", "sre", "AWS_REGION", "/plugins", "zone", "nginx", "scraper"))
    lab.api.apply(namespace("kubevitals", **{"pod-security.kubernetes.io/enforce": "restricted"}))
    lab.api.apply(crd("ServiceMonitor", "monitoring.coreos.com"))
    tried = paste(lab, "kubectl apply --dry-run=server --warnings-as-errors -f -", first.encode())
    assert tried.returncode == 0, tried.stderr


def test_a_release_changes_its_database_only_by_way_of_the_move(lab):
    def upgrade(*values):
        place = ["steps", DEPLOY / "helm/kubevitals", "--namespace=steps", "--set=image.repository=registry.example/kv"]
        done = run(program("helm"), "upgrade", "--install", *place, *values, env={"KUBECONFIG": str(lab.kubeconfig)})
        return done.stderr if done.returncode or "PodSecurity" in done.stderr else "done"

    lab.api.apply(namespace("steps", **{"pod-security.kubernetes.io/enforce": "restricted"}))
    for name, key in (("database", "DATABASE_URL"), ("receivers", "SLACK_URL")):
        lab.api.apply(manifest("v1", "Secret", name, "steps") | {"stringData": {key: "unused"}})
    assert upgrade("--set=networkPolicy.enabled=true") == "done"
    wait_for(lambda: len(lab.api.pods("steps")) == 1, "a pod that Pod Security admits")
    assert "has no DATABASE_URL" in upgrade("--set=existingSecret=receivers")
    assert "this release is on SQLite" in upgrade("--set=existingSecret=database")
    assert upgrade("--reuse-values", "--set=existingSecret=database,maintenance=move-to-postgres") == "done"
    assert lab.api.get("/apis/batch/v1/namespaces/steps/jobs/steps-maintenance-2")
    assert lab.api.get(path_of(manifest("v1", "PersistentVolumeClaim", "steps-data", "steps")))
    assert upgrade("--reuse-values", "--set=maintenance=") == "done"
    web = lab.api.get(path_of(manifest("apps/v1", "Deployment", "steps-web", "steps")))["spec"]
    assert (web["replicas"], web["strategy"]["type"]) == (2, "RollingUpdate")
    assert "this release is on PostgreSQL" in upgrade()


def test_the_charts_own_secrets_need_no_token_and_a_mistyped_value_is_refused(lab):
    rendered = helm(lab, "template", "--set=ownSecrets=true", "own").stdout
    assert "service-account-token" not in rendered and '{"key":"REDIS_PASSWORD","name":"database"}' in rendered
    assert "replica" in helm(lab, "template", "--set=worker.replica=3", "own").stderr


def test_the_chart_refuses_a_wildcard_that_would_expose_secrets(lab):
    assert "would expose Secrets" in helm(lab, "template", "--set=rbac.customResourceGroups={*}", "kubevitals").stderr


def rendered(lab, values, release="vitals"):
    """By kind and name."""
    (lab.directory / "values").write_text(json.dumps(values))
    done = helm(lab, "template", f"--values={lab.directory}/values", release)
    assert done.returncode == 0, done.stderr
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(done.stdout) if each}


def rendered_config(lab, config, **values):
    path = lab.directory / "rendered.yaml"
    path.write_text(rendered(lab, {"config": config, **values})["ConfigMap", "vitals"]["data"]["config.yaml"])
    return path


HUB, REMOTE = {"in_cluster": True}, {"name": "lab"}
CONFINED, WHOLE = (["ops"], "kubevitals/vitals-metrics"), ([], "kubevitals/kubevitals-metrics")


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"clusters": [HUB, REMOTE]}, [CONFINED, WHOLE]),
        ({"clusters": []}, [CONFINED]),
        ({"clusters": [HUB | {"namespaces": ["a"], "metrics_account": "a/b"}]}, [(["a"], "a/b")]),
        ({"clusters": [HUB, REMOTE], "namespaces": ["a"], "metrics_account": "a/b"}, [(["a"], "a/b")] * 2),
    ],
)
def test_the_charts_rights_and_names_apply_to_its_own_cluster_alone(lab, config, expected):
    settings = load_config(rendered_config(lab, config, rbac={"namespaces": ["ops"]}))
    assert [(each.namespaces, each.metrics_account) for each in map(settings.access, settings.clusters)] == expected


def test_a_confined_hub_of_any_name_reads_all_of_a_remote_cluster_and_only_under_its_own_name(lab):
    def config(cluster):
        settings = yaml.safe_load(SHORT.read_text()) | {"clusters": [cluster]}
        return rendered_config(lab, settings, rbac={"namespaces": ["default"]}, kubeconfigSecret="remotes")

    lab.api.apply(*yaml.safe_load_all((DEPLOY / "remote-cluster.yaml").read_text()))
    kubeconfig, fault = lab.write_kubeconfig(lab.api.token("kubevitals", "kubevitals")), WebhookOrphaned(lab.api)
    Busy(lab.api).prepare()  # its metrics page wants a token
    fault.prepare()
    fault.strike()
    subjects = check(kubeconfig, config=config({"name": "prod-us", "context": "lab"}))[1]
    fault.mend()
    assert "webhook-orphaned" in [found["check"] for subject in subjects.values() for found in subject["findings"]]
    assert "metrics" in subjects["prod-us/controller/busy/widget-operator"]["witnesses"]
    refused = kubevitals("check", f"--kubeconfig={kubeconfig}", f"--config={config({'name': 'prod-us'})}")
    assert (refused.returncode, refused.stdout, "no context prod-us" in refused.stderr) == (2, "", True)


def test_the_charts_pods_cannot_start_without_a_database_url(lab):
    def sources(**values):
        deployments = (rendered(lab, values)["Deployment", f"vitals-{part}"] for part in ("web", "worker"))
        variables = (each for d in deployments for each in d["spec"]["template"]["spec"]["containers"][0]["env"])
        return [each["valueFrom"]["secretKeyRef"] for each in variables if each["name"] == "DATABASE_URL"]

    assert sources() == [{"name": "database", "key": "DATABASE_URL"}] * 2
    own = {"name": "postgres-app", "key": "uri"}
    assert sources(extraEnv=[{"name": "DATABASE_URL", "valueFrom": {"secretKeyRef": own}}]) == [own] * 2


def test_a_worker_is_alive_only_once_a_web_server_shares_its_database(lab, tmp_path):
    config = short_config(tmp_path, interval="1s")
    with ExitStack() as stack:
        environment = {"REDIS_URL": stack.enter_context(Redis()).url, "KUBECONFIG": str(lab.kubeconfig)}

        def start(folder, command):
            return stack.enter_context(Service(tmp_path / folder, command, f"--config={config}", env=environment))

        def is_alive():
            return kubevitals("worker", "--check-alive", f"--data-dir={worker.directory}/data").returncode == 0

        worker, apart = start("shared", "worker"), start("apart", "web")
        wait_for(lambda: "the same DATABASE_URL" in worker.log.read_text(), "the worker to say why it waits", 60)
        assert (is_alive(), apart.status("/healthz")) == (False, 500)
        beside = start("shared", "web")
        wait_for(lambda: beside.status("/healthz") == 200, "a first look", 60)
        assert is_alive()


def test_the_compose_files_commands_run_as_processes(lab, tmp_path):
    given = {
        "POSTGRES_PASSWORD": "unused",
        "PAGER_TOKEN": "from .env",
        "KUBEVITALS_ADMIN_PASSWORD": "a long password",
        "KUBECONFIG_FILE": str(lab.kubeconfig),
    }
    (tmp_path / ".env").write_text("".join(f"{name}='{value}'\n" for name, value in given.items()))
    shutil.copy(REPOSITORY / "docker-compose.yml", tmp_path)
    (tmp_path / "deploy").symlink_to(DEPLOY)
    services = json.loads(run(program("docker-compose"), "config", "--format=json", cwd=tmp_path).stdout)["services"]
    assert [services[name]["environment"]["PAGER_TOKEN"] for name in ("web", "worker")] == ["from .env"] * 2
    assert [name for name, service in services.items() if "build" in service] == ["migrate"]
    mounts = {volume["target"]: volume["source"] for volume in services["web"]["volumes"]}
    with ExitStack() as stack:
        postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
        environment = {name: mounts.get(value, value) for name, value in services["web"]["environment"].items()}
        environment |= {"DATABASE_URL": postgres.url, "REDIS_URL": redis.url, "KUBEVITALS_DATA_DIR": f"{tmp_path}/data"}
        assert kubevitals(*services["migrate"]["command"], env=environment).returncode == 0
        back_up = re.search(r"^docker compose exec -T postgres (.+)", (REPOSITORY / "docs/deploy.md").read_text(), re.M)
        inside = {"PGHOST": "127.0.0.1", "PGPORT": str(postgres.port), "PGDATABASE": "postgres"}
        inside["PATH"] = f"{program('postgres').parent}:{os.environ['PATH']}"
        assert run("sh", "-c", back_up[1], env=inside, cwd=tmp_path).returncode == 0
        assert kubevitals("restore", tmp_path / "backup", env=environment | inside).returncode == 0
        on_loopback = shlex.join(services["web"]["command"]).replace("0.0.0.0", "127.0.0.1").split()
        web = stack.enter_context(Service(tmp_path, *on_loopback, env=environment))
        alive = services["worker"]["healthcheck"]["test"][2:]
        assert kubevitals(*alive, env=environment).returncode == 1
        stack.enter_context(Service(tmp_path, *services["worker"]["command"], env=environment))
        wait_for(lambda: web.status("/healthz") == 200, "a first look")
        assert kubevitals(*alive, env=environment).returncode == 0
        assert (
            run(
                sys.executable, "-c", services["web"]["healthcheck"]["test"][-1].replace("8000", str(web.port))
            ).returncode
            == 0
        )


@pytest.mark.parametrize("name", ["rules", "burn-rates"])
def test_the_alert_rules_pass_their_tests(name):
    done = run(program("promtool"), "test", "rules", DEPLOY / f"prometheus/{name}_test.yaml")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("host", "login"), [("127.0.0.1", False), ("::1", False), ("0.0.0.0", True), ("10.0.0.7", True)]
)
def test_any_bind_but_loopback_needs_a_login(host, login):
    script = "from dashboard import settings; print(settings.LOGIN_REQUIRED)"
    assert run(sys.executable, "-c", script, env={"KUBEVITALS_HOST": host}).stdout == f"{login}\n"


def test_djangos_deployment_check_is_clean_behind_tls(tmp_path):
    (tmp_path / "config").write_text("web: {url: 'https://kubevitals.example.com', behind_proxy: true}")
    settings = {"KUBEVITALS_CONFIG": f"{tmp_path}/config", "DJANGO_SETTINGS_MODULE": "dashboard.settings"}
    done = run(sys.executable, REPOSITORY / "manage.py", "check", "--deploy", "--fail-level=WARNING", env=settings)
    assert "no issues (0 silenced)" in done.stdout, done.stderr
