"""The fields of Kubernetes objects that kubevitals uses. Everything else is skipped while decoding."""

import hashlib
import re
from datetime import datetime

from msgspec import Raw, Struct, field

from probes.redaction import redact_value
from probes.text import clean

# Annotations and arguments can hold secrets and whole manifests, so only those that are needed are kept.
_USEFUL_ANNOTATION = re.compile(
    r"kubevitals\.io/|prometheus\.io/|/default-container$|paus|suspend|[/-]reconcil(e|iationLoop)$|class$|shard"
    r"|helm\.sh/re(lease-name|source-policy)"
)
_PORT_FLAG = re.compile(
    r"(?:^| )--?((?=[\w.-]{0,60}(?:metrics|secure-port|diagnostics|monitoring))[\w.-]{0,80}(?:addr|address|port))"
    r"[= ](?:\S{0,300}:)?([0-9]{1,5})(?= |$)",
    re.I,
)
_LONGEST_MESSAGE = 4096

DROPPED = Raw()  # stands for bulk that has been reduced to what is needed of it


class Object(Struct, rename="camel", omit_defaults=True, gc=False):
    pass


class Owner(Object):
    kind: str
    name: str
    uid: str


class FieldManager(Object):
    manager: str = ""
    subresource: str = ""
    time: datetime | None = None


class Metadata(Object):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    creation_timestamp: datetime | None = None
    deletion_timestamp: datetime | None = None
    owner_references: list[Owner] = []
    finalizers: list[str] = []
    managed_fields: list[FieldManager] = []

    def __post_init__(self) -> None:
        if self.annotations:
            self.annotations = {
                key: redact_value(key, text) for key, text in self.annotations.items() if _USEFUL_ANNOTATION.search(key)
            }

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def last_edit(self) -> FieldManager | None:
        """Of anything but its status."""
        edits = (write for write in self.managed_fields if write.time and write.subresource != "status")
        return max(edits, key=lambda write: write.time.timestamp() if write.time else 0, default=None)

    @property
    def edited(self) -> datetime | None:
        return self.last_edit.time if self.last_edit else None


class Resource(Object):
    metadata: Metadata = field(default_factory=Metadata)


class Condition(Object):
    type: str
    status: str
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None

    def __post_init__(self) -> None:
        self.message = self.message and clean(self.message, _LONGEST_MESSAGE)


class Conditions(Object):
    conditions: list[Condition] | None = None

    def condition(self, name: str) -> Condition | None:
        return next((condition for condition in self.conditions or () if condition.type == name), None)

    def holds(self, name: str) -> bool:
        return bool((condition := self.condition(name)) and condition.status == "True")


class Requirement(Object):
    key: str
    operator: str
    values: list[str] = []

    def matches(self, labels: dict[str, str]) -> bool:
        found = labels.get(self.key) in self.values if self.operator in ("In", "NotIn") else self.key in labels
        return found == (self.operator in ("In", "Exists"))


class Selector(Object):
    match_labels: dict[str, str] = {}
    match_expressions: list[Requirement] = []

    def matches(self, labels: dict[str, str]) -> bool:
        return self.match_labels.items() <= labels.items() and all(r.matches(labels) for r in self.match_expressions)


class Reference(Object):
    name: str = ""
    secret_name: str = ""
    optional: bool = False


class Source(Object):
    """Any of the places where a pod names a ConfigMap or Secret: a volume, an env entry or an envFrom entry."""

    config_map: Reference | None = None
    config_map_ref: Reference | None = None
    config_map_key_ref: Reference | None = None
    secret: Reference | None = None
    secret_ref: Reference | None = None
    secret_key_ref: Reference | None = None
    value_from: "Source | None" = None
    projected: "Source | None" = None
    sources: "list[Source] | None" = None

    def needs(self) -> set[tuple[str, str]]:
        references = {
            "configmaps": self.config_map or self.config_map_ref or self.config_map_key_ref,
            "secrets": self.secret or self.secret_ref or self.secret_key_ref,
        }
        own = {(kind, ref.name or ref.secret_name) for kind, ref in references.items() if ref and not ref.optional}
        return own.union(
            *(inner.needs() for inner in (self.value_from, self.projected, *(self.sources or ())) if inner)
        )


class ContainerPort(Object):
    container_port: int
    name: str = ""


class Limits(Object):
    memory: str | float = ""


class Resources(Object):
    limits: Limits | None = None


class Container(Object):
    name: str
    image: str = ""
    command: list[str] = []
    args: list[str] = []
    ports: list[ContainerPort] = []
    env: list[Source] = []
    env_from: list[Source] = []
    restart_policy: str = ""
    resources: Resources | None = None

    def __post_init__(self) -> None:
        ports = _PORT_FLAG.findall(" ".join(self.command + self.args))
        self.command, self.args = [], [f"--{flag}={port}" for flag, port in ports]
        self.env = [source for source in self.env if source.value_from]


class PodSpec(Object):
    containers: list[Container] = []
    init_containers: list[Container] = []
    volumes: list[Source] = []
    service_account_name: str = "default"
    node_name: str = ""
    host_network: bool = False

    @property
    def lasting_containers(self) -> list[Container]:
        """With its native sidecars."""
        return self.containers + [each for each in self.init_containers if each.restart_policy == "Always"]

    def memory_limit(self, container: str) -> str:
        own = next((each.resources for each in self.lasting_containers if each.name == container), None)
        return str(own.limits.memory) if own and own.limits else ""

    def needs(self) -> set[tuple[str, str]]:
        """The (resource, name) of each ConfigMap and Secret without which the pod cannot start."""
        containers = self.containers + self.init_containers
        sources = self.volumes + [source for container in containers for source in container.env + container.env_from]
        return set().union(*(source.needs() for source in sources))


class Phase(Object):
    reason: str = ""
    message: str = ""
    exit_code: int = 0
    started_at: datetime | None = None
    finished_at: datetime | None = None
    container_id: str = field(default="", name="containerID")

    def __post_init__(self) -> None:
        self.message = self.message and clean(self.message, _LONGEST_MESSAGE)


class ContainerState(Object):
    running: Phase | None = None
    waiting: Phase | None = None
    terminated: Phase | None = None


class ContainerStatus(Object):
    name: str
    ready: bool = False
    restart_count: int = 0
    state: ContainerState = field(default_factory=ContainerState)
    last_state: ContainerState = field(default_factory=ContainerState)
    container_id: str = field(default="", name="containerID")

    @property
    def last_end(self) -> Phase | None:
        return self.state.terminated or self.last_state.terminated


class PodStatus(Conditions):
    phase: str = ""
    container_statuses: list[ContainerStatus] = []
    init_container_statuses: list[ContainerStatus] = []


class Pod(Resource):
    spec: PodSpec = field(default_factory=PodSpec)
    status: PodStatus = field(default_factory=PodStatus)

    def container(self, name: str) -> ContainerStatus:
        statuses = self.status.container_statuses + self.status.init_container_statuses
        return next((status for status in statuses if status.name == name), None) or ContainerStatus(name)

    def run_id(self, container: str) -> str:
        """Names one run of a container."""
        status = self.container(container)
        return status.container_id or f"{self.metadata.uid}/{status.restart_count}"


class Template(Resource):
    spec: PodSpec = field(default_factory=PodSpec)


class RollingUpdate(Object):
    partition: int = 0


class UpdateStrategy(Object):
    type: str = "RollingUpdate"
    rolling_update: RollingUpdate = field(default_factory=RollingUpdate)


class WorkloadSpec(Object):
    replicas: int = 1
    paused: bool = False
    update_strategy: UpdateStrategy = field(default_factory=UpdateStrategy)
    selector: Selector = field(default_factory=Selector)
    template: Template = field(default_factory=Template)


class WorkloadStatus(Conditions):
    observed_generation: int = 0
    replicas: int = 0
    updated_replicas: int = 0
    desired_number_scheduled: int = 0
    updated_number_scheduled: int = 0


class Workload(Resource):
    """A Deployment, StatefulSet or DaemonSet; the static pods of one name (`Pod`); or a lone `Lease`."""

    kind: str = "Deployment"
    spec: WorkloadSpec = field(default_factory=WorkloadSpec)
    status: WorkloadStatus = field(default_factory=WorkloadStatus)

    @property
    def subject_name(self) -> str:
        return self.metadata.name + ("" if self.kind in ("Deployment", "Pod") else f":{self.kind.lower()}")

    @property
    def key(self) -> str:
        return f"{self.metadata.namespace}/{self.subject_name}"

    @property
    def resource(self) -> str:
        return f"{self.kind.lower()}s.apps"

    @property
    def annotations(self) -> dict[str, str]:
        """Many charts can set only those of the pods."""
        return {**self.spec.template.metadata.annotations, **self.metadata.annotations}

    @property
    def images(self) -> tuple[str, ...]:
        return tuple(container.image for container in self.spec.template.spec.containers)

    @property
    def wanted(self) -> int:
        return self.status.desired_number_scheduled if self.kind == "DaemonSet" else self.spec.replicas

    @property
    def rolling_out(self) -> bool:
        status, strategy = self.status, self.spec.update_strategy
        updated = status.updated_number_scheduled if self.kind == "DaemonSet" else status.updated_replicas
        behind = status.observed_generation < self.metadata.generation
        rolls = self.kind not in ("Pod", "Lease") and not self.spec.paused and strategy.type != "OnDelete"
        return rolls and (behind or updated < max(self.wanted, status.replicas) - strategy.rolling_update.partition)

    def is_selected_by(self, service: "Service") -> bool:
        selector = service.spec.selector
        beside = service.metadata.namespace == self.metadata.namespace
        return beside and bool(selector) and selector.items() <= self.spec.template.metadata.labels.items()


class StatefulSet(Workload, omit_defaults=False):  # a snapshot is read back as a Workload
    kind: str = "StatefulSet"  # items of a list carry no kind


class DaemonSet(Workload, omit_defaults=False):
    kind: str = "DaemonSet"


class ServicePort(Object):
    port: int
    name: str = ""
    target_port: int | str = 0


class ServiceSpec(Object):
    type: str = "ClusterIP"
    external_name: str = ""
    selector: dict[str, str] = {}
    ports: list[ServicePort] = []
    cluster_ip: str = field(default="", name="clusterIP")
    load_balancer_class: str = ""


class LoadBalancerStatus(Object):
    ingress: list[Object] = []


class ServiceStatus(Object):
    load_balancer: LoadBalancerStatus = field(default_factory=LoadBalancerStatus)


class Service(Resource):
    spec: ServiceSpec = field(default_factory=ServiceSpec)
    status: ServiceStatus = field(default_factory=ServiceStatus)

    @property
    def has_an_address(self) -> bool:
        return bool(self.status.load_balancer.ingress)


class EndpointConditions(Object):
    ready: bool = True


class Endpoint(Object):
    conditions: EndpointConditions = field(default_factory=EndpointConditions)
    target_ref: Reference | None = None


class EndpointPort(Object):
    port: int = 0
    name: str = ""


class LeaseSpec(Object):
    holder_identity: str | None = None
    lease_duration_seconds: int = 15
    acquire_time: datetime | None = None
    renew_time: datetime | None = None


class Lease(Resource):
    spec: LeaseSpec = field(default_factory=LeaseSpec)


class ObjectReference(Object):
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""
    field_path: str = ""


class EventSource(Object):
    component: str = ""


class EventSeries(Object):
    count: int = 0
    last_observed_time: datetime | None = None


class Event(Resource):
    involved_object: ObjectReference = field(default_factory=ObjectReference)
    source: EventSource = field(default_factory=EventSource)
    reporting_component: str = ""
    series: EventSeries = field(default_factory=EventSeries)
    event_time: datetime | None = None
    reason: str = ""
    message: str = ""
    count: int | None = None
    first_timestamp: datetime | None = None
    last_timestamp: datetime | None = None

    def __post_init__(self) -> None:
        self.message = self.message and clean(self.message, _LONGEST_MESSAGE)

    @property
    def reporter(self) -> str:
        return self.reporting_component or self.source.component


class Revision(Resource):
    """A ControllerRevision, with its data reduced to a digest."""

    data: Raw = DROPPED
    digest: str = ""

    def __post_init__(self) -> None:
        if self.data:
            self.digest, self.data = hashlib.sha256(self.data).hexdigest(), DROPPED


class EndpointSlice(Object):
    metadata: Metadata = field(default_factory=Metadata)
    endpoints: list[Endpoint] | None = None
    ports: list[EndpointPort] | None = None
