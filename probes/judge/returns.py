"""A fault that keeps coming back is one incident, which waits longer each time before it ends."""

from collections.abc import Mapping, Sequence

from msgspec import structs

from probes.checks.life import restarting
from probes.model import Incident, Memory
from probes.state.controller import Controller
from probes.state.extensions import Extension
from probes.state.subject import SubjectState

SAME_STORY = 90  # intervals; trouble that lies further apart than this is two incidents
_LEAST_PATIENCE = (
    6  # intervals for which a fault that has returned must stay away, so that it does not page at each turn
)
_MOST_CLEARED, _MOST_ROOTS = 200, 20  # memory is stored whole with each change, so it must stay small


def expect(incident: Incident, subjects: Mapping[str, SubjectState]) -> Incident:
    """The pods behind it may work between their crashes."""
    own = [subjects.get(key) for key in incident.subjects]
    servers = (server for each in own if isinstance(each, Extension) for server in each.servers)
    controllers = (each for each in (*own, *servers) if isinstance(each, Controller))
    until = (each.may_crash_until for each in controllers if each.cluster.now < each.may_crash_until)
    return structs.replace(incident, expected_until=max(until, default=0))


def resume(new: Memory, memory: Memory, interval: float, now: float) -> list[Incident]:
    """Each new one that is the return of a cleared one takes its place."""
    restarts = {found.id for found in new.findings if found.check == restarting.id}
    known, resumed = {each.id: each for each in memory.incidents}, []
    cleared = sorted(memory.cleared, key=lambda each: each.is_resolved)  # first those whose page is still open
    for incident in new.incidents:
        same = (each for each in cleared if _returns_in(each, incident))
        if incident.id not in known and (earlier := next(same, None)):
            cleared.remove(earlier)
            incident = structs.replace(
                incident,
                id=earlier.id,
                opened_at=earlier.opened_at,
                roots=earlier.roots,
                tags=tuple(sorted({*earlier.tags, *incident.tags})),
                returns=earlier.returns + 1,
                patience=_patience(earlier, now - (earlier.clear_since or now), interval),
            )
        elif before := known.get(incident.id):
            incident = _with_its_outages(incident, before, interval, now)
        will_return = incident.root.flaps or (
            incident.severity == "critical" and restarts.intersection(incident.findings)
        )
        if will_return and not incident.patience:
            incident = structs.replace(incident, patience=_LEAST_PATIENCE * interval)
        roots = tuple(dict.fromkeys([*incident.roots, incident.root.id]))[:_MOST_ROOTS]
        resumed.append(structs.replace(incident, roots=roots))
    return resumed


def _returns_in(earlier: Incident, incident: Incident) -> bool:
    """A crash loop may show first in the webhook that it serves."""
    was_expected = not earlier.is_resolved and not set(earlier.root.waits_for).isdisjoint(incident.subjects)
    return (was_expected and incident.severity == "critical") or not set(earlier.roots).isdisjoint(incident.findings)


def _patience(earlier: Incident, away: float, interval: float) -> float:
    if earlier.expected_until:  # that wait ends with its pods
        return earlier.patience
    return min(max(_LEAST_PATIENCE * interval, 2 * away, earlier.patience + away), SAME_STORY * interval)


def _with_its_outages(incident: Incident, before: Incident, interval: float, now: float) -> Incident:
    """Outages that come and go are one outage too where a warning keeps the incident open between them."""
    if not before.critical_at:
        return incident
    away = now - before.critical_at
    if incident.severity != "critical":
        may_return = away < before.patience or (before.severity == "critical" and now < incident.expected_until)
        return structs.replace(incident, severity="critical") if may_return else incident
    return (
        incident
        if before.severity == "critical"
        else structs.replace(incident, patience=_patience(before, away, interval))
    )


def rest(cleared: Sequence[Incident], memory: Memory, interval: float, now: float) -> tuple[Incident, ...]:
    """Resolves those that have stayed away for long enough, and later forgets them. `memory` is the new one."""
    counting = {key for each in memory.incidents for key in each.findings}
    pending = {found.id for found in memory.findings if found.pending}
    kept = []
    for incident in cleared:
        clear_since = min(incident.clear_since or now, now)
        waits_until = max(clear_since + incident.patience, incident.expected_until)
        may_return = now < waits_until or (waits_until > clear_since and pending & set(incident.roots))
        has_merged = not counting.isdisjoint(incident.roots)
        is_resolved = incident.is_resolved or has_merged or not may_return
        if not is_resolved or now - clear_since < incident.patience + SAME_STORY * interval:
            roots = () if has_merged else incident.roots
            kept.append(structs.replace(incident, clear_since=clear_since, is_resolved=is_resolved, roots=roots))
    return tuple(sorted(kept, key=lambda each: not each.is_resolved)[-_MOST_CLEARED:])
