"""`kubevitals sidecar`: what a controller's livenessProbe asks. It fails only on kubevitals' own clear word."""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ssl import _create_unverified_context, create_default_context
from urllib.parse import quote, urlsplit

from probes.errors import UsageError

ASK_KUBEVITALS = 0.5  # seconds; the kubelet allows one
ASK_CONTROLLER = 0.85


class Target:
    def __init__(self, url: str, verify: bool) -> None:
        try:
            self.parts = urlsplit(url)
            self.port = self.parts.port
        except ValueError as error:
            raise UsageError(f"{url}: {error}") from None
        if self.parts.scheme not in ("http", "https") or not self.parts.hostname:
            raise UsageError(f"{url}: expected an address that starts with http:// or https://")
        make_context = create_default_context if verify else _create_unverified_context
        self.tls = make_context() if self.parts.scheme == "https" else None

    def ask(self, patience: float) -> Callable[[], tuple[int, bytes]]:
        """Asks in the background, since a name lookup obeys no timeout. No answer in time is status 0."""
        answers, deadline = [(0, b"")], time.monotonic() + patience

        def fetch() -> None:
            address = (self.parts.hostname or "", self.port or (443 if self.tls else 80))
            connection = (
                HTTPSConnection(*address, timeout=1, context=self.tls)
                if self.tls
                else HTTPConnection(*address, timeout=1)
            )
            with suppress(OSError, HTTPException, ValueError):
                connection.request("GET", self.parts._replace(scheme="", netloc="").geturl() or "/")
                response = connection.getresponse()
                answers.append((response.status, response.read(200)))
            connection.close()

        def result() -> tuple[int, bytes]:
            thread.join(max(0, deadline - time.monotonic()))
            return answers[-1]

        thread = threading.Thread(target=fetch, daemon=True)
        thread.start()
        return result


def run(url: str, cluster: str, namespace: str, pod: str, also: str | None, host: str, port: int) -> None:
    place = "/".join(quote(part, safe="") for part in (cluster, namespace, pod))
    kubevitals = Target(f"{url.rstrip('/')}/livez/{place}", verify=True)
    controller = Target(also, verify=False) if also else None  # as the kubelet does

    def verdict() -> tuple[int, str]:
        ours, own = kubevitals.ask(ASK_KUBEVITALS), controller.ask(ASK_CONTROLLER) if controller else None
        status, body = ours()
        # A proxy's 500, or a crash of ours, is no grant.
        if status == 500 and body.startswith(b"[-]restart-granted"):
            return 500, "kubevitals granted a restart"
        return (500, "the controller's own probe fails") if own and not 200 <= own()[0] < 400 else (200, "ok")

    class Probe(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            status, text = verdict()
            with suppress(OSError):
                self.send_response(status)
                self.send_header("Content-Type", "text/plain")
                self.end_headers()
                self.wfile.write(text.encode())

        def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
            if code != 200:
                super().log_request(code, size)

    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))  # a container's first process ignores it otherwise
    ThreadingHTTPServer.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        server = ThreadingHTTPServer((host, port), Probe)
    except OSError as error:
        raise UsageError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    server.serve_forever()
