"""Reading a cluster: watches that break, hostile pods, and each way to a metrics page."""

import asyncio
import json
import secrets
import time
from datetime import UTC, datetime

import pytest

from lab import manifests as m
from lab import pki
from lab.receiver import Receiver
from lab.relay import Relay
from lab.scenarios.lookalikes import Busy, FirewalledMetrics
from lab.scenarios.programs import ControllerManager
from lab.scenarios.stage import Stage
from lab.servers import Prometheus
from lab.story import as_object
from lab.waiting import wait_for
from probes.kube.client import ApiError
from probes.kube.objects import Pod, Resource
from probes.kube.rbac import Rule
from probes.kube.reflector import Reflector
from probes.parse.logs.digest import LogReader
from probes.sources.account import Account
from probes.sources.reviews import AccessReviews
from probes.sources.watches import Watch
from tests.clients import account, connection, until, watcher, with_client
from tests.commands import SHORT, check, kubevitals, paste, short_config

HOSTILE = {
    "endless": "larger than the limit",
    "bomb": "larger than the limit",
    "drip": "no answer",
    "silent": "no answer",
    "junk": "no work queue",
    "redirect": "302",
}
REDIRECT = "/../../../../configmaps/private"
BCRYPT_OF_PASSWORD = "$2b$04$7zT6YN6ZKz.tJN9SDlnsiuRrRZ.AizoIJKCwQ9/xITXejCEx406FC"


@pytest.fixture(scope="module", autouse=True)
def pods(lab):
    stage = Stage(lab.api, "hostile")
    lab.api.apply({**m.configmap("private", "hostile"), "data": {"word": "s3cr3t"}})
    for behaviour in HOSTILE:
        stage.run_prop(behaviour, f"--metrics={behaviour}", f"--location={REDIRECT}")
    stage.run_prop("noisy", "--metrics=typical", "--log-megabytes=30", "--log-junk")
    ControllerManager(lab.api, "guarded").run(open_metrics=False)
    FirewalledMetrics(lab.api).prepare()
    Busy(lab.api).prepare()
    lab.api.apply(*m.account("scraper", "default", {"nonResourceURLs": ["/metrics"], "verbs": ["get"]}))
    wait_for(lambda: Stage(lab.api, "guarded").own_health() == "200", "kube-controller-manager")


@pytest.mark.parametrize("trouble", ["silence", "restart"])
def test_a_watch_survives(lab, trouble):
    relay, name = Relay(lab), f"after-{trouble}"

    def disturb():
        relay.silence(new_connections_too=True)
        lab.api.apply(m.namespace(name), m.namespace(f"{name}-2"))
        if trouble == "restart":  # its new watch cache answers 410 Gone to the old version
            lab.stop_apiserver()
            lab.start_apiserver()
        relay.restore()

    async def work(client):
        reflector = Reflector(client, "/api/v1/namespaces", Resource, lambda *_: None)
        watch = Watch(connection(client), "namespaces", reflector)
        await watch.rested.wait()
        disturb()
        await asyncio.to_thread(wait_for, lambda: f"/{name}" in reflector.items and not watch.error, "the change")
        watch.stop()
        return set(reflector.items)

    assert {"/default", f"/{name}"} <= with_client(relay.kubeconfig, work)


def test_a_pods_redirect_is_never_followed(lab):
    (pod,) = (
        pod["metadata"]["name"] for pod in lab.api.pods("hostile") if pod["metadata"]["labels"]["app"] == "redirect"
    )
    answer = with_client(
        lab.kubeconfig, lambda client: client.fetch(f"/api/v1/namespaces/hostile/pods/{pod}:8080/proxy/metrics")
    )
    assert (answer.status, "configmaps/private" in answer.headers["Location"], b"s3cr3t" in answer.body) == (
        302,
        True,
        False,
    )


def test_an_answer_past_the_cap_is_refused(lab):
    with pytest.raises(ApiError, match="larger than the limit"):
        with_client(lab.kubeconfig, lambda client: client.fetch("/api/v1/pods", limit=1024))


def has_its_queues_read(subject):
    return subject["vitals"]["churn"]["source"] == "metrics"


def test_hostile_pods_become_gaps_and_the_others_are_still_judged(lab):
    # Waiting for what never comes gives slow pods the time to run into their deadlines.
    config = short_config(lab.directory, thresholds={"startup_grace": "1h"}, metrics_account="default/scraper")
    _, subjects = check(lab.kubeconfig, "--wait=15s", config=config)
    for name, reason in HOSTILE.items():
        subject = subjects[f"lab/controller/hostile/{name}"]
        assert subject["status"] == "starting"
        assert any(reason in gap["reason"] for gap in subject["gaps"]), subject
    assert "s3cr3t" not in json.dumps(subjects)
    for key in ("hostile/noisy", "busy/widget-operator", "firewalled-metrics/widget-operator"):
        assert has_its_queues_read(subjects[f"lab/controller/{key}"])


def test_missing_permissions_are_named_and_doctor_prints_the_rbac_that_closes_the_gaps(lab):
    kubeconfig = account(lab, "sparse", m.rule("apps", "deployments"))
    code, subjects = check(kubeconfig)
    assert (
        code,
        "kubevitals may not list leases.coordination.k8s.io" in [gap["reason"] for gap in subjects["lab"]["gaps"]],
    ) == (0, True)
    rules = []
    for _ in range(6):  # each right that is granted can reveal the need for another
        flags = [f"--kubeconfig={kubeconfig}", f"--config={SHORT}", "-n", "guarded", "--account=default/sparse"]
        report, _, manifests = kubevitals("doctor", *flags).stdout.partition("`kubectl apply -f`:")
        if not manifests:
            break
        rules.append(manifests)
        assert paste(lab, "kubectl apply -f -", manifests.encode()).returncode == 0
    assert "✔ port-forward" in report, rules  # its page wants a token
    assert "Every data source can be read" in report


def test_a_namespace_scoped_account_works_with_gaps(lab):
    lab.api.apply(m.manifest("v1", "ServiceAccount", "local", "busy"))
    grant = "kubectl -n busy create rolebinding local --clusterrole=cluster-admin --serviceaccount=busy:local"
    assert paste(lab, grant).returncode == 0
    code, subjects = check(lab.write_kubeconfig(lab.api.token("busy", "local"), "busy"))
    assert (code, list(subjects)) == (0, ["lab", "lab/controller/busy/widget-operator"])
    assert subjects["lab/controller/busy/widget-operator"]["status"] == "healthy"
    assert any("sees only busy" in gap["reason"] for gap in subjects["lab"]["gaps"])


def test_metrics_come_from_a_prometheus_that_holds_many_clusters(lab, tmp_path):
    authority, pod = pki.issue("monitoring"), Busy(lab.api).leader()
    server = pki.issue("127.0.0.1", authority)
    for name, content in (("ca", authority.certificate_pem), ("cert", server.certificate_pem), ("key", server.key_pem)):
        (tmp_path / name).write_bytes(content)
    address = f"{lab.network}{pod['status']['podIP'].removeprefix('198.18')}:8443"
    labels = {"site": "north", "ns": "busy", "pod_name": pod["metadata"]["name"]}
    jobs = [{"job_name": "pods", "scrape_interval": "1s", "static_configs": [{"targets": [address], "labels": labels}]}]
    token = {"credentials": lab.api.token("default", "scraper")}
    jobs[0] |= {"scheme": "https", "tls_config": {"insecure_skip_verify": True}, "authorization": token}
    web = {
        "tls_server_config": {"cert_file": f"{tmp_path}/cert", "key_file": f"{tmp_path}/key"},
        "basic_auth_users": {"reader": BCRYPT_OF_PASSWORD},
    }
    rules = [m.rule("apps", "*"), m.rule("", "pods"), m.rule("coordination.k8s.io", "leases")]
    kubeconfig = account(lab, "no-proxy", *rules)
    with Prometheus({"scrape_configs": jobs}, web) as prometheus:
        settings = {
            "url": f"https://{prometheus.address}",
            "ca_file": "ca",
            "username": "reader",
            "password": "password",
        }
        settings |= {
            "cluster_label": "site",
            "cluster_value": "north",
            "namespace_label": "ns",
            "pod_label": "pod_name",
        }

        def read(**changes):
            config = short_config(tmp_path, prometheus={**settings, **changes}, namespaces=["busy"])
            return check(kubeconfig, config=config)[1]["lab/controller/busy/widget-operator"]

        wait_for(lambda: has_its_queues_read(read()), "Prometheus to scrape")
        assert has_its_queues_read(read(query_by_name=True))
        assert "no recent series" in read(cluster_value="south")["gaps"][0]["reason"]
        with Receiver() as gateway:
            gateway.judge = lambda path, _: 400 if "__name__" in path else 500
            gateway.reply = b"=~ is an unsupported matchtype for the __name__ label"
            refused = read(url=gateway.url, token="t0ken", password=None, headers={"X-Scope-OrgID": "team"})
            assert [gateway.requests[0][1][name] for name in ("Authorization", "X-Scope-OrgID")] == [
                "Bearer t0ken",
                "team",
            ]
            assert "query_by_name" in refused["gaps"][0]["remedy"]
            gateway.requests.clear()
            read(url=gateway.url, query_by_name=True)
            assert {status for status, _, _ in gateway.requests} == {500}
        assert "401" in read(password=secrets.token_hex())["gaps"][0]["reason"]


def test_an_informers_error_is_found_in_a_flood_of_tenants_errors(lab):
    Stage(lab.api, "flood").run_prop("flood", "--metrics=typical", "--flood=2000")

    async def two_errors():
        async with watcher(lab.kubeconfig, interval="3s", namespaces=["flood"], limits={"log_lines": 100}) as watching:

            def counted(_):
                logs = [pod.log for each in watching.evidence.controllers for pod in each.pods if pod.log]
                return [series for log in logs for series in log.errors if series.count > 1]

            await until(watching.reports(), counted)
            return counted(None)

    (series,) = asyncio.run(two_errors())
    lab.api.delete(m.deployment("flood", "flood", {}))
    assert (series.error.origin, series.error.subject) == ("informer", "cups.flood.test")


def test_a_url_webhook_is_dialled_only_if_the_configuration_allows_it(lab, tmp_path):
    hooks = [
        m.admission_webhook(name, {"url": url})
        for name, url in (("by-url", lab.api.server), ("closed", f"https://{lab.host}:1"))
    ]
    hooks[0]["webhooks"][0]["clientConfig"]["caBundle"] = lab.api.config["clusters"][0]["cluster"][
        "certificate-authority-data"
    ]
    lab.api.apply(*hooks)

    def webhooks(**settings):
        subjects = check(lab.kubeconfig, config=short_config(tmp_path, namespaces=["default"], **settings))[1].values()
        return [
            (s["status"], [f["check"] for f in s["findings"]], len(s["gaps"]))
            for s in subjects
            if s["kind"] == "webhook"
        ]

    assert webhooks(dial_webhooks=["127.*"]) == [("unverified", [], 1)] * 2
    listed = [lab.api.server.removeprefix("https://"), f"{lab.host}:1"]
    assert sorted(webhooks(dial_webhooks=listed)) == [("healthy", [], 0), ("unverified", ["webhook-unreachable"], 0)]
    lab.api.delete(*hooks)


def test_a_review_names_the_subresource_and_the_object(lab):
    rule = {**m.rule("", "pods/status", ["patch"]), "resourceNames": ["mine"]}
    lab.api.apply(*m.account("narrow", "default", rule))

    def is_allowed(resource, name):
        user = "system:serviceaccount:default:narrow"
        request = f'cannot patch resource "{resource}" in API group "" in the namespace "default"'
        reader = LogReader()
        reader.feed(f'error: pods "{name}" is forbidden: User "{user}" {request}', time.time())

        async def review(client):
            reviews = AccessReviews(
                connection(client), "", lambda: (Pod(), [reader.digest(0)]), Account(lambda _: None)
            )
            await reviews.rested.wait()
            reviews.stop()
            return list(reviews.value.values())

        return with_client(lab.kubeconfig, review) == [True]

    wait_for(lambda: is_allowed("pods/status", "mine"), "the role to take effect")
    assert (is_allowed("pods/status", "theirs"), is_allowed("pods", "mine")) == (False, False)


def test_a_watch_that_it_never_had_does_not_show_that_it_lacks_the_list(lab):
    group = "confined.example.test"
    rules = [m.rule(group, "things", ["list"]), m.rule(group, "things/status", ["update"])]
    account = Account(lambda _: None)
    account.note([("tenant", as_object(each, Rule)) for each in rules], (), [f"things.{group}"], time.time())

    async def review(client):
        pod = as_object({"metadata": {"namespace": "default"}}, Pod)
        reviews = AccessReviews(connection(client), "", lambda: (pod, []), account)
        await reviews.rested.wait()
        reviews.stop()
        return [lack.right.verb for lack in reviews.lacks]

    assert with_client(lab.kubeconfig, review) == ["watch"]


def test_managed_fields_name_both_sides_of_a_fight(lab):
    hooks = m.admission_webhook("fought-over", {"service": {"namespace": "fought-over", "name": "webhook"}})
    path, (hook,) = lab.api.path_of(hooks), hooks["webhooks"]

    def fight():
        for manager, seconds in [("injector", 5), ("deployer", 3)] * 3:
            change = {"webhooks": [{"name": hook["name"], "timeoutSeconds": seconds}]}
            lab.api.call("PATCH", f"{path}?fieldManager={manager}", change, "application/strategic-merge-patch+json")

    def findings(report):
        return [found for each in report.subjects for found in each.findings if found.check == "writers-fighting"]

    async def watch():
        async with watcher(lab.kubeconfig) as watching:
            reports = watching.reports()
            await until(reports, lambda report: not report.blind)
            await asyncio.to_thread(fight)
            return findings(await until(reports, findings))

    lab.api.apply(hooks)
    (found,) = asyncio.run(watch())
    lab.api.delete(hooks)
    assert (found.subject, "deployer and injector" in found.summary) == (
        f"lab/webhook/fought-over/{hook['name']}",
        True,
    )


def test_an_empty_kind_is_followed_for_a_controller_that_only_watches_it(lab):
    group = "statusless.example.test"
    lab.api.apply(m.crd("Rule", group), m.crd("Bystander", group), m.namespace("statusless"))
    lab.api.apply(
        *m.account("reader", "statusless", m.rule(group, "rules")),
        m.deployment("reader", "statusless", {"image": "stage-prop:1.0"}, replicas=0),
    )

    async def watch():
        async with watcher(lab.kubeconfig) as watching:
            await until(watching.reports(), lambda _: f"rules.{group}" in watching.collector.evidence().progress)
            return watching.collector.evidence().progress

    assert f"bystanders.{group}" not in asyncio.run(watch())


def test_cluster_ips_are_known_for_the_namespaces_that_have_controllers(lab):
    lab.api.apply(m.namespace("with-one"), m.namespace("with-none"))
    for namespace in ("with-none", "with-one"):
        lab.api.apply(m.manifest("v1", "Service", "backend", namespace, spec={"ports": [{"port": 80}]}))
    lab.api.apply(
        *m.account("reader", "with-one", m.rule("addresses.example.test", "rules")),
        m.deployment("reader", "with-one", {"image": "stage-prop:1.0"}, replicas=0),
    )
    address = lab.api.get("/api/v1/namespaces/with-one/services/backend")["spec"]["clusterIP"]

    async def watch():
        async with watcher(lab.kubeconfig) as watching:
            await until(watching.reports(), lambda _: address in watching.collector.evidence().addresses)
            return watching.collector.evidence().addresses

    addresses = asyncio.run(watch())
    assert (addresses[address], "with-none/backend" in addresses.values()) == ("with-one/backend", False)


def test_a_load_balancer_waits_until_it_has_an_address(lab):
    spec = {"type": "LoadBalancer", "ports": [{"port": 80}]}
    served, pending = (m.manifest("v1", "Service", name, "default", spec=spec) for name in ("served", "pending"))

    async def watch():
        async with watcher(lab.kubeconfig) as watching:
            reports = watching.reports()
            await until(reports, lambda report: not report.blind)
            lab.api.apply(pending, served)
            lab.api.patch(served, {"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}, "/status")
            await until(reports, lambda _: watching.evidence.progress["services"].answered)
            return watching.evidence.progress["services"]

    progress = asyncio.run(watch())
    assert (progress.total, [one.name for each in progress.waiting for one in each.some]) == (2, ["default/pending"])


def test_warning_events_are_read_from_both_of_their_apis(lab):
    now, about = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}", {"kind": "Widget", "namespace": "hostile", "name": "w"}
    common = {"type": "Warning", "reason": "SyncFailed"}
    old = {"involvedObject": about, "source": {"component": "old"}, "message": "no zone", "count": 4, **common}
    new = {"regarding": about, "reportingController": "new", "reportingInstance": "a", "action": "Sync", **common}
    series = {"note": "no zone", "eventTime": now, "series": {"count": 7, "lastObservedTime": now}}
    lab.api.call("POST", "/api/v1/namespaces/hostile/events", m.manifest("v1", "Event", "old", "hostile", **old))
    event = m.manifest("events.k8s.io/v1", "Event", "new", "hostile", **new, **series)
    lab.api.call("POST", "/apis/events.k8s.io/v1/namespaces/hostile/events", event)

    async def watch():
        async with watcher(lab.kubeconfig) as watching:
            await until(watching.reports(), lambda _: "warnings" in watching.collector.evidence().values)
            return watching.collector.evidence().values["warnings"]["reported"]

    found = {(each["reporter"], each["error"]["count"], each["error"]["example"]) for each in asyncio.run(watch())}
    assert {("old", 4, "SyncFailed: no zone"), ("new", 7, "SyncFailed: no zone")} <= found
