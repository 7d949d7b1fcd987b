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
        self._resources: dict[tuple[str, str], Manifest] = {}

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
        return self._unless_missing("GET", path)

    def _unless_missing(self, method: str, path: str) -> Any:
        try:
            return self.call(method, path)
        except Rejected as error:
            if error.status == 404:
                return None
            raise

    def path_of(self, manifest: Manifest) -> str:
        """With the plural and the scope that discovery lists. For a kind that is not served, they are guessed."""
        version, kind, metadata = manifest["apiVersion"], manifest["kind"], manifest["metadata"]
        if (version, kind) not in self._resources:
            listed = (self.get(_root_of(version)) or {}).get("resources", [])
            self._resources |= {(version, each["kind"]): each for each in listed if "/" not in each["name"]}
        if not (resource := self._resources.get((version, kind))):
            return path_of(manifest)
        scope = f"/namespaces/{metadata.get('namespace') or 'default'}" if resource["namespaced"] else ""
        return f"{_root_of(version)}{scope}/{resource['name']}/{metadata['name']}"

    def patch(self, target: Manifest, change: Manifest, subresource: str = "") -> Any:
        return self.call("PATCH", self.path_of(target) + subresource, change, "application/merge-patch+json")

    def apply(self, *manifests: Manifest, manager: str = "lab") -> None:
        for manifest in manifests:
            path = self.path_of(manifest)
            self.call("PATCH", f"{path}?fieldManager={manager}&force=true", manifest, "application/apply-patch+yaml")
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
            self._unless_missing("DELETE", self.path_of(manifest))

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
        plural, versions = spec["names"]["plural"], [each["name"] for each in spec["versions"] if each["served"]]
        wait_for(lambda: all(plural in self.served(spec["group"], each) for each in versions), f"{plural} to be served")


def plural_of(kind: str) -> str:
    return kind.lower() + "s"


def _root_of(version: str) -> str:
    return "/api/v1" if version == "v1" else f"/apis/{version}"


def path_of(manifest: Manifest) -> str:
    """Without asking the cluster: right for kinds whose plural is regular."""
    root, metadata = _root_of(manifest["apiVersion"]), manifest["metadata"]
    scope = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
    return f"{root}{scope}/{plural_of(manifest['kind'])}/{metadata['name']}"
