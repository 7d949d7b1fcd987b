from probes.kube.client import ApiError
from probes.model import Gap


def gap(source: str, error: ApiError, grant: str, remedy: str = "It is tried again by itself.") -> Gap:
    """`grant` is the permission that the request needed, as 'verb,verb resource.group'."""
    if error.status == 403:
        verbs, resource = grant.split()
        needed = f"{verbs.replace(',', ' and ')} {resource}"
        return Gap(
            source, f"kubevitals may not {needed}", f"Grant {needed}; `kubevitals doctor` prints the RBAC.", grant
        )
    return Gap(source, str(error), remedy)
