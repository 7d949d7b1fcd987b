"""Any number of objects as evidence of a bounded size."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from itertools import islice
from operator import attrgetter
from typing import Any

from msgspec import structs

from probes.evidence.objects import MOST_TENANTS, Entry
from probes.text import clean

MOST_NAMED = 10  # of the earliest, and of the latest
MOST_OF_A_TENANT = 3  # besides, so that one tenant's crowd does not hide the others
_JUST_NOW = 2  # seconds within which a time that an object states, in whole seconds, is taken for the present
_ORDER = attrgetter("since", "name")


def name_of(key: str) -> str:
    return clean(key.lstrip("/"))


def local_time(stated: datetime | None, now: float, skew: float) -> float:
    time = stated.timestamp() - skew if stated else now
    return now if time > now - _JUST_NOW else time


def sample(entries: Collection[Entry]) -> dict[str, Any]:
    """As the fields of `Objects`."""
    ends = {*heapq.nsmallest(MOST_NAMED, entries, _ORDER), *heapq.nlargest(MOST_NAMED, entries, _ORDER)}
    if len(ends) < len(entries):
        ends.update(_earliest_of_each_tenant(entries))
    named = (structs.replace(entry, name=name_of(entry.name)) for entry in sorted(ends, key=_ORDER))
    return {"count": len(entries), "some": tuple(named)}


def _earliest_of_each_tenant(entries: Collection[Entry]) -> Iterator[Entry]:
    by_tenant = defaultdict(list)
    for entry in entries:
        by_tenant[entry.namespace].append(entry)
    for own in islice(by_tenant.values(), MOST_TENANTS):
        yield from heapq.nsmallest(MOST_OF_A_TENANT, own, _ORDER)
