"""Works out a report's transitions, and appends them to the one sequence that all clusters share."""

from collections.abc import Mapping, Sequence, Set

from django.db.models import F

from dashboard.models import Transition, TransitionSequence
from dashboard.store.batches import BATCH, batches
from dashboard.store.scope import stored_scope
from probes.model import Subject

Known = Mapping[str, tuple[Subject, float]]  # each subject, and since when it has had its status


def between(known: Known, changed: Sequence[Subject], gone: Set[str], at: float) -> list[Transition]:
    """They have no `seq` yet."""

    def move(subject: Subject, after: str | None, summary: str) -> Transition:
        before = known[subject.id][0].status if subject.id in known else None
        fields = {"before": before, "after": after, "at": at, "summary": summary, "scope": stored_scope(subject)}
        return Transition(subject=subject.id, cluster=subject.cluster, **fields)

    moved = (each for each in changed if each.id not in known or known[each.id][0].status != each.status)
    return [
        *(move(each, each.status, each.summary) for each in moved),
        *(move(known[key][0], None, "It no longer exists.") for key in sorted(gone)),
    ]


def append(moves: Sequence[Transition]) -> None:
    """Call it last in its transaction: it takes the sequence's lock, for which every other cluster then waits."""
    following: dict[str, Transition] = {}
    for move in reversed(moves):
        move.until = following[move.subject].at if move.subject in following else None
        following[move.subject] = move
    for at in {move.at for move in following.values()}:
        for batch in batches([key for key, first in following.items() if first.before and first.at == at]):
            Transition.objects.filter(subject__in=batch, until=None).exclude(after=None).update(until=at)
    if moves:
        TransitionSequence.objects.update(last=F("last") + len(moves))
        for seq, move in enumerate(moves, TransitionSequence.objects.get().last - len(moves) + 1):
            move.seq = seq
        Transition.objects.bulk_create(moves, BATCH)
