"""MPI-IO inputs that broke other file systems."""
import os
import resource
import signal
import tempfile
from pathlib import Path

import numpy
import psutil
import pytest
from harness.mpi import MPIS, OPEN_MPI
from harness.waiting import wait_until
from mpi_jobs import (COMPONENTS, MIB, MPI, PATH_HINTS, WORLD, both_ways, count_of, error_of,
                      of_abi, on_ranks, opened, put, run_function, run_program, spaced, synced,
                      under)


def write_in_one_call(path, count, unit):
    # Pages that are never written take no memory. Each stamp is its own offset.
    data = numpy.zeros(count * unit // 8, "i8")
    stamps = numpy.append(numpy.arange(0, len(data), 3 * MIB + 1), len(data) - 1)
    data[stamps] = stamps + 1
    datatype = {1: MPI.BYTE, 4: MPI.INT}[unit]
    back = numpy.empty(4 * MIB, "i8")
    with opened(path, MPI.MODE_CREATE | MPI.MODE_RDWR | MPI.MODE_DELETE_ON_CLOSE) as file:
        assert count_of(file.Write_at_all, 0, [data, count, datatype], unit=datatype) == count
        assert file.Get_size() == data.nbytes
        for start in range(0, len(data), len(back)):
            words = count_of(file.Read, back) // 8
            assert numpy.array_equal(back[:words], data[start:start + len(back)])


@pytest.fixture
def in_memory(new_cluster):
    """Gigabytes can stall a disk for seconds. A write is then sent again, and counted again."""
    cluster = new_cluster()
    cluster.run("mount", "--mkdir", "-t", "tmpfs", "-o", "size=5G", "none", cluster.path / "data")
    cluster.options += ["--data", cluster.path / "data"]
    return cluster.up()


@pytest.mark.timeout(300)
@pytest.mark.parametrize("mpi, count, unit", [(MPIS[0], 2**31 - 8, 1), (MPIS[-1], 2**30, 4)],
                         ids=str)
def test_a_call_of_gigabytes_stores_every_byte_and_counts_exactly(in_memory, count, unit, mpi):
    job = run_function(in_memory, 1, write_in_one_call, in_memory.mount / "file", count, unit,
                       mpi=mpi)

    job.assert_written_by_driver()
    assert job.counts["bytes_written"] == count * unit


@under(of_abi("mpich"))
@pytest.mark.timeout(300)
def test_a_large_count_call_moves_more_than_2_to_the_31_elements(in_memory, mpi):
    job = run_program(in_memory, 1, mpi.compile("tests/mpiio/large_counts.c"), "huge_count",
                      in_memory.mount / "file", mpi=mpi)

    assert [call.bytes for call in job.transfers] == [2**31 + 8, 8]


def each_path(path, old_contents):
    for hints in PATH_HINTS.values():
        put(path, old_contents)
        with opened(path, hints=both_ways(hints)) as file:
            yield file


@on_ranks(1)
def test_blocks_of_length_0_at_the_start_of_a_file_type_select_nothing(path):
    filetype = MPI.BYTE.Create_indexed([0, 0, 2, 0, 1], [0, 1, 4, 7, 9]).Commit()
    for file in each_path(path, b"." * 12):
        file.Set_view(0, MPI.BYTE, filetype)
        assert file.Get_byte_offset(0) == 4
        file.Write_all(b"abc")
        assert synced(file, path) == b"....ab...c.."


@on_ranks(3)
def test_a_rank_with_an_empty_file_type_or_no_data_counts_0(path):
    for file in each_path(path, b"...."):
        empty = MPI.BYTE.Create_contiguous(0).Commit()
        file.Set_view(0, MPI.BYTE, empty if WORLD.rank == 1 else spaced(MPI.BYTE, 2))
        data = bytearray([b"ab", b"cd", b""][WORLD.rank])
        for call in (file.Write_at_all, file.Read_at_all):
            assert count_of(call, 0, data) == (2 if WORLD.rank == 0 else 0)
        assert count_of(file.Write_ordered, [data, 3, empty]) == 0
        file.Seek(0, MPI.SEEK_END)
        assert file.Get_position() == (0 if WORLD.rank == 1 else 2)
        assert synced(file, path) == b"a.b."


@on_ranks(2)
def test_views_that_descend_or_start_below_0_are_refused_but_such_memory_works(path):
    descending, negative = (MPI.INT.Create_indexed_block(1, places).Commit()
                            for places in ([2, 0], [-1, 0]))
    memory = numpy.int32([7, 8, 9])
    for file in each_path(path, b""):
        assert error_of(file.Set_view, 0, MPI.INT, descending) == MPI.ERR_TYPE
        assert error_of(file.Set_view, 4, MPI.INT, negative) == MPI.ERR_TYPE
        file.Write_ordered([memory[1:], 1, negative])
        file.Write_ordered([memory, 1, descending])
        assert numpy.frombuffer(synced(file, path), "i4").tolist() == [7, 8, 7, 8, 9, 7, 9, 7]


def write_through_a_huge_view(path):
    filetype = MPI.BYTE.Create_vector(2**30, 1, 2).Commit()
    endless = filetype.Create_hvector(2**24, 1, 2**32).Commit()
    for file in each_path(path, b""):
        file.Write_at(0, b"warm")
        file.Set_view(0, MPI.BYTE, endless)  # a walk over its blocks would take years
        assert file.Get_byte_offset(2**54 - 1) == 2**56 - 2**31 - 2
        before = resource.getrusage(resource.RUSAGE_SELF)
        file.Set_view(0, MPI.BYTE, filetype)
        file.Write_at(2**30 - 8, b"0123456789abcdef")
        after = resource.getrusage(resource.RUSAGE_SELF)
        # A list of the blocks would take 16 GiB.
        assert after.ru_maxrss - before.ru_maxrss < 8 * 1024
        file.Sync()
        with path.open("rb") as stored:
            stored.seek(2**31 - 16)
            assert stored.read().replace(b"\0", b".") == b"0.1.2.3.4.5.6.78.9.a.b.c.d.e.f"


def test_a_view_of_2_to_the_30_blocks_costs_no_time_or_memory(cluster, directory, mpi):
    job = run_function(cluster, 1, write_through_a_huge_view, directory / "file", mpi=mpi)

    assert job.counts["datatype_requests"] == 2  # the 16 bytes lie on two strips


@under(of_abi("openmpi") + COMPONENTS)
@on_ranks(1)
def test_open_mpi_still_checks_the_views_of_files_elsewhere(path):
    block = MPI.BYTE.Create_vector(4096, 64, 128)
    ascending, descending = (block.Create_indexed_block(1, places).Commit()
                             for places in ([0, 2], [2, 0]))
    with tempfile.TemporaryDirectory() as local, opened(Path(local) / "file") as file:
        file.Set_view(0, MPI.BYTE, ascending)
        assert error_of(file.Set_view, 0, MPI.BYTE, descending) == MPI.ERR_TYPE
    with opened(path) as file:
        assert error_of(file.Set_view, 0, MPI.BYTE, descending) == MPI.ERR_TYPE


@on_ranks(2)
def test_a_collective_read_past_the_end_counts_what_is_there_and_touches_no_more(path):
    for file in each_path(path, b"0123456789"):
        data = bytearray(b"?" * 200)
        assert count_of(file.Read_all, [data, 100]) == 10
        assert data == b"0123456789" + b"?" * 190
        assert count_of(file.Read_at_all, 0, [data, 100, spaced(MPI.BYTE, 2)]) == 10
        assert data == b"0113253749" + b"5?6?7?8?9?" + b"?" * 180


@on_ranks(2)
def test_a_nonblocking_collective_write_of_512_fragments_stores_them_all(path):
    everyones = numpy.arange(512 * 2 * 3, dtype="i4").reshape(512, 2, 3)
    for file in each_path(path, b""):
        file.Set_view(12 * WORLD.rank, MPI.INT, MPI.INT.Create_vector(512, 3, 6).Commit())
        mine = everyones[:, WORLD.rank].copy()
        assert count_of(file.Iwrite_all(mine).Wait, unit=MPI.INT) == mine.size
        assert synced(file, path) == everyones.tobytes()


@on_ranks(1)
def test_a_hole_reads_as_zeros_then_the_byte_then_the_end(path):
    data = bytearray(b"?" * 6 * MIB)
    with opened(path) as file:
        file.Write_at(5 * MIB, b"x")
        assert count_of(file.Read_at, 0, data) == 5 * MIB + 1
    assert data == bytes(5 * MIB) + b"x" + b"?" * (MIB - 1)


def write_interleaved_alone(paths):
    with opened(paths[WORLD.rank], hints={"romio_ds_write": "enable", "ind_wr_buffer_size": 4096},
                comm=MPI.COMM_SELF) as file:
        file.Set_view(8 * WORLD.rank, MPI.INT64_T, spaced(MPI.INT64_T, 16))
        WORLD.Barrier()
        file.Write(numpy.arange(1 + WORLD.rank, 40_001, 2))


@pytest.mark.parametrize("mpi, component", [(mpi, "^ompio") for mpi in MPIS] + [
    (mpi, "ompio") for mpi in of_abi("openmpi")], ids=str)
def test_stock_sieving_on_two_mounts_gives_the_exact_union(cluster, directory, component, mpi):
    paths = [directory / "file", cluster.seen_from(cluster.add_mount(), directory / "file")]

    job = run_function(cluster, 2, write_interleaved_alone, paths, mpi=mpi, driver=False,
                       env={"OMPI_MCA_io": component})

    assert job.calls == []
    assert (numpy.fromfile(paths[0], "i8") == numpy.arange(1, 40_001)).all()


def append_until_killed(path):
    pid = numpy.int64([os.getpid()])
    WORLD.Bcast(pid, root=1)
    victim = psutil.Process(int(pid[0]))
    with opened(path) as file:
        for number in range(300):
            if number == 200:
                wait_until(lambda: not victim.is_running(), "rank 1 to die")
            if (WORLD.rank, number) == (1, 100):
                file.Iwrite_shared(b"1:100\n")
                os.kill(os.getpid(), signal.SIGKILL)
            file.Write_shared(b"%d:%03d\n" % (WORLD.rank, number))
        # mpirun ends the job when one of these two leaves.
        WORLD.Sendrecv(b".", 2 - WORLD.rank, recvbuf=bytearray(1), source=2 - WORLD.rank)
        os._exit(0)  # closing would wait for the dead


# Other launchers cannot be relied on to let the rest of a job live.
@under([OPEN_MPI] if OPEN_MPI in MPIS else [])
def test_shared_writes_go_on_without_overlap_when_a_rank_is_killed(cluster, directory, mpi):
    run_function(cluster, 3, append_until_killed, directory / "file", mpi=mpi, check=False,
                 env={"OMPI_MCA_orte_enable_recovery": 1})

    records = (directory / "file").read_text().replace("\0" * 6, "", 1).split("\n")[:-1]
    assert sorted(record for record in records if record != "1:100") == [
        f"{rank}:{number:03}" for rank, count in enumerate((300, 100, 300))
        for number in range(count)]
    assert os.listdir(directory) == ["file"]
