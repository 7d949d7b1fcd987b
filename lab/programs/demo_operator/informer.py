import http.client
import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from lab.programs.demo_operator.runtime import Failure, call, log, send


class Informer:
    def __init__(self, go_type: str, path: str, on_change: Callable[[str], object]) -> None:
        self.go_type, self.path, self.on_change = go_type, path, on_change
        self.cache: dict[str, Any] = {}
        self.synced = threading.Event()
        self.deaf = False

    def run(self) -> None:
        backoff = 0.8
        while True:
            try:
                version = self._list()
                while version:
                    version = self._watch(version)
                    backoff = 0.8
            except Failure as error:
                log("error", "Failed to watch", reflector="cache/reflector.go:343", type=self.go_type, error=str(error))
            time.sleep(backoff)
            backoff = min(backoff * 2, 5)

    def _list(self) -> str:
        try:
            listing = call("GET", self.path)
            for item in listing["items"]:
                self._store(item)
        except Failure as error:
            raise Failure(f"failed to list {self.go_type}: {error}") from error
        self.synced.set()
        return str(listing["metadata"]["resourceVersion"])

    def _watch(self, version: str) -> str:
        """Returns the version to go on from, or nothing if it has to list again."""
        with suppress(OSError, http.client.HTTPException):
            for line in send("GET", f"{self.path}?watch=true&timeoutSeconds=5&resourceVersion={version}"):
                if self.deaf:
                    threading.Event().wait()
                event = json.loads(line)
                if event["type"] == "ERROR":
                    return ""
                if event["type"] == "DELETED":
                    self.cache.pop(event["object"]["metadata"]["name"], None)
                else:
                    self._store(event["object"])
                version = event["object"]["metadata"]["resourceVersion"]
        return version

    def _store(self, item: Any) -> None:
        name = item["metadata"]["name"]
        before, self.cache[name] = self.cache.get(name), item
        if not before or before["metadata"].get("generation") != item["metadata"].get("generation"):
            self.on_change(name)
