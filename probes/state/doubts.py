"""What keeps a controller from being healthy although no check fires. Each kind and each queue answers for itself."""

from collections.abc import Iterator, Sequence

from probes.evidence.objects import Ask, Entry, Excuse, Objects, Unready
from probes.parse.failures import reports_failure
from probes.parse.metrics import Queue
from probes.state.activity import canary_answer
from probes.state.arrivals import Arrival, arrival_of
from probes.state.blame import Blame, blame_for_errors, blame_since
from probes.state.containers import Container, is_held, is_jammed, is_stalled
from probes.state.errors import Repeated
from probes.state.failures import failing_objects, uncounted_failures_since
from probes.state.replicas import Replicas
from probes.state.stragglers import hopeless_newcomers
from probes.state.subject import Doubt
from probes.state.tenants import is_no_tenants, spans_tenants
from probes.state.work import Hearing, Pending, Work, hearing_of, is_most
from probes.text import count, plural, some, span

STEADY_BEATS, MISSED_BEATS = 10, 5  # successes that make a rhythm, and pauses that end it
MOST_NAMED = 3  # objects, so that a summary stays one sentence
_AWAITED = {
    Ask.NEW: "No status has been written for",
    Ask.EDIT: "It has not reconciled a change to",
    Ask.DELETION: "A finalizer blocks the deletion of",
    Ask.DEADLINE: "A scheduled reconcile is overdue for",
}


def doubts_of(
    replicas: Replicas, works: Sequence[Work], deletions: Sequence[Pending], unread: Sequence[str]
) -> Iterator[Doubt]:
    cluster = replicas.cluster
    if not replicas.workload.wanted:
        yield Doubt("scaled-to-zero", "It is scaled to zero.")
    # A change gets a moment, so that an idle controller does not flap with each.
    pending = (each for work in works for each in work.pending if each.objects.excuse != Excuse.TAKEN_UP)
    waits = [each for each in pending if max(each.objects.since, each.progress.backlog_moved_at) < cluster.lately]
    waits += [each for each in deletions if each.since + cluster.config.thresholds.silent_watch < cluster.lately]
    for each in waits if replicas.at_work or not replicas.pods_known else ():
        yield Doubt("objects-waiting", f"{_AWAITED[each.objects.ask]} {named(each.objects, each.progress.kind)}.")
    unready = [_lasting(replicas, work) for work in works]
    for work, lasting in zip(works, unready, strict=True):
        yield from _mostly_unready(replicas, lasting, work, works)
        yield from _no_new_one(replicas, work)
        yield from _unheard(replicas, work)
        yield from _perhaps_unheard(replicas, work)
    yield from _mostly_unready_in_all([each for lasting in unready for each in lasting], works)
    for container in replicas.at_work:
        for queue in container.main_queues:
            yield from _troubled(replicas, container, queue, works)
            yield from _gone_flat(replicas, container, queue, works)
        for work in works:
            yield from _failing_uncounted(replicas, container, work, works)
        for kind in filter(None, map(cluster.kinds.get, unread)):
            yield from _unproven(replicas, container, kind)


def named(objects: Objects, kind: str) -> str:
    """'3 Widgets (a, b and c)'."""
    names = [each.name for each in objects.some[:MOST_NAMED]]
    rest = f"{', '.join(names)} and {objects.count - len(names)} more" if objects.count > len(names) else some(names)
    return f"{count(objects.count, kind)} ({rest})"


def _lasting(replicas: Replicas, work: Work) -> list[Unready]:
    """An object on its way gets a moment."""
    lately = replicas.cluster.lately
    return [each if each.has_failed else each.where(lambda entry: entry.since < lately) for each in work.unready]


def _mostly_unready(
    replicas: Replicas, lasting: Sequence[Unready], work: Work, works: Sequence[Work]
) -> Iterator[Doubt]:
    """The only object of a kind counts too, if it has broken and no tenant would hear of it."""
    unready, judged = sum(each.count for each in lasting), work.progress.judged
    broken = (one.name for each in lasting if each.has_failed and each.had_worked for one in each.some)
    is_its_only_one = judged == 1 and any(is_no_tenants(name, replicas.namespace) for name in broken)
    if is_its_only_one or is_most(unready, [work], works):
        first = max(lasting, key=lambda each: each.count).some[0]
        says = f" {first.name} says: {first.text}" if first.text else ""
        yield Doubt("objects-unready", f"Not ready: {unready} of its {count(judged, work.progress.kind)}.{says}")


def _mostly_unready_in_all(lasting: Sequence[Unready], works: Sequence[Work]) -> Iterator[Doubt]:
    """However its other queues fare. One tenant's are not enough, unless it has no others."""
    number, names = sum(each.count for each in lasting), (entry.name for each in lasting for entry in each.some)
    are_all = number >= sum(work.progress.judged for work in works)
    if is_most(number, works, works) and (are_all or spans_tenants(names)):
        yield Doubt("objects-unready", f"Most of its objects are not ready: {number} in all.")


def _no_new_one(replicas: Replicas, work: Work) -> Iterator[Doubt]:
    """Two tenants may each have made a mistake, but hardly the same."""
    recently = replicas.cluster.now - replicas.cluster.config.thresholds.proof_age
    for each in (each.where(lambda one: one.since > recently) for each in hopeless_newcomers(replicas.cluster, work)):
        if (each.cause or not each.has_failed) and spans_tenants(one.name for one in each.some):
            yield Doubt("new-objects-unready", f"No new object becomes ready: {named(each, work.progress.kind)}.")


def warned_about(replicas: Replicas, works: Sequence[Work], errors: Sequence[Repeated]) -> Iterator[Doubt]:
    """Events are all that some kinds have for a status. Many are mere advice, so alone they page nobody."""
    for found in (each for each in errors if not each.is_a_tenants and reports_failure(each.error.example)):
        for work in (each for each in works if found.reported and found.reported.kind == each.progress.kind):
            is_unrefuted = work.progress.succeeded_at <= found.error.first_at + replicas.cluster.config.max_age
            if found.reported and is_unrefuted and is_most(found.reported.objects, [work], works):
                summary = f"It keeps reporting a failure for most of its {plural(work.progress.kind)}"
                yield Doubt("objects-unready", f"{summary}: {found.error.example}")


def _unheard(replicas: Replicas, work: Work) -> Iterator[Doubt]:
    """Of a kind that has no status, only its queue shows that a change has arrived. Some changes are filtered out."""
    cluster, progress = replicas.cluster, work.progress
    takes_each = any(queue.adds >= progress.total > 0 for queue in work.queues)
    is_recent = cluster.now - cluster.config.thresholds.proof_age < progress.changed_at < cluster.lately
    if takes_each and is_recent and not progress.answered:
        hearing = hearing_of(replicas, progress.kind, Objects(count=1, some=(Entry("", progress.changed_at),)))
        is_missing = any(arrival_of(progress, each, work.queues) == Arrival.MISSING for each in progress.changes[-1:])
        if hearing == Hearing.UNHEARD or (is_missing and hearing != Hearing.BUSY):
            yield Doubt("objects-waiting", f"The last change to its {plural(progress.kind)} has not reached its queue.")


def _perhaps_unheard(replicas: Replicas, work: Work) -> Iterator[Doubt]:
    """Some edits bring fewer adds than others, so this pages nobody, and passes."""
    cluster, progress = replicas.cluster, work.progress
    recently = cluster.now - cluster.config.thresholds.proof_age
    for waiting in (each for each in progress.waiting if each.ask == Ask.EDIT and not progress.has_generations):
        recent = waiting.where(lambda each: recently < each.latest < cluster.lately)
        if unsure := recent.where(lambda each: arrival_of(progress, each, work.queues) == Arrival.UNSURE):
            summary = f"The last change to {named(unsure, progress.kind)} may not have reached its queue."
            yield Doubt("objects-waiting", summary)


def _troubled(replicas: Replicas, container: Container, queue: Queue, works: Sequence[Work]) -> Iterator[Doubt]:
    cluster, blame = replicas.cluster, blame_for_errors(replicas, container, queue, works)
    if is_jammed(cluster, queue):
        yield Doubt("queue-stuck", f"Every worker of {queue.name} has been on one item for {span(queue.longest)}.")
    elif is_held(cluster, queue) and queue.active > 1 and (queue.succeeded_after or 0) < cluster.now - queue.longest:
        yield Doubt("queue-stuck", f"No reconcile of {queue.name} has succeeded for {span(queue.longest)}.")
    elif is_stalled(cluster, container, queue):
        yield Doubt("queue-stuck", f"The queue {queue.name} holds {count(queue.depth, 'item')} that no worker takes.")
    elif blame in (Blame.UNSURE, Blame.CONTROLLER) and (queue.failing_since or 0) < cluster.lately:
        yield Doubt("queue-failing", f"The latest reconciles of {queue.name} have all failed.")
    elif container.young and queue.errors and not queue.successes:  # too early to tell whose fault that is
        yield Doubt("queue-failing", f"No reconcile of {queue.name} has succeeded since it started.")


def _failing_uncounted(replicas: Replicas, container: Container, work: Work, works: Sequence[Work]) -> Iterator[Doubt]:
    """Where statuses are written, they tell. Many log an error for an object that has been deleted."""
    progress, recently = work.progress, replicas.cluster.now - replicas.cluster.config.thresholds.proof_age
    for queue in () if progress.answered or not progress.total else container.queues_of(progress.kind):
        since = uncounted_failures_since(container, queue) or 0
        was_a_deletion = progress.changed_at > max((since, *(each.latest for each in progress.changes)))
        is_news = since > recently and not was_a_deletion
        if is_news and blame_since(replicas, container, queue, works, since) == Blame.CONTROLLER:
            error = min(each.text for each in failing_objects([container], since, queue.name).values())
            yield Doubt("queue-failing", f"The latest reconciles of {queue.name} have each logged an error: {error}")


def _gone_flat(replicas: Replicas, container: Container, queue: Queue, works: Sequence[Work]) -> Iterator[Doubt]:
    """Steady work has ended, and the changes that drove it did not end with it."""
    cluster, rhythm, ended_at = replicas.cluster, queue.rhythm, queue.succeeded_after or 0
    silence = cluster.config.thresholds.silent_watch
    if not rhythm or rhythm.beats < STEADY_BEATS or ended_at - rhythm.since < MISSED_BEATS * silence:
        return
    own = [work.progress for work in works if queue in work.queues]
    changed_at = max((each.changed_at for each in own or [work.progress for work in works]), default=0)
    load_ended = changed_at >= ended_at - MISSED_BEATS * max(rhythm.pause, cluster.config.interval)
    canary = canary_answer(replicas)
    # Where its kind is not known, other work may show that only this queue's load has ended.
    others_at = max((canary.answered_at or 0) if canary else 0, *(q.succeeded_after or 0 for q in container.queues))
    is_missed = cluster.now - ended_at > max(silence, MISSED_BEATS * rhythm.pause)
    if is_missed and not load_ended and (any(each.total for each in own) or others_at <= ended_at):
        yield Doubt(
            "gone-flat", f"It used to reconcile {queue.name} regularly, but has not for {span(cluster.now - ended_at)}."
        )


def _unproven(replicas: Replicas, container: Container, kind: str) -> Iterator[Doubt]:
    """Work on one kind does not vouch for another whose objects cannot be seen."""
    cluster, metrics = replicas.cluster, container.metrics
    seen_from_its_start = metrics and metrics.first_at - container.acting_since <= cluster.config.max_age
    for queue in (each for each in container.queues_named(kind) if each.done and each in container.main_queues):
        at = queue.succeeded_after or (container.acting_since if queue.successes and seen_from_its_start else 0)
        if cluster.now - at > cluster.config.thresholds.proof_age:
            summary = f"Its {plural(kind)} cannot be read, and their queue shows no recent success."
            yield Doubt("kind-unproven", summary)
