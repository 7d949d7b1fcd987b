"""A printed command will be pasted by a tired person."""

import ast
import shlex
from pathlib import Path

import pytest
from msgspec.structs import replace

import probes
from lab import manifests as m
from lab.story import Story, as_object, stamp
from probes.config import Config
from probes.evidence import Attempt, Backend, Discovery, Lack, Served
from probes.judge.restart import verdict
from probes.kube.extensions import ApiService, Crd, WebhookConfiguration
from probes.kube.objects import Service
from probes.kube.rbac import Right
from probes.model import Finding, Step
from tests.engine import lines
from tests.engine.conftest import counting
from tests.engine.test_extensions import CLIENT, SERVICES, break_conversion, of_kind
from tests.steps import breaches

OWN = "system:serviceaccount:ops:operator"
LIST_WIDGETS = Right("list", "example.test", "widgets")


def refusal(user=OWN, verb="list", resource="widgets", group="example.test", place="at the cluster scope"):
    return lines.failed_list(f'User "{user}" cannot {verb} resource "{resource}" in API group "{group}" {place}')


def refuse(story, *logged):
    served = [Served(group="example.test", version="v1", kind=f"K{n}", resource=f"k{n}s") for n in range(5)]
    served.append(Served(group="example.test", version="v1", kind="Widget", resource="widgets"))
    core = (Served(group="", version="v1", kind="Secret", resource="secrets"),)
    story.denied |= {"secrets", "unknowns", "secrets/exec", *(each.resource for each in served)}

    def log():
        story.more["discovery"] = Discovery(at=story.now, groups={"example.test": tuple(served), "": core})
        for line in logged:
            story.pod.log(line)

    story.run(30, log)
    return story.report.incidents[0].root.steps


def guard(story, policy="Fail", services=SERVICES, is_up=False, exists=True):
    configuration = as_object(m.admission_webhook("ops", CLIENT, failurePolicy=policy), WebhookConfiguration)

    def show():
        backend = Backend(ready_endpoints=int(is_up), call=Attempt(at=story.now) if is_up else None)
        backends = {configuration.webhooks[0].client_config.key: backend}
        story.more = {"webhook_configurations": (configuration,) * exists, "services": services, "backends": backends}

    story.run(30, show)
    return next(iter(of_kind(story, "webhook")), None)


def stuck_finalizer(story):
    story.pod.log(lines.SYNCED)
    finalizers = ["orphan", "example.test/cleanup", "backup.elsewhere.test/keep"]
    story.put("team/held", {"observedGeneration": 1}, finalizers=finalizers, deletionTimestamp=stamp(story.now))
    story.run(700)


def dead_api(story):
    spec = {"group": "metrics.test", "version": "v1", "service": {"namespace": "ops", "name": "webhook"}}
    down = {"conditions": [{"type": "Available", "status": "False", "lastTransitionTime": stamp(story.now)}]}
    api = as_object({"metadata": {"name": "v1.metrics.test"}, "spec": spec, "status": down}, ApiService)
    story.more["apiservices"] = (api,)
    story.run(200)


def silent_leader(story):
    story.elect(story.pod)
    story.run(30)
    story.renewing = False
    story.run(60)


@pytest.mark.parametrize(
    ("fault", "effects"),
    [
        (lambda story: refuse(story, refusal()), {"look", "change"}),
        (guard, {"look", "change"}),
        (lambda story: guard(story, services={"ops/webhook": None}), {"look", "change", "destroy"}),
        (lambda story: story.run(200, lambda: break_conversion(story)), {"look", "change", "destroy"}),
        (stuck_finalizer, {"look", "destroy"}),
        (dead_api, {"look", "destroy"}),
        (silent_leader, {"destroy"}),
    ],
)
def test_every_step_keeps_the_rule(story, fault, effects):
    fault(story)
    remedies = [finding.steps for finding in story.memory.findings]
    assert {step.effect for steps in remedies for step in steps} == effects
    assert [breach for steps in remedies for breach in breaches(steps)] == []


def test_no_step_is_made_outside_the_remedies():
    def makes_one(path):
        calls = (node.func for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call))
        return any(getattr(call, "id", "") == "Step" for call in calls)

    assert [path.name for path in Path(probes.__file__).parent.rglob("*.py") if makes_one(path)] == ["steps.py"]


@pytest.mark.parametrize(
    "steps",
    [
        [Step("See.", "kubectl delete pod a", "check", "look")],
        [Step("Patch it.", "kubectl patch crd a -p {}", "run", "change")],
        [Step("Delete it.", "kubectl delete node a", "run", "destroy", loses="Its pods.")],
        [Step("Delete it.", "kubectl delete node a", "run", "change", undo="kubectl create -f a")],
    ],
)
def test_the_rule_can_be_broken(steps):
    assert list(breaches(steps))


@pytest.mark.parametrize(
    "line",
    [
        refusal("system:serviceaccount:tenant:default", resource="secrets", group=""),
        refusal("x; rm -rf $(pwd) `id`'"),
        refusal(verb="impersonate", resource="secrets", group=""),
        refusal(resource="unknowns"),
        refusal(verb="create", resource="secrets/exec", group=""),
        refusal(place='in the namespace "made-up"'),
    ],
)
def test_a_log_cannot_choose_a_grant(story, line):
    assert [step.effect for step in refuse(story, line)] == ["look"]


def test_a_grant_comes_second_covers_every_kind_and_goes_to_its_own_account(story):
    restore, grant = refuse(story, *(refusal(resource=f"k{n}s") for n in range(5)))
    words = shlex.split(grant.command)
    assert restore.text.startswith("Restore the role of the ServiceAccount ops/operator")
    assert f"--resource={','.join(f'k{n}s.example.test' for n in range(5))}" in words
    assert ("--verb=list" in words, words[-1], "could then" in grant.text) == (
        True,
        "--serviceaccount=ops:operator",
        False,
    )


def test_a_grant_of_secrets_says_what_it_hands_over(story):
    _, grant = refuse(story, refusal(resource="secrets", group=""))
    assert "list secrets cluster-wide" in grant.text and "could then read every Secret" in grant.text


def test_only_the_stuck_finalizer_is_removed(story):
    stuck_finalizer(story)
    (command,) = (step.command for step in story.history[-1].findings[0].steps if step.loses)
    assert '{"op": "test", "path": "/metadata/finalizers/1", "value": "example.test/cleanup"}' in command
    assert command.count('"remove"') == 1


def test_turning_conversion_off_names_the_fields_that_it_loses():
    manifest = m.crd("Widget", "example.test", ["v1", "v2"], CLIENT)
    for version, name in zip(manifest["spec"]["versions"], ("size", "dimensions"), strict=True):
        spec = {"properties": {"colour": {}, name: {"items": {"properties": {"unit": {}}}}}}
        version["schema"] = {"openAPIV3Schema": {"properties": {"spec": spec}}}
    assert as_object(manifest, Crd).spec.unshared_fields == ["spec.dimensions", "spec.size"]


def test_a_webhook_that_was_let_off_is_reported_until_it_is_on_again(working):
    assert guard(working).status == "failing"
    assert counting(guard(working, "Ignore")) == {"webhook-unreachable"}
    (finding,) = guard(working, "Ignore", is_up=True).findings
    assert (finding.check, '"value": "Fail"' in finding.steps[0].command) == ("remedy-unfinished", True)
    assert (guard(working, is_up=True).status, working.memory.safeguards) == ("healthy", {})


def test_a_webhook_that_always_had_the_policy_ignore_is_not(working):
    guard(working, "Ignore", services={"ops/webhook": None})
    assert guard(working, "Ignore", is_up=True).findings == ()


def test_a_deleted_webhook_is_missed_once_its_service_is_back(working):
    guard(working, services={"ops/webhook": None})
    assert (guard(working, services={"ops/webhook": None}, exists=False), working.report.incidents) == (None, ())
    service = m.service("webhook", "ops", "operator")
    service["metadata"]["creationTimestamp"] = stamp(working.now)
    back = {"ops/webhook": as_object(service, Service)}
    seen = [guard(working, services=back, exists=False) for _ in range(4)]
    assert [subject.status for subject in seen] == [*["unverified"] * 3, "degraded"]
    assert " create -f saved_prod_validatingwebhookconfiguration_ops.yaml" in seen[-1].findings[0].steps[0].command
    assert guard(working, is_up=True).status == "healthy"


def test_to_accept_a_deleted_webhook_is_to_forget_it():
    accept = [{"subject": "prod/webhook", "check": "remedy-unfinished", "reason": "not wanted"}]
    story = Story(Config.model_validate({"accept": accept}))
    guard(story)
    assert (guard(story, exists=False), story.memory.safeguards) == (None, {})


def test_a_restart_harms_one_that_runs_on_the_cache_of_a_deleted_kind(working):
    gone = lines.failed_list(lines.NOT_FOUND.replace("widgets", "gadgets"), "Gadget")
    assert working.run(30, lambda: working.pod.log(gone)).restart == "harms"


@pytest.mark.parametrize(("lacks", "verdict"), [([], "useless"), ([Lack(LIST_WIDGETS, True)], "harms")])
def test_a_refused_watch_harms_only_if_the_list_is_gone_too(working, lacks, verdict):
    working.denied.add("widgets")
    working.lacks, line = (
        lacks,
        f"E0115 08:00:00.0 1 reflector.go:1] Failed to watch *v1.Widget: {lines.DENIED.format('watch')}",
    )
    assert working.run(30, lambda: working.pod.log(line)).restart == verdict


def test_a_revoked_list_warns_of_the_next_restart_before_anything_fails(working):
    working.lacks = [Lack(LIST_WIDGETS, False, working.now)]
    assert working.run(115).status == "healthy"
    subject = working.run(5)
    assert (subject.status, subject.restart, counting(subject)) == ("degraded", "harms", {"rights-revoked"})
    working.lacks = []
    assert working.run(5).findings == ()


@pytest.mark.parametrize(("revoked", "severities"), [(0, ["info"]), (-3600, [])])
def test_a_right_that_it_is_not_seen_to_use_pages_nobody(working, revoked, severities):
    working.lacks = [Lack(Right("list", "", "configmaps"), False, working.now + revoked)]
    subject = working.run(600)
    assert (subject.status, [finding.severity for finding in subject.findings]) == ("healthy", severities)


def test_the_grant_gives_back_what_the_same_edit_took(working):
    working.lacks = [Lack(right, False, working.now) for right in (LIST_WIDGETS, Right("list", "", "configmaps"))]
    assert "--resource=configmaps,widgets.example.test" in working.run(120).findings[0].steps[1].command


def test_a_container_that_has_started_without_a_right_does_not_need_it(working):
    working.lacks = [Lack(LIST_WIDGETS, False, working.pod.started_at - 1)]
    assert working.run(600).findings == ()


def test_a_tenant_that_has_left_pages_nobody(working):
    working.more["namespaces"] = {"tenant": {}}
    working.lacks = [Lack(Right("list", "example.test", "widgets", "tenant"), False, working.now)]
    assert [finding.severity for finding in working.run(600).findings] == ["info"]


def test_a_deleted_webhook_is_not_missed_while_no_pod_would_serve_it(working):
    guard(working, services={"ops/webhook": None})
    working.pod.crash()
    assert guard(working, exists=False) is None


@pytest.mark.parametrize("kind", ["Gadget", "Unstructured"])
def test_whether_another_framework_starts_without_a_deleted_kind_is_not_known(story, kind):
    story.pod.log(lines.SYNCED)
    if kind == "Unstructured":
        story.pod.queue(adds=1, success=1)
    story.run(300, step=50)
    subject = story.run(
        30, lambda: story.pod.log(lines.failed_list(lines.NOT_FOUND.replace("widgets", "gadgets"), kind))
    )
    assert (subject.restart, subject.restart_code) == ("unknown", "may-not-start")


def test_a_revoked_list_stays_a_warning_when_it_runs_into_the_refusal(working):
    working.lacks = [Lack(LIST_WIDGETS, False, working.now)]
    working.run(130, step=10)
    (incident,) = working.report.incidents
    working.denied.add("widgets")
    working.lacks = [Lack(LIST_WIDGETS, True, working.lacks[0].revoked_at)]
    working.pod.log(lines.failed_list(lines.DENIED.format("list")))
    subject = working.run(10, lambda: working.pod.queue(adds=1, success=1))
    assert (subject.status, working.report.incidents[0].id) == ("degraded", incident.id)
    working.denied, working.lacks = set(), []
    assert working.run(100, lambda: working.pod.queue(adds=1, success=1), step=20).status == "healthy"


@pytest.mark.parametrize(
    ("counted", "code", "told"),
    [
        ("helps", "stuck-container", "harms"),
        ("unknown", "no-evidence", "harms"),
        ("useless", "cause-remains", "useless"),
    ],
)
def test_a_pending_objection_to_a_restart_changes_no_verdict_that_is_against_one(counted, code, told):
    found = Finding(
        subject="prod", check="cache-stale", severity="critical", since=0, summary="", proof=(), pending=False
    )
    findings = [
        replace(found, restart=counted, restart_code=code),
        replace(found, check="cache-partial", pending=True, restart="harms", restart_code="each-start-harms"),
    ]
    assert verdict(findings)[0] == told


@pytest.mark.parametrize(
    ("severity", "warning", "told"),
    [
        ("critical", "writers-fighting", "helps"),
        ("critical", "forbidden", "useless"),
        ("critical", "restarting", "useless"),
        ("warning", "writers-fighting", "useless"),
    ],
)
def test_a_warning_that_no_restart_ends_keeps_nobody_from_ending_an_outage(severity, warning, told):
    found = Finding(subject="prod", check="objects-unattended", since=0, summary="", pending=False)
    findings = [
        replace(found, severity=severity, restart="helps", restart_code="stuck-container"),
        replace(found, check=warning, severity="warning", restart="useless", restart_code="cause-remains"),
    ]
    assert verdict(findings)[0] == told
