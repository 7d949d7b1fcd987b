"""Several workloads of one release, which share an account."""

import pytest
from msgspec.structs import replace

from lab.story import Story, stamp
from tests.engine import lines
from tests.engine.test_objects import ready


def with_a_sibling(story):
    sibling, evidence = Story(name="sibling"), story.evidence
    sibling.pod.name = "sibling-a"

    def both():
        sibling.now, seen = story.now, evidence()
        controllers = (*seen.controllers, *sibling.evidence().controllers)
        return replace(seen, controllers=controllers)

    story.evidence = both
    for each in (story, sibling):
        each.pod.log(lines.SYNCED)
    return sibling


def reasons(story):
    return {each.name: each.reason for each in story.report.subjects if each.kind == "controller"}


@pytest.mark.parametrize(
    ("writer", "expected"),
    [
        ("manager", {"operator": "objects-waiting", "sibling": "objects-waiting"}),
        ("sibling", {"operator": "no-witness", "sibling": "objects-unattended"}),
    ],
)
def test_a_kind_that_either_may_own_is_not_left_unjudged(story, writer, expected):
    with_a_sibling(story)
    story.put("a/old", ready(), managedFields=[{"manager": writer, "subresource": "status", "time": stamp(story.now)}])
    story.run(200, step=20)
    assert set(reasons(story).values()) == {"witnessed"}
    story.put("a/new")
    story.run(140, step=20)
    assert reasons(story) == expected


@pytest.mark.parametrize(("its_error", "incidents"), [(lines.DENIED.format("list"), 1), (lines.REFUSED, 2)])
def test_the_refusals_of_one_account_are_one_incident(story, its_error, incidents):
    sibling = with_a_sibling(story)
    story.run(200, step=20)
    story.denied = sibling.denied = {"widgets"}

    def fail():
        sibling.now = story.now
        story.pod.log(lines.failed_list(lines.DENIED.format("list")))
        sibling.pod.log(lines.failed_list(its_error))

    story.run(60, fail)
    assert (set(reasons(story).values()), len(story.report.incidents)) == ({"cache-stale"}, incidents)


@pytest.mark.parametrize(
    ("error", "other", "incidents"),
    [
        ("ValidatingAdmissionPolicy '{}' with binding 'all' denied request: frozen", "freeze", 1),
        ("ValidatingAdmissionPolicy '{}' with binding 'all' denied request: frozen", "labels", 2),
        ('admission webhook "{}" denied the request: frozen', "freeze", 2),
        ("cannot reach {}: context deadline exceeded", "freeze", 2),
    ],
)
def test_the_denials_of_one_policy_are_one_incident(story, error, other, incidents):
    sibling = with_a_sibling(story)

    def fail():
        sibling.now = story.now
        for each, name in ((story, "freeze"), (sibling, other)):
            each.pod.queue(adds=1, error=1)
            each.pod.log(lines.zap("error", "Reconciler error", error=error.format(name)))

    story.run(340, fail, step=20)
    assert (set(reasons(story).values()), len(story.report.incidents)) == ({"reconcile-failing"}, incidents)
