"""Feeds each of kubevitals' own parsers with damaged copies of good input. Only a clear refusal may come out."""

import json
import random
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec
import yaml

from dashboard.config import load_config
from lab import manifests as m
from lab import pki
from lab.cluster import REPOSITORY
from lab.story import Story
from probes import snapshot
from probes.config import NOTHING_SPECIAL, Config
from probes.errors import UsageError
from probes.evidence import Discovery
from probes.parse.admission import CallCounter
from probes.parse.logs.digest import LogReader
from probes.parse.metrics import fold, parse_page
from probes.preflight.manifests import read_documents
from probes.preflight.release import Release
from probes.wire import report_json

_ODD = (
    *(
        b"1e18",
        b"-1",
        b"0",
        b"1e999",
        b"NaN",
        b"9" * 5000,
        b"null",
        b"true",
        b'""',
        b"[]",
        b"{}",
        b"[[1]]",
        b'{"a": 1}',
    ),
    *(
        b"&a",
        b"*a",
        b"<<: *a",
        b"!!bool maybe",
        b"!!int x",
        b"!!set {a}",
        b"!!binary =",
        b"? [a]",
        b"---",
        b"2027-13-45",
    ),
    *(b"\x00", b"\xff", b"\x1b[2J", b"\\ud800", b"\\u001b", b"\n", b"\t", b'"', b"\\", b"(", b"[" * 500, b"a" * 20_000),
)
_TOKEN = re.compile(rb'"[^"\n]*"|[\w./-]+|[^\w\s]')
_LINES = (
    "E0115 08:00:00.0 1 reflector.go:138] Failed to watch *v1.Widget: failed to list *v1.Widget: widgets.example.test "
    'is forbidden: User "u" cannot list resource "widgets" in API group "example.test" at the cluster scope',
    json.dumps({"level": "error", "msg": "Reconciler error", "error": 'no matches for kind "A" in version "a.b/v1"'}),
    'time=1 level=info msg="Starting workers" controller=widget',
    "I0115 08:00:00.0 1 leaderelection.go:250] attempting to acquire leader lease ops/lock...",
)
_PAGE = b"""workqueue_depth{name="widget"} 3
controller_runtime_reconcile_total{controller="widget",result="error"} 7
rest_client_requests_total{code="403",method="GET"} 2
informer_store_resource_version{group="a.b",resource="widgets"} 17
apiserver_admission_webhook_request_total{code="500",name="a.b",operation="CREATE",rejected="true",type="admit"} 2
apiserver_admission_webhook_admission_duration_seconds_sum{name="a.b",type="admit"} 1.5
"""


def _configurations() -> list[bytes]:
    pages = (path.read_bytes() for path in sorted((REPOSITORY / "docs").glob("*.md")))
    return [example for page in pages for example in re.findall(rb"```yaml\n(.*?)```", page, re.DOTALL)]


def _manifests() -> list[bytes]:
    client = m.client_config("ops", pki.issue("lab")) | {"caBundle": "YQ=="}
    objects = [m.crd("Widget", "a.test", ["v1", "v2"], client), m.admission_webhook("ops", client)]
    objects += [*m.account("a", "ops", m.rule("", "pods")), m.deployment("a", "ops", {}), m.service("a", "ops", "a")]
    return [yaml.safe_dump_all(objects).encode(), json.dumps(m.manifest("v1", "List", "", items=objects)).encode()]


def _snapshots() -> list[bytes]:
    story = Story()
    story.elect(story.pod)
    story.denied.add("widgets")
    story.put("ops/first", {"conditions": []})
    story.run(60, lambda: (story.pod.log(_LINES[0]), story.pod.queue(adds=1, error=1)))  # type: ignore[func-returns-value]
    saved = snapshot.Saved(story.now, story.evidence(), story.memory)
    return [msgspec.json.encode({"format": snapshot.FORMAT, "clusters": [saved]})]


def _judge_snapshot(path: Path) -> None:
    for saved in snapshot.load(path):
        assert "\\u001b" not in json.dumps(report_json(saved.report(Config()).subjects))


def _read_log(path: Path) -> None:
    reader = LogReader()
    for line in path.read_text(errors="replace").split("\n"):
        reader.feed(line, 0)
    msgspec.json.encode(reader.digest(0))


def _read_page(path: Path) -> None:
    first = fold(None, parse_page(_PAGE, NOTHING_SPECIAL), NOTHING_SPECIAL, 1, "proxy")
    msgspec.json.encode(fold(first, parse_page(path.read_bytes(), NOTHING_SPECIAL), NOTHING_SPECIAL, 2, "proxy"))
    calls = CallCounter()
    calls.feed(_PAGE, 1)
    calls.feed(path.read_bytes(), 2)


PARSERS: dict[str, tuple[Callable[[], list[bytes]], Callable[[Path], object]]] = {
    "configuration": (_configurations, load_config),
    "manifests": (_manifests, lambda path: Release(read_documents([path]), Discovery(at=0, groups={}), "default")),
    "snapshot": (_snapshots, _judge_snapshot),
    "log": (lambda: ["\n".join(_LINES).encode()], _read_log),
    "metrics": (lambda: [_PAGE], _read_page),
}


@cache
def _samples(name: str) -> list[bytes]:
    return PARSERS[name][0]()


def _damaged(good: bytes, dice: random.Random) -> bytes:
    for _ in range(dice.choice([1, 1, 2, 4])):
        tokens = list(_TOKEN.finditer(good))
        start, end = dice.choice(tokens).span() if tokens else (0, 0)
        alike = [token[0] for token in tokens if token[0][:1].isdigit() == good[start : start + 1].isdigit()]
        good = (
            good[:start]
            + dice.choice([b"", dice.choice(_ODD), dice.choice(_ODD), dice.choice(alike or _ODD)])
            + good[end:]
        )
    return good


def trials(name: str, path: Path, seed: int = 1) -> Iterator[float]:
    """Yields how long each took. The input that raises is left at `path`."""
    dice = random.Random(seed)
    while True:
        path.write_bytes(_damaged(dice.choice(_samples(name)), dice))
        began = time.process_time()
        with suppress(UsageError):
            PARSERS[name][1](path)
        yield time.process_time() - began
