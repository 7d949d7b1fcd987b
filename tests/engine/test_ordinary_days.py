"""Tenants' mistakes and slow work, each beside the fault of a controller that it resembles."""

import pytest
from msgspec.structs import replace

from lab.story import Actor, as_object, stamp
from probes.kube.objects import Pod
from tests.engine import lines
from tests.engine.conftest import counting
from tests.engine.test_doubts import failed
from tests.engine.test_objects import DEADLINE, is_quiet, operator, ready
from tests.engine.test_thresholds import die, settled

DAY = 86400

THROTTLED = "the server has received too many requests and has asked us to try again later"


def shared_by_teams(**profile):
    story = operator(widgets=0, **profile)
    for number in range(12):
        story.put(f"team{number}/good", ready())
    story.run(60)
    return story


def work(story, seconds, step=20):
    return story.run(seconds, lambda: story.pod.queue(adds=1, success=1), step=step)


def reconcile_error(story, name):
    namespace, _, name = name.partition("/")
    story.pod.log(lines.zap("error", "Reconciler error", namespace=namespace, name=name, error="no such certificate"))


@pytest.mark.parametrize(("apart", "checks"), [(300, {"objects-failing"}), (DAY, set())])
def test_the_same_words_are_one_cause_only_if_the_failures_began_together(apart, checks):
    story = shared_by_teams()
    for number in range(3):
        story.put(f"team{number}/typo", failed("SecretSyncedError: could not get secret data from provider"))
        work(story, apart, step=apart / 10)
        story.put(f"team9/new{number}", ready())
    assert counting(work(story, 400)) == checks


@pytest.mark.parametrize(("objects", "checks"), [(4, set()), (5, {"objects-failing"})])
def test_or_if_many_objects_that_used_to_work_have_come_to_say_them(objects, checks):
    story = shared_by_teams()
    for number in range(objects):
        story.put(f"team{number}/good", failed("SecretSyncedError: could not get secret data from provider"))
        story.put("team9/good", ready(refreshed=number))
        work(story, 3600, step=600)
    assert counting(story.history[-1]) == checks


@pytest.mark.parametrize(("teams", "status"), [("0", "healthy"), ("012", "degraded"), ("0" * 13, "degraded")])
def test_a_renewal_that_was_begun_and_never_ends_pages_only_if_it_is_not_one_tenants(teams, status):
    story = shared_by_teams(deadlines=[DEADLINE])
    issuing = {"type": "Issuing", "status": "True", "lastTransitionTime": stamp(story.now)}
    renewing = {"conditions": [*ready()["conditions"], issuing], "refreshTime": stamp(story.now - 60)}
    for number, team in enumerate(teams):
        story.put(f"team{team}/moved{number}", renewing, {"interval": "1m"})
    subject = work(story, 4 * DAY, step=DAY / 4)
    assert (subject.status, "team0/moved" in subject.findings[0].summary) == (status, True)


@pytest.mark.parametrize(("is_heard", "seconds", "pages"), [(True, 900, False), (True, 1900, True), (False, 140, True)])
def test_a_change_that_has_reached_it_may_take_as_long_as_its_lag_target(is_heard, seconds, pages):
    story = operator(widgets=0, lag_target="30m")
    for generation in (1, 2):
        story.put("ops/brokers", ready(observedGeneration=1), {"size": generation}, generation=generation)
        story.pod.queue(adds=int(is_heard))
        subject = story.run(seconds, step=20)
    assert ("cache-stale" in counting(subject)) == pages


@pytest.mark.parametrize(("hangs", "status"), [(True, "failing"), (False, "unverified")])
def test_no_lag_target_excuses_a_process_that_hangs(hangs, status):
    story = settled("a/one", "a/two", metrics=False, lag_target="6h")
    story.pod.silent_since = story.now if hangs else None
    story.put("a/new")
    assert story.run(130, step=10).status == status


@pytest.mark.parametrize(("seconds", "status"), [(5, "unverified"), (100, "failing")])
def test_nor_requests_that_keep_failing(seconds, status):
    story = settled("a/one", "a/two", metrics=False, lag_target="6h")
    story.put("a/new")
    story.put("b/new")
    story.run(300, step=50)
    story.run(seconds, lambda: story.pod.log(lines.zap("error", "Cannot update", error=THROTTLED)))
    assert story.run(30).status == status


@pytest.mark.parametrize(("fails", "checks"), [("team1/good", set()), ("team0/good", {"deletion-stuck"})])
def test_a_long_deletion_is_not_stuck_because_another_object_fails(fails, checks):
    story = shared_by_teams()
    story.put("team0/good", ready(), deletionTimestamp=stamp(story.now), finalizers=["example.test/drain"])
    story.pod.counters.clear()

    def step():
        for queue, result in (("termination", "requeue_after"), ("classes", "error")):
            story.pod.counters[f'controller_runtime_reconcile_total{{controller="{queue}",result="{result}"}}'] += 1
        reconcile_error(story, fails)

    assert counting(story.run(900, step, step=20)) == checks


@pytest.mark.parametrize(("adds", "pages"), [(0, False), (80, True)])
def test_a_backlog_that_will_soon_be_gone_is_no_fault(adds, pages):
    story = operator()
    story.pod.queue(adds=2000, depth=2000, active=1)
    story.run(480, lambda: story.pod.queue(adds=adds, success=80, depth=adds - 80), step=20)
    assert any("queue-backlog" in counting(each) for each in story.history) == pages


@pytest.mark.parametrize(("deaths", "checks"), [(2, set()), (3, {"restarting"})])
def test_a_restart_that_a_long_life_has_followed_is_no_part_of_a_pattern(story, deaths, checks):
    die(story, 600)
    work(story, 30 * DAY, step=10 * DAY)
    die(story, *[900] * deaths)
    assert counting(work(story, 20)) == checks


@pytest.mark.parametrize(("elects", "checks"), [(False, set()), (True, {"restarting"})])
def test_replicas_deaths_add_up_only_if_they_take_turns_to_lead(story, elects, checks):
    story.pods += [Actor(story, "b"), Actor(story, "c")]
    for pod in story.pods:
        pod.log(lines.SYNCED)
        story.now += 600
        pod.crash()
        pod.start()
        pod.log(lines.SYNCED)
        if elects:
            story.elect(pod)
    assert counting(story.run(20)) == checks


def not_ready(reason):
    return {"conditions": [{"type": "NotReady", "status": "True", "reason": reason}]}


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        (ready(), not_ready("TimeoutException"), "failing"),
        (None, not_ready("Creating"), "unverified"),
        ({"PostgresClusterStatus": "Running"}, {"PostgresClusterStatus": "SyncFailed"}, "unverified"),
        ({"phase": "Running"}, {"phase": "Failed"}, "unverified"),
        ({"phase": "Running"}, {"phase": "PartiallyFailed", "completionTimestamp": stamp(DAY)}, "healthy"),
        (None, {"phase": "Pending"}, "unverified"),
        ({"phase": "Pending"}, {"phase": "Succeeded"}, "healthy"),
        (ready(), ready(phase="Failed"), "healthy"),
    ],
)
def test_a_status_that_tells_of_trouble_in_other_words_is_no_success(before, after, status):
    story = operator(widgets=0)
    for each in (before, after):
        for team in "abcd":
            story.put(f"{team}/db", each)
        work(story, 20 if each is before else 400)
    assert (story.history[-1].status, is_quiet(story)) == (status, status != "failing")


@pytest.mark.parametrize(("sizes", "checks"), [((180, 210, 235), set()), ((210, 235, 239, 243), {"memory-short"})])
def test_memory_that_fills_once_and_stays_there_does_not_grow(sizes, checks):
    story = operator()
    for mebibytes in sizes:
        story.pod.counters["process_resident_memory_bytes"] = mebibytes << 20
        work(story, 200)
    assert (counting(work(story, 3600, step=100)), counting(work(story, DAY, step=DAY / 4))) == (checks, set())


class Unschedulable(Actor):
    def evidence(self, profile):
        pod = {
            "metadata": {"name": self.name, "namespace": "ops", "creationTimestamp": stamp(self.created_at)},
            "spec": {"containers": [{"name": "manager"}]},
            "status": {"conditions": [{"type": "PodScheduled", "status": "False"}]},
        }
        return replace(super().evidence(profile), pod=as_object(pod, Pod), started_at=None, metrics=None, log=None)


@pytest.mark.parametrize(("seconds", "checks"), [(580, set()), (620, {"workload-down"})])
def test_a_second_replica_may_wait_for_a_new_node(seconds, checks):
    story = operator()
    story.pods.append(Unschedulable(story, "second"))
    assert counting(work(story, seconds)) == checks
