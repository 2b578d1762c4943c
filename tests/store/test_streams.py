"""Long writes take one path in either open mode, and go to the disk as they arrive. Long reads
fetch each byte once."""
import mmap
import os

import pytest

from harness.data import noise
from harness.waiting import wait_until

MIB = 1 << 20
READ_BYTES = 31 * MIB + 5000  # so that the last read goes far past the end
DATA = noise(MIB)
MAPS_DIRECT_FILES = tuple(map(int, os.uname().release.split(".")[:2])) >= (6, 6)


def written_back(cluster):
    return cluster.status()[0]["counters"]["bytes_written_back"]


def write_stream(path, mib, flags=os.O_WRONLY, sync=False):
    descriptor = os.open(path, flags | os.O_CREAT)
    for _ in range(mib):
        os.write(descriptor, DATA)
    if sync:
        os.fsync(descriptor)
    os.close(descriptor)


@pytest.mark.parametrize("flags", [os.O_WRONLY, os.O_RDWR], ids=["O_WRONLY", "O_RDWR"])
def test_a_new_stream_bypasses_the_page_cache_wherever_a_map_still_works(cluster, directory, flags):
    write_stream(directory / "file", 16, flags)

    cached = int(cluster.run("fincore", "-bno", "RES", directory / "file").stdout)
    assert (cached == 0) == (flags == os.O_WRONLY or MAPS_DIRECT_FILES)


def test_such_a_streams_map_and_its_reads_and_writes_see_each_other(cluster, directory):
    with open(directory / "file", "w+b", buffering=0) as file:
        file.write(DATA)
        with mmap.mmap(file.fileno(), MIB) as view:
            assert view[:] == DATA
            view[:6] = b"mapped"
            assert os.pread(file.fileno(), 6, 0) == b"mapped"
            view[10:13] = b"too"
            os.pwrite(file.fileno(), b"written", 3)
            assert view[:13] == b"mapwrittentoo"

    elsewhere = cluster.seen_from(cluster.add_mount(), directory / "file")
    assert elsewhere.read_bytes() == b"mapwrittentoo" + DATA[13:]


def test_stores_through_its_map_undo_no_write_to_the_same_page(directory):
    with open(directory / "file", "w+b", buffering=0) as file:
        file.write(bytes(4096))
        view = mmap.mmap(file.fileno(), 4096)
        if not (child := os.fork()):
            while not view[1]:
                view[0] = 1
            os._exit(0)
        for offset in range(2, 4096):
            os.pwrite(file.fileno(), b"w", offset)
        view[1] = 1
        os.waitpid(child, 0)
        view.close()

    assert (directory / "file").read_bytes() == b"\1\1" + b"w" * 4094


def test_a_long_write_goes_to_the_disk_as_it_arrives_if_the_last_was_synced(new_cluster):
    cluster = new_cluster(targets=1).up()
    write_stream(cluster.mount / "first", 64)
    wait_until(lambda: written_back(cluster) >= 16 * MIB, "the first to be written back")
    wait_until(lambda: not cluster.status()[0]["unsealed_objects"], "it to be sealed unsynced")

    before = written_back(cluster)
    write_stream(cluster.mount / "second", 64, sync=True)
    assert written_back(cluster) == before

    write_stream(cluster.mount / "third", 64)
    wait_until(lambda: written_back(cluster) >= before + 16 * MIB, "the third to be written back")


@pytest.mark.parametrize("order, most_bytes", [
    (range(32), READ_BYTES),
    ([*range(8), *(mib + swap for mib in range(8, 30, 2) for swap in (1, 0)), 30, 31], READ_BYTES),
    ([0, 1, *range(3, 32, 2)], 24 * MIB)], ids=["in order", "overtaking", "skipping"])
def test_long_reads_fetch_little_that_is_not_used(cluster, directory, order, most_bytes):
    def bytes_read():
        return sum(server["counters"]["bytes_read"] for server in cluster.status())

    data = noise(READ_BYTES)
    (directory / "file").write_bytes(data)
    before = bytes_read()

    with open(directory / "file", "a+b", buffering=0) as uncached:
        for mib in order:
            assert os.pread(uncached.fileno(), MIB, mib * MIB) == data[mib * MIB:][:MIB]

        assert bytes_read() - before <= most_bytes
