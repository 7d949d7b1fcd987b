import time

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from dashboard.models import Cluster, Transition
from dashboard.store import feed
from probes.model import Status

PAGE = 100
_WORKERS_AHEAD = 60  # seconds by which a worker's clock may run ahead of this process's
PERIODS = {"1h": 3600, "6h": 6 * 3600, "24h": 86400, "7d": 7 * 86400}


class Filters(forms.Form):
    cluster = forms.CharField(required=False)
    q = forms.CharField(required=False)
    status = forms.ChoiceField(required=False, choices=[(status, status) for status in Status])
    period = forms.ChoiceField(required=False, choices=[(period, period) for period in PERIODS])
    until = forms.DateTimeField(required=False)
    before = forms.IntegerField(required=False, min_value=0, max_value=2**62)


def page(request: HttpRequest) -> HttpResponse:
    filters = Filters(request.GET)
    filters.is_valid()
    given = filters.cleaned_data
    rows = Transition.objects.filter(*feed.conditions(given.get("cluster", ""), "", given.get("status")))
    until = given["until"].timestamp() if given.get("until") else time.time() + _WORKERS_AHEAD
    rows = rows.filter(at__lte=until, subject__icontains=given.get("q", ""), seq__lt=given.get("before") or 2**62)
    if given.get("period"):
        rows = rows.filter(at__gt=until - PERIODS[given["period"]])
    found = list(rows.order_by("-seq")[: PAGE + 1])
    context = {
        "transitions": found[:PAGE],
        "older": found[PAGE - 1].seq if len(found) > PAGE else None,
        "errors": filters.errors,
        "clusters": Cluster.objects.order_by("name").values_list("name", flat=True),
        "statuses": list(Status),
        "periods": PERIODS,
    }
    return render(request, "history.html", context)
