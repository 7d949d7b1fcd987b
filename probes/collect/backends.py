"""Probes what stands behind a webhook, from where the API server stands."""

import asyncio
import re
import time
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import urlsplit

from probes.collect.gaps import gap
from probes.collect.handshake import Handshake, Unparsed, shake_hands
from probes.collect.poller import Poller
from probes.evidence import Attempt, Backend
from probes.kube.client import ApiError, Client, NoAnswer, TooLarge
from probes.kube.extensions import ClientConfig, ServiceReference
from probes.kube.objects import EndpointSlice, Service
from probes.kube.portforward import forward
from probes.model import Gap

MOST_PODS_TRIED = 3
CALM_INTERVALS = 3  # between handshakes and lists that passed: each is costly
_PROXY_FAILURE = re.compile(r"error trying to reach service|no endpoints available|no service port")
_WANTS_CLIENT_CERTIFICATE = re.compile(r"tls: (certificate required|bad certificate)")


def attempt_after(before: Attempt | None, began: float, error: str = "") -> Attempt:
    if not error:
        return Attempt(at=time.time())
    before = before or Attempt(at=began)
    return Attempt(
        at=time.time(), error=error, failing_since=before.failing_since or began, failures=before.failures + 1
    )


class _NotListening(ApiError):
    pass


class Address(NamedTuple):
    pod: str  # empty where the endpoint names none
    port: int
    ready: bool


def addresses_of(service: Service, port: int, slices: Iterable[EndpointSlice]) -> list[Address]:
    names = [declared.name for declared in service.spec.ports if declared.port == port]
    return sorted(
        Address(endpoint.target_ref.name if endpoint.target_ref else "", served.port, endpoint.conditions.ready)
        for piece in slices
        for served in piece.ports or ()
        for endpoint in piece.endpoints or ()
        if served.name in names
    )


class BackendObserver:
    def __init__(
        self, client: Client, webhook: ClientConfig, dialable: list[str], interval: float, on_news: Callable[[], None]
    ) -> None:
        self._client, self._webhook, self._dialable = client, webhook, dialable
        self._interval, self._on_news = interval, on_news
        self._addresses: list[Address] | None = None
        self._external_name = ""
        self._call: Attempt | None = None
        self._handshake: Attempt | None = None
        self._shaken: dict[str, Handshake] = {}  # by pod or host
        self._answered_at: dict[str, float] = {}
        self._silent_since: dict[str, float] = {}
        self._written_at: float | None = None
        self._first_seen = time.time()
        self._refusing: tuple[str, ...] = ()
        self._gaps: dict[str, Gap] = {}
        self._handshake_due = 0.0
        self.poller = Poller(self._look, interval)

    def update(
        self, addresses: list[Address] | None, slices: Iterable[EndpointSlice] = (), external_name: str = ""
    ) -> None:
        writes = (write.time for piece in slices for write in piece.metadata.managed_fields)
        self._written_at = max((at.timestamp() - self._client.skew for at in writes if at), default=None)
        if (addresses, external_name) != (self._addresses, self._external_name):
            self._addresses, self._external_name, self._handshake_due = addresses, external_name, 0
            self.poller.wake()

    def evidence(self) -> Backend:
        validities = [shaken.validity for shaken in self._shaken.values() if shaken.validity]
        issued_at, expires_at = min(validities, key=lambda validity: validity[1], default=(None, None))
        return Backend(
            ready_endpoints=None if self._addresses is None else len(self._ready),
            endpoints_written_at=self._written_at,
            call=self._call,
            handshake=self._handshake,
            issued_at=issued_at,
            expires_at=expires_at,
            first_seen=self._first_seen,
            refusing_pods=self._refusing,
            answered_at=self._answered_at,
            silent_since=self._silent_since,
            outdated_pods=tuple(pod for pod, shaken in self._shaken.items() if shaken.outdated),
            gaps=tuple(self._gaps.values()),
        )

    @property
    def _ready(self) -> list[Address]:
        return [address for address in self._addresses or () if address.ready]

    async def _look(self) -> None:
        known, service = self._verdicts(), self._webhook.service
        if service is None:
            url = urlsplit(self._webhook.url)
            await self._dial(url.hostname or "", url.port or 443, url.hostname or "")
        elif self._external_name:  # the proxy needs endpoints, which such a Service lacks
            await self._dial(self._external_name, service.port, service.host)
        else:
            await self._call_service(service)
            await self._try_pods(service)
        if self._verdicts() != known:
            self._on_news()

    def _verdicts(self) -> list[bool | None]:
        passed = [not attempt.error if attempt else None for attempt in (self._call, self._handshake)]
        return [*passed, bool(self._silent_since)]

    async def _call_service(self, service: ServiceReference) -> None:
        if self._addresses is not None and not self._ready:
            self._call = None
            self._gaps.clear()
            return
        # `/` rather than the webhook's path, whose log would fill with errors. Any answer means reachable.
        path = f"/api/v1/namespaces/{service.namespace}/services/https:{service.name}:{service.port}/proxy/"
        began = time.time()
        self._gaps.pop("call", None)
        try:
            self._call = attempt_after(self._call, began, await self._failure_of_call(path))
        except ApiError as error:
            self._call, self._gaps["call"] = None, gap("webhook", error, "get services/proxy")

    async def _failure_of_call(self, path: str) -> str:
        """Empty if the webhook answers. Raises where the call says nothing about it."""
        try:
            answer = await self._client.fetch(path, limit=1 << 16)
        except TooLarge:
            return ""
        except NoAnswer:
            if not await self._client.answers_promptly():
                raise ApiError("the API server is too slow to tell whether it answers") from None
            return f"no answer through the API server in {self._client.timeout:.0f} s"
        message = answer.status_message or ""
        if answer.status == 403 and "services/proxy" in message:
            raise answer.error()
        if "no endpoints available" in message and not any(address.pod for address in self._ready):
            raise ApiError("the API server's proxy cannot reach endpoints that are not pods")
        failed = _PROXY_FAILURE.search(message) and not _WANTS_CLIENT_CERTIFICATE.search(message)
        return str(answer.error()) if failed else ""

    async def _try_pods(self, service: ServiceReference) -> None:
        """Through a port-forward: the proxy verifies no certificate, and cannot tell a frozen pod from a firewall."""
        began, unanswered = time.time(), not self._ready or bool(self._call and self._call.error)
        if began < self._handshake_due and not (unanswered and "certificate" not in self._gaps):
            return
        pods = [address for address in self._ready or self._addresses or () if address.pod][:MOST_PODS_TRIED]
        results = await asyncio.gather(*(self._try_pod(service, address, unanswered) for address in pods))
        by_pod = {address.pod: result for address, result in zip(pods, results, strict=True)}
        shaken = {pod: result for pod, result in by_pod.items() if isinstance(result, Handshake)}
        self._answered_at = {pod: at for pod, at in self._answered_at.items() if pod in by_pod}
        self._answered_at |= dict.fromkeys(shaken, began)
        self._silent_since = {pod: self._silent_since.get(pod, began) for pod in by_pod if by_pod[pod] is None}
        self._refusing = tuple(pod for pod, result in by_pod.items() if isinstance(result, _NotListening))
        self._note_handshakes(shaken if self._ready else {}, began)
        errors = [result for result in results if isinstance(result, ApiError)]
        self._gaps.pop("certificate", None)
        if errors and self._ready:
            self._gaps["certificate"] = gap("certificate", errors[0], "get,create pods/portforward")
        calm = any(error.status == 403 for error in errors) or (self._handshake and not self._handshake.error)
        self._handshake_due = began + (CALM_INTERVALS - 0.5) * self._interval if calm else 0

    async def _try_pod(self, service: ServiceReference, address: Address, ask: bool) -> Handshake | ApiError | None:
        """None if the kubelet connects us, and the pod then says nothing."""
        try:
            connection = await forward(self._client, service.namespace, address.pod, address.port)
        except ApiError as error:
            return error
        try:
            with connection:
                bundle, timeout = self._webhook.ca_bundle, self._client.timeout
                return await shake_hands(service.host, bundle, timeout, ask, sock=connection)
        except NoAnswer as error:
            return None if await self._client.answers_promptly() else error
        except ApiError as error:
            return error if isinstance(error, Unparsed) else _NotListening(str(error))

    async def _dial(self, host: str, port: int, name: str) -> None:
        self._gaps.clear()
        if not any(fnmatchcase(host, pattern) for pattern in self._dialable):
            reason = f"it is called at {host}, outside the cluster, which kubevitals does not dial unless told to"
            self._gaps["call"] = Gap("webhook", reason, f"Add {host} to dial_webhooks in the configuration.")
            self._call, self._handshake, self._shaken = None, None, {}
            return
        began, error, shaken = time.time(), "", {}
        try:
            shaken[host] = await shake_hands(name, self._webhook.ca_bundle, self._client.timeout, host=host, port=port)
        except Unparsed as failure:
            self._gaps["certificate"] = gap("certificate", failure, "", "Issue it in strict DER, if you can.")
        except ApiError as failure:
            error = str(failure)
        self._note_handshakes(shaken, began)
        self._call = attempt_after(self._call, began, error)

    def _note_handshakes(self, shaken: dict[str, Handshake], began: float) -> None:
        refusal = next((each.refusal for each in shaken.values() if each.refusal), "")
        self._shaken, self._handshake = shaken, attempt_after(self._handshake, began, refusal) if shaken else None
