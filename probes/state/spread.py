"""How far trouble has spread among a controller's objects."""

import math
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from probes.evidence.objects import Entry, Objects, Unready, merged
from probes.failures import innermost
from probes.parse.spells import LONGEST_PAUSE, RECONCILE_PAUSE
from probes.state import slack
from probes.state.blame import MANY
from probes.state.cluster import Cluster
from probes.state.population import as_one_kind
from probes.state.replicas import Replicas
from probes.state.stragglers import hopeless_newcomers, stragglers
from probes.state.tenants import is_no_tenants, spans_tenants
from probes.state.work import FEW, Work, is_most


class Extent(Enum):
    TENANTS = auto()  # each one's own affair
    NONE_SUCCEEDS = auto()
    ONE_ERROR = auto()
    EVERY_NEW_ONE = auto()
    MOST_LAPSED = auto()
    ALL_IT_HAS = auto()
    HOLDS_UP_ALL = auto()


class Spread(NamedTuple):
    extent: Extent
    work: Work
    hit: Sequence[Unready]
    since: float = 0

    @property
    def is_an_outage(self) -> bool:
        """Where its few objects have just been edited, the edit may be to blame, and the controller well."""
        is_unprovoked = all(each.is_unprovoked for each in self.hit)
        return self.stops_every_tenant or (self.extent == Extent.ALL_IT_HAS and is_unprovoked)

    @property
    def stops_every_tenant(self) -> bool:
        return self.extent in (Extent.NONE_SUCCEEDS, Extent.HOLDS_UP_ALL)


def spreads_of(replicas: Replicas, works: Sequence[Work]) -> list[Spread]:
    """The widest extent for each kind with unready objects."""
    found = [_widest(replicas, work, works) for work in works if work.unready]
    # An operator with many kinds may have few objects of each.
    whole = None if any(each.is_an_outage for each in found) else as_one_kind(works)
    return [wider] if whole and (wider := outage(whole)) else found


def _widest(replicas: Replicas, work: Work, works: Sequence[Work]) -> Spread:
    # One that passes on its users' mistakes, such as a bad commit, fails its objects by design.
    found, relays = outage(work) or _one_error(work), replicas.profile.relays_errors
    if not (relays and work.progress.tenants == 1):
        found = found or _every_new_one(replicas.cluster, work) or _lapsed(work)
    found = found or (None if relays else _all_it_has(work, works) or _holds_up_all(replicas.cluster, work, works))
    late = stragglers(replicas.cluster, work, replicas.cluster.config.thresholds.proof_age)
    return found or Spread(Extent.TENANTS, work, [*work.failed, *late])


def outage(work: Work) -> Spread | None:
    progress = work.progress
    latest = (each.where(lambda one: one.latest >= progress.succeeded_at - slack.ROUNDING) for each in work.failed)
    tried = [each for each in latest if each]
    objects, had_worked = merged(tried), any(each.had_worked for each in tried)
    # Where only two fail, or only its own, it takes the same error to show that they are not two mistakes.
    causes = {innermost(each.text) for each in objects.some}
    is_one_error = len(causes) == 1 and all(causes)
    home = work.home if is_one_error else ""
    if not (is_shared(work, objects, home) and (had_worked or progress.tenants > 1)):
        return None
    if _spares_some(work, objects, is_one_error):
        return None
    hit = objects.count + sum(each.count for each in work.unready if not each.has_failed)
    hit += sum(each.objects.count for each in work.pending if not each.objects.excuse)
    broke_together = objects.some[-1].since - objects.since <= RECONCILE_PAUSE
    is_no_accident = is_one_error or hit >= FEW or (hit >= progress.judged and broke_together)
    is_wide = is_most(hit, [work], [work]) and is_no_accident
    # Objects that are not due yet have not failed yet, but a queue shows that no attempt succeeds.
    only_errors = work.queues and all(queue.failing_since for queue in work.queues)
    is_spreading = only_errors and any(each.had_worked and each.cause and each.count >= FEW for each in tried)
    if not (is_wide or is_spreading):
        return None
    return Spread(Extent.NONE_SUCCEEDS, work, tried, max(_spread_at(objects), progress.succeeded_at))


def _spares_some(work: Work, failed: Objects, is_one_error: bool) -> bool:
    """Another has succeeded well after the last of them broke. A fault that they share may have spread since."""
    may_spread = is_one_error and failed.count >= FEW
    forgotten_at = max(each.latest for each in failed.some) - RECONCILE_PAUSE if may_spread else 0
    return work.progress.succeeded_at > max(failed.some[-1].since + LONGEST_PAUSE, forgotten_at)


def _spread_at(failed: Objects) -> float:
    """A few that had been failing for long are no part of it."""
    middle = failed.some[len(failed.some) // 2].since
    return next(each.since for each in failed.some if each.since >= middle - LONGEST_PAUSE)


def is_shared(work: Work, objects: Objects, home: str = "") -> bool:
    """By several tenants; or, where there is only one, by too many objects for an accident."""
    names = (entry.name for entry in objects.some)
    return spans_tenants(names, home) or (work.progress.tenants == 1 and objects.count >= FEW)


def _one_error(work: Work) -> Spread | None:
    by_cause = defaultdict(list)
    for each in work.failed:
        by_cause[each.cause].append(each)
    for groups in (groups for cause, groups in by_cause.items() if cause):
        if since := shared_since(groups):
            return Spread(Extent.ONE_ERROR, work, groups, since)
    return None


def shared_since(groups: Sequence[Unready]) -> float | None:
    """Of objects with one error: from when they were too many for as many mistakes."""
    had_worked = merged([each for each in groups if each.had_worked]).some
    return _onset(merged(groups).some, FEW, RECONCILE_PAUSE) or _onset(had_worked, MANY, math.inf)


def _onset(entries: Sequence[Entry], fewest: int, within: float) -> float | None:
    """When so many had begun to fail together. Words alone say little: many operators give all mistakes the same."""
    for end, last in enumerate(entries, 1):
        together = [each for each in entries[:end] if last.since - each.since <= within]
        if len(together) >= fewest and len({each.namespace for each in together}) > 1:
            return last.since
    return None


def _every_new_one(cluster: Cluster, work: Work) -> Spread | None:
    objects = merged(new := hopeless_newcomers(cluster, work))
    if objects.count >= FEW and is_shared(work, objects):
        return Spread(Extent.EVERY_NEW_ONE, work, new, objects.some[FEW - 1].since)
    return None


def _lapsed(work: Work) -> Spread | None:
    """With or without a word of failure."""
    objects = merged(turned := [each for each in work.unready if each.had_worked])
    if objects.count >= FEW and is_most(objects.count, [work], [work]) and is_shared(work, objects):
        return Spread(Extent.MOST_LAPSED, work, turned, objects.some[FEW - 1].since)
    return None


def _all_it_has(work: Work, works: Sequence[Work]) -> Spread | None:
    """They are no tenant's, so nobody else would hear of it."""
    objects = merged(broken := _broken_for_nobody(work))
    if objects and objects.count >= sum(each.progress.judged for each in works):
        return Spread(Extent.ALL_IT_HAS, work, broken, objects.since)
    return None


def _holds_up_all(cluster: Cluster, work: Work, works: Sequence[Work]) -> Spread | None:
    """Objects that need a shared one, such as an issuer, may wait for it without a word of failure."""
    shared = merged(broken := _broken_for_nobody(work))
    if not shared or shared.count < work.progress.judged:
        return None
    began = shared.some[-1].since - slack.IN_FLIGHT
    others = (other for other in works if other is not work)
    late = (each for other in others for each in stragglers(cluster, other, cluster.config.max_age))
    behind = merged([each.where(lambda one: began <= one.since <= began + RECONCILE_PAUSE) for each in late])
    has_succeeded = any(each.progress.recovered_at > began + cluster.config.max_age for each in works)
    if not has_succeeded and spans_tenants(one.name for one in behind.some if one.namespace):
        return Spread(Extent.HOLDS_UP_ALL, work, broken, behind.since)
    return None


def _broken_for_nobody(work: Work) -> list[Unready]:
    """Those that used to work, unless one of them is a tenant's."""
    broken = [each for each in work.failed if each.had_worked]
    entries = (one for each in broken for one in each.some)
    return broken if all(is_no_tenants(one.name, work.home) and not one.is_hearsay for one in entries) else []
