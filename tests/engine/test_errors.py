"""Errors that no rule knows: how they are grouped, and when they count."""

import random
from collections import Counter
from itertools import count
from string import ascii_lowercase

import pytest

from lab.story import Story
from probes.parse.logs.digest import LogReader
from probes.parse.logs.line import parse_line
from probes.parse.logs.mentions import object_in
from probes.parse.logs.recurring import MOST_GROUPS, MOST_TEMPLATES
from probes.wire import subject_json
from tests.engine import lines
from tests.engine.conftest import counting, warn

EXPIRED = "ExpiredToken: the security token is expired, request id 4f{}"


def groups_in(*texts):
    reader = LogReader()
    for number, text in enumerate(texts):
        reader.feed(text, number)
    return reader.digest(len(texts)).recurring


def script():
    """With no Lease, metrics or objects."""
    story = Story()
    story.installed.clear()
    story.more["progress"] = {}
    return story


def edit_three(story):
    for name in ("first", "second", "third"):
        story.widget(3, 2, name)


def failed(name, error):
    namespace, _, name = name.partition("/")
    return lines.zap("error", "Reconciler error", controller="widget", namespace=namespace, name=name, error=error)


@pytest.mark.parametrize(
    ("line", "template"),
    [
        ("403 Forbidden", "403 Forbidden"),
        ("2027-01-15 08:00:0# GET https://dns.example/zones/#: 403 Forbidden", "GET *: 403 Forbidden"),
        ("E0115 08:00:0#.000000       1 aws.go:1#] ExpiredToken for role-#", "ExpiredToken for *"),
        (
            'E0115 08:00:00.000000  1 a.go:1] "Sync failed" err="quota of 1# used" pod="a/b#"',
            "Sync failed: quota of * used",
        ),
        ('time="08:00:0#" level=error msg="Rate exceeded, retry in #s"', "Rate exceeded, retry in *"),
        ('2027-01-15T08:00:0#Z\tERROR\tReconciler error\t{"error": "no zone \\"z#\\""}', "Reconciler error: no zone *"),
        (lines.zap("error", "Observed a panic", panic="nil map", reconcileID="#"), "Observed a panic: nil map"),
        (lines.zap("warn", "could not reach 10.0.0.#:53"), "could not reach *"),
        ("KeyError: 'zone#'", "KeyError: *"),
    ],
)
def test_repeats_are_one_group_whatever_varies(line, template):
    (group,) = groups_in(*(line.replace("#", str(number)) for number in range(5)))
    assert (group.template, group.count, group.first_at, group.last_at) == (template, 5, 0, 4)


def test_names_do_not_part_a_group_and_causes_do():
    names = ["a/alpha", "b/beta", "c/gamma"]
    found = groups_in(*(failed(name, f"{name[2:]}: status {code}") for name in names for code in (403, 429)))
    assert {each.template for each in found} == {f"Reconciler error: *: status {code}" for code in (403, 429)}


@pytest.mark.parametrize(
    "line",
    [
        "synced 12 records, 0 errors",
        "done: updated=3 failed=0 err=<nil>",
        "polling error-pages with timeout 30s",
        "\t/usr/local/go/src/runtime/panic.go:770 +0x132",
        "http: TLS handshake error from 10.0.0.1:4242: EOF",
        '10.0.0.1 - - "GET /metrics HTTP/1.1" 403 Forbidden',
        "W0115 08:00:00.000000 1 reflector.go:4] watch of *v1.Pod ended with: an error on the server",
        "W0115 08:00:00.000000 1 warnings.go:70] v1 Endpoints is deprecated; it starts to go in v1.33",
        lines.failed_reconcile("Operation cannot be fulfilled: the object has been modified"),
        lines.zap("info", "Cleaned up failed jobs"),
        lines.zap("debug", "cache miss", error="not found"),
    ],
)
def test_harmless_lines_are_no_errors(line):
    assert not groups_in(*[line] * 10)


def test_endless_variety_is_bounded_and_pushes_out_no_error_that_recurs():
    reader, chance = LogReader(), random.Random(1)
    for number in range(1500):
        if number < 3 or not number % 500:
            reader.feed("403 Forbidden", number / 100)
        line = f"ERROR {''.join(chance.choices(ascii_lowercase, k=9))}"
        for _ in range(3 if number < 30 else 1):
            reader.feed(line, number / 100)
    found = reader.digest(15).recurring
    assert (found[0].example, found[0].count, len(found)) == ("403 Forbidden", 5, MOST_GROUPS)
    assert len(reader._recurring._tallies) == MOST_TEMPLATES


def test_neither_example_nor_template_holds_a_secret():
    (group,) = groups_in(*["ERROR login failed with password=swordfish"] * 3)
    assert "login failed" in group.example and "swordfish" not in repr(group)


def test_a_script_that_only_logs_an_error_is_degraded_until_it_stops():
    story = script()
    assert story.run(280, lambda: story.pod.log("403 Forbidden"), step=2).status == "unverified"
    subject = story.run(30, lambda: story.pod.log("403 Forbidden"), step=2)
    assert (subject.status, counting(subject)) == ("degraded", {"errors-recurring"})
    assert subject.summary.startswith("403 Forbidden.") and subject.restart == "unknown"
    vital = subject_json(subject)["vitals"]["errors"]
    assert vital["level"] == "bad" and vital["groups"][0]["per_minute"] == pytest.approx(30, rel=0.05)
    subject = story.run(80)
    assert (subject.status, subject.vitals["errors"].level) == ("unverified", "ok")


def test_the_lines_of_one_failure_count_together_and_the_fullest_leads():
    story, why = script(), "ERROR the batch was rejected because two records conflict"
    said = ["ERROR failure in the zone", why, *["wants to create a record"] * 6]
    subject = story.run(400, lambda: [story.pod.log(line) for line in said], step=50)
    assert (subject.status, subject.summary.startswith("the batch was rejected")) == ("degraded", True)


@pytest.mark.parametrize(
    ("seconds", "step", "said"),
    [
        (200, 5, ["403 Forbidden"]),
        (1200, 120, ["403 Forbidden"]),
        (600, 10, ["403 Forbidden", *["record is up to date"] * 9]),
        (600, 10, [failed("a/one", "no such zone")]),
        (600, 10, [lines.zap("warn", "could not reach the mirror")]),
    ],
    ids=["brief", "now and then", "among successes", "one tenant's", "a warning"],
)
def test_a_script_whose_errors_do_not_stop_it_pages_nobody(seconds, step, said):
    story = script()
    subject = story.run(seconds, lambda: [story.pod.log(line) for line in said], step=step)
    assert subject.vitals["errors"].level == "noted"
    story.run(400, step=20)
    assert not any(counting(each) for each in story.history)


@pytest.mark.parametrize("line", [failed("a/one", "no such zone"), "ERROR telemetry upload failed"])
def test_an_error_on_a_working_controller_is_shown_and_pages_nobody(working, line):
    subject = working.run(400, lambda: (working.pod.log(line), working.pod.queue(adds=2, success=1, error=1)), step=10)
    assert subject.status == "healthy" and subject.vitals["errors"].level == "noted"
    assert [(each.check, each.severity, each.pending) for each in subject.findings] == [
        ("errors-recurring", "info", False)
    ]


@pytest.mark.parametrize(
    ("before", "during", "status"),
    [
        ({"success": 1}, {"requeue": 1}, "degraded"),
        ({"success": 1}, {"requeue": 1, "success": 1}, "healthy"),
        ({"requeue": 1}, {"requeue": 1}, "unverified"),
        ({"success": 1}, {}, "unverified"),
    ],
)
def test_an_error_that_has_come_with_nothing_but_retries_counts(before, during, status):
    story = script()

    def fail():
        story.pod.log(lines.zap("error", "Cannot push the configuration", error="status code 400"))
        story.pod.queue(adds=1, **during)

    story.run(200, lambda: story.pod.queue(adds=1, **before), step=10)
    subject = story.run(400, fail, step=10)
    assert (subject.status, "no effect" in subject.findings[0].summary) == (status, status == "healthy")


def test_objects_that_wait_lead_with_the_error(working):
    numbers = count()

    def swallow():
        working.pod.log(lines.zap("error", "Cannot list zones", error=EXPIRED.format(next(numbers))))
        working.pod.queue(adds=1, poll=1)

    working.run(30, swallow, step=10)
    edit_three(working)
    subject = working.run(330, swallow, step=10)
    assert "errors-recurring" in counting(subject) and subject.vitals["errors"].level == "bad"
    for summary in (subject.summary, working.report.incidents[0].summary):
        assert summary.startswith("Cannot list zones: ExpiredToken") and summary.count("ExpiredToken") == 1


def test_an_error_beside_which_work_succeeded_is_not_blamed(working):
    def background():
        working.pod.log("ERROR telemetry upload failed")

    working.run(100, background, step=10)
    working.widget(2, 1)
    working.widget(2, 2, answered=True)
    working.run(100, background, step=10)
    edit_three(working)
    subject = working.run(330, lambda: (background(), working.pod.queue(adds=1, poll=1)), step=10)
    assert counting(subject) and "errors-recurring" not in counting(subject) and "telemetry" not in subject.summary


def test_failing_reconciles_lead_with_a_recovered_panic_once(working):
    def panic():
        working.pod.log(lines.failed_reconcile("panic: assignment to entry in nil map [recovered]"))
        working.pod.queue(adds=1, error=1)

    subject = working.run(330, panic, step=10)
    assert counting(subject) == {"reconcile-failing"}
    assert subject.summary.startswith("panic: assignment") and subject.summary.count("nil map") == 1


def test_error_counters_show_where_the_log_cannot_be_read(working):
    working.pod.log_readable = False
    assert working.run(10).vitals["errors"].level == "unreadable"
    vital = working.run(20, lambda: working.pod.queue(adds=2, success=1, error=1)).vitals["errors"]
    assert (vital.level, vital.source, vital.figures) == ("noted", "metrics", {"failed_reconciles": 4})


WAITED = (
    "I0115 08:00:00.0 1 request.go:668] Waited for 2s due to client-side throttling, request: GET:https://10.0.0.1:443"
)


@pytest.mark.parametrize(
    ("line", "seconds"),
    [
        ("I0115 08:00:00.0 1 request.go:655] Throttling request took 1.5s, request: GET:https://10.0.0.1/api", 1.5),
        ("I0115 08:00:00.0 1 request.go:697] Waited for 1m8.5s due to client-side throttling, not priority", 68.5),
        (
            'I0115 08:00:00.0 1 request.go:752] "Waited before sending request" delay="8s" reason="client-side throttling"',
            8,
        ),
        (lines.zap("info", "Waited before sending request", delay="2.5s", reason="client-side throttling"), 2.5),
        ("I0115 08:00:00.0 1 request.go:629] Waited for 195.5ms due to client-side throttling, not priority", None),
        (f"{WAITED}/apis/batch/v1?timeout=32s", None),
        (f"{WAITED}/api/v1?timeout=32s", None),
        (f"{WAITED}/apis/batch/v1/jobs?timeout=32s", 2),
        (f"{WAITED}/api/v1/volumes?timeout=32s", 2),
    ],
)
def test_steady_throttling_in_the_log_is_a_warning_and_a_burst_is_not(working, line, seconds):
    working.run(60, lambda: working.pod.log(line), step=10)
    assert not counting(working.run(300, step=20))
    subject = working.run(320, lambda: working.pod.log(line), step=10)
    throttled = working.pod.reader.digest(working.now).throttled
    assert (throttled and throttled.value, counting(subject)) == (seconds, {"throttled"} if seconds else set())


@pytest.mark.parametrize(
    ("reporter", "kind", "more", "is_its_own"),
    [
        ("widget-controller", "Widget", {}, True),
        ("operator", "Service", {}, True),
        ("kyverno-scan", "Widget", {}, False),
        ("widget-controller", "Widget", {"times": 2}, False),
        ("widget-controller", "Widget", {"ago": 900}, False),
    ],
)
def test_warning_events_that_it_keeps_reporting_are_among_its_errors(working, reporter, kind, more, is_its_own):
    warn(working, reporter, {"kind": kind, "namespace": "a", "name": "one"}, "SyncFailed", "one: 3 over quota", **more)
    subject = working.run(5)
    found = [(each.source, each.template) for each in subject.vitals["errors"].groups]
    assert (found, subject.status) == ([("events", "SyncFailed: *: * over quota")] * is_its_own, "healthy")


@pytest.mark.parametrize(
    ("uid", "ago", "harms"), [("operator-a", 10, True), ("operator-a", 450, False), ("another", 10, False)]
)
def test_a_restart_harms_a_pod_that_lives_on_a_deleted_secret(uid, ago, harms):
    story = script()
    story.run(400, lambda: story.pod.log("403 Forbidden"), step=20)
    message = 'MountVolume.SetUp failed for volume "keys" : secret "keys" not found'
    warn(story, "kubelet", {"kind": "Pod", "uid": uid}, "FailedMount", message, ago)
    subject = story.run(5)
    assert (subject.restart == "harms", "the deleted Secret keys" in subject.restart_reason) == (harms, harms)


@pytest.mark.parametrize(("later_by", "status"), [(-10, "degraded"), (10, "degraded"), (60, "unverified")])
def test_retries_belong_to_an_error_only_if_they_began_together(later_by, status):
    story = script()

    def complain():
        story.pod.log(lines.zap("error", "Cannot push the configuration", error="status code 400"))

    def retry():
        story.pod.queue(adds=1, requeue=1)

    story.run(200, lambda: story.pod.queue(adds=1, success=1), step=10)
    story.run(abs(later_by), complain if later_by > 0 else retry, step=10)
    assert story.run(400, lambda: (complain(), retry()), step=10).status == status


@pytest.mark.parametrize(("teams", "checks"), [("ab", set()), ("abcde", {"errors-recurring"})])
def test_retries_are_put_down_to_tenants_as_errors_are(teams, checks):
    story = script()

    def fail():
        for team in teams:
            story.pod.log(lines.zap("error", "Cannot connect", namespace=team, name="db", error="wrong password"))
            story.pod.queue(adds=1, requeue=1)

    story.run(200, lambda: story.pod.queue(adds=1, success=1), step=10)
    story.run(60)
    subject = story.run(400, fail, step=10)
    assert counting(subject) == checks


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("failed to sync AppSetting 'shop/web': the hook failed", "shop/web"),
        ("error syncing StatefulSet shop/db, requeuing", "shop/db"),
        ('could not sync backup "shop/daily": no such volume', "shop/daily"),
        ('failed to sync repository "ghcr.io/acme"', ""),
        ('failed to sync resource "apps/v1"', ""),
        ("failed to sync with example.test/v1", ""),
        ('Post "http://sync-hook.hooks/sync": context deadline exceeded', ""),
        ("no matches for syncsets.example.test/v1", ""),
    ],
)
def test_a_failed_sync_may_give_the_kind_before_the_object(text, name):
    assert object_in(parse_line(f"ERROR {text}")) == name


def test_the_functions_of_a_go_stack_trace_are_no_errors():
    story = script()

    def fail():
        story.pod.log('2027-01-15T08:00:00Z\tERROR\tcontroller\tFailed to update\t{"error": "the status is invalid"}')
        story.pod.log("github.com/go-logr/zapr.(*zapLogger).Error")
        story.pod.log("\t/go/pkg/mod/github.com/go-logr/zapr@v0.1.0/zapr.go:128")

    story.run(30, fail)
    assert ["the status is invalid" in each.example for each in story.pod.reader.digest(story.now).recurring] == [True]


@pytest.mark.parametrize(("fields", "name"), [({"reconcileID": "1f"}, "shop/web"), ({}, "")])
def test_a_reconcile_may_name_its_object_only_under_its_kind(fields, name):
    line = lines.zap("error", "Reconciler error", Widget={"namespace": "shop", "name": "web"}, **fields)
    assert object_in(parse_line(line)) == name


@pytest.mark.parametrize(("retry", "checks"), [("success", False), ("error", True)])
def test_an_error_that_each_new_object_meets_once_does_no_harm(story, retry, checks):
    story.pod.log(lines.SYNCED)
    story.run(10)
    for team in "abc":
        story.put(f"{team}/db", {"phase": "Pending"})
        story.pod.log(failed(f"{team}/db", "its pod does not exist"))
        story.pod.queue(adds=2, **Counter(["error", retry]))
        story.run(200, step=10)
    assert ("errors-recurring" in counting(story.history[-1])) == checks


def test_one_that_shows_no_work_is_not_said_to_have_no_problem_while_a_reconcile_misses_a_secret():
    story = script()
    subject = story.run(400, lambda: story.pod.log(failed("a/db", 'secret "login" not found')), step=100)
    assert (subject.status, "login" in subject.summary) == ("unverified", True)


def test_a_reconciles_error_of_a_known_cause_counts_where_only_the_log_can_be_read():
    story = script()
    said = [failed(f"{team}/web", lines.NO_MATCH) for team in "abc"]
    assert "errors-recurring" in counting(story.run(400, lambda: [story.pod.log(line) for line in said], step=20))
