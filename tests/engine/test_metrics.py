import pytest

from probes.config import Profile
from probes.parse.metrics import fold, parse_page


def read(page):
    return fold(None, parse_page(page, Profile()), Profile(), 1, "proxy")


@pytest.mark.parametrize(
    "page",
    [
        b'workqueue_depth{name="q"} 2\nworkqueue_work_duration_seconds_count{name="q"} 5\n',
        b'workqueue_depth{name="q",priority="0"} 1\nworkqueue_depth{name="q",priority="-100"} 1\nworkqueue_adds_total{name="q"} 7',
        b'controller_workqueue_depth{name="q"} 2\r\ncontroller_workqueue_work_duration_seconds_count{name="q"} 5e0\r\n',
        b'kn_workqueue_depth{name="q"} 2 1800000000\nkn_workqueue_process_duration_seconds_count{name="q"} 5\n',
        b'\xff{broken\nworkqueue_depth{name="q"} 2\nworkqueue_depth{name="q"} NaN\nworkqueue_depth{name="q"} -\nworkqueue_adds_total{name="q"} 7\n',
    ],
)
def test_each_family_gives_depth_and_work(page):
    (queue,) = read(page).queues
    assert (queue.name, queue.depth, queue.successes) == ("q", 2, 5)


def test_a_page_of_no_known_family_is_no_witness():
    assert read(b"<html>go_goroutines 7</html>") is None


@pytest.mark.parametrize(("prefix", "requests"), [("rest_client", {}), ("own_client", {"ok": 4, "429": 2})])
def test_a_profile_says_what_its_request_metrics_are_called(prefix, requests):
    page = b"""workqueue_depth{name="q"} 0
own_client_requests_total{code="200",method="PUT"} 4
own_client_requests_total{code="429",method="GET"} 2
"""
    profile = Profile(client_metrics=prefix)
    assert fold(None, parse_page(page, profile), profile, 1, "proxy").requests == requests


@pytest.mark.parametrize(("other", "servers"), [("kubernetes.default.svc", 1), ("edge.example.test:6443", 2)])
def test_its_own_api_server_counts_once_under_both_its_names(other, servers):
    series = (f'rest_client_requests_total{{code="200",host="{host}"}} 1\n' for host in ("10.96.0.1:443", other))
    assert read("".join(series).encode()).api_servers == servers
