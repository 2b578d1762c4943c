"""A client and a daemon on one host share memory, and neither can harm the other through it."""
import contextlib
import errno
import hashlib
import mmap
import os
import random
import re
import socket
import struct
import threading
from pathlib import Path

import psutil
import pytest
from aftermath import MIB, assert_needs_no_repair, write_synced
from raw_client import (HEADER, HELLO, OPERATIONS, PROVE, Connection, Daemon, contiguous, header,
                        integers)

from harness.cluster import Cluster
from harness.data import noise
from harness.library import Client, fails_with
from harness.waiting import wait_until

DATA = noise(3 * MIB + 1234)
SHARED_MAX = 256
SPARED, DAEMONS_SIDE, HEADS, HEAD_BYTES, DATA_START = 12, 256, 512, 4096, 65536


def regions_of(process):
    return Path(f"/proc/{process.pid}/maps").read_text().count("weft-slots")


class Sharer(Connection):
    """Has got as far as the memory, which it then uses as it likes."""

    def __init__(self, cluster):
        self.daemon = Daemon(cluster)
        [name] = {connection.laddr for connection in cluster.daemon(0).connections("unix")
                  if "weft-" in connection.laddr}
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(60)
        self.socket.connect("\0" + name[1:])
        hello = self.new_hello()
        challenge = self.call(HELLO, hello)[1]
        self.send(PROVE, integers(0) + hashlib.blake2b(
            b"c" + challenge[2:18] + hello, digest_size=32, key=self.daemon.key).digest())
        [self.memory_fd] = socket.recv_fds(self.socket, 512, 1)[1]
        self.memory = mmap.mmap(self.memory_fd, 0)

    def close(self):
        self.memory.close()
        os.close(self.memory_fd)
        super().close()

    def publish(self, head, head_bytes=None, data_bytes=0, count=1):
        """The first request."""
        sizes = struct.pack("II", len(head) if head_bytes is None else head_bytes, data_bytes)
        self.memory[HEADS:HEADS + 8 + len(head)] = sizes + head
        self.memory[:4] = struct.pack("I", count)
        with contextlib.suppress(ConnectionError):  # the daemon was looking, and has hung up
            self.socket.send(b"!")


@pytest.fixture(scope="module")
def lone():
    with contextlib.closing(Cluster(1)) as cluster:
        write_synced(cluster.up().mount / "file", DATA)
        yield cluster


def test_data_and_small_requests_go_through_it(lone):
    with Client(lone.store) as client, client.open("/through") as file:
        with lone.counting() as counts:
            file.write(DATA)
            assert file.read(len(DATA)) == DATA
        assert 2 * len(DATA) < counts["shared_memory_bytes"] < 2.1 * len(DATA)
        with lone.counting() as counts:
            for _ in range(1000):
                client.stat("/through")
        assert counts["shared_memory_bytes"] > 1000 * 2 * HEADER.size


def resident_kib(process, name):
    """Of each of its maps that has this name."""
    return [region.rss // 1024 for region in process.memory_maps(grouped=False)
            if name in region.path]


def test_a_write_that_is_waited_for_touches_two_slots(lone):
    with Client(lone.store) as client, client.open("/two") as file:
        file.write(DATA)

        assert 512 <= max(resident_kib(psutil.Process(), "weft-slots")) <= 512 + 64


def test_what_is_read_ahead_stays_in_the_slots_and_outlasts_their_daemon(new_cluster):
    cluster, data = new_cluster(targets=1).up(), noise(16 * MIB + 1234)
    write_synced(cluster.mount / "file", data)
    second = cluster.add_mount()

    with open(second / "file", "rb") as file:
        start = file.read(8 * MIB)
        assert sum(resident_kib(cluster.mount_process(second), "memfd:weft ")) < 2048
        cluster.kill_daemon(0)

        assert start + file.read() == data


def test_weft_transport_turns_it_off_for_a_client_or_for_a_store(lone, new_cluster, monkeypatch):
    plain = new_cluster(targets=1, env={"WEFT_TRANSPORT": "tcp"}).up()
    with Client(plain.store) as client, client.open("/file") as file:
        file.write(DATA)
    assert plain.status()[0]["counters"]["shared_memory_bytes"] == 0

    monkeypatch.setenv("WEFT_TRANSPORT", "tcp")
    with lone.counting() as counts, Client(lone.store) as client, client.open("/file") as file:
        assert file.read(len(DATA)) == DATA
    assert counts["shared_memory_bytes"] < len(DATA) / 100


def test_another_value_is_refused_by_name(lone):
    result = lone.run("weft", "status", lone.store, env={"WEFT_TRANSPORT": "udp"}, check=False)

    assert result.returncode == 1 and 'WEFT_TRANSPORT is "udp"; give tcp or auto' in result.stderr


def test_clients_past_the_limit_use_tcp_and_dead_ones_free_their_memory(lone):
    daemon = lone.daemon(0)
    with contextlib.ExitStack() as stack:
        while regions_of(daemon) < SHARED_MAX:
            with contextlib.suppress(ValueError):  # another client has taken the last place
                stack.enter_context(contextlib.closing(Sharer(lone)))
        with lone.counting() as counts, Client(lone.store) as client, client.open("/file") as file:
            assert file.read(len(DATA)) == DATA
        assert counts["shared_memory_bytes"] < len(DATA) / 100

    wait_until(lambda: regions_of(daemon) < 10, "the memory to be freed")


def test_a_client_frees_a_dead_daemons_memory_and_shares_with_its_successor(new_cluster):
    def own_regions():
        return set(re.findall(r"(\d+) +/memfd:weft-slots", Path("/proc/self/maps").read_text()))

    cluster = new_cluster(targets=1).up()
    before = own_regions()
    with Client(cluster.store) as client, client.open("/file") as file:
        file.write(DATA)
        old = own_regions() - before
        cluster.kill_daemon(0)

        assert file.read(len(DATA)) == DATA
        assert cluster.status()[0]["counters"]["shared_memory_bytes"] > len(DATA)
        assert old - own_regions()
    assert own_regions() == before


def test_the_memory_cannot_be_resized(lone):
    with contextlib.closing(Sharer(lone)) as sharer, fails_with(errno.EPERM):
        os.ftruncate(sharer.memory_fd, 0)


@pytest.mark.parametrize("sizes", [(0, 0), (HEAD_BYTES, 0), (32, 256 * 1024 + 1), (2**32 - 1,) * 2])
def test_a_slot_with_a_wrong_size_ends_only_its_connection(lone, sizes):
    with contextlib.closing(Sharer(lone)) as sharer:
        sharer.publish(header(OPERATIONS["STATUS"], 1) + integers(0), *sizes)
        sharer.wait_until_dropped()

    assert lone.is_healthy()


def test_a_count_of_more_slots_than_there_are_ends_the_connection_unanswered(lone):
    with contextlib.closing(Sharer(lone)) as sharer:
        sharer.publish(header(OPERATIONS["STATUS"], 1) + integers(0), count=5)
        sharer.wait_until_dropped()

        assert sharer.memory[DAEMONS_SIDE] == 0


@pytest.mark.parametrize("spared", [4, 2**32 - 1])
def test_a_turn_that_spares_every_slot_ends_the_connection_unanswered(lone, spared):
    with contextlib.closing(Sharer(lone)) as sharer:
        struct.pack_into("I", sharer.memory, SPARED, spared)
        sharer.publish(header(OPERATIONS["STATUS"], 1) + integers(0))
        sharer.wait_until_dropped()

        assert sharer.memory[DAEMONS_SIDE] == 0


def test_random_bytes_in_the_memory_end_only_their_connections(lone):
    daemon, dice = lone.daemon(0), random.Random(1)
    for _ in range(50):
        with contextlib.closing(Sharer(lone)) as sharer:
            sharer.memory[HEADS:DATA_START] = dice.randbytes(DATA_START - HEADS)
            sharer.publish(dice.randbytes(40), dice.randrange(HEAD_BYTES), dice.randrange(300000))
            sharer.memory[:8] = dice.randbytes(8)

    assert daemon.is_running() and lone.is_healthy()


def test_a_reader_that_overwrites_its_data_makes_no_block_look_damaged(lone):
    body = contiguous((lone.mount / "file").stat().st_ino, 0, 256 * 1024)

    def overwrite(memory):
        while not memory[DAEMONS_SIDE]:
            memory[DATA_START:DATA_START + len(zeros)] = zeros

    zeros = bytes(256 * 1024)
    with lone.counting() as counts:
        for _ in range(50):
            with contextlib.closing(Sharer(lone)) as sharer:
                thread = threading.Thread(target=overwrite, args=[sharer.memory])
                thread.start()
                sharer.publish(header(OPERATIONS["READ"], len(body)) + body)
                thread.join()

    assert counts["bytes_read"] == 50 * len(zeros) and counts["checksum_errors"] == 0
    assert_needs_no_repair(lone)
