"""`make bench` runs them all, in about four hours. `ONLY="cost web"` runs some, and `ONLY=headline` takes 15 min."""

import subprocess
import sys

NAMES = (
    *("trial", "scorecard", "storms", "latency", "web", "readers", "commands", "retention", "history", "redaction"),
    *("cost", "apiserver", "thousand", "scaling", "crowding", "large", "floods", "churn", "turnover", "overload"),
    *("fuzz", "chaos", "soak"),
)
HEADLINE = ("cost", "thousand")
TRIAL = ("lab", "trial", "--timings=short", "--labs=4")

chosen = [name for given in sys.argv[1:] for name in (HEADLINE if given == "headline" else [given])] or NAMES
if unknown := set(chosen) - set(NAMES):
    sys.exit(f"no such benchmark: {', '.join(unknown)}; choose from headline, {', '.join(NAMES)}")
failed = []
for name in chosen:
    print(f"\n## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", *(TRIAL if name == "trial" else [f"benchmarks.{name}"])]).returncode:
        failed.append(name)
sys.exit(f"\nA target was missed, or the run broke, in: {', '.join(failed)}" if failed else 0)
