"""Reads and writes through libweft: their edges, their cost in requests, and their refusals."""
import errno
import os
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_void_p

import numpy
import pytest

from harness.cluster import targets_of
from harness.library import Client, Iovec, Region, View, array, fails_with, weft
from harness.waiting import wait_until
from type_model import indexed, random_bytes, resized, run_of, vector

MIB = 1 << 20
LARGEST_FILE = (1 << 63) - 1


def pointer(data):
    return c_void_p(data.ctypes.data)


def list_arguments(data, regions):
    """Takes a numpy array of bytes, and rows of (offset, bytes)."""
    regions = numpy.array(regions, numpy.uint64)
    return (array(Iovec, [(data.ctypes.data, len(data))]), 1,
            (Region * len(regions)).from_buffer(regions), len(regions))


def test_a_hole_reads_as_zeros_and_a_read_stops_at_the_end(file):
    file.write(b"x", 5 * MIB)
    buffer = bytearray(b"\xee" * (6 * MIB))

    assert weft.read(file, buffer, len(buffer), 0) == 5 * MIB + 1
    assert buffer == bytes(5 * MIB) + b"x" + b"\xee" * (MIB - 1)
    assert file.read(10, 5 * MIB + 1) == file.read(10, 1 << 50) == b""


def test_transfers_of_nothing_change_nothing(file):
    assert file.write(b"", 100) == 0
    assert weft.write_list(file, None, 0, None, 0) == 0
    assert weft.write_typed(file, None, 0, None, run_of(8).view(100), 0) == 0
    assert file.stat().size == 0


def test_offsets_have_64_bits(file):
    file.write(b"far", (1 << 42) - 1)

    assert file.stat().size == (1 << 42) + 2
    assert file.read(10, (1 << 42) - 2) == b"\0far"


def test_one_call_moves_more_than_2_gib(client, folder):
    count = (1 << 31) + 4096
    data = numpy.zeros(count, numpy.uint8)  # untouched pages cost no memory
    data[-3:] = list(b"end")
    with client.open(f"{folder}/large") as file:
        assert weft.write(file, pointer(data), count, 0) == count
        assert file.read(10, count - 4) == b"\0end"


def test_a_read_sees_the_size_that_another_open_client_has_written(cluster, folder, file):
    with Client(cluster.store) as other, other.open(f"{folder}/file") as writer:
        writer.write(b"tail", 50_000)

        assert file.stat().size == 50_004
        assert file.read(100, 0) == bytes(100)


def test_a_million_regions_are_one_short_request_on_each_target(cluster, client, folder):
    data = random_bytes(8 * 10**6, seed=1)
    back = numpy.zeros_like(data)
    million = weft.type_vector(10**6, 1, 16, run_of(8))

    with client.open(f"{folder}/file") as file:
        for transfer, buffer in ((weft.write_typed, data), (weft.read_typed, back)):
            sent_before = weft.requests_sent()
            with cluster.counting() as counts:
                assert transfer(file, pointer(buffer), len(buffer), None, View(0, million),
                                0) == len(buffer)

            assert weft.requests_sent() - sent_before == 4
            assert counts.each("datatype_requests") == [1, 1, 1, 1]
            assert counts["list_requests"] == counts["contiguous_requests"] == 0
            assert all(0 < size < 1024 for size in counts.each("description_bytes"))
            assert counts["bytes_received"] - counts["bytes_written"] < 4 * 1024
        stored = numpy.frombuffer(file.read(16 * 10**6) + bytes(8), numpy.uint8).reshape(-1, 16)
    weft.type_free(million)

    assert numpy.array_equal(back, data)
    assert numpy.array_equal(stored[:, :8].ravel(), data) and not stored[:, 8:].any()


@pytest.mark.parametrize("size, missing_bytes", [(8, 0), (8, 1), (8, MIB + 3), (12, 0)])
def test_structures_are_stored_field_by_field_and_read_back_up_to_the_end(file, size,
                                                                          missing_bytes):
    """Rows of 50 structures, of which 45 are used, and 5 of their 6 fields."""
    memory = random_bytes(1000 * 50 * 6 * size, seed=2).reshape(1000, 50, 6, size)
    byte = run_of(1)
    row = weft.type_vector(45, 1, 6 * size, run_of(size))
    field = weft.type_vector(1000, 1, 50 * 6 * size, row)
    fields = weft.type_vector(5, 1, size, field)
    offsets = numpy.arange(memory.size).reshape(memory.shape)[:, :45, :5].transpose(2, 0, 1, 3)
    present = offsets.ravel()[:offsets.size - missing_bytes]
    back, expected = (numpy.zeros(memory.size, numpy.uint8) for _ in range(2))
    expected[present] = memory.ravel()[present]
    view = View(0, byte.handle)

    assert weft.write_typed(file, pointer(memory), 1, fields, view, 7) == offsets.size
    assert file.read(offsets.size, 7) == memory.ravel()[offsets].tobytes()
    weft.ftruncate(file, 7 + len(present))
    assert weft.read_typed(file, pointer(back), 1, fields, view, 7) == len(present)
    for datatype in (fields, field, row):
        weft.type_free(datatype)

    assert numpy.array_equal(back, expected)


def test_fields_of_uneven_descending_structures_are_stored_and_read_back(file):
    starts = numpy.sort(numpy.random.default_rng(3).choice(50_000, 40_000, False))[::-1] * 32 + 5
    field = indexed([1] * len(starts), starts.tolist(), run_of(8))
    fields = weft.type_vector(4, 1, 8, field)
    offsets = (numpy.arange(4)[:, None, None] * 8 + starts[:, None] + numpy.arange(8)).ravel()
    memory = random_bytes(offsets.max() + 1, seed=3)
    back, expected = numpy.zeros_like(memory), numpy.zeros_like(memory)
    expected[offsets] = memory[offsets]
    byte = run_of(1)

    weft.write_typed(file, pointer(memory), 1, fields, View(0, byte.handle), 0)
    weft.read_typed(file, pointer(back), 1, fields, View(0, byte.handle), 0)
    weft.type_free(fields)

    assert file.read(len(offsets) + 1) == memory[offsets].tobytes()
    assert numpy.array_equal(back, expected)


def test_a_daemons_work_follows_its_own_share_of_a_type(cluster, file):
    """One target gets 20,000 uneven runs, and the others get three runs between them."""
    offsets = [stripe * 16384 + run * 40 + run * run % 7
               for stripe in range(200) for run in range(100)]
    offsets += [200 * 16384 + strip * 4096 for strip in (1, 2, 3)]
    lopsided = indexed([1] * len(offsets), offsets, run_of(8))
    data = random_bytes(lopsided.size, seed=2)

    with cluster.counting() as counts:
        weft.write_typed(file, pointer(data), len(data), None, lopsided.view(), 0)

    *light, heavy = sorted(counts.each("walk_steps"))
    assert counts.each("datatype_requests") == [1, 1, 1, 1]
    assert heavy >= 20_000 // 7
    assert max(light) <= 4 * 200, "at most a few steps for each stripe that is skipped"


def test_a_daemon_does_not_walk_to_the_start_of_a_range(cluster, file):
    billions = weft.type_vector(1 << 32, 1, 2, run_of(1))

    with cluster.counting() as counts:
        weft.write_typed(file, b"0123456789abcdef", 16, None, View(0, billions), 1 << 31)
    weft.type_free(billions)

    assert counts["walk_steps"] < 100
    assert file.read(5, 1 << 32) == b"0\x001\x002"


def test_a_request_goes_only_to_the_targets_that_it_touches(cluster, file):
    first_strips = resized(run_of(100), 0, 4 * 4096)

    with cluster.counting() as counts:
        weft.write_typed(file, bytes(1000), 1000, None, first_strips.view(), 0)

    assert sorted(counts.each("bytes_written")) == [0, 0, 0, 1000]
    assert counts["datatype_requests"] == 1


def test_a_list_of_65536_regions_a_target_is_one_request_on_each(cluster, file):
    data = random_bytes(4 * 65536 * 8, seed=3)
    regions = [(index * 16, 8) for index in range(4 * 65536)]

    with cluster.counting() as counts:
        assert weft.write_list(file, *list_arguments(data, regions)) == len(data)

    assert counts.each("list_requests") == [1, 1, 1, 1]
    assert counts.each("bytes_written") == [len(data) // 4] * 4


def test_a_longer_list_is_split_and_the_later_region_still_wins(client, folder):
    data = random_bytes(600_000 * 3, seed=4)
    regions = [(index % 200_000 * 5, 3) for index in range(600_000)]
    back = numpy.zeros_like(data)

    with client.open(f"{folder}/file", stripe_count=1) as file:
        assert weft.write_list(file, *list_arguments(data, regions)) == len(data)
        assert weft.read_list(file, *list_arguments(back, regions)) == len(data)

    assert numpy.array_equal(back, numpy.tile(data[-600_000:], 3))


def test_an_overlapping_view_falls_back_to_lists(cluster, file):
    file.write(b"abcdefgh")
    buffer = bytearray(9)

    with cluster.counting() as counts:
        weft.read_typed(file, buffer, 9, None, resized(run_of(3), 0, 2).view(), 0)

    assert buffer == b"abccdeefg"
    assert (counts["datatype_requests"], counts["list_requests"]) == (0, 1)


def test_one_call_works_on_its_other_targets_while_one_is_stopped(own_cluster):
    data = random_bytes(4 * MIB, seed=5).tobytes()
    with Client(own_cluster.store) as client, client.open("file") as file:
        file.write(bytes(4 * MIB))
        objects = own_cluster.object_files(own_cluster.mount / "file")
        first = targets_of(own_cluster.mount / "file")[0]
        del objects[first]

        with own_cluster.daemon_stopped(first):
            request = weft.start_write(file, data, len(data), 0)
            wait_until(lambda: all(path.read_bytes().count(data[strip * MIB:][:4096])
                                   for strip in (1, 2, 3)
                                   for path in [objects[(first + strip) % 4]]),
                       "the other targets to store their strips")
            assert weft.test(request) == 0

        wait_until(lambda: weft.test(request), "the transfer to end")
        assert weft.wait(request) == len(data)
        assert file.read(len(data)) == data


def test_many_nonblocking_transfers_outlive_their_types_and_close_waits(client, folder, directory):
    rows = random_bytes(64 * 8000, seed=6).reshape(64, -1)
    with client.open(f"{folder}/file", stripe_size=4096) as file:
        requests = [weft.start_write_typed(file, pointer(row), len(row), None,
                                           resized(run_of(8), 0, 64 * 8).view(index * 8), 0)
                    for index, row in enumerate(rows)]

    stored = (directory / "file").read_bytes()
    assert [weft.wait(request) for request in requests] == [8000] * 64
    assert stored == rows.reshape(64, -1, 8).transpose(1, 0, 2).tobytes()


@pytest.mark.parametrize("one_client", [True, False], ids=["one client", "a client each"])
def test_threads_that_write_interleaved_bytes_do_not_disturb_each_other(cluster, folder, file,
                                                                        one_client):
    rows = random_bytes(8 * 300_000, seed=7).reshape(8, -1)

    def write_row(through, index):
        view = resized(run_of(3), 0, 24).view(index * 3)
        for start in range(0, 300_000, 10_000):
            weft.write_typed(through, pointer(rows[index, start:]), 10_000, None, view, start)

    def work(index):
        if one_client:
            return write_row(file, index)
        with Client(cluster.store) as client, client.open(f"{folder}/file") as own:
            return write_row(own, index)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))

    assert file.read(rows.size + 1) == rows.reshape(8, -1, 3).transpose(1, 0, 2).tobytes()


def test_offsets_past_the_largest_file_are_refused_and_nothing_is_written(file):
    file.write(b"kept")
    data = random_bytes(16, seed=8)
    for attempt in (
        lambda: file.write(b"12345678", LARGEST_FILE - 4),
        lambda: file.write(b"12345678", (1 << 64) - 4),
        lambda: weft.wait(weft.start_write(file, b"12345678", 8, 1 << 63)),
        lambda: weft.write_list(file, *list_arguments(data, [(0, 8), ((1 << 64) - 4, 8)])),
        lambda: weft.write_typed(file, pointer(data), 16, None,
                                 resized(run_of(1), 0, 1 << 61).view(), 0),
        lambda: weft.write_typed(file, pointer(data), 16, None, run_of(1).view(), (1 << 64) - 8),
        lambda: weft.write_typed(file, pointer(data), 1 << 62, run_of(8), run_of(1).view(), 0),
        lambda: weft.ftruncate(file, 1 << 63),
    ):
        with pytest.raises(OSError) as caught:
            attempt()
        assert caught.value.errno in (errno.EFBIG, errno.EOVERFLOW), caught.value

    assert file.read(100) == b"kept"


def test_descriptions_that_make_no_sense_are_refused(file):
    data = random_bytes(16, seed=9)
    with fails_with(errno.EINVAL):
        weft.write_list(file, *list_arguments(data, [(0, 15)]))
    with fails_with(errno.EINVAL):
        weft.write_typed(file, pointer(data), 16, None, run_of(0).view(), 0)
    with fails_with(errno.EINVAL):
        weft.write_typed(file, pointer(data), 16, None, vector(2, 1, -64, run_of(8)).view(), 0)

    assert file.stat().size == 0


def test_the_access_mode_binds(client, folder, file):
    file.write(b"kept")
    with client.open(f"{folder}/file", os.O_RDONLY) as reader, fails_with(errno.EBADF):
        reader.write(b"lost")
    with client.open(f"{folder}/file", os.O_WRONLY) as writer, fails_with(errno.EBADF):
        writer.read(4)

    assert file.read(100) == b"kept"
