"""Webhooks and CRDs on the injected clock."""

import pytest

from lab import manifests as m
from lab import pki
from lab.story import Actor, Story, as_object, stamp
from probes.config import Config
from probes.evidence import Attempt, Backend
from probes.kube.extensions import Crd, WebhookConfiguration
from probes.kube.objects import Service
from probes.parse.admission import Calls, calls_key
from tests.engine import lines
from tests.engine.conftest import counting

HOUR, DAY = 3600, 86400
CLIENT = m.client_config("ops", pki.issue("ops"))
SERVICES = {"ops/webhook": as_object(m.service("webhook", "ops", "operator"), Service)}


def of_kind(story, kind):
    return [subject for subject in story.report.subjects if subject.kind == kind]


def serve_webhook(story, edited_at=0, writer="shop", calls=None, **backend):
    manifest = m.admission_webhook("ops", CLIENT)
    manifest["webhooks"][0]["rules"][0] |= {"apiGroups": [story.group], "resources": ["widgets"]}
    manifest["metadata"]["managedFields"] = [{"time": stamp(edited_at), "manager": writer}]
    configuration = as_object(manifest, WebhookConfiguration)
    fields = {"ready_endpoints": 1, "call": Attempt(at=story.now), "handshake": Attempt(at=story.now), **backend}
    backends = {configuration.webhooks[0].client_config.key: Backend(**fields)}
    story.more = {
        "webhook_configurations": (configuration,),
        "backends": backends,
        "services": {"ops/webhook": as_object(m.service("webhook", "ops", story.name), Service)},
    }
    story.more["calls"] = {calls_key(configuration.webhooks[0].name, False): calls} if calls else {}
    story.judge()
    return of_kind(story, "webhook")[0]


def failing(story, seconds=20):
    return Attempt(at=story.now, error="no", failing_since=story.now - seconds, failures=3)


@pytest.mark.parametrize(
    ("lifetime", "left", "severities"),
    [
        (7 * DAY, 7 * DAY, []),
        (7 * DAY, 12.5 * HOUR, []),  # Knative looks every ten hours, and renews with less than a day left
        (7 * DAY, 11.5 * HOUR, ["warning"]),
        (90 * DAY, 7 * DAY, []),  # as CloudNativePG renews
        (90 * DAY, 6 * DAY, ["info"]),
        (3650 * DAY, 15 * DAY, []),
        (3650 * DAY, 13 * DAY, ["info"]),
        (365 * DAY, 13 * HOUR, ["info"]),  # ECK and OLM renew a day ahead
        (365 * DAY, 11 * HOUR, ["warning"]),
        (HOUR, 600, []),
    ],
)
def test_a_certificate_warns_only_when_any_issuer_would_have_renewed_it(working, lifetime, left, severities):
    expires_at = working.now + left
    webhook = serve_webhook(working, expires_at=expires_at, issued_at=expires_at - lifetime)
    assert [finding.severity for finding in webhook.findings] == severities


@pytest.mark.parametrize(("edited", "verdict"), [(-60, "helps"), (-DAY, "unknown")])
def test_a_restart_helps_an_old_certificate_only_if_the_container_is_older_than_the_bundle(edited, verdict):
    working = Story(name="shop")
    working.run(300)
    webhook = serve_webhook(working, working.now + edited, handshake=failing(working), outdated_pods=("operator-a",))
    assert (webhook.status, webhook.restart) == ("failing", verdict)
    assert working.history[-1].restart == (verdict if verdict == "helps" else None)
    assert len(working.report.incidents) == 1


def test_a_bundle_that_no_injector_wrote_may_be_wrong_so_a_restart_is_not_said_to_help(working):
    webhook = serve_webhook(
        working, working.now - 60, "kubectl", handshake=failing(working), outdated_pods=("operator-a",)
    )
    assert (webhook.status, webhook.restart, working.history[-1].restart) == ("failing", "unknown", "unknown")


def test_a_rejected_certificate_is_not_over_until_the_new_pod_has_been_tried(working):
    serve_webhook(working, handshake=failing(working))
    assert [serve_webhook(working, handshake=each).status for each in (None, Attempt(at=working.now))] == [
        "failing",
        "healthy",
    ]


@pytest.mark.parametrize(("ago", "failed", "status"), [(89, 0, "degraded"), (91, 0, "failing"), (5, 1, "failing")])
def test_no_endpoints_are_no_outage_while_calls_pass_on_an_open_connection(working, ago, failed, status):
    serve_webhook(working, ready_endpoints=0)
    working.now += 20
    calls = Calls(at=working.now - ago, count=1, failed=failed, seconds=0)
    assert serve_webhook(working, calls=calls, ready_endpoints=0).status == status


@pytest.mark.parametrize(("age", "verdict"), [(300, "helps"), (30, "unknown")])
def test_a_restart_helps_a_silent_server_unless_it_is_still_starting(story, age, verdict):
    story.run(age)
    assert serve_webhook(story, call=failing(story), silent_since={"operator-a": story.now - 20}).restart == verdict


@pytest.mark.parametrize(("answers", "reach"), [(False, [2]), (True, [1])])
def test_a_pod_that_neither_leads_nor_answers_its_webhook_is_one_incident(working, answers, reach):
    working.elect(working.pod)
    working.run(30)
    working.renewing = False
    working.run(60, lambda: serve_webhook(working, **({} if answers else {"call": failing(working)})))
    assert "leader-missing" in counting(working.history[-1])
    assert [len(incident.subjects) for incident in working.report.incidents] == reach


def break_conversion(story, **backend):
    crd = story.crd("Widget", CLIENT)
    crd.status.stored_versions = ["v1alpha1", "v1"]
    call = failing(story, story.now - story.pod.started_at)
    backends = {crd.converter.key: Backend(ready_endpoints=1, call=call, **backend)}
    story.more = {"crds": (crd,), "backends": backends, "services": SERVICES}


def test_a_conversion_deadlock_is_named_from_the_api_side_alone(story):
    assert story.run(115, lambda: break_conversion(story)).findings == ()
    subject = story.run(10, lambda: break_conversion(story))
    assert (subject.restart, counting(subject)) == ("useless", {"startup-deadlock", "cache-not-synced"})


@pytest.mark.parametrize(("versions", "status"), [(["v1"], "healthy"), (["v1", "v1alpha1"], "degraded")])
def test_a_broken_conversion_matters_only_where_there_is_another_version(working, versions, status):
    crd = as_object(m.crd("Widget", working.group, versions, CLIENT), Crd)
    crd.status = working.crd("Widget").status

    def refuse():
        backends = {crd.converter.key: Backend(ready_endpoints=1, call=failing(working, 600))}
        working.more = {"crds": (crd,), "backends": backends, "services": SERVICES}

    working.run(300, refuse)
    assert of_kind(working, "crd")[0].status == status
    assert bool(working.report.incidents) == (status == "degraded")


def test_a_profile_tunes_a_deadlock():
    tuning = {"holds": {"startup-deadlock": "5m"}, "severities": {"startup-deadlock": "warning"}}
    story = Story(Config.model_validate({"controllers": [{"match": {}, **tuning}]}))
    assert counting(story.run(200, lambda: break_conversion(story))) == {"cache-not-synced"}
    findings = story.run(200, lambda: break_conversion(story)).findings
    assert [(f.severity, f.pending) for f in findings if f.check == "startup-deadlock"] == [("warning", False)]


def test_its_retries_in_the_metrics_cut_the_grace_short(story):
    def retry():
        break_conversion(story)
        story.pod.counters['rest_client_requests_total{code="429",method="GET"}'] += 1

    assert "startup-deadlock" in counting(story.run(30, retry))


@pytest.mark.parametrize("innocence", ["it has synced", "it answers past the firewall"])
def test_a_server_that_does_not_wait_for_its_conversion_is_in_no_deadlock(story, innocence):
    if innocence == "it has synced":
        story.pod.log(lines.SYNCED)
    answers = {"operator-a": story.now} if "answers" in innocence else {}
    assert story.run(300, lambda: break_conversion(story, answered_at=answers)).findings == ()
    assert of_kind(story, "crd")[0].status == "failing"


def test_an_old_pod_whose_conversion_fails_later_is_in_no_deadlock_unless_it_does_not_listen(story):
    story.run(3000)
    story.pod.started_at, started_at = story.now, story.pod.started_at
    break_conversion(story)
    story.pod.started_at = started_at
    assert story.run(300).findings == ()
    assert "startup-deadlock" in counting(story.run(20, lambda: break_conversion(story, refusing_pods=("operator-a",))))


def test_crds_wait_their_turn_for_as_long_as_others_are_being_established(story):
    created_at = story.now

    def crd(number, done):
        condition = {"type": "Established", "status": "True", "lastTransitionTime": stamp(created_at + 10 * number)}
        manifest = {
            **m.crd(f"Kind{number}", "bulk.test"),
            "status": {"conditions": [condition] if number <= done else []},
        }
        manifest["metadata"]["creationTimestamp"] = stamp(created_at)
        return as_object(manifest, Crd)

    def establish():
        story.more = {"crds": tuple(crd(n, min(38, (story.now - created_at) // 10)) for n in range(40))}

    for _ in range(45):
        story.run(10, establish)
        assert not any(subject.findings for subject in of_kind(story, "crd"))
    story.run(60)
    assert [subject.name for subject in of_kind(story, "crd") if subject.status == "failing"] == ["kind39s.bulk.test"]


@pytest.mark.parametrize(
    ("is_new", "stuck", "verdict"),
    [(False, "operator-b", "helps"), (True, "operator-b", "helps"), (True, "operator-a", "useless")],
)
def test_a_restart_was_tried_only_if_the_stuck_container_has_been_started_since(story, is_new, stuck, verdict):
    story.pods.append(Actor(story, "operator-b"))
    story.run(300, step=100)
    serve_webhook(story, call=failing(story), silent_since={"operator-a": story.now - 20})
    story.now += 5
    if is_new:
        story.pod.start()
    story.now += 200
    assert serve_webhook(story, call=failing(story), silent_since={stuck: story.now - 20}).restart == verdict


def test_a_crash_loop_that_shows_first_in_its_webhook_is_one_incident(working):
    incidents = set()

    def run(seconds, is_served):
        for _ in range(seconds // 5):
            working.now += 5
            serve_webhook(working, **({} if is_served else {"ready_endpoints": 0, "call": failing(working)}))
            incidents.update(each.id for each in working.report.incidents)

    for is_served_at_once in (True, False):
        working.pod.crash()
        run(10, is_served_at_once)
        working.pod.start()
        working.pod.log(lines.SYNCED)
        run(20, is_served_at_once)
        run(20, is_served=True)
    assert [each.root.check for each in working.report.incidents] == ["webhook-unreachable"]
    working.pod.crash()
    run(60, is_served=True)
    assert (len(incidents), working.report.incidents[0].root.check) == (1, "workload-down")
