"""Asks the API server whether it would still refuse what a log says that it refused, and how far that goes."""

import time
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from probes.evidence import Lack, access_key
from probes.kube.client import Client
from probes.kube.objects import Object, Pod
from probes.kube.rbac import Right, permits, user_of
from probes.model import Gap
from probes.parse.logs.digest import ErrorSeries, Log
from probes.sources.account import Account
from probes.sources.source import Connection, Source

MOST_REVIEWS = 20  # of refusals, of the namespaces of one, and of the rights that it may need besides
_TOO_MANY = Gap(
    "access",
    f"it logs more than {MOST_REVIEWS} different refusals, and only that many are confirmed",
    "Fix those that are named; the others are then confirmed in turn.",
)
_NEEDED_TOGETHER = {"informer": ("list", "watch"), "election": ("get", "create", "update")}
_SELDOM = 6  # intervals, while only RBAC raises a doubt; a change to it wakes the source


class _Verdict(Object):
    allowed: bool = False


class _Review(Object):
    status: _Verdict


def denials_in(logs: Iterable[Log]) -> list[ErrorSeries]:
    return [
        series for log in logs for series in log.errors if series.error.cause == "forbidden" and series.error.resource
    ]


class _User:
    """Asks each question once."""

    def __init__(self, client: Client, name: str) -> None:
        self._client, self._name, self._answers = client, name, dict[tuple[Right, str], bool]()

    async def may(self, right: Right, name: str = "") -> bool:
        if (right, name) not in self._answers:
            groups = ["system:authenticated"]
            if self._name.startswith("system:serviceaccount:"):
                groups += ["system:serviceaccounts", f"system:serviceaccounts:{self._name.split(':')[2]}"]
            resource, _, subresource = right.resource.partition("/")
            request = {"verb": right.verb, "group": right.group, "namespace": right.namespace, "name": name}
            attributes = {**request, "resource": resource, "subresource": subresource}
            body = {"spec": {"user": self._name, "groups": groups, "resourceAttributes": attributes}}
            review = await self._client.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", body, _Review)
            self._answers[right, name] = review.status.allowed
        return self._answers[right, name]


class AccessReviews(Source):
    name, grant = "access", "create subjectaccessreviews.authorization.k8s.io"

    def __init__(
        self, connection: Connection, key: str, latest: Callable[[], tuple[Pod, list[Log]]], account: Account
    ) -> None:
        super().__init__(connection, key)
        self._latest, self._account = latest, account
        self._allowed_at: dict[str, float] = {}
        self.value: dict[str, bool] = {}
        self.lacks: tuple[Lack, ...] = ()

    async def look(self) -> None:
        pod, logs = self._latest()
        denials, own = denials_in(logs), _User(self.client, user_of(pod))
        denials.sort(key=lambda series: (series.error.origin == "reconcile", -series.last_at))
        self.rest = 2 if denials else _SELDOM  # each read of the log wakes it sooner
        allowed_at, verdicts, refused, doubted = {}, {}, set[Right](), self._account.doubted
        for series in denials[:MOST_REVIEWS]:
            error, key = series.error, access_key(series.error)
            asked = Right(error.verb or "list", error.group or "", error.resource, error.namespace)
            if self._allowed_at.get(key, 0) > series.last_at:
                verdicts[key], allowed_at[key] = True, self._allowed_at[key]
                continue
            if error.user in ("", user_of(pod)):
                extent = await self._extent(own, asked, series)
                refused.update(await _with_their_pairs(own, extent, error.origin))
                doubted += (each for right in extent for each in self._for_its_other_kinds(right))
                verdicts[key] = not extent
            else:
                verdicts[key] = await _User(self.client, error.user).may(asked, error.name)
            if verdicts[key]:
                allowed_at[key] = time.time()
        unrefused = [right for right in dict.fromkeys(doubted) if right not in refused][:MOST_REVIEWS]
        denied, revoked = await _denied(own, unrefused, pod.metadata.namespace), self._account.revoked
        # One that it never had says nothing of where it needs the other.
        denied += await _with_their_pairs(own, [right for right in denied if right in revoked], "informer")
        lacks = tuple(Lack(right, right in refused, revoked.get(right)) for right in sorted({*refused, *denied}))
        if (verdicts, lacks) != (self.value, self.lacks):
            self.connection.on_news()
        self._allowed_at, self.value, self.lacks = allowed_at, verdicts, lacks
        self.cut_short = _TOO_MANY if len(denials) > MOST_REVIEWS and not all(verdicts.values()) else None

    async def _extent(self, user: _User, asked: Right, series: ErrorSeries) -> list[Right]:
        """Everywhere that it is refused this and needs it. A log names only where it has tried so far."""
        everywhere, account = replace(asked, namespace=""), self._account
        if await user.may(everywhere, series.error.name):
            return []
        if not asked.namespace:
            return [asked]
        places, read = (
            {asked.namespace, *series.namespaces},
            Right("list", asked.group, asked.resource.partition("/")[0]),
        )
        follows = (asked.resource != read.resource or len(places) > 1) and await user.may(read)
        # A subresource is written for each object that it follows, and for no other.
        if asked.resource != read.resource and (holding := account.namespaces_with(asked.collection)) is not None:
            read_in = (each for each in holding if follows or permits(account.granted, replace(read, namespace=each)))
            places = {*(places & holding), *read_in}
        wanted = [replace(asked, namespace=each) for each in sorted(places)]
        wanted = sorted(wanted, key=lambda right: permits(account.granted, right))[:MOST_REVIEWS]
        denied = [right for right in wanted if not await user.may(right, series.error.name if right == asked else "")]
        return [everywhere] if denied and denied == wanted and (follows or everywhere in account.revoked) else denied

    def _for_its_other_kinds(self, right: Right) -> list[Right]:
        """One rule usually gives the same right for the status of each kind in an API group."""
        _, slash, subresource = right.resource.partition("/")
        kinds = (name.partition(".") for name in self._account.watches if slash)
        return [
            replace(right, resource=f"{plural}/{subresource}") for plural, _, group in kinds if group == right.group
        ]


async def _denied(user: _User, rights: Iterable[Right], home: str) -> list[Right]:
    """One that it has in its own namespace, by a group or another authorizer, may be all that it needs."""
    return [right for right in rights if not await user.may(replace(right, namespace=right.namespace or home))]


async def _with_their_pairs(user: _User, denied: list[Right], origin: str) -> list[Right]:
    """Also what it would be refused next, as an informer that may list goes on to watch."""
    together = _NEEDED_TOGETHER.get(origin, ())
    pairs = {replace(right, verb=verb) for right in denied if right.verb in together for verb in together}
    return [*denied, *[right for right in pairs - set(denied) if not await user.may(right)]]
