"""One operator's life on an injected clock: its log and metrics go through the real readers into the real judge."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec

from lab import manifests
from probes.config import Config, Profile
from probes.evidence import (
    CanaryEvidence,
    ControllerEvidence,
    Discovery,
    Evidence,
    Lack,
    LeaseEvidence,
    PodEvidence,
    Reading,
    Served,
    SourceId,
    access_key,
)
from probes.judge import judge
from probes.kube.custom import CustomObject, keeping
from probes.kube.extensions import Crd
from probes.kube.objects import Lease, Pod, Workload
from probes.kube.rbac import Right, user_of
from probes.model import Memory, Report, Subject
from probes.parse.logs.digest import Log, LogReader
from probes.parse.metrics import Metrics, fold, parse_page
from probes.parse.spells import Spell
from probes.sources.leases import observe
from probes.sources.tracking.dependents import Dependents
from probes.sources.tracking.expectations import Expectations
from probes.sources.tracking.progress import ProgressTracker

EPOCH = 1_800_000_000.0
_CORE = tuple(Served(group="", version="v1", kind=k, resource=f"{k.lower()}s") for k in ("Pod", "ConfigMap"))
Shape = TypeVar("Shape")


def as_object(manifest: object, shape: type[Shape]) -> Shape:
    return msgspec.json.decode(msgspec.json.encode(manifest), type=shape)


def stamp(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat()


def _sources_with_a_value(evidence: Evidence) -> Iterator[SourceId]:
    values: dict[SourceId, object] = {("discovery", ""): evidence.discovery}
    values |= {(name, ""): value for name, value in evidence.values.items()}
    values |= {("list", name): listing for name, listing in evidence.listings.items()}
    for key, backend in evidence.backends.items():
        values |= {("probe", key): backend.call, ("certificate", key): backend}
    for each in (each for seen in evidence.controllers for each in (*seen.pods, *seen.other_containers)):
        values |= {("metrics", each.key): each.metrics, ("log", each.key): each.log}
    return (source for source, value in values.items() if value is not None)


class Actor:
    """A pod. Its `counters` are its metrics page, unless `page` is set; with neither, it has none."""

    def __init__(self, story: "Story", name: str) -> None:
        self.story, self.name, self.created_at = story, name, story.now
        self.restarts, self.ready, self.log_readable = -1, True, True
        self.log_age = 0.0
        self.previous: Log | None = None
        self.ended: dict[str, Any] = {}
        self.start()

    def start(self) -> None:
        self.restarts, self.running, self.started_at = self.restarts + 1, True, self.story.now
        self.reader, self.page = LogReader(self.story.profile.log_rules, self.story.has), b""
        self.counters: Counter[str] = Counter()
        self.metrics: Metrics | None = None
        self.silent_since: float | None = None

    def crash(self, reason: str = "Error") -> None:
        self.running, self.previous = False, self.reader.digest(self.story.now)
        times = {"startedAt": stamp(self.started_at), "finishedAt": stamp(self.story.now)}
        self.ended = {"terminated": {"exitCode": 137 if reason == "OOMKilled" else 1, "reason": reason, **times}}

    def log(self, line: str) -> None:
        self.reader.feed(line, self.story.now)

    def queue(self, **values: float) -> None:
        """Adds to the series of its queue `widget`: success, error, requeue, poll, adds, depth, active or longest."""
        series = {
            "success": 'controller_runtime_reconcile_total{controller="widget",result="success"}',
            "error": 'controller_runtime_reconcile_total{controller="widget",result="error"}',
            "requeue": 'controller_runtime_reconcile_total{controller="widget",result="requeue"}',
            "poll": 'controller_runtime_reconcile_total{controller="widget",result="requeue_after"}',
            "adds": 'workqueue_adds_total{name="widget"}',
            "depth": 'workqueue_depth{name="widget"}',
            "active": 'controller_runtime_active_workers{controller="widget"}',
            "longest": 'workqueue_longest_running_processor_seconds{name="widget"}',
        }
        self.counters.update({name: values.get(key, 0) for key, name in series.items()})
        self.counters['controller_runtime_max_concurrent_reconciles{controller="widget"}'] = 1

    def evidence(self, profile: Profile) -> PodEvidence:
        story = self.story
        page = self.page or "".join(f"{name} {value}\n" for name, value in self.counters.items()).encode()
        if self.running and not self.silent_since:
            self.metrics = fold(self.metrics, parse_page(page, profile), profile, story.now, "proxy") or self.metrics
        log = self.reader.digest(story.now - self.log_age) if self.running and self.log_readable else None
        denials = [s.error for known in (log, self.previous) if known for s in known.errors]
        state = (
            {"running": {"startedAt": stamp(self.started_at)}}
            if self.running
            else {"waiting": {"reason": "CrashLoopBackOff"}}
        )
        status = {"name": "manager", "restartCount": self.restarts, "state": state, "lastState": self.ended}
        changed = self.ended["terminated"]["finishedAt"] if self.ended else stamp(self.created_at)
        ready = {"type": "Ready", "status": str(self.ready and self.running), "lastTransitionTime": changed}
        limits = {"limits": {"memory": "256Mi"}}
        pod = {
            "metadata": {
                "name": self.name,
                "namespace": story.namespace,
                "uid": self.name,
                "creationTimestamp": stamp(self.created_at),
            },
            "spec": {
                "serviceAccountName": "operator",
                "containers": [{"name": "manager", "image": story.image, "resources": limits}],
            },
            "status": {"phase": "Running", "conditions": [ready], "containerStatuses": [status]},
        }
        return PodEvidence(
            pod=as_object(pod, Pod),
            container="manager",
            started_at=self.started_at if self.running else None,
            metrics=self.metrics if self.running else None,
            silent_since=self.silent_since,
            log=log,
            previous_log=self.previous if self.log_readable else None,
            lacks=(
                *story.lacks,
                *(
                    Lack(Right(e.verb or "list", e.group or "", e.resource, e.namespace), True)
                    for e in denials
                    if e.resource in story.denied and e.user in ("", user_of(as_object(pod, Pod)))
                ),
            ),
            allowed={access_key(denial): denial.resource not in story.denied for denial in denials},
        )


class Story:
    def __init__(
        self,
        config: Config | None = None,
        group: str = "example.test",
        image: str = "operator:1",
        now: float = EPOCH,
        name: str = "operator",
        has_status: bool = True,
    ) -> None:
        self.name, self._has_status = name, has_status
        self.config, self.group, self.image, self.now, self.namespace = config or Config(), group, image, now, "ops"
        self.installed = {"Widget": now - 3600}
        self.denied: set[str] = set()
        self.lacks: list[Lack] = []  # besides what its log shows it denied
        self.profile = self.config.profile("prod", self.namespace, name, (image,))
        self.canary: CanaryEvidence | None = None
        self.pod = Actor(self, "operator-a")
        self.pods = [self.pod]
        self.holder: Actor | None = None
        self.renewing, self.released, self.lease_seconds = True, False, 15
        self.late: Spell | None = None  # its renewals
        self.more: dict[str, Any] = {}  # any other field of the evidence
        self.memory, self.history = Memory(), list[Subject]()
        self.dependents = Dependents()
        self._tracker, self._widgets = self._track(), dict[str, CustomObject]()
        self._lease: LeaseEvidence | None = None

    def widget(
        self, generation: int, observed: int, name: str = "first", answered: bool = False, **spec: object
    ) -> None:
        """`answered` says that its status was written after its spec."""
        writes = [
            {"time": stamp(self.now - 1)},
            {"subresource": "status", "time": stamp(self.now if answered else self.now - 2)},
        ]
        manifest = {
            "metadata": {"name": name, "generation": generation, "managedFields": writes},
            "spec": spec,
            "status": {"observedGeneration": observed},
        }
        self._store(name, manifest)

    def put(self, name: str, status: dict[str, Any] | None = None, spec: object = None, **metadata: Any) -> None:
        """A Widget of any shape; `name` may begin with a namespace."""
        namespace, _, own = name.rpartition("/")
        known = self._widgets.get(name)
        created = known.metadata.creation_timestamp if known else stamp(self.now)
        writes = [{"time": stamp(self.now), "subresource": part} for part in (["", "status"] if status else [""])]
        own_metadata = {"name": own, "namespace": namespace, "creationTimestamp": created, "managedFields": writes}
        self._store(name, {"metadata": own_metadata | metadata, "spec": spec, "status": status})

    def has(self, name: str) -> bool:
        return name in self._widgets

    def remove(self, name: str) -> None:
        self._tracker.note(self._widgets.pop(name), None, self.now, 0)

    def list_anew(self) -> None:
        """As a new worker does, which has the open findings and nothing else."""
        self._tracker = self._track()
        for each in self._widgets.values():
            self._tracker.note(None, each, self.now, 0)

    def _store(self, name: str, manifest: dict[str, Any]) -> None:
        before, self._widgets[name] = self._widgets.get(name), as_object(manifest, keeping(self._expected.paths))
        self._tracker.note(before, self._widgets[name], self.now, 0)

    def _track(self) -> ProgressTracker:
        # Whatever kind its profile speaks of stands for Widgets.
        resource = next((rule.resource for rule in self.profile.deadlines), f"widgets.{self.group}")
        self._expected = Expectations(resource, [self.profile])
        return ProgressTracker(f"widgets.{self.group}", "Widget", self._has_status, self._expected, self.dependents)

    def elect(self, pod: Actor) -> None:
        self.holder, self.renewing, self.released, self._acquired_at = pod, True, False, self.now

    def run(self, seconds: float, each_time: Callable[[], object] = object, step: float = 5) -> Subject:
        """Returns the controller as last judged."""
        for _ in range(round(seconds / step)):
            self.now += step
            each_time()
            self.judge()
        return self.history[-1]

    def judge(self) -> Report:
        self.report, self.memory = judge(self.with_readings(self.evidence()), self.memory, self.config, self.now)
        assert not any(gap.source == "kubevitals" for subject in self.report.subjects for gap in subject.gaps), (
            self.report
        )
        assert not any("a bug in" in vital.remedy for each in self.report.subjects for vital in each.vitals.values())
        self.history += [subject for subject in self.report.subjects if subject.kind == "controller"]
        return self.report

    def evidence(self) -> Evidence:
        workload = as_object(
            manifests.deployment(self.name, self.namespace, {"image": self.image}, len(self.pods)), Workload
        )
        workload.status.updated_replicas = len(self.pods)
        controller = ControllerEvidence(
            workload=workload,
            pods=tuple(pod.evidence(self.profile) for pod in self.pods),
            leases=self._leases(),
            canary=self.canary,
            services=(f"{self.namespace}/{self.name}",),
            may_own=(f"widgets.{self.group}",) if "Widget" in self.installed else (),
            watches=(f"widgets.{self.group}",),
        )
        served = tuple(Served(group=self.group, version="v1", kind=k, resource=f"{k.lower()}s") for k in self.installed)
        fields = {
            "at": self.now,
            "controllers": (controller,),
            "crds": tuple(self.crd(kind) for kind in self.installed),
            "discovery": Discovery(at=self.now, groups={self.group: served, "": _CORE}),
            "progress": {self._tracker.resource: self._tracker.progress(self.now)},
        }
        return self.with_readings(Evidence(cluster="prod", context="prod", **{**fields, **self.more}))

    def with_readings(self, evidence: Evidence) -> Evidence:
        """Each source that has a value has just been read, unless the evidence says otherwise."""
        given = {(reading.source, reading.key) for reading in evidence.readings}
        fresh = (
            Reading(source=source, key=key, observed_at=self.now, max_age=self.config.max_age)
            for source, key in _sources_with_a_value(evidence)
            if (source, key) not in given
        )
        return msgspec.structs.replace(evidence, readings=(*fresh, *evidence.readings))

    def crd(self, kind: str, conversion: dict[str, Any] | None = None) -> Crd:
        established = {"type": "Established", "status": "True", "lastTransitionTime": stamp(self.installed[kind])}
        manifest = manifests.crd(kind, self.group, ("v1", "v1alpha1") if conversion else ("v1",), conversion)
        return as_object({**manifest, "status": {"conditions": [established]}}, Crd)

    def _leases(self) -> tuple[LeaseEvidence, ...]:
        if self.released:
            manifest = {"metadata": {"name": "lock", "namespace": self.namespace}, "spec": {"leaseDurationSeconds": 1}}
            self._lease = observe(self._lease, as_object(manifest, Lease), self.now)
            return (self._lease,)
        if not self.holder:
            return ()
        spec = {"holderIdentity": f"{self.holder.name}_1", "leaseDurationSeconds": self.lease_seconds}
        times = {"acquireTime": stamp(self._acquired_at), "renewTime": stamp(self.now)}
        lease = as_object({"metadata": {"name": "lock", "namespace": self.namespace}, "spec": {**spec, **times}}, Lease)
        renews = self.renewing and self.holder.running and self.holder in self.pods
        self._lease = observe(
            self._lease, lease if renews or not self._lease else self._lease.lease, self.now, self.late
        )
        return (msgspec.structs.replace(self._lease, holder_pod=self.holder.name if self.holder in self.pods else ""),)
