import os
from pathlib import Path

from probes.errors import UsageError


def write_private(path: Path, content: bytes) -> None:
    """A new file is readable by its owner alone: snapshots hold log excerpts, and manifests hold Secrets."""
    try:
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
