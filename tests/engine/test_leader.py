import pytest

from lab.story import Actor
from tests.engine import lines
from tests.engine.conftest import counting, never_alarmed


def test_a_leader_that_stops_renewing_fails_after_twice_the_duration(working):
    working.renewing = False
    assert working.run(25).status == "healthy"
    subject = working.run(5)
    assert (subject.restart, counting(subject)) == ("helps", {"leader-missing"})


def test_a_restart_that_did_not_cure_it_is_not_advised_again(working):
    working.renewing = False
    working.run(40)
    working.pod.crash()
    working.pod.start()
    working.pod.counters['leader_election_master_status{name="lock"}'] = 1
    working.elect(working.pod)
    working.run(5)
    working.renewing = False
    subject = working.run(60)
    assert (subject.status, subject.restart) == ("failing", "useless")


@pytest.mark.parametrize("duration", [15, 137])
def test_a_hand_over_is_no_failure_and_one_that_never_comes_is(working, duration):
    working.lease_seconds = duration
    standby = Actor(working, "operator-b")
    standby.ready = False
    standby.log(lines.STANDING_BY)
    working.pods.append(standby)
    working.run(200)
    working.pods.remove(working.pod)
    working.run(duration * 1.5)
    assert never_alarmed(working)
    assert counting(working.run(duration)) == {"leader-missing"}


def test_a_lease_that_the_new_release_no_longer_uses_is_ignored(working):
    working.pods = [Actor(working, "operator-b")]
    working.pods[0].queue(adds=1, success=1)
    assert working.run(600).status == "healthy"


def test_an_election_that_is_forbidden_names_the_right(story):
    denial = 'leases.coordination.k8s.io "lock" is forbidden: User "u" cannot get resource "leases" in API group "coordination.k8s.io" in the namespace "ops"'
    story.denied.add("leases")
    subject = story.run(
        40,
        lambda: story.pod.log(
            f"E0115 08:00:00.0 1 leaderelection.go:332] error retrieving resource lock ops/lock: {denial}"
        ),
    )
    assert (subject.restart, counting(subject)) == ("useless", {"leader-missing", "forbidden"})
