"""Keeps a copy of the stored state in this web process, so that probes are answered from memory."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from operator import attrgetter
from typing import Any

import msgspec
from django.conf import settings
from django.db import connection

from dashboard import models
from dashboard.store import changes, feed, shared_clock
from dashboard.store.fleet import ClusterState, Fleet, SubjectSet
from dashboard.store.outages import outlasting_outages
from probes.model import Subject

_REST_FACTOR = 20  # times the last refresh's cost, so that a fleet that never stops changing leaves time for probes
_FACTS = ("name", "labels", "evidence_at", "error", "owner", "renewed_at", "revision")  # as ClusterState begins
_facts_of = attrgetter(*_FACTS)
_decode_subject = msgspec.json.Decoder(Subject).decode


class Mirror:
    def __init__(self) -> None:
        self.fleet = Fleet()
        self.tail = feed.Tail()
        self.version = 0  # grows when any subject changes
        self.changed = asyncio.Event()  # set, then replaced, when it does
        self._lock = threading.Lock()
        self._begun = self._finished = 0  # the numbers of the latest refreshes to do so

    def refresh(self) -> Fleet:
        """The state as of this call, or later. Callers that wait together share one read."""
        begun_before = self._begun
        connection.ensure_connection()  # not under the lock, for which those who hold the connections may be waiting
        with self._lock:
            if self._finished > begun_before:
                return self.fleet
            self._begun += 1
            if not self.fleet.read_at:  # from then on the election does it
                shared_clock.synchronise()
            began, before = time.time(), self.fleet
            # The sequence is read first and subjects last, so no state is older than its transitions or its age.
            last_seq = models.TransitionSequence.objects.get().last
            rows = list(models.Cluster.objects.filter(watched=True).order_by("name").values_list(*_FACTS))
            grants = models.RestartGrant.objects.filter(
                outcome=models.RestartGrant.Outcome.ASKED, expires_at__gt=shared_clock.now()
            )
            clusters = {facts[0]: _state(facts, before.clusters.get(facts[0])) for facts in rows}
            self.tail.extend_to(last_seq)
            self.fleet = Fleet(clusters, tuple(grants), last_seq, began)
            self.version += _revisions(self.fleet) != _revisions(before)
            self._finished = self._begun
            return self.fleet

    async def follow(self) -> None:
        woken, reader = asyncio.Event(), ThreadPoolExecutor(1, "mirror")
        listening = asyncio.create_task(changes.listen(woken.set))
        announced = None
        try:
            while True:
                woken.clear()
                cost = await asyncio.get_running_loop().run_in_executor(reader, self._timed_refresh)
                if announced != self.version:
                    announced, event, self.changed = self.version, self.changed, asyncio.Event()
                    event.set()
                longest = min(1, settings.CONFIG.interval / 5)
                await asyncio.sleep(rest := min(_REST_FACTOR * cost, longest))
                with suppress(TimeoutError):
                    await asyncio.wait_for(woken.wait(), longest - rest)
        finally:
            listening.cancel()

    def _timed_refresh(self) -> float:
        began = time.thread_time()
        self.try_refresh()
        return time.thread_time() - began

    def try_refresh(self) -> None:
        with outlasting_outages("read the database"):
            self.refresh()


def _revisions(fleet: Fleet) -> dict[str, int]:
    return {name: cluster.revision for name, cluster in fleet.clusters.items()}


def _state(facts: tuple[Any, ...], before: ClusterState | None) -> ClusterState:
    if before and facts == _facts_of(before):
        return before
    name, labels, evidence_at, error, owner, renewed_at, revision = facts
    current = before.stored if before and before.revision == revision else _load_subjects(name, revision, before)
    return ClusterState(name, labels, evidence_at, error, owner, renewed_at, revision, current, settings.CONFIG)


def _load_subjects(cluster: str, latest: int, before: ClusterState | None) -> SubjectSet:
    stored = models.Subject.objects.filter(cluster=cluster)
    # A revision that went back means a restored database.
    old, revision = (before.stored, before.revision) if before and before.revision < latest else (SubjectSet(), -1)
    keys = list(stored.values_list("id", flat=True))
    subjects = {key: old.subjects[key] for key in keys if key in old.subjects}
    since = dict(old.since)
    for key, time_in_status, data in stored.filter(revision__gt=revision).values_list("id", "since", "data"):
        subjects[key], since[key] = _decode_subject(data), time_in_status
    return SubjectSet(dict(sorted(subjects.items())), {key: since[key] for key in subjects}).summed_up()


mirror = Mirror()
