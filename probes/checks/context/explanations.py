"""Holds what a log complains of against the API side, and names the cause: kind-missing, forbidden and the rest."""

from dataclasses import dataclass

from probes.checks.context.cluster import Scene
from probes.checks.context.container import Run
from probes.checks.context.controller import Controller
from probes.evidence import Served, access_key
from probes.model import Finding, Proof, Restart, Step, short_hash
from probes.parse.logs.digest import Signal
from probes.parse.logs.errors import Complaint

# These stop every request, so they are not about one kind.
TOTAL = ("unauthorized", "apiserver-unreachable")


@dataclass(frozen=True)
class Obstacle:
    signal: Signal
    present: bool | None  # on the API side, now; None where that cannot be asked
    cause: Finding | None = None
    waits_for: tuple[str, ...] = ()

    @property
    def proof(self) -> Proof:
        return log_proof(self.signal)


def log_proof(signal: Signal) -> Proof:
    return Proof("log", signal.last_at, signal.text)


def examine(controller: Controller, run: Run, signal: Signal) -> Obstacle:
    scene, complaint = controller.scene, signal.complaint
    match complaint.cause:
        case "kind-missing" | "discovery-failed":
            api = scene.apiservice(complaint.group, complaint.version)
            if api and not api.status.holds("Available"):
                return Obstacle(signal, True, waits_for=(scene.id_of("apiservice", api.metadata.name),))
            if complaint.cause == "discovery-failed":
                return Obstacle(signal, False)
            known = scene.evidence.discovery and (complaint.group is not None or complaint.kind)
            missing = served(scene, complaint) is None if known else None
            return Obstacle(signal, missing, _kind_missing(controller, signal, missing))
        case "forbidden":
            allowed = run.seen.allowed.get(access_key(complaint))
            denied = None if allowed is None else not allowed
            return Obstacle(signal, denied, _forbidden(controller, run, signal, denied))
        case "conversion-failed":
            crd = scene.crd(complaint.group, complaint.kind)
            if not (crd and crd.converter):
                return Obstacle(signal, False)
            listing, backend = scene.evidence.listings.get(crd.metadata.name), scene.evidence.backend(crd.converter)
            broken = bool(listing and listing.error) or backend.is_broken
            return Obstacle(
                signal, broken or (False if listing else None), None, (scene.id_of("crd", crd.metadata.name),)
            )
        case "webhook-call-failed":
            hooks = tuple(
                scene.id_of("webhook", configuration.subject_name(webhook))
                for configuration in scene.evidence.webhook_configurations
                for webhook in configuration.webhooks
                if webhook.name == complaint.subject and scene.evidence.backend(webhook.client_config).is_broken
            )
            return Obstacle(signal, bool(hooks), waits_for=hooks)
        case "undecodable":
            return Obstacle(signal, None, _undecodable(controller, run, signal))
        case "unauthorized" | "apiserver-unreachable":
            describe = _unauthorized if complaint.cause == "unauthorized" else _unreachable
            return Obstacle(
                signal, False if _gets_through(controller, run, signal) else None, describe(controller, run, signal)
            )
    return Obstacle(signal, None)


def served(scene: Scene, complaint: Complaint) -> Served | None:
    discovery = scene.evidence.discovery
    if not discovery:
        return None
    groups = discovery.groups if complaint.group is None else [complaint.group]
    found = (discovery.find(group, complaint.version, complaint.kind, complaint.resource) for group in groups)
    return next(filter(None, found), None)


def _gets_through(controller: Controller, run: Run, signal: Signal) -> bool:
    """If this API server accepts its requests, the errors are over, or about another cluster."""
    if controller.profile.relays_errors and not run.leases and run.worked_after(signal.first_at):
        return True
    interval = run.scene.config.interval
    renewed_after = max(((lease.moved_at or 0) - interval for lease in run.leases), default=0)
    accepted_after = (run.metrics.accepted_after if run.metrics else None) or 0
    return max(renewed_after, accepted_after) > max(signal.first_at, signal.last_at - 2 * interval)


def _cause(
    controller: Controller, signal: Signal, summary: str, verdict: tuple[Restart, str], *steps: Step, said: str = ""
) -> Finding:
    api = [Proof("api", controller.scene.now, said)] if said else []
    return controller.finding(
        signal.complaint.cause,
        about="" if signal.complaint.cause in TOTAL else signal.complaint.subject,
        since=signal.first_at,
        summary=summary,
        proof=(log_proof(signal), *api),
        steps=steps,
        restart=verdict[0],
        restart_reason=verdict[1],
    )


def _kind_missing(controller: Controller, signal: Signal, missing: bool | None) -> Finding:
    scene, complaint = controller.scene, signal.complaint
    name = complaint.subject or "a kind that it needs"
    if complaint.kind and complaint.resource:
        name = f"{complaint.kind} ({complaint.subject})"
    crd = scene.crd(complaint.group, complaint.kind, complaint.resource)
    if missing is False:
        summary, advice = f"{name} is served again, and it has not retried yet.", "Wait for its next retry."
    elif crd and complaint.version:
        summary = f"The cluster does not serve {name} in version {complaint.version}."
        advice = f"Upgrade the CRD {crd.metadata.name} to the release that this controller was built for."
    else:
        summary = f"The cluster does not serve {name}."
        advice = "Install the missing CRDs from this controller's release, then see that they are served."
    return _cause(
        controller,
        signal,
        summary,
        (
            Restart.USELESS,
            "A new container would miss the same kind." if missing is not False else "It retries by itself.",
        ),
        Step(
            advice, scene.kubectl("api-resources", *[f"--api-group={complaint.group}"] * (complaint.group is not None))
        ),
        said=f"discovery does not list {complaint.subject}" if missing else "",
    )


def _forbidden(controller: Controller, run: Run, signal: Signal, denied: bool | None) -> Finding:
    kubectl, complaint = controller.scene.kubectl, signal.complaint
    account = f"{controller.namespace}:{run.pod.spec.service_account_name}"
    user = complaint.user or f"system:serviceaccount:{account}"
    verb, resource = complaint.verb or "list", complaint.subject or "what it watches"
    action = f"{verb} {resource}" + (f" in the namespace {complaint.namespace}" if complaint.namespace else "")
    steps = [Step(f"Allow {user} to {action}.")]
    if complaint.resource:
        role, scope = ("role", ["-n", complaint.namespace]) if complaint.namespace else ("clusterrole", [])
        name = f"{controller.name}-{short_hash(user, action)[:6]}"
        verbs = {"informer": "get,list,watch", "election": "get,create,update"}.get(complaint.origin, verb)
        plural, slash, subresource = complaint.resource.partition("/")
        target = ".".join(filter(None, [plural, complaint.group])) + slash + subresource
        create = kubectl(*scope, "create", role, name, f"--verb={verbs}", f"--resource={target}")
        bind = kubectl(*scope, "create", f"{role}binding", name, f"--{role}={name}", f"--user={user}")
        steps = [Step("If it should have that right, restore it in its chart, or grant it now.", f"{create} && {bind}")]
    return _cause(
        controller,
        signal,
        f"{user} may {action} again, and it has not retried yet." if denied is False else f"{user} may not {action}.",
        (Restart.USELESS, "It retries by itself." if denied is False else "A new container would be refused too."),
        *steps,
        said=f"a SubjectAccessReview denies {action}" if denied else "",
    )


def _undecodable(controller: Controller, run: Run, signal: Signal) -> Finding:
    complaint = signal.complaint
    crd = controller.scene.crd(complaint.group, complaint.kind, complaint.resource)
    name = crd.metadata.name if crd else complaint.subject
    had_cache = run.running and bool(run.has_worked or run.synced_at)
    return _cause(
        controller,
        signal,
        f"It cannot decode a stored {complaint.kind or complaint.subject or 'object'}, so every list of them fails.",
        (Restart.HARMS, "It would lose the cache that it has, and the new one would never sync.")
        if had_cache
        else (Restart.USELESS, "A new container would stumble on the same object."),
        Step(
            "Find the object with the field that the error names, and correct or delete it.",
            controller.scene.kubectl("get", name, "--all-namespaces", "-o", "yaml") if name else "",
        ),
    )


def _unauthorized(controller: Controller, run: Run, signal: Signal) -> Finding:
    summary = "The API server rejects its credential (401 Unauthorized)."
    # Old metrics count too: a page that checks tokens with the API server stops answering along with the rest.
    requests = run.seen.metrics.requests if run.seen.metrics else {}
    was_accepted = run.has_worked or run.synced_at or requests.get("ok")
    # The log alone may be speaking of another cluster's API server.
    own_kinds = {controller.scene.kinds.get(resource) for resource in controller.seen.may_own}
    corroborated = run.leases or requests.get("401") or (run.went_quiet and signal.complaint.kind in own_kinds)
    if run.running and was_accepted and not corroborated:
        verdict = (
            Restart.UNKNOWN,
            "Only its log says so. If it means this cluster, a new container reads a fresh token.",
        )
        return _cause(controller, signal, summary, verdict, controller.read_log(run))
    if run.running and was_accepted:
        reason = "This container's credential once worked and no longer does; a new one reads a fresh token."
        return _cause(controller, signal, summary, (Restart.HELPS, reason), controller.restart(run))
    account = run.pod.spec.service_account_name
    check = controller.scene.kubectl("-n", controller.namespace, "get", "serviceaccount", account)
    verdict = (Restart.USELESS, "It has been rejected since it started.")
    return _cause(controller, signal, summary, verdict, Step("Check its ServiceAccount or kubeconfig.", check))


def _unreachable(controller: Controller, run: Run, signal: Signal) -> Finding:
    policies = controller.scene.kubectl("-n", controller.namespace, "get", "networkpolicies")
    return _cause(
        controller,
        signal,
        "It cannot reach the API server, though kubevitals can.",
        (Restart.USELESS, "The fault lies in the network between its pod and the API server."),
        Step(
            f"Check NetworkPolicies, its mesh sidecar, and the network of the node {run.pod.spec.node_name}.", policies
        ),
    )
