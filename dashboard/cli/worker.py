"""`kubevitals worker`."""

import gc
import os
import signal
import socket
import sys
import time
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from dashboard import environment
from dashboard.cli.supervision import FROZEN_INTERVALS, Pulse
from dashboard.config import load_config
from probes.errors import UsageError
from probes.kube.targets import choose_targets, kubeconfig_or_empty


def run(config: Path | None, data_dir: Path | None, capacity: int, check_alive: bool, **where: Any) -> None:
    environment.export(data_dir=data_dir)
    if check_alive:
        environment.require_data_dir(data_dir)
        sys.exit(not is_worker_alive())
    settings = load_config(config)
    where["current_context"] = where["current_context"] or kubeconfig_or_empty(where["kubeconfig"]).current
    targets = choose_targets(settings, **where)
    environment.require_redis()
    environment.start_django(config=config)
    from celery import signals
    from redis import RedisError

    from dashboard.celery import app, queue_of
    from dashboard.reloading import Reloader
    from dashboard.store import activity
    from dashboard.store.writability import writability
    from dashboard.worker.heap import return_large_blocks
    from dashboard.worker.loop import watch_loop
    from dashboard.worker.start import wait_for_web

    with suppress(RedisError):  # it may not be up yet
        if refusal := activity.refusal():
            raise UsageError(refusal)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # a container's first process would ignore it while it waits
    wait_for_web()
    warnings.filterwarnings("ignore", "You're running the worker with superuser")  # our tasks take no code, only names
    heartbeat_file = _heartbeat_file()  # now, since the data folder may turn unwritable
    writability.follow()
    watch_loop.start(targets, capacity, lambda: _vouch_for(heartbeat_file, FROZEN_INTERVALS * settings.interval))
    Reloader(config, where, targets).follow(watch_loop.reconfigure)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # ours is set up already
    signals.worker_shutting_down.connect(lambda **_: watch_loop.stop(), weak=False)
    return_large_blocks()
    gc.freeze()
    gc.set_threshold(10_000)  # by default it walks all evidence every few seconds, and finds next to nothing
    options = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True, "redirect_stdouts": False}
    queues = [queue_of(watch_loop.name), app.conf.task_default_queue]
    app.Worker(pool_cls="threads", concurrency=capacity, queues=queues, quiet=True, **options).start()


def _heartbeat_file() -> Path:
    return environment.data_dir() / f"worker-alive-{socket.gethostname()}"


def _vouch_for(heartbeat_file: Path, seconds: float) -> None:
    """The file's time is the deadline, so that a probe needs no configuration, which may have a mistake just now."""
    Pulse.send(seconds)
    with suppress(OSError):
        heartbeat_file.open("a").close()
        os.utime(heartbeat_file, (time.time(), time.time() + seconds))


def is_worker_alive() -> bool:
    return _heartbeat_file().exists() and _heartbeat_file().stat().st_mtime > time.time()
