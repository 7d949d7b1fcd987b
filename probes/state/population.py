"""A controller's objects taken together, for a fault that knows no kinds."""

from collections import Counter
from collections.abc import Sequence

from probes.evidence.objects import Progress, Unready
from probes.parse.spells import LONGEST_PAUSE
from probes.state.tenants import spans_tenants
from probes.state.work import Work


def as_one_kind(works: Sequence[Work]) -> Work | None:
    """With the failures of the widest fault. None unless it has broken objects of several kinds and tenants."""
    failed = _widest_fault([group for work in works for group in work.failed])
    hit = [work for work in works if any(group in failed for group in work.failed)]
    entries = [entry for group in failed for entry in group.some]
    # Beside a namespaced object, one that is in no namespace is likely its twin, as a claim's composite is.
    names = (each.name for each in [e for e in entries if e.namespace] or entries)
    home = min((work.home for work in hit), default="")
    is_wide = len(hit) > 1 and spans_tenants(names, home)
    if not (is_wide and any(group.had_worked for group in failed)):
        return None
    return together(works, hit, failed)


def together(works: Sequence[Work], hit: Sequence[Work], unready: tuple[Unready, ...]) -> Work:
    # A kind that has no status says nothing by not failing.
    works = [work for work in works if work in hit or work.progress.answered]
    kinds = [work.progress for work in works]
    progress = Progress(
        resource=",".join(sorted(work.progress.resource for work in hit)),  # as kubectl takes them
        kind="object",
        total=sum(each.total for each in kinds),
        left_alone=sum(each.left_alone for each in kinds),
        tenants=sum(each.tenants for each in kinds),
        succeeded_at=max(each.succeeded_at for each in kinds),
    )
    queues = tuple(queue for work in hit for queue in work.queues)
    pending = tuple(each for work in works for each in work.pending)
    home = min(work.home for work in hit)
    return Work(progress=progress, home=home, queues=queues, pending=pending, unready=unready, parts=tuple(hit))


def _widest_fault(failed: Sequence[Unready]) -> tuple[Unready, ...]:
    """Those with the most common error, and those that broke with them: one fault may be told in several ways."""
    counts = Counter[str]()
    for group in (each for each in failed if each.cause):
        counts[group.cause] += group.count
    cause = max(counts, key=counts.__getitem__, default=None)
    onsets = [group.since for group in failed if group.cause == cause]
    broken = (each for each in failed if each.had_worked or each.cause == cause)
    return tuple(each for each in broken if any(abs(each.since - at) <= LONGEST_PAUSE for at in onsets))
