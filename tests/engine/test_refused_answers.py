"""The API server takes an owner's change, and refuses the controller's answer to it."""

import pytest

from lab.story import stamp
from tests.engine import lines
from tests.engine.conftest import counting
from tests.engine.test_objects import is_quiet, ready
from tests.engine.test_thresholds import settled

DENIED = (
    "widgets.example.test \"{}\" is forbidden: ValidatingAdmissionPolicy 'owners-only' with binding 'all' "
    "denied request: only its owner may write it"
)
INVALID = 'Widget.example.test "{}" is invalid: status.phase: Unsupported value: "Scaling"'
PASS = [f'workqueue_{series}{{name="widget"}}' for series in ("adds_total", "work_duration_seconds_count")]
OF_A_DEPENDENT = 'services "{}" is forbidden: exceeded quota: small'


def refuse(story, names, error=DENIED, level="warning"):
    for name in names:
        story.put(name, ready("Unknown"), {"size": 2}, generation=2)
        story.now += 0.1
        story.pod.log(lines.zap(level, f"could not set the status: {error.format(name.partition('/')[2])}"))


@pytest.mark.parametrize("error", [DENIED, INVALID])
@pytest.mark.parametrize("level", ["info", "warning", "error"])
@pytest.mark.parametrize("names", [("a/one", "b/two"), ("a/one", "a/two")])
def test_two_refused_answers_are_an_outage_though_it_never_retries(names, level, error):
    story = settled(*names, metrics=False)
    refuse(story, names, error, level)
    assert story.run(20).status != "failing"
    controller = story.run(600, step=20)
    assert (controller.status, counting(controller), controller.restart) == ("failing", {"writes-refused"}, "useless")
    assert error.format("two") in controller.summary
    advice = "Exempt system:serviceaccount:ops:operator" if error == DENIED else "CRDs"
    assert advice in controller.findings[0].steps[0].text
    story.put(names[0], ready(), {"size": 2}, generation=2)
    assert not counting(story.run(20))


@pytest.mark.parametrize(
    ("names", "error"),
    [(["a/one"], DENIED), (["a/one", "a/two"], DENIED), (["a/one", "b/three"], OF_A_DEPENDENT)],
    ids=["one object", "one of several tenants", "another kind"],
)
def test_these_may_be_a_tenants_mistake(names, error):
    story = settled("a/one", "a/two", "b/three", "c/four", "d/five", metrics=False)
    refuse(story, names, error)
    story.run(600, step=20)
    assert is_quiet(story)


def test_a_list_of_errors_that_ends_in_the_same_refusal_has_the_same_cause():
    story = settled("a/one", "b/two", metrics=False)
    refuse(story, ["a/one"])
    refuse(story, ["b/two"], f"[its Deployment is not ready, {DENIED}]")
    assert counting(story.run(60)) == {"writes-refused"}


@pytest.mark.parametrize(
    ("names", "after", "checks"),
    [(["a/one", "b/two"], 5, {"writes-refused"}), (["a/one", "b/two"], 0.1, set()), (["a/one"], 5, set())],
    ids=["two", "in a race with the deletion", "one"],
)
def test_to_remove_a_finalizer_is_an_answer_too(names, after, checks):
    story = settled("a/one", "b/two", metrics=False)
    for name in names:
        story.put(name, ready(), deletionTimestamp=stamp(story.now), finalizers=["example.test/clean-up"])
        story.now += after
        story.pod.log(lines.zap("error", "cannot update it", error=DENIED.format(name.partition("/")[2])))
    assert counting(story.run(60)) == checks


def test_one_refusal_does_not_stand_for_two_objects_of_that_name():
    story = settled("a/db", "b/db", metrics=False)
    story.put("b/db", ready("Unknown"), {"size": 2}, generation=2)
    refuse(story, ["a/db"])
    story.run(200)
    assert is_quiet(story)


def test_a_refusal_is_over_once_a_status_has_been_accepted():
    story = settled("a/one", "b/two", metrics=False)
    refuse(story, ["a/one", "b/two"])
    story.now += 0.1
    for name in ("a/one", "b/two"):
        story.put(name, ready("Unknown", updated=0), {"size": 2}, generation=2)
    story.run(200)
    assert is_quiet(story)


def test_or_once_a_retry_has_succeeded_though_the_objects_wait_for_their_pods():
    story = settled("a/one", "b/two")
    refuse(story, ["a/one", "b/two"])
    story.run(10)
    story.pod.queue(adds=2, poll=2)
    story.run(200)
    assert is_quiet(story)


@pytest.mark.parametrize(("fails", "status"), [(True, "failing"), (False, "unverified")])
def test_a_retry_that_no_queue_counts_as_an_error_ends_nothing_until_the_log_is_read(fails, status):
    story = settled("a/one", "b/two", metrics=False)
    refuse(story, ["a/one", "b/two"])
    story.run(60)
    story.pod.log_age = 10
    story.run(5, lambda: story.pod.counters.update(PASS))
    story.pod.counters.update(PASS)
    assert story.run(5).status == "failing"
    story.pod.log_age = 0
    for name in ("one", "two") if fails else ():
        story.pod.log(lines.zap("warning", DENIED.format(name)))
    assert story.run(5).status == status


def test_a_busy_queue_gets_over_a_refusal_though_its_log_is_always_read_first():
    story = settled("a/one", "b/two", metrics=False)
    story.pod.log_age = 2
    refuse(story, ["a/one", "b/two"])
    story.run(200, lambda: story.pod.counters.update(PASS))
    assert is_quiet(story)


@pytest.mark.parametrize(
    ("name", "error", "status"),
    [
        ("b/two", "no route", "unverified"),
        ("a/two", "no route", "healthy"),
        ("b/two", "no such zone", "healthy"),
    ],
)
def test_one_error_in_two_queues_is_no_single_tenants_affair(name, error, status):
    story = settled("a/one", "b/one", "c/one")

    def fail():
        for queue, key, text in (("widget", "a/one", "no route"), ("route", name, error)):
            story.pod.counters[f'controller_runtime_reconcile_total{{controller="{queue}",result="error"}}'] += 1
            story.pod.log(lines.zap("error", "Reconciler error", controller=queue, key=key, error=text))

    story.pod.counters['controller_runtime_reconcile_total{controller="route",result="success"}'] += 1
    story.run(100)
    assert (story.run(200, fail, step=50).status, is_quiet(story)) == (status, True)


def test_the_refused_answer_to_its_only_object_is_an_outage():
    story = settled("a/one", metrics=False)
    refuse(story, ["a/one"])
    controller = story.run(60)
    assert (controller.status, counting(controller)) == ("failing", {"writes-refused"})
