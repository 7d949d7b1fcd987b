"""Makes text from a cluster safe to keep and show, and puts times and counts into words."""

import re
import shlex
from collections.abc import Iterable
from datetime import UTC, datetime

from probes.redaction import redact

COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")
_LOOKAHEAD = 600  # past the limit, for what marks a secret only at its end, such as the `@` of a URL


def clean(text: str, limit: int = 600) -> str:
    """One bounded line, with no terminal escapes and no secrets. Cut no text before this has seen it whole."""
    line = _CONTROL.sub(" ", COLOUR.sub("", text[: limit + _LOOKAHEAD])).strip()
    if len(text) > limit + _LOOKAHEAD:  # half a secret may not be known for one
        line = f"{line[: max(limit, line.rfind(' '))]}…"
    line = redact(line)
    return line if len(line) <= limit else line[: limit - 1] + "…"


def kubectl(context: str | None, *words: str) -> str:
    """A command that can be pasted, whatever the words hold."""
    program = ["kubectl", f"--context={context}"] if context else ["kubectl"]
    return shlex.join([*program, *(_CONTROL.sub(" ", word) for word in words)])


def iso(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%dT%H:%M:%SZ}"


def span(seconds: float) -> str:
    for unit, size, below in (("s", 1, 120), ("min", 60, 7200), ("h", 3600, 172800)):
        if seconds < below:
            return f"{int(seconds // size)} {unit}"
    return f"{int(seconds // 86400)} days"


def some(names: Iterable[str], most: int = 3) -> str:
    """'a, b, c and 7 more'."""
    unique = sorted(set(names))
    shown = unique if len(unique) <= most + 1 else [*unique[:most], f"{len(unique) - most} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def count(number: float, noun: str) -> str:
    return f"{number:.0f} {noun if number == 1 else plural(noun)}"


def plural(noun: str) -> str:
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def duration(seconds: float) -> str:
    """As `span`, and finer below ten seconds."""
    return f"{seconds:.2g} s" if 0.01 <= seconds < 10 else "0.01 s" if seconds < 10 else span(seconds)


def mebibytes(size: float) -> str:
    return f"{size / 2**20:.0f}Mi"


def quantity(text: str) -> float:
    """Of bytes, as Kubernetes writes it; 0 for anything else."""
    if not (found := re.fullmatch(r"(\d{1,20}(?:\.\d+)?(?:e\d{1,2})?)(?:([kKMGTP])(i?))?", text)):
        return 0
    return float(found[1]) * (1024 if found[3] else 1000) ** float(" KMGTP".index((found[2] or " ").upper()))


def led_by(error: str, summary: str) -> str:
    return f"{error.rstrip('.: ')}. {summary}" if error else summary
