"""The first screen: is anything broken, why, and what to do."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from django.db.models.fields.json import KT
from django.http import HttpResponse
from django.shortcuts import render

from dashboard import models
from dashboard.store import hits, outbox, silences
from dashboard.store.fleet import ClusterState, Fleet
from dashboard.store.mirror import mirror
from dashboard.web.pages.matrix import matrix
from dashboard.web.story import steps_of
from probes.checks import role_of
from probes.model import SEVERITIES, STATUS_RANK, Restart, Role, Status, Step, Subject, SubjectId, short_hash

MOST_CARDS, MOST_TILES = 30, 100
MOST_PLANS = 5  # on one card
_FEED_DEPTH = 50_000  # transitions that are searched for a scope's latest


class Member(NamedTuple):
    """As much of an incident as finds its card. A thousand whole rows would take longer than the rest of the page."""

    id: str
    cluster: str
    root_subject: str
    subjects: list[str]
    severity: str
    restart: str
    opened_at: float
    check: str
    summary: str


@dataclass
class Card:
    """Incidents whose cause, status and verdict are the same, in however many clusters."""

    incidents: list[Member]
    subject: Subject | None
    detailed: list[models.Incident] = field(default_factory=list)  # the first few, if the card is shown
    is_silenced: bool = False
    key: str = ""  # for its element's ID

    @property
    def first(self) -> Member:
        return self.incidents[0]

    @property
    def place(self) -> str:
        """Its root, whatever the cluster."""
        root = SubjectId.parse(self.first.root_subject)
        return root.kind if root.kind == "cluster" else f"{root.kind}/{root.local_name}"

    @property
    def status(self) -> Status:
        if not self.subject or self.subject.status == Status.UNKNOWN:
            return Status.UNKNOWN
        return Status.FAILING if self.first.severity == "critical" else Status.DEGRADED

    @property
    def restart(self) -> str:
        return Restart.UNKNOWN if self.status == Status.UNKNOWN else self.first.restart

    @property
    def effect(self) -> str:
        """A subject's summary leads with the cause, which the card has already given."""
        if not self.subject or self.status == Status.UNKNOWN:
            return ""
        return self.subject.summary.removeprefix(self.first.summary).strip()

    @property
    def affected(self) -> list[str]:
        return [key for incident in self.incidents for key in incident.subjects if key != self.first.root_subject]

    @property
    def plans(self) -> list[tuple[models.Incident, list[Step]]]:
        """Each cluster has commands of its own."""
        return [(incident, steps) for incident in self.detailed if (steps := steps_of(incident))]

    @property
    def clusters(self) -> list[str]:
        return sorted({incident.cluster for incident in self.incidents})


def page(request: Any) -> HttpResponse:
    whole, now = mirror.refresh(), time.time()
    fleet = whole.within(request.team)
    cards = _cards(whole, fleet, now)
    clusters = sorted(fleet.clusters.values(), key=lambda cluster: STATUS_RANK[cluster.as_of(now).status])
    pending = [finding for cluster in fleet.clusters.values() for finding in cluster.as_of(now).pending]
    in_force = list(hits.in_force(now))
    _add_details(cards[:MOST_CARDS])
    for card in cards[:MOST_CARDS] if in_force else ():
        reaches = (silences.hits_in(each.cluster, each.subjects, each.check, now) for each in card.incidents)
        card.is_silenced = all(hits.are_silenced(reach, in_force) for reach in reaches)
    changes = models.Transition.objects.filter(
        request.team.condition(fleet.clusters), seq__gt=whole.last_seq - _FEED_DEPTH
    )
    context = {
        "cards": cards[:MOST_CARDS],
        "card_count": len(cards),
        "pending": pending[:MOST_CARDS],
        "pending_count": len(pending),
        "tiles": [_tile(cluster, now) for cluster in clusters[:MOST_TILES]],
        "cluster_count": len(clusters),
        "first_run": fleet.clusters
        and not cards
        and all(cluster.evidence_at is None for cluster in fleet.clusters.values()),
        "matrix": matrix(fleet, now, request.GET.get("q", "").strip(), request.team),
        "transitions": changes.exclude(before=None, after=Status.HEALTHY).order_by("-seq")[:12],
        "failing_receivers": outbox.failing_receivers(now),
        "silences": silences.within(request.team, in_force, now),
    }
    return render(request, "fleet.html", context)


def _cards(whole: Fleet, fleet: Fleet, now: float) -> list[Card]:
    """An incident is a team's if it hits anything of theirs, wherever its root is."""
    alike: dict[tuple[object, ...], Card] = {}
    columns = (*Member._fields[:-2], KT("root__check"), KT("root__summary"))
    rows = models.Incident.objects.filter(resolved_at=None).values_list(*columns)
    incidents = (each for each in map(Member._make, rows) if each.cluster in fleet.clusters)
    for incident in sorted(incidents, key=lambda incident: (SEVERITIES.index(incident.severity), incident.opened_at)):
        if fleet is whole or fleet.clusters[incident.cluster].as_of(now).subjects.keys() & incident.subjects:
            card = Card([incident], whole.subject(incident.root_subject, now))
            said = (incident.check, incident.summary, card.subject.summary if card.subject else "")
            first = alike.setdefault((card.place, *said, card.status, card.restart), card)
            if first is not card:
                first.incidents.append(incident)
    _give_keys(alike.values())
    return sorted(alike.values(), key=lambda card: role_of(card.first.check) != Role.VISIBILITY)


def _add_details(cards: list[Card]) -> None:
    wanted = [[each.id for each in card.incidents[:MOST_PLANS]] for card in cards]
    rows = models.Incident.objects.only("cluster", "root", "plan", "taken_by").in_bulk(list(chain(*wanted)))
    for card, keys in zip(cards, wanted, strict=True):
        card.detailed = [rows[key] for key in keys if key in rows]


def _give_keys(cards: Iterable[Card]) -> None:
    """A key outlasts the card's members and wording. Of cards about the same thing, the largest has the plain one."""
    taken = set()
    for card in sorted(cards, key=lambda card: -len(card.incidents)):
        card.key = card.first.id if card.place in taken else short_hash(card.place)
        taken.add(card.place)


def _tile(cluster: ClusterState, now: float) -> dict[str, Any]:
    current = cluster.as_of(now)
    return {
        "name": cluster.name,
        "status": current.status,
        "counts": current.tally,
        "evidence_at": cluster.evidence_at,
        "has_worker": cluster.has_worker(now),
    }
