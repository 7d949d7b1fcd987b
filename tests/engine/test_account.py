"""What a controller's roles say of the kinds that it works on."""

import pytest

from lab import manifests as m
from lab.story import as_object
from probes.kube.rbac import Binding, Grants, Right, Role, Rule
from probes.sources.account import Account

INSTALLED = ("widgets.example.test", "gadgets.example.test", "things.other.test")


@pytest.mark.parametrize(
    ("group", "resources", "watched"),
    [
        ("example.test", "*", {"widgets.example.test", "gadgets.example.test"}),
        ("example.test", "gizmos", {"gizmos.example.test"}),
        ("*", "*", set()),
    ],
)
def test_a_role_for_a_whole_api_group_names_each_of_its_kinds(group, resources, watched):
    _, role, binding = m.account("operator", "ops", m.rule(group, resources))
    grants = Grants([as_object(role, Role)], [as_object(binding, Binding)])
    assert grants.watched_custom_resources("ops/operator", INSTALLED) == watched


def test_a_status_that_a_role_for_a_whole_group_gave_is_missed_when_it_goes():
    def granted(resources):
        return (("", as_object({"apiGroups": ["example.test"], "resources": resources, "verbs": ["*"]}, Rule)),)

    account = Account(lambda _: None)
    account.note(granted(["*"]), (), INSTALLED, 1)
    account.note(granted(["widgets", "gadgets", "gadgets/status"]), (), INSTALLED, 2)
    assert account.doubted == [Right(verb, "example.test", "widgets/status") for verb in ("patch", "update")]
