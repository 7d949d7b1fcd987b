"""A controller's objects taken together, for a fault that knows no kinds."""

from collections import defaultdict
from collections.abc import Sequence

from probes.evidence.objects import Progress
from probes.state.tenants import spans_tenants
from probes.state.work import Work


def as_one_kind(works: Sequence[Work]) -> Work | None:
    """With the failures of the widest cause. None unless it has broken objects of several kinds and tenants."""
    hit = defaultdict(list)
    for work in works:
        for group in (each for each in work.failed if each.cause):
            hit[group.cause].append((work.progress.resource, group))
    widest = max(hit.values(), key=lambda found: sum(group.count for _, group in found), default=[])
    resources, unready = sorted({resource for resource, _ in widest}), tuple(group for _, group in widest)
    entries = [entry for group in unready for entry in group.some]
    # Beside a namespaced object, one that is in no namespace is likely its twin, as a claim's composite is.
    is_wide = len(resources) > 1 and spans_tenants(each.name for each in [e for e in entries if e.namespace] or entries)
    if not (is_wide and any(group.had_worked for group in unready)):
        return None
    # A kind that has no status says nothing by not failing.
    works = [work for work in works if work.progress.resource in resources or work.progress.answered]
    kinds = [work.progress for work in works]
    progress = Progress(
        resource=",".join(resources),  # as kubectl takes them
        kind="object",
        total=sum(each.total for each in kinds),
        left_alone=sum(each.left_alone for each in kinds),
        tenants=sum(each.tenants for each in kinds),
        succeeded_at=max(each.succeeded_at for each in kinds),
    )
    queues = tuple(queue for work in works if work.progress.resource in resources for queue in work.queues)
    pending = tuple(each for work in works for each in work.pending)
    return Work(progress=progress, queues=queues, pending=pending, unready=unready)
