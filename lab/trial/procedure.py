"""One row: strike, watch, measure the truth, restart with the fault in place, remedy or mend, and time the recovery."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from lab.trial import scoring
from lab.trial.record import Record, Recovery, Row
from lab.trial.release import Release
from lab.trial.remedy import Remedy
from lab.trial.staging import Fault, Struck, finally_
from lab.trial.timings import Timings
from lab.trial.truth import DYING, Truth, effect_of_restart, steady_since, truth_of
from lab.trial.watching import Watch
from probes.errors import UsageError

STAYS = 20  # seconds for which the answer is watched, at the least, once it must be right
_MOST_STEPS = 3
_RECOVERY = 90  # seconds; an informer backs off for up to a minute
_CLEARING = 100  # seconds; an error must stay away for longer than that back-off
_GIVING_UP = 130  # seconds; controller-runtime exits if a cache has not synced in two minutes
_RESOLVING = 10  # seconds past resolve_after


class Procedure:
    def __init__(
        self, release: Release, watch: Watch, timings: Timings, fault: Fault, quiet: bool, related: Sequence[str]
    ) -> None:
        self.release, self.watch, self.timings, self.fault = release, watch, timings, fault
        self.sampler, self.patience = release.sampler, release.spec.patience
        self.record = Record(
            operator=release.operator.name,
            fault=fault.name,
            quiet=quiet,
            harmless=fault.harmless,
            cluster=release.lab.context,
            subjects=[release.subject_of(release.manifest)],
            related=list(related),
        )
        self.row, self.logs = Row(record=self.record), ""
        self._wait = 2 * self.patience * fault.slowness  # for an answer, however late
        self._remedy, self._deaths_before = Remedy(release.lab), 0

    def run(self, is_first: bool, snapshot: Path | None) -> None:
        record = self.record
        self._prepare(is_first)
        if record.void:
            return
        with self.watch.following(record.related) as self.row.observations:
            record.began_at = time.time()
            with self.fault.stage(self.release, self.timings) as struck, finally_(self._remedy.undo):
                record.struck_at, record.cause = time.time(), list(struck.cause)
                record.is_plain_to_see = struck.is_plain_to_see
                record.subjects += map(self.release.subject_of, struck.also_judged)
                self._watch_the_fault()
                self._keep_snapshot_if_wrong(snapshot)
                after = record.truth if record.harmless else self._try_restart(struck)
                record.mended_at, record.changes = time.time(), list(self.sampler.changes)
                self._keep_snapshot_if_wrong(snapshot)
                self.row.recovery, cured_at = self._try_remedy(after)
            self._time_recovery(self.row.recovery, cured_at)
        if self.watch.was_starved(record.began_at, record.mended_at):
            record.void = "the machine was starved"
        elif record.harmless and record.truth not in ("working", "stopped"):
            record.void = f"it was not harmless: the operator was {record.truth}"
        self.row.score = None if record.void else scoring.score(record, self.row.observations)

    def _prepare(self, is_first: bool) -> None:
        record, watch = self.record, self.watch
        # An alarm that is there from the start is scored. One that the last row left would blame this row.
        if not is_first and not self._is_clear():
            self.release.restart()
            if not self._within(_CLEARING, self._is_clear):
                record.void = "an earlier alarm never ended"
        self._within(self.timings.of(120), lambda: self._status() not in ("starting", "unknown"))
        self._within(self.timings.of(60) + _RESOLVING, lambda: not watch.has_open_page(record.related))
        if not self.sampler.answers_within(0) and not self._revive():
            record.void = "the operator did not answer before the fault"
        record.paged_before = watch.has_open_page(record.related)
        durations = [lease["spec"].get("leaseDurationSeconds", 0) for lease in self.release.leases()]
        record.hold = max(self.timings.of(self.fault.hold), 2 * max(durations, default=0) * self.fault.ends_leadership)
        self.sampler.changes = []

    def _watch_the_fault(self) -> None:
        record, release = self.record, self.release
        record.steady_at, self._deaths_before = record.struck_at, release.deaths()
        self._pass_window(record.struck_at)
        # A fault may be slow to bite, and an operator may heal. The hold runs from then.
        turned_at = steady_since(self.sampler.changes, time.time(), self.patience) or 0
        came_back_at = release.started_at() if self._deaths() < DYING else 0
        seems_well = record.quiet or self._truth_since(time.time() - STAYS) == "working"
        if not record.harmless and self._deaths() < DYING:
            record.steady_at = max(record.struck_at, turned_at, came_back_at * seems_well)
            self._pass_window(record.steady_at)
        record.window_ended_at, record.deaths = time.time(), self._deaths()
        if self.fault.stops:
            record.truth = "stopped"
        elif record.quiet:
            self.sampler.touch(self._wait)
            record.truth = self._truth_since(record.window_ended_at, record.deaths)
            if record.truth == "working" and release.started_at() > record.window_ended_at:
                record.truth = "partly"  # it took a new container to answer
        else:
            record.truth = self._truth_since(record.steady_at + record.hold, record.deaths)
        was_out = not record.harmless and max(turned_at, came_back_at) > record.began_at - 1
        record.healed = was_out and record.truth == "working"
        if record.truth != "working" and seems_well:
            record.steady_at = record.struck_at
        self.logs = release.logs()

    def _pass_window(self, since: float) -> None:
        until = since + self.record.hold + scoring.GRACE + STAYS
        if self.record.quiet:
            self.release.sleep(until - time.time())
        else:
            self.sampler.keep_changing(until)

    def _try_restart(self, struck: Struck) -> Truth:
        record, sampler = self.record, self.sampler
        record.restarted_at = time.time()
        ran_from_before = self.release.started_at() < record.began_at - 1 and not self._deaths()
        for workload in (*struck.also_restarts, struck.restarts):
            self.release.restart(workload)
        self._deaths_before = 0
        first = sampler.touch(self._wait + self.patience)
        if all(change.answered_at for change in first):
            # A new process lists everything once, and at first retries quickly. So a cure must last.
            since = time.time()
            lasts = max(_RECOVERY, self._lifetime()) if record.truth != "working" else 0
            sampler.touch(self.patience + 1)
            sampler.keep_changing(since + lasts)
            is_well = self._truth_since(since) == "working" and not (self._lifetime() and self._deaths())
            after: Truth = "working" if is_well else "partly"
        else:
            after = "partly" if any(change.done_at for change in first) else "not working"
        record.restart = effect_of_restart(record.truth, after)
        # Half of a new process may work only until it gives up on the other half.
        lacks_a_half = after == record.truth == "partly" and not all(change.done_at for change in first)
        if ran_from_before and lacks_a_half:
            left = max(record.restarted_at, self.release.started_at()) + _GIVING_UP - time.time()
            record.restart = "harms" if self._within(left, self.release.has_exited) else record.restart
        self.logs += f"\n--- after the restart ---\n{self.release.logs()}"
        return after

    def _try_remedy(self, truth: Truth) -> tuple[Recovery, float]:
        """Also returns when the cure began. A quiet row is only mended, since by now it is like its busy twin."""
        record, began_at = self.record, time.time()
        if record.restarted_at and record.restart == "helps" and truth == "working":
            answers = (change.answered_at for change in record.changes if change.sent_at > record.restarted_at)
            took = min(filter(None, answers)) - record.restarted_at
            return Recovery(by="restart", answered_after=took), record.restarted_at
        for _ in range(0 if truth == "working" or record.quiet or record.harmless else _MOST_STEPS):
            if not self._remedy.take_next_step(self.watch.subjects(record.related)):
                break
            if not self._remedy.pasted[-1]["exit"] and self.sampler.answers_within(0):
                took = time.time() - began_at
                return Recovery(by="remedy", commands=self._remedy.pasted, answered_after=took), began_at
        return Recovery(by="mend", commands=self._remedy.pasted), time.time()

    def _time_recovery(self, recovery: Recovery, mended_at: float) -> None:
        if self._answers_once_set_up():
            recovery.answered_after = recovery.answered_after or time.time() - mended_at
        else:
            self.release.restart()
            self._answers_once_set_up()
        if self._within(_CLEARING, self._is_clear):
            recovery.cleared_after = time.time() - mended_at

    def _answers_once_set_up(self) -> bool:
        """Its own webhook may go on refusing the set-up until it is restarted."""
        try:
            self.release.set_up()
        except UsageError:
            return False
        return self.sampler.answers_within(_RECOVERY)

    def _keep_snapshot_if_wrong(self, file: Path | None) -> None:
        is_wanted = file and not self.row.snapshot and scoring.score(self.record, self.row.observations).mistakes
        if file and is_wanted and self.watch.snapshot(file):
            self.row.snapshot = file.name

    def _revive(self) -> bool:
        self.release.restart()
        return self.sampler.answers_within(_RECOVERY)

    def _within(self, seconds: float, condition: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                return False
            self.release.sleep(1)
        return True

    def _truth_since(self, since: float, deaths: int = 0) -> Truth:
        return truth_of(self.sampler.changes, since, time.time(), self.patience, deaths)

    def _deaths(self) -> int:
        return self.release.deaths() - self._deaths_before

    def _lifetime(self) -> float:
        """At most this long between two deaths; 0 if it was not dying."""
        record = self.record
        return (record.window_ended_at - record.struck_at) / (record.deaths - 1) if record.deaths >= DYING else 0

    def _status(self) -> str:
        return str(scoring.worst(self.watch.subjects(self.record.subjects), self.record.subjects)["status"])

    def _is_clear(self) -> bool:
        return not any(subject["status"] in scoring.ALARMS for subject in self.watch.subjects(self.record.related))
