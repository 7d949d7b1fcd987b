"""Drains the outbox, in order. A notification is marked after it was sent, so a crash repeats it and never loses it."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db import close_old_connections, transaction
from django.db.models import F

from dashboard.config import Receiver
from dashboard.keeper.notify import notices
from dashboard.keeper.notify.channel import Channel, Parcel, channel_to
from dashboard.keeper.notify.transport import Undelivered, request
from dashboard.models import Alert, Notification
from dashboard.store import outbox, schema
from dashboard.store.timeline import add_event
from dashboard.store.writability import writability
from probes.errors import UsageError

log = logging.getLogger(__name__)
State = Notification.State
REPEAT = 60
LONGEST_BACKOFF = 300
FIRST_BACKOFF = {State.OWED: 1, State.REFUSED: 30}
SUSPECT_AFTER = 8  # attempts that were answered 500, after which the message itself may be what breaks the receiver
_OTHERS_IN_VIEW = 7  # notifications, among which one is sought to try in place of a suspect


class Notifier:
    _channel: Channel[Any]

    def __init__(self, name: str, is_keeper: Callable[[], bool] = lambda: True) -> None:
        self._name, self._is_keeper = name, is_keeper
        self._settings: object = None
        self._repeated_at = 0.0

    def deliver_due(self) -> None:
        receiver = next((each for each in settings.CONFIG.notify.receivers if each.name == self._name), None)
        if not receiver:
            return
        # Whatever made it fail may have been mended with this start, or this change.
        if (current := (receiver, _secrets_of(receiver))) != self._settings:
            outbox.owe_again(self._name)
            self._settings, self._channel, self._repeated_at = current, channel_to(receiver), time.time()
        notices.review(self._name, time.time())
        while self._is_keeper() and (owed := self._owed()) and owed[0].due_at <= time.time():
            schema.refuse_newer()
            if not self._deliver_first(owed):
                return
        if time.time() - self._repeated_at >= REPEAT and not self._owed():
            self._repeat()

    def _owed(self) -> list[Notification]:
        owed = outbox.queue(self._name, time.time()).select_related("alert")
        return list(owed[: self._channel.most_in_a_parcel + _OTHERS_IN_VIEW])

    def _deliver_first(self, owed: Sequence[Notification]) -> bool:
        """Returns whether it is out of the way."""
        if not (parcel := self._channel.pack(owed, time.time())):
            return False
        if not (failure := self._attempt(parcel)):
            return True
        if owed[0].state == State.REFUSED:
            failure.is_refusal = True
        elif failure.status == 500 and owed[0].attempts >= SUSPECT_AFTER and self._takes_another(parcel, owed):
            if not (failure := self._attempt(parcel)):
                return True
            failure.is_refusal = failure.status == 500
        log.warning("cannot notify %s: %s", self._name, failure)
        state = State.REFUSED if failure.is_refusal else State.OWED
        pause = max(failure.retry_after, min(FIRST_BACKOFF[state] * 2 ** min(owed[0].attempts, 10), LONGEST_BACKOFF))
        self._mark(parcel, state, str(failure), time.time() + pause)
        return failure.is_refusal

    def _takes_another(self, stuck: Parcel, owed: Sequence[Notification]) -> bool:
        alerts = {each.alert_id for each in stuck.notifications}
        others = [each for each in owed if each.alert_id not in alerts and not each.resolved_at]
        other = self._channel.pack(others, time.time()) if others else None
        return bool(other and other.send and not self._attempt(other))

    def _attempt(self, parcel: Parcel) -> Undelivered | None:
        failure = _failure_of(parcel.send) if parcel.send else None
        if not failure:
            self._mark(parcel, State.SENT if parcel.send else State.FOLDED)
        return failure

    @transaction.atomic
    def _mark(self, parcel: Parcel, state: State, error: str = "", due_at: float = 0) -> None:
        sent_at = time.time() if state in (State.SENT, State.FOLDED) else None
        Notification.objects.filter(id__in=[each.id for each in parcel.notifications]).update(
            state=state, attempts=F("attempts") + 1, error=error, due_at=due_at, sent_at=sent_at
        )
        for each in parcel.notifications:
            if not each.alert.incident_id:
                continue
            what = f"it is {'resolved' if each.resolved_at else each.alert.severity}"
            if each.alert.key.startswith(outbox.NOTICE_PREFIX):
                what = f"{each.message['at_fault']} {'no longer ' if each.resolved_at else ''}refuses its page"
            if state == State.SENT:
                add_event(each.alert.incident_id, "page", f"{self._name} was told that {what}.")
            elif state == State.FOLDED and parcel.thread:
                add_event(
                    each.alert.incident_id, "page", f"{self._name} had just been told that this fault is spreading."
                )
            elif state == State.REFUSED != each.state:
                add_event(each.alert.incident_id, "page", f"{self._name} was not told that {what}: {error}.")
        if parcel.thread and sent_at:
            Alert.objects.filter(id__in=[each.alert_id for each in parcel.notifications]).update(thread=parcel.thread)

    def _repeat(self) -> None:
        self._repeated_at = time.time()
        failure = _failure_of(lambda: self._channel.repeat(time.time()))
        error, firing = str(failure or ""), Alert.objects.filter(outbox.OPEN, receiver=self._name)
        if stale := list(Notification.objects.filter(alert__in=firing, state=State.SENT).exclude(error=error)):
            Notification.objects.filter(id__in=[each.id for each in stale]).update(error=error)


def _secrets_of(receiver: Receiver) -> list[str]:
    """One in a file is corrected with no change to the configuration."""
    with suppress(UsageError):
        return [secret.reveal() for secret in receiver.secrets()]
    return []


def _failure_of(send: Callable[[], None]) -> Undelivered | None:
    close_old_connections()  # or receivers that hang would use up PostgreSQL's pool
    try:
        send()
    except Undelivered as failure:
        return failure
    except UsageError as error:  # a secret that cannot be read
        return Undelivered(str(error))
    return None


def send_heartbeat() -> None:
    address = settings.CONFIG.notify.heartbeat
    if address and not writability.fault and (failure := _failure_of(lambda: request("GET", address.reveal()))):
        log.warning("cannot send the heartbeat: %s", failure)
