"""Whether a controller's requests to the API server have become slow."""

from typing import NamedTuple

from probes.model import Proof
from probes.parse.spells import LONGEST_PAUSE
from probes.state.cluster import Cluster
from probes.state.replicas import Replicas
from probes.state.work import FEW
from probes.text import duration


class SlowRequests(NamedTuple):
    since: float
    proof: Proof  # of the latest
    is_everybodys: bool

    @property
    def in_words(self) -> str:
        return f"Its requests to the API server are slow{', as are those of most controllers' * self.is_everybodys}."


def slow_requests_of(replicas: Replicas) -> SlowRequests | None:
    """The metrics of one that manages other clusters count their requests too."""
    cluster = replicas.cluster
    pages = (each.metrics for each in replicas.at_work if each.metrics and each.metrics.api_servers <= 1)
    spells = [
        *(("metrics", page.load.latency.slow, "its requests to the API server take {}") for page in pages),
        *(
            ("lease", each.late, "each renewal of its Lease takes {} longer than usual")
            for each in replicas.seen.leases
        ),
    ]
    found = (
        SlowRequests(
            spell.since, Proof(source, spell.last_at, says.format(duration(spell.value))), _most_are_late(cluster)
        )
        for source, spell, says in spells
        if spell and cluster.now - spell.last_at <= LONGEST_PAUSE
    )
    return min(found, key=lambda each: each.since, default=None)


def _most_are_late(cluster: Cluster) -> bool:
    """Of the Leases that are being renewed."""
    leases = (*cluster.evidence.other_leases, *(each for seen in cluster.evidence.controllers for each in seen.leases))
    are_late = [bool(each.late) for each in leases if (each.moved_at or 0) > cluster.lately]
    return sum(are_late) >= max(FEW, len(are_late) / 2)
