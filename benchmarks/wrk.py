"""HTTP timings of the web process, for the benchmarks that load it."""

import re
import subprocess
import sys
import time

from benchmarks.measure import percentile, target
from dashboard.cli import processes
from lab.service import Service, fetch, free_port
from lab.tools import program
from lab.waiting import wait_for

_BARE = ("--no-access-log", "--no-server-header", "--no-proxy-headers", "--lifespan=off", "--log-level=error")


def wrk(url: str, seconds: int = 8) -> tuple[float, float]:
    """Requests a second, and the 99th percentile in milliseconds."""
    text = subprocess.check_output([program("wrk"), "-t1", "-c16", f"-d{seconds}s", "--latency", url], text=True)
    number, unit = re.findall(r"99%\s+([\d.]+)(\w+)", text)[0]
    return float(re.findall(r"Requests/sec:\s+(\S+)", text)[0]), float(number) * {"us": 0.001, "ms": 1, "s": 1000}[unit]


def healthz_rate(service: Service) -> None:
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "benchmarks.constant:application", f"--port={port}", *_BARE]
    yardstick = processes.spawn(command)
    wait_for(lambda: fetch(f"http://127.0.0.1:{port}"), "the constant responder")
    pairs = [(wrk(f"{service.url}/healthz", 5)[0], wrk(f"http://127.0.0.1:{port}/", 5)[0]) for _ in range(5)]
    processes.stop(yardstick)
    ours, constant = (percentile(rates, 0.5) for rates in zip(*pairs, strict=True))
    target(f"/healthz, {ours:,.0f} requests a second against {constant:,.0f}", ours / constant, "×", least=0.8)


def page_time(service: Service, path: str, state: str) -> None:
    times = []
    for _ in range(21):
        began = time.perf_counter()
        assert service.status(path) == 200
        times.append(1000 * (time.perf_counter() - began))
    usual = f"first {times[0]:.0f}, median {percentile(times, 0.5):.0f} ms"
    target(f"{path}, {state}, slowest of 21 ({usual})", max(times), " ms", most=300)
