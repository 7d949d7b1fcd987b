"""Work that no change has asked for."""

import pytest

from lab.story import stamp
from tests.engine.conftest import counting
from tests.engine.test_objects import ready
from tests.engine.test_thresholds import settled

TENANTS = tuple(f"t{number}/db" for number in range(8))


def rewrite(story, names, per_second, seconds, edited_ago=3600, meanwhile=object):
    writes = [{"time": stamp(story.now - edited_ago)}]
    for _ in range(seconds // 20):
        meanwhile()
        for _ in range(round(20 * per_second)):
            story.now += 1 / per_second
            for name in names:
                story.put(name, ready(at=story.now), managedFields=writes)
        story.judge()
    return story.history[-1]


@pytest.mark.parametrize("metrics", [True, False])
def test_one_status_that_is_rewritten_without_end_is_a_hot_loop_until_it_rests(metrics):
    story = settled(*TENANTS, metrics=metrics)
    assert counting(rewrite(story, ["t3/db"], 4, 280)) == set()
    subject = rewrite(story, ["t3/db"], 4, 40)
    assert (subject.status, counting(subject)) == ("degraded", {"hot-loop"})
    assert subject.summary.startswith("The status of 1 Widget (t3/db) is rewritten")
    assert story.run(20).status == "healthy"


@pytest.mark.parametrize(
    ("names", "per_second", "edited_ago", "profile"),
    [
        (TENANTS, 1, 3600, {}),  # each reports its progress
        (TENANTS[:1], 4, 0, {}),  # a rollout counts its pods
        (TENANTS[:1], 4, 3600, {"busy_queues": ["widget"]}),
        (TENANTS[:1], 4, 3600, {"busy_queues": ["*"], "metrics": False}),
    ],
)
def test_progress_reports_are_none(names, per_second, edited_ago, profile):
    assert rewrite(settled(*TENANTS, **profile), names, per_second, 400, edited_ago).findings == ()


def test_a_status_that_is_rewritten_while_other_objects_change_counts_once_they_rest():
    story = settled(*TENANTS)

    def submit():
        story.put(f"t1/job{story.now:.0f}", ready())

    assert rewrite(story, ["t3/db"], 4, 400, meanwhile=submit).findings == ()
    assert counting(rewrite(story, ["t3/db"], 4, 40)) == {"hot-loop"}
    assert counting(rewrite(story, ["t3/db"], 4, 40, meanwhile=submit)) == {"hot-loop"}


def test_bursts_of_writes_do_not_add_up():
    story = settled(*TENANTS)
    for _ in range(8):
        rewrite(story, ["t3/db"], 5, 40)
        assert counting(story.run(15)) == set()


def test_churn_is_read_from_status_writes_where_there_are_no_metrics():
    story = settled(*TENANTS, metrics=False)
    churn = rewrite(story, TENANTS, 0.5, 400).vitals["churn"]
    assert (churn.level, churn.summary) == ("ok", "4.1 status writes a second, for 8 objects.")
    assert story.run(600, step=60).vitals["churn"].figures == {"status_writes_per_second": pytest.approx(0, abs=0.01)}


@pytest.mark.parametrize(
    ("depth", "result", "checks"), [(8, "success", {"hot-loop"}), (8, "poll", set()), (5, "success", set())]
)
def test_a_queue_that_always_holds_its_objects_goes_round(depth, result, checks):
    story = settled(*TENANTS)
    story.pod.queue(depth=depth)
    assert counting(story.run(340, lambda: story.pod.queue(adds=20, **{result: 20}), step=20)) == checks


@pytest.mark.parametrize(("per_second", "checks"), [(60, {"hot-loop"}), (1, set())])
def test_a_full_queue_whose_objects_change_is_judged_by_its_rate(per_second, checks):
    story = settled(*TENANTS)
    story.pod.queue(depth=8)

    def work():
        story.put("t1/db", ready(at=story.now), {"at": story.now})
        story.pod.queue(adds=20 * per_second, success=20 * per_second)

    assert counting(story.run(340, work, step=20)) == checks


def test_churn_is_unreadable_while_nothing_runs():
    story = settled(*TENANTS, metrics=False)
    story.pod.crash()
    assert story.run(20).vitals["churn"].level == "unreadable"
