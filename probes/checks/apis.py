"""CRDs and aggregated APIs that cannot be used."""

from probes.checks.answers import Answers, CannotTell, Confidence, Firing, check, critical_if
from probes.checks.webhooks import stuck_server
from probes.kube import tags
from probes.model import Proof, Seat
from probes.state import slack
from probes.state.backends import Trouble, shares_of
from probes.state.extensions import AggregatedApi, Definition
from probes.text import clean


@check("conversion-failed", "A CRD's conversion webhook does not work.", Definition, blocks=True, is_outage=True)
def conversion_failed(subject: Definition) -> Answers:
    if not (backend := subject.backend):
        return
    crd, evidence, hold = (
        subject.crd,
        subject.cluster.evidence,
        subject.hold(conversion_failed.id, conversion_failed.hold),
    )
    listing, fault = evidence.listings.get(crd.metadata.name), backend.fault
    signs = [(fault.since, fault.proof, fault.is_proven(hold))] if fault else []
    if listing and listing.failing_since:
        signs.insert(
            0,
            (
                listing.failing_since,
                Proof("list", listing.at, listing.error),
                listing.has_failed_for(slack.PROVEN_SHARE * hold),
            ),
        )
    elif backend.is_being_installed or not (fault or listing or backend.seen.call):
        yield CannotTell()
        return
    if signs:
        starts, proof, proven = zip(*signs, strict=True)
        is_unreadable = evidence.is_unreadable(crd)
        loss = "read" if is_unreadable else "converted between versions"
        reason = fault.reason if fault else "its conversion webhook returns an error"
        yield Firing(
            severity=critical_if(is_unreadable),
            blocks=True,  # a controller may need a version that we have not tried
            since=min(starts),
            confidence=Confidence.sure_if(any(proven)),
            summary=f"{crd.spec.names.kind} objects cannot be {loss}: {reason}.",
            proof=proof,
            causes=stuck_server(fault),
            waits_for=tuple(each.id for each in subject.servers if not fault or fault.trouble == Trouble.UNREACHABLE),
            # A webhook that answers with an error may have met an object that its controller cannot decode either.
            shares=backend.shares if fault else (tags.kind(crd.metadata.name), *backend.shares),
        )


@check(
    "crd-unhealthy",
    "A CRD is not established, its names conflict with another's, or its deletion is stuck.",
    Definition,
    blocks=True,
    seat=Seat.CLUSTER,
)
def crd_unhealthy(subject: Definition) -> Answers:
    cluster, crd, local = subject.cluster, subject.crd, subject.cluster.evidence.local
    is_established, names = crd.status.holds("Established"), crd.status.condition("NamesAccepted")
    long_ago = cluster.now - cluster.config.thresholds.startup_grace
    if names and names.status == "False":
        since, text, summary = (
            local(names.last_transition_time),
            clean(names.message),
            "Its names conflict with another CRD's, so the API server does not accept them.",
        )
    elif not is_established:
        since, text = local(crd.metadata.creation_timestamp), "the condition Established is not True"
        summary = "The CRD is not Established, so its objects cannot be read or written."
        # The API server establishes CRDs one by one, so one of many waits its turn for as long as the line moves.
        conditions = (condition for other in cluster.evidence.crds for condition in other.status.conditions or ())
        if since >= long_ago or any(local(each.last_transition_time) >= long_ago for each in conditions):
            yield CannotTell()
            return
    elif 0 < local(crd.metadata.deletion_timestamp) < long_ago:
        since, text = local(crd.metadata.deletion_timestamp), "it has a deletionTimestamp, and still exists"
        summary = "The CRD is stuck Terminating, most likely on objects whose finalizers no controller removes."
    else:
        return
    yield Firing(
        severity=critical_if(not is_established), since=since, summary=summary, proof=(Proof("api", since, text),)
    )


@check(
    "discovery-failed",
    "An aggregated API is unavailable, which breaks discovery and the deletion of namespaces.",
    AggregatedApi,
    hold=30,
    blocks=True,
    is_outage=True,
)
def discovery_failed(subject: AggregatedApi) -> Answers:
    cluster, spec, available = subject.cluster, subject.api.spec, subject.api.status.condition("Available")
    if available and available.status != "True" and not subject.starting:
        since = cluster.evidence.local(available.last_transition_time) or cluster.now
        yield Firing(
            since=since,
            summary=f"{spec.group}/{spec.version} does not answer, "
            "which breaks discovery and the deletion of namespaces.",
            proof=(Proof("api", since, clean(f"{available.reason}: {available.message}")),),
            waits_for=tuple(server.id for server in subject.servers),
            shares=shares_of(cluster, spec.service) if spec.service else (),
        )
