import pytest

from lab.story import Actor, as_object
from probes.kube.objects import StatefulSet
from tests.engine import lines
from tests.engine.conftest import counting, never_alarmed


def test_one_crash_and_a_slow_start_is_no_failure(working):
    working.pod.crash()
    working.run(5)
    working.pod.start()
    working.pod.ready = False
    working.run(90)
    assert never_alarmed(working)


def test_a_crash_loop_stays_failing_while_each_container_briefly_runs(story):
    for _ in range(6):
        story.pod.crash()
        story.run(20)
        story.pod.start()
        story.run(5)
    assert {subject.status for subject in story.history[12:]} == {"failing"}


def test_an_outage_outlasts_the_first_restart_until_the_new_container_has_synced(story):
    story.pod.crash()
    assert story.run(20).status == "failing"
    story.pod.start()
    assert story.run(10).status == "failing"
    story.pod.log(lines.SYNCED)
    assert not counting(story.run(10))


def test_a_pod_that_never_gets_ready_is_down_after_the_grace(story):
    story.pod.ready = False
    assert story.run(115).status == "starting"
    assert counting(story.run(10)) == {"workload-down"}


def test_one_replica_down_of_two_is_a_warning(working):
    other = Actor(working, "operator-b")
    working.pods.append(other)
    other.crash()
    assert working.run(60).status == "degraded"


def test_the_last_log_names_why_it_exits(story):
    story.pod.log(lines.zap("error", "unable to create controller", error=lines.NO_MATCH))
    story.pod.crash()
    assert counting(story.run(20)) == {"workload-down", "kind-missing"}


@pytest.mark.parametrize(
    ("strategy", "unfinished"),
    [
        ({}, True),
        ({"rollingUpdate": {"partition": 1}}, True),
        ({"rollingUpdate": {"partition": 2}}, False),
        ({"type": "OnDelete"}, False),
    ],
)
def test_old_pods_that_are_kept_on_purpose_are_no_unfinished_rollout(strategy, unfinished):
    manifest = {"spec": {"replicas": 3, "updateStrategy": strategy}, "status": {"replicas": 3, "updatedReplicas": 1}}
    assert as_object(manifest, StatefulSet).rolling_out == unfinished


@pytest.mark.parametrize(
    ("last_lines", "is_said"),
    [
        (["2027/01/15 08:00:00 Failed to load its settings: the vault is sealed"], True),
        (
            [lines.zap("fatal", "Giving up", error="the vault is sealed: the server has received too many requests")],
            True,
        ),
        (["2027/01/15 08:00:00 Failed to load its settings: the vault is sealed", "2027/01/15 08:00:01 Loaded"], False),
        ([lines.zap("error", "A plugin has ended"), "An error occurred: the vault is sealed"], True),
        ([lines.zap("error", "Cannot start", error="the vault is sealed"), "Error: exit status 1"], True),
    ],
)
def test_its_last_words_lead_unless_a_cause_is_known(story, last_lines, is_said):
    for line in last_lines:
        story.pod.log(line)
    story.pod.crash()
    subject = story.run(30)
    assert (subject.status, "the vault is sealed" in subject.summary) == ("failing", is_said)
