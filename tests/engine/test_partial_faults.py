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
REFUSED = 'widgets.example.test "db" is invalid: status.replicas: Required value'
BACKING_OFF = (0, 10, 20, 40, 80, 160, 330, 660, 1310)


def log_failure(story, name, is_counted=True):
    namespace, _, own = name.partition("/")
    story.pod.queue(adds=1, error=int(is_counted))
    story.pod.log(
        lines.zap("error", "Reconciler error", controller="widget", namespace=namespace, name=own, error=EXPIRED)
    )


def warn_of(story, about, message, kind="Gadget", reporter="operator", since=None, count=5):
    events = []
    for name in about:
        place = {"kind": kind, "namespace": name.partition("/")[0], "name": "db"}
        times = {"count": count, "firstTimestamp": stamp(since or story.now - 400), "lastTimestamp": stamp(story.now)}
        event = {"involvedObject": place, "source": {"component": reporter}, "message": message.format(name), **times}
        events.append(as_object(event, Event))
    story.more["values"] = {"warnings": msgspec.to_builtins(warnings_in(events, story.now, 0))}


def play(story, seconds, names, failing_at, is_counted=True):
    for age in range(0, seconds, 10):
        for name in names if age in failing_at else ():
            log_failure(story, name, is_counted)
        story.pod.queue(adds=1, success=1)
        story.run(10, step=10)
    return story.history[-1]


@pytest.mark.parametrize(
    ("names", "failing_at", "status"),
    [
        (HIT, BACKING_OFF, "degraded"),
        (HIT, range(0, 1500, 10), "degraded"),
        (HIT, range(0, 1500, 200), "healthy"),
        (HIT[:2], BACKING_OFF, "healthy"),
        (("a/gone", "b/gone", "c/gone"), BACKING_OFF, "healthy"),
    ],
    ids=["backing off", "on each pass", "now and then", "only two", "deleted"],
)
def test_the_success_of_others_does_not_vouch_for_objects_whose_every_retry_fails(names, failing_at, status):
    story = settled(*HIT, *SPARED)
    subject = play(story, 1500, names, failing_at)
    within_the_hold = {"unverified", "degraded"} if status == "degraded" else {status}
    assert {each.status for each in story.history[-130:-110]} == within_the_hold
    assert {each.status for each in story.history[-110:]} == {status}
    assert (EXPIRED in subject.summary, is_quiet(story)) == (status == "degraded", status == "healthy")


def test_an_error_that_is_logged_and_not_returned_may_do_no_harm():
    story = settled(*HIT, *SPARED)
    subject = play(story, 900, HIT, range(0, 900, 10), is_counted=False)
    assert (subject.status, EXPIRED in subject.summary, is_quiet(story)) == ("unverified", True, True)


def test_nor_does_another_objects_failure_show_that_it_does():
    story = settled(*HIT, *SPARED)
    for _ in range(90):
        story.pod.queue(adds=1, error=1)
        story.pod.log(lines.zap("error", "Reconciler error", controller="widget", namespace="d", name="db", error="no"))
        play(story, 10, HIT, [0], is_counted=False)
    assert is_quiet(story)


def test_three_tenants_may_make_the_same_mistake_at_different_times():
    story = settled(*HIT, *SPARED)
    for number in (1, 2, 3):
        play(story, 700, HIT[:number], range(0, 700, 10))
    assert is_quiet(story)


def test_failures_that_end_within_the_hold_page_nobody_while_their_next_retry_is_awaited():
    story = settled(*HIT, *SPARED)
    assert play(story, 900, HIT, (0, 10, 20, 40, 80, 160, 280)).status == "healthy"
    assert is_quiet(story)


def test_another_object_that_turns_ready_does_not_end_their_failure():
    story = settled(*HIT, *SPARED)
    play(story, 700, HIT, BACKING_OFF)
    story.put("f/new", ready())
    assert play(story, 200, HIT, ()).status == "degraded"


@pytest.mark.parametrize(("failing_at", "is_overdue_after"), [(range(0, 700, 10), 40), (BACKING_OFF, 810)])
def test_that_ends_when_the_next_retry_is_overdue(failing_at, is_overdue_after):
    story = settled(*HIT, *SPARED)
    play(story, 700, HIT, failing_at)
    assert [play(story, seconds, HIT, ()).status for seconds in (is_overdue_after - 20, 20)] == ["degraded", "healthy"]


def test_or_with_an_edit_that_brings_no_new_failure():
    story = settled(*HIT, *SPARED)
    assert play(story, 700, HIT, BACKING_OFF).status == "degraded"
    for name in HIT:
        story.put(name, ready(), {"token": "new"}, generation=2)
    assert play(story, 60, HIT, ()).status == "healthy"


def test_or_when_their_statuses_turn_ready():
    story = settled(*HIT, *SPARED)
    for name in HIT:
        story.put(name, ready("Unknown"))
    play(story, 200, HIT, BACKING_OFF)
    for name in HIT:
        story.put(name, ready())
    assert play(story, 20, HIT, ()).status == "healthy"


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


def test_two_tenants_mistakes_stay_theirs_however_long_the_others_are_idle():
    story = settled(*HIT)
    fail_on(story, 100, HIT[:2])
    story.put(HIT[2], ready(seen=story.now))
    fail_on(story, 2000, HIT[:2])
    assert never_alarmed(story)


@pytest.mark.parametrize(("second_error", "succeeds"), [(EXPIRED, True), ("its bucket does not exist", False)])
def test_or_when_the_good_objects_are_deleted(second_error, succeeds):
    story = settled(*HIT, *SPARED)
    for name, error in zip(HIT, (EXPIRED, second_error), strict=False):
        story.put(name, failed(error))
        story.run(1200, step=60)
    if succeeds:
        story.put(SPARED[0], ready(seen=story.now))
    for name in (HIT[2], *SPARED):
        story.remove(name)
    assert (story.run(600, step=20).status, is_quiet(story)) == ("unverified", True)


@pytest.mark.parametrize(
    ("names", "error", "status"),
    [
        (HIT, REFUSED, "failing"),
        (HIT, 'Service "" is invalid: metadata.name: Required value', "failing"),
        (HIT[:1], REFUSED, "unverified"),
        (HIT, "dial tcp: connection refused", "degraded"),
    ],
)
def test_with_no_metrics_objects_on_their_way_have_failed_if_each_write_is_refused(story, names, error, status):
    story.pod.log(lines.SYNCED)
    for name in HIT:
        story.put(name, ready("Unknown"))

    def retry():
        for name in names:
            story.pod.log(lines.zap("error", "Reconcile error", key=name, error=error))

    assert story.run(400, retry, step=20).status == status


@pytest.mark.parametrize(
    ("names", "error", "status"),
    [
        (HIT, REFUSED, "failing"),
        (HIT[:1], REFUSED, "healthy"),
        (HIT, 'pods "db" is forbidden: exceeded quota', "unverified"),
    ],
)
def test_where_no_errors_are_counted_a_status_that_cannot_be_written_says_nothing(names, error, status):
    story = settled(*HIT, metrics=False)

    def retry():
        for series in ("adds_total", "work_duration_seconds_count"):
            story.pod.counters[f'workqueue_{series}{{name="widget"}}'] += len(names)
        for name in names:
            story.pod.log(lines.zap("error", "Reconcile error", key=name, error=error))

    assert story.run(400, retry, step=20).status == status


def test_an_old_failure_does_not_shorten_the_hold_of_an_outage():
    story = settled(*HIT, *SPARED)
    fail_on(story, 600, HIT[:1])
    assert (fail_on(story, 100, HIT).status, is_quiet(story)) == ("unverified", True)
    assert fail_on(story, 60, HIT).status == "failing"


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
    gadgets = Gadgets(story, has_status=False)
    for name in (*HIT, *SPARED):
        gadgets.put(name)
    story.run(600, lambda: story.pod.queue(success=1), step=100)
    warn_of(story, about, message)
    assert (story.run(20, lambda: story.pod.queue(success=1)).status, is_quiet(story)) == (status, True)


@pytest.mark.parametrize(
    ("succeeds", "count", "status"), [(False, 3, "unverified"), (True, 3, "healthy"), (False, 1, "healthy")]
)
def test_so_are_those_that_recur_while_no_status_is_written(succeeds, count, status):
    story = settled(*HIT, *SPARED)
    story.run(600, lambda: story.pod.queue(poll=1), step=100)
    if succeeds:
        story.put(SPARED[0], ready(checked=story.now))
    warn_of(story, HIT, "failed to read the secret", "Widget", count=count)
    assert (story.run(20, lambda: story.pod.queue(poll=1)).status, is_quiet(story)) == (status, True)


@pytest.mark.parametrize(
    ("message", "reporter", "status"),
    [
        ("failed to read the secret", "operator", "healthy"),
        ("failed to read the secret", "policy-engine", "degraded"),
        ("v1 is deprecated", "operator", "degraded"),
    ],
)
def test_a_new_object_has_had_attention_if_its_controller_reports_a_failure_for_it(message, reporter, status):
    story = settled("a/old", *SPARED)
    story.put("a/db")
    created_at = story.now

    def retry():
        story.pod.queue(adds=1, poll=1)
        warn_of(story, ["a/db"], message, "Widget", reporter, created_at)

    assert story.run(400, retry, step=20).status == status


def test_each_tenant_is_told_the_words_of_its_own_event():
    story = settled(*SPARED)
    for name in HIT[:2]:
        story.put(name)
    warn_of(story, HIT[:2], 'failed to read the secret "{}"', "Widget", since=story.now)
    told = {each.tenant: each.error for each in story.run(20).findings if each.tenant}
    assert told == {team: f'failed to read the secret "{team}/db"' for team in "ab"}


def test_one_error_for_several_tenants_is_a_doubt_whatever_its_queue_is_called():
    story = settled(*HIT, *SPARED, "f/db", "g/db", metrics=False)

    def retry():
        story.put(SPARED[0], ready(checked=story.now))
        for name in HIT:
            story.pod.log(lines.zap("error", "Reconcile error", key=name, error=EXPIRED))

    assert story.run(200, retry, step=10).status == "unverified"


@pytest.mark.parametrize(
    ("names", "writes_a_status", "status"),
    [("abc", False, "unverified"), ("a", False, "healthy"), ("abc", True, "healthy")],
)
def test_passes_that_count_no_errors_do_not_vouch_for_objects_that_its_log_names(names, writes_a_status, status):
    story = settled("ops/a", "ops/b", "ops/c", metrics=False, relays_errors=True)

    def retry():
        story.pod.counters.update(
            {f'workqueue_{name}{{name="apps"}}': 9 for name in ("adds_total", "work_duration_seconds_count")}
        )
        for name in names:
            story.pod.log(
                lines.zap("warning", "error patching it", application=name, error="a change freeze is in force")
            )
        if writes_a_status:
            story.put("ops/c", ready(checked=story.now))

    assert story.run(100, retry, step=10).status == status
    assert is_quiet(story)


def test_events_about_objects_that_are_gone_are_no_doubt():
    story = settled()
    gadgets = Gadgets(story)
    for name in HIT:
        gadgets.put(name, ready())
        gadgets.tracker.note(gadgets.known[name], None, story.now, 0)
    story.run(600, lambda: story.pod.queue(success=1), step=100)
    warn_of(story, HIT, "Failed to update its status: not found")
    assert story.run(20, lambda: story.pod.queue(success=1)).status == "healthy"
