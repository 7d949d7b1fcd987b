import time

import pytest

from dashboard import models
from dashboard.keeper import staleness
from dashboard.store import ownership
from tests.service.conftest import controller

LONG_AGO = 1


def pages(on_duty_since=LONG_AGO):
    staleness.record_silence(on_duty_since, time.time())
    return [incident.root["check"] for incident in models.Incident.objects.all()]


@pytest.mark.parametrize(
    ("age", "claimed", "expected"),
    [(20, False, []), (40, False, ["evidence-stale"]), (40, True, []), (200, True, ["evidence-stale"])],
)
def test_silence_pages_later_while_a_worker_has_yet_to_take_its_first_look(report, age, claimed, expected):
    report(controller("web"), age=age)
    if claimed:
        ownership.claim("prod", "worker")
    assert pages() == expected


def test_a_cluster_that_waits_for_its_first_look_is_not_green(report):
    fleet = report(controller("web"), age=40)
    ownership.claim("prod", "worker")
    assert (pages(), fleet.subject("prod/controller/ops/web", time.time()).status) == ([], "unknown")


def test_a_keeper_that_has_just_started_gives_workers_time_to_claim(report):
    report(controller("web"), age=3600)
    assert pages(on_duty_since=time.time() - 20) == []
    assert pages(on_duty_since=time.time() - 40) == ["evidence-stale"]
