import pytest

from dashboard.config import Oidc
from dashboard.web.access.login import role_of, why_refused

RULES = Oidc(
    issuer="https://id.test", client_id="a", client_secret="b", allowed_domains=["example.com"], allowed_groups=["dev"]
)
ADDRESS = {"email": "ada@example.com", "email_verified": True}


@pytest.mark.parametrize(
    ("claims", "role"),
    [
        ({"iss": "https://accounts.google.com", "hd": "example.com"}, "viewer"),
        ({"iss": "https://accounts.google.com"}, None),
        ({"iss": "https://id.test"}, "viewer"),
        ({"iss": "https://id.test", "email_verified": False}, None),
    ],
)
def test_a_domain_admits_only_the_accounts_that_it_manages(claims, role):
    assert role_of(ADDRESS | claims, RULES) == role


@pytest.mark.parametrize(
    ("claims", "reason"), [({"_claim_names": {"groups": "src1"}}, "too many groups"), ({"groups": ["x"]}, "none of")]
)
def test_a_refusal_gives_the_true_reason(claims, reason):
    assert role_of(claims, RULES) is None
    assert reason in why_refused(claims, RULES)
