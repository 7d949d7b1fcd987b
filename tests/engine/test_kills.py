"""A controller that is killed again and again is one outage, and nothing shows what a new pod would do."""

import pytest

from lab.story import Actor
from probes.evidence import Lack
from probes.kube.rbac import Right
from tests.engine import lines
from tests.engine.conftest import counting, warn


def end(story, code):
    story.pod.crash()
    story.pod.ended["terminated"]["exitCode"] = code


@pytest.mark.parametrize(("code", "verdict"), [(137, "unknown"), (1, "useless")])
def test_only_a_death_of_its_own_making_shows_that_a_restart_is_useless(working, code, verdict):
    end(working, code)
    assert working.run(20).restart == verdict
    for _ in range(3):
        working.pod.start()
        working.pod.log(lines.SYNCED)
        working.run(900, lambda: working.pod.queue(adds=1, success=1), step=100)
        end(working, code)
    working.pod.start()
    working.pod.log(lines.SYNCED)
    subject = working.run(20, lambda: working.pod.queue(adds=1, success=1))
    assert (counting(subject), subject.restart) == ({"restarting"}, verdict)


@pytest.mark.parametrize(("code", "between"), [(137, "failing"), (1, "degraded")])
def test_a_good_start_ends_no_outage_of_kills_until_it_outlives_them(story, code, between):
    def live(seconds):
        return story.run(seconds, lambda: story.pod.queue(adds=1, success=1))

    for _ in range(3):
        live(30)
        end(story, code)
        story.run(20)
        story.pod.start()
    assert live(25).status == between
    assert live(150).status == "healthy"


@pytest.mark.parametrize(("leads", "status"), [(False, "failing"), (True, "degraded")])
def test_lives_that_are_shorter_than_the_wait_for_its_lease_are_an_outage(story, leads, status):
    story.lease_seconds = 137
    story.elect(story.pod)
    story.run(130, step=10)
    for _ in range(3):
        end(story, 137)
        story.pod.start()
        story.renewing = leads
        story.pod.log(lines.SYNCED if leads else lines.STANDING_BY)
        subject = story.run(130, lambda: leads and story.pod.queue(adds=1, success=1), step=10)
    assert (subject.status, counting(subject)) == (status, {"restarting"})
    assert ("never runs long enough" in subject.summary) is not leads


TIMEOUT = 'Liveness probe failed: Get "http://10.0.0.7:8081/healthz": context deadline exceeded'
REFUSAL = "Startup probe failed: HTTP probe failed with statuscode: 500"


@pytest.mark.parametrize(
    ("code", "container", "message", "ago", "lead"),
    [
        (137, "manager", TIMEOUT, 30, "hung, and was killed when its liveness probe timed out."),
        (
            0,
            "manager",
            REFUSAL,
            1,
            "was killed when its startup probe failed (HTTP probe failed with statuscode: 500).",
        ),
        (2, "manager", TIMEOUT, 30, "hung, and was killed when its liveness probe timed out."),
        (1, "manager", TIMEOUT, 30, "exited with code 1."),
        (137, "proxy", TIMEOUT, 30, "was killed (exit code 137)."),
        (137, "manager", TIMEOUT, 400, "was killed (exit code 137)."),
        (137, "manager", TIMEOUT.replace("Liveness", "Readiness"), 30, "was killed (exit code 137)."),
    ],
)
def test_a_death_is_put_down_to_a_probe_only_if_that_can_have_caused_it(working, code, container, message, ago, lead):
    working.run(600, lambda: working.pod.queue(adds=1, success=1), step=100)
    end(working, code)
    pod = {"kind": "Pod", "uid": working.pod.name, "fieldPath": f"spec.containers{{{container}}}"}
    warn(working, "kubelet", pod, "Unhealthy", message, ago)
    assert working.run(20).summary.startswith(f"Its container {lead}")


def test_a_panic_is_not_put_down_to_a_probe(working):
    working.pod.log("panic: assignment to entry in nil map")
    end(working, 2)
    warn(working, "kubelet", {"kind": "Pod", "uid": working.pod.name}, "Unhealthy", TIMEOUT, 1)
    assert working.run(20).summary.startswith("Its container exited with code 2: panic")


@pytest.mark.parametrize("line", [lines.SYNCED, lines.STANDING_BY])
def test_one_short_life_does_not_lower_what_the_next_must_outlive(story, line):
    for seconds, back_off in ((200, 40), (200, 80), (200, 160), (10, 300)):
        story.pod.log(line)
        story.run(seconds, step=10)
        end(story, 137)
        story.run(back_off, step=10)
        story.pod.start()
    story.pod.log(lines.SYNCED)
    statuses = [
        story.run(seconds, lambda: story.pod.queue(adds=1, success=1), step=10).status for seconds in (200, 420)
    ]
    assert statuses == ["degraded", "healthy"]


def test_the_outages_of_one_that_keeps_restarting_are_one_from_the_first(working):
    for _ in range(3):
        end(working, 1)
        working.pod.start()
        working.pod.log(lines.SYNCED)
        working.run(150, lambda: working.pod.queue(adds=1, success=1))
    end(working, 1)
    working.run(40)
    working.pod.start()
    working.pod.log(lines.SYNCED)
    for seconds, severity in ((200, "critical"), (60, "warning")):
        assert working.run(seconds, lambda: working.pod.queue(adds=1, success=1)).status == "degraded"
        assert [each.severity for each in working.report.incidents] == [severity]


def test_one_that_works_for_most_of_the_time_is_not_failing_while_its_incident_waits_for_the_next_kill(working):
    def live(seconds):
        return working.run(seconds, lambda: working.pod.queue(adds=1, success=1)).status

    for back_off in (0, 20):
        end(working, 137)
        working.judge()
        if back_off:
            working.run(back_off)
        working.pod.start()
        working.pod.log(lines.SYNCED)
        assert live(70) == ("failing" if back_off else "healthy")
        assert live(130) == ("unverified" if back_off else "healthy")
    assert [(each.severity, bool(each.clear_since)) for each in working.report.incidents] == [("critical", True)]
    assert (live(60), working.report.incidents) == ("healthy", ())


def test_the_wait_for_the_next_crash_ends_with_the_pod(working):
    for back_off in (10, 20):
        end(working, 1)
        working.run(back_off)
        working.pod.start()
        working.pod.log(lines.SYNCED)
        working.run(200, lambda: working.pod.queue(adds=1, success=1), step=20)
    assert working.report.incidents
    working.pod = Actor(working, "operator-b")
    working.pods = [working.pod]
    working.elect(working.pod)
    working.judge()
    assert not working.report.incidents


def test_crashes_that_it_has_outlived_do_not_keep_another_fault_from_flapping(working):
    for _ in range(2):
        end(working, 1)
        working.pod.start()
        working.pod.log(lines.SYNCED)
        working.run(300, lambda: working.pod.queue(adds=1, success=1), step=20)
    working.run(900, lambda: working.pod.queue(adds=1, success=1), step=100)
    for renewing in (False, True, False):
        working.renewing = renewing
        working.run(60, step=10)
    assert [each.patience > 0 for each in working.report.incidents] == [True]


NO_EVENTS = (
    'E0115 08:00:00.000000 1 event.go:359] "Server rejected event" err="events is forbidden: User '
    '\\"system:serviceaccount:ops:operator\\" cannot create resource \\"events\\" in API group \\"\\"" reason="LeaderElection"'
)
NO_LEASE = f'E0115 08:00:00.000000 1 leaderelection.go:461] "Error retrieving lease lock" err="{lines.REFUSED}"'


@pytest.mark.parametrize(
    ("logged", "causes"),
    [([NO_EVENTS], set()), ([NO_LEASE, lines.LEADING], set()), ([lines.LEADING, NO_LEASE], {"apiserver-unreachable"})],
)
def test_an_error_that_it_went_on_from_is_not_why_it_died(story, logged, causes):
    story.denied.add("events")
    for line in (lines.STANDING_BY, *logged):
        story.pod.log(line)
        story.now += 5
    end(story, 137)
    assert counting(story.run(30)) == {"workload-down", *causes}


PANIC = "panic: runtime error: invalid memory address or nil pointer dereference"


@pytest.mark.parametrize(("works", "status"), [(False, "failing"), (True, "healthy")])
def test_a_new_pod_ends_a_crash_loop_only_by_working(story, works, status):
    story.pod.log(PANIC)
    end(story, 2)
    assert story.run(30).status == "failing"
    story.pods = [pod := Actor(story, "operator-b")]
    controller = story.run(30, lambda: works and pod.queue(adds=1, success=1))
    assert (controller.status, PANIC in controller.summary) == (status, not works)


@pytest.mark.parametrize(("reason", "causes"), [("Error", {"kind-missing"}), ("OOMKilled", set())])
def test_a_crash_with_no_word_of_its_cause_is_put_down_to_a_kind_that_it_has_lost(working, reason, causes):
    del working.installed["Widget"]
    working.pod.log(PANIC)
    working.pod.crash(reason)
    controller = working.run(30)
    assert counting(controller) == {"workload-down", *causes}
    assert (PANIC in controller.summary) == bool(causes)


@pytest.mark.parametrize(("resource", "causes"), [("widgets", {"forbidden"}), ("configmaps", set())])
def test_or_to_a_lost_right_to_list_its_own_kind(working, resource, causes):
    working.lacks.append(Lack(Right("list", "example.test" * (resource == "widgets"), resource), False, working.now))
    working.pod.log(PANIC)
    end(working, 2)
    assert counting(working.run(30)) == {"workload-down", *causes}
