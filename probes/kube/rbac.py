"""What a ServiceAccount has been granted, by name."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct, field

from probes.kube.objects import Object, Pod, Resource, Selector
from probes.text import some

READS = ("get", "list", "watch")
VERBS = (*READS, "create", "update", "patch", "delete", "deletecollection")
_WAYS_IN = {"pods/exec", "pods/attach", "pods/portforward", "pods/proxy", "services/proxy", "nodes/proxy"}
_WRITING_GIVES = {
    "run any code as any ServiceAccount there": (
        *("pods", "deployments", "replicasets", "replicationcontrollers", "statefulsets", "daemonsets"),
        *("jobs", "cronjobs"),
    ),
    "change RBAC permissions": ("roles", "rolebindings", "clusterroles", "clusterrolebindings"),
    "impersonate other users": ("serviceaccounts", "users", "groups", "certificatesigningrequests"),
    "read or alter what others write": (
        *("mutatingwebhookconfigurations", "validatingwebhookconfigurations", "customresourcedefinitions"),
        "apiservices",
    ),
    "change other programs' settings or traffic": ("configmaps", "services", "endpoints", "endpointslices"),
    "change nodes, volumes or whole namespaces": ("nodes", "persistentvolumes", "namespaces"),
}
_EVERY_ACCOUNT = ("system:authenticated", "system:serviceaccounts")
_IMAGE_PULLS = ["imagestreams/layers"]  # OpenShift grants this to the accounts of each namespace


class Right(Struct, frozen=True, order=True):
    verb: str
    group: str
    resource: str  # with any /subresource
    namespace: str = ""  # empty for all

    @property
    def collection(self) -> str:
        """'widgets.example.com'."""
        return f"{self.resource.partition('/')[0]}.{self.group}".rstrip(".")

    @property
    def target(self) -> str:
        """As kubectl writes it: 'widgets.example.com/status'."""
        return self.collection + "".join(self.resource.partition("/")[1:])

    @property
    def power(self) -> str:
        """What more it lets its holder do, if anything."""
        plural = self.resource.partition("/")[0]
        if plural in ("secrets", "*"):
            return f"{'read' if self.verb in READS else 'replace'} every Secret there, with its tokens and keys"
        if self.resource in _WAYS_IN:
            return "access the inside of other pods"
        powers = (power for power, plurals in _WRITING_GIVES.items() if plural in plurals)
        return "" if self.verb in READS else next(powers, "")


class Rule(Object):
    verbs: list[str] = []
    api_groups: list[str] = []
    resources: list[str] = []
    resource_names: list[str] = []
    urls: list[str] = field(default_factory=list, name="nonResourceURLs")

    def allows(self, verb: str, group: str, resource: str) -> bool:
        asked = ((verb, self.verbs), (group, self.api_groups), (resource, self.resources))
        return all(value in granted or "*" in granted for value, granted in asked)

    @property
    def is_powerful(self) -> bool:
        return any(Right(verb, "", resource).power for verb in self.verbs for resource in self.resources)


Granted = Sequence[tuple[str, Rule]]  # each rule with the namespace in which it holds, empty for all


def permits(granted: Granted, right: Right) -> bool:
    here = (rule for namespace, rule in granted if namespace in ("", right.namespace))
    return any(rule.allows(right.verb, right.group, right.resource) for rule in here)


class Aggregation(Object):
    cluster_role_selectors: list[Selector] = []


class Role(Resource):
    rules: list[Rule] | None = None
    aggregation_rule: Aggregation | None = None


def aggregated(roles: Collection[Role]) -> Iterator[Role]:
    """With the rules that the controller manager would give them."""

    def rules_of(role: Role, seen: set[str]) -> Iterator[Rule]:
        if not role.aggregation_rule:
            yield from role.rules or ()
            return
        seen.add(role.metadata.key)
        for other in (each for each in roles if not each.metadata.namespace and each.metadata.key not in seen):
            if any(
                selector.matches(other.metadata.labels) for selector in role.aggregation_rule.cluster_role_selectors
            ):
                yield from rules_of(other, seen)

    return (Role(role.metadata, list(rules_of(role, set()))) for role in roles)


class Named(Object):
    kind: str = ""
    name: str = ""
    namespace: str = ""


class Binding(Resource):
    role_ref: Named = field(default_factory=Named)
    subjects: list[Named] | None = None

    @property
    def role_key(self) -> str:
        return f"{self.metadata.namespace if self.role_ref.kind == 'Role' else ''}/{self.role_ref.name}"

    @property
    def accounts(self) -> Iterator[str]:
        for subject in self.subjects or ():
            if subject.kind == "ServiceAccount":
                yield f"{subject.namespace or self.metadata.namespace}/{subject.name}"
            elif subject.name.startswith("system:serviceaccount:"):
                yield "/".join(subject.name.split(":")[2:])


def user_of(pod: Pod) -> str:
    return f"system:serviceaccount:{pod.metadata.namespace}:{pod.spec.service_account_name}"


def is_custom(group: str) -> bool:
    """Built-in groups have no dot, or end in k8s.io; so do a few CRDs, such as the Gateway API's."""
    return "." in group and (
        not group.endswith(".k8s.io") or group.startswith(("gateway.", "snapshot.", "autoscaling."))
    )


class Grants:
    def __init__(self, roles: Iterable[Role], bindings: Iterable[Binding]) -> None:
        rules = {role.metadata.key: role.rules or [] for role in roles}
        self._by_account: dict[str, list[tuple[str, Rule]]] = defaultdict(list)
        self._by_group: dict[str, list[Rule]] = defaultdict(list)
        for binding in bindings:
            granted = rules.get(binding.role_key, ())
            for account in binding.accounts:
                self._by_account[account] += [(binding.metadata.namespace, rule) for rule in granted]
            for group in (subject for subject in binding.subjects or () if subject.kind == "Group"):
                self._by_group[group.name] += granted

    def may_do_more_than_scrape(self, account: str) -> bool:
        own = [rule for _, rule in self._by_account.get(account, ())]
        own += self._by_group.get(f"system:serviceaccounts:{account.partition('/')[0]}", ())
        if any(
            rule.resources not in ([], _IMAGE_PULLS) or not all(url.startswith("/metrics") for url in rule.urls)
            for rule in own
        ):
            return True
        # Every cluster gives all accounts a few rights, which a pod that is shown the token has anyway.
        # So does an operator that opens an object of its own to everyone, as sealed-secrets does its Service.
        public = (rule for group in _EVERY_ACCOUNT for rule in self._by_group.get(group, ()))
        return any(rule.is_powerful and not rule.resource_names for rule in public)

    def granted(self, account: str) -> Granted:
        return self._by_account.get(account, ())

    def rules(self, account: str) -> list[Rule]:
        """Without those of its groups: what every account may do marks none of them as a controller."""
        return [rule for _, rule in self._by_account.get(account, ()) if rule.resources]

    def watches_like_a_controller(self, account: str) -> bool:
        return any(
            rule.resources and {"watch", "*"} & set(rule.verbs) and (not place or any(map(is_custom, rule.api_groups)))
            for place, rule in self._by_account.get(account, ())
        )

    def watched_custom_resources(self, account: str) -> set[str]:
        return {
            f"{resource}.{group}"
            for rule in self.rules(account)
            for group in filter(is_custom, rule.api_groups)
            for resource in rule.resources
            if resource.isalnum() and rule.allows("watch", group, resource)
        }

    def managed_groups(self, account: str) -> set[str]:
        """The API groups in which it may watch and write every resource, whichever there are."""
        return {
            group
            for rule in self.rules(account)
            for group in filter(is_custom, rule.api_groups)
            if rule.allows("watch", group, "*") and any(rule.allows(verb, group, "*") for verb in ("update", "patch"))
        }

    def writes_every_status(self, account: str) -> bool:
        return any(
            {"update", "patch", "*"} & set(rule.verbs) and {"*", "*/status"} & set(rule.resources)
            for rule in self.rules(account)
            if "*" in rule.api_groups
        )

    def writable_statuses(self, account: str, crds: Mapping[str, bool]) -> tuple[str, ...]:
        """`crds` says of each whether its status is a subresource. If not, it is written with the object."""
        writable = {
            f"{resource.removesuffix('/status')}.{group}"
            for rule in self.rules(account)
            if {"update", "patch", "*"} & set(rule.verbs)
            for group in rule.api_groups
            for resource in rule.resources
            if resource == "*" or resource.endswith("/status") or crds.get(f"{resource}.{group}") is False
        }
        everything = self.writes_every_status(account)
        return tuple(
            name for name in crds if everything or name in writable or f"*.{name.partition('.')[2]}" in writable
        )


def in_words(rights: Collection[Right]) -> str:
    """'list and watch widgets.example.com in all namespaces'."""
    places: dict[tuple[str, tuple[str, ...]], list[str]] = defaultdict(list)
    for (place, verbs), resources in as_roles(rights).items():
        places[verbs, tuple(resources)].append(place)
    return "; ".join(
        f"{some(verbs.split(','))} {some(resources, 5)} " + ("cluster-wide" if "" in where else f"in {some(where, 5)}")
        for (verbs, resources), where in places.items()
    )


def as_roles(rights: Collection[Right]) -> dict[tuple[str, str], list[str]]:
    """The resources by namespace and verbs. One role gives each of its verbs on each of its resources."""
    verbs: dict[tuple[str, str], set[str]] = defaultdict(set)
    for right in rights:
        verbs[right.namespace, right.target].add(right.verb)
    roles = defaultdict(list)
    for (place, target), own in sorted(verbs.items()):
        roles[place, ",".join(sorted(own))].append(target)
    return roles
