"""The Warning events of a cluster, reduced to what recurs."""

from msgspec import Struct

from probes.evidence.objects import Entry
from probes.parse.logs.recurring import Recurrence

EVENT_PAUSE = 300  # seconds; once a burst is spent, client-go records one event about an object in this time


class Reported(Struct, frozen=True):
    reporter: str
    kind: str  # of the objects that it is about
    error: Recurrence
    repeated: tuple[Entry, ...] = ()  # the objects that have had it again and again, each in its own words


class FailedMount(Struct, frozen=True):
    pod_uid: str
    missing: str  # as `Secret name` or `ConfigMap name`
    last_at: float


class FailedProbe(Struct, frozen=True):
    """One for which the kubelet ends a container."""

    pod_uid: str
    container: str  # empty where the event names none
    probe: str  # liveness or startup
    timed_out: bool
    message: str
    first_at: float
    last_at: float


class Warnings(Struct, frozen=True):
    reported: tuple[Reported, ...] = ()
    failed_mounts: tuple[FailedMount, ...] = ()
    failed_probes: tuple[FailedProbe, ...] = ()
