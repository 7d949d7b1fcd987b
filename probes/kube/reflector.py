"""Keeps a local copy of one collection by list and watch, and knows when that copy was last good."""

import asyncio
import random
import time
from collections.abc import Callable
from functools import cache
from typing import Any, Generic, TypeVar

import msgspec

from probes.kube.client import ApiError, Client, NoAnswer, TooLarge
from probes.kube.objects import Object, Resource

Item = TypeVar("Item", bound=Object)
LIST_TIMEOUT = 30


class ListMetadata(Object):
    resource_version: str = ""
    next_page: str = msgspec.field(default="", name="continue")


class Listing(Object, Generic[Item]):
    metadata: ListMetadata = msgspec.field(default_factory=ListMetadata)
    items: list[Item] = []


class _Event(msgspec.Struct):
    type: str
    object: msgspec.Raw


class _Failure(msgspec.Struct):
    code: int = 0
    message: str = ""


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind)


@cache
def listing_of(kind: Any) -> Any:
    return Listing[kind]


class Reflector(Generic[Item]):
    def __init__(
        self,
        client: Client,
        path: str,
        kind: type[Item],
        interval: float,
        on_change: Callable[[Item | None, Item | None], object],
        selector: str = "",
        page_size: int = 500,
        most: int = 200_000,
    ) -> None:
        self.client, self.path, self.kind, self.interval, self.on_change = client, path, kind, interval, on_change
        self.page_size, self.most = page_size, most
        self.items: dict[str, Item] = {}
        self.error: ApiError | None = None
        self.failing_since: float | None = None
        self.listed = False
        self.tried = asyncio.Event()
        self._query = {"labelSelector": selector} if selector else {}
        self._version = ""
        self.task = asyncio.create_task(self._run())

    @property
    def denied(self) -> bool:
        return bool(self.error and self.error.status in (403, 404))

    async def _run(self) -> None:
        backoff = 0.25
        while not self.task.cancelling():
            began = time.monotonic()
            try:
                if not self._version:
                    await self._list()
                await self._watch()
                backoff = 0.25
            except ApiError as error:
                if error.status != 410:
                    self.error, self.failing_since = error, self.failing_since or time.time()
                    self.tried.set()
                # After a refusal, listing again is all that keeps a copy current that may not be watched.
                if error.status not in (0, 401, 429):
                    self._version = ""
                slowest = self.interval * (30 if isinstance(error, TooLarge) else 3 if self.denied else 0.5)
                backoff = max(error.retry_after, slowest if slowest > self.interval else min(2 * backoff, slowest))
            await asyncio.sleep(backoff * random.uniform(1, 1.2) - (time.monotonic() - began))

    async def _list(self) -> None:
        found: dict[str, Any] = {}
        query = {**self._query, "limit": str(self.page_size)}
        while True:
            page = await self.client.get(self.path, listing_of(self.kind), query, timeout=LIST_TIMEOUT, urgent=True)
            found |= {item.metadata.key: item for item in page.items}
            if len(found) > self.most:
                raise TooLarge(f"more than the limit of {self.most:,} objects")
            if not page.metadata.next_page:
                break
            query["continue"] = page.metadata.next_page
        before, self.items = self.items, found
        self._version, self.listed = page.metadata.resource_version, True
        for key in before.keys() | found.keys():
            if before.get(key) != found.get(key):
                self.on_change(before.get(key), found.get(key))
        self.tried.set()

    async def _watch(self) -> None:
        # A connection that has gone silent looks like a quiet cluster. Asking the server to end each
        # watch soon, and giving up if it does not, finds out before the copy is three intervals old.
        lifetime = max(1, round(self.interval * random.uniform(2, 2.5)))
        query = {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": self._version}
        query |= {**self._query, "timeoutSeconds": str(lifetime)}
        began = time.time()
        try:
            async for line in self.client.lines(self.path, query, lifetime + self.client.timeout):
                self.error = self.failing_since = None
                if line:
                    self._apply(_decoder(_Event).decode(line))
        except NoAnswer:
            self.failing_since = self.failing_since or began + lifetime
            raise
        except msgspec.DecodeError as error:
            raise ApiError(f"a watch event cannot be decoded: {error}", 422) from None

    def _apply(self, event: _Event) -> None:
        if event.type == "ERROR":
            failure = _decoder(_Failure).decode(event.object)
            raise ApiError(failure.message, failure.code or 500)
        item = _decoder(Resource if event.type == "BOOKMARK" else self.kind).decode(event.object)
        self._version = item.metadata.resource_version
        if event.type == "DELETED":
            self.on_change(self.items.pop(item.metadata.key, None), None)
        elif event.type != "BOOKMARK":
            before, self.items[item.metadata.key] = self.items.get(item.metadata.key), item
            self.on_change(before, item)
