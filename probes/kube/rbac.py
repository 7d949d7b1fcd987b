"""What a ServiceAccount has been granted, by name."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import field

from probes.kube.objects import Object, Resource


class Rule(Object):
    verbs: list[str] = []
    api_groups: list[str] = []
    resources: list[str] = []

    def allows(self, verb: str, group: str, resource: str) -> bool:
        asked = ((verb, self.verbs), (group, self.api_groups), (resource, self.resources))
        return all(value in granted or "*" in granted for value, granted in asked)


class Role(Resource):
    rules: list[Rule] | None = None


class Named(Object):
    kind: str = ""
    name: str = ""
    namespace: str = ""


class Binding(Resource):
    role_ref: Named = field(default_factory=Named)
    subjects: list[Named] | None = None


def is_custom(group: str) -> bool:
    """Built-in groups have no dot, or end in k8s.io; so do a few CRDs, such as the Gateway API's."""
    return "." in group and (
        not group.endswith(".k8s.io") or group.startswith(("gateway.", "snapshot.", "autoscaling."))
    )


class Grants:
    """Bindings to groups are left out: what every account may do marks none of them as a controller."""

    def __init__(self, roles: Iterable[Role], bindings: Iterable[Binding]) -> None:
        rules = {role.metadata.key: role.rules or [] for role in roles}
        self._by_account: dict[str, list[tuple[bool, Rule]]] = defaultdict(list)
        for binding in bindings:
            namespace = binding.metadata.namespace
            role = f"{namespace if binding.role_ref.kind == 'Role' else ''}/{binding.role_ref.name}"
            for subject in binding.subjects or ():
                if subject.kind == "ServiceAccount":
                    account = f"{subject.namespace or namespace}/{subject.name}"
                elif subject.name.startswith("system:serviceaccount:"):
                    account = "/".join(subject.name.split(":")[2:])
                else:
                    continue
                self._by_account[account] += [(not namespace, rule) for rule in rules.get(role, ())]

    def rules(self, account: str) -> list[Rule]:
        return [rule for _, rule in self._by_account.get(account, ()) if rule.resources]

    def watches_like_a_controller(self, account: str) -> bool:
        return any(
            rule.resources and {"watch", "*"} & set(rule.verbs) and (everywhere or any(map(is_custom, rule.api_groups)))
            for everywhere, rule in self._by_account.get(account, ())
        )

    def watched_custom_resources(self, account: str) -> set[str]:
        return {
            f"{resource}.{group}"
            for rule in self.rules(account)
            for group in filter(is_custom, rule.api_groups)
            for resource in rule.resources
            if resource.isalnum() and rule.allows("watch", group, resource)
        }

    def writable_statuses(self, account: str, crds: Iterable[str]) -> tuple[str, ...]:
        writable = {
            f"{resource.removesuffix('/status')}.{group}"
            for rule in self.rules(account)
            if {"update", "patch", "*"} & set(rule.verbs)
            for group in rule.api_groups
            for resource in rule.resources
            if resource == "*" or resource.endswith("/status")
        }
        everything = "*.*" in writable
        return tuple(
            name for name in crds if everything or name in writable or f"*.{name.partition('.')[2]}" in writable
        )
