"""The web process with 100 clusters of 50 controllers: /healthz, the fleet page, WebSockets, and a tab in a burst."""

import asyncio
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
import yaml

from benchmarks.measure import finish, percentile, target
from benchmarks.wrk import healthz_rate, page_time, wrk
from dashboard import environment
from lab.browser import firefox
from lab.servers import Redis
from lab.service import Service
from lab.waiting import wait_for

CLUSTERS = [f"cluster-{n:02}" for n in range(100)]
_LONGEST_STALL = """
window.stall = 0;
let last = performance.now();
setInterval(() => {
  window.stall = Math.max(window.stall, performance.now() - last);
  last = performance.now();
}, 10);
"""


def burst(fleet, failing: int) -> None:
    """1,000 transitions, as fast as they can be recorded."""
    for cluster in CLUSTERS[:20]:
        fleet.report(cluster, failing)


def healthz(service: Service, fleet) -> None:
    healthz_rate(service)
    with ThreadPoolExecutor() as pool:
        load = pool.submit(wrk, f"{service.url}/healthz", 2)
        burst(fleet, 50)
        target("/healthz during a burst of 1,000 transitions, p99", load.result()[1], " ms", most=50)


async def sockets(service: Service, fleet) -> None:
    handshake = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
    handshake += f"Sec-WebSocket-Key: {'A' * 22}=="
    with socket.socket() as stalled:  # asks for all of history, and reads none of it
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect(("127.0.0.1", service.port))
        stalled.sendall(f"GET /ws/transitions?after=0 HTTP/1.1\r\nHost: localhost\r\n{handshake}\r\n\r\n".encode())

        async def delay(client: aiohttp.ClientWebSocketResponse, began: float) -> float:
            while not (await client.receive_json())["items"]:
                pass
            return time.perf_counter() - began

        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            clients = [await session.ws_connect(f"{service.url}/ws/transitions") for _ in range(500)]
            await asyncio.gather(*(client.receive() for client in clients))
            delays = []
            for round_ in range(10):
                began = time.perf_counter()
                change = asyncio.to_thread(fleet.report, CLUSTERS[-1], 1 - round_ % 2)
                delays += (await asyncio.gather(change, *(delay(client, began) for client in clients)))[1:]
    target("One transition to 500 WebSockets beside a stalled one, p95", percentile(delays, 0.95), " s", most=1)


def tab(service: Service, fleet) -> None:
    with firefox() as browser:
        browser.get(service.url)
        wait_for(lambda: browser.find_element("id", "link").text == "live", "the page")
        browser.execute_script(_LONGEST_STALL)
        began = time.monotonic()
        burst(fleet, 50)
        wait_for(lambda: browser.title.startswith("(1000)"), "the page to catch up")
        caught_up, stall = time.monotonic() - began, browser.execute_script("return window.stall")
        assert stall, "the page's timer never ran"
    target(
        f"Longest stall of the tab in a burst, which it showed whole after {caught_up:.1f} s", stall, " ms", most=1000
    )


with TemporaryDirectory() as scratch, Redis() as redis:
    kubeconfig = Path(scratch, "kubeconfig")
    kubeconfig.write_text(yaml.safe_dump({"contexts": [{"name": name, "context": {}} for name in CLUSTERS]}))
    os.environ["REDIS_URL"] = redis.url
    with Service(Path(scratch), "web", f"--kubeconfig={kubeconfig}", "--all-contexts") as service:
        environment.start_django(data_dir=Path(scratch, "data"))
        from benchmarks.synthetic import SyntheticFleet

        fleet = SyntheticFleet(CLUSTERS, 50)
        wait_for(lambda: service.status("/healthz") == 200, "a healthy fleet")
        page_time(service, "/", "all healthy")
        asyncio.run(sockets(service, fleet))
        healthz(service, fleet)
        incident = fleet.add_history(50_000)
        searches = ("/incidents", "/incidents?q=nothing-says-this", "/incidents?check=hot-loop&namespace=fleet")
        for path in (
            "/",
            "/?namespace=fleet",
            *searches,
            f"/incidents/{incident}",
            "/history?q=nothing-says-this",
            f"/subjects/{CLUSTERS[0]}/controller/fleet/controller-0",
        ):
            page_time(service, path, "1,000 failing and 50,000 incidents kept")
        burst(fleet, 0)
        tab(service, fleet)
finish()
