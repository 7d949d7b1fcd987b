"""A fault that comes and goes counts by its share of the time, and is one incident."""

import random
from itertools import groupby

import pytest
from msgspec.structs import replace

from lab import manifests as m
from lab.story import as_object
from probes.evidence import Attempt, Backend, Lack
from probes.kube.extensions import WebhookConfiguration
from probes.kube.rbac import Right
from tests.engine import lines
from tests.engine.conftest import counting
from tests.engine.test_extensions import CLIENT, DAY, SERVICES, of_kind
from tests.engine.test_webhook_calls import ApiServers

GUARD = as_object(m.admission_webhook("ops", CLIENT), WebhookConfiguration)


def play(story, *spells, times=1, after_each=object, **backend):
    """Down and up for so many seconds, in turn. Returns the IDs of the incidents that were open at each look."""
    seen = []
    for number, seconds in enumerate(spells * times):
        is_up, began = number % 2, story.now
        for _ in range(seconds // 3):
            story.now += 3
            call = Attempt(at=story.now) if is_up else None
            behind = Backend(ready_endpoints=is_up, endpoints_written_at=began, call=call, **backend)
            story.pod.queue(adds=1, success=1)
            story.more = {"webhook_configurations": (GUARD,), "services": SERVICES}
            story.more["backends"] = {GUARD.webhooks[0].client_config.key: behind}
            seen.append(tuple(incident.id for incident in story.judge().incidents))
            after_each()
    return seen


def test_spells_shorter_than_the_hold_add_up_to_one_incident_that_ends_once(working):
    seen = play(working, 12, 3, times=40)
    assert (seen.index(seen[-1]) * 3, len(seen[-1]), set(seen[10:])) == (30, 1, {seen[-1]})
    assert "It is flapping" in working.report.incidents[0].summary
    after = play(working, 0, 300)
    assert 120 < after.index(()) * 3 < 240 and not any(after[after.index(()) :])


@pytest.mark.parametrize(("down", "up", "times", "pages"), [(12, 60, 30, False), (12, 3, 2, False), (12, 30, 30, True)])
def test_it_takes_a_fifth_of_the_time_and_three_spells(working, down, up, times, pages):
    assert any(play(working, down, up, times=times)) == pages


def test_a_fault_that_comes_back_is_one_incident_that_waits_longer_each_time(working):
    patience = []
    for _ in range(5):
        play(working, 30, 0)
        (incident,) = working.report.incidents
        patience.append((incident.id, incident.patience))
        still_open = play(working, 0, 81)[-1]
        assert (bool(still_open), of_kind(working, "webhook")[0].status) == (len(patience) > 1, "healthy")
    assert [(key == incident.id, seconds) for key, seconds in patience] == [(True, s) for s in (0, 192, 276, 360, 444)]


def test_a_fault_that_returns_much_later_is_another_incident(working):
    assert len(set(play(working, 30, 930, times=2)) - {()}) == 2


def test_an_incident_that_waits_does_not_end_while_its_cluster_is_unreadable(working):
    key = play(working, 30, 81, times=2)[-1][0]
    working.more["error"] = "refused"
    working.run(600)
    assert key in {incident.id for incident in working.report.incidents}


@pytest.mark.parametrize(("warned_for", "is_new"), [(60, False), (1200, True)])
def test_an_outage_is_no_part_of_an_old_warning(working, warned_for, is_new):
    expiring = {"expires_at": working.now + DAY / 4, "issued_at": working.now - 99 * DAY}
    (warning,) = play(working, 0, warned_for, **expiring)[-1]
    (outage,) = play(working, 30, **expiring)[-1]
    assert (outage != warning, working.now - working.report.incidents[0].opened_at < 30) == (is_new, is_new)


@pytest.mark.parametrize(("calls", "share", "fails"), [(1, 0.4, True), (30, 0.4, True), (30, 0.02, False)])
def test_a_webhook_is_judged_by_its_share_of_failed_calls(working, calls, share, fails):
    api, dice, incidents = ApiServers(working), random.Random(1), set()

    def write():
        sample, api.sample = api.sample, lambda _: None
        for _ in range(calls):
            api.call("calling_webhook_error" if dice.random() < share else "")
        api.sample = sample
        api.sample()
        incidents.update(incident.id for incident in working.report.incidents)

    working.run(600, write, step=10)
    assert (len(incidents), len(working.report.incidents)) == (fails, fails)


@pytest.mark.parametrize("line", [lines.SYNCED, lines.WAITING, "nothing of note", lines.failed_list(lines.NOT_FOUND)])
@pytest.mark.parametrize("lifetime", [10, 130])
def test_a_crash_loop_keeps_its_verdict(story, line, lifetime):
    del story.installed["Widget"]
    for crashes in range(6):
        if crashes == 2:  # one crash is no loop
            story.history.clear()
        story.run(lifetime, lambda: story.pod.log(line))
        story.pod.crash()
        story.run(40)
        story.pod.start()
    assert {subject.restart for subject in story.history} == {"useless"}


@pytest.mark.parametrize(
    "other",
    [
        "unable to retrieve the complete list of server APIs: example.test/v1: no matches for example.test/v1, Resource=",
        lines.NOT_FOUND,
    ],
)
def test_an_error_that_names_only_its_version_or_its_resource_is_no_second_kind(story, other):
    del story.installed["Widget"]
    errors = (other, 'no matches for kind "Widget" in version "example.test/v1"')
    story.run(30, lambda: [story.pod.log(lines.failed_list(error)) for error in errors])
    (incident,) = story.report.incidents
    assert "Widget" in incident.summary
    assert "2 kinds" not in incident.summary


def test_kinds_that_have_been_installed_are_no_longer_said_to_be_missing(story):
    missing = [lines.failed_list(lines.NOT_FOUND.replace("widgets", f"kind{n}s"), f"Kind{n}") for n in range(4)]
    story.run(30, lambda: [story.pod.log(line) for line in missing])
    story.installed |= {"Kind0": story.now, "Kind1": story.now}
    assert "kind-missing" in counting(subject := story.run(5))
    assert (
        story.report.incidents[0].summary
        == "The cluster lacks 2 kinds of the API group example.test: kind2s and kind3s."
    )
    assert subject.summary.endswith("it cannot list Kind2 and Kind3, so changes are not reconciled.")


def test_outages_that_come_and_go_beside_a_lasting_warning_become_one(working):
    working.lacks.append(Lack(Right("list", "example.test", "widgets"), False, working.now))
    working.run(130)
    severities = []

    def note():
        severities.append(working.report.incidents[0].severity)

    for _ in range(4):
        working.pod.crash()
        working.run(30, note)
        working.pod.start()
        working.lacks[0] = replace(working.lacks[0], revoked_at=working.now)
        working.pod.log(lines.SYNCED)
        working.run(200, lambda: (working.pod.queue(adds=1, success=1), note()))
    assert [severity for severity, _ in groupby(severities)].count("critical") == 2
