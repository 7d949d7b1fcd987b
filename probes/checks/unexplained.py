"""A symptom of no known cause leads with the most specific thing that has come with it."""

from collections.abc import Sequence
from dataclasses import replace

from probes.checks.answers import NO_RESULTS, Check, Firing
from probes.checks.causes import explained
from probes.failures import is_quoted, policies_in
from probes.kube import tags
from probes.model import Proof, Role, Seat, Sign
from probes.parse.spells import LONGEST_PAUSE
from probes.state.controller import Controller
from probes.state.errors import Repeated, has_got_past
from probes.state.obstacles import Obstacle
from probes.state.subject import SubjectState

# These say that work is not done, and not why.
_SAY_NO_CAUSE = (
    *NO_RESULTS,
    *("cache-stale", "cache-not-synced", "leader-missing", "reconcile-failing", "reconcile-hung", "workload-down"),
)

process_hung = Check(
    "process-hung",
    "The controller's container runs, but no longer responds or logs.",
    Role.CAUSE,
    Sign.LIFE,
    seat=Seat.CONTAINER,
)


def with_its_company(check: Check, subject: SubjectState, symptom: Firing) -> Firing:
    if check.id not in _SAY_NO_CAUSE or symptom.causes or symptom.tenant or not isinstance(subject, Controller):
        return symptom
    if (container := symptom.container) and (since := subject.hung_since(container)):
        hung = Firing(
            check=process_hung,
            since=since,
            summary=f"The process in {container.pod_name} is hung: it no longer responds or logs.",
            proof=(Proof("metrics", since, "its metrics port accepts connections, and has not responded since then"),),
        )
        return replace(symptom, causes=(hung,))
    if refusals := [each for each in subject.shut_out if symptom.container in (None, each.container)]:
        return by_refusals(subject, symptom, refusals)
    if check.id != "lagging" and not symptom.error and (slowed := _by_slow_requests(subject, symptom)):
        return slowed
    untold = (each for each in subject.errors if each.is_unexplained or each.error.cause == "list-failed")
    shared = _shared_objects_that_broke(subject, symptom.since)
    its_own = (each for each in untold if not each.is_a_tenants or shared.issuperset(each.error.objects))
    errors = [each for each in its_own if is_unrefuted(subject, each)]
    if symptom.seat or not errors or any(is_quoted(each.error.example, symptom.in_full) for each in errors):
        return symptom
    found = min(errors, key=lambda each: (not each.error.is_grave, each.error.first_at))
    return replace(symptom.led_by(found.error.example), proof=(*symptom.proof, found.proof))


def _by_slow_requests(controller: Controller, symptom: Firing) -> Firing | None:
    """If they came first, the symptom shows no stuck container."""
    slow = controller.slow_requests
    if not (slow and slow.has_lasted and slow.since <= symptom.since + controller.cluster.config.max_age):
        return None
    led = symptom.led_by("Its requests to the API server are slow.")
    return replace(led, seat=Seat.CRASH if symptom.seat == Seat.CRASH else None, proof=(*symptom.proof, slow.proof))


def _shared_objects_that_broke(controller: Controller, since: float) -> set[str]:
    """An object in no namespace that broke with the rest may be what they all depend on."""
    failed = (one for work in controller.works for each in work.failed for one in each.some)
    return {one.name for one in failed if not one.namespace and one.since >= since - LONGEST_PAUSE}


def with_what_it_names(subject: SubjectState, symptom: Firing) -> Firing:
    """Most programs say only which IP address they could not reach. A policy that refuses one may refuse many."""
    if symptom.tenant or not isinstance(subject, Controller):
        return symptom
    found = subject.cluster.services_at(symptom.in_full)
    said = "".join(f" {address} is the Service {service}." for address, service in found.items())
    policies = (tags.policy(name) for name in policies_in(symptom.error))
    return replace(symptom, summary=symptom.summary + said, shares=(*policies, *symptom.shares))


def by_refusals(controller: Controller, symptom: Firing, refusals: Sequence[Obstacle]) -> Firing:
    """Whatever the process holds, a new one would be shut out too, unless a cause says otherwise."""
    if (found := explained(controller, replace(symptom, seat=None), refusals)).causes:
        return replace(found, seat=Seat.CRASH) if symptom.seat == Seat.CRASH else found
    return as_throttled(replace(symptom, proof=(*symptom.proof, refusals[0].proof)))


def as_throttled(symptom: Firing) -> Firing:
    return replace(symptom.led_by("The API server responds with 429 Too Many Requests."), seat=Seat.CLUSTER)


def is_unrefuted(controller: Controller, found: Repeated) -> bool:
    """An error beside which objects have succeeded is not what stops them."""
    has_succeeded = controller.succeeded_at > found.error.first_at + controller.cluster.config.max_age
    return not (has_succeeded or has_got_past(controller, found))
