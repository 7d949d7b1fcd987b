"""Turns what each stored alert had sent, or still owed, into notifications."""

from itertools import islice

from django.db import migrations

RETIRED = ("due_at", "error", "failures", "muted")


def fill(apps, _):
    alert, notification = (apps.get_model("dashboard", name) for name in ("Alert", "Notification"))
    rows = alert.objects.select_related("incident").order_by("id").iterator()
    while batch := list(islice(rows, 500)):
        notification.objects.bulk_create(
            notification(alert=row, receiver=row.receiver, message=row.message, **fields)
            for row in batch
            for fields in notifications_of(row)
        )
        for row in batch:
            row.thread = row.key if row.fired_at else ""
            row.hits = [{"names": [row.message["subject"]], **{key: row.message[key] for key in ("labels", "checks")}}]
            if not row.fired_at and (row.muted or row.closed_at):
                row.closed_at = row.closed_at or row.resolved_at
            else:
                row.fired_at = row.fired_at or row.incident.opened_at
        alert.objects.bulk_update(batch, ["thread", "hits", "fired_at", "closed_at"])


def notifications_of(row):
    if row.fired_at:
        yield {"state": "sent", "owed_at": row.fired_at, "sent_at": row.fired_at}
        if row.closed_at:
            yield {"state": "sent", "owed_at": row.closed_at, "sent_at": row.closed_at, "resolved_at": row.resolved_at}
    elif not (row.muted or row.closed_at):
        yield {"state": "owed", "owed_at": row.incident.opened_at, "attempts": row.failures, "error": row.error}


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0006_outbox")]
    operations = [
        migrations.RunPython(fill, migrations.RunPython.noop),
        # The columns stay, so that a worker of the release before runs on until it is replaced.
        migrations.SeparateDatabaseAndState(
            state_operations=[migrations.RemoveField("alert", name) for name in RETIRED]
        ),
    ]
