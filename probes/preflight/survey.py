"""What preflight must know of the live cluster. Only GET requests are made."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import quote

from msgspec import structs

from probes.collect.collector import Collector, readable_namespaces
from probes.collect.watches import collection_path
from probes.config import Config, Profile
from probes.evidence import Evidence
from probes.kube.admission import is_called
from probes.kube.client import ApiError, Client
from probes.kube.extensions import ClientConfig
from probes.kube.objects import EndpointSlice, Resource
from probes.kube.reflector import listing_of
from probes.kube.targets import Target
from probes.preflight.manifests import Document
from probes.preflight.release import Release


@dataclass
class Survey:
    evidence: Evidence
    release: Release
    answering: set[str] = field(default_factory=set)  # Services that the release will call, and that have ready pods
    exists: dict[Document, bool] = field(default_factory=dict)  # asked only where a webhook's rules make it matter
    populated: set[str] = field(default_factory=set)  # CRDs that have stored objects, or may have

    def is_dead(self, client: ClientConfig) -> bool:
        if client.key in self.evidence.backends:
            return self.evidence.backend(client).is_broken
        return bool(client.service and client.service.key not in self.answering)

    def is_orphaned(self, client: ClientConfig) -> bool:
        absent = client.service and self.evidence.services.get(client.service.key, True) is None
        return bool(absent) and not self.servers(client)

    def servers(self, client: ClientConfig) -> list[Document]:
        return self.release.servers(client, self.evidence.services.get(client.service.key) if client.service else None)


async def survey(target: Target, config: Config, documents: Sequence[Document], namespace: str) -> Survey:
    # Watching controllers would ask for access reviews and tokens, which are writes.
    config = config.model_copy(update={"controllers": [Profile(monitor=False)]})
    access = config.access(target.settings)
    client = Client(target, config.timeout, access.requests_per_second)
    try:
        evidence = await _look(client, config, await readable_namespaces(client, access.namespaces))
        assert evidence.discovery
        found = Survey(evidence, Release(documents, evidence.discovery, namespace))
        await asyncio.gather(_ask_endpoints(client, found), _ask_stored(client, found), _ask_existence(client, found))
        return found
    finally:
        await client.close()


async def _look(client: Client, config: Config, namespaces: list[str]) -> Evidence:
    collector = Collector(client, config, namespaces)
    try:
        await collector.settle()
        evidence = collector.evidence()
    finally:
        await collector.close()
    shared = (gap for reading in evidence.readings if reading.source in ("api", "discovery") for gap in reading.gaps)
    evidence = structs.replace(evidence, gaps=(*evidence.gaps, *shared))
    vital = [gap.reason for gap in evidence.gaps if gap.source == "discovery" or "webhookconfigurations" in gap.grant]
    if evidence.error or vital or not evidence.discovery:
        raise ApiError(evidence.error or next(iter(vital), "its discovery did not arrive"))
    return evidence


async def _ask_endpoints(client: Client, found: Survey) -> None:
    clients = [webhook.client_config for owner in found.release.webhooks.values() for webhook in owner.webhooks]
    clients += filter(None, (crd.converter for crd in found.release.crds.values()))
    for key in {called.service.key for called in clients if called.service}:
        namespace, _, name = key.partition("/")
        path = collection_path("endpointslices.discovery.k8s.io", quote(namespace, safe=""))
        with suppress(ApiError):
            slices = await client.get(
                path, listing_of(EndpointSlice), {"labelSelector": f"kubernetes.io/service-name={name}"}
            )
            if any(endpoint.conditions.ready for piece in slices.items for endpoint in piece.endpoints or ()):
                found.answering.add(key)


async def _ask_stored(client: Client, found: Survey) -> None:
    converted = {crd.metadata.name for crd in found.release.crds.values() if crd.converter}
    for crd in found.evidence.crds:
        if crd.metadata.name in converted and crd.served_versions:
            with suppress(ApiError):
                if not (
                    await client.get(crd.path(crd.served_versions[0].name), listing_of(Resource), {"limit": "1"})
                ).items:
                    continue
            found.populated.add(crd.metadata.name)


async def _ask_existence(client: Client, found: Survey) -> None:
    release, namespaces = found.release, found.release.namespaces(found.evidence.namespaces)
    owners = (*found.evidence.webhook_configurations, *release.webhooks.values())
    dead = [webhook for owner in owners for webhook in owner.webhooks if found.is_dead(webhook.client_config)]
    for document in release.documents:
        writes = list(filter(None, (release.write_of(document, operation) for operation in ("CREATE", "UPDATE"))))
        if document.kind != "Secret" and any(
            is_called(webhook, write, namespaces) for webhook in dead for write in writes
        ):
            resource, metadata = f"{writes[0].resource}.{document.group}".rstrip("."), document.metadata
            path = collection_path(resource, quote(metadata.namespace, safe=""), document.version)
            try:
                await client.call(f"{path}/{quote(metadata.name, safe='')}")
                found.exists[document] = True
            except ApiError as error:
                if error.status == 404:
                    found.exists[document] = False
