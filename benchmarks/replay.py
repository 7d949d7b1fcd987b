"""`python -m benchmarks.replay FOLDER`: judges recordings of real operators, and compares with their known truth.

Each recording is a folder with log.txt, metrics-<N>s.txt and observed.json (timeline, samples, exit and truth).
"""

import json
import re
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

from lab import manifests, pki
from lab.story import Story, as_object
from probes.evidence import Attempt, Backend
from probes.kube.objects import Service
from probes.model import Subject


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
        story.widget(widget["generation"], widget["observedGeneration"] or 0, widget["name"])
    if isinstance(widgets, dict) and "conversion webhook" in widgets["message"]:
        crd = story.crd("Widget", manifests.client_config(story.namespace, pki.issue("lab")))
        failed = Attempt(at=story.now + 10, error=widgets["message"], failing_since=story.pod.started_at, failures=2)
        story.more = {
            "crds": (crd,),
            "listings": {crd.metadata.name: failed},
            "backends": {crd.converter.key: Backend(ready_endpoints=1, call=failed)},
            "services": {"ops/webhook": as_object(manifests.service("webhook", "ops", "operator"), Service)},
        }


def replay(folder: Path, observed: dict[str, Any]) -> list[Subject]:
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
    events += [(second, story.judge, ()) for second in (*range(5, int(end), 5), end + 0.2)]
    for second, act, arguments in sorted(events, key=lambda event: event[0]):
        story.now = started.timestamp() + second
        act(*arguments)
    return story.history


def main(root: Path) -> None:
    wrong = 0
    for path in sorted(root.glob("*/observed.json")) or sys.exit(f"no recording in {root}"):
        observed = json.loads(path.read_text())
        history, truth = replay(path.parent, observed), observed["truth"]
        last = history[-1]
        lies = (
            (truth["working"] is False and last.status == "healthy")
            or (truth["working"] is not False and last.status == "failing")
            or (truth["restart_cures"] is not True and any(subject.restart == "helps" for subject in history))
        )
        wrong += lies
        checks = ", ".join(f"{f.check} (pending)" if f.pending else f.check for f in last.findings)
        print(f"{'WRONG' if lies else 'ok':6}{path.parent.name:50}{last.status:11}{last.restart or '':9}{checks}")
    sys.exit(f"{wrong} wrong" if wrong else 0)


main(Path(sys.argv[1]))
