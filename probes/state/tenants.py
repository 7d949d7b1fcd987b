"""Whether trouble with some objects can be one tenant's affair, or lies with their controller."""

from collections.abc import Iterable


def is_no_tenants(name: str, home: str = "") -> bool:
    """A tenant is a namespace. An object in none, or in its controller's `home`, may be anybody's."""
    return name.rpartition("/")[0] in ("", home)


def spans_tenants(names: Iterable[str], home: str = "") -> bool:
    """An object that is no tenant's counts alone."""
    return len({name if is_no_tenants(name, home) else name.rpartition("/")[0] for name in names}) > 1
