"""The workloads and Services that a controller keeps for its objects. A write to one is work that no status shows."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

from probes.kube.objects import Metadata, Resource
from probes.sources.tracking.entries import local_time

_ONLY_MANAGER = ""  # stands for a field manager that no other has joined
_EITHER_ORDER = 0.5  # seconds within which the events of two watches may be read in the wrong order


class Write(NamedTuple):
    at: float = 0
    version: int = 0

    @classmethod
    def of(cls, metadata: Metadata, at: float) -> "Write":
        return cls(at, int(metadata.resource_version) if metadata.resource_version.isdecimal() else 0)

    def follows(self, other: "Write") -> bool:
        """Two kinds may be stored apart, so their versions decide only where their times cannot."""
        is_close = abs(self.at - other.at) < _EITHER_ORDER
        return self.version >= other.version if is_close else self.at > other.at


class Dependents:
    """By their owner's UID."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._writes: dict[str, dict[str, Write]] = defaultdict(dict)  # the latest of each field manager

    def last_write(self, owner: str, managers: Collection[str]) -> Write | None:
        """By one of these, or by a dependent's only manager. Any other may be a person, or another controller."""
        writes = self._writes.get(owner)
        return max(filter(None, map(writes.get, (_ONLY_MANAGER, *managers))), default=None) if writes else None

    def note(self, before: Resource | None, after: Resource | None, now: float, skew: float) -> None:
        if after and after.metadata.owner_references:
            self._counts.update(owner.uid for owner in after.metadata.owner_references)
            self._note_writes(before.metadata if before else Metadata(), after.metadata, now, skew)
        for owner in before.metadata.owner_references if before else ():
            self._counts[owner.uid] -= 1
            if self._counts[owner.uid] <= 0:
                del self._counts[owner.uid]
                self._writes.pop(owner.uid, None)

    def _note_writes(self, before: Metadata, after: Metadata, now: float, skew: float) -> None:
        edits = [each for each in after.managed_fields if each.time and not each.subresource]
        earlier = (each for each in before.managed_fields if not each.subresource)
        is_alone = len({each.manager for each in (*earlier, *edits)}) == 1
        # managedFields has whole seconds, so a second write within one leaves it as it was.
        may_be_edited = not after.generation or after.generation > before.generation
        for edit in (each for each in edits if may_be_edited or each not in before.managed_fields):
            manager = _ONLY_MANAGER if is_alone else edit.manager
            write = Write.of(after, local_time(edit.time, now, skew))
            for writes in (self._writes[owner.uid] for owner in after.owner_references):
                writes[manager] = max(write, writes.get(manager, write))
