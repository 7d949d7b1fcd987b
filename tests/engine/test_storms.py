"""One cause is one incident, whatever it hits, and unrelated faults stay apart."""

import pytest
from msgspec.structs import replace

from lab import manifests, pki
from lab.story import Story, as_object
from probes.evidence import Backend
from probes.kube.extensions import WebhookConfiguration
from tests.engine import lines

AUTHORITY = pki.issue("lab")


class Crowd(Story):
    """Several operators in one cluster. `nodes` says where each runs."""

    def __init__(self, *nodes):
        super().__init__()
        self.members = {Story(name=f"operator-{n}"): node for n, node in enumerate(nodes)}
        for member in self.members:
            member.pod.name = member.name
            member.elect(member.pod)
            member.pod.log(lines.SYNCED)
            member.pod.queue(adds=1, success=1)
        self.run(300)

    def evidence(self):
        controllers = []
        for member, node in self.members.items():
            member.now = self.now
            (seen,) = member.evidence().controllers
            for each in seen.pods:
                each.pod.spec.node_name = node
            controllers.append(seen)
        return replace(super().evidence(), controllers=tuple(controllers))

    def roots(self):
        return sorted((incident.root.check, len(incident.subjects)) for incident in self.report.incidents)


def fall_silent(*members):
    for member in members:
        member.renewing = member.pod.log_readable = False
        member.pod.counters.clear()
        member.pod.metrics = None


def test_a_node_that_falls_silent_is_one_incident_that_names_it():
    crowd = Crowd(*["rack-7"] * 5, "rack-8")
    fall_silent(*list(crowd.members)[:5])
    crowd.run(60)
    (incident,) = crowd.report.incidents
    assert (incident.root.check, len(incident.subjects), incident.restart) == ("node-lost", 5, "useless")
    assert "rack-7" in incident.root.summary


@pytest.mark.parametrize("nodes", [["rack-7"] * 4, ["rack-1", "rack-2", "rack-3", "rack-4"]])
def test_a_node_is_not_blamed_while_a_pod_on_it_answers_or_for_one_controller(nodes):
    crowd = Crowd(*nodes)
    fall_silent(*list(crowd.members)[:3])
    crowd.run(60)
    assert crowd.roots() == [("leader-missing", 1)] * 3


def test_a_controller_that_stays_down_after_its_node_is_back_gets_an_incident_of_its_own():
    crowd = Crowd(*["rack-7"] * 4)
    fall_silent(*crowd.members)
    crowd.run(60)
    (shared,) = crowd.report.incidents
    *mended, slow, broken = crowd.members
    for member in crowd.members:
        member.pod.log_readable, member.renewing = True, member in mended
    crowd.run(30)
    assert [incident.id for incident in crowd.report.incidents] == [shared.id]
    slow.renewing = True
    crowd.run(200)
    (own,) = crowd.report.incidents
    assert own.id != shared.id and own.subjects == (f"prod/controller/ops/{broken.name}",)


@pytest.mark.parametrize(
    ("groups", "expected"),
    [(["a.test"] * 4, [("kind-missing", 4)]), (["a.test", "b.test"] * 2, [("kind-missing", 2)] * 2)],
)
def test_the_missing_kinds_of_one_api_group_are_one_incident(groups, expected):
    crowd = Crowd(*["rack-7"] * 4)

    def complain():
        for n, (member, group) in enumerate(zip(crowd.members, groups, strict=True)):
            member.pod.log(lines.failed_list(f'no matches for kind "Kind{n}" in version "{group}/v1"'))

    crowd.run(90, complain)
    assert crowd.roots() == expected


@pytest.mark.parametrize(
    ("services", "namespaces", "incidents"),
    [(["one"] * 6, ["policy"], 1), (["one", "two"] * 3, ["policy"], 2), (["one", "two"] * 3, [], 1)],
)
def test_webhooks_share_an_incident_by_their_service_or_its_deleted_namespace(story, services, namespaces, incidents):
    guards = []
    for n, service in enumerate(services):
        client = manifests.client_config("policy", AUTHORITY)
        client["service"]["name"] = service
        guards.append(as_object(manifests.admission_webhook(f"team-{n}", client), WebhookConfiguration))
    story.more = {
        "webhook_configurations": tuple(guards),
        "services": {f"policy/{service}": None for service in services},
        "backends": {guard.webhooks[0].client_config.key: Backend(ready_endpoints=0) for guard in guards},
        "namespaces": {name: {} for name in ("ops", *namespaces)},
    }
    story.run(200)
    assert [len(incident.subjects) for incident in story.report.incidents] == [6 // incidents] * incidents
