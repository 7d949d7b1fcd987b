"""A Service of type LoadBalancer waits for its controller until it has an address."""

from datetime import UTC, datetime

from msgspec import structs

from probes.kube.custom import Followed
from probes.kube.objects import Service
from probes.sources.tracking.progress import ProgressTracker


class LoadBalancers(ProgressTracker):
    def __init__(self) -> None:
        super().__init__(Service.resource, "Service", has_status_subresource=False)

    def note(self, before: Followed | None, after: Followed | None, now: float, skew: float) -> None:
        was, service = _if_followed(before), _if_followed(after)
        if service and not service.has_an_address and (not was or was.has_an_address):
            # It may be old, and have changed its type or lost its address.
            super().note(was, None, now, skew)
            stated = service.metadata.edited or service.metadata.creation_timestamp
            asked_at = datetime.fromtimestamp(now + skew, UTC) if before else stated
            metadata = structs.replace(service.metadata, creation_timestamp=asked_at)
            was, service = None, structs.replace(service, metadata=metadata)
        super().note(was, service, now, skew)


def _if_followed(item: Followed | None) -> Service | None:
    """A cloud's controller adds a finalizer, and then takes as long as its cloud does."""
    if isinstance(item, Service) and item.spec.type == "LoadBalancer" and not item.metadata.finalizers:
        return item
    return None
