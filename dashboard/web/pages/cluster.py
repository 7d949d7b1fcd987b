import time
from dataclasses import replace
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.models import Transition
from dashboard.store.mirror import mirror
from dashboard.web.pages.strips import strips
from probes.model import STATUS_RANK, Status, Subject

KINDS = {
    "controller": "Controllers",
    "webhook": "Webhooks",
    "apiservice": "APIServices",
    "workload": "Workloads",
    "crd": "CRDs",
}


def page(request: Any, name: str) -> HttpResponse:
    if not (cluster := mirror.refresh().clusters.get(name)):
        transitions = Transition.objects.filter(subject=name).order_by("-seq")[:15]
        return render(request, "gone.html", {"key": name, "is_cluster": True, "transitions": transitions}, status=404)
    now, given = time.time(), request.GET
    whole = cluster.as_of(now)
    current, words = whole.within(replace(request.team, cluster="")), given.get("q", "").lower().split()
    subjects = [subject for subject in current.subjects.values() if subject.kind != "cluster"]
    found = [
        subject
        for subject in subjects
        if given.get("kind", "") in ("", subject.kind)
        and given.get("status", "") in ("", subject.status)
        and all(word in _searchable(subject) for word in words)
    ]
    order = list(KINDS)
    found.sort(
        key=lambda subject: (STATUS_RANK[subject.last_known or subject.status], order.index(subject.kind), subject.id)
    )
    shown = Paginator(found, 100).get_page(given.get("page"))
    history = strips(shown, Q(cluster=name), now)
    context = {
        "cluster": cluster,
        "own": current.subjects.get(name),
        "counts": current.tally,
        "page": shown,
        "rows": [(subject, history[subject.id]) for subject in shown],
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
