"""Fetches programs from conda-forge into the user's cache, on first use and without root."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from probes.errors import UsageError


def cache_dir() -> Path:
    return user_cache_path("kubevitals", ensure_exists=True)


def fetch(*packages: str, folder: Path | None = None) -> Path:
    """Returns the prefix that holds the packages."""
    prefix = (folder or cache_dir()) / packages[0].replace("=", "-")
    receipt = prefix / "installed.txt"
    wanted = " ".join(packages)

    def installed() -> bool:
        return receipt.exists() and receipt.read_text() == wanted

    with FileLock(f"{prefix}.lock"):
        if not installed():
            print(f"Fetching {', '.join(packages)} from conda-forge (first use only) ...", file=sys.stderr, flush=True)
            # py-rattler sometimes crashes on exit, so it gets its own process and the receipt decides.
            run = subprocess.run([sys.executable, "-m", __name__, prefix, *packages], capture_output=True, text=True)
            if not installed():
                cause = (run.stderr.strip().splitlines() or ["no reason given"])[-1]
                raise UsageError(f"cannot fetch {wanted} from conda-forge: {cause}")
    return prefix


async def _install(prefix: Path, packages: list[str]) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)
    (prefix / "installed.txt").write_text(" ".join(packages))
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(_install(Path(sys.argv[1]), sys.argv[2:]))
