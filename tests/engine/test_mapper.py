from lab.story import Story
from tests.engine import lines
from tests.engine.conftest import counting, never_alarmed


def fail(story):
    story.pod.log(lines.failed_reconcile(lines.NO_MATCH))
    story.pod.queue(adds=1, error=1)


def go_stale(story):
    story.run(30, lambda: fail(story))
    story.installed["Gadget"] = story.now
    return story.run(30, lambda: fail(story))


def test_while_the_crd_is_missing_a_restart_is_useless(working):
    subject = working.run(400, lambda: fail(working))
    assert (subject.status, subject.restart) == ("degraded", "useless")
    assert counting(subject) == {"reconcile-failing", "kind-missing"}


def test_failing_after_the_crd_arrived_is_cured_by_a_restart(working):
    subject = go_stale(working)
    assert (subject.status, subject.restart, counting(subject)) == ("failing", "helps", {"mapper-stale"})
    assert working.run(900).restart == "helps"  # reconciles back off for a long time


def test_a_new_container_never_inherits_the_advice(working):
    go_stale(working)
    working.pod.crash()
    working.pod.start()
    before = len(working.history)
    working.run(400, lambda: fail(working))
    assert all(subject.restart != "helps" for subject in working.history[before:])


def test_a_mapper_that_looks_again_is_left_alone(working):
    working.run(30, lambda: fail(working))
    working.installed["Gadget"] = working.now
    working.run(60)
    working.pod.queue(adds=1, success=1)
    assert working.run(600).status == "healthy"
    assert never_alarmed(working)


def test_a_gitops_controller_only_passes_on_its_tenants_errors():
    story = Story(image="registry.example/fluxcd/kustomize-controller:v1")
    story.pod.queue(adds=1, success=1)
    go_stale(story)
    assert story.run(600, lambda: fail(story)).status == "healthy"


def test_one_late_error_from_a_source_that_then_started_is_no_stale_mapper(working):
    working.installed["Gadget"] = working.now
    working.run(5)
    working.pod.log(
        lines.zap("error", "if kind is a CRD, it should be installed before calling Start", error=lines.NO_MATCH)
    )
    working.run(600)
    assert never_alarmed(working)
