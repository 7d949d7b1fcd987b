"""500 → 50,000 unrelated pods in a cluster of 50 controllers, and the load that kubevitals puts on its API server."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.measure import family, finish, megabytes, serving_fleet, stage_props, target, wait_out_grace
from dashboard.cli import processes
from lab import manifests
from lab.cluster import Lab
from lab.relay import Relay

SECONDS = 60


def add_pods(lab: Lab, numbers: range) -> None:
    def add(number: int) -> None:
        spec = {"schedulerName": "none", "containers": [{"name": "app", "image": "app:1"}]}
        pod = manifests.manifest("v1", "Pod", f"app-{number}", spec=spec, metadata={"labels": {"app": "unrelated"}})
        lab.api.call("POST", f"/api/v1/namespaces/{'fleet' if number % 10 == 0 else 'default'}/pods", pod)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, numbers))


def total(lab: Lab, series: str) -> float:
    page = lab.api.open("GET", "/metrics").data.decode()
    return sum(map(float, re.findall(rf"^{series}\{{.*\}} (\S+)$", page, re.MULTILINE)))


def run(lab: Lab, pods: int) -> tuple[float, float]:
    relay, idle_watches = Relay(lab), total(lab, "apiserver_longrunning_requests")
    with serving_fleet(relay.kubeconfig, 50) as service:
        at_start, requests = relay.received, total(lab, "apiserver_request_total")
        time.sleep(SECONDS)
        received, memory = relay.received, megabytes(family(service.process.pid))
        rate = (total(lab, "apiserver_request_total") - requests) / SECONDS
        watches = total(lab, "apiserver_longrunning_requests") - idle_watches
    steady = (
        f"{rate:.1f} requests and {(received - at_start) / SECONDS / 1000:.0f} kB a second, {watches:.0f} open watches"
    )
    print(f"{pods:,} pods: {memory:.0f} MB; {at_start / 1000:.0f} kB at the start, then {steady}", flush=True)
    return memory, received


with Lab() as lab:
    stage_props(lab, 50)
    processes.stop(lab.processes["controllers"])  # so that the requests counted are kubevitals' own
    add_pods(lab, range(500))
    wait_out_grace(lab)
    few = run(lab, 500)
    add_pods(lab, range(500, 50_000))
    many = run(lab, 50_000)
target("Memory", many[0] / few[0], "×", most=1.2)
target("Bytes from the API server, start included", many[1] / few[1], "×", most=1.2)
finish()
