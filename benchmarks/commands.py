"""How long `check` and `--help` take, what the sidecar weighs, and what a 1 GB log costs."""

import json
import subprocess
import time

import psutil

from benchmarks.measure import finish, megabytes, percentile, stage_props, target
from dashboard.cli import processes
from lab.cluster import Lab
from lab.scenarios.stage import Stage
from lab.service import KUBEVITALS, fetch, free_port
from lab.waiting import wait_for


def timed(*arguments: str) -> tuple[float, str]:
    began = time.perf_counter()
    output = subprocess.check_output([KUBEVITALS, *arguments], text=True)
    return time.perf_counter() - began, output


def check(lab: Lab, what: str) -> None:
    seconds, output = timed("check", f"--kubeconfig={lab.kubeconfig}", "-o", "json")
    healthy = sum(s["kind"] == "controller" and s["status"] == "healthy" for s in json.loads(output)["subjects"])
    target(f"check, {what}, {healthy} found healthy", seconds, " s", most=15)


target("--help, median of 11", percentile([timed("--help")[0] for _ in range(11)], 0.5), " s", most=0.3)

port = free_port()
flags = ["--url=http://127.0.0.1:9", "--cluster=a", "--namespace=b", "--pod=c", "--host=127.0.0.1", f"--port={port}"]
sidecar = processes.spawn([KUBEVITALS, "sidecar", *flags])
for _ in range(500):
    wait_for(lambda: fetch(f"http://127.0.0.1:{port}/"), "the sidecar")
target("Sidecar after 500 probes", megabytes([psutil.Process(sidecar.pid)]), " MB", most=40)
processes.stop(sidecar)

with Lab() as lab:
    stage_props(lab, 50)
    time.sleep(5)
    check(lab, "50 controllers")
    Stage(lab.api, "flood").run_prop("flood", "--metrics=typical", "--log-megabytes=1024")
    wait_for(lambda: any(log.stat().st_size > 1 << 30 for log in lab.directory.glob("pods/*/*.log")), "a 1 GB log", 300)
    time.sleep(5)
    check(lab, "the same and one with a 1 GB log")
finish()
