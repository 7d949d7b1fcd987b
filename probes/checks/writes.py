"""writes-refused: RBAC refuses a write again and again, whether or not a queue counts that as an error."""

from collections.abc import Iterator

from probes.checks.context.active_errors import with_causes
from probes.checks.context.container import Run
from probes.checks.context.controller import Controller
from probes.checks.context.explanations import Obstacle, examine
from probes.model import Finding
from probes.parse.logs.digest import RECONCILE_PAUSE
from probes.parse.logs.errors import Complaint
from probes.text import some

_WRITES = ("create", "update", "patch", "delete", "deletecollection")
_FEWEST_REFUSALS = 3
_RESTLESS_PAUSE = 180  # anything rarer is a periodic chore, which it may well do without


def check(controller: Controller) -> Iterator[Finding]:
    for run in controller.acting:
        if refused := refusals(controller, run):
            hold = controller.hold("writes-refused")
            resources = some(each.signal.complaint.subject for each in refused)
            symptom = controller.finding(
                "writes-refused",
                run,
                severity="critical" if any(_stops_its_job(controller, run, each) for each in refused) else "warning",
                since=min(each.signal.first_at for each in refused),
                summary=f"The API server keeps refusing its writes to {resources}.",
                proof=tuple(each.proof for each in refused[:3]),
                proven=any(each.signal.last_at - each.signal.first_at >= hold / 2 for each in refused),
            )
            yield from with_causes(symptom, refused)


def refusals(controller: Controller, run: Run) -> list[Obstacle]:
    if not run.log:
        return []
    # Once reported it stays for as long as a queue's back-off may last.
    longest_pause = RECONCILE_PAUSE if controller.confirmed(run, "writes-refused") else _RESTLESS_PAUSE
    found = []
    for signal in run.log.signals:
        quiet = run.log.read_at - signal.last_at
        recurs = signal.count >= _FEWEST_REFUSALS and max(signal.pause, quiet) <= longest_pause
        if recurs and _is_own_write(controller, run, signal.complaint):
            obstacle = examine(controller, run, signal)
            if obstacle.present or (obstacle.present is None and quiet <= _RESTLESS_PAUSE):
                found.append(obstacle)
    return found


def _is_own_write(controller: Controller, run: Run, complaint: Complaint) -> bool:
    if complaint.cause != "forbidden" or complaint.verb not in _WRITES or complaint.origin == "election":
        return False
    if complaint.resource == "events":  # nothing depends on them
        return False
    if controller.profile.relays_errors and not _is_result(controller, complaint):
        return False
    # Any other user is a tenant that it impersonates, or its identity in another cluster.
    # The control plane's programs go by their certificates' names, or by an account for each of their loops.
    own = f"system:serviceaccount:{controller.namespace}:{run.pod.spec.service_account_name}"
    control_plane = ("system:kube-", "system:serviceaccount:kube-system:")
    return complaint.user == own or (controller.namespace == "kube-system" and complaint.user.startswith(control_plane))


def _is_result(controller: Controller, complaint: Complaint) -> bool:
    """A scheduler's binding, or the status of a kind that it follows."""
    plural, _, subresource = complaint.resource.partition("/")
    follows = {*controller.seen.watches, *controller.seen.may_own, *controller.profile.owns}
    return subresource == "binding" or (subresource == "status" and f"{plural}.{complaint.group}" in follows)


def _stops_its_job(controller: Controller, run: Run, refused: Obstacle) -> bool:
    since = refused.signal.first_at + controller.scene.config.interval
    # A queue that counts these failures, and still has successes, is refused only some of its objects.
    in_part = any((q.failed_at or 0) > since and (q.succeeded_after or 0) > since for q in run.queues)
    return _is_result(controller, refused.signal.complaint) and not (in_part or controller.caught_up_after(since))
