"""The errors that say that a controller's requests do not get through, whatever they are for."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from probes.parse.logs.digest import ErrorSeries
from probes.parse.logs.errors import LoggedError
from probes.parse.spells import LONGEST_PAUSE, next_retry_within
from probes.state import slack
from probes.state.containers import Container
from probes.state.failures import failing_objects
from probes.state.obstacles import TOTAL, Obstacle, examine
from probes.state.replicas import Replicas
from probes.state.tenants import spans_tenants
from probes.state.work import Work, is_most

_CAUSES = (*TOTAL, "throttled")


def shut_out_of(replicas: Replicas, works: Sequence[Work], succeeded_at: float) -> Iterator[Obstacle]:
    """With no work since. One stands while it recurs, or while a change that it held up still waits."""
    for container in (each for each in replicas.acting if each.running):
        logged = [each for each in (container.log.errors if container.log else ()) if each.error.cause in _CAUSES]
        for series in (*logged, *_counted(replicas, container)):
            is_refuted = (
                container.has_got_over(series.first_at, series.last_at)
                or succeeded_at > series.last_at + slack.ROUNDING
            )
            stands = recurs(container, series) or was_owed(works, series.last_at)
            if stands and not is_refuted and _is_its_own(replicas, works, container, series):
                found = examine(replicas, container, series)
                if found.present is not False:
                    yield found if series in logged else structs.replace(found, source="metrics")


def is_throttled(replicas: Replicas, works: Sequence[Work]) -> bool:
    """429s have come for a while, and still do. They let a request through now and then, so work refutes nothing."""
    cluster = replicas.cluster
    spans = [(spell.since, spell.last_at) for each in replicas.at_work if (spell := each.rejections(cluster.now))]
    for container in replicas.at_work:
        logged = (each for each in (container.log.errors if container.log else ()) if each.error.cause == "throttled")
        spans += ((each.first_at, each.last_at) for each in logged if _is_its_own(replicas, works, container, each))
    return any(
        cluster.now - last_at <= LONGEST_PAUSE and last_at - since >= cluster.config.max_age for since, last_at in spans
    )


def _counted(replicas: Replicas, container: Container) -> Iterator[ErrorSeries]:
    """client-go counts a watch that cannot connect, and retries it for ever without a word."""
    if (metrics := container.metrics) and metrics.api_servers == 1:
        times = [at for at in metrics.no_response_at if at > replicas.cluster.evidence.readable_since]
        if len(times) > 1:
            error = LoggedError(cause="apiserver-unreachable", origin="informer")
            yield ErrorSeries(error, len(times), times[0], tuple(times), "its requests get no response")


def recurs(container: Container, series: ErrorSeries) -> bool:
    quiet = (container.log.read_at if container.log else 0) - series.last_at
    return quiet <= next_retry_within(series.last_at - series.first_at)


def was_owed(works: Sequence[Work], at: float) -> bool:
    """A change that waited at that time still does."""
    return any(each.since <= at + slack.ROUNDING for work in works for each in work.unanswered)


def _is_its_own(replicas: Replicas, works: Sequence[Work], container: Container, series: ErrorSeries) -> bool:
    """A reconcile may be speaking of another cluster, which a tenant has given it the address and credentials of."""
    error = series.error
    if error.origin in ("informer", "election") or error.collection in replicas.seen.may_own:
        return True
    if (metrics := container.metrics) and metrics.api_servers == 1:
        is_counted = error.cause == "unauthorized" and any(
            code == "401" and at >= series.first_at for at, code in metrics.refusals
        )
        if is_counted or error.cause not in TOTAL:
            return True  # these are an API server's own words, and it talks to no other
    failed = failing_objects([container], series.first_at).keys() - {""} if error.cause in TOTAL else set()
    is_a_tenants = failed and not spans_tenants(failed)
    return not replicas.profile.relays_errors and (not is_a_tenants or is_most(len(failed), works, works))
