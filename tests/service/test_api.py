import time

import pytest
from pydantic import TypeAdapter

from dashboard.store import feed
from dashboard.web.api import schemas
from probes import wire
from probes.text import iso
from tests.service.conftest import controller


@pytest.fixture(autouse=True)
def fleet(report):
    report(controller("a", "failing"), controller("b", "failing", labels={"team": "shop"}), controller("c"))
    report(controller("d", "degraded", cluster="edge", namespace="batch"), cluster="edge")


@pytest.mark.parametrize(
    ("collection", "shape", "total"),
    [
        ("clusters", schemas.Cluster, 2),
        ("subjects", wire.Subject, 6),
        ("incidents", schemas.Incident, 3),
        ("transitions", feed.Transition, 6),
    ],
)
def test_paging_gives_each_item_once_in_the_promised_shape(client, collection, shape, total):
    page, items = {"next": f"/api/v1/{collection}?limit=1"}, []
    while page["next"]:
        page = client.get(page["next"]).json()
        items += page["items"]
    assert items == client.get(f"/api/v1/{collection}").json()["items"]
    assert len(TypeAdapter(list[shape]).validate_python(items)) == total


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("status=failing&status=degraded", "dab"),
        ("cluster=prod&kind=controller", "abc"),
        ("namespace=batch&_=1700000000", "d"),
        ("label=team=shop", "b"),
        ("prefix=prod/controller/ops/c", "c"),
        ("check=mapper-stale&restart=useless&cluster=edge", "d"),
    ],
)
def test_subject_filters(client, query, names):
    assert "".join(item["name"] for item in client.get(f"/api/v1/subjects?{query}").json()["items"]) == names


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("get", "subjects?status=broken", 400),
        ("get", "subjects?stauts=failing", 400),
        ("get", "subjects?check=cache-not-sync", 400),
        ("get", "incidents?clutser=prod", 400),
        ("get", "transitions?after=x", 400),
        ("get", "subjects/prod/crd/x", 404),
        ("get", "nothing", 404),
        ("put", "subjects", 405),
    ],
)
def test_errors_have_one_shape(client, method, path, status):
    response = getattr(client, method)(f"/api/v1/{path}")
    assert (response.status_code, set(response.json()["error"])) == (status, {"code", "message"})


def test_a_silence_is_made_listed_and_ended(client):
    new = {
        "matcher": {"check": "forbidden"},
        "reason": "upgrade",
        "author": "on call",
        "expires_at": iso(time.time() + 60),
    }
    made = client.post("/api/v1/silences", new, "application/json").json()
    assert client.get("/api/v1/silences").json()["items"] == [made]
    assert client.delete(f"/api/v1/silences/{made['id']}").status_code == 204
    assert client.get("/api/v1/silences").json()["items"] == []
    for mistake, word in (
        ({"matcher": {}}, "give a subject"),
        ({"expires_at": iso(1)}, "future"),
        ({"expires_at": "2h"}, "expected a time"),
        ({"reason": " "}, "reason"),
    ):
        assert (
            word in client.post("/api/v1/silences", {**new, **mistake}, "application/json").json()["error"]["message"]
        )


@pytest.mark.parametrize("headers", [{"Host": "evil.example"}, {"Origin": "https://evil.example"}, {"Origin": "null"}])
def test_with_no_login_only_loopback_hosts_and_origins_are_accepted(client, headers):
    assert client.get("/api/v1/subjects", headers=headers).status_code == 403


@pytest.mark.parametrize("route", ["/api/v1/incidents?q=", "/history?q=", "/api/v1/transitions?subject="])
def test_an_address_past_the_limit_is_refused(report, client, route):
    assert client.get(route + "%" * 4000).status_code == 200
    refused = client.get(route + "x" * 55_000)
    assert (refused.status_code, "limit of 4,096" in refused.text) == (400, True)


@pytest.mark.parametrize("route", ["/", "/history", "/api/v1/subjects", "/api/v1/incidents", "/api/v1/transitions"])
def test_a_filter_on_a_cluster_that_does_not_exist_says_so(report, client, route):
    report(controller("web"))
    refused = client.get(route, {"cluster": "prd"})
    assert (refused.status_code, "no cluster prd; did you mean prod?" in refused.text) == (404, True)
