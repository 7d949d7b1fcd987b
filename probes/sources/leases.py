"""Reads every Lease each interval. A Lease is alive if its renewTime moves; no clocks are compared."""

import time

from msgspec import structs

from probes.evidence import LeaseEvidence
from probes.kube.client import ApiError, decode
from probes.kube.objects import Lease
from probes.kube.reflector import listing_of, went_back
from probes.model import Gap
from probes.parse.spells import Spell
from probes.sources.renewals import ELECTIONS, LEASES, Renewals
from probes.sources.source import Connection, Source, Unreadable, gap
from probes.sources.watches import Watch, collection_path

_RETRIES = 5  # in an interval, since the whole cluster is unknown until a read succeeds


class Leases(Source):
    name, grant = "lease", f"list {LEASES}"

    def __init__(self, connection: Connection, namespaces: list[str]) -> None:
        super().__init__(connection)
        self._paths = [collection_path(LEASES, namespace) for namespace in namespaces or [""]]
        self.value: dict[str, LeaseEvidence] = {}
        self.refused_at: float | None = None  # a refusal too shows that the API server answers
        self._version, self._failed = "", False
        self._renewals = Renewals(connection, self._paths)

    def pause(self) -> float:
        return self.config.interval / _RETRIES if self._failed else super().pause()

    async def look(self) -> tuple[Gap, ...]:
        began, leases, refusals = time.time(), dict[str, Lease](), []
        self._failed = True
        try:
            for path in self._paths:
                try:
                    answer = await self.client.call(path, ELECTIONS, urgent=True)
                except ApiError as error:
                    if error.status != 403:
                        raise
                    refusals.append(gap(self.name, error, self.grant))
                else:
                    self.client.note_clock(answer)
                    listing = decode(answer, listing_of(Lease))
                    leases |= {lease.metadata.key: lease for lease in listing.items}
                    self._check_version(listing.metadata.resource_version)
            self._failed = False
        finally:
            self.connection.on_interval()
        if len(refusals) == len(self._paths):
            self.refused_at = began
            raise Unreadable(refusals[0])
        self._renewals.follow(self._version, leases)
        now, pulses = time.time(), self._renewals.pulses
        self.value = {key: observe(self.value.get(key), lease, now, pulses[key].late) for key, lease in leases.items()}
        return tuple(refusals[:1])

    def _check_version(self, version: str) -> None:
        """This list is made anyway, so it shows every watch a restored etcd at no cost."""
        if went_back(self._version, version):
            for source in self.connection.sources:
                if isinstance(source, Watch):
                    source.list_again()
        self._version, self.connection.versions_checked_at = version, time.time()


def observe(before: LeaseEvidence | None, lease: Lease, now: float, late: Spell | None = None) -> LeaseEvidence:
    held = bool(lease.spec.holder_identity)
    moved = before and held and lease.spec.renew_time != before.lease.spec.renew_time
    before = before or LeaseEvidence(lease=lease, first_seen=now, seen_at=now)
    return structs.replace(
        before,
        lease=lease,
        seen_at=now,
        late=late,
        moved_at=now if moved else before.moved_at,
        held_duration=lease.spec.lease_duration_seconds if held else before.held_duration,
    )
