"""What a program that receives notifications is told, and when."""

import hashlib
import hmac

import pytest
from msgspec import structs

from dashboard.models import Alert, Notification
from lab.receiver import Receiver
from lab.servers import Alertmanager
from lab.service import free_port
from lab.waiting import wait_for
from probes.model import Seat
from tests.commands import kubevitals, short_config
from tests.service.conftest import controller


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
    assert 'kubevitals_failing_deliveries{receiver="hook"} 2' in client.get("/metrics").text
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


def test_notify_test_tries_each_receiver_and_quotes_no_address(tmp_path, receiver):
    receivers = [
        {"name": "chat", "apprise": receiver.url.replace("http", "json")},
        {"name": "dead", "webhook": f"http://127.0.0.1:{free_port()}/s3cr3t"},
        {"name": "hook", "webhook": receiver.url},
        {"name": "pager", "alertmanager": [receiver.url]},
    ]
    done = kubevitals("notify-test", f"--config={short_config(tmp_path, notify={'receivers': receivers})}")
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.splitlines() == ["✔ chat", "✖ dead: it cannot be reached", "✔ hook", "✔ pager"]
    *messages, [alert] = receiver.accepted
    moods = [message.get("type") or message["status"] for message in messages]
    assert moods == ["warning", "success", "firing", "resolved"]
    assert alert["labels"]["check"] == "notify-test"


def test_a_lingering_warning_does_not_swallow_the_next_critical_page(report, deliver, receiver):
    report(controller("web", "failing"))
    deliver()
    report(controller("web", "degraded"))
    assert deliver(61) == ["firing", "resolved"]
    report(controller("web", "failing"))
    assert deliver() == ["firing", "resolved", "firing"]
    assert receiver.accepted[0]["key"] != receiver.accepted[2]["key"]


@pytest.mark.parametrize(("is_an_effect", "pages"), [(True, ["critical"]), (False, ["critical", "warning"])])
def test_a_warning_that_outlasts_an_outage_pages_unless_caused_by_it(report, deliver, receiver, is_an_effect, pages):
    down, left = controller("web", "failing"), controller("web", "degraded", finding={"check": "restarting"})
    report(down)
    deliver()
    later = structs.replace(left.findings[0], caused_by=(down.findings[0].id,) * is_an_effect)
    report(structs.replace(down, findings=(*down.findings, later)))
    report(left)
    deliver(61)
    assert [message["severity"] for message in receiver.accepted if message["status"] == "firing"] == pages


@pytest.mark.parametrize(
    ("check", "later", "pages"),
    [("restarting", 0, 1), ("restarting", 5, 2), ("restarting", -90, 2), ("memory-short", 0, 2)],
)
def test_a_warning_is_no_news_if_it_began_in_an_outage_that_explains_it(
    report, deliver, receiver, clock, check, later, pages
):
    report(controller("web", "failing", finding={"check": "workload-down"}))
    deliver()
    since, clock.now = clock.now + later, clock.now + 10
    report(controller("web", "degraded", finding={"check": check, "since": since}))
    deliver(61)
    assert [message["status"] for message in receiver.accepted].count("firing") == pages


def test_a_receiver_added_later_hears_of_an_open_incident(report, configure):
    report(controller("web", "failing"))
    configure(notify={"receivers": [{"name": "late", "webhook": "http://127.0.0.1:9"}]})
    report.restart()
    report(controller("web", "failing"))
    assert Alert.objects.get().receiver == "late"


def test_the_end_of_an_incident_names_what_its_page_named(report, deliver, receiver):
    report(controller("web", "failing"))
    deliver()
    report(controller("web", "failing", finding={"check": "workload-down"}))
    report(controller("web"))
    assert deliver(61) == ["firing", "resolved"]
    assert [message["check"] for message in receiver.accepted] == ["mapper-stale"] * 2


def told(receiver, *fields):
    return [tuple(message[field] for field in fields) for message in receiver.accepted]


def test_a_receiver_that_was_down_learns_of_each_time_that_a_subject_broke(report, deliver, receiver):
    receiver.status = 503
    for check in ("mapper-stale", "mapper-stale", "workload-down"):
        report(controller("web", "failing", finding={"check": check}))
        deliver(10)
        report(controller("web"))
        deliver(70)
    receiver.status = 200
    assert deliver(300) == ["firing", "resolved"] * 3
    assert [check for (check,) in told(receiver, "check")] == ["mapper-stale"] * 4 + ["workload-down"] * 2
    assert len(set(told(receiver, "key"))) == 3
    assert all(message["resolved_at"] for message in receiver.accepted)


def test_another_fault_soon_after_does_not_replace_an_undelivered_page(report, deliver, receiver):
    receiver.status = 503
    report(controller("web", "failing"))
    deliver()
    report(controller("web"))
    report(controller("web", "failing", finding={"check": "forbidden"}))
    receiver.status = 200
    deliver(5)
    expected = [("firing", "mapper-stale"), ("resolved", "mapper-stale"), ("firing", "forbidden")]
    assert told(receiver, "status", "check") == expected


@pytest.mark.parametrize(("seat", "pages"), [(Seat.CONTAINER, 1), (Seat.CLUSTER, 2)])
def test_another_cause_is_no_news_if_the_same_restart_cures_it(report, deliver, receiver, seat, pages):
    report(controller("web", "failing", "helps", finding={"check": "webhook-server-stuck"}))
    deliver()
    report(controller("web", "failing", "unknown", finding={"check": "process-hung", "seat": seat}))
    deliver(10)
    assert len(receiver.accepted) == pages


def test_the_first_cause_is_no_news_though_one_symptom_has_given_way_to_another(report, deliver, receiver):
    report(controller("web", "failing", finding={"check": "cache-stale"}))
    deliver()
    report(web := controller("web", "failing", finding={"check": "objects-failing"}))
    symptom = web.findings[0]
    cause = controller("web", "failing", finding={"check": "apiserver-unreachable"}).findings[0]
    report(structs.replace(web, findings=(structs.replace(symptom, caused_by=(cause.id,)), cause)))
    deliver(10)
    assert len(receiver.accepted) == 1


@pytest.mark.parametrize(
    "finding",
    [{"check": "workload-down", "seat": Seat.CRASH}, {"check": "webhook-unreachable", "caused_by": ("pending",)}],
)
def test_the_restart_that_a_page_asked_for_is_no_news(report, deliver, receiver, finding):
    report(controller("web", "failing", "helps"))
    deliver()
    report(controller("web", "failing", "useless", finding=finding))
    deliver(10)
    assert told(receiver, "status", "restart") == [("firing", "helps")]


@pytest.mark.parametrize("mended_between", [False, True])
@pytest.mark.parametrize(
    ("first", "then", "pages"),
    [
        *[("helps", "harms", 2), ("helps", "useless", 2), ("useless", "helps", 2), ("useless", "harms", 1)],
        *[("unknown", "helps", 2), ("unknown", "harms", 2), ("unknown", "useless", 1)],
    ],
)
def test_a_new_verdict_pages_again_if_it_changes_what_to_do(
    report, deliver, receiver, mended_between, first, then, pages
):
    report(controller("web", "failing", first))
    deliver()
    if mended_between:
        report(controller("web"))
    report(controller("web", "failing", then))
    deliver(10)
    assert [verdict for status, verdict in told(receiver, "status", "restart") if status == "firing"] == [
        first,
        then,
    ][:pages]
    report(controller("web"))
    assert deliver(61).count("resolved") == pages


def test_a_refusal_is_tried_slowly_is_shown_and_can_be_sent_again(report, deliver, receiver, client):
    receiver.status = 400
    report(controller("web", "failing"))
    for _ in range(10):
        deliver(10)
    assert len(receiver.requests) == 3
    for page in ("/", "/subjects/prod/controller/ops/web"):
        assert "1 notification cannot be delivered to hook" in client.get(page).text
    assert "3 attempts, the next at" in client.get("/alerts").text
    receiver.status = 200
    client.post("/alerts/receivers/hook/send-again")
    assert deliver() == ["firing"]
    assert "cannot be delivered" not in client.get("/").text


def test_a_message_that_breaks_the_receiver_holds_up_no_other(report, deliver, receiver):
    receiver.judge = lambda _, body: 500 if b"poison" in body else 200
    report(controller("poison", "failing"))
    report(controller("poison", "failing"), controller("web", "failing"))
    for _ in range(10):
        deliver(300)
    assert told(receiver, "subject") == [("prod/controller/ops/web",)]
    assert Notification.objects.filter(state="refused").count() == 1


def test_what_ended_long_ago_does_not_fire(report, deliver, receiver):
    receiver.status = 503
    report(controller("web", "failing"))
    report(controller("web"))
    deliver(61)
    receiver.status = 200
    assert deliver(14 * 86400) == ["resolved"]


def test_a_removed_receiver_is_promised_nothing(report, deliver, receiver, configure, client):
    receiver.status = 503
    report(controller("web", "failing"))
    deliver()
    configure()
    page = client.get("/alerts").text
    assert "its receiver is no longer configured" in page and "the next at" not in page
    assert "cannot be delivered" not in client.get("/").text


def test_the_list_has_pages_and_open_alerts_come_first(report, deliver, client):
    lasting = controller("lasting", "failing")
    report(lasting)
    report(lasting, *(controller(f"brief-{n}", "failing") for n in range(60)))
    report(lasting)
    deliver(61)
    first, second = (client.get(f"/alerts?page={n}").text for n in (1, 2))
    assert ("ops/lasting" in first, "ops/lasting" in second) == (True, False)
    assert (first.count('id="alert-'), second.count('<tr id="alert-')) == (51, 11)


def test_alertmanager_gets_each_incident_and_gets_it_again_after_a_restart(report, post_to):
    with Alertmanager() as alertmanager:
        post = post_to({"name": "pager", "alertmanager": [alertmanager.url]})
        for cluster in ("a", "b"):
            report(controller("web", "failing", cluster=cluster), cluster=cluster)
        post()
        assert sorted(alert["labels"]["cluster"] for alert in alertmanager.alerts()) == ["a", "b"]
        alertmanager.stop()
        alertmanager.start()
        report(controller("web", cluster="a"), cluster="a")
        post(61)
        wait_for(lambda: [alert["labels"]["cluster"] for alert in alertmanager.alerts()] == ["b"], "the repeat", 10)


def test_a_refused_page_arrives_by_itself_though_its_incident_has_ended(report, deliver, receiver):
    receiver.status = 401
    report(controller("web", "failing"))
    deliver()
    report(controller("web"))
    deliver(61)
    receiver.status = 200
    assert deliver() == []
    assert deliver(300) == ["firing", "resolved"]


def test_the_others_are_told_of_a_refusal_once_and_of_its_end(report, post_to, receiver):
    with Receiver() as pager:
        post = post_to({"name": "pager", "webhook": pager.url}, {"name": "chat", "webhook": receiver.url})
        pager.status = 404
        for _ in range(3):
            report(controller("web", "failing"))
            post(300)
            post.restart()
        assert told(receiver, "status", "check") == [("firing", "mapper-stale"), ("firing", "page-refused")]
        assert "pager refuses pages: it answered 404" in receiver.accepted[1]["summary"]
        pager.status = 200
        post()
        assert told(pager, "status", "check") == [("firing", "mapper-stale")]
        assert told(receiver, "status", "check")[2:] == [("resolved", "page-refused")]


@pytest.mark.parametrize(
    ("route", "is_told"),
    [
        ({"namespaces": ["ops"]}, True),
        ({"namespaces": ["payments"]}, False),
        ({"clusters": ["staging"]}, False),
        ({"labels": {"team": "payments"}}, False),
        ({"severities": ["warning"]}, False),
    ],
)
def test_a_refusal_is_told_only_to_those_whose_routes_take_the_incident(report, post_to, receiver, route, is_told):
    with Receiver() as pager:
        receivers = {"name": "pager", "webhook": pager.url}, {"name": "chat", "webhook": receiver.url}
        post = post_to(*receivers, routes=[{"receiver": "pager"}, {"receiver": "chat", **route}])
        pager.status = 404
        report(controller("web", "failing"))
        post()
    assert told(receiver, "check") == ([("mapper-stale",), ("page-refused",)] if is_told else [])


@pytest.mark.parametrize("status", [404, 503])
def test_a_corrected_url_is_tried_at_once(report, post_to, receiver, tmp_path, status):
    receiver.judge = lambda path, _: status if "typo" in path else 200
    (tmp_path / "url").write_text(f"{receiver.url}-typo")
    post = post_to({"name": "hook", "webhook": {"file": str(tmp_path / "url")}})
    report(controller("web", "failing"))
    post()
    (tmp_path / "url").write_text(receiver.url)
    post()
    assert told(receiver, "status") == [("firing",)]


@pytest.mark.parametrize(("then", "statuses"), [("failing", ["firing"]), ("healthy", ["resolved"])])
def test_a_silence_holds_a_page_that_was_already_owed(report, deliver, receiver, client, then, statuses):
    receiver.status = 503
    report(controller("web", "failing"))
    deliver()
    client.post("/alerts", {"subject": "prod/controller/ops/web", "reason": "known", "duration": "1h"})
    receiver.status = 200
    assert deliver(300) == []
    assert "cannot be delivered" not in client.get("/alerts").text
    report(controller("web", then))
    deliver(61)
    assert deliver(3600) == statuses
