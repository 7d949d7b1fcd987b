"""The programs that must be compiled or installed. Each is built on first use, and kept until its source changes."""

import hashlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from filelock import FileLock

from dashboard.cli.conda import cache_dir
from lab.tools import program
from probes.errors import UsageError

HERE = Path(__file__).parent
GO_MODULES = (HERE / "go", HERE / "go/oldest")


@cache
def go_programs() -> Path:
    """The folder that holds etcd, verify and widget-operator."""
    sources = [*GO_MODULES[0].glob("go.*"), *GO_MODULES[0].glob("[!o]*/*.go")]
    return _built("etcd and the Go operator", "7 min", sources, lambda into: _go_build(GO_MODULES[0], into))


@cache
def oldest_operator() -> Path:
    module = GO_MODULES[1]
    what = "the operator on controller-runtime 0.2"
    return _built(what, "1 min", module.iterdir(), lambda into: _go_build(module, into)) / "oldest"


@cache
def java_class_path() -> str:
    def build(into: Path) -> None:
        shutil.copytree(HERE / "java", into)
        _run(program("mvn"), "--batch-mode", "--quiet", "compile", "dependency:copy-dependencies", cwd=into)

    target = _built("the Java operator", "1 min", (HERE / "java").rglob("*.*"), build) / "target"
    return f"{target}/classes:{target}/dependency/*"


@cache
def dask_python() -> Path:
    """In an environment of its own, so that its many pins do not constrain ours."""
    requirements, uv = HERE / "dask-requirements.txt", Path(sys.executable).with_name("uv")

    def build(into: Path) -> None:
        _run(uv, "venv", "--python", sys.executable, into)
        _run(uv, "pip", "install", "--compile-bytecode", "--python", into, "-r", requirements)

    return _built("dask-kubernetes", "1 min", [requirements], build) / "bin/python"


def vet_go() -> None:
    if unformatted := _run(program("gofmt"), "-l", GO_MODULES[0]):
        raise UsageError(f"gofmt would change {', '.join(unformatted.split())}")
    for module in GO_MODULES:
        _run(program("go"), "vet", "./...", cwd=module)


def _go_build(module: Path, into: Path) -> None:
    _run(program("go"), "build", "-buildvcs=false", "-o", f"{into}/", "./...", cwd=module)


def _built(what: str, takes: str, sources: Iterable[Path], build: Callable[[Path], object]) -> Path:
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()[:16]
    folder = cache_dir() / "builds" / digest
    receipt = folder / "built.txt"
    with FileLock(f"{folder}.lock"):
        if not receipt.exists():
            print(f"Building {what} (first use only, up to {takes}) ...", file=sys.stderr, flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            build(folder)
            receipt.write_text(f"{what}, {time.asctime()}\n")
    return folder


def _run(tool: Path, *arguments: str | Path, cwd: Path = HERE) -> str:
    environment = {**os.environ, "CGO_ENABLED": "0", "PATH": f"{tool.parent}:{os.environ['PATH']}"}
    environment.pop("GOROOT", None)  # that of another Go on this machine
    done = subprocess.run([tool, *arguments], cwd=cwd, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise UsageError(f"{tool.name} {arguments[0]} failed:\n{(done.stdout + done.stderr)[-3000:]}")
    return done.stdout
