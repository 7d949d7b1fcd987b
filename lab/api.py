"""A small client for the lab's API server, independent of the product's."""

import json
import ssl
from base64 import b64decode
from pathlib import Path
from typing import Any

import urllib3

from lab.waiting import wait_for

Manifest = dict[str, Any]


class Rejected(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


class Api:
    def __init__(self, kubeconfig: Path) -> None:
        self.config = json.loads(kubeconfig.read_text())
        cluster = self.config["clusters"][0]["cluster"]
        self.server: str = cluster["server"]
        self.tls = ssl.create_default_context(cadata=b64decode(cluster["certificate-authority-data"]).decode())
        self.headers = {"Authorization": f"Bearer {self.config['users'][0]['user']['token']}"}
        self._pool = urllib3.PoolManager(ssl_context=self.tls, retries=False, maxsize=16)

    def open(
        self, method: str, path: str, body: Any = None, media: str = "application/json", timeout: float = 60
    ) -> Any:
        response = self._pool.request(
            method,
            self.server + path,
            body=None if body is None else json.dumps(body),
            headers={**self.headers, "Content-Type": media},
            preload_content=False,
            timeout=timeout,
        )
        if response.status >= 400:
            text = response.data.decode()
            raise Rejected(response.status, json.loads(text)["message"] if text.startswith("{") else text)
        return response

    def call(self, method: str, path: str, body: Any = None, media: str = "application/json") -> Any:
        return json.loads(self.open(method, path, body, media).data)

    def get(self, path: str) -> Any:
        """The object, or None if there is none."""
        try:
            return self.call("GET", path)
        except Rejected as error:
            if error.status == 404:
                return None
            raise

    def patch(self, target: Manifest, change: Manifest, subresource: str = "") -> Any:
        return self.call("PATCH", path_of(target) + subresource, change, "application/merge-patch+json")

    def apply(self, *manifests: Manifest) -> None:
        for manifest in manifests:
            path = path_of(manifest)
            self.call("PATCH", f"{path}?fieldManager=lab&force=true", manifest, "application/apply-patch+yaml")
            if manifest["kind"] == "CustomResourceDefinition":
                self._wait_until_served(manifest["spec"])

    def accepts(self, manifest: Manifest) -> bool:
        try:
            self.apply(manifest)
        except Rejected:
            return False
        return True

    def delete(self, *manifests: Manifest) -> None:
        for manifest in manifests:
            if self.get(path_of(manifest)):
                self.call("DELETE", path_of(manifest))

    def pods(self, namespace: str) -> list[Manifest]:
        return list(self.get(f"/api/v1/namespaces/{namespace}/pods")["items"])

    def token(self, namespace: str, account: str) -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        return str(self.call("POST", path, {"spec": {"expirationSeconds": 86400}})["status"]["token"])

    def kubeconfig_with(self, token: str, namespace: str = "default") -> Manifest:
        context = self.config["contexts"][0]
        return {
            **self.config,
            "contexts": [{**context, "context": {**context["context"], "namespace": namespace}}],
            "users": [{"name": context["name"], "user": {"token": token}}],
        }

    def served(self, group: str, version: str) -> set[str]:
        """The plurals that discovery lists."""
        listing = self.get(f"/apis/{group}/{version}") or {"resources": []}
        return {resource["name"] for resource in listing["resources"]}

    def _wait_until_served(self, spec: Manifest) -> None:
        plural, version = spec["names"]["plural"], spec["versions"][0]["name"]
        wait_for(lambda: plural in self.served(spec["group"], version), f"{plural} to be served")


def plural_of(kind: str) -> str:
    return kind.lower() + "s"


def path_of(manifest: Manifest) -> str:
    version, metadata = manifest["apiVersion"], manifest["metadata"]
    root = "/api/v1" if version == "v1" else f"/apis/{version}"
    scope = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
    return f"{root}{scope}/{plural_of(manifest['kind'])}/{metadata['name']}"
