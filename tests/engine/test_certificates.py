"""Our verifier against Go's own, on generated chains."""

import ipaddress
import json
import random
import subprocess
import time
from base64 import b64encode
from collections import Counter
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID as Purpose

from lab import builds, pki
from probes.parse import certificates

HOST = "webhook.ops.svc"
KEYS = [
    *(ec.generate_private_key(ec.SECP256R1()) for _ in range(4)),
    rsa.generate_private_key(65537, 2048),
    ed25519.Ed25519PrivateKey.generate(),
]


class Generator:
    """Mostly sound chains; each choice is now and then an odd one."""

    def __init__(self, seed):
        self.dice = random.Random(seed)

    def mostly(self, usual, *odd):
        return self.dice.choice(odd) if self.dice.random() < 0.1 else usual

    def extensions(self, is_leaf, key, signer):
        authority = x509.BasicConstraints(not is_leaf, None)
        limited = [x509.BasicConstraints(True, length) for length in (0, 1)]
        yield self.mostly(authority, None, x509.BasicConstraints(is_leaf, None), *limited)
        usages = [x509.KeyUsage(True, *[False] * 4, signs, *[False] * 3) for signs in (True, False)]
        yield self.mostly(None, *usages)
        purposes = ([Purpose.SERVER_AUTH], [Purpose.CLIENT_AUTH], [Purpose.ANY_EXTENDED_KEY_USAGE])
        yield self.mostly(None, *map(x509.ExtendedKeyUsage, purposes))
        yield self.dice.choice([None, x509.SubjectKeyIdentifier.from_public_key(key.public_key())])
        named = self.mostly(signer, *KEYS).public_key()
        yield self.dice.choice([None, x509.AuthorityKeyIdentifier.from_issuer_public_key(named)])
        yield self.mostly(None, None, x509.UnrecognizedExtension(x509.ObjectIdentifier("1.2.3.4"), b"\x05\x00"))
        hosts = ("*.ops.svc", "*.svc", "WEBHOOK.ops.svc", "other.ops.svc", "web*.ops.svc")
        names = [[x509.DNSName(host)] for host in hosts] + [[x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]]
        yield self.mostly(
            self.dice.choice([x509.SubjectAlternativeName([x509.DNSName(HOST)])] * 2 + [None] * (not is_leaf)),
            None,
            *map(x509.SubjectAlternativeName, names),
        )
        trees = [[x509.DNSName(tree)] for tree in ("svc", ".ops.svc", "ps.svc", "example.test")]
        limits = [x509.NameConstraints(*pair) for tree in trees for pair in ((tree, None), (None, tree))]
        yield None if is_leaf else self.mostly(None, *limits)

    def certificate(self, subject, key, issuer, signer, is_leaf):
        start, end = self.mostly((-1, 1), (-2, -1), (1, 2))
        builder = x509.CertificateBuilder(issuer, subject, key.public_key(), self.dice.randrange(1, 1 << 60))
        builder = builder.not_valid_before(datetime.now(UTC) + timedelta(days=start))
        builder = builder.not_valid_after(datetime.now(UTC) + timedelta(days=end))
        for extension in filter(None, self.extensions(is_leaf, key, signer)):
            identifies = isinstance(extension, x509.SubjectKeyIdentifier | x509.AuthorityKeyIdentifier)
            builder = builder.add_extension(extension, critical=not identifies and self.dice.random() < 0.5)
        return builder.sign(signer, None if isinstance(signer, ed25519.Ed25519PrivateKey) else hashes.SHA256())

    def case(self):
        """The served chain, the bundle and the name."""
        depth, chain = self.dice.choice([1, 2, 2, 2, 3, 4]), []
        subjects = [x509.Name.from_rfc4514_string(f"CN={self.dice.choice([HOST, n])}") for n in range(depth)]
        keys = [self.mostly(key, *KEYS) for key in self.dice.sample(KEYS, depth)]
        for n in range(depth):
            above = min(n + 1, depth - 1)
            signer = self.mostly(keys[above], keys[above], *KEYS)
            chain.append(self.certificate(subjects[n], keys[n], subjects[above], signer, is_leaf=n == 0))
        served = self.mostly(chain[: max(1, depth - 1)], chain, chain[:1], [chain[0], *chain[:0:-1]])
        trusted = self.mostly(chain[-1:], chain[:1], chain[1:2], chain)
        junk = self.mostly(b"", b"# comment\r\n", b"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")
        bundle = junk + b"".join(link.public_bytes(Encoding.PEM) for link in trusted)
        return served, bundle, self.mostly(HOST, "127.0.0.1", "a.b.ops.svc")


def our_refusal(served, bundle, name):
    try:
        certificates.verify(served, certificates.authorities_in(bundle), name, time.time())
    except certificates.Refused as refusal:
        return str(refusal)
    return ""


def refusals_of_go(cases):
    lines = (
        {
            "Chain": [b64encode(link.public_bytes(Encoding.DER)).decode() for link in served],
            "Bundle": b64encode(bundle).decode(),
            "Name": name,
        }
        for served, bundle, name in cases
    )
    text = "\n".join(map(json.dumps, lines))
    answers = subprocess.run([builds.go_programs() / "verify"], input=text, text=True, capture_output=True, check=True)
    return [json.loads(line) for line in answers.stdout.splitlines()]


def test_we_accept_exactly_what_go_accepts():
    cases = [Generator(seed).case() for seed in range(2000)]
    verdicts = list(zip((our_refusal(*case) for case in cases), refusals_of_go(cases), strict=True))
    assert [(seed, *pair) for seed, pair in enumerate(verdicts) if bool(pair[0]) != bool(pair[1])] == []
    kinds = Counter(ours.split(" 20")[0] for ours, _ in verdicts)
    assert kinds[""] > 400
    assert len(kinds) > 12


def test_both_accept_a_leaf_with_its_authoritys_subject_and_no_key_id():
    authority, leaf = pki.issue_as_knative(HOST)
    case = ([leaf.certificate], authority.certificate_pem, HOST)
    assert (our_refusal(*case), refusals_of_go([case])) == ("", [""])
    stranger = (case[0], pki.issue_as_knative(HOST)[0].certificate_pem, HOST)
    assert our_refusal(*stranger) and refusals_of_go([stranger]) != [""]
