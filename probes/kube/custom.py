"""Custom resources. Their spec and status may have any shape, so each is reduced as soon as it is decoded."""

import re
from functools import cache, lru_cache
from typing import Any, ClassVar

import msgspec
from msgspec import Struct, field

from probes.kube.objects import Metadata, Object, Service, Workload
from probes.kube.statuses import ConditionState, condition_of, error_in, is_at_rest, phase_of
from probes.text import clean

MOST_PODS = 100  # with an entry of their own in the statuses of one kind
# The names that Kubernetes' APIs and well-known operators use. Each is matched whole.
_PAUSE_FIELDS = ("paused", "pause", "suspend", "suspended")
_PAUSE_MARKS = {*_PAUSE_FIELDS, "skipreconcile", "pausereconcile", "pausereconciliation"}
_SWITCH_MARKS, _SWITCHED_OFF = {"reconcile", "reconciliationloop"}, {"disabled", "paused", "suspended"}
_ROUTING_FIELDS = (
    *("class", "className", "ingressClassName", "gatewayClassName", "loadBalancerClass", "parentRefs"),
    *("controller", "controllerName", "managedBy", "shard", "type"),
)
_SCHEDULE_FIELDS = (b'chedule":', b'chedules":', b'"cron')  # in JSON, at any depth
_TIME = re.compile(rb"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?")


class Facts(Struct, frozen=True, kw_only=True, gc=False):
    is_paused: bool = False
    is_at_rest: bool = False
    routing: str = ""  # the fields of its spec that hand it to one of several controllers
    spec_digest: int = 0
    status_digest: int | None = None
    timeless_digest: int = 0  # of its status without the times
    has_a_schedule: bool = False  # so a calendar, with its nights and weekends, may say when its status changes
    is_blank: bool = False  # every field of its status is empty
    observed_generation: int = 0
    observed_by_pod: dict[str, int] = {}
    is_under_way: bool = False  # a condition tells of a newer generation than the status as a whole
    conditions: dict[str, ConditionState] = {}
    are_verdicts: bool = False  # its conditions judge what its user wrote, so no failure in them is its controller's
    phase: str = ""  # the word in which its status sums itself up
    phase_reason: str = ""
    error: ConditionState | None = None  # what its status calls one, apart from any main condition
    values: dict[str, str] = {}  # by path


class _Metadata(Metadata):
    def __post_init__(self) -> None:
        """An annotation's value can hold a secret or a whole manifest, so only whether it pauses is kept."""
        self.labels = _shared(*self.labels.items())
        self.annotations = _shared(*((key, "paused" * _pauses(key, value)) for key, value in self.annotations.items()))


class CustomObject(Object):
    paths: ClassVar[tuple[str, ...]] = ()

    metadata: _Metadata = field(default_factory=_Metadata)
    spec: Any = None
    status: Any = None

    def __post_init__(self) -> None:
        spec, status = (part if isinstance(part, dict) else {} for part in (self.spec, self.status))
        conditions = _listed(status, "conditions")
        verdicts = [] if conditions else _nested(status)[-30:]
        observed = [_generation(part.get("observedGeneration"), self.metadata) for part in (status, *conditions)]
        newest = max((number for number in observed if isinstance(number, int)), default=0)
        values = {path: _at({"spec": self.spec, "status": self.status}, path) for path in self.paths}
        states = {str(each.get("type")): condition_of(each) for each in conditions[:30] or verdicts}
        phase, phase_reason = phase_of(status, states)
        spec_json, status_json = msgspec.json.encode(self.spec or {}), msgspec.json.encode(self.status)
        facts = Facts(
            is_paused=_asks_for_a_pause(spec) or _is_marked_as_paused(self.metadata),
            is_at_rest=is_at_rest(phase, states),
            routing=" ".join(f"{name}={spec[name]}"[:200] for name in _ROUTING_FIELDS if name in spec),
            spec_digest=hash(spec_json),
            status_digest=None if self.status in (None, "", {}, []) else hash(status_json),
            timeless_digest=hash(_TIME.sub(b"", status_json)),
            has_a_schedule=any(each in spec_json for each in _SCHEDULE_FIELDS),
            is_blank=isinstance(self.status, dict) and _is_blank(status),
            observed_generation=newest,
            observed_by_pod=_by_pod(status) or _shared(),
            is_under_way=isinstance(observed[0], int) and observed[0] < newest,
            conditions=states or _shared(),
            are_verdicts=bool(verdicts),
            phase=phase,
            phase_reason=phase_reason,
            error=None if verdicts else error_in(status, states, phase),
            values={path: str(value)[:200] for path, value in values.items() if value is not None} or _shared(),
        )
        self.spec, self.status = None, facts

    @property
    def facts(self) -> Facts:
        facts: Facts = self.status
        return facts


Followed = CustomObject | Workload | Service


def facts_of(item: Followed) -> Facts:
    """Of a workload, only whether its controller has seen it counts: its pods are its owner's affair."""
    if isinstance(item, CustomObject):
        return item.facts
    if isinstance(item, Service):
        return Facts(status_digest=1 if item.has_an_address else None)
    observed = item.status.observed_generation
    return Facts(spec_digest=item.metadata.generation, status_digest=observed or None, observed_generation=observed)


@cache
def keeping(paths: tuple[str, ...]) -> type[CustomObject]:
    """A CustomObject that also keeps the values at these paths, such as `status.renewalTime`."""
    return type("CustomObject", (CustomObject,), {"paths": paths})


def _is_blank(status: dict[str, Any]) -> bool:
    return not any(any(each.values()) if isinstance(each, dict) else each for each in status.values())


def _listed(part: dict[str, Any], key: str) -> list[dict[str, Any]]:
    return [each for each in part[key] if isinstance(each, dict)] if isinstance(part.get(key), list) else []


def _nested(status: dict[str, Any]) -> list[dict[str, Any]]:
    """Gateway API has conditions for each parent. It serves if any accepts it, so those that are True come last.

    Their generations are left out, since an entry stays when its Gateway is deleted.
    """
    parents = (*_listed(status, "parents"), *_listed(status, "ancestors"))
    conditions = (each for parent in parents for each in _listed(parent, "conditions"))
    return sorted(conditions, key=lambda each: each.get("status") == "True")


def _by_pod(status: dict[str, Any]) -> dict[str, int]:
    entries = ((each.get("id"), each.get("observedGeneration")) for each in _listed(status, "byPod")[:MOST_PODS])
    return {clean(pod, 253): number for pod, number in entries if isinstance(pod, str) and isinstance(number, int)}


def _generation(stated: object, metadata: Metadata) -> object:
    """Some kinds write it as text, and some of those a hash of the spec instead."""
    is_a_number = isinstance(stated, str) and stated.isdecimal() and len(stated) < 20
    return number if is_a_number and (number := int(str(stated))) <= metadata.generation else stated


def _asks_for_a_pause(spec: dict[str, Any]) -> bool:
    is_unmanaged = spec.get("managementState") in ("Unmanaged", "unmanaged")  # OpenShift's convention
    return is_unmanaged or any(spec.get(name) is True for name in _PAUSE_FIELDS)


def _pauses(key: str, value: str) -> bool:
    name = key.rpartition("/")[2].lower().replace("-", "")
    return value in _SWITCHED_OFF if name in _SWITCH_MARKS else name in _PAUSE_MARKS and value.lower() != "false"


def _is_marked_as_paused(metadata: Metadata) -> bool:
    return any(metadata.annotations.values()) or any(_pauses(*label) for label in metadata.labels.items())


@lru_cache(maxsize=10_000)
def _shared(*pairs: tuple[str, str]) -> dict[str, Any]:
    """One mapping, never to be changed, for all objects that have the same: it saves a third of their memory."""
    return dict(pairs)


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
