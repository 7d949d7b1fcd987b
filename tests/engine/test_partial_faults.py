"""Faults that stop many objects, while others go on succeeding."""

import msgspec
import pytest

from lab.story import as_object, stamp
from probes.kube.objects import Event
from probes.sources.events import warnings_in
from tests.engine import lines
from tests.engine.conftest import never_alarmed
from tests.engine.test_errors import script
from tests.engine.test_objects import is_quiet, ready
from tests.engine.test_population import EXPIRED, Gadgets, failed
from tests.engine.test_thresholds import settled

HIT, SPARED = ("a/db", "b/db", "c/db"), ("d/db", "e/db")
BACKING_OFF = (0, 10, 20, 40, 80, 160, 330, 660, 1310, 2310)


def log_failure(story, name, error=EXPIRED):
    namespace, _, own = name.partition("/")
    story.pod.queue(adds=1, error=1)
    story.pod.log(
        lines.zap("error", "Reconciler error", controller="widget", namespace=namespace, name=own, error=error)
    )


def play(story, seconds, names, failing_at, succeeding_each):
    for age in range(0, seconds, 10):
        for name in names if age in failing_at else ():
            log_failure(story, name)
        if age % succeeding_each == 0:
            story.pod.queue(adds=1, success=1)
            story.put(SPARED[0], ready(seen=story.now))
        story.run(10, step=10)
    return story.history[-1]


@pytest.mark.parametrize("succeeding_each", [10, 100])
def test_objects_that_back_off_stay_failed_while_others_succeed(succeeding_each):
    story = settled(*HIT, *SPARED)
    subject = play(story, 1500, HIT, BACKING_OFF, succeeding_each)
    assert {each.status for each in story.history[-100:]} == {"degraded"}
    assert EXPIRED in subject.summary
    assert play(story, 1000, HIT, (), succeeding_each).status == "healthy"


def test_an_edit_that_brings_no_new_failure_has_cured_them():
    story = settled(*HIT, *SPARED)
    assert play(story, 700, HIT, BACKING_OFF, 10).status == "degraded"
    for name in HIT:
        story.put(name, ready(), {"token": "new"}, generation=2)
    assert play(story, 60, HIT, (), 10).status == "healthy"


@pytest.mark.parametrize(
    ("names", "failing_at"),
    [(HIT[:1], BACKING_OFF), (HIT, range(0, 1500, 20)), (HIT, range(0, 1500, 10)), (HIT, range(0, 1500, 200))],
    ids=["one tenant", "often", "in each sample", "now and then"],
)
def test_failures_between_successes_or_of_one_tenant_page_nobody(names, failing_at):
    story = settled(*HIT, *SPARED)
    assert (play(story, 1500, names, failing_at, 10).status, is_quiet(story)) == ("healthy", True)


def test_the_first_success_ends_an_outage_that_only_the_log_tells_of():
    story = settled(*HIT, *SPARED)
    assert play(story, 700, HIT, BACKING_OFF, 1000).status == "failing"
    assert play(story, 30, HIT, (), 10).status == "healthy"


def fail_on(story, seconds, names):
    def retry():
        for name in names:
            story.put(name, failed(EXPIRED) | {"tried": story.now})

    return story.run(seconds, retry, step=20)


def test_a_fault_that_spares_an_object_is_no_outage_between_its_successes():
    story = settled(*HIT, *SPARED)
    fail_on(story, 100, HIT)
    for _ in range(3):
        story.put(SPARED[0], ready(seen=story.now))
        subject = fail_on(story, 400, HIT)
    assert (subject.status, never_alarmed(story)) == ("degraded", True)
    assert fail_on(story, 160, (*HIT, SPARED[0])).status == "failing"


@pytest.mark.parametrize(
    ("served", "new", "spec", "answers", "status"),
    [
        ("abc", "xyz", None, False, "failing"),
        ("abc", "xxy", None, False, "unverified"),
        ("ab", "xyz", None, False, "unverified"),
        ("abc", "xyz", {"className": "other"}, False, "unverified"),
        ("abc", "xyz", None, True, "unverified"),
    ],
)
def test_a_new_namespace_is_no_excuse_once_none_is_answered(served, new, spec, answers, status):
    story = settled(*(f"{namespace}/db" for namespace in served), metrics=False)
    for number, namespace in enumerate(new):
        story.put(f"{namespace}/new-{number}", None, spec)
        story.run(10)
    if answers:
        story.put("a/another")
        story.run(5)
        story.put("a/another", ready())
    assert story.run(200, step=10).status == status


@pytest.mark.parametrize(
    ("about", "message", "status"),
    [
        (HIT, "the dashboard was rejected with 401", "unverified"),
        (HIT[:2], "rejected", "healthy"),
        (HIT, "v1 is deprecated", "healthy"),
    ],
)
def test_events_about_most_objects_of_a_kind_with_no_status_are_a_doubt(about, message, status):
    story = settled()
    gadgets, events = Gadgets(story, has_status=False), []
    for name in (*HIT, *SPARED):
        gadgets.put(name)
    story.run(600, lambda: story.pod.queue(success=1), step=100)
    for name in about:
        place = {"kind": "Gadget", "namespace": name.partition("/")[0], "name": "db"}
        times = {"count": 5, "firstTimestamp": stamp(story.now - 400), "lastTimestamp": stamp(story.now)}
        event = {"involvedObject": place, "source": {"component": "operator"}, "message": message, **times}
        events.append(as_object(event, Event))
    story.more["values"] = {"warnings": msgspec.to_builtins(warnings_in(events, story.now, 0))}
    assert (story.run(20, lambda: story.pod.queue(success=1)).status, is_quiet(story)) == (status, True)


@pytest.mark.parametrize(
    ("errors", "status"), [(("No zone", "Bad batch", "Gave up"), "degraded"), (("No zone",), "unverified")]
)
def test_errors_that_began_together_count_as_one_share_of_the_log(errors, status):
    story = script()

    def run():
        for number in range(6):
            story.pod.log(lines.zap("info", f"Desired change {number}"))
        for error in errors:
            story.pod.log(lines.zap("error", error))

    assert story.run(420, run, step=30).status == status
