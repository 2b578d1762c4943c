"""Taking leases back holds nobody up for long, whatever their holders are doing."""
import contextlib
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from calls import at_once, opened, outcome
from harness.cluster import names_in
from harness.waiting import wait_until

DELAY_SECONDS_MAX = 3
SLACK_SECONDS = 2  # for a busy machine; two delays would still be too long


@contextlib.contextmanager
def killed(cluster, point):
    cluster.mount_process(point).kill()
    yield


def stopped(cluster, point):
    return cluster.mount_stopped(point)


def contents_of(folders):
    return [{path.name: path.read_text() for path in folder.iterdir()} for folder in folders]


@pytest.mark.parametrize("absence", [killed, stopped])
def test_an_absent_mount_delays_changes_on_all_targets_just_once(own_cluster, absence):
    point = own_cluster.add_mount()
    folders = own_cluster.directories_on_different_targets(4)
    theirs = [own_cluster.seen_from(point, folder) for folder in folders]
    for folder in folders:
        for name in ("removed", "renamed", "written"):
            (folder / name).write_text("old")
    contents_of(theirs)

    with absence(own_cluster, point):
        began = time.monotonic()
        for folder in folders:
            (folder / "removed").unlink()
            (folder / "renamed").rename(folder / "moved")
            (folder / "written").write_text("new")
        assert time.monotonic() - began < DELAY_SECONDS_MAX + SLACK_SECONDS / 2

    awake = theirs if absence is stopped else folders
    assert contents_of(awake) == [{"moved": "old", "written": "new"}] * 4


def test_what_a_stopped_mount_holds_back_delays_a_reader_once_and_is_seen_later(own_cluster):
    point = own_cluster.add_mount()
    (point / "file").touch()
    with opened(point / "file", os.O_WRONLY) as descriptor:
        os.write(descriptor, b"held back")

        with own_cluster.mount_stopped(point):
            began = time.monotonic()
            for _ in range(10):
                assert (own_cluster.mount / "file").read_bytes() in (b"", b"held back")
            assert time.monotonic() - began < DELAY_SECONDS_MAX + SLACK_SECONDS

        wait_until(lambda: (own_cluster.mount / "file").read_bytes() == b"held back", "the write")


def test_a_mount_that_stops_in_mid_append_delays_the_next_once_and_overwrites_nothing(own_cluster):
    point = own_cluster.add_mount()
    path = own_cluster.mount / "log"
    path.write_bytes(b"old ")
    flags = os.O_WRONLY | os.O_APPEND

    with opened(path, flags) as own, opened(point / "log", flags) as theirs:
        with ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack:
            with own_cluster.pausing_at("size-measured") as await_pause:
                late = pool.submit(os.write, theirs, b"late")
                await_pause()
                stack.enter_context(own_cluster.mount_stopped(point))
            began = time.monotonic()
            os.write(own, b"first ")
            os.write(own, b"second ")
            assert time.monotonic() - began < DELAY_SECONDS_MAX + SLACK_SECONDS

    assert late.result() == 4
    assert path.read_bytes() == b"old first second late"


def test_a_call_that_waited_for_a_stopped_mount_gets_the_new_size(own_cluster):
    """The mount hears the recall only then, and its kernel must not ignore the reply for that."""
    path, point = own_cluster.mount / "file", own_cluster.add_mount()
    path.write_bytes(b"old")
    with ThreadPoolExecutor(1) as pool, opened(point / "file", os.O_WRONLY) as descriptor:
        assert os.fstat(descriptor).st_size == 3

        with own_cluster.mount_stopped(point):
            os.truncate(path, 100)
            size = pool.submit(os.lseek, descriptor, 0, os.SEEK_END)
            wait_until(size.running, "the call to begin")

        assert size.result() == 100


def remove(path):
    path.unlink()


def rename(path):
    path.rename(path.with_suffix(".moved"))


def move_across(path):
    path.rename(path.parent.parent / path.name)


@pytest.mark.parametrize("change", [remove, rename, move_across])
def test_two_mounts_take_names_from_each_other_at_once(directory, elsewhere, uncached, change):
    """Each holds the directory's lock in its kernel, which the other's recall needs."""
    names = [[f"{side}-{number}" for number in range(10)] for side in range(2)]
    (directory / "folder").mkdir()
    for name in names[0] + names[1]:
        (directory / "folder" / name).touch()

    def take(side):
        folder = [directory, elsewhere][side] / "folder"
        for own, other in zip(names[side], names[1 - side][1:] + ["none"]):
            outcome(os.stat, folder / other)
            change(folder / own)

    for root in (directory, elsewhere):
        assert len([path.stat() for path in (root / "folder").iterdir()]) == 20
    at_once(take, [0, 1])

    left = names_in(uncached / "folder")
    assert left == sorted(f"{name}.moved" for name in names[0] + names[1] if change is rename)
    for root in (directory, elsewhere):
        assert names_in(root / "folder") == left
        assert not any((root / "folder" / name).exists() for name in names[0] + names[1])
