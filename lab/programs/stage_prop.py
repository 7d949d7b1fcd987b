"""A pod that only shows things: a metrics page of a chosen size, or output that no sane program gives."""

import argparse
import gzip
import itertools
import os
import ssl
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from lab import pki

parser = argparse.ArgumentParser()
parser.add_argument("--metrics", choices=["typical", "endless", "drip", "bomb", "junk", "silent", "redirect"])
parser.add_argument("--location", default="")
parser.add_argument("--log-megabytes", type=int, default=0)
parser.add_argument("--log-junk", action="store_true")
parser.add_argument("--flood", type=int, default=0, help="error lines a second, with an informer's now and then")
parser.add_argument("--page", help="a metrics page, word for word")
parser.add_argument("--status", type=int, default=200, help="with which that page is served")
parser.add_argument("--say", help="lines to log every second")
parser.add_argument("--listen", type=int, default=8080)
parser.add_argument("--own-port", type=int, help="of a second page, with no series that kubevitals knows")
options, _ = parser.parse_known_args()


def typical_page() -> tuple[str, str]:
    """About 66 KB in the proportions of a controller-runtime page, where histograms are the bulk."""
    lines = []
    for family in range(100):
        name = f"go_runtime_statistic_number_{family}_bytes_total"
        lines += [f"# HELP {name} {'A sentence that describes what the runtime measures here. ' * 4}"]
        lines += [f"# TYPE {name} gauge", f"{name} {family * 1234567}"]
    for histogram in range(10):
        name = f"controller_runtime_phase_{histogram}_duration_seconds"
        lines += [f"# TYPE {name} histogram"]
        lines += [f'{name}_bucket{{controller="widget",le="{bound / 8}"}} {bound}' for bound in range(35)]
    lines += [f'workqueue_{name}{{name="widget"}} 0' for name in ("depth", "longest_running_processor_seconds")]
    counters = (
        'workqueue_adds_total{name="widget"} N\nworkqueue_work_duration_seconds_count{name="widget"} N\n'
        'controller_runtime_reconcile_total{controller="widget",result="success"} N\n'
        'rest_client_requests_total{code="200",method="GET"} N\n'
    )
    return "\n".join(lines) + "\n", counters


CONSTANT, COUNTERS = typical_page()
STARTED = time.time()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        with suppress(OSError):
            match options.metrics:
                case _ if self.connection.getsockname()[1] == options.own_port:
                    self.answer(200, b"# TYPE own_changes_total counter\nown_changes_total 4\n")
                case "typical":
                    page = (CONSTANT + COUNTERS.replace("N", str(int(time.time() - STARTED) + 1))).encode()
                    if "gzip" in self.headers.get("Accept-Encoding", ""):
                        self.answer(200, gzip.compress(page, 1), {"Content-Encoding": "gzip"})
                    else:
                        self.answer(200, page)
                case None:
                    self.answer(options.status, f"{options.page}\n".encode())
                case "junk":
                    self.answer(200, b'\nworkqueue_depth{name="' + os.urandom(100_000))
                case "bomb":
                    self.answer(200, gzip.compress(bytes(1 << 20), 1) * 500, {"Content-Encoding": "gzip"})
                case "redirect":
                    self.answer(302, b"", {"Location": options.location})
                case "silent":
                    threading.Event().wait()
                case _:
                    self.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
                    while True:
                        self.wfile.write(b"#" if options.metrics == "drip" else b"filler 1\n" * 10_000)
                        time.sleep(0.2 if options.metrics == "drip" else 0)

    def answer(self, status: int, body: bytes, headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": "text/plain", "Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def flood() -> None:
    tenant = '{"level":"error","msg":"Reconciler error","controller":"widget","name":"w-%d","error":"bad spec"}\n'
    informer = "E0101 00:00:00.000000 1 reflector.go:205] Failed to watch *v1.Cup: failed to list *v1.Cup: %s\n"
    lines = "".join(tenant % number for number in range(options.flood // 4))
    for quarter in itertools.count():
        rare = informer % "the server could not find the requested resource (get cups.flood.test)"
        print(rare * (quarter % 28 == 27) + lines, end="", flush=True)
        time.sleep(0.25)


def say() -> None:
    while True:
        print(options.say, flush=True)
        time.sleep(1)


if options.say:
    threading.Thread(target=say, daemon=True).start()
if options.flood:
    threading.Thread(target=flood, daemon=True).start()
for _megabyte in range(options.log_megabytes):
    sys.stdout.buffer.write((b"error " * 170 + b"...\n") * 1024)
if options.log_junk:
    sys.stdout.buffer.write(os.urandom(200_000) + b"\n" + b"E0101 failed " * 800_000 + b"\n")
print("ready", flush=True)
ThreadingHTTPServer.request_queue_size = 128
if options.own_port:
    own = ThreadingHTTPServer((os.environ["POD_IP"], options.own_port), Handler)
    threading.Thread(target=own.serve_forever, daemon=True).start()
server = ThreadingHTTPServer((os.environ["POD_IP"], options.listen), Handler)
if options.listen == 8443:
    identity, bundle = pki.issue("localhost"), Path(os.environ["POD_ROOT"], "self-signed.pem")
    bundle.write_bytes(identity.certificate_pem + identity.key_pem)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(bundle)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
server.serve_forever()
