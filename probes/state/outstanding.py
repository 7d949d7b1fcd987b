"""The objects that wait for a controller, or fail, one by one: what their tenants want to know."""

from collections.abc import Iterator

from probes.evidence.objects import Ask, Objects, Unready, Waiting
from probes.model import Outstanding
from probes.state.controller import Controller

_AWAITED = {
    Ask.NEW: "No status has been written for it.",
    Ask.EDIT: "Its last change has not been reconciled.",
    Ask.DELETION: "The finalizer {} blocks its deletion.",
    Ask.DEADLINE: "Its next run is overdue.",
}


def outstanding_of(controller: Controller) -> list[Outstanding]:
    """Each object once. A deletion outranks what its status says, and that outranks a wait."""
    once: dict[tuple[str, str, str], Outstanding] = {}
    for each in _every(controller):
        once.setdefault((each.resource, each.namespace, each.name), each)
    return [each for each in once.values() if each.namespace]


def _every(controller: Controller) -> Iterator[Outstanding]:
    works = controller.works
    held = [(each.progress, each.objects) for each in controller.deletions]
    failed = [(work.progress, each) for work in works for each in work.failed]
    pending = [(work.progress, each.objects) for work in works for each in work.pending]
    unready = [(work.progress, each) for work in works for each in work.unready if not each.has_failed]
    unrefreshed = [(work.progress, work.unrefreshed) for work in works]
    for progress, objects in (*held, *failed, *pending, *unready, *unrefreshed):
        has_failed = isinstance(objects, Unready) and objects.has_failed
        for entry in objects.some:
            yield Outstanding(
                controller=controller.id,
                resource=progress.resource,
                kind=progress.kind,
                namespace=entry.namespace,
                name=entry.name.rpartition("/")[2],
                has_failed=has_failed,
                reason=progress.for_its_tenant(entry).text or _in_general(objects),
                since=entry.since,
            )


def _in_general(objects: Objects) -> str:
    if isinstance(objects, Waiting):
        return _AWAITED[objects.ask].format(objects.finalizer)
    return "Its reconcile fails." if isinstance(objects, Unready) and objects.has_failed else "It is not ready."
