"""How the API server's own calls to an admission webhook fare. They outrank our probes."""

from typing import NamedTuple

from msgspec import Struct

from probes.kube.extensions import ClientConfig, Webhook, WebhookConfiguration
from probes.model import Proof
from probes.parse.admission import Calls, calls_key
from probes.parse.spells import RECONCILE_PAUSE
from probes.state.cluster import Cluster


class Failing(NamedTuple):
    since: float
    proof: Proof  # of the latest


class RealCalls(Struct, frozen=True):
    counted: Calls | None
    changed_at: float  # what calls did before its pods or its settings changed says nothing of what they would do now
    succeeded_at: float
    failing: Failing | None  # beyond what our own probes saw fail


def calls_to(cluster: Cluster, configuration: WebhookConfiguration, webhook: Webhook) -> RealCalls:
    evidence, backend = cluster.evidence, cluster.evidence.backend(webhook.client_config)
    counted = evidence.calls.get(calls_key(webhook.name, configuration.is_mutating))
    changed_at = max(evidence.local(configuration.metadata.edited), backend.endpoints_written_at or 0)
    succeeded_at = (counted.succeeded_at if counted else None) or 0
    if counted and counted.failing_since:
        text = f"the API server counts {counted.failed} of its last {counted.count} calls as failed"
        found = [Failing(counted.failing_since, Proof("admission", counted.at, text))]
    else:
        reports = (each for each in cluster.failed_calls if each.webhook == webhook.name)
        recent = (each for each in reports if cluster.now - each.proof.at <= RECONCILE_PAUSE)
        found = [Failing(each.first_at, each.proof) for each in recent if each.first_at > succeeded_at]
    sound_since = max(changed_at, backend.last_failed_at or 0) + cluster.config.interval
    current = [Failing(max(since, sound_since), last) for since, last in found if last.at > sound_since]
    longest = min(current, key=lambda each: each.since - each.proof.at, default=None)
    return RealCalls(counted, changed_at, succeeded_at, longest)


def connection_used_at(cluster: Cluster, client: ClientConfig) -> float:
    """When the API server last called any webhook at this address, unless a call has failed since. They share it."""
    hooks = ((each, hook) for each in cluster.evidence.webhook_configurations for hook in each.webhooks)
    keys = (calls_key(hook.name, each.is_mutating) for each, hook in hooks if hook.client_config.key == client.key)
    latest = max(
        filter(None, map(cluster.evidence.calls.get, keys)), key=lambda each: (each.at, each.failed), default=None
    )
    return latest.at if latest and not latest.failed else 0
