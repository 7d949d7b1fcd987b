"""What RBAC says of a pod's ServiceAccount, and what has been taken from it while the pod ran."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import product

from probes.kube.rbac import VERBS, Granted, Right, permits


class Account:
    def __init__(self, namespaces_with: Callable[[str], set[str] | None]) -> None:
        self.namespaces_with = namespaces_with  # objects of a custom resource
        self.granted: Granted = ()
        self.watches: Sequence[str] = ()
        self.revoked: dict[Right, float] = {}
        self.disturbed_at = 0.0  # when its rules last changed, or one of its kinds came or went
        self._crds: Collection[str] = ()

    def note(self, granted: Granted, watches: Sequence[str], crds: Collection[str], now: float) -> bool:
        """Whether its rules have changed."""
        if self.granted and (
            granted != self.granted or any((each in crds) != (each in self._crds) for each in watches)
        ):
            self.disturbed_at = now
        before, self.granted, self.watches, self._crds = self.granted, granted, watches, crds
        if granted == before:
            return False
        lost = dict.fromkeys(self._spelled_out([each for each in before if each not in granted]), now) | self.revoked
        self.revoked = {right: at for right, at in lost.items() if not permits(granted, right)}
        return True

    @property
    def doubted(self) -> list[Right]:
        """The lists and writes of a status that it has lost, and the reads that it lacks of its own kinds."""
        lost = sorted(right for right in self.revoked if right.verb == "list" and right.resource.isalnum())
        rules, named = [rule for _, rule in self.granted], {right.collection for right in lost}
        statuses = (
            Right(verb, group, resource.removesuffix("/status"))
            for rule in rules
            for verb, group, resource in product(("list", "watch"), rule.api_groups, rule.resources)
            if resource.endswith("/status")
        )
        unread = (each for each in statuses if not any(r.allows(each.verb, each.group, each.resource) for r in rules))
        return [
            *sorted(
                each for each in self.revoked if each.verb in ("update", "patch") and each.resource.endswith("/status")
            ),
            *lost,
            *(right for right in unread if right.collection in self._crds and right.collection not in named),
        ]

    def _spelled_out(self, granted: Granted) -> Iterator[Right]:
        for namespace, rule in granted:
            named = set(product(rule.api_groups, rule.resources))
            if "*" in rule.resources:
                kinds = (name.partition(".") for name in self._crds)
                own = [(group, plural) for plural, _, group in kinds if {group, "*"} & set(rule.api_groups)]
                named.update(own, ((group, f"{plural}/status") for group, plural in own))
            for verb, (group, resource) in product(VERBS if "*" in rule.verbs else rule.verbs, named):
                yield Right(verb, group, resource, namespace)
