"""How the API server's own calls to an admission webhook fare. They outrank our probes."""

from collections.abc import Iterator
from typing import NamedTuple

from probes.checks.context.cluster import ClusterContext
from probes.evidence import FailedCalls
from probes.kube.extensions import Webhook, WebhookConfiguration
from probes.model import Proof
from probes.parse.admission import Calls, calls_key
from probes.parse.logs.digest import RECONCILE_PAUSE


class Failing(NamedTuple):
    since: float
    proof: Proof  # of the latest


class RealCalls:
    def __init__(self, cluster: ClusterContext, configuration: WebhookConfiguration, webhook: Webhook) -> None:
        self._cluster, self._webhook, evidence = cluster, webhook, cluster.evidence
        self.counted: Calls | None = evidence.calls.get(calls_key(webhook.name, configuration.is_mutating))
        backend = evidence.backend(webhook.client_config)
        # What calls did before its pods or its settings changed says nothing of what they would do now.
        self.changed_at = max(evidence.local(configuration.metadata.edited), backend.endpoints_written_at or 0)
        self._sound_since = max(self.changed_at, backend.last_failed_at or 0) + cluster.config.interval

    @property
    def succeeded_at(self) -> float:
        return self.counted.succeeded_at or 0 if self.counted else 0

    def failing(self) -> Failing | None:
        """Beyond what our own probes saw fail."""
        if (calls := self.counted) and calls.failing_since:
            text = f"the API server counts {calls.failed} of its last {calls.count} calls as failed"
            found = [Failing(calls.failing_since, Proof("admission", calls.at, text))]
        else:
            found = [
                Failing(each.first_at, each.proof) for each in self._reports() if each.first_at > self.succeeded_at
            ]
        current = [Failing(max(since, self._sound_since), last) for since, last in found if last.at > self._sound_since]
        return min(current, key=lambda each: each.since - each.proof.at, default=None)

    def _reports(self) -> Iterator[FailedCalls]:
        for report in (*self._cluster.evidence.failed_calls, *self._cluster.logged_failed_calls):
            if report.webhook == self._webhook.name and self._cluster.now - report.proof.at <= RECONCILE_PAUSE:
                yield report
