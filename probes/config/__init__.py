"""The engine's settings. docs/configuration.md describes each."""

from datetime import date
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from probes.config.fields import CheckId, Duration, File, Hold, Labels, Mistake, Secret, Section, Text, Url
from probes.config.loader import load
from probes.model import Severity

ClusterName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]+$", max_length=200)]
MetricName = Annotated[str, StringConstraints(pattern=r"^[a-zA-Z_:][a-zA-Z0-9_:]*$")]
LabelName = Annotated[str, StringConstraints(pattern=r"^[a-zA-Z_][a-zA-Z0-9_]*$")]
NamespaceName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9-]+$")]


class Thresholds(Section):
    startup_grace: Duration = 120
    error_backoff: Duration = 70  # a reflector retries within a minute
    silent_watch: Duration = 120
    slow_reconcile: Duration = 30
    certificate_expiry: Duration = 14 * 86400
    backlog_depth: int = Field(100, gt=0)
    hot_loop_rate: float = Field(50, gt=0)


class Limits(Section):
    """Past any of these, the subjects concerned show a gap."""

    kinds: int = Field(100, gt=0)
    objects: int = Field(10_000, gt=0)
    pods: int = Field(3, gt=0)
    containers: int = Field(10, gt=0)
    log_lines: int = Field(1000, gt=0)
    queues: int = Field(500, gt=0)


class Prometheus(Section):
    url: Url
    token: Secret | None = None
    username: str | None = None
    password: Secret | None = None
    ca_file: File | None = None
    cluster_label: LabelName | None = None
    cluster_value: str | None = None
    namespace_label: LabelName = "namespace"
    pod_label: LabelName = "pod"


class Access(Section):
    """How a cluster is read. At the top level, these are the defaults for every cluster."""

    namespaces: list[NamespaceName] = []
    metrics_account: Annotated[str, StringConstraints(pattern=r"^[a-z0-9-]+/[a-z0-9.-]+$")] | None = (
        "kubevitals/kubevitals-metrics"
    )
    prometheus: Prometheus | None = None
    dial_webhooks: list[str] = []
    requests_per_second: float = Field(50, ge=1)


class Cluster(Access):
    name: ClusterName | None = None
    context: str | None = None
    kubeconfig: File | None = None
    in_cluster: bool = False
    labels: Labels = {}


class Match(Section):
    """Shell patterns, which must all match."""

    cluster: str = "*"
    namespace: str = "*"
    name: str = "*"
    image: str = "*"


class Profile(Section):
    """What is special about a controller."""

    match: Match = Match()
    monitor: bool | None = None
    container: str | None = None
    metrics_port: int | None = Field(None, gt=0, lt=65536)
    metrics_scheme: Literal["http", "https"] | None = None
    metrics_path: Annotated[str, StringConstraints(pattern=r"^(/[\w-]+)+/?$")] | None = None
    leases: list[str] = []
    owns: list[str] = []
    synced_gauge: MetricName | None = None
    work_counter: MetricName | None = None
    error_counter: MetricName | None = None
    busy_queues: list[str] = []
    ignore_queues: list[str] = []
    relays_errors: bool = False
    startup_grace: Duration | None = None
    holds: dict[CheckId, Hold] = {}
    severities: dict[CheckId, Severity] = {}


class Acceptance(Section):
    subject: Text
    check: CheckId
    reason: Text
    about: str = "*"
    until: date | None = None


class Config(Access):
    interval: Annotated[Duration, Field(ge=0.5)] = 10
    timeout: Duration = 5
    thresholds: Thresholds = Thresholds()
    limits: Limits = Limits()
    holds: dict[CheckId, Hold] = {}
    severities: dict[CheckId, Severity] = {}
    clusters: list[Cluster] = []
    controllers: list[Profile] = []
    accept: list[Acceptance] = []

    @model_validator(mode="after")
    def _overrides_name_their_controllers(self) -> Self:
        for index, profile in enumerate(self.controllers):
            if "match" not in profile.model_fields_set:
                raise Mistake("every entry under controllers needs a match", "controllers", index)
        return self

    @property
    def max_age(self) -> float:
        """Evidence older than this says nothing."""
        return 3 * self.interval

    def access(self, cluster: Cluster) -> Access:
        source = {name: cluster if name in cluster.model_fields_set else self for name in Access.model_fields}
        return Access.model_construct(**{name: getattr(holder, name) for name, holder in source.items()})

    def profile(self, cluster: str, namespace: str, name: str, images: tuple[str, ...]) -> Profile:
        """The shipped profiles that match, then the user's, each overriding the keys that it sets."""
        key = (cluster, namespace, name, images)
        if key not in self._profiles:
            if len(self._profiles) > 50_000:
                self._profiles.clear()
            settings = {
                field: getattr(profile, field)
                for profile in (*_shipped_profiles(), *self.controllers)
                if fnmatchcase(cluster, profile.match.cluster)
                and fnmatchcase(namespace, profile.match.namespace)
                and fnmatchcase(name, profile.match.name)
                and any(fnmatchcase(image, profile.match.image) for image in images or ("",))
                for field in profile.model_fields_set
            }
            self._profiles[key] = Profile.model_construct(**settings) if settings else NOTHING_SPECIAL
        return self._profiles[key]

    @cached_property
    def _profiles(self) -> dict[tuple[object, ...], Profile]:
        return {}


NOTHING_SPECIAL = Profile()


@cache
def _shipped_profiles() -> list[Profile]:
    return load(Path(__file__).with_name("profiles.yaml"), Config).controllers
