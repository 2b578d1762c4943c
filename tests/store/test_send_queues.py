"""How much a writer leaves in its socket for a daemon on the same host."""
import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.cluster import Cluster
from harness.library import Client
from harness.waiting import wait_until

KIB = 1 << 10
DATA = bytes(range(256)) * 4 * KIB


@pytest.fixture
def cluster():
    with contextlib.closing(Cluster(1)) as cluster:
        yield cluster.up()


def longest_send_queue(address):
    """Not through `ss`: a child process would flush the open file."""
    port = int(address.rpartition(":")[2])
    rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines()[1:])
    return max(int(row[4].partition(":")[0], 16) for row in rows if row[2].endswith(f":{port:04X}"))


def test_a_call_that_waits_keeps_its_queue_short(cluster):
    address = cluster.status()[0]["address"]
    with Client(cluster.store) as client, client.open("/f") as file, ThreadPoolExecutor() as pool:
        file.write(b"makes the object")
        with cluster.daemon_stopped(0):
            written = pool.submit(file.write, DATA)
            wait_until(lambda: longest_send_queue(address) > 4 * KIB, "the socket to fill")
            assert longest_send_queue(address) < 256 * KIB
        assert written.result() == len(DATA)
    assert (cluster.mount / "f").read_bytes() == DATA


def test_write_behind_hands_over_a_whole_piece(cluster):
    address = cluster.status()[0]["address"]
    with open(cluster.mount / "f", "wb", buffering=0) as file:
        file.write(b"makes the object")
        os.fsync(file.fileno())
        with cluster.daemon_stopped(0):
            os.pwrite(file.fileno(), DATA, len(DATA))
            wait_until(lambda: longest_send_queue(address) > 512 * KIB, "the socket to fill")
    assert (cluster.mount / "f").read_bytes()[len(DATA):] == DATA
