"""A sync that fails may lose what was written before it, so later syncs must not vouch for that."""
import contextlib
import errno
import os
import re

import pytest
from aftermath import EPOLL, MIB
from raw_client import WRITE, Connection, Daemon, contiguous, header, integers

from harness.interposer import Interposer
from harness.library import Client, fails_with, weft
from harness.waiting import wait_until

SYNC = 42


@pytest.fixture
def interposer(tmp_path):
    return Interposer(tmp_path)


@pytest.fixture
def cluster(new_cluster, interposer):
    return new_cluster(targets=1, env={**EPOLL, **interposer.env}).up()


def verifier_in(reply):
    status, body, _ = reply
    assert status == 0
    return re.match(rb"[\x80-\xff]*[\x00-\x7f]", body)[0]


def test_fsync_fails_if_another_clients_sync_has_failed_since_the_write(cluster, interposer):
    with (Client(cluster.store) as one, one.open("file") as writer,
          Client(cluster.store) as other, other.open("file") as syncer):
        with interposer.failing("syncs"):
            writer.write(b"data")
            with fails_with(errno.EIO):
                weft.fsync(syncer)

        with fails_with(errno.EIO):
            weft.fsync(writer)


def test_a_write_during_which_a_sync_failed_has_the_verifier_from_before(cluster, interposer):
    path = cluster.mount / "file"
    path.touch()
    inode = os.stat(path).st_ino
    with (contextlib.closing(Connection(Daemon(cluster))) as writer,
          contextlib.closing(Connection(Daemon(cluster))) as syncer):
        assert writer.greet() == syncer.greet() == 0
        before = verifier_in(syncer.call(SYNC, integers(inode)))
        body = contiguous(inode, 0, 2 * MIB)

        with interposer.failing("syncs"):
            writer.socket.sendall(header(WRITE, len(body), 2 * MIB) + body + b"x" * MIB)
            wait_until(lambda: syncer.call(SYNC, integers(inode))[0] == -errno.EIO,
                       "a sync of the first windows to fail")
        writer.socket.sendall(b"x" * MIB)

        assert verifier_in(writer.reply()) == before
        assert verifier_in(syncer.call(SYNC, integers(inode))) != before
