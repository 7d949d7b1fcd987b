"""What the benchmarks share: process figures, percentiles, targets and a fleet of stage props."""

import json
import math
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from lab.cluster import Lab
from lab.roles import install_default_role
from lab.scenarios.base import Scenario, profiles
from lab.scenarios.stage import Stage
from lab.service import Service
from lab.waiting import wait_for

_missed: list[str] = []


def target(what: str, value: float, unit: str = "", most: float = math.inf, least: float = -math.inf) -> None:
    met = least <= value <= most
    bound = f"≤ {most:g}" if most < math.inf else f"≥ {least:g}"
    print(f"{what}: {float(f'{value:.3g}'):g}{unit} (target {bound}{unit}: {'met' if met else 'MISSED'})", flush=True)
    if not met:
        _missed.append(what)


def finish() -> None:
    sys.exit(bool(_missed))


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[math.ceil(share * len(values)) - 1]


def family(pid: int) -> list[psutil.Process]:
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def cpu_seconds(members: Iterable[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in members)


def megabytes(members: Iterable[psutil.Process]) -> float:
    return sum(process.memory_info().rss for process in members) / 1e6


@contextmanager
def cores_used(**groups: Sequence[psutil.Process]) -> Iterator[dict[str, float]]:
    """Fills in, for each group, the cores that it used on average inside the block."""
    began, before = time.monotonic(), {name: cpu_seconds(members) for name, members in groups.items()}
    used: dict[str, float] = {}
    yield used
    used |= {
        name: (cpu_seconds(members) - before[name]) / (time.monotonic() - began) for name, members in groups.items()
    }


def stage_props(lab: Lab, number: int) -> list[str]:
    """Starts that many controllers with a typical metrics page, and returns their addresses."""
    stage = Stage(lab.api, "fleet")
    for n in range(number):
        stage.run_prop(f"controller-{n}", "--metrics=typical")
    wait_for(
        lambda: sum(pod["status"].get("phase") == "Running" for pod in lab.api.pods("fleet")) == number,
        "the pods",
        180,
        1,
    )
    return [f"{lab.network}{pod['status']['podIP'].removeprefix('198.18')}:8080" for pod in lab.api.pods("fleet")]


@contextmanager
def serving(*flags: object) -> Iterator[Service]:
    with TemporaryDirectory() as scratch, Service(Path(scratch), "serve", *flags) as service:
        yield service


@contextmanager
def serving_scenarios(lab: Lab, scenarios: Iterable[Scenario]) -> Iterator[Service]:
    """At default timings, under the chart's default role."""
    config = lab.directory / "profiles.yaml"
    config.write_text(json.dumps({"controllers": profiles(scenarios)}))
    with serving(f"--kubeconfig={install_default_role(lab)}", f"--config={config}") as service:
        yield service


@contextmanager
def serving_fleet(kubeconfig: Path, controllers: int) -> Iterator[Service]:
    """Waits until that many controllers are all shown to work."""
    with serving(f"--kubeconfig={kubeconfig}", "--all-contexts") as service:
        wait_until_healthy(service, controllers)
        yield service


def wait_until_healthy(service: Service, subjects: int, patience: float = 300) -> None:
    def healthy() -> int:
        return sum(cluster["counts"]["healthy"] for cluster in service.items("clusters"))

    wait_for(lambda: healthy() >= subjects, "the fleet", patience, 3)


def wait_out_grace(lab: Lab) -> None:
    """A young container's log is read six times as often; the figures are of the steady state."""
    youngest = max(path.stat().st_mtime for path in (lab.directory / "pods").glob("*/kubeconfig"))
    time.sleep(max(0, youngest + 130 - time.time()))


def evidence_ages(service: Service) -> list[float]:
    lines = service.text("/metrics").splitlines()
    return [float(line.split()[-1]) for line in lines if line.startswith("kubevitals_evidence_age")]
