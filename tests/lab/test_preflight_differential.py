"""Made-up releases over made-up left-overs. `kubectl apply` on the real API server is the judge of each verdict."""

import json
import os
import random

import pytest
import yaml

from dashboard.cli import preflight
from lab import manifests as m
from lab import pki
from tests.commands import paste

AUTHORITY = pki.issue("lab")
SEEDS = range(int(os.environ.get("PREFLIGHT_SEEDS", 12)))


def guard(name, dice, **more):
    client, group = m.client_config(name, AUTHORITY), f"{name}.test"
    webhook = m.admission_webhook(name, client, failurePolicy=dice.choice(["Fail", "Fail", "Ignore"]), **more)
    (rule,) = webhook["webhooks"][0]["rules"]
    rule["operations"] = dice.choice([["CREATE"], ["UPDATE"], ["CREATE", "UPDATE"], ["DELETE"]])
    rule |= dice.choice([{}, {"resources": ["services"]}, {"apiGroups": [group], "resources": ["*"]}])
    return webhook


def leave_behind(lab, name, dice):
    """Returns whether its namespace and its kind are there."""
    has_namespace, has_kind = dice.random() < 0.7, dice.random() < 0.7
    if has_namespace:
        lab.api.apply(m.namespace(name), *[m.configmap("settings", name, {"level": "old"})] * dice.randrange(2))
    if has_kind:
        lab.api.apply(
            m.crd("Widget", f"{name}.test", ["v1", "v2"], dice.choice([None, m.client_config(name, AUTHORITY)]))
        )
    if dice.random() < 0.6:
        lab.api.apply(guard(name, dice))
    return has_namespace, has_kind


def make_release(name, dice, has_kind):
    labels = {"labels": {"tier": "web"}}
    objects = [
        m.configmap("settings", name),
        m.service("other", name, "app") | {"metadata": {"name": "other", "namespace": name, **labels}},
    ]
    objects.append(m.manifest(f"{name}.test/v1", "Widget", "first", name, spec={"size": 1}))
    release = dice.sample(objects, dice.randint(1, 3))
    release += [m.crd("Widget", f"{name}.test", ["v1", "v2"])] * (not has_kind or dice.random() < 0.5)
    dice.shuffle(release)
    if dice.random() < 0.6:
        release.insert(dice.choice([0, 0, len(release)]), m.namespace(name))
    if dice.random() < 0.4:
        # The API server takes a moment to heed a new webhook, which these give it.
        pause = [m.manifest(f"{m.RBAC}/v1", "ClusterRole", f"{name}-{n}") for n in range(5)]
        at = dice.choice([0, len(release)])
        release[at:at] = [guard(name, dice, objectSelector=dice.choice([{}, {"matchLabels": {"tier": "web"}}])), *pause]
    return release


def judge(lab, path, capsys, stages=None):
    where = {"kubeconfig": lab.kubeconfig, "contexts": (), "all_contexts": False}
    code = preflight.run([path], None, stages, "json", None, **where)
    return code, json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_verdict_is_the_api_servers_and_the_printed_stages_succeed(lab, tmp_path, capsys, seed):
    for name in (f"plain-{seed}", f"staged-{seed}"):
        dice, path = random.Random(seed), tmp_path / name
        path.write_text(yaml.safe_dump_all(make_release(name, dice, leave_behind(lab, name, dice)[1])))
        code, report = judge(lab, path, capsys, tmp_path / "stages")
        if name.startswith("plain"):
            applied = paste(lab, f"kubectl apply -f {path}")
            assert code == applied.returncode, f"{applied.stderr}{report['subjects']}"
        else:
            for command in (command for stage in report["order"] for command in stage["commands"]):
                done = paste(lab, command)
                assert done.returncode == 0, f"{command}\n{done.stderr}"
