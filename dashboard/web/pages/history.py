from typing import Any

from django import forms
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.models import Cluster, Transition
from dashboard.store.mirror import mirror
from dashboard.store.search import Search
from dashboard.web.pages.periods import PERIODS, PeriodFilters
from probes.model import Status

PAGE = 100


class Filters(PeriodFilters):
    status = forms.ChoiceField(required=False, choices=[(status, status) for status in Status])
    before = forms.IntegerField(required=False, min_value=0, max_value=2**62)


def page(request: Any) -> HttpResponse:
    filters, clusters = Filters(request.GET), mirror.refresh().within(request.team).clusters
    given, (since, until) = filters.given, filters.bounds
    wanted = {"after": given.get("status"), "at__gt": since, "at__lte": until, "seq__lt": given.get("before")}
    rows = Transition.objects.filter(request.team.condition(clusters), **{k: v for k, v in wanted.items() if v})
    if text := given.get("q", ""):
        rows = rows.filter(Q(subject__icontains=text) | Q(summary__icontains=text))
    found = list(rows.order_by("-seq")[: PAGE + 1])
    context = {
        "transitions": found[:PAGE],
        "older": found[PAGE - 1].seq if len(found) > PAGE else None,
        "incidents": Search(text, since=since, until=until, scope=request.team).run(clusters, 5) if text else [],
        "errors": filters.errors,
        "clusters": Cluster.objects.order_by("name").values_list("name", flat=True),
        "statuses": list(Status),
        "periods": PERIODS,
    }
    return render(request, "history.html", context)
