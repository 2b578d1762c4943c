"""A copy's disk fills, fails or hangs. What is acknowledged is on every copy that status counts."""
import contextlib
import errno
import fcntl
import functools
import itertools
import os
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ext4
from harness.data import noise
from harness.interposer import Interposer
from harness.library import Client, fails_with, weft
from harness.waiting import wait_until

MIB = 1 << 20
PIECE = noise(MIB)
DISK_BYTES = 96 * MIB
FIBMAP = 1
SLOW_SYNCS = 20  # more than a daemon has workers
FOLDERS = {"primary": "0", "secondary": "0.2"}


@pytest.fixture(params=FOLDERS)
def role(request):
    return request.param


@pytest.fixture
def cluster(new_copied_cluster, role):
    """The copy in that role has a small disk of its own, whose image just fits where it is."""
    made = new_copied_cluster().make()
    made.disk = made.store / "targets" / FOLDERS[role]
    made.disk.mkdir(parents=True)
    made.image = made.path / "memory" / "disk.img"
    made.image.parent.mkdir()
    made.run("mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", "tmpfs", made.image.parent)
    ext4.make_image(made.image, DISK_BYTES)
    made.run("mount", "-o", "loop", made.image, made.disk)
    assert made.up().folder(made.copy(role)) == made.disk
    return made


@pytest.fixture
def interposer(tmp_path):
    return Interposer(tmp_path)


@pytest.fixture
def new_interposed(new_copied_cluster, interposer):
    return functools.partial(new_copied_cluster, env={"WEFT_IO_URING": "0", **interposer.env})


def assert_current_copies_have(cluster, inode, data):
    for copy in cluster.copies(state="current"):
        [path] = cluster.folder(copy).glob(f"objects/*/{inode:016x}")
        assert path.read_bytes()[:len(data)] == data, copy


def can_write(file, offset):
    with contextlib.suppress(OSError):
        return file.write(PIECE, offset)


@contextlib.contextmanager
def first_block_unwritable(cluster, path):
    """As on a thin volume that has run out of room."""
    filler = cluster.image.with_name("filler")
    with open(path, "rb") as file:
        [block] = struct.unpack("i", fcntl.ioctl(file, FIBMAP, bytes(4)))
    cluster.run("fallocate", "-l", DISK_BYTES, cluster.image)
    cluster.run("fallocate", "--punch-hole", "-o", block * 4096, "-l", 4096, cluster.image)
    filler.write_bytes(b"x")
    yield
    filler.unlink()


def write_and_sync(cluster, name):
    with Client(cluster.store) as client, client.open(name) as file:
        file.write(PIECE)
        weft.fsync(file)


def read_from_disk(path):
    with open(path, "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return file.read()


def test_a_full_disk_refuses_writes_until_there_is_room(cluster):
    with Client(cluster.store) as client:
        with client.open("/large") as file:
            with fails_with(errno.ENOSPC):
                for count in itertools.count():
                    file.write(PIECE, count * MIB)

            assert cluster.report()["health"] == "ok" and count > 10
            assert_current_copies_have(cluster, file.stat().inode, PIECE * count)

        weft.unlink(client, "/large")
        with client.open("/small") as file:
            wait_until(lambda: can_write(file, 0), "the space to return")
    cluster.assert_copies_are_equal()


def test_a_copy_whose_disk_fails_is_not_counted_for_the_next_write(cluster, role):
    failed = cluster.copy(role)
    with Client(cluster.store) as client, client.open("/file") as file:
        file.write(PIECE)
        ext4.shut_down(cluster.disk)

        file.write(PIECE, MIB)

        assert not cluster.copies(path=failed.path, state="current")
        assert_current_copies_have(cluster, file.stat().inode, PIECE * 2)
        weft.fsync(file)


def test_what_a_failed_sync_has_lost_is_written_again_before_the_copy_counts(cluster):
    with Client(cluster.store) as client, client.open("/file") as file:
        file.write(PIECE[::-1])
        weft.fsync(file)
        [path] = cluster.disk.glob("objects/*/*")
        with first_block_unwritable(cluster, path):
            file.write(PIECE)
            weft.fsync(file)

    cluster.await_health("ok")
    assert "cannot sync" in cluster.logs()
    assert read_from_disk(path) == PIECE


def test_a_copy_whose_folder_is_deleted_is_made_anew(new_copied_cluster, role):
    cluster = new_copied_cluster().up()
    (cluster.mount / "before").write_bytes(PIECE)

    shutil.rmtree(cluster.copy(role).path)
    (cluster.mount / "after").write_bytes(PIECE)

    cluster.await_health("ok")
    cluster.assert_copies_are_equal()
    assert [(cluster.mount / name).read_bytes() for name in ("before", "after")] == [PIECE] * 2


def test_a_primary_whose_sync_fails_makes_way_and_no_error_is_seen(new_interposed, interposer):
    cluster = new_interposed().up()
    old = cluster.copy("primary")
    with Client(cluster.store) as client, client.open("/file") as file:
        with interposer.failing("syncs", [f"{old.path}/objects/"]):
            file.write(PIECE)
            weft.fsync(file)

        assert cluster.copy("primary").path != old.path and file.read(MIB) == PIECE
    assert f"the disk of {old.path} has failed (Input/output error)" in cluster.logs()
    cluster.await_health("ok")
    cluster.assert_copies_are_equal()


def test_the_only_current_copy_stays_and_reports_its_failed_sync(new_interposed, interposer):
    cluster = new_interposed().up()
    primary = cluster.copy("primary")
    with (Client(cluster.store) as client, client.open("/file") as file,
          cluster.killed(cluster.copy("secondary"))):
        cluster.await_health("degraded")
        with interposer.failing("syncs"), fails_with(errno.EIO):
            file.write(PIECE)
            weft.fsync(file)

        assert cluster.copy("primary").pid == primary.pid


def test_copies_whose_syncs_all_fail_do_not_keep_making_way(new_interposed, interposer):
    cluster = new_interposed().up()
    with interposer.failing("syncs"):
        for _ in range(3):
            cluster.await_health("ok")
            with fails_with(errno.EIO):
                write_and_sync(cluster, "/file")

    assert cluster.logs().count("becoming the primary") <= 3


def test_a_sync_outlasts_hung_disks_and_a_busy_disk_is_kept(new_interposed, interposer):
    cluster, busy = new_interposed(targets=2).up(), new_interposed().up()
    hung = [cluster.copy("primary", 0).path, cluster.copy("secondary", 1).path]
    slow = f"{busy.copy('primary').path}/objects/"
    with ThreadPoolExecutor(SLOW_SYNCS) as threads:
        with interposer.failing("disks", [slow, *(f"{path}/" for path in hung)]):
            syncs = [threads.submit(write_and_sync, busy, f"/{name}") for name in range(SLOW_SYNCS)]
            write_and_sync(cluster, "/file")

            assert not {copy.path for copy in cluster.copies(state="current")} & set(hung)
    assert [sync.exception() for sync in syncs] == [None] * SLOW_SYNCS
    assert "makes way" not in busy.logs()
    assert (cluster.mount / "file").read_bytes() == PIECE
    cluster.await_health("ok")
    cluster.assert_copies_are_equal()


def test_the_other_hosts_take_over_and_rebuild_what_an_idle_failed_disk_had(new_site):
    site = new_site(3).up(targets=3, rebuild_after=1)
    victim, other = site[:2]
    victim.sees(site.mount / "file").write_bytes(PIECE)

    ext4.shut_down(victim.sees(site.disk))

    wait_until(lambda: not site.copies(host=victim.name, state="current"), "its copies to go")
    site.await_health("ok")
    assert other.sees(site.mount / "file").read_bytes() == PIECE
    site.assert_copies_are_equal()
