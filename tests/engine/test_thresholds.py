"""Each threshold of the state and the checks, from just under and just over."""

from datetime import datetime

import pytest
from msgspec.structs import replace

from lab.story import Story, stamp
from probes.config import Config
from probes.evidence import Reading
from probes.judge.ageing import age
from probes.kube.extensions import Selector
from probes.model import Gap, Memory
from probes.state import state_of
from probes.state.cluster import cluster_of
from probes.state.work import Hearing
from tests.engine import lines
from tests.engine.conftest import counting
from tests.engine.test_doubts import failed, work_on
from tests.engine.test_extensions import DAY, HOUR, of_kind, serve_webhook
from tests.engine.test_mapper import fail as miss_a_kind
from tests.engine.test_objects import fail, ready
from tests.engine.test_recurrence import STREAM_ERROR
from tests.engine.test_webhook_calls import ApiServers
from tests.engine.test_writes import refused


def either_side(name, no, yes):
    """Runs a test with a value at which what it `expected` must not happen, and with one at which it must."""
    return pytest.mark.parametrize((name, "expected"), [(no, False), (yes, True)])


def after(story, seconds):
    return story.run(seconds, step=seconds)


def found(subject):
    return {finding.check for finding in subject.findings}


def settled(*widgets, metrics=True, **profile):
    """It synced five minutes ago, and gave these objects their status."""
    story = Story(Config.model_validate({"controllers": [{"match": {}, **profile}]}))
    story.pod.log(lines.SYNCED)
    for name in widgets or ["ops/first"]:
        story.put(name, ready())
    if metrics:
        story.pod.queue(adds=1, success=1)
        story.pod.counters['rest_client_requests_total{code="200",method="GET"}'] = 1
    after(story, 5)
    after(story, 295)
    return story


def state(story):
    cluster = cluster_of(*age(story.evidence(), story.now), story.config, story.now)
    return state_of(cluster, story.memory)["prod/controller/ops/operator"]


def die(story, *lifetimes, syncs=True):
    for seconds in lifetimes:
        story.pod.log(lines.SYNCED if syncs else "hello")
        story.now += seconds
        story.pod.crash()
        story.pod.start()
    story.pod.log(lines.SYNCED if syncs else "hello")


# Errors in the log


@either_side("quiet", 12.5, 11.5)
def test_one_error_stands_until_a_first_retry_is_overdue(quiet, expected):
    story = settled()
    story.pod.log(STREAM_ERROR)
    assert bool(after(story, quiet).findings) == expected


@either_side("quiet", 38, 36)
def test_errors_over_ten_seconds_stand_until_a_doubled_pause_is_overdue(quiet, expected):
    story = settled()
    story.pod.log(STREAM_ERROR)
    story.now += 10
    story.pod.log(STREAM_ERROR)
    assert bool(after(story, quiet).findings) == expected


@either_side("seconds", 4.5, 5.5)
def test_an_informer_that_fails_right_after_the_word_that_caches_synced_had_not_synced(story, seconds, expected):
    story.pod.log(lines.SYNCED)
    story.now += seconds
    story.pod.log(STREAM_ERROR)
    story.now += 1
    assert state(story).obstacles[0].had_synced == expected


@either_side("seconds", 2.9, 3.1)
def test_an_error_that_may_have_raced_the_kinds_arrival_is_no_stale_mapper(seconds, expected):
    story = settled()
    story.installed["Gadget"] = story.now
    story.now += seconds
    miss_a_kind(story)
    assert ("mapper-stale" in found(after(story, 1))) == expected


@either_side("seconds", 1.1, 0.9)
def test_a_container_that_started_within_a_second_after_its_kind_may_have_started_before(story, seconds, expected):
    story.installed["Gadget"] = story.now - seconds
    story.pod.log(lines.SYNCED)
    story.pod.queue(adds=1, success=1)
    after(story, 10)
    assert ("mapper-stale" in found(story.run(10, lambda: miss_a_kind(story)))) == expected


@either_side("apart", 215, 195)
def test_two_refused_requests_are_retries_within_three_back_offs(story, apart, expected):
    story.pod.log(lines.WAITING)
    story.pod.queue()
    after(story, 5)
    for seconds in (5, apart - 5, 5):
        story.pod.counters['rest_client_requests_total{code="403",method="GET"}'] += seconds == 5
        subject = after(story, seconds)
    assert any("403" in proof.text for finding in subject.findings for proof in finding.proof) == expected


@pytest.mark.parametrize(
    ("times", "pause", "expected"), [(2, 20, False), (3, 20, True), (3, 181, False), (3, 179, True)]
)
def test_writes_that_no_review_speaks_of_must_be_refused_often_and_without_rest(times, pause, expected):
    story = settled()
    for _ in range(times):
        story.now += pause
        story.pod.log(refused("services", "", "patch"))
    (seen,) = story.evidence().controllers
    story.more["controllers"] = (replace(seen, pods=(replace(seen.pods[0], allowed={}),)),)
    assert ("writes-refused" in found(after(story, 1))) == expected


@either_side("span", 14, 16)
def test_refusals_count_only_if_they_span_half_of_their_hold(span, expected):
    story = settled()
    story.denied.add("services")
    for _ in range(3):
        story.now += span / 2
        story.pod.log(refused("services", "", "patch"))
    assert ("writes-refused" in counting(after(story, 30))) == expected


@pytest.mark.parametrize(("kinds", "named"), [(19, 19), (21, 20)])
def test_a_symptom_names_twenty_causes_at_most(story, kinds, named):
    for number in range(kinds):
        story.pod.log(lines.failed_list(lines.NO_MATCH.replace("Gadget", f"Kind{number}"), f"Kind{number}"))
    assert sum(finding.check == "kind-missing" for finding in after(story, 1).findings) == named


@either_side("late_by", 119, 121)
def test_a_log_that_is_only_just_late_may_still_excuse_a_failing_queue(late_by, expected):
    story = settled(*(f"ops/w{number}" for number in range(4)))
    story.run(400, lambda: fail(story, "w0"), step=50)
    story.pod.log_age = 30 + late_by
    assert ("reconcile-failing" in counting(story.run(5, lambda: fail(story, "w0")))) == expected


def test_ten_groups_of_recurring_errors_are_shown():
    story = settled()
    errors = [lines.zap("error", f"{letter * 3} went wrong") for letter in "ghijklmnopq"]
    assert len(story.run(60, lambda: list(map(story.pod.log, errors)), step=10).vitals["errors"].groups) == 10


# Life


@either_side("deaths", 2, 3)
def test_the_third_death_is_a_pattern(story, deaths, expected):
    die(story, *[600] * deaths)
    assert ("restarting" in counting(after(story, 20))) == expected


@either_side("lived", 1210, 1190)
def test_it_is_restarting_until_it_has_lived_twice_as_long(story, lived, expected):
    die(story, 600, 600, 600)
    assert ("restarting" in counting(after(story, lived))) == expected


@either_side("lived", 114, 116)
def test_a_silent_container_is_past_start_up_once_its_log_is_read_beyond_the_last_ones_life(story, lived, expected):
    die(story, 100, 100, 100, syncs=False)
    assert ("restarting" in counting(after(story, lived))) == expected


@either_side("lived", 251, 249)
def test_a_container_may_crash_again_until_it_has_outlived_the_last_by_a_quarter(story, lived, expected):
    die(story, 200, 200)
    story.now += lived
    assert ("may-crash-again" in [each.code for each in state(story).doubts]) == expected


@either_side("ago", DAY + 60, DAY - 60)
def test_a_death_is_noted_for_a_day(story, ago, expected):
    die(story, 600)
    assert (after(story, ago).vitals["life"].level == "noted") == expected


# Objects


@either_side("seconds", 0.4, 0.6)
def test_a_queue_has_missed_only_an_object_that_came_clearly_after_its_last_add(seconds, expected):
    story = settled()
    story.pod.queue(adds=1, success=1)
    after(story, 5)
    story.now += seconds
    story.put("ops/new")
    assert (story.run(130, step=65).restart == "helps") == expected


@either_side("seconds", 1.9, 2.1)
def test_a_failure_just_before_an_object_was_seen_is_attention_to_it(seconds, expected):
    story = settled()
    story.pod.log(lines.zap("error", "Reconciler error", controller="widget", namespace="ops", name="new", error="no"))
    story.now += seconds
    story.put("ops/new")
    assert ("objects-unattended" in found(story.run(130, step=65))) == expected


@either_side("waited", 610, 590)
def test_a_backlog_on_another_queue_explains_ten_minutes_of_waiting(waited, expected):
    story = settled(metrics=False)
    story.put("ops/new")
    story.pod.counters['workqueue_depth{name="other"}'] = 5
    story.run(waited, lambda: work_on(story, "other"), step=10)
    assert (state(story).works[0].pending[0].hearing == Hearing.BUSY) == expected


def test_three_waiting_objects_are_named_and_proved_and_the_fourth_is_counted():
    story = settled()
    for name in "abcd":
        story.put(f"ops/{name}")
    assert "(ops/a, ops/b, ops/c and 1 more)" in after(story, 60).summary
    (finding,) = after(story, 70).findings
    assert [proof.text[:5] for proof in finding.proof if proof.source == "objects"] == ["ops/a", "ops/b", "ops/c"]


@either_side("failing", 4, 5)
def test_five_failing_objects_are_not_their_tenants_however_many_others_there_are(failing, expected):
    story = settled(*(f"ops/w{number}" for number in range(20)))
    subject = story.run(400, lambda: [fail(story, f"w{number}") for number in range(failing)], step=50)
    assert ("reconcile-failing" in counting(subject)) == expected


@either_side("seconds", 119, 121)
def test_an_outage_of_objects_that_had_worked_counts_after_two_minutes(seconds, expected):
    story = settled(*(names := ["a/1", "a/2", "b/1", "b/2"]))
    for name in names:
        story.put(name, failed())
    assert (after(story, seconds).status == "failing") == expected


def test_the_gaps_of_five_kinds_are_shown():
    story, kinds = settled(), [f"{letter}s.example.test" for letter in "abcdef"]
    story.more["controllers"] = (replace(story.evidence().controllers[0], may_own=tuple(kinds)),)
    story.more["readings"] = tuple(
        Reading(source="objects", key=kind, observed_at=None, max_age=0, gaps=(Gap("objects", kind, ""),))
        for kind in kinds
    )
    assert [gap.reason for gap in after(story, 1).gaps if gap.source == "objects"] == kinds[:5]


# Lag and load


def answer(story, took, changes, spread):
    """So many new objects, evenly over `spread` seconds, of which each gets its status `took` later."""
    arrivals = [story.now + spread * number / (changes - 1) for number in range(changes)]
    events = [(at + wait, f"ops/{at}", status) for at in arrivals for wait, status in ((0, None), (took, ready()))]
    for at, name, status in sorted(events, key=lambda event: event[0]):
        story.now = at
        story.put(name, status)


@pytest.mark.parametrize(
    ("past", "took", "changes", "spread", "expected"),
    [
        (0, 299, 3, 70, False),  # with no past, five minutes are slow
        (0, 301, 3, 70, True),
        (0, 301, 2, 70, False),  # for three objects
        (0, 301, 3, 59, False),  # that did not come in one batch
        (0, 301, 3, 61, True),
        (20, 49, 3, 70, False),  # ten times the usual 5 s
        (20, 51, 3, 70, True),
        (6, 51, 3, 70, False),  # which takes ten answers to know
        (7, 51, 3, 70, True),
    ],
)
def test_what_is_lagging(past, took, changes, spread, expected):
    story = settled()
    answer(story, 4, past, 100)
    story.now += 600
    answer(story, took, changes, spread)
    assert ("lagging" in found(after(story, 1))) == expected


@pytest.mark.parametrize(("beats", "silence", "expected"), [(9, 510, False), (10, 510, True), (10, 490, False)])
def test_ten_successes_are_a_rhythm_and_five_missed_ones_end_it(beats, silence, expected):
    story = settled()
    after(story, 700)
    story.run(100 * (beats + 1), lambda: story.pod.queue(adds=1, success=1), step=100)
    assert (after(story, silence - 100).reason == "gone-flat") == expected


@either_side("rate", 1.9, 2.1)
def test_two_reconciles_a_second_of_an_unchanged_object_are_a_hot_loop(rate, expected):
    story = settled()
    subject = story.run(120, lambda: story.pod.queue(adds=10 * rate, poll=10 * rate), step=10)
    assert ("hot-loop" in found(subject)) == expected


@either_side("mebibytes", 229, 231)
def test_memory_is_short_at_nine_tenths_of_its_limit(mebibytes, expected):
    story = settled()
    for size in (100, 200, mebibytes):
        story.pod.counters["process_resident_memory_bytes"] = size << 20
        subject = after(story, 60)
    assert ("memory-short" in found(subject)) == expected


# Webhooks


@pytest.mark.parametrize(
    ("lifetime", "left", "severities"),
    [
        (140 * DAY, 10.1 * DAY, []),
        (140 * DAY, 9.9 * DAY, ["info"]),
        (140 * DAY, 12.1 * HOUR, ["info"]),
        (140 * DAY, 11.9 * HOUR, ["warning"]),
    ],
)
def test_a_certificate_is_noted_in_its_last_fourteenth_and_warns_in_its_last_twelve_hours(lifetime, left, severities):
    story = settled()
    webhook = serve_webhook(story, expires_at=story.now + left, issued_at=story.now + left - lifetime)
    assert [finding.severity for finding in webhook.findings] == severities


@either_side("pod_age", 29, 31)
def test_a_webhook_that_came_with_its_pods_may_wait_for_them(story, pod_age, expected):
    story.pod.ready = False
    story.now += pod_age
    serve_webhook(story, ready_endpoints=0, call=None, handshake=None)
    metadata = story.more["webhook_configurations"][0].metadata
    metadata.creation_timestamp = datetime.fromisoformat(stamp(story.now))
    story.memory = Memory()
    story.run(30, step=15)
    assert ("webhook-unreachable" in counting(of_kind(story, "webhook")[0])) == expected


@either_side("seconds", 8.9, 9.1)
def test_calls_that_take_nine_tenths_of_the_timeout_wait_it_out(seconds, expected):
    story = settled()
    api = ApiServers(story)

    def call():
        api.call(seconds=seconds)
        story.more["webhook_configurations"][0].webhooks[0].timeout_seconds = 10

    story.run(40, call, step=10)
    (finding,) = of_kind(story, "webhook")[0].findings
    assert ("until it times out" in finding.summary) == expected


@either_side("timeout", 15, 16)
def test_a_webhook_that_fails_open_is_risky_with_a_timeout_that_outlasts_a_lease(timeout, expected):
    story = settled()
    serve_webhook(story)
    (webhook,) = story.more["webhook_configurations"][0].webhooks
    webhook.failure_policy, webhook.timeout_seconds, webhook.namespace_selector = "Ignore", timeout, Selector()
    webhook.rules[0].api_groups, webhook.rules[0].resources = ["*"], ["*"]
    after(story, 1)
    assert ("webhook-risky" in found(of_kind(story, "webhook")[0])) == expected
