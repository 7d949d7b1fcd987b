"""`kubevitals snapshot`."""

from pathlib import Path
from typing import Any

from dashboard.cli.check import name_unreadable, sample
from dashboard.config import load_config
from probes import snapshot as snapshots
from probes.kube.targets import choose_targets


def run(file: Path, config: Path | None, **where: Any) -> int:
    settings = load_config(config)
    sampled = sample(choose_targets(settings, **where), settings)
    snapshots.save(file, [snapshots.Saved(w.judged_at, w.evidence, w.memory) for w, _ in sampled])
    print(f"Saved to {file}. It holds names, labels and log excerpts; read it before you share it.")
    return 3 if name_unreadable([report for _, report in sampled]) else 0
