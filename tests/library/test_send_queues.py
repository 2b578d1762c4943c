"""Within a host, a socket's queue is short just for the transfers that their caller waits for."""
import ctypes
import socket

import psutil
import pytest
from type_model import resized, run_of

from harness.cluster import OVER_TCP
from harness.library import Client, Iovec, Region, array, weft
from harness.sockets import connections_of
from harness.waiting import wait_until

DATA = bytes(range(256)) * 4096


def has_short_queue(process, port):
    return any(connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT) > 0
               for connection in connections_of(process.pid, port))


@pytest.fixture
def lone(new_cluster):
    """A cluster of one daemon, and its port."""
    cluster = new_cluster(targets=1, env=OVER_TCP).up()
    return cluster, int(cluster.status()[0]["address"].rpartition(":")[2])


def test_a_writers_queue_is_short_for_a_plain_call_and_long_again_for_a_list(lone):
    cluster, port = lone
    buffer = ctypes.create_string_buffer(DATA)

    def is_long_again():
        with Client(cluster.store) as client, client.open("/f") as file:
            file.write(DATA)
            assert has_short_queue(psutil.Process(), port)
            weft.write_list(file, array(Iovec, [(ctypes.addressof(buffer), 20)]), 1,
                            array(Region, [(0, 10), (100, 10)]), 2)
            return not has_short_queue(psutil.Process(), port)

    # The client's lease thread may be using the first connection when the list is sent.
    wait_until(is_long_again, "a list to make the queue long", 5)


def test_a_daemons_queue_is_short_only_for_a_datatype_read(lone):
    cluster, port = lone
    with Client(cluster.store) as client, client.open("/f") as file:
        file.write(DATA)
        assert file.read(len(DATA)) == DATA
        assert not has_short_queue(cluster.daemon(0), port)

        buffer = ctypes.create_string_buffer(20)
        weft.read_list(file, array(Iovec, [(ctypes.addressof(buffer), 20)]), 1,
                       array(Region, [(0, 10), (100, 10)]), 2)
        assert not has_short_queue(cluster.daemon(0), port)

        weft.read_typed(file, bytearray(1000), 1000, None, resized(run_of(10), 0, 20).view(), 0)
        assert has_short_queue(cluster.daemon(0), port)


def test_write_behind_keeps_its_queue_long(lone):
    cluster, port = lone

    (cluster.mount / "f").write_bytes(4 * DATA)

    assert not has_short_queue(cluster.mount_process(), port)
