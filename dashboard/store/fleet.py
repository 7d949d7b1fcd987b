"""The state of every cluster as readers see it. Age is judged here, on each read, whatever was stored."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Self

from msgspec import structs

from dashboard.config import ServiceConfig
from dashboard.models import RestartGrant
from dashboard.store import shared_clock
from dashboard.store.scope import Scope
from dashboard.store.writability import writability
from probes.checks.diagnoses import evidence_stale
from probes.clock import Stopwatch, is_recent
from probes.evidence import Evidence
from probes.judge import judge
from probes.judge.ageing import last_seen
from probes.judge.visibility import JUST_PAST
from probes.model import Finding, Memory, Restart, Status, Subject, SubjectId, prefixes_of, unseen, worst
from probes.remedies.steps import by_hand

_MOST_SCOPES = 32
_GRANT_AGE = 1.5  # intervals: one between reports, and half for the next to arrive


@dataclass(frozen=True, eq=False)
class SubjectSet:
    """One cluster's subjects at one revision."""

    subjects: dict[str, Subject] = field(default_factory=dict)
    since: dict[str, float] = field(default_factory=dict)

    def summed_up(self) -> Self:
        """Now, or the first page after a change in a thousand clusters would wait for all of their sums."""
        _ = self.counts, self.status, self.unwell, self.standings, self.pending
        return self

    @cached_property
    def within(self) -> Callable[[Scope], "SubjectSet"]:
        """Each open tab asks for its team's part again after every change in any cluster."""
        return lru_cache(maxsize=_MOST_SCOPES)(partial(_part, self.subjects, self.since))

    @cached_property
    def counts(self) -> Counter[Status]:
        return Counter(subject.status for subject in self.subjects.values() if subject.kind != "cluster")

    @property
    def tally(self) -> list[tuple[Status, int]]:
        return [(status, self.counts[status]) for status in Status if self.counts[status]]

    @cached_property
    def status(self) -> Status:
        return worst(subject.status for subject in self.subjects.values())

    @cached_property
    def unwell(self) -> dict[str, Subject]:
        return {key: subject for key, subject in self.subjects.items() if subject.status != Status.HEALTHY}

    @cached_property
    def controllers(self) -> dict[str, Subject]:
        """By namespace and name, which are the same in other clusters."""
        return {f"{s.namespace}/{s.name}": s for s in self.subjects.values() if s.kind == "controller"}

    @cached_property
    def standings(self) -> list[tuple[str, Status, str | None]]:
        """Of each controller: its name, status and image. A fleet has few that differ, so they are quick to count."""
        return [(name, each.status, each.image) for name, each in self.controllers.items()]

    @cached_property
    def pending(self) -> list[Finding]:
        """For each subject that is not failing yet, the finding that soon may make it so."""
        calm = (s for s in self.subjects.values() if s.findings and s.status not in (Status.FAILING, Status.UNKNOWN))
        grave = ([f for f in s.findings if f.may_soon_fail] for s in calm)
        return [findings[0] for findings in grave if findings]

    @cached_property
    def scopes(self) -> set[str]:
        return {prefix for key in self.subjects for prefix in prefixes_of(key)}


def _part(subjects: dict[str, Subject], since: dict[str, float], scope: Scope) -> SubjectSet:
    held = {key: subject for key, subject in subjects.items() if subject.kind == "cluster" or scope.holds(subject)}
    return SubjectSet(held, since)


@dataclass(frozen=True, eq=False)
class ClusterState:
    name: str
    labels: dict[str, str]
    evidence_at: float | None
    error: str
    owner: str
    renewed_at: float
    revision: int
    stored: SubjectSet
    config: ServiceConfig
    since_read: Stopwatch = field(default_factory=lambda: Stopwatch(shared_clock.now))

    def age(self, now: float) -> float:
        """Of its evidence, which grows no younger when a clock goes back. `now` is on this process's own clock."""
        if not (seen_at := self._seen_at):
            return math.inf
        return max(
            now + shared_clock.ahead() - seen_at, max(0, self.since_read.began_at - seen_at) + self.since_read.elapsed
        )

    @cached_property
    def _seen_at(self) -> float | None:
        return last_seen(self.evidence_at, self.config, self.since_read.began_at)

    @property
    def fresh_until(self) -> float:
        now = time.time()
        return now - self.age(now) + self.config.max_age if self.evidence_at else 0

    def as_of(self, now: float) -> SubjectSet:
        if self.age(now) <= self.config.max_age:
            return self.stored
        fault = writability.fault
        return self._blamed_on(fault) if fault else self._aged

    def has_worker(self, now: float) -> bool:
        return is_recent(self.renewed_at, self.config.claim_lifetime, now + shared_clock.ahead())

    @cached_property
    def _aged(self) -> SubjectSet:
        own = self.stored.subjects.get(self.name)
        if own and own.status == Status.UNKNOWN:
            return self.stored
        evidence = Evidence(cluster=self.name, labels=self.labels, at=self._seen_at, error=self.error)
        too_late = self._seen_at + self.config.max_age + JUST_PAST if self._seen_at else self.renewed_at
        report, _ = judge(evidence, Memory(), self.config, too_late)
        subjects = {key: unseen(subject) for key, subject in self.stored.subjects.items()}
        subjects[self.name] = report.subjects[0]
        return SubjectSet(subjects, dict.fromkeys(subjects, self.fresh_until))

    @cached_property
    def _blamed_on(self) -> Callable[[str], SubjectSet]:
        return lru_cache(maxsize=1)(partial(_blame_database, self._aged, self.name))


def _blame_database(aged: SubjectSet, cluster: str, fault: str) -> SubjectSet:
    """Evidence grows old when it cannot be stored, and that is no worker's fault."""
    own = aged.subjects[cluster]
    if not any(finding.check == evidence_stale.id for finding in own.findings):
        return aged
    step = by_hand("Check that kubevitals' database runs, has room on its disk, and is neither locked nor read-only.")
    findings = tuple(
        structs.replace(finding, summary=fault, steps=(step,)) if finding.check == evidence_stale.id else finding
        for finding in own.findings
    )
    return SubjectSet(aged.subjects | {cluster: structs.replace(own, summary=fault, findings=findings)}, aged.since)


def _is_open(grant: RestartGrant, now: float) -> bool:
    now += shared_clock.ahead()
    return now < grant.expires_at and is_recent(grant.granted_at, grant.expires_at - grant.granted_at, now)


@dataclass(frozen=True, eq=False)
class Fleet:
    clusters: dict[str, ClusterState] = field(default_factory=dict)
    grants: tuple[RestartGrant, ...] = ()
    last_seq: int = 0
    read_at: float = 0

    def subjects(self, now: float) -> Iterator[Subject]:
        return (subject for cluster in self.clusters.values() for subject in cluster.as_of(now).subjects.values())

    def subject(self, key: str, now: float) -> Subject | None:
        cluster = self.clusters.get(SubjectId.parse(key).cluster)
        return cluster.as_of(now).subjects.get(key) if cluster else None

    def within(self, scope: Scope) -> "Fleet":
        """A cluster stays if it holds anything of the scope, or has never been seen."""
        if not scope:
            return self
        named = (cluster for cluster in self.clusters.values() if scope.cluster in ("", cluster.name))
        parts = (replace(each, stored=each.stored.within(scope)) if scope.is_narrow else each for each in named)
        kept = (part for part in parts if part.stored.counts or part.evidence_at is None or not scope.is_narrow)
        return replace(self, clusters={part.name: part for part in kept})

    def is_granted(self, cluster: str, namespace: str, pod: str, now: float) -> bool:
        for grant in self.grants:
            if (grant.cluster, grant.namespace, grant.pod) == (cluster, namespace, pod) and _is_open(grant, now):
                state, subject = self.clusters.get(cluster), self.subject(grant.subject, now)
                # Stricter than `unknown`: a worker that lags may not have seen that the container was replaced.
                current = state and not state.error and state.age(now) < _GRANT_AGE * state.config.interval
                same_run = subject and any(p.container == grant.container and p.running for p in subject.pods)
                return bool(
                    current and same_run and subject and subject.restart == Restart.HELPS and self._few_qualify(now)
                )
        return False

    def _few_qualify(self, now: float) -> bool:
        states = self.clusters.values()
        unwell = (subject for state in states for subject in state.as_of(now).unwell.values())
        helped = sum(subject.needs_restart for subject in unwell)
        return all(helped <= state.config.restarts.most_controllers for state in states)
