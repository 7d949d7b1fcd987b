"""A real web process and the real recorder, on made-up reports and with no cluster."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from itertools import count

import pytest
import yaml

from dashboard.environment import start_django
from dashboard.store import activity
from lab.servers import Redis
from lab.service import Service, fetch
from probes.evidence import Evidence
from probes.model import (
    Proof,
    Report,
    Step,
)
from probes.text import iso
from tests.service.conftest import Reporter, controller

CLUSTERS = ["prod", "edge-a", "edge-b", "edge-with-a-rather-long-name", "demo-us"]
LONG = "a-namespace-whose-name-is-as-long-as-kubernetes-lets-a-name-be"
PASSWORD = "correct horse battery"
STEPS = (Step("Read its log.", f"kubectl --context=prod --namespace={LONG} logs deploy/web", "check"),)
FAILS = {"steps": STEPS, "proof": (Proof("log", 1, "dial tcp: quota-of-zebras is used up"),)}
_serial = count()

reporter = cache(Reporter)


def record(cluster, subjects, outstanding):
    """In the process that stands in for a worker."""
    reporter()(*subjects, cluster=cluster)
    namespaces = {name: {} for name in ("tenant", *(subject.home for subject in subjects))}
    report = Report(cluster=cluster, subjects=subjects, outstanding=outstanding, evidence_at=None)
    activity.append(Evidence(cluster=cluster, at=1, namespaces=namespaces), report)


class Site(Service):
    def report(self, *subjects, cluster="prod", outstanding=()):
        self.worker.submit(record, cluster, subjects, outstanding).result()

    def post(self, path, **body):
        answer = fetch(f"{self.url}/api/v1/{path}", "POST", json=body)
        assert answer.status == 201, answer.data
        return answer.json()

    def silence(self, subject, reason):
        ends = iso(time.time() + 3600)
        return self.post("silences", matcher={"subject": subject}, reason=reason, expires_at=ends)

    def new_incident(self, *others, **finding):
        """The path of its page, and its controller."""
        subject = controller(f"web-{next(_serial)}", "failing", finding=FAILS | finding)
        self.report(subject, *others)
        return f"/incidents/{self.items(f'incidents?subject={subject.id}')[0]['id']}", subject

    def configure(self, **more):
        (self.directory / "config.yaml").write_text(
            yaml.safe_dump({"interval": "10m", "clusters": [{"context": name} for name in CLUSTERS], **more})
        )


@contextmanager
def running_site(folder, **settings):
    config, kubeconfig = folder / "config.yaml", folder / "kubeconfig"
    nowhere = {
        "clusters": [{"name": "none", "cluster": {"server": "https://127.0.0.1:9"}}],
        "users": [{"name": "none", "user": {}}],
        "contexts": [{"name": name, "context": {"cluster": "none", "user": "none"}} for name in CLUSTERS],
    }
    kubeconfig.write_text(yaml.safe_dump({**nowhere, "current-context": "prod"}))
    start = partial(start_django, data_dir=folder / "data", config=config)
    with Redis() as redis, ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start) as worker:
        environment = {"REDIS_URL": redis.url, "KUBEVITALS_ADMIN_PASSWORD": PASSWORD}
        site = Site(folder, "web", f"--config={config}", f"--kubeconfig={kubeconfig}", env=environment)
        site.worker = worker
        site.configure(**settings)
        with site:
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("REDIS_URL", redis.url)
                worker.submit(os.getpid).result()
            yield site
