import hashlib
import hmac
import time

import pytest
from msgspec import structs

from dashboard.keeper.notify.delivery import Notifier
from dashboard.models import Alert, Silence
from dashboard.store.message import body
from dashboard.web import health
from lab.service import free_port
from tests.commands import kubevitals, short_config
from tests.receiver import Receiver
from tests.service.conftest import controller


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def deliver(configure, receiver):
    """Lets that many seconds pass, and returns the statuses of all that the receiver has accepted."""
    config = configure(notify={"receivers": [{"name": "hook", "webhook": receiver.url, "signing_key": "shared"}]})
    ahead = [0]
    notifier = Notifier(config.notify.receivers[0], lambda: time.time() + ahead[0])

    def deliver(seconds=0):
        ahead[0] += seconds
        notifier.deliver_due()
        return [message["status"] for message in receiver.accepted]

    return deliver


def test_an_incident_is_announced_once_signed_and_again_when_it_is_over(report, deliver, receiver):
    report(controller("web", "failing"))
    assert deliver() == deliver() == ["firing"]
    _, headers, content = receiver.requests[0]
    signature = hmac.new(b"shared", f"{headers['X-Kubevitals-Timestamp']}.".encode() + content, hashlib.sha256)
    assert headers["X-Kubevitals-Signature"] == f"sha256={signature.hexdigest()}"
    message = receiver.accepted[0]
    assert (message["cause"], message["restart"]) == ("It is stuck.", "useless")
    assert message["url"].endswith(f"/incidents/{message['incident']}")
    report(controller("web"))
    assert deliver(59) == ["firing"]
    assert deliver(2) == deliver(9999) == ["firing", "resolved"]


def test_flapping_pages_once(report, deliver):
    for _ in range(5):
        report(controller("web", "failing"))
        deliver()
        report(controller("web"))
        deliver()
    assert deliver(61) == ["firing", "resolved"]


def test_a_warning_that_turns_critical_pages_again(report, deliver, receiver):
    for status in ("degraded", "failing", "degraded", "failing"):
        report(controller("web", status))
        deliver()
    assert [message["severity"] for message in receiver.accepted] == ["warning", "critical"]


def test_a_receiver_that_was_down_gets_both_messages_with_a_stable_key(report, deliver, receiver, client):
    receiver.status, receiver.headers = 503, {"Retry-After": "120"}
    report(controller("web", "failing"))
    deliver()
    report(controller("web"))
    deliver(119)
    assert len(receiver.requests) == 1
    assert "It answered 503" in client.get("/alerts").text
    assert 'kubevitals_failing_deliveries{receiver="hook"} 1' in client.get("/metrics").text
    receiver.status = 200
    deliver(2)
    assert deliver() == ["firing", "resolved"]
    assert receiver.requests[0][1]["Idempotency-Key"] == receiver.requests[1][1]["Idempotency-Key"]


def test_retries_back_off(report, deliver, receiver):
    receiver.status = 500
    report(controller("web", "failing"))
    for _ in range(64):
        deliver(1)
    assert len(receiver.requests) == 7


def test_a_silence_mutes_until_it_ends_and_leaves_healthz_alone(report, deliver, client):
    form = {"subject": "prod/controller/ops", "reason": "upgrade", "duration": "1h", "author": "on call"}
    assert client.post("/alerts", form).status_code == 302
    fleet = report(controller("web", "failing"), controller("other", "failing", namespace="ops-2"))
    assert deliver(3000) == ["firing"]
    assert health.answer(fleet, "prod/controller/ops", "", time.time()).status == 500
    assert deliver(700) == ["firing", "firing"]


@pytest.mark.parametrize(
    ("route", "matches"),
    [
        ({"clusters": ["pr*"]}, True),
        ({"clusters": ["edge"]}, False),
        ({"namespaces": ["ops"], "labels": {"team": "shop"}, "checks": ["mapper-stale"]}, True),
        ({"namespaces": ["batch"]}, False),
        ({"labels": {"team": "payments"}}, False),
        ({"checks": ["forbidden"]}, False),
        ({"severities": ["warning"]}, False),
    ],
)
def test_routes(report, configure, route, matches):
    configure(
        notify={
            "receivers": [{"name": "hook", "webhook": "http://127.0.0.1:9"}],
            "routes": [{"receiver": "hook", **route}],
        }
    )
    report(controller("web", "failing", labels={"team": "shop"}))
    assert Alert.objects.exists() == matches


def test_cluster_text_cannot_mention_anyone_in_a_chat(report, deliver):
    report(controller("web", "failing"))
    text = body({**Alert.objects.get().message, "summary": "<!channel> @everyone [here](https://evil.example)"}, False)
    assert not any(part in text for part in ("<!", "@everyone", "]("))


def test_notify_test_tries_each_receiver_and_quotes_no_address(tmp_path, receiver):
    receivers = [
        {"name": "chat", "apprise": receiver.url.replace("http", "json")},
        {"name": "dead", "webhook": f"http://127.0.0.1:{free_port()}/s3cr3t"},
    ]
    done = kubevitals("notify-test", f"--config={short_config(tmp_path, notify={'receivers': receivers})}")
    assert (done.returncode, done.stdout, done.stderr) == (1, "✔ chat\n✖ dead: it cannot be reached\n", "")
    assert [message["type"] for message in receiver.accepted] == ["warning", "success"]


def test_a_lingering_warning_does_not_swallow_the_next_critical_page(report, deliver, receiver):
    report(controller("web", "failing"))
    deliver()
    report(controller("web", "degraded"))
    assert deliver(61) == ["firing", "resolved"]
    report(controller("web", "failing"))
    assert deliver() == ["firing", "resolved", "firing"]
    assert receiver.accepted[0]["key"] != receiver.accepted[2]["key"]


def test_a_receiver_added_later_hears_of_an_open_incident(report, configure):
    report(controller("web", "failing"))
    configure(notify={"receivers": [{"name": "late", "webhook": "http://127.0.0.1:9"}]})
    report.restart()
    report(controller("web", "failing"))
    assert Alert.objects.get().receiver == "late"


def test_lifting_a_silence_does_not_page_for_what_is_over(report, deliver, client):
    client.post("/alerts", {"subject": "prod", "reason": "upgrade", "duration": "1h"})
    report(controller("web", "failing"))
    deliver()
    report(controller("web"))
    client.post(f"/alerts/silences/{Silence.objects.get().pk}/expire")
    assert deliver(10) == deliver(100) == []


@pytest.mark.parametrize(("subject", "mutes"), [("prod/controller/o*", True), ("ops/web", False)])
def test_a_silence_takes_a_pattern_and_the_page_says_if_it_matches_nothing(report, deliver, client, subject, mutes):
    client.post("/alerts", {"subject": subject, "reason": "upgrade", "duration": "1h"})
    report(controller("web", "failing"))
    assert (deliver() == [], "matches no subject now" not in client.get("/alerts").text) == (mutes, mutes)


def test_the_end_of_an_incident_names_what_its_page_named(report, deliver, receiver):
    stuck = controller("web", "failing")
    report(stuck)
    deliver()
    report(structs.replace(stuck, findings=(structs.replace(stuck.findings[0], check="workload-down"),)))
    report(controller("web"))
    assert deliver(61) == ["firing", "resolved"]
    assert [message["check"] for message in receiver.accepted] == ["mapper-stale"] * 2
