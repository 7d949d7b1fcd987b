import json
import logging
import random
import string

import msgspec
import pytest

from probes.config.profile import LogRule
from probes.kube.client import Answer
from probes.kube.extensions import ClientConfig
from probes.kube.objects import Container
from probes.parse.logs.digest import LogReader
from probes.redaction import RedactingFormatter, redact
from probes.text import clean
from tests.engine import lines

RANDOM = "aB3dE9fG1hJ5kL7mN0pQ2rS4"
# Each has « and » around what must go.
SECRETS = [
    *("password: «x»", "secret_key=«x»", "private_key=«x»", "DB_PASS=«x»", "PGPASSWORD=«x» psql", "api_key: «x» and"),
    *("token: «hunter»", "secret=«hunter2»", "client_secret=«my-own-words»", "STRIPE_KEY=«x»", "pwd = «x»"),
    *("clientSecret: «hunter» was refused", "error:password:«x»"),
    "login with password: «hunter» failed",
    "AccountName=a;AccountKey=«x/y+z==»;EndpointSuffix=core.windows.net",
    "GET https://a.example/c?sv=1&sig=«x%2F»&se=2",
    "GET https://a.example/c?key=«x»&X-Amz-Signature=«0af3»",
    "password=«a&b,c;d'e» user=me",
    'password="«two words»" user=me',
    '{"password": "«a \\" b»", "user": "me"}',
    '{"msg":"got {\\"apiKey\\":\\"«x y»\\"}"}',
    "{'token': b'«x»'}",
    "{User:me Password:«x»}",
    "map[X-Api-Key:[«x»] Accept:[json]]",
    '{"name":"DB_PASSWORD","value":"«x»"}',
    "EnvVar{Name:API_TOKEN,Value:«x»,ValueFrom:nil}",
    '{"kind":"Secret","data":{«"a":"eA=="»}}',
    "run --password «x» --token «a1» --verbose",
    *("curl -s -u me:«pw» https://host", "Command '['mysqldump', '-uroot', '-p«pw»']' failed"),
    "CREATE ROLE me PASSWORD '«x y»'",
    *("user:«pw»@tcp(db)/app", "me:«p@ss»@db.example:5432/app", "https://«TOKEN»@host", "redis://«:p/w»@host"),
    "postgres://«me:p@ss»@db/app",
    *("Authorization: Bearer «x»", "sent bearer «abc123def»", "sent Basic «bWU6cHc=»", "Cookie: «a=b; c=d»"),
    *("token «ghp_" + "a" * 36 + "»", "«xoxb-" + "1234567890-abcdefghij»", "id «AKIA" + "ABCDEFGHIJKLMNOP»"),
    f"refused «unheard_of_{RANDOM}» twice",
    "«eyJhbGciOiJSUzI1.e30.c2ln»",
    "Post https://hooks.slack.com/services/«T0/B0/x»: 404",
    "Post https://discord.com/api/webhooks/«1/x»: 404",
    "-----BEGIN EC PRIVATE KEY-----«\nabc\ndef\n»-----END EC PRIVATE KEY-----",
]
READABLE = [
    *("sealed-secret=team-c/s1", "SealedSecret=s1", 'secret="webhook-tls"', "secretName=db", "key=team/app code=404"),
    *('secret "x" not found', 'secrets "db-password" is forbidden', '"Secret":{"name":"db","namespace":"team"}'),
    *("automountServiceAccountToken: false", "tokens=5 bypass=yes", "--token-file=/var/run/token", "basic auth failed"),
    'failed to get secret: Secret "x" not found',
    "failed to refresh token: oauth2: cannot fetch token: 401 Unauthorized",
    "failed to get credentials: connection refused",
    "invalid bearer token, token: expired",
    "password authentication failed for user me",
    "open /var/run/secrets/kubernetes.io/serviceaccount/token: permission denied",
    "couldn't find key password in Secret team/db-password: retrying",
    'User "system:serviceaccount:auth:sealed-secret" cannot list resource "secrets"',
    'User "oidc:alice@example.com" cannot get',
    "ssh://git@github.com/a/b at main@sha1:0123456789abcdef0123456789abcdef01234567",
    "oci://ghcr.io/a/push-secret:v1@sha256:" + "0a" * 32,
    'Get "https://auth:8443/apis/a.example/v1/namespaces/b/widgets/c-7d9f8b6c5-x2k4p?limit=500"',
    "runtime.go:221\\n\\tk8s.io/client-go@v0.36.2/tools/cache/reflector.go:343",
    "holder pod-7d9f8b6c5-x2k4p_0f6c1a2b-3c4d-4e5f-8a9b-0c1d2e3f4a5b",
    "no matches for VPCIPv6CIDRBlockAssociation, V1alpha1EC2NodeClass or IBMVPCMachineTemplate",
]


@pytest.mark.parametrize("marked", SECRETS)
def test_a_secret_goes_and_the_rest_stays(marked):
    pieces = marked.replace("»", "«").split("«")
    expected = "[redacted]".join(pieces[::2])
    assert (redact("".join(pieces)), redact(expected)) == (expected, expected)


@pytest.mark.parametrize("text", READABLE)
def test_names_and_errors_stay_readable(text):
    assert redact(text) == text


def test_nearly_every_random_token_is_known_by_its_looks():
    choose = random.Random(0).choices
    tokens = ["".join(choose(string.ascii_letters + string.digits, k=32)) for _ in range(1000)]
    assert sum(redact(token) == token for token in tokens) <= 10


@pytest.mark.parametrize("secret", ["https://me:hunter2@db", "me:hunter2@tcp(db)", f"hunter2{RANDOM}"])
def test_no_cut_shows_a_part_of_a_secret(secret):
    for before in range(0, 800, 3):
        assert "hun" not in clean(f"{'. ' * (before // 2)}{secret} and more", 100)
        assert "hun" not in clean(f"password={'x' * before} {secret} and more", 100)
    assert "hun" not in str(Answer(500, {}, f"{'.' * 85} {secret}".encode()).error())


@pytest.mark.parametrize(
    "line",
    [
        json.dumps({"level": "error", "msg": "failed", "db": {"password": 'two "hunter2" words'}}),
        json.dumps({"level": "error", "msg": "failed", "controller": "token=hunter2", "name": "a:hunter2@db:1"}),
        'level=error msg="failed" password="a\\"hunter2"',
        "ERROR failed \x1b[31mpassword\x1b[0m=hunter2",
        "panic: failed with DB_PASS=hunter2",
        "ERROR failed to sync caches for a db whose name is as long as this one: https://me:hunter2@db",
        lines.failed_list('Get "https://me:hunter2@10.0.0.1/api/v1/pods": connection refused'),
    ],
)
def test_no_part_of_a_logs_digest_holds_a_secret(line):
    reader = LogReader({"custom-any": LogRule(pattern="(?i)failed")})
    reader.feed(line, 0)
    digest = msgspec.json.encode(reader.digest(0)).decode()
    assert "[redacted]" in digest and "hunter2" not in digest


def test_of_a_containers_arguments_only_ports_are_kept():
    args = ["--password", "hunter2", "--metrics-auth=x", "--metrics-addr", "me:x@host:8080", "--secure-port=10259"]
    kept = Container("manager", args=args).args
    assert kept == Container("manager", args=kept).args == ["--metrics-addr=8080", "--secure-port=10259"]


def test_the_path_of_a_webhooks_url_is_not_kept():
    assert ClientConfig(url="https://hooks.example:8443/hunter2").url == "https://hooks.example:8443"


def test_a_traceback_in_our_own_log_is_redacted():
    error = ValueError("postgres://me:hunter2@db")
    record = logging.makeLogRecord({"msg": "token=%s", "args": ("a1",), "exc_info": (ValueError, error, None)})
    assert RedactingFormatter().format(record) == "token=[redacted]\nValueError: postgres://[redacted]@db"
