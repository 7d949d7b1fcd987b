import time

import pytest
from django.db import transaction

from dashboard import models
from dashboard.config import ServiceConfig
from dashboard.store.mirror import mirror
from dashboard.store.recording import Recorder
from probes.judge import incidents
from probes.model import Finding, Memory, Replica, Report, Restart, Status, Subject


def controller(name, status="healthy", restart="useless", container="run-1", cluster="prod", namespace="ops", **fields):
    key, severity = (
        f"{cluster}/controller/{namespace}/{name}",
        {"failing": "critical", "degraded": "warning"}.get(status),
    )
    verdict = {"restart": Restart(restart)} if severity else {}
    found = {"check": "mapper-stale", "since": 1, "summary": "It is stuck.", "container": container, "pending": False}
    return Subject(
        cluster=cluster,
        kind="controller",
        namespace=namespace,
        name=name,
        status=Status(status),
        summary="It is stuck." if severity else "It works.",
        findings=(Finding(subject=key, severity=severity, **found, **verdict),) if severity else (),
        pods=(
            Replica(f"{name}-a", "running", True, True, True, 0, container),
            Replica(f"{name}-b", "running", True, True, False, 0, "b"),
        ),
        **verdict,
        **fields,
    )


class Reporter:
    """Hands reports to the real recorder, as a worker does."""

    def __init__(self):
        self._recorders, self._incidents = {}, {}

    def restart(self):
        self._recorders.clear()

    def __call__(self, *subjects, cluster="prod", age=0):
        if cluster not in self._recorders:
            self._recorders[cluster] = Recorder(models.Cluster.objects.get_or_create(name=cluster)[0])
        findings = {finding.id: finding for subject in subjects for finding in subject.findings}
        self._incidents[cluster] = incidents.group(cluster, findings, self._incidents.get(cluster, ()), time.time())
        own = Subject(cluster=cluster, kind="cluster", name=cluster, status=Status.HEALTHY, summary="It answers.")
        report = Report(
            cluster=cluster,
            subjects=(own, *subjects),
            incidents=self._incidents[cluster],
            evidence_at=time.time() - age,
        )
        with transaction.atomic():
            self._recorders[cluster].record(report, Memory(incidents=report.incidents))
        return mirror.refresh()


@pytest.fixture
def report(transactional_db):
    models.TransitionSequence.objects.get_or_create()
    models.Keeper.objects.get_or_create()
    mirror.__init__()
    return Reporter()


@pytest.fixture
def configure(settings):
    def configure(**config):
        settings.CONFIG = ServiceConfig.model_validate(config)
        return settings.CONFIG

    return configure


@pytest.fixture
def client(client):
    client.defaults["HTTP_HOST"] = "localhost"
    return client
