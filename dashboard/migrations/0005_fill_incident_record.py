"""Gives what is already stored a timeline, a search index and a scope, from what its rows still say."""

import json
from datetime import datetime
from itertools import islice
from urllib.parse import quote

from django.db import migrations


def scope_of(key, subject):
    """As store.scope writes it in this release."""
    _, kind, rest = [*key.split("/", 2), "", ""][:3]
    if not kind:
        return "|*|"
    namespace = rest.partition("/")[0] if kind in ("controller", "workload") else subject.get("served_from")
    labels = (f"|{quote(name)}={quote(value)}|" for name, value in subject.get("labels", {}).items())
    return "".join([f"|@{quote(namespace)}|" if namespace else "", *labels])


def fill(apps, _):
    subject, transition, incident, index, event = (
        apps.get_model("dashboard", name) for name in ("Subject", "Transition", "Incident", "IncidentIndex", "Event")
    )
    subjects = {key: json.loads(data) for key, data in subject.objects.values_list("id", "data").iterator()}
    for key in list(transition.objects.values_list("subject", flat=True).distinct()):
        transition.objects.filter(subject=key).update(scope=scope_of(key, subjects.get(key, {})))
    rows = incident.objects.iterator()
    while batch := list(islice(rows, 500)):
        event.objects.bulk_create(event(incident=row, **fields) for row in batch for fields in timeline_of(row))
        index.objects.bulk_create(
            index(
                incident=row,
                cluster=row.cluster,
                opened_at=row.opened_at,
                resolved_at=row.resolved_at,
                checks=f" {row.root['check']} ",
                subjects=f" {' '.join(row.subjects)} ",
                scope="\n".join(scope_of(key, subjects.get(key, {})) for key in row.subjects),
                text=" ".join([row.root["check"], *row.subjects, row.root["summary"]]).lower(),
            )
            for row in batch
        )
    for row in list(incident.objects.filter(resolved_at=None)):
        standing = {"severity": row.severity, "restart": row.restart, "subjects": row.subjects}
        row.told = {
            "began_at": began_at(row),
            "findings": {row.root["id"]: [row.root_subject, row.root["check"]]},
            **standing,
        }
        row.save(update_fields=["told"])


def began_at(row):
    return min(row.opened_at, datetime.fromisoformat(row.root["since"]).timestamp())


def timeline_of(row):
    root = {"subject": row.root_subject, "check_id": row.root["check"], "text": row.root["summary"]}
    yield {"at": began_at(row), "kind": "first-evidence", **root}
    yield {"at": row.opened_at, "kind": "opened", "text": "It opened. An earlier release kept only its last state."}
    yield {"at": row.opened_at, "kind": "finding", "evidence": row.root["evidence"], **root}
    if row.resolved_at:
        yield {"at": row.resolved_at, "kind": "resolved", "text": "It is over."}


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0004_incident_record")]
    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
