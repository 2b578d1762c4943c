"""The four strided paths against an oracle, the hints that choose them, and the layout hints."""
import json
import random

import numpy
import pytest
from mpi_jobs import (COUNTER_OF_PATH, MIB, MPI, PATH_HINTS, WORLD, both_ways, count_of, info_of,
                      on_ranks, opened, run_function, spaced, with_component)
from random_types import COMBINERS, displacements, random_type

CASES = 120
PATHS = {**PATH_HINTS, "posix-unsieved": {**PATH_HINTS["posix"], "romio_ds_X": "disable"}}


def check_random_case(file, seed, bytes_max):
    chance, noise = random.Random(seed), numpy.random.default_rng(seed)
    filetype, file_combiners = random_type(chance, ascending=True)
    memory_type, memory_combiners = random_type(chance, ascending=False)
    count, start = chance.randint(1, 4), chance.randrange(2 * filetype.size)
    displacement, size = chance.randrange(10_000), count * memory_type.size
    tiles = (start + size) // filetype.size + 1
    if tiles * filetype.extent > 2 * MIB or size > bytes_max:
        return set()
    in_file = displacement + displacements(filetype, tiles)[start:start + size]
    in_memory = displacements(memory_type, count)
    origin = -min(in_memory.min(), 0)
    memory = noise.integers(256, size=origin + max(in_memory.max(), 0) + 1, dtype="u1")

    def stored(data=None):
        file.Set_view()
        if data is not None:
            file.Set_size(0)
            file.Write_at(0, data)
        back = numpy.empty(file.Get_size(), "u1")
        file.Read_at(0, back)
        file.Set_view(displacement, MPI.BYTE, filetype)
        return back

    old = stored(noise.integers(256, size=chance.randint(0, in_file[-1] + 99), dtype="u1"))
    expected = numpy.pad(old, (0, max(0, in_file[-1] + 1 - len(old))))
    expected[in_file] = memory[origin + in_memory]
    assert count_of(file.Write_at, start, [memory[origin:], count, memory_type]) == size, seed
    assert numpy.array_equal(stored(), expected), seed

    end = chance.choice([len(expected), chance.randrange(len(expected))])
    file.Set_size(end)
    found = in_file < end
    back, wanted = ~memory, ~memory
    wanted[origin + in_memory[found]] = expected[in_file[found]]
    assert count_of(file.Read_at, start, [back[origin:], count, memory_type]) == found.sum(), seed
    assert numpy.array_equal(back, wanted), seed
    return {f"file {name}" for name in file_combiners} | {
        f"memory {name}" for name in memory_combiners}


def check_random_cases(path, hints, bytes_max):
    hints = {"striping_unit": 4096, "ind_rd_buffer_size": 9000, "ind_wr_buffer_size": 7000, **hints}
    with opened(path, hints=hints) as file:
        seen = set().union(*(check_random_case(file, seed, bytes_max) for seed in range(CASES)))
    assert len(seen) == 2 * len(COMBINERS)


@pytest.mark.parametrize("name", PATHS)
def test_each_path_agrees_with_the_oracle_on_random_types(cluster, directory, name, mpi):
    path = name.removesuffix("-unsieved")

    job = run_function(cluster, 1, check_random_cases, directory / "file", both_ways(PATHS[name]),
                       MIB if name == path else 4000, mpi=mpi)

    strided = [call for call in job.transfers if call.path != "contiguous"]
    assert {call.path for call in strided} == {path} and len(strided) > CASES
    assert job.kinds_of_request == {"contiguous_requests", COUNTER_OF_PATH[path]}


def write_and_read_regions(path, hints):
    data = numpy.arange(640, dtype="i8")
    with opened(path, hints=hints) as file:
        file.Set_view(0, MPI.INT64_T, spaced(MPI.INT64_T, 16))
        file.Write_at(0, data)
        back = numpy.zeros_like(data)
        file.Read_at(0, back)
    assert (back == data).all()


@pytest.mark.parametrize("name, write_requests, read_requests", [
    ("datatype", 1, 1), ("list", 1, 1), ("classic-list", 10, 10), ("posix", 2, 1),
    ("posix-unsieved", 640, 640)])
def test_each_path_sends_its_number_of_requests(cluster, directory, name, write_requests,
                                                read_requests, mpi):
    counter = COUNTER_OF_PATH[name.removesuffix("-unsieved")]
    (directory / "file").write_bytes(b"for the sieve to read")

    job = run_function(cluster, 1, write_and_read_regions, directory / "file",
                       both_ways(PATHS[name]), mpi=mpi)

    assert [call.requests for call in job.transfers] == [write_requests, read_requests]
    assert job.kinds_of_request == {counter}
    assert job.counts[counter] == write_requests + read_requests


@on_ranks(1)
def test_the_list_and_posix_paths_move_more_than_one_batch(path):
    data = numpy.arange(5 * MIB, dtype="i8")
    memory_type = MPI.INT64_T.Create_vector(len(data) // 2, 1, 2).Commit()
    for name, run in (("list", 4), ("posix", 4), ("list", 3000)):
        back = numpy.zeros_like(data)
        with opened(path, hints=both_ways(PATH_HINTS[name])) as file:
            file.Set_size(0)
            file.Set_view(0, MPI.INT64_T, spaced(MPI.INT64_T.Create_contiguous(run), 8 * run + 8))
            file.Write_at(0, [data, 1, memory_type])
            file.Read_at(0, [back, 1, memory_type])
        stored = numpy.fromfile(path, "i8")
        assert (numpy.delete(stored, slice(run, None, run + 1)) == data[::2]).all()
        assert (back[::2] == data[::2]).all() and not back[1::2].any()


def use_a_type_too_large_to_send(path):
    places = numpy.cumsum(numpy.random.default_rng(1).integers(2, 9, size=600_000))
    data = (places % 251 + 1).astype("u1")
    back = numpy.zeros_like(data)
    with opened(path) as file:
        file.Set_view(0, MPI.BYTE, MPI.BYTE.Create_indexed_block(1, places.tolist()).Commit())
        file.Write_at(0, data)
        file.Read_at(0, back)
    assert (back == data).all()


def read_overlapping_tiles(path):
    for name, hints in PATH_HINTS.items():
        back = bytearray(12)
        with opened(path, MPI.MODE_RDONLY, both_ways(hints)) as file:
            file.Set_atomicity(True)
            file.Set_view(0, MPI.BYTE, spaced(MPI.BYTE.Create_vector(2, 2, 3), 1))
            assert count_of(file.Read, back) == 11
        assert back == b"abde" b"bcef" b"cdf\0", name


def test_a_type_too_large_to_send_falls_back_to_list_io(cluster, directory, mpi):
    job = run_function(cluster, 1, use_a_type_too_large_to_send, directory / "file", mpi=mpi)

    assert job.kinds_of_request == {"list_requests"}
    assert [call.path for call in job.transfers] == ["list", "list"]
    places = numpy.cumsum(numpy.random.default_rng(1).integers(2, 9, size=600_000))
    expected = numpy.zeros(places[-1] + 1, "u1")
    expected[places] = places % 251 + 1
    assert (directory / "file").read_bytes() == expected.tobytes()


def test_a_view_whose_tiles_overlap_falls_back_to_list_io(cluster, directory, mpi):
    (directory / "file").write_bytes(b"abcdef")

    job = run_function(cluster, 1, read_overlapping_tiles, directory / "file", mpi=mpi)

    assert [call.path for call in job.transfers] == ["list", "list", "classic-list", "posix"]
    assert job.counts["datatype_requests"] == 0 and job.counts["list_requests"] == 3


PRECEDENCE = [
    ({}, "datatype"),
    ({"romio_pvfs2_dtype_X": "Automatic", "romio_pvfs2_posix_X": "DISABLE"}, "datatype"),
    ({"romio_pvfs2_posix_X": "ENABLE", "romio_pvfs2_dtype_X": "enable"}, "posix"),
    ({"romio_pvfs2_dtype_X": "Enable", "romio_pvfs2_listio_X": "enable"}, "datatype"),
    ({"romio_pvfs2_listio_X": "eNaBlE", "romio_pvfs2_dtype_X": "disable"}, "list"),
    ({"romio_pvfs_listio_X": "enable"}, "list"),
    ({"romio_pvfs2_dtype_X": "Disable"}, "classic-list"),
    ({"romio_pvfs2_posix_X": "enabled", "romio_pvfs2_dtype_X": "0"}, "datatype"),
    ({"romio_cb_X": "enable", "cb_nodes": "1", "cb_buffer_size": "16", "cb_config_list": "*:*",
      "romio_no_indep_rw": "true", "collective_buffering": "true"}, "datatype"),
]


def try_hints(path):
    filetype = spaced(MPI.BYTE, 2)
    for hints, _ in PRECEDENCE:
        for way, moment in (("_read", "open"), ("_write", "view"), ("_write", "set_info")):
            given = {key.replace("_X", way): value for key, value in hints.items()}
            with opened(path, hints=given if moment == "open" else None) as file:
                file.Set_view(0, MPI.BYTE, filetype,
                              info=info_of(given if moment == "view" else {}))
                file.Set_info(info_of(given if moment == "set_info" else {}))
                file.Write_at_all(0, b"abc")
                file.Read_at_all(0, bytearray(3))


@with_component
def test_hints_choose_the_path_in_romios_order_in_any_letter_case(cluster, directory, mpi):
    job = run_function(cluster, 1, try_hints, directory / "file", mpi=mpi)

    assert [call.path for call in job.transfers] == [
        taken for _, path in PRECEDENCE
        for taken in ("datatype", path, path, "datatype", path, "datatype")]


@with_component
@on_ranks(2)
def test_get_info_reports_what_is_in_force(path):
    in_force = both_ways({
        "romio_pvfs2_posix_X": "disable", "romio_pvfs2_dtype_X": "enable",
        "romio_pvfs2_listio_X": "disable", "romio_pvfs_listio_X": "disable",
        "romio_ds_X": "automatic", "ind_rd_buffer_size": "4194304", "ind_wr_buffer_size": "524288",
        "striping_unit": "1048576", "striping_factor": "4", "romio_cb_X": "automatic",
        "cb_nodes": "2", "cb_buffer_size": "16777216"})
    with opened(path, hints={"romio_ds_read": "DISABLE", "ind_rd_buffer_size": "lots",
                             "cb_nodes": "2", "unknown": "1", "striping_factor": "16"}) as file:
        in_force["romio_ds_read"] = "disable"
        assert dict(file.info.items()) == in_force

        file.Set_view(info=info_of({"romio_pvfs2_posix_write": "Enable", "striping_unit": 4096}))
        in_force.update(romio_pvfs2_posix_write="enable", romio_pvfs2_dtype_write="disable")
        assert dict(file.info.items()) == in_force

        file.Set_info(info_of({"romio_ds_write": "sometimes", "ind_wr_buffer_size": 1000,
                               "striping_factor": 1, "romio_pvfs2_dtype_read": "disable"}))
        in_force.update(ind_wr_buffer_size="1000", romio_pvfs2_dtype_read="disable")
        assert dict(file.info.items()) == in_force


def create_with_layouts(folder, layouts):
    for name, (hints, size, count) in layouts.items():
        with opened(folder / name, hints=hints) as file:
            assert (file.info["striping_unit"], file.info["striping_factor"]) == (
                str(size), str(count)), name
            file.Write_at(WORLD.rank, b"x")


@with_component
def test_layout_hints_shape_a_new_file_and_leave_an_old_one(cluster, directory, mpi):
    layouts = {
        "both": ({"striping_unit": 65536, "striping_factor": 2}, 65536, 2),
        "too-many": ({"striping_factor": 10**12}, MIB, 4),
        "all": ({"striping_factor": -1}, MIB, 4),
        "rounded": ({"striping_unit": 5000}, 8192, 4),
        "nonsense": ({"striping_unit": "-4096", "striping_factor": "two"}, MIB, 4),
        "old": ({"striping_unit": 65536, "striping_factor": 1}, MIB, 4),
    }
    (directory / "old").write_bytes(b"data")

    run_function(cluster, 2, create_with_layouts, directory, layouts, mpi=mpi)

    for name, (_, size, count) in layouts.items():
        layout = json.loads(cluster.run("weft", "layout", directory / name, "--json").stdout)
        assert (layout["stripe_size"], len(layout["targets"])) == (size, count), name
