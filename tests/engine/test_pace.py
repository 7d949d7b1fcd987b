"""Reconciles that have become slow, by the queue's own clock. No status needs to show it."""

import pytest

from tests.engine.conftest import counting
from tests.engine.test_objects import ready
from tests.engine.test_thresholds import settled
from tests.engine.test_under_way import BOTH, operator, write


def reconcile(story, *seconds):
    story.pod.queue(adds=len(seconds), success=len(seconds))
    story.pod.counters['workqueue_work_duration_seconds_count{name="widget"}'] += len(seconds)
    story.pod.counters['workqueue_work_duration_seconds_sum{name="widget"}'] += sum(seconds)


def used_to_take(seconds, story=None):
    story = story or settled(*BOTH)
    story.run(100, lambda: reconcile(story, seconds), step=20)
    return story


def edit(story, names, seconds):
    for name in names:
        story.put(name, ready(), {"at": story.now})
    reconcile(story, *[seconds] * max(1, len(names)))


@pytest.mark.parametrize(
    ("usual", "names", "seconds", "checks"),
    [
        (0.1, BOTH, 8, {"lagging"}),
        (0.1, BOTH, 3, set()),
        (2, BOTH, 8, set()),
        (0.1, BOTH[:1], 8, set()),  # its own provider may be slow
        (0.1, (), 8, set()),  # no change waits for them
    ],
)
def test_it_is_lagging_once_several_tenants_changes_go_through_slow_reconciles(usual, names, seconds, checks):
    story = used_to_take(usual)
    assert counting(story.run(340, lambda: edit(story, names, seconds), step=20)) == checks
    assert story.run(100, lambda: edit(story, names, usual), step=20).status == "healthy"


def test_a_reconcile_with_nothing_to_do_does_not_end_it():
    story = used_to_take(0.1)
    for _ in range(9):
        story.run(20, lambda: edit(story, BOTH, 8), step=20)
        subject = story.run(20, lambda: reconcile(story, 0.001), step=20)
    assert (
        subject.summary
        == "Its reconciles are slow: those of widget take more than 5 s, and 10 times as long as they used to."
    )


def test_a_change_that_finishes_quickly_shows_that_only_some_objects_are_slow():
    story = used_to_take(0.1, operator())

    def one_quick_and_one_that_times_out():
        for name in BOTH:
            generation = story.generations[name] = story.generations[name] + 1
            write(story, name, generation, generation - 1, generation - 1)
            write(story, name, generation, generation, generation)
        reconcile(story, 0.1, 0.1, 60)

    assert story.run(600, one_quick_and_one_that_times_out, step=60).findings == ()


def test_a_status_that_names_no_generation_does_not_show_that():
    story = used_to_take(0.1)

    def answer_the_edit_before():
        edit(story, BOTH, 8)
        for name in BOTH:
            story.put(name, ready(refreshed=story.now), {"at": story.now})

    assert counting(story.run(340, answer_the_edit_before, step=20)) == {"lagging"}


def test_one_import_is_no_lag():
    story = used_to_take(0.1)
    edit(story, [f"t{number}/new" for number in range(30)], 20)
    story.run(600, lambda: reconcile(story, 20), step=20)
    assert not any(counting(each) for each in story.history)


def test_changes_that_take_as_long_as_they_always_did_are_no_lag_among_quick_resyncs():
    story = settled(*BOTH)
    for name in BOTH:
        story.run(600, lambda: reconcile(story, 0.2, 0.2), step=60)
        story.run(20, lambda name=name: edit(story, [name], 12), step=20)
    story.run(600, lambda: reconcile(story, 0.2, 0.2), step=60)
    assert not counting(story.run(400, lambda: edit(story, BOTH, 12), step=20))


def test_one_tenants_timeouts_are_no_lag_of_the_others():
    story = used_to_take(0.1)

    def time_out():
        story.pod.queue(adds=1, error=1)
        reconcile(story, 60)
        edit(story, BOTH, 0.1)

    assert "lagging" not in counting(story.run(400, time_out, step=20))


def test_reconciles_within_its_lag_target_are_no_lag():
    story = used_to_take(0.1, settled(*BOTH, lag_target="10m"))
    assert not counting(story.run(400, lambda: edit(story, BOTH, 20), step=20))


def test_objects_that_are_replaced_count_for_their_tenant_after_they_are_gone():
    story = used_to_take(0.1)

    def replace_one():
        edit(story, ["a/one", name := f"b/job-{story.now}"], 8)
        story.remove(name)

    assert counting(story.run(340, replace_one, step=20)) == {"lagging"}


@pytest.mark.parametrize(("names", "status"), [(BOTH, "unverified"), (BOTH[:1], "healthy")])
def test_changes_that_came_while_the_first_slow_reconciles_ran_are_a_doubt_until_changes_end(names, status):
    story = used_to_take(0.1)
    for _ in range(2):
        for name in names:
            story.put(name, ready(), {"at": story.now})
        subject = story.run(100, lambda: reconcile(story, 100, 100), step=100)
    assert subject.status == status
    assert story.run(300, lambda: reconcile(story, 8), step=60).status == "healthy"


def test_a_process_that_hangs_is_not_told_of_as_one_that_is_slow():
    story = used_to_take(0.1)
    assert counting(story.run(340, lambda: edit(story, BOTH, 8), step=20)) == {"lagging"}
    story.pod.silent_since = story.now + 5
    for name in BOTH:
        story.now += 2
        story.put(f"{name}-new")
    assert {(each.status, each.restart) for each in (story.run(10) for _ in range(15))} == {
        ("degraded", "unknown"),
        ("failing", "helps"),
    }
