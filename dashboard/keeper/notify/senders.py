"""One attempt to hand a message to a receiver. Errors never quote an address, which may hold a secret."""

import hashlib
import hmac
import json
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from typing import Any

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from dashboard.config import Receiver
from dashboard.store.message import Message, body, title
from probes.errors import UsageError
from probes.model import SubjectId
from probes.text import iso

TIMEOUT = 10
# While kubevitals itself is away, an open incident must not look resolved.
ALERTMANAGER_PATIENCE = 24 * 3600


class Undelivered(Exception):
    def __init__(self, reason: str, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


def send(receiver: Receiver, message: Message, resolved_at: float | None, labels: dict[str, str] | None = None) -> None:
    """`labels` are those that Alertmanager already knows the alert by."""
    try:
        if receiver.alertmanager:
            _to_alertmanager(receiver, message, resolved_at, labels or identity(message))
        elif receiver.webhook:
            _to_webhook(receiver, receiver.webhook.reveal(), message, resolved_at)
        elif receiver.apprise:
            _to_apprise(receiver.apprise.reveal(), message, resolved_at is not None)
    except UsageError as error:
        raise Undelivered(str(error)) from None


def request(method: str, url: str, **options: Any) -> None:
    try:
        with requests.request(method, url, timeout=TIMEOUT, allow_redirects=False, stream=True, **options) as response:
            status, delay = response.status_code, response.headers.get("Retry-After", "0")
    except requests.exceptions.SSLError:
        raise Undelivered("its certificate is not trusted; set ca_file") from None
    except requests.Timeout:
        raise Undelivered(f"no answer in {TIMEOUT} s") from None
    except requests.ConnectionError:
        raise Undelivered("it cannot be reached") from None
    except (OSError, ValueError):
        raise Undelivered("its address, token or ca_file is not usable") from None
    if status >= 300:
        wait = 0.0
        with suppress(InvalidHeader):
            wait = Retry().parse_retry_after(delay)
        raise Undelivered(f"it answered {status}", min(wait, 3600))


def identity(message: Message) -> dict[str, str]:
    root = SubjectId.parse(message["subject"])
    namespace = {"namespace": root.namespace} if root.namespace else {}
    own = {"cluster": message["cluster"], "severity": message["severity"], "check": message["check"]}
    return {
        "alertname": "KubevitalsIncident",
        "incident": message["key"],
        "subject": message["subject"],
        **own,
        **namespace,
    }


def _post(receiver: Receiver, url: str, content: bytes, headers: dict[str, str]) -> None:
    bearer = {"Authorization": f"Bearer {receiver.token.reveal()}"} if receiver.token else {}
    headers = {"Content-Type": "application/json", "User-Agent": "kubevitals", **bearer, **headers}
    request("POST", url, data=content, headers=headers, verify=str(receiver.ca_file) if receiver.ca_file else True)


def _to_alertmanager(receiver: Receiver, message: Message, resolved_at: float | None, labels: dict[str, str]) -> None:
    alert = {
        "labels": labels,
        "annotations": {
            "summary": message["summary"],
            "description": body(message, resolved=False),
            "cause": message["cause"],
            "restart": message["restart"],
            "remedy": message["remedy"],
        },
        "startsAt": message["opened_at"],
        "endsAt": iso(resolved_at or time.time() + ALERTMANAGER_PATIENCE),
        "generatorURL": message["url"],
    }
    content = json.dumps([alert]).encode()
    pool = ThreadPoolExecutor(len(receiver.alertmanager))
    posts = [
        pool.submit(_post, receiver, f"{url.rstrip('/')}/api/v2/alerts", content, {}) for url in receiver.alertmanager
    ]
    pool.shutdown(wait=False)
    # One replica is enough to page, so one that hangs is not waited for. The next repeat reaches it.
    if all(post.exception() for post in as_completed(posts)):
        posts[0].result()


def _to_webhook(receiver: Receiver, url: str, message: Message, resolved_at: float | None) -> None:
    status = "resolved" if resolved_at else "firing"
    content = json.dumps(
        {"status": status, **message, "resolved_at": iso(resolved_at) if resolved_at else None}
    ).encode()
    headers = {"Idempotency-Key": f"{message['key']}-{status}"}
    if receiver.signing_key:
        stamp = str(int(time.time()))
        signature = hmac.new(receiver.signing_key.reveal().encode(), f"{stamp}.".encode() + content, hashlib.sha256)
        headers |= {"X-Kubevitals-Timestamp": stamp, "X-Kubevitals-Signature": f"sha256={signature.hexdigest()}"}
    _post(receiver, url, content, headers)


def _to_apprise(url: str, message: Message, resolved: bool) -> None:
    import apprise  # slow to import, and most deployments do without

    if url.startswith("pagerduty://"):  # so that the end closes the page, rather than opening another
        url += f"{'&' if '?' in url else '?'}action=map&dedup={message['key']}"
    services = apprise.Apprise()
    if not services.add(url):
        raise Undelivered("apprise does not understand its URL")
    kind = "success" if resolved else "failure" if message["severity"] == "critical" else "warning"
    if not services.notify(body(message, resolved), title(message, resolved), kind, body_format="text"):
        raise Undelivered("the service refused it or cannot be reached; try the URL with `apprise -vv`")
