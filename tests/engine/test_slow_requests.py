"""Requests to the API server that have become slow, by a Lease's period or by the client's own metrics."""

import random
from itertools import pairwise

import pytest
from msgspec import structs

from lab.story import as_object, stamp
from probes.kube.objects import LeaseSpec, Metadata
from probes.parse.spells import Spell
from probes.sources.tracking.pulse import Pulse
from tests.engine.conftest import counting
from tests.engine.test_thresholds import settled


class Leader:
    def __init__(self):
        self.pulse, self.now, self.clock_error = Pulse(), 1_800_000_000.0, 0

    def renew(self, *periods, holder="a", duration=15, acquired_at=0):
        """Returns the seconds by which it is late."""
        writes = []
        for period in (0, *periods):
            self.now += period
            spec = {"holderIdentity": holder, "leaseDurationSeconds": duration, "acquireTime": stamp(acquired_at)}
            writes.append(as_object({**spec, "renewTime": stamp(self.now + self.clock_error)}, LeaseSpec))
        self.pulse.note(list(pairwise(writes)), self.now, self.now)
        return self.pulse.late and round(self.pulse.late.value, 1)


@pytest.fixture
def leader():
    leader = Leader()
    assert leader.renew(*[2.005] * 9) is None
    return leader


@pytest.mark.parametrize(
    ("periods", "late"),
    [((5, 5, 5), 3), ((2, 6, 2.5, 5.5), 2), ((2.8,) * 7, None), ((2, 12, 2), None), ((40,), None)],
)
def test_renewals_are_late_if_their_period_has_grown_by_over_a_second(leader, periods, late):
    assert leader.renew(*periods) == late
    assert leader.renew(2, 2, 2) is None


def test_a_long_delay_does_not_become_the_usual(leader):
    assert {leader.renew(5, 5) for _ in range(100)} == {3}


def test_a_step_of_the_holders_clock_is_no_delay(leader):
    leader.clock_error = -300
    assert {leader.renew(2, 2, 2) for _ in range(5)} == {None}


@pytest.mark.parametrize("term", [{"holder": "b"}, {"acquired_at": 1}])
def test_a_new_term_may_have_another_period(leader, term):
    assert leader.renew(5, 5) == 3
    assert {leader.renew(5, 5, 5, **term) for _ in range(5)} == {None}
    assert leader.renew(8, 8, **term) == 3


@pytest.mark.parametrize(("duration", "late"), [(15, 3), (60, None)])
def test_a_restart_ends_no_delay_unless_it_has_changed_the_settings(leader, duration, late):
    for _ in range(10):
        leader.renew(5, 5)
    assert leader.renew(5, 5, holder="b", duration=duration) == late


def test_a_crash_loop_sets_no_usual_period():
    leader = Leader()
    for back_off in (10, 10, 20, 40, 80, 160, 300, 300):
        leader.renew(back_off, 0.02)
    assert {leader.renew(5, 5) for _ in range(10)} == {None}
    assert leader.renew(8, 8) == 3


@pytest.mark.parametrize("seed", range(20))
def test_a_period_with_jitter_is_never_late_for_long(seed):
    chance, leader = random.Random(seed), Leader()
    for _ in range(200):
        leader.renew(chance.uniform(5, 11))
        assert not leader.pulse.late or leader.now - leader.pulse.late.since < 150


def request(story, seconds, name="duration", host=""):
    story.pod.counters[f'rest_client_requests_total{{code="200",host="{host}"}}'] += 4
    story.pod.counters[f'rest_client_request_{name}_seconds_sum{{verb="PUT"}}'] += 4 * seconds
    story.pod.counters[f'rest_client_request_{name}_seconds_count{{verb="PUT"}}'] += 4


@pytest.fixture
def unelected():
    return settled("a/one")


@pytest.mark.parametrize("name", ["duration", "latency"])
@pytest.mark.parametrize(
    ("usual", "seconds", "lasting", "checks"),
    [(0.01, 3, 330, {"requests-slow"}), (0.01, 3, 240, set()), (0.01, 0.8, 330, set()), (1.5, 3, 330, set())],
)
def test_its_own_metrics_show_slow_requests(unelected, name, usual, seconds, lasting, checks):
    unelected.run(60, lambda: request(unelected, usual, name), step=10)
    assert counting(unelected.run(lasting, lambda: request(unelected, seconds, name), step=10)) == checks
    assert unelected.run(10, lambda: request(unelected, usual, name), step=10).status == "healthy"


def test_requests_that_may_go_to_another_cluster_do_not_count(unelected):
    unelected.run(60, lambda: request(unelected, 0.01), step=10)
    assert unelected.run(400, lambda: request(unelected, 3, host="edge.example.test"), step=10).findings == ()


def test_a_lease_that_is_on_time_outranks_them(working):
    working.run(60, lambda: request(working, 0.01), step=10)
    assert working.run(400, lambda: request(working, 3), step=10).findings == ()


def renew_late(story, since, others=()):
    """`others` gives the namespace of each other Lease, and whether it is late too."""
    story.late = Spell(since, story.now, 3)
    (own,) = story.evidence().controllers[0].leases
    story.more["other_leases"] = tuple(
        structs.replace(
            own,
            lease=structs.replace(own.lease, metadata=Metadata("other", namespace)),
            late=story.late if is_late else None,
        )
        for namespace, is_late in dict(others).items()
    )


@pytest.mark.parametrize(
    ("others", "status", "subjects"),
    [
        ({"a": True, "b": True, "kube-system": False}, "unverified", ["prod"]),
        (
            {"a": True, "b": True, "c": False},
            "degraded",
            [f"prod/controller/{name}" for name in ("a/other:lease", "b/other:lease", "ops/operator")],
        ),
    ],
)
def test_where_all_leaders_are_late_the_api_server_is_slow(working, others, status, subjects):
    since = working.now
    working.run(320, lambda: renew_late(working, since, others), step=10)
    roots = sorted((each.root.subject, each.root.check) for each in working.report.incidents)
    assert roots == [(subject, "requests-slow") for subject in subjects]
    assert next(each.status for each in working.report.subjects if each.name == "operator") == status


def test_a_slow_sample_does_not_explain_a_change_that_waited_before_it(working):
    working.widget(2, 1)
    working.run(150, step=10)
    assert working.run(10, lambda: renew_late(working, working.now), step=10).restart == "helps"


def test_a_change_that_waits_beside_slow_requests_leads_with_them_and_shows_no_stuck_container(working):
    since = working.now
    working.widget(2, 1)
    subject = working.run(150, lambda: renew_late(working, since), step=10)
    assert subject.summary.startswith("Its requests to the API server are slow. The controller has not observed")
    assert (subject.status, subject.restart) == ("failing", "unknown")
