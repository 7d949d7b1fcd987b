"""Would the API server call this webhook for this write?"""

from enum import Enum

from msgspec import Struct

from probes.kube.extensions import AdmissionRule, Webhook


class Write(Struct, frozen=True, kw_only=True):
    group: str = ""
    version: str = "v1"
    resource: str
    namespace: str = ""
    operation: str = "CREATE"
    labels: dict[str, str] | None = None  # None where the object is not at hand


class Called(Enum):
    NO = 0
    PERHAPS = 1  # it depends on matchConditions, or on labels that are not known
    YES = 2

    def __bool__(self) -> bool:
        return self is not Called.NO


def is_called(webhook: Webhook, write: Write, namespaces: dict[str, dict[str, str]]) -> Called:
    # The API server exempts these, so that a broken webhook can always be removed.
    if write.group == "admissionregistration.k8s.io" or not any(_covers(r, webhook, write) for r in webhook.rules):
        return Called.NO
    unsure = bool(webhook.match_conditions)
    tests = [(webhook.object_selector, write.labels)]
    if write.resource == "namespaces":
        tests.append((webhook.namespace_selector, write.labels))
    elif write.namespace:
        tests.append((webhook.namespace_selector, namespaces.get(write.namespace)))
    for selector, labels in tests:
        if labels is None:
            unsure |= bool(selector.match_labels or selector.match_expressions)
        elif not selector.matches(labels):
            return Called.NO
    return Called.PERHAPS if unsure else Called.YES


def _covers(rule: AdmissionRule, webhook: Webhook, write: Write) -> bool:
    return bool(
        {"*", write.operation} & set(rule.operations)
        and {"*", write.group} & set(rule.api_groups)
        and (webhook.match_policy == "Equivalent" or {"*", write.version} & set(rule.api_versions))
        and {"*", "*/*", write.resource, f"{write.resource}/*"} & set(rule.resources)
        and rule.scope in ("*", "Namespaced" if write.namespace else "Cluster")
    )
