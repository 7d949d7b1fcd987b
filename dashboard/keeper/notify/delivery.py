"""Drains the outbox. An alert is marked only after it was sent, so a crash repeats it and never loses it."""

import logging
import time
from collections.abc import Callable

from django.conf import settings
from django.db import transaction
from django.db.models import F

from dashboard.config import Receiver
from dashboard.keeper.notify import senders
from dashboard.models import Alert
from dashboard.store import outbox, silences
from dashboard.store.incidents import add_event
from probes.config.fields import Secret

log = logging.getLogger(__name__)
REPEAT = 60  # Alertmanager keeps no alerts across a restart, so it is told again
REPEAT_RESOLVED_FOR = 300
LONGEST_BACKOFF = 300
SILENCE_RECHECK = 5


class Notifier:
    def __init__(self, receiver: Receiver, clock: Callable[[], float] = time.time) -> None:
        self._receiver, self._clock = receiver, clock
        self._paused_until = 0.0

    def deliver_due(self) -> None:
        due = Alert.objects.filter(receiver=self._receiver.name, due_at__lte=self._clock())
        new_before_repeats = due.order_by(F("fired_at").asc(nulls_first=True), "id")
        for key in list(new_before_repeats.values_list("pk", flat=True)[:100]):
            if self._clock() >= self._paused_until:
                self._deliver(Alert.objects.get(pk=key))

    def _deliver(self, alert: Alert) -> None:
        now, repeats = self._clock(), bool(self._receiver.alertmanager)
        over = alert.resolved_at is not None and now >= alert.resolved_at + settings.CONFIG.notify.resolve_after
        # What began and ended under a silence stays unsaid, even if the silence is lifted a moment later.
        if not alert.fired_at and (silences.mutes(alert.message, now) or (alert.muted and alert.resolved_at)):
            self._note(alert, closed=over, wait=SILENCE_RECHECK)
        elif not alert.fired_at or over or repeats:
            ending = bool(alert.fired_at and over)
            if not alert.labels:  # labels identify an alert, so they stay as first sent
                alert.labels = senders.identity(alert.message)
                alert.save(update_fields=["labels"])
            try:
                senders.send(self._receiver, alert.message, alert.resolved_at if ending else None, alert.labels)
            except senders.Undelivered as failure:
                self._note_failure(alert, failure)
            else:
                self._note(alert, fired=True, closed=ending)
        else:
            self._note(alert)

    def _note_failure(self, alert: Alert, failure: senders.Undelivered) -> None:
        log.warning("cannot notify %s: %s", alert.receiver, failure)
        self._paused_until = self._clock() + failure.retry_after
        pause = max(failure.retry_after, min(2 ** min(alert.failures, 10), LONGEST_BACKOFF))
        Alert.objects.filter(pk=alert.pk).update(
            failures=alert.failures + 1, error=str(failure), due_at=self._clock() + pause
        )

    @transaction.atomic
    def _note(self, sent: Alert, fired: bool = False, closed: bool = False, wait: float | None = None) -> None:
        # The incident may have ended, or come back, while we were sending.
        alert, now = Alert.objects.select_for_update().get(pk=sent.pk), self._clock()
        if (fired and not alert.fired_at) or (fired and closed and not alert.closed_at):
            add_event(
                alert.incident_id,
                "page",
                f"{alert.receiver} was told that it is {'over' if closed else alert.severity}.",
            )
        elif wait and not alert.muted:
            add_event(alert.incident_id, "silence", f"A silence holds back the page to {alert.receiver}.")
        alert.failures, alert.error, alert.muted = 0, "", bool(wait)
        alert.fired_at = alert.fired_at or (now if fired else None)
        if closed and alert.resolved_at is None:
            alert.key = alert.message["key"] = outbox.new_key(alert.incident_id)
            alert.fired_at, alert.labels, alert.due_at = None, {}, now
        else:
            alert.closed_at = alert.closed_at or (now if closed else None)
            alert.due_at = now + wait if wait and not closed else self._next_due(alert, now)
        alert.save()

    def _next_due(self, alert: Alert, now: float) -> float | None:
        repeat = now + REPEAT if self._receiver.alertmanager and alert.fired_at else None
        if alert.closed_at:
            return repeat if now < alert.closed_at + REPEAT_RESOLVED_FOR else None
        end = alert.resolved_at + settings.CONFIG.notify.resolve_after if alert.resolved_at else None
        return min(filter(None, [repeat, end]), default=None)


def send_heartbeat(address: Secret) -> None:
    try:
        senders.request("GET", address.reveal())
    except senders.Undelivered as failure:
        log.warning("cannot send the heartbeat: %s", failure)
