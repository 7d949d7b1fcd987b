"""Keeps a local copy of one collection by list and watch, and knows until when that copy is good."""

import time
from collections.abc import AsyncIterator, Callable, Mapping
from functools import cache
from typing import Any, Generic, TypeVar

import msgspec

from probes.kube.client import ApiError, Client, NoAnswer, TooLarge, decode
from probes.kube.decoding import decode_json
from probes.kube.objects import Object

Item = TypeVar("Item", bound=Object)
LIST_TIMEOUT = 30
PAGE_BYTES, LONGEST_PAGE = 6 << 20, 5000  # few round trips, and no page that holds up the event loop for long
METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}


class ListMetadata(Object):
    resource_version: str = ""
    next_page: str = msgspec.field(default="", name="continue")


class Listing(Object, Generic[Item]):
    metadata: ListMetadata = msgspec.field(default_factory=ListMetadata)
    items: list[Item] = []


class _Head(Object):
    metadata: ListMetadata = msgspec.field(default_factory=ListMetadata)


class _Page(_Head):
    items: list[msgspec.Raw] = []


class _Place(Object):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""


class _Anything(Object):
    metadata: _Place = msgspec.field(default_factory=_Place)


class _Event(msgspec.Struct):
    type: str
    object: msgspec.Raw


class _Failure(msgspec.Struct):
    code: int = 0
    message: str = ""


@cache
def listing_of(kind: Any) -> Any:
    return Listing[kind]


def went_back(earlier: str, later: str) -> bool:
    """Versions of one resource only grow, until its storage is restored from a backup."""
    return earlier.isdecimal() and later.isdecimal() and int(later) < int(earlier)


class Reflector(Generic[Item]):
    def __init__(
        self,
        client: Client,
        path: str,
        kind: type[Item],
        on_change: Callable[[Item | None, Item | None], object],
        selectors: Mapping[str, str] | None = None,
        page_size: int = 500,
        most: int = 200_000,
    ) -> None:
        self.client, self.path, self.kind, self.on_change = client, path, kind, on_change
        self.page_size, self.most = page_size, most
        self.items: dict[str, Item] = {}
        self.undecodable: dict[str, str] = {}  # objects that are left out, with why
        self.version = ""  # from which a watch can go on
        self.good_until: float | None = None  # in the future while a watch is open
        self._query = selectors or {}

    async def list(self) -> None:
        found: dict[str, Any] = {}
        query, began, self.undecodable = {**self._query, "limit": str(self.page_size)}, time.time(), {}
        while True:
            answer = await self.client.call(self.path, query, timeout=LIST_TIMEOUT, urgent=True)
            page = decode(answer, _Page)
            found |= {key: item for key, _, item in map(self._decode, page.items) if item}
            if len(found) > self.most:
                raise TooLarge(f"there are more than the limit of {self.most:,} objects")
            if not page.metadata.next_page:
                break
            fitting = len(page.items) * PAGE_BYTES // len(answer.body)
            query |= {"continue": page.metadata.next_page, "limit": str(max(10, min(fitting, LONGEST_PAGE)))}
        before, self.items = self.items, found
        for key in before.keys() | found.keys():
            if before.get(key) != found.get(key):
                self.on_change(before.get(key), found.get(key))
        self.version, self.good_until = page.metadata.resource_version, began

    async def is_ahead_of_server(self) -> bool:
        """The API server accepts a watch from a version that it has not reached, and sends nothing."""
        page = await self.client.get(self.path, _Head, {"limit": "1"}, headers=METADATA_ONLY, urgent=True)
        return went_back(self.version, page.metadata.resource_version)

    async def watch(self, lifetime: int) -> AsyncIterator[None]:
        """Yields once the watch is open, and after each event.

        A connection that has gone silent looks like a quiet cluster. So the server is asked to end the watch after
        `lifetime`, and it vouches for the copy no longer than that.
        """
        query = {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": self.version}
        query |= {**self._query, "timeoutSeconds": str(lifetime)}
        began = time.time()
        try:
            async for line in self.client.lines(self.path, query, lifetime + self.client.timeout):
                if line:
                    self._apply(decode_json(line, _Event))
                self.good_until = began + lifetime
                yield
        except NoAnswer:
            self.client.drop_idle_connections()
            raise
        except msgspec.DecodeError as error:
            raise ApiError(f"a watch event cannot be decoded: {error}", 422) from None
        finally:
            self.good_until = min(self.good_until or 0, time.time())

    def _decode(self, raw: msgspec.Raw) -> tuple[str, str, Any]:
        """Its key, its version and the object. One odd object must not cost us the others."""
        try:
            item = decode_json(raw, self.kind)
        except msgspec.DecodeError as error:
            place = decode_json(raw, _Anything).metadata
            self.undecodable[key := f"{place.namespace}/{place.name}"] = str(error)
            return key, place.resource_version, None
        self.undecodable.pop(key := item.metadata.key, None)
        return key, item.metadata.resource_version, item

    def _apply(self, event: _Event) -> None:
        if event.type == "ERROR":
            failure = decode_json(event.object, _Failure)
            raise ApiError(failure.message, failure.code or 500)
        if event.type == "BOOKMARK":
            self.version = decode_json(event.object, _Anything).metadata.resource_version
            return
        key, self.version, item = self._decode(event.object)
        before = self.items.get(key)
        if event.type == "DELETED":
            item = None
            self.undecodable.pop(key, None)
        if item:
            self.items[key] = item
        else:
            self.items.pop(key, None)
        if before or item:
            self.on_change(before, item)
