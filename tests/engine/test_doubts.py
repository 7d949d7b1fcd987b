"""Doubt is never green, and design is never a fault."""

import pytest
from msgspec.structs import replace

from lab.story import Actor, Story, stamp
from probes.config import Config
from probes.evidence import Reading
from probes.kube.objects import Phase
from probes.model import Proof
from tests.engine import lines
from tests.engine.conftest import counting, never_alarmed
from tests.engine.test_objects import delete, fail, is_quiet, operator, ready


def failed(text="ApplyFailed: the server said no", **more):
    reason, _, message = text.partition(": ")
    return {"conditions": [{"type": "Ready", "status": "False", "reason": reason, "message": message}], **more}


def work_on(story, queue):
    story.pod.counters[f'controller_runtime_reconcile_total{{controller="{queue}",result="success"}}'] += 1


def test_a_status_that_records_a_failure_is_no_work():
    story = operator()
    subject = story.run(60, lambda: (story.put("ops/w0", failed(at=story.now)), story.pod.queue(adds=1, poll=1)))
    assert (subject.status, "ApplyFailed: the server said no" in subject.summary) == ("unverified", True)


@pytest.mark.parametrize(
    ("result", "status"), [("requeue", "unverified"), ("poll", "unverified"), ("success", "healthy")]
)
def test_a_pass_that_only_asks_for_another_does_not_answer_an_edit(result, status):
    story = operator()
    story.put("ops/w0", ready(), {"size": 2})
    assert (story.run(600, lambda: story.pod.queue(adds=1, **{result: 1})).status, is_quiet(story)) == (status, True)


@pytest.mark.parametrize(("stops", "status"), [(True, "unverified"), (False, "healthy")])
def test_one_queues_work_does_not_vouch_for_another(stops, status):
    story = operator()
    story.run(900, lambda: (story.pod.queue(adds=1, poll=1), work_on(story, "gadget")), step=20)
    subject = story.run(7200, lambda: (story.pod.queue(poll=not stops), work_on(story, "gadget")), step=30)
    assert (subject.status, "widget" in subject.summary) == (status, stops)


def test_nor_for_a_kind_that_cannot_be_read(story):
    unread = Reading(source="objects", key="widgets.example.test", observed_at=None, max_age=0)
    story.more = {"progress": {}, "readings": (unread,)}
    story.run(10, lambda: story.pod.queue(adds=1, success=1))
    seen = [story.run(seconds, lambda: work_on(story, "gadget"), step=30).reason for seconds in (1770, 60)]
    assert seen == ["witnessed", "kind-unproven"]


@pytest.mark.parametrize("queue", ["certificate-renewal", "cabundle"])
def test_a_main_queue_with_a_name_like_a_side_jobs_is_judged(working, queue):
    working.pod.counters.update({f'workqueue_depth{{name="{queue}"}}': 2})
    age = f'workqueue_longest_running_processor_seconds{{name="{queue}"}}'
    assert counting(working.run(610, lambda: working.pod.counters.update({age: 10}), step=10)) == {"reconcile-hung"}


def test_a_backlog_behind_a_hung_worker_does_not_make_a_restart_useless(working):
    working.pod.queue(active=1, depth=500)
    verdicts = [working.run(seconds, lambda: working.pod.queue(longest=10), step=10).restart for seconds in (400, 300)]
    assert verdicts == ["unknown", "unknown"]


@pytest.mark.parametrize(("writer", "owner"), [("shop-controller", "shop-controller"), ("controller", None)])
def test_a_word_that_any_program_has_gives_no_claim(story, writer, owner):
    story.put("ops/first", ready(), managedFields=[{"manager": writer, "subresource": "status"}])
    (seen,) = story.evidence().controllers
    named = (replace(seen.workload.metadata, name=name) for name in ("shop-controller", "backup-controller"))
    story.more["controllers"] = tuple(replace(seen, workload=replace(seen.workload, metadata=each)) for each in named)
    assert [subject.name for subject in story.judge().subjects if subject.owns] == [owner] * bool(owner)


def test_it_keeps_its_kind_when_its_rights_are_taken_away():
    story = operator(metrics=False)
    evidence = story.evidence
    story.evidence = lambda: replace(
        evidence(), controllers=(replace(evidence().controllers[0], may_own=(), watches=()),)
    )
    story.put("ops/new")
    assert counting(story.run(130)) == {"objects-unattended"}


@pytest.mark.parametrize("is_readable", [True, False])
def test_one_tenants_bad_object_among_settled_ones_is_not_the_queues_fault(is_readable):
    story = operator(widgets=5)
    story.put("tenant/issuer", failed('ErrGetKeyPair: secret "ca" not found'))
    story.more = {} if is_readable else {"progress": {}}
    subject = story.run(900, lambda: fail(story, "issuer"), step=10)
    assert (subject.status, is_quiet(story)) == ("healthy", True)


@pytest.mark.parametrize(
    ("series", "checks"), [("admissions_total", set()), ('admissions_total{controller="a"}', {"hot-loop"})]
)
def test_a_counter_of_requests_is_no_hot_loop(series, checks):
    story = operator(metrics=False, work_counter="admissions_total")
    assert counting(story.run(400, lambda: story.pod.counters.update({series: 600}), step=10)) == checks


def test_polling_many_objects_is_no_hot_loop():
    story = operator(widgets=700)
    assert story.run(400, lambda: story.pod.queue(adds=600, poll=600), step=10).status == "healthy"


@pytest.mark.parametrize(("held_for", "checks"), [(0, set()), (600, {"leader-missing"})])
def test_a_lease_that_was_taken_for_one_job_is_no_election(story, held_for, checks):
    story.elect(story.pod)
    story.now += held_for
    story.renewing = False
    assert counting(story.run(200)) == checks


@pytest.mark.parametrize(("seconds", "checks"), [(110, set()), (140, {"workload-down", "dependency-missing"})])
def test_a_pod_may_wait_out_the_grace_for_a_secret(story, seconds, checks):
    story.pod.running = False
    (seen,) = story.evidence().controllers
    seen.pods[0].pod.status.container_statuses[0].state.waiting = Phase("CreateContainerConfigError")
    waiting = replace(seen.pods[0], missing={"secret/tls": Proof("pod", story.now, 'secret "tls" not found')})
    story.more["controllers"] = (replace(seen, pods=(waiting,)),)
    assert counting(story.run(seconds)) == checks


@pytest.mark.parametrize(("result", "severity"), [("poll", "info"), ("error", "warning")])
def test_a_deletion_that_its_controller_keeps_tending_pages_nobody(result, severity):
    story = operator()
    delete(story)
    findings = story.run(700, lambda: story.pod.queue(adds=1, **{result: 1}), step=10).findings
    assert [found.severity for found in findings if found.check == "deletion-stuck"] == [severity]


def test_a_guessed_period_is_learned_again_by_each_container():
    guess = {"resource": "widgets.example.test", "at": "status.at", "default_every": "3m", "only_if_seen": True}
    story = operator(deadlines=[guess])

    def refresh():
        story.put("ops/w0", ready(at=stamp(story.now)))

    story.run(1080, refresh, step=180)
    story.pod.start()
    for _ in range(3):
        refresh()
        story.run(3600, step=100)
    assert is_quiet(story)


def test_a_source_that_is_lost_is_a_doubt_and_one_that_was_never_read_is_a_gap():
    lost, denied = Story(Config()), Story(Config())
    denied.pod.log_readable = False
    for story in (lost, denied):
        story.run(60, lambda story=story: story.pod.queue(adds=1, success=1))
        story.pod.log_age = 600
    assert [story.run(5).reason for story in (lost, denied)] == ["source-lost", "witnessed"]


def test_a_standby_gives_no_doubt_of_its_own(working):
    working.pods.append(standby := Actor(working, "operator-b"))
    standby.log(lines.STANDING_BY)
    standby.queue(adds=9, depth=9)
    standby.log_age = 600
    assert (working.run(300).status, never_alarmed(working)) == ("healthy", True)


def test_items_that_one_sample_catches_on_their_way_to_a_worker_are_no_stall(working):
    working.pod.queue(adds=4, depth=4)
    assert [working.run(5).reason for _ in range(2)] == ["witnessed", "queue-stuck"]


@pytest.mark.parametrize(
    ("namespace", "successes", "status"), [("", 0, "unverified"), ("", 1, "healthy"), ("team", 0, "healthy")]
)
def test_a_queue_that_has_only_ever_failed_is_a_doubt_unless_for_a_tenants_object(namespace, successes, status):
    story = operator(metrics=False)
    for name in ("a/one", "b/two"):
        story.put(name, ready())
    story.pod.queue(adds=successes, success=successes)
    story.run(10)

    def fail_beside_other_work():
        story.pod.queue(adds=1, error=1)
        story.pod.counters['controller_runtime_reconcile_total{controller="gadget",result="success"}'] += 1
        fields = {"controller": "widget", "namespace": namespace, "name": "rules", "reconcileID": "1f"}
        story.pod.log(lines.zap("error", "Reconciler error", error="no such template", **fields))

    assert story.run(600, fail_beside_other_work, step=60).status == status
    assert never_alarmed(story)
