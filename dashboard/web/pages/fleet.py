"""The first screen: is anything broken, why, and what to do."""

import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard import models
from dashboard.store.fleet import ClusterState, Fleet
from dashboard.store.mirror import mirror
from dashboard.web.pages.matrix import matrix
from probes.catalogue import Role, role_of
from probes.model import SEVERITIES, STATUS_RANK, Restart, Status, Subject, SubjectId

MOST_CARDS = 30


@dataclass
class Card:
    """One root cause, in however many clusters."""

    incidents: list[models.Incident]
    subject: Subject | None

    @property
    def first(self) -> models.Incident:
        return self.incidents[0]

    @property
    def status(self) -> Status:
        if not self.subject or self.subject.status == Status.UNKNOWN:
            return Status.UNKNOWN
        return Status.FAILING if self.first.severity == "critical" else Status.DEGRADED

    @property
    def restart(self) -> str:
        return Restart.UNKNOWN if self.status == Status.UNKNOWN else self.first.restart

    @property
    def affected(self) -> list[str]:
        return [key for incident in self.incidents for key in incident.subjects if key != self.first.root_subject]

    @property
    def clusters(self) -> list[str]:
        return sorted({incident.cluster for incident in self.incidents})


def page(request: HttpRequest) -> HttpResponse:
    fleet, now = mirror.refresh(), time.time()
    cards, tiles = _cards(fleet, now), [_tile(cluster, now) for cluster in fleet.clusters.values()]
    pending = [finding for cluster in fleet.clusters.values() for finding in cluster.as_of(now).pending]
    receivers = [receiver.name for receiver in settings.CONFIG.notify.receivers]
    context = {
        "cards": cards[:MOST_CARDS],
        "card_count": len(cards),
        "pending": pending[:MOST_CARDS],
        "tiles": sorted(tiles, key=lambda tile: STATUS_RANK[tile["status"]]),
        "first_run": not cards and all(cluster.evidence_at is None for cluster in fleet.clusters.values()),
        "matrix": matrix(fleet, now, request.GET.get("q", "")),
        "transitions": models.Transition.objects.exclude(before=None, after=Status.HEALTHY).order_by("-seq")[:12],
        "failing_deliveries": models.Alert.objects.filter(failures__gt=0, receiver__in=receivers).count(),
    }
    return render(request, "fleet.html", context)


def _cards(fleet: Fleet, now: float) -> list[Card]:
    alike: dict[tuple[str, ...], list[models.Incident]] = defaultdict(list)
    incidents = models.Incident.objects.filter(resolved_at=None)
    for incident in sorted(incidents, key=lambda incident: (SEVERITIES.index(incident.severity), incident.opened_at)):
        root = SubjectId.parse(incident.root_subject)
        place = "" if root.kind == "cluster" else root.local_name
        alike[incident.root["check"], incident.root["about"], root.kind, place].append(incident)
    cards = [Card(group, fleet.subject(group[0].root_subject, now)) for group in alike.values()]
    return sorted(cards, key=lambda card: role_of(card.first.root["check"]) != Role.VISIBILITY)


def _tile(cluster: ClusterState, now: float) -> dict[str, Any]:
    current = cluster.as_of(now)
    return {
        "name": cluster.name,
        "status": current.status,
        "counts": current.tally,
        "evidence_at": cluster.evidence_at,
        "has_worker": cluster.has_worker(now),
    }
