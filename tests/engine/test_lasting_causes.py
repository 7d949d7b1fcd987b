"""Causes that last longer than their errors: logged once, in one burst, or by a container that has since died."""

import pytest
from msgspec import structs

from lab import manifests
from lab.story import Actor, Story, as_object
from probes.kube.objects import Workload
from tests.engine import lines
from tests.engine.conftest import counting
from tests.engine.test_objects import ready
from tests.engine.test_population import failed
from tests.engine.test_thresholds import settled

THROTTLED = "the server has received too many requests and has asked us to try again later (put widgets first)"


@pytest.mark.parametrize(("resource", "checks"), [("widgets", {"cache-stale", "kind-missing"}), ("gadgets", set())])
def test_one_error_is_enough_where_the_api_confirms_it_for_a_kind_that_its_role_names(working, resource, checks):
    working.installed.pop(resource[:-1].title(), None)
    working.pod.log(lines.failed_list(lines.NOT_FOUND.replace("widgets", resource), resource[:-1].title()))
    assert counting(working.run(20)) == counting(working.run(600)) == checks


def test_an_informer_that_gives_up_on_a_refused_watch_is_frozen_and_one_that_lists_again_is_late(working):
    working.denied.add("widgets")
    refused = (
        f"E0115 08:00:00.000000       1 reflector.go:138] Failed to watch *v1.Widget: {lines.DENIED.format('watch')}"
    )
    assert working.run(300, lambda: working.pod.log(refused)).status == "degraded"
    assert working.run(120).status == "failing"


def test_work_on_other_kinds_does_not_make_up_for_its_own(story):
    del story.installed["Widget"]
    story.pod.log(lines.SYNCED)
    story.pod.queue(adds=1, success=1)
    subject = story.run(25, lambda: story.pod.log(lines.failed_list(lines.NOT_FOUND)))
    assert (subject.status, counting(subject)) == ("failing", {"cache-not-synced", "kind-missing"})


@pytest.mark.parametrize("is_answered", [False, True])
@pytest.mark.parametrize(
    ("error", "says", "restart"),
    [("Unauthorized", "401", "helps"), (THROTTLED, "429", "harms"), ("bucket: 429 Too Many Requests", None, None)],
)
def test_one_burst_of_refused_writes_counts_for_as_long_as_no_status_follows(story, error, says, restart, is_answered):
    story.run(200)
    story.widget(1, 1, answered=True)
    story.run(200)
    story.widget(2, 1)
    for _ in range(3):
        story.pod.log(f'level=ERROR msg="Error updating, will retry" key=first error="{error}"')
    story.run(10)
    if is_answered:
        story.widget(2, 2, answered=True)
    subject = story.run(25)
    if says and not is_answered:
        assert (subject.status, subject.restart, says in subject.summary) == ("failing", restart, True)
    else:
        assert not counting(subject)


@pytest.mark.parametrize(("later", "is_the_cause"), [(0, True), (10, False)])
def test_an_absent_kind_that_it_went_on_without_is_not_why_it_died(story, later, is_the_cause):
    story.pod.log(lines.zap("error", "Gadget support is off", error=lines.NO_MATCH))
    story.run(later or 1, step=1)
    story.pod.log(lines.zap("error", "problem running manager", error="it broke"))
    story.pod.crash()
    assert counting(story.run(30)) == {"workload-down", *["kind-missing"] * is_the_cause}


def test_one_that_is_killed_again_and_again_is_restarting_though_it_never_says_that_it_synced(story):
    for _ in range(3):
        story.run(150)
        story.pod.crash()
        story.pod.start()
    assert counting(story.run(10)) == {"restarting"}


@pytest.mark.parametrize(("broken", "checks"), [(1, set()), (4, {"reconcile-failing"})])
def test_objects_say_whose_reconciles_fail_where_the_log_does_not(working, broken, checks):
    for number in range(5):
        ready = {"type": "Ready", "status": str(number >= broken), "reason": "Failed", "message": "no such Secret"}
        working.put(f"team/w{number}", {"conditions": [ready]})
    assert counting(working.run(400, lambda: working.pod.queue(adds=1, error=1))) - {"objects-failing"} == checks


def test_a_kind_whose_objects_come_and_go_is_still_known_to_get_a_status():
    story = Story()
    story.pod.log(lines.SYNCED)
    story.put("team/done", {"phase": "Admitted"})
    story.run(200)
    story.remove("team/done")
    story.put("team/next")
    assert counting(story.run(130)) == {"objects-unattended"}


@pytest.mark.parametrize("is_mended", [False, True])
def test_a_restart_ends_a_finding_only_once_the_new_container_could_have_met_its_cause(working, is_mended):
    refused = lines.failed_reconcile(lines.DENIED.format("patch").replace('"widgets"', '"widgets/status"'))
    working.denied.add("widgets/status")
    assert working.run(60, lambda: working.pod.log(refused)).status == "failing"
    working.history.clear()
    working.pod.start()
    working.elect(working.pod)
    working.pod.log(lines.SYNCED)
    working.run(15)
    if is_mended:
        working.denied.clear()
    subject = working.run(25, lambda: is_mended or working.pod.log(refused))
    assert subject.status == ("healthy" if is_mended else "failing")
    assert all(subject.status == "failing" for subject in working.history[: 3 if is_mended else None])


def test_a_new_container_is_not_idle_while_an_old_edit_waits(working):
    working.widget(2, 1)
    working.run(60)
    working.pod.start()
    working.elect(working.pod)
    working.pod.log(lines.SYNCED)
    assert working.run(5).reason == "objects-waiting"


def test_the_errors_of_an_object_that_has_been_deleted_are_not_the_controllers(working):
    for name in ("a", "b", "broken"):
        ready = {"type": "Ready", "status": str(name != "broken"), "reason": "Failed", "message": "no such Secret"}
        working.put(f"team/{name}", {"conditions": [ready]})
    working.run(400, lambda: working.pod.queue(adds=1, error=1))
    working.run(5)
    working.remove("team/broken")
    working.run(60)
    assert not any(map(counting, working.history))


def test_a_crash_loop_keeps_its_cause_between_crashes_and_between_pods(story):
    def crash():
        story.pod.log(lines.zap("error", "unable to start manager", error=lines.REFUSED))
        story.run(5)
        story.pod.crash()
        story.run(20)

    crash()
    story.history.clear()
    story.pod.start()
    crash()
    story.pods = []
    story.more["controllers"] = (structs.replace(story.evidence().controllers[0], workload=wanting_one(story)),)
    story.run(5)
    story.more.clear()
    story.pod = Actor(story, "operator-b")
    story.pods = [story.pod]
    crash()
    assert {frozenset(counting(subject)) for subject in story.history} == {
        frozenset({"workload-down", "apiserver-unreachable"})
    }


def wanting_one(story):
    return as_object(manifests.deployment(story.name, story.namespace, {"image": story.image}, 1), Workload)


def test_a_restart_is_not_said_to_help_while_a_cause_in_the_cluster_is_pending(working):
    working.widget(2, 1)
    assert working.run(140).restart == "helps"
    working.renewing = False
    working.run(10)
    working.pod.log(
        f"E0115 08:00:00.000000       1 leaderelection.go:330] error retrieving resource lock: {lines.REFUSED}"
    )
    assert working.run(5).restart == "useless"


def test_errors_of_the_past_do_not_page_for_an_object_that_may_need_no_status(story):
    story.put("team/unused")
    story.run(200)
    for _ in range(3):
        story.pod.log(lines.failed_reconcile(THROTTLED))
    assert not counting(story.run(100))


def test_a_401_that_it_writes_into_its_statuses_is_another_clusters():
    names = ("a/one", "b/two", "c/three")
    story = settled(*names, metrics=False)
    for name in names:
        story.put(name, failed("Unauthorized"))
    story.put(names[0], failed("Unauthorized"), {"retry": 1})
    subject = story.run(200, lambda: story.pod.log(lines.failed_reconcile("Unauthorized")), step=20)
    assert (subject.status, subject.restart) == ("failing", "unknown")


@pytest.mark.parametrize("in_its_log", [False, True])
def test_one_write_that_gets_past_429s_is_no_recovery_and_a_prompt_one_is(in_its_log):
    story = settled("a/one", metrics=not in_its_log)
    story.widget(1, 1)

    def throttled():
        if in_its_log:
            story.pod.log(lines.failed_reconcile(THROTTLED.replace("widgets", "widgets.example.test")))
        else:
            story.pod.counters['rest_client_requests_total{code="429",method="PUT"}'] += 10

    story.run(10)
    story.widget(2, 1)
    assert story.run(100, throttled).status == "failing"
    story.widget(2, 2, answered=True)
    assert story.run(40, throttled).status == "failing"
    story.widget(3, 2)
    story.widget(3, 3, answered=True)
    assert story.run(10, throttled).status == "unverified"
    assert story.run(80, lambda: story.put("a/one", ready(seen=story.now))).status == "healthy"


def test_a_finding_keeps_its_error_until_the_new_container_has_one(working):
    def fail(error):
        working.pod.queue(adds=1, error=1)
        if error:
            working.pod.log(lines.zap("error", "Reconciler error", error=error))

    working.run(320, lambda: fail("the password is wrong"), step=20)
    working.pod.start()
    summaries = [working.run(20, lambda error=error: fail(error)).summary for error in ("", "the database is gone")]
    assert summaries == [
        f"{error}. Every reconcile of widget fails, so changes do not take effect."
        for error in ("the password is wrong", "the database is gone")
    ]
