"""Reads one pod's metrics page, through the API server's proxy or a port-forward, and remembers what works."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import aiohttp
from msgspec import structs

from probes.config import Config, Profile
from probes.kube.client import Answer, ApiError, Client, NoAnswer, TooLarge, network_errors, read_capped
from probes.kube.portforward import PodConnector
from probes.model import Gap
from probes.parse.metrics import Metrics, fold, parse_page
from probes.parse.work_counters import counters_in
from probes.sources.metrics_account import MetricsAccount, token_gap
from probes.sources.pod_layout import MetricsEndpoint
from probes.sources.source import Unreadable, gap

MAX_PAGE_BYTES = 8 << 20
_PORT_REMEDY = "Turn its metrics on, set metrics_port for it in the configuration, or configure prometheus."
_UNKNOWN_REMEDY = (
    "If one of them counts its work, name it as work_counter; `doctor --draft-profiles` guesses which. "
    "Otherwise give it a canary."
)
_SIZE_REMEDY = "Configure prometheus, which is asked for the few series that matter."


@dataclass
class MetricsAccess:
    """What the scrapers of one cluster share."""

    client: Client
    account: MetricsAccount
    proxy_blocked: bool = False


class Route(NamedTuple):
    endpoint: MetricsEndpoint
    forwarded: bool
    with_token: bool = False


class Scraper:
    def __init__(self, access: MetricsAccess, namespace: str, pod: str, config: Config) -> None:
        self._access, self._namespace, self._pod, self._config = access, namespace, pod, config
        self._route: Route | None = None
        self._tunnel: aiohttp.ClientSession | None = None
        self._blank: dict[MetricsEndpoint, Metrics] = {}  # a counter with labels appears only with its first count
        self.unknown_counters: tuple[str, ...] = ()
        self.has_answered = False  # at the last read that failed, the pod did, with something else
        self.shows_no_work = False  # that was a metrics page, with no series that is known
        self.is_silent = False  # at the last read, a port-forward timed out and the pod answered in no other way

    async def close(self) -> None:
        if self._tunnel:
            await self._tunnel.close()

    async def read(
        self, before: Metrics | None, endpoints: list[MetricsEndpoint], profile: Profile, put_off: float = 0
    ) -> Metrics:
        if not endpoints:
            raise Unreadable(_advised(Gap("metrics", "no metrics port is declared", _PORT_REMEDY), profile))
        order = (True, False) if self._access.proxy_blocked else (False, True)
        routes = [Route(endpoint, forwarded) for endpoint in endpoints for forwarded in order]
        routes, self._route = [*filter(None, [self._route]), *routes], None
        tried: set[Route] = set()
        gaps: dict[bool, Gap] = {}
        proxy_hung, tunnel_hung, has_answered, page_found = False, False, False, None
        while routes:
            route = routes.pop(0)
            if route in tried or (proxy_hung and not route.forwarded):
                continue
            tried.add(route)
            try:
                answer = await self._get(route)
            except ApiError as error:
                grant = "get,create pods/portforward" if route.forwarded else "get pods/proxy"
                gaps.setdefault(
                    route.forwarded,
                    gap("metrics", error, grant, _SIZE_REMEDY if isinstance(error, TooLarge) else _PORT_REMEDY),
                )
                proxy_hung |= isinstance(error, NoAnswer) and not route.forwarded
                tunnel_hung |= isinstance(error, NoAnswer) and route.forwarded
                if isinstance(error, TooLarge):
                    break
                continue
            source = "port-forward" if route.forwarded else "proxy"
            series = parse_page(answer.body if answer.status == 200 else b"", profile)
            earlier, now = before or self._blank.get(route.endpoint), time.time()
            metrics = fold(earlier, series, profile, now, source, self._config.limits.queues, put_off)
            if answer.status == 200 and not (before or self.unknown_counters or (metrics and metrics.queues)):
                self.unknown_counters = counters_in(answer.body)
            if metrics:
                self._route, self._blank = route, {}
                self.unknown_counters = () if metrics.queues else self.unknown_counters
                self._access.proxy_blocked = route.forwarded and (proxy_hung or self._access.proxy_blocked)
                return metrics
            follow_up, reason = self._next_after(route, answer)
            gaps[route.forwarded] = reason
            if reason.remedy is _UNKNOWN_REMEDY:
                page_found, self._blank[route.endpoint] = reason, Metrics(at=now, first_at=now, source=source)
            if answer.status < 500:  # the pod has answered, and would say the same the other way
                tried.add(route._replace(forwarded=not route.forwarded))
                has_answered = True
            routes = follow_up + routes
        self.has_answered, self.shows_no_work = has_answered, bool(page_found)
        self.is_silent = tunnel_hung and not has_answered and await self._access.client.answers_promptly()
        reasons = dict.fromkeys([page_found] if page_found else gaps.values())
        raise Unreadable(*(_advised(each, profile) for each in reasons))

    def _next_after(self, route: Route, answer: Answer) -> tuple[list[Route], Gap]:
        endpoint = route.endpoint
        where = f"{endpoint.scheme} port {endpoint.port}"
        if answer.status == 200 and b"# TYPE " in answer.body:
            return [], Gap("metrics", f"{where} has metrics, and none that is known to show work", _UNKNOWN_REMEDY)
        if answer.status == 200:
            return [], Gap("metrics", f"{where} has no work queue or client metrics", _PORT_REMEDY)
        if answer.status in (401, 403):  # the proxy drops the Authorization header, so a token needs a tunnel
            refused = token_gap(f"{where} answers {answer.status} to the metrics account's token")
            wanted = Gap("metrics", f"{where} requires a token", "Allow port-forward, or configure prometheus.")
            return [Route(endpoint, True, True)], refused if route.with_token else wanted
        other = endpoint._replace(scheme="http" if endpoint.scheme == "https" else "https")
        mismatch = answer.status == 400 or b"tls: " in answer.body or b"HTTP response to HTTPS" in answer.body
        retry = [route._replace(endpoint=other)] if mismatch else []
        return retry, Gap("metrics", f"{where}: {answer.error()}", _PORT_REMEDY)

    async def _get(self, route: Route) -> Answer:
        port, scheme, path = route.endpoint
        client = self._access.client
        if not route.forwarded:
            proxy = f"/api/v1/namespaces/{self._namespace}/pods/{scheme}:{self._pod}:{port}/proxy{path}"
            answer = await client.fetch(proxy, limit=MAX_PAGE_BYTES)
            if answer.status == 403 and "pods/proxy" in (answer.status_message or ""):
                raise answer.error()
            return answer
        headers = {"Authorization": f"Bearer {await self._access.account.token()}"} if route.with_token else {}
        self._tunnel = self._tunnel or aiohttp.ClientSession(
            connector=PodConnector(client, self._namespace, self._pod, keep_for=self._config.max_age),
            timeout=aiohttp.ClientTimeout(total=client.timeout),
            headers={"Accept-Encoding": "gzip"},
        )
        with network_errors(f"port {port}", client.timeout):
            async with self._tunnel.get(
                f"{scheme}://localhost:{port}{path}", headers=headers, allow_redirects=False
            ) as response:
                return await read_capped(response, MAX_PAGE_BYTES)


def _advised(found: Gap, profile: Profile) -> Gap:
    """With its metrics off, an operator may listen on no port, or serve only Go's own series."""
    if not profile.enable_metrics or found.remedy not in (_PORT_REMEDY, _UNKNOWN_REMEDY):
        return found
    otherwise = "If they are on already, set metrics_port for it in the configuration, or configure prometheus."
    return structs.replace(found, remedy=f"Its metrics are off by default. {profile.enable_metrics} {otherwise}")
