"""`kubevitals check`: judgement with no server, database or Redis."""

import asyncio
import json
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from msgspec import structs

from dashboard.cli.terminal import print_report
from dashboard.config import load_config
from probes import snapshot as snapshots
from probes.collect.pacer import Pacer
from probes.config import Config
from probes.config.fields import parse_duration, suggestion
from probes.errors import UsageError
from probes.evidence import Evidence
from probes.judge.causes import ancestry
from probes.kube.targets import Target, choose_targets
from probes.model import Report, Status, Subject, unseen
from probes.watcher import Watcher
from probes.wire import report_json

Sampled = tuple[Watcher, Report]


def run(
    config: Path | None, namespaces: Sequence[str], output: str, wait: str | None, snapshot: Path | None, **where: Any
) -> int:
    settings = load_config(config)
    try:
        patience = parse_duration(wait or 0)
    except ValueError as error:
        raise UsageError(f"--wait: {error}") from None
    if snapshot and wait:
        raise UsageError("--wait needs a live cluster; a snapshot never changes")
    if snapshot:
        saved = _chosen(snapshots.load(snapshot), where["contexts"])
        refuse_unknown_namespaces([cluster.evidence for cluster in saved], namespaces)
        reports = [cluster.report(settings) for cluster in saved]
    else:
        targets = choose_targets(settings, **where)
        sampled = sample(targets, settings, patience, lambda report: _is_settled(in_scope([report], namespaces)))
        refuse_unknown_namespaces([watcher.evidence for watcher, _ in sampled], namespaces)
        reports = [report for _, report in sampled]
    subjects = in_scope(reports, namespaces)
    if output == "json":
        print(json.dumps(report_json(subjects), indent=2))
    else:
        print_report(subjects)
    name_unreadable(reports)
    if wait and not exit_code(subjects) and not _is_settled(subjects):
        waiting = next(subject for subject in subjects if not _is_settled([subject]))
        print(f"kubevitals: after {wait}, {waiting.id} is still starting or rolling out", file=sys.stderr)
        return 3
    return exit_code(subjects)


def sample(
    targets: Sequence[Target], config: Config, patience: float = 0, done: Callable[[Report], bool] = bool
) -> list[Sampled]:
    """Looks at each cluster twice, an interval apart; then on, until all are `done` or patience runs out."""
    deadline = time.monotonic() + patience
    finished: dict[str, bool] = {}
    first_looks = Pacer()

    async def watch(target: Target) -> Sampled:
        await first_looks.wait()
        async with Watcher(target, config) as watcher:
            began = time.monotonic()
            report = await watcher.sample()
            if report.evidence_at is not None:
                await asyncio.sleep(began + config.interval - time.monotonic())
                report = await watcher.sample()
            finished[target.name] = done(report)
            while time.monotonic() < deadline and sum(finished.values()) < len(targets):
                await asyncio.sleep(min(config.interval / 2, deadline - time.monotonic()))
                report = await watcher.sample()
                finished[target.name] = done(report)
            return watcher, report

    async def watch_all() -> list[Sampled]:
        return await asyncio.gather(*map(watch, targets))

    return asyncio.run(watch_all())


def in_scope(reports: Sequence[Report], namespaces: Sequence[str]) -> list[Subject]:
    """With namespaces: their subjects, whatever causes their trouble, and the clusters themselves."""
    subjects = [_out_of_sight(s) if report.blind else s for report in reports for s in report.subjects]
    if not namespaces:
        return subjects
    findings = {finding.id: finding for subject in subjects for finding in subject.findings}
    own = {s.id for s in subjects if s.kind == "cluster" or (s.namespace or s.served_from) in namespaces}
    causes = {
        cause.subject for found in findings.values() if found.subject in own for cause in ancestry(found, findings)
    }
    return [subject for subject in subjects if subject.id in own or subject.id in causes]


def _out_of_sight(cluster: Subject) -> Subject:
    """A service shows the last statuses through a short blip. A single report has none to show."""
    return structs.replace(unseen(cluster), summary=cluster.findings[0].summary)


def refuse_unknown_namespaces(clusters: Sequence[Evidence], namespaces: Sequence[str]) -> None:
    """A mistyped namespace holds nothing, and would pass."""
    known = {name for evidence in clusters for name in evidence.namespaces}
    for name in namespaces:
        if name not in known and all(evidence.namespaces for evidence in clusters):
            raise UsageError(f"there is no namespace {name}; {suggestion(name, known)}")


def name_unreadable(reports: Sequence[Report]) -> bool:
    for report in reports:
        if report.blind:
            print(f"kubevitals: {report.cluster}: {report.subjects[0].findings[0].summary}", file=sys.stderr)
    return any(report.blind for report in reports)


def exit_code(subjects: Sequence[Subject]) -> int:
    if any(subject.status == Status.FAILING for subject in subjects):
        return 1
    pending = (f.pending and f.severity == "critical" and not f.accepted for s in subjects for f in s.findings)
    return 3 if any(subject.status == Status.UNKNOWN for subject in subjects) or any(pending) else 0


def _chosen(saved: Sequence[snapshots.Saved], contexts: Sequence[str]) -> Sequence[snapshots.Saved]:
    by_context = {cluster.evidence.context or cluster.evidence.cluster: cluster for cluster in saved}
    if unknown := next((context for context in contexts if context not in by_context), None):
        raise UsageError(f"the snapshot has no context {unknown}; {suggestion(unknown, by_context)}")
    return [by_context[context] for context in dict.fromkeys(contexts)] or saved


def _is_settled(subjects: Sequence[Subject]) -> bool:
    stuck = any(f.check == "rollout-stuck" and not f.accepted for subject in subjects for f in subject.findings)
    return not (exit_code(subjects) or stuck or any(s.status == Status.STARTING or s.rolling_out for s in subjects))
