"""A kubelet counts restarts for as long as the pod exists. Those that a long life has followed are history."""

from collections.abc import Iterable, Mapping

from probes.model import Memory
from probes.state.cluster import Cluster
from probes.state.containers import Container

DAY = 86400  # for which a death is worth a mention, and the longest usual life of a pattern
IRREGULARITY = 2  # by how much one lifetime may exceed another, and still be of the same pattern


def past_restarts_of(containers: Iterable[Container], cluster: Cluster, memory: Memory) -> dict[str, int]:
    def past(container: Container) -> int:
        has_lived_long = container.running and cluster.now - container.started_at > IRREGULARITY * DAY
        return container.status.restart_count if has_lived_long else memory.past_restarts.get(_key(container), 0)

    return {_key(each): number for each in containers if (number := past(each))}


def recent_deaths(container: Container, past_restarts: Mapping[str, int]) -> int:
    return container.status.restart_count + (not container.running) - past_restarts.get(_key(container), 0)


def _key(container: Container) -> str:
    return f"{container.pod.metadata.uid}/{container.name}"
