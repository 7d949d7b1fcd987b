"""Work from before a setback proves nothing, and a restart alone ends no outage."""

import pytest
from msgspec.structs import replace

from lab import manifests as m
from lab.story import Actor, Story, as_object
from probes.config import Config
from probes.evidence import Reading
from probes.kube.extensions import Crd
from tests.engine import lines
from tests.engine.conftest import counting
from tests.engine.test_doubts import failed
from tests.engine.test_objects import ready
from tests.engine.test_thresholds import settled

TOO_MANY = "the server has received too many requests and has asked us to try again later"
NO_LEASE = f'E0115 08:00:00.000000 1 leaderelection.go:461] "Error retrieving lease lock" err={lines.REFUSED!r}'
KOPF_CUT_OFF = (
    "[2027-01-15 08:00:00,029] kopf._cogs.clients.w [ERROR   ] Request attempt #2/9 failed; will retry: "
    "GET https://kubernetes.default.svc/api/v1/namespaces?watch=true -> ClientConnectorError(ConnectionKey("
    "host='kubernetes.default.svc', port=443), ConnectionRefusedError(111, \"Connect call failed\"))"
)


def succeed(story):
    story.pod.queue(adds=1, success=1)


def replace_the_pod(story):
    story.pod = Actor(story, "operator-b")
    story.pods = [story.pod]


@pytest.mark.parametrize(
    "line",
    [
        lines.failed_reconcile("Unauthorized"),
        lines.failed_reconcile(TOO_MANY),
        lines.zap("error", "cannot refresh the token", error="the key has been disabled"),
    ],
)
@pytest.mark.parametrize(("works", "reason"), [(False, "no-work-since"), (True, "witnessed")])
def test_an_error_outdates_the_last_work_until_there_is_more(line, works, reason):
    story = settled()
    story.run(15, lambda: story.pod.log(line))
    assert story.run(15, lambda: works and succeed(story)).reason == reason


def test_an_error_that_work_has_followed_does_not_come_back_as_that_work_ages():
    story, line = settled(), lines.zap("error", "failed to export traces", error="no collector is configured")
    story.run(120, lambda: (story.pod.log(line), succeed(story)), step=30)
    assert story.run(1920, lambda: story.pod.log(line), step=60).status == "healthy"


@pytest.mark.parametrize("error", [lines.REFUSED.replace('widgets"', 'widgets/first/status"'), TOO_MANY])
def test_a_burst_of_refusals_is_forgotten_once_nothing_is_owed(error):
    story = settled()
    for _ in range(5):
        story.pod.log(lines.failed_reconcile(error))
    assert story.run(60).status == "healthy"
    assert not any(counting(each) for each in story.history)


def test_an_old_refusal_does_not_explain_a_new_stall(working):
    working.pod.log(lines.failed_reconcile(TOO_MANY))
    working.run(120)
    working.widget(2, 1)
    assert working.run(150).restart == "helps"


def test_one_tenants_401_from_another_cluster_pages_nobody():
    story = settled("a/one", "b/two")
    story.put("a/new")
    line = lines.zap("error", "Reconciler error", namespace="a", name="new", reconcileID="1f", error="Unauthorized")
    assert not counting(story.run(600, lambda: (story.pod.log(line), story.pod.queue(adds=1, error=1)), step=15))


@pytest.mark.parametrize(("fails_after", "status"), [(False, "degraded"), (True, "failing")])
def test_a_refused_watch_is_critical_once_its_lists_bring_no_success(fails_after, status):
    story = settled("a/one", "b/two", "c/three")
    if not fails_after:
        story.put("a/one", failed())
    story.run(60)
    story.denied.add("widgets")
    line = lines.failed_list(lines.DENIED.format("watch")).replace("failed to list *v1.Widget: ", "")
    story.run(30, lambda: story.pod.log(line), step=15)
    story.put("a/one", failed())
    assert story.run(120, lambda: story.pod.log(line), step=15).status == status


def test_one_tenants_error_outdates_nothing():
    story = settled("a/one", "b/two")
    line = lines.zap("error", "Reconciler error", namespace="a", name="one", error="no such bucket")
    assert story.run(600, lambda: story.pod.log(line)).status == "healthy"


@pytest.mark.parametrize(("objects", "checks"), [(["ops/first"], {"cache-stale", "kind-missing"}), ([], set())])
def test_a_crd_that_is_deleted_without_a_word_stops_it_if_it_had_used_the_kind(story, objects, checks):
    story.pod.log(lines.SYNCED)
    for name in objects:
        story.put(name, ready())
    story.run(200)
    del story.installed["Widget"]
    story.more["progress"] = {}
    assert counting(story.run(40)) == checks
    story.pod.start()
    assert counting(story.run(600)) == checks
    story.installed["Widget"] = story.now
    del story.more["progress"]
    assert not counting(story.run(60))


def test_one_that_works_on_without_a_kind_that_was_emptied_and_deleted_is_healthy():
    story = settled("a/one")
    story.remove("a/one")
    story.run(10)
    del story.installed["Widget"]
    story.more["progress"] = {}
    assert story.run(60, lambda: succeed(story)).status == "healthy"
    replace_the_pod(story)
    story.run(200)
    assert not any(counting(each) for each in story.history)


@pytest.mark.parametrize(("logs", "verdict"), [(False, "helps"), (True, "unknown")])
def test_a_port_that_falls_silent_explains_a_stall_unless_the_process_still_logs(logs, verdict):
    story = settled("ops/first")
    story.put("ops/second")
    story.put("ops/third")
    story.pod.silent_since = story.now
    subject = story.run(150, lambda: logs and story.pod.log(lines.zap("info", "still here")))
    assert (subject.status, subject.restart, "process-hung" in counting(subject)) == ("failing", verdict, not logs)


def test_a_process_that_writes_statuses_is_not_hung():
    story = settled("ops/first")
    for name in "abc":
        story.put(f"ops/{name}")
    story.pod.silent_since = story.now
    subject = story.run(300, lambda: story.put(f"ops/n{story.now:.0f}", ready()), step=10)
    assert counting(subject) == {"objects-unattended"}


def test_a_silent_port_alone_pages_nobody():
    story = settled()
    story.pod.silent_since = story.now
    subject = story.run(900)
    assert (subject.status, subject.findings) == ("unverified", ())


def test_a_watch_that_is_silent_because_the_pod_is_cut_off_is_not_cured_by_a_restart(working):
    working.lease_seconds = 600
    working.run(5)
    working.renewing = False
    working.widget(2, 1)
    subject = working.run(130, lambda: working.pod.log(NO_LEASE))
    assert (subject.restart, counting(subject)) == ("useless", {"cache-stale", "apiserver-unreachable"})


def test_kopf_that_cannot_connect_is_failing(working):
    working.renewing, working.holder = False, None
    assert "apiserver-unreachable" in counting(working.run(30, lambda: working.pod.log(KOPF_CUT_OFF)))


@pytest.mark.parametrize(("is_fixed", "statuses"), [(False, {"failing"}), (True, {"healthy"})])
def test_a_new_pod_ends_an_outage_only_by_working(is_fixed, statuses):
    story = settled("a/one", "b/two")
    for name in ("a/one", "b/two"):
        story.put(name, failed())
    assert story.run(150).status == "failing"
    replace_the_pod(story)
    story.pod.log(lines.SYNCED)
    for name in ("a/one", "b/two"):
        story.put(name, ready(by="b") if is_fixed else {"conditions": [{"type": "Ready", "status": "Unknown"}]})
    story.run(35)
    assert {story.run(5).status for _ in range(10)} == statuses


def test_a_fault_that_changes_its_symptom_is_one_incident_with_no_gap(working):
    del working.installed["Widget"]
    complain = lambda: working.pod.log(lines.failed_list(lines.NOT_FOUND))  # noqa: E731
    working.run(30, complain)
    (incident,) = working.report.incidents
    working.history.clear()
    working.holder = None
    replace_the_pod(working)
    working.run(200, complain)
    assert {(each.status, "kind-missing" in counting(each)) for each in working.history} == {("failing", True)}
    assert [each.id for each in working.report.incidents] == [incident.id]


@pytest.mark.parametrize(("worked", "checks"), [(True, set()), (False, {"undecodable"})])
def test_an_error_that_the_last_container_got_over_does_not_explain_its_death(worked, checks):
    story = settled()
    story.pod.log(lines.failed_list("json: cannot unmarshal string into Go struct field"))
    story.run(5)
    if worked:
        story.put("ops/first", ready(again=True))
    story.pod.crash()
    assert counting(story.run(30)) - {"workload-down", "cache-not-synced"} == checks


def test_a_warning_waits_for_the_critical_finding_that_explains_it(working):
    working.config = working.config.model_copy(update={"holds": {"cache-stale": 30, "writes-refused": 60}})
    working.widget(2, 1)
    working.history.clear()
    line = lines.zap("error", "Reconciler error", name="other", reconcileID="1f", error=TOO_MANY)
    working.run(90, lambda: (working.pod.log(line), working.pod.queue(adds=1, error=1)))
    assert [each.status for each in working.history if counting(each)][:1] == ["failing"]


def test_the_only_object_of_a_kind_is_one_tenants_while_it_has_others(story):
    story.put("a/broken", failed())
    line = lines.zap("error", "Reconciler error", controller="widget", namespace="a", name="broken", error="no Secret")
    (widgets,) = story.evidence().progress.values()
    gadgets = replace(widgets, resource="gadgets.example.test", kind="Gadget", total=5, answered=5, unready=())
    story.pod.log(lines.SYNCED)
    story.pod.counters['controller_runtime_reconcile_total{controller="gadget",result="success"}'] = 5
    evidence, progress = story.evidence, {each.resource: each for each in (widgets, gadgets)}
    story.more["progress"] = progress
    story.evidence = lambda: replace(
        seen := evidence(), controllers=(replace(seen.controllers[0], may_own=(*progress,)),)
    )
    assert story.run(600, lambda: (story.pod.log(line), story.pod.queue(adds=1, error=1))).status == "healthy"
    del progress[gadgets.resource]
    assert counting(story.run(600, lambda: (story.pod.log(line), story.pod.queue(adds=1, error=1)))) == {
        "reconcile-failing"
    }


def test_a_restart_does_not_restart_the_hold_of_a_lease_that_is_refused(working):
    working.denied.add("leases")
    denial = lines.DENIED.format("update").replace("widgets", "leases").replace("example.test", "coordination.k8s.io")
    line = f"E0115 08:00:00.000000 1 leaderelection.go:436] Failed to update lock: {denial}"
    working.renewing = False
    working.run(15, lambda: working.pod.log(line))
    working.pod.crash()
    working.run(5)
    working.pod.start()
    working.pod.log(lines.STANDING_BY)
    assert counting(working.run(15, lambda: working.pod.log(line))) == {"leader-missing", "forbidden"}


def test_an_unready_object_whose_next_edit_fails_counts_once():
    story = settled("a/one")
    story.put("a/one", ready("False"))
    story.run(40)
    story.put("a/one", ready("False"), {"size": 2})
    line = lines.zap("error", "Reconciler error", namespace="a", name="one", error="no such bucket")
    figures = story.run(40, lambda: story.pod.log(line)).vitals["results"].figures
    assert (figures["total"], figures["failing"], figures["waiting"]) == (1, 1, 0)


def test_a_young_container_that_recovers_by_itself_is_not_on_probation(story):
    story.denied.add("widgets")
    story.put("ops/first", ready("False"))
    assert story.run(40, lambda: story.pod.log(lines.failed_list(lines.DENIED.format("list")))).status == "failing"
    story.denied.clear()
    story.run(5)
    story.pod.log(lines.SYNCED)
    assert not counting(story.run(10))


def test_the_summary_is_of_the_symptom_whose_cause_is_known(working):
    working.widget(2, 1)
    assert counting(working.run(150)) == {"cache-stale"}
    for _ in range(3):
        working.pod.log(NO_LEASE)
    working.pod.crash()
    assert working.run(30).summary.startswith("The controller cannot reach the API server")


@pytest.mark.parametrize(("is_answered", "status"), [(False, "failing"), (True, "healthy")])
def test_an_error_that_has_come_only_once_is_proven_by_a_change_that_waits(working, is_answered, status):
    working.widget(1, 1)
    working.run(200, lambda: working.pod.queue(adds=1, success=1), step=20)
    working.pod.log(lines.failed_list("json: cannot unmarshal string into Go struct field"))
    working.widget(2, 1)
    if is_answered:
        working.run(5)
        working.widget(2, 2, answered=True)
    subject = working.run(40)
    assert (subject.status, "cannot decode" in subject.summary) == (status, not is_answered)


def test_an_object_that_it_has_called_not_ready_proves_no_error(working):
    working.run(200, lambda: working.pod.queue(adds=1, success=1), step=20)
    working.put("a/new", ready("False"))
    working.run(5)
    for pause in (1, 3, 6, 0):
        working.pod.log(lines.failed_list("etcdserver: leader changed"))
        working.now += pause
    working.run(90, lambda: working.pod.queue(adds=1, poll=1))
    assert not any(map(counting, working.history))


def test_a_kind_without_its_group_is_the_one_that_the_controller_watches(working):
    namesake = as_object(m.crd("Widget", "another.test", ("v1",), None), Crd)
    working.more["crds"] = (namesake, working.crd("Widget"))
    working.run(60, lambda: working.pod.log(lines.failed_list("json: cannot unmarshal string into Go struct field")))
    assert [tag for each in working.history[-1].findings for tag in each.shares] == ["kind widgets.example.test"]


def test_a_new_pod_that_only_stands_by_has_not_ended_an_outage(story):
    story.pod.log(lines.SYNCED)
    story.put("ops/first", ready())
    story.run(200)
    del story.installed["Widget"]
    story.more["progress"] = {}
    story.run(40)
    replace_the_pod(story)
    story.run(5)
    story.pod.log(lines.STANDING_BY)
    assert story.run(20).status == "failing"


@pytest.mark.parametrize(
    ("codes", "restart", "cause"),
    [(["<error>"], "useless", {"apiserver-unreachable"}), (["<error>", "200"], "helps", set())],
)
def test_requests_that_get_no_response_explain_a_stall_though_nothing_is_logged(codes, restart, cause):
    story, series = settled(), (f'rest_client_requests_total{{code="{code}",method="GET"}}' for code in codes)
    requests = dict.fromkeys(series, 1)
    story.widget(1, 1)
    story.run(20)
    story.widget(2, 1)
    subject = story.run(130, lambda: story.pod.counters.update(requests), step=10)
    assert (subject.restart, counting(subject)) == (restart, {"cache-stale", *cause})


@pytest.mark.parametrize(("has_a_lease", "may_be_cut_off"), [(False, True), (True, False)])
def test_a_stall_may_be_a_lost_connection_unless_something_shows_that_it_gets_through(has_a_lease, may_be_cut_off):
    story = settled(metrics=False)
    if has_a_lease:
        story.elect(story.pod)
    story.put("ops/new")
    assert ("unable to reach the API server" in story.run(130, step=10).summary) == may_be_cut_off


def test_a_throttled_write_of_its_own_kind_stays_an_outage_once_its_log_names_the_object():
    story = settled("a/one", "b/two", relays_errors=True)
    story.put("a/one", ready(observedGeneration=1), generation=1)
    story.run(60)
    story.put("a/one", ready(observedGeneration=1), {"size": 2}, generation=2)
    story.pod.queue(adds=1, active=1)
    refusals = {'rest_client_requests_total{code="429",method="PATCH"}': 5}
    assert story.run(50, lambda: story.pod.counters.update(refusals)).status == "failing"
    error = f"{TOO_MANY} (patch widgets.example.test one)"
    story.pod.log(lines.zap("error", "Reconciler error", namespace="a", name="one", reconcileID="1f", error=error))
    assert story.run(30, lambda: story.pod.counters.update(refusals)).status == "failing"


def remote_is_down(story, every=300):
    """It has no Lease. One informer on another cluster retries, and a local watch is renewed now and then."""
    began = story.now

    def tick():
        passed = story.now - began
        story.pod.counters['rest_client_requests_total{code="<error>",host="tenant:6443",method="GET"}'] += (
            passed % 30 == 0
        )
        story.pod.counters['rest_client_requests_total{code="200",host="10.0.0.1:443",method="GET"}'] += (
            passed % every == 10
        )

    return tick


def test_another_clusters_dead_api_server_does_not_explain_a_stalled_watch():
    story = settled(relays_errors=True)
    story.widget(1, 1)
    tick = remote_is_down(story)
    story.run(20, tick, step=10)
    story.widget(2, 1)
    subject = story.run(140, tick, step=10)
    assert (subject.restart, counting(subject)) == ("unknown", {"cache-stale"})


@pytest.mark.parametrize(("has_a_lease", "at_first"), [(False, None), (True, "helps")])
def test_a_short_hold_does_not_call_for_a_restart_before_a_dead_connection_would_show(has_a_lease, at_first):
    story = settled()
    story.config = story.config.model_copy(update={"holds": {"objects-unattended": 30}})
    story.pod.counters['rest_client_requests_total{code="200",method="GET"}'] = 5
    if has_a_lease:
        story.elect(story.pod)
    story.run(10)
    story.put("ops/new")
    assert (story.run(50).restart, story.run(10).restart) == (at_first, "helps")


@pytest.mark.parametrize(("error", "is_out"), [("Unauthorized", True), (TOO_MANY, True), ("no bucket", False)])
def test_reconciles_that_are_shut_out_are_owed_work_though_no_status_waits(error, is_out):
    def fail():
        for namespace in "ab":
            story.pod.log(lines.zap("error", "Reconciler error", namespace=namespace, name="one", error=error))
        story.pod.counters['controller_runtime_reconcile_total{controller="child",result="error"}'] += 2

    story = settled(*(f"t{number}/one" for number in range(12)))
    assert ("writes-refused" in counting(story.run(45, fail))) == is_out


@pytest.mark.parametrize("annotations", [{}, {"example.test/owner": "shop"}])
@pytest.mark.parametrize(("is_silent", "checks"), [(True, {"objects-unattended", "process-hung"}), (False, set())])
def test_an_edit_that_need_leave_no_trace_is_owed_by_a_process_that_hangs(is_silent, checks, annotations):
    story = settled(metrics=False)
    story.pod.silent_since = story.now if is_silent else None
    story.put("ops/first", ready(), {"size": 2}, annotations=annotations)
    assert counting(story.run(130, step=10)) == checks


def test_an_edit_that_was_handled_an_hour_ago_is_not_owed_when_the_metrics_page_stalls():
    story = settled()
    story.put("ops/first", ready(), {"size": 2})
    story.pod.queue(adds=1, success=1)
    story.run(10)
    assert story.run(3600, step=600).status == "healthy"
    story.pod.silent_since = story.now
    key = story.evidence().controllers[0].pods[0].key
    story.more["readings"] = (Reading(source="metrics", key=key, observed_at=story.now, max_age=story.config.max_age),)
    subject = story.run(300, step=10)
    assert (counting(subject), subject.restart) == (set(), None)


def test_a_cut_off_pod_that_once_called_another_cluster_is_not_cured_by_a_restart():
    story = settled()
    for host in ("10.0.0.1:443", "tenant:6443"):
        story.pod.counters[f'rest_client_requests_total{{code="200",host="{host}",method="GET"}}'] += 5
    story.widget(1, 1)
    story.run(20)
    story.widget(2, 1)
    errors = {'rest_client_requests_total{code="<error>",host="10.0.0.1:443",method="GET"}': 1}
    assert story.run(130, lambda: story.pod.counters.update(errors), step=10).restart != "helps"


@pytest.mark.parametrize(("fails", "status"), [(True, "failing"), (False, "degraded")])
def test_reconciles_that_fail_while_it_is_throttled_are_owed_work(fails, status):
    story = settled()

    def throttled():
        story.pod.counters['rest_client_requests_total{code="429",method="PUT"}'] += 10
        story.pod.queue(adds=1, error=fails, success=not fails)

    assert story.run(320, throttled, step=10).status == status


def test_work_from_before_it_was_throttled_proves_nothing():
    story = settled()
    rejected = {'rest_client_requests_total{code="429",method="PUT"}': 10}
    assert story.run(20, lambda: story.pod.counters.update(rejected), step=10).reason == "no-work-since"
    assert story.run(80, step=10).status == "healthy"


def test_a_tenants_own_cluster_that_throttles_it_is_no_outage():
    story = settled("a/one", "b/two")

    def retry():
        story.pod.counters['rest_client_requests_total{code="429",host="tenant-a:6443",method="GET"}'] += 10
        story.pod.counters['rest_client_requests_total{code="200",host="10.0.0.1:443",method="PUT"}'] += 5
        story.pod.queue(adds=1, error=1)

    assert "writes-refused" not in counting(story.run(200, retry, step=10))


@pytest.mark.parametrize(("was_upgraded", "status"), [(False, "degraded"), (True, "healthy")])
def test_a_crd_that_takes_live_objects_with_it_is_a_warning_though_other_work_goes_on(was_upgraded, status):
    story = settled("a/one")
    if was_upgraded:
        replace_the_pod(story)
    story.run(200, lambda: succeed(story), step=20)
    del story.installed["Widget"]
    story.more["progress"] = {}
    assert story.run(60, lambda: succeed(story), step=10).status == status
    replace_the_pod(story)
    assert story.run(300, step=50).status != "failing"
    assert story.run(1900, lambda: succeed(story), step=100).status == "healthy"


@pytest.mark.parametrize(("codes", "status"), [(["<error>"], "failing"), (["<error>", "200"], "healthy")])
def test_an_idle_controller_whose_watches_get_no_response_has_a_frozen_cache(codes, status):
    story, requests = settled(), {f'rest_client_requests_total{{code="{code}",method="GET"}}': 1 for code in codes}
    assert story.run(40, lambda: story.pod.counters.update(requests), step=10).status == status


@pytest.mark.parametrize(("shows", "restart"), [("nothing", "unknown"), ("requests", "helps"), ("a Lease", "helps")])
def test_a_restart_cures_a_silent_watch_only_if_a_lost_connection_would_have_shown(shows, restart):
    story = settled(metrics=shows == "requests")
    story.pod.queue(adds=1, success=1)
    if shows == "a Lease":
        story.elect(story.pod)
    story.run(20)
    story.put("ops/new")
    subject = story.run(130, step=10)
    assert (subject.status, subject.restart) == ("failing", restart)


@pytest.mark.parametrize(("successes", "reason"), [(0, "queue-failing"), (1, "witnessed")])
def test_after_a_start_one_queue_does_not_vouch_for_another_that_has_only_failed(story, successes, reason):
    story.pod.log(lines.SYNCED)
    story.pod.counters['controller_runtime_reconcile_total{controller="settings",result="success"}'] = 3
    story.pod.queue(adds=2, error=2, success=successes)
    assert story.run(5).reason == reason


@pytest.mark.parametrize(("hosts", "status"), [([""], "failing"), (["", "there"], "unverified")])
def test_a_429_in_its_log_is_its_own_if_it_talks_to_one_api_server(hosts, status):
    story = settled("a/one", "b/two", relays_errors=True)
    story.put("a/one", ready(observedGeneration=1), generation=1)
    story.run(60, step=20)
    story.put("a/one", ready(observedGeneration=1), {"size": 2}, generation=2)
    story.now += 1
    story.pod.log(lines.zap("error", "Server rejected event", error=f"{TOO_MANY} (patch events one.18f6)"))
    refused = {f'rest_client_requests_total{{code="429",method="PATCH",host="{each}"}}': 5 for each in hosts}
    assert story.run(60, lambda: story.pod.counters.update(refused), step=10).status == status


@pytest.mark.parametrize(("answers", "status"), [(False, "failing"), (True, "healthy")])
def test_a_restart_ends_no_outage_while_the_changes_that_it_held_up_still_wait(answers, status):
    story, names = settled("a/one", "b/two"), ("a/one", "b/two")
    for generation in (1, 2):
        for name in names:
            story.put(name, ready(observedGeneration=1), {"size": generation}, generation=generation)

    def fail():
        for name in names:
            story.pod.log(lines.zap("error", "Reconciler error", key=name, reconcileID="1f", error="a change freeze"))
        story.pod.queue(adds=2, error=2)

    assert story.run(130, fail, step=10).status == "failing"
    replace_the_pod(story)
    story.pod.log(lines.SYNCED)
    succeed(story)
    for name in names * answers:
        story.put(name, ready(observedGeneration=2), {"size": 2}, generation=2)
    story.history.clear()
    story.run(200, step=20)
    assert {each.status for each in story.history} == {status}


def test_one_tenants_bad_edit_from_an_outage_does_not_keep_it_open():
    story = settled("a/one", "b/two", "c/three")
    story.denied.add("widgets")
    for generation in (1, 2):
        story.put("a/one", ready(observedGeneration=1), {"size": generation}, generation=generation)
    assert story.run(60, lambda: story.pod.log(lines.failed_list(lines.DENIED.format("list")))).status == "failing"
    story.denied.clear()
    replace_the_pod(story)
    story.pod.log(lines.SYNCED)
    error = lines.zap("error", "Reconciler error", key="a/one", reconcileID="1f", error="its size is invalid")
    story.run(200, lambda: (story.pod.log(error), story.pod.queue(adds=3, success=2, error=1)), step=20)
    assert story.history[-1].status == "healthy"


@pytest.mark.parametrize(("passes", "status"), [(1, "unverified"), (2, "healthy")])
def test_a_retry_is_no_work_where_the_queue_counts_no_errors(passes, status):
    story = Story()

    def work(passes=1):
        for series in ("adds_total", "work_duration_seconds_count"):
            story.pod.counters[f'workqueue_{series}{{name="sync"}}'] += passes

    def retry():
        work(passes)
        story.pod.log(lines.zap("error", "Unhandled Error", error="the hook failed: connection refused"))

    story.run(200, work, step=10)
    assert story.run(100, retry, step=10).status == status


def test_one_tenants_retries_cast_no_doubt_on_a_queue_that_counts_no_errors(story):
    def retry():
        for series in ("adds_total", "work_duration_seconds_count"):
            story.pod.counters[f'workqueue_{series}{{name="sync"}}'] += 1
        story.pod.log(lines.zap("error", "Unhandled Error", key="team/bad", error="its secret is not there"))

    assert story.run(2400, retry, step=30).status == "healthy"


@pytest.mark.parametrize(("has_synced", "restart"), [(True, "harms"), (False, "useless")])
def test_a_restart_harms_one_that_is_throttled_if_it_has_caches_to_lose(story, has_synced, restart):
    if has_synced:
        story.pod.log(lines.SYNCED)
    refusals = {'rest_client_requests_total{code="429",method="GET"}': 5}
    subject = story.run(400, lambda: story.pod.counters.update(refusals), step=10)
    assert (counting(subject), subject.restart) == ({"throttled"}, restart)


@pytest.mark.parametrize(("had_failed", "verdicts"), [(False, ["helps", "helps"]), (True, ["unknown", "helps"])])
def test_a_restart_is_not_advised_while_an_informer_may_be_backing_off(had_failed, verdicts):
    story = settled(holds={"objects-unattended": "30s"})
    if had_failed:
        story.pod.log(lines.failed_list(lines.NOT_FOUND))
    story.run(100, lambda: succeed(story), step=10)
    story.run(20)
    story.put("ops/new")
    assert [story.run(seconds, step=10).restart for seconds in (60, 20)] == verdicts


@pytest.mark.parametrize(("kind", "status"), [("Widget", "unverified"), ("Gadget", "healthy")])
def test_one_error_of_an_informer_is_a_setback_if_the_kind_is_its_own(working, kind, status):
    working.pod.log(lines.failed_list("json: cannot unmarshal string into Go struct field", kind))
    assert working.run(30).status == status


def test_a_restart_harms_from_the_first_page_for_429s(working):
    def refused():
        working.pod.counters['rest_client_requests_total{code="429",method="PATCH"}'] += 5
        working.pod.queue(adds=1, error=1)

    working.config = Config(holds={"writes-refused": "15s"})
    working.run(60, refused, step=10)
    assert {each.restart for each in working.history if each.status == "failing"} == {"harms"}


@pytest.mark.parametrize(("code", "status"), [("200", "healthy"), ("401", "failing")])
def test_a_pass_that_got_no_request_through_refutes_no_401(code, status):
    story = settled("a/one", "b/two")
    story.pod.counters['rest_client_requests_total{code="200",method="GET"}'] = 1
    story.run(10)
    story.put("a/new")

    def look_at_the_cache():
        story.pod.counters[f'rest_client_requests_total{{code="{code}",method="PUT"}}'] += 1
        story.pod.log(lines.zap("error", "Cannot update it", error="Unauthorized"))
        story.run(10, lambda: succeed(story))

    for _ in range(9):
        look_at_the_cache()
    assert (story.history[-1].status, "unauthorized" in counting(story.history[-1])) == (status, code == "401")


@pytest.mark.parametrize("method", ["GET", "PATCH"])
@pytest.mark.parametrize(("host", "is_its_own"), [("10.0.0.1", True), ("remote.example.test", False)])
def test_a_401_that_a_relayer_logs_is_its_own_if_its_only_api_server_sent_one(host, is_its_own, method):
    story = settled("a/one", relays_errors=True, metrics=False)
    story.put("a/one", ready(observedGeneration=1))
    story.pod.counters['rest_client_requests_total{code="200",host="10.0.0.1",method="GET"}'] = 1
    story.run(10)
    story.put("a/one", ready(observedGeneration=1), {"size": 2}, generation=2)

    def retry():
        story.pod.counters[f'rest_client_requests_total{{code="401",host="{host}",method="{method}"}}'] += 1
        story.pod.log(lines.zap("error", "Cannot get it", error="Unauthorized"))

    assert ("unauthorized" in counting(story.run(60, retry))) == is_its_own
