"""No request of a check or a repair, nor many at once, makes a daemon hold more than its bound."""
import contextlib
import errno
import os
import sys

import pytest

from harness.cluster import peak_resident_bytes
from harness.library import Client, weft
from harness.tree import SOURCE
from harness.waiting import wait_until

sys.path.append(str(SOURCE / "tests/faults"))
from raw_client import Connection, Daemon, blob, integers  # noqa: E402

PREPARE, INSPECT, SCAN, REPAIR = 53, 60, 61, 62
CHANGES, ENTRIES, INODE_VALUES = 1, 4, 5
NOWHERE, STEP_LINKS = 1023, 3
ACCEPT, DROP_INODE, BAD_RANGE_CORRUPT = 6, 11, 4
PAGE_BYTES = 32 << 10
MIB = 1 << 20


@pytest.fixture
def store(new_cluster):
    cluster = new_cluster(targets=1)
    cluster.run("weft", "up", cluster.store, *cluster.options)
    return cluster


@contextlib.contextmanager
def connected(daemon):
    with contextlib.closing(Connection(daemon)) as connection:
        assert connection.greet() == 0
        yield connection


def repair(connection, *fields):
    wait_until(lambda: connection.call(INSPECT, integers(0, 1))[0] == 0, "the others to leave")
    return connection.call(REPAIR, integers(0) + blob(integers(*fields)))[0]


def test_many_scans_at_once_hold_one_small_page_each(store):
    with Client(store.store) as client:
        for index in range(1100):
            with client.open(f"/{index:0255}", os.O_RDWR | os.O_CREAT):
                pass
    daemon, process = Daemon(store), store.daemon(0)
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(connected(daemon)) for _ in range(200)]
        before = peak_resident_bytes(process)
        for connection in connections:
            connection.send(SCAN, integers(0, ENTRIES, 0, 0))
        replies = [connection.reply() for connection in connections]
        grown = peak_resident_bytes(process) - before

    assert all(status == 0 and len(body) <= PAGE_BYTES for status, body, _ in replies)
    assert grown < 200 * 4 * PAGE_BYTES
    report = store.fsck()
    assert (report.problems, report.inodes) == ([], 1101)


def test_many_changes_come_in_pages_and_none_is_missed(store):
    inodes = range(1000, 2100)
    with contextlib.closing(Connection(Daemon(store))) as peer:
        assert peer.greet(client=0) == 0
        for inode in inodes:
            change = (1 << 64) - 1 - (inode - inodes[0])
            plan = integers(change, NOWHERE, 0, 0, 1, STEP_LINKS, inode, 0, 0)
            assert peer.call(PREPARE, integers(0) + plan + integers(0))[0] == 0
    with connected(Daemon(store)) as connection:
        page = connection.call(SCAN, integers(0, CHANGES, 0, 0))[1]

    assert page.endswith(integers(False, 0))  # not complete, and no bytes checked
    assert sorted(problem["inode"] for problem in store.fsck("--wait", 1).problems) == list(inodes)


def test_an_inodes_many_counters_are_passed_over_and_dropped_in_batches(store):
    with Client(store.store) as client:
        with client.open("/file", os.O_RDWR | os.O_CREAT) as file:
            for key in range(2500):
                weft.counter_set(file, key, 1)
        weft.symlink(client, "file", "/link")
        inode = client.stat("/file").inode
    assert store.fsck().problems == []

    with store.crashing_at("repair-batch") as crash, connected(Daemon(store)) as connection:
        with contextlib.suppress(ConnectionError):
            repair(connection, DROP_INODE, inode)
    assert crash.happened
    with connected(Daemon(store)) as connection:
        assert repair(connection, DROP_INODE, inode) == 0
        page = connection.call(SCAN, integers(0, INODE_VALUES, 0, 0))[1]

    assert page.startswith(blob(integers(inode + 1, 0, len("file"))))


def test_a_loss_is_accepted_one_mib_at_a_time(store):
    with Client(store.store) as client:
        with client.open("/file", os.O_RDWR | os.O_CREAT) as file:
            file.write(b"far out", 64 * MIB)
        inode = client.stat("/file").inode

    with connected(Daemon(store)) as connection:
        assert repair(connection, ACCEPT, inode, BAD_RANGE_CORRUPT, 0, 1 << 62) == -errno.EINVAL
        assert repair(connection, ACCEPT, inode, BAD_RANGE_CORRUPT, MIB, 2 * MIB) == 0
