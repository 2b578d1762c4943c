"""Interleaved requests share their windows, and none of them gains or suffers by another's fate.

The requests are sent while the daemon is stopped, so that it finds them all at once.
"""
import contextlib
import errno
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from aftermath import BLOCK, EPOLL, KIB, assert_needs_no_repair, write_synced
from raw_client import READ, WRITE, Connection, Daemon, listed

from harness.cluster import Cluster
from harness.data import noise
from harness.waiting import wait_until

OLD = noise(128 * KIB)
NEW = noise(len(OLD), seed=1)
WINDOW = 256 * KIB
OLD_EPOCH = -errno.ERESTART


@pytest.fixture(scope="module", params=[{}, EPOLL], ids=["io_uring", "epoll"])
def cluster(request):
    with contextlib.closing(Cluster(1, env=request.param)) as made:
        yield made.up()


@pytest.fixture
def path(cluster):
    made = cluster.new_directory() / "f"
    write_synced(made, OLD)
    yield made
    made.unlink()


@pytest.fixture
def connect(cluster):
    daemon = Daemon(cluster)
    with contextlib.ExitStack() as stack:
        def connected():
            connection = stack.enter_context(contextlib.closing(Connection(daemon)))
            assert connection.greet() == 0
            return connection

        yield connected


def runs_of(rank, run=100, stride=1000):
    return [(offset, run) for offset in range(rank * run, len(OLD) - run + 1, stride)]


def gather(data, regions):
    return b"".join(data[offset:offset + count] for offset, count in regions)


def overlaid(*region_lists):
    data = bytearray(OLD)
    for regions in region_lists:
        for offset, count in regions:
            data[offset:offset + count] = NEW[offset:offset + count]
    return bytes(data)


def write(path, regions, epoch=0):
    return WRITE, listed(path.stat().st_ino, regions, epoch), gather(NEW, regions)


def read(path, regions, epoch=0):
    return READ, listed(path.stat().st_ino, regions, epoch)


def at_once(cluster, connect, requests, hanging_up=()):
    """Returns the replies to those who have not hung up."""
    connections = [connect() for _ in requests]
    with cluster.daemon_stopped(0):
        for connection, request in zip(connections, requests):
            connection.send(*request)
        for index in hanging_up:
            connections[index].close()
    return [connection.reply() for index, connection in enumerate(connections)
            if index not in hanging_up]


def statuses(replies):
    return [status for status, _, _ in replies]


def stored(connect, path, epoch=0):
    status, _, data = connect().call(*read(path, [(0, len(OLD))], epoch))
    assert status == 0
    return data


def test_interleaved_writes_share_one_pass_and_leave_the_gaps_alone(cluster, connect, path):
    shares = [runs_of(rank) for rank in range(3)]

    with cluster.counting() as counts:
        replies = at_once(cluster, connect, [write(path, regions) for regions in shares])

    assert statuses(replies) == [0, 0, 0]
    assert counts["shared_windows"] == 3
    assert stored(connect, path) == overlaid(*shares)
    assert_needs_no_repair(cluster, "--scrub")


def test_interleaved_reads_share_one_pass(cluster, connect, path):
    shares = [runs_of(rank) for rank in range(3)]

    with cluster.counting() as counts:
        replies = at_once(cluster, connect, [read(path, regions) for regions in shares])

    assert [data for _, _, data in replies] == [gather(OLD, regions) for regions in shares]
    assert counts["shared_windows"] == 3


def sample_of_windows(first, end):
    return [(offset, 10) for offset in range(first * WINDOW, end * WINDOW, 2 * BLOCK)]


def test_a_request_waits_for_one_that_is_close_behind(cluster, connect, path):
    requests = [read(path, sample_of_windows(first, 12)) for first in (0, 4)]

    def they_meet():
        with cluster.counting() as counts:
            assert statuses(at_once(cluster, connect, requests)) == [0, 0]
        return counts["shared_windows"] >= 12

    # On a busy machine, the daemon's timeout may run out.
    wait_until(they_meet, "the two requests to share most of their windows")


def test_a_slow_client_does_not_set_the_pace_of_a_fast_one(cluster, connect, path):
    slow, fast, windows = connect(), connect(), 256

    with cluster.counting() as counts, ThreadPoolExecutor() as pool:
        with cluster.daemon_stopped(0):
            fast.send(*read(path, sample_of_windows(0, windows)))
            slow.send(*read(path, sample_of_windows(0, 4)))
        reply = pool.submit(fast.reply)
        for window in range(4, windows):
            assert slow.reply()[0] == 0
            if reply.done():
                break
            time.sleep(0.003)
            slow.send(*read(path, sample_of_windows(window, window + 1)))

    assert reply.result()[0] == 0
    assert counts["shared_windows"] < windows


def test_other_files_and_other_directions_keep_apart(cluster, connect, path):
    other = path.with_name("other")
    write_synced(other, OLD)

    with cluster.counting() as counts:
        replies = at_once(cluster, connect, [write(path, runs_of(0)), read(path, runs_of(1)),
                                             write(other, runs_of(2))])

    assert counts["shared_windows"] == 0
    assert replies[1][2] == gather(OLD, runs_of(1))
    assert stored(connect, path) == overlaid(runs_of(0))
    assert stored(connect, other) == overlaid(runs_of(2))


def test_more_requests_than_can_be_coalesced_are_all_served(cluster, connect, path):
    shares = [runs_of(rank, run=10) for rank in range(50)]

    replies = at_once(cluster, connect, [write(path, regions) for regions in shares])

    assert statuses(replies) == [0] * len(shares)
    assert stored(connect, path) == overlaid(*shares)


@pytest.mark.parametrize("stale", [0, 1])
def test_a_write_from_before_a_truncation_does_not_ride_along(cluster, connect, path, stale):
    os.truncate(path, len(OLD) - 1)
    with open(path, "ab") as file:
        file.write(OLD[-1:])

    replies = at_once(cluster, connect, [write(path, runs_of(rank), epoch=int(rank != stale))
                                         for rank in range(2)])

    assert statuses(replies) == [OLD_EPOCH if rank == stale else 0 for rank in range(2)]
    assert stored(connect, path, epoch=1) == overlaid(runs_of(1 - stale))


@pytest.mark.parametrize("gone", [0, 1])
def test_a_write_that_was_given_up_does_not_ride_along(cluster, connect, path, gone):
    replies = at_once(cluster, connect, [write(path, runs_of(rank)) for rank in range(2)],
                      hanging_up=[gone])

    assert statuses(replies) == [0]
    assert stored(connect, path) == overlaid(runs_of(1 - gone))


@pytest.mark.parametrize("make_request", [read, write])
@pytest.mark.parametrize("unlucky", [0, 1])
def test_a_bad_block_fails_only_the_request_that_touches_it(cluster, connect, path, unlucky,
                                                            make_request):
    shares = [[(offset + rank * 2 * BLOCK, 100) for offset in range(0, len(OLD), 4 * BLOCK)]
              for rank in range(2)]
    bad_offset = shares[unlucky][3][0]
    with open(cluster.object_files(path)[0], "r+b") as file:
        os.pwrite(file.fileno(), bytes([OLD[bad_offset + 200] ^ 1]), bad_offset + 200)

    replies = at_once(cluster, connect, [make_request(path, regions) for regions in shares])

    assert statuses(replies) == [-errno.EIO if rank == unlucky else 0 for rank in range(2)]
    spared = shares[1 - unlucky]
    assert connect().call(*read(path, spared))[2] == gather(
        NEW if make_request is write else OLD, spared)
    assert connect().call(*read(path, [(bad_offset, 1)]))[0] == -errno.EIO


@pytest.mark.parametrize("seed", range(3))
def test_ranks_that_come_and_go_at_random_store_the_exact_union(connect, path, seed):
    chance = random.Random(seed)
    data = noise(4096 * KIB, seed)
    model = bytearray(OLD.ljust(len(data), b"\0"))
    shares = [[] for _ in range(6)]
    offset = 0
    while (count := chance.randint(1, 3000)) <= len(data) - offset:
        if chance.random() < 0.9:
            chance.choice(shares).append((offset, count))
            model[offset:offset + count] = data[offset:offset + count]
        offset += count
    inode = path.stat().st_ino

    def write_and_read_back(connection, regions, step):
        for part in (regions[start:start + step] for start in range(0, len(regions), step)):
            assert connection.call(WRITE, listed(inode, part), gather(data, part))[0] == 0
        assert connection.call(READ, listed(inode, regions))[2] == gather(data, regions)

    with ThreadPoolExecutor(len(shares)) as pool:
        list(pool.map(write_and_read_back, [connect() for _ in shares], shares,
                      [chance.randint(10, 400) for _ in shares]))

    assert connect().call(READ, listed(inode, [(0, len(data))]))[2] == model
