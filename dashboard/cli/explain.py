"""`kubevitals explain`: what a controller's log complains of."""

import io
import json
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO

from rich.text import Text

from dashboard.cli.terminal import terminal
from probes.parse.logs.digest import LogReader
from probes.parse.logs.line import MAX_LENGTH
from probes.text import clean, count

_MEANINGS = {
    "kind-missing": "The kind is not served, or was not at its start. Install the CRD; if it is there, restart.",
    "forbidden": "RBAC denies the request. Grant it; a restart does not help.",
    "unauthorized": "The API server rejects the credential. A restart helps if it merely expired.",
    "conversion-failed": "The CRD's conversion webhook fails. If this controller serves it, that is a deadlock.",
    "undecodable": "A stored object does not fit the controller's type. Correct the object; a restart makes it worse.",
    "cache-sync-timeout": "It gave up waiting for its caches. The cause is in the errors before this one.",
    "webhook-call-failed": "An admission webhook cannot be called, so the write is rejected.",
    "discovery-failed": "An aggregated API does not answer. See `kubectl get apiservices`.",
    "lease-lost": "It lost its leader Lease, most often to a slow or unreachable API server.",
    "apiserver-unreachable": "It cannot connect to an API server.",
    "list-failed": "An informer's list fails, so that cache is empty or old. The example says how.",
    "dependency-missing": "A ConfigMap or Secret that it needs does not exist.",
}


def run(file: BinaryIO, output: str) -> None:
    reader = LogReader()
    empty = True
    for line in _lines(file):
        reader.feed(line, 0)
        empty &= line.isspace()
    if empty:
        print("kubevitals: the log is empty, so it shows nothing either way", file=sys.stderr)
    merged: dict[tuple[str, str], dict[str, Any]] = {}
    for signal in reader.digest(0).errors:
        cause, subject = signal.error.cause or "list-failed", clean(signal.error.subject)
        entry: dict[str, Any] = {
            "cause": cause,
            "subject": subject,
            "count": 0,
            "meaning": _MEANINGS[cause],
            "example": signal.text,
        }
        merged.setdefault((cause, subject), entry)["count"] += signal.count
    signals = sorted(merged.values(), key=lambda signal: -signal["count"])
    if output == "json":
        print(json.dumps({"signals": signals}, indent=2))
        return
    console = terminal()
    for entry in signals:
        console.print(
            Text.assemble((entry["cause"], "bold red"), f" {entry['subject']} ({count(entry['count'], 'time')})")
        )
        console.print(Text.assemble(f"  {entry['meaning']}\n", (f"  {entry['example']}\n", "dim")))
    if not (signals or empty):
        console.print("Nothing in this log shows trouble with caches, credentials, webhooks or the API server.")


def _lines(file: BinaryIO) -> Iterator[str]:
    """Of a longer line only the start is read."""
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
    at_start = True
    while piece := text.readline(MAX_LENGTH):
        if at_start:
            yield piece
        at_start = piece.endswith("\n")
