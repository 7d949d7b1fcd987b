"""Whose fault it is that a work queue's reconciles fail. With nothing else to do, one bad object fails them all."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import Enum, auto

from probes.evidence.objects import Entry
from probes.failures import innermost
from probes.parse.metrics import Queue
from probes.parse.spells import LONGEST_PAUSE, RECONCILE_PAUSE
from probes.state import slack
from probes.state.containers import Container
from probes.state.failures import failing_at_each_retry, failing_objects, named_in_errors
from probes.state.replicas import Replicas
from probes.state.tenants import is_no_tenants, spans_tenants
from probes.state.work import FEW, Work, is_most

MANY = 5  # failing objects, which are too many for accidents however many others there are


class Blame(Enum):
    NONE = auto()
    TENANTS = auto()
    UNSURE = auto()  # too few fail to tell, and they are no tenant's or fail alike; or many do, all of one tenant
    CONTROLLER = auto()


def blame_for_errors(replicas: Replicas, container: Container, queue: Queue, works: Sequence[Work]) -> Blame:
    """NONE unless every reconcile fails."""
    if not queue.failing_since or replicas.cluster.now - (queue.failed_at or 0) > RECONCILE_PAUSE:
        return Blame.NONE
    return blame_since(replicas, container, queue, works, queue.failing_since)


def blame_since(replicas: Replicas, container: Container, queue: Queue, works: Sequence[Work], since: float) -> Blame:
    own = [work for work in works if queue in work.queues]
    logged = failing_objects([container], since, queue.name).keys() - {""}
    # One that failed just before, and not again, has got over it or is gone.
    named = logged or named_in_errors([container], since - replicas.cluster.config.max_age, queue.name)
    failing = len(named) or sum(each.count for work in own for each in work.progress.unready if each.has_failed)
    if not failing:
        return Blame.TENANTS if replicas.profile.relays_errors and queue.successes else Blame.CONTROLLER
    is_telling = failing >= FEW or (own and not replicas.profile.relays_errors)
    do_most_fail = is_telling and (is_most(failing, own, works) or _most_of_all_kinds_fail(container, works, named))
    if failing < MANY and not do_most_fail:
        may_be_its_own = not (queue.successes or replicas.profile.relays_errors)
        is_unsure = (may_be_its_own and _has_no_tenant(replicas, works, named)) or _has_a_twin(container, queue)
        return Blame.UNSURE if is_unsure else Blame.TENANTS
    has_other_tenants = any(w.progress.tenants > 1 and failing < slack.NEARLY_ALL * w.progress.judged for w in own)
    is_one_tenants = logged and has_other_tenants and not spans_tenants(logged, replicas.namespace)
    return Blame.UNSURE if is_one_tenants else Blame.CONTROLLER


def hit_by_one_error(failures: Iterable[Entry]) -> list[Entry]:
    """Those with the most common error, if they are too many for an accident and of several tenants."""
    by_cause = defaultdict[str, list[Entry]](list)
    for each in (each for each in failures if each.name):
        by_cause[innermost(each.text)].append(each)
    hit = max(by_cause.values(), key=len, default=[])
    return hit if len(hit) >= FEW and spans_tenants(each.name for each in hit) else []


def failing_despite_their_statuses(replicas: Replicas, work: Work, since: float = 0) -> tuple[Entry, ...]:
    """Several tenants' objects that say they are well, and have logged one error at each retry. The earliest first."""
    logged = failing_at_each_retry(replicas, work.progress, work.queues, since)
    well = (each for each in logged if each.name in work.progress.current)
    hit = hit_by_one_error(Entry(each.name, each.at - each.retries.lasted, each.at, each.text) for each in well)
    return tuple(sorted(hit, key=lambda each: each.since))


def _has_a_twin(container: Container, queue: Queue) -> bool:
    """Another queue began to fail with it, with the same error for another tenant."""
    began = queue.failing_since or 0
    together = [each for each in container.queues if began and abs((each.failing_since or 0) - began) <= LONGEST_PAUSE]
    by_cause = defaultdict[str, dict[str, str]](dict)
    for each in together:
        for failure in failing_objects([container], began - LONGEST_PAUSE, each.name).values():
            by_cause[innermost(failure.text)][each.name] = failure.name
    return any(queue.name in names and spans_tenants(filter(None, names.values())) for names in by_cause.values())


def _has_no_tenant(replicas: Replicas, works: Sequence[Work], named: set[str]) -> bool:
    """Of any of them. A log may leave out the namespace."""
    known = (one.name for work in works for each in work.unready for one in each.some)
    in_full = {name.rpartition("/")[2]: name for name in known}
    return any(is_no_tenants(in_full.get(name, name), replicas.namespace) for name in named)


def _most_of_all_kinds_fail(container: Container, works: Sequence[Work], named: set[str]) -> bool:
    stuck = ((each.failing_since, each.name) for work in works for each in work.queues if each.failing_since)
    names = {*named, *(name for at, each in stuck for name in failing_objects([container], at, each))} - {""}
    return spans_tenants(names) and is_most(len(names), works, works)
