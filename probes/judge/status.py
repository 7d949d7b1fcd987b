"""A subject's status: the first row of one table that has something to say."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import structs

from probes.checks import role_of
from probes.judge.causes import Findings, ancestry, as_one
from probes.judge.restart import verdict
from probes.model import SEVERITIES, Finding, Gap, Replica, Role, Status, Subject, SubjectId
from probes.state.controller import Controller
from probes.state.extensions import Extension
from probes.state.subject import SubjectState

_NO_SIGN = Gap(
    "witness",
    "it has not reconciled recently, and its objects do not show whether they are up to date",
    "Give it a canary, or name a synced_gauge or work_counter for it in the configuration.",
)


class Case(NamedTuple):
    state: SubjectState
    is_whole: bool  # it is listed, and none of its checks broke
    is_another_cluster: bool


class Row(NamedTuple):
    status: Status
    code: str
    summary: Callable[[Case], str | None]


# A finding that counts outranks all of these: a critical one makes it `failing`, and a warning `degraded`.
TABLE = (
    Row(
        Status.UNVERIFIED,
        "partly-unread",
        lambda c: None if c.is_whole else "Some of the data needed to verify it cannot be read.",
    ),
    Row(Status.STARTING, "starting", lambda c: c.state.starting),
    Row(Status.UNVERIFIED, "doubt", lambda c: next((doubt.summary for doubt in c.state.doubts), None)),
    Row(Status.UNVERIFIED, "no-witness", lambda c: None if c.state.witnesses else c.state.unproven),
    Row(
        Status.UNVERIFIED,
        "another-cluster",
        lambda c: "It works, but this name now points to a different cluster." * c.is_another_cluster,
    ),
    Row(Status.HEALTHY, "witnessed", lambda c: c.state.witnesses[0].summary),
)


def describe(state: SubjectState, faults: Sequence[Gap] = (), is_another_cluster: bool = False) -> Subject:
    """As it stands while no finding counts."""
    case = Case(state, state.is_listed and not faults, is_another_cluster)
    row, summary = next((row, summary) for row in TABLE if (summary := row.summary(case)))
    witnesses = state.witnesses if row.status == Status.HEALTHY else ()
    subject = Subject(
        cluster=state.cluster.evidence.cluster,
        kind=state.listing.kind,
        namespace=state.listing.namespace,
        name=state.listing.name,
        status=row.status,
        reason=state.doubts[0].code if row.code == "doubt" else row.code,
        summary=summary,
        gaps=(*state.gaps, *faults),
        labels=state.labels,
        witnesses=tuple(dict.fromkeys(witness.source for witness in witnesses)),
        proof_at=witnesses[0].at if witnesses else None,
        served_from=state.served_from,
        served_by=tuple(server.id for server in state.servers) if isinstance(state, Extension) else (),
    )
    return _with_its_pods(subject, state) if isinstance(state, Controller) else subject


def conclude(subject: Subject, own: Sequence[Finding], findings: Findings) -> Subject:
    """Gives it its findings, and the status and verdict that follow. First is a deadlock, else the gravest symptom."""
    if not own:
        return subject
    explains = {cause for finding in own if role_of(finding.check) != Role.CAUSE for cause in finding.caused_by}

    def rank(found: Finding) -> tuple[object, ...]:
        role = role_of(found.check)
        return (
            not found.counts,
            SEVERITIES.index(found.severity),
            role != Role.CYCLE,
            role == Role.CAUSE,
            found.id not in explains,
            not found.caused_by,
        )

    first, *_ = own = sorted(own, key=rank)
    restart, code, reason = verdict(own)
    subject = structs.replace(subject, findings=tuple(own), restart=restart, restart_code=code, restart_reason=reason)
    if first.counts:
        status = Status.FAILING if first.severity == "critical" else Status.DEGRADED
        gaps = tuple(gap for gap in subject.gaps if gap is not _NO_SIGN)  # the finding says why it shows no work
        return structs.replace(
            subject, status=status, reason=first.check, summary=_cause_first(first, findings), gaps=gaps
        )
    accepted = next((finding for finding in own if finding.accepted and not finding.pending), None)
    if accepted and subject.status != Status.HEALTHY:
        return structs.replace(subject, summary=f"Accepted: {accepted.summary}")
    clue = next((each for each in own if not (each.tenant or each.accepted)), None)
    if clue and (subject.kind, subject.reason) == ("controller", "no-witness"):
        return structs.replace(subject, summary=f"There is no evidence that it works. {clue.summary}")
    return subject


def _cause_first(symptom: Finding, findings: Findings) -> str:
    behind = [each for each in ancestry(symptom, findings)[1:] if each.counts]
    if not (root := next((each for each in behind if findings.keys().isdisjoint(each.caused_by)), None)):
        return symptom.summary
    if root.subject == symptom.subject:
        sentences = f"{as_one(root, behind).summary} {symptom.summary}".split(". ")
        return ". ".join(dict.fromkeys(sentences))  # both may lead with the same error
    return f"{symptom.summary} The cause is in {SubjectId.parse(root.subject).local_name}: {root.summary}"


def _with_its_pods(subject: Subject, state: Controller) -> Subject:
    images = (spec.image for each in state.acting[:1] for spec in each.pod.spec.containers if spec.name == each.name)
    has_no_sign = subject.reason == "no-witness" and not subject.gaps and state.at_work
    return structs.replace(
        subject,
        gaps=(_NO_SIGN,) if has_no_sign else subject.gaps,
        image=next(images, None) or next(iter(state.workload.images), None),
        pods=tuple(
            Replica(one.pod_name, pod.phase, one.running, one.ready, one.role.leads, one.status.restart_count, one.id)
            for pod, one in zip(state.pods, state.containers, strict=True)
        ),
        canary=state.canary,
        owns=state.owns,
        rolling_out=state.workload.rolling_out,
    )
