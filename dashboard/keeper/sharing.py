"""Shares the clusters out evenly among the workers, and offers each to the worker that is to have it."""

import time
from collections import Counter
from collections.abc import Mapping

from django.conf import settings

from dashboard.celery import WATCH, app, queue_of
from dashboard.models import Cluster
from dashboard.store import ownership

_ANY_WORKER = ""


def share_out(places: Mapping[str, str], capacities: Mapping[str, int]) -> dict[str, str]:
    """From where each cluster is to where it should be, with as few moves as will do. One with no room is left out."""
    shared = {cluster: worker for cluster, worker in places.items() if capacities.get(worker)}
    load = Counter(shared.values())

    def idlest() -> str | None:
        return min((w for w in sorted(capacities) if load[w] < capacities[w]), key=load.__getitem__, default=None)

    for cluster in sorted(places.keys() - shared.keys()):
        if worker := idlest():
            shared[cluster] = worker
            load[worker] += 1
    while load and (worker := idlest()) and load[busiest := max(load, key=load.__getitem__)] > load[worker] + 1:
        shared[max(cluster for cluster in shared if shared[cluster] == busiest)] = worker
        load.update({worker: 1, busiest: -1})
    return shared


class Offers:
    def __init__(self) -> None:
        self._made: dict[str, str] = {}
        self._made_at = 0.0
        self._unowned_since: dict[str, float] = {}

    def renew(self) -> None:
        now, unowned = time.monotonic(), ownership.unowned().values_list("name", flat=True)
        self._unowned_since = {name: self._unowned_since.get(name, now) for name in unowned}
        # The worker that is to have it may be cut off from Redis, or not know of it, or none may seem to have room.
        unwanted = (name for name, since in self._unowned_since.items() if now - since > settings.CONFIG.interval / 3)
        offers = _plan() | dict.fromkeys(unwanted, _ANY_WORKER)
        is_overdue = offers and time.monotonic() - self._made_at > settings.CONFIG.interval / 2
        if offers.items() - self._made.items() or is_overdue:
            queues = {name: queue_of(to) if to else app.conf.task_default_queue for name, to in offers.items()}
            with app.connection_for_write() as broker:
                broker.ensure_connection(max_retries=0)
                for queue in set(queues.values()):
                    broker.default_channel.queue_purge(queue)  # while nobody takes them, offers would pile up
                for name in sorted(offers):
                    app.send_task(WATCH, [name], queue=queues[name], connection=broker)
            self._made_at = time.monotonic()
        self._made = offers


def _plan() -> dict[str, str]:
    """The worker to which each cluster is to be offered."""
    workers, unowned = ownership.live_workers(), set(ownership.unowned().values_list("name", flat=True))
    rows = Cluster.objects.filter(watched=True).values_list("name", "owner", "successor", named=True)
    owners = {row.name: "" if row.name in unowned else row.owner for row in rows}
    shared = share_out(
        {row.name: row.successor if workers.get(row.successor) else owners[row.name] for row in rows}, workers
    )
    offers = {}
    for row in rows:
        owner = owners[row.name]
        successor = shared.get(row.name, owner)
        if successor != owner:
            offers[row.name] = successor
        if row.successor != offers.get(row.name, ""):
            Cluster.objects.filter(name=row.name, owner=row.owner).update(successor=offers.get(row.name, ""))
    return offers
