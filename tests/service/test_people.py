"""What chat and pager services are sent, through the real apprise."""

import json
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from requests.adapters import HTTPAdapter

from dashboard.keeper.notify.wording import text_of
from dashboard.models import Notification
from tests import services
from tests.service.conftest import controller


@pytest.fixture
def reach(monkeypatch, post_to):
    """Starts a stand-in, and sends it every request, whatever host that names."""
    send = HTTPAdapter.send

    def reach(kind, **settings):
        service = stack.enter_context(kind())

        def send_to_stand_in(adapter, request, **options):
            request.url = urlsplit(request.url)._replace(scheme="http", netloc=urlsplit(service.url).netloc).geturl()
            return send(adapter, request, **{**options, "proxies": {}})

        monkeypatch.setattr(HTTPAdapter, "send", send_to_stand_in)
        return service, post_to({"name": "people", "apprise": service.address, **settings})

    with ExitStack() as stack:
        yield reach


@pytest.mark.parametrize("kind", services.ALL)
def test_a_long_page_is_accepted_with_its_link_and_its_end_closes_it_after_a_restart(report, reach, kind):
    service, post = reach(kind)
    report(controller("w" * 200, "failing", finding={"summary": "Ünïcödé. " * 3000}))
    post()
    (text,) = service.texts
    assert "/incidents/" in text
    assert list(service.open.values()) == [True] * kind.keeps_alerts
    post.restart()
    report()
    post(61)
    assert (len(service.accepted), len(service.requests), service.open) == (2, 2, {})


@pytest.mark.parametrize("kind", services.ALL)
@pytest.mark.parametrize(("status", "attempts"), [(403, 1), (429, 3), (503, 3)])
def test_only_a_failure_that_may_pass_is_tried_again_soon(report, reach, kind, status, attempts):
    service, post = reach(kind)
    service.status = status
    report(controller("web", "failing"))
    for _ in range(3):
        post(5)
    assert len(service.requests) == attempts


def test_one_fault_in_ten_clusters_is_one_page_that_ends_with_the_last(report, reach):
    service, post = reach(services.PagerDuty)
    clusters = [f"edge-{n}" for n in range(10)]
    for cluster in clusters:
        report(cluster=cluster)
    for cluster in clusters:
        report(controller("web", "failing", cluster=cluster), cluster=cluster)
        post(1)
    report(controller("unrelated", "failing"))
    post(20)
    shared, apart = service.texts
    assert all(cluster in shared for cluster in clusters) and "unrelated" not in shared and "unrelated" in apart
    for cluster in clusters:
        assert len(service.open) == 2
        report(cluster=cluster)
        post(61)
    assert (len(service.open), len(service.requests)) == (1, 3)


@pytest.mark.parametrize(
    ("east", "west", "titles"),
    [
        (("a", "group x.io"), ("b", "group x.io"), ["on group x.io in 2 clusters"]),
        (("a", "service n/a", "namespace n"), ("b", "service n/b", "namespace n"), ["on namespace n in 2 clusters"]),
        (("a", "node one"), ("a", "node two"), ["ops/a in east", "ops/a in west"]),
    ],
)
def test_a_fault_is_known_across_clusters_by_what_is_at_fault_not_by_whom_it_hit(report, reach, east, west, titles):
    service, post = reach(services.Slack)
    for cluster, (name, *shares) in {"east": east, "west": west}.items():
        report(controller(name, "failing", cluster=cluster, finding={"shares": tuple(shares)}), cluster=cluster)
    post(20)
    assert all(title in text for title, text in zip(titles, service.texts, strict=True))


@pytest.mark.parametrize("kind", [services.Slack, services.PagerDuty])
def test_a_preview_names_the_controller_and_says_what_is_wrong(report, reach, kind):
    service, post = reach(kind)
    report(controller("web", "failing"))
    post()
    (text,) = service.texts
    assert "Controller ops/web in prod: It is stuck." in text[:100]


def test_past_the_rate_limit_the_rest_comes_as_a_digest(report, reach):
    service, post = reach(services.Slack, rate_limit=3)
    report(*(controller(f"web-{n:02}", "failing") for n in range(20)))
    post()
    assert len(service.texts) == 3
    post(101)
    assert service.texts[3].startswith("[critical] 17 incidents in prod")
    assert all(f"web-{n:02}" in "".join(service.texts) for n in range(20))


@pytest.mark.parametrize("kind", [services.Slack, services.PagerDuty])
def test_what_ended_during_an_outage_arrives_as_over_and_wakes_nobody(report, reach, kind):
    service, post = reach(kind)
    service.status = 503
    for name in "abc":
        report(controller(name, "failing"))
        report()
        post(61)
    service.status = 200
    post(300)
    (text,) = service.texts
    assert "[already over] 3 incidents" in text
    assert not service.open and b'"critical"' not in service.requests[-1][2]


def test_cluster_text_cannot_mention_anyone(report, reach):
    service, post = reach(services.Slack)
    report(controller("web", "failing", finding={"summary": "<!channel> @everyone [here](https://evil.example)"}))
    post()
    (text,) = service.texts
    assert "evil.example" in text and not any(part in text for part in ("<!", "@everyone", "]("))


def test_a_slack_channel_that_refuses_with_200_makes_no_other_get_the_page_twice(report, reach):
    class Bot(services.StandIn):
        address = "slack://xoxb-1234-1234-abc124/#ops/#gone"

        def take(self, url, body):
            self.texts.append(json.loads(body)["channel"])
            self.reply = json.dumps({"ok": self.texts[-1] == "#ops", "channel": "C1"}).encode()
            return 200

    service, post = reach(Bot)
    report(controller("web", "failing"))
    for _ in range(5):
        post(10)
    assert sorted(service.texts) == ["#gone", "#gone", "#ops"]


@pytest.mark.parametrize(("spread", "sent_after"), [(1, 15), (20, 24), (40, 30)])
def test_a_page_waits_while_its_like_keep_coming_and_no_longer_than_twice_the_usual(report, reach, spread, sent_after):
    service, post = reach(services.PagerDuty)
    report(cluster="calm")
    for second in range(sent_after):
        assert not service.texts
        if second < spread:
            report(controller("web", "failing", cluster=f"edge-{second}"), cluster=f"edge-{second}")
        post(1)
    (text,) = service.texts
    assert spread == 1 or f"in {min(spread, sent_after)} clusters" in text
    assert ("spreading" in text) == (spread > sent_after)


def test_a_fault_that_goes_on_spreading_is_one_page_until_there_is_a_lull(report, reach):
    service, post = reach(services.PagerDuty)
    clusters = [f"edge-{n}" for n in range(15)]
    report(cluster="late")
    for cluster in clusters:
        report(controller("web", "failing", cluster=cluster), cluster=cluster)
        post(4)
    assert len(service.requests) == 1
    post(2)
    report(controller("web", "failing", cluster="late"), cluster="late")
    post(15)
    for cluster in clusters:
        assert len(service.open) == 2
        report(cluster=cluster)
        post(61)
    assert (len(service.open), len(service.requests)) == (1, 3)


def test_a_fault_that_has_hit_one_cluster_twice_is_still_told_as_spreading(report, reach):
    reach(services.PagerDuty)
    for cluster in ("edge-0", "edge-1"):
        report(controller("web", "failing", cluster=cluster), cluster=cluster)
    first, second = Notification.objects.values_list("message", flat=True)
    assert text_of([first, first, second], is_spreading=True).title.endswith("in 2 clusters, and spreading")


def test_the_ends_of_one_page_take_as_many_reads_for_any_number_of_clusters(report, reach):
    service, post = reach(services.PagerDuty)

    def reads_of_the_outbox(number):
        clusters = [f"edge-{number}-{n}" for n in range(number)]
        for cluster in clusters:
            report(controller("web", "failing", cluster=cluster), cluster=cluster)
        post(20)
        for cluster in clusters:
            report(cluster=cluster)
        with CaptureQueriesContext(connection) as queries:
            post(61)
        assert not service.open
        return sum("COUNT" in query["sql"] for query in queries)

    assert reads_of_the_outbox(2) == reads_of_the_outbox(12) > 0
    assert len(service.requests) == 4
