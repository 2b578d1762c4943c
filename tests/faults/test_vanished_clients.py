"""When a client dies or falls silent, the end of its lease clears what it held."""
import contextlib
import errno
import fcntl
import os
from types import SimpleNamespace

import pytest
from aftermath import MIB, assert_needs_no_repair, write_synced

from harness.data import noise
from harness.library import Client, File, Ticket, fails_with, weft
from harness.waiting import wait_until

DATA = noise(5 * MIB + 100)


@pytest.fixture
def scene(new_cluster):
    """`doomed` is a second mount. The tests hold raw descriptors on it, whose close may fail."""
    cluster = new_cluster(targets=2).make(lease_seconds=2).up()
    doomed, descriptors = cluster.add_mount(), []

    def hold(name):
        descriptors.append(os.open(doomed / name, os.O_RDWR | os.O_CREAT))
        return descriptors[-1]

    yield SimpleNamespace(cluster=cluster, hold=hold, process=cluster.mount_process(doomed))
    cluster.kill_processes()
    for descriptor in descriptors:
        os.closerange(descriptor, descriptor + 1)


def bytes_used(cluster):
    return sum(server["bytes_used"] for server in cluster.status())


@pytest.mark.parametrize("lock", [fcntl.flock, fcntl.lockf])
def test_a_killed_clients_lock_goes_to_the_next_who_waits(scene, lock):
    lock(scene.hold("f"), fcntl.LOCK_EX)

    with open(scene.cluster.mount / "f", "r+b") as file:
        with fails_with(errno.EAGAIN):
            lock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        scene.process.kill()
        lock(file, fcntl.LOCK_EX)


def test_a_removed_file_that_a_killed_client_had_open_is_reaped(scene):
    write_synced(scene.cluster.mount / "f", DATA)
    scene.hold("f")
    (scene.cluster.mount / "f").unlink()
    assert bytes_used(scene.cluster) == len(DATA)

    scene.process.kill()

    wait_until(lambda: bytes_used(scene.cluster) == 0, "the file's data to go")
    assert_needs_no_repair(scene.cluster)


@pytest.mark.parametrize("restart", [False, True], ids=["alone", "with-the-home"])
def test_a_killed_writers_file_has_the_size_of_what_it_delivered(scene, restart):
    path = scene.cluster.mount / "f"
    os.write(scene.hold("f"), DATA)
    wait_until(lambda: bytes_used(scene.cluster) == len(DATA), "the data to be delivered")

    scene.process.kill()
    if restart:
        scene.cluster.kill_daemon(0)

    assert path.stat().st_size == len(DATA)
    with open(path, "ab") as file:
        file.write(b"more")
    wait_until(lambda: scene.cluster.status()[0]["clients"] == 1, "the lease to end")
    assert path.read_bytes() == DATA + b"more"
    assert_needs_no_repair(scene.cluster)


def test_a_ticket_holder_that_closes_after_its_issuer_leaves_the_right_size(scene):
    path = scene.cluster.mount / "f"
    with Client(scene.cluster.store) as issuer, issuer.open("/f") as file:
        weft.ticket_from_file(file, ticket := Ticket())
        holder = File(weft.open_ticket(ticket, None))
        holder.write(DATA)

    with contextlib.suppress(PermissionError):
        weft.close(holder)

    assert path.read_bytes() == DATA
    assert_needs_no_repair(scene.cluster)


def test_a_client_that_lost_its_lease_cannot_write_over_the_next_holder_of_its_lock(scene):
    path = scene.cluster.mount / "f"
    stale = scene.hold("f")
    fcntl.flock(stale, fcntl.LOCK_EX)
    os.write(stale, b"stale")

    scene.process.suspend()
    with open(path, "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.write(b"fresh")
    scene.process.resume()

    with fails_with(errno.EIO):
        os.pwrite(stale, b"stale", 0)
        os.fsync(stale)
    assert path.read_bytes() == b"fresh"
    assert os.read(scene.hold("f"), 100) == b"fresh"


def test_weft_up_mends_a_mount_whose_process_was_killed(own_cluster):
    path = own_cluster.mount / "f"
    path.write_bytes(DATA)

    own_cluster.mount_process().kill()
    with pytest.raises(OSError) as caught:
        path.read_bytes()
    own_cluster.up()

    assert caught.value.errno in (errno.ENOTCONN, errno.ECONNABORTED)
    assert path.read_bytes() == DATA
    assert own_cluster.mounts() == [own_cluster.mount]
