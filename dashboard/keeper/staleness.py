"""Records evidence-stale for a cluster on which no worker reports, so that somebody is paged."""

import logging

from django.conf import settings
from django.db import transaction

from dashboard import models
from dashboard.store import ownership, shared_clock
from dashboard.store.recording import Recorder, stored_memory
from probes.checks.diagnoses import evidence_stale
from probes.config import FIRST_LOOK_INTERVALS
from probes.evidence import Evidence
from probes.judge import judge
from probes.judge.ageing import last_seen, rewound

log = logging.getLogger(__name__)


def record_silence(on_duty_since: float, now: float) -> None:
    # After a start, or a database outage, workers get a moment to report before anyone is paged.
    if now - on_duty_since < settings.CONFIG.max_age:
        return
    late = ~shared_clock.recent("evidence_at", settings.CONFIG.max_age)
    late &= ~shared_clock.recent("added_at", FIRST_LOOK_INTERVALS * settings.CONFIG.interval)
    for name in models.Cluster.objects.filter(late, watched=True).values_list("name", flat=True):
        with transaction.atomic():
            if cluster := models.Cluster.objects.select_for_update().filter(late, name=name).first():
                cluster.evidence_at = last_seen(cluster.evidence_at, settings.CONFIG, now)
                _record_stale(cluster, now - max(on_duty_since, cluster.evidence_at or 0), now)


def _record_stale(cluster: models.Cluster, silent_for: float, now: float) -> None:
    memory, owned = rewound(stored_memory(cluster), now), not ownership.unowned().filter(name=cluster.name).exists()
    known = {finding.check for finding in memory.findings if finding.subject == cluster.name}
    awaits_first_look = silent_for < FIRST_LOOK_INTERVALS * settings.CONFIG.interval
    if evidence_stale.id in known or (owned and (known or awaits_first_look)):
        return
    error = cluster.error if owned else ""
    evidence = Evidence(cluster=cluster.name, labels=cluster.labels, at=cluster.evidence_at, error=error)
    report, memory = judge(evidence, memory, settings.CONFIG, now)
    Recorder(cluster).record(report, memory, error)
    log.error("%s: %s", cluster.name, report.subjects[0].summary)
