"""Objects whose statuses were refreshed on a timer that no profile tells of, and no longer are."""

import random

import pytest

from lab.story import stamp
from tests.engine import lines
from tests.engine.conftest import counting
from tests.engine.test_objects import is_quiet, operator, ready

NAMES = ("a/one", "b/two", "c/three", "c/four", "d/five", "d/six", "e/seven")


def refresh(story, names, seconds, status=dict, **fields):
    """Once a minute."""
    for _ in range(seconds // 60):
        for name in names:
            story.put(name, ready(lastSync=stamp(story.now), **status()), **fields)
            story.pod.queue(adds=1, success=1)
        story.run(60, step=30)
    return story.history[-1]


def beating(names=NAMES, **how):
    story = operator(widgets=0)
    refresh(story, names, 420, **how)
    return story


@pytest.mark.parametrize(
    ("stopped", "status", "severity"),
    [(7, "failing", "critical"), (3, "degraded", "warning"), (2, "healthy", "info")],
)
def test_objects_that_lose_their_timer_are_overdue_though_they_stay_ready(stopped, status, severity):
    story = beating()
    assert counting(refresh(story, NAMES[stopped:], 360)) == set()
    subject = refresh(story, NAMES[stopped:], 120)
    (found,) = subject.findings
    assert (subject.status, found.check, found.severity) == (status, "objects-overdue", severity)
    assert subject.restart != "helps"
    assert f"has stopped refreshing {stopped} Widgets (a/one" in found.summary
    assert subject.vitals["results"].figures["waiting"] == stopped
    assert story.report.outstanding[0].reason == "Its status used to be refreshed every 60 s."
    assert not refresh(story, NAMES, 60).findings


def test_its_only_object_losing_its_timer_is_a_doubt():
    story = beating(NAMES[:1])
    subject = refresh(story, (), 900)
    assert (subject.status, subject.summary) == ("unverified", "It has stopped refreshing 1 Widget (a/one).")
    assert is_quiet(story)


def test_one_tenants_objects_page_nobody():
    story = beating((*NAMES, "c/eight"))
    assert refresh(story, [name for name in NAMES if name[0] != "c"], 900).status == "healthy"


@pytest.mark.parametrize(
    "last_change",
    [
        {"status": lambda: {"phase": "Completed"}},
        {"spec": {"interval": "24h"}},
        {"annotations": {"example.test/ignore": "true"}},
    ],
)
def test_a_timer_may_end_with_any_other_change(last_change):
    story = beating()
    refresh(story, NAMES, 60, **last_change)
    assert not refresh(story, (), 900).findings


@pytest.mark.parametrize("spec", [{"schedule": "* 9-17 * * *"}, {"trigger": {"cron": "* 9-17 * * *"}}])
def test_a_calendar_may_have_a_night(spec):
    assert not refresh(beating(spec=spec), (), 900).findings


def test_an_agent_that_reports_beside_the_controller_may_be_switched_off():
    writers = [{"manager": name, "subresource": "status"} for name in ("operator", "agent")]
    assert not refresh(beating(managedFields=writers), (), 900).findings


def test_the_objects_of_some_nodes_may_outlive_them():
    names = [f"node-{number}" for number in range(10)]
    assert refresh(beating(names), names[3:], 900).status == "healthy"


def test_a_burst_of_writes_has_no_pace():
    story = operator(widgets=0)
    story.run(40, lambda: [story.put(name, ready(lastSync=stamp(story.now))) for name in NAMES], step=1)
    assert not refresh(story, (), 900).findings


def test_a_figure_that_stops_changing_was_no_heartbeat():
    figures = iter(range(1000))
    assert not refresh(beating(status=lambda: {"replicas": next(figures)}), (), 900).findings


@pytest.mark.parametrize(("kept", "status"), [((), "healthy"), (NAMES[3:], "degraded")])
def test_a_new_container_owes_the_pace_only_if_it_keeps_it_for_others(kept, status):
    story = beating()
    story.pod.start()
    story.pod.log(lines.SYNCED)
    story.pod.queue(adds=7, success=7)
    assert refresh(story, kept, 900).status == status


def test_times_that_events_move_are_no_heartbeat():
    story, chance = operator(widgets=0), random.Random(1)
    names = [f"tenant-{number}/widget" for number in range(40)]
    for _ in range(150):
        refresh(story, [name for name in names if chance.random() < 0.4], 60)
    refresh(story, (), 900)
    assert not any(subject.findings for subject in story.history)
