"""Tells, from each change to an object, whether it asks something of its controller or is the controller's answer."""

from collections import Counter, deque
from datetime import datetime

from msgspec import structs

from probes.evidence.objects import Ask, Entry, Progress
from probes.kube.custom import CustomObject, Facts, Followed, facts_of
from probes.kube.objects import Metadata
from probes.sources.tracking.asks import Asks, Open
from probes.sources.tracking.dependents import Dependents, Write
from probes.sources.tracking.entries import MOST_NAMED, local_time, name_of
from probes.sources.tracking.expectations import Expectations
from probes.sources.tracking.heartbeats import HeartbeatTracker
from probes.sources.tracking.peers import Marks, Peers
from probes.sources.tracking.pod_reports import PodReports
from probes.sources.tracking.results import Results
from probes.sources.tracking.rewrites import Rewrites

_MOST_VERSIONS, _VERSION_SPACING = 30, 10  # so many, so many seconds apart, reach back past the hold of a silent watch
_MOST_WRITERS = 20  # some programs write under their pod's name, which is new with each rollout


class ProgressTracker:
    def __init__(
        self,
        resource: str,
        kind: str,
        has_status_subresource: bool = True,
        expectations: Expectations | None = None,
        dependents: Dependents | None = None,
    ) -> None:
        self.resource, self.kind, self.expectations = resource, kind, expectations or Expectations()
        self._has_status_subresource, self._dependents = has_status_subresource, dependents or Dependents()
        self._asks, self._peers, self._results, self._rewrites = Asks(), Peers(), Results(), Rewrites()
        self._pod_reports, self._heartbeats = PodReports(), HeartbeatTracker()
        self._tenants: Counter[str] = Counter()
        self._left_alone: set[str] = set()
        self._writers: set[str] = set()
        self._versions: deque[tuple[int, float]] = deque(maxlen=_MOST_VERSIONS)
        self._changes: deque[Entry] = deque(maxlen=MOST_NAMED)
        self._has_generations = False
        self._changed_at = self._last_acted_at = self._now = self._skew = 0.0

    @property
    def _gets_a_status(self) -> bool:
        return self._has_status_subresource or self._peers.has_had_any

    def progress(self, now: float) -> Progress:
        has_status = self._gets_a_status
        acted_at = {key: at for key, each in self._asks.open.items() if (at := self._acted_at(each))}
        self._last_acted_at = max((self._last_acted_at, *acted_at.values()))
        waiting = (each for each in self._asks.waiting(self._peers, acted_at) if has_status or each.ask != Ask.NEW)
        return Progress(
            resource=self.resource,
            kind=self.kind,
            writers=tuple(sorted(self._writers)),
            total=self._tenants.total(),
            left_alone=len(self._left_alone),
            answered=len(self._peers),
            tenants=len(self._tenants),
            waiting=(*waiting, *self.expectations.overdue(now)),
            behind_by_pod=self._pod_reports.behind(),
            unready=tuple(self._results.unready()),
            current=self._results.few_current(),
            lags=self._asks.lags,
            finishes=self._asks.finishes,
            finished=tuple(self._asks.finished),
            has_generations=self._has_generations,
            answers_edits=self._asks.answers_edits,
            changes=tuple(self._changes),
            writes=self._rewrites.rate,
            restless=self._rewrites.restless(now),
            changed_at=self._changed_at,
            answered_at=self._asks.answered_at,
            acted_at=self._last_acted_at,
            succeeded_at=self._results.succeeded_at,
            recovered_at=self._results.recovered_at,
            settled_at=tuple(self._results.settled_at),
            backlog_moved_at=self._asks.backlog_moved_at,
            versions=tuple(self._versions),
            most_frequent=self.expectations.most_frequent,
            period_kept_since=self.expectations.period_kept_since,
            heartbeats=self._heartbeats.heartbeats(now),
            unmet=self.expectations.unmet(),
        )

    def note(self, before: Followed | None, after: Followed | None, now: float, skew: float) -> None:
        self._now, self._skew = now, skew
        if before and not (after and after.metadata.uid == before.metadata.uid):
            self._forget(before.metadata)
            before = None
        if not after:
            return
        metadata, facts, key = after.metadata, facts_of(after), after.metadata.key
        if before:
            self._note_change(before, after)
        else:
            self._note_arrival(after)
        self._note_version(after, is_news=before is not None)
        self._left_alone.discard(key)
        if facts.is_paused or metadata.deletion_timestamp:
            for part in (self._results, self.expectations, self._pod_reports):
                part.forget(key)
        else:
            asked_at = now if before else self._local(metadata.edited)
            self._pod_reports.note(key, metadata.generation, facts.observed_by_pod, asked_at)
            current_at = self._written_at(metadata) if self._results.is_current(key) else 0
            self.expectations.note(key, facts, self._local(metadata.creation_timestamp), current_at, skew)
        if before and self._results.is_current(key) and not self.expectations.has_deadlines:
            self._heartbeats.note(before, after, now)
        else:
            self._heartbeats.forget(key)
        is_optional = key not in self._peers and self.expectations.needs_no_status(facts)
        if facts.is_paused or (is_optional and not metadata.deletion_timestamp):
            self._left_alone.add(key)
            if self._asks.open.pop(key, None) and before:
                self._changed_at = now
        elif metadata.deletion_timestamp:
            self._note_deletion(before, after)
        elif key not in self._peers and not self._asks.is_an_edit(key):
            self._ask(Ask.NEW, after, now if before else self._local(metadata.creation_timestamp), again=False)

    def _note_arrival(self, item: Followed) -> None:
        metadata, facts = item.metadata, facts_of(item)
        created_at = self._local(metadata.creation_timestamp)
        self._tenants[metadata.namespace] += 1
        self._changed_at = max(self._changed_at, created_at)
        if created_at == self._now:
            self._changes.append(Entry(name_of(metadata.key), created_at, created_at))
        if not self._has_status(metadata, facts):
            if metadata.generation > 1 and metadata.edited:  # no status will tell of this edit
                self._changed_at = max(self._changed_at, self._local(metadata.edited))
            return
        edited_at, written_at = self._local(metadata.edited), self._written_at(metadata)
        self._asks.answered_at = max(self._asks.answered_at, created_at)
        # An annotation that came after its last status may be one that turns its controller away.
        self._note_status(item, Marks.of(item), Marks.of(item) if written_at >= edited_at else Marks(), written_at)
        if self._has_status_subresource and metadata.generation > 1 and metadata.edited:
            self._asks.note_earlier_edit(created_at, edited_at, written_at)
        if _is_behind(metadata, facts) and not _has_answer(item):
            self._results.forget(metadata.key)
            self._ask(Ask.EDIT, item, edited_at)

    def _note_change(self, before: Followed, after: Followed) -> None:
        metadata, facts, earlier, key = after.metadata, facts_of(after), facts_of(before), after.metadata.key
        written = facts.status_digest != earlier.status_digest
        # Some kinds keep what is asked for beside their spec.
        grew = metadata.generation > before.metadata.generation and not (written or metadata.deletion_timestamp)
        edited = facts.spec_digest != earlier.spec_digest or grew
        by = frozenset(each.manager for each in metadata.managed_fields if each not in before.metadata.managed_fields)
        asked = self._asks.open.get(key)
        is_touched = asked and asked.is_traceless and key in self._peers and not edited and by - asked.asked_by
        is_resumed, was_current = earlier.is_paused and not facts.is_paused, self._results.is_current(key)
        if written or (key in self._peers and (is_touched or is_resumed or (edited and _has_answer(after)))):
            self._note_status(after, Marks.of(before), Marks.of(after), self._now if written else 0)
        # The next edit may have come meanwhile, so one write can end a change and answer another.
        if earlier.is_under_way and (not facts.is_under_way or (self._results.is_current(key) and not was_current)):
            self._asks.finish(key, self._now)
        # One that is unwell may have been tried again, with the same outcome.
        is_stale = _is_about_an_old_spec(metadata, earlier, facts) and self._results.says_it_is_well(facts)
        if asked and asked.ask != Ask.DELETION and (written or is_touched) and not is_stale:
            self._asks.answer(key, self._now)
        if not (facts.is_under_way or _is_behind(metadata, facts)):
            self._asks.finish(key, self._now)
        elif self._results.has_failed(key):  # how long its tenant takes to fix it is not its controller's lag
            self._asks.under_way.pop(key, None)
        if written:
            self._rewrites.note(key, self._now, self._local(metadata.edited or metadata.creation_timestamp))
        if edited:
            self._changed_at = self._now
            self._changes.append(Entry(name_of(key), self._local(metadata.creation_timestamp), self._now))
        # Of a kind that gets no status, only an object with dependents can show that an edit was answered.
        has_dependents = not self._gets_a_status and self._dependents.last_write(metadata.uid, ())
        if (key in self._peers or has_dependents) and not metadata.deletion_timestamp:
            is_due = _is_behind(metadata, facts) or not (written or facts.observed_generation)
            if edited and is_due and not _has_answer(after):
                self._ask(Ask.EDIT, after, self._now, by)
            elif key in self._asks.open:  # its labels may have changed
                self._asks.open[key] = self._asks.open[key]._replace(marks=Marks.of(after))

    def _note_status(self, item: Followed, as_it_came: Marks, answered_with: Marks, written_at: float) -> None:
        metadata, facts = item.metadata, facts_of(item)
        self._peers.add(metadata.key, as_it_came, answered_with)
        is_at_rest = self.expectations.is_at_rest(facts)
        self._results.note(metadata, facts, written_at or self._written_at(metadata), self._skew, is_at_rest)
        self._has_generations |= facts.observed_generation > 0
        if len(self._writers) < _MOST_WRITERS:
            self._writers.update(each.manager for each in metadata.managed_fields if each.subresource == "status")

    def _ask(self, ask: Ask, item: Followed, at: float, by: frozenset[str] = frozenset(), again: bool = True) -> None:
        key, generation, observed = item.metadata.key, item.metadata.generation, facts_of(item).observed_generation
        known, is_traceless = self._asks.open.get(key), ask == Ask.EDIT and observed <= 0
        if known and is_traceless and self._acted_at(known) and not self._asks.answers_edits:
            known = None
        text = f"it is at generation {generation}, observed {observed}" if observed > 0 else ""
        entry = Entry(key, known.entry.since if known else at, known.entry.latest if known and not again else at, text)
        write = known.write if known and not again else Write.of(item.metadata, at)
        self._asks.open[key] = Open(ask, entry, Marks.of(item), is_traceless, by, uid=item.metadata.uid, write=write)

    def _acted_at(self, asked: Open) -> float:
        """When its controller last wrote one of its dependents, if it has since it asked."""
        write = self._dependents.last_write(asked.uid, self._writers)
        return write.at if write and write.follows(asked.write) else 0

    def _note_deletion(self, before: Followed | None, after: Followed) -> None:
        """It waits since its last sign of progress."""
        metadata, known = after.metadata, self._asks.open.get(after.metadata.key)
        if not before:
            since = max(self._local(metadata.deletion_timestamp), self._written_at(metadata))
        elif known and known.ask == Ask.DELETION:
            has_moved = facts_of(before) != facts_of(after) or before.metadata.finalizers != metadata.finalizers
            since = self._now if has_moved else known.entry.since
        else:
            since = self._now
        self._asks.open[metadata.key] = Open(Ask.DELETION, Entry(metadata.key, since), finalizers=metadata.finalizers)

    def _note_version(self, item: Followed, is_news: bool) -> None:
        version = item.metadata.resource_version[-15:]  # as client-go's gauge has it
        is_news = is_news or self._local(item.metadata.creation_timestamp) == self._now
        if is_news and version.isdecimal() and self._peers.are_like(Marks.of(item)):
            # The newest is always kept; those before it are thinned out.
            if len(self._versions) > 1 and self._versions[-1][1] - self._versions[-2][1] < _VERSION_SPACING:
                self._versions.pop()
            self._versions.append((int(version), self._now))

    def _forget(self, metadata: Metadata) -> None:
        key, asked = metadata.key, self._asks.open.get(metadata.key)
        if asked and asked.ask == Ask.DELETION:
            self._asks.answer(key, self._now)
        self._asks.withdraw(key, self._now, self._peers)
        self._left_alone.discard(key)
        # Its changes were still its tenant's.
        name, tenant = name_of(key), name_of(f"{metadata.namespace}/")
        changes = (structs.replace(each, name=tenant) if each.name == name else each for each in self._changes)
        self._changes = deque(changes, MOST_NAMED)
        for part in (self._peers, self._results, self.expectations, self._pod_reports, self._heartbeats):
            part.forget(key)
        self._tenants[metadata.namespace] -= 1
        if not self._tenants[metadata.namespace]:
            del self._tenants[metadata.namespace]
        self._changed_at = self._now

    def _has_status(self, metadata: Metadata, facts: Facts) -> bool:
        """A CRD may give each new object a default status, which nobody has written."""
        writes = metadata.managed_fields
        if self._has_status_subresource and writes:
            return facts.observed_generation > 0 or any(write.subresource == "status" for write in writes)
        # Without the subresource each write raises the generation, and a Go client creates one with empty fields.
        is_unanswered = facts.is_blank and metadata.generation == 1 and not facts.has_a_schedule
        return facts.status_digest is not None and not is_unanswered

    def _written_at(self, metadata: Metadata) -> float:
        writes = (write.time for write in metadata.managed_fields if write.subresource == "status" and write.time)
        return self._local(max(writes, default=metadata.creation_timestamp))

    def _local(self, stated: datetime | None) -> float:
        return local_time(stated, self._now, self._skew)


def _is_behind(metadata: Metadata, facts: Facts) -> bool:
    return 0 < facts.observed_generation < metadata.generation


def _is_about_an_old_spec(metadata: Metadata, earlier: Facts, facts: Facts) -> bool:
    """A timer's pass over a stale cache moves only the times, or conditions that name the old generation."""
    if not _is_behind(metadata, facts):
        return False
    changed = {*earlier.conditions.items()} ^ {*facts.conditions.items()}
    are_all_dated = bool(changed) and all(state.generation for _, state in changed)
    return are_all_dated or facts.timeless_digest == earlier.timeless_digest


def _has_answer(item: Followed) -> bool:
    """Its status was written after its last edit, which a list shows as one change."""
    edited, writes = item.metadata.edited, item.metadata.managed_fields if isinstance(item, CustomObject) else ()
    return any(each.subresource == "status" and each.time and edited and each.time > edited for each in writes)
