"""Collective calls that go through aggregators: when they do, and that nothing else changes."""
import random

import numpy
from mpi_jobs import (MPI, REQUEST_KINDS, WORLD, both_ways, count_of, error_of, info_of, opened,
                      run_function, run_program, spaced, with_component)
from random_types import random_type

CASES = 18
BLOCK = 4096
ENABLED = both_ways({"romio_cb_X": "enable"})
DISABLED = both_ways({"romio_cb_X": "disable"})


def each_collective(job, ranks):
    """For each read or write in turn, the calls of all ranks."""
    return list(zip(*([call for call in job.calls if call.rank == rank and "_all" in call.name]
                      for rank in range(ranks))))


def test_32_ranks_with_little_for_16_targets_send_32_requests_and_others_go_straight(
        new_cluster, mpi):
    cluster = new_cluster(targets=16).up()

    job = run_program(cluster, 32, mpi.compile("tests/mpiio/little.c"), "each_kind",
                      cluster.mount / "file", mpi=mpi)

    calls = each_collective(job, 32)
    requests = [sum(call.requests for call in together) for together in calls]
    assert requests == [
        32, 32, 512, 512, 16, 16, 32, 32,  # little; large; of one rank; each for one target
        0, 0, 0, 0, 512, 32, 32]  # after so many that went straight, only the ninth has a vote
    assert [index for index, together in enumerate(calls)
            if {call.path for call in together} == {"combined"}] == [0, 1, 13, 14]
    assert sum(job.counts[kind] for kind in REQUEST_KINDS) == sum(requests)
    assert job.counts.each("list_requests") == [4 * 2] * 16
    job.assert_written_by_driver()
    assert numpy.array_equal(numpy.fromfile(cluster.mount / "file", "u4"), numpy.arange(2**21))


def small_type(chance, ascending):
    while True:
        try:
            datatype, _ = random_type(chance, ascending)
        except MPI.Exception:  # Open MPI refuses to make some darrays
            continue
        if datatype.size <= 2000 and datatype.extent <= 20_000:
            return datatype


def transfer(file, verb, way, start, message):
    """Makes a collective call. Returns all that a program can tell of it, but for the data."""
    name, is_split = way
    place = (start,) if name == "at_all" else ()
    file.Seek(start)
    if is_split:
        getattr(file, f"{verb}_{name}_begin")(*place, message)
        count = count_of(getattr(file, f"{verb}_{name}_end"), message[0])
    else:
        count = count_of(getattr(file, f"{verb}_{name}"), *place, message)
    return count, file.Get_position(), file.Get_position_shared()


def contents(file):
    WORLD.Barrier()
    file.Set_view()
    data = bytearray(file.Get_size())
    file.Read_at(0, data)
    return data


def play_random_case(file, seed):
    """The ranks write tiles of one type in turn, and read through views that overlap."""
    shared, own = random.Random(seed), random.Random(f"{seed} {WORLD.rank}")
    noise = numpy.random.default_rng([seed, WORLD.rank])
    way = ("at_all", "all", "ordered")[seed % 3], seed % 2
    tile = small_type(shared, True)
    step = tile.true_ub + shared.choice([0, 0, 5])
    if seed % 5 == 2:
        datarep, memory_type = "external32", own.choice([MPI.INT, spaced(MPI.DOUBLE, 24)])
        tile, step = MPI.BYTE.Create_vector(3, 5, 7), 19
    else:
        datarep, memory_type = "native", small_type(own, False)
    count = own.choice([0, 1, 2, 3])
    origin = -min(memory_type.true_lb, 0)
    memory = noise.integers(256, size=origin + 3 * memory_type.extent + abs(memory_type.true_ub),
                            dtype="u1")

    file.Set_size(0)
    if WORLD.rank == 0:
        file.Write_at(0, noise.integers(256, size=own.randrange(30_000), dtype="u1"))
    file.Set_view(step * WORLD.rank, MPI.BYTE, spaced(tile, step * WORLD.size), datarep)
    written = transfer(file, "Write", way, own.randrange(2 * tile.size),
                       [memory[origin:], count, memory_type])
    stored = contents(file)

    file.Set_size(shared.choice([len(stored), shared.randrange(min(len(stored), 3000) + 1)]))
    file.Set_view(own.randrange(100), MPI.BYTE,
                  small_type(own, True) if datarep == "native" else MPI.BYTE, datarep)
    read = transfer(file, "Read", way, own.randrange(200), [memory[origin:], count, memory_type])
    file.Set_view()
    return written, stored, read, memory.tobytes()


def compare_random_cases(folder):
    hints = {"striping_unit": 4096, "cb_nodes": 2}
    with (opened(folder / "combined", hints={**hints, **ENABLED}) as combined,
          opened(folder / "straight", hints={**hints, **DISABLED}) as straight):
        for seed in range(CASES):
            assert play_random_case(combined, seed) == play_random_case(straight, seed), seed


def test_combining_changes_no_byte_count_or_pointer_over_random_views(cluster, directory, mpi):
    job = run_function(cluster, 5, compare_random_cases, directory, mpi=mpi)

    together = [call for call in job.transfers if "_all" in call.name or "ordered" in call.name]
    assert all((call.path == "combined") == call.file.endswith("combined") for call in together)
    assert {call.rank for call in together if call.path == "combined" and call.requests} == {0, 3}
    assert len({call.name for call in together}) == 12
    job.assert_written_by_driver()


# Each is given to a file that has had those before it: then who sends a write, and who a read.
ALL = [0, 1, 2, 3]
HINT_STEPS = [
    ({}, ALL, ALL),
    ({"romio_cb_write": "Enable"}, [0], ALL),
    ({"romio_cb_read": "enable", "cb_nodes": "2"}, [0, 2], [0, 2]),
    ({"romio_cb_read": "yes", "cb_nodes": "0", "cb_buffer_size": "1k"}, [0, 2], [0, 2]),
    ({"cb_buffer_size": "704"}, [0, 2], [0, 2]),  # 4 x 2 members x (24 + 2 x 16 + 32)
    ({"cb_buffer_size": "703"}, ALL, ALL),
    ({"cb_buffer_size": "100000", "cb_nodes": "3"}, [0, 2, 3], [0, 2, 3]),
    ({"romio_pvfs2_posix_write": "enable", "cb_nodes": "1"}, ALL, [0]),
    ({"romio_pvfs2_posix_write": "disable", "romio_cb_read": "disable"}, [0], ALL),
]


def set_column_view(file, hints=None):
    file.Set_view(16 * WORLD.rank, MPI.BYTE, spaced(MPI.BYTE.Create_contiguous(16), 64),
                  info=info_of(hints or {}))


def write_and_read(file):
    data, back = bytes([WORLD.rank + 1]) * 32, bytearray(32)
    file.Write_at_all(0, data)
    file.Read_at_all(0, back)
    assert back == data


def buffering_hints(file):
    return [file.info[key] for key in ("cb_nodes", "cb_buffer_size", *ENABLED)]


def try_hints(path):
    for by_view in (False, True):
        with opened(path) as file:
            set_column_view(file)
            assert buffering_hints(file) == ["1", "16777216", "automatic", "automatic"]
            for hints, _, _ in HINT_STEPS:
                set_column_view(file, hints) if by_view else file.Set_info(info_of(hints))
                write_and_read(file)
            assert buffering_hints(file) == ["1", "100000", "disable", "enable"]

    for hints, atomic in [({**ENABLED, "cb_nodes": 99}, False), (ENABLED, True),
                          (ENABLED if WORLD.rank else DISABLED, False),
                          ({**ENABLED, "cb_nodes": 1 + WORLD.rank % 2}, False)]:
        with opened(path, hints=hints) as file:
            assert int(file.info["cb_nodes"]) == min(hints.get("cb_nodes", 1), WORLD.size)
            file.Set_atomicity(atomic)
            set_column_view(file)
            write_and_read(file)


@with_component
def test_hints_choose_the_aggregators_unless_they_differ_or_the_mode_is_atomic(
        cluster, directory, mpi):
    job = run_function(cluster, 4, try_hints, directory / "file", mpi=mpi)

    senders = [[call.rank for call in calls if call.requests] for calls in each_collective(job, 4)]
    assert senders == 2 * [ranks for _, *both in HINT_STEPS for ranks in both] + [ALL] * 8


def fail_in_one_group(path):
    """Rank 0 has no data, and serves ranks 1 and 2. Rank 3 serves rank 4."""
    data = b"" if WORLD.rank == 0 else b"%d" % WORLD.rank
    beyond_any_disk = 2**62

    with opened(path, hints={**ENABLED, "cb_nodes": 2}) as file:
        file.Seek(beyond_any_disk if WORLD.rank == 1 else WORLD.rank)
        before = file.Get_position()
        assert error_of(file.Write_all, data) == (WORLD.rank in (1, 2) and MPI.ERR_ARG)
        assert file.Get_position() == before + (WORLD.rank >= 3)

        file.Write_at_all_begin(beyond_any_disk if WORLD.rank == 4 else WORLD.rank, data)
        assert error_of(file.Write_at_all_end, data) == (WORLD.rank >= 3 and MPI.ERR_ARG)

        # What a rank can tell by itself stays its own error.
        assert error_of(file.Write_at_all, -1 if WORLD.rank == 3 else WORLD.rank, data) == (
            WORLD.rank == 3 and MPI.ERR_ARG)
        file.Set_view(8, MPI.LONG, MPI.LONG, "external32")
        number = numpy.int64([2**40 if WORLD.rank == 4 else WORLD.rank])
        assert error_of(file.Write_at_all, WORLD.rank, [number, MPI.LONG]) == (
            WORLD.rank == 4 and MPI.ERR_CONVERSION)


def test_an_aggregators_failure_reaches_just_the_ranks_whose_data_it_had(cluster, directory, mpi):
    job = run_function(cluster, 5, fail_in_one_group, directory / "file", mpi=mpi)

    assert [(call.rank, call.error[:9]) for call in job.transfers
            if call.error and call.rank in (1, 2)] == [(1, "on rank 0"), (2, "on rank 0")]
    with (directory / "file").open("rb") as file:
        assert file.read(24) == b"\0" b"1234\0\0\0" + numpy.arange(4, dtype=">i4").tobytes()


def read_around_damage(path):
    """Ranks 0 to 2 are one group, and 3 and 4 another. A rank's block holds its number."""
    data = bytearray(b"?" * 8)

    with opened(path, hints={**ENABLED, "cb_nodes": 2}) as file:
        file.Seek(BLOCK * WORLD.rank)
        assert error_of(file.Read_all, data if WORLD.rank else bytearray()) == (
            WORLD.rank in (1, 2) and MPI.ERR_IO)
        assert data == (bytes([WORLD.rank]) if WORLD.rank >= 3 else b"?") * 8
        assert file.Get_position() == BLOCK * WORLD.rank + 8 * (WORLD.rank >= 3)

        file.Read_at_all_begin(BLOCK * (1 if WORLD.rank == 4 else 2), data)
        assert error_of(file.Read_at_all_end, data) == (WORLD.rank >= 3 and MPI.ERR_IO)
        assert data == bytes([max(WORLD.rank, 2)]) * 8

        assert count_of(file.Read_at_all, 0, data) == 8 and data == bytes(8)


def test_an_aggregators_failed_read_gives_its_ranks_the_error_and_no_bytes(own_cluster, mpi):
    path = own_cluster.mount / "file"
    path.write_bytes(b"".join(bytes([rank]) * BLOCK for rank in range(5)))
    [object_file] = own_cluster.object_files(path).values()
    with object_file.open("r+b") as file:
        file.seek(BLOCK + 100)
        file.write(b"damage")

    job = run_function(own_cluster, 5, read_around_damage, path, mpi=mpi)

    assert {call.path for call in job.transfers} == {"combined"}
    failed = {call.rank: call.error for call in job.transfers if call.error}
    assert sorted(failed) == [1, 2, 3, 4]
    assert [failed[rank][:9] for rank in (1, 2, 4)] == ["on rank 0", "on rank 0", "on rank 3"]
