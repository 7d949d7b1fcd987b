"""The work queues that keep a controller from being healthy although no check fires. Each answers for itself."""

from collections.abc import Iterator, Sequence

from probes.evidence.objects import spellings_of
from probes.parse.metrics import Queue
from probes.state.activity import canary_answer
from probes.state.blame import Blame, blame_for_errors, blame_since, failing_despite_their_statuses
from probes.state.containers import Container, is_held, is_jammed, is_stalled
from probes.state.errors import Repeated
from probes.state.failures import failing_objects, uncounted_failures_since
from probes.state.replicas import Replicas
from probes.state.subject import Doubt
from probes.state.work import Work, has_surely_succeeded, is_most
from probes.text import count, plural, span

STEADY_BEATS, MISSED_BEATS = 10, 5  # successes that make a rhythm, and pauses that end it


def queue_doubts_of(
    replicas: Replicas, works: Sequence[Work], unread: Sequence[str], errors: Sequence[Repeated]
) -> Iterator[Doubt]:
    cluster = replicas.cluster
    for container in replicas.at_work:
        for queue in container.main_queues:
            yield from _troubled(replicas, container, queue, works)
            yield from _gone_flat(replicas, container, queue, works)
        for work in works:
            yield from _failing_uncounted(replicas, container, work, works)
        for kind in filter(None, map(cluster.kinds.get, unread)):
            yield from _unproven(replicas, container, kind)
    for work in works:
        yield from _one_error_for_many(replicas, work)
        yield from _one_error_for_most(replicas, work, works, errors)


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
        since = uncounted_failures_since(container, queue, recently) or 0
        was_a_deletion = progress.changed_at > max((since, *(each.latest for each in progress.changes)))
        is_news = since > recently and not was_a_deletion
        if is_news and blame_since(replicas, container, queue, works, since) == Blame.CONTROLLER:
            error = min(each.text for each in failing_objects([container], since, queue.name).values())
            yield Doubt("queue-failing", f"The latest reconciles of {queue.name} have each logged an error: {error}")


def _one_error_for_many(replicas: Replicas, work: Work) -> Iterator[Doubt]:
    """Though others succeed. An object that has turned ready since may be one of them."""
    if hit := failing_despite_their_statuses(replicas, work, since=work.progress.recovered_at):
        yield Doubt("queue-failing", f"It keeps logging one error for objects of several tenants: {hit[0].text}")


def _one_error_for_most(
    replicas: Replicas, work: Work, works: Sequence[Work], errors: Sequence[Repeated]
) -> Iterator[Doubt]:
    """At whatever level it is logged."""
    for error in (each.error for each in errors if each.container and (work.home or not each.is_a_tenants)):
        hit = [name for name in work.progress.current if spellings_of(name).intersection(error.objects)]
        if is_most(len(hit), [work], works) and not has_surely_succeeded(replicas, works, since=error.first_at):
            summary = f"It keeps logging an error for most of its {plural(work.progress.kind)}: {error.example}"
            yield Doubt("queue-failing", summary)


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
