"""Reads every Lease each interval. A Lease is alive if its renewTime moves; no clocks are compared."""

import time

from msgspec import structs

from probes.collect.gaps import gap
from probes.collect.inventory import collection_path
from probes.evidence import LeaseEvidence
from probes.kube.client import ApiError, Client, decode
from probes.kube.objects import Lease
from probes.kube.reflector import listing_of
from probes.model import Gap

RESOURCE = "leases.coordination.k8s.io"
_ELECTIONS = {
    "fieldSelector": "metadata.namespace!=kube-node-lease",
    "labelSelector": "!apiserver.kubernetes.io/identity",
}


class Leases:
    def __init__(self, client: Client, namespaces: list[str]) -> None:
        self._client = client
        self._paths = [collection_path(RESOURCE, namespace) for namespace in namespaces or [""]]
        self.seen: dict[str, LeaseEvidence] = {}
        self.gaps: list[Gap] = []

    async def read(self) -> None:
        leases: list[Lease] = []
        gaps = []
        for path in self._paths:
            try:
                answer = await self._client.call(path, _ELECTIONS, urgent=True)
                self._client.note_clock(answer)
                leases += decode(answer, listing_of(Lease)).items
            except ApiError as error:
                if error.status != 403:
                    raise
                gaps = [gap("lease", error, f"list {RESOURCE}")]
        now = time.time()
        self.seen = {lease.metadata.key: observe(self.seen.get(lease.metadata.key), lease, now) for lease in leases}
        self.gaps = gaps


def observe(before: LeaseEvidence | None, lease: Lease, now: float) -> LeaseEvidence:
    held = bool(lease.spec.holder_identity)
    moved = before and held and lease.spec.renew_time != before.lease.spec.renew_time
    before = before or LeaseEvidence(lease=lease, first_seen=now, seen_at=now)
    return structs.replace(
        before,
        lease=lease,
        seen_at=now,
        moved_at=now if moved else before.moved_at,
        held_duration=lease.spec.lease_duration_seconds if held else before.held_duration,
    )
