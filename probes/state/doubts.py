"""The objects that keep a controller from being healthy although no check fires. Each kind answers for itself."""

from collections.abc import Collection, Iterator, Sequence

from probes.evidence.objects import Ask, Entry, Excuse, Objects, Unready
from probes.failures import is_no_connection, reports_failure, services_in
from probes.state import slack
from probes.state.arrivals import Arrival, arrival_of
from probes.state.errors import Repeated
from probes.state.replicas import Replicas
from probes.state.stragglers import hopeless_newcomers, piling_up
from probes.state.subject import Doubt
from probes.state.tenants import is_no_tenants, spans_tenants
from probes.state.work import Hearing, Pending, Work, hearing_of, is_most
from probes.text import count, plural, some

MOST_NAMED = 3  # objects, so that a summary stays one sentence
_AWAITED = {
    Ask.NEW: "No status has been written for",
    Ask.EDIT: "It has not reconciled a change to",
    Ask.DELETION: "A finalizer blocks the deletion of",
    Ask.DEADLINE: "A scheduled reconcile is overdue for",
}
_UNSEEN = "Nothing shows whether it has reconciled a change to"


def doubts_of(
    replicas: Replicas, works: Sequence[Work], deletions: Sequence[Pending], errors: Sequence[Repeated]
) -> Iterator[Doubt]:
    cluster = replicas.cluster
    if not replicas.workload.wanted:
        yield Doubt("scaled-to-zero", "It is scaled to zero.")
    # A change gets a moment, so that an idle controller does not flap with each.
    pending = (each for work in works for each in work.pending if each.objects.excuse != Excuse.TAKEN_UP)
    waits = [each for each in pending if max(each.objects.since, each.progress.backlog_moved_at) < cluster.lately]
    waits += [each for each in deletions if each.since + cluster.config.thresholds.silent_watch < cluster.lately]
    for each in waits if replicas.at_work or not replicas.pods_known else ():
        lead = _UNSEEN if each.objects.excuse == Excuse.TRACELESS else _AWAITED[each.objects.ask]
        yield Doubt("objects-waiting", f"{lead} {named(each.objects, each.progress.kind)}.")
    unready = [_lasting(replicas, work) for work in works]
    for work, lasting in zip(works, unready, strict=True):
        yield from _mostly_unready(replicas, lasting, work, works)
        yield from _failing_on_a_shared_service(work)
        yield from _no_new_one(replicas, work)
        yield from _many_unfinished(replicas, work)
        yield from _mostly_unrefreshed(work, works)
        yield from _warned_about(work, works, errors)
        yield from _unheard(replicas, work)
        yield from _perhaps_unheard(replicas, work)
    yield from _mostly_unready_in_all([each for lasting in unready for each in lasting], works)


def perhaps_its_own(replicas: Replicas, owned: Collection[str]) -> Iterator[Doubt]:
    """Where several controllers have the same claim to a kind, a change that waits is a doubt for each."""
    cluster, seen = replicas.cluster, replicas.seen
    unowned = (name for name in seen.may_own if name not in owned)
    named_in_its_role = (name for name in unowned if name in seen.watches or name.partition(".")[2] in seen.manages)
    for progress in filter(None, map(cluster.evidence.progress.get, named_in_its_role)):
        for each in (each for each in progress.waiting if each.ask in (Ask.NEW, Ask.EDIT) and not each.excuse):
            seen_to_come = each.where(lambda one: cluster.evidence.readable_since < one.since < cluster.lately)
            if seen_to_come and progress.backlog_moved_at < cluster.lately:
                objects = named(seen_to_come, progress.kind)
                yield Doubt("objects-waiting", f"No controller has reconciled {objects}, and this one may own them.")


def named(objects: Objects, kind: str) -> str:
    """'3 Widgets (a, b and c)'."""
    names = [each.name for each in objects.some[:MOST_NAMED]]
    rest = f"{', '.join(names)} and {objects.count - len(names)} more" if objects.count > len(names) else some(names)
    return f"{count(objects.count, kind)} ({rest})"


def _says(entry: Entry) -> str:
    return f" {entry.name} says: {entry.text}" if entry.text else ""


def _lasting(replicas: Replicas, work: Work) -> list[Unready]:
    """An object on its way gets a moment."""
    lately = replicas.cluster.lately
    return [each if each.has_failed else each.where(lambda entry: entry.since < lately) for each in work.unready]


def _mostly_unready(
    replicas: Replicas, lasting: Sequence[Unready], work: Work, works: Sequence[Work]
) -> Iterator[Doubt]:
    """The only object of a kind counts too, if it used to be ready and no tenant would hear of it."""
    unready, judged = sum(each.count for each in lasting), work.progress.judged
    recently = replicas.cluster.now - replicas.cluster.config.thresholds.proof_age
    # A run that failed long ago may be kept.
    lapsed = (
        one
        for each in lasting
        if each.was_ready
        for one in each.some
        if one.latest > recently or not each.has_bad_phase
    )
    is_its_only_one = judged == 1 and any(is_no_tenants(one.name, replicas.namespace) for one in lapsed)
    if is_its_only_one or is_most(unready, [work], works):
        says = _says(max(lasting, key=lambda each: each.count).some[0])
        yield Doubt("objects-unready", f"Not ready: {unready} of its {count(judged, work.progress.kind)}.{says}")


def _mostly_unready_in_all(lasting: Sequence[Unready], works: Sequence[Work]) -> Iterator[Doubt]:
    """However its other queues fare. One tenant's are not enough, unless it has no others."""
    number, names = sum(each.count for each in lasting), (entry.name for each in lasting for entry in each.some)
    are_all = number >= sum(work.progress.judged for work in works)
    if is_most(number, works, works) and (are_all or spans_tenants(names)):
        yield Doubt("objects-unready", f"Most of its objects are not ready: {number} in all.")


def _failing_on_a_shared_service(work: Work) -> Iterator[Doubt]:
    """A Service in another namespace is not its tenant's, so the other objects may fail at their next turn."""
    broken = (one for each in work.failed if each.had_worked for one in each.some)
    for one in (each for each in broken if each.since >= work.progress.succeeded_at and is_no_connection(each.text)):
        if shared := [key for key in sorted(services_in(one.text)) if key.partition("/")[0] != one.namespace]:
            summary = f"No {work.progress.kind} has succeeded since one failed to reach the Service {shared[0]}."
            yield Doubt("objects-unready", summary + _says(one))


def _no_new_one(replicas: Replicas, work: Work) -> Iterator[Doubt]:
    """Two tenants may each have made a mistake, but hardly the same."""
    recently = replicas.cluster.now - replicas.cluster.config.thresholds.proof_age
    never_ran = (each for each in work.unready if each.has_bad_phase and not each.was_ready)
    since = max(recently, work.progress.recovered_at)
    newcomers = (*hopeless_newcomers(replicas.cluster, work), *never_ran)
    for each in (each.where(lambda one: one.since > since) for each in newcomers):
        if (each.cause or not each.has_failed) and spans_tenants(one.name for one in each.some):
            summary = f"No new object becomes ready: {named(each, work.progress.kind)}.{_says(each.some[-1])}"
            yield Doubt("new-objects-unready", summary)


def _many_unfinished(replicas: Replicas, work: Work) -> Iterator[Doubt]:
    """They may be waiting for quota, so this pages nobody."""
    if pile := piling_up(replicas.cluster, work):
        summary = f"Many changes take far longer than any before: {named(pile, work.progress.kind)}."
        yield Doubt("objects-unready", summary + _says(pile.some[-1]))


def _mostly_unrefreshed(work: Work, works: Sequence[Work]) -> Iterator[Doubt]:
    if is_most(work.unrefreshed.count, [work], works):
        yield Doubt("objects-waiting", f"It has stopped refreshing {named(work.unrefreshed, work.progress.kind)}.")


def _warned_about(work: Work, works: Sequence[Work], errors: Sequence[Repeated]) -> Iterator[Doubt]:
    """Some statuses never tell of a failure. Many events are mere advice, so alone they page nobody."""
    kind, succeeded_at = work.progress.kind, work.progress.succeeded_at
    for reported in (each.reported for each in errors if each.reported and not each.is_a_tenants):
        is_about_most = reported.kind == kind and work.progress.total and is_most(len(reported.repeated), [work], works)
        is_refuted = succeeded_at > reported.error.first_at - slack.ROUNDING
        if is_about_most and not is_refuted and reports_failure(example := reported.error.example):
            yield Doubt("objects-unready", f"It keeps reporting a failure for most of its {plural(kind)}: {example}")


def _unheard(replicas: Replicas, work: Work) -> Iterator[Doubt]:
    """Of a kind that has no status, only its queue shows that a change has arrived. Some changes are filtered out."""
    cluster, progress = replicas.cluster, work.progress
    takes_each = any(queue.adds >= progress.total > 0 for queue in work.queues)
    changed_at = progress.changed_before(cluster.lately)
    if takes_each and cluster.now - changed_at < cluster.config.thresholds.proof_age and not progress.answered:
        hearing = hearing_of(replicas, progress.kind, Objects(count=1, some=(Entry("", changed_at),)))
        is_missing = any(arrival_of(progress, each, work.queues) == Arrival.MISSING for each in progress.changes[-1:])
        if hearing == Hearing.UNHEARD or (is_missing and hearing != Hearing.BUSY):
            yield Doubt("objects-waiting", f"The last change to its {plural(progress.kind)} has not reached its queue.")


def _perhaps_unheard(replicas: Replicas, work: Work) -> Iterator[Doubt]:
    """Some edits bring fewer adds than others, or no status, so this pages nobody, and passes."""
    cluster, progress = replicas.cluster, work.progress
    recently = cluster.now - cluster.config.thresholds.proof_age
    for waiting in (each for each in progress.waiting if each.ask == Ask.EDIT and not progress.has_generations):
        recent = waiting.where(lambda each: recently < each.latest < cluster.lately and not each.was_acted_on)
        if progress.answers_edits and recent.count > 1:
            summary = f"Unlike earlier changes, those to {named(recent, progress.kind)} have brought no new status."
            yield Doubt("objects-waiting", summary)
        elif unsure := recent.where(lambda each: arrival_of(progress, each, work.queues) == Arrival.UNSURE):
            summary = f"The last change to {named(unsure, progress.kind)} may not have reached its queue."
            yield Doubt("objects-waiting", summary)
