"""Login, roles and tokens, on a running service."""

import json
import re
import sys
import time
from pathlib import Path

import pytest
import requests
from django.urls import URLResolver, get_resolver
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from dashboard.cli import processes
from lab.scenarios.extensions import WebhookOrphaned
from lab.service import Service, fetch, free_port
from lab.waiting import wait_for
from probes.text import iso
from tests.commands import kubevitals, run, short_config

PASSWORD = "correct horse"
SUBJECT = "lab/webhook/webhook-orphaned/guard.webhook-orphaned.example.test"


@pytest.fixture(scope="module")
def service(lab, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("access"), free_port()
    oidc = {"issuer": f"http://127.0.0.1:{port}", "client_id": "kubevitals", "client_secret": "client-secret"}
    oidc |= {"allowed_groups": ["dev"], "operator_groups": ["sre"], "allowed_domains": ["example.com"]}
    config = short_config(folder, web={"behind_proxy": True, "oidc": oidc})
    WebhookOrphaned(lab.api).strike()
    admin = {"KUBEVITALS_ADMIN_PASSWORD": PASSWORD}
    with Service(folder, "serve", f"--kubeconfig={lab.kubeconfig}", f"--config={config}", env=admin) as service:
        provider = start_provider(port, service)
        manage(service, "user", "add", "watcher", f"--password={PASSWORD}")
        service.token = manage(service, "token", "create", "robot", "--role=operator").strip()
        service.headers = {"Authorization": f"Bearer {service.token}"}
        wait_for(lambda: "webhook-orphaned:" in service.text("/healthz"), "the fault")
        yield service
        processes.stop(provider)


def start_provider(port, service):
    callback = f"{service.url}/accounts/oidc/sso/login/callback/"
    program = [sys.executable, "-m", "lab.programs.identity_provider"]
    provider = processes.spawn([*program, str(port), service.directory / "idp", callback])
    wait_for(lambda: fetch(f"http://127.0.0.1:{port}"), "the identity provider")
    return provider


def manage(service, *arguments):
    done = kubevitals(*arguments, f"--data-dir={service.directory}/data")
    assert done.returncode == 0, done.stderr
    return done.stdout


def submit(session, service, path, **fields):
    session.get(f"{service.url}/accounts/login/")
    return session.post(service.url + path, {**fields, "csrfmiddlewaretoken": session.cookies["kubevitals_csrf"]})


def logged_in(service, name):
    session = requests.Session()
    if name:
        assert submit(session, service, "/accounts/login/", login=name, password=PASSWORD).url == f"{service.url}/"
    return session


def routes(patterns=None, prefix="/"):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, prefix + str(entry.pattern))
        elif "accounts/" not in (route := prefix + str(entry.pattern)):
            yield (
                re.sub(r"<path:\w+>", SUBJECT, route.replace("docs/<path:name>", "docs/checks"))
                .replace("<name>", "lab")
                .replace("<int:key>", "0")
                .replace("<silence_id>", "0")
            )


def new_silence():
    return {
        "matcher": {"subject": "other"},
        "reason": "test",
        "author": "somebody else",
        "expires_at": iso(time.time() + 60),
    }


@pytest.mark.parametrize("name", [None, "watcher", "admin"])
def test_every_route(service, name):
    session, walked = logged_in(service, name), set(routes())
    session.headers["X-CSRFToken"] = session.cookies.get("kubevitals_csrf")
    assert len(walked) > 15
    for route in walked:
        read, write = (
            session.request(method, service.url + route, allow_redirects=False) for method in ("GET", "POST")
        )
        if name is None:
            assert read.status_code == 401 or read.headers["Location"].startswith("/accounts/login/"), route
            assert write.status_code in (302, 401, 403) and "orphaned" not in read.text + write.text, route
        else:
            assert read.status_code == 200 or (
                read.status_code in (302, 404, 405)
                and re.search(r"/0|incident_id|<key>|send-again|v1/$|availability/lab/webhook", route)
            ), route
            assert (write.status_code == 403) == (name == "watcher"), route


def test_probe_routes_are_open_to_any_host_and_name_subjects_only_to_those_who_may_see_them(service):
    for path, status in (("/healthz?verbose", 500), ("/livez", 200), ("/readyz", 200)):
        response = requests.get(service.url + path, headers={"Host": "10.0.0.7:8000", "Authorization": "Bearer wrong"})
        assert (response.status_code, "lab" in response.text) == (status, False)
    assert SUBJECT in logged_in(service, "watcher").get(f"{service.url}/healthz").text


def test_a_mistyped_cluster_is_corrected_only_for_those_who_may_see_the_names(service):
    stranger = requests.get(f"{service.url}/accounts/login/?cluster=zzzz")
    assert (stranger.status_code, "There is no cluster" in stranger.text) == (200, False)
    assert "choose from lab" in logged_in(service, "watcher").get(f"{service.url}/?cluster=zzzz").text


def test_a_silence_is_signed_by_who_made_it_and_refused_from_another_site(service):
    session, url = logged_in(service, "admin"), f"{service.url}/api/v1/silences"
    assert session.post(url, json=new_silence()).json()["author"] == "admin"
    assert session.post(url, json=new_silence(), headers={"Origin": "https://evil.example"}).status_code == 403
    proxied = {
        "Host": "vitals.example",
        "Origin": "https://vitals.example",
        "X-Forwarded-Proto": "https",
        **service.headers,
    }
    assert requests.post(url, json=new_silence(), headers=proxied).status_code == 201
    assert requests.get(f"{url}?limit=1", headers=proxied).json()["next"].startswith("https://vitals.example/")


@pytest.mark.parametrize("path", ["/ws/transitions?after=0", "/ws/dashboard"])
def test_a_websocket_checks_login_and_origin(service, path):
    url = f"ws://127.0.0.1:{service.port}{path}"
    with connect(url, additional_headers=service.headers, proxy=None) as socket:
        assert json.loads(socket.recv())
    for refused in ({}, {"additional_headers": service.headers, "origin": "https://evil.example"}):
        with pytest.raises(InvalidStatus):
            connect(url, proxy=None, **refused)


def test_a_websocket_with_a_bad_cursor_is_told_so(service):
    with connect(
        f"ws://127.0.0.1:{service.port}/ws/transitions?after=x", additional_headers=service.headers, proxy=None
    ) as socket:
        assert json.loads(socket.recv())["error"]["code"] == "bad-request"
        with pytest.raises(ConnectionClosed):
            socket.recv()


def test_a_revoked_token_stops_working_and_no_credential_is_kept_in_clear(service, lab):
    token = manage(service, "token", "create", "brief").strip()
    bearer, url = {"Authorization": f"Bearer {token}"}, f"{service.url}/api/v1/silences"
    assert [requests.request(method, url, headers=bearer).status_code for method in ("GET", "POST")] == [200, 403]
    stored = b"".join(path.read_bytes() for path in (service.log, *service.directory.glob("data/*.sqlite3*")))
    secrets = (token, PASSWORD, "client-secret", lab.api.headers["Authorization"].split()[1])
    assert not any(secret.encode() in stored for secret in secrets)
    assert (service.directory / "data/secret-key").stat().st_mode & 0o077 == 0
    manage(service, "token", "revoke", "brief")
    assert requests.get(url, headers=bearer).status_code == 401


def test_login_attempts_are_limited(service):
    manage(service, "user", "add", "target", f"--password={PASSWORD}")
    session = requests.Session()
    session.headers["X-Forwarded-For"] = "203.0.113.9"
    for _ in range(5):
        submit(session, service, "/accounts/login/", login="target", password="guess")
    session.headers["Host"] = f"127.0.0.1:0{service.port}"  # the same server by another name
    assert "Too many" in submit(session, service, "/accounts/login/", login="target", password=PASSWORD).text


@pytest.mark.parametrize(
    ("person", "statuses"),
    [
        ("admin.dev.other.test", [200, 403]),
        ("lead.sre.other.test", [200, 201]),
        ("staff.none.example.com", [200, 403]),
        ("staff.dev.example.com", [200, 403]),  # another account with the same address
        ("stranger.none.other.test", [401, 401]),
    ],
)
def test_oidc_admits_only_the_allowed_groups_and_domains(service, person, statuses):
    session, url = requests.Session(), f"{service.url}/api/v1/silences"
    session.cookies["person"] = person
    assert submit(session, service, "/accounts/oidc/sso/login/").status_code == (403 if "stranger" in person else 200)
    assert [session.get(url).status_code, session.post(url, json=new_silence()).status_code] == statuses


def test_logging_in_from_a_second_tab_leads_to_the_page_that_was_asked_for(service):
    session, url = requests.Session(), f"{service.url}/accounts/login/"
    form = {"login": "admin", "password": PASSWORD, "next": "/history"}
    form["csrfmiddlewaretoken"] = re.search(r'csrfmiddlewaretoken" value="(\w+)', session.get(url).text)[1]
    assert [session.post(url, form).url for _ in range(2)] == [f"{service.url}/history"] * 2
    outdated = session.post(f"{service.url}/alerts", form)
    assert (outdated.status_code, "This form is out of date" in outdated.text) == (403, True)


def test_changing_a_password_keeps_the_role_and_names_the_database(service):
    manage(service, "user", "add", "ada", "--role=operator", f"--password={PASSWORD}!")
    said = manage(service, "user", "add", "ada", f"--password={PASSWORD}")
    assert said == f"ada may log in as an operator. Stored in {service.directory}/data/kubevitals.sqlite3.\n"
    assert logged_in(service, "ada").post(f"{service.url}/api/v1/silences", json=new_silence()).status_code == 201


def test_a_provider_that_is_away_or_refuses_our_secret_is_named(lab, tmp_path):
    port = free_port()
    oidc = {"issuer": f"http://127.0.0.1:{port}", "client_id": "kubevitals", "client_secret": "mistyped"}
    config = short_config(tmp_path, web={"oidc": {**oidc, "allowed_groups": ["dev"]}})
    flags, no_redis = (f"--kubeconfig={lab.kubeconfig}", f"--config={config}"), {"REDIS_URL": f"unix://{tmp_path}/none"}
    with Service(tmp_path, "web", *flags, env=no_redis) as web:
        session = requests.Session()
        session.cookies["person"] = "ada.dev.other.test"
        away = submit(session, web, "/accounts/oidc/sso/login/")
        provider = start_provider(port, web)
        refused = submit(session, web, "/accounts/oidc/sso/login/")
        processes.stop(provider)
    assert (away.status_code, "cannot be reached" in away.text) == (502, True)
    assert (refused.status_code, "client ID or secret" in refused.text) == (401, True)
    assert "invalid_client" in web.log.read_text() and "Traceback" not in web.log.read_text()


def test_the_example_in_the_api_docs_is_accepted(service):
    description = json.loads(service.text("/api/v1/openapi.json"))
    example = description["components"]["schemas"]["NewSilence"]["examples"][0]
    assert requests.post(f"{service.url}/api/v1/silences", json=example, headers=service.headers).status_code == 201
    assert description["components"]["securitySchemes"]


def test_schemathesis_finds_no_server_error_and_no_mismatch(service, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    flags = [
        f"--checks={checks}",
        "--max-examples=25",
        "--seed=1",
        "--phases=coverage,fuzzing",
        f"--header=Authorization: Bearer {service.token}",
    ]
    done = run(
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{service.url}/api/v1/openapi.json",
        *flags,
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stdout
    assert "Traceback" not in service.log.read_text()


@pytest.mark.parametrize(
    ("query", "status"),
    [("cluster=lab", 500), ("cluster=prod", 404), ("namespace=nobody", 404), ("ns=webhook-orphaned", 400)],
)
def test_healthz_takes_a_scope_from_its_query(service, query, status):
    assert service.status(f"/healthz?{query}") == status


def test_user_add_leaves_an_oidc_account_alone(service):
    session = requests.Session()
    session.cookies["person"] = "grace.dev.other.test"
    submit(session, service, "/accounts/oidc/sso/login/")
    done = kubevitals("user", "add", "grace", f"--password={PASSWORD}", f"--data-dir={service.directory}/data")
    assert (done.returncode, "logs in through the identity provider" in done.stderr) == (2, True)


def test_a_running_site_follows_its_admins_password_and_its_file(lab, tmp_path, browser):
    assert not kubevitals(
        "migrate", f"--data-dir={tmp_path}/data", env={"KUBEVITALS_ADMIN_PASSWORD": "the one before"}
    ).returncode
    environment = {"REDIS_URL": f"unix://{tmp_path}/none", "KUBEVITALS_ADMIN_PASSWORD": PASSWORD}
    flags = (f"--kubeconfig={lab.kubeconfig}", f"--config={short_config(tmp_path)}")
    with Service(tmp_path, "web", *flags, env=environment) as web:
        with connect(f"ws://127.0.0.1:{web.port}/ws/dashboard", proxy=None) as socket:
            short_config(tmp_path, web={"require_login": True})
            with pytest.raises(ConnectionClosed, match="4401"):
                for _ in range(15):
                    socket.recv()
        assert web.status("/api/v1/subjects") == 401
        assert (
            "not correct"
            in submit(requests.Session(), web, "/accounts/login/", login="admin", password="the one before").text
        )
        assert logged_in(web, "admin").get(f"{web.url}/api/v1/subjects").ok

        port = free_port()
        oidc = {"issuer": f"http://127.0.0.1:{port}", "client_id": "kubevitals", "client_secret": "client-secret"}
        short_config(tmp_path, web={"oidc": {**oidc, "operator_groups": ["sre"], "session_lifetime": "4s"}})
        provider = start_provider(port, web)
        try:
            wait_for(lambda: 'id="sso"' in web.text("/accounts/login/"), "the reload")
            an_open_tab_lasts_while_its_owner_is_in_the_group(browser, web)
        finally:
            processes.stop(provider)
    assert "Traceback" not in web.log.read_text()


def an_open_tab_lasts_while_its_owner_is_in_the_group(browser, web):
    def shows(script):
        return browser.execute_script(f"return {script}")

    browser.get(f"{web.url}/history")
    browser.add_cookie({"name": "person", "value": "ada.sre.other.test"})
    browser.find_element("id", "sso").click()
    wait_for(lambda: shows("location.pathname == '/history' && (window.isFirstLoad = true)"), "the login")
    wait_for(lambda: shows("location.pathname == '/history' && !window.isFirstLoad"), "the session to be renewed")
    browser.add_cookie({"name": "moved-to", "value": "none"})
    wait_for(lambda: shows("document.body?.innerText.includes('none of the allowed groups')"), "the refusal")
