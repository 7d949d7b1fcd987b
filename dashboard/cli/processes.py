"""Child processes that never outlive their parent."""

import ctypes
import resource
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

_PR_SET_PDEATHSIG = 1
_libc = ctypes.CDLL(None)


def die_with_parent() -> None:
    if sys.platform == "linux":
        _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def allow_many_files() -> None:
    """A cluster takes some thirty connections, and the usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS may refuse what its hard limit allows
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))


def spawn(command: Sequence[str | Path], **options: Any) -> subprocess.Popen[bytes]:
    # In a session of its own, Ctrl-C reaches only the parent, which then stops its children in order.
    return subprocess.Popen(
        command, stdin=subprocess.DEVNULL, start_new_session=True, preexec_fn=die_with_parent, **options
    )


def stop(process: subprocess.Popen[bytes], patience: float = 10) -> None:
    process.terminate()
    process.send_signal(signal.SIGCONT)
    try:
        process.wait(patience)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
