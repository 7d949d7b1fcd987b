import io
import time

import pytest
from asgiref.sync import async_to_sync
from django.core.management import call_command
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from dashboard import models
from dashboard.keeper import retention
from dashboard.store import clusters, feed, ownership, paging
from dashboard.web import sockets
from probes.kube.targets import Target
from tests.service.conftest import controller


def moves():
    return [(item["from"], item["to"]) for item in feed.after(0) if item["subject"] != "prod"]


def test_only_a_change_of_status_is_a_transition(report):
    for status in ("starting", "healthy", "healthy", "failing"):
        report(controller("web", status))
    report()
    assert moves() == [(None, "starting"), ("starting", "healthy"), ("healthy", "failing"), ("failing", None)]
    assert models.Transition.objects.get(after="failing").until


def test_a_quiet_cluster_costs_one_write(report):
    report(controller("web"))
    with CaptureQueriesContext(connection) as queries:
        report(controller("web"))
    assert sum(query["sql"].startswith(("UPDATE", "INSERT", "DELETE")) for query in queries) == 1


def test_a_failed_write_leaves_nothing_behind_and_is_made_good_by_the_next(report, monkeypatch):
    report(controller("web"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(paging, "announce", lambda *_: 1 / 0)
        report(controller("web", "failing"))
    assert (moves(), models.Incident.objects.count()) == ([(None, "healthy")], 0)
    report(controller("web", "failing"))
    assert (len(moves()), models.Incident.objects.count()) == (2, 1)


def test_a_second_claim_fails_until_the_first_lapses_which_fences_it_off(report):
    report()
    first = ownership.claim("prod", "a")
    assert ownership.claim("prod", "b") is None
    models.Cluster.objects.update(renewed_at=time.time() - 21)
    assert ownership.claim("prod", "b").epoch == first.epoch + 1
    with pytest.raises(ownership.Disowned), transaction.atomic():
        ownership.renew(first)


def test_removing_a_cluster_keeps_its_history(report):
    report(controller("web", "failing"))
    clusters.register([Target("other")])
    assert moves() == [(None, "failing"), ("failing", None)]
    assert models.Incident.objects.get().resolved_at


def test_a_cursor_from_before_retention_gets_410(report, client):
    report(controller("web"))
    models.Transition.objects.update(at=time.time() - 31 * 86400)
    report(controller("web", "failing"))
    retention.forget()
    expired = client.get("/api/v1/transitions?after=1")
    assert (expired.status_code, expired.json()["error"]["code"]) == (410, "cursor-expired")
    assert [item["seq"] for item in client.get("/api/v1/transitions?after=2").json()["items"]] == [3]


def test_a_websocket_is_told_that_its_cursor_has_expired(report):
    report(controller("web"))
    models.TransitionSequence.objects.update(forgotten=2)
    socket = sockets.Transitions()
    socket.scope = {"query_string": b"after=1"}

    async def frames():
        return [frame async for frame in socket.frames()]

    assert [frame["error"]["code"] for frame in async_to_sync(frames)()] == ["cursor-expired"]


def test_the_fleet_page_takes_a_fixed_number_of_queries(report, client):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert client.get("/").status_code == 200
        return len(captured)

    report(controller("web", "failing"))
    few = queries()
    for cluster in "abcdefghij":
        report(*(controller(f"c{n}", "failing", cluster=cluster) for n in range(10)), cluster=cluster)
    assert queries() == few


def test_the_models_match_their_migrations(db):
    output = io.StringIO()
    call_command("makemigrations", "--dry-run", stdout=output)
    assert output.getvalue() == "No changes detected\n"


def test_the_fleet_page_counts_every_cluster_and_shows_the_worst_hundred(report, client):
    for number in range(102):
        name = f"edge-{number:03}"
        report(controller("web", "failing" if number == 101 else "healthy", cluster=name), cluster=name)
    page = client.get("/").text
    assert (page.count('id="tile-'), 'id="tile-edge-101"' in page) == (100, True)
    assert "the worst 100 of 102" in page and "1 of 102 failing" in page and "The 2 healthiest clusters" in page


def test_the_lock_that_all_clusters_share_is_taken_last(report):
    report(controller("web"))
    with CaptureQueriesContext(connection) as queries:
        report(controller("web", "failing"))
    statements = [query["sql"] for query in queries]
    locked_at = next(n for n, sql in enumerate(statements) if sql.startswith('UPDATE "dashboard_ledger"'))
    assert [sql.split()[0] for sql in statements[locked_at : locked_at + 4]] == ["UPDATE", "SELECT", "INSERT", "COMMIT"]


def test_time_that_was_not_watched_begins_and_ends_in_one_write(report, clock):
    report(controller("web"))
    began, clock.now = clock.now, clock.now + 600
    report.restart()
    report(controller("web"))
    rows = models.Transition.objects.filter(subject="prod/controller/ops/web").order_by("seq")
    spans = [(row.after, row.until and round(row.until - began)) for row in rows]
    assert spans == [("healthy", 30), ("unknown", 600), ("healthy", None)]
