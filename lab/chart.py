"""The files of the Helm chart that follow from others. `make chart-files` writes them."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from dashboard.config import RECEIVERS, Receiver, ServiceConfig
from lab import grafana
from probes.checks import CHECKS
from probes.config.fields import AnyCheckId, Secret, parse_duration
from probes.model import CUSTOM

DEPLOY = Path(__file__).parents[1] / "deploy"
CHART = DEPLOY / "helm/kubevitals"
Schema = dict[str, Any]
# The configuration reads every scalar as text, so "5" is as good as 5. An empty one counts as not given.
_SCALAR = ["string", "number", "boolean"]
_DEFINITIONS = {
    "duration": {"if": {"enum": [0, None]}, "else": {"type": "string", "pattern": "^([0-9.]+ *(ms|[smhdw]) *)*$|^0$"}},
    "check": {"pattern": f"^({'|'.join(sorted(CHECKS))}|{CUSTOM}.+)$"},
}


def derived_files() -> dict[Path, str]:
    config = {"description": "Written by `make chart-files`.", "definitions": _DEFINITIONS, **_schema(ServiceConfig)}
    values = (CHART / "values.schema.json").read_text()
    values = re.sub(r'(?m)^    "config": .*', lambda _: f'    "config": {json.dumps(config)},', values)
    copied = "# Copied from deploy/prometheus/{} by `make chart-files`.\n{}"
    rules = {name: (DEPLOY / "prometheus" / name).read_text() for name in ("rules.yaml", "burn-rates.yaml")}
    return {
        CHART / "values.schema.json": values,
        CHART / "files/dashboard.json": json.dumps(grafana.dashboard(), indent=2) + "\n",
        **{CHART / "files" / name: copied.format(name, text) for name, text in rules.items()},
    }


def _schema(kind: Any, notes: Sequence[Any] = ()) -> Schema:
    """What Helm can tell of a setting: its keys, its shape, and the spelling of durations, checks and choices."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _schema(arguments[0], [*arguments[1:], *notes])
    if origin in (Union, UnionType):
        choices = [choice for choice in arguments if choice is not NoneType]
        return _or_null(_schema(choices[0], notes)) if len(choices) == 1 else {}
    if origin is list:
        return {"type": ["array"], "items": _schema(arguments[0])}
    if origin is dict:
        names = {"propertyNames": keys} if "$ref" in (keys := _schema(arguments[0])) else {}
        return {"type": ["object"], **names, "additionalProperties": _schema(arguments[1])}
    if origin is Literal:
        return {"enum": [*arguments, ""]}
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return _section(kind)
    if any(getattr(note, "func", None) is parse_duration for note in notes):
        return {"$ref": "#/properties/config/definitions/duration"}
    return {"$ref": "#/properties/config/definitions/check"} if get_args(AnyCheckId)[1] in notes else {"type": _SCALAR}


def _section(model: type[BaseModel]) -> Schema:
    models = RECEIVERS.values() if model is Receiver else [model]
    fields = {name: field for each in models for name, field in each.model_fields.items()}
    required = [name for name, field in model.model_fields.items() if field.is_required()]
    return {
        "type": ["object", *_SCALAR] if model is Secret else ["object"],
        "additionalProperties": False,
        **({"required": required} if required else {}),
        "properties": {name: _schema(field.annotation, field.metadata) for name, field in fields.items()},
    }


def _or_null(schema: Schema) -> Schema:
    return schema | {key: [*schema[key], null] for key, null in (("type", "null"), ("enum", None)) if key in schema}


if __name__ == "__main__":
    for path, content in derived_files().items():
        path.write_text(content)
