"""A profile in a workload's annotation."""

import pytest

from lab import manifests
from lab.story import as_object
from probes.config import Config, Profile
from probes.config.annotation import ANNOTATION, DESCRIBING
from probes.kube.objects import Workload
from probes.kube.rbac import Rule
from probes.sources.own_profile import vetted

OWN = "metrics_port: 9100\nwork_counter: syncs_total\nowns: [widgets.example.test]\n"
CRDS = {"widgets.example.test": True, "gadgets.example.test": True}


def vet(text, namespace="", resource="widgets/status", crds=CRDS):
    manifest = manifests.deployment("operator", "ops", {"image": "operator:1"}, 1)
    manifest["metadata"]["annotations"] = {ANNOTATION: text}
    rule = Rule(verbs=["patch"], api_groups=["example.test"], resources=[resource])
    return vetted(as_object(manifest, Workload), [(namespace, rule)], crds)


def test_it_outranks_a_shipped_profile_and_the_configuration_outranks_it():
    config = Config.model_validate({"controllers": [{"match": {}, "metrics_port": 9200}]})
    where = ("prod", "ops", "operator", ("coredns:1",))
    text, gaps = vet(OWN)
    profile = config.profile(*where, text)
    assert (profile.metrics_port, profile.work_counter, gaps) == (9200, "syncs_total", ())
    assert config.profile(*where, "work_counter: runs_total").work_counter == "runs_total"
    assert config.profile(*where).work_counter.startswith("coredns_")


@pytest.mark.parametrize("key", sorted(Profile.model_fields.keys() - set(DESCRIBING)))
def test_a_key_that_does_more_than_describe_is_refused(key):
    text, [gap] = vet(f"{OWN}{key}: x")
    assert not text
    assert f"{ANNOTATION}:4: {key} can be set only in the configuration" in gap.reason


@pytest.mark.parametrize(
    ("text", "mistake"),
    [
        ("metrics_prot: 80", ":1: unknown key metrics_prot; did you mean metrics_port?"),
        ("metrics_path: http://example.test/metrics", ":1: metrics_path:"),
        ("metrics_path: /../secrets", ":1: metrics_path:"),
        ("work_counter: (a+)+b", "is not of the form operator_syncs_total"),
        ("startup_grace: 30d", "startup_grace: Input should be less than or equal to 1800"),
        ("lag_target: 999999999w", ":1: lag_target:"),
        (f"startup_work: {'9' * 400}", ":1: startup_work:"),
        ("owns: [deployments.apps]", "is not of the form widgets.example.com"),
        ("true", "expected keys and values"),
        ("owns: [", "not valid YAML"),
        ("[" * 2000, "nested too deeply"),
        ("#" * 5000, "larger than the limit of 4 KiB"),
        (f"main_queues: &a [{'a, ' * 80}]\nbusy_queues: *a\nignore_queues: *a", "limit of 200 values or 4 KiB"),
        ("owns: [gadgets.example.test]", "status of gadgets.example.test"),
        ("status_optional: [{resource: gadgets.example.test}]", "status of gadgets.example.test"),
        ("at_rest: [{resource: gadgets.example.test, reason: Idle}]", "status of gadgets.example.test"),
        ("deadlines: [{resource: gadgets.example.test, default_every: 1s}]", "status of gadgets.example.test"),
    ],
    ids=lambda text: text[:25],
)
def test_a_bad_one_is_ignored_with_a_gap_that_names_the_mistake(text, mistake):
    accepted, [gap] = vet(text)
    assert not accepted
    assert mistake in gap.reason


@pytest.mark.parametrize(
    ("granted", "is_accepted"),
    [
        ({"namespace": "ops"}, False),
        ({"resource": "widgets"}, False),
        ({"resource": "widgets", "crds": {"widgets.example.test": False}}, True),
        ({"crds": {}}, True),
    ],
)
def test_a_kind_is_its_own_if_it_may_write_the_status_everywhere_installed_or_not(granted, is_accepted):
    assert bool(vet(OWN, **granted)[0]) is is_accepted
