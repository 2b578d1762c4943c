"""A directory spreads, and is removed, wholly or not at all, whatever happens to the daemons."""
import contextlib
import errno
import itertools
import subprocess

import pytest
from aftermath import (MIB, assert_needs_no_repair, directory_on, sync_path,
                       wait_until_daemons_are_quiet)
from disks import add_disk, cut_power

from harness.acls import DEFAULT, encode, get_acl, set_acl
from harness.cluster import Cluster, names_in
from harness.library import fails_with
from harness.spreading import has_spread, make_empty_files, names_by_part, spread
from harness.tree import crash_points
from harness.waiting import wait_until

TARGETS = [0, 1, 2]
ACL = "u::rwx,u:5:r-x,g::---,m::r-x,o::---"
NAMES = sorted(f"{number}" for number in range(30))
POINTS = crash_points("change-") + crash_points("participant-")


def fill(directory):
    make_empty_files(directory, NAMES[1:])
    (directory / NAMES[0]).mkdir()
    set_acl(directory, ACL, DEFAULT)


def assert_is_whole(directory):
    assert names_in(directory) == NAMES and directory.stat().st_nlink == 3
    assert all((directory / name).exists() for name in NAMES)
    assert get_acl(directory, DEFAULT) == encode(ACL)


def inode_count(cluster):
    return sum(server["inodes"] for server in cluster.status())


@pytest.fixture(scope="module")
def crashable():
    with contextlib.closing(Cluster(4)) as cluster:
        cluster.up()
        homes = [directory_on(cluster, target) for target in range(4)]
        yield cluster, cluster.add_mount("cache=0"), itertools.cycle(homes)


@contextlib.contextmanager
def crashing(cluster, point):
    # Or what earlier changes do after their answers could take the crash.
    if not point.endswith(("-prepared", "-decided")):
        wait_until_daemons_are_quiet(cluster)
    with cluster.crashing_at(point) as crash:
        yield
        wait_until(crash.reached, f"a crash at {point}")


@pytest.mark.parametrize("point", POINTS)
def test_a_directory_spreads_and_is_removed_once_despite_a_crash(crashable, point):
    cluster, witness, homes = crashable
    full, empty = (cluster.new_directory(next(homes)) for _ in range(2))
    fill(full)
    spread(empty)
    inodes = inode_count(cluster)

    with crashing(cluster, point):
        spread(full)
    with crashing(cluster, point):
        empty.rmdir()

    assert has_spread(cluster.seen_from(witness, full))
    assert_is_whole(cluster.seen_from(witness, full))
    assert not cluster.seen_from(witness, empty).exists() and inode_count(cluster) == inodes - 1
    assert_needs_no_repair(cluster)


@pytest.fixture(scope="module")
def cuttable():
    """Its mount belongs to no rank, so it outlives the cuts."""
    with contextlib.closing(Cluster(len(TARGETS))) as cluster:
        cluster.make()
        for target in TARGETS:
            add_disk(cluster, target, 512 * MIB)
        cluster.run("weft", "up", cluster.store)
        yield cluster, cluster.add_mount("cache=0")


@pytest.mark.parametrize("decided, undecided", itertools.permutations(["spread", "rmdir"]))
def test_a_cut_keeps_a_decided_change_and_synced_names_and_drops_an_undecided_change(
        cuttable, decided, undecided):
    cluster, mount = cuttable
    full, parent, synced = (directory_on(cluster, 1, mount) for _ in range(3))
    empty, names = cluster.new_directory(parent), names_by_part(spread(synced), len(TARGETS))
    fill(full)
    for path in (full, spread(empty), mount):
        sync_path(path)
    wait_until_daemons_are_quiet(cluster)
    # This mount dies with the power, so that nothing is asked for again.
    doomed = cluster.add_mount("cache=0")
    commands = {"spread": ["weft", "layout", "--spread", doomed / full.name],
                "rmdir": ["rmdir", doomed / empty.relative_to(mount)]}

    with contextlib.ExitStack() as stack:
        for change, point in (decided, "change-decided"), (undecided, "change-voted"):
            reached = stack.enter_context(cluster.pausing_at(point))
            stack.callback(cluster.start(*commands[change], stderr=subprocess.DEVNULL).kill)
            reached()
        make_empty_files(synced, names)
        sync_path(synced)
        cut_power(cluster, TARGETS, cluster.mount_process(doomed).kill)
    cluster.run("weft", "up", cluster.store)

    assert_is_whole(full)
    assert has_spread(full) == empty.exists() == (decided == "spread")
    assert names_in(synced) == sorted(names)
    assert_needs_no_repair(cluster)


def test_creates_go_on_while_a_target_is_down_and_it_spreads_afterwards(cuttable):
    """Meanwhile it gets a few more names than one change can move."""
    cluster, _ = cuttable
    mount = cluster.add_mount()
    directory = directory_on(cluster, 0, mount)
    made = [f"{number:0255}" for number in range(6100)]
    wait_until_daemons_are_quiet(cluster)
    cluster.kill_rank(2)

    make_empty_files(directory, made)

    cluster.run("weft", "up", cluster.store)
    with fails_with(errno.EFBIG):
        spread(directory)
    for name in (directory, f"weft:/{directory.name}"):
        result = cluster.run("weft", "layout", "--spread", name, check=False,
                             env={"WEFT_STORE": cluster.store})
        assert result.returncode == 1 and "too large to spread" in result.stderr
    for _ in range(400):
        (directory / made.pop()).unlink()

    def grow():
        more = [f"{len(made) + number}" for number in range(100)]
        make_empty_files(directory, more)
        made.extend(more)
        return has_spread(directory)

    wait_until(grow, "the directory to spread")
    assert names_in(directory) == sorted(made)
