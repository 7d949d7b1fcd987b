"""Watches on a bad day of the cluster: a restored etcd, an object of great depth, and a short loss of sight."""

import asyncio
import json
import shutil
import time

from lab import manifests as m
from lab.relay import Relay
from lab.waiting import wait_for
from probes.config import Config
from probes.kube.custom import CustomObject
from probes.kube.objects import Resource
from probes.kube.reflector import Reflector
from probes.sources.leases import Leases
from probes.sources.source import Connection
from probes.sources.watches import LongWatch, Watch
from tests.clients import account, connection, until, watcher, with_client


async def watching(shared, path="/api/v1/namespaces", kind=Resource):
    watch = Watch(shared, "things", Reflector(shared.client, path, kind, lambda *_: None))
    await watch.rested.wait()
    return watch


async def sees(watch, key):
    await asyncio.to_thread(wait_for, lambda: key in watch.reflector.items, key, 15)


def test_a_deep_object_arrives_by_watch_and_by_list(lab):
    lab.api.apply(m.crd("Well", "deep.test"))
    path = "/apis/deep.test/v1/namespaces/default/wells"
    well = json.dumps(m.manifest("deep.test/v1", "Well", "deep", "default", spec="DEEP"))
    body = well.replace('"DEEP"', '{"a":' * 1200 + "1" + "}" * 1200)

    async def work(client):
        before = await watching(connection(client), path, CustomObject)
        url, options = await client._address(path)
        options["headers"] = (*options["headers"], ("Content-Type", "application/json"))
        async with client._session.post(url, data=body, **options) as answer:
            assert answer.status == 201
        await sees(before, "default/deep")
        after = await watching(connection(client), path, CustomObject)
        before.stop(), after.stop()
        return list(after.reflector.items), before.reading().gaps, after.reading().gaps

    assert with_client(lab.kubeconfig, work) == (["default/deep"], (), ())


def test_blindness_pages_only_once_it_has_lasted(lab):
    kubeconfig = account(lab, "blinded", m.rule("*", "*", ["*"]))

    async def watch():
        async with watcher(kubeconfig) as seeing:
            reports = seeing.reports()
            await until(reports, lambda report: not report.blind and time.time() > seeing.evidence.patient_until)
            lab.api.delete(m.account("blinded", "default")[2])
            await until(reports, lambda report: report.blind)
            since = time.time()
            assert seeing.evidence.patient_until > since + 2
            paged = await until(reports, lambda report: report.incidents)
            assert (paged.incidents[0].root.check, time.time() > since + 2) == ("cluster-unreadable", True)

    asyncio.run(watch())


def test_a_short_watch_that_finds_silence_ends_the_long_ones(lab):
    relay = Relay(lab)

    async def work(client):
        shared = Connection(client, Config(interval="1s"), lambda: None)
        short = await watching(shared)
        long = LongWatch(shared, "things", Reflector(client, "/api/v1/namespaces", Resource, lambda *_: None), "api")
        long.rest = 300  # far longer than this test waits
        await asyncio.to_thread(wait_for, lambda: (long.reflector.good_until or 0) > time.time() + 300, "the watch", 15)
        relay.silence()
        await asyncio.to_thread(lab.api.apply, m.namespace("unheard"))
        await sees(long, "/unheard")
        short.stop(), long.stop()
        return long.reading().gaps

    assert with_client(relay.kubeconfig, work) == ()


def test_every_watch_lists_again_after_etcd_is_restored(lab):
    """One sees the API server go away. Two are made to miss that, as behind a proxy, and go by the versions."""
    backup = lab.directory / "backup"
    shutil.copytree(lab.directory / "etcd", backup)
    for number in range(200):
        lab.api.apply(m.configmap("busy", "default", {"number": str(number)}))
    lab.api.apply(m.namespace("lost"))

    async def work(client):
        shared = connection(client)
        present, leases = await watching(connection(client)), Leases(shared, [])
        await leases.rested.wait()
        leases.stop()
        future = present.reflector.version
        await asyncio.to_thread(lab.restore_etcd, backup)
        alone, with_leases = await watching(connection(client)), await watching(shared)
        for unaware in (alone, with_leases):
            await asyncio.sleep(0)
            unaware.stop()
            unaware.reflector.version = future
        alone, with_leases = (Watch(each.connection, "things", each.reflector) for each in (alone, with_leases))
        shared.versions_checked_at = float("inf")  # so that it makes no check of its own
        await asyncio.to_thread(lab.api.apply, m.namespace("after"))
        await sees(present, "/after")
        await sees(alone, "/after")
        assert "/after" not in with_leases.reflector.items
        await leases.look()
        await sees(with_leases, "/after")
        for watch in (present, alone, with_leases):
            watch.stop()
        return present.reflector.items

    assert "/lost" not in with_client(lab.kubeconfig, work)
