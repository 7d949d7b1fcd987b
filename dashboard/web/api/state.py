"""Clusters, subjects and transitions."""

import time
from heapq import nsmallest
from operator import itemgetter
from typing import Any

from django.http import Http404, HttpRequest, JsonResponse
from ninja import Query, Router
from pydantic import AwareDatetime

from dashboard.config import CheckName
from dashboard.store import activity, feed
from dashboard.store.fleet import ClusterState
from dashboard.store.mirror import mirror
from dashboard.web.api import schemas
from dashboard.web.api.schemas import Limit, Page, Serial, answers, page
from probes import wire
from probes.model import Kind, Restart, Status, is_within
from probes.text import iso

router = Router(tags=["state"])


@router.get("/clusters", response=answers(Page[schemas.Cluster]))
def list_clusters(request: HttpRequest, after: str = "", limit: Limit = 500) -> JsonResponse:
    clusters = sorted(mirror.refresh().clusters.items())
    return page(request, [_cluster_json(cluster) for name, cluster in clusters if name > after], limit, "name")


@router.get("/clusters/{name}", response=answers(schemas.Cluster, 404))
def get_cluster(request: HttpRequest, name: str) -> JsonResponse:
    if not (cluster := mirror.refresh().clusters.get(name)):
        raise Http404("No such cluster is watched.")
    return JsonResponse(_cluster_json(cluster))


@router.get("/subjects", response=answers(Page[wire.Subject], 404))
def list_subjects(
    request: HttpRequest,
    cluster: str = "",
    kind: Kind | None = None,
    namespace: str = "",
    prefix: str = "",
    check: CheckName | None = None,
    restart: Restart | None = None,
    status: Query[list[Status]] = [],  # noqa: B006 (ninja copies it)
    label: Query[list[str]] = [],  # noqa: B006
    after: str = "",
    limit: Limit = 500,
) -> JsonResponse:
    """In the order of their IDs. `status` and `label` (`key=value`) may be repeated."""
    labels = [pair.partition("=")[::2] for pair in label]
    fleet, now = mirror.refresh(), time.time()
    every = (each for state in fleet.clusters.values() for each in state.as_of(now).subjects.items())
    subjects = (
        (key, subject)
        for key, subject in every
        if key > after
        and cluster in ("", subject.cluster)
        and kind in (None, subject.kind)
        and namespace in ("", subject.namespace)
        and restart in (None, subject.restart)
        and (not status or subject.status in status)
        and (not prefix or is_within(key, prefix))
        and (not check or any(finding.check == check for finding in subject.findings))
        and all(subject.labels.get(name) == value for name, value in labels)
    )
    shown = activity.refreshed([subject for _, subject in nsmallest(limit + 1, subjects, key=itemgetter(0))])
    return page(request, [wire.subject_json(subject) for subject in shown], limit)


@router.get("/subjects/{path:subject_id}", response=answers(wire.Subject, 404))
def get_subject(request: HttpRequest, subject_id: str) -> JsonResponse:
    if not (subject := mirror.refresh().subject(subject_id, time.time())):
        raise Http404("No such subject is watched.")
    return JsonResponse(wire.subject_json(activity.refreshed([subject])[0]))


@router.get("/transitions", response=answers(Page[feed.Transition], 404, 410))
def list_transitions(
    request: Any,
    after: Serial | None = None,
    cluster: str = "",
    namespace: str = "",
    label: Query[list[str]] = [],  # noqa: B006
    since: AwareDatetime | None = None,
    subject: str = "",
    to: Status | None = None,
    limit: Limit = 500,
) -> JsonResponse:
    """In commit order. `after` is exclusive, and `subject` is any prefix of an ID."""
    scope = request.team.condition(mirror.refresh().within(request.team).clusters)
    wanted = [scope, *feed.conditions(subject, to, since.timestamp() if since else None)]
    return page(request, feed.after(after, limit + 1, *wanted), limit, "seq")


def _cluster_json(cluster: ClusterState) -> schemas.Cluster:
    now = time.time()
    current = cluster.as_of(now)
    return {
        "name": cluster.name,
        "status": current.status,
        "labels": cluster.labels,
        "evidence_at": iso(cluster.evidence_at) if cluster.evidence_at else None,
        "worker": cluster.owner if cluster.has_worker(now) else None,
        "counts": {status: current.counts[status] for status in Status},
    }
