"""The work queue and its one worker. A Widget's `spec.behaviour` says how its reconcile goes."""

import queue
import threading
import time
from collections import Counter
from typing import Any

from lab.programs.widget_operator.informer import Informer
from lab.programs.widget_operator.runtime import GROUP, NAMESPACE, Failure, call, log, no_match, options, served_kinds

WIDGETS = f"/apis/{GROUP}/v1/namespaces/{NAMESPACE}/widgets"
REVISIONS = f"/apis/apps/v1/namespaces/{NAMESPACE}/controllerrevisions"


class Controller:
    def __init__(self) -> None:
        self.queue: queue.Queue[str] = queue.Queue()
        self.widgets = Informer("*v1.Widget", WIDGETS, self.add)
        self.revisions = Informer("*v1.ControllerRevision", REVISIONS)
        self.started = False
        self.adds = 0
        self.results = Counter({"success": 0, "error": 0, "requeue_after": 0})
        self.busy_since: float | None = None
        self._failures: Counter[str] = Counter()
        self._kinds_at_start = served_kinds()

    def add(self, name: str) -> None:
        if name not in self.queue.queue:
            self.adds += 1
            self.queue.put(name)

    def work(self) -> None:
        log("info", "Starting workers", controller="widget")
        while True:
            name = self.queue.get()
            self.busy_since = time.monotonic()
            try:
                self.results[self._reconcile(name)] += 1
                del self._failures[name]
            except Failure as error:
                log("error", "Reconciler error", controller="widget", name=name, error=str(error))
                self.results["error"] += 1
                self._failures[name] += 1
                threading.Timer(min(0.1 * 2 ** min(self._failures[name], 9), 4), self.add, [name]).start()
            self.busy_since = None

    def _behaviour(self, name: str) -> str | None:
        return self.widgets.cache.get(name, {}).get("spec", {}).get("behaviour")

    def _reconcile(self, name: str) -> str:
        widget = self.widgets.cache.get(name)
        if widget is None or widget["spec"].get("paused"):
            return "success"
        self._list_gadgets()
        while self._behaviour(name) == "hang":
            time.sleep(0.2)
        match self._behaviour(name):
            case "fail":
                raise Failure(widget["spec"].get("error", "the backend rejected the widget"))
            case "requeue" | "slow" as behaviour:
                time.sleep(0.5 if behaviour == "slow" else 0.005)
                self.add(name)
                return "requeue_after"
        if options.keeps_revisions:
            self._keep_revision(widget)
        call("PATCH", f"{WIDGETS}/{name}/status", {"status": {"observedGeneration": widget["metadata"]["generation"]}})
        return "success"

    def _list_gadgets(self) -> None:
        if not options.needs_gadgets:
            return
        kinds = self._kinds_at_start if options.needs_gadgets == "static-mapper" else served_kinds()
        if "Gadget" not in kinds:
            if options.needs_gadgets != "optional":
                raise Failure(f"listing gadgets: {no_match('Gadget')}")
            log("error", "Gadget support is off", error=no_match("Gadget"))

    def _keep_revision(self, widget: Any) -> None:
        """Trusts the revision cache, synced or not: with an empty one it creates again what exists."""
        if not self.revisions.cache:
            owner = call("GET", f"/apis/apps/v1/namespaces/{NAMESPACE}/statefulsets/db")["metadata"]
            reference = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db", "uid": owner["uid"]}
            metadata = {"generateName": "db-", "ownerReferences": [{**reference, "controller": True}]}
            data = {"spec": {"size": widget["spec"]["size"]}}
            call("POST", REVISIONS, {"metadata": metadata, "revision": 1, "data": data})
