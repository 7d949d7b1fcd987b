"""A profile that an operator's author ships as an annotation. Whoever may edit a workload can write one."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, model_validator

from probes.config.fields import Duration, Mistake, refuse_unknown_keys
from probes.config.loader import parse
from probes.config.profile import Profile, ResourceName
from probes.errors import UsageError
from probes.yaml_reader import YamlReader

ANNOTATION = "kubevitals.io/profile"
MAX_BYTES, MAX_VALUES = 4096, 200
# These say what a workload is. The other keys reach other workloads, write to the cluster, run a regular expression,
# or decide who is paged and what they are told to do.
DESCRIBING = (
    *("container", "metrics_port", "metrics_scheme", "metrics_path"),
    *("synced_gauge", "work_counter", "error_counter", "client_metrics", "startup_work"),
    *("main_queues", "busy_queues", "ignore_queues", "relays_errors", "startup_grace", "lag_target"),
    *("owns", "deadlines", "status_optional", "at_rest"),
)


class OwnProfile(Profile):
    owns: list[ResourceName] = []
    startup_grace: Annotated[Duration, Field(le=1800)] | None = None  # it holds back workload-down

    @model_validator(mode="before")
    @classmethod
    def _only_describes(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key in Profile.model_fields and key not in DESCRIBING:
                raise Mistake(f"{key} can be set only in the configuration of kubevitals", key)
            refuse_unknown_keys([key], DESCRIBING)
        return data


@lru_cache(maxsize=1024)
def read_annotation(text: str) -> OwnProfile | str:
    """The profile, or what is wrong with it."""
    content = text.encode(errors="replace")
    if len(content) > MAX_BYTES:
        return f"{ANNOTATION}: larger than the limit of {MAX_BYTES >> 10} KiB"
    try:
        return parse(Path(ANNOTATION), content, OwnProfile, YamlReader(MAX_BYTES, MAX_VALUES))
    except UsageError as mistake:
        return str(mistake)
