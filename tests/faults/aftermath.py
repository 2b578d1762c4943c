"""What the fault tests share: files on chosen targets, and checks of what a fault has left."""
import os
import time
from pathlib import Path

from harness.cluster import home_target, targets_of
from harness.waiting import wait_until

KIB = 1 << 10
MIB = 1 << 20
BLOCK = 4 * KIB
EPOLL = {"WEFT_IO_URING": "0"}


def setting(name, default):
    """A count or a seed that an environment variable may replace."""
    return int(os.environ.get(name, default))


def write_synced(path, data):
    with open(path, "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def sync_path(path):
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def directory_on(cluster, target, parent=None):
    """A new directory that has its home on this target. The parent must be near the root."""
    for _ in range(4 * cluster.targets):
        directory = cluster.new_directory(parent)
        if home_target(directory) == target:
            return directory
        directory.rmdir()
    raise AssertionError(f"no new directory lands on target {target}")


def narrow_file_on(directory, target, name):
    """A new, empty file whose data will all go to this target."""
    path = directory / name
    for _ in range(32):
        path.touch()
        os.setxattr(path, "user.weft.stripe_count", b"1")
        if targets_of(path) == [target]:
            return path
        path.unlink()
    raise AssertionError(f"no new file lands on target {target}")


def wait_until_daemons_are_quiet(cluster):
    """Changes and removals go on after their callers have been answered."""
    def peer_requests():
        return [server["counters"]["peer_requests"] for server in cluster.status()]

    def quiet():
        before = peer_requests()
        time.sleep(0.15)
        return peer_requests() == before

    wait_until(quiet, "the daemons to stop calling each other")


def unread_bytes(daemon):
    """What waits in a daemon's sockets."""
    ports = {f"{connection.laddr.port:04X}" for connection in daemon.connections()}
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return sum(int(row[4][9:], 16) for row in rows if row[1][9:] in ports)


def assert_needs_no_repair(cluster, *options):
    """fsck.weft vouches only for a store that stood still, and background work may be going on."""
    def check():
        report = cluster.fsck(*options)
        return None if report.changed else report

    problems = wait_until(check, "a check of a store that stands still").problems
    assert problems == [], problems
