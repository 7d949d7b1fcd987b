"""Deletes what is older than `retention`."""

import time

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db import transaction
from django.db.models import Max

from dashboard import models
from dashboard.store import grants


@transaction.atomic
def forget() -> None:
    now = time.time()
    horizon = now - settings.CONFIG.retention
    if last := models.Transition.objects.filter(at__lt=horizon).aggregate(last=Max("seq"))["last"]:
        models.TransitionSequence.objects.update(forgotten=last)
        models.Transition.objects.filter(seq__lte=last).delete()
    receivers = [receiver.name for receiver in settings.CONFIG.notify.receivers]
    owed = models.Notification.objects.filter(receiver__in=receivers, state="owed").values("alert__incident")
    models.Incident.objects.filter(resolved_at__lt=horizon).exclude(id__in=owed).delete()
    models.Silence.objects.filter(expires_at__lt=horizon).delete()
    cooled = now - max(settings.CONFIG.restarts.cooldown, grants.GRANT_SECONDS)
    models.RestartGrant.objects.filter(granted_at__lt=min(horizon, cooled)).delete()
    SessionStore.clear_expired()
