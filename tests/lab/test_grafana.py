"""Every query of the dashboard and of the burn-rate rules, on a real Prometheus that scrapes a real web process."""

import json
import re
import time
from itertools import count

import pytest
import yaml

from dashboard.models import History
from lab.chart import CHART, DEPLOY
from lab.servers import Prometheus
from lab.service import fetch
from lab.waiting import wait_for
from probes.model import LAG_BUCKETS, Histogram, Level, Sign, Vital
from tests.lab.site import running_site
from tests.service.conftest import controller

DASHBOARD = json.loads((CHART / "files/dashboard.json").read_text())
FIGURES = ("restarts", "oldest_waiting_seconds", "failing", "errors_per_minute", "queued", "memory_share")


def lagging(changes):
    """Each of its changes took over an hour."""
    figures = dict.fromkeys((*FIGURES, "reconciles_per_second"), 1.0)
    histogram = Histogram((0,) * len(LAG_BUCKETS) + (changes,), 4000 * changes)
    vital = Vital(level=Level.BAD, summary="It is slow.", at=1, figures=figures, histogram=histogram)
    return controller("slow", "failing", vitals=dict.fromkeys(Sign, vital))


def pass_an_hour():
    """In the process that stands in for a worker."""
    for name in ("slow", "web"):
        hour = {"cluster": "prod", "through": time.time(), "available": 3000, "failing": 600}
        History.objects.update_or_create(subject=f"prod/controller/ops/{name}", defaults=hour)


@pytest.fixture(scope="module")
def query(tmp_path_factory):
    folder, changes = tmp_path_factory.mktemp("grafana"), count(0, 1000)
    (group,) = yaml.safe_load((DEPLOY / "prometheus/burn-rates.yaml").read_text())["groups"]
    # So that a minute passes in 50 ms.
    (folder / "rules.yaml").write_text(yaml.safe_dump({"groups": [{**group, "interval": "50ms"}]}))
    with running_site(folder) as site:
        site.report(lagging(next(changes)), controller("web"))
        site.worker.submit(pass_an_hour).result()
        target = {"job_name": "kubevitals", "honor_labels": True, "static_configs": [{"targets": [site.url[7:]]}]}
        config = {"global": {"scrape_interval": "500ms"}, "scrape_configs": [target]}
        with Prometheus({**config, "rule_files": [str(folder / "rules.yaml")]}) as prometheus:

            def ask(expression, cluster="prod"):
                site.report(lagging(next(changes)), controller("web"))
                for name, value in {"$cluster": cluster, "$namespace": ".*", "$__rate_interval": "1m"}.items():
                    expression = expression.replace(name, value)
                answer = fetch(f"{prometheus.url}/api/v1/query", fields={"query": expression}).json()
                assert answer["status"] == "success", answer
                return answer["data"]["result"]

            yield ask


@pytest.mark.parametrize("panel", DASHBOARD["panels"], ids=lambda panel: panel["title"])
def test_a_panel_has_data_and_follows_the_chosen_cluster(query, panel):
    expression = panel["targets"][0]["expr"]
    found = wait_for(lambda: query(expression), "data")
    assert all(set(re.findall(r"{{(\w+)}}", str(panel["targets"]))) <= each["metric"].keys() for each in found)
    assert [each["value"][1] for each in query(expression, "another")] == ["0"] * (panel["type"] == "stat")


def test_the_counts_are_right(query):
    stats = [panel["targets"][0]["expr"] for panel in DASHBOARD["panels"] if panel["type"] == "stat"]
    assert [wait_for(lambda: query(each), "data")[0]["value"][1] for each in stats] == ["1", "0", "0", "1"]  # noqa: B023


def test_each_variable_has_choices(query):
    for variable in (each for each in DASHBOARD["templating"]["list"] if each["type"] == "query"):
        series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        assert wait_for(lambda: [each for each in query(series) if label in each["metric"]], label)  # noqa: B023


def test_each_burn_rate_fires_for_the_slow_controller_alone(query):
    firing = wait_for(lambda: len(found := query('ALERTS{alertstate="firing"}')) >= 4 and found, "the alerts")
    assert [each["metric"]["name"] for each in firing] == ["slow"] * 4
