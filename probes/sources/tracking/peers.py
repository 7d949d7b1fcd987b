"""Whether an object is like those that its controller has answered. One that is not may be another's, or left out."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from probes.kube.custom import CustomObject, Followed

_TOOLS = re.compile(r"([\w.-]+\.)?(kubernetes\.io|helm\.sh|toolkit\.fluxcd\.io|argocd\.argoproj\.io)/")
_MOST_KEYS = 200  # namespaces come and go, and some labels and annotations have an object's name in their key


class Marks(NamedTuple):
    """What a controller might select it by."""

    place: tuple[str, str] = ("", "")  # its namespace and class
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}

    @classmethod
    def of(cls, item: Followed) -> "Marks":
        """The controller of a built-in kind serves all its objects."""
        if not isinstance(item, CustomObject):
            return cls()
        return cls((item.metadata.namespace, item.facts.routing), item.metadata.labels, item.metadata.annotations)

    @property
    def keys(self) -> set[str]:
        """Without those that tools put on all that they apply."""
        return {key for key in (*self.labels, *self.annotations) if not _TOOLS.match(key)}


@dataclass(slots=True)
class _Group:
    shared_labels: set[tuple[str, str]]
    keys: set[str] = field(default_factory=set)
    size: int = 0


class Peers:
    def __init__(self) -> None:
        self._groups: dict[tuple[str, str], _Group] = {}
        self._places: dict[str, tuple[str, str]] = {}

    def __len__(self) -> int:
        return len(self._places)

    @property
    def has_had_any(self) -> bool:
        """Some kinds' objects live for seconds."""
        return bool(self._groups)

    def __contains__(self, key: str) -> bool:
        return key in self._places

    def are_like(self, marks: Marks) -> bool:
        """It has every label that they share, and no label or annotation that is new among them."""
        group = self._groups.get(marks.place)
        return group is not None and group.shared_labels <= marks.labels.items() and marks.keys <= group.keys

    def add(self, key: str, as_it_came: Marks, answered_with: Marks) -> None:
        """A controller may label an object as it answers, and others come without that label."""
        labels = {label for label in as_it_came.labels.items() if not _TOOLS.match(label[0])}
        if self._places.get(key) != as_it_came.place:
            self.forget(key)
            self._places[key] = as_it_came.place
            self._groups.setdefault(as_it_came.place, _Group(labels)).size += 1
        group = self._groups[as_it_came.place]
        group.shared_labels &= labels
        if len(group.keys) < _MOST_KEYS:
            group.keys |= answered_with.keys

    def forget(self, key: str) -> None:
        if place := self._places.pop(key, None):
            self._groups[place].size -= 1
            if not self._groups[place].size and len(self._groups) > _MOST_KEYS:
                del self._groups[place]
