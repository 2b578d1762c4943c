"""What small files cost, in requests of all kinds to all daemons, and where they end up."""
import collections
import contextlib
import os
import random

import pytest

from harness.cluster import Cluster, home_target, targets_of

FILES = 500


@pytest.fixture(scope="module", params=[4, 12], ids="{} targets".format)
def quiet(request):
    """A cluster that nothing else uses, and a second mount."""
    with contextlib.closing(Cluster(request.param)) as cluster:
        yield cluster.up(), cluster.add_mount()


@pytest.fixture
def cluster(quiet):
    return quiet[0]


@pytest.fixture
def directory(cluster):
    """Never removed, since reaping its files would be counted against the next test."""
    path = cluster.new_directory() / "deep" / "in" / "a" / "tree"
    path.mkdir(parents=True)
    return path


@pytest.fixture
def elsewhere(quiet, directory):
    return quiet[0].seen_from(quiet[1], directory)


def contents_of(number, size=None):
    return bytes([number % 251]) * (size or 1 + number * 131 % 65536)


def make_files(directory, size=None, flags=os.O_WRONLY, count=FILES):
    for number in range(count):
        descriptor = os.open(directory / str(number), flags | os.O_CREAT | os.O_EXCL, 0o600)
        os.write(descriptor, contents_of(number, size))
        os.fchmod(descriptor, 0o640)
        os.utime(descriptor, (1, 2))
        os.close(descriptor)


def read_files(directory, numbers):
    for number in numbers:
        assert (directory / str(number)).read_bytes() == contents_of(number)


@pytest.mark.parametrize("size, flags", [(3901, os.O_WRONLY), (65536, os.O_WRONLY),
                                         (None, os.O_RDWR)])
def test_a_new_file_with_its_bytes_mode_and_times_is_one_request(cluster, directory, elsewhere,
                                                                 size, flags):
    with cluster.counting() as counts:
        make_files(directory, size, flags)

    assert 1 <= counts.requests / FILES <= 1.2
    for number in range(FILES):
        status = (elsewhere / str(number)).stat()
        assert (status.st_mode, status.st_atime, status.st_mtime) == (0o100640, 1, 2)
        assert (elsewhere / str(number)).read_bytes() == contents_of(number, size)


def test_so_it_is_for_a_program_that_examines_its_descriptor(cluster, directory):
    with cluster.counting() as counts:
        for number in range(FILES):
            with open(directory / str(number), "w") as file:
                assert not file.isatty() and file.tell() == os.fstat(file.fileno()).st_size == 0
                file.write("text")

    assert counts.requests / FILES <= 1.2


def test_so_it_is_for_cp_a(cluster, directory, sandbox):
    make_files(sandbox.path, 3901)

    with cluster.counting() as counts:
        cluster.run("cp", "-a", sandbox.path, directory / "copy")

    assert counts.requests / FILES <= 1.2
    status = (directory / "copy" / "0").stat()
    assert (status.st_mode, status.st_size, status.st_mtime) == (0o100640, 3901, 2)


def test_so_it_is_in_a_directory_that_another_mount_has_filled(cluster, directory, elsewhere):
    for number in range(200):
        (directory / f"old-{number}").touch()

    with cluster.counting() as counts:
        make_files(elsewhere, 3901, count=2000)

    assert counts.requests / 2000 <= 1.2


def test_so_it_is_in_a_directory_that_has_spread(cluster, directory):
    os.setxattr(directory, "user.weft.spread", b"1")

    with cluster.counting() as counts:
        make_files(directory, 3901, count=4000)

    assert counts.requests / 4000 <= 1.2


def test_reading_a_few_small_files_is_at_most_one_request_each(cluster, directory, elsewhere):
    make_files(directory)
    numbers = random.Random(1).sample(range(FILES), FILES // 5)

    with cluster.counting() as counts:
        read_files(elsewhere, numbers)

    assert 0 < counts.requests / len(numbers) <= 1.2


@pytest.mark.parametrize("order", [list, sorted], ids=["as listed", "sorted"])
def test_a_walk_finds_the_next_files_fetched(cluster, directory, elsewhere, order):
    make_files(directory)

    with cluster.counting() as counts:
        read_files(elsewhere, map(int, order(os.listdir(elsewhere))))

    assert 0 < counts.requests / FILES <= 0.3


def test_mkdir_and_rmdir_deep_in_a_tree_mostly_stay_on_one_target(cluster, directory):
    paths = [directory / str(number // 10) / str(number) if number % 10
             else directory / str(number // 10) for number in range(FILES)]

    with cluster.counting() as made:
        for path in paths:
            path.mkdir()
    moved = sum(home_target(path) != home_target(path.parent) for path in paths)
    with cluster.counting() as removed:
        for path in reversed(paths):
            path.rmdir()

    assert 1 <= made.requests / FILES <= 1.5
    assert 1 <= removed.requests / FILES <= 1.5
    assert 0 < moved <= FILES / 8, "only those wait for a sync"


def test_lone_appends_travel_together(cluster, directory, elsewhere):
    lines = [b"%079d\n" % number for number in range(3000)]
    (directory / "log").write_bytes(b"first\n")

    with cluster.counting() as counts:
        with open(directory / "log", "ab", buffering=0) as log:
            for line in lines:
                log.write(line)

    assert counts.requests / len(lines) <= 0.05
    assert (elsewhere / "log").read_bytes() == b"first\n" + b"".join(lines)


def test_files_that_outgrow_a_request_still_take_the_targets_in_turn(cluster, directory):
    for number in range(cluster.targets):
        with open(directory / str(number), "wb", buffering=0) as file:
            file.write(b"header")
            file.write(bytes(65536))

    firsts = {targets_of(directory / str(number))[0] for number in range(cluster.targets)}
    assert len(firsts) == cluster.targets


def unpack(directory, chance, shape):
    """Like tar, with so many subdirectories at each depth."""
    directory.mkdir()
    for number in range(chance.randrange(20)):
        (directory / f"file-{number}").write_bytes(bytes(int(chance.expovariate(1 / 9000))))
    for number in range(shape[0] if shape else 0):
        unpack(directory / str(number), chance, shape[1:])


@pytest.mark.parametrize("shape", [[300], [4, 4, 4, 4]], ids=["flat", "bushy"])
def test_an_unpacked_tree_leaves_no_target_with_twice_its_share(cluster, directory, shape):
    before = cluster.status()
    unpack(directory / "tree", random.Random(2), shape)
    inodes = collections.Counter(map(home_target, directory.rglob("*")))

    assert max(inodes.values()) < 2 * sum(inodes.values()) / cluster.targets
    added = [new["bytes_used"] - old["bytes_used"] for old, new in zip(before, cluster.status())]
    assert max(added) < 2 * sum(added) / cluster.targets
