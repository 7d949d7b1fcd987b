import msgspec
import pytest

from lab.story import Story, as_object, stamp
from probes.kube.objects import Event
from probes.sources.events import warnings_in
from tests.engine import lines


@pytest.fixture
def story():
    return Story()


@pytest.fixture
def working(story):
    """A leader that synced and has worked for five minutes."""
    story.elect(story.pod)
    story.pod.log(lines.SYNCED)
    story.pod.queue(adds=1, success=1)
    story.widget(1, 1)
    assert story.run(300).status == "healthy"
    return story


def counting(subject):
    return {finding.check for finding in subject.findings if finding.counts}


def never_alarmed(story):
    return not any(subject.status == "failing" or subject.restart == "helps" for subject in story.history)


def warn(story, reporter, about, reason, message, ago=0, times=5):
    event = {
        "involvedObject": about,
        "source": {"component": reporter},
        "reason": reason,
        "message": message,
        "count": times,
        "firstTimestamp": stamp(story.now - ago - 400),
        "lastTimestamp": stamp(story.now - ago),
    }
    story.more["values"] = {"warnings": msgspec.to_builtins(warnings_in([as_object(event, Event)], story.now, 0))}
