"""The last 24 hours of each subject, as a strip."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Q
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from dashboard.models import Transition
from probes.model import STATUS_RANK, Status, Subject
from probes.text import span

DAY = 86400
SLOTS = 48
MOST_TRANSITIONS = 20_000
_HEIGHT = {Status.FAILING: 20, Status.UNKNOWN: 20, Status.DEGRADED: 14}  # so that colour is not all that tells


def strips(subjects: Iterable[Subject], scope: Q, now: float) -> dict[str, SafeString]:
    recent = Transition.objects.filter(scope, at__gt=now - DAY).order_by("-seq")[:MOST_TRANSITIONS]
    newest_first: dict[str, list[tuple[float, str | None]]] = defaultdict(list)
    for key, at, before in recent.values_list("subject", "at", "before"):
        newest_first[key].append((at, before))
    return {subject.id: _strip(subject.status, newest_first[subject.id], now) for subject in subjects}


def _strip(current: str, changes: list[tuple[float, str | None]], now: float) -> SafeString:
    slots: list[str | None] = [None] * SLOTS
    status: str | None = current
    end, failing = now, 0.0
    for start, before in [*changes, (now - DAY, None)]:
        if status == Status.FAILING:
            failing += end - start
        if status:
            for slot in range(_slot(start, now), _slot(end, now) + 1):
                slots[slot] = min(filter(None, [slots[slot], status]), key=STATUS_RANK.__getitem__)
        status, end = before, start
    # One dashed line for each run of equal slots keeps a page of hundreds of strips small.
    starts = [slot for slot in range(SLOTS) if slot == 0 or slots[slot] != slots[slot - 1]]
    runs = [(slots[first], first, last) for first, last in zip(starts, [*starts[1:], SLOTS], strict=True)]
    lines = format_html_join(
        "",
        '<path class="{}" d="M{} 10H{}" stroke-width="{}"/>',
        (
            (status or "absent", 4 * first, 4 * last, _HEIGHT.get(Status(status), 8) if status else 2)
            for status, first, last in runs
        ),
    )
    label = f"Failing for {span(failing)} of the last 24 hours" if failing else "Not failing in the last 24 hours"
    return format_html(
        '<svg class="strip" viewBox="0 0 192 20" preserveAspectRatio="none" role="img"><title>{}</title>{}</svg>',
        label,
        lines,
    )


def _slot(time: float, now: float) -> int:
    return max(0, min(SLOTS - 1, int((time - now + DAY) * SLOTS / DAY)))
