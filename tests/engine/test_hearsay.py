"""Errors that may be about something else: they name no object, or no reconcile needs what was refused."""

import pytest

from tests.engine import lines
from tests.engine.conftest import counting
from tests.engine.test_objects import is_quiet, ready
from tests.engine.test_population import Gadgets, failed
from tests.engine.test_thresholds import settled

UNNAMED = lines.zap("error", "cannot handle it", error="the template is invalid")


def refusal(resource, group, level="error", **fields):
    user = "system:serviceaccount:ops:operator"
    error = f'{resource}.{group} is forbidden: User "{user}" cannot create resource "{resource}" in API group "{group}"'
    return lines.zap(level, "request failed", error=f"{error} at the cluster scope", **fields)


REVIEWS = ("tokenreviews", "authentication.k8s.io")
NO_REVIEW = refusal(*REVIEWS)


@pytest.mark.parametrize(("before", "status"), [(0, "healthy"), (60, "unverified")])
def test_an_error_that_names_no_object_explains_a_wait_only_if_it_began_with_it(before, status):
    story = settled("a/one", "a/two", "a/three", metrics=False)
    story.run(before, lambda: story.pod.log(UNNAMED))
    story.put("a/new")
    story.run(20, lambda: story.pod.log(UNNAMED))
    story.put("a/one", ready(size=2))
    assert story.run(200, lambda: story.pod.log(UNNAMED)).status == status
    assert is_quiet(story)


def test_one_tenants_error_is_not_pinned_on_an_edit_of_another_kind():
    story = settled("a/one")
    gadgets = Gadgets(story)
    story.put("a/one", ready(), {"size": 2})
    gadgets.put("b/bad", failed("the template is invalid"))
    story.run(5, lambda: story.pod.queue(adds=1, success=1))
    story.run(400, lambda: story.pod.log(UNNAMED))
    assert is_quiet(story)


@pytest.mark.parametrize(("adds", "status"), [(0, "failing"), (1, "unverified")])
def test_an_uncounted_error_does_not_hide_that_a_change_never_reached_the_queue(adds, status):
    story = settled("a/one", "a/two", "a/three")
    story.now += 1
    story.put("a/new")
    story.run(5, lambda: story.pod.queue(adds=adds, success=adds))
    assert story.run(130, lambda: story.pod.log(UNNAMED)).status == status


@pytest.mark.parametrize(("after", "status"), [(5, "healthy"), (60, "unverified")])
def test_nor_is_a_timers_pass_with_an_error_an_attempt_at_an_older_change(after, status):
    story = settled("a/one", "a/two", "a/three")
    story.now += 1
    story.put("a/new")
    story.run(after)
    story.pod.log(UNNAMED)
    story.run(5, lambda: story.pod.queue(adds=1, success=1))
    story.put("a/one", ready(size=2))
    story.run(5, lambda: story.pod.queue(adds=1, success=1))
    assert story.run(130).status == status


@pytest.mark.parametrize(
    ("line", "errors"),
    [
        (lines.zap("error", "http: TLS handshake error from 10.0.0.1:41606: EOF"), []),
        ('level=error msg="the bucket is gone" error="<nil>"', ["the bucket is gone"]),
        ('level=error msg=failed error="access denied" error.file="a.go:15" error.function=a.Sync', ["access denied"]),
        ('{"log.level":"error","message":"failed","error":"no key","error.stack_trace":"a.Sync"}', ["no key"]),
    ],
)
def test_a_failure_is_told_in_the_words_that_say_what_failed(story, line, errors):
    story.pod.log(line)
    assert [each.text for each in story.pod.reader.digest(story.now).failed_objects] == errors


@pytest.mark.parametrize(
    ("tenants_error", "head_start", "status"),
    [
        ("cannot create its Deployment: the template is invalid", 0, "healthy"),
        ("cannot create its Deployment: the template is invalid", 20, "unverified"),
        ("its bucket does not exist", 0, "unverified"),
    ],
)
def test_an_error_that_is_logged_again_with_an_objects_name_is_that_objects(tenants_error, head_start, status):
    story = settled("a/one", "a/two", "a/three", "b/bad", metrics=False)
    named = lines.zap("error", "Reconciler error", namespace="b", name="bad", error=tenants_error)
    story.run(head_start, lambda: story.pod.log(named))
    assert story.run(60, lambda: (story.pod.log(UNNAMED), story.pod.log(named))).status == status


def test_and_is_no_tenants_if_several_quote_it_in_their_own_words():
    story = settled("a/one", "a/two", "a/three", "b/four", "c/five", metrics=False)

    def fail():
        story.pod.log(UNNAMED)
        for tenant, step in [("b", "create user"), ("c", "drop schema")]:
            error = f"{step}: the template is invalid"
            story.pod.log(lines.zap("error", "Reconciler error", namespace=tenant, name="db", error=error))

    assert story.run(60, fail).status == "unverified"


@pytest.mark.parametrize(("fields", "text"), [("", "the template is invalid"), (',"msg":"no quota"', "no quota")])
def test_a_line_that_only_names_an_object_tells_of_the_error_before_it(story, fields, text):
    story.pod.log(UNNAMED)
    story.pod.log(f'{{"level":"error","name":"a/shop"{fields}}}')
    assert story.pod.reader.digest(story.now).failed_objects[-1].text == text


def test_a_token_that_it_cannot_review_explains_no_wait():
    story = settled("a/one", "a/two", "a/three", metrics=False)
    story.put("a/new")
    assert counting(story.run(130, lambda: story.pod.log(NO_REVIEW))) == {"objects-unattended"}


@pytest.mark.parametrize(
    ("line", "checks"),
    [
        (NO_REVIEW, set()),
        (refusal("jobs", "batch"), {"writes-refused"}),
        (refusal(*REVIEWS, controller="widget", reconcileID="1f"), {"writes-refused"}),
    ],
)
def test_nor_is_it_a_write_that_the_controller_needs(working, line, checks):
    working.denied |= {"tokenreviews", "jobs"}
    assert counting(working.run(120, lambda: working.pod.log(line))) - {"forbidden"} == checks


@pytest.mark.parametrize(("level", "is_named"), [("error", False), ("fatal", True)])
def test_nor_why_it_crashed(story, level, is_named):
    story.denied.add("tokenreviews")
    for _ in range(3):
        story.pod.start()
        story.run(30, lambda: story.pod.log(refusal(*REVIEWS, level)))
        story.pod.crash()
        subject = story.run(20)
    assert (subject.status, "tokenreviews" in subject.summary) == ("failing", is_named)


def test_a_container_that_is_on_its_way_up_gives_an_outage_no_new_cause(story):
    story.denied.add("jobs")
    story.pod.crash()
    assert story.run(30).status == "failing"
    story.pod.start()
    story.pod.ready = False
    assert counting(story.run(15, lambda: story.pod.log(refusal("jobs", "batch")))) == {"workload-down"}


@pytest.mark.parametrize(
    ("tenants", "metrics", "works", "status"),
    [
        ("ab", False, False, "unverified"),
        ("ab", False, True, "healthy"),
        ("ab", True, False, "healthy"),
        ("a", False, False, "healthy"),
    ],
)
def test_one_that_relays_errors_may_be_speaking_of_its_own_credentials(tenants, metrics, works, status):
    story = settled("a/one", metrics=metrics, relays_errors=True)

    def is_rejected():
        for tenant in tenants:
            story.pod.log(lines.zap("error", "cannot update", namespace=tenant, name="lb", error="Unauthorized"))

    story.run(30, is_rejected)
    if works:
        story.put("a/one", ready(size=2))
    assert story.run(60, is_rejected).status == status
    assert is_quiet(story)
