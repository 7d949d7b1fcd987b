"""The command that each image stands for. Asking for one fetches or builds its program."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from lab import builds
from lab.tools import program

CURRENT, OLDEST, JAVA, DEMO = (f"widget-operator{build}" for build in ("", "-oldest", "-java", "-demo"))
_SMALL_JVM = ("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xmx128m")

COMMANDS: dict[str, Callable[[], Sequence[str | Path]]] = {
    CURRENT: lambda: [builds.go_programs() / "widget-operator"],
    OLDEST: lambda: [builds.oldest_operator()],
    JAVA: lambda: [program("java"), *_SMALL_JVM, "-cp", builds.java_class_path(), "lab.WidgetOperator"],
    DEMO: lambda: [sys.executable, "-m", "lab.programs.demo_operator"],
    "kube-controller-manager": lambda: [program("kube-controller-manager")],
    "kube-scheduler": lambda: [program("kube-scheduler")],
    "coredns": lambda: [program("coredns")],
    "traefik": lambda: [program("traefik")],
    "dask-operator": lambda: [builds.dask_python(), "-m", "kopf", "run", "-m", "dask_kubernetes.operator.controller"],
    "kopf-operator": lambda: [sys.executable, "-m", "kopf", "run", "-m", "lab.programs.kopf_operator"],
    "stage-prop": lambda: [sys.executable, "-m", "lab.programs.stage_prop"],
    "kubevitals": lambda: [sys.executable, "-m", "dashboard"],
}


def pulled(image: str, tag: str) -> str:
    """Fetches it here, where a person sees the progress, rather than in the kubelet."""
    COMMANDS[image]()
    return f"{image}:{tag}"
