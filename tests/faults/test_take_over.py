"""One thread of a mount reads the kernel's requests, and another takes over when that one waits."""
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from aftermath import directory_on

from harness.waiting import wait_until

AWAY, PRESENT = 1, 0


def has_unread_request(daemon):
    ports = {connection.laddr.port for connection in daemon.connections()}
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return any(int(row[1].split(":")[1], 16) in ports and int(row[4].split(":")[1], 16)
               for row in rows)


def test_a_caller_is_served_while_an_earlier_one_waits_for_a_stopped_daemon(new_cluster):
    """The second comes only once the reader has left, so nobody sees it queue up."""
    cluster = new_cluster(targets=2).up()
    near, far = directory_on(cluster, PRESENT), directory_on(cluster, AWAY)
    descriptor = os.open(far, os.O_PATH)

    with ThreadPoolExecutor(2) as pool, cluster.daemon_stopped(AWAY) as daemon:
        first = pool.submit(os.mknod, "new", dir_fd=descriptor)
        wait_until(lambda: has_unread_request(daemon), "the first call to reach the daemon")
        second = pool.submit(os.listdir, near)
        wait_until(second.done, "the second call to be served")
        assert second.result() == [] and not first.done()

    os.close(descriptor)
    assert first.result() is None
