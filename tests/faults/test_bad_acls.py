"""A daemon vets ACLs itself: the library's callers have no kernel before them."""
import contextlib
import errno
import struct

import pytest
from raw_client import OPERATIONS, Connection, Daemon, blob, integers

from harness.acls import ACCESS, DEFAULT, encode, rights_of
from harness.cluster import home_target

GOOD = encode("u::rw-,u:5:r--,g::r--,m::r--,o::---")
BAD = {
    "half a header": (ACCESS, b"\2\0", errno.EINVAL),
    "another version": (ACCESS, b"\3" + GOOD[1:], errno.EINVAL),
    "half an entry": (ACCESS, GOOD + b"\0", errno.EINVAL),
    "no mask": (ACCESS, encode("u::rw-,u:5:r--,g::r--,o::---"), errno.EINVAL),
    "no group": (ACCESS, encode("u::rw-,m::r--,o::---"), errno.EINVAL),
    "two owners": (ACCESS, encode("u::rw-,u::rw-,g::r--,o::---"), errno.EINVAL),
    "out of order": (ACCESS, encode("u::rw-,g::r--,u:5:r--,m::r--,o::---"), errno.EINVAL),
    "nobody named": (ACCESS, GOOD.replace(b"\5\0\0\0", b"\xff" * 4), errno.EINVAL),
    "unknown tag": (ACCESS, GOOD + struct.pack("<HHI", 64, 0, 0), errno.EINVAL),
    "unknown right": (ACCESS, GOOD[:-8] + struct.pack("<HHI", 32, 8, 0), errno.EINVAL),
    "too long": (ACCESS, GOOD[:12] + GOOD[12:20] * 508 + GOOD[20:], errno.E2BIG),
    "default on a file": (DEFAULT, GOOD, errno.EINVAL),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_acl_is_refused_and_the_old_one_stays(cluster, directory, case):
    name, value, error = BAD[case]
    path = directory / "file"
    path.touch()
    number = path.stat().st_ino

    with contextlib.closing(Connection(Daemon(cluster, home_target(path)))) as connection:
        assert connection.greet() == 0
        statuses = [connection.call(OPERATIONS["SET_XATTR"], integers(number) + blob(key.encode())
                                    + blob(acl) + integers(0))[0]
                    for key, acl in [(ACCESS, GOOD), (name, value)]]

    mode, _, _, access, default, _ = rights_of(cluster.seen_from(cluster.add_mount(), path))
    assert statuses == [0, -error]
    assert (mode, access, default) == ("0o100640", GOOD, None)
