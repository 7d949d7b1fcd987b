"""Which clusters are watched."""

from collections.abc import Sequence

from django.db import transaction

from dashboard import models
from dashboard.store.recording import Recorder
from probes.kube.targets import Target
from probes.model import Memory, Report


@transaction.atomic
def register(targets: Sequence[Target], added_at: float = 0) -> None:
    """Makes these the watched clusters. The subjects of any other go, and its history stays."""
    for target in targets:
        cluster, _ = models.Cluster.objects.get_or_create(name=target.name, defaults={"added_at": added_at})
        models.Cluster.objects.filter(pk=cluster.pk, watched=False).update(watched=True, added_at=added_at)
        models.Cluster.objects.filter(pk=cluster.pk).update(labels=target.settings.labels)
    for cluster in (
        models.Cluster.objects.select_for_update().filter(watched=True).exclude(name__in=[t.name for t in targets])
    ):
        Recorder(cluster).record(Report(cluster=cluster.name, subjects=(), evidence_at=None), Memory())
        models.Cluster.objects.filter(pk=cluster.pk).update(watched=False, renewed_at=0)
