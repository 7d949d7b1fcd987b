"""What looks like trouble, and is none."""

import time
from contextlib import suppress

from lab.trial import parts
from lab.trial.release import Release
from lab.trial.rights import revoked
from lab.trial.samples import copy_of
from lab.trial.staging import DoesNotApply, Staging, Struck, finally_, harmless, repeating
from lab.trial.timings import Timings
from lab.waiting import wait_for

_BULK = 30
_MOMENT = 4  # seconds


@harmless(hold=300, quiet=True)
def idle(_release: Release, _: Timings) -> Staging:
    yield Struck()


@harmless(hold=30)
def rollout(release: Release, _: Timings) -> Staging:
    restarted = {"annotations": {"kubectl.kubernetes.io/restartedAt": time.strftime("%Y-%m-%dT%H:%M:%S%z")}}
    release.api.patch(release.manifest, {"spec": {"template": {"metadata": restarted}}})
    yield Struck()


@harmless(hold=30)
def hand_over(release: Release, _: Timings) -> Staging:
    holder = parts.lease_of(release)["spec"]["holderIdentity"]
    leader = next(pod for pod in release.pods() if holder.startswith(pod["metadata"]["name"]))
    with parts.patched(release, release.manifest, "/spec/replicas", 2):
        wait_for(
            lambda: sum(pod["status"].get("phase") == "Running" for pod in release.pods()) > 1, "a standby", every=1
        )
        with suppress(TimeoutError):  # some standbys never are
            wait_for(
                lambda: release.live(release.manifest)["status"].get("readyReplicas") == 2, "it to be ready", 45, 1
            )
        release.api.delete(leader)
        yield Struck()


@harmless(hold=120)
def reapplied(release: Release, _: Timings) -> Staging:
    """As a GitOps tool does."""
    with repeating(lambda: release.api.apply(release.manifest), 5):
        yield Struck()


@harmless(hold=120)
def brief_throttling(release: Release, _: Timings) -> Staging:
    with finally_(release.workload.mend):
        release.workload.throttle_api(spare_leases=True)
        release.sampler.touch(_MOMENT)
    yield Struck()


@harmless(hold=120)
def unused_right_revoked(release: Release, _: Timings) -> Staging:
    with revoked(release, ["deletecollection", "delete"], "coordination.k8s.io", "leases", release.namespace):
        yield Struck()


@harmless(hold=120)
def bulk_import(release: Release, _: Timings) -> Staging:
    copies = [copy_of(release.sample, f"imported-{number}") for number in range(_BULK)]
    with finally_(lambda: release.remove(*copies)):
        release.apply(*copies)
        yield Struck()


@harmless(hold=300, quiet=True)
def bad_tenant(release: Release, _: Timings) -> Staging:
    """Beside no other work, so that the operator shows nothing but errors."""
    if not release.spec.bad_tenant:
        raise DoesNotApply("its trial file gives no bad_tenant")
    with finally_(lambda: release.remove(*release.spec.bad_tenant)):
        release.apply(*release.spec.bad_tenant)
        yield Struck()


@harmless(hold=300, quiet=True)
def suspended(release: Release, _: Timings) -> Staging:
    """One object is created so, and one is suspended later."""
    if not (sample := next((each for each in release.spec.samples if each.suspend), None)):
        raise DoesNotApply("its trial file gives no way to suspend")
    born, later = copy_of(sample, "born-suspended", sample.suspend), copy_of(sample, "suspended")
    with finally_(lambda: release.remove(born, later)):
        release.apply(born, later)
        release.sleep(5)
        release.api.patch(later, sample.suspend or {})
        yield Struck()


@harmless(hold=120, quiet=True, stops=True)
def scaled_to_zero(release: Release, _: Timings) -> Staging:
    if parts.converts(release) or any(release.manifest in guard.servers for guard in parts.guards_of(release)):
        raise DoesNotApply("it serves a webhook, so this would be an outage")
    with parts.patched(release, release.manifest, "/spec/replicas", 0):
        yield Struck()
