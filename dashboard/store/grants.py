"""Grants a restart to one container run, sparingly, and notes what came of it."""

from django.conf import settings

from dashboard import models
from dashboard.models import RestartGrant
from dashboard.store.timeline import add_event
from probes.model import Restart, Status, Subject

GRANT_SECONDS = 60
Outcome = RestartGrant.Outcome


def review(cluster: str, subjects: dict[str, Subject], now: float) -> None:
    for grant in RestartGrant.objects.filter(cluster=cluster, outcome__in=[Outcome.ASKED, Outcome.RESTARTED]):
        if (outcome := _outcome(grant, subjects.get(grant.subject), now)) != grant.outcome:
            RestartGrant.objects.filter(pk=grant.pk).update(outcome=outcome)
    candidates = [s for s in subjects.values() if s.needs_restart]
    rules = settings.CONFIG.restarts
    # So many at once points at a common cause, or at a mistake of ours.
    if (
        candidates
        and rules.enabled
        and models.Subject.objects.filter(restart_helps=True).count() <= rules.most_controllers
    ):
        for subject in candidates:
            if not RestartGrant.objects.filter(
                subject=subject.id, granted_at__gt=now - max(rules.cooldown, GRANT_SECONDS)
            ).exists():
                _grant(subject, now)


def _grant(subject: Subject, now: float) -> None:
    broken = {finding.container for finding in subject.findings if finding.counts and finding.restart == Restart.HELPS}
    if pod := next((pod for pod in subject.pods if pod.container in broken), None):
        RestartGrant.objects.create(
            subject=subject.id,
            cluster=subject.cluster,
            namespace=subject.namespace or "",
            pod=pod.name,
            container=pod.container,
            reason=subject.summary,
            granted_at=now,
            expires_at=now + GRANT_SECONDS,
        )
        for incident in models.Incident.objects.filter(cluster=subject.cluster, resolved_at=None):
            if subject.id in incident.subjects:
                text = f"A restart of {pod.name} is allowed, if it has the liveness sidecar."
                add_event(incident.id, "restart-granted", text, subject=subject.id)


def _outcome(grant: RestartGrant, subject: Subject | None, now: float) -> str:
    if subject is None:
        return Outcome.WITHDRAWN
    if subject.status == Status.UNKNOWN:
        return grant.outcome
    if any(pod.container == grant.container for pod in subject.pods):
        if any(pod.container == grant.container and not pod.running for pod in subject.pods):
            return Outcome.RESTARTED  # the kubelet's back-off may outlast the grant
        if now > grant.expires_at:
            return Outcome.NOT_TAKEN
        return Outcome.ASKED if subject.needs_restart else Outcome.WITHDRAWN
    troubles = [finding for finding in subject.findings if finding.counts]
    if any(finding.container not in ("", grant.container) for finding in troubles):
        return Outcome.NOT_CURED
    in_doubt = any(finding.counts or finding.pending for finding in subject.findings)
    return Outcome.CURED if subject.status == Status.HEALTHY and not in_doubt else Outcome.RESTARTED
