"""What our reads cost the API server: its CPU alone, with every source read each interval, and at default settings."""

import json
import time
from contextlib import ExitStack

import psutil

from benchmarks.measure import cores_used, finish, serving, stage_props, target, wait_out_grace, wait_until_healthy
from lab import manifests as m
from lab.cluster import Lab
from lab.roles import install_default_role
from lab.scenarios.stage import Stage

BUSY, IDLE, WEBHOOKS = 20, 25, 5
WATCHERS = 5  # of the one cluster, so that our share stands clear of the noise
SECONDS, SETTLING = 120, 45  # Go collects garbage at least every two minutes, which is much of an idle server's work
SETTINGS = {"each interval": {"steady_intervals": 1}, "alone": None, "default": {}}

with Lab() as lab:
    stage_props(lab, BUSY)
    for number in range(IDLE):
        Stage(lab.api, f"idle-{number}").run_working_operator()
    for number in range(WEBHOOKS):
        stage = Stage(lab.api, f"webhook-{number}")
        lab.api.apply(m.admission_webhook(stage.namespace, stage.run_webhook_server()))
    access = {"kubeconfig": str(install_default_role(lab)), "context": "lab"}
    clusters = [{"name": f"cluster-{n}", **access} for n in range(WATCHERS)]
    server, cores = [psutil.Process(lab.processes["apiserver"].pid)], {}
    wait_out_grace(lab)
    for name, settings in SETTINGS.items():
        with ExitStack() as stack:
            if settings is not None:
                (config := lab.directory / "config.yaml").write_text(json.dumps({"clusters": clusters, **settings}))
                service = stack.enter_context(serving(f"--config={config}"))
                wait_until_healthy(service, WATCHERS * (BUSY + IDLE + WEBHOOKS))
                time.sleep(SETTLING)
            with cores_used(server=server) as used:
                time.sleep(SECONDS)
        cores[name] = used["server"]
        print(f"{name}: {used['server']:.4f} cores", flush=True)

eager, alone, default = cores.values()
eager, default = ((each - alone) / WATCHERS for each in (eager, default))
target(
    f"Our share, {default:.4f} cores against {eager:.4f}, beside its own {alone:.4f}", default / eager, "×", most=0.5
)
finish()
