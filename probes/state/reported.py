"""The Warning events that a controller reports itself."""

from collections.abc import Collection, Iterator

from probes.evidence.events import Reported
from probes.evidence.objects import Entry
from probes.failures import reports_failure
from probes.state.names import are_namesakes, letters
from probes.state.replicas import Replicas


def reported_by(replicas: Replicas, own_kinds: Collection[str]) -> Iterator[Reported]:
    """Others, such as a policy engine, report on its objects too."""
    for each in () if replicas.helper else replicas.cluster.warnings.reported:
        is_named_for_it = letters(each.reporter) == letters(each.kind) or are_namesakes(each.reporter, replicas.name)
        if each.reporter == replicas.name or (each.kind in own_kinds and is_named_for_it):
            yield each


def reported_failures(replicas: Replicas, kind: str) -> dict[str, Entry]:
    """By object, each `since` its latest event. Some controllers tell of a failure nowhere else."""
    about_it = (each for each in reported_by(replicas, [kind]) if each.kind == kind)
    entries = (
        Entry(name, at, text=each.error.example)
        for each in about_it
        if reports_failure(each.error.example)
        for name, at in each.latest.items()
    )
    return {each.name: each for each in sorted(entries, key=lambda each: each.since)}
