"""Whether requests to the API server have become slow: one controller's, or everybody's."""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from probes.evidence import LeaseEvidence
from probes.model import Proof
from probes.parse.spells import LONGEST_PAUSE, Spell
from probes.state import slack
from probes.state.cluster import Cluster
from probes.state.replicas import Replicas
from probes.state.work import FEW
from probes.text import duration

_ONSET = attrgetter("since")


class SlowRequests(NamedTuple):
    since: float
    proof: Proof  # of the latest

    @property
    def has_lasted(self) -> bool:
        return self.proof.at - self.since > LONGEST_PAUSE


def slow_requests_of(replicas: Replicas) -> SlowRequests | None:
    """A Lease is the better witness. Metrics also count what the API server passes on, and other clusters."""
    cluster, leases = replicas.cluster, replicas.seen.leases
    pages = (each.metrics for each in replicas.at_work if each.metrics and each.metrics.api_servers <= 1)
    spells = (page.load.latency.slow for page in pages)
    timed = _going_on(cluster, spells, "metrics", "its requests to the API server take {} on average")
    return min(_late(cluster, leases) if leases else timed, key=_ONSET, default=None)


def slow_for_all(cluster: Cluster) -> SlowRequests | None:
    """One bad node may hold half of the leaders. A slow API server spares only kube-system's, which have priority."""
    leases = (*cluster.evidence.other_leases, *(each for seen in cluster.evidence.controllers for each in seen.leases))
    renewed = [each for each in leases if (each.moved_at or 0) > cluster.lately]
    exposed = [each for each in renewed if each.late or each.lease.metadata.namespace != "kube-system"]
    late = sorted(_late(cluster, exposed), key=_ONSET)
    return late[len(late) // 2] if len(late) >= max(FEW, slack.NEARLY_ALL * len(exposed)) else None


def _late(cluster: Cluster, leases: Iterable[LeaseEvidence]) -> Iterator[SlowRequests]:
    return _going_on(cluster, (each.late for each in leases), "lease", "a Lease renewal takes {} longer than usual")


def _going_on(cluster: Cluster, spells: Iterable[Spell | None], source: str, says: str) -> Iterator[SlowRequests]:
    for spell in spells:
        if spell and cluster.now - spell.last_at <= LONGEST_PAUSE:
            yield SlowRequests(spell.since, Proof(source, spell.last_at, says.format(duration(spell.value))))
