"""Two views of one directory: `directory` on the shared mount, and `elsewhere` on another."""
import pytest


@pytest.fixture
def elsewhere(cluster, directory):
    """Its cache outlasts the test, so whatever shows there does not owe that to a time-out."""
    return cluster.seen_from(cluster.add_mount("cache=600"), directory)


@pytest.fixture
def uncached(cluster, directory):
    """The directory as the daemons have it now."""
    return cluster.seen_from(cluster.add_mount("cache=0"), directory)
