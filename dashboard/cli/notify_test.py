"""`kubevitals notify-test`: fires and resolves a harmless alert at each receiver."""

import time
from pathlib import Path

from dashboard.config import Receiver, load_config
from dashboard.keeper.notify import people, senders
from dashboard.keeper.notify.wording import text_of
from dashboard.store.message import Message
from probes.errors import UsageError
from probes.text import iso

_PAST_GROUP_WAIT = 60  # seconds; Alertmanager holds a new alert back for 30 by default


def run(config: Path | None) -> int:
    settings, now = load_config(config), time.time()
    if not settings.notify.receivers:
        raise UsageError("no receivers are configured; add them under notify.receivers, and pass --config")
    text = "This is a test of kubevitals' notifications. Nothing is wrong."
    message = Message(
        key=f"test-{now:.0f}",
        incident="test",
        cluster="test",
        severity="warning",
        subject="test",
        subjects=["test"],
        labels={},
        check="notify-test",
        checks=[],
        summary=text,
        cause=text,
        at_fault="",
        restart="unknown",
        restart_reason="",
        remedy="",
        url=settings.web.url or "http://localhost:8000",
        opened_at=iso(now),
    )
    failures = 0
    for receiver in settings.notify.receivers:
        try:
            _fire_and_resolve(receiver, message)
            print(f"✔ {receiver.name}")
        except (senders.Undelivered, UsageError) as failure:
            failures += 1
            print(f"✖ {receiver.name}: {failure}")
    return int(failures > 0)


def _fire_and_resolve(receiver: Receiver, message: Message) -> None:
    if receiver.alertmanager:  # one message does both: it fires until its end
        ends_at = time.time() + _PAST_GROUP_WAIT
        senders.to_alertmanager(receiver, [senders.as_alert(message, ends_at, senders.identity(message))])
    elif receiver.apprise:
        people.tell(receiver.apprise.reveal(), text_of([message]), message["key"])
        people.tell(receiver.apprise.reveal(), text_of([message], "resolved"), message["key"])
    else:
        senders.to_webhook(receiver, message, "firing", None)
        senders.to_webhook(receiver, message, "resolved", time.time())
