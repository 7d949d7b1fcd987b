"""Faults that stop many objects, while others go on succeeding."""

import msgspec
import pytest

from lab.story import as_object, stamp
from probes.kube.objects import Event
from probes.sources.events import warnings_in
from tests.engine import lines
from tests.engine.conftest import never_alarmed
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


def test_so_has_a_status_that_turns_ready():
    story = settled(*HIT, *SPARED)
    for name in HIT:
        story.put(name, ready("Unknown"))
    assert play(story, 700, HIT, BACKING_OFF, 10).status == "degraded"
    for name in HIT:
        story.put(name, ready())
    assert play(story, 20, HIT, (), 10).status == "healthy"


@pytest.mark.parametrize(
    ("names", "failing_at", "status"),
    [(HIT[:1], BACKING_OFF, "healthy"), (HIT, range(0, 1500, 200), "healthy"), (HIT, range(0, 1500, 10), "unverified")],
    ids=["one tenant", "now and then", "on each pass"],
)
def test_errors_between_successes_or_of_one_tenant_page_nobody(names, failing_at, status):
    story = settled(*HIT, *SPARED)
    assert (play(story, 1500, names, failing_at, 10).status, is_quiet(story)) == (status, True)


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


def test_it_is_one_when_that_success_lies_a_whole_back_off_behind():
    story = settled(*HIT, *SPARED)
    fail_on(story, 100, HIT)
    story.put(SPARED[0], ready(seen=story.now))
    assert [fail_on(story, seconds, HIT).status for seconds in (1080, 60)] == ["degraded", "failing"]


def test_an_old_failure_does_not_shorten_the_hold_of_an_outage():
    story = settled(*HIT, *SPARED)
    fail_on(story, 600, HIT[:1])
    assert (fail_on(story, 100, HIT).status, is_quiet(story)) == ("unverified", True)
    assert fail_on(story, 60, HIT).status == "failing"


@pytest.mark.parametrize(("one_comes_out", "status"), [(False, "degraded"), (True, "unverified")])
def test_objects_with_no_word_of_failure_have_not_lapsed_while_others_come_out_of_that_state(one_comes_out, status):
    story = settled(*HIT, *SPARED)
    for name in (*HIT, SPARED[0]):
        story.put(name, ready("False"))
    story.run(200, step=20)
    story.put(SPARED[0], ready(str(one_comes_out)))
    assert story.run(200, step=20).status == status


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
