"""Asks the API server whether it would still refuse what a log says that it refused."""

import time
from collections.abc import Callable, Iterable

from probes.collect.source import Connection, Source
from probes.evidence import access_key
from probes.kube.objects import Object, Pod
from probes.model import Gap
from probes.parse.logs.digest import ErrorSeries, Log
from probes.parse.logs.errors import LoggedError

MOST_REVIEWS = 12
_TOO_MANY = Gap(
    "access",
    f"it logs more than {MOST_REVIEWS} different refusals, and only that many are confirmed",
    "Mend those that are named; the others are then confirmed in turn.",
)


class _Verdict(Object):
    allowed: bool = False


class _Review(Object):
    status: _Verdict


def denials_in(logs: Iterable[Log]) -> list[ErrorSeries]:
    return [
        series for log in logs for series in log.errors if series.error.cause == "forbidden" and series.error.resource
    ]


class AccessReviews(Source):
    name, grant = "access", "create subjectaccessreviews.authorization.k8s.io"

    def __init__(self, connection: Connection, key: str, latest: Callable[[], tuple[Pod, list[Log]]]) -> None:
        super().__init__(connection, key)
        self._latest = latest
        self.rest = 2  # each read of the log wakes it sooner
        self._allowed_at: dict[str, float] = {}
        self.value: dict[str, bool] = {}

    async def look(self) -> None:
        pod, logs = self._latest()
        denials = denials_in(logs)
        denials.sort(key=lambda series: (series.error.origin == "reconcile", -series.last_at))
        allowed_at, verdicts = {}, {}
        for series in denials[:MOST_REVIEWS]:
            key = access_key(series.error)
            settled = self._allowed_at.get(key, 0) > series.last_at
            verdicts[key] = settled or await self._is_allowed(pod, series.error)
            if verdicts[key]:
                allowed_at[key] = self._allowed_at[key] if settled else time.time()
        if verdicts != self.value:
            self.connection.on_news()
        self._allowed_at, self.value = allowed_at, verdicts
        self.cut_short = _TOO_MANY if len(denials) > MOST_REVIEWS and not all(verdicts.values()) else None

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
        review = await self.client.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec}, _Review)
        return review.status.allowed
