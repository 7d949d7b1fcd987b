"""Local accounts, for the commands that need Django set up first."""

import logging
import os

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User

from probes.errors import UsageError

log = logging.getLogger(__name__)
SHORTEST_PASSWORD = 10


def add_first_admin() -> None:
    if (password := os.environ.get("KUBEVITALS_ADMIN_PASSWORD")) and not User.objects.exists():
        save_user(os.environ.get("KUBEVITALS_ADMIN_USER", "admin"), "operator", password)


def hint_at_first_login() -> None:
    if settings.LOGIN_REQUIRED and not (settings.CONFIG.web.oidc or User.objects.exists()):
        log.warning("login is on, and nobody can log in yet: run `kubevitals user add NAME --role operator`")


def save_user(name: str, role: str | None, password: str) -> User:
    """With no role, a new user is a viewer, and another keeps theirs."""
    if len(password) < SHORTEST_PASSWORD:
        raise UsageError(f"the password needs at least {SHORTEST_PASSWORD} characters")
    if not 0 < len(name) <= 150:
        raise UsageError("a user's name has 1 to 150 characters")
    rights = {"is_staff": role == "operator"} if role else {}
    return User.objects.update_or_create(username=name, defaults={"password": make_password(password), **rights})[0]
