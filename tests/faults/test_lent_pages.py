"""The mount lends the pages of its writes to the sockets, and must leave them alone after that."""
import errno
import os
import resource

import pytest
from aftermath import KIB, MIB, directory_on, narrow_file_on

from harness.data import noise
from harness.waiting import wait_until

AWAY, PRESENT = 1, 0


def test_a_write_that_was_given_up_never_stores_a_later_writes_bytes(new_cluster):
    cluster = new_cluster(targets=2).up()
    hasty = cluster.add_mount("timeout=1")
    directory = directory_on(cluster, PRESENT)
    first = narrow_file_on(directory, AWAY, "first")
    second = narrow_file_on(directory, PRESENT, "second")
    descriptor = os.open(cluster.seen_from(hasty, first), os.O_WRONLY)
    os.pwrite(descriptor, b"a", 0)
    os.fsync(descriptor)

    # The socket takes so little that the hang-up waits behind the rest, and the daemon goes on.
    with cluster.daemon_stopped(AWAY):
        os.pwrite(descriptor, b"a" * MIB, 0)
        with pytest.raises(OSError) as caught:
            os.close(descriptor)
        cluster.seen_from(hasty, second).write_bytes(b"b" * 8 * MIB)
    wait_until(lambda: not any(
        connection.status == "CLOSE_WAIT" for connection in cluster.daemon(AWAY).connections()),
        "the daemon to be done with the old connection")

    assert caught.value.errno == errno.EIO
    assert set(cluster.object_files(first)[AWAY].read_bytes()) == set(b"a")


def test_a_mount_that_may_not_make_files_in_memory_copies_instead(cluster, directory):
    point = cluster.add_mount()
    process = cluster.mount_process(point)
    process.rlimit(resource.RLIMIT_FSIZE, (512 * KIB, 512 * KIB))
    data = noise(5 * MIB + 1)

    cluster.seen_from(point, directory / "f").write_bytes(data)

    assert (directory / "f").read_bytes() == data
    assert not any("memfd" in mapping.path for mapping in process.memory_maps())
