"""Each parser of our own for two minutes, under a 2 GB cap."""

import resource
import sys
import time
from itertools import takewhile
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.measure import finish, target
from lab import fuzzing

SECONDS = int(sys.argv[1]) if sys.argv[1:] else 120
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
path = Path(mkdtemp(prefix="kubevitals-fuzz-"), "input")
print(f"An input that raises is left at {path}.")
for name in sys.argv[2:] or fuzzing.PARSERS:
    deadline = time.process_time() + SECONDS
    times = list(takewhile(lambda _, end=deadline: time.process_time() < end, fuzzing.trials(name, path, seed=2)))
    target(f"{name}: the slowest of {len(times):,} inputs", max(times), " s", most=2)
finish()
