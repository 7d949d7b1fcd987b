"""Whether the profile in a workload's annotation may be used. No I/O."""

from collections.abc import Mapping

from probes.config.annotation import ANNOTATION, MAX_BYTES, read_annotation
from probes.kube.objects import Workload
from probes.kube.rbac import Granted, Right, permits
from probes.model import Gap
from probes.text import clean, some


def vetted(workload: Workload, granted: Granted, crds: Mapping[str, bool]) -> tuple[str, tuple[Gap, ...]]:
    """Its text, or the gap that says why not. `crds` says of each whether its status is a subresource."""
    text = workload.annotations.get(ANNOTATION, "")[: MAX_BYTES + 1]
    if not text:
        return "", ()
    profile = read_annotation(text)
    if isinstance(profile, str):
        return "", (_ignored(profile, "Correct the annotation, or tell the operator's author."),)
    # What is said of a kind holds for all of its objects, so a right in one namespace is not enough.
    named = {*profile.resources, *(rule.resource for rule in profile.status_optional + profile.at_rest)}
    if foreign := [name for name in named if not _writes_status(granted, name, crds)]:
        mistake = f"{ANNOTATION}: its account does not appear to have permission to write the status of {some(foreign)}"
        remedy = "If they are its own, describe them under controllers in the configuration, and not in the annotation."
        return "", (_ignored(f"{mistake} cluster-wide", remedy),)
    return text, ()


def _writes_status(granted: Granted, resource: str, crds: Mapping[str, bool]) -> bool:
    plural, _, group = resource.partition(".")
    ways = [f"{plural}/status"] if crds.get(resource) else [f"{plural}/status", plural]
    return any(permits(granted, Right(verb, group, way)) for verb in ("update", "patch") for way in ways)


def _ignored(mistake: str, remedy: str) -> Gap:
    return Gap("profile", f"its own profile is ignored: {clean(mistake, 400)}", remedy)
