"""What the evidence means, as frozen values. Each notion is defined once, and worked out once for each subject."""

from collections.abc import Mapping

from probes.model import Memory
from probes.state import extensions
from probes.state.cluster import Cluster
from probes.state.controller import Controller, controllers_of
from probes.state.subject import SubjectState, subject_fields


def state_of(
    cluster: Cluster, memory: Memory, known: Mapping[str, Controller] | None = None
) -> dict[str, SubjectState]:
    """Of every subject, the cluster's own first. `known` are controllers that have not changed, by workload."""
    controllers, unjudged = controllers_of(cluster, memory, known or {})
    found = [
        extensions.whole_cluster(cluster, memory.identity),
        *controllers,
        *unjudged,
        *extensions.extensions_of(cluster, controllers),
    ]
    subjects = {subject.id: subject for subject in found}
    # One that had findings is gone only when whatever would list it says so.
    for listing in memory.subjects:
        remembered = SubjectState(**subject_fields(cluster, listing))
        if not remembered.is_listed:
            subjects.setdefault(remembered.id, remembered)
    return subjects
