from operator import attrgetter

import pytest
import yaml

from dashboard import reloading
from dashboard.config import ServiceConfig, Web, load_config
from dashboard.reloading import Reloader

OIDC = {"issuer": "http://127.0.0.1:1", "client_id": "a", "client_secret": "b", "allowed_groups": ["dev"]}
WEB = {"url": "https://vitals.test", "banner": "Staging", "require_login": True, "behind_proxy": True, "oidc": OIDC}


@pytest.fixture
def reload(settings, tmp_path, monkeypatch):
    path, kubeconfig = tmp_path / "config", tmp_path / "kubeconfig"
    kubeconfig.write_text("current-context: a\ncontexts: [{name: a}]")
    settings.CONFIG, settings.LOGIN_REQUIRED = ServiceConfig(), False
    monkeypatch.setattr(Reloader, "awaiting_restart", ())
    monkeypatch.setattr(Reloader, "refusal", "")
    reloader = Reloader(path, {"kubeconfig": kubeconfig}, [])

    def reload(**config):
        path.write_text(yaml.safe_dump(config))
        for _ in range(2):
            reloader.look(lambda _: True)
        return ServiceConfig.model_validate(config)

    return reload


@pytest.mark.parametrize("key", ["interval", "retention", *(f"web.{name}" for name in Web.model_fields)])
def test_a_change_is_in_force_or_is_named_as_waiting(reload, settings, key):
    section, _, name = key.partition(".")
    written = reload(**{section: {name: WEB[name]} if name else "1h"})
    is_in_force = attrgetter(key)(settings.CONFIG) == attrgetter(key)(written)
    assert Reloader.awaiting_restart == (() if is_in_force else (key,))


def test_pages_and_metrics_tell_of_a_change_that_waits_until_it_is_taken_back(reload, report, client):
    report()
    reload(interval="1s", web={"url": WEB["url"]})
    assert "changes: interval, web.url." in client.get("/").text
    assert "kubevitals_config_awaits_restart 1" in client.get("/metrics").text
    reload()
    assert "Restart kubevitals" not in client.get("/").text
    assert "kubevitals_config_awaits_restart 0" in client.get("/metrics").text


@pytest.mark.parametrize("name", ["require_login", "behind_proxy", "oidc"])
def test_whatever_asks_for_a_login_closes_the_site_at_once(reload, report, client, name):
    reload(web={name: WEB[name]})
    assert client.get("/api/v1/subjects").status_code == 401
    reload()
    assert client.get("/api/v1/subjects").status_code == 200


@pytest.mark.parametrize("start", [{"BOUND_TO_LOOPBACK": False}, {"CONFIG": ServiceConfig(web=Web(behind_proxy=True))}])
def test_no_reload_opens_a_site_that_others_can_reach(reload, report, client, settings, start):
    for name, value in {**start, "LOGIN_REQUIRED": True}.items():
        setattr(settings, name, value)
    reload(retention="1d")
    assert client.get("/api/v1/subjects").status_code == 401


def test_a_client_secret_that_cannot_be_read_is_refused(reload):
    reload(web={"oidc": {**OIDC, "client_secret": {"env": "NO_SUCH_SECRET"}}})
    assert "NO_SUCH_SECRET is not set" in Reloader.refusal


def test_the_api_docs_follow_the_banner(reload, report, client):
    reload(web={"banner": "Staging"})
    assert client.get("/api/v1/openapi.json").json()["info"]["description"].startswith("Staging\n")


def test_files_are_parsed_again_only_when_one_of_them_has_changed(reload, tmp_path, monkeypatch):
    own, loads = tmp_path / "own", []
    own.write_text("contexts: [{name: b}]")
    reload(clusters=[{"name": "edge", "kubeconfig": str(own)}])
    monkeypatch.setattr(reloading, "load_config", lambda path: loads.append(path) or load_config(path))
    reload(clusters=[{"name": "edge", "kubeconfig": str(own)}])
    assert not loads
    own.write_text("contexts: []")
    reload(clusters=[{"name": "edge", "kubeconfig": str(own)}])
    assert "has no contexts" in Reloader.refusal
