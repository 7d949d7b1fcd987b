"""What is special about a controller, and what its team counts as working."""

import re
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from probes.config.fields import CheckId, Duration, Hold, Labels, Mistake, Section, Text, shaped
from probes.model import CUSTOM, Severity


def _compiles(pattern: str) -> str:
    try:
        matches_anything = re.search(pattern, "")
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if matches_anything:
        raise ValueError("this pattern matches every line")
    return pattern


MetricName = Annotated[str, shaped(r"[a-zA-Z_:][a-zA-Z0-9_:]*", "operator_syncs_total")]
ResourceName = Annotated[str, shaped(r"[a-z0-9-]+(\.[a-z0-9-]+){2,}", "widgets.example.com")]
FieldPath = Annotated[str, shaped(r"(spec|status)(\.[\w-]+)+", "status.renewalTime")]
ObjectName = Annotated[str, shaped(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?", "my-object")]


class Deadline(Section):
    """When each object of a kind is due: at a time that it states, a period after that time, or once each period."""

    resource: ResourceName
    at: FieldPath | None = None
    every: FieldPath | None = None
    default_every: Duration | None = None
    only_if_seen: bool = False  # its period is a guess, until objects have been seen to keep it
    grace: Hold = 0
    unless: dict[FieldPath, list[str]] = {}

    @model_validator(mode="after")
    def _says_when(self) -> Self:
        if not (self.at or self.every or self.default_every):
            raise ValueError("give at, every or default_every")
        return self


class StatusOptional(Section):
    """Objects that get no status by design: all of a kind, or those in which a field matches."""

    resource: ResourceName
    when: dict[FieldPath, list[str]] = {}


class AtRest(Section):
    """Objects that are not ready by design, as one that is scaled to zero may be."""

    resource: ResourceName
    reason: Annotated[str, shaped(r"\w+", "NoTraffic")]


class ConditionRule(Section):
    resource: ResourceName
    type: Text = "Ready"
    status: Literal["True", "False"] = "True"
    within: Duration

    @property
    def key(self) -> str:
        return f"{self.type}={self.status}"


class MetricRule(Section):
    name: MetricName
    labels: Labels = {}
    moves_within: Duration | None = None
    min: float | None = Field(None, allow_inf_nan=False)
    max: float | None = Field(None, allow_inf_nan=False)

    @model_validator(mode="after")
    def _can_fail_and_pass(self) -> Self:
        if self.moves_within is None and self.min is None and self.max is None:
            raise ValueError("give moves_within, min or max")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise Mistake("min is greater than max", "min")
        return self


class LogRule(Section):
    pattern: Annotated[str, Field(max_length=1000), AfterValidator(_compiles)]
    count: int = Field(1, gt=0)
    within: Duration = 300  # it is over once no line has matched for this long


class OwnCheck(Section):
    name: Annotated[str, shaped(r"[a-z0-9][a-z0-9-]{0,49}", "backups-run")]
    condition: ConditionRule | None = None
    metric: MetricRule | None = None
    log: LogRule | None = None
    hold: Hold = 0
    severity: Severity = "warning"
    summary: str = ""
    remedy: str = ""

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if sum(map(bool, (self.condition, self.metric, self.log))) != 1:
            raise ValueError("give exactly one of condition, metric and log")
        return self

    @property
    def id(self) -> str:
        return CUSTOM + self.name.removeprefix(CUSTOM)


class Canary(Section):
    resource: ResourceName
    namespace: ObjectName | None = None
    name: ObjectName
    field: Annotated[str, shaped(r"spec(\.[\w-]+)+", "spec.note")] | None = None  # otherwise, an annotation
    every: Duration = 300


class Match(Section):
    """Shell patterns, which must all match."""

    cluster: str = "*"
    namespace: str = "*"
    name: str = "*"
    image: str = "*"

    def fits(self, cluster: str, namespace: str, name: str, images: tuple[str, ...]) -> bool:
        return (
            fnmatchcase(cluster, self.cluster)
            and fnmatchcase(namespace, self.namespace)
            and fnmatchcase(name, self.name)
            and any(fnmatchcase(image, self.image) for image in images or ("",))
        )


class Profile(Section):
    match: Match = Match()
    monitor: bool | None = None
    container: str | None = None
    metrics_port: int | None = Field(None, gt=0, lt=65536)
    metrics_scheme: Literal["http", "https"] | None = None
    metrics_path: Annotated[str, StringConstraints(pattern=r"^(/[\w-]+)+/?$")] | None = None
    enable_metrics: str = ""  # a sentence on how to turn them on, where they are off by default
    leases: list[str] = []
    owns: list[str] = []
    synced_gauge: MetricName | None = None
    work_counter: MetricName | None = None
    error_counter: MetricName | None = None
    client_metrics: MetricName = "rest_client"  # what the names of client-go's request metrics begin with
    startup_work: int = Field(0, ge=0, le=1_000_000)
    main_queues: list[str] = []
    busy_queues: list[str] = []
    ignore_queues: list[str] = []
    relays_errors: bool = False
    startup_grace: Duration | None = None
    lag_target: Duration | None = None
    holds: dict[CheckId, Hold] = {}
    severities: dict[CheckId, Severity] = {}
    deadlines: list[Deadline] = []
    status_optional: list[StatusOptional] = []
    at_rest: list[AtRest] = []
    checks: list[OwnCheck] = []
    canary: Canary | None = None

    @model_validator(mode="after")
    def _checks_have_their_own_names(self) -> Self:
        for index, check in enumerate(self.checks):
            if any(check.id == earlier.id for earlier in self.checks[:index]):
                raise Mistake(f"two checks are named {check.name}", "checks", index)
        return self

    @cached_property
    def metric_rules(self) -> dict[str, MetricRule]:
        return {check.id: check.metric for check in self.checks if check.metric}

    @cached_property
    def log_rules(self) -> dict[str, LogRule]:
        return {check.id: check.log for check in self.checks if check.log}

    @property
    def resources(self) -> list[str]:
        """Those whose objects it speaks of."""
        conditions = (check.condition.resource for check in self.checks if check.condition)
        return [*self.owns, *(deadline.resource for deadline in self.deadlines), *conditions]
