"""The shapes that well-known operators have, each found, matched to its Leases and read with no configuration."""

import asyncio
import json

import pytest
import yaml

from lab import manifests as m
from lab.kubelet.pod import NODE_NAME
from lab.scenarios.stage import Stage
from lab.waiting import wait_for
from tests.clients import until, watcher
from tests.commands import SHORT, kubevitals

QUEUE = 'workqueue_work_duration_seconds_count{name="things"} 4'
# name: image, declared port, flags, metrics port, page, Leases by namespace/name with the holder's suffix
SHAPES = {
    "scaffold": ("example/operator", None, [], 8443, QUEUE, {"shapes/1a2b3c4d.example.test": "_0f6c"}),
    "undeclared": ("example/other-operator", None, [], 8080, QUEUE, {}),
    "logged": ("example/third-operator", None, ["--say=INFO Serving metrics server addr=:9999"], 9999, QUEUE, {}),
    "two-pages": ("example/fourth-operator", "metrics", ["--own-port=8042", "--listen=8080"], 8042, QUEUE, {}),
    "cert-manager": (
        "jetstack/cert-manager-controller",
        "http-metrics",
        [],
        9402,
        'certmanager_controller_sync_call_count{controller="orders"} 4',
        {"kube-system/cert-manager-controller": "-external-cert-manager-controller"},
    ),
    "source-controller": (
        "fluxcd/source-controller",
        "http-prom",
        [],
        8080,
        QUEUE,
        {"shapes/source-controller-leader-election": "_0f6c"},
    ),
    "argocd-application-controller": (
        "argoproj/argocd",
        "",
        [],
        8082,
        QUEUE.replace("things", "app_reconciliation_queue"),
        {},
    ),
    "capi": (
        "cluster-api/controller",
        "metrics",
        ["--diagnostics-address=:8443"],
        8443,
        QUEUE,
        {"shapes/controller-leader-election-capi": "_0f6c"},
    ),
    "crossplane": ("crossplane/crossplane", None, [], 8080, QUEUE, {"shapes/crossplane-leader-election-core": "_0f6c"}),
    "karpenter": (
        "karpenter/controller",
        "http-metrics",
        [],
        8080,
        "karpenter_cluster_state_synced 1",
        {"shapes/karpenter-leader-election": "_0f6c"},
    ),
    "external-secrets": (
        "external-secrets/external-secrets",
        "metrics",
        [],
        8080,
        QUEUE.replace("things", "externalsecret"),
        {},
    ),
    "istiod": (
        "istio/pilot",
        "http-monitoring",
        [],
        15014,
        'pilot_k8s_reg_events{type="Pods"} 4',
        {"shapes/istio-gateway": "", "shapes/istio-status": ""},
    ),
    "knative": (
        "knative.dev/serving/controller",
        "metrics",
        [],
        9090,
        f"controller_{QUEUE}",
        {"shapes/controller.route.00-of-01": "_0f6c", "shapes/controller.service.00-of-01": "_0f6c"},
    ),
}


def deploy(lab, name, image, port_name, flags, port, page, leases):
    container = {"image": f"stage-prop:{image}:1", "args": [f"--page={page}", f"--listen={port}", *flags]}
    container["ports"] = [] if port_name is None else [{"containerPort": port, "name": port_name}]
    workload = m.deployment(name, "shapes", container)
    if not leases:  # nothing but its rights marks it as a controller
        lab.api.apply(*m.account(name, "shapes", m.rule("example.test", "things")))
    if name.startswith("argocd"):  # no StatefulSet controller runs in the lab, so its pod is made by hand
        workload["kind"], template = "StatefulSet", workload["spec"]["template"]
        lab.api.apply(m.manifest("v1", "Pod", f"{name}-0", "shapes", **template))
    lab.api.apply(m.manifest("v1", "ServiceAccount", name, "shapes"), workload)


def run_static_pod(lab):
    container = {
        "name": "scheduler",
        "image": "stage-prop:1",
        "args": [f"--page={QUEUE}"],
        "ports": [{"name": "metrics", "containerPort": 8080}],
    }
    spec = {"nodeName": NODE_NAME, "hostNetwork": True, "serviceAccountName": "default", "containers": [container]}
    labels = {"labels": {"tier": "control-plane", "component": "cloud-manager"}}
    lab.api.apply(
        m.manifest("v1", "ServiceAccount", "default", "kube-system"),
        m.manifest("v1", "Pod", f"cloud-manager-{NODE_NAME}", "kube-system", metadata=labels, spec=spec),
        m.manifest(
            "coordination.k8s.io/v1",
            "Lease",
            "cloud-manager",
            "kube-system",
            spec={"holderIdentity": f"{NODE_NAME}_0f6c"},
        ),
    )


@pytest.fixture(scope="module")
def seen(lab, tmp_path_factory):
    Stage(lab.api, "shapes")
    run_static_pod(lab)
    for name, shape in SHAPES.items():
        deploy(lab, name, *shape)
    metrics = m.service("scaffold-metrics-service", "shapes", "scaffold")
    metrics["spec"]["ports"] = [{"name": "https", "port": 8443}]
    shop = m.deployment("shop", "shapes", {"image": "shop:1"})
    opted_in = m.deployment("opted-in", "shapes", {"image": "shop:1"}, replicas=0)
    opted_in["metadata"]["annotations"] = {"kubevitals.io/monitor": "true"}
    lab.api.apply(metrics, shop, opted_in)
    wait_for(
        lambda: sum(pod["status"]["phase"] == "Running" for pod in lab.api.pods("shapes")) == len(SHAPES), "the pods"
    )
    for pod in lab.api.pods("shapes"):
        for key, suffix in SHAPES.get(pod["metadata"]["labels"]["app"], [{}])[-1].items():
            spec = {"holderIdentity": pod["metadata"]["name"] + suffix, "leaseDurationSeconds": 60}
            lab.api.apply(m.manifest("coordination.k8s.io/v1", "Lease", *reversed(key.split("/")), spec=spec))
    snapshot = tmp_path_factory.mktemp("shapes") / "snapshot"

    def look():
        kubevitals("snapshot", snapshot, f"--kubeconfig={lab.kubeconfig}", f"--config={SHORT}")
        subjects = json.loads(kubevitals("check", f"--from={snapshot}", "-o", "json").stdout)["subjects"]
        found = {s["name"].removesuffix(":statefulset"): s for s in subjects if s["kind"] == "controller"}
        return all(s["witnesses"] for s in found.values() if s["pods"]) and found

    subjects = wait_for(look, "every metrics page", 30)
    controllers = json.loads(snapshot.read_text())["clusters"][0]["evidence"]["controllers"]
    return subjects, {controller["workload"]["metadata"]["name"]: controller for controller in controllers}


@pytest.mark.parametrize("name", SHAPES)
def test_it_is_found_matched_and_read(seen, name):
    subjects, evidence = seen
    assert (subjects[name]["status"], subjects[name]["witnesses"]) == ("healthy", ["metrics"])
    held = {
        "{namespace}/{name}".format(**lease["lease"]["metadata"])
        for lease in evidence[name]["leases"]
        if lease["holder_pod"]
    }
    assert held == set(SHAPES[name][-1])


def test_a_static_pod_is_matched_to_the_lease_that_bears_its_nodes_name(seen):
    subject = seen[0]["cloud-manager"]
    assert (subject["status"], subject["pods"][0]["leader"]) == ("healthy", True)


def test_an_ordinary_application_is_no_controller_unless_annotated(seen):
    assert set(seen[0]) - set(SHAPES) == {"opted-in", "cloud-manager"}


def test_a_drafted_profile_shipped_as_an_annotation_takes_effect_while_it_is_watched(lab):
    Stage(lab.api, "shapes")
    page = "# TYPE acme_syncs_total counter\nacme_syncs_total 4"
    deploy(lab, "in-house", "example/in-house", "metrics", [], 8080, page, {})
    flags = f"--kubeconfig={lab.kubeconfig}", f"--config={SHORT}", "--namespace=shapes", "--draft-profiles"
    [draft] = wait_for(lambda: yaml.safe_load(kubevitals("doctor", *flags).stdout), "a draft", 30)["controllers"]
    assert draft.pop("match")["name"] == "in-house"

    def annotate(profile):
        annotations = {"kubevitals.io/profile": yaml.safe_dump(profile)}
        lab.api.patch(m.deployment("in-house", "shapes", {}), {"metadata": {"annotations": annotations}})

    def gaps(report):
        return {gap.source for each in report.subjects if each.name == "in-house" for gap in each.gaps}

    async def watch():
        async with watcher(lab.kubeconfig) as watching:
            reports = watching.reports()
            annotate({**draft, "owns": ["things.example.test"]})  # which it may only read
            await until(reports, lambda report: gaps(report) == {"profile", "metrics"}, 30)
            annotate(draft)
            await until(reports, lambda report: not gaps(report) and counters(watching) == ["acme_syncs_total"], 30)

    def counters(watching):
        pods = (pod for each in watching.evidence.controllers if each.own_profile for pod in each.pods)
        return [queue.name for pod in pods if pod.metrics for queue in pod.metrics.queues]

    asyncio.run(watch())


def test_one_that_writes_no_status_shows_its_work_in_a_service_that_its_object_owns(lab):
    Stage(lab.api, "shapes")
    group, name = "quiet.example.test", "quiet-operator"
    crd = m.crd("Cache", group)
    del crd["spec"]["versions"][0]["subresources"]
    lab.api.apply(crd, *m.account(name, "shapes", m.rule(group, "caches", ["*"])))
    deploy(lab, name, "example/quiet", "metrics", [], 8080, "", {"shapes/quiet": ""})
    lab.api.apply(cache := m.manifest(f"{group}/v1", "Cache", "first", "shapes"))
    owner = {"apiVersion": f"{group}/v1", "kind": "Cache", "name": "first"}
    service = m.service("first", "shapes", "first")
    service["metadata"]["ownerReferences"] = [{**owner, "uid": lab.api.get(lab.api.path_of(cache))["metadata"]["uid"]}]

    def says(words):
        return lambda report: any(each.name == name and words in each.summary for each in report.subjects)

    async def watch():
        async with watcher(lab.kubeconfig, thresholds={"startup_grace": "1s"}) as watching:
            reports = watching.reports()
            await until(reports, says("there is no evidence that it works"), 30)
            lab.api.apply(service, manager=name)
            await until(reports, says("It works: it updated a workload or Service of one of its Caches"), 30)
            lab.api.patch(cache, {"spec": {"size": 2}})
            await until(reports, says("Nothing shows whether it has reconciled a change to 1 Cache"), 30)

    asyncio.run(watch())
