"""Which of a container's logged errors still stand in its way, when they are held against the API side."""

import re
from collections.abc import Iterator

from msgspec import Struct, structs

from probes.evidence import access_key
from probes.model import Proof
from probes.parse.logs.digest import INFORMER_PAUSE, ErrorSeries, Log
from probes.parse.logs.errors import LoggedError
from probes.parse.spells import FIRST_PAUSE, RECONCILE_PAUSE, next_retry_within
from probes.state import slack
from probes.state.calls import calls_to
from probes.state.cluster import Cluster
from probes.state.containers import Container
from probes.state.replicas import Replicas

TOTAL = ("unauthorized", "apiserver-unreachable")  # these stop every request, so they are not about one kind
_EXPLAINS_NOTHING = ("cache-sync-timeout", "lease-lost", "dependency-missing")


class Obstacle(Struct, frozen=True, eq=False):
    container: Container
    series: ErrorSeries
    present: bool | None  # on the API side, now; None where that cannot be asked
    waits_for: tuple[str, ...] = ()  # the subjects that are at fault
    is_over: bool = False  # or rather has stayed away, and its container has not shown that it recovered
    is_needed: bool = False  # an informer's, of a kind that its role names or that it owns
    source: str = "log"

    @property
    def error(self) -> LoggedError:
        return self.series.error

    @property
    def proof(self) -> Proof:
        return Proof(self.source, self.series.last_at, self.series.text)

    @property
    def had_synced(self) -> bool:
        """Its cache was filled before the errors began."""
        container, began = self.container, self.series.first_at
        is_late = began - container.acting_since > container.grace
        return self.series.began_with_watch or is_late or (container.synced_at or began) < began - slack.SAME_START


def obstacles_of(replicas: Replicas, container: Container, succeeded_at: float) -> list[Obstacle]:
    """Those of the last container count too, until this one has got past start-up."""
    found = []
    if (previous := container.seen.previous_log) and not container.past_startup:
        is_in_a_crash_loop = not container.running or container.last_lifetime is not None
        for each in _examined(replicas, container, previous):
            was_its_last = previous.last_line_at - each.series.last_at <= INFORMER_PAUSE
            was_its_last = was_its_last and not _got_past(previous, each.series)
            may_remain = is_in_a_crash_loop and succeeded_at <= each.series.last_at + slack.IN_FLIGHT
            if was_its_last and (each.present or (each.present is None and may_remain)):
                found.append(each)
    if log := container.log:
        standing = (_standing(replicas, log, each, succeeded_at) for each in _examined(replicas, container, log))
        found += filter(None, standing)
    return list({(each.error.cause, each.error.subject, each.error.origin): each for each in found}.values())


def is_proven(cluster: Cluster, obstacle: Obstacle, hold: float) -> bool:
    """One error alone proves nothing, and errors that cannot be checked must go on for a while."""
    series, cause = obstacle.series, obstacle.error.cause
    if obstacle.present is not None:
        return obstacle.present and (series.count > 1 or obstacle.is_needed)
    if series.pause > cluster.config.thresholds.error_backoff:  # two such errors may be two accidents
        return series.count > 2 and cause not in TOTAL
    # While the API server was away for us too, failed requests said nothing about the controller.
    if cause in (*TOTAL, ""):
        return series.last_at - max(series.first_at, cluster.evidence.readable_since) >= max(hold, 1)
    return series.count > 1 and series.last_at - series.first_at >= slack.PROVEN_SHARE * hold


def patience(cluster: Cluster, series: ErrorSeries) -> float:
    """How long the error may stay away while its cause remains."""
    longest_backoff = cluster.config.thresholds.error_backoff
    if series.pause > longest_backoff and series.error.cause not in TOTAL:
        return series.pause + longest_backoff  # each attempt takes long to fail, as a list that times out does
    return min(longest_backoff, next_retry_within(series.last_at - series.first_at))


def examine(replicas: Replicas, container: Container, series: ErrorSeries) -> Obstacle:
    series = _with_its_kind(replicas, series)
    cluster, error, evidence = replicas.cluster, series.error, replicas.cluster.evidence
    present, waits_for = None, list[str]()
    match error.cause:
        case "kind-missing" | "discovery-failed":
            api = cluster.apiservice(error.group, error.version)
            if api and not api.status.holds("Available"):
                present, waits_for = True, [cluster.id_of("apiservice", api.metadata.name)]
            elif error.cause == "discovery-failed":
                present = False
            elif evidence.discovery and (error.group is not None or error.kind):
                present = cluster.served(error) is None
        case "forbidden":
            allowed = container.seen.allowed.get(access_key(error))
            present = None if allowed is None else not allowed
        case "conversion-failed":
            present = False
            if (crd := replicas.crd_in(error)) and crd.converter:
                listing, waits_for = evidence.listings.get(crd.metadata.name), [cluster.id_of("crd", crd.metadata.name)]
                present = evidence.backend(crd.converter).is_broken or (bool(listing.error) if listing else None)
        case "webhook-call-failed":
            waits_for = list(_broken_webhooks(cluster, error.subject))
            present = bool(waits_for)
        case "unauthorized" | "apiserver-unreachable" if _gets_through(replicas, container, series):
            present = False
    named = (*replicas.seen.watches, *replicas.seen.may_own, *replicas.profile.owns)
    is_needed = error.origin == "informer" and error.subject in (*named, *map(cluster.kinds.get, named))
    return Obstacle(container, series, present, tuple(waits_for), is_needed=is_needed)


def _with_its_kind(replicas: Replicas, series: ErrorSeries) -> ErrorSeries:
    """An informer that is made for any type names none, though the error that it passes on may."""
    if series.error.origin != "informer" or series.error.subject or series.error.cause in TOTAL:
        return series
    watched = filter(None, map(replicas.cluster.kinds.get, replicas.seen.watches))
    kind = next((each for each in watched if re.search(rf"\b{re.escape(each)}(Spec|Status|List)?\b", series.text)), "")
    return structs.replace(series, error=structs.replace(series.error, subject=kind, kind=kind)) if kind else series


def _examined(replicas: Replicas, container: Container, log: Log) -> Iterator[Obstacle]:
    telling = (each for each in log.errors if not (each.error.cause in _EXPLAINS_NOTHING or each.error.is_incidental))
    return (examine(replicas, container, each) for each in telling)


def _got_past(log: Log, series: ErrorSeries) -> bool:
    """It took its Lease after the error, which no request could have done while that stood."""
    stops_the_election = series.error.origin == "election" or series.error.cause in TOTAL
    return stops_the_election and (log.leading_since or 0) > series.last_at


def _standing(replicas: Replicas, log: Log, obstacle: Obstacle, succeeded_at: float) -> Obstacle | None:
    """Silence alone is not recovery."""
    cluster, container, series = replicas.cluster, obstacle.container, obstacle.series
    quiet = log.read_at - series.last_at
    if series.error.origin == "reconcile":
        return obstacle if obstacle.present and quiet <= RECONCILE_PAUSE else None
    # Back-off may have grown during an earlier fault, so a confirmed error gets the longest.
    is_certain = obstacle.present or series.error.cause == "undecodable"
    least = cluster.config.thresholds.error_backoff if obstacle.is_needed and is_certain else 0
    is_overdue = quiet > max(least, patience(cluster, series))
    has_synced = (container.synced_at or 0) > series.last_at and not container.waits
    has_recovered = (
        has_synced or container.worked_after(series.last_at) or succeeded_at > series.last_at + slack.ROUNDING
    )
    if obstacle.present is None:
        if not is_overdue:
            return obstacle
        is_gone = has_recovered or not (is_certain and obstacle.is_needed and _must_show_work(replicas, series))
    elif not obstacle.present:
        is_gone = has_recovered or is_overdue or series.error.cause in TOTAL
    # Some libraries log an error once and give up, where others drop an informer on purpose.
    elif container.waits or not is_overdue or (obstacle.is_needed and not has_recovered):
        return None if series.count == 1 and has_synced else obstacle
    else:
        is_gone = has_recovered
    return None if is_gone else structs.replace(obstacle, is_over=True)


def _must_show_work(replicas: Replicas, series: ErrorSeries) -> bool:
    """An informer may have given up. If it kept retrying, and no status would show a recovery, silence has to do."""
    cluster, may_own = replicas.cluster, replicas.seen.may_own
    followed = filter(None, map(cluster.evidence.progress.get, may_own))
    resources = set(may_own) - {each.resource for each in followed if each.total and not each.answered}
    owned = (*resources, *map(cluster.kinds.get, resources))
    return series.error.subject in owned or series.last_at - series.first_at <= FIRST_PAUSE


def _broken_webhooks(cluster: Cluster, name: str) -> Iterator[str]:
    for configuration in cluster.evidence.webhook_configurations:
        for webhook in (each for each in configuration.webhooks if each.name == name):
            is_broken = cluster.evidence.backend(webhook.client_config).is_broken
            if is_broken or calls_to(cluster, configuration, webhook).failing:
                yield cluster.id_of("webhook", configuration.subject_name(webhook))


def _gets_through(replicas: Replicas, container: Container, series: ErrorSeries) -> bool:
    """If this API server accepts its requests, the errors are over, or about another cluster."""
    leases, interval = container.role.leases, replicas.cluster.config.interval
    if replicas.profile.relays_errors and not leases and container.worked_after(series.first_at):
        return True
    renewed_after = max(((lease.moved_at or 0) - interval for lease in leases), default=0)
    accepted_after = (container.metrics.accepted_after if container.metrics else None) or 0
    sampling_lag = 2 * interval  # each of the two samples that show a success may lag by one
    return max(renewed_after, accepted_after) > max(series.first_at, series.last_at - sampling_lag)
