"""What a controller's roles say of the kinds that it works on."""

import pytest
from msgspec.structs import replace

from lab import manifests as m
from lab.story import as_object
from probes.evidence import Lack
from probes.kube.rbac import Binding, Grants, Right, Role, Rule
from probes.sources.account import Account
from tests.engine import lines
from tests.engine.conftest import counting
from tests.engine.test_objects import ready
from tests.engine.test_population import Gadgets
from tests.engine.test_thresholds import settled

INSTALLED = ("widgets.example.test", "gadgets.example.test", "things.other.test")


def with_roles(story, **rules):
    """One controller for each, with no metrics. Nothing but its role says which kinds are its own."""
    (seen,), controllers = story.evidence().controllers, []
    for name, own in rules.items():
        _, role, binding = m.account(name, "ops", *own)
        grants, account = Grants([as_object(role, Role)], [as_object(binding, Binding)]), f"ops/{name}"
        rights = {
            "watches": tuple(grants.watched_custom_resources(account)),
            "manages": tuple(grants.managed_groups(account)),
            "may_own": grants.writable_statuses(account, dict.fromkeys(INSTALLED, True)),
        }
        workload = replace(seen.workload, metadata=replace(seen.workload.metadata, name=name))
        controllers.append(replace(seen, workload=workload, **rights))
    story.more["controllers"] = tuple(controllers)


WHOLE_GROUP = [m.rule("example.test", "*", ["*"])]
BY_NAME = [m.rule("example.test", "widgets"), m.rule("example.test", "widgets/status", ["patch"])]
READS_ALL = [m.rule("example.test", "*"), m.rule("example.test", "widgets/status", ["patch"])]  # as istiod does


@pytest.mark.parametrize(
    ("rules", "owners"),
    [
        ({"one": WHOLE_GROUP}, ["one"]),
        ({"one": WHOLE_GROUP, "two": BY_NAME}, ["two"]),
        ({"one": WHOLE_GROUP, "two": WHOLE_GROUP}, []),
        ({"example": WHOLE_GROUP, "two": BY_NAME}, ["example"]),
        ({"one": READS_ALL}, []),
        ({"one": [m.rule("*", "*", ["*"])]}, []),
    ],
)
def test_a_role_that_may_do_all_in_an_api_group_is_the_weakest_claim_on_its_kinds(story, rules, owners):
    story.put("ops/first", ready())
    with_roles(story, **rules)
    assert [subject.name for subject in story.judge().subjects if subject.owns] == owners


@pytest.mark.parametrize(("elsewhere", "is_owner"), [("manager", True), ("one", False)])
def test_a_role_for_the_group_is_no_claim_on_statuses_that_lack_the_name_it_signs_others_with(
    story, elsewhere, is_owner
):
    story.put("ops/first", ready())
    (widgets,) = story.evidence().progress.values()
    other = replace(widgets, resource="gadgets.other.test", kind="Gadget", writers=(elsewhere,))
    story.more["progress"] = {each.resource: each for each in (replace(widgets, writers=("manager",)), other)}
    with_roles(story, one=WHOLE_GROUP)
    assert any(widgets.resource in subject.owns for subject in story.judge().subjects) == is_owner


def test_a_status_that_a_role_for_a_whole_group_gave_is_missed_when_it_goes():
    def granted(resources):
        return (("", as_object({"apiGroups": ["example.test"], "resources": resources, "verbs": ["*"]}, Rule)),)

    account = Account(lambda _: None)
    account.note(granted(["*"]), (), INSTALLED, 1)
    account.note(granted(["widgets", "gadgets", "gadgets/status"]), (), INSTALLED, 2)
    assert account.doubted == [Right(verb, "example.test", "widgets/status") for verb in ("patch", "update")]


def test_a_kind_that_came_later_to_its_group_may_be_a_siblings_and_calls_for_no_restart():
    story = settled()
    gadgets, evidence = Gadgets(story), story.evidence
    story.evidence = lambda: replace(
        seen := evidence(), controllers=(replace(seen.controllers[0], watches=(), manages=("example.test",)),)
    )
    story.run(60, step=20)
    gadgets.put("a/one")
    assert (story.run(200, step=10).reason, story.history[-1].restart) == ("witnessed", None)


def test_a_kind_whose_status_it_may_write_is_reviewed_if_it_may_not_be_watched():
    rules = [m.rule("example.test", "widgets", ["list"]), m.rule("example.test", "widgets/status", ["patch"])]
    account = Account(lambda _: None)
    account.note([("", as_object(each, Rule)) for each in rules], (), INSTALLED, 1)
    assert account.doubted == [Right("watch", "example.test", "widgets")]


@pytest.mark.parametrize(("observed", "checks"), [(1, {"cache-stale", "forbidden"}), (2, set())])
def test_a_change_that_waits_is_put_down_to_a_watch_that_it_is_denied_without_a_word(working, observed, checks):
    working.lacks.append(Lack(Right("watch", "example.test", "widgets"), False))
    working.widget(2, observed)
    subject = working.run(140, step=10)
    assert counting(subject) == checks
    if checks:
        assert subject.restart == "useless"
        assert "--verb=watch --resource=widgets.example.test" in subject.findings[1].steps[1].command


def test_a_watch_that_it_is_denied_in_another_namespace_does_not_explain_a_dead_one(working):
    working.more["namespaces"] = {"ops": {}, "left": {}}
    working.lacks.append(Lack(Right("watch", "example.test", "widgets", "left"), False, working.now - 200))
    working.widget(2, 1)
    subject = working.run(140, step=10)
    assert (counting(subject), subject.restart) == ({"cache-stale"}, "helps")


@pytest.mark.parametrize(
    ("use", "checks"), [("to the end", {"cache-stale", "kind-missing"}), ("earlier", set()), ("never", set())]
)
def test_a_deleted_crd_is_missed_though_only_a_wildcard_gave_the_right_to_it(story, use, checks):
    story.pod.log(lines.SYNCED)
    with_roles(story, one=WHOLE_GROUP)
    (seen,), evidence = story.more.pop("controllers"), story.evidence
    story.evidence = lambda: replace(now := evidence(), controllers=(replace(seen, pods=now.controllers[0].pods),))
    if use != "never":
        story.put("ops/first", ready())
    story.run(200, step=50)
    if use == "earlier":
        story.remove("ops/first")
    story.run(5)
    del story.installed["Widget"]
    story.more["progress"] = {}
    assert counting(story.run(40)) == checks


def test_a_list_that_a_role_for_every_group_gave_is_missed_when_it_goes():
    def granted(*groups):
        return (("", as_object({"apiGroups": groups, "resources": ["*"], "verbs": ["list"]}, Rule)),)

    account = Account(lambda _: None)
    account.note(granted("*"), (), INSTALLED, 1)
    account.note(granted("example.test"), (), INSTALLED, 2)
    assert account.doubted == [Right("list", "other.test", "things")]


@pytest.mark.parametrize(("rival", "owner"), [(WHOLE_GROUP, "one"), (BY_NAME, "two")])
def test_an_owner_that_loses_its_role_keeps_its_kind_against_a_wildcard(story, rival, owner):
    story.put("ops/first", ready())
    with_roles(story, one=BY_NAME)
    story.judge()
    with_roles(story, one=[m.rule("", "pods")], two=rival)
    assert [subject.name for subject in story.judge().subjects if subject.owns] == [owner]


def a_wildcards_crd_is_deleted():
    story = settled()
    evidence = story.evidence
    story.evidence = lambda: replace(
        seen := evidence(), controllers=(replace(seen.controllers[0], watches=(), may_own_anything=True),)
    )
    story.put("ops/second")
    story.put("ops/second", ready())
    story.run(10)
    del story.installed["Widget"]
    story.more["progress"] = {}
    return story


@pytest.mark.parametrize(
    ("error", "checks"),
    [
        ('CustomResourceDefinition "widgets.example.test" not found', {"cache-stale", "kind-missing"}),
        ('CustomResourceDefinition "things.other.test" not found', set()),
    ],
)
def test_with_a_wildcard_and_other_work_a_deleted_crd_is_missed_only_if_its_errors_name_it(error, checks):
    story = a_wildcards_crd_is_deleted()
    line = lines.zap("error", "Reconciler error", controller="widget", namespace="ops", name="rule", error=error)
    assert story.run(20, lambda: story.pod.queue(adds=1, success=1)).reason == "kind-deleted"
    subject = story.run(60, lambda: (story.pod.log(line), story.pod.queue(adds=1, success=1)))
    assert (counting(subject), subject.status) == (checks, "degraded" if checks else "healthy")


def test_an_error_that_names_no_kind_counts_for_a_deleted_crd_while_its_informer_may_back_off():
    story = a_wildcards_crd_is_deleted()
    story.pod.log(lines.failed_list("the server could not find the requested resource", "Unstructured"))
    statuses = [story.run(60, lambda: story.pod.queue(adds=1, success=1)).status for _ in range(2)]
    assert statuses == ["degraded", "healthy"]
