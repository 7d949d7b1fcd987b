"""Decides who is paged for an incident, and when that is worth doing again."""

from collections.abc import Mapping, Sequence

import msgspec
from django.conf import settings
from django.db.models import Q
from msgspec import Struct, structs

from dashboard.config import Route
from dashboard.models import Alert
from dashboard.store import hits, outbox
from dashboard.store.message import Message, message_of
from probes.checks import CHECKS, role_of
from probes.model import Incident, Restart, Role, Seat, Subject

MOST_PAGES = 5  # of one severity, for one incident and receiver


class Told(Struct, frozen=True):
    """What a page gave a person to do."""

    root: str
    restart: str
    checks: tuple[str, ...]
    cause: tuple[str, ...]  # this follows the incident
    effects: tuple[str, ...] = ()  # and so do the checks that its fault has brought about


def announce(incident: Incident, cluster: Mapping[str, Subject], now: float, rollout: str) -> None:
    notify, subjects = settings.CONFIG.notify, [cluster[key] for key in incident.subjects if key in cluster]
    if not notify.receivers:
        return
    message = message_of(incident, subjects)
    if rollout:
        message["rollout"] = rollout
    checks = {incident.root.check, *(f.check for subject in subjects for f in subject.findings if f.counts)}
    effects = {f.check for subject in subjects for f in subject.findings if f.counts and f.caused_by}
    told = Told(incident.root.id, incident.restart, tuple(sorted(checks)), incident.cause, tuple(sorted(effects)))
    for receiver in notify.receivers:
        routes = [
            route for route in notify.routes or [Route(receiver=receiver.name)] if route.receiver == receiver.name
        ]
        routed = [subject for subject in subjects if any(_takes(route, message, subject) for route in routes)]
        reach = [hits.hit_of(subject, cluster, incident.root.check) for subject in routed]
        for alert in (alerts := _alerts_of(incident, receiver.name, now)):
            _follow(alert, incident, message, told, reach, now)
        if routed and _needs_a_page(incident, receiver.name, [alert for alert in alerts if not alert.closed_at]):
            outbox.begin(receiver.name, message, now, hits=reach, told=msgspec.to_builtins(told))


def resolve(incident: str, now: float) -> None:
    for alert in outbox.open_alerts(incident=incident):
        outbox.end(alert, now)


def _takes(route: Route, message: Message, subject: Subject) -> bool:
    return (
        message["severity"] in route.severities
        and (not route.checks or bool(set(route.checks) & set(message["checks"])))
        and route.covers(subject.cluster, subject.home, subject.labels)
    )


def _alerts_of(incident: Incident, receiver: str, now: float) -> list[Alert]:
    """Its own, and those of an incident that has just ended and goes on in this one."""
    for alert in outbox.open_alerts(outbox.has_stayed_away(now), receiver=receiver, incident__cluster=incident.cluster):
        outbox.close(alert, now)
    ended = outbox.ENDING & Q(incident__cluster=incident.cluster, incident__resolved_at__isnull=False)
    alerts = outbox.open_alerts(Q(incident=incident.id) | ended, receiver=receiver)
    own = [alert for alert in alerts if alert.incident_id == incident.id]
    was_merged = any(alert.fired_at for alert in own)
    for alert in (alert for alert in alerts if alert.incident_id != incident.id):
        if set(alert.message["subjects"]) & set(incident.subjects):
            if was_merged or _has_come_back(_told_by(alert), incident):
                own.append(alert)
            else:
                outbox.close(alert, now)
    return sorted(own, key=lambda alert: alert.pk)


def _has_come_back(told: Told, incident: Incident) -> bool:
    is_same_fault = incident.root.check in told.checks or not set(told.cause).isdisjoint(incident.root.shares)
    return is_same_fault and not set(told.cause).isdisjoint(incident.cause) and not _is_new_verdict(told, incident)


def _follow(alert: Alert, incident: Incident, message: Message, told: Told, reach: list[hits.Hit], now: float) -> None:
    if alert.severity == "critical" and incident.severity != "critical":
        outbox.end(alert, now)
        return
    alert.incident_id, alert.resolved_at = incident.id, None
    alert.message, alert.hits = {**message, "key": alert.key, "severity": alert.severity}, reach or alert.hits
    if alert.fired_at:
        paged = _told_by(alert)
        # One symptom may give way to another before their cause is known, which is then no second cause.
        root = paged.root if any(map(_names_a_cause, (*paged.checks, incident.root.check))) else told.root
        effects = tuple(sorted({*paged.effects, *told.effects}))
        told = structs.replace(paged, root=root, cause=told.cause, effects=effects)
    alert.told = msgspec.to_builtins(told)
    alert.save(update_fields=["incident", "resolved_at", "message", "hits", "told"])
    outbox.fire(alert, hits.in_force(now), now)


def _needs_a_page(incident: Incident, receiver: str, alerts: Sequence[Alert]) -> bool:
    if alike := [alert for alert in alerts if alert.severity == incident.severity]:
        return len(alike) < MOST_PAGES and _is_news(_told_by(alike[-1]), incident)
    if incident.severity == "critical":
        return True
    # What is left of a critical incident is no news, unless its page did not cover it.
    pages = Alert.objects.filter(~outbox.NOTICE, incident=incident.id, receiver=receiver)
    graver = pages.filter(severity="critical").exclude(fired_at=None)
    return not any(_covers(told, incident) for told in map(_told_by, graver))


def _covers(told: Told, incident: Incident) -> bool:
    """An effect may begin to count only as its cause ends, as `restarting` does when a crash loop slows down."""
    root, paged = incident.root, (CHECKS[each] for each in told.checks if each in CHECKS)
    began_in_it = incident.opened_at <= root.since <= (incident.critical_at or 0)
    is_its_effect = began_in_it and any(root.check in each.explains for each in paged)
    return is_its_effect or root.check in (*told.checks, *told.effects)


def _is_news(told: Told, incident: Incident) -> bool:
    """While somebody mends it, its causes and verdicts come and go."""
    if incident.unwinding_since or any(step.done for step in incident.plan):
        return False
    is_replaced = told.root not in incident.findings and incident.root.check not in told.checks
    is_another_cause = is_replaced and _names_a_cause(incident.root.check)
    has_same_cure = told.restart == Restart.HELPS and incident.root.seat == Seat.CONTAINER
    return _is_new_verdict(told, incident) or (is_another_cause and not has_same_cure)


def _names_a_cause(check: str) -> bool:
    return role_of(check) in (Role.CAUSE, Role.CYCLE)


def _is_new_verdict(told: Told, incident: Incident) -> bool:
    if told.restart == Restart.HELPS:  # that the kubelet has since restarted it takes nothing back
        may_be_restarting = incident.root.seat == Seat.CRASH or incident.root.caused_by  # a cause that is pending
        return incident.restart in (Restart.HARMS, Restart.USELESS) and not may_be_restarting
    if told.restart == Restart.UNKNOWN:  # then a restart is what people try
        return incident.restart in (Restart.HELPS, Restart.HARMS)
    return incident.restart == Restart.HELPS


def _told_by(alert: Alert) -> Told:
    return msgspec.convert(alert.told, Told)
