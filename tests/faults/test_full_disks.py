"""One of four targets has a small disk. When it is full, writes fail and nothing else does."""
import contextlib
import errno
import os
from types import SimpleNamespace

import pytest
from aftermath import EPOLL, MIB, assert_needs_no_repair, directory_on, narrow_file_on, write_synced
from disks import add_disk

from harness.cluster import names_in, targets_of
from harness.data import noise
from harness.library import Client, fails_with, weft
from harness.waiting import wait_until

SMALL = 1
DISK_BYTES = 96 * MIB
DATA = noise(8 * MIB)

also_on_tmpfs = pytest.mark.parametrize("tight", [("ext4", {}), ("tmpfs", EPOLL)],
                                        ids=["ext4", "tmpfs-epoll"], indirect=True)


@pytest.fixture
def tight(request, new_cluster):
    kind, env = getattr(request, "param", ("ext4", {}))
    cluster = new_cluster(env=env).make(lease_seconds=2)
    disk = add_disk(cluster, SMALL, DISK_BYTES, kind)
    directory = directory_on(cluster.up(), SMALL)
    write_synced(directory / "earlier", DATA)
    return SimpleNamespace(cluster=cluster, disk=disk, directory=directory,
                           daemon=cluster.daemon(SMALL))


def write_too_much(path):
    """Returns the error of the first call that fails, which may be the close."""
    with pytest.raises(OSError) as caught, open(path, "r+b" if path.exists() else "wb") as file:
        for _ in range(5 * DISK_BYTES // len(DATA)):
            file.write(DATA)
    return caught.value.errno


def fill_from_outside(disk):
    with open(disk / "filler", "wb", buffering=0) as file:
        for size in (MIB, 4096):
            with fails_with(errno.ENOSPC):
                while True:
                    file.write(bytes(size))


def wait_for_room(cluster, count):
    wait_until(lambda: cluster.status()[SMALL]["disk_free_bytes"] >= count, "the space to return")


@also_on_tmpfs
def test_a_write_that_fills_a_target_fails_and_deleting_makes_room(tight):
    assert write_too_much(tight.directory / "large") == errno.ENOSPC

    assert (tight.directory / "earlier").read_bytes() == DATA
    write_synced(narrow_file_on(tight.directory, SMALL + 1, "elsewhere"), DATA)
    (tight.directory / "large").unlink()
    wait_for_room(tight.cluster, len(DATA))
    write_synced(tight.directory / "later", DATA)
    assert (tight.directory / "later").read_bytes() == DATA
    assert tight.daemon.is_running()
    assert_needs_no_repair(tight.cluster, "--scrub")


@pytest.mark.parametrize("finish", [os.fsync, lambda descriptor: os.close(os.dup(descriptor))],
                         ids=["fsync", "close"])
def test_a_buffered_write_that_does_not_fit_fails_by_the_end(tight, finish):
    path = narrow_file_on(tight.directory, SMALL, "small")
    fill_from_outside(tight.disk)

    with open(path, "wb", buffering=0) as file, fails_with(errno.ENOSPC):
        file.write(b"a few bytes")
        finish(file.fileno())


def test_the_library_refuses_writes_and_allocations_that_do_not_fit(tight):
    path = tight.cluster.inside(narrow_file_on(tight.directory, SMALL, "large"))

    with Client(tight.cluster.store) as client, client.open(path) as file:
        with fails_with(errno.ENOSPC):
            weft.allocate(file, 0, 0, DISK_BYTES)
        with fails_with(errno.ENOSPC):
            file.write(DATA * (DISK_BYTES // len(DATA)))
        stored = file.read(DISK_BYTES)
        assert (DATA * (DISK_BYTES // len(DATA))).startswith(stored)
        weft.ftruncate(file, 0)
        assert file.write(DATA) == len(DATA)


@pytest.mark.parametrize("restart", [False, True], ids=["running", "restarted"])
def test_deleting_works_when_another_program_has_filled_the_disk(tight, restart):
    write_synced(narrow_file_on(tight.directory, SMALL, "large"), DATA * 4)
    for number in range(300):
        (tight.directory / f"small-{number}").write_bytes(b"x")
    tight.cluster.run("sync", "--file-system", tight.disk)  # ext4 then knows what is free
    fill_from_outside(tight.disk)
    if restart:
        tight.cluster.kill_daemon(SMALL)
    daemon = tight.cluster.daemon(SMALL)

    with fails_with(errno.ENOSPC):
        write_synced(tight.directory / "refused", DATA)
    for name in set(names_in(tight.directory)) - {"earlier"}:
        (tight.directory / name).unlink()

    wait_for_room(tight.cluster, len(DATA) // 2)
    write_synced(tight.directory / "later", DATA)
    assert [(tight.directory / name).read_bytes() for name in ("earlier", "later")] == [DATA] * 2
    assert daemon.is_running()
    assert_needs_no_repair(tight.cluster, "--scrub")


def test_metadata_alone_cannot_fill_the_disk(tight):
    paths = [tight.directory / f"f{number}" for number in range(40)]
    for path in paths:
        path.touch()

    with fails_with(errno.ENOSPC):
        for path in paths:
            for number in range(64):
                os.setxattr(path, f"user.{number}", DATA[number:number + 60000])
    for path in paths:
        path.unlink()

    assert names_in(tight.directory) == ["earlier"]
    wait_for_room(tight.cluster, 4 * len(DATA))
    write_synced(tight.directory / "later", DATA)
    assert tight.daemon.is_running()


@pytest.mark.parametrize("before_the_strip", [0, 1000, 20000])
def test_an_append_that_meets_a_full_target_adds_just_what_it_says(new_cluster, before_the_strip):
    strip, record = 64 * 1024, DATA[:36000]
    cluster = new_cluster(targets=2, options=["--stripe-size", strip]).make()
    disk = add_disk(cluster, SMALL, DISK_BYTES, "tmpfs")
    paths = [cluster.up().mount / "a", cluster.mount / "b"]
    for path in paths:
        write_synced(path, DATA[:strip - before_the_strip])
    (disk / "filler").write_bytes(bytes(cluster.status()[SMALL]["disk_free_bytes"] + MIB))

    for path in paths:
        old = path.read_bytes()
        first, second = targets_of(path)
        fails_at_once = (first if before_the_strip else second) == SMALL
        with open(path, "ab", buffering=0) as file:
            with fails_with(errno.ENOSPC) if fails_at_once else contextlib.nullcontext():
                count = 0
                count = file.write(record)

        assert count == (0 if fails_at_once else before_the_strip or len(record))
        assert path.read_bytes() == old + record[:count]


def test_an_append_that_fills_its_target_half_way_gives_a_true_count(new_cluster):
    cluster = new_cluster(targets=1).make()
    disk = add_disk(cluster, 0, DISK_BYTES, "tmpfs")
    write_synced(path := cluster.up().mount / "f", b"old")
    (disk / "filler").write_bytes(bytes(cluster.status()[0]["disk_free_bytes"] - 384 * 1024))

    with open(path, "ab", buffering=0) as file:
        count = file.write(DATA[:512 * 1024])

    assert 0 < count < 512 * 1024 and path.read_bytes() == b"old" + DATA[:count]


@pytest.mark.parametrize("how", ["plain", "keeping the size", "then truncating"])
def test_space_that_was_allocated_and_then_punched_is_freed(cluster, directory, how):
    path = directory / "f"
    path.touch()
    cluster.run("fallocate", *["--keep-size"] * (how == "keeping the size"), "-l", 64 * MIB, path)
    os.truncate(path, 64 * MIB)
    objects = cluster.object_files(path).values()
    assert sum(file.stat().st_blocks for file in objects) * 512 >= 64 * MIB

    if how == "then truncating":
        os.truncate(path, 4 * MIB)
    else:
        cluster.run("fallocate", "--punch-hole", "-o", 4 * MIB, "-l", 60 * MIB, path)

    assert 4 * MIB <= sum(file.stat().st_blocks for file in objects) * 512 < 5 * MIB
    assert path.read_bytes() == bytes(4 * MIB if how == "then truncating" else 64 * MIB)
    assert path.stat().st_blocks * 512 < 5 * MIB
