"""One large, busy cluster, and the same at a tenth: the first verdict beside kubectl, and the steady cost."""

import re
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import cores_used, finish, megabytes, serving, stage_props, target
from lab import manifests as m
from lab.cluster import Lab
from lab.large import LargeCluster
from lab.relay import Relay
from lab.roles import install_default_role
from lab.service import Service
from lab.tools import program
from lab.waiting import wait_for

LINKS = {"loopback": (), "600 ms and 2 MB/s": (0.6, 2e6)}
LISTED = "crd,ns,apiservices,svc,deploy,sts,ds,controllerrevisions,roles,rolebindings,clusterroles,clusterrolebindings"
SECONDS = 60


class Cost(NamedTuple):
    cores: float
    megabytes: float
    received: float


def by_way_of(relay: Relay, lab: Lab, kubeconfig: Path) -> str:
    relay.kubeconfig.write_text(kubeconfig.read_text().replace(lab.api.server, relay.address))
    return f"--kubeconfig={relay.kubeconfig}"


def kubectl_seconds(flag: str, lab: Lab, resources: str) -> float:
    began, cache = time.monotonic(), f"--cache-dir={lab.directory}/cache"
    subprocess.run(
        [program("kubectl"), flag, cache, "get", resources, "-A", "-o", "name"], check=True, capture_output=True
    )
    return time.monotonic() - began


def followed_kinds(lab: Lab, cluster: LargeCluster) -> int:
    """Those with objects on which the API server has a watch open."""
    page = lab.api.open("GET", "/metrics").data.decode()
    watched = re.findall(
        r'^apiserver_longrunning_requests\{.*resource="(kind\d+)s".*WATCH.*\} [1-9]', page, re.MULTILINE
    )
    return len({kind.lower() for kind in cluster.filled} & set(watched))


def steady_cost(service: Service, relay: Relay) -> Cost:
    worker, received = service.child("worker"), relay.received
    with cores_used(worker=[worker]) as used:
        time.sleep(SECONDS)
    print(f"  then {used['worker']:.3f} cores and {(relay.received - received) / SECONDS / 1000:.0f} kB a second")
    return Cost(used["worker"], megabytes([worker]), relay.received)


def measure(lab: Lab, cluster: LargeCluster, kubeconfig: Path, link: str) -> Cost:
    relay = Relay(lab, *LINKS[link])
    flag = by_way_of(relay, lab, kubeconfig)
    inventory, objects = (kubectl_seconds(flag, lab, each) for each in (LISTED, f"{cluster.filled[0].lower()}s"))
    relay.received = 0
    with serving(flag) as service:
        wait_for(lambda: "watching lab" in service.log.read_text().partition("\n")[2], "the worker's claim")
        began = time.monotonic()
        wait_for(lambda: service.status("/healthz") == 200, "the first verdict", 600, 0.2)
        verdict = time.monotonic() - began
        wait_for(lambda: followed_kinds(lab, cluster) == len(cluster.filled), "every kind with objects", 600, 3)
        print(f"{cluster.objects:,} objects, {link}: kubectl lists the inventory in {inventory:.1f} s", end="")
        print(f" and the objects in {objects:.1f} s; every kind was followed after {time.monotonic() - began:.0f} s")
        target(f"  First verdict, {verdict:.1f} s, against kubectl's inventory", verdict / inventory, "×", most=1.2)
        cost = steady_cost(service, relay) if link == "loopback" else Cost(0, 0, 0)
        target("  Incidents", len(service.items("incidents")), most=0)
        return cost


def run(scale: float) -> Cost:
    with Lab() as lab:
        cluster = LargeCluster(lab, scale)
        stage_props(lab, round(20 * scale))
        cluster.stage.run_working_operator("--own-namespace")
        lab.api.apply(m.viewer_role(cluster.stage.group, "*"))
        kubeconfig = install_default_role(lab)
        wait_for(lambda: "*" in str(lab.api.get(f"/apis/{m.RBAC}/v1/clusterroles/kubevitals-viewer")), "the role")
        cluster.fill()
        with cluster.churning():
            # A real cluster's garbage collector has made the API server start the storage of every kind.
            for kind in cluster.kinds:
                lab.api.get(f"/apis/{cluster.stage.group}/v1/{kind.lower()}s?limit=1")
            kubectl_seconds(f"--kubeconfig={kubeconfig}", lab, "ns")
            return next(iter([measure(lab, cluster, kubeconfig, link) for link in LINKS]))


if __name__ == "__main__":
    tenth, whole = run(0.1), run(1)
    target("Ten times the size, steady CPU", whole.cores / tenth.cores, "×", most=11)
    target("Ten times the size, bytes from the start", whole.received / tenth.received, "×", most=11)
    target("The worker's memory", whole.megabytes, " MB", most=300)
    finish()
