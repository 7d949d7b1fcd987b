"""The objects that extend the API server: CRDs, APIServices and admission webhooks."""

import json
import zlib

from msgspec import field

from probes.kube.objects import Conditions, Metadata, Object, Resource, Selector


class ServiceReference(Object):
    namespace: str
    name: str
    port: int = 443

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def host(self) -> str:
        """The name that its certificate must bear."""
        return f"{self.name}.{self.namespace}.svc"


class ClientConfig(Object):
    service: ServiceReference | None = None
    url: str = ""
    ca_bundle: bytes = b""

    @property
    def namespace(self) -> str | None:
        return self.service.namespace if self.service else None

    @property
    def address(self) -> str:
        return f"{self.service.key}:{self.service.port}" if self.service else "/".join(self.url.split("/")[:3])

    @property
    def key(self) -> str:
        """Webhooks that call the same address with the same trust share one probe."""
        return f"{self.address}#{zlib.crc32(self.ca_bundle):x}"


class Names(Object):
    plural: str
    kind: str


class Subresources(Object):
    status: dict[str, str] | None = None


class CrdVersion(Object):
    name: str
    served: bool = True
    storage: bool = False
    subresources: Subresources = field(default_factory=Subresources)


class ConversionWebhook(Object):
    client_config: ClientConfig = field(default_factory=ClientConfig)


class Conversion(Object):
    webhook: ConversionWebhook | None = None


class CrdSpec(Object):
    group: str
    names: Names
    scope: str = "Namespaced"
    versions: list[CrdVersion] = []
    conversion: Conversion = field(default_factory=Conversion)


class CrdStatus(Conditions):
    stored_versions: list[str] | None = None


class Crd(Object, kw_only=True):
    metadata: Metadata = field(default_factory=Metadata)
    spec: CrdSpec
    status: CrdStatus = field(default_factory=CrdStatus)

    @property
    def converter(self) -> ClientConfig | None:
        return self.spec.conversion.webhook.client_config if self.spec.conversion.webhook else None

    @property
    def served_versions(self) -> list[CrdVersion]:
        """The stored version first."""
        return sorted((version for version in self.spec.versions if version.served), key=lambda v: not v.storage)

    @property
    def has_status_subresource(self) -> bool:
        return any(version.subresources.status is not None for version in self.served_versions[:1])

    def path(self, version: str) -> str:
        return f"/apis/{self.spec.group}/{version}/{self.spec.names.plural}"


class ApiServiceSpec(Object):
    group: str = ""
    version: str = ""
    service: ServiceReference | None = None


class ApiService(Resource):
    spec: ApiServiceSpec = field(default_factory=ApiServiceSpec)
    status: Conditions = field(default_factory=Conditions)


class AdmissionRule(Object):
    operations: list[str] = []
    api_groups: list[str] = []
    api_versions: list[str] = []
    resources: list[str] = []
    scope: str = "*"


class MatchCondition(Object):
    name: str


class Webhook(Object):
    name: str
    client_config: ClientConfig = field(default_factory=ClientConfig)
    rules: list[AdmissionRule] = []
    failure_policy: str = "Fail"
    match_policy: str = "Equivalent"
    timeout_seconds: int = 10
    namespace_selector: Selector = field(default_factory=Selector)
    object_selector: Selector = field(default_factory=Selector)
    match_conditions: list[MatchCondition] = []


class WebhookConfiguration(Object):
    metadata: Metadata = field(default_factory=Metadata)
    kind: str = "ValidatingWebhookConfiguration"
    webhooks: list[Webhook] = []

    @property
    def identity(self) -> tuple[str, str]:
        return self.kind, self.metadata.name

    @property
    def is_mutating(self) -> bool:
        return self.kind.startswith("Mutating")

    def subject_name(self, webhook: Webhook) -> str:
        return f"{self.metadata.name}/{webhook.name}" + (":mutating" if self.is_mutating else "")

    def setting_policy(self, webhook: Webhook, policy: str) -> tuple[str, ...]:
        """kubectl's arguments for a change of one webhook's failurePolicy."""
        change = {"op": "replace", "path": f"/webhooks/{self.webhooks.index(webhook)}/failurePolicy", "value": policy}
        return ("patch", self.kind.lower(), self.metadata.name, "--type=json", "-p", json.dumps([change]))


class MutatingWebhookConfiguration(WebhookConfiguration):
    kind: str = "MutatingWebhookConfiguration"
