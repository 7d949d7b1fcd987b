import time
from collections import Counter
from dataclasses import replace
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.models import Transition
from dashboard.store import activity
from dashboard.store.mirror import mirror
from dashboard.web.pages.strips import strips
from dashboard.web.pages.tenant import tenant_view
from probes.model import STATUS_RANK, Status, Subject

KINDS = {
    "controller": "Controllers",
    "webhook": "Webhooks",
    "apiservice": "APIServices",
    "workload": "Workloads",
    "crd": "CRDs",
}


def page(request: Any, name: str) -> HttpResponse:
    fleet = mirror.refresh()
    if not (cluster := fleet.clusters.get(name)):
        transitions = Transition.objects.filter(subject=name).order_by("-seq")[:15]
        return render(request, "gone.html", {"key": name, "is_cluster": True, "transitions": transitions}, status=404)
    now, given = time.time(), request.GET
    whole = cluster.as_of(now)
    words, is_in_scope = given.get("q", "").lower().split(), request.team.cluster in ("", name)
    matching = [
        subject
        for subject in whole.subjects.values()
        if subject.kind != "cluster"
        and request.team.holds(subject)
        and given.get("kind", "") in ("", subject.kind)
        and all(word in _searchable(subject) for word in words)
    ]
    counts = Counter(subject.status for subject in matching)
    found = [subject for subject in matching if given.get("status", "") in ("", subject.status)]
    order = list(KINDS)
    found.sort(
        key=lambda subject: (STATUS_RANK[subject.last_known or subject.status], order.index(subject.kind), subject.id)
    )
    shown = Paginator(found, 100).get_page(given.get("page"))
    history = strips(shown, Q(cluster=name), now)
    shows_tenant = is_in_scope and request.team.namespace
    context = {
        "cluster": cluster,
        "own": whole.subjects.get(name),
        "is_in_scope": is_in_scope,
        "objects": tenant_view(fleet, replace(request.team, cluster=name), now) if shows_tenant else None,
        "counts": [(status, counts[status]) for status in Status if counts[status]],
        "page": shown,
        "rows": [(subject, history[subject.id]) for subject in activity.refreshed(list(shown))],
        "has_controllers": any(subject.kind == "controller" for subject in whole.subjects.values()),
        "kinds": KINDS.items(),
        "statuses": list(Status),
    }
    return render(request, "cluster.html", context)


def _searchable(subject: Subject) -> str:
    labels = (f"{key}={value}" for key, value in subject.labels.items())
    checks = (finding.check for finding in subject.findings)
    name = "/".join(filter(None, [subject.kind, subject.namespace, subject.name]))
    return " ".join([name, subject.image or "", subject.summary, *labels, *checks]).lower()
