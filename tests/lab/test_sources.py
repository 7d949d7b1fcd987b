"""Each source is killed, denied, frozen and truncated in turn, and nothing stays healthy on it past its limit."""

import asyncio
import copy
import random
import time
from dataclasses import dataclass, replace

import pytest

from lab import manifests as m
from lab.roles import install_default_role
from lab.scenarios.incidents import AdmissionDeadlock
from lab.scenarios.lookalikes import Busy
from lab.scenarios.stage import Stage
from probes.checks import CHECKS
from probes.kube.client import ApiError, Client
from probes.sources import collector
from probes.sources.source import Source
from probes.sources.watches import Watch
from tests.clients import subject_of, until, watcher
from tests.manual import examples_under

SEED = 12
INTERVAL = 2
CONTROLLER, WEBHOOK = "lab/controller/served/widget-operator", "lab/webhook/served/guard.served.example.test"
CRD, API = "lab/crd/widgets.served.example.test", "lab/apiservice/v1.metrics.served.example.test"
STUCK, REFUSED = "lab/controller/admission-deadlock/widget-operator", "lab/controller/refused/widget-operator"
CANARY = {
    "resource": "widgets.served.example.test",
    "namespace": "served",
    "name": "first",
    "field": "spec.note",
    "every": "1s",
}


@dataclass(frozen=True)
class Case:
    source: str
    key: str
    resources: str  # the right to these is taken away
    subject: str
    claim: str  # a witness, or words of the summary, that rest on this source; or `healthy`; or none, for a gap alone
    limit: int = 3  # intervals

    @property
    def labels(self):
        """What its gaps are called."""
        return {
            "api": ("api", "objects", "pods", "pod", "endpoints"),
            "probe": ("probe", "webhook"),
            "event": ("event", "events"),
            "warnings": ("warnings", "events"),
            "renewals": ("renewals", "lease"),
        }.get(self.source, (self.source,))


CASES = [
    Case("metrics", "served", "pods/proxy pods/portforward", CONTROLLER, "metrics"),
    Case("log", "served", "pods/log", CONTROLLER, "log", limit=8),
    Case("probe", "served", "services/proxy", WEBHOOK, "healthy"),
    Case("certificate", "served", "pods/portforward", WEBHOOK, "valid certificate", limit=5),
    Case("list", "served", "widgets", CRD, "", limit=5),
    Case("lease", "", "leases", "lab", ""),
    Case("renewals", "", "leases", "lab", "", limit=8),
    Case("access", "refused", "subjectaccessreviews", REFUSED, "", limit=4),
    Case("event", "admission-deadlock", "events", STUCK, "", limit=4),
    Case("warnings", "", "events", "lab", "", limit=8),
    Case("admission", "", "/metrics", "lab", ""),
    Case("canary", "served", "widgets", CONTROLLER, "canary"),
    Case("census", "", "", "lab", ""),  # a kind that it may not list is none of its business
    Case("discovery", "", "", "lab", ""),  # everybody may read it
    Case("api", "widgets.served", "widgets", CONTROLLER, "objects"),
    Case("api", "served/pods", "pods", CONTROLLER, "metrics"),
    Case("api", "served/endpointslices", "endpointslices", WEBHOOK, ""),
    Case("api", "deployments", "deployments", CONTROLLER, "healthy"),
    Case("api", "apiservices", "apiservices", API, "healthy"),
    Case("api", "customresourcedefinitions", "customresourcedefinitions", CRD, "healthy"),
    Case("api", "validatingwebhook", "validatingwebhookconfigurations", WEBHOOK, "healthy"),
    *(Case("api", f"/{name}", name, "lab", "") for name in ("services", "statefulsets", "clusterrolebindings")),
]
TROUBLES = ("kill", "deny", "freeze", "truncate")
TRIALS = [(case, trouble) for case in CASES for trouble in TROUBLES if case.resources or trouble != "deny"]
TRIALS.remove((next(case for case in CASES if case.source == "census"), "truncate"))  # most of its looks ask nothing


class Truncating(Client):
    """Asks the real API server, and lets none of its answers arrive whole."""

    async def fetch(self, *request, **how):
        await super().fetch(*request, **how)
        raise ApiError("the answer ended in the middle")

    async def lines(self, *request):
        async for line in super().lines(*request):
            yield line[:5] or b"{"

    async def websocket(self, *request):
        tunnel = await super().websocket(*request)
        await tunnel.close()
        return tunnel


@pytest.fixture(scope="module")
def rules(lab):
    served = Busy(lab.api, "served")
    client = served.run_webhook_server()
    reference = {"namespace": "served", "name": "webhook"}
    api = {"group": f"metrics.{served.group}", "version": "v1", "service": reference, "insecureSkipTLSVerify": True}
    lab.api.apply(
        m.admission_webhook("served", client),
        m.crd("Widget", served.group, ["v1", "v2"], client),
        m.manifest(
            "apiregistration.k8s.io/v1",
            "APIService",
            f"v1.metrics.{served.group}",
            spec={**api, "groupPriorityMinimum": 100, "versionPriority": 100},
        ),
    )
    AdmissionDeadlock(lab.api).strike()
    refused = Stage(lab.api, "refused")
    refused.install_widgets()
    lab.api.apply(*refused.operator_account(verbs=["get"]), refused.operator())
    install_default_role(lab)
    default = lab.api.get(f"/apis/{m.RBAC}/v1/clusterroles/kubevitals")["rules"]
    mint = m.rule("", "serviceaccounts/token", ["create"])
    return [*default, mint, m.rule(served.group, "widgets", m.WRITE)]


def sources_of(watching, case):
    pods = {observer.key: observer.pod.metadata.namespace for observer in watching.collector.controllers.observers}

    def place(source):
        return (
            f"{source.key} {source.reflector.path}" if isinstance(source, Watch) else pods.get(source.key, source.key)
        )

    return [s for s in watching.collector.connection.sources if s.name == case.source and case.key in place(s)]


def rests_on_it(report, case):
    """Whether the report passes over the loss of the source."""
    subject = subject_of(report, case.subject)
    if report.blind:
        return report.subjects[0].status != "unknown"
    if subject is None:
        return False
    shown = subject.status == "healthy" and (
        case.claim in ("healthy", *subject.witnesses) or case.claim in subject.summary
    )
    return bool(case.claim and shown) or not any(
        gap.source in case.labels for gap in (*subject.gaps, *report.subjects[0].gaps)
    )


def deny(lab, name, rules, case):
    left = []
    for rule in rules:
        key = "resources" if "resources" in rule else "nonResourceURLs"
        if kept := [each for each in rule[key] if each not in case.resources.split()]:
            left.append({**rule, key: kept})
    lab.api.apply(m.account(name, "default", *left)[1])


def truncating(client):
    twin = copy.copy(client)
    twin.__class__ = Truncating
    return twin


def break_it(source, trouble):
    async def die():
        raise asyncio.CancelledError

    if trouble != "truncate":
        source.look = die if trouble == "kill" else asyncio.Event().wait
    elif isinstance(source, Watch):
        source.reflector.client = truncating(source.client)
    elif source.name == "log":
        source._tail._client = truncating(source.client)
    elif source.name == "metrics":
        scraper = source._container.scraper
        scraper._access, scraper._tunnel = replace(scraper._access, client=truncating(source.client)), None
    else:
        source.client = truncating(source.client)
    source.task.cancel()


async def try_one(lab, rules, number, case, trouble, places):
    name, dice = f"reader-{number}", random.Random(f"{SEED} {number}")
    async with places:
        await asyncio.to_thread(lab.api.apply, *m.account(name, "default", *rules))
        kubeconfig = lab.write_kubeconfig(await asyncio.to_thread(lab.api.token, "default", name))
        profiles = [{"match": {"namespace": "served"}, "canary": CANARY}] if case.source == "canary" else []
        async with watcher(kubeconfig, interval=f"{INTERVAL}s", controllers=profiles) as watching:
            reports = watching.reports()

            def is_sound(report):
                sound = not report.blind and subject_of(report, case.subject) and rests_on_it(report, case)
                return sound and all(s.reading().is_fresh(time.time()) for s in sources_of(watching, case))

            await until(reports, lambda report: is_sound(report) and sources_of(watching, case))
            await asyncio.sleep(dice.uniform(0, INTERVAL))  # so that it strikes at any phase
            limit = case.limit
            if trouble == "deny":
                await asyncio.to_thread(deny, lab, name, rules, case)
                for observer in watching.collector.controllers.observers:
                    await observer.scraper.close()  # an open port-forward is not asked for its rights again
                    observer.scraper._tunnel = None
                watches = [source for source in sources_of(watching, case) if isinstance(source, Watch)]
                limit += max((3 * watch.rest for watch in watches), default=1)  # nor is an open watch
            else:
                for source in sources_of(watching, case):
                    break_it(source, trouble)
            deadline = time.time() + limit * INTERVAL + 1
            report = await until(reports, lambda r: not rests_on_it(r, case) or watching.judged_at > deadline)
            return subject_of(report, case.subject) if rests_on_it(report, case) else None


@pytest.fixture(scope="module")
def outcomes(lab, rules, request):
    tests = (
        item for item in request.session.items if item.module is request.module and "outcomes" in item.fixturenames
    )
    chosen = [(test.callspec.params["case"], test.callspec.params["trouble"]) for test in tests]

    async def try_all():
        places = asyncio.Semaphore(10)
        trials = (try_one(lab, rules, TRIALS.index(trial), *trial, places) for trial in chosen)
        return dict(zip(chosen, await asyncio.gather(*trials, return_exceptions=True), strict=True))

    return asyncio.run(try_all())


@pytest.mark.parametrize(("case", "trouble"), TRIALS, ids=[f"{t}-{c.source}-{c.key}" for c, t in TRIALS])
def test_nothing_stays_healthy_on_a_source_past_its_limit(outcomes, case, trouble):
    if isinstance(outcomes[case, trouble], BaseException):
        raise outcomes[case, trouble]
    assert outcomes[case, trouble] is None


def test_every_source_is_tried():
    """But for two that run only in other set-ups, and have tests there."""

    def names(kind):
        return {getattr(kind, "name", "")}.union(*map(names, kind.__subclasses__()))

    assert names(Source) - {"", "prometheus", "failed-calls"} == {case.source for case in CASES}


def test_the_manuals_source_reaches_its_check_and_no_running_source_has_an_undeclared_right(lab, rules, monkeypatch):
    example = examples_under("Adding a source")
    monkeypatch.setattr(collector, "SOURCES", [*collector.SOURCES, example["ClosedQuotas"]])
    monkeypatch.setitem(CHECKS, "quota-closed", example["closed"])
    lab.api.apply(m.manifest("v1", "ResourceQuota", "frozen", "default", spec={"hard": {"pods": "0"}}))

    async def watch():
        async with watcher(lab.kubeconfig) as watching:
            report = await until(watching.reports(), lambda report: not report.blind and report.subjects[0].findings)
            return report, {source.grant for source in watching.collector.connection.sources}

    report, grants = asyncio.run(watch())
    assert [(found.check, found.about) for found in report.subjects[0].findings] == [("quota-closed", "default/frozen")]
    declared = {grant for kind in collector.SOURCES for grant in (kind.grant, *kind.other_grants)}
    assert {grant for grant in grants - declared if ".example.test" not in grant} == set()
