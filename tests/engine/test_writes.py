import pytest
from msgspec.structs import replace

from lab.story import Story
from probes.evidence import Lack
from probes.kube.rbac import Right
from tests.engine import lines
from tests.engine.conftest import counting
from tests.engine.test_objects import operator, ready


def refused(resource="widgets/status", group="example.test", verb="update", user="system:serviceaccount:ops:operator"):
    denial = f'things "a" is forbidden: User "{user}" cannot {verb} resource "{resource}" in API group "{group}" in the namespace "ops"'
    return lines.zap("error", "Could not admit", error=denial)


def keep_logging(story, line, seconds=60):
    story.denied |= {"widgets/status", "pods/binding", "services", "events"}
    return story.run(seconds, lambda: (story.pod.log(line), story.pod.queue(adds=1, success=1)))


@pytest.mark.parametrize(
    ("line", "status"),
    [
        (refused(), "failing"),
        (refused("pods/binding", "", "create"), "failing"),
        (refused("services", "", "patch"), "degraded"),
    ],
)
def test_a_write_that_is_refused_without_rest_is_forbidden_though_no_queue_counts_errors(working, line, status):
    subject = keep_logging(working, line)
    assert (subject.status, subject.restart, counting(subject)) == (status, "useless", {"writes-refused", "forbidden"})
    working.denied.clear()
    assert working.run(5).status == "healthy"


def test_a_subresource_is_named_as_kubectl_takes_it(working):
    symptom, cause = keep_logging(working, refused()).findings
    assert "widgets.example.test/status" in symptom.summary and "widgets.example.test/status" in cause.summary


@pytest.mark.parametrize(
    "line",
    [
        refused("events", "", "create"),
        refused("services", "", user="system:serviceaccount:ops:tenant"),
        refused("services", "", user="system:serviceaccount:tenant:deployer"),
        refused("services", "", user="arn:aws:iam::1:role/other-cluster"),
        refused("configmaps", ""),  # the review allows it, so it is about another cluster
    ],
)
def test_refusals_that_are_not_its_own_trouble_stay_quiet(working, line):
    assert keep_logging(working, line, 600).findings == ()


def test_a_rare_refusal_stays_quiet(working):
    for _ in range(5):
        keep_logging(working, refused(), 5)
        working.run(600)
    assert not any(map(counting, working.history))


def test_a_gitops_controller_answers_only_for_its_own_statuses():
    story = Story(image="registry.example/fluxcd/kustomize-controller:v1")
    assert keep_logging(story, refused("services", "")).findings == ()
    assert keep_logging(story, refused()).status == "failing"


def test_a_queue_that_is_refused_only_some_objects_is_degraded(working):
    working.denied.add("widgets/status")
    subject = working.run(60, lambda: (working.pod.log(refused()), working.pod.queue(adds=2, success=1, error=1)))
    assert subject.status == "degraded"


@pytest.mark.parametrize("pause", [90, 120])
def test_slow_refusals_stay_reported_for_as_long_as_they_go_on(working, pause):
    statuses = []
    for _ in range(10):
        keep_logging(working, refused(), 5)
        statuses.append(working.run(pause - 5).status)
    assert statuses == ["healthy"] * 2 + ["failing"] * 8


@pytest.mark.parametrize("end", ["granted", "no object is left"])
def test_refused_results_stay_critical_for_as_long_as_they_are_owed(working, end):
    keep_logging(working, refused())
    assert working.run(3600, lambda: working.pod.queue(adds=2, success=1, error=1), step=20).status == "failing"
    working.denied.clear() if end == "granted" else working.remove("first")
    assert "writes-refused" not in counting(working.run(5))


def test_a_status_that_it_may_write_nowhere_is_refused_whatever_else_succeeds(working):
    evidence = working.evidence
    working.evidence = lambda: replace(seen := evidence(), controllers=(replace(seen.controllers[0], may_own=()),))
    working.denied.add("widgets/status")
    working.lacks = [Lack(Right("update", "example.test", "widgets/status"), False, working.now)]
    subject = working.run(60, lambda: (working.pod.log(refused()), working.pod.queue(adds=2, success=1, error=1)))
    assert subject.status == "failing"


@pytest.mark.parametrize(
    ("result", "has_tried", "status"),
    [("success", False, "degraded"), ("success", True, "failing"), ("error", False, "failing"), ("", False, "failing")],
)
def test_a_lost_right_to_write_statuses_is_a_warning_while_changes_need_none(result, has_tried, status):
    story = operator(widgets=2)
    evidence = story.evidence
    story.evidence = lambda: replace(seen := evidence(), controllers=(replace(seen.controllers[0], may_own=()),))
    story.lacks = [Lack(Right("update", "example.test", "widgets/status"), has_tried, story.now)]

    def edit():
        if result:
            story.put("ops/w0", ready(), {"at": story.now})
            story.pod.queue(adds=1, **{result: 1})

    assert story.run(60, edit).status == status


@pytest.mark.parametrize("recurs", [False, True])
def test_other_refusals_do_not_hide_that_the_right_to_write_statuses_is_lost(recurs):
    story = operator(widgets=2)
    evidence = story.evidence
    story.evidence = lambda: replace(seen := evidence(), controllers=(replace(seen.controllers[0], may_own=()),))
    story.lacks = [Lack(Right("update", "example.test", "widgets/status"), True, story.now)]
    story.denied.add("jobs")
    for _ in range(10):
        story.pod.log(line := refused("jobs", "batch"))
    assert story.run(60, lambda: recurs and story.pod.log(line)).status == "failing"
