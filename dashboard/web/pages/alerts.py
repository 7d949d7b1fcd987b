"""Silences, deliveries and the restarts that were asked for."""

import time
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from pydantic import ValidationError

from dashboard import models
from dashboard.store import silences
from dashboard.store.mirror import mirror
from dashboard.web.filters import scoped
from probes.catalogue import all_checks
from probes.config.fields import parse_duration


def page(request: Any) -> HttpResponse:
    problem = ""
    if request.method == "POST" and not (problem := _add_silence(request)):
        return redirect(scoped("/alerts"))
    fleet = mirror.refresh()
    subjects, team = list(fleet.subjects(time.time())), fleet.within(request.team)
    theirs = models.IncidentIndex.objects.filter(request.team.condition(team.clusters))
    alerts = models.Alert.objects.filter(incident__index__in=theirs) if request.team else models.Alert.objects.all()
    grants = models.RestartGrant.objects.order_by("-granted_at")[:500]
    in_force = models.Silence.objects.filter(expires_at__gt=time.time()).order_by("expires_at")[:200]
    context = {
        "problem": problem,
        "typed": request.POST or request.GET,
        "checks": sorted({*all_checks(), *settings.CONFIG.custom_checks}),
        "silences": [(row, any(silences.covers(row, s.id, s.labels) for s in subjects)) for row in in_force],
        "receivers": settings.CONFIG.notify.receivers,
        "alerts": alerts.order_by("-failures", "-id")[:50],
        "grants": [grant for grant in grants if not request.team or team.subject(grant.subject, time.time())][:50],
    }
    return render(request, "alerts.html", context, status=400 if problem else 200)


@require_POST
def expire(request: HttpRequest, key: int) -> HttpResponse:
    silences.expire(key)
    return redirect(scoped("/alerts"))


def _add_silence(request: Any) -> str:
    """Returns what is wrong with the form, if anything."""
    typed = request.POST
    pairs = [pair.partition("=") for pair in typed.get("labels", "").replace(",", " ").split()]
    if not all(key and equals for key, equals, _ in pairs):
        return "Write labels as key=value."
    try:
        matcher = {
            "subject": typed.get("subject", ""),
            "check": typed.get("check") or None,
            "labels": {k: v for k, _, v in pairs},
        }
        fields = {"matcher": matcher, "reason": typed.get("reason", ""), "author": typed.get("author", "")}
        new = silences.NewSilence.model_validate(
            {**fields, "expires_at": time.time() + parse_duration(typed.get("duration"))}
        )
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        return ": ".join([*map(str, problem["loc"][-1:]), problem["msg"].removeprefix("Value error, ")])
    except ValueError as error:
        return str(error)
    new.save(request.caller.signing_as(new.author))
    return ""
