"""The parts of the manual that follow from the code. `make docs` writes them.

Each stands between `<!-- make docs: PART ARGUMENTS -->` and `<!-- end -->`.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, get_args, get_origin

import click
from pydantic import BaseModel

from dashboard.cli.flags import kubevitals
from dashboard.config import RECEIVERS, Receiver, ServiceConfig
from probes.checks import CHECKS
from probes.checks.answers import Check
from probes.config import Access, Cluster
from probes.config.fields import Secret, parse_duration
from probes.model import Role

DOCS = Path(__file__).parents[1] / "docs"
_PART = re.compile(r"(<!-- make docs: ([^>]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def derived_files() -> dict[Path, str]:
    def filled(marked: re.Match[str]) -> str:
        part, *arguments = marked[2].split()
        return f"{marked[1]}\n{_PARTS[part](*arguments)}\n\n{marked[3]}"

    return {path: _PART.sub(filled, path.read_text("utf-8")) for path in DOCS.rglob("*.md")}


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (heads, *rows)]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


def _duration(seconds: float) -> str:
    """As the configuration takes it."""
    units = (("d", 86400), ("h", 3600), ("m", 60))
    return next(
        (f"{seconds / size:g}{unit}" for unit, size in units if seconds and not seconds % size), f"{seconds:g}s"
    )


def _severity_and_hold(check: Check) -> tuple[str, str]:
    if check.role == Role.CAUSE:
        return "its symptom's", "its symptom's"
    return check.severity, "3 intervals" if check.role == Role.VISIBILITY else _duration(check.hold)


def _check(name: str) -> str:
    check = CHECKS[name]
    severity, hold = _severity_and_hold(check)
    return f"{check.meaning}\n\nDefault severity: {severity}. [Hold](../glossary.md): {hold}."


def _where_to_run() -> str:
    """Pages link straight to a check, so each must say it."""
    return "Replace the words in capitals. Add `--context` if the finding is not in your current cluster."


def _checks(*names: str) -> str:
    """Each row has its check's name as an anchor, since pages that were sent link to `checks#name`."""
    rows = (
        (f'<a id="{name}"></a>[`{name}`](checks/{name}.md)', CHECKS[name].meaning, *_severity_and_hold(CHECKS[name]))
        for name in names
    )
    return _table(("Check", "Means", "Severity", "Hold"), rows)


def _commands() -> str:
    return "\n\n".join(_described(click.Context(kubevitals, info_name="kubevitals")))


def _described(context: click.Context) -> Iterator[str]:
    command = context.command
    if isinstance(command, click.Group):
        for name, each in sorted(command.commands.items()):
            yield from _described(click.Context(each, context, name))
        return
    yield f"## {context.command_path.partition(' ')[2]}"
    yield f"`{' '.join([context.command_path, *command.collect_usage_pieces(context)])}`"
    yield re.sub(r"(?m)^ +", "", command.help or "").strip()
    if flags := [
        *filter(None, (each.get_help_record(context) for each in command.params if isinstance(each, click.Option)))
    ]:
        yield _table(("Flag", "Meaning"), ((f"`{flag}`", meaning) for flag, meaning in flags))


def _settings() -> str:
    return _table(("Key", "Takes", "Default"), _keys(ServiceConfig, ""))


def _keys(section: type[BaseModel], prefix: str) -> Iterator[tuple[str, str, str]]:
    models = RECEIVERS.values() if section is Receiver else [section]
    for name, field in {name: field for each in models for name, field in each.model_fields.items()}.items():
        parts = [*_parts_of(field.annotation), *field.metadata]
        inner = next((each for each in parts if isinstance(each, type) and issubclass(each, BaseModel)), None)
        is_inherited = section is Cluster and name in Access.model_fields
        if inner and inner is not Secret and not is_inherited:
            yield from _keys(inner, f"{prefix}{name}{'[]' * (list in parts)}.")
            continue
        takes = _takes(parts)
        if is_inherited:
            takes, default = f"as `{name}`", f"that of `{name}`"
        elif field.is_required():
            default = "required" if name in section.model_fields else ""
        elif field.default in (None, "", [], {}):
            default = ""
        else:
            default = f"`{_duration(field.default) if takes == 'duration' else json.dumps(field.default)}`"
        yield f"`{prefix}{name}`", takes, default


def _parts_of(kind: Any) -> Iterator[Any]:
    yield get_origin(kind) or kind
    for argument in get_args(kind):
        yield from _parts_of(argument)


def _takes(parts: Sequence[Any]) -> str:
    plain = {dict: "map", list: "list", Secret: "secret", bool: "true or false", Path: "path"}
    if shape := next((word for kind, word in plain.items() if kind in parts), None):
        return shape
    if any(getattr(each, "func", None) is parse_duration for each in parts):
        return "duration"
    choices = ", ".join(f"`{each}`" for each in parts if isinstance(each, str))
    return choices or ("number" if int in parts or float in parts else "text")


_PARTS: dict[str, Callable[..., str]] = {
    "check": _check,
    "where-to-run": _where_to_run,
    "checks": _checks,
    "commands": _commands,
    "settings": _settings,
}

if __name__ == "__main__":
    for path, content in derived_files().items():
        path.write_text(content, "utf-8")
