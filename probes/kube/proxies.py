"""Which proxy a request takes, as Go decides it, and the way through a SOCKS one."""

import ipaddress
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from python_socks import ProxyError
from python_socks.async_.asyncio import Proxy
from requests.utils import get_environ_proxies

from probes.errors import UsageError

_SOCKS = ("socks5", "socks5h")


def proxy_for(server: str, configured: str | None) -> str | None:
    """`proxy-url` always applies. The environment's proxy never does to loopback."""
    address = urlsplit(server)
    if not configured and _is_loopback(address.hostname or ""):
        return None
    proxy = configured or get_environ_proxies(server).get(address.scheme)
    if proxy and "://" not in proxy:
        return f"http://{proxy}"
    if proxy and urlsplit(proxy).scheme not in ("http", "https", *_SOCKS):
        raise UsageError("the proxy's address must start with http://, https:// or socks5://")
    return proxy


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class Connector(aiohttp.TCPConnector):
    """aiohttp knows only HTTP proxies, and aiohttp-socks ignores `tls-server-name`."""

    async def _create_connection(self, req: Any, traces: Any, timeout: Any) -> Any:
        if not (req.proxy and req.proxy.scheme in _SOCKS):
            return await super()._create_connection(req, traces, timeout)
        proxy = Proxy.from_url(str(req.proxy.with_scheme("socks5").with_port(req.proxy.port or 1080)), rdns=True)
        try:
            tunnel = await proxy.connect(req.host, req.port)
        except ProxyError as error:
            raise aiohttp.ClientConnectionError(f"the SOCKS proxy refuses: {error}") from None
        tls = self._get_ssl_context(req)
        name = (req.server_hostname or req.host) if tls else None
        return (await self._loop.create_connection(self._factory, sock=tunnel, ssl=tls, server_hostname=name))[1]
