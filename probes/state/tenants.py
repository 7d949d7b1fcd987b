"""Whether trouble with some objects can be one tenant's affair, or lies with their controller."""

from collections.abc import Iterable


def spans_tenants(names: Iterable[str]) -> bool:
    """A tenant is a namespace. An object that is in none may be anybody's, and so stands for a tenant of its own."""
    return len({name.rpartition("/")[0] or name for name in names}) > 1
