"""Times the renewals of Leases. To watch them all the time would cost much, so it has the latest replayed."""

import time
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence

from probes.kube.client import ApiError
from probes.kube.objects import Lease
from probes.kube.reflector import Reflector
from probes.parse.spells import LONGEST_PAUSE
from probes.sources.source import Connection, Source
from probes.sources.tracking.pulse import Pulse, Step

LEASES = "leases.coordination.k8s.io"
ELECTIONS = {
    "fieldSelector": "metadata.namespace!=kube-node-lease",
    "labelSelector": "!apiserver.kubernetes.io/identity",
}
_PAUSE, _REPLAYED = 6, 2  # intervals


class Renewals(Source):
    name, label, grant = "renewals", "lease", f"watch {LEASES}"

    def __init__(self, connection: Connection, paths: Sequence[str]) -> None:
        super().__init__(connection)
        self.rest, self._paths = _PAUSE, paths
        self.pulses: dict[str, Pulse] = {}  # by Lease
        self._lists: deque[tuple[str, Mapping[str, Lease]]] = deque(maxlen=_REPLAYED + 1)
        self._holders: set[tuple[str, str]] = set()
        self._elected_at = 0.0

    def follow(self, version: str, leases: Mapping[str, Lease]) -> None:
        """Of each list of them. It does not rest while it learns a new leader's period, or while one is late."""
        holders = {(key, holder) for key, each in leases.items() if (holder := each.spec.holder_identity)}
        now = time.time()
        self._elected_at = now if holders - self._holders else self._elected_at
        self._lists.append((version, leases))
        self._holders = holders
        self.pulses = {key: self.pulses.get(key) or Pulse() for key in leases}
        late_at = max((each.late.last_at for each in self.pulses.values() if each.late), default=0)
        if now - self._elected_at < self.config.max_age or now - late_at <= LONGEST_PAUSE:
            self.end_rest()

    async def look(self) -> None:
        if not self._holders or len(self._lists) <= _REPLAYED:
            return
        steps, now = defaultdict[str, list[Step]](list), time.time()

        def note(before: Lease | None, after: Lease | None) -> None:
            if before and after:
                steps[after.metadata.key].append((before.spec, after.spec))

        for path in self._paths:
            await self._replay(Reflector(self.client, path, Lease, note, ELECTIONS))
        for key in steps.keys() & self.pulses.keys():
            self.pulses[key].note(steps[key], now, now - self.put_off)

    async def _replay(self, reflector: Reflector[Lease]) -> None:
        reflector.version, leases = self._lists[0]
        reflector.items = dict(leases)
        try:
            async for _ in reflector.watch(lifetime=1):
                pass
        except ApiError as error:
            if error.status != 410:  # an API server that has just started has no history
                raise
