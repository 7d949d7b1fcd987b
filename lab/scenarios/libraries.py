"""The widget operator on controller-runtime 0.2 and on the Java Operator SDK. Only the benchmarks stage these."""

import secrets

from lab import images
from lab import manifests as m
from lab.scenarios import controllers, incidents, lookalikes
from lab.scenarios.base import Fault, LookAlike, Scenario


class Oldest(Scenario):
    image = images.OLDEST


class OldestMissingCrd(Oldest, incidents.MissingCrd):
    """A, on controller-runtime 0.2, which exits at once."""

    checks = ("workload-down", "kind-missing")


class OldestStaleMapper(Oldest, incidents.StaleMapper):
    """B, with the only mapper that 0.2 has."""


class OldestConversionDeadlock(Oldest, incidents.ConversionDeadlock):
    """C, as it first happened: 0.2 serves every webhook only after its caches have synced."""

    flags = ("--webhook=after-sync",)

    def mend(self) -> None:
        self.api.apply(m.crd("Widget", self.group, ["v1", "v1alpha1"]))


class OldestListForbidden(Oldest, controllers.ListForbidden):
    """0.2 may not list its kind, and waits for ever."""


class OldestCrdDeleted(Oldest, controllers.CrdDeleted):
    """The CRD of 0.2 is deleted under it."""


class OldestDeadWatch(Oldest, controllers.DeadWatch):
    """The watch of 0.2 dies without a word."""


class OldestUndecodable(Oldest, controllers.Undecodable):
    """An object that 0.2 cannot decode is stored."""


class OldestErrorLoop(Oldest, controllers.ErrorLoop):
    """Every reconcile of 0.2 fails."""


class OldestStandby(Oldest, lookalikes.Busy):
    """Two replicas of 0.2 elect through a ConfigMap, so there is no Lease to tell which leads."""

    replicas = 2

    def stir(self) -> None:
        self.api.delete({"apiVersion": "v1", "kind": "Pod", **secrets.choice(self.api.pods(self.namespace))})


class OldestRollingUpdate(Oldest, lookalikes.RollingUpdate):
    """One release on 0.2 follows another, and waits for the lock to run out."""


class Java(Scenario):
    image = images.JAVA
    shared_group = "java.example.test"


class JavaListForbidden(Java, controllers.ListForbidden):
    """An operator on the Java Operator SDK may not list its kind."""


class JavaBusy(Java, lookalikes.Busy):
    """An operator on the Java Operator SDK at work."""


FAULTS: list[type[Fault]] = [
    *(OldestMissingCrd, OldestStaleMapper, OldestConversionDeadlock, OldestListForbidden, OldestCrdDeleted),
    *(OldestDeadWatch, OldestUndecodable, OldestErrorLoop, JavaListForbidden),
]
LOOK_ALIKES: list[type[LookAlike]] = [OldestStandby, OldestRollingUpdate, JavaBusy]
