import threading
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from lab.programs.demo_operator.runtime import NAMESPACE, POD, Failure, call, log

LEASE, DURATION = "widget-operator-lock", 15
LEASES = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases"


class Elector:
    def __init__(self) -> None:
        self.identity = f"{POD}_{uuid.uuid4()}"
        self.leading = threading.Event()
        self._stopping = False
        self._seen: tuple[Any, float] = (None, 0)

    def run(self) -> None:
        log("info", "Attempting to acquire leader lease...", lock=f"{NAMESPACE}/{LEASE}")
        while not self._stopping:
            with suppress(Failure):
                self._acquire_or_renew()
            time.sleep(DURATION / 5)

    def release(self) -> None:
        if self.leading.is_set():
            self._stopping = True
            with suppress(Failure):
                call("PATCH", f"{LEASES}/{LEASE}", {"spec": {"holderIdentity": ""}})

    def _acquire_or_renew(self) -> None:
        found = call("GET", f"{LEASES}?fieldSelector=metadata.name={LEASE}")["items"]
        lease: Any = found[0] if found else {"metadata": {"name": LEASE}, "spec": {}}
        spec = lease["spec"]
        if spec.get("renewTime") != self._seen[0]:
            self._seen = (spec.get("renewTime"), time.monotonic())
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
        if spec.get("holderIdentity") != self.identity:
            if spec.get("holderIdentity") and time.monotonic() - self._seen[1] < DURATION:
                return
            spec.update(holderIdentity=self.identity, acquireTime=now, leaseDurationSeconds=DURATION)
        spec["renewTime"] = now
        call(*(("PUT", f"{LEASES}/{LEASE}") if found else ("POST", LEASES)), lease)
        if not self.leading.is_set():
            log("info", "Successfully acquired lease", lock=f"{NAMESPACE}/{LEASE}")
            self.leading.set()
