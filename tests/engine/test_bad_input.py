import json
from itertools import islice

import pytest
from msgspec.structs import replace

from dashboard.config import load_config
from lab import fuzzing
from probes import snapshot
from probes.config import Config
from probes.errors import UsageError
from probes.kube.objects import DaemonSet, StatefulSet
from probes.kube.targets import read_kubeconfig
from probes.preflight.manifests import read_documents
from tests.commands import kubevitals

HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"


def doubling(levels):
    return "l0: &l0 [x, x]\n" + "".join(f"l{n}: &l{n} [*l{n - 1}, *l{n - 1}]\n" for n in range(1, levels))


def manifests(path):
    return read_documents([path])


@pytest.mark.parametrize(
    ("read", "content", "error"),
    [
        (load_config, doubling(30) + "? *l29\n: x", "a key here is not text"),
        (load_config, f"a: &a {'x' * 100_000}\nb: [{'*a,' * 1000}]", "with aliases expanded"),
        (lambda path: read_kubeconfig([path]), doubling(40) + "users: [{name: *l39}]", "with aliases expanded"),
        (manifests, f"{HEAD}a: &a {'x' * 100_000}\nb: [{'*a,' * 40_000}]", "with aliases expanded"),
        (manifests, f"---\n{HEAD}{doubling(17)}" * 200, "with aliases expanded"),
        (manifests, "a: &a [*a]", "nested too deeply"),
        (manifests, "kind: List\nmetadata: 3", r"got `int` - at `\$.metadata`"),
        (manifests, f"{HEAD}data: {{a: !!bool maybe}}", ":4: not valid YAML: this is no bool"),
        (manifests, f"{HEAD}data:\n\ta: b", ":5: .* not tabs"),
        (load_config, "holds:\n\thot-loop: 1m", ":2: .* not tabs"),
        (load_config, "interval:\xa015s\ntimeout: 5s", "no-break space"),
        (snapshot.load, '{"format": 1, "clusters": []}', "holds no cluster"),
    ],
    ids=range(12),
)
def test_it_is_refused_with_its_cause(tmp_path, read, content, error):
    (tmp_path / "input").write_text(content)
    with pytest.raises(UsageError, match=error):
        read(tmp_path / "input")


@pytest.fixture
def saved(working, tmp_path):
    snapshot.save(tmp_path / "saved", [snapshot.Saved(working.now, working.evidence(), working.memory)])
    return tmp_path / "saved"


def test_a_snapshot_with_an_impossible_time_is_refused(saved):
    content = json.loads(saved.read_text())
    content["clusters"][0]["evidence"]["at"] = 1e18
    saved.write_text(json.dumps(content))
    with pytest.raises(UsageError, match=r"1e\+18 is not a time"):
        snapshot.load(saved)


def test_escapes_in_a_snapshot_do_not_reach_the_terminal_and_backslashes_stay(saved):
    saved.write_text(saved.read_text().replace('"prod"', '"\\u001b[2J\x9b\\\\new"'))
    assert snapshot.load(saved)[0].report(Config()).cluster == " [2J \\new"
    assert "\x1b" not in kubevitals("check", f"--from={saved}").stdout


@pytest.mark.parametrize("parser", fuzzing.PARSERS)
def test_damaged_input_is_read_or_refused(tmp_path, parser):
    assert len(list(islice(fuzzing.trials(parser, tmp_path / "input"), 200))) == 200


@pytest.mark.parametrize("kind", [StatefulSet, DaemonSet])
def test_a_snapshot_keeps_the_kind_of_a_workload(story, tmp_path, kind):
    (seen,) = story.evidence().controllers
    story.more["controllers"] = (replace(seen, workload=kind(seen.workload.metadata)),)
    snapshot.save(tmp_path / "saved", [snapshot.Saved(story.now, story.evidence(), story.memory)])
    subjects = snapshot.load(tmp_path / "saved")[0].report(Config()).subjects
    assert [each.name for each in subjects if each.kind == "controller"] == [f"operator:{kind.__name__.lower()}"]
