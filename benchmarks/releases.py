"""preflight against `kubectl apply` on real releases: python -m benchmarks.releases FOLDER, of *.yaml.xz.

Each is tried on an empty cluster, and over what a careless uninstall leaves: its CRDs, webhooks and APIServices.
No image runs here, so the stages are followed as far as the workloads, and no rollout is waited for.
"""

import json
import lzma
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

from lab.cluster import Lab
from lab.service import KUBEVITALS
from lab.tools import program


def shell(lab: Lab, command: str) -> subprocess.CompletedProcess[str]:
    path = f"{program('kubectl').parent}:{KUBEVITALS.parent}:{os.environ['PATH']}"
    environment = {"PATH": path, "KUBECONFIG": str(lab.kubeconfig), "HOME": str(lab.directory)}
    return subprocess.run(command, shell=True, capture_output=True, text=True, env=environment, cwd=lab.directory)


def compare(lab: Lab, tally: Counter[str]) -> str:
    verdict = shell(lab, "kubevitals preflight -f release.yaml -o json")
    report, applied = json.loads(verdict.stdout), shell(lab, "kubectl apply --server-side -f release.yaml")
    found = sorted(
        {f["check"] + "*" * (f["severity"] != "critical") for s in report["subjects"] for f in s["findings"]}
    )
    tally[f"preflight exits {verdict.returncode}, kubectl {applied.returncode}"] += 1
    if verdict.returncode != applied.returncode:
        print(applied.stderr[-600:], [s["summary"] for s in report["subjects"] if s["findings"]][:3], file=sys.stderr)
    return f"{verdict.returncode}, {applied.returncode} {' '.join(found)}"


def follow_stages(lab: Lab, tally: Counter[str]) -> str:
    report = json.loads(shell(lab, "kubevitals preflight -f release.yaml -o json --write-stages stages").stdout)
    for stage in (
        stage for stage in report["order"] if not stage["title"].startswith(("What calls", "Custom", "Webhooks"))
    ):
        for command in (command for command in stage["commands"] if "rollout status" not in command):
            if (done := shell(lab, command)).returncode:
                tally["stages fail"] += 1
                return done.stderr.splitlines()[-1][:200]
    tally["stages succeed"] += 1
    return "succeed"


tallies = {"empty": Counter[str](), "left-overs": Counter[str]()}
print("| Release | Empty: preflight, kubectl | Over left-overs | Then its stages |\n|---|---|---|---|")
for archive in sorted(Path(sys.argv[1]).glob(f"{sys.argv[2] if sys.argv[2:] else '*'}.yaml.xz")):
    with Lab() as lab:
        # Without Helm's comments, since it is kubectl that applies it.
        (lab.directory / "release.yaml").write_bytes(lzma.decompress(archive.read_bytes()).replace(b"# Source:", b"#"))
        empty = compare(lab, tallies["empty"])
        follow_stages(lab, Counter())
        shell(lab, "kubectl apply --server-side -f release.yaml")
        spared = "metadata.name!=kubernetes,metadata.name!=extension-apiserver-authentication"
        shell(lab, f"kubectl delete deploy,ds,sts,job,svc,cm -A --field-selector={spared} --wait=false")
        left_over = compare(lab, tallies["left-overs"])
        stages = follow_stages(lab, tallies["left-overs"])
        print(f"| {archive.name.partition('.')[0]} | {empty} | {left_over} | {stages} |", flush=True)
print(tallies)
