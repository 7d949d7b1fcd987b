import re
from pathlib import Path

import pytest
import yaml

from dashboard.config import ServiceConfig, load_config
from lab.story import as_object
from probes.config import shipped_profiles
from probes.errors import UsageError
from probes.kube.rbac import Rule
from probes.kube.targets import choose_targets

ROOT = Path(__file__).parents[2]
PAGER = "notify:\n  receivers:\n    - name: pager\n      "
OWN = "controllers:\n  - match: {}\n    checks:\n"
CLEAN = "interval: 90s\nclusters:\n  - name: prod\n    labels: {version: 1.10, legacy: no, team: équipe}\n"


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "config.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(tmp_path / "config.yaml")

    return load


@pytest.mark.parametrize(
    "saved",
    [CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.encode("utf-8-sig"), CLEAN.encode("utf-16"), f"---\n{CLEAN}---\n"],
)
def test_a_file_means_the_same_however_it_was_saved(load, saved):
    config = load(saved)
    assert (config.interval, config.clusters[0].labels) == (90, {"version": "1.10", "legacy": "no", "team": "équipe"})


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ("timeout: 5s\nintervall: 5s", ":2: unknown key intervall; did you mean interval?"),
        ("interval: 10", ":1: interval: 10 is not a duration; write it as 90s"),
        ("holds:\n  cache-stail: 1m", ":2: holds.cache-stail: unknown check cache-stail; did you mean cache-stale?"),
        ("holds:\n  evidence-stale: 1h", "cannot be tuned"),
        ("accept:\n  - {subject: prod, check: forbidden}", ":2: accept.0.reason: Field required"),
        ("interval: 5s\ninterval: 6s", ":2: interval is given twice"),
        ("web:\n\turl: x", "indent with spaces"),
        ("- a list", "expected keys and values"),
        (
            "notify:\n  receivers: [{name: pager, webhook: {env: HOOK}}]\n  routes: [{receiver: pagr}]",
            ":3: notify: no receiver is named pagr; did you mean pager?",
        ),
        ("notify:\n  receivers:\n    - name: a\n      webhook: host:80", ":4: notify.receivers.0.webhook: expected an"),
        (
            f"{PAGER}alertmanager: [http://a]\n      signing_key: k",
            ":5: notify.receivers.0: signing_key applies to webhook",
        ),
        (
            f"{PAGER}rate_limit: 3\n      alertmanager: [http://a]",
            ":4: notify.receivers.0: rate_limit applies to apprise",
        ),
        (f"{PAGER}webhook: http://a\n      rate_period: 1m", ":5: notify.receivers.0: rate_period applies to apprise"),
        (
            f"{PAGER}apprise: json://a\n      token: t",
            "token applies to alertmanager and webhook receivers, not to apprise",
        ),
        (f"{PAGER}webhok: http://a", ":4: notify.receivers.0: unknown key webhok; did you mean webhook?"),
        (f"{PAGER}alertmanager: []", ":3: notify.receivers.0: give exactly one of alertmanager, webhook, apprise"),
        (f"{PAGER}webhook: http://a\n      apprise: json://a", ":3: notify.receivers.0: give exactly one of"),
        ("notify:\n  receivers: [pager]", ":2: notify.receivers.0: expected keys and values"),
        ("interval: 5s\ncontrollers:\n  - monitor: true", ":3: every entry under controllers needs a match"),
        ("web:\n  oidc: {issuer: 'https://id.example', client_id: a, client_secret: b}", "anyone with an account"),
        (f"{OWN}      - {{name: a}}", ":4: controllers.0.checks.0: give exactly one of condition, metric and log"),
        (
            f"{OWN}      - name: a\n        log: {{pattern: '(x'}}",
            ":5: controllers.0.checks.0.log.pattern: not a regular",
        ),
        (f"{OWN}      - {{name: a, log: {{pattern: 'x|'}}}}", "matches every line"),
        (f"{OWN}      - {{name: a, metric: {{name: up}}}}", "give moves_within, min or max"),
        (f"{OWN}      - {{name: a, metric: {{name: up, min: 2, max: 1}}}}", "min is greater than max"),
        (
            f"{OWN}      - {{name: a, condition: {{resource: Widget, within: 1m}}}}",
            "not of the form widgets.example.com",
        ),
        (f"{OWN}      - {{name: lag, log: {{pattern: x}}}}\nholds: {{custom-lga: 1m}}", "did you mean custom-lag?"),
        ("#" * (1 << 21), "larger than the limit"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_refused_with_its_line_and_a_suggestion(load, content, error):
    with pytest.raises(UsageError, match=re.escape(error)):
        load(content)


def test_context_names_are_made_safe_and_collisions_refused(tmp_path):
    (tmp_path / "kubeconfig").write_text("contexts: [{name: 'arn:aws/prod'}, {name: 'arn/aws:prod'}]")
    assert choose_targets(ServiceConfig(), tmp_path / "kubeconfig", ["arn:aws/prod"])[0].name == "arn-aws-prod"
    with pytest.raises(UsageError, match="would both be named arn-aws-prod"):
        choose_targets(ServiceConfig(), tmp_path / "kubeconfig", all_contexts=True)


@pytest.fixture
def read(load, tmp_path, monkeypatch):
    """In a pod, whose own cluster is one more that could be read by mistake."""
    (tmp_path / "both").write_text("current-context: eu\ncontexts: [{name: eu}, {name: us}]")
    (tmp_path / "one").write_text("current-context: eu\ncontexts: [{name: eu}]")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setattr("probes.kube.targets.SERVICE_ACCOUNT", tmp_path)

    def read(clusters, kubeconfig, *contexts):
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / kubeconfig))
        return choose_targets(load(f"clusters: {clusters}"), None, contexts)

    return read


@pytest.mark.parametrize(
    ("clusters", "kubeconfig", "contexts"),
    [
        ("[{name: us}, {name: eu}]", "both", {"us": "us", "eu": "eu"}),
        ("[{name: a, context: eu}, {name: b, context: eu}]", "both", {"a": "eu", "b": "eu"}),
        ("[{name: edge, kubeconfig: one}]", "both", {"edge": "eu"}),
        ("[{name: us, kubeconfig: both}]", "absent", {"us": "us"}),
        ("[{labels: {a: b}}]", "both", {"eu": "eu"}),
        ("[{name: hub, in_cluster: true}]", "both", {"hub": None}),
        ("[]", "absent", {"in-cluster": None}),
    ],
)
def test_a_cluster_reads_the_context_that_its_entry_stands_for(read, clusters, kubeconfig, contexts):
    assert {target.name: target.context for target in read(clusters, kubeconfig)} == contexts


@pytest.mark.parametrize(
    ("clusters", "kubeconfig", "error"),
    [
        ("[{name: prod}]", "both", "no context prod; set `context` on the cluster prod"),
        ("[{name: prod}]", "one", "no context prod"),
        ("[{name: prod, kubeconfig: both}]", "one", "no context prod"),
        ("[{name: prod}]", "absent", "prod cannot be read; pass --kubeconfig, or set in_cluster: true"),
        ("[{name: prod, context: us, in_cluster: true}]", "both", ":1: clusters.0: in_cluster reads the pod's own"),
        ("[{name: prod, context: eu}, {name: eu}]", "both", "prod and eu would both read the context eu"),
    ],
)
def test_an_entry_that_could_show_another_clusters_health_is_refused(read, clusters, kubeconfig, error):
    with pytest.raises(UsageError, match=re.escape(error)):
        read(clusters, kubeconfig)


def test_a_context_that_a_flag_chooses_keeps_its_entrys_settings(read):
    (target,) = read("[{name: us, labels: {a: b}}, {name: eu}]", "both", "us")
    assert (target.name, target.context, target.settings.labels) == ("us", "us", {"a": "b"})


def test_the_documented_examples_load(load):
    pages = [path.read_text() for path in (ROOT / "docs").rglob("*.md") if path.name != "trial.md"]
    examples = [example for page in pages for example in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)]
    assert len(examples) > 3
    for example in [*examples, (ROOT / "deploy/kubevitals.yaml").read_text()]:
        assert load(example).model_fields_set


def test_the_documented_defaults_are_the_defaults(load):
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    examples = re.findall(r"These are the defaults\..*\n\n```yaml\n([^`]+)```", manual)
    assert len(examples) == 3
    assert load("".join(examples)).model_dump() == load("{}").model_dump()


def test_the_shipped_roles_may_follow_every_kind_that_a_shipped_profile_names():
    role = next(
        each for each in yaml.safe_load_all((ROOT / "deploy/remote-cluster.yaml").read_text()) if "rules" in each
    )
    rules = [as_object(rule, Rule) for rule in role["rules"]]
    named = {name for profile in shipped_profiles() for name in profile.resources}
    parts = [name.partition(".") for name in named]
    assert [plural for plural, _, group in parts if not any(r.allows("watch", group, plural) for r in rules)] == []
    assert len(named) > 25


def test_a_receiver_may_leave_other_kinds_keys_empty_and_finds_its_files_beside_the_configuration(load, tmp_path):
    config = load(f"{PAGER}webhook: http://a\n      alertmanager: []\n      apprise: null\n      ca_file: ca.pem")
    [receiver] = config.notify.receivers
    assert (receiver.kind, receiver.ca_file) == ("webhook", tmp_path / "ca.pem")
