"""`kubevitals worker`."""

import gc
import socket
import sys
import time
import warnings
from pathlib import Path
from typing import Any

from dashboard import environment
from dashboard.config import ServiceConfig, load_config
from probes.kube.targets import choose_targets

FROZEN_INTERVALS = 6


def run(config: Path | None, data_dir: Path | None, capacity: int, check_alive: bool, **where: Any) -> None:
    settings = load_config(config)
    environment.export(data_dir=data_dir)
    if check_alive:
        sys.exit(not is_worker_alive(settings))
    targets = choose_targets(settings, **where)
    environment.require_redis()
    environment.start_django(config=config)
    from celery import signals

    from dashboard.celery import app
    from dashboard.worker.loop import watch_loop

    warnings.filterwarnings("ignore", "You're running the worker with superuser")  # our tasks take no code, only names
    watch_loop.start(targets, heartbeat_file())
    signals.setup_logging.connect(lambda **_: None, weak=False)  # ours is set up already
    signals.worker_shutting_down.connect(lambda **_: watch_loop.stop(), weak=False)
    gc.freeze()
    options = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    app.Worker(pool_cls="threads", concurrency=capacity, quiet=True, redirect_stdouts=False, **options).start()


def heartbeat_file() -> Path:
    return environment.data_dir() / f"worker-alive-{socket.gethostname()}"


def is_worker_alive(config: ServiceConfig) -> bool:
    heartbeat = heartbeat_file()
    return heartbeat.exists() and time.time() - heartbeat.stat().st_mtime < FROZEN_INTERVALS * config.interval
