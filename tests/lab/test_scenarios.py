"""Every fault and every look-alike at once in one cluster, watched by `serve` and by `check` under the chart's role."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import pytest

from lab.roles import install_default_role
from lab.scenarios import FAULTS, LOOK_ALIKES, incidents
from lab.servers import Alertmanager
from lab.service import Service
from lab.waiting import wait_for
from tests.commands import check, kubevitals, short_config
from tests.lab.staging import (
    alarms_about,
    diagnoses,
    each,
    follow_remedies,
    is_settled,
    look_until,
    wait_until_watched_for,
)


@dataclass
class Outcome:
    broken: dict = field(default_factory=dict)
    checked: dict = field(default_factory=dict)
    mended: dict = field(default_factory=dict)
    seen: list = field(default_factory=list)


def has_no_counter_yet(scenario, subjects):
    """Work from before its page was first read has no known time, and so proves nothing."""
    return any("none that is known" in gap["reason"] for gap in subjects.get(scenario.subject_id(), {}).get("gaps", []))


@pytest.fixture(scope="module")
def outcome(lab, tmp_path_factory):
    folder, outcome = tmp_path_factory.mktemp("scenarios"), Outcome()
    outcome.faults = faults = {name: fault(lab.api) for name, fault in FAULTS.items()}
    outcome.healthy = healthy = {name: scenario(lab.api) for name, scenario in LOOK_ALIKES.items()}
    spreading = {name: fault for name, fault in faults.items() if fault.spreads}
    contained = {name: fault for name, fault in faults.items() if not fault.spreads}
    kubeconfig = install_default_role(lab)
    each(faults, "prepare")
    each(healthy, "prepare")

    settled = is_settled(faults, [scenario for name, scenario in healthy.items() if name != "slow-hand-over"])
    with Alertmanager() as alertmanager:
        notify = {"receivers": [{"name": "pager", "alertmanager": [alertmanager.url]}], "resolve_after": "1s"}
        slow_import = {"match": {"name": "dask-operator"}, "startup_grace": "2m"}
        # Seventy operators share the machine, so they are read less often and given longer to answer.
        config = short_config(folder, notify=notify, interval="6s", timeout="12s", controllers=[slow_import])
        with Service(folder, "serve", f"--kubeconfig={kubeconfig}", f"--config={config}") as service:
            wait_until_watched_for(service, 18)  # a stall shows against samples from before it
            look_until(service, partial(has_no_counter_yet, healthy["working-coredns"]), [])
            each(healthy, "stir")
            each(contained, "strike")
            outcome.broken = diagnoses(service, contained, outcome.seen)
            outcome.incidents, outcome.own_health = (
                service.items("incidents?state=open"),
                {n: f.own_health() for n, f in faults.items()},
            )
            with suppress(TimeoutError):
                wait_for(lambda: len(alertmanager.alerts()) >= len(outcome.incidents), "the alerts", 10)
            outcome.alerts = alertmanager.alerts()
            outcome.exit_code, outcome.checked = check(kubeconfig, "--wait=25s", config=config)
            kubevitals("snapshot", folder / "snapshot", f"--kubeconfig={kubeconfig}", f"--config={config}")
            outcome.table = kubevitals("check", f"--from={folder}/snapshot", f"--config={config}")
            outcome.all_incidents = service.items("incidents")
            outcome.failed_commands = follow_remedies(lab, service, contained)
            faults["work-before-sync"].mend()  # the grant cures it, and leaves its copies for a person to delete
            outcome.mended = look_until(service, settled, outcome.seen)
            each(spreading, "strike")
            later = diagnoses(service, spreading, outcome.seen)
            outcome.broken |= {fault.subject_id(): later.get(fault.subject_id(), {}) for fault in spreading.values()}
            each(spreading, "mend")
            outcome.mended = look_until(service, settled, outcome.seen)
            with suppress(TimeoutError):
                wait_for(lambda: not alertmanager.alerts(), "the alerts to resolve", 60)
            outcome.alerts_left, outcome.transitions = alertmanager.alerts(), service.items("transitions")
            outcome.history = service.items("incidents")
            outcome.log = service.log.read_text()
    return outcome


@pytest.mark.parametrize("name", FAULTS)
def test_serve_gives_the_cause_and_the_verdict_and_clears_it(outcome, name):
    fault = outcome.faults[name]
    subject = outcome.broken.get(fault.subject_id(), {})
    assert fault.is_diagnosed(subject), subject
    assert all(finding["evidence"] for finding in subject["findings"])
    assert outcome.mended.get(fault.subject_id(), {}).get("restart") is None


@pytest.mark.parametrize("name", [*(fault.name() for fault in incidents.ALL), "only-a-side-job", "second-container"])
def test_check_agrees(outcome, name):
    fault = outcome.faults[name]
    assert fault.is_diagnosed(outcome.checked.get(fault.subject_id(), {})), outcome.checked.get(fault.subject_id())
    assert outcome.exit_code == 1


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_look_alike_raises_no_alarm(outcome, name):
    scenario = outcome.healthy[name]
    assert alarms_about(name, (*outcome.seen, *outcome.checked.values())) == []
    assert [t for t in outcome.transitions if name in t["subject"].split("/") and t["to"] == "failing"] == []
    if name != "slow-hand-over":  # its hand-over outlasts this test
        assert outcome.mended.get(scenario.subject_id(), {}).get("status", "") == scenario.settles_as


def test_every_command_of_every_remedy_runs(outcome):
    assert outcome.failed_commands == []


@pytest.mark.parametrize("name", ["conversion-deadlock", "admission-deadlock"])
def test_a_cured_deadlock_is_remembered_at_its_worst_with_nothing_left_off(outcome, name):
    (incident,) = (found for found in outcome.history if outcome.faults[name].subject_id() in found["subjects"])
    assert (incident["root"]["check"], incident["severity"], len(incident["subjects"])) == (
        "startup-deadlock",
        "critical",
        2,
    )
    assert incident["resolved_at"] and incident["plan"][-1]["done"]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("crd-deleted", "The CRD widgets.crd-deleted.example.test was deleted."),
        ("watch-forbidden", "The ClusterRole watch-forbidden-widget-operator was edited."),
        ("stuck-rollout", "was rolled out with widget-operatr:1.1, after widget-operator:1.0."),
        ("webhook-down", "The Deployment webhook-down/widget-operator was scaled from 1 to 0."),
    ],
)
def test_an_incident_names_what_changed_on_its_own_chain_alone(outcome, name, change):
    incident = next(found for found in outcome.history if outcome.faults[name].subject_id() in found["subjects"])
    changes = [entry for entry in incident["timeline"] if entry["kind"] == "change"]
    assert {entry["author"] for entry in changes if change in entry["text"]} == {"" if "deleted" in name else "lab"}
    staged = (entry["text"] for entry in changes if not entry["author"].startswith("kubectl"))  # not by its remedy
    assert [text for text in staged if name not in text] == []


def test_the_stuck_programs_call_themselves_healthy(outcome):
    stuck = ("traefik-without-crds", "manager-forbidden", "coredns-forbidden", "stale-mapper")
    stuck += ("dead-watch", "conversion-deadlock", "only-a-side-job", "scheduler-cannot-bind")
    assert {outcome.own_health[name] for name in stuck} == {"200"}


@pytest.mark.parametrize("name", ["conversion-deadlock", "admission-deadlock", "admission-deadlock-in-log"])
def test_a_deadlock_is_one_incident_with_its_cycle(outcome, name):
    (incident,) = (found for found in outcome.incidents if outcome.faults[name].subject_id() in found["subjects"])
    assert (incident["root"]["check"], len(incident["subjects"])) == ("startup-deadlock", 2)
    assert len(incident["root"]["cycle"]) >= 2


def test_an_operator_that_keeps_exiting_has_one_incident(outcome):
    subject = outcome.faults["exits-at-timeout"].subject_id()
    assert max(pod["restarts"] for seen in outcome.seen if seen["id"] == subject for pod in seen["pods"]) > 0
    assert len([found for found in outcome.all_incidents if subject in found["subjects"]]) == 1


def test_a_crash_loop_quotes_its_panic(outcome):
    seen = (subject for subject in outcome.seen if subject["id"] == outcome.faults["panics"].subject_id())
    quoted = {proof["text"] for subject in seen for finding in subject["findings"] for proof in finding["evidence"]}
    assert "panic: runtime error: invalid memory address or nil pointer dereference" in quoted


@pytest.mark.parametrize("name", ["stale-certificate", "webhook-frozen"])
def test_a_stuck_webhook_server_is_the_controller_to_restart(outcome, name):
    server = outcome.broken[f"lab/controller/{name}/widget-operator"]
    assert (server["restart"], "webhook-server-stuck" in [f["check"] for f in server["findings"]]) == ("helps", True)


def test_a_webhook_that_guards_its_own_pods_is_noted_as_risky(outcome):
    (finding,) = outcome.mended[outcome.healthy["webhook-rolling-update"].subject_id()]["findings"]
    assert (finding["check"], finding["severity"]) == ("webhook-risky", "info")
    assert outcome.mended[outcome.faults["webhook-down"].subject_id()]["findings"] == []


def test_each_incident_fires_and_resolves_in_alertmanager(outcome):
    alerted = {alert["labels"]["subject"] for alert in outcome.alerts}
    assert [found["root"] for found in outcome.incidents if alerted.isdisjoint(found["subjects"])] == []
    assert outcome.alerts_left == []


def test_a_snapshot_gives_a_readable_report(outcome):
    assert outcome.table.returncode == 1
    assert "kubectl --context=lab patch validatingwebhookconfiguration admission-deadlock" in outcome.table.stdout


def test_nothing_went_wrong_inside_kubevitals(outcome):
    assert "Traceback" not in outcome.log
    assert [gap for subject in outcome.seen for gap in subject["gaps"] if gap["source"] == "kubevitals"] == []
