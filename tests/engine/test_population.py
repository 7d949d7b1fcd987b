"""Objects count together whatever their kind, and whatever their status still says."""

import pytest
from msgspec.structs import replace

from lab.story import as_object
from probes.kube.custom import CustomObject
from probes.sources.tracking.progress import ProgressTracker
from tests.engine import lines
from tests.engine.conftest import counting, never_alarmed
from tests.engine.test_objects import is_quiet, ready
from tests.engine.test_thresholds import settled

GADGETS = "gadgets.example.test"
BLIP = 'Post "https://vault.example.test/v1/login": EOF'
EXPIRED = "the provider's token has expired"


def failed(message):
    return {"conditions": [{"type": "Ready", "status": "False", "reason": "Failed", "message": message}]}


class Gadgets:
    """A further kind of the story's operator."""

    def __init__(self, story, has_status=True, kind="Gadget"):
        resource, evidence = f"{kind.lower()}s.example.test", story.evidence
        self.story, self.tracker, self.known = story, ProgressTracker(resource, kind, has_status), {}

        def with_gadgets():
            seen = evidence()
            progress = {**seen.progress, resource: self.tracker.progress(story.now)}
            controller = replace(seen.controllers[0], may_own=(*progress,), watches=(*progress,))
            return replace(seen, progress=progress, controllers=(controller,))

        story.installed[kind], story.evidence = story.now, with_gadgets

    def put(self, key, status=None, generation=1):
        namespace, _, name = key.rpartition("/")
        metadata = {"name": name, "namespace": namespace, "generation": generation}
        after = as_object({"metadata": metadata, "spec": {"size": generation}, "status": status}, CustomObject)
        self.tracker.note(self.known.get(key), after, self.story.now, 0)
        self.known[key] = after


@pytest.mark.parametrize(
    ("gadget", "message", "apart", "others", "checks"),
    [
        ("b/two", EXPIRED, 0, 0, {"objects-failing"}),
        ("b/two", EXPIRED, 300, 0, {"objects-failing"}),
        ("a/two", EXPIRED, 0, 0, set()),
        ("b/two", "the request timed out", 20, 0, {"objects-failing"}),
        ("b/two", "its bucket does not exist", 300, 0, set()),
        ("b/two", EXPIRED, 0, 3, set()),
    ],
)
def test_one_fault_in_most_objects_of_several_kinds_and_tenants_is_an_outage(gadget, message, apart, others, checks):
    story = settled("a/one", *(f"c/{number}" for number in range(others)))
    gadgets = Gadgets(story)
    gadgets.put(gadget, ready())
    story.run(100, step=50)
    story.put("a/one", failed(EXPIRED))
    story.now += apart
    gadgets.put(gadget, failed(message))
    subject = story.run(130, step=10)
    assert counting(subject) == checks
    if checks:
        assert subject.status == "failing"
        assert "No reconcile of its Gadgets and Widgets succeeds: 2 objects (a/one and b/two)" in subject.summary
        assert f"get {GADGETS},widgets.example.test" in subject.findings[0].steps[0].command


@pytest.mark.parametrize(("gadget", "status"), [("b/two", "failing"), ("a/two", "degraded")])
def test_lone_changes_that_wait_in_several_kinds_and_tenants_are_an_outage(gadget, status):
    story = settled("a/one", metrics=False)
    gadgets = Gadgets(story)
    story.put("a/one", ready(observedGeneration=1), generation=1)
    gadgets.put(gadget, ready(observedGeneration=1))
    story.run(10)
    story.put("a/one", ready(observedGeneration=1), {"size": 2}, generation=2)
    gadgets.put(gadget, ready(observedGeneration=1), generation=2)
    assert story.run(130, lambda: story.pod.log(lines.zap("info", "tick")), step=10).status == status


@pytest.mark.parametrize(("level", "status"), [("error", "failing"), ("info", "degraded")])
def test_a_log_of_its_own_errors_does_not_show_that_a_lone_change_is_being_worked_on(level, status):
    story = settled(metrics=False)
    story.widget(1, 1)
    story.run(10)
    story.widget(2, 1)
    assert (
        story.run(130, lambda: story.pod.log(lines.zap(level, "the informer got a bad event")), step=10).status
        == status
    )


@pytest.mark.parametrize(
    ("names", "controller", "succeeds", "status"),
    [
        (("a/one", "b/two"), "widget", False, "failing"),
        (("a/one",), "widget", False, "healthy"),
        (("a/one", "b/two"), "widget", True, "healthy"),
        (("a/one", "b/two"), "gadget", False, "healthy"),
    ],
)
def test_objects_that_say_ready_have_failed_if_its_errors_keep_naming_them(names, controller, succeeds, status):
    def fail():
        story.pod.queue(adds=1, error=1, success=succeeds)
        for namespace, _, name in (each.partition("/") for each in names):
            fields = {"controller": controller, "namespace": namespace, "name": name, "error": "a change freeze"}
            story.pod.log(lines.zap("error", "Reconciler error", **fields))

    story = settled("a/one", "b/two", relays_errors=True)
    assert story.run(140, fail, step=10).status == status


@pytest.mark.parametrize(("succeeds", "failing"), [(True, 0), (False, 1)])
def test_a_failure_that_a_retry_got_over_ends_though_no_status_says_so(succeeds, failing):
    story = settled("ops/first", "ops/second", "ops/third")
    story.put("ops/first", ready(), {"size": 2})
    story.pod.queue(adds=1, error=1)
    story.pod.log(lines.zap("error", "Reconciler error", namespace="ops", name="first", error="a conflict"))
    story.run(10)
    story.pod.queue(adds=succeeds, success=succeeds)
    assert story.run(10).vitals["results"].figures["failing"] == failing


@pytest.mark.parametrize(("arrives", "reason"), [(False, "objects-waiting"), (True, "witnessed")])
def test_a_change_to_a_kind_with_no_status_must_reach_its_queue(arrives, reason):
    story, adds = settled(), 'workqueue_adds_total{name="gadget"}'
    gadgets = Gadgets(story, has_status=False)
    gadgets.put("a/one")
    story.pod.counters[adds] += 1
    story.run(60)
    gadgets.put("a/one", generation=2)
    story.pod.counters[adds] += arrives
    subject = story.run(600, step=10)
    assert (subject.reason, counting(subject)) == (reason, set())


def test_a_static_kind_whose_queue_filters_its_events_leaves_no_doubt():
    """Flux's notification-controller queues an Alert only while it has a finalizer to remove."""
    story = settled()
    alerts = Gadgets(story, has_status=False)
    story.pod.counters['workqueue_adds_total{name="gadget"}'] += 0
    story.run(60, step=20)
    alerts.put("a/slack")
    subject = story.run(86400, lambda: story.pod.queue(adds=1, success=1), step=1200)
    assert subject.status == "healthy"


def test_two_tenants_mistakes_do_not_count_twice_because_a_child_repeats_them():
    """As a Certificate repeats the error of its CertificateRequest."""
    names = [f"t{number}/web" for number in range(20)]
    story = settled(*names)
    children = Gadgets(story)
    for name in names:
        children.put(name, ready())
    story.run(100, step=50)
    for name in names[:2]:
        children.put(name, failed("order is in state errored: the domain is forbidden by policy"))
        story.put(name, failed("the request has failed: order is in state errored: the domain is forbidden by policy"))
    story.run(400, lambda: story.pod.queue(adds=1, success=1), step=20)
    assert is_quiet(story)


def fails(story, controller, errors):
    for key, error in errors.items():
        namespace, _, name = key.rpartition("/")
        fields = {"controller": controller, "namespace": namespace, "name": name, "reconcileID": "1f", "error": error}
        story.pod.log(lines.zap("error", "Reconciler error", **fields))
    story.pod.counters[f'controller_runtime_reconcile_total{{controller="{controller}",result="error"}}'] += len(errors)
    story.pod.counters[f'workqueue_adds_total{{name="{controller}"}}'] += len(errors)


def test_errors_about_objects_that_are_gone_are_no_outage_of_those_that_exist():
    """A reconciler without client.IgnoreNotFound retries each deleted object until it restarts."""
    story = settled("a/one", "b/two", "x/old", "y/older")
    for name in ("x/old", "y/older"):
        story.remove(name)
    errors = {name: f'Widget.example.test "{name[2:]}" not found' for name in ("x/old", "y/older")}
    subject = story.run(200, lambda: fails(story, "widget", errors), step=20)
    assert subject.status != "failing"


def test_one_object_is_not_two_tenants_because_its_log_omits_the_namespace():
    story = settled("a/one", "b/two", relays_errors=True)
    story.put("a/one", failed("its bucket does not exist"))
    story.run(200, lambda: fails(story, "widget", {"one": "its bucket does not exist"}), step=20)
    assert is_quiet(story)


def test_an_old_straggler_does_not_make_a_lone_change_an_outage():
    story = settled("a/one", "b/two", "c/three")
    for name in ("a/one", "b/two", "c/three"):
        story.put(name, ready(observedGeneration=1), generation=1)

    def works():
        story.pod.queue(adds=1, success=1)

    story.put("b/two", ready(observedGeneration=1), {"size": 2}, generation=2)
    story.run(10, works)
    story.put("c/three", ready(observedGeneration=1), {"size": 2}, generation=2)
    story.put("c/three", ready(observedGeneration=2), {"size": 2}, generation=2)
    assert story.run(3600, works, step=300).status != "failing"
    story.put("a/one", ready(observedGeneration=1), {"size": 2}, generation=2)
    subject = story.run(160, works, step=10)
    assert subject.status != "failing"


def test_edits_that_all_fail_are_an_outage_though_an_unrelated_queue_succeeds():
    """No queue is named for the kind, and the kind has no observedGeneration."""
    names = [f"t{number}/one" for number in range(20)]
    story = settled(*names, metrics=False)

    def other_work():
        story.pod.counters['controller_runtime_reconcile_total{controller="janitor",result="success"}'] += 1
        story.pod.counters['workqueue_adds_total{name="janitor"}'] += 1

    story.run(30, other_work, step=10)
    for name in names:
        story.put(name, ready(), {"size": 2})
    for pause in (10, 10, 20, 40, 80, 160):
        fails(story, "syncer", dict.fromkeys(names, "the provider's token has expired"))
        subject = story.run(pause, other_work, step=10)
    assert subject.status == "failing"


@pytest.mark.parametrize(("others", "checks"), [(0, {"reconcile-failing"}), (4, set())])
def test_queues_that_each_fail_on_one_object_count_together(others, checks):
    story = settled("a/one", *(f"c/{number}" for number in range(others)))
    Gadgets(story, has_status=False).put("b/two")
    errors = {"widget": {"a/one": "a change freeze"}, "gadget": {"b/two": "a change freeze"}}
    assert counting(story.run(330, lambda: [fails(story, *each) for each in errors.items()], step=15)) == checks


def test_edits_that_each_failed_once_and_then_succeeded_are_no_outage():
    names = ("a/one", "b/two", "c/three")
    story = settled(*names)
    for name in names:
        story.put(name, ready(), {"size": 2})
    fails(story, "widget", dict.fromkeys(names, BLIP))
    story.run(10, step=10)
    story.pod.queue(adds=3, success=3)
    story.run(200, lambda: story.pod.queue(adds=1, success=1), step=20)
    assert never_alarmed(story)


def test_objects_that_got_over_a_blip_do_not_fail_with_one_tenants_object():
    names = ("a/one", "b/two", "c/three")
    story = settled(*names, relays_errors=True)
    story.put("c/three", failed("its bucket does not exist"))
    story.run(10, step=10)
    fails(story, "widget", dict.fromkeys(names, BLIP))
    story.pod.queue(adds=2, success=2)
    story.run(10, step=10)
    story.run(200, lambda: fails(story, "widget", {"c/three": "its bucket does not exist"}), step=20)
    assert never_alarmed(story)


@pytest.mark.parametrize(("result", "label"), [("poll", "requeue_after"), ("success", "success")])
def test_lone_changes_that_were_put_off_at_once_are_no_outage(result, label):
    """Each waits for something of its tenant's. A pass that is done, and did not observe them, was of an earlier one."""
    story = settled("a/one")
    gadgets = Gadgets(story)
    story.put("a/one", ready(observedGeneration=1), generation=1)
    gadgets.put("b/two", ready(observedGeneration=1))
    story.run(10)
    story.now += 3
    story.put("a/one", ready(observedGeneration=1), {"size": 2}, generation=2)
    gadgets.put("b/two", ready(observedGeneration=1), generation=2)
    story.pod.queue(adds=1, **{result: 1})
    story.pod.counters['workqueue_adds_total{name="gadget"}'] += 1
    story.pod.counters[f'controller_runtime_reconcile_total{{controller="gadget",result="{label}"}}'] += 1
    assert (story.run(160, step=10).status == "failing") == (result == "success")


def test_a_failing_ingress_does_not_count_against_the_total_of_another_kind():
    story = settled("a/one", "b/two", "c/three")
    errors = {"widget": {"a/one": "its target group is gone"}, "ingress": {"z/web": "no certificate for its host"}}
    story.run(330, lambda: [fails(story, *each) for each in errors.items()], step=15)
    assert is_quiet(story)


def test_a_tenants_object_and_its_cluster_scoped_twin_are_one_tenant():
    """As a claim repeats the error of its composite."""
    story = settled("a/db")
    composites = Gadgets(story)
    composites.put("db-x7k2p", ready())
    story.put("a/cache", ready())
    composites.put("cache-m4q9z", ready())
    story.run(100, step=50)
    for claim in ("a/db", "a/cache"):
        story.put(claim, failed("cannot compose: the size is invalid"))
    composites.put("db-x7k2p", failed("cannot compose: the size is invalid"))
    story.run(140, step=20)
    assert never_alarmed(story)


def test_a_dead_remote_cluster_is_not_all_writes_failing():
    """No Lease and no profile. Two of twenty tenants use that cluster, and the others are reconciled each minute."""
    story = settled(*(f"t{number}/one" for number in range(20)))
    error = 'Get "https://edge-7.example.test:6443/api/v1/namespaces/x": dial tcp 192.0.2.7:6443: i/o timeout'
    story.pod.counters['rest_client_requests_total{code="200",host="10.0.0.1:443",method="GET"}'] += 9

    def two_fail():
        story.pod.counters[
            'rest_client_requests_total{code="<error>",host="edge-7.example.test:6443",method="GET"}'
        ] += 2
        fails(story, "widget", {"t1/one": error, "t2/one": error})

    story.run(30, step=10)
    for _ in range(2):
        story.run(50, two_fail, step=10)
        story.run(10, lambda: story.pod.queue(adds=18, success=18), step=10)
    assert never_alarmed(story)


@pytest.mark.parametrize(("others", "status"), [(0, "unverified"), (3, "healthy")])
def test_work_on_other_queues_does_not_vouch_for_most_of_its_objects(others, status):
    story = settled("a/one", *(f"c/{number}" for number in range(others)))
    story.put("a/one", failed("its quota is used up"))
    Gadgets(story).put("b/two", failed("its bucket does not exist"))
    assert story.run(60, lambda: story.pod.queue(adds=1, success=1)).status == status


@pytest.mark.parametrize(("queue", "is_out"), [("cached", True), ("widget", False)])
def test_only_the_queue_that_was_shut_out_can_show_that_it_is_over(queue, is_out):
    def step():
        fails(story, "widget", dict.fromkeys(("a/one", "b/two"), "Unauthorized"))
        story.now += 1
        story.judge()
        story.pod.counters[f'controller_runtime_reconcile_total{{controller="{queue}",result="success"}}'] += 1

    story = settled(*(f"t{number}/one" for number in range(12)))
    assert ("writes-refused" in counting(story.run(50, step))) == is_out


@pytest.mark.parametrize(("error", "is_out"), [("the object has been modified", False), (EXPIRED, True)])
def test_conflicts_between_successes_are_no_failure_of_an_edit_that_leaves_no_trace(error, is_out):
    story = settled("a/one", "b/two")
    for name in ("a/one", "b/two"):
        story.put(name, ready(), {"size": 2})
    for _ in range(3):
        fails(story, "widget", dict.fromkeys(("a/one", "b/two"), error))
        story.run(200, lambda: story.pod.queue(adds=1, success=1), step=10)
    assert never_alarmed(story) != is_out


@pytest.mark.parametrize(("gadget", "is_out"), [("b/two", True), ("a/two", False)])
def test_an_edited_object_that_never_has_a_status_fails_by_the_log(gadget, is_out):
    story = settled("a/one")
    gadgets = Gadgets(story, has_status=False)
    gadgets.put(gadget)
    story.run(60, step=20)
    story.put("a/one", ready(), {"size": 2})
    gadgets.put(gadget, generation=2)
    errors = {"widget": {"a/one": EXPIRED}, "gadget": {gadget: EXPIRED}}
    story.run(140, lambda: [fails(story, *each) for each in errors.items()], step=10)
    assert (story.history[-1].status == "failing") == is_out


def test_two_rare_kinds_that_fail_are_no_outage_beside_a_main_kind_that_is_ready():
    story = settled(*(f"t{number}/db" for number in range(20)))
    poolers, backups = Gadgets(story, kind="Pooler"), Gadgets(story, kind="Backup")
    poolers.put("t1/pool", ready())
    story.run(100, step=50)
    poolers.put("t1/pool", failed('Secret "credentials" not found'))
    backups.put("t2/daily", failed('Secret "credentials" not found'))
    story.run(160, step=20)
    assert never_alarmed(story)


def test_new_objects_that_never_have_a_status_have_not_worked_before():
    story, names = settled("a/one"), ("shop/a", "shop/b", "shop/c")
    gadgets = Gadgets(story, has_status=False)
    for name in names:
        gadgets.put(name, generation=1)
        gadgets.put(name, generation=2)
    story.run(200, lambda: fails(story, "gadget", dict.fromkeys(names, 'invalid duration "5 min"')), step=10)
    assert never_alarmed(story)


CONFLICT = "the object has been modified; please apply your changes to the latest version and try again"


def reconcile_fails(story, key, error):
    namespace, _, name = key.partition("/")
    story.pod.log(
        lines.zap("error", "Reconciler error", controller="widget", namespace=namespace, name=name, error=error)
    )
    story.pod.queue(adds=1, error=1)


@pytest.mark.parametrize(
    ("error", "recurs", "checks"), [(CONFLICT, False, set()), (BLIP, False, set()), (BLIP, True, {"reconcile-failing"})]
)
def test_a_passing_error_does_not_make_one_tenants_failure_two(error, recurs, checks):
    story = settled("a/one", "b/two", "c/three")
    reconcile_fails(story, "b/two", error)

    def retry():
        reconcile_fails(story, "a/one", EXPIRED)
        if recurs:
            reconcile_fails(story, "b/two", error)

    assert counting(story.run(340, retry, step=20)) & {"reconcile-failing"} == checks


def test_a_conflict_just_before_a_watch_dies_is_not_the_failure_of_what_came_after():
    story = settled("a/one", "b/two")
    reconcile_fails(story, "a/one", CONFLICT)
    story.now += 3
    story.put("a/new")
    story.put("b/new")
    subject = story.run(130, step=5)
    assert (counting(subject), "watch" in subject.summary) == ({"objects-unattended"}, True)


def test_a_conflict_over_its_status_does_not_hide_an_objects_failure():
    story = settled("a/one", "b/two", "c/three")
    story.put("a/new")
    subject = story.run(340, lambda: [reconcile_fails(story, "a/new", each) for each in (EXPIRED, CONFLICT)], step=20)
    assert (counting(subject), EXPIRED in subject.findings[0].summary + subject.findings[-1].summary) == (set(), True)


@pytest.mark.parametrize(("others", "reason"), [(0, "objects-unready"), (2, "witnessed")])
@pytest.mark.parametrize("status", [failed(EXPIRED), ready("Unknown")])
def test_most_of_its_objects_being_unready_is_a_doubt_even_in_one_namespace(others, reason, status):
    story = settled("a/one", *(f"a/{number}" for number in range(others)))
    Gadgets(story).put("a/two", status)
    story.put("a/one", status)
    assert story.run(60, step=20).reason == reason


@pytest.mark.parametrize(("has_had_one", "checks"), [(True, {"objects-unattended"}), (False, set())])
def test_a_kind_with_no_status_subresource_still_has_statuses_when_its_last_object_is_replaced(has_had_one, checks):
    story = settled()
    gadgets = Gadgets(story, has_status=False)
    gadgets.put("a/old", ready() if has_had_one else None)
    gadgets.tracker.note(gadgets.known["a/old"], None, story.now, 0)
    story.run(10)
    gadgets.put("a/new")
    assert counting(story.run(130, step=10)) == checks


@pytest.mark.parametrize(
    ("gadget", "seconds", "checks"), [("b/two", 12, {"lagging"}), ("a/two", 12, set()), ("b/two", 2, set())]
)
def test_slow_changes_count_together_whatever_their_kind(gadget, seconds, checks):
    story = settled("a/one")
    gadgets = Gadgets(story)

    def change(generation, took):
        for observed in (generation - 1, generation):
            story.put(
                "a/one",
                ready(observedGeneration=observed),
                {"size": generation},
                generation=generation,
                managedFields=[],
            )
            gadgets.put(gadget, ready(observedGeneration=observed), generation)
            story.now += took * (observed < generation)
        return story.run(10, step=10)

    for generation in range(2, 7):
        change(generation, 0.2)
    *_, subject = (change(generation, seconds) for generation in range(7, 24))
    assert counting(subject) == checks


@pytest.mark.parametrize(("labels", "checks"), [({}, {"lagging"}), ({"shard": "other"}, set())])
def test_objects_that_are_replaced_before_their_answer_took_at_least_that_long(labels, checks):
    story = settled("a/one", "b/two")
    for number in range(4):
        story.put(f"a/{number}")
        story.put(f"a/{number}", ready())
    for number in range(18):
        names = [f"{tenant}/job-{number}" for tenant in "ab"]
        for name in names:
            story.put(name, labels=labels)
        story.run(20, lambda: story.pod.queue(adds=1, success=1), step=20)
        for name in names:
            story.remove(name)
    assert counting(story.history[-1]) == checks


def test_a_second_tenants_new_mistake_does_not_turn_the_first_ones_into_an_outage():
    broken = [f"a/{number}" for number in range(4)]
    story = settled(*broken, "c/fine")
    gadgets = Gadgets(story)
    gadgets.put("c/fine", ready())
    story.run(100, step=50)
    for name in broken:
        story.put(name, failed("its Secret has no key named password"))
    story.run(40, step=20)
    gadgets.put("b/new")
    gadgets.put("b/new", failed("its schedule is invalid"))
    story.run(300, step=30)
    assert never_alarmed(story)


def test_one_tenants_unready_objects_of_two_kinds_are_no_doubt_beside_anothers_good_one():
    story = settled("a/one", "b/fine")
    Gadgets(story).put("a/two", failed("its Widget is not ready"))
    story.put("a/one", failed("its password is wrong"))
    assert story.run(300, step=100).status == "healthy"


@pytest.mark.parametrize(("succeeds", "status"), [(0, "failing"), (1, "healthy")])
def test_conflicts_are_failures_once_no_attempt_gets_any_further(succeeds, status):
    story, names = settled("a/one", "b/two"), ("a/one", "b/two")
    for name in names:
        story.put(name, ready(), {"size": 2}, generation=2)

    def retry():
        for name in names:
            reconcile_fails(story, name, CONFLICT)
        story.pod.queue(adds=succeeds, success=succeeds)

    assert story.run(200, retry, step=20).status == status


def test_invalid_objects_that_their_tenants_delete_are_no_lag():
    story = settled("a/one", "b/two")
    for number in range(4):
        story.put(f"a/{number}")
        story.put(f"a/{number}", ready())
    for name in (f"{tenant}/bad-{number}" for number in range(6) for tenant in "ab"):
        story.put(name)
        story.run(40, lambda name=name: reconcile_fails(story, name, "its size is invalid"), step=20)
        story.remove(name)
        story.pod.queue(adds=1, success=1)
    assert (is_quiet(story), story.run(20, step=20).status) == (True, "healthy")


@pytest.mark.parametrize(
    ("names", "status"),
    [
        (("ops/one", "ops/two"), "failing"),
        (("a/one", "a/two"), "unverified"),
        (("ops/one", "ops/two", "a/ok"), "unverified"),
    ],
)
def test_objects_that_are_all_in_its_own_namespace_are_no_tenants(names, status):
    story = settled(*names)
    for name in names[:2]:
        story.put(name, failed(EXPIRED))
    assert story.run(130, step=10).status == status


@pytest.mark.parametrize(
    ("others", "error", "status"), [(1, EXPIRED, "failing"), (1, BLIP, "unverified"), (2, EXPIRED, "healthy")]
)
def test_two_tenants_failures_are_an_outage_if_they_are_alike_and_most_of_its_objects(others, error, status):
    story = settled("a/one", "b/two", *(f"c/{number}" for number in range(others)))
    story.put("a/one", failed(EXPIRED))
    story.put("b/two", failed(f"failed to log in: {error}"))
    assert story.run(130, step=10).status == status


@pytest.mark.parametrize(("gadget", "status"), [("b/two", "failing"), ("a/two", "degraded")])
def test_a_lone_change_that_waits_while_another_tenants_fails_is_an_outage(gadget, status):
    story = settled("a/one", "c/three", "d/four", metrics=False)
    gadgets = Gadgets(story)
    story.put("a/one", ready(observedGeneration=1), generation=1)
    gadgets.put(gadget, ready())
    story.run(10)
    story.put("a/one", ready(observedGeneration=1), {"size": 2}, generation=2)
    gadgets.put(gadget, failed(EXPIRED))
    assert story.run(130, lambda: story.pod.log(lines.zap("info", "tick")), step=10).status == status


@pytest.mark.parametrize(("failing", "status"), [(12, "failing"), (4, "unverified")])
def test_the_log_overrules_the_statuses_of_many_objects_if_it_names_most(failing, status):
    names = [f"t{number}/db" for number in range(20)]
    story = settled(*names)
    story.pod.queue(adds=1, success=1)
    story.run(10)
    subject = story.run(160, lambda: fails(story, "widget", dict.fromkeys(names[:failing], EXPIRED)), step=20)
    assert subject.status == status


@pytest.mark.parametrize(
    ("queues", "status"),
    [
        ({"pxc": "Widget", "backup": "Backup"}, "failing"),
        ({"pxc": "Widget", "gc": "Widget"}, "unverified"),
        ({"pxc": "Widget", "unknown": ""}, "unverified"),
    ],
)
def test_a_queue_of_any_name_is_for_the_kind_that_its_log_says(queues, status):
    story = settled("a/one", "b/two", metrics=False)
    for queue, kind in queues.items():
        story.pod.log(lines.zap("info", "Starting workers", controller=queue, controllerKind=kind))
        story.pod.counters[f'workqueue_adds_total{{name="{queue}"}}'] += 0
    errors = dict.fromkeys(("a/one", "b/two"), EXPIRED)
    assert story.run(160, lambda: fails(story, "pxc", errors), step=20).status == status


@pytest.mark.parametrize(("usual", "times", "status"), [(2, 3, "failing"), (2, 1, "degraded"), (30, 3, "degraded")])
def test_a_lone_change_that_waits_while_another_tenants_is_long_on_its_way_is_an_outage(usual, times, status):
    story = settled("a/one", "c/three", "d/four", metrics=False)
    gadgets = Gadgets(story)
    story.put("a/one", ready(observedGeneration=1), generation=1)
    for state, seconds in (("True", 100), *(("False", usual), ("True", 100)) * times):
        gadgets.put("b/two", ready(state))
        story.now += seconds
    story.judge()
    story.put("a/one", ready(observedGeneration=1), {"size": 2}, generation=2)
    gadgets.put("b/two", ready("False"))
    assert story.run(130, lambda: story.pod.log(lines.zap("info", "tick")), step=10).status == status


@pytest.mark.parametrize(
    ("tenants", "others", "status"),
    [
        ("aaaaaa", 20, "unverified"),
        ("aaabbb", 20, "degraded"),
        ("aaaaaa", 1, "unverified"),
        ("a" * 30, 1, "degraded"),
        (["ops"] * 6, 20, "degraded"),
    ],
)
def test_one_tenants_many_failures_on_an_idle_queue_page_nobody(tenants, others, status):
    names = [f"{tenant}/db{number}" for number, tenant in enumerate(tenants)]
    story = settled(*names, *(f"t{number}/db" for number in range(others)))
    subject = story.run(400, lambda: fails(story, "widget", {name: f"no {name}" for name in names}), step=20)
    assert subject.status == status


@pytest.mark.parametrize(("earlier", "is_quoted"), [(0, True), (200, False)])
def test_an_outage_quotes_the_failure_that_began_with_it(earlier, is_quoted):
    story = settled("a/one", "b/two", metrics=False)
    gadgets = Gadgets(story)
    gadgets.put("c/three", ready())
    for name in ("a/one", "b/two"):
        story.put(name, ready(observedGeneration=1), generation=1)
    story.run(100)
    gadgets.put("c/three", failed(EXPIRED))
    story.run(earlier)
    for name in ("a/one", "b/two"):
        story.put(name, ready(observedGeneration=1), {"size": 2}, generation=2)
    subject = story.run(130, lambda: story.pod.log(lines.zap("info", "tick")))
    assert (subject.status, EXPIRED in subject.summary) == ("failing", is_quoted)


@pytest.mark.parametrize(("polling", "status"), [("gizmo", "failing"), ("unnamed", "degraded")])
def test_a_pass_that_another_kind_put_off_does_not_excuse_a_change(polling, status):
    story = settled("a/one")
    gadgets, gizmos = Gadgets(story), Gadgets(story, kind="Gizmo")
    gizmos.put("c/three", ready())
    gadgets.put("b/two", ready(observedGeneration=1))
    story.run(100, step=10)
    story.now += 3
    gadgets.put("b/two", ready(observedGeneration=1), generation=2)
    story.put("a/one", failed(EXPIRED))
    story.pod.counters[f'workqueue_adds_total{{name="{polling}"}}'] += 1
    story.pod.counters[f'controller_runtime_reconcile_total{{controller="{polling}",result="requeue_after"}}'] += 1
    assert story.run(160, step=10).status == status


@pytest.mark.parametrize("succeeds", [False, True])
def test_an_outage_of_several_kinds_ends_on_a_success_and_not_on_other_words(succeeds):
    story = settled("a/one")
    gadgets = Gadgets(story)
    gadgets.put("b/two", ready())
    story.run(100, step=50)
    story.put("a/one", failed(EXPIRED))
    gadgets.put("b/two", failed(EXPIRED))
    assert story.run(130, step=10).status == "failing"
    gadgets.tracker.note(gadgets.known.pop("b/two"), None, story.now, 0)
    gadgets.put("b/two", ready() if succeeds else failed("its store is not ready: login failed"))
    assert (story.run(60, step=10).status != "failing") == succeeds


@pytest.mark.parametrize(("broke_before", "is_said"), [(0, True), (900, False)])
def test_the_logged_error_of_an_object_in_no_namespace_leads_if_it_broke_with_the_rest(broke_before, is_said):
    story = settled("a/one", "b/two", "c/three", "vault")
    line = lines.zap("error", "Cannot log in", name="vault", error='secrets "vault-token" not found')
    story.put("vault", failed("no client"))
    story.run(broke_before, lambda: story.pod.log(line), step=30)
    for name in ("a/one", "b/two", "c/three"):
        story.put(name, failed("its store is not ready"))
    subject = story.run(150, lambda: story.pod.log(line), step=30)
    assert (subject.status, "vault-token" in subject.summary) == ("failing", is_said)


@pytest.mark.parametrize(("has_any", "status"), [(True, "failing"), (False, "degraded")])
def test_work_on_another_kind_does_not_make_up_for_objects_that_it_may_no_longer_list(has_any, status):
    story = settled("a/one")
    if not has_any:
        story.remove("a/one")
    gadgets, serial = Gadgets(story), iter(range(1, 100))
    story.denied.add("widgets")

    def work_on():
        story.pod.log(lines.failed_list(lines.DENIED.format("list")))
        generation = next(serial)
        gadgets.put("b/two", ready(observedGeneration=generation - 1), generation)
        gadgets.put("b/two", ready(observedGeneration=generation), generation)

    assert story.run(100, work_on).status == status


@pytest.mark.parametrize(
    ("issuers", "waiting", "becomes_ready", "usual", "is_an_outage"),
    [
        (("shared",), ("a/one", "b/two"), (), 5, True),
        (("ops/shared",), ("a/one", "b/two"), (), 5, True),
        (("shared",), ("a/one", "b/two"), (), 100, False),
        (("a/own",), ("a/one", "b/two"), (), 5, False),
        (("shared", "another"), ("a/one", "b/two"), (), 5, False),
        (("shared",), ("a/one", "a/two"), (), 5, False),
        (("shared",), ("a/one", "b/two"), ("c/three",), 5, False),
    ],
)
def test_a_shared_object_that_breaks_is_an_outage_if_every_tenant_waits_for_longer_than_usual(
    issuers, waiting, becomes_ready, usual, is_an_outage
):
    story = settled(*(f"team-{number}/db" for number in range(5)))
    gadgets = Gadgets(story)
    story.put("a/earlier", ready("Unknown"))
    story.run(usual, step=usual)
    story.put("a/earlier", ready())
    for name in issuers:
        gadgets.put(name, ready())
    story.run(100, step=50)
    gadgets.put(issuers[0], failed(EXPIRED))
    for name in waiting:
        story.put(name, ready("Unknown"))
    story.run(60, step=20)
    for name in becomes_ready:
        story.put(name, ready())
    subject = story.run(80, step=20)
    assert (subject.status == "failing" and EXPIRED in subject.summary) if is_an_outage else is_quiet(story)


@pytest.mark.parametrize(
    ("host", "error", "status"),
    [
        ("vault.vault.svc", "connect: connection refused", "unverified"),
        ("vault.vault.svc", "dial tcp 10.0.0.9:8200: i/o timeout", "unverified"),
        ("vault.vault.svc", "permission denied", "healthy"),
        ("vault.a.svc", "connect: connection refused", "healthy"),
    ],
)
def test_a_service_that_is_down_and_not_the_tenants_is_a_doubt_until_another_object_succeeds(host, error, status):
    story = settled("a/one", "b/two", "c/three")
    story.put("a/one", failed(f'Get "http://{host}:8200/v1/kv": {error}'))
    assert story.run(600, lambda: story.pod.queue(adds=1, success=1), step=50).status == status
    story.put("b/two", ready(version=2))
    assert (story.run(10).status, is_quiet(story)) == ("healthy", True)
