"""The engine's settings. docs/configuration.md describes each."""

from datetime import date
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, ValidationInfo, model_validator

from probes.config.annotation import read_annotation
from probes.config.fields import CheckId, Duration, File, Hold, Labels, Mistake, Secret, Section, Text, Url, shaped
from probes.config.profile import Profile as Profile
from probes.config.shipped import shipped_profiles as shipped_profiles
from probes.model import CUSTOM, Severity

# A worker that has just claimed a hundred clusters, or one that is large and far, needs minutes for its first look.
FIRST_LOOK_INTERVALS = 18
ClusterName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]+$", max_length=200)]
LabelName = Annotated[str, StringConstraints(pattern=r"^[a-zA-Z_][a-zA-Z0-9_]*$")]
NamespaceName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9-]+$")]


class Thresholds(Section):
    startup_grace: Duration = 120
    error_backoff: Duration = 70  # a reflector retries within a minute
    silent_watch: Duration = 120
    proof_age: Duration = 1800
    slow_reconcile: Duration = 30
    slow_webhook: Duration = 5
    certificate_expiry: Duration = 14 * 86400
    backlog_depth: int = Field(100, gt=0)
    hot_loop_rate: float = Field(50, gt=0)


class Limits(Section):
    """Past any of these, the subjects concerned show a gap."""

    kinds: int = Field(2000, gt=0)
    objects: int = Field(100_000, gt=0)
    pods: int = Field(3, gt=0)
    containers: int = Field(10, gt=0)
    log_lines: int = Field(1000, gt=0)
    log_megabytes: int = Field(8, gt=0)
    queues: int = Field(500, gt=0)


class Prometheus(Section):
    url: Url
    token: Secret | None = None
    username: str | None = None
    password: Secret | None = None
    ca_file: File | None = None
    headers: dict[Annotated[str, shaped("[A-Za-z0-9-]+", "X-Scope-OrgID")], Secret] = {}
    query_by_name: bool = False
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

    @model_validator(mode="after")
    def _is_one_cluster(self) -> Self:
        if self.in_cluster and (self.context or self.kubeconfig):
            raise Mistake("in_cluster reads the pod's own cluster; give it, or context and kubeconfig", "in_cluster")
        return self


class Acceptance(Section):
    subject: Text
    check: CheckId
    reason: Text
    about: str = "*"
    until: date | None = None


class Config(Access):
    interval: Annotated[Duration, Field(ge=0.5)] = 10
    steady_intervals: int = Field(2, ge=1, le=6)
    timeout: Duration = 5
    thresholds: Thresholds = Thresholds()
    limits: Limits = Limits()
    holds: dict[CheckId, Hold] = {}
    severities: dict[CheckId, Severity] = {}
    clusters: list[Cluster] = []
    controllers: list[Profile] = []
    accept: list[Acceptance] = []

    @model_validator(mode="before")
    @classmethod
    def _learn_of_custom_checks(cls, data: Any, info: ValidationInfo) -> Any:
        """A hold or a route may name one that is declared further down."""
        if info.context is not None:
            profiles = _entries(data, "controllers")
            names = (str(check.get("name")) for profile in profiles for check in _entries(profile, "checks"))
            shipped = (check.id for profile in shipped_profiles() for check in profile.checks)
            info.context["custom_checks"] = {*shipped, *(CUSTOM + name.removeprefix(CUSTOM) for name in names)}
        return data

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

    @property
    def custom_checks(self) -> set[str]:
        return {check.id for profile in (*shipped_profiles(), *self.controllers) for check in profile.checks}

    def access(self, cluster: Cluster) -> Access:
        source = {name: cluster if name in cluster.model_fields_set else self for name in Access.model_fields}
        return Access.model_construct(**{name: getattr(holder, name) for name, holder in source.items()})

    def profile(self, cluster: str, namespace: str, name: str, images: tuple[str, ...], own: str = "") -> Profile:
        """The shipped profiles that match, its `own` annotation, then the user's. Each overrides what it names."""
        key = (cluster, namespace, name, images)
        if not (known := self._profiles.get((*key, bool(own)))) or known[0] != own:
            if len(self._profiles) > 50_000:
                self._profiles.clear()
            annotated = [each for each in [read_annotation(own) if own else ""] if isinstance(each, Profile)]
            everything = (*shipped_profiles(), *annotated, *self.controllers)
            known = self._profiles[*key, bool(own)] = own, _merged([p for p in everything if p.match.fits(*key)])
        return known[1]

    @cached_property
    def _profiles(self) -> dict[tuple[object, ...], tuple[str, Profile]]:
        return {}


NOTHING_SPECIAL = Profile()


def _merged(profiles: list[Profile]) -> Profile:
    settings = {
        field: getattr(profile, field)
        for profile in profiles
        for field in profile.model_fields_set & Profile.model_fields.keys()
    }
    if checks := {check.id: check for profile in profiles for check in profile.checks}:
        settings["checks"] = list(checks.values())
    return Profile.model_construct(**settings) if settings else NOTHING_SPECIAL


def _entries(section: Any, key: str) -> list[dict[str, Any]]:
    """Of a section that has not been validated yet."""
    found = section.get(key) if isinstance(section, dict) else None
    return [entry for entry in found if isinstance(entry, dict)] if isinstance(found, list) else []
