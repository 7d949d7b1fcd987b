"""Faults that need no knowledge of the operator. What each does to it is measured, and is not declared here."""

import itertools
from base64 import b64encode
from collections.abc import Callable
from contextlib import ExitStack

from lab import manifests as m
from lab import pki
from lab.faults import Service
from lab.trial import parts
from lab.trial.release import WEBHOOK_KINDS, Release
from lab.trial.rights import revoked
from lab.trial.samples import copy_of
from lab.trial.staging import DoesNotApply, Staging, Struck, fault, finally_, repeating
from lab.trial.timings import Timings
from lab.waiting import wait_for

# Any symptom may name the sample's kind, so for rights and CRDs the kind alone does not name the cause.
DENIED = ("may not", "may no longer", "forbidden", "denied", "not allowed", "403", "rbac")
NOT_SERVED = ("does not serve", "not served", "not installed", "no such kind", "lacks", "crd")
_KILL_PERIOD = 150


def _home(release: Release) -> str:
    return str(release.sample.object["metadata"].get("namespace", ""))


@fault(hold=120)
def list_revoked(release: Release, _: Timings) -> Staging:
    with revoked(release, ["list", "watch"], release.group, release.plural, _home(release)):
        yield Struck(DENIED)


@fault(hold=120)
def watch_revoked(release: Release, _: Timings) -> Staging:
    """And the operator is restarted, as by the upgrade that brought the role. It can still list."""
    with revoked(release, ["watch"], release.group, release.plural, _home(release)):
        release.restart()
        yield Struck(DENIED)


@fault(hold=30)
def status_revoked(release: Release, _: Timings) -> Staging:
    with revoked(release, ["update", "patch"], release.group, f"{release.plural}/status", _home(release)):
        yield Struck(DENIED)


@fault(hold=30, ends_leadership=True)
def lease_revoked(release: Release, _: Timings) -> Staging:
    namespace = parts.lease_of(release)["metadata"]["namespace"]
    with revoked(release, ["get", "create", "update", "patch"], "coordination.k8s.io", "leases", namespace):
        yield Struck(DENIED)


@fault(hold=15)
def crd_missing_at_start(release: Release, _: Timings) -> Staging:
    with parts.crd_removed(release):
        release.restart()
        yield Struck(NOT_SERVED)


@fault(hold=15)
def crd_deleted(release: Release, _: Timings) -> Staging:
    with parts.crd_removed(release):
        yield Struck(NOT_SERVED)


@fault(hold=120)
def crd_late(release: Release, _: Timings) -> Staging:
    with parts.crd_removed(release):
        release.restart()
        release.sleep(20)
    release.set_up()
    yield Struck(("installed after", *NOT_SERVED))


@fault(hold=15)
def undecodable_object(release: Release, _: Timings) -> Staging:
    """As if stored by an older release: the schema and the webhooks let it in, and are then as before."""
    crd, api = parts.crd_of(release), release.api
    bad = copy_of(release.sample, "left-over", release.spec.undecodable)
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    with ExitStack() as lenient:
        for index in range(len(crd["spec"]["versions"])):
            if "selectableFields" in crd["spec"]["versions"][index]:  # they must be in the schema
                lenient.enter_context(parts.patched(release, crd, f"/spec/versions/{index}/selectableFields", None))
            lenient.enter_context(
                parts.patched(release, crd, f"/spec/versions/{index}/schema/openAPIV3Schema", anything)
            )
        for guard in parts.guards_of(release):
            lenient.enter_context(parts.patched(release, guard.configuration, f"/webhooks/{guard.index}/rules", []))
        try:
            wait_for(lambda: api.accepts(bad), "the undecodable object to be stored", 15, 1)
        except TimeoutError:
            raise DoesNotApply("the API server stores no such object") from None
    with finally_(lambda: release.remove(bad)):
        yield Struck(("decode", "unmarshal", "deserializ", "left-over"))


@fault(hold=15, ends_leadership=True)
def api_cut_off(release: Release, _: Timings) -> Staging:
    with finally_(release.workload.mend):
        release.workload.cut_api("refused")
        yield Struck(("reach the api server", "connection refused", "cut off"))


@fault(hold=300, slowness=2)
def api_slow(release: Release, _: Timings) -> Staging:
    with finally_(release.workload.mend):
        release.workload.slow_api(3)
        yield Struck(("slow", "latency"))


@fault(hold=120)
def api_throttling(release: Release, _: Timings) -> Staging:
    with finally_(release.workload.mend):
        release.workload.throttle_api(spare_leases=True)
        yield Struck(("throttl", "429", "too many requests"))


@fault(hold=120)
def watches_swallowed(release: Release, _: Timings) -> Staging:
    if not release.workload.swallow_watches():
        raise DoesNotApply("it has no watch open")
    yield Struck(("watch",))


@fault(hold=15, ends_leadership=True)
def token_revoked(release: Release, _: Timings) -> Staging:
    with finally_(release.workload.mend):
        release.workload.revoke_token(lasting=False)
        yield Struck(("401", "unauthorized", "credential", "token"), also_restarts=release.sharing_its_account())


@fault(hold=120, ends_leadership=True)
def frozen(release: Release, _: Timings) -> Staging:
    with finally_(release.workload.thaw):
        release.workload.freeze()
        yield Struck(("frozen", "hung", "no longer renews", "does not answer"))


@fault(hold=2 * _KILL_PERIOD)
def killed_repeatedly(release: Release, timings: Timings) -> Staging:
    with repeating(release.workload.kill, timings.of(_KILL_PERIOD)):
        yield Struck(("killed", "restart", "137", "crash", "dies"))


@fault(hold=300)
def writes_denied(release: Release, _: Timings) -> Staging:
    """By an admission policy, with a message that no program knows."""
    with parts.change_freeze(release):
        yield Struck(("change freeze",))


@fault(hold=120)
def writers_fighting(release: Release, _: Timings) -> Staging:
    """Over a field of its own workload that changes nothing."""
    turns = itertools.cycle([("fleet-sync", 7), ("cost-tuner", 3)])

    def write() -> None:
        manager, limit = next(turns)
        path = f"{release.api.path_of(release.manifest)}?fieldManager={manager}"
        release.api.call("PATCH", path, {"spec": {"revisionHistoryLimit": limit}}, "application/merge-patch+json")

    with repeating(write, 2):
        yield Struck(("fleet-sync", "cost-tuner"), is_plain_to_see=True)


def _guards(release: Release) -> list[parts.Guard]:
    if guards := parts.guards_of(release):
        return guards
    raise DoesNotApply("no webhook guards its sample")


def _struck_webhook(release: Release, guard: parts.Guard, *cause: str) -> Struck:
    server = guard.servers[0]["metadata"]
    return Struck(cause, release.of_kind(*WEBHOOK_KINDS), release.lab.workload(server["namespace"], server["name"]))


@fault(hold=15)
def webhook_service_broken(release: Release, _: Timings) -> Staging:
    guard = _guards(release)[0]
    with parts.patched(release, guard.service, "/spec/selector", {"app": "renamed"}):
        yield _struck_webhook(release, guard, guard.service["metadata"]["name"], "endpoint")


@fault(hold=15)
def webhook_certificate_expired(release: Release, _: Timings) -> Staging:
    """Its server is restarted, since an open connection outlives its certificate."""
    guard = _guards(release)[0]
    namespace, volumes = guard.service["metadata"]["namespace"], guard.servers[0]["spec"]["template"]["spec"]
    names = [volume["secret"]["secretName"] for volume in volumes.get("volumes", []) if "secret" in volume]
    secrets = (release.live(m.manifest("v1", "Secret", name, namespace)) for name in names)
    if not (secret := next((each for each in secrets if "tls.crt" in each.get("data", {})), None)):
        raise DoesNotApply("its webhook mounts no certificate")
    expired = pki.issue(f"{guard.service['metadata']['name']}.{namespace}.svc", pki.issue("old"), days=-1)
    data = {**secret["data"], **m.tls_secret("", "", expired)["data"]}
    struck = _struck_webhook(release, guard, "certificate")
    with finally_(lambda: release.restart(struck.restarts)), parts.patched(release, secret, "/data", data):
        release.restart(struck.restarts)
        yield struck


@fault(hold=15)
def webhook_ca_bundle_wrong(release: Release, _: Timings) -> Staging:
    guards, stranger = _guards(release), b64encode(pki.issue("stranger").certificate_pem).decode()
    with ExitStack() as wrong:
        for guard in guards:
            path = f"/webhooks/{guard.index}/clientConfig/caBundle"
            wrong.enter_context(parts.patched(release, guard.configuration, path, stranger))
        yield _struck_webhook(release, guards[0], "certificate", "cabundle")


def _need_removed(release: Release, kind: str) -> Staging:
    need = parts.need_of(release, kind)
    with parts.removed(release, need):
        yield Struck((need["metadata"]["name"],))


@fault(hold=120)
def secret_removed(release: Release, _: Timings) -> Staging:
    yield from _need_removed(release, "Secret")


@fault(hold=120)
def configmap_removed(release: Release, _: Timings) -> Staging:
    yield from _need_removed(release, "ConfigMap")


@fault(hold=120)
def service_hung(release: Release, _: Timings) -> Staging:
    yield from _without_its_service(release, Service.hang)


@fault(hold=120)
def service_refused(release: Release, _: Timings) -> Staging:
    yield from _without_its_service(release, Service.refuse)


def _without_its_service(release: Release, strike: Callable[[Service], None]) -> Staging:
    need = parts.need_of(release, "Service")["metadata"]
    service = release.lab.service(need["namespace"], need["name"])
    with finally_(service.mend):
        strike(service)
        yield Struck((f"{need['name']}.{need['namespace']}", f"{need['namespace']}/{need['name']}"))
