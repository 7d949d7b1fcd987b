"""The public JSON shapes of reports, subjects and findings."""

from collections.abc import Sequence
from typing import Any

from probes.model import Finding, Subject, worst
from probes.text import iso

Json = dict[str, Any]


def report_json(subjects: Sequence[Subject]) -> Json:
    status = worst(subject.status for subject in subjects)
    return {"schema": 1, "status": status, "subjects": [subject_json(subject) for subject in subjects]}


def subject_json(subject: Subject) -> Json:
    return {
        "id": subject.id,
        "cluster": subject.cluster,
        "kind": subject.kind,
        "namespace": subject.namespace,
        "name": subject.name,
        "status": subject.status,
        "summary": subject.summary,
        "restart": subject.restart,
        "restart_reason": subject.restart_reason,
        "image": subject.image,
        "labels": subject.labels,
        "pods": [
            {"name": pod.name, "state": pod.state, "ready": pod.ready, "leader": pod.leader, "restarts": pod.restarts}
            for pod in subject.pods
        ],
        "witnesses": list(subject.witnesses),
        "gaps": [{"source": gap.source, "reason": gap.reason, "remedy": gap.remedy} for gap in subject.gaps],
        "findings": [finding_json(finding) for finding in subject.findings],
    }


def finding_json(finding: Finding) -> Json:
    return {
        "id": finding.id,
        "check": finding.check,
        "about": finding.about,
        "severity": finding.severity,
        "pending": finding.pending,
        "accepted": finding.accepted,
        "since": iso(finding.since),
        "summary": finding.summary,
        "remedy": remedy_text(finding),
        "steps": [{"text": step.text, "command": step.command} for step in finding.steps],
        "cycle": list(finding.cycle),
        "caused_by": list(finding.caused_by),
        "evidence": [{"source": proof.source, "at": iso(proof.at), "text": proof.text} for proof in finding.proof],
        "docs": f"/docs/checks#{finding.check}",
    }


def remedy_text(finding: Finding) -> str:
    return "\n".join(line for step in finding.steps for line in (step.text, step.command) if line)
