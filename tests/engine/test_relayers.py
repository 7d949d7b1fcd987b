"""A controller that applies its users' manifests, may do anything, and names no queue for its kind, as Argo CD does."""

import pytest
from msgspec.structs import replace

from lab.story import Story
from probes.config import Config
from tests.engine import lines
from tests.engine.test_objects import is_quiet, ready
from tests.engine.test_population import EXPIRED, GADGETS, Gadgets, failed

APPS = [f"ops/app-{number}" for number in range(10)]
OWNS = {"owns": ["widgets.example.test"]}


def work(story, queue, passes=1):
    for series in ("adds_total", "work_duration_seconds_count"):
        story.pod.counters[f'workqueue_{series}{{name="{queue}"}}'] += passes


def relayer(**profile):
    story = Story(Config.model_validate({"controllers": [{"match": {}, "main_queues": ["refresh"], **profile}]}))
    story.pod.log(lines.SYNCED)
    for name in APPS:
        story.put(name, ready())
    work(story, "refresh", len(APPS))
    work(story, "projects")
    story.run(700, step=100)
    return story


@pytest.mark.parametrize(
    ("profile", "may_own_anything", "watches", "is_its_own"),
    [({}, False, (), True), ({}, True, (), False), ({}, True, (GADGETS,), True), (OWNS, True, (GADGETS,), False)],
)
def test_one_that_may_do_anything_owns_no_kind_for_having_missed_it(profile, may_own_anything, watches, is_its_own):
    story = relayer(**profile)
    Gadgets(story).put("a/first")
    evidence, rights = story.evidence, {"watches": watches, "may_own_anything": may_own_anything}
    story.evidence = lambda: replace(seen := evidence(), controllers=(replace(seen.controllers[0], **rights),))
    story.pod.log(lines.zap("info", "Stop watching: Gadget.example.test not found"))
    assert (GADGETS in story.run(60).owns) == is_its_own


@pytest.mark.parametrize(("hit", "pages_after"), [(10, 120), (7, 300)])
def test_where_no_error_is_counted_the_objects_that_a_fault_may_spare_get_their_turn(hit, pages_after):
    story = relayer(relays_errors=True)
    for name in APPS[:hit]:
        story.put(name, failed(EXPIRED))
    story.run(pages_after - 10, step=10)
    assert is_quiet(story)
    assert story.run(10, step=10).status == "failing"


def edit(story, size, is_answered=False):
    story.put(APPS[0], ready(size=size - 1), {"size": size}, generation=size + 1)
    if is_answered:
        story.put(APPS[0], ready(size=size), {"size": size}, generation=size + 1)


@pytest.mark.parametrize(("queue", "is_waiting"), [("refresh", False), ("projects", True)])
def test_only_a_main_queue_answers_an_edit(queue, is_waiting):
    story = relayer()
    story.put(APPS[0], ready(), {"size": 1}, generation=2)
    work(story, queue)
    assert (story.run(60).status == "unverified") == is_waiting


def after_answered_edits(earlier):
    story = relayer()
    story.put(APPS[0], ready(size=0))
    for size in range(1, earlier + 1):
        edit(story, size, is_answered=True)
        work(story, "refresh")
        story.run(20)
    return story


@pytest.mark.parametrize(("earlier", "edited", "status"), [(3, 2, "unverified"), (3, 1, "healthy"), (1, 2, "healthy")])
def test_adds_do_not_vouch_for_two_edits_with_no_status_where_each_so_far_got_one(earlier, edited, status):
    story = after_answered_edits(earlier)
    for name in APPS[1 : 1 + edited]:
        story.put(name, ready(), {"size": 1}, generation=2)
    work(story, "refresh", 20)
    assert (story.run(60).status, is_quiet(story)) == (status, True)


@pytest.mark.parametrize(("earlier", "status"), [(3, "failing"), (1, "unverified")])
def test_such_an_edit_is_owed_while_its_requests_fail(earlier, status):
    story = after_answered_edits(earlier)
    edit(story, earlier + 1)
    work(story, "refresh")
    story.run(5)
    refused = lines.REFUSED.replace("apis/example.test/v1/widgets", "api/v1/events")
    assert story.run(60, lambda: story.pod.log(lines.zap("error", "No audit", error=refused))).status == status


def test_a_reconcile_that_does_not_return_leads_with_the_error_that_it_keeps_logging():
    story = relayer()

    def retry():
        story.pod.counters['workqueue_longest_running_processor_seconds{name="refresh"}'] += 20
        story.pod.log(lines.zap("warning", "Cannot patch", error="a change freeze is in force"))

    subject = story.run(700, retry, step=20)
    assert (subject.reason, subject.summary.startswith("Cannot patch: a change freeze")) == ("reconcile-hung", True)
