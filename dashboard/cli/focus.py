"""Which subjects a command reports on."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import structs

from probes.config.fields import suggestion
from probes.errors import UsageError
from probes.judge.causes import ancestry
from probes.model import Report, Subject, is_covered_by, unseen


@dataclass(frozen=True)
class Focus:
    namespaces: Sequence[str] = ()
    names: Sequence[str] = ()

    def on(self, reports: Sequence[Report]) -> list[Subject]:
        """Those that are asked for, what they serve, whatever causes their trouble, and the clusters themselves."""
        subjects = [_out_of_sight(s) if report.blind else s for report in reports for s in report.subjects]
        findings = {finding.id: finding for subject in subjects for finding in subject.findings}
        own = {subject.id for subject in subjects if subject.kind == "cluster" or self._takes(subject)}
        own |= {subject.id for subject in subjects if own.intersection(subject.served_by)}
        own |= {c.subject for found in findings.values() if found.subject in own for c in ancestry(found, findings)}
        return [subject for subject in subjects if subject.id in own]

    def unmatched(self, reports: Sequence[Report]) -> list[str]:
        subjects = [subject for report in reports for subject in report.subjects]
        return [name for name in self.names if not any(map(Focus(self.namespaces, [name])._takes, subjects))]

    def refuse_unknown_subjects(self, reports: Sequence[Report]) -> None:
        """A mistyped name matches nothing, and would pass."""
        for name in () if any(report.blind for report in reports) else self.unmatched(reports):
            known = (f"{s.namespace}/{s.name}" for report in reports for s in report.subjects if s.kind == "controller")
            hint = suggestion(name, names) if (names := list(known)) else "no controller was found"
            raise UsageError(f"there is no subject {name}; {hint}")

    def _takes(self, subject: Subject) -> bool:
        is_here = not self.namespaces or subject.home in self.namespaces
        return is_here and (not self.names or any(_goes_by(subject, name) for name in self.names))


def _goes_by(subject: Subject, name: str) -> bool:
    """Any run of whole segments of its ID, or a shell pattern for one."""
    segments = subject.id.split("/")
    tails = ["/".join(segments[first:]) for first in range(len(segments))]
    return any(is_covered_by(form, name) for tail in tails for form in (tail, tail.partition(":")[0]))


def _out_of_sight(cluster: Subject) -> Subject:
    """A service shows the last statuses through a short blip. A single report has none to show."""
    return structs.replace(unseen(cluster), summary=cluster.findings[0].summary)
