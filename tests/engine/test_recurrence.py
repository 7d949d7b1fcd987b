"""Faults that come and go in the log, and must stay one incident."""

import pytest

from tests.engine import lines
from tests.engine.conftest import counting

STREAM_ERROR = "E0115 08:00:00.0 1 reflector.go:1] Failed to list *v1.Secret: stream error: stream ID 5; INTERNAL_ERROR"


def statuses(subjects):
    """Each once, in the order in which they came."""
    return [
        now.status
        for before, now in zip([None, *subjects], subjects, strict=False)
        if not before or before.status != now.status
    ]


def test_a_list_that_fails_every_two_minutes_does_not_flap(working):
    working.history.clear()
    for _ in range(10):
        working.pod.log(STREAM_ERROR)
        working.run(120)
    working.run(100)
    assert statuses(working.history) == ["healthy", "unverified", "degraded", "healthy"]


def test_two_such_failures_are_no_finding(working):
    for _ in range(2):
        working.pod.log(STREAM_ERROR)
        working.run(120)
    working.run(300)
    assert not any(map(counting, working.history))


@pytest.mark.parametrize("line", [lines.failed_list(lines.NOT_FOUND), "nothing of note", lines.SYNCED])
def test_an_operator_that_exits_every_two_minutes_keeps_its_incident(story, line):
    del story.installed["Widget"]
    incidents = []

    def note_incident():
        incidents.append(tuple(incident.id for incident in story.judge().incidents))

    def complain():
        note_incident()
        story.pod.log(line)

    for back_off in (10, 20, 40, 80, 160):
        story.pod.log(lines.STANDING_BY)
        story.run(20, note_incident)
        story.elect(story.pod)
        story.pod.log(lines.LEADING)
        story.run(120, complain)
        story.pod.crash()
        story.run(back_off, note_incident)
        story.pod.start()
    assert [len(each) for each in dict.fromkeys(incidents)] == [0, 1]
    assert all(incidents[incidents.index(incidents[-1]) :])

    story.installed["Widget"] = story.now
    story.elect(story.pod)
    story.pod.log(lines.SYNCED)
    # One that had synced before must outlive its predecessors to show that anything has changed.
    assert story.run(300 if line == lines.SYNCED else 10).status == "healthy"


@pytest.mark.parametrize(
    "last_words",
    [
        "panic: assignment to entry in nil map",
        "fatal error: concurrent map writes",
        "thread 'main' panicked at src/main.rs:7:5:",
        'Exception in thread "main" java.lang.NullPointerException',
    ],
)
def test_a_crash_loop_quotes_why_it_died(story, last_words):
    for line in (last_words, "goroutine 1 [running]:", lines.zap("error", "another goroutine's last gasp")):
        story.pod.log(line)
    story.pod.crash()
    assert story.run(20).findings[0].proof[-1].text == last_words
