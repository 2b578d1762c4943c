"""Ways to reach a file's bytes other than plain reads and writes, and sparse files."""
import mmap
import os
import random
import shutil

import pytest

from calls import (KEEP_SIZE, KIB, MIB, PAGE, PUNCH_HOLE, ZERO_RANGE, at_once, fallocate, opened,
                   outcome)
from harness.waiting import wait_until


def data_ranges(descriptor):
    ranges, end = [], 0
    while (start := outcome(os.lseek, descriptor, end, os.SEEK_DATA)) != "ENXIO":
        end = os.lseek(descriptor, start, os.SEEK_HOLE)
        ranges.append((start, end))
    return ranges


@pytest.mark.parametrize("flags", [os.O_WRONLY, os.O_RDWR, os.O_WRONLY | os.O_APPEND])
@pytest.mark.parametrize("reader_is_first", [True, False])
def test_one_descriptor_reads_the_tail_that_another_just_wrote(directory, flags, reader_is_first):
    path = directory / "file"
    path.touch()
    order = 1 if reader_is_first else -1
    reader, writer = [os.open(path, each) for each in [os.O_RDONLY, flags][::order]][::order]
    try:
        for count in (1, 100, PAGE, 3 * MIB, 7):
            data = random.Random(count).randbytes(count)
            os.write(writer, data)
            assert os.read(reader, count + 1) == data
    finally:
        os.close(reader)
        os.close(writer)


def test_a_stat_never_lags_behind_a_write_on_the_same_mount(uncached):
    path, written = uncached / "file", [0]
    path.touch()

    def write():
        try:
            for size in range(1, 500):
                with opened(path, os.O_WRONLY) as descriptor:
                    os.pwrite(descriptor, b"x", size - 1)
                    written[0] = size
        finally:
            written[0] = None

    def watch():
        while (size := written[0]) is not None:
            assert path.stat().st_size >= size

    at_once(lambda function: function(), [write, watch, watch, watch])


def test_a_shared_map_and_plain_calls_see_each_other(directory):
    (directory / "file").write_bytes(bytes(2 * PAGE))
    with (opened(directory / "file", os.O_WRONLY) as writer,
          opened(directory / "file") as descriptor, mmap.mmap(descriptor, 0) as mapped):
        mapped[:3] = b"map"
        os.pwrite(writer, b"call", 3)

        assert mapped[:7] == os.pread(descriptor, 7, 0) == b"mapcall"


def test_a_map_that_outlives_its_descriptor_is_stored(directory, uncached):
    (directory / "file").write_bytes(bytes(PAGE))
    with opened(directory / "file") as descriptor:
        mapped = mmap.mmap(descriptor, 0)

    mapped[:4] = b"late"
    mapped.close()

    assert (uncached / "file").read_bytes()[:4] == b"late"


def test_a_private_map_changes_nothing(directory):
    (directory / "file").write_bytes(b"original")
    with opened(directory / "file", os.O_RDONLY) as descriptor:
        with mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY) as mapped:
            mapped[:4] = b"marg"
            assert (mapped[:], os.read(descriptor, 9)) == (b"marginal", b"original")


def test_a_program_runs_from_the_mount_and_its_replacement_runs_at_once(
        cluster, directory, elsewhere):
    for program, status in (("/bin/true", 0), ("/bin/false", 1)):
        shutil.copy(program, directory / "program")
        assert cluster.run(elsewhere / "program", check=False).returncode == status


def test_direct_io_goes_to_the_daemons_each_time(cluster, directory):
    data = random.Random(1).randbytes(3 * MIB)
    with (opened(directory / "file", os.O_RDWR | os.O_CREAT | os.O_DIRECT) as descriptor,
          mmap.mmap(-1, len(data)) as source, mmap.mmap(-1, len(data)) as copy,
          cluster.counting() as counts):
        source[:] = data
        os.pwrite(descriptor, source, PAGE)
        for _ in range(2):
            assert os.preadv(descriptor, [copy], PAGE) == len(data) and copy[:] == data

    assert (counts["bytes_written"], counts["bytes_read"]) == (len(data), 2 * len(data))


@pytest.mark.parametrize("access", [os.O_WRONLY, os.O_RDWR, os.O_WRONLY | os.O_APPEND])
@pytest.mark.parametrize("sync", [os.O_SYNC, os.O_DSYNC])
def test_a_synchronous_write_is_with_its_daemon_when_it_returns(cluster, directory, access, sync):
    with opened(directory / "file", access | sync | os.O_CREAT) as descriptor:
        os.write(descriptor, b"first ")
        [stored] = cluster.object_files(directory / "file").values()
        os.write(descriptor, b"second")

        assert stored.read_bytes() == b"first second"


def test_a_hole_reads_as_zeros_into_a_dirty_buffer(directory, elsewhere):
    with opened(directory / "file") as descriptor:
        os.pwrite(descriptor, b"x", 5 * MIB)
    buffer = bytearray(b"\xee" * 6 * MIB)

    with opened(elsewhere / "file") as descriptor:
        assert os.readv(descriptor, [buffer]) == 5 * MIB + 1

    assert buffer == bytes(5 * MIB) + b"x" + b"\xee" * (MIB - 1)


def test_a_sparse_file_of_10_to_the_15_bytes_takes_no_space(directory, elsewhere):
    (directory / "file").write_bytes(b"x" * PAGE)
    os.truncate(directory / "file", 10**15)

    with opened(elsewhere / "file") as descriptor:
        status = os.fstat(descriptor)
        assert (status.st_size, status.st_blocks * 512) == (10**15, PAGE)
        assert os.pread(descriptor, 9, 10**15 - 4) == bytes(4)
        assert data_ranges(descriptor) == [(0, PAGE)]
    (directory / "file").unlink()


def test_seeks_and_block_counts_follow_data_and_holes_over_the_targets(directory, uncached):
    ranges = [(PAGE, 2 * PAGE), (MIB - 64 * KIB, 3 * MIB), (9 * MIB, 9 * MIB + PAGE)]
    with opened(directory / "file") as descriptor:
        for start, end in ranges:
            os.pwrite(descriptor, b"x" * (end - start), start)
        assert data_ranges(descriptor) == ranges

        fallocate(descriptor, PUNCH_HOLE | KEEP_SIZE, MIB, MIB + PAGE)

        ranges[1:2] = [(MIB - 64 * KIB, MIB), (2 * MIB + PAGE, 3 * MIB)]
        assert data_ranges(descriptor) == ranges
    for view in (directory, uncached):
        assert (view / "file").stat().st_blocks * 512 == sum(end - start for start, end in ranges)


@pytest.mark.parametrize("mode, size", [(0, 3 * MIB), (KEEP_SIZE, 4), (ZERO_RANGE, 3 * MIB)])
def test_fallocate_reserves_space(directory, uncached, mode, size):
    with opened(directory / "file") as descriptor:
        os.write(descriptor, b"data")
        fallocate(descriptor, mode, 2, 3 * MIB - 2)

    assert (uncached / "file").stat().st_blocks * 512 == 3 * MIB
    kept = b"da" if mode == ZERO_RANGE else b"data"
    assert (uncached / "file").read_bytes() == kept.ljust(size, b"\0")


def test_a_buffered_write_reaches_the_daemons_without_a_close(directory, uncached):
    with opened(directory / "file") as descriptor:
        os.pwrite(descriptor, b"x", 9)
        wait_until(lambda: (uncached / "file").stat().st_size == 10, "the write to arrive")
