"""Notes what each receiver is owed, in the transaction that records the incident."""

import secrets
import time
from collections.abc import Sequence

from django.conf import settings
from django.db.models import Q, QuerySet

from dashboard.config import Route
from dashboard.models import Alert, Incident
from dashboard.store.message import Message
from probes.model import Subject
from probes.text import iso


def announce(incident: Incident, subjects: Sequence[Subject]) -> None:
    """Pages once for an incident, and again whenever it turns critical. Other changes only update the text."""
    notify, message = settings.CONFIG.notify, _message(incident, subjects)
    if incident.severity != "critical":
        _end(Alert.objects.filter(incident=incident, severity="critical"), time.time())
    routed = {route.receiver for route in notify.routes if _matches(route, message, subjects)}
    repeating = {receiver.name for receiver in notify.receivers if receiver.alertmanager}
    for receiver in routed if notify.routes else [receiver.name for receiver in notify.receivers]:
        told = Alert.objects.filter(receiver=receiver)
        carried_on = _carry_on(told, incident, message, repeats=receiver in repeating)
        eased = incident.severity != "critical" and told.filter(incident=incident, severity="critical").exists()
        if incident.severity not in carried_on and not eased:
            key = new_key(incident.id)
            fields = {"incident": incident, "severity": incident.severity, "message": {**message, "key": key}}
            Alert.objects.create(key=key, receiver=receiver, due_at=time.time(), **fields)


def resolve(incident: Incident) -> None:
    _end(Alert.objects.filter(incident=incident), incident.resolved_at)


def new_key(incident: str) -> str:
    return f"{incident}-{secrets.token_hex(3)}"


def _carry_on(told: QuerySet[Alert], incident: Incident, message: Message, repeats: bool) -> set[str]:
    """Updates the incident's alerts, and returns their severities.

    One that came back before its end was announced goes on as the same alert.
    """
    ending = Q(resolved_at__isnull=False, incident__cluster=incident.cluster)
    live = told.select_for_update(of=["self"]).filter(Q(incident=incident) | ending, closed_at=None)
    severities = set()
    for alert in live.filter(severity__in=[incident.severity, "warning"]):
        if alert.incident_id == incident.id or set(alert.message["subjects"]) & set(incident.subjects):
            alert.incident, alert.resolved_at = incident, None
            # An incident's root changes as it unwinds. Its end should name what the page named.
            text = alert.message if alert.fired_at and not repeats else message
            alert.message = {**text, "key": alert.key, "severity": alert.severity, "subjects": message["subjects"]}
            alert.due_at = alert.due_at if alert.failures else time.time()
            alert.save()
            severities.add(alert.severity)
    return severities


def _end(alerts: QuerySet[Alert], at: float | None) -> None:
    alerts.filter(resolved_at=None, failures=0).update(due_at=time.time())
    alerts.filter(resolved_at=None).update(resolved_at=at)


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
        url=f"{settings.PUBLIC_URL}/incidents/{incident.id}",
        opened_at=iso(incident.opened_at),
    )
