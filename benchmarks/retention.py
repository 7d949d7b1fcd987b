"""Retention deletes 750,000 rows from SQLite, while another writer goes on."""

import os
import threading
import time
from tempfile import TemporaryDirectory

from benchmarks.measure import finish, target
from dashboard.cli import migrate

TRANSITIONS, INCIDENTS = 600_000, 15_000  # each incident has an index row and eight events

with TemporaryDirectory() as folder:
    os.environ["REDIS_URL"] = f"unix://{folder}/none"
    migrate.run(data_dir=folder)
    from django.db import transaction

    from dashboard import models
    from dashboard.keeper.retention import forget

    with transaction.atomic():
        old = {"cluster": "prod", "after": "failing", "at": 1, "summary": "Its caches have not synced."}
        models.Transition.objects.bulk_create(
            (
                models.Transition(seq=n + 1, subject=f"prod/controller/ops/c-{n % 5000}", **old)
                for n in range(TRANSITIONS)
            ),
            500,
        )
        keys, times = [f"{n:012x}" for n in range(INCIDENTS)], {"opened_at": 1, "resolved_at": 2}
        root = {"summary": "It is stuck. " * 100}
        models.Incident.objects.bulk_create((models.Incident(id=k, root=root, subjects=[], **times) for k in keys), 500)
        models.IncidentIndex.objects.bulk_create((models.IncidentIndex(incident_id=k, **times) for k in keys), 500)
        events = (models.Event(incident_id=key, at=1, text="It is stuck.") for key in keys for _ in range(8))
        models.Event.objects.bulk_create(events, 500)

    deleting, waits, began = threading.Thread(target=forget), [], time.monotonic()
    deleting.start()
    while deleting.is_alive():
        asked_at = time.monotonic()
        with transaction.atomic():
            models.Keeper.objects.update(renewed_at=time.time())
        waits.append(time.monotonic() - asked_at)
        time.sleep(0.02)
    print(f"It took {time.monotonic() - began:.0f} s, beside {len(waits)} writes.")
    target("Rows left", models.Transition.objects.count() + models.Event.objects.count(), most=0)
    target("Longest wait of a write", max(waits), " s", most=0.5)
finish()
