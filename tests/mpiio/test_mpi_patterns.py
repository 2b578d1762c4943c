"""The access patterns of real programs, in plain MPI."""
import os

import numpy
import pytest
from harness.interposer import Interposer
from harness.mpi import MPIS
from mpi_jobs import (COUNTER_OF_PATH, MIB, MPI, PATH_HINTS, WORLD, both_ways, in_threads, opened,
                      run_function, run_program, under, with_component)

STRIDED = {
    "tiles": (6, "tiles", "size=1"),
    "block": (8, "block", "size=150"),
    "block-darray": (8, "block", "size=101", "darray=1"),
    "flash": (2, "flash", "size=80"),
    **{f"interleaved-{run}": (2, "interleaved", f"size={3 * MIB}", f"run={run}")
       for run in (8, 64, 1024, 16384)},
}


def run_pattern(cluster, mpi, verb, path, ranks, name, *options, **more):
    program = mpi.compile("tests/mpiio/patterns.c")
    return run_program(cluster, ranks, program, name, verb, path, *options, mpi=mpi, **more)


def expected_bytes(size):
    offsets = numpy.arange(1, size + 1, dtype="u8")
    return (offsets * numpy.uint64(0x9e3779b97f4a7c15) >> numpy.uint64(56)).astype("u1").tobytes()


@pytest.mark.parametrize("name", STRIDED)
def test_a_strided_call_is_one_request_on_each_target_and_matches_a_local_disk(
        cluster, directory, tmp_path, name, mpi):
    ranks = STRIDED[name][0]
    run_pattern(cluster, mpi, "write", tmp_path / "file", *STRIDED[name], "collective=1",
                driver=False)

    write = run_pattern(cluster, mpi, "write", directory / "file", *STRIDED[name])
    read = run_pattern(cluster, mpi, "read", directory / "file", *STRIDED[name])

    write.assert_written_by_driver()
    assert (directory / "file").read_bytes() == (tmp_path / "file").read_bytes()
    for job in (write, read):
        assert job.kinds_of_request == {"datatype_requests"} and len(job.transfers) == ranks
        assert max(job.counts.each("datatype_requests")) <= ranks
        assert all(1 <= call.requests <= cluster.targets for call in job.transfers)
        assert job.counts["datatype_requests"] == sum(call.requests for call in job.transfers)
    assert read.counts["bytes_received"] < 64 * 1024


def test_a_collective_too_large_for_the_buffer_is_each_ranks_own_request(
        cluster, directory, mpi):
    pattern = (*STRIDED["interleaved-64"], "collective=1", "hint:romio_cb_write=enable",
               "hint:romio_cb_read=enable", "hint:cb_nodes=1")

    for verb in ("write", "read"):
        job = run_pattern(cluster, mpi, verb, directory / "file", *pattern)

        assert job.counts.each("datatype_requests") == [2] * 4
        assert [(call.rank, call.bytes) for call in job.transfers] == [(0, 3 * MIB), (1, 3 * MIB)]


# Some MPIs ask for huge pages themselves, and some hide such calls from the interposer.
@under([mpi for mpi in MPIS if not mpi.prefix])
@pytest.mark.parametrize("name, buffers_per_call", [("flash", 1), ("interleaved-8", 0)])
def test_only_flash_is_regrouped_through_a_buffer(cluster, directory, tmp_path, name,
                                                  buffers_per_call, mpi):
    interposer = Interposer(tmp_path)

    jobs = [run_pattern(cluster, mpi, verb, directory / "file", *STRIDED[name], env=interposer.env)
            for verb in ("write", "read")]

    assert [len(job.transfers) for job in jobs] == [2, 2]
    assert interposer.count("huge-buffers") == 4 * buffers_per_call


@pytest.mark.parametrize("path", list(PATH_HINTS)[1:])
def test_the_other_paths_carry_flash_too(cluster, directory, path, mpi):
    hints = [f"hint:{key}={value}" for key, value in both_ways(PATH_HINTS[path]).items()]

    for verb in ("write", "read"):
        job = run_pattern(cluster, mpi, verb, directory / "file", 3, "flash", "size=10", *hints)

        assert job.kinds_of_request == {COUNTER_OF_PATH[path]}
    assert (directory / "file").read_bytes() == expected_bytes(3 * 10 * 8**3 * 24 * 8)


def test_interleaved_records_of_47008_bytes_share_one_file(cluster, directory, mpi):
    pattern = (3, "records", f"size={50 * 47008}", "run=47008")

    write = run_pattern(cluster, mpi, "write", directory / "file", *pattern)
    read = run_pattern(cluster, mpi, "read", directory / "file", *pattern)

    write.assert_written_by_driver()
    assert read.counts["contiguous_requests"] == sum(call.requests for call in read.transfers)
    assert (directory / "file").read_bytes() == expected_bytes(150 * 47008)


def make_io500_files(folder):
    def fill(path, calls, size):
        with opened(path, comm=MPI.COMM_SELF) as file:
            for _ in range(calls):
                file.Write(path.name.encode().ljust(size, b"."))

    fill(folder / f"large-{WORLD.rank}", 4, 2 * MIB)
    (folder / f"empty-{WORLD.rank}").mkdir()
    for number in range(50):
        fill(folder / f"empty-{WORLD.rank}" / str(number), 0, 0)
        fill(folder / "small" / f"{WORLD.rank}-{number}", 1, 3901)


def test_ranks_make_large_empty_and_small_files_of_their_own(cluster, directory, mpi):
    (directory / "small").mkdir()

    job = run_function(cluster, 2, make_io500_files, directory, mpi=mpi)

    job.assert_written_by_driver()
    for rank in range(2):
        name = f"large-{rank}"
        assert (directory / name).read_bytes() == name.encode().ljust(2 * MIB, b".") * 4
        assert [os.path.getsize(path) for path in directory.glob(f"empty-{rank}/*")] == [0] * 50
    assert {path.name: path.read_text() for path in (directory / "small").iterdir()} == {
        f"{rank}-{number}": f"{rank}-{number}".ljust(3901, ".")
        for rank in range(2) for number in range(50)}


def endpoint_piece(endpoint):
    return numpy.full(1 + endpoint**3 * 211, endpoint, "i4")


def write_from_endpoints(path):
    def write(thread):
        file.Write_at(first + sum(piece.nbytes for piece in pieces[:thread]), pieces[thread])

    assert MPI.Query_thread() == MPI.THREAD_MULTIPLE
    pieces = [endpoint_piece(4 * WORLD.rank + thread) for thread in range(4)]
    first = sum(endpoint_piece(endpoint).nbytes for endpoint in range(4 * WORLD.rank))
    with opened(path) as file:
        in_threads(4, write)


def test_threads_of_each_rank_write_uneven_pieces_at_once(cluster, directory, mpi):
    job = run_function(cluster, 3, write_from_endpoints, directory / "file", mpi=mpi)

    job.assert_written_by_driver()
    assert (directory / "file").read_bytes() == b"".join(map(endpoint_piece, range(12)))


@with_component
def test_the_example_runs_on_the_native_path(cluster, directory, mpi):
    program = mpi.compile("docs/examples/mpi_blocks.c")

    job = run_program(cluster, 3, program, directory / "file", mpi=mpi)

    assert "all correct" in job.output and job.counts["datatype_requests"] > 0
    assert (numpy.fromfile(directory / "file", "u4") == numpy.arange(1536**2)).all()
