"""Objects count together whatever their kind, and whatever their status still says."""

import pytest
from msgspec.structs import replace

from lab.story import as_object
from probes.kube.custom import CustomObject
from probes.sources.tracking.progress import ProgressTracker
from tests.engine import lines
from tests.engine.conftest import counting
from tests.engine.test_objects import ready
from tests.engine.test_thresholds import settled

GADGETS = "gadgets.example.test"
EXPIRED = "the provider's token has expired"


def failed(message):
    return {"conditions": [{"type": "Ready", "status": "False", "reason": "Failed", "message": message}]}


class Gadgets:
    """A second kind of the story's operator."""

    def __init__(self, story, has_status=True):
        self.story, self.tracker, self.known = story, ProgressTracker(GADGETS, "Gadget", has_status), {}
        evidence = story.evidence

        def with_gadgets():
            seen = evidence()
            progress = {**seen.progress, GADGETS: self.tracker.progress(story.now)}
            controller = replace(seen.controllers[0], may_own=(*progress,), watches=(*progress,))
            return replace(seen, progress=progress, controllers=(controller,))

        story.installed["Gadget"], story.evidence = story.now, with_gadgets

    def put(self, key, status=None, generation=1):
        namespace, _, name = key.rpartition("/")
        metadata = {"name": name, "namespace": namespace, "generation": generation}
        after = as_object({"metadata": metadata, "spec": {"size": generation}, "status": status}, CustomObject)
        self.tracker.note(self.known.get(key), after, self.story.now, 0)
        self.known[key] = after


@pytest.mark.parametrize(
    ("gadget", "message", "others", "checks"),
    [
        ("b/two", EXPIRED, 0, {"objects-failing"}),
        ("a/two", EXPIRED, 0, set()),
        ("b/two", "its bucket does not exist", 0, set()),
        ("b/two", EXPIRED, 3, set()),
    ],
)
def test_one_error_on_most_objects_of_several_kinds_and_tenants_is_an_outage(gadget, message, others, checks):
    story = settled("a/one", *(f"c/{number}" for number in range(others)))
    gadgets = Gadgets(story)
    gadgets.put(gadget, ready())
    story.run(100, step=50)
    story.put("a/one", failed(EXPIRED))
    gadgets.put(gadget, failed(message))
    subject = story.run(130, step=10)
    assert counting(subject) == checks
    if checks:
        assert subject.status == "failing"
        assert "No reconcile of its objects succeeds: 2 objects (a/one and b/two)" in subject.summary
        assert f"get {GADGETS},widgets.example.test" in subject.findings[0].steps[0].command


@pytest.mark.parametrize(("others", "checks"), [(EXPIRED, {"objects-failing"}), ("its own {} is not found", set())])
def test_objects_in_no_namespace_that_share_an_error_are_several_tenants(others, checks):
    story = settled(*"abcdefgh")
    for name in "abc":
        story.put(name, failed(others.format(name)))
    assert counting(story.run(310, step=10)) == checks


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
