"""A link's destination or an attribute is not called missing while a change holds its inode."""
import contextlib
import errno
import os

from aftermath import directory_on, wait_until_daemons_are_quiet
from raw_client import Connection, Daemon, blob, integers

from harness.waiting import wait_until

READ_SYMLINK, GET_XATTR = 22, 23
LATER = -errno.EINPROGRESS
HOME, COORDINATOR = 0, 1


def test_only_what_is_missing_waits_for_an_unfinished_change(new_cluster):
    cluster = new_cluster(targets=2).up()
    path, other = directory_on(cluster, HOME) / "file", directory_on(cluster, COORDINATOR)
    path.touch()
    os.setxattr(path, "user.present", b"value")
    inode, rank = integers(path.stat().st_ino), cluster.daemon(COORDINATOR).parent()
    requests = [(GET_XATTR, inode + blob(b"user.present") + blob(b"") + integers(0)),
                (GET_XATTR, inode + blob(b"user.missing") + blob(b"") + integers(0)),
                (READ_SYMLINK, inode)]
    wait_until_daemons_are_quiet(cluster)

    with contextlib.closing(Connection(Daemon(cluster, HOME))) as connection:
        assert connection.greet() == 0
        with cluster.crashing_at("change-decision-synced") as crash:
            rank.suspend()  # so that it does not restart its daemon
            link = cluster.start("ln", path, other)
            wait_until(crash.reached, "the coordinator to die")
            while_held = [connection.call(*request)[0] for request in requests]
            rank.resume()
        assert link.wait() == 0
        afterwards = [connection.call(*request)[0] for request in requests]

    assert while_held == [0, LATER, LATER]
    assert afterwards == [0, -errno.ENODATA, -errno.EINVAL]
