"""The Warning events that a controller reports itself."""

import math
from collections.abc import Collection, Iterator

from probes.evidence.events import Reported
from probes.evidence.objects import Entry, Objects
from probes.failures import reports_failure
from probes.state import slack
from probes.state.names import are_namesakes, letters
from probes.state.replicas import Replicas


def reported_by(replicas: Replicas, own_kinds: Collection[str]) -> Iterator[Reported]:
    """Others, such as a policy engine, report on its objects too."""
    for each in () if replicas.helper else replicas.cluster.warnings.reported:
        is_named_for_it = letters(each.reporter) == letters(each.kind) or are_namesakes(each.reporter, replicas.name)
        if each.reporter == replicas.name or (each.kind in own_kinds and is_named_for_it):
            yield each


def reported_failures(replicas: Replicas, kind: str, waiting: Objects) -> dict[str, Entry]:
    """Those that began during the wait, each dated by its latest event. Some controllers tell of them nowhere else."""
    asked_at = {each.name: each.since for each in waiting.some}
    about_it = (one for each in reported_by(replicas, [kind]) if each.kind == kind for one in each.repeated)
    return {
        each.name: Entry(each.name, each.latest, text=each.text)
        for each in about_it
        if each.since >= asked_at.get(each.name, math.inf) - slack.IN_FLIGHT and reports_failure(each.text)
    }
