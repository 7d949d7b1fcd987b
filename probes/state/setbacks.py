"""Whatever has happened that could have stopped a controller. Work from before a setback proves nothing about now."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from probes.kube.rbac import in_words
from probes.model import Use
from probes.state import slack
from probes.state.errors import Repeated
from probes.state.latency import SlowRequests
from probes.state.obstacles import TOTAL, Obstacle
from probes.state.replicas import Replicas
from probes.state.rights import MissingRight
from probes.state.subject import Doubt

_SHUT_OUT = {
    "unauthorized": "the API server rejected its credentials",
    "apiserver-unreachable": "it failed to connect to the API server",
    "throttled": "the API server answered it with 429 Too Many Requests",
}


class Setback(NamedTuple):
    at: float
    says: str


def setbacks_of(
    replicas: Replicas,
    obstacles: Sequence[Obstacle],
    shut_out: Sequence[Obstacle],
    errors: Sequence[Repeated],
    missing: Sequence[MissingRight],
    uses: Mapping[str, Use],
) -> Iterator[Setback]:
    yield from (Setback(each.series.last_at, _SHUT_OUT[each.error.cause]) for each in shut_out)
    for container in replicas.at_work:
        if spell := container.repeated_rejections(replicas.cluster.now):
            yield Setback(spell.since, _SHUT_OUT["throttled"])
    for each in (each for each in obstacles if each.container in replicas.at_work and each.error.origin == "informer"):
        is_telling = each.series.count > 1 or each.is_needed
        if each.had_synced and each.present is not False and not each.is_over and is_telling:
            what = each.error.kind or each.error.resource or "a kind"
            yield Setback(each.series.first_at, f"its watch of {what} began to fail")
    for error in (each.error for each in errors if _may_be_its_own(replicas, each)):
        yield Setback(error.first_at, f"it began to log: {error.example}")
    for lack in (each.lack for each in missing if each.is_vital and not each.is_unnoticed):
        if lack.revoked_at:
            yield Setback(lack.revoked_at, f"it lost the permission to {in_words([lack.right])}")
    yield from (Setback(use.gone_at, f"the CRD {name} was deleted") for name, use in uses.items() if use.gone_at)


def _may_be_its_own(replicas: Replicas, found: Repeated) -> bool:
    """Errors of a known cause have checks of their own, which hold back where it passes on its users' errors."""
    if not (found.container and found.error.is_grave) or found.is_a_tenants:
        return False
    if replicas.profile.relays_errors:
        return found.error.cause in TOTAL and not found.container.shows_its_requests
    return not found.error.cause


def unrefuted(setbacks: Iterable[Setback], worked_at: float) -> Iterator[Doubt]:
    """Having nothing to do refutes none of them."""
    if (latest := max(setbacks, default=None)) and latest.at + slack.ROUNDING > worked_at:
        yield Doubt("no-work-since", f"It has not been seen to work since {latest.says.rstrip('.')}.")


def despite_work(
    replicas: Replicas, is_throttled: bool, slow: SlowRequests | None, uses: Mapping[str, Use]
) -> Iterator[Doubt]:
    """Some setbacks stop only a part of it, so they stand until they have stayed away for longer than a back-off."""
    if is_throttled:
        yield Doubt("throttled", "The API server keeps answering it with 429 Too Many Requests.")
    if slow and slow.has_lasted:
        yield Doubt("slower", "Its requests to the API server have become slow.")
    if replicas.cluster.now < replicas.may_crash_until:
        yield Doubt("may-crash-again", "It has crashed more than once, and has not yet outlived its last container.")
    recently = replicas.cluster.now - replicas.cluster.config.thresholds.error_backoff
    for name in (name for name, use in uses.items() if use.is_live and (use.gone_at or 0) > recently):
        yield Doubt("kind-deleted", f"The CRD {name} was just deleted with its objects. The controller may need it.")
