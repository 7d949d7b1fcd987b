"""Links symptoms to their causes across subjects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from probes.checks import check_of
from probes.checks.causes import kind_missing
from probes.model import SEVERITIES, Finding, Seat, short_hash
from probes.text import some

Findings = dict[str, Finding]


def link(findings: Findings) -> Findings:
    by_subject: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings.values():
        by_subject[finding.subject].append(finding)

    explainers: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings.values():
        for explained in check_of(finding.check).explains:
            explainers[explained].append(finding)

    def causes(finding: Finding) -> Iterator[str]:
        yield from (cause for cause in finding.caused_by if cause in findings)
        yield from (found.id for subject in finding.waits_for for found in by_subject[subject] if found.blocks)
        for found in () if finding.caused_by else explainers[finding.check]:
            is_enough = SEVERITIES.index(found.severity) <= SEVERITIES.index(finding.severity)
            if (
                is_enough
                and not finding.tenant
                and (found.subject == finding.subject or set(found.resources) & set(finding.resources))
            ):
                yield found.id

    return {
        key: structs.replace(found, caused_by=tuple(dict.fromkeys(causes(found)))) for key, found in findings.items()
    }


def ancestry(finding: Finding, findings: Findings) -> list[Finding]:
    """The finding and everything behind it, nearest first."""
    chain = {finding.id: finding}
    waiting = [finding]
    for current in waiting:
        for key in current.caused_by:
            if key in findings and key not in chain:
                chain[key] = findings[key]
                waiting.append(findings[key])
    return waiting


def as_one(finding: Finding, others: Iterable[Finding]) -> Finding:
    """Speaks for every kind of its API group that is still missing, in whatever order they come."""
    by_kind = {other.kind or other.about: other for other in (*others, finding) if _is_alike(finding, other)}
    alike = sorted(by_kind.values(), key=lambda other: (other.subject != finding.subject, other.about))
    missing = [other for other in alike if other.seat != Seat.MENDED]
    kinds = [other for other in missing if "/" not in other.about]  # an error may name only the group's version
    if len(kinds) < 2:
        return next((other for other in (*kinds, *missing, *alike) if other.subject == finding.subject), finding)
    names = some(other.about.partition(".")[0] for other in kinds)
    first = kinds[0] if kinds[0].subject == finding.subject else finding
    return structs.replace(
        first, summary=f"The cluster lacks {len(kinds)} kinds of the API group {finding.group}: {names}."
    )


def for_reading(findings: Sequence[Finding]) -> list[Finding]:
    """With the missing kinds of one API group as one finding."""
    firsts = (each for n, each in enumerate(findings) if not any(_is_alike(each, other) for other in findings[:n]))
    return [as_one(first, findings) for first in firsts]


def reading_key(finding: Finding) -> str:
    """The same for whichever finding speaks for a group."""
    return short_hash(finding.subject, finding.check, finding.group) if _is_alike(finding, finding) else finding.id


def _is_alike(one: Finding, other: Finding) -> bool:
    return one.check == other.check == kind_missing.id and one.group == other.group != ""
