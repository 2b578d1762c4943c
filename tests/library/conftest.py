"""Fixtures for the tests of libweft's public interface."""
import pytest


@pytest.fixture
def folder(cluster, directory):
    """The library's name for `directory`."""
    return cluster.inside(directory)


@pytest.fixture
def file(client, folder):
    """The new, empty file `directory / "file"`, in strips of 4 KiB over all four targets."""
    with client.open(f"{folder}/file", stripe_size=4096) as opened:
        yield opened
