"""A status is no answer if it is about an older spec, or came with its object."""

import pytest

from lab.story import Story, stamp
from tests.engine import lines
from tests.engine.conftest import counting
from tests.engine.test_objects import is_quiet
from tests.engine.test_thresholds import settled

NAMES = ("a/one", "b/two")


def write(story, name, generation, status):
    """Its spec was last edited before its status."""
    fields = [{"time": stamp(story.now - 5)}, {"time": stamp(story.now - 10), "subresource": "status"}]
    story.put(
        name, {"observedGeneration": 1, **status}, {"size": generation}, generation=generation, managedFields=fields
    )


def conditions(*names, **fields):
    return {"conditions": [{"type": name, "status": "True", **fields} for name in names]}


def only_times(story, _):
    return {**conditions("Ready"), "lastSync": stamp(story.now)}


def old_conditions(_, turn):
    return conditions("Ready", *["Reconciling"] * (turn % 2), observedGeneration=1)


def undated_conditions(_, turn):
    return conditions("Ready", *["Reconciling"] * (turn % 2))


def failing_again(story, _):
    return {**conditions("Ready", status="False", reason="QuotaFull"), "lastTry": stamp(story.now)}


def progress(_, turn):
    return {**conditions("Ready", observedGeneration=1), "updated": turn}


@pytest.mark.parametrize(
    ("status", "checks"),
    [
        (only_times, {"cache-stale"}),
        (old_conditions, {"cache-stale"}),
        (undated_conditions, set()),
        (progress, set()),
        (failing_again, set()),
    ],
)
def test_a_timers_pass_over_a_stale_cache_answers_no_edit(status, checks):
    story = settled(*NAMES)
    for generation in (1, 2):
        last = status(story, 0)
        for name in NAMES:
            write(story, name, generation, last)
    for turn in range(1, 8):
        story.run(30, step=10)
        for name in NAMES:
            write(story, name, 2, status(story, turn))
            story.pod.queue(adds=1, poll=1)
    assert counting(story.run(10)) == checks
    for name in NAMES:
        write(story, name, 2, {**conditions("Ready", observedGeneration=2), "observedGeneration": 2})
    assert story.run(10).status == "healthy"


@pytest.mark.parametrize(
    ("status", "generation", "spec", "waits"),
    [
        ({"phase": "", "errors": 0, "progress": {"items": 0}}, 1, {}, True),
        ({"phase": "", "errors": 0}, 2, {}, False),
        ({"phase": "Completed"}, 1, {}, False),
        ({"active": None}, 1, {"schedule": "@daily"}, False),
    ],
    ids=["as its client left it", "written later", "created with its outcome", "not due yet"],
)
def test_empty_fields_that_an_object_was_created_with_are_no_status(status, generation, spec, waits):
    story = Story(has_status=False)
    story.pod.log(lines.SYNCED)
    story.put("ops/old", {"phase": "Completed"}, generation=2)
    story.run(300, step=50)
    story.put("ops/new", status, spec, generation=generation)
    assert counting(story.run(200, step=50)) == ({"objects-unattended"} if waits else set())
    assert is_quiet(story) != waits
