"""The connection on which a primary ships its changes."""
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.data import noise
from harness.library import Client
from harness.sockets import connections_of
from harness.waiting import wait_until

MIB = 1 << 20
CUTS = 10
TCP_INFO_UP_TO_BYTES_RECEIVED = struct.Struct("128xQ")


def cut_if_busy(connection):
    layout = TCP_INFO_UP_TO_BYTES_RECEIVED
    [received] = layout.unpack(connection.getsockopt(socket.SOL_TCP, socket.TCP_INFO, layout.size))
    if received > 8 * MIB:
        connection.shutdown(socket.SHUT_RDWR)
    return received > 8 * MIB


def test_a_feed_goes_on_when_its_connection_breaks_with_parts_under_way(new_copied_cluster):
    cluster = new_copied_cluster().up()
    secondary, data, cuts = cluster.copy("secondary").pid, noise(33 * MIB), []

    def has_cut_enough():
        cuts.extend(filter(cut_if_busy, connections_of(secondary)))
        return len(cuts) >= CUTS

    with (Client(cluster.store) as client, client.open("/f") as file,
          ThreadPoolExecutor() as threads):
        cutting, rounds = threads.submit(wait_until, has_cut_enough, "the cuts"), 0
        while not cutting.done():
            rounds += 1
            file.write(data[rounds:rounds + 32 * MIB])
        cutting.result()

        assert file.read(32 * MIB) == data[rounds:rounds + 32 * MIB]
    assert "no longer shipping" not in cluster.logs()
    cluster.assert_copies_are_equal()


def test_between_hosts_only_a_caller_takes_reno_and_only_in_place_of_bbr(new_site):
    site = new_site(2).up(targets=1)
    usual = Path("/proc/sys/net/ipv4/tcp_congestion_control").read_text().strip()
    port = int(site.status()[0]["address"].rpartition(":")[2])

    found = {("accepted" if connection.getsockname()[1] == port else "made",
              connection.getsockopt(socket.SOL_TCP, socket.TCP_CONGESTION, 16).rstrip(b"\0"))
             for connection in connections_of(site.copies(role="primary")[0].pid)
             if connection.getsockname()[0] != connection.getpeername()[0]}

    assert found == {("accepted", usual.encode()),
                     ("made", b"reno" if usual == "bbr" else usual.encode())}
