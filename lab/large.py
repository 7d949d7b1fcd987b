"""Fills a lab with what a large, busy cluster holds."""

import itertools
import random
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from dashboard.cli import processes
from lab import manifests as m
from lab.api import Manifest, path_of, plural_of
from lab.cluster import Lab
from lab.scenarios.stage import Stage
from lab.waiting import wait_for

CHANGES_A_SECOND = 20
_WORDS = ("the", "of", "to", "is", "that", "if", "pod", "volume", "name", "field", "value", "must", "set", "default")


class LargeCluster:
    """At scale 1: 1,000 CRDs, of which 100 have objects, and one of them 50,000."""

    def __init__(self, lab: Lab, scale: float) -> None:
        self._lab, self._scale, self._dice = lab, scale, random.Random(1)
        self._namespaces = [f"team-{n}" for n in self._many(2000)]
        self._sentences = [" ".join(self._dice.choices(_WORDS, k=60)) for _ in range(2000)]
        self.stage = Stage(lab.api, "large")
        self.kinds = [f"Kind{n}" for n in self._many(1000)]
        self.filled = self.kinds[: len(self.kinds) // 10]
        self.objects = len(self._many(50_000))

    def fill(self) -> None:
        """Call it once every pod that is wanted runs."""
        processes.stop(self._lab.processes["controllers"], patience=0)  # it would double the cost of each write
        self._create(map(m.namespace, self._namespaces))
        self._create(self._application(n) for n in self._many(5000))
        self._create(self._service(n) for n in self._many(5000))
        self._create(self._binding(n) for n in self._many(3000))
        self._lab.api.apply(*map(self._crd, self.filled))
        self._create(self._object(self.filled[0], n) for n in range(self.objects))
        self._create(self._object(kind, n) for kind in self.filled[1:] for n in range(3))
        self._create(map(self._crd, self.kinds[len(self.filled) :]))
        plurals = set(map(plural_of, self.kinds))
        wait_for(lambda: plurals <= self._lab.api.served(self.stage.group, "v1"), "every CRD to be served", 900, 5)

    @contextmanager
    def churning(self) -> Iterator[None]:
        def churn() -> None:
            began = time.monotonic()
            for number in itertools.count():
                if stopped.wait(began + number / (CHANGES_A_SECOND * self._scale) - time.monotonic()):
                    return
                target = self._object(self.filled[0], self._dice.randrange(self.objects))
                self._lab.api.patch(target, {"status": {"syncs": number}}, "/status")

        stopped = threading.Event()
        threading.Thread(target=churn, daemon=True).start()
        yield
        stopped.set()

    def _many(self, number: int) -> range:
        return range(round(number * self._scale))

    def _place(self, number: int) -> str:
        return self._namespaces[number % len(self._namespaces)]

    def _create(self, manifests: Iterable[Manifest]) -> None:
        def create(manifest: Manifest) -> None:
            self._lab.api.open("POST", path_of(manifest).rpartition("/")[0], manifest).read()

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(create, manifests))

    def _application(self, number: int) -> Manifest:
        settings = [{"name": f"SETTING_{n}", "value": self._dice.choice(_WORDS)} for n in range(10)]
        return m.deployment(f"app-{number}", self._place(number), {"image": "app:1", "env": settings}, replicas=0)

    def _service(self, number: int) -> Manifest:
        service = m.service(f"app-{number}", self._place(number), f"app-{number}")
        return {**service, "spec": {**service["spec"], "clusterIP": "None"}}

    def _binding(self, number: int) -> Manifest:
        role = {"apiGroup": m.RBAC, "kind": "ClusterRole", "name": "edit"}
        people = [{"apiGroup": m.RBAC, "kind": "Group", "name": self._place(number)}]
        return m.manifest(
            f"{m.RBAC}/v1", "RoleBinding", f"b{number}", self._place(number), roleRef=role, subjects=people
        )

    def _crd(self, kind: str) -> Manifest:
        crd, fields = m.crd(kind, self.stage.group), self._dice.randint(30_000, 100_000) // 330
        described = {
            f"f{n}": {"type": "string", "description": self._dice.choice(self._sentences)} for n in range(fields)
        }
        schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
        schema["spec"] = {**schema["spec"], "properties": described}
        return crd

    def _object(self, kind: str, number: int) -> Manifest:
        labels = {"app.kubernetes.io/name": f"app-{number % 5000}", "app.kubernetes.io/managed-by": "Helm"}
        spec = {f"f{n}": self._dice.choice(_WORDS) for n in range(10)}
        place, metadata = self._place(number), {"labels": labels}
        return m.manifest(f"{self.stage.group}/v1", kind, f"object-{number}", place, spec=spec, metadata=metadata)
