"""The objects whose change the API server took from their owner, and whose answer it refuses from their controller."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from probes.evidence.objects import Ask, Entry
from probes.failures import innermost
from probes.parse.logs.refusals import Refused
from probes.state import slack
from probes.state.containers import Container
from probes.state.tenants import spans_tenants
from probes.state.work import Work


def refused_answers(container: Container, works: Sequence[Work], succeeded_at: float) -> list[Entry]:
    """Of one cause, the earliest first. None where they may be one tenant's affair, or anything has succeeded since."""
    if not (container.log and container.log.refused):
        return []
    by_cause = defaultdict[str, list[tuple[Work, Entry]]](list)
    for work in works:
        for each in _refused(container.log.refused, work):
            by_cause[innermost(each.text)].append((work, each))
    hit = max(by_cause.values(), key=len, default=[])
    entries = sorted((each for _, each in hit if each.latest > succeeded_at), key=lambda each: each.since)
    has_no_other_tenant = len(entries) > 1 and all(work.progress.tenants == 1 for work, _ in hit)
    has_no_other_object = len(entries) == sum(work.progress.judged for work in works) > 0
    if not (has_no_other_tenant or has_no_other_object or spans_tenants(each.name for each in entries)):
        return []
    has_got_over = container.has_got_over(entries[0].since, max(each.latest for each in entries))
    return [] if has_got_over or succeeded_at > entries[-1].since + slack.IN_FLIGHT else entries


def _refused(logged: Sequence[Refused], work: Work) -> Iterator[Entry]:
    progress = work.progress
    targets = (progress.resource, f"{progress.kind}.{progress.resource.partition('.')[2]}")
    refusals = {each.name: each for each in logged if each.target in targets}
    for name, due in {each.name: each for each in _answers_due(work)}.items():
        # One that names no namespace stands for one object, though many tenants' may have that name.
        refusal = refusals.get(name) or refusals.pop(name.rpartition("/")[2], None)
        if refusal and refusal.last_at > due.latest:
            yield Entry(name, max(due.since, refusal.first_at), refusal.last_at, refusal.text)


def _answers_due(work: Work) -> Iterator[Entry]:
    """Each `latest` at its last accepted write. An edit may reach us after the refusal of its answer."""
    yield from (one for each in work.progress.unready if not each.has_failed for one in each.some)
    edits = (one for each in work.unanswered for one in each.some)
    yield from (Entry(each.name, each.since, each.latest - slack.IN_FLIGHT) for each in edits)
    # A write that was under way is refused because of the deletion.
    deletions = (one for each in work.progress.waiting if each.ask == Ask.DELETION for one in each.some)
    yield from (Entry(each.name, each.since, each.since + slack.IN_FLIGHT) for each in deletions)
