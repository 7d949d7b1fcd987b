"""Whether a restart would help. One table gives each finding a row; a subject gets its findings' first."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from msgspec import structs

from probes.checks import check_of
from probes.judge.causes import Findings, ancestry
from probes.model import Finding, Restart, Seat, Sign
from probes.remedies.for_controllers import restart
from probes.state.containers import Container
from probes.state.controller import Controller
from probes.state.subject import SubjectState
from probes.text import some


class Case(NamedTuple):
    seat: Seat
    cached_only: tuple[str, ...]
    start_risks: tuple[str, ...]
    would_wait_to_list: bool
    is_root: bool
    lies_elsewhere: bool
    was_tried: bool  # a restart was advised for another container, and this one has been started since
    is_proven: bool


class Row(NamedTuple):
    verdict: Restart
    code: str
    holds: Callable[[Case], object]
    reason: str


TABLE = (
    Row(
        Restart.HARMS,
        "lives-on-a-cache",
        lambda c: c.cached_only,
        "It still works from its cached copy of {}, which a new container could not load.",
    ),
    Row(
        Restart.HARMS,
        "must-list-again",
        lambda c: c.would_wait_to_list,
        "A new container must list everything before it does any work, and the API server already throttles it.",
    ),
    Row(
        Restart.HARMS,
        "last-good-replica",
        lambda c: c.seat == Seat.NEW_CONTAINERS,
        "It would replace a pod that works with one that does not.",
    ),
    Row(
        Restart.HARMS,
        "each-start-harms",
        lambda c: c.seat == Seat.EACH_START,
        "Each start with an empty cache can create more duplicates.",
    ),
    Row(
        Restart.UNKNOWN,
        "may-not-start",
        lambda c: c.start_risks,
        "A restart does not bring back {}, and a new container may not start without it.",
    ),
    Row(
        Restart.USELESS,
        "cause-remains",
        lambda c: c.seat == Seat.CLUSTER,
        "The cause is in the cluster, so a new container would fail in the same way.",
    ),
    Row(Restart.USELESS, "cause-elsewhere", lambda c: c.lies_elsewhere, "The cause is in another component."),
    Row(
        Restart.USELESS,
        "already-restarting",
        lambda c: c.seat == Seat.CRASH and c.is_root,
        "The kubelet is already trying to start it.",
    ),
    Row(
        Restart.USELESS,
        "did-not-cure",
        lambda c: c.is_proven and c.was_tried,
        "It has been restarted since this began, and that did not fix it.",
    ),
    Row(
        Restart.HELPS,
        "stuck-container",
        lambda c: c.is_proven,
        "The API server is healthy, and only this container is stuck. A restart clears its state.",
    ),
    Row(
        Restart.USELESS,
        "retries-by-itself",
        lambda c: c.seat == Seat.MENDED,
        "The cause is fixed, and the controller retries automatically.",
    ),
    Row(
        Restart.USELESS,
        "same-load",
        lambda c: c.seat == Seat.LOAD and c.is_root,
        "A new container would be under the same load.",
    ),
    Row(
        Restart.UNKNOWN,
        "no-evidence",
        lambda c: True,
        "There is not enough evidence to say whether a restart would help.",
    ),
)
_RANKS = {row.code: rank for rank, row in enumerate(TABLE)}


def advise(
    subjects: Mapping[str, SubjectState], findings: Findings, advised: Mapping[str, str]
) -> tuple[Findings, dict[str, str]]:
    """`advised` gives, for each finding, the container that was first told that a restart would help."""
    judged, advised = Findings(), {key: container for key, container in advised.items() if key in findings}
    for key, finding in findings.items():
        chain, subject = ancestry(finding, findings), subjects[finding.subject]
        # To restart a webhook is to restart its server.
        stuck = (each for each in chain if _is_in_a_container(each, advised) and not isinstance(subject, Controller))
        culprit = next(stuck, finding)
        server = subjects[culprit.subject]
        container = _container_of(server, culprit) if _is_in_a_container(culprit, advised) else None
        may_be_its_server = not isinstance(subject, Controller) and any(
            check_of(each.check).seat == Seat.CONTAINER for each in chain
        )
        advised_for = advised.get(culprit.id, culprit.container)
        case = Case(
            seat=finding.seat,
            cached_only=server.cached_only if isinstance(server, Controller) else (),
            start_risks=server.start_risks if isinstance(server, Controller) else (),
            would_wait_to_list=isinstance(server, Controller) and server.would_wait_to_list,
            is_root=len(chain) == 1,
            lies_elsewhere=not (container or may_be_its_server)
            and any(each.subject != finding.subject for each in chain),
            was_tried=advised_for != culprit.container
            and not _running(server, advised_for)
            and bool(container and container.started_at > culprit.since),
            is_proven=container is not None,
        )
        row = next(row for row in TABLE if row.holds(case))
        if row.verdict == Restart.HELPS and container and isinstance(server, Controller):
            finding = structs.replace(finding, steps=(restart(server, container),))
            if finding.counts:
                advised.setdefault(key, finding.container)
        reason = row.reason.format(some(case.cached_only or case.start_risks))
        judged[key] = structs.replace(finding, restart=row.verdict, restart_code=row.code, restart_reason=reason)
    return judged, advised


def verdict(own: Iterable[Finding]) -> tuple[Restart | None, str, str]:
    """For a subject, with its code and reason. Unless it is against a restart already, a pending objection counts."""
    findings = [found for found in own if not found.accepted]
    if not (heeded := [found for found in findings if found.counts]):
        return None, "", ""
    if any(found.severity == "critical" for found in heeded):
        heeded = [found for found in heeded if not _is_beside_an_outage(found)]
    if _first(heeded).restart != Restart.USELESS:
        heeded += (found for found in findings if found.restart == Restart.HARMS)
    if any(found.restart == Restart.HELPS for found in heeded):
        heeded += (found for found in findings if found.seat == Seat.CLUSTER and found.severity == "critical")
    first = _first(heeded)
    return first.restart or Restart.UNKNOWN, first.restart_code, first.restart_reason


def _is_beside_an_outage(found: Finding) -> bool:
    """That a restart would not end a warning is no reason to leave it down, unless that may stop a new container."""
    may_stop_it = found.caused_by or check_of(found.check).sign in (Sign.REACH, Sign.LIFE)
    return found.severity != "critical" and found.restart == Restart.USELESS and not may_stop_it


def _first(findings: Iterable[Finding]) -> Finding:
    return min(findings, key=lambda found: _RANKS.get(found.restart_code, len(TABLE)))


def _is_in_a_container(finding: Finding, advised: Mapping[str, str]) -> bool:
    was_proven = finding.seat == Seat.CONTAINER_UNPROVEN and advised.get(finding.id) == finding.container
    return finding.seat == Seat.CONTAINER or was_proven


def _container_of(subject: SubjectState, finding: Finding) -> Container | None:
    """Only if its log is read, and any refusal in it reviewed: they would show what a new container would meet too."""
    if (container := _running(subject, finding.container)) and container.log:
        return None if ("access", container.seen.key) in subject.cluster.freshness.lost else container
    return None


def _running(subject: SubjectState, key: str) -> Container | None:
    parts = (subject, *subject.helpers) if isinstance(subject, Controller) else ()
    return next((each for part in parts for each in part.containers if each.id == key and each.running), None)
