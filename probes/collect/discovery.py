"""Which kinds the API server serves, and since when."""

import time

import msgspec
from msgspec import structs

from probes.collect.gaps import gap
from probes.evidence import Discovery, Served
from probes.kube.client import ApiError, Client
from probes.kube.objects import Object, Resource
from probes.model import Gap

_AGGREGATED = ",".join(
    f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList" for version in ("v2", "v2beta1")
)


class _Kind(Object):
    kind: str = ""


class _Resource(Object):
    resource: str
    scope: str = ""
    response_kind: _Kind | None = None


class _Version(Object):
    version: str
    freshness: str = ""
    resources: list[_Resource] = []


class _Group(Resource):
    versions: list[_Version] = []


class _Document(Object):
    items: list[_Group] | None = None


class DiscoveryReader:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._pages: dict[str, tuple[str, list[_Group]]] = {}
        self.discovery: Discovery | None = None
        self.gaps: list[Gap] = []

    async def read(self) -> None:
        try:
            # The core group changes only with an upgrade of the API server, and then /apis does too.
            changed = await self._read_page("/apis")
            if changed or "/api" not in self._pages:
                changed |= await self._read_page("/api")
        except ApiError as error:
            self.gaps = [gap("discovery", error, "get /apis")]
            return
        self.gaps = []
        self.discovery = (
            self._digest() if changed or not self.discovery else structs.replace(self.discovery, at=time.time())
        )

    async def _read_page(self, path: str) -> bool:
        etag = self._pages.get(path, ("", []))[0]
        answer = await self._client.call(path, headers={"Accept": _AGGREGATED, "If-None-Match": etag}, urgent=True)
        if answer.status == 304:
            return False
        try:
            groups = msgspec.json.decode(answer.body, type=_Document).items
        except msgspec.DecodeError:
            groups = None
        if groups is None:
            raise ApiError("the API server has no aggregated discovery, which came with Kubernetes 1.27")
        self._pages[path] = (answer.headers.get("ETag", ""), groups)
        return True

    def _digest(self) -> Discovery:
        now, before = time.time(), self.discovery
        groups = [group for _, page in self._pages.values() for group in page]

        def served(group: str, version: str, resource: _Resource) -> Served:
            known = before.find(group, version, resource=resource.resource) if before else None
            return Served(
                group=group,
                version=version,
                kind=resource.response_kind.kind if resource.response_kind else "",
                resource=resource.resource,
                namespaced=resource.scope == "Namespaced",
                since=known.since if known else now if before else 0,
            )

        return Discovery(
            at=now,
            groups={
                g.metadata.name: tuple(served(g.metadata.name, v.version, r) for v in g.versions for r in v.resources)
                for g in groups
            },
            stale=tuple(f"{g.metadata.name}/{v.version}" for g in groups for v in g.versions if v.freshness == "Stale"),
        )
