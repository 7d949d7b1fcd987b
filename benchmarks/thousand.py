"""1,000 clusters of 50 controllers, through real Celery workers, recorder, keeper and web, on PostgreSQL and Redis.

The clusters are not real. One is filmed in the lab, healthy and then with a webhook whose Service is gone, and each
worker replays that (`replaying.py`). `thousand 100 3` runs 100 clusters on 3 workers.
"""

import asyncio
import json
import sys
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import cores_used, family, finish, stage_props, target, wait_until_healthy
from benchmarks.wrk import healthz_rate, page_time
from lab.cluster import Lab
from lab.receiver import Receiver
from lab.roles import install_default_role
from lab.scenarios.extensions import WebhookOrphaned
from lab.servers import Postgres, Redis
from lab.service import Service
from lab.waiting import wait_for
from probes import snapshot
from probes.config import Config
from probes.kube.targets import choose_targets
from probes.watcher import Watcher

CLUSTERS, WORKERS = map(int, sys.argv[1:]) if sys.argv[1:] else (1000, 10)
CONTROLLERS = 50
STEADY_FOR, WATCHED_FOR = 60, 100  # seconds
REPLAYING = (sys.executable, "-m", "benchmarks.replaying")


async def film(lab: Lab, folder: Path) -> None:
    stage_props(lab, CONTROLLERS)
    (fault := WebhookOrphaned(lab.api)).prepare()
    config = Config()
    async with Watcher(choose_targets(config, install_default_role(lab))[0], config) as watcher:

        async def frame(after: float) -> snapshot.Saved:
            await asyncio.sleep(after)
            await watcher.sample()
            return snapshot.Saved(watcher.judged_at, watcher.evidence, watcher.memory)

        await frame(0)
        snapshot.save(folder / "healthy", [await frame(pause) for pause in (10, 7)])
        fault.strike()
        snapshot.save(folder / "struck", [await frame(pause) for pause in (1, 15)])


def steady_state(web: Service, /, **groups: list) -> None:
    with cores_used(**groups) as used:
        time.sleep(STEADY_FOR)
    for name, members in groups.items():
        size = sum(each.memory_full_info().pss for each in members) / 1e6  # PostgreSQL's processes share most of theirs
        print(f"{name}: {used[name]:.2f} cores, {size:.0f} MB", flush=True)
    page_time(web, "/", "all healthy")
    healthz_rate(web)
    for path in ("/api/v1/subjects?status=failing", "/operators", "/metrics"):
        began, size = time.monotonic(), len(web.text(path))
        print(f"{path}: {size / 1e6:.2f} MB in {time.monotonic() - began:.2f} s", flush=True)


def lose(worker: Service, web: Service) -> None:
    theirs = {each["name"] for each in web.items("clusters") if each["worker"].endswith(f":{worker.process.pid}")}
    worker.process.kill()
    killed_at = time.time()

    def is_read_again() -> bool:
        own = [each for each in web.items("clusters") if each["name"] in theirs]
        return min(datetime.fromisoformat(each["evidence_at"]).timestamp() for each in own) > killed_at + 1

    wait_for(is_read_again, "other workers", 120, 1)
    target(f"A lost worker's {len(theirs)} clusters are read again in", time.time() - killed_at, " s", most=30)
    target("Incidents so far", len(web.items("incidents")), most=0)


def storm(folder: Path, web: Service, people: Receiver) -> None:
    (folder / "strike").touch()
    struck_at = time.monotonic()
    (first, *_) = wait_for(lambda: people.accepted, "a page", 300)
    target(f"The page {first['title']!r} comes in", time.monotonic() - struck_at, " s", most=60)
    time.sleep(max(0, struck_at + WATCHED_FOR - time.monotonic()))
    target("Messages", len(people.accepted), most=1)
    target("Incidents", len(incidents := web.items("incidents?limit=200")), least=CLUSTERS)
    target("Those with another root", sum(each["root"]["check"] != "webhook-orphaned" for each in incidents), most=0)
    page_time(web, "/", "a fault in every cluster")


with ExitStack() as stack:
    folder = Path(stack.enter_context(TemporaryDirectory()))
    with Lab() as lab:
        asyncio.run(film(lab, folder))
    postgres, redis, people = (stack.enter_context(each()) for each in (Postgres, Redis, Receiver))
    contexts = [{"name": f"cluster-{n:03}", "context": {}} for n in range(CLUSTERS)]
    receivers = [{"name": "people", "apprise": people.url.replace("http", "json"), "rate_limit": 1000}]
    (kubeconfig := folder / "kubeconfig").write_text(json.dumps({"contexts": contexts}))
    (config := folder / "config.yaml").write_text(json.dumps({"notify": {"receivers": receivers}}))
    flags = (f"--kubeconfig={kubeconfig}", "--all-contexts", f"--config={config}")
    env = {"DATABASE_URL": postgres.url, "REDIS_URL": redis.url, "FILM": str(folder)}
    web, began = stack.enter_context(Service(folder, "web", *flags, env=env)), time.monotonic()
    capacity = f"--capacity={CLUSTERS // (WORKERS - 1) + 1}"
    workers = [
        stack.enter_context(Service(folder, "worker", *flags, capacity, env=env, program=REPLAYING))
        for _ in range(WORKERS)
    ]
    stack.callback(lambda: [each.process.kill() for each in workers])  # or each would wait to hand over
    wait_until_healthy(web, CLUSTERS * CONTROLLERS, 600)
    print(f"All were healthy {time.monotonic() - began:.0f} s after a start on an empty database.", flush=True)
    steady_state(
        web,
        workers=[process for each in workers for process in family(each.process.pid)],
        **{name: family(each.process.pid) for name, each in {"web": web, "postgres": postgres, "redis": redis}.items()},
    )
    lose(workers[0], web)
    storm(folder, web, people)
finish()
