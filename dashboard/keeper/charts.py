"""Copies the charts' samples from Redis, which holds half an hour, to the incidents that they belong to."""

import time
from collections import defaultdict
from collections.abc import Sequence

from django.conf import settings
from django.db.models import Q

from dashboard.models import Chart, Incident
from dashboard.store import activity
from probes.model import SubjectId

AFTERMATH = 12  # intervals for which a resolved incident's charts go on
MOST_INCIDENTS, MOST_CONTROLLERS, MOST_POINTS = 200, 3, 400


def keep_charts() -> None:
    for cluster, charts in _wanted().items():
        samples = activity.recent(cluster, {controller.local_name for _, controller in charts})
        for incident, controller in charts:
            if own := samples[controller.local_name]:
                _extend(incident, controller, own)


def _wanted() -> dict[str, list[tuple[str, SubjectId]]]:
    """By cluster: each an incident's ID, and one of its controllers."""
    current = Q(resolved_at=None) | Q(resolved_at__gt=time.time() - AFTERMATH * settings.CONFIG.interval)
    incidents = Incident.objects.filter(current).order_by("-opened_at").values_list("id", "subjects")
    wanted = defaultdict(list)
    for key, subjects in incidents[:MOST_INCIDENTS]:
        controllers = [subject for subject in map(SubjectId.parse, subjects) if subject.kind == "controller"]
        for controller in controllers[:MOST_CONTROLLERS]:
            wanted[controller.cluster].append((key, controller))
    return wanted


def _extend(incident: str, controller: SubjectId, samples: Sequence[activity.Point]) -> None:
    chart, _ = Chart.objects.get_or_create(incident_id=incident, subject=str(controller), defaults={"points": []})
    points = chart.points + [point for point in samples if not chart.points or point[0] > chart.points[-1][0]]
    chart.points = points[::2] if len(points) > MOST_POINTS else points
    chart.save(update_fields=["points"])
