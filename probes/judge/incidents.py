"""Groups findings by root cause. Ten controllers blocked by one dead webhook are one incident."""

from collections import Counter
from collections.abc import Iterable, Sequence

from probes.catalogue import Role, check_of, role_of
from probes.judge.causes import Findings, ancestry, as_one, verdict
from probes.judge.remedies import subjects_of
from probes.model import SEVERITIES, Finding, Incident, Restart, short_hash


def group(cluster: str, findings: Findings, earlier: Sequence[Incident], now: float) -> tuple[Incident, ...]:
    unclaimed = sorted(earlier, key=lambda incident: incident.opened_at)
    incidents = []
    for members in sorted(_components(findings), key=len, reverse=True):
        root, subjects = _root(members, findings), {finding.subject for finding in members}
        # An incident goes on for as long as any of its subjects is affected, whatever its root turns out to be.
        known = next(
            (incident for incident in unclaimed if subjects & {*incident.subjects, *subjects_of(incident.plan)}), None
        )
        if known:
            unclaimed.remove(known)
        incidents.append(
            Incident(
                id=known.id if known else short_hash(root.id, now),
                cluster=cluster,
                root=as_one(root, members),
                plan=known.plan if known else (),
                tags=known.tags if known else (),
                severity=min((finding.severity for finding in members), key=SEVERITIES.index),
                subjects=tuple(sorted(subjects)),
                opened_at=known.opened_at if known else now,
                restart=verdict((f for f in findings.values() if f.subject == root.subject), findings)[0]
                or Restart.UNKNOWN,
            )
        )
    return tuple(incidents)


def _components(findings: Findings) -> Iterable[list[Finding]]:
    components: list[tuple[set[str], list[Finding]]] = []
    for finding in findings.values():
        if finding.counts:
            chain = ancestry(finding, findings)
            marks = {found.subject for found in chain}
            marks |= {
                f"{found.check} {found.about}" for found in chain if found.about and check_of(found.check).is_shared
            }
            members = [finding]
            for component in [component for component in components if component[0] & marks]:
                components.remove(component)
                marks, members = marks | component[0], members + component[1]
            components.append((marks, members))
    return [members for _, members in components]


def _root(members: list[Finding], findings: Findings) -> Finding:
    behind = {member.id: [cause for cause in ancestry(member, findings)[1:] if cause.counts] for member in members}
    reach = Counter(cause.id for causes in behind.values() for cause in causes)
    return min(
        (member for member in members if not behind[member.id]),
        key=lambda root: (
            role_of(root.check) != Role.CYCLE,
            SEVERITIES.index(root.severity),
            -reach[root.id],
            root.about,
        ),
    )
