"""Reads manifests from files, folders and stdin: multi-document YAML, Lists and JSON."""

import re
import sys
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from probes.errors import UsageError
from probes.kube.objects import Metadata, Object, Resource
from probes.text import clean
from probes.yaml_reader import YamlReader

MAX_BYTES = 32 << 20
_SUFFIXES = (".yaml", ".yml", ".json")
_TEMPLATE = re.compile(rb"# Source: ([\w./-]*/(?:templates|crds)/[\w./-]+)")
Typed = TypeVar("Typed")


class _Head(Object):
    api_version: str
    kind: str
    metadata: Metadata


@dataclass(eq=False)
class Document:
    place: str
    api_version: str
    kind: str
    metadata: Metadata
    body: dict[str, Any]
    node: yaml.Node
    template: str = ""  # the file of a Helm chart that it came from

    def annotation(self, name: str) -> str:
        return str(self.body["metadata"].get("annotations", {}).get(name, ""))

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    def __str__(self) -> str:
        return clean(f"{self.kind} {self.metadata.key.lstrip('/')}")

    def read_as(self, shape: type[Typed]) -> Typed:
        metadata = {**self.body["metadata"], "namespace": self.metadata.namespace}
        return _convert({**self.body, "metadata": metadata}, shape, self.place)


def read_documents(paths: Sequence[Path]) -> list[Document]:
    documents: list[Document] = []
    room, reader = MAX_BYTES, YamlReader(MAX_BYTES)
    try:
        for path in (file for given in paths for file in _files(given)):
            with nullcontext(sys.stdin.buffer) if path == Path("-") else path.open("rb") as file:
                content = file.read(room + 1)
            if (room := room - len(content)) < 0:
                raise UsageError(f"{path}: the manifests are larger than the limit of {MAX_BYTES >> 20} MiB")
            documents += _parse(reader, "stdin" if path == Path("-") else str(path), content)
    except OSError as error:
        raise UsageError(f"cannot read {error.filename}: {error.strerror}") from None
    if not documents:
        raise UsageError(f"no Kubernetes object in {', '.join(map(str, paths))}")
    return documents


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if (path / "Chart.yaml").exists():
        raise UsageError(f"{path} is a Helm chart; pipe `helm template` in, with -f -")
    found = (file for file in sorted(path.rglob("*")) if file.suffix.lower() in _SUFFIXES and file.is_file())
    return [
        file
        for file in found
        if file.stem != "kustomization" and not any(p.startswith(".") for p in file.relative_to(path).parts)
    ]


def _parse(reader: YamlReader, source: str, content: bytes) -> list[Document]:
    try:
        with reader.refusing(source, content):
            parsed = reader.documents(source, content)
            documents = [found for node, body in parsed for found in _objects(source, node, _without_nulls(body))]
    except UsageError as error:
        is_template = "not valid YAML" in str(error) and b"{{" in content
        raise UsageError(f"{error}{'; if it is a Helm template, pipe `helm template` in' * is_template}") from None
    # Dropping NULs is enough to find an ASCII comment in UTF-16 too.
    lines = enumerate(content.replace(b"\0", b"").split(b"\n"))
    templates = [(number, found[1].decode()) for number, line in lines if (found := _TEMPLATE.match(line))]
    for document in documents:
        if index := bisect_right(templates, (document.node.start_mark.line, "")):
            document.template = templates[index - 1][1]
    return documents


def _objects(source: str, node: yaml.Node, body: Any) -> Iterator[Document]:
    place = f"{source}:{node.start_mark.line + 1}"
    if isinstance(body, list) and isinstance(node, yaml.SequenceNode):
        for item_node, item in zip(node.value, body, strict=True):
            yield from _objects(source, item_node, item)
    elif (
        isinstance(body, dict)
        and str(body.get("kind")).endswith("List")
        and not _convert(body, Resource, place).metadata.name
    ):
        if items := {key.value: value for key, value in node.value}.get("items"):
            yield from _objects(source, items, body.get("items"))
    elif body:
        head = _convert(body, _Head, place)
        yield Document(place, head.api_version, head.kind, head.metadata, body, node)


def _convert(body: Any, shape: type[Typed], place: str) -> Typed:
    try:
        return msgspec.json.decode(msgspec.json.encode(body), type=shape)
    except (msgspec.MsgspecError, OverflowError, TypeError, ValueError) as error:
        raise UsageError(f"{place}: not a valid Kubernetes object: {error}") from None


def _without_nulls(value: Any) -> Any:
    """Templates leave keys with no value, which the API server takes as absent."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
