"""Asks the API server about what a pod or its log complains of."""

import re
import time
from collections.abc import Iterable

from probes.collect.gaps import gap
from probes.evidence import access_key
from probes.kube.client import ApiError, Client
from probes.kube.objects import Event, Object, Pod
from probes.kube.reflector import listing_of
from probes.model import Gap, Proof
from probes.parse.logs.digest import ErrorSeries, Log
from probes.parse.logs.errors import LoggedError
from probes.text import clean

MOST_QUESTIONS = 12
_METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"}
_NOT_FOUND = re.compile(r'\b(configmap|secret)s? "([a-z0-9][a-z0-9.-]*)" not found')


class _Verdict(Object):
    allowed: bool = False


class _Review(Object):
    status: _Verdict


class Questions:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._allowed_at: dict[str, float] = {}
        self.allowed: dict[str, bool] = {}
        self.missing: dict[str, Proof] = {}
        self.gaps: dict[str, Gap] = {}

    async def ask(self, pod: Pod, logs: Iterable[Log | None], about_the_pod: bool) -> None:
        errors = [series for log in logs if log for series in log.errors]
        gaps: dict[str, Gap] = {}
        try:
            await self._review_access(pod, errors)
        except ApiError as error:
            self.allowed, gaps["access"] = {}, gap("access", error, "create subjectaccessreviews.authorization.k8s.io")
        stalled = about_the_pod and not pod.status.holds("Ready")
        self.missing = await self._find_missing(pod, errors, gaps) if stalled else {}
        self.gaps = gaps

    async def _review_access(self, pod: Pod, errors: list[ErrorSeries]) -> None:
        denials = [s for s in errors if s.error.cause == "forbidden" and s.error.resource]
        denials.sort(key=lambda series: (series.error.origin == "reconcile", -series.last_at))
        allowed_at = {}
        for series in denials[:MOST_QUESTIONS]:
            key = access_key(series.error)
            settled = self._allowed_at.get(key, 0) > series.last_at
            allowed = settled or await self._is_allowed(pod, series.error)
            allowed_at[key] = self._allowed_at[key] if settled else time.time() * allowed
        self._allowed_at, self.allowed = allowed_at, {key: bool(at) for key, at in allowed_at.items()}

    async def _is_allowed(self, pod: Pod, error: LoggedError) -> bool:
        user = error.user or f"system:serviceaccount:{pod.metadata.namespace}:{pod.spec.service_account_name}"
        groups = ["system:authenticated"]
        if user.startswith("system:serviceaccount:"):
            groups += ["system:serviceaccounts", f"system:serviceaccounts:{user.split(':')[2]}"]
        resource, _, subresource = error.resource.partition("/")
        request = {"verb": error.verb or "list", "group": error.group, "namespace": error.namespace}
        spec = {
            "user": user,
            "groups": groups,
            "resourceAttributes": {**request, "resource": resource, "subresource": subresource, "name": error.name},
        }
        review = await self._client.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec}, _Review)
        return review.status.allowed

    async def _find_missing(self, pod: Pod, errors: list[ErrorSeries], gaps: dict[str, Gap]) -> dict[str, Proof]:
        now, base = time.time(), f"/api/v1/namespaces/{pod.metadata.namespace}"
        statuses = pod.status.init_container_statuses + pod.status.container_statuses
        messages = [("pod", status.state.waiting.message) for status in statuses if status.state.waiting]
        if pod.status.phase == "Pending":
            try:
                query = {"fieldSelector": f"involvedObject.uid={pod.metadata.uid},type=Warning", "limit": "20"}
                events = await self._client.get(f"{base}/events", listing_of(Event), query)
                messages += [("event", event.message) for event in events.items]
            except ApiError as error:
                gaps["events"] = gap("events", error, "list events")
        missing = {
            f"{found[1]}/{found[2]}": Proof(source, now, clean(message))
            for source, message in messages
            if (found := _NOT_FOUND.search(message))
        }
        for series in errors:
            if series.error.cause == "dependency-missing" and series.error.origin != "reconcile":
                missing[series.error.subject] = Proof("log", series.last_at, series.text)
        # Secrets are never read. A ConfigMap is asked for by name, without its data, if that is allowed.
        in_spec = {f"configmap/{name}" for kind, name in pod.spec.needs() if kind == "configmaps"}
        named = {key for key in missing if key.startswith("configmap/")}
        for key in sorted(named | in_spec if pod.status.phase == "Pending" else named)[:MOST_QUESTIONS]:
            try:
                await self._client.call(f"{base}/configmaps/{key.partition('/')[2]}", headers=_METADATA_ONLY)
                missing.pop(key, None)
            except ApiError as error:
                if error.status == 404:
                    missing.setdefault(key, Proof("api", now, str(error)))
        return {key: self.missing.get(key, proof) for key, proof in missing.items()}
