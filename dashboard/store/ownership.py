"""Which worker watches which cluster. Ownership is a row that its owner must keep renewing."""

import time

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from dashboard.models import Cluster


class Disowned(Exception):
    pass


def lapse() -> float:
    """An owner that has not renewed since this time has lost its cluster."""
    return float(time.time() - settings.CONFIG.claim_lifetime)


def unowned() -> QuerySet[Cluster]:
    return Cluster.objects.filter(watched=True, renewed_at__lt=lapse())


@transaction.atomic
def claim(name: str, owner: str) -> Cluster | None:
    cluster = unowned().select_for_update().filter(name=name).first()
    if cluster:
        cluster.epoch, cluster.owner, cluster.renewed_at = cluster.epoch + 1, owner, time.time()
        cluster.save(update_fields=["epoch", "owner", "renewed_at"])
    return cluster


def renew(claimed: Cluster) -> None:
    # An owner that was frozen past its lease starts afresh even if nobody took over: all that it knows is old.
    if not _held(claimed).filter(renewed_at__gte=lapse()).update(renewed_at=time.time()):
        raise Disowned


def release(claimed: Cluster) -> None:
    _held(claimed).update(renewed_at=0)


def _held(claimed: Cluster) -> QuerySet[Cluster]:
    return Cluster.objects.filter(name=claimed.name, epoch=claimed.epoch, watched=True)
