"""From evidence to a report. Pure: `check`, `serve` and a replayed snapshot all come through here."""

from collections import defaultdict
from collections.abc import Mapping

from msgspec import structs

from probes.checks import identity, role_of
from probes.checks.causes import forbidden
from probes.config import Config
from probes.evidence import Evidence
from probes.judge import incidents, plans, restart, returns, safeguards, spells
from probes.judge.ageing import age
from probes.judge.causes import Findings, link
from probes.judge.deadlocks import break_cycles
from probes.judge.examine import checks_for, examine
from probes.judge.holds import Holds, align_causes, await_outages, causes_of
from probes.judge.nodes import blame_nodes
from probes.judge.status import conclude, describe
from probes.judge.steadiness import Steady, is_steady, unchanged
from probes.judge.visibility import blind_report
from probes.judge.vitals import vitals_of
from probes.kube import tags
from probes.model import Finding, Gap, Incident, Memory, Report, Role
from probes.state import state_of
from probes.state.cluster import Cluster, cluster_of
from probes.state.controller import Controller
from probes.state.outstanding import outstanding_of
from probes.state.subject import SubjectState
from probes.text import clean

Subjects = Mapping[str, SubjectState]


def judge(
    evidence: Evidence, memory: Memory, config: Config, now: float, quiet_since: Report | None = None
) -> tuple[Report, Memory]:
    """`quiet_since` is the last report, if no source has had news since. Only what has changed is then judged."""
    cluster = cluster_of(*age(evidence, now), config, now)
    is_blind = evidence.error or evidence.at is None or now - evidence.at > config.max_age
    standing = unchanged(quiet_since.steady, cluster, memory) if quiet_since else {}
    report, new, ended_now = (*blind_report(cluster, memory), []) if is_blind else _look(cluster, memory, standing)
    new = structs.replace(new, incidents=tuple(returns.resume(new, memory, config.interval, now)))
    cleared = tuple(each for each in (*new.cleared, *ended_now) if each.id not in {i.id for i in new.incidents})
    # A cluster that cannot be seen does not show that a fault stays away.
    new = structs.replace(new, cleared=cleared if is_blind else returns.rest(cleared, new, config.interval, now))
    waiting = (each for each in new.cleared if not each.is_resolved)
    resolved = tuple(each for each in new.cleared if each.is_resolved)
    return structs.replace(report, incidents=(*new.incidents, *waiting), resolved=resolved), new


def _look(cluster: Cluster, memory: Memory, standing: Mapping[str, Steady]) -> tuple[Report, Memory, list[Incident]]:
    """Also the incidents of which nothing counts any more."""
    evidence, now, holds = cluster.evidence, cluster.now, Holds(memory)
    subjects = state_of(cluster, memory, {key: each.state for key, each in standing.items()})
    as_before = {each.state.id: each.judged for each in standing.values()}
    raw, faults = _examine_all({key: each for key, each in subjects.items() if key not in as_before}, subjects, memory)
    if standing and not raw.keys() <= holds.before.keys():  # news may be about them, or be explained by them
        return _look(cluster, memory, {})
    raw = blame_nodes(cluster, subjects, raw)
    findings = {key: holds.apply(subjects[found.subject], found, causes_of(found, raw)) for key, found in raw.items()}
    tallied = spells.tally(memory.spells, findings, now)
    findings = await_outages(link(spells.count_by_share(findings, tallied)), subjects, holds)
    findings = break_cycles(subjects, align_causes(findings), holds)
    kept, unfinished = safeguards.review(cluster, memory, subjects, findings, holds)
    for subject, found in unfinished:
        subjects[subject.id], findings[found.id] = subject, found
    findings, advised = restart.advise(subjects, findings, memory.advised)

    apart, grace = returns.SAME_STORY * cluster.config.interval, cluster.config.thresholds.startup_grace
    grouped = incidents.group(evidence.cluster, findings, memory.incidents, now, grace, apart)
    followed = (returns.expect(plans.follow(each, subjects, findings), subjects) for each in grouped)
    open_incidents = tuple(_with_tags(each, subjects, findings) for each in followed)
    going_on = {incident.id for incident in open_incidents}
    over = [plans.follow(each, subjects, findings) for each in memory.incidents if each.id not in going_on]

    by_subject: dict[str, list[Finding]] = defaultdict(list)
    for found in findings.values():
        by_subject[found.subject].append(found)
    change = next((each for each in by_subject[evidence.cluster] if each.check == identity.changed.id), None)
    is_another = bool(change and change.counts)
    concluded, outstanding, steady = [], [], {}
    for key, state in subjects.items():
        if by_subject[key] or not (described := as_before.get(key)):
            described = conclude(describe(state, faults.get(key, ()), is_another), by_subject[key], findings)
            if isinstance(state, Controller):
                described = structs.replace(described, vitals=vitals_of(state, described.findings))
        if isinstance(state, Controller):
            outstanding += outstanding_of(state)
            if is_steady(state, described):
                steady[state.workload.key] = Steady(state, described)
        concluded.append(described)
    report = Report(
        cluster=evidence.cluster,
        subjects=tuple(concluded),
        incidents=open_incidents,
        changes=evidence.changes,
        outstanding=tuple(outstanding),
        evidence_at=evidence.at,
        next_due=_next_due(findings, now),
        # What is about to page may be explained by its neighbours' signs of life.
        steady={} if any(found.may_soon_fail for found in findings.values()) else steady,
    )
    controllers, seen_as = (
        [each for each in subjects.values() if isinstance(each, Controller)],
        clean(evidence.identity, 64),
    )
    by_lease = (each.workload.metadata.key for each in controllers if each.workload.kind == "Lease")
    remembered = Memory(
        findings=tuple(findings.values()),
        subjects=tuple(subjects[key].listing for key, own in by_subject.items() if any(not f.pending for f in own)),
        incidents=open_incidents,
        cleared=tuple(returns.expect(each, subjects) for each in memory.cleared),
        lease_controllers=memory.lease_controllers if ("lease", "") in cluster.freshness.unread else tuple(by_lease),
        leases={each.workload.key: each.lease_keys for each in controllers if each.seen.leases},
        owners={resource: each.id for each in controllers for resource in each.owns},
        past_restarts={key: number for each in controllers for key, number in each.past_restarts.items()},
        uses={resource: use for each in controllers for resource, use in each.uses.items()},
        advised=advised,
        safeguards=kept,
        # The first that was seen, until somebody accepts another.
        identity=seen_as if seen_as and change and change.accepted else memory.identity or seen_as,
        ended=holds.ended(findings, now),
        spells=tallied,
    )
    return report, remembered, over


def _examine_all(due: Subjects, subjects: Subjects, memory: Memory) -> tuple[Findings, dict[str, list[Gap]]]:
    counted = {found.id: found for found in memory.findings if not found.pending}
    earlier: dict[str, Findings] = defaultdict(dict)
    for key, found in counted.items():
        earlier[found.subject] |= {key: found} | {
            cause: counted[cause] for cause in found.caused_by if cause in counted
        }
    checks = {kind: checks_for(kind) for kind in set(map(type, due.values()))}
    findings, faults = Findings(), {}
    for key, subject in due.items():
        found_now, faults[key] = examine(subject, checks[type(subject)], earlier.get(key, {}))
        findings |= {name: found for name, found in found_now.items() if found.subject in subjects}
    return findings, faults


def _with_tags(incident: Incident, subjects: Subjects, findings: Findings) -> Incident:
    found_tags = set(incident.tags)
    for found in (findings[key] for key in incident.findings):
        subject = subjects[found.subject]
        found_tags.update(subject.tags)
        if isinstance(subject, Controller) and found.check == forbidden.id:
            found_tags.add(
                tags.account(f"{subject.namespace}/{subject.workload.spec.template.spec.service_account_name}")
            )
        elif isinstance(subject, Controller) and found.about:
            found_tags.add(tags.kind(found.about))
    return structs.replace(incident, tags=tuple(sorted(found_tags)))


def _next_due(findings: Findings, now: float) -> float | None:
    holds = (found for found in findings.values() if found.pending and role_of(found.check) != Role.CAUSE)
    return min((end for found in holds if (end := found.since + (found.hold or 0)) > now), default=None)
