"""Who may log in. There is no sign-up: local accounts are made by command, and OIDC ones by belonging."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from django.conf import settings
from django.http import HttpRequest

from dashboard.config import Oidc
from dashboard.web.errors import refusal


def role_of(claims: dict[str, Any], rules: Oidc) -> str | None:
    claimed = claims.get(rules.groups_claim) or []
    groups = set(map(str, claimed if isinstance(claimed, list) else [claimed]))
    if groups & set(rules.operator_groups):
        return "operator"
    verified = str(claims.get("email_verified")).lower() == "true"
    domain = str(claims.get("email", "")).rpartition("@")[2].lower()
    return (
        "viewer"
        if groups & set(rules.allowed_groups) or (verified and domain in map(str.lower, rules.allowed_domains))
        else None
    )


class LocalAccounts(DefaultAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(self, *_: Any, **__: Any) -> None:
        """No page shows these."""

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        """allauth's own includes the Host header, which the caller chooses."""
        return str(credentials.get("username", "")).lower()

    def is_safe_url(self, url: str) -> bool:
        return url.startswith("/") and not url.startswith(("//", "/\\")) and url.isprintable()

    def get_client_ip(self, request: HttpRequest) -> str:
        # Only the last entry is the proxy's own word; the caller can write those before it.
        forwarded = request.headers.get("X-Forwarded-For", "") if settings.CONFIG.web.behind_proxy else ""
        return forwarded.rpartition(",")[2].strip() or str(request.META["REMOTE_ADDR"])


class OidcAccounts(DefaultSocialAccountAdapter):
    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        return True

    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        """Runs at each login, so that a change of group takes effect."""
        data = sociallogin.account.extra_data
        assert settings.CONFIG.web.oidc
        role = role_of({**data.get("id_token", {}), **data.get("userinfo", {})}, settings.CONFIG.web.oidc)
        if role is None or sociallogin.state.get("process") == "connect":
            raise ImmediateHttpResponse(
                refusal(request, 403, "Your account is in none of the allowed groups or domains.")
            )
        sociallogin.user.is_staff = role == "operator"
        if sociallogin.is_existing:
            sociallogin.user.save()

    def on_authentication_error(self, request: HttpRequest, *_: Any, **__: Any) -> None:
        raise ImmediateHttpResponse(
            refusal(request, 401, "The identity provider did not confirm the login. Try again.")
        )
