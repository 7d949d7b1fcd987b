"""An API server that refuses a controller's writes, or would refuse its next start."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from probes.checks.answers import MOST_PROOFS, NO_RESULTS, Answers, CannotTell, Confidence, Firing, check, critical_if
from probes.checks.causes import denied, explained, live, target_of
from probes.checks.unexplained import as_throttled, by_refusals
from probes.evidence import Lack
from probes.evidence.objects import Progress
from probes.kube.rbac import in_words, user_of
from probes.model import Proof, Seat, Sign
from probes.parse.logs.errors import LoggedError
from probes.parse.spells import RECONCILE_PAUSE
from probes.state import slack
from probes.state.containers import Container
from probes.state.controller import Controller
from probes.state.obstacles import Obstacle, examine
from probes.state.refused import refused_answers
from probes.state.shut_out import recurs, was_owed
from probes.state.signs.load import throttling_of
from probes.text import some

_ALL_FAIL = "All of the controller's writes fail, so changes do not take effect."
_WRITES = ("create", "update", "patch", "delete", "deletecollection")
FEWEST_REFUSALS = 3  # a new role may arrive a retry or two after its pod
RESTLESS_PAUSE = 180  # anything rarer is a periodic chore, which it may well do without


@check(
    "rights-revoked",
    "The controller still works, but RBAC no longer lets it list a kind, so it will fail at its next restart.",
    Controller,
    sign=Sign.REACH,
    hold=120,  # an upgrade changes the role first, and then replaces the pod
    severity="warning",
    needs=("access",),
)
def revoked(controller: Controller) -> Answers:
    now = controller.cluster.now
    for container in controller.at_work:
        failing = {each.error.subject for each in live(controller.obstacles_of(container, "informer"))}
        lists = [each for each in controller.rights_of(container) if each.lack.right.verb == "list"]
        unreported = [each for each in lists if each.is_unnoticed and each.lack.right.collection not in failing]
        vital = [each.lack for each in unreported if each.is_vital]
        if lost := vital or [each.lack for each in unreported if each.lack.revoked_at]:
            yield _next_start_fails(container, lost, bool(vital), now)
        elif lost := [each.lack for each in lists if each.is_vital]:
            # To run into the refusal is no recovery, though the finding that tells of it has a hold of its own.
            yield replace(_next_start_fails(container, lost, True, now), confidence=Confidence.RESIDUAL)


def _next_start_fails(container: Container, lost: Sequence[Lack], is_vital: bool, now: float) -> Firing:
    action = in_words([lack.right for lack in lost])
    outcome = "Its next restart will fail" if is_vital else "If it needs that permission, its next restart will fail"
    return Firing(
        container=container,
        severity=None if is_vital else "info",
        since=min(lack.revoked_at or now for lack in lost),
        summary=f"The controller may no longer {action}: RBAC denies it. {outcome}.",
        proof=(Proof("access", now, f"a SubjectAccessReview denies {action}"),),
    )


@check(
    "writes-refused",
    "The API server keeps refusing one of the controller's writes.",
    Controller,
    sign=Sign.REACH,
    every_container=True,
    hold=30,
    needs=("log",),
    stays_critical=True,
    explains=("reconcile-failing", "cache-stale", *NO_RESULTS),
)
def writes_refused(controller: Controller) -> Answers:
    hold = controller.hold(writes_refused.id, writes_refused.hold)
    for container in controller.acting:
        if refused := list(_refusals(controller, container)):
            telling = live(refused) or refused
            is_lasting = any(
                each.series.last_at - each.series.first_at >= slack.PROVEN_SHARE * hold for each in telling
            )
            symptom = Firing(
                container=container,
                severity=critical_if(any(_stops_its_job(controller, each) for each in telling)),
                confidence=Confidence.sure_if(is_lasting) if live(refused) else Confidence.RESIDUAL,
                since=min(each.series.first_at for each in telling),
                summary="The API server keeps refusing the controller's writes to "
                f"{some(target_of(each.error) for each in telling)}, so they do not take effect.",
                proof=tuple(each.proof for each in telling[:MOST_PROOFS]),
            )
            yield explained(controller, symptom, refused)
        yield from _answers_refused(controller, container)
        yield from _shut_out(controller, container, hold)
        yield from _throttled_out(controller, container)
        yield from _would_be_refused(controller, container)
    if controller.is_throttled and _answers_late(controller, hold):  # a write that gets through at last ends nothing
        yield CannotTell()


def _answers_refused(controller: Controller, container: Container) -> Iterator[Firing]:
    """By an admission policy, or by the schema of a CRD that is older than the controller."""
    if refused := refused_answers(container, controller.works, controller.succeeded_at):
        yield Firing(
            about="its objects",
            container=container,
            since=refused[:2][-1].since,  # of the second, unless it has only one
            seat=Seat.CLUSTER,
            error=refused[-1].text,
            summary="The API server refuses the controller's writes to its own objects, so changes do not take effect: "
            f"{some(each.name for each in refused)}.",
            proof=tuple(Proof("log", each.latest, each.text) for each in refused[-MOST_PROOFS:]),
            detail=refused[-1],
        )


def _answers_late(controller: Controller, limit: float) -> bool:
    """Its latest answer took that long, or a change has waited for as long."""
    _, took = max((each for work in controller.works for each in work.progress.lags.recent[-1:]), default=(0, 0))
    return took > limit or was_owed(controller.works, controller.cluster.now - limit)


def _shut_out(controller: Controller, container: Container, hold: float) -> Iterator[Firing]:
    """An open watch outlives what stops each new request, so it hears of changes, and can answer none."""
    for found in (each for each in controller.shut_out if each.container is container):
        error, series = found.error, found.series
        is_refused = error.origin not in ("informer", "election") and series.count >= FEWEST_REFUSALS
        is_lasting = recurs(container, series) and series.last_at - series.first_at >= slack.PROVEN_SHARE * hold
        # Work is owed if it is refused a write to its own kind, or has to retry its reconciles.
        retries = error.origin == "reconcile" and bool(_failing_here(container))
        is_due = is_lasting and (retries or error.collection in controller.owns)
        if is_refused and _answers_nothing(controller, container, series.first_at, series.last_at, is_due):
            symptom = Firing(container=container, since=series.first_at, summary=_ALL_FAIL, proof=(found.proof,))
            yield by_refusals(controller, symptom, [found])


def _throttled_out(controller: Controller, container: Container) -> Iterator[Firing]:
    """The same, where only its metrics tell of the refusals."""
    asked = [each.since for work in controller.works for each in work.owed]
    if controller.shut_out:  # then that is why its reconciles fail
        asked += (each.since for work in controller.works for each in work.unanswered)
    failing = _failing_here(container)
    if not (asked := asked + failing):
        return
    cluster = controller.cluster
    for by, began, proof in throttling_of(controller, container):
        since = max(began, controller.written_at, min(asked))
        # Where some writes got through at first, it takes a longer silence to show that none does any more.
        has_written = controller.written_at > began + slack.IN_FLIGHT
        is_silent = cluster.now - since >= (cluster.config.thresholds.silent_watch if has_written else 0)
        is_due = any(at >= began for at in failing)
        if by == "server" and is_silent and _answers_nothing(controller, container, since, proof.at, is_due):
            yield as_throttled(Firing(container=container, since=since, summary=_ALL_FAIL, proof=(proof,)))


def _failing_here(container: Container) -> list[float]:
    """Since when each queue has had only errors, unless they may come from another cluster that it manages."""
    is_local = container.metrics and container.metrics.api_servers <= 1
    return [queue.failing_since for queue in container.main_queues if is_local and queue.failing_since]


def _answers_nothing(
    controller: Controller, container: Container, since: float, until: float, was_due: bool = False
) -> bool:
    """An answer was due when the errors ended, and nothing has succeeded since they began."""
    is_refuted = controller.written_at > since + slack.IN_FLIGHT or container.has_got_over(since, until)
    was_api_up = until >= controller.cluster.evidence.readable_since
    return was_api_up and not is_refuted and (was_due or was_owed(controller.works, until))


def _lost_statuses(controller: Controller, container: Container) -> list[Lack]:
    """The rights to write a status that it used to write, and now may write in no namespace."""
    lost = {work.progress.resource for work in controller.works if work.progress.answered_at}
    lost.difference_update(controller.seen.may_own)
    writes = (each.lack for each in controller.rights_of(container) if each.lack.right.verb in _WRITES)
    return [lack for lack in writes if lack.revoked_at and lack.right.collection in lost]


def _does_without(controller: Controller, lack: Lack) -> bool:
    """Changes of the kind have been reconciled since, with no status that waits or was refused."""
    since = (lack.revoked_at or 0) + slack.IN_FLIGHT
    return not lack.refused and any(
        any(each.latest > since for each in work.progress.changes)
        and not (work.owed or work.failed)
        and (
            any((each.finished_after or 0) > since and not each.failing_since for each in work.queues)
            or (work.progress.acted_at > since and not work.unanswered)
        )
        for work in controller.works
        if work.progress.resource == lack.right.collection
    )


def _would_be_refused(controller: Controller, container: Container) -> Iterator[Firing]:
    """While nothing changes it writes nothing, and so has yet to find out."""
    if lost := _lost_statuses(controller, container):
        since = min(lack.revoked_at or 0 for lack in lost)
        cause = denied(controller, container, [lack.right for lack in lost], since)
        yield Firing(
            container=container,
            severity=critical_if(not all(_does_without(controller, lack) for lack in lost)),
            since=since,
            hold=controller.hold(revoked.id, revoked.hold) if controller.workload.rolling_out else None,
            summary="The controller can no longer update the status of its objects.",
            proof=cause.proof,
            causes=(cause,),
        )


def _refusals(controller: Controller, container: Container) -> Iterator[Obstacle]:
    log = container.log
    for series in (each for each in (log.errors if log else ()) if _is_own_write(controller, container, each.error)):
        pause = max(series.pause, (log.read_at if log else 0) - series.last_at)
        is_repeated, found = series.count >= FEWEST_REFUSALS, examine(controller, container, series)
        if is_repeated and pause <= RESTLESS_PAUSE and found.present is not False:
            yield found
        # It cannot do without writing its results, however long it waits before it tries again.
        elif found.present and (
            (is_repeated and pause <= RECONCILE_PAUSE) or _has_results_to_write(controller, series.error)
        ):
            yield Obstacle(container, series, True, is_over=True)


def _is_own_write(controller: Controller, container: Container, error: LoggedError) -> bool:
    if error.cause != "forbidden" or error.verb not in _WRITES or error.origin == "election":
        return False
    if error.is_incidental or (controller.profile.relays_errors and not _is_result(controller, error)):
        return False
    # Any other user is a tenant that it impersonates, or its identity in another cluster.
    # The control plane's programs go by their certificates' names, or by an account for each of their loops.
    is_the_control_plane = error.user.startswith(("system:kube-", "system:serviceaccount:kube-system:"))
    return error.user == user_of(container.pod) or (controller.namespace == "kube-system" and is_the_control_plane)


def _is_result(controller: Controller, error: LoggedError) -> bool:
    """A scheduler's binding, or the status of a kind that it follows."""
    subresource = error.resource.partition("/")[2]
    follows = {*controller.seen.watches, *controller.seen.may_own, *controller.profile.owns, *controller.owns}
    return subresource == "binding" or (subresource == "status" and error.collection in follows)


def _progress_of(controller: Controller, error: LoggedError) -> Progress | None:
    return controller.cluster.evidence.progress.get(error.collection)


def _has_results_to_write(controller: Controller, error: LoggedError) -> bool:
    progress = _progress_of(controller, error)
    return _is_result(controller, error) and bool(progress and progress.total)


def _stops_its_job(controller: Controller, refused: Obstacle) -> bool:
    container = refused.container
    revoked_at = (each.lack.revoked_at or 0 for each in controller.rights_of(container) if each.lack.refused)
    since = max((refused.series.first_at, *revoked_at)) + controller.cluster.config.interval
    # A queue that counts these failures, and still has successes, is refused only some of its objects.
    in_part = any(min(queue.failed_at or 0, queue.succeeded_after or 0) > since for queue in container.queues)
    progress = _progress_of(controller, refused.error)
    succeeded_at = progress.succeeded_at if progress else controller.succeeded_at
    is_lost = any(lack.right.target == target_of(refused.error) for lack in _lost_statuses(controller, container))
    return _is_result(controller, refused.error) and (is_lost or not in_part) and succeeded_at <= since
