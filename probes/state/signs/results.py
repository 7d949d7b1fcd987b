"""How many of its objects are current, waiting, failing, or left alone on purpose?"""

from probes.model import Level, Vital
from probes.state.controller import Controller
from probes.state.signs.unreadable import unreadable
from probes.text import count


def measure(controller: Controller) -> Vital:
    if not (works := controller.works):
        return unreadable(controller, "It is not known to own any kind of object.", "objects")
    total, left_alone = sum(work.progress.total for work in works), sum(work.progress.left_alone for work in works)
    failing = sum(each.count for work in works for each in work.unready if each.has_failed)
    waiting = sum(each.count for work in works for each in work.unready if not each.has_failed)
    waiting += sum(each.objects.count for work in works for each in work.pending)
    waiting += sum(work.unrefreshed.count for work in works)
    others = max(0, total - left_alone - failing)
    waiting = min(waiting, others)  # one may be on its way, and edited again
    current = others - waiting
    figures = {"current": current, "waiting": waiting, "failing": failing, "left_alone": left_alone}
    parts = ", ".join(f"{number} {name.replace('_', ' ')}" for name, number in figures.items() if number)
    return Vital(
        level=Level.NOTED if failing else Level.OK,
        summary=f"{count(total, 'object')}: {parts}." if total else "It has no objects.",
        source="objects",
        at=controller.cluster.now,
        value=failing + waiting,
        unit="objects not current",
        figures={"total": total, **figures},
    )
