"""Every way to read and write: pointers, views, nonblocking calls, atomic mode and threads."""
import os
import signal
import struct

import numpy
import pytest
from harness.waiting import wait_until
from mpi_jobs import (MIB, MPI, PATH_HINTS, WORLD, both_ways, count_of, error_of, in_threads,
                      on_ranks, opened, put, run_function, spaced, synced, with_component)

WAYS = [(place, style, together)
        for place in ("offset", "own", "shared") for style in ("blocking", "nonblocking", "split")
        for together in (False, True)
        if (style, together) != ("split", False)
        and (place, style, together) != ("shared", "nonblocking", True)]


def access(file, verb, way, offset, data):
    """Makes one of the 28 kinds of call, and returns its count of ints."""
    place, style, together = way
    name = verb + {"offset": "_at", "own": "", "shared": "_ordered" if together else "_shared"}[
        place] + ("_all" if together and place != "shared" else "")
    arguments = (offset, data) if place == "offset" else (data,)
    if style == "nonblocking":
        return count_of(getattr(file, "I" + name)(*arguments).Wait, unit=MPI.INT)
    if style == "split":
        getattr(file, f"{name.capitalize()}_begin")(*arguments)
        return count_of(getattr(file, f"{name.capitalize()}_end"), data, unit=MPI.INT)
    return count_of(getattr(file, name.capitalize()), *arguments, unit=MPI.INT)


def access_in_rank_order(file, verb, way, data):
    place, _, together = way
    file.Set_view(4, MPI.INT, spaced(MPI.INT, 8))
    file.Seek(len(data) * WORLD.rank if place == "own" else 0)
    for turn in range(WORLD.size):
        if turn == (0 if together else WORLD.rank):
            assert access(file, verb, way, len(data) * WORLD.rank, data) == len(data), way
        WORLD.Barrier()
    assert file.Get_position() == (len(data) * (WORLD.rank + 1) if place == "own" else 0), way
    assert file.Get_position_shared() == (len(data) * WORLD.size if place == "shared" else 0), way


def access_every_way(path):
    with opened(path) as file:
        for number, way in enumerate(WAYS):
            everyones = numpy.arange(100 * WORLD.size, dtype="i4") + 1000 * number
            mine, back = everyones[100 * WORLD.rank:][:100], numpy.zeros(100, "i4")
            access_in_rank_order(file, "write", way, mine)
            access_in_rank_order(file, "read", way, back)
            assert (back == mine).all(), way
            stored = numpy.frombuffer(synced(file, path), "i4")
            assert (stored[1::2] == everyones).all() and not stored[::2].any(), way


@with_component
def test_each_of_the_28_transfers_moves_its_data_and_just_its_own_pointer(cluster, directory, mpi):
    job = run_function(cluster, 3, access_every_way, directory / "file", mpi=mpi)

    assert len({call.name for call in job.transfers}) == 28
    assert job.counts["datatype_requests"] == len(job.transfers) == 28 * 3
    assert os.listdir(directory) == ["file"]


@with_component
@on_ranks(1)
def test_seek_position_and_byte_offset_agree_with_the_view(path):
    offsets = [100 + 40 * tile + 4 * place for tile in range(5) for place in (2, 3, 7)]
    with opened(path) as file:
        file.Write(bytes(range(190)))
        filetype = MPI.INT.Create_indexed([2, 1], [2, 7]).Create_resized(0, 40).Commit()
        file.Set_view(100, MPI.INT, filetype)
        filetype.Free()

        assert file.Get_position() == 0
        assert [file.Get_byte_offset(index) for index in range(15)] == offsets
        for seek, position in ((file.Seek, file.Get_position),
                               (file.Seek_shared, file.Get_position_shared)):
            seek(0, MPI.SEEK_END)
            assert position() == 7  # the file ends inside the seventh int
            seek(-5, MPI.SEEK_CUR)
            assert position() == 2
            assert error_of(seek, -3, MPI.SEEK_CUR) == MPI.ERR_ARG and position() == 2

        data = bytearray(40)
        assert count_of(file.Read, data) == 18
        assert data[:4] == bytes(range(128, 132)) and file.Get_position() == 6

        displacement, etype, filetype, datarep = file.Get_view()
        assert (displacement, etype, datarep) == (100, MPI.INT, "native")
        assert (filetype.size, filetype.extent) == (12, 40)
        filetype.Free()
        for _ in range(600):
            file.Set_view(*file.Get_view())
        assert file.Get_byte_offset(5) == offsets[5]


@on_ranks(2)
def test_a_sequential_files_new_view_starts_at_the_shared_pointer(path):
    with opened(path, MPI.MODE_CREATE | MPI.MODE_WRONLY | MPI.MODE_SEQUENTIAL) as file:
        file.Write_ordered(b"ab")
        file.Set_view(MPI.DISPLACEMENT_CURRENT, MPI.BYTE, spaced(MPI.BYTE, 2))
        file.Write_ordered(b"%d" % WORLD.rank)
        assert file.Get_view()[0] == 4
        for call, *arguments in [(file.Write, b"x"), (file.Write_at, 0, b"x"), (file.Seek, 0),
                                 (file.Seek_shared, 0), (file.Set_size, 0), (file.Get_position,)]:
            assert error_of(call, *arguments) == MPI.ERR_UNSUPPORTED_OPERATION
    assert path.read_bytes() == b"abab0\x001"


@on_ranks(3)
def test_racing_shared_writes_tile_the_file_and_each_open_has_its_own_pointer(path):
    with opened(path) as file, opened(path) as again:
        for number in range(200):
            file.Write_shared(b"%d:%03d\n" % (WORLD.rank, number))
        WORLD.Barrier()
        assert (file.Get_position_shared(), again.Get_position_shared()) == (3600, 0)
        assert os.listdir(path.parent) == [path.name]
    assert sorted(path.read_text().split()) == [
        f"{rank}:{number:03}" for rank in range(3) for number in range(200)]


@on_ranks(3)
def test_a_collective_read_sees_the_collective_write_before_it(path):
    with opened(path) as file:
        for turn in range(100):
            neighbours = bytearray(1000)
            file.Write_at_all(1000 * WORLD.rank, bytes([turn]) * 1000)
            file.Read_at_all(1000 * ((WORLD.rank + 1) % WORLD.size), neighbours)
            assert neighbours == bytes([turn]) * 1000


def read_afresh(path):
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return file.read(8 * MIB)


def write_while_daemon_is_stopped(path, daemon):
    data = numpy.arange(2 * MIB, dtype="i4")
    with opened(path) as file:
        file.Set_size(data.nbytes)
        file.Set_view(0, MPI.INT, MPI.INT.Create_contiguous(1024).Commit())
        os.kill(daemon, signal.SIGSTOP)
        memory_type = MPI.INT.Create_vector(MIB, 1, 2).Commit()
        request = file.Iwrite_at(0, [data, 1, memory_type])
        memory_type.Free()
        file.Write_at_all_begin(MIB, data[:MIB])
        assert not request.Test()
        os.kill(daemon, signal.SIGCONT)

        expected = data[::2].tobytes() + data[:MIB].tobytes()
        wait_until(lambda: read_afresh(path) == expected, "the data to arrive, with no MPI call")
        assert count_of(request.Wait) == count_of(file.Write_at_all_end, data) == 4 * MIB


@with_component
def test_nonblocking_and_split_transfers_return_at_once_and_go_on_by_themselves(own_cluster, mpi):
    job = run_function(own_cluster, 1, write_while_daemon_is_stopped, own_cluster.mount / "file",
                       own_cluster.daemon(1).pid, mpi=mpi)

    job.assert_written_by_driver()


@with_component
@on_ranks(2)
def test_a_thousand_requests_can_be_under_way_at_once(path):
    data = numpy.arange(1000, dtype="i4") + 1000 * WORLD.rank
    with opened(path) as file:
        requests = [file.Iwrite_at(4 * int(value), data[i:i + 1]) for i, value in enumerate(data)]
        requests[0].Cancel()
        statuses = [MPI.Status() for _ in requests]
        MPI.Request.Waitall(requests, statuses)
    assert {(status.Get_count(MPI.INT), status.Is_cancelled()) for status in statuses} == {
        (1, False)}
    assert (numpy.fromfile(path, "i4") == numpy.arange(2000)).all()


@on_ranks(2)
def test_in_atomic_mode_no_rank_or_thread_sees_part_of_a_write(path):
    def race(thread):
        data = numpy.empty(8192, "u1")
        for turn in range(15):
            file.Write_at(0, numpy.full_like(data, 1 + (2 * turn + thread) * 2 + WORLD.rank))
            file.Iread_at(0, data).Wait()
            assert data[0] and (data == data[0]).all(), name

    for name, hints in PATH_HINTS.items():
        with opened(path, hints={"striping_unit": 4096, "ind_wr_buffer_size": 8192,
                                 **both_ways(hints)}) as file:
            assert not file.Get_atomicity()
            file.Set_atomicity(True)
            assert file.Get_atomicity()
            file.Set_view(0, MPI.BYTE, MPI.BYTE.Create_vector(256, 32, 128).Commit())
            in_threads(2, race)


@with_component
@on_ranks(2)
def test_threads_share_the_pointers_and_a_datatype_without_overlap(path):
    def append(thread):
        for number in range(50):
            record = numpy.repeat(numpy.int32(1000 * (4 * WORLD.rank + thread) + number), 4)
            own.Write([record, 1, every_other])
            shared.Iwrite_shared([record, 1, every_other]).Wait()

    assert MPI.Query_thread() == MPI.THREAD_MULTIPLE
    every_other = MPI.INT.Create_vector(2, 1, 2).Commit()
    with opened(path) as own, opened(path.with_name("shared")) as shared:
        own.Seek(1600 * WORLD.rank)
        in_threads(4, append)
    for name in (path, path.with_name("shared")):
        assert sorted(numpy.fromfile(name, "i4").reshape(-1, 2).tolist()) == [
            [1000 * thread + number] * 2 for thread in range(8) for number in range(50)]


@on_ranks(2)
def test_sieving_ranks_and_threads_do_not_undo_each_others_bytes(path):
    def write_column(thread):
        column = 2 * WORLD.rank + thread
        with opened(path, hints={"romio_pvfs2_posix_write": "enable", "ind_wr_buffer_size": 512},
                    comm=MPI.COMM_SELF if thread else alone) as file:
            if column == 3:  # with no gaps, and so no window of its own
                for row in range(2000):
                    file.Write_at(32 * row + 24, numpy.int64([column + 1]))
                return
            file.Set_view(8 * column, MPI.INT64_T, spaced(MPI.INT64_T, 32))
            data = numpy.full(2000, column + 1, "i8")
            MPI.Request.Waitall([file.Iwrite(data[:500]) for _ in range(4)])

    alone = MPI.COMM_SELF.Dup()
    put(path, b"")
    in_threads(2, write_column)
    WORLD.Barrier()
    assert (numpy.fromfile(path, "i8").reshape(2000, 4) == [1, 2, 3, 4]).all()


EXTERNAL32 = [
    (MPI.SIGNED_CHAR, "i1", [-3, 5], ">i1"), (MPI.SHORT, "i2", [-300, 5], ">i2"),
    (MPI.INT, "i4", [-70000, 5], ">i4"), (MPI.LONG, "i8", [-2**31, 2**31 - 1], ">i4"),
    (MPI.UNSIGNED_LONG, "u8", [2**32 - 1, 5], ">u4"), (MPI.LONG_LONG, "i8", [-2**40, 5], ">i8"),
    (MPI.WCHAR, "u4", [0x20ac, 65], ">u2"), (MPI.C_BOOL, "?", [True, False], "?"),
    (MPI.FLOAT, "f4", [1.5, -2], ">f4"), (MPI.DOUBLE, "f8", [0.1, -2], ">f8"),
    (MPI.C_FLOAT_COMPLEX, "c8", [1 + 2j], ">c8"), (MPI.DOUBLE_COMPLEX, "c16", [1 - 2j], ">c16"),
    (MPI.TWOINT, "i4", [1, 2, 3, 4], ">i4"), (MPI.AINT, "i8", [2**40], ">i8"),
]


def check_external32(path, datatype, values, expected):
    back = numpy.zeros_like(values)
    with opened(path) as file:
        file.Set_size(0)
        file.Set_view(0, datatype, datatype, "external32")
        count = values.nbytes // datatype.extent
        assert count_of(file.Write, [values, count, datatype], unit=datatype) == count
        assert count_of(file.Iread_at(0, [back, count, datatype]).Wait, unit=datatype) == count
        assert file.Get_type_extent(datatype) == len(expected) // count
        assert file.Get_position() == count
    assert path.read_bytes() == expected and (back == values).all(), datatype.name


@on_ranks(1)
def test_external32_stores_each_kind_of_number_as_the_standard_says(path):
    for datatype, native, values, external in EXTERNAL32:
        check_external32(path, datatype, numpy.array(values, native),
                         numpy.array(values, external).tobytes())
    check_external32(path, MPI.LONG_DOUBLE, numpy.array([1.5, -2], "g"),
                     b"\x3f\xff\x80" + bytes(13) + b"\xc0" + bytes(15))
    check_external32(path, MPI.Datatype.Create_f90_complex(15, 300), numpy.array([1 + 2j]),
                     struct.pack(">dd", 1, 2))
    for datatype, native, layout in [(MPI.SHORT_INT, "i2", ">hi"), (MPI.DOUBLE_INT, "f8", ">di"),
                                     (MPI.LONG_INT, "i8", ">ii")]:
        pairs = numpy.array([(-7, 8), (9, 10)], numpy.dtype(f"{native},i4", align=True))
        check_external32(path, datatype, pairs,
                         struct.pack(layout, -7, 8) + struct.pack(layout, 9, 10))


@on_ranks(1)
def test_external32_converts_large_mixed_records_and_scales_the_view(path):
    records = numpy.zeros(400_000, numpy.dtype("i1,i8,f8", align=True))
    for field, modulus in zip(records.dtype.names, (100, 10**6, 999)):
        records[field] = numpy.arange(len(records)) % modulus - 50
    record = MPI.Datatype.Create_struct([1] * 3, [0, 8, 16], [MPI.CHAR, MPI.LONG, MPI.DOUBLE])
    check = numpy.zeros_like(records)
    with opened(path) as file:
        file.Set_view(0, MPI.BYTE, MPI.BYTE, "EXTERNAL32")
        file.Write([records, len(records), record.Commit()])
        assert synced(file, path) == records.astype("i1,>i4,>f8").tobytes()
        file.Set_size(13 * (len(records) - 1) + 7)
        assert count_of(file.Read_at, 0, [check, len(check), record]) == 17 * len(records) - 8
        assert (check[:-1] == records[:-1]).all() and check[-1]["f2"] == 0

    for hints in PATH_HINTS.values():
        with opened(path, hints=both_ways(hints)) as file:
            file.Set_size(0)
            file.Set_view(0, MPI.LONG, MPI.LONG.Create_vector(2, 1, 3).Commit(), "external32")
            file.Write([numpy.int64([1, 2, 3, 4]), MPI.LONG])
            assert error_of(file.Write, [numpy.int64([2**31]), MPI.LONG]) == MPI.ERR_CONVERSION
        assert numpy.fromfile(path, ">i4").tolist() == [1, 0, 0, 2, 3, 0, 0, 4]


@pytest.mark.parametrize("datarep", ["native", "internal"])
@on_ranks(1)
def test_native_and_internal_store_the_bytes_of_memory(path, datarep):
    with opened(path) as file:
        file.Set_view(0, MPI.LONG, MPI.LONG, datarep)
        file.Write([numpy.int64([2**40]), MPI.LONG])
        assert file.Get_view()[3] == datarep and file.Get_type_extent(MPI.DOUBLE_INT) == 16
    assert path.read_bytes() == struct.pack("=q", 2**40)
