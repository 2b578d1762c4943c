"""The round trips that make small things fast. Counts stand in for timings, which would be flaky.

Each limit is for one operation through the mount. The slack allows for work that is done once.
"""
import contextlib
import itertools
import os
import time

import pytest

from harness.cluster import LEASE_GRANTED_SECONDS, Cluster
from harness.waiting import wait_until

FILES = 500
SLACK = 0.05


@contextlib.contextmanager
def closing_later():
    """Yields a close() that flushes, but leaves the release until the block is over.

    Releases go out in batches on a timer, so their number of requests depends on the load.
    """
    with contextlib.ExitStack() as stack:
        def close(descriptor):
            stack.callback(os.close, os.dup(descriptor))
            os.close(descriptor)

        yield close


def make_files(directory, size, close=os.close):
    for number in range(FILES):
        descriptor = os.open(directory / str(number), os.O_WRONLY | os.O_CREAT)
        os.write(descriptor, bytes(size))
        close(descriptor)


@pytest.fixture(scope="module", params=[4, 12], ids="{} targets".format)
def quiet(request):
    """A cluster that nothing else uses, and a second mount whose cache outlasts any test."""
    with contextlib.closing(Cluster(request.param)) as cluster:
        yield cluster.up(), cluster.add_mount("cache=600")


@pytest.fixture
def cluster(quiet):
    return quiet[0]


@pytest.fixture
def directory(cluster):
    """Never removed, since reaping its files would be counted against the next test."""
    return cluster.new_directory()


@pytest.fixture
def elsewhere(quiet, directory):
    """The directory on the second mount."""
    return quiet[0].seen_from(quiet[1], directory)


def test_a_size_update_rides_on_a_change_of_attributes(cluster, directory, elsewhere):
    make_files(elsewhere, 0)

    with closing_later() as close, cluster.counting() as counts:
        def set_times_and_close(descriptor):
            os.utime(descriptor, (1, 2))
            close(descriptor)

        make_files(elsewhere, 3901, set_times_and_close)

    assert counts["contiguous_requests"] == FILES
    assert counts.requests / FILES <= 3 + SLACK
    status = (directory / "0").stat()
    assert (status.st_size, status.st_mtime) == (3901, 2)


def test_a_stat_of_a_new_name_is_one_request(cluster, directory, elsewhere):
    make_files(directory, 3901)

    with cluster.counting() as counts:
        assert all((elsewhere / str(number)).stat().st_size == 3901 for number in range(FILES))

    assert 0 < counts.requests / FILES <= 1 + SLACK


def test_a_long_listing_takes_no_request_for_each_file(cluster, directory, elsewhere):
    make_files(directory, 3901)
    time.sleep(LEASE_GRANTED_SECONDS)

    with cluster.counting() as counts:
        listing = cluster.run("ls", "-l", elsewhere).stdout

    assert listing.count(" 3901 ") == FILES
    assert 0 < counts.requests / FILES <= SLACK


def test_removing_a_known_name_is_one_request(cluster, elsewhere):
    make_files(elsewhere, 0)

    with cluster.counting() as counts:
        for number in range(FILES):
            (elsewhere / str(number)).unlink()

    assert 1 <= counts.requests / FILES <= 1 + SLACK


def test_releases_share_their_requests(cluster, elsewhere):
    descriptors = []
    make_files(elsewhere, 0, descriptors.append)

    with cluster.counting() as counts:
        for descriptor in descriptors:
            os.close(descriptor)

    assert counts.requests < FILES / 2


def test_mounts_that_write_their_own_parts_of_a_file_hold_their_writes_back(directory, elsewhere,
                                                                            cluster):
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(open(root / "file", "wb", buffering=0))
                 for root in (directory, elsewhere)]
        time.sleep(LEASE_GRANTED_SECONDS)
        with cluster.counting() as counts:
            for number in range(FILES):
                for part, file in enumerate(files):
                    os.pwrite(file.fileno(), bytes(4096), (part * FILES + number) * 4096)

    assert counts.requests / (2 * FILES) <= SLACK


def test_mounts_that_create_in_one_directory_seldom_ask_for_its_attributes(cluster, quiet):
    def a_burst_does():
        directory = cluster.new_directory()
        roots = itertools.cycle([directory, cluster.seen_from(quiet[1], directory)])
        with closing_later() as close, cluster.counting() as counts:
            for number in range(FILES):
                close(os.open(next(roots) / str(number), os.O_WRONLY | os.O_CREAT))
        return counts.requests / FILES < 3.5

    # The directory's attributes are promised for a time, so a busy machine may need several tries.
    wait_until(a_burst_does, "creates in turn to take a lookup, a create and little more")
