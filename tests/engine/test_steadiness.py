"""A steady controller is read less often, and no fault is found later for it."""

import pytest
from msgspec import structs

from lab import story as stories
from lab.story import Story
from probes.config import Config
from probes.evidence import Attempt
from probes.judge import judge
from probes.parse.admission import CallCounter, calls_key
from probes.parse.metrics import fold
from tests.engine import lines
from tests.engine.conftest import counting
from tests.engine.test_ageing import serve_a_webhook

KEY = "ops/operator"


def add(story, series):
    story.pod.counters[series] += 1


def test_one_that_works_is_steady_once_it_is_past_its_start(story):
    story.elect(story.pod)
    story.pod.log(lines.SYNCED)
    story.widget(1, 1)
    assert story.run(100, lambda: story.pod.queue(adds=1, success=1)).status == "healthy"
    assert not story.report.steady
    story.run(30, lambda: story.pod.queue(adds=1, success=1))
    assert story.report.steady.keys() == {KEY}


@pytest.mark.parametrize(
    "disturb",
    [
        pytest.param(lambda story: story.widget(2, 2, answered=True, size=2), id="an edit"),
        pytest.param(lambda story: story.pod.queue(adds=2, error=1, success=1), id="a failed reconcile"),
        pytest.param(lambda story: add(story, 'rest_client_requests_total{code="401",method="GET"}'), id="a refusal"),
    ],
)
def test_anything_that_happens_ends_the_rest_for_three_intervals(working, disturb):
    disturb(working)
    working.run(30)
    assert (working.history[-1].status, working.report.steady) == ("healthy", {})
    working.run(10)
    assert working.report.steady.keys() == {KEY}


@pytest.mark.parametrize(
    "disturb",
    [
        pytest.param(lambda story: setattr(story, "renewing", False), id="a missed renewal"),
        pytest.param(lambda story: story.pod.queue(adds=1, depth=1), id="an item that waits"),
        pytest.param(lambda story: story.pod.crash(), id="a crash"),
    ],
)
def test_the_first_sign_of_a_fault_ends_the_rest(working, disturb):
    assert working.report.steady.keys() == {KEY}
    disturb(working)
    working.run(5)
    assert not working.report.steady


def test_one_with_checks_of_its_own_never_rests():
    check = {"name": "full", "summary": "It is full.", "metric": {"name": "fill", "max": 1}}
    story = Story(Config.model_validate({"controllers": [{"match": {"name": "operator"}, "checks": [check]}]}))
    story.pod.counters["fill"] = 0
    assert story.run(300, lambda: story.pod.queue(adds=1, success=1)).status == "healthy"
    assert not story.report.steady


FAULTS = {
    "reconcile-failing": lambda pod: pod.queue(adds=5, error=5),
    "hot-loop": lambda pod: pod.queue(adds=2000, success=2000),
    "queue-backlog": lambda pod: pod.queue(adds=205, success=5, depth=200),
}


def seconds_to_verdict(monkeypatch, check, phase, rests):
    story, skipped = Story(), []

    def fold_unless_resting(before, series, profile, at, source):
        if rests and before and story.report.steady and at - before.at < 20:
            skipped.append(at)
            return before
        return fold(before, series, profile, at, source, put_off=at - before.at - 10 if before else 0)

    monkeypatch.setattr(stories, "fold", fold_unless_resting)
    story.elect(story.pod)
    story.pod.log(lines.SYNCED)
    story.pod.queue(adds=1, success=1)
    story.run(300 + phase, step=10)
    struck_at = story.now
    while check not in counting(story.run(10, lambda: FAULTS[check](story.pod), step=10)):
        assert story.now - struck_at < 600
    assert bool(skipped) == rests
    return story.now - struck_at


@pytest.mark.parametrize("phase", [0, 10])
@pytest.mark.parametrize("check", FAULTS)
def test_a_fault_that_only_metrics_show_counts_no_later(monkeypatch, check, phase):
    rested, eager = (seconds_to_verdict(monkeypatch, check, phase, rests) for rests in (True, False))
    assert eager - 10 <= rested <= eager


def test_failed_calls_count_from_the_skipped_sample_only_once_a_second_shows_them():
    counter, labels = CallCounter(), '{error_type="calling_webhook_error",name="guard",type="validating"}'

    def failing_since(calls, at, put_off=0):
        names = ("admission_duration_seconds_count", "rejection_count")
        page = "".join(f"\napiserver_admission_webhook_{name}{labels} {calls}" for name in names)
        counter.feed(f"{page}\n".encode(), at, put_off)
        return calls and counter.calls[calls_key("guard", False)].failing_since

    assert [failing_since(0, 100), failing_since(3, 120, put_off=10), failing_since(6, 125)] == [0, 120, 110]


def judged_again(story, change=object, after=10, reads=False):
    """Whether it was, and what of it. Unless it `reads`, the pod's metrics and log are those of the last judgement."""
    earlier, story.now = story.report, story.now + after
    change()
    evidence = story.evidence()
    if not reads:
        (seen,) = evidence.controllers
        evidence = structs.replace(
            evidence, controllers=(structs.replace(seen, pods=earlier.steady[KEY].state.seen.pods),)
        )
    story.report, story.memory = judge(evidence, story.memory, story.config, story.now, earlier)
    (subject,) = (each for each in story.report.subjects if each.kind == "controller")
    return subject is not earlier.steady[KEY].judged


def test_a_judgement_stands_for_one_more_interval_if_nothing_has_been_read(working):
    assert [judged_again(working) for _ in range(2)] == [False, True]


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda story: story.widget(2, 1, size=2), id="an edit"),
        pytest.param(lambda story: setattr(story, "renewing", False), id="a missed renewal"),
        pytest.param(lambda story: setattr(story, "image", "operator:2"), id="a rollout"),
        pytest.param(
            lambda story: serve_a_webhook(
                story, Attempt(at=story.now, error="refused", failing_since=story.now, failures=2)
            ),
            id="a finding elsewhere",
        ),
    ],
)
def test_any_change_has_it_judged_again(working, change):
    assert judged_again(working, lambda: change(working))


def test_a_new_sample_has_it_judged_again(working):
    assert judged_again(working, reads=True)


def test_nobody_rests_while_something_is_about_to_page(working):
    working.run(
        5, lambda: serve_a_webhook(working, Attempt(at=working.now, error="refused", failing_since=working.now))
    )
    assert (working.history[-1].status, working.report.steady) == ("healthy", {})
