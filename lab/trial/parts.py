"""Finds, and takes away for a while, the parts of a release that faults strike."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from jsonpath import pointer

from lab import manifests as m
from lab.api import Manifest, Rejected
from lab.trial.release import CRD, WEBHOOK_KINDS, WORKLOAD_KINDS, Release, as_written
from lab.trial.staging import DoesNotApply, finally_
from lab.waiting import wait_for


def crd_of(release: Release) -> Manifest:
    """Of its first sample."""
    if crd := release.live(m.manifest("apiextensions.k8s.io/v1", CRD, f"{release.plural}.{release.group}")):
        return crd
    raise DoesNotApply("its sample is no custom resource")


def lease_of(release: Release) -> Manifest:
    if leases := release.leases():
        return leases[0]
    raise DoesNotApply("it holds no Lease")


def need_of(release: Release, kind: str) -> Manifest:
    for need in release.spec.needs:
        if need.kind == kind:
            return m.manifest("v1", kind, need.name, need.namespace)
    raise DoesNotApply(f"it needs no {kind}")


@contextmanager
def removed(release: Release, manifest: Manifest) -> Iterator[None]:
    saved = as_written(release.live(manifest))
    release.api.delete(manifest)
    with finally_(lambda: release.apply(saved)):
        yield


@contextmanager
def crd_removed(release: Release) -> Iterator[None]:
    crd, api = crd_of(release), release.api
    saved, version = as_written(crd), release.sample.object["apiVersion"]

    def is_gone() -> bool:
        with suppress(Rejected):
            for each in (api.get(f"/apis/{version}/{release.plural}") or {}).get("items", []):
                release.remove(each)
        return not release.live(crd)

    api.delete(crd)
    with finally_(lambda: release.apply(saved)):
        wait_for(is_gone, "the CRD to go", every=1)
        yield


@contextmanager
def patched(release: Release, manifest: Manifest, path: str, value: object) -> Iterator[None]:
    """`path` is a JSON pointer."""

    def put(value: object) -> None:
        step = {"op": "remove", "path": path} if value is None else {"op": "add", "path": path, "value": value}
        release.api.call("PATCH", release.api.path_of(manifest), [step], "application/json-patch+json")

    before = pointer.resolve(path, release.live(manifest), default=None)
    put(value)
    with finally_(lambda: put(before)):
        yield


@contextmanager
def change_freeze(release: Release) -> Iterator[None]:
    """Denies each of the operator's writes, but for its Lease and its Events."""
    user, name = f"system:serviceaccount:{release.namespace}:{release.workload.account}", f"freeze-{release.name}"
    writes = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": ["*/*"]}
    rules = {
        "matchConstraints": {
            "resourceRules": [writes],
            "excludeResourceRules": [{**writes, "resources": ["leases", "events"]}],
        },
        "matchConditions": [{"name": "operator", "expression": f"request.userInfo.username == '{user}'"}],
        "validations": [{"expression": "false", "message": "a change freeze is in force"}],
    }
    version, binding = "admissionregistration.k8s.io/v1", {"policyName": name, "validationActions": ["Deny"]}
    policy = (
        m.manifest(version, "ValidatingAdmissionPolicy", name, spec=rules),
        m.manifest(version, "ValidatingAdmissionPolicyBinding", name, spec=binding),
    )
    if "validatingadmissionpolicies" not in release.api.served(*version.split("/")):
        raise DoesNotApply("this Kubernetes has no admission policies")
    release.api.apply(*policy)
    with finally_(lambda: release.api.delete(*policy)):
        yield


@dataclass(frozen=True)
class Guard:
    """An admission webhook that is asked about the first sample."""

    configuration: Manifest
    index: int
    service: Manifest
    servers: list[Manifest]  # the workloads behind the Service


def guards_of(release: Release) -> list[Guard]:
    guards = []
    for configuration in map(release.live, release.of_kind(*WEBHOOK_KINDS)):
        for index, webhook in enumerate(configuration.get("webhooks", [])):
            reference = webhook["clientConfig"].get("service")
            if reference and any(_covers(rule, release) for rule in webhook.get("rules", [])):
                service = release.live(m.manifest("v1", "Service", reference["name"], reference["namespace"]))
                servers = [each for each in release.of_kind(*WORKLOAD_KINDS) if _selects(service, each)]
                guards.append(Guard(configuration, index, service, servers))
    return guards


def converts(release: Release) -> bool:
    """Its workload serves a conversion webhook."""
    webhooks = (release.live(crd)["spec"].get("conversion", {}).get("webhook", {}) for crd in release.of_kind(CRD))
    references = filter(None, (each.get("clientConfig", {}).get("service") for each in webhooks))
    services = (release.live(m.manifest("v1", "Service", each["name"], each["namespace"])) for each in references)
    return any(service and _selects(service, release.manifest) for service in services)


def _covers(rule: Manifest, release: Release) -> bool:
    wanted = {"apiGroups": {release.group}, "resources": {release.plural, "*/*"}, "operations": {"CREATE", "UPDATE"}}
    return all({"*", *values} & set(rule[key]) for key, values in wanted.items())


def _selects(service: Manifest, workload: Manifest) -> bool:
    labels = workload["spec"]["template"]["metadata"]["labels"]
    is_beside = service["metadata"]["namespace"] == workload["metadata"]["namespace"]
    return bool(is_beside and service["spec"].get("selector", {}).items() <= labels.items())
