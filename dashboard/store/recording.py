"""Writes a report: state, transitions, incidents, grants and the alerts owed, in one transaction.

Nothing else writes state.
"""

from collections.abc import Collection, Sequence

import msgspec
from django.conf import settings
from django.db import transaction
from msgspec import structs

from dashboard import models
from dashboard.store import grants, incidents, schema, shared_clock, tenant_alerts, transitions
from dashboard.store.batches import BATCH, batches
from dashboard.store.history import Historian
from dashboard.store.timeline import add_event
from dashboard.store.transitions import Known
from probes.model import Level, Memory, Report, Status, Subject, unseen
from probes.text import span

PROOF_REFRESH = 30  # seconds between writes of a subject of which only a finding's evidence has changed
QUIET_REFRESH = 300  # and of one that has no finding; readers take the age of its last work from Redis
NOT_WATCHED = "Not watched: kubevitals was not running."


def stored_memory(cluster: models.Cluster) -> Memory:
    return msgspec.json.decode(cluster.memory, type=Memory)


class Recorder:
    """Remembers what it last wrote, so that a quiet cluster writes only its own row."""

    def __init__(self, cluster: models.Cluster) -> None:
        self.name, self.revision = cluster.name, cluster.revision
        rows = models.Subject.objects.filter(cluster=cluster).values_list("id", "since", "data")
        self._known: Known = {key: (msgspec.json.decode(data, type=Subject), since) for key, since, data in rows}
        self._incidents: set[str] | None = None
        self._historian = Historian(self.name)
        self._refreshed_at, self._notify = dict.fromkeys((PROOF_REFRESH, QUIET_REFRESH), 0.0), settings.CONFIG.notify
        self._evidence_at, self._lasting = cluster.evidence_at, _lasting(stored_memory(cluster))

    def is_news(self, report: Report) -> bool:
        changed, gone = _differences(self._known, report)
        return bool(changed or gone)

    def record(self, report: Report, memory: Memory, error: str = "") -> bool:
        """Call it inside a transaction that holds the cluster's row. Returns whether any subject changed."""
        now = shared_clock.now()
        if self._notify != settings.CONFIG.notify:
            self._notify, self._incidents = settings.CONFIG.notify, None
        due = {period for period, at in self._refreshed_at.items() if now - at > period}
        known, moves = self._note_time_unwatched(now)
        changed, gone = _differences(known, report, due)
        transaction.on_commit(lambda: setattr(self, "_evidence_at", report.evidence_at))
        transaction.on_commit(lambda: self._refreshed_at.update(dict.fromkeys(due, now)))
        row = models.Cluster.objects.filter(name=self.name)
        grants_due = due and any(subject.needs_restart for subject in report.subjects)
        if not (
            changed
            or gone
            or grants_due
            or self._lasting != _lasting(memory)
            or known is not self._known
            or self._incidents != {incident.id for incident in report.incidents}
        ):
            row.update(evidence_at=report.evidence_at, error=error)
            self._historian.note(report, now)
            return False
        schema.refuse_newer()
        revision = self.revision + 1
        moves += transitions.between(known, changed, gone, now)
        written = {subject.id for subject in changed} | {key for key in known if known[key] is not self._known[key]}
        known = {key: entry for key, entry in known.items() if key not in gone}
        for subject in changed:
            before, since = known.get(subject.id, (None, now))
            known[subject.id] = (subject, since if before and before.status == subject.status else now)
        subjects = {key: subject for key, (subject, _) in known.items()}
        row.update(
            evidence_at=report.evidence_at, error=error, revision=revision, memory=msgspec.json.encode(memory).decode()
        )
        self._write_subjects([known[key] for key in written - gone], gone, revision)
        self._historian.note(report, now, gone, moves)
        # After a start or a reload every incident is announced, since receivers or routes may have been added.
        touched = subjects.keys() if self._incidents is None else {subject.id for subject in changed}
        incidents.write(report, subjects, touched, now)
        tenant_alerts.announce(self.name, subjects, now)
        grants.review(self.name, subjects, now)
        transitions.append(moves)

        def committed() -> None:
            self._known, self.revision, self._incidents = known, revision, {i.id for i in report.incidents}
            self._lasting = _lasting(memory)

        transaction.on_commit(committed)
        return True

    def _note_time_unwatched(self, now: float) -> tuple[Known, list[models.Transition]]:
        """While all of kubevitals is stopped, nothing records that its evidence has grown old. This does, late."""
        lapsed_at, own = (self._evidence_at or now) + settings.CONFIG.max_age, self._known.get(self.name)
        if not (own and own[0].status != Status.UNKNOWN and now - lapsed_at > settings.CONFIG.interval):
            return self._known, []
        lapsed = {key: structs.replace(unseen(s), summary=NOT_WATCHED) for key, (s, _) in self._known.items()}
        moves = transitions.between(self._known, list(lapsed.values()), set(), lapsed_at)
        text = f"kubevitals was not watching for {span(now - lapsed_at)}, so the status during that time is unknown."
        for key in models.Incident.objects.filter(cluster=self.name, resolved_at=None).values_list("id", flat=True):
            add_event(key, "not-watched", text, lapsed_at)
        return {key: (subject, lapsed_at) for key, subject in lapsed.items()}, moves

    def _write_subjects(self, changed: Sequence[tuple[Subject, float]], gone: set[str], revision: int) -> None:
        rows = [
            models.Subject(
                id=s.id,
                cluster_id=self.name,
                revision=revision,
                since=since,
                restart_helps=s.needs_restart,
                data=msgspec.json.encode(s).decode(),
            )
            for s, since in changed
        ]
        fields = ["revision", "since", "restart_helps", "data"]
        models.Subject.objects.bulk_create(
            rows, BATCH, update_conflicts=True, unique_fields=["id"], update_fields=fields
        )
        for batch in batches(gone):
            models.Subject.objects.filter(id__in=batch).delete()


def _differences(known: Known, report: Report, due: Collection[int] = ()) -> tuple[list[Subject], set[str]]:
    """`due` are the periods of refresh that have run out."""
    current = {subject.id: subject for subject in report.subjects}
    if report.blind:
        lost = report.subjects[0].status == Status.UNKNOWN
        current = {key: unseen(last) if lost else last for key, (last, _) in known.items()} | current
    changed = [subject for key, subject in current.items() if key not in known or _differs(subject, known[key][0], due)]
    return changed, known.keys() - current.keys()


def _differs(subject: Subject, last: Subject, due: Collection[int]) -> bool:
    """A sign's figures are no reason to write: readers take them from Redis."""
    if _levels(subject) != _levels(last):
        return True
    subject = structs.replace(subject, vitals=last.vitals)
    is_due = (PROOF_REFRESH if subject.findings else QUIET_REFRESH) in due
    return subject != last and (is_due or _essence(subject) != _essence(last))


def _levels(subject: Subject) -> list[Level]:
    return [vital.level for vital in subject.vitals.values()]


def _lasting(memory: Memory) -> object:
    """What must be stored although no subject shows it."""
    return memory.identity, memory.safeguards


def _essence(subject: Subject) -> Subject:
    """Without what changes with each look: proofs, and the age of the last work."""
    findings = tuple(structs.replace(finding, proof=()) for finding in subject.findings)
    if subject.kind == "controller" and subject.status in (Status.HEALTHY, Status.UNVERIFIED):
        return structs.replace(
            subject, findings=findings, summary="", proof_at=None, witnesses=tuple(sorted(subject.witnesses))
        )
    return structs.replace(subject, findings=findings)
