import pytest

from lab.browser import firefox
from lab.cluster import Lab


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        yield lab


@pytest.fixture(scope="module")
def browser():
    with firefox() as browser:
        yield browser


def pytest_collection_modifyitems(items):
    """The longest files start first, so that the processes finish together."""
    longest = ("test_default_timings", "test_resilience", "test_sources", "test_preflight", "test_commands")
    items.sort(key=lambda item: longest.index(item.path.stem) if item.path.stem in longest else len(longest))
