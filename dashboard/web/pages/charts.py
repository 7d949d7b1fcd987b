from collections.abc import Sequence
from dataclasses import dataclass


@dataclass
class Chart:
    title: str
    latest: float
    top: float
    start: float
    end: float
    points: str
    marked: tuple[float, float] | None  # the left edge and the width of an incident's time


def charts_of(points: Sequence[Sequence[float]], during: tuple[float, float] | None = None) -> list[Chart]:
    """Each point is a time, a depth and a rate."""
    columns = {"Queue depth": 1, "Reconciles a second": 2}
    return [_chart(title, points, column, during) for title, column in columns.items()] if len(points) > 1 else []


def _chart(title: str, points: Sequence[Sequence[float]], column: int, during: tuple[float, float] | None) -> Chart:
    start, end, top = points[0][0], points[-1][0], max(1, *(point[column] for point in points))

    def x(time: float) -> float:
        return round(300 * (min(max(time, start), end) - start) / max(1, end - start), 1)

    line = " ".join(f"{x(point[0])},{58 - 54 * point[column] / top:.1f}" for point in points)
    marked = (x(during[0]), round(x(during[1]) - x(during[0]), 1)) if during else None
    return Chart(title, points[-1][column], top, start, end, line, marked)
