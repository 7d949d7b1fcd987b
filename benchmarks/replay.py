"""`python -m benchmarks.replay FOLDER`: judges recordings of real operators, and scores them by the trial's rule.

Each recording is a folder with log.txt, metrics-<N>s.txt and observed.json (timeline, samples, exit and truth).
One that ends before its hold plus 30 s is too short to score.
"""

import json
import re
import sys
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

from lab import manifests, pki
from lab.story import Story, as_object
from lab.trial.faults import DENIED, NOT_SERVED
from lab.trial.record import Observation, Record
from lab.trial.scoring import judged_span, score
from lab.trial.truth import Restart, Truth
from probes.config import Thresholds
from probes.evidence import Attempt, Backend
from probes.kube.objects import Service
from probes.wire import subject_json

TRUTHS: dict[object, Truth] = {True: "working", "degraded": "partly", False: "not working"}
# By the start of a scenario's name: its hold, and the words that name its cause.
FAULTS = {
    "conversion-deadlock": (15, ("conversion", "webhook")),
    "crd-": (15, NOT_SERVED),
    "dead-watch": (120, ("watch",)),
    "error-loop": (300, ("fail",)),
    "hung-reconcile": (600, ("reconcile",)),
    "lazy-informer": (15, DENIED),
    "optional-kind-late": (15, NOT_SERVED),
    "rbac-": (15, DENIED),
    "stale-mapper": (15, ("installed after",)),
    "undecodable": (15, ("decode",)),
}


def logged_at(line: str, started: datetime) -> float | None:
    if found := re.search(r'"ts":(?:([\d.]+)|"([^"]+)")', line):
        return float(found[1]) if found[1] else datetime.fromisoformat(found[2]).timestamp()
    found = re.match(r"[IWEF]\d{4} (\S+)", line)
    return datetime.fromisoformat(f"{started:%Y-%m-%d}T{found[1]}Z").timestamp() if found else None


def happen(story: Story, what: str) -> None:
    if found := re.match(r"CRD (\w+)s\.\S+ .*installed", what):
        story.installed[found[1].capitalize()] = story.now
    elif "CRD deleted" in what:
        del story.installed["Widget"]


def show_sample(story: Story, folder: Path, sample: dict[str, Any]) -> None:
    story.pod.page = (folder / sample["metrics_file"]).read_bytes() if sample["metrics_file"] else b""
    widgets = sample["widgets"]
    for widget in widgets if isinstance(widgets, list) else ():
        if widget["observedGeneration"]:
            story.widget(widget["generation"], widget["observedGeneration"], widget["name"])
        else:  # it has no status
            story.put(widget["name"], spec={"size": widget["generation"]}, generation=widget["generation"])
    if isinstance(widgets, dict) and "conversion webhook" in widgets["message"]:
        crd = story.crd("Widget", manifests.client_config(story.namespace, pki.issue("lab")))
        failed = Attempt(at=story.now + 10, error=widgets["message"], failing_since=story.pod.started_at, failures=2)
        story.more = {
            "crds": (crd,),
            "listings": {crd.metadata.name: failed},
            "backends": {crd.converter.key: Backend(ready_endpoints=1, call=failed)},
            "services": {"ops/webhook": as_object(manifests.service("webhook", "ops", "operator"), Service)},
        }


def observe(story: Story, observations: list[Observation]) -> None:
    """An incident pages when it opens, and again when its severity changes."""
    report = story.judge()
    sent = {(page["incident"], page["severity"]) for each in observations for page in each.pages}
    pages = [
        {"status": "firing", "incident": each.id, "severity": each.severity, "subjects": each.subjects}
        for each in report.incidents
        if (each.id, each.severity) not in sent
    ]
    subjects = [dict(subject_json(subject)) for subject in report.subjects if subject.kind == "controller"]
    observations.append(Observation(story.now, subjects, pages))


def replay(folder: Path, observed: dict[str, Any]) -> list[Observation]:
    started = datetime.fromisoformat(observed["started_at"])
    story = Story(group=observed["api_group"], now=started.timestamp())
    story.installed.clear()
    log = (folder / "log.txt").read_text(errors="replace")
    story.denied = {"widgets", "gadgets"} if "forbidden" in observed["scenario"] else set()
    if observed["lease_held"] and observed["scenario"] != "standby":
        story.elect(story.pod)
    events = [
        (0 if e["at_s"] == "before start" else e["at_s"], happen, (story, e["what"])) for e in observed["timeline"]
    ]
    events += [(sample["at_s"], show_sample, (story, folder, sample)) for sample in observed["samples"]]
    at = 0.0
    for line in log.splitlines():
        at = max(at, (logged_at(line, started) or 0) - started.timestamp())
        events.append((at, story.pod.log, (line,)))
    if observed["exit"]:
        events.append((max(at, observed["exit"]["at_s"]), story.pod.crash, ()))
    end = observed["recorded_s"] + (20 if observed["exit"] else 0)
    observations: list[Observation] = []
    events += [(second, observe, (story, observations)) for second in (*range(5, int(end), 5), end + 0.2)]
    for second, act, arguments in sorted(events, key=lambda event: event[0]):
        story.now = started.timestamp() + second
        act(*arguments)
    return observations


def record_of(observed: dict[str, Any], last: Observation) -> Record:
    started, truth = datetime.fromisoformat(observed["started_at"]).timestamp(), observed["truth"]
    hold, cause = next((known for start, known in FAULTS.items() if observed["scenario"].startswith(start)), (0, ()))
    struck_at = started + max(event["at_s"] for event in observed["timeline"] if event["at_s"] != "before start")
    # A recording says only whether a restart cures, so either of the other verdicts agrees with one that does not.
    no_cure: Restart = "harms" if last.subjects[0]["restart"] == "harms" else "useless"
    is_working = truth["working"] is True
    if is_working:  # it needs no hold, unless the recording ends within start-up grace
        hold = Thresholds().startup_grace if last.subjects[0]["status"] == "starting" else 0
    return Record(
        operator=observed["controller_runtime"],
        fault=observed["scenario"],
        harmless=is_working and not cause,
        subjects=[last.subjects[0]["id"]],
        related=[last.subjects[0]["cluster"]],
        cause=list(cause),
        hold=hold,
        began_at=started,
        steady_at=struck_at,
        window_ended_at=last.at,
        truth=TRUTHS[truth["working"]],
        restart="helps" if truth["restart_cures"] else no_cure,
    )


def main(root: Path) -> None:
    outcomes = Counter[str]()
    for path in sorted(root.glob("*/observed.json")) or sys.exit(f"no recording in {root}"):
        observed = json.loads(path.read_text())
        observations = replay(path.parent, observed)
        record = record_of(observed, observations[-1])
        since, until = judged_span(record)
        result = score(record, observations)
        outcome = "too short" if since > until else "wrong" if result.mistakes else "right"
        outcomes[outcome] += 1
        mistakes = "; ".join(result.mistakes) if outcome == "wrong" else ""
        print(f"{outcome:10}{path.parent.name:50}{result.said['status']:11}{result.said['restart'] or '':9}{mistakes}")
    print(", ".join(f"{number} {outcome}" for outcome, number in outcomes.items()))
    sys.exit(bool(outcomes["wrong"]))


main(Path(sys.argv[1]))
