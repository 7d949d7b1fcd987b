"""A kubeconfig's `auth-provider: oidc`. The client library's refresh trusts any certificate, and takes no lock."""

import json
import os
import time
from base64 import b64decode, urlsafe_b64decode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import requests
import yaml

from probes.errors import UsageError

_TIMEOUT = 10
_EXPIRY_MARGIN = 10  # seconds, as kubectl has it


def id_token(path: Path, user: str, settings: dict[str, Any]) -> tuple[str, float]:
    """The token, and when it needs renewing. A refresh token may work only once, so the new one is saved."""
    if _good_until(settings) <= time.time():
        with _locked(path):
            document = next(filter(None, yaml.safe_load_all(path.read_bytes())))
            entry = next(entry for entry in document["users"] if str(entry["name"]) == user)
            settings = entry["user"]["auth-provider"]["config"]
            if _good_until(settings) <= time.time():  # unless another process has just done it
                settings |= _refresh(settings, path.parent)
                path.write_text(yaml.safe_dump(document, sort_keys=False))
    return settings["id-token"], _good_until(settings)


def _good_until(settings: dict[str, Any]) -> float:
    with suppress(KeyError, IndexError, ValueError):
        return float(json.loads(urlsafe_b64decode(settings["id-token"].split(".")[1] + "=="))["exp"]) - _EXPIRY_MARGIN
    return 0


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """kubectl's lock is a file beside the kubeconfig, which exists only while it is held."""
    lock, deadline = Path(f"{path}.lock"), time.monotonic() + 3 * _TIMEOUT
    if not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
        raise UsageError(f"the OIDC token has expired, and a new one could not be saved to {path}; use an exec plugin")
    while True:
        with suppress(FileExistsError):
            lock.touch(exist_ok=False)
            break
        if time.monotonic() > deadline:
            raise UsageError(f"{lock} has not gone away; remove it if no kubectl is running")
        time.sleep(0.1)
    try:
        yield
    finally:
        lock.unlink()


def _refresh(settings: dict[str, Any], folder: Path) -> dict[str, str]:
    if not settings.get("refresh-token"):
        raise UsageError("the OIDC token has expired, and there is no refresh token; log in again")
    client = {"client_id": settings["client-id"], "client_secret": settings.get("client-secret")}
    grant = {"grant_type": "refresh_token", "refresh_token": settings["refresh-token"], **client}
    with NamedTemporaryFile(buffering=0) as authority:
        how: dict[str, Any] = {"timeout": _TIMEOUT, "allow_redirects": False}
        if authority.write(b64decode(settings.get("idp-certificate-authority-data", ""))):
            how["verify"] = authority.name
        elif file := settings.get("idp-certificate-authority"):
            how["verify"] = str(folder / file)
        provider = requests.get(f"{settings['idp-issuer-url'].rstrip('/')}/.well-known/openid-configuration", **how)
        endpoint = provider.json()["token_endpoint"]
        # Providers differ in where they want the client's secret, so kubectl tries both.
        answer = requests.post(endpoint, grant, auth=(client["client_id"], client["client_secret"] or ""), **how)
        answer = answer if answer.ok else requests.post(endpoint, grant, **how)
    if not answer.ok:
        raise UsageError(f"the identity provider refuses the refresh token ({answer.status_code}); log in again")
    issued = answer.json()
    return {"id-token": issued["id_token"], "refresh-token": issued.get("refresh_token") or settings["refresh-token"]}
