"""A deployment as teams have it, behind PgBouncer and on Redis with TLS: workers come and go, and settings change."""

import os
import signal
import sys
from collections import Counter
from contextlib import ExitStack
from types import SimpleNamespace

import psycopg
import pytest

from dashboard.cli import processes
from lab import pki
from lab.cluster import REPOSITORY
from lab.receiver import Receiver
from lab.scenarios.incidents import MissingCrd
from lab.scenarios.lookalikes import Busy
from lab.servers import PgBouncer, Postgres, Redis
from lab.service import Service
from lab.waiting import wait_for
from tests.commands import kubevitals, short_config

FOUR = [{"name": name} for name in "abcd"]


@pytest.fixture(scope="module")
def site(lab, tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("operations"), pki.issue("redis")
    (folder / "ca").write_bytes(authority.certificate_pem)
    Busy(lab.api).prepare()
    MissingCrd(lab.api).strike()
    with ExitStack() as stack:
        postgres = stack.enter_context(Postgres())
        pooler = stack.enter_context(PgBouncer(postgres))
        redis = stack.enter_context(Redis("s3cr3t", pki.issue("127.0.0.1", authority)))
        environment = {"DATABASE_URL": pooler.url, "REDIS_URL": f"{redis.url}?ssl_ca_certs={folder}/ca"}
        environment |= {"KUBECONFIG": str(lab.write_contexts("abcde")), "KUBEVITALS_DATA_DIR": f"{folder}/data"}
        environment["KUBEVITALS_CONFIG"] = str(short_config(folder, clusters=FOUR))

        def start(command):
            return stack.enter_context(Service(folder, command, env=environment))

        web, first = start("web"), start("worker")
        wait_for(lambda: len(web.items("incidents?state=open&check=kind-missing")) == 4, "the stuck controller", 90, 1)
        earlier = {each["id"] for each in web.items("incidents?state=resolved")}
        yield SimpleNamespace(**locals(), since=web.items("transitions")[-1]["seq"])


def loads(site):
    return Counter((cluster["worker"] or "").rpartition(":")[2] for cluster in site.web.items("clusters"))


def assert_nothing_was_unread(site):
    later = site.web.items(f"transitions?after={site.since}")
    assert [each for each in later if each["to"] == "unknown" or each["from"] == "failing"] == []
    incidents = (each for each in site.web.items("incidents") if each["id"] not in site.earlier)
    assert {(each["root"]["check"], each["resolved_at"]) for each in incidents} == {("kind-missing", None)}


def test_a_worker_that_joins_gets_its_share_and_one_that_stops_hands_over(site):
    first, second = str(site.first.process.pid), str(site.start("worker").process.pid)
    wait_for(lambda: loads(site) == {first: 2, second: 2}, "an even spread")
    site.first.process.send_signal(signal.SIGTERM)
    seen = []
    wait_for(lambda: seen.append(loads(site)) or site.first.process.poll() is not None, "the first worker to end")
    assert (site.first.process.returncode, loads(site), any("" in each for each in seen)) == (0, {second: 4}, False)
    assert_nothing_was_unread(site)


def test_a_cluster_a_receiver_and_a_setting_are_added_in_place_and_a_bad_file_is_refused(site):
    config = short_config(site.folder, clusters=[*FOUR, {"name": "e"}], intervall="1s")
    wait_for(lambda: "did you mean interval?" in site.web.text("/"), "the refusal")
    assert "kubevitals_config_refused 1" in site.web.text("/metrics")
    assert (
        len(site.web.items("clusters")),
        kubevitals("worker", "--check-alive", env=site.environment).returncode,
    ) == (4, 0)
    with Receiver() as pager:
        settings = {"notify": {"receivers": [{"name": "pager", "webhook": pager.url}]}}
        settings["controllers"] = [{"match": {"namespace": "busy"}, "monitor": False}]
        assert short_config(site.folder, clusters=[*FOUR, {"name": "e"}], **settings) == config
        wait_for(lambda: {message["cluster"] for message in pager.accepted} == set("abcde"), "a page from each")
        wait_for(lambda: not site.web.items("subjects?namespace=busy"), "the setting to reach every cluster")
    assert (len(pager.accepted), "did you mean" in site.web.text("/")) == (5, False)
    assert_nothing_was_unread(site)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("s3cr3t", "wrong"), "invalid username-password"),
        (("?ssl_ca_certs", "?client_name"), "certificate verify failed"),
    ],
)
def test_a_worker_that_redis_refuses_says_why_and_ends(site, change, cause):
    done = kubevitals("worker", env={**site.environment, "REDIS_URL": site.environment["REDIS_URL"].replace(*change)})
    assert (done.returncode, cause in done.stderr, "s3cr3t" in done.stderr) == (2, True, False), done.stderr


def test_celery_does_not_hand_tasks_to_a_redis_that_it_cannot_verify(site, tmp_path):
    environment = {**site.environment, "REDIS_URL": site.redis.url, "DATABASE_URL": ""}
    with Service(tmp_path, "web", env=environment) as web:
        wait_for(lambda: "hand clusters to workers" in web.log.read_text(), "the failure")
    assert "certificate verify failed" in web.log.read_text()


def test_a_database_that_refuses_is_quoted(site):
    done = kubevitals("migrate", env={**site.environment, "DATABASE_URL": f"{site.pooler.url}-typo"})
    assert (done.returncode, "FATAL:" in done.stderr) == (2, True), done.stderr


def test_a_frozen_process_loses_its_locks(site):
    script = (
        "from django.db import transaction; from dashboard.models import Silence; import time\n"
        "with transaction.atomic(): list(Silence.objects.select_for_update()); time.sleep(600)"
    )
    manage = [sys.executable, REPOSITORY / "manage.py", "shell", "-c", script]
    frozen = processes.spawn(
        manage, env={**os.environ, **site.environment, "DJANGO_SETTINGS_MODULE": "dashboard.settings"}
    )
    with psycopg.connect(site.postgres.url, autocommit=True) as database:
        locks = "SELECT count(*) FROM pg_locks WHERE relation = 'dashboard_silence'::regclass AND mode = 'RowShareLock'"
        for expected in (1, 0):
            wait_for(lambda expected=expected: database.execute(locks).fetchone() == (expected,), "the lock", 20)
    processes.stop(frozen)
