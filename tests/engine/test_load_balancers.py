"""A Service of type LoadBalancer waits for an address."""

import pytest
from msgspec.structs import replace

from lab.story import as_object, stamp
from probes.kube.objects import Service
from probes.sources.tracking.load_balancers import LoadBalancers
from tests.engine import lines
from tests.engine.conftest import counting
from tests.engine.test_objects import is_quiet
from tests.engine.test_thresholds import settled


class Balancer:
    """It has given one Service an address."""

    def __init__(self, owns=("services",)):
        self.story = story = settled("a/pool", metrics=False, owns=list(owns))
        self.services, self.known, evidence = LoadBalancers(story.now), {}, story.evidence

        def with_services():
            seen = evidence()
            return replace(seen, progress={**seen.progress, "services": self.services.tracker.progress(story.now)})

        story.evidence = with_services
        self.put("a/web", has_an_address=True)
        assert story.run(300, step=30).status == "healthy"

    def put(self, key, has_an_address=False, finalizers=(), **spec):
        namespace, name = key.split("/")
        before = self.known.get(key)
        created = before.metadata.creation_timestamp if before else stamp(self.story.now)
        metadata = {"namespace": namespace, "name": name, "creationTimestamp": created, "finalizers": finalizers}
        manifest = {
            "metadata": metadata | {"labels": {"app": name}},
            "spec": {"type": "LoadBalancer", **spec},
            "status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]} if has_an_address else {}},
        }
        self.known[key] = as_object(manifest, Service)
        self.services.note(before, self.known[key], self.story.now, 0)


@pytest.mark.parametrize(
    ("service", "status"),
    [
        ({}, "failing"),
        ({"has_an_address": True}, "healthy"),
        ({"type": "ClusterIP"}, "healthy"),
        ({"finalizers": ["service.kubernetes.io/load-balancer-cleanup"]}, "healthy"),
        ({"loadBalancerClass": "example.test/other"}, "healthy"),
    ],
)
def test_a_new_one_is_owed_an_address_whatever_its_namespace_and_labels(service, status):
    balancer = Balancer()
    balancer.put("b/shop")
    balancer.put("b/shop", **service)
    assert balancer.story.run(130).status == status
    assert counting(balancer.story.history[-1]) == ({"objects-unattended"} if status == "failing" else set())


def test_but_only_by_a_controller_that_owns_services():
    balancer = Balancer(owns=())
    balancer.put("b/shop")
    assert balancer.story.run(130).status == "healthy"


@pytest.mark.parametrize("at_first", [{"type": "ClusterIP"}, {"has_an_address": True}])
def test_an_old_one_waits_from_when_it_changed_its_type_or_lost_its_address(at_first):
    balancer = Balancer()
    balancer.put("b/shop", **at_first)
    balancer.story.run(600, step=30)
    balancer.put("b/shop")
    assert balancer.story.run(100).status == "unverified"
    assert balancer.story.run(30).status == "failing"
    balancer.put("b/shop", has_an_address=True)
    assert balancer.story.run(60).status == "healthy"


def test_one_that_already_waited_is_left_out_until_it_has_an_address():
    balancer = Balancer()
    balancer.put("b/shop")
    balancer.story.now += 10
    balancer.services = LoadBalancers(balancer.story.now)
    for service in balancer.known.values():
        balancer.services.note(None, service, balancer.story.now, 0)
    balancer.put("b/shop")
    assert balancer.story.run(600, step=30).status == "healthy"
    balancer.put("b/shop", has_an_address=True)
    assert balancer.services.tracker.progress(balancer.story.now).answered == 2


def test_a_tenant_that_asks_for_an_address_which_it_cannot_have_pages_nobody():
    balancer = Balancer()
    balancer.put("b/shop")
    balancer.story.now += 1
    balancer.story.pod.log(lines.zap("error", "IP allocation failed", error='["10.0.0.1"] is not allowed in config'))
    balancer.story.pod.log('{"level":"error","event":"failed to handle service","name":"b/shop"}')
    balancer.story.run(3600, step=30)
    assert is_quiet(balancer.story)
    assert [(each.namespace, each.kind) for each in balancer.story.report.outstanding] == [("b", "Service")]
