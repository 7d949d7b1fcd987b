"""Losing sight of a cluster, or of a part of it: what pages, what does not, and what becomes a gap."""

import asyncio
import threading

import pytest

from lab import manifests as m
from lab.receiver import Receiver
from lab.relay import Relay
from lab.roles import apply_printed_rights, install_default_role
from lab.scenarios.controllers import StuckRollout
from lab.scenarios.lookalikes import Busy
from lab.scenarios.stalls import SilentStall
from lab.service import Service
from lab.trial.watching import install_as_documented
from lab.waiting import wait_for
from tests.clients import account, subject_of, until, watcher
from tests.commands import check, kubevitals, short_config
from tests.lab.test_load import FLOW_CONTROL, allow_one_request_at_a_time

BUSY = "lab/controller/busy/widget-operator"


@pytest.fixture(scope="module", autouse=True)
def default_role(lab):
    for namespace in ("busy", "also-busy"):
        Busy(lab.api, namespace).prepare()
    return install_default_role(lab)


def is_working(report):
    return bool((subject := subject_of(report, BUSY)) and subject.status == "healthy")


def reports_until(kubeconfig, *conditions, **settings):
    """Every report, until each condition has been met in turn."""
    seen = []

    async def watch():
        async with watcher(kubeconfig, **settings) as watching:
            reports = watching.reports()
            for condition in conditions:
                await until(reports, lambda report, met=condition: seen.append(report) or met(report))

    asyncio.run(watch())
    return seen


def test_losing_its_binding_is_a_page(lab, tmp_path):
    kubeconfig = account(lab, "doomed", m.rule("*", "*", ["*"]))
    with Receiver() as pager:
        config = short_config(tmp_path, notify={"receivers": [{"name": "pager", "webhook": pager.url}]})
        with Service(tmp_path, "serve", f"--kubeconfig={kubeconfig}", f"--config={config}") as service:
            wait_for(lambda: service.status("/healthz") == 200, "a first look")
            lab.api.delete(m.account("doomed", "default")[2])
            (page,) = wait_for(lambda: pager.accepted, "a page")
            assert (page["check"], "may not list" in page["summary"]) == ("cluster-unreadable", True)
            assert service.status("/healthz") == 500


def test_a_source_that_ends_is_started_again(lab):
    async def watch():
        async with watcher(lab.kubeconfig) as watching:
            reports = watching.reports()
            await until(reports, is_working)
            for source in watching.collector.connection.sources:
                source.task.cancel()
            await asyncio.to_thread(lab.api.apply, m.crd("Latecomer", "example.test"))
            await until(reports, lambda r: is_working(r) and subject_of(r, "lab/crd/latecomers.example.test"))

    asyncio.run(watch())


def test_a_429_at_start_up_pages_nobody(lab):
    kubeconfig = account(lab, "crowded", m.rule("*", "*", ["*"]))
    allow_one_request_at_a_time(lab, "crowded")
    threading.Timer(5, lab.api.delete, [m.manifest(FLOW_CONTROL, "FlowSchema", "crowded")]).start()
    seen = reports_until(kubeconfig, lambda report: not report.blind, interval="10s")
    assert [report.incidents for report in seen if report.incidents] == []


def test_connections_that_are_silently_dropped_once_page_nobody(lab):
    relay, dropped_at = Relay(lab), []

    def drop(report):
        relay.silence()
        return dropped_at.append(report.evidence_at) or True

    def has_outlived_every_old_connection(report):
        return not report.blind and report.evidence_at > dropped_at[0] + 4 * 4

    seen = reports_until(
        relay.kubeconfig, is_working, drop, has_outlived_every_old_connection, interval="4s", timeout="2s"
    )
    assert [report.incidents for report in seen if report.incidents] == []


def test_a_new_worker_keeps_a_stuck_rollout_open_from_its_first_report(lab):
    fault, settings = StuckRollout(lab.api), {"holds": {"rollout-stuck": "1s"}}
    fault.prepare()
    fault.strike()

    async def hand_over():
        async with watcher(lab.kubeconfig, **settings) as first:
            before = await until(first.reports(), lambda report: report.incidents)
        async with watcher(lab.kubeconfig, first.memory, **settings) as second:
            reports = second.reports()
            return before, [await anext(reports) for _ in range(5)]

    before, after = asyncio.run(hand_over())
    lab.api.delete(fault.operator())
    assert {subject_of(report, fault.subject_id()).status for report in after} == {"degraded"}
    assert {incident.id for report in after for incident in report.incidents} == {before.incidents[0].id}


def test_one_odd_webhook_blinds_nothing_else(lab, default_role):
    odd = m.admission_webhook("odd", {"service": {"namespace": "busy", "name": "x" * 64}})
    lab.api.apply(odd)
    _, subjects = check(default_role)
    lab.api.delete(odd)
    assert subjects[BUSY]["status"] == "healthy"
    assert [f["check"] for f in subjects["lab/webhook/odd/guard.odd.example.test"]["findings"]] == ["webhook-orphaned"]


def test_a_kind_past_the_limit_is_a_gap_whose_remedy_closes_it(lab, default_role, tmp_path):
    def doctor(kinds):
        config = short_config(tmp_path, limits={"kinds": kinds})
        return kubevitals(
            "doctor", f"--kubeconfig={default_role}", f"--config={config}", "--namespace=busy", "--namespace=also-busy"
        )

    assert "Raise limits.kinds" in doctor(1).stdout
    assert "Every data source can be read" in doctor(100).stdout


def test_after_the_documented_install_a_stock_operators_silent_stall_pages(lab, tmp_path):
    stall = SilentStall(lab.api)
    stall.prepare()
    lab.api.delete(m.viewer_role(stall.group, "widgets"))  # kubebuilder's scaffold labels no role for viewers
    with Receiver() as pager:
        config = short_config(tmp_path, notify={"receivers": [{"name": "pager", "webhook": pager.url}]})
        flags = [f"--kubeconfig={install_as_documented(lab)}", f"--config={config}"]
        with Service(tmp_path, "serve", *flags) as service:
            wait_for(lambda: service.subject(stall.subject_id()).get("status") == "healthy", "proof of work", 60, 1)
            stall.strike()
            pages = wait_for(lambda: [p for p in pager.accepted if stall.subject_id() in p["subjects"]], "a page", 90)
    lab.api.delete(stall.operator())
    assert pages[0]["check"] == "objects-unattended"


def test_a_kind_that_arrives_later_shows_in_doctor_and_one_that_holds_a_password_is_never_granted(lab, default_role):
    group, vault = "late.example.test", m.crd("Vault", "late.example.test")
    fields = {"spec": {"type": "object", "properties": {"password": {"type": "string"}}}}
    vault["spec"]["versions"][0]["schema"] = {"openAPIV3Schema": {"type": "object", "properties": fields}}
    role = m.account("late", "busy", m.rule(group, "vaults/status gizmos/status", m.WRITE))[1:]
    role[1]["subjects"][0]["name"] = "widget-operator"
    lab.api.apply(vault, m.crd("Gizmo", group), *role)

    def doctor():
        flags = [f"--kubeconfig={default_role}", f"--config={short_config(lab.directory)}", "--namespace=busy"]
        report, _, manifests = kubevitals("doctor", *flags).stdout.partition("`kubectl apply -f`:")
        return " ".join(report.split()), manifests

    before, manifests = doctor()
    apply_printed_rights(lab)
    after, _ = doctor()
    lab.api.delete(*role)
    assert "0 of 1 controller can be fully judged" in before and "Run `kubevitals rights`" in before
    assert ("gizmos" in manifests, "vaults" in manifests) == (True, False)
    assert "gizmos" not in after and f"Left out vaults.{group}: spec.password can hold a credential" in after


def test_log_lines_past_the_limit_are_a_gap_and_the_log_is_then_no_witness(lab):
    stage = Busy(lab.api, "chatty")
    stage.prepare()

    def flood(report):
        lab.api.apply(*(stage.widget(f"bad-{n}", behaviour="fail", error=str(report.evidence_at)) for n in range(5)))
        subject = subject_of(report, stage.subject_id())
        return subject and any("limits.log_lines" in gap.remedy for gap in subject.gaps)

    report = reports_until(lab.kubeconfig, flood, limits={"log_lines": 3})[-1]
    lab.api.delete(stage.operator())
    assert "log" not in subject_of(report, stage.subject_id()).witnesses


@pytest.mark.parametrize(
    "group", ["system:serviceaccounts:kubevitals", "system:serviceaccounts", "system:authenticated"]
)
def test_no_token_is_minted_for_an_account_that_is_an_admin_through_a_group(lab, default_role, group):
    reference = {"apiGroup": m.RBAC, "kind": "ClusterRole", "name": "cluster-admin"}
    binding = m.manifest(
        f"{m.RBAC}/v1", "ClusterRoleBinding", "lax", roleRef=reference, subjects=[{"kind": "Group", "name": group}]
    )
    lab.api.apply(binding)
    subject = check(default_role, "--namespace=busy")[1][BUSY]
    lab.api.delete(binding)
    assert "metrics" not in subject["witnesses"]
    assert any("through a group" in gap["reason"] for gap in subject["gaps"])


def test_a_service_that_is_open_to_everyone_does_not_keep_metrics_from_being_read(lab, default_role):
    rule = m.rule("", "services/proxy", ["get", "create"]) | {"resourceNames": ["keys"]}
    role = {"apiGroup": m.RBAC, "kind": "Role", "name": "open"}
    subjects = [{"kind": "Group", "name": "system:authenticated"}]
    binding = m.manifest(f"{m.RBAC}/v1", "RoleBinding", "open", "default", roleRef=role, subjects=subjects)
    lab.api.apply(m.manifest(f"{m.RBAC}/v1", "Role", "open", "default", rules=[rule]), binding)
    subject = check(default_role, "--namespace=busy")[1][BUSY]
    lab.api.delete(binding)
    assert (subject["gaps"], subject["vitals"]["churn"]["source"]) == ([], "metrics")


def test_no_token_is_minted_where_rbac_cannot_be_read(lab):
    rules = [m.rule("", "*", ["*"]), m.rule("apps", "*"), m.rule("coordination.k8s.io", "leases")]
    subject = check(account(lab, "no-rbac", *rules), "--namespace=busy")[1][BUSY]
    assert "metrics" not in subject["witnesses"]
    assert any("cannot be checked" in gap["reason"] for gap in subject["gaps"])
