import time
from dataclasses import dataclass

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from dashboard import models
from dashboard.store import activity
from dashboard.store.mirror import mirror
from dashboard.web.pages.strips import strips
from probes.judge.causes import Findings, ancestry
from probes.model import Finding, Step, Subject


@dataclass
class Chart:
    title: str
    latest: float
    top: float
    start: float
    points: str


def page(request: HttpRequest, key: str) -> HttpResponse:
    fleet, now = mirror.refresh(), time.time()
    transitions = models.Transition.objects.filter(subject=key).order_by("-seq")[:15]
    if not (subject := fleet.subject(key, now)):
        # A link in yesterday's alert should still tell what happened.
        return render(request, "gone.html", {"key": key, "transitions": transitions}, status=404)
    if subject.kind == "cluster":
        return redirect("cluster", subject.cluster)
    current = fleet.clusters[subject.cluster].as_of(now)
    findings = {finding.id: finding for other in current.subjects.values() for finding in other.findings}
    lead = next((finding for finding in subject.findings if finding.counts), None)
    behind = ancestry(lead, findings) if lead else []
    deadlock = next((finding for finding in behind if finding.cycle), None)
    context = {
        "subject": subject,
        "since": current.since[key],
        "deadlock": deadlock,
        "chain": _chain(lead, findings) if lead and not deadlock else [],
        "steps": deadlock.steps if deadlock else _steps(behind),
        "affects": sorted(
            {f.subject for f in findings.values() if f.counts and lead and lead.id in f.caused_by} - {key}
        ),
        "charts": _charts(subject) if subject.kind == "controller" else [],
        "strip": strips([subject], Q(subject=key), now)[key],
        "transitions": transitions,
        "grants": models.RestartGrant.objects.filter(subject=key).order_by("-granted_at")[:10],
    }
    return render(request, "subject.html", context)


def _chain(symptom: Finding, findings: Findings) -> list[list[Finding]]:
    """From the symptom to the root cause, one layer for each step."""
    layers, seen = [[symptom]], {symptom.id}
    while keys := [key for found in layers[-1] for key in found.caused_by if key in findings and key not in seen]:
        seen.update(keys)
        layers.append([findings[key] for key in dict.fromkeys(keys)])
    return layers if len(layers) > 1 else []


def _steps(behind: list[Finding]) -> list[Step]:
    """The root cause's come first."""
    return list(dict.fromkeys(step for finding in reversed(behind) for step in finding.steps))[:8]


def _charts(controller: Subject) -> list[Chart]:
    points = activity.recent(controller.cluster, f"{controller.namespace}/{controller.name}")
    return [_chart("Queue depth", points, 1), _chart("Reconciles a second", points, 2)] if len(points) > 1 else []


def _chart(title: str, points: list[activity.Point], column: int) -> Chart:
    start, top = points[0][0], max(1, *(point[column] for point in points))
    width = max(1, points[-1][0] - start)
    line = " ".join(f"{300 * (point[0] - start) / width:.1f},{58 - 54 * point[column] / top:.1f}" for point in points)
    return Chart(title, points[-1][column], top, start, line)
