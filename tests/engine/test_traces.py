"""What a log, and the edit before, show of an edit that has no observedGeneration to answer it."""

import pytest

from tests.engine import lines
from tests.engine.conftest import counting
from tests.engine.test_objects import is_quiet, ready
from tests.engine.test_thresholds import settled

BOTH = ("a/db", "b/db")


def log_a_reconcile(story, name):
    namespace, _, own = name.partition("/")
    story.pod.log(lines.zap("info", "Looking at it", namespace=namespace, name=own, reconcileID="1f"))


@pytest.mark.parametrize(
    ("line", "status"),
    [
        (lines.zap("info", "Looking at it", namespace="a", name="db", reconcileID="1f"), "healthy"),
        (lines.zap("info", "Looking at it", Widget={"namespace": "a", "name": "db"}, reconcileID="1f"), "healthy"),
        ("I0115 08:00:00.000000       1 controller.go:80] Successfully synced 'a/db'", "healthy"),
        (lines.zap("info", "Looking at it", namespace="b", name="db", reconcileID="1f"), "unverified"),
        (lines.zap("info", "Started to poll its source", namespace="a", name="db"), "unverified"),
        (lines.zap("warning", "Reconcile put off", namespace="a", name="db", error="it is locked"), "unverified"),
    ],
)
def test_with_no_metrics_a_logged_reconcile_answers_an_edit(line, status):
    story = settled(*BOTH, metrics=False)
    story.put("a/db", ready(), {"size": 2}, generation=2)
    story.pod.log(line)
    assert story.run(200, step=20).status == status
    assert is_quiet(story)


def test_one_that_came_before_the_edit_does_not():
    story = settled(*BOTH, metrics=False)
    log_a_reconcile(story, "a/db")
    story.now += 2
    story.put("a/db", ready(), {"size": 2}, generation=2)
    assert story.run(200, step=20).status == "unverified"


@pytest.mark.parametrize(
    ("was_logged", "names", "spec", "status"),
    [
        (True, BOTH, {"pool": {"size": 3}}, "failing"),
        (True, BOTH, {"pool": {"size": 2, "note": "new"}}, "unverified"),
        (True, BOTH[:1], {"pool": {"size": 3}}, "unverified"),
        (False, BOTH, {"pool": {"size": 3}}, "unverified"),
    ],
)
def test_edits_that_leave_no_line_in_the_log_count_if_their_like_did(was_logged, names, spec, status):
    story = settled(*BOTH, metrics=False)
    for name in names:
        story.put(name, ready(), {"pool": {"size": 2}}, generation=2)
        if was_logged:
            log_a_reconcile(story, name)
    story.run(1000, step=100)
    for name in names:
        story.put(name, ready(), spec, generation=3)
    assert story.run(100, step=10).status == "unverified"
    assert story.run(30, step=10).status == status
    for name in names:
        log_a_reconcile(story, name)
    assert story.run(30, step=10).status == "healthy"


@pytest.mark.parametrize(
    ("spec", "later_adds", "checks"),
    [({"size": 9}, 0, {"objects-unattended"}), ({"size": 9}, 2, set()), ({"size": 3, "note": "new"}, 0, set())],
)
def test_the_adds_of_an_edit_that_got_a_status_do_not_answer_its_like(spec, later_adds, checks):
    story = settled(*BOTH)
    for size in (1, 2, 3):
        story.run(20)
        for name in BOTH:
            story.put(name, ready(size=size - 1), {"size": size}, generation=size + 1)
            story.put(name, ready(size=size), {"size": size}, generation=size + 1)
        story.pod.queue(adds=6, success=6)
    story.now += 1
    for name in BOTH:
        story.put(name, ready(size=3), spec, generation=5)
    story.run(20)
    story.pod.queue(adds=later_adds, success=later_adds)
    subject = story.run(120, step=10)
    assert (counting(subject), subject.restart) == (checks, "unknown" if checks else None)
