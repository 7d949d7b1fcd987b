"""Three hours in which operators, kinds, objects, pods and namespaces come and go under new names: memory stays flat.

By default the interval is a tenth of the usual, and the cluster changes ten times as fast. What kubevitals forgets
after a fixed time then lingers ten times as long, which counts against it. `turnover 1` runs in real time.
"""

import json
import sys
import time
from collections import defaultdict, deque
from statistics import median

from benchmarks.measure import family, finish, megabytes, serving, target
from lab import manifests as m
from lab.api import Manifest
from lab.cluster import Lab
from lab.roles import install_default_role
from lab.scenarios.stage import Stage

SPEED = float(sys.argv[1]) if sys.argv[1:] else 10
HOURS, LIFETIME, WIDGETS = 3, 5, 20  # a tenant lives for that many minutes; that many Widgets are new in each
PARTS = ("web", "worker", "redis")


def new_tenant(lab: Lab, minute: int) -> list[Manifest]:
    """An operator and a kind of its own, in the order in which they are removed."""
    stage = Stage(lab.api, f"tenant-{minute}")
    stage.install_widgets()
    lab.api.apply(*(account := stage.operator_account()), operator := stage.operator(tag=f"1.{minute}"))
    return [operator, *account, m.crd("Widget", stage.group), m.namespace(stage.namespace)]


with Lab() as lab:
    (resident := Stage(lab.api, "resident")).run_working_operator()
    (config := lab.directory / "config.yaml").write_text(json.dumps({"interval": f"{10 / SPEED:g}s"}))
    with serving(f"--kubeconfig={install_default_role(lab)}", f"--config={config}") as service:
        groups = {"all": family(service.process.pid)} | {name: [service.child(name)] for name in PARTS}
        living, sizes, began = deque(), defaultdict(list), time.monotonic()
        for minute in range(60 * HOURS):
            lab.api.apply(*(widgets := [resident.widget(f"widget-{minute}-{n}") for n in range(WIDGETS)]))
            living.append([*widgets, *new_tenant(lab, minute)])
            for each in living.popleft() if len(living) > LIFETIME else ():
                lab.api.delete(each)
            if not minute % LIFETIME:
                resident.restart()
            for path in ("/", "/metrics", "/operators", f"/?namespace=tenant-{minute}", "/healthz?verbose"):
                service.text(path)
            time.sleep(max(0, began + 60 * (minute + 1) / SPEED - time.monotonic()))
            for name, members in groups.items():
                sizes[name, minute // 60].append(megabytes(members))
        seen = {each["subject"] for each in service.items("transitions")}

by_hour = {name: [median(sizes[name, hour]) for hour in range(HOURS)] for name in groups}
for name, hours in by_hour.items():
    print(f"{name}: {', '.join(f'{size:.1f}' for size in hours)} MB")
target("Tenants' operators that were seen", sum("/controller/tenant-" in key for key in seen), least=60 * HOURS - 1)
target("Growth from the second hour to the third", 100 * (by_hour["all"][2] / by_hour["all"][1] - 1), "%", most=2)
finish()
