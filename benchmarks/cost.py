"""CPU and memory for 1,000 controllers, beside Prometheus scraping the same targets at the same time."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import psutil

from benchmarks.measure import cores_used, family, finish, megabytes, serving_fleet, stage_props, target, wait_out_grace
from benchmarks.rival import EVERY_10_S
from dashboard.cli import processes
from lab.cluster import Lab
from lab.servers import Prometheus
from lab.service import Service

CLUSTERS, CONTROLLERS, SECONDS = 20, 50, 120


def stored_changes(service: Service) -> int:
    with closing(sqlite3.connect(service.directory / "data/kubevitals.sqlite3")) as database:
        return database.execute("SELECT sum(revision) FROM dashboard_cluster").fetchone()[0]


with Lab() as lab:
    addresses = stage_props(lab, CONTROLLERS)
    kubeconfig = lab.write_contexts(f"cluster-{n}" for n in range(CLUSTERS))
    jobs = [{"job_name": f"cluster-{n}", "static_configs": [{"targets": addresses}]} for n in range(CLUSTERS)]
    with Prometheus({"global": EVERY_10_S, "scrape_configs": jobs}) as prometheus:
        rival = family(prometheus.process.pid)
        with serving_fleet(kubeconfig, CLUSTERS * CONTROLLERS) as service:
            wait_out_grace(lab)
            worker, everything, changes = service.child("worker"), family(service.process.pid), stored_changes(service)
            written = worker.io_counters().write_bytes
            with cores_used(worker=[worker], all=everything, prometheus=rival) as whole:
                time.sleep(SECONDS)
            written, changes = worker.io_counters().write_bytes - written, stored_changes(service) - changes
            ours, theirs = megabytes(everything), megabytes(rival)
            parts = ", ".join(f"{name} {megabytes([service.child(name)]):.0f}" for name in ("web", "worker", "redis"))
        collector = processes.spawn(
            [sys.executable, "-m", "benchmarks.collect_only", kubeconfig], stdout=subprocess.PIPE
        )
        while int(collector.stdout.readline()) < CLUSTERS * CONTROLLERS:
            pass
        time.sleep(20)
        with cores_used(collection=[psutil.Process(collector.pid)], prometheus=rival) as part:
            time.sleep(SECONDS)
        processes.stop(collector)
        (up,) = prometheus.get("/api/v1/query?query=sum(up)")["data"]["result"]
        (series,) = prometheus.get("/api/v1/query?query=sum(scrape_samples_scraped)")["data"]["result"]

print(f"Prometheus scraped {up['value'][1]} targets with {series['value'][1]} series.")
print(f"All of kubevitals used {whole['all']:.3f} cores.")
print(f"In {SECONDS} s the quiet fleet stored {changes} changes.")
print(f"The worker wrote {written / SECONDS / 1000:.0f} kB a second.")
target(
    f"Collection, {part['collection']:.3f} cores against {part['prometheus']:.3f}",
    part["collection"] / part["prometheus"],
    "×",
    most=1.5,
)
target(
    f"Whole worker, {whole['worker']:.3f} cores against {whole['prometheus']:.3f}",
    whole["worker"] / whole["prometheus"],
    "×",
    most=0.7,
)
target(f"Memory, {ours:.0f} MB ({parts}) against {theirs:.0f}", ours / theirs, "×", most=0.25)
finish()
