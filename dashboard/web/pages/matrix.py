"""Controllers against clusters, with versions, so that one bad release stands out."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from itertools import chain

from django.utils.safestring import SafeString, mark_safe

from dashboard.store.fleet import Fleet, SubjectSet
from dashboard.store.operators import Tally, version, versions_in
from dashboard.store.scope import Scope
from dashboard.web.filters import subject_path
from probes.model import STATUS_RANK, Status, Subject, worst

MOST_ROWS, MOST_COLUMNS, MOST_ROOMY_COLUMNS = 60, 100, 6


@dataclass
class Row:
    name: str
    cells: SafeString
    versions: list[tuple[str, Status, int, int]]


@dataclass
class Matrix:
    columns: list[str]
    rows: list[Row]
    controllers: int
    rows_left_out: int
    columns_left_out: int
    roomy: bool


def matrix(fleet: Fleet, now: float, search: str, scope: Scope) -> Matrix:
    clusters = {name: cluster.as_of(now) for name, cluster in fleet.clusters.items()}
    standings = Counter(chain.from_iterable(each.standings for each in clusters.values()))
    by_name: dict[str, Tally] = defaultdict(Counter)
    for (name, status, image), number in standings.items():
        if search.lower() in name:
            by_name[name][version(image), status] += number
    ranks = {
        name: _rank(each, by_name) for name, each in clusters.items() if not by_name.keys().isdisjoint(each.controllers)
    }
    columns = sorted(sorted(ranks, key=ranks.__getitem__)[:MOST_COLUMNS])
    roomy, query = len(columns) <= MOST_ROOMY_COLUMNS, scope.link("")
    rows = [
        Row(
            name,
            _cells([clusters[each].controllers.get(name) for each in columns], roomy, query),
            versions_in(by_name[name]),
        )
        for name in sorted(by_name, key=lambda name: (_urgency(by_name[name]), name))[:MOST_ROWS]
    ]
    return Matrix(columns, rows, standings.total(), len(by_name) - len(rows), len(ranks) - len(columns), roomy)


def _rank(cluster: SubjectSet, shown: Collection[str]) -> int:
    unwell = (each for each in cluster.unwell.values() if each.kind == "controller")
    statuses = (each.status for each in unwell if f"{each.namespace}/{each.name}" in shown)
    return min(map(STATUS_RANK.__getitem__, statuses), default=STATUS_RANK[Status.HEALTHY])


def _urgency(row: Tally) -> tuple[bool, int]:
    """An unreadable cluster makes every row unknown, which must not bury the ones that fail."""
    statuses = {status for _, status in row}
    return Status.FAILING not in statuses, STATUS_RANK[worst(statuses)]


def _cells(row: list[Subject | None], roomy: bool, query: str) -> SafeString:
    """Thousands of cells are too slow for a template loop, and for `format_html`. Each part is escaped in `_cell`."""
    cells = (
        _cell(subject.cluster, subject.id, subject.status, subject.image, roomy, query) if subject else "<td></td>"
        for subject in row
    )
    return mark_safe("".join(cells))


@lru_cache(maxsize=MOST_ROWS * MOST_COLUMNS * 2)
def _cell(cluster: str, key: str, status: Status, image: str | None, roomy: bool, query: str) -> str:
    link, tag = f'class="s {status}" href="{escape(subject_path(key) + query)}"', escape(version(image))
    if roomy:
        return f'<td><a {link}>{status}</a> <span class="tag">{tag}</span></td>'
    stop = -1 if status == Status.HEALTHY else 0  # Tab visits what needs a look; the arrow keys reach every cell
    return f'<td><a {link} title="{escape(cluster)}: {status}, {tag}" tabindex="{stop}"></a></td>'
