"""Reconciles that neither succeed nor fail, as Flux's do while their artifact server is away."""

import pytest

from tests.engine import lines
from tests.engine.conftest import counting
from tests.engine.test_objects import is_quiet, ready
from tests.engine.test_population import EXPIRED, Gadgets, failed
from tests.engine.test_setbacks import replace_the_pod
from tests.engine.test_thresholds import settled

BOTH = ("a/one", "b/two")
REFUSED = lines.zap("error", "request failed", error="dial tcp 10.0.0.9:80: connect: connection refused")


def hang(story, names, seconds, workers=4, each_time=object):
    for name in names:
        story.put(name, ready("Unknown"))
    story.pod.queue(adds=len(names), active=len(names))

    def wait():
        story.pod.queue(longest=10)
        story.pod.counters['workqueue_unfinished_work_seconds{name="widget"}'] += 10 * len(names)
        story.pod.counters['controller_runtime_max_concurrent_reconciles{controller="widget"}'] = workers
        each_time()

    return story.run(seconds, wait, step=10)


def finish(story, names):
    story.pod.counters.subtract({name: value for name, value in story.pod.counters.items() if "_seconds{" in name})
    story.pod.queue(success=len(names), active=-len(names))
    for name in names:
        story.put(name, ready())
    return story.run(10)


def test_reconciles_that_hang_for_every_tenant_are_an_outage_until_one_finishes():
    story = settled(*BOTH)
    subject = hang(story, BOTH, 130)
    assert (subject.status, counting(subject)) == ("failing", {"objects-failing"})
    assert subject.summary.startswith("No reconcile of its Widgets finishes")
    assert finish(story, BOTH).status == "healthy"


def polls(story, **requests):
    counts = {f'rest_client_requests_total{{code="200",method="{name}"}}': n for name, n in requests.items()}
    return lambda: story.pod.counters.update(counts)


@pytest.mark.parametrize(
    "sign_of_life",
    [lambda story: polls(story, GET=2), lambda story: lambda: story.pod.log(lines.zap("info", "still creating"))],
)
def test_reconciles_that_keep_asking_or_reporting_get_as_long_as_a_rollout(sign_of_life):
    story = settled(*BOTH)
    hang(story, BOTH, 580, each_time=sign_of_life(story))
    assert is_quiet(story)
    assert hang(story, [], 40, each_time=sign_of_life(story)).status == "failing"


def test_the_renewal_of_a_lease_is_no_sign_that_a_reconcile_lives():
    story = settled(*BOTH)
    assert hang(story, BOTH, 130, each_time=polls(story, GET=5, PUT=5)).status == "failing"


def test_an_object_that_has_long_been_on_its_way_is_no_second_tenant():
    story = settled(*BOTH)
    story.put("b/two", ready("Unknown"))
    story.run(3600, step=600)
    assert hang(story, ["a/one"], 400).status == "unverified"


def test_an_informer_that_they_wait_for_is_the_cause():
    story = settled(*BOTH)
    story.denied.add("configmaps")
    denied = lines.failed_list(lines.DENIED.format("list").replace("widgets", "configmaps"), "ConfigMap")
    subject = hang(story, BOTH, 130, each_time=lambda: story.pod.log(denied))
    assert (subject.status, story.report.incidents[0].root.check) == ("failing", "forbidden")


def test_errors_that_began_with_the_wait_lead_the_summary():
    story = settled(*BOTH)
    subject = hang(story, BOTH, 130, each_time=lambda: story.pod.log(REFUSED))
    assert subject.status == "failing"
    assert subject.summary.startswith("request failed: dial tcp")


@pytest.mark.parametrize(
    ("names", "others", "workers", "is_an_outage"),
    [
        (("a/one", "a/two"), 0, 4, False),
        (BOTH, 3, 4, False),
        (BOTH, 3, 2, True),
        ((*BOTH, "b/three"), 9, 10, True),
        (("ops/one", "ops/two"), 0, 4, True),
    ],
)
def test_it_takes_several_tenants_and_several_objects_or_every_worker(names, others, workers, is_an_outage):
    story = settled(*names, *(f"c/{number}" for number in range(others)))
    assert (hang(story, names, 400, workers).status == "failing") is is_an_outage


def test_long_reconciles_beside_which_others_succeed_are_none():
    story = settled(*BOTH)
    hang(story, BOTH, 500, each_time=lambda: story.pod.queue(adds=1, success=1))
    assert is_quiet(story)


def test_a_queue_whose_reconciles_are_usually_long_gets_longer():
    story = settled(*BOTH)
    took = {
        'workqueue_work_duration_seconds_sum{name="widget"}': 240,
        'workqueue_work_duration_seconds_count{name="widget"}': 2,
    }
    story.run(10, lambda: story.pod.counters.update(took), step=10)
    hang(story, BOTH, 500)
    assert is_quiet(story)


def test_objects_that_wait_for_their_pods_with_no_worker_held_are_none():
    story = settled(*BOTH)
    for name in BOTH:
        story.put(name, ready("Unknown"))
    story.run(500, step=20)
    assert is_quiet(story)


def test_a_restart_does_not_end_it():
    story = settled(*BOTH)
    hang(story, BOTH, 130)
    replace_the_pod(story)
    story.pod.log(lines.SYNCED)
    seen = len(story.history)
    hang(story, BOTH, 400)
    assert {each.status for each in story.history[seen:]} == {"failing"}


def test_one_object_each_of_two_kinds_and_tenants_is_enough():
    story = settled("a/one")
    gadgets = Gadgets(story)
    gadgets.put("b/two", ready())
    story.run(100, step=50)
    gadgets.put("b/two", ready("Unknown"))
    longest = {'workqueue_longest_running_processor_seconds{name="gadget"}': 10}
    subject = hang(story, ["a/one"], 130, each_time=lambda: story.pod.counters.update(longest))
    assert "No reconcile of its Gadgets and Widgets finishes" in subject.summary


TIMED_OUT = "failed to fetch http://forge.git.svc/app.git: context deadline exceeded"


def test_an_attempt_that_times_out_while_another_hangs_names_the_cause_and_ends_nothing():
    story = settled(*BOTH)
    hang(story, BOTH, 130)
    story.put("b/two", failed(TIMED_OUT))
    story.pod.queue(error=1, adds=1)
    seen = len(story.history)
    subject = hang(story, [], 200)
    assert {each.status for each in story.history[seen:]} == {"failing"}
    assert TIMED_OUT in subject.summary.partition("No reconcile of its Widgets finishes")[0]


def test_a_bad_edit_beside_a_long_reconcile_is_no_second_tenant():
    story = settled(*BOTH, "c/three")
    hang(story, ["a/one"], 200)
    story.put("b/two", failed("spec.size: invalid value"), {"size": -1}, generation=2)
    story.pod.queue(error=1, adds=1)
    hang(story, [], 120)
    assert is_quiet(story)


def test_an_object_that_had_failed_before_is_no_second_tenant():
    story = settled(*BOTH)
    story.put("b/two", failed(TIMED_OUT))
    story.run(60)
    assert hang(story, ["a/one"], 400).status == "unverified"


@pytest.mark.parametrize(("workers", "status"), [(1, "healthy"), (2, "unverified")])
def test_held_workers_are_a_doubt_though_every_status_says_ready(workers, status):
    story = settled(*BOTH)
    story.pod.queue(active=workers)
    assert hang(story, [], 100).status == status


def test_a_standing_warning_does_not_shorten_the_wait():
    others = ("c/three", "d/four", "e/five")
    story = settled(*BOTH, *others, *(f"f/{number}" for number in range(3)))
    for name in others:
        story.put(name, failed(EXPIRED))
    story.run(400, lambda: story.put("f/0", ready(seen=story.now)), step=20)
    subject = hang(story, BOTH, 500, workers=2, each_time=polls(story, GET=2))
    assert (subject.status, EXPIRED in subject.summary) == ("degraded", True)
    findings = hang(story, [], 130, 2, polls(story, GET=2)).findings
    assert ("objects-failing", "critical") in [(each.check, each.severity) for each in findings if each.counts]
