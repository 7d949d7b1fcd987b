"""Probes what stands behind a webhook, from where the API server stands."""

import asyncio
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from probes.evidence import Attempt, Backend
from probes.kube.client import ApiError, NoAnswer, TooLarge
from probes.kube.extensions import ClientConfig, ServiceReference
from probes.kube.objects import EndpointSlice, Service
from probes.kube.portforward import forward
from probes.model import Gap
from probes.sources.dialling import why_not_dial
from probes.sources.handshake import Handshake, Unparsed, shake_hands
from probes.sources.source import Connection, Source, Unreadable, gap, limit_gap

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
    def __init__(self, connection: Connection, webhook: ClientConfig, dialable: list[str]) -> None:
        self.connection, self.webhook, self.dialable = connection, webhook, dialable
        self.addresses: list[Address] | None = None
        self.external_name = ""
        self._written_at: float | None = None
        self._first_seen = time.time()
        self._last_failed_at: float | None = None
        self.call, self.certificate = CallProbe(self), CertificateProbe(self)

    def stop(self) -> None:
        self.call.stop()
        self.certificate.stop()

    def update(
        self, addresses: list[Address] | None, slices: Iterable[EndpointSlice] = (), external_name: str = ""
    ) -> None:
        writes = (write.time for piece in slices for write in piece.metadata.managed_fields)
        self._written_at = max((at.timestamp() - self.connection.client.skew for at in writes if at), default=None)
        if (addresses, external_name) != (self.addresses, self.external_name):
            self.addresses, self.external_name = addresses, external_name
            self.call.wake()
            self.certificate.wake()

    @property
    def ready(self) -> list[Address]:
        return [address for address in self.addresses or () if address.ready]

    @property
    def outside(self) -> tuple[str, int, str] | None:
        """The host, port and certificate's name, where the API server's proxy cannot go."""
        if service := self.webhook.service:
            return (self.external_name, service.port, service.host) if self.external_name else None
        url = urlsplit(self.webhook.url)
        return url.hostname or "", url.port or 443, url.hostname or ""

    def evidence(self) -> Backend:
        seen = self.certificate
        validities = [shaken.validity for shaken in seen.shaken.values() if shaken.validity]
        issued_at, expires_at = min(validities, key=lambda validity: validity[1], default=(None, None))
        if self.addresses is not None and not self.ready and not self.outside:
            self._last_failed_at = time.time()
        for attempt in (self.call.value, seen.value):
            if attempt and attempt.error:
                self._last_failed_at = max(self._last_failed_at or 0, attempt.at)
        return Backend(
            last_failed_at=self._last_failed_at,
            ready_endpoints=None if self.addresses is None else len(self.ready),
            endpoints_written_at=self._written_at,
            call=self.call.value,
            handshake=seen.value,
            issued_at=issued_at,
            expires_at=expires_at,
            first_seen=self._first_seen,
            refusing_pods=seen.refusing,
            answered_at=seen.answered_at,
            silent_since=seen.silent_since,
            outdated_pods=tuple(pod for pod, shaken in seen.shaken.items() if shaken.outdated),
        )


class CallProbe(Source):
    name, label, grant = "probe", "webhook", "get services/proxy"

    def __init__(self, backend: BackendObserver) -> None:
        super().__init__(backend.connection, backend.webhook.key)
        self._backend = backend
        self.value: Attempt | None = None

    async def look(self) -> None:
        backend, service, began, before = self._backend, self._backend.webhook.service, time.time(), self.value
        if backend.outside:
            self.value = attempt_after(before, began, await self._failure_of_dial(*backend.outside))
        elif service and (backend.addresses is None or backend.ready):
            # `/` rather than the webhook's path, whose log would fill with errors. Any answer means reachable.
            namespace, name = (quote(part, safe="") for part in (service.namespace, service.name))
            path = f"/api/v1/namespaces/{namespace}/services/https:{name}:{service.port}/proxy/"
            self.value = attempt_after(before, began, await self._failure_of_call(path))
        else:
            self.value = None
        if _passed(self.value) != _passed(before):
            self.connection.on_news()
            if _passed(self.value) is False or backend.outside:
                backend.certificate.wake()

    async def _failure_of_call(self, path: str) -> str:
        """Empty if the webhook answers. Raises where the call says nothing about it."""
        try:
            answer = await self.client.fetch(path, limit=1 << 16)
        except TooLarge:
            return ""
        except NoAnswer:
            if not (self.value and self.value.error):
                self.client.drop_idle_connections()  # in case that it was our own connection that went silent
            if not await self.client.answers_promptly():
                raise ApiError("the API server is too slow to check whether the webhook responds") from None
            return f"no answer through the API server in {self.client.timeout:.0f} s"
        message = answer.status_message or ""
        if answer.status == 403 and "services/proxy" in message:
            raise answer.error()
        if "no endpoints available" in message and not any(address.pod for address in self._backend.ready):
            raise ApiError("the API server's proxy cannot reach endpoints that are not pods")
        failed = _PROXY_FAILURE.search(message) and not _WANTS_CLIENT_CERTIFICATE.search(message)
        return str(answer.error()) if failed else ""

    async def _failure_of_dial(self, host: str, port: int, name: str) -> str:
        if refusal := why_not_dial(host, port, self._backend.dialable):
            self.value = None
            raise Unreadable(refusal)
        try:
            with suppress(Unparsed):
                await shake_hands(name, self._backend.webhook.ca_bundle, self.client.timeout, host=host, port=port)
        except ApiError as failure:
            return str(failure)
        return ""


class CertificateProbe(Source):
    """Through a port-forward: the proxy verifies no certificate, and cannot tell a frozen pod from a firewall."""

    name, grant = "certificate", "get,create pods/portforward"

    def __init__(self, backend: BackendObserver) -> None:
        super().__init__(backend.connection, backend.webhook.key)
        self._backend = backend
        self.value: Attempt | None = None
        self.shaken: dict[str, Handshake] = {}  # by pod or host
        self.answered_at: dict[str, float] = {}
        self.silent_since: dict[str, float] = {}
        self.refusing: tuple[str, ...] = ()

    async def look(self) -> tuple[Gap, ...]:
        backend, began, known = self._backend, time.time(), (_passed(self.value), bool(self.silent_since))
        answers = _passed(backend.call.value)
        self.rest, results = 1, await self._shake_all(answers)
        shaken = {pod: result for pod, result in results.items() if isinstance(result, Handshake)}
        errors = [result for result in results.values() if isinstance(result, ApiError)]
        if errors and not any(isinstance(error, _NotListening) for error in errors) and len(errors) == len(results):
            self.rest = CALM_INTERVALS if errors[0].status == 403 else 1
            raise errors[0]
        self.answered_at = {pod: at for pod, at in self.answered_at.items() if pod in results} | dict.fromkeys(
            shaken, began
        )
        self.silent_since = {pod: self.silent_since.get(pod, began) for pod in results if results[pod] is None}
        self.refusing = tuple(pod for pod, result in results.items() if isinstance(result, _NotListening))
        self.shaken = shaken if backend.ready or backend.outside else {}
        refusal = next((each.refusal for each in self.shaken.values() if each.refusal), "")
        self.value = attempt_after(self.value, began, refusal) if self.shaken else None
        if _passed(self.value) and _passed(backend.call.value) is not False:
            self.rest = CALM_INTERVALS
        if (_passed(self.value), bool(self.silent_since)) != known:
            self.connection.on_news()
        gaps = [gap(self.name, error, self.grant) for error in errors[:1] if backend.ready]
        if len(backend.ready) > self.config.limits.pods:
            gaps.append(limit_gap(self.name, "it has more pods than the limit, so only some are tried", "pods"))
        return tuple(gaps)

    async def _shake_all(self, answers: bool | None) -> dict[str, Handshake | ApiError | None]:
        backend, service = self._backend, self._backend.webhook.service
        if backend.outside and answers:  # so it may be dialled
            host, port, name = backend.outside
            return {host: await shake_hands(name, backend.webhook.ca_bundle, self.client.timeout, host=host, port=port)}
        if backend.outside or not service:
            return {}
        pods = [address for address in backend.ready or backend.addresses or () if address.pod]
        pods, ask = pods[: self.config.limits.pods], answers is False or not backend.ready
        results = await asyncio.gather(*(self._try_pod(service, address, ask) for address in pods))
        return {address.pod: result for address, result in zip(pods, results, strict=True)}

    async def _try_pod(self, service: ServiceReference, address: Address, ask: bool) -> Handshake | ApiError | None:
        """None if the kubelet connects us, and the pod then says nothing."""
        try:
            connection = await forward(self.client, service.namespace, address.pod, address.port)
        except ApiError as error:
            return error
        bundle, timeout = self._backend.webhook.ca_bundle, self.client.timeout
        try:
            # asyncio closes the socket. Closing it here too would fail the next connection that gets its descriptor.
            return await shake_hands(service.host, bundle, timeout, ask, sock=connection)
        except NoAnswer as error:
            return None if await self.client.answers_promptly() else error
        except ApiError as error:
            return error if isinstance(error, Unparsed) else _NotListening(str(error))


def _passed(attempt: Attempt | None) -> bool | None:
    return not attempt.error if attempt else None
