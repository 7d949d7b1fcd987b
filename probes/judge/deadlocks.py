"""startup-deadlock: a controller that waits, through the API server, for itself."""

import json
from collections.abc import Iterator

from msgspec import structs

from probes.checks.context.cluster import ClusterContext
from probes.judge.causes import Findings
from probes.judge.holds import apply_hold
from probes.kube.admission import Called, Write
from probes.model import Finding, Restart, Step


def break_cycles(cluster: ClusterContext, findings: Findings) -> Findings:
    """Each cycle becomes one finding that causes its members, so that `caused_by` always leads to a root."""
    findings = dict(findings)
    while cycle := _find_cycle(findings):
        start = next(
            (n for n, found in enumerate(cycle) if _is_controller(found) and not _is_controller(cycle[n - 1])), 0
        )
        cycle = cycle[start:] + cycle[:start]
        deadlock = apply_hold(cluster, _deadlock(cluster, cycle))
        findings.setdefault(deadlock.id, deadlock)
        last = cycle[-1]
        causes = dict.fromkeys(deadlock.id if cause == cycle[0].id else cause for cause in last.caused_by)
        findings[last.id] = structs.replace(last, caused_by=tuple(causes))
    return findings


def _find_cycle(findings: Findings) -> list[Finding]:
    finished: set[str] = set()

    def walk(path: list[str]) -> list[str]:
        for cause in findings[path[-1]].caused_by:
            if cause in path:
                return path[path.index(cause) :]
            if cause not in finished and (cycle := walk([*path, cause])):
                return cycle
        finished.add(path[-1])
        return []

    return [findings[key] for key in next(filter(None, (walk([key]) for key in findings)), [])]


def _is_controller(finding: Finding) -> bool:
    return finding.subject.split("/")[1] == "controller"


def _name(finding: Finding) -> str:
    return finding.subject.split("/", 2)[2]


def _deadlock(cluster: ClusterContext, cycle: list[Finding]) -> Finding:
    first, last = cycle[0], cycle[-1]
    needs = {
        "conversion-failed": f"it must read {_name(last)} to start, "
        "and that needs the conversion webhook that it serves once started",
        "discovery-failed": f"it needs the API {_name(last)} to start, which it serves itself",
    }.get(last.check, f"the webhook {_name(last)} rejects what its own pod needs in order to start")
    doubt = " The webhook's matchConditions or objectSelector may let that write through." * _is_uncertain(
        cluster, cycle
    )
    return Finding(
        subject=first.subject,
        check="startup-deadlock",
        about=last.subject,
        severity="critical" if any(found.severity == "critical" for found in cycle) else "warning",
        since=max(found.since for found in cycle),
        summary=f"It waits for itself: {needs}.{doubt}",
        proof=tuple(proof for found in cycle for proof in found.proof[:1]),
        cycle=tuple(f"{_name(found)}: {found.summary}" for found in cycle),
        steps=tuple(_way_out(cluster, cycle)),
        restart=Restart.USELESS,
        restart_reason="A new container would enter the same cycle.",
        container=first.container,
        proven=not any(found.pending for found in cycle),
    )


def _is_uncertain(cluster: ClusterContext, cycle: list[Finding]) -> bool:
    for found in cycle:
        if found.check == "dependency-missing":
            write = Write(resource=f"{found.about.partition('/')[0]}s", namespace=_name(found).partition("/")[0])
            return dict(cluster.gatekeepers(write)).get(cycle[-1].subject) == Called.PERHAPS
    return False


def _way_out(cluster: ClusterContext, cycle: list[Finding]) -> Iterator[Step]:
    last, name = cycle[-1], _name(cycle[-1])
    namespace, _, workload = _name(cycle[0]).partition("/")
    workload, _, kind = workload.partition(":")
    wait = Step(
        "Wait until it is up.",
        cluster.kubectl("-n", namespace, "rollout", "status", f"{kind or 'deployment'}/{workload}"),
    )
    if last.check == "discovery-failed":
        yield Step("Remove the APIService for now.", cluster.kubectl("delete", "apiservice", name))
        yield from (wait, Step("Apply its release again, which registers the APIService."))
    elif last.check == "conversion-failed":
        yield Step(
            "The safe way out: run a release that serves its webhook before it syncs, "
            "or roll back to one that reads the stored version."
        )
        save = cluster.kubectl("get", "crd", name, "-o", "yaml")
        yield Step("Otherwise, and only if the versions have the same fields, keep a copy of the CRD.", save)
        patch = json.dumps({"spec": {"conversion": {"strategy": "None", "webhook": None}}})
        yield Step(
            "Turn conversion off, so that its caches can sync.",
            cluster.kubectl("patch", "crd", name, "--type=merge", "-p", patch),
        )
        yield Step("As soon as its webhook listens, apply its release again to turn conversion back on.")
    else:
        yield from _past_the_webhook(cluster, cycle, wait)


def _past_the_webhook(cluster: ClusterContext, cycle: list[Finding], wait: Step) -> Iterator[Step]:
    for configuration in cluster.evidence.webhook_configurations:
        for webhook in configuration.webhooks:
            if configuration.subject_name(webhook) == _name(cycle[-1]):
                ignore, fail = (cluster.kubectl(*configuration.setting_policy(webhook, p)) for p in ("Ignore", "Fail"))
                yield Step("Let writes past the webhook for now.", ignore)
                yield from (step for found in cycle if found.check == "dependency-missing" for step in found.steps)
                yield from (wait, Step("Make the webhook binding again.", fail))
