import pytest

from tests.engine.conftest import never_alarmed


def test_an_edit_that_never_reaches_the_queue_is_failing_after_two_minutes(working):
    working.widget(2, 1)
    assert [working.run(seconds).status for seconds in (30, 5, 80)] == ["healthy", "unverified", "unverified"]
    subject = working.run(10)
    assert (subject.status, subject.restart, subject.findings[0].check) == ("failing", "helps", "cache-stale")
    working.widget(2, 2)
    assert working.run(5).status == "healthy"


def test_an_edit_that_reached_the_queue_is_only_a_warning(working):
    working.widget(2, 1)
    working.pod.queue(adds=1, success=1)
    subject = working.run(300)
    assert (subject.status, subject.restart) == ("degraded", "unknown")


@pytest.mark.parametrize("spec", [{"paused": True}, {"suspend": True}, {"managementState": "Unmanaged"}])
def test_a_paused_object_is_not_counted(working, spec):
    working.widget(2, 1, **spec)
    assert working.run(600).status == "healthy"


@pytest.mark.parametrize("spec", [{"className": "other"}, {"controller": "b"}, {"shard": 2}, {"type": "other"}])
def test_one_that_may_have_moved_to_another_controller_pages_nobody_and_earns_no_green(working, spec):
    working.widget(2, 1, **spec)
    subject = working.run(600)
    assert (subject.status, subject.reason, subject.findings) == ("unverified", "objects-waiting", ())


@pytest.mark.parametrize(
    "spec", [{"pauseImage": "pause:3"}, {"suspendTimeout": "1m"}, {"paused": False}, {"managementState": "Managed"}]
)
def test_a_field_that_only_sounds_like_a_pause_is_none(working, spec):
    working.widget(2, 1, **spec)
    assert working.run(130).status == "failing"


def test_an_object_that_was_never_observed_is_not_counted(working):
    working.widget(3, 0, "foreign")
    assert working.run(600).status == "healthy"


def test_another_object_catching_up_shows_that_the_watch_lives(working):
    working.widget(1, 1, "second")
    working.widget(2, 1)
    working.run(20)
    working.widget(2, 2, "second")
    working.run(600)
    assert never_alarmed(working)


def test_an_object_whose_reconcile_fails_is_no_dead_watch(working):
    working.widget(2, 1)
    working.run(600, lambda: working.pod.queue(adds=1, error=1))
    assert never_alarmed(working)


def test_an_edit_that_was_answered_in_its_status_was_heard(working):
    working.widget(2, 1, answered=True)
    assert (working.run(600).findings, working.history[-1].reason) == ((), "objects-unready")


def test_of_two_objects_edited_together_one_catching_up_shows_that_both_were_heard(working):
    working.widget(1, 1, "second")
    working.widget(2, 1)
    working.widget(2, 2, "second")
    working.pod.queue(adds=2, success=2)
    working.run(600)
    assert never_alarmed(working)


def test_an_edit_from_before_the_first_sample_is_no_proof_that_a_restart_helps(working):
    working.widget(2, 1)
    working.pod.metrics = None
    subject = working.run(130)
    assert (subject.status, subject.restart) == ("failing", "unknown")
    working.widget(3, 1)
    assert working.run(10).restart == "helps"


def test_a_new_worker_keeps_the_verdict_that_the_last_one_proved(working):
    working.widget(2, 1)
    working.run(130)
    working.pod.metrics = None
    assert working.run(30).restart == "helps"
