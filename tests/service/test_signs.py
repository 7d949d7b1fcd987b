"""Vital signs, from the engine through the database and Redis to pages, the API and /metrics."""

import re
from datetime import datetime
from pathlib import Path

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from prometheus_client.parser import text_string_to_metric_families

from dashboard.cli.terminal import print_report
from dashboard.store import activity
from dashboard.store.mirror import mirror
from lab.story import Story
from probes.checks import CHECKS
from probes.model import Sign
from tests.engine import lines
from tests.engine.test_doubts import failed
from tests.engine.test_objects import ready
from tests.engine.test_vitals import tenants


@pytest.fixture
def story(watch):
    story, _ = tenants()
    watch(story, 20)
    return story


def vitals(client, story):
    listed = client.get("/api/v1/subjects?kind=controller").json()["items"][0]["vitals"]
    assert listed == client.get(f"/api/v1/subjects/{story.history[-1].id}").json()["vitals"]
    return listed


def series(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {family.name.removeprefix("kubevitals_"): family for family in families}


def test_figures_are_fresh_and_cost_no_write(client, story, watch):
    version = mirror.version
    story.put("a/one-more", ready())
    with CaptureQueriesContext(connection) as queries:
        watch(story, 10)
    writes = [query["sql"] for query in queries if not query["sql"].startswith(("SELECT", "BEGIN", "COMMIT"))]
    assert (len(writes), mirror.version, vitals(client, story)["results"]["figures"]["total"]) == (1, version, 5)


def test_without_redis_the_levels_stand_and_no_old_figure_is_exported(client, story, watch, redis):
    story.put("a/w0", failed("QuotaExceeded: over quota"))
    watch(story, 10)
    redis.flushall()
    found = series(client)
    assert vitals(client, story)["results"]["level"] == "noted"
    assert (len(found["vital_level"].samples), found["controller_objects"].samples) == (7, [])
    assert client.get(f"/subjects/{story.history[-1].id}").text.count('class="card sign ') == 7


def test_a_cluster_that_is_out_of_sight_has_no_signs(client, story, clock):
    clock.now += 60
    assert (vitals(client, story), series(client)["vital_level"].samples) == ({}, [])


def test_lag_is_a_histogram(client, story, watch):
    before = series(client)["controller_lag_seconds"]
    story.put("a/slow")
    watch(story, 20)
    story.put("a/slow", ready())
    watch(story, 10)
    after = series(client)["controller_lag_seconds"]
    grown = {
        new.labels.get("le") or new.name.rpartition("_")[2]: new.value - old.value
        for old, new in zip(before.samples, after.samples, strict=True)
    }
    assert (after.type, [grown[key] for key in ("10.0", "30.0", "+Inf", "count")]) == ("histogram", [0, 1, 1, 1])
    assert grown["sum"] == pytest.approx(20, abs=1)


def test_the_page_charts_what_is_read_and_explains_what_is_not(client, story, watch):
    def card(sign):
        return re.search(f'<li id="sign-{sign}".*?</li>', client.get(f"/subjects/{story.history[-1].id}").text, re.S)[0]

    story.put("a/w0", failed("QuotaExceeded: over quota"))
    watch(story, 10)
    assert all(words in card("results") for words in ("<b>1</b> object not current", "<polyline", "From its objects"))
    story.more["progress"] = {}
    watch(story, 10)
    assert "not known to own" in card("results") and "<svg" not in card("results")


def test_the_page_lists_the_errors_that_recur(client, story, watch):
    watch(story, 120, lambda: story.pod.log(lines.zap("error", "cannot <sync>", error="rate limit exceeded")))
    listed = re.search(
        '<section id="errors">.*?</section>', client.get(f"/subjects/{story.history[-1].id}").text, re.S
    )[0]
    assert "12 times in its log" in listed and "cannot &lt;sync&gt;" in listed
    assert series(client)["controller_errors_per_minute"].samples[0].value > 0


def test_an_incidents_charts_still_get_their_samples(story, watch):
    story.pod.queue(adds=1, success=1)
    watch(story, 20)
    (points,) = activity.recent(story.report.cluster, ["ops/operator"]).values()
    assert points[-1][:2] == (story.now, 0)


@pytest.mark.parametrize(("copies", "words"), [(1, "4 objects: 4 current."), (2, "LIFE  LAG  RESULTS")])
def test_check_prints_them(capsys, copies, words):
    print_report([tenants()[0].history[-1]] * copies)
    assert words in capsys.readouterr().out


@pytest.mark.parametrize("sign", Sign)
def test_the_manual_names_the_checks_that_make_a_sign_bad(sign):
    manual = (Path(__file__).parents[2] / "docs/vitals.md").read_text()
    listed = re.search(rf"## {sign.title()}\n.*?\*\*Bad\*\* by (.*?)\.\n", manual, re.S)[1]
    assert set(re.findall("`(.+?)`", listed)) == {check.id for check in CHECKS.values() if check.sign == sign}


def test_the_age_of_the_last_work_is_fresh_and_is_stored_every_five_minutes(client, watch, redis):
    story = Story()
    story.pod.log(lines.SYNCED)

    def work_for(seconds):
        watch(story, seconds, lambda: story.pod.queue(adds=1, success=1))
        return mirror.version

    def proof_age():
        shown = client.get(f"/api/v1/subjects/{story.history[-1].id}").json()
        return story.now - datetime.fromisoformat(shown["proof_at"]).timestamp()

    version = work_for(60)
    assert (work_for(240), proof_age()) == (version, 10)
    redis.flushall()
    assert proof_age() > 240
    assert work_for(20) > version
