"""The same kubeconfig must make the same user of kubectl and of kubevitals, by the same way."""

import json
import os
from base64 import urlsafe_b64encode
from urllib.parse import parse_qs

import pytest
import yaml

from lab import manifests as m
from lab.receiver import Receiver
from lab.tools import program
from probes.config import Config
from probes.errors import UsageError
from probes.kube.credentials import load_credentials
from probes.kube.proxies import proxy_for
from probes.kube.targets import choose_targets
from tests.clients import with_client
from tests.commands import run
from tests.proxy import Proxy

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}


@pytest.fixture(autouse=True)
def no_proxy_of_the_machine(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def write(lab, folder, user=None, **cluster):
    config = json.loads(lab.kubeconfig.read_text())
    config["clusters"][0]["cluster"] |= cluster
    config["users"][0]["user"] = user or config["users"][0]["user"]
    (folder / "kubeconfig").write_text(json.dumps(config))
    return folder / "kubeconfig"


def by_kubectl(path):
    done = run(
        program("kubectl"),
        f"--kubeconfig={path}",
        "create",
        "--raw",
        REVIEWS,
        "-f",
        "-",
        stdin=json.dumps(REVIEW).encode(),
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["status"]["userInfo"]


def by_kubevitals(path):
    return with_client(path, lambda client: client.post(REVIEWS, REVIEW, dict))["status"]["userInfo"]


@pytest.mark.parametrize(
    ("user", "name"),
    [
        ({"as": "ada", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"x.io/y": ["1", "2"]}}, "ada"),
        ({"tokenFile": "token"}, "system:serviceaccount:default:reader"),
        ({"exec": {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "false"}}, "admin"),
    ],
    ids=["impersonation", "token-file", "token-and-plugin"],
)
def test_the_user(lab, tmp_path, user, name):
    lab.api.apply(*m.account("reader", "default"))
    (tmp_path / "token").write_text(lab.api.token("default", "reader") + "\n")
    path = write(lab, tmp_path, lab.api.config["users"][0]["user"] | user)
    assert by_kubevitals(path) == by_kubectl(path)
    assert by_kubectl(path)["username"] == name


@pytest.mark.parametrize("ask", [by_kubectl, by_kubevitals])
@pytest.mark.parametrize(
    ("proxy_url", "variables", "is_far"),
    [
        ("socks5://{}", {}, True),
        ("http://{}", {"NO_PROXY": "cluster.test"}, True),
        ("", {"HTTPS_PROXY": "{}"}, True),
        ("", {"https_proxy": "socks5://{}"}, True),
        ("", {"HTTPS_PROXY": "http://{}"}, False),
    ],
)
def test_the_way(lab, tmp_path, monkeypatch, ask, proxy_url, variables, is_far):
    with Proxy((lab.host, 6443)) as proxy:
        for name, value in variables.items():
            monkeypatch.setenv(name, value.format(proxy.address))
        far = {"server": "https://cluster.test:6443", "tls-server-name": lab.host} if is_far else {}
        assert ask(write(lab, tmp_path, **far, **{"proxy-url": proxy_url.format(proxy.address)}))["username"] == "admin"
        proxy.shutdown()
    assert proxy.asked == ({"cluster.test"} if is_far else set())


@pytest.mark.parametrize(("server", "is_spared"), [("a.corp.test", True), ("10.1.2.3", True), ("a.other.test", False)])
def test_no_proxy_spares_domains_and_networks(monkeypatch, server, is_spared):
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:9")
    monkeypatch.setenv("NO_PROXY", ".corp.test,10.0.0.0/8")
    assert (proxy_for(f"https://{server}:6443", None) is None) == is_spared


class Provider(Receiver):
    """Each of its refresh tokens works once."""

    def __init__(self, id_token):
        super().__init__()
        self.id_token, self.refreshes, self.headers = id_token, 0, {"Content-Type": "application/json"}

    def judge(self, path, body):
        if body and parse_qs(body.decode())["refresh_token"] != [f"refresh-{self.refreshes}"]:
            return 400
        self.refreshes += bool(body)
        issued = {"access_token": "unused", "id_token": self.id_token, "refresh_token": f"refresh-{self.refreshes}"}
        self.reply = json.dumps(issued if body else {"token_endpoint": self.url}).encode()
        return 200


def expire(path):
    config, claims = yaml.safe_load(path.read_text()), urlsafe_b64encode(b'{"exp": 1}').decode().rstrip("=")
    config["users"][0]["user"]["auth-provider"]["config"]["id-token"] = f"e30.{claims}.x"
    path.write_text(json.dumps(config))


def test_kubectl_and_kubevitals_take_turns_with_one_oidc_refresh_token(lab, tmp_path):
    lab.api.apply(*m.account("person", "default"))
    with Provider(lab.api.token("default", "person")) as provider:
        settings = {"client-id": "cli", "idp-issuer-url": provider.url, "refresh-token": "refresh-0"}
        path = write(lab, tmp_path, {"auth-provider": {"name": "oidc", "config": settings}})
        for ask in (by_kubevitals, by_kubectl, by_kubevitals):
            expire(path)
            assert ask(path)["username"].endswith(":person")
        assert by_kubevitals(path) == by_kubectl(path)
        assert provider.refreshes == 3
        provider.refreshes += 1
        expire(path)
        with pytest.raises(UsageError, match=r"refuses the refresh token .400.; log in again"):
            load_credentials(choose_targets(Config(), path)[0])
