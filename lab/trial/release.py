"""One operator as it is installed in one lab."""

import time
from base64 import b64encode
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from copy import deepcopy
from datetime import datetime
from functools import cached_property

from lab import faults, pki
from lab import manifests as m
from lab.api import Manifest, Rejected
from lab.cluster import Lab
from lab.trial.samples import Probe, Sampler
from lab.trial.spec import Operator
from lab.waiting import wait_for
from probes.errors import UsageError

CRD = "CustomResourceDefinition"
WEBHOOK_KINDS = ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")
WORKLOAD_KINDS = ("Deployment", "StatefulSet", "DaemonSet")
START_UP = 300  # seconds; many operators may be starting at once


class Release:
    def __init__(self, lab: Lab, operator: Operator, sleep: Callable[[float], None]) -> None:
        self.lab, self.api, self.operator, self.spec, self.sleep = lab, lab.api, operator, operator.spec, sleep
        self.namespace, self.name = self.spec.workload.split("/")
        self.objects = [self._placed(each) for each in deepcopy(operator.release)]
        self.sample = self.spec.samples[0]
        self.group = self.sample.object["apiVersion"].rpartition("/")[0]
        own = (each for each in self.of_kind(*WORKLOAD_KINDS) if _place(each) == (self.namespace, self.name))
        if not (found := next(own, None)):
            raise UsageError(f"{operator.path}: its manifests hold no workload {self.spec.workload}")
        self.manifest = found
        probes = [
            Probe(self.api, sample, f"sample-{index}", is_guarded=bool(self.of_kind(*WEBHOOK_KINDS)))
            for index, sample in enumerate(self.spec.samples)
        ]
        self.sampler = Sampler(probes, self.spec.patience, sleep)

    def of_kind(self, *kinds: str) -> list[Manifest]:
        return [each for each in self.objects if each["kind"] in kinds]

    def live(self, manifest: Manifest) -> Manifest:
        return dict(self.api.get(self.api.path_of(manifest)) or {})

    @cached_property
    def workload(self) -> faults.Workload:
        return self.lab.workload(self.namespace, self.name)

    def sharing_its_account(self) -> list[faults.Workload]:
        places = (_place(each) for each in self.of_kind(*WORKLOAD_KINDS) if each is not self.manifest)
        others = (self.lab.workload(namespace, name) for namespace, name in places if namespace == self.namespace)
        return [each for each in others if each.account == self.workload.account]

    @cached_property
    def plural(self) -> str:
        """Of its first sample's kind."""
        return self.api.path_of(self.sample.object).split("/")[-2]

    @cached_property
    def namespaces(self) -> set[str]:
        samples = [sample.object for sample in self.spec.samples]
        everything = [*self.operator.release, *self.operator.setup, *samples, *self.spec.bad_tenant]
        named = {each["metadata"]["name"] for each in everything if each["kind"] == "Namespace"}
        return {self.namespace, *named, *(each["metadata"].get("namespace") or self.namespace for each in everything)}

    def install(self, foreign: Iterable[str]) -> None:
        """As published, except that its webhooks skip the `foreign` namespaces, where other operators are on trial."""
        self.api.apply(*map(m.namespace, {self.spec.namespace, *self.namespaces}))
        for certificate in self.spec.certificates:
            namespace, _, secret = certificate.secret.partition("/")
            self._issue(namespace, secret, certificate.service)
        first, last = self.of_kind("Namespace", CRD), self.of_kind(*WEBHOOK_KINDS)
        rest = [each for each in self.objects if each["kind"] not in ("Namespace", CRD, *WEBHOOK_KINDS)]
        self.apply(*first, *rest, *(_skipping(each, sorted(set(foreign) - self.namespaces)) for each in last))

    def set_up(self) -> None:
        self.apply(*map(self._placed, self.operator.setup))

    def prove(self) -> None:
        """That it answers, and learns which samples' status follows a change."""
        for _ in ("creation", "a change, which the creation's status may trail", "a change alone"):
            if not self.sampler.answers_within(START_UP):
                waiting = [probe.latest for probe in self.sampler.probes if probe.latest]
                why = "; ".join(f"{c.sample}: {c.refusal or 'no answer'}" for c in waiting if not c.answered_at)
                raise UsageError(f"{self.operator.name} does not work ({why}). Its log:\n{self.logs()[-3000:]}")
            self.sleep(2)  # a status may follow the result
        for probe in self.sampler.probes:
            probe.learn_whether_it_reports()

    def apply(self, *manifests: Manifest) -> None:
        """Patiently, since a webhook may have yet to start."""
        for manifest in manifests:
            deadline = time.monotonic() + START_UP
            while True:
                try:
                    self.api.apply(manifest)
                    break
                except Rejected as error:
                    if error.status in (400, 422) or time.monotonic() > deadline:
                        what = f"{manifest['kind']} {manifest['metadata']['name']}"
                        raise UsageError(f"{self.operator.name}: {what} is refused: {error}") from None
                self.sleep(2)

    def remove(self, *manifests: Manifest) -> None:
        """Without waiting for finalizers."""
        for manifest in manifests:
            with suppress(Rejected):  # it has gone already, or a webhook that is down guards it
                self.api.call("DELETE", self.api.path_of(manifest))
                self.api.patch(manifest, {"metadata": {"finalizers": None}})

    def logs(self) -> str:
        return self.workload.logs(previous=True) + self.workload.logs()

    def pods(self) -> list[Manifest]:
        return [pod for pod in self.workload.pods() if "deletionTimestamp" not in pod["metadata"]]

    def deaths(self) -> int:
        return sum(status["restartCount"] for status in self._container_statuses())

    def has_exited(self) -> bool:
        """A death is counted only at the next start, which may be minutes away."""
        return any(
            status["state"].get("terminated") or status.get("lastState") for status in self._container_statuses()
        )

    def started_at(self) -> float:
        """Of its youngest container."""
        running = [status["state"]["running"] for status in self._container_statuses() if "running" in status["state"]]
        return max((datetime.fromisoformat(each["startedAt"]).timestamp() for each in running), default=0)

    def leases(self, workload: faults.Workload | None = None) -> list[Manifest]:
        """Those that its pods hold."""
        names = tuple(pod["metadata"]["name"] for pod in (workload or self.workload).pods())
        leases = self.api.get("/apis/coordination.k8s.io/v1/leases")["items"]
        held = [lease for lease in leases if lease["spec"].get("holderIdentity", "").startswith(names)]
        return [{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", **lease} for lease in held]

    def restart(self, workload: faults.Workload | None = None) -> None:
        """Deletes its pods, and releases their Leases as a clean exit would, which saves waiting for them to expire."""
        workload = workload or self.workload
        old, leases = workload.pods(), self.leases(workload)
        for pod in old:
            with suppress(Rejected):  # it has gone already
                self.api.call("DELETE", f"{self.api.path_of(pod)}?gracePeriodSeconds=2")
        uids = {pod["metadata"]["uid"] for pod in old}
        wait_for(lambda: uids.isdisjoint(pod["metadata"]["uid"] for pod in workload.pods()), "its pods to go", every=1)
        for lease in leases:
            current = self.live(lease)
            if current and current["spec"].get("holderIdentity") == lease["spec"]["holderIdentity"]:
                with suppress(Rejected):  # its new pod has just taken it
                    version = {"resourceVersion": current["metadata"]["resourceVersion"]}
                    released = {"holderIdentity": "", "leaseDurationSeconds": 1}
                    self.api.patch(lease, {"metadata": version, "spec": released})

    def subject_of(self, manifest: Manifest) -> str:
        """Its ID in kubevitals, or for webhooks the prefix of their IDs."""
        kind, (namespace, name) = manifest["kind"], _place(manifest)
        if kind in WORKLOAD_KINDS:
            suffix = "" if kind == "Deployment" else f":{kind.lower()}"
            return f"{self.lab.context}/controller/{namespace}/{name}{suffix}"
        section = {CRD: "crd", "APIService": "apiservice"}.get(kind, "webhook")
        return f"{self.lab.context}/{section}/{name}"

    def subjects(self) -> list[str]:
        return [self.subject_of(each) for each in self.of_kind(*WORKLOAD_KINDS, *WEBHOOK_KINDS, CRD, "APIService")]

    def _issue(self, namespace: str, secret: str, service: str) -> None:
        """In place of cert-manager, on which many releases count."""
        authority = pki.issue(service)
        self.apply(m.tls_secret(secret, namespace, pki.issue(f"{service}.{namespace}.svc", authority)))
        admitters = [webhook for each in self.of_kind(*WEBHOOK_KINDS) for webhook in each["webhooks"]]
        converters = [each["spec"].get("conversion", {}).get("webhook", {}) for each in self.of_kind(CRD)]
        for client in (webhook.get("clientConfig", {}) for webhook in (*admitters, *converters)):
            if client.get("service", {}).get("name") == service:
                client["caBundle"] = b64encode(authority.certificate_pem).decode()

    def _container_statuses(self) -> list[Manifest]:
        return [status for pod in self.pods() for status in pod["status"].get("containerStatuses", [])]

    def _placed(self, manifest: Manifest) -> Manifest:
        """The API server ignores the namespace of a kind that has none."""
        namespace = manifest["metadata"].get("namespace") or self.spec.namespace
        return {**manifest, "metadata": {**manifest["metadata"], "namespace": namespace}}


def as_written(live: Manifest) -> Manifest:
    """Without what the cluster adds, so that it can be created again."""
    metadata = {key: live["metadata"].get(key) for key in ("name", "namespace", "labels", "annotations")}
    kept = {key: value for key, value in live.items() if key != "status"}
    return {**kept, "metadata": {key: value for key, value in metadata.items() if value}}


def _place(manifest: Manifest) -> tuple[str, str]:
    return manifest["metadata"]["namespace"], manifest["metadata"]["name"]


def _skipping(configuration: Manifest, namespaces: Sequence[str]) -> Manifest:
    if not namespaces:
        return configuration
    skip = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": namespaces}
    webhooks = []
    for webhook in configuration.get("webhooks", []):
        selector = webhook.get("namespaceSelector", {})
        expressions = [*selector.get("matchExpressions", []), skip]
        webhooks.append({**webhook, "namespaceSelector": {**selector, "matchExpressions": expressions}})
    return {**configuration, "webhooks": webhooks}
