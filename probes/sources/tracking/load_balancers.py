"""A Service of type LoadBalancer waits for its controller until it has an address."""

from datetime import UTC, datetime

from msgspec import structs

from probes.kube.objects import Service
from probes.sources.tracking.entries import local_time
from probes.sources.tracking.progress import ProgressTracker


class LoadBalancers:
    def __init__(self, now: float) -> None:
        self.tracker = ProgressTracker("services", "Service", has_status_subresource=False)
        self._began_at, self._followed = now, dict[str, Service]()

    def note(self, before: Service | None, after: Service | None, now: float, skew: float) -> None:
        key = next(each.metadata.key for each in (after, before) if each)
        known = self._followed.pop(key, None)
        if after and self._begins_to_wait(before, after, now, skew):
            # It may be old, and have changed its type or lost its address. Its wait is like a new object's.
            self.tracker.note(known, None, now, skew)
            metadata = structs.replace(after.metadata, creation_timestamp=datetime.fromtimestamp(now + skew, UTC))
            known, self._followed[key] = None, structs.replace(after, metadata=metadata)
        elif after and _is_balanced(after) and (known or after.has_an_address):
            self._followed[key] = after
        self.tracker.note(known, self._followed.get(key), now, skew)

    def _begins_to_wait(self, before: Service | None, after: Service, now: float, skew: float) -> bool:
        """One that waited before we looked may have been refused long ago, and nothing says so again."""
        if before:
            return _waits(after) and not _waits(before)
        return _waits(after) and local_time(after.metadata.creation_timestamp, now, skew) > self._began_at


def _waits(service: Service) -> bool:
    return _is_balanced(service) and not service.has_an_address


def _is_balanced(service: Service) -> bool:
    """By the default controller, so with no class. A cloud's adds a finalizer, and may then take long."""
    spec = service.spec
    return spec.type == "LoadBalancer" and not (spec.load_balancer_class or service.metadata.finalizers)
