import threading
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from lab.programs.widget_operator import LEASE
from lab.programs.widget_operator.runtime import NAMESPACE, POD, Failure, call, faults, log, options

LEASES = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases"


class Elector:
    def __init__(self) -> None:
        self.identity = f"{POD}_{uuid.uuid4()}"
        self.leading = threading.Event()
        self._seen: tuple[Any, float] = (None, 0)

    def run(self) -> None:
        log("info", "Attempting to acquire leader lease...", lock=f"{NAMESPACE}/{LEASE}")
        while "stop-renewing" not in faults:
            with suppress(Failure):
                self._acquire_or_renew()
            time.sleep(min(3, options.lease_seconds / 5))

    def release(self) -> None:
        if self.leading.is_set() and not options.keep_lease:
            faults.add("stop-renewing")
            with suppress(Failure):
                call("PATCH", f"{LEASES}/{LEASE}", {"spec": {"holderIdentity": ""}})

    def _acquire_or_renew(self) -> None:
        found = call("GET", f"{LEASES}?fieldSelector=metadata.name={LEASE}")["items"]
        lease = found[0] if found else {"metadata": {"name": LEASE}, "spec": {}}
        spec = lease["spec"]
        if spec.get("renewTime") != self._seen[0]:
            self._seen = (spec.get("renewTime"), time.monotonic())
        now = f"{datetime.now(UTC) + timedelta(seconds=options.clock_skew):%Y-%m-%dT%H:%M:%S.%fZ}"
        if spec.get("holderIdentity") != self.identity:
            if spec.get("holderIdentity") and time.monotonic() - self._seen[1] < options.lease_seconds:
                return
            spec.update(holderIdentity=self.identity, acquireTime=now, leaseDurationSeconds=options.lease_seconds)
        spec["renewTime"] = now
        call(*(("PUT", f"{LEASES}/{LEASE}") if found else ("POST", LEASES)), lease)
        if not self.leading.is_set():
            log("info", "Successfully acquired lease", lock=f"{NAMESPACE}/{LEASE}")
            self.leading.set()
