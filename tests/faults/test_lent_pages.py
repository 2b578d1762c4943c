"""The mount lends the pages of its writes to the sockets, and must leave them alone after that."""
import errno
import os
import resource

import pytest
from aftermath import KIB, MIB, directory_on, narrow_file_on

from harness.cluster import OVER_TCP
from harness.data import noise
from harness.waiting import wait_until

AWAY, PRESENT = 1, 0


@pytest.fixture
def cluster(new_cluster):
    return new_cluster(targets=2, env=OVER_TCP).up()


def ports_connected_to(process):
    return {connection.raddr.port for connection in process.connections() if connection.raddr}


def files_in_memory(process):
    return [mapping for mapping in process.memory_maps() if "memfd:weft" in mapping.path]


def bytes_written_by(process):
    """sendfile() counts here, but sendmsg() does not."""
    return process.io_counters().write_chars


def test_a_stream_is_sent_from_the_mounts_own_pages(cluster, directory):
    before = bytes_written_by(cluster.mount_process())

    (directory / "f").write_bytes(bytes(8 * MIB))

    assert files_in_memory(cluster.mount_process())
    assert bytes_written_by(cluster.mount_process()) - before > 7 * MIB


def test_a_write_that_was_given_up_never_stores_a_later_writes_bytes(new_cluster):
    cluster = new_cluster(targets=2, env=OVER_TCP).up()
    hasty = cluster.add_mount("timeout=1")
    directory = directory_on(cluster, PRESENT)
    first = narrow_file_on(directory, AWAY, "first")
    second = narrow_file_on(directory, PRESENT, "second")
    descriptor = os.open(cluster.seen_from(hasty, first), os.O_WRONLY)
    os.pwrite(descriptor, b"a", 0)
    os.fsync(descriptor)

    # The socket takes so little that the hang-up waits behind the rest, and the daemon goes on.
    with cluster.daemon_stopped(AWAY) as daemon:
        hasty_ports = ports_connected_to(daemon) & {
            connection.laddr.port for connection in cluster.mount_process(hasty).connections()}
        os.pwrite(descriptor, b"a" * MIB, 0)
        with pytest.raises(OSError) as caught:
            os.close(descriptor)
        cluster.seen_from(hasty, second).write_bytes(b"b" * 8 * MIB)
    cluster.unmount(hasty)
    wait_until(lambda: not ports_connected_to(daemon) & hasty_ports,
               "the daemon to be done with the old connection")

    assert hasty_ports and caught.value.errno == errno.EIO
    assert set(cluster.object_files(first)[AWAY].read_bytes()) == set(b"a")


def test_a_mount_that_may_not_make_files_in_memory_copies_instead(cluster, directory):
    point = cluster.add_mount()
    process = cluster.mount_process(point)
    process.rlimit(resource.RLIMIT_FSIZE, (512 * KIB, 512 * KIB))
    data = noise(5 * MIB + 1)

    cluster.seen_from(point, directory / "f").write_bytes(data)

    assert (directory / "f").read_bytes() == data
    assert not files_in_memory(process)
