"""One cause that hits many subjects. Each should be one incident."""

import itertools
import threading
from datetime import UTC, datetime

from lab import manifests as m
from lab.api import Api, Manifest
from lab.scenarios.base import Scenario
from lab.scenarios.stage import LEASE, Stage
from lab.waiting import wait_for


class Storm(Scenario):
    """The namespace of everything that it hits begins with its name."""

    roots: tuple[str, ...] = ()  # the checks that name the cause
    full_size = 200

    def __init__(self, api: Api, size: int = 0) -> None:
        super().__init__(api)
        self.places = [f"{self.namespace}-{n}" for n in range(size or self.full_size)]

    def strike(self) -> None:
        raise NotImplementedError


class ServiceDeleted(Storm):
    """The Service behind many webhooks is deleted."""

    roots: tuple[str, ...] = ("webhook-orphaned",)

    def prepare(self) -> None:
        client = self.run_webhook_server()
        self.api.apply(*(m.admission_webhook(place, client) for place in self.places))

    def strike(self) -> None:
        self.api.delete(m.service("webhook", self.namespace, ""))


class PodSlow(ServiceDeleted):
    """The pod behind many webhooks is replaced by one that is slow to serve them."""

    roots = ("webhook-unreachable", "cache-not-synced")  # the latter once its start-up grace is over

    def strike(self) -> None:
        self.run_operator("--webhook=after-sync", "--indexes=Widget", "--sync-delay=100s")


class NamespaceDeleted(ServiceDeleted):
    """The namespace that serves many webhooks is deleted."""

    def strike(self) -> None:
        self.api.delete(m.namespace(self.namespace))


class GroupDeleted(Storm):
    """Every CRD of an API group is deleted, with two controllers on each kind."""

    roots = ("kind-missing",)
    full_size = 40

    def prepare(self) -> None:
        kinds = [f"Kind{n}" for n in range(len(self.places) // 2)]
        self._crds = [m.crd(kind, self.group) for kind in kinds]
        self.api.apply(m.crd("Widget", self.group), *self._crds)
        for place, kind in zip(self.places, itertools.cycle(kinds)):
            stage = Stage(self.api, place)
            stage.group = self.group
            operator = stage.operator(f"--indexes={kind}", "--own-namespace")
            operator["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "API_GROUP", "value": self.group}]
            self.api.apply(*stage.operator_account(m.rule(self.group, f"{kind.lower()}s")), operator, stage.widget())
        stage.wait_until_observed()

    def strike(self) -> None:
        self.api.delete(*self._crds)


class NodeLost(Storm):
    """A node with many controllers dies. The lab has one kubelet, so this plays that node's part.

    Its pods all have the address of one real operator, and their Leases are renewed from here.
    """

    roots, node = ("node-lost",), "rack-7"

    def prepare(self) -> None:
        self.run_working_operator()
        address, self._lost = self.leader()["status"]["podIP"], threading.Event()
        stages = [Stage(self.api, place) for place in self.places]
        for stage in stages:
            operator = stage.operator()
            operator["spec"]["template"]["spec"] |= {"schedulerName": "none", "nodeName": self.node}
            self.api.apply(operator)
        leases = [self._start_pod(stage.namespace, address) for stage in stages]
        threading.Thread(target=self._renew, args=[leases], daemon=True).start()

    def strike(self) -> None:
        self._lost.set()
        self.api.delete(self.operator())

    def _start_pod(self, place: str, address: str) -> Manifest:
        (pod,) = wait_for(lambda: self.api.pods(place), f"a pod in {place}")
        running = {"running": {"startedAt": pod["metadata"]["creationTimestamp"]}}
        status = {
            "phase": "Running",
            "podIP": address,
            "conditions": [{"type": kind, "status": "True"} for kind in ("Ready", "ContainersReady")],
            "containerStatuses": [{"name": "manager", "ready": True, "state": running, "containerID": place}],
        }
        self.api.patch({"apiVersion": "v1", "kind": "Pod", **pod}, {"status": status}, "/status")
        spec = {"holderIdentity": f"{pod['metadata']['name']}_1", "leaseDurationSeconds": 15}
        return m.manifest("coordination.k8s.io/v1", "Lease", LEASE, place, spec=spec)

    def _renew(self, leases: list[Manifest]) -> None:
        while True:
            for lease in leases:
                lease["spec"]["renewTime"] = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
                self.api.apply(lease)
            if self._lost.wait(4):
                return


ALL = (ServiceDeleted, PodSlow, NamespaceDeleted, GroupDeleted, NodeLost)
