"""Does it work without a reason?"""

from probes.model import Level, Vital
from probes.state.controller import Controller
from probes.state.fights import fights_of
from probes.state.signs.unreadable import unreadable
from probes.text import count


def measure(controller: Controller) -> Vital:
    now, kinds = controller.cluster.now, [work.progress for work in controller.works]
    queues = [queue for each in controller.at_work for queue in each.queues if not queue.is_counter]
    if (fights := fights_of(controller)) and not queues:
        summary = f"The field managers {' and '.join(fights[0].managers)} undo each other's edits."
        return Vital(level=Level.NOTED, summary=summary, source="objects", at=fights[0].last_at)
    rates, figures = [], {}
    if queues:
        figures["reconciles_per_second"] = sum(queue.rate for queue in queues)
        figures["polls_per_second"] = sum(queue.poll_rate for queue in queues)
        rates.append(f"{figures['reconciles_per_second']:.1f} reconciles")
    if any(each.answered for each in kinds) and (controller.at_work or not controller.pods_known):
        figures["status_writes_per_second"] = sum(each.writes.per_second(now) for each in kinds)
        rates.append(f"{figures['status_writes_per_second']:.1f} status writes")
    if not rates:
        return unreadable(controller, "Its metrics do not count its reconciles.", "metrics", "prometheus")
    objects = sum(each.total for each in kinds)
    return Vital(
        level=Level.OK,
        summary=f"{' and '.join(rates)} a second" + (f", for {count(objects, 'object')}." if objects else "."),
        source="metrics" if queues else "objects",
        at=now,
        value=figures.get("reconciles_per_second"),
        unit="reconciles a second",
        figures=figures,
    )
