"""Notes what each receiver is owed, in the transaction that records the incident."""

import time
from collections.abc import Sequence
from urllib.parse import quote

from django.conf import settings
from django.db.models import Q

from dashboard.config import Route
from dashboard.models import Alert, Incident
from dashboard.notify.message import Message
from probes.model import Subject
from probes.text import iso


def announce(incident: Incident, subjects: Sequence[Subject]) -> None:
    """Pages once for an incident, and once more if it turns critical. Other changes only update the text."""
    notify, message = settings.CONFIG.notify, _message(incident, subjects)
    routed = {route.receiver for route in notify.routes if _matches(route, message, subjects)}
    for receiver in routed if notify.routes else [receiver.name for receiver in notify.receivers]:
        live = Alert.objects.select_for_update().filter(receiver=receiver, closed_at=None)
        alerts = [
            alert
            for alert in live.filter(
                Q(incident=incident) | Q(resolved_at__isnull=False, incident__cluster=incident.cluster)
            )
            # One that came back before its end was announced goes on as the same alert.
            if alert.incident_id == incident.id or set(alert.message["subjects"]) & set(incident.subjects)
        ]
        for alert in alerts:
            alert.incident, alert.resolved_at = incident, None
            alert.message = {**message, "key": alert.key, "severity": alert.severity}
            alert.due_at = alert.due_at if alert.failures else time.time()
            alert.save()
        if not any(alert.severity in (incident.severity, "critical") for alert in alerts):
            key = f"{incident.id}-{incident.severity}"
            fields = {"incident": incident, "severity": incident.severity, "message": {**message, "key": key}}
            Alert.objects.create(key=key, receiver=receiver, due_at=time.time(), **fields)


def resolve(incident: Incident) -> None:
    alerts = Alert.objects.filter(incident=incident)
    alerts.update(resolved_at=incident.resolved_at)
    alerts.filter(failures=0).update(due_at=time.time())


def _matches(route: Route, message: Message, subjects: Sequence[Subject]) -> bool:
    return (
        message["severity"] in route.severities
        and (not route.checks or bool(set(route.checks) & set(message["checks"])))
        and any(route.covers(s.cluster, s.namespace or s.served_from or "", s.labels) for s in subjects)
    )


def _message(incident: Incident, subjects: Sequence[Subject]) -> Message:
    root = next((subject for subject in subjects if subject.id == incident.root_subject), None)
    gravest = {f.check for s in subjects for f in s.findings if f.counts and f.severity == incident.severity}
    return Message(
        key="",
        incident=incident.id,
        cluster=incident.cluster,
        severity=incident.severity,
        subject=incident.root_subject,
        subjects=incident.subjects,
        labels=root.labels if root else {},
        check=incident.root["check"],
        checks=sorted(gravest | {incident.root["check"]}),
        summary=root.summary if root else incident.root["summary"],
        cause=incident.root["summary"],
        restart=incident.restart,
        restart_reason=root.restart_reason if root else "",
        remedy=incident.root["remedy"],
        url=f"{settings.PUBLIC_URL}/subjects/{quote(incident.root_subject)}",
        opened_at=iso(incident.opened_at),
    )
