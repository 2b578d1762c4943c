"""Errors have the standard's classes, reach the file's handler, and hang no other rank."""
import ctypes
import os
import signal

import numpy
import pytest
from harness.waiting import wait_until
from mpi_jobs import (COMPONENTS, CREATE, MIB, MPI, WORLD, count_of, error_of, on_ranks, open_file,
                      opened, put, record_errors, run_function, under, with_component)

NO_CHECKS = {"OMPI_MCA_mpi_param_check": 0}


def ints_at(*places):
    return MPI.INT.Create_indexed_block(1, places).Commit()


def assert_close_fails(file, mpi, error):
    """Open MPI discards what a component's close returns."""
    assert error_of(file.Close) == (MPI.SUCCESS if mpi.is_component else error)


@with_component
@on_ranks(2)
def test_a_failed_open_has_its_class_on_every_rank(path):
    put(path, b"")
    heard = record_errors(MPI.FILE_NULL)
    cases = [
        (path, MPI.MODE_RDONLY | MPI.MODE_CREATE, MPI.ERR_AMODE),
        (path, MPI.MODE_RDONLY | MPI.MODE_RDWR, MPI.ERR_AMODE),
        (path, MPI.MODE_RDWR | MPI.MODE_SEQUENTIAL, MPI.ERR_AMODE),
        (path, MPI.MODE_CREATE, MPI.ERR_AMODE),
        (path, [MPI.MODE_RDWR, 0][WORLD.rank], MPI.ERR_AMODE),
        (path, [MPI.MODE_RDWR, MPI.MODE_RDONLY][WORLD.rank], MPI.ERR_NOT_SAME),
        (path.parent / "no" / "folder", CREATE, MPI.ERR_NO_SUCH_FILE),
        (path.parent, MPI.MODE_RDWR, MPI.ERR_BAD_FILE),
        (path.parent, MPI.MODE_RDONLY, MPI.ERR_BAD_FILE),
        (path / "below", CREATE, MPI.ERR_BAD_FILE),
        (path.with_name("n" * 256), CREATE, MPI.ERR_BAD_FILE),
    ]
    found = [error_of(open_file, name, amode) for name, amode, _ in cases]
    assert found == heard == [error for _, _, error in cases]


def open_different_files(on_weft, elsewhere, read_only):
    other = on_weft.with_name("other")
    for names in [(on_weft, elsewhere), (elsewhere, on_weft), (on_weft, other)]:
        assert error_of(open_file, names[WORLD.rank]) == MPI.ERR_NOT_SAME
    assert error_of(open_file, read_only) == MPI.ERR_READ_ONLY


def test_ranks_that_disagree_about_the_file_all_fail(cluster, directory, tmp_path, mpi):
    (directory / "other").touch()
    read_only = cluster.seen_from(cluster.add_mount("ro"), directory / "other")

    run_function(cluster, 2, open_different_files, directory / "file", tmp_path / "file", read_only,
                 mpi=mpi)

    assert os.listdir(tmp_path) == []


def write_without_the_mount(path, mount):
    if WORLD.rank == 1:
        libc, new_mounts, private_tree, detach = ctypes.CDLL(None), 0x20000, 0x44000, 2
        assert libc.unshare(new_mounts) == 0
        assert libc.mount(None, b"/", None, private_tree, None) == 0
        assert libc.umount2(bytes(mount), detach) == 0 and not path.parent.exists()
    with opened(path) as file:
        file.Write_ordered(b"%d" % WORLD.rank)


def test_a_rank_that_lacks_the_mount_is_served_by_rank_0s_ticket(cluster, directory, mpi):
    job = run_function(cluster, 2, write_without_the_mount, directory / "file", cluster.mount,
                       mpi=mpi)

    job.assert_written_by_driver()
    assert (directory / "file").read_bytes() == b"01"


@with_component
@on_ranks(1)
def test_bad_calls_reach_the_files_handler_and_change_nothing(path):
    put(path, b"data")
    data = bytearray(4)
    with (opened(path) as file, opened(path, MPI.MODE_RDONLY) as reader,
          opened(path, MPI.MODE_WRONLY) as writer):
        heard = [record_errors(each) for each in (file, reader, writer)]
        cases = [
            (MPI.ERR_ARG, file.Write_at, -1, data),
            (MPI.ERR_ARG, file.Iwrite_at, -1, data),
            (MPI.ERR_ARG, file.Write_at, 2**63 - 2, data),
            (MPI.ERR_ARG, file.Set_size, -1),
            (MPI.ERR_ARG, file.Preallocate, -1),
            (MPI.ERR_ARG, file.Get_byte_offset, -1),
            (MPI.ERR_ARG, file.Set_view, -1),
            (MPI.ERR_ARG, file.Set_view, MPI.DISPLACEMENT_CURRENT),
            (MPI.ERR_TYPE, file.Set_view, 0, MPI.INT, MPI.SHORT),
            (MPI.ERR_TYPE, file.Set_view, 0, ints_at(), MPI.INT),
            (MPI.ERR_UNSUPPORTED_DATAREP, file.Set_view, 0, MPI.INT, MPI.INT, "ebcdic"),
            (MPI.ERR_REQUEST, file.Read_all_end, data),
            (MPI.ERR_READ_ONLY, reader.Write, data),
            (MPI.ERR_READ_ONLY, reader.Write_shared, data),
            (MPI.ERR_READ_ONLY, reader.Set_size, 0),
            (MPI.ERR_ACCESS, writer.Read, data),
            (MPI.ERR_ACCESS, writer.Read_ordered_begin, data),
        ]
        found = [error_of(*case[1:]) for case in cases]
        assert found == sum(heard, []) == [case[0] for case in cases]
        for each in (file, reader, writer):
            assert (each.Get_position(), each.Get_position_shared()) == (0, 0)

        file.Read_all_begin(data)
        assert error_of(file.Read_all_begin, data) == MPI.ERR_REQUEST
        assert count_of(file.Read_all_end, data) == 4
    assert data == path.read_bytes() == b"data"


@on_ranks(1)
def test_a_datatype_nested_too_deeply_is_refused(path):
    datatype = MPI.BYTE
    for _ in range(2000):
        datatype = datatype.Dup()
    with opened(path) as file:
        assert error_of(file.Write, [b"x", 1, datatype.Commit()]) == MPI.ERR_TYPE


@with_component
@on_ranks(3)
def test_one_ranks_failure_in_a_collective_holds_up_no_other(path):
    bad = WORLD.rank == 1
    with opened(path) as file:
        own_error = MPI.ERR_ARG if bad else MPI.SUCCESS
        assert error_of(file.Write_at_all, -1 if bad else WORLD.rank, b"x") == own_error
        assert error_of(file.Read_at_all, -1 if bad else 0, bytearray(1)) == own_error
        assert error_of(file.Set_view, -1 if bad else 0) == MPI.ERR_ARG
        assert error_of(file.Set_view, 0, MPI.INT, ints_at(-bad, 1)) == MPI.ERR_TYPE
        assert error_of(file.Set_size, -1 if bad else 9) == MPI.ERR_ARG
        for call in (file.Set_size, file.Preallocate, file.Set_atomicity, file.Seek_shared):
            assert error_of(call, int(bad)) == MPI.ERR_NOT_SAME

        assert error_of(file.Seek_shared, 0,
                        MPI.SEEK_END if bad else MPI.SEEK_SET) == MPI.ERR_NOT_SAME
        file.Write_ordered_begin(b"")
        if not bad:
            file.Write_ordered_end(b"")
        assert error_of(file.Write_ordered_begin, b"") == (bad and MPI.ERR_REQUEST)
        file.Write_ordered_end(b"")
    assert path.read_bytes() == b"x\0x"


@under(COMPONENTS)
@on_ranks(3)
def test_a_rank_whose_call_open_mpi_keeps_from_the_component_holds_up_no_other(path):
    bad = WORLD.rank == 1
    datatype = MPI.BYTE.Create_contiguous(1) if bad else MPI.BYTE  # not committed
    with opened(path) as file:
        assert error_of(file.Write_at_all, 0, [b"y", 1, datatype]) == (bad and MPI.ERR_TYPE)
        WORLD.Barrier()
        assert error_of(file.Set_view, 0, datatype, datatype) == (
            MPI.ERR_TYPE if bad else MPI.ERR_NOT_SAME)
    assert path.read_bytes() == b"y"


@with_component
@on_ranks(3, env=NO_CHECKS)
def test_without_open_mpis_checks_the_driver_makes_them_for_all_ranks(path):
    bad = WORLD.rank == 1
    with opened(path) as file:
        for places in ([2, 0], [0, 0]):
            assert error_of(file.Set_view, 0, MPI.INT,
                            ints_at(*places) if bad else MPI.INT) == MPI.ERR_TYPE
        too_much = MPI.BYTE.Create_vector(2**31 - 1, 2**31 - 1, 0).Commit()
        assert error_of(file.Write_ordered, [b"x", 8, too_much] if bad else b"%d" % WORLD.rank) == (
            bad and MPI.ERR_COUNT)
    with opened(path, MPI.MODE_RDONLY) as file:
        data = bytearray(3)
        file.Set_view(0, MPI.BYTE, MPI.BYTE.Create_indexed([2, 1], [0, 1]).Commit())
        file.Read(data)
    assert data == b"022"


@with_component
@on_ranks(1)
def test_the_error_of_a_freed_request_comes_at_the_next_sync_or_close(path, mpi):
    too_long = numpy.int64([2**40])
    file = open_file(path)
    heard = record_errors(file)
    file.Set_view(0, MPI.LONG, MPI.LONG, "external32")
    file.Iwrite([too_long, MPI.LONG]).Free()
    assert [error_of(file.Sync), error_of(file.Sync)] == [MPI.ERR_CONVERSION, MPI.SUCCESS]
    file.Iwrite([too_long, MPI.LONG]).Free()
    assert_close_fails(file, mpi, MPI.ERR_CONVERSION)
    assert heard == [MPI.ERR_CONVERSION] * 2


def start_failing_write(file):
    """No daemon's disk takes a file so long."""
    return file.Iwrite_at(2**62, b"data")


@with_component
@pytest.mark.parametrize("fails_first", [False, True])
@on_ranks(2)
def test_a_freed_write_that_fails_fails_the_next_sync_or_close_on_all_ranks(path, mpi,
                                                                            fails_first):
    def write_and_free():
        if WORLD.rank == 1:
            request = start_failing_write(file)
            wait_until(lambda: not fails_first or request.Get_status(), "the write to fail")
            request.Free()

    file = open_file(path)
    heard = record_errors(file)
    write_and_free()
    assert [error_of(file.Sync), error_of(file.Sync)] == [MPI.ERR_ARG, MPI.SUCCESS]
    write_and_free()
    assert_close_fails(file, mpi, MPI.ERR_ARG)
    assert heard == [MPI.ERR_ARG] * 2


# With MPI_THREAD_MULTIPLE, Open MPI's MPI_Waitall never returns if a request has failed already.
@under(COMPONENTS)
@on_ranks(1, env={"MPI4PY_RC_THREAD_LEVEL": "single"})
def test_a_failure_that_a_wait_or_a_test_has_told_is_not_told_again(path):
    kind = MPI.Request
    file = open_file(path)
    heard = record_errors(file)
    for call in (lambda both: [error_of(each.Wait) for each in both],
                 lambda both: [error_of(each.Test) for each in both],
                 kind.Waitall, kind.Testall, kind.Waitsome, kind.Testsome, kind.Waitany,
                 kind.Testany):
        requests = [start_failing_write(file) for _ in range(2)]
        wait_until(lambda: all(each.Get_status() for each in requests), "the writes to fail")
        error_of(call, requests)
        assert heard and not any(requests)
        heard.clear()
        file.Sync()
    file.Close()
    assert heard == []


@with_component
@on_ranks(2)
def test_an_error_at_close_reaches_the_handler_and_the_caller(path, mpi):
    file = open_file(path, CREATE | MPI.MODE_DELETE_ON_CLOSE)
    heard = record_errors(file)
    if WORLD.rank == 0:
        path.unlink()
    assert_close_fails(file, mpi, MPI.ERR_NO_SUCH_FILE)
    assert heard == [MPI.ERR_NO_SUCH_FILE]


def write_to_a_stopped_daemon(path, daemon, mpi):
    WORLD.Set_errhandler(MPI.ERRORS_ARE_FATAL)
    data = numpy.ones(4 * MIB, "u1")
    with opened(path) as file:
        heard = record_errors(file)
        os.kill(daemon, signal.SIGSTOP)
        request = file.Iwrite_at(0, data)
        try:
            file.Write_at(0, data)
        except MPI.Exception as error:
            assert "target 2" in str(error) or mpi.abi == "mpich"  # which may drop added texts
        assert error_of(request.Wait) == MPI.ERR_IO
        os.kill(daemon, signal.SIGCONT)
        assert heard == [MPI.ERR_IO, MPI.ERR_IO]
        assert count_of(file.Write_at, 0, data) == len(data)


def test_a_daemon_that_is_away_gives_an_io_error_that_names_it(own_cluster, mpi):
    job = run_function(own_cluster, 1, write_to_a_stopped_daemon, own_cluster.mount / "file",
                       own_cluster.daemon(2).pid, mpi, mpi=mpi, env={"WEFT_TIMEOUT": 2})

    assert ["target 2" in call.error for call in job.calls if call.error] == [True, True]
    assert (own_cluster.mount / "file").read_bytes() == b"\1" * 4 * MIB


def fill_the_disk(path):
    with opened(path) as file:
        assert error_of(file.Write_at_all, 0, numpy.ones(128 * MIB * WORLD.rank, "u1")) == (
            MPI.ERR_NO_SPACE if WORLD.rank else MPI.SUCCESS)
        assert error_of(file.Preallocate, 1024 * MIB) == MPI.ERR_NO_SPACE


def test_a_full_disk_is_no_space(new_cluster, mpi):
    cluster = new_cluster(targets=1).make()
    cluster.run("mount", "--mkdir", "-t", "tmpfs", "-o", "size=100M", "none",
                cluster.store / "targets" / "0")

    run_function(cluster.up(), 2, fill_the_disk, cluster.mount / "file", mpi=mpi)
