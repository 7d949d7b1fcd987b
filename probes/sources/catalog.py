"""Every source that asks the API server. A test holds the roles in deploy/ to the rights that these declare."""

from probes.sources import (
    admission,
    backends,
    canary,
    census,
    conversions,
    dependencies,
    discovery,
    events,
    leases,
    pods,
    renewals,
    reviews,
    watches,
)
from probes.sources.source import Source

# A ClusterSource starts by being here. Each of the others is started by whatever finds the thing that it reads.
SOURCES: list[type[Source]] = [
    watches.Watch,
    leases.Leases,
    renewals.Renewals,
    discovery.DiscoverySource,
    pods.MetricsSource,
    pods.LogSource,
    reviews.AccessReviews,
    dependencies.MissingDependencies,
    backends.CallProbe,
    backends.CertificateProbe,
    admission.AdmissionMetrics,
    admission.FailedCallEvents,
    events.WarningEvents,
    # These read an operator's own kinds, so their rights differ from cluster to cluster. `doctor` prints them.
    census.Census,
    conversions.ConversionList,
    canary.CanarySource,
]
