"""The fronts cover the whole interface: handles, handlers, waits and the large-count calls."""
import os
import re
from pathlib import Path

import numpy
import pytest
from harness.programs import run
from harness.tree import PREFIX
from mpi_jobs import (COMPONENTS, MPI, of_abi, opened, run_function, run_program, spaced, under,
                      with_component)

# The handle is one of MPI's own, so these work on it as they are.
LEFT_TO_MPI = {"c2f", "f2c", "toint", "fromint", "create_errhandler", "set_errhandler",
               "get_errhandler", "call_errhandler"}


@pytest.fixture
def run_case(cluster, directory, mpi):
    """Runs one case of a C program, which checks itself, on a file that the driver must take."""
    def run_one(program, case, ranks=1, **options):
        job = run_program(cluster, ranks, mpi.compile(f"tests/mpiio/{program}.c"), case,
                          directory / "file", mpi=mpi, **options)
        assert job.calls
        return job
    return run_one


@with_component
def test_a_handle_survives_conversion_and_knows_its_group_and_mode(run_case, directory):
    run_case("handles", "conversion_group_and_mode", ranks=2).assert_written_by_driver()

    assert (directory / "file").read_bytes() == b"10"


@with_component
def test_a_files_handler_hears_of_just_that_files_errors(run_case):
    run_case("handles", "handler_of_a_file")


@with_component
def test_the_default_handler_hears_of_open_and_delete_and_is_inherited(run_case):
    run_case("handles", "default_handler")


def test_a_null_pointer_for_a_result_is_an_error(run_case):
    run_case("handles", "missing_results")


@pytest.mark.parametrize("case, call", [("fatal_open", "open"), ("fatal_delete", "delete"),
                                        ("fatal_wait", "iwrite_at")])
def test_errors_are_fatal_on_request(run_case, case, call):
    job = run_case("handles", case, check=False)

    assert job.status != 0
    assert (job.calls[-1].name, bool(job.calls[-1].error)) == (f"MPI_File_{call}", True)


@with_component
def test_a_library_can_use_and_close_its_file_inside_finalize(run_case, directory):
    run_case("handles", "closed_inside_finalize", ranks=2).assert_written_by_driver()

    assert (directory / "file").read_bytes() == b"aazz"


@with_component
def test_files_left_open_are_finished_or_deleted(run_case, directory):
    run_case("handles", "left_open", ranks=2)

    assert os.listdir(directory) == ["file"] and (directory / "file").read_bytes() == b"abab"


def test_threads_open_files_at_once(run_case):
    run_case("handles", "threads_open_at_once")


@pytest.mark.parametrize("case", ["all_succeed", "a_write_fails", "a_write_and_a_message_fail"])
def test_every_wait_and_test_reports_each_request_of_a_mix_once(run_case, case):
    run_case("requests", case)


@with_component
def test_a_pending_transfer_and_a_pending_message_do_not_hold_each_other_up(run_case):
    run_case("requests", "neither_kind_holds_up_the_other")


def test_requests_can_be_looked_at_and_freed(run_case):
    run_case("requests", "status_and_free")


def test_the_error_of_a_request_that_outlives_its_file_goes_to_the_default_handler(run_case):
    run_case("requests", "requests_outlive_their_file")


@under(of_abi("mpich"))
def test_each_large_count_call_moves_its_data(run_case):
    job = run_case("large_counts", "every_call")

    assert len({call.name for call in job.transfers}) == 28


@under(of_abi("mpich"))
@pytest.mark.parametrize("case", ["every_constructor", "numbers_beyond_an_int"])
def test_large_count_constructors_make_views_and_memory_types(run_case, case):
    run_case("large_counts", case)


@under(of_abi("openmpi"))
@pytest.mark.parametrize("choice, is_served", [("weft", True), ("weft,ompio", True),
                                               ("^ompio", True), ("ompio", False),
                                               ("^weft", False)])
def test_open_mpis_choice_of_io_components_applies_to_the_front(cluster, directory, mpi, choice,
                                                                is_served):
    job = run_program(cluster, 2, mpi.compile("docs/examples/mpi_blocks.c"), directory / "file",
                      mpi=mpi, flags=["--mca", "io", choice])

    assert "all correct" in job.output and bool(job.calls) == is_served


@under(COMPONENTS)
@pytest.mark.parametrize("choice, is_served", [("weft", True), ("^weft", False)])
def test_the_component_can_be_chosen_or_left_out(cluster, directory, mpi, choice, is_served):
    job = run_program(cluster, 2, mpi.compile("docs/examples/mpi_blocks.c"), directory / "file",
                      mpi=mpi, flags=["--mca", "io", choice])

    assert "all correct" in job.output and bool(job.calls) == is_served


def mappings(pattern):
    """Yields the start, end and permissions of each that matches."""
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, permissions, *_, name = line.split()
        if re.search(pattern, name):
            yield *(int(end, 16) for end in span.split("-")), permissions


def library_of(mpi):
    loaded = run("ldd", mpi.compile("tests/mpiio/handles.c")).stdout
    [library] = re.findall(r"=> (\S+/libmpi(?:ch)?\.so\S*)", loaded)
    return Path(library).resolve()


def section_of(library, name):
    """Its address from the library's start, its offset in the file, and its size."""
    row = re.search(rf" {re.escape(name)} +PROGBITS +(\w+) (\w+) (\w+)",
                    run("readelf", "--wide", "--sections", library).stdout)
    return [int(field, 16) for field in row.groups()] if row else [0, 0, 0]


def look_into_the_library(path, library, sections):
    def loaded(name):
        address, _, size = sections[name]
        return os.pread(memory.fileno(), size, start + address)

    with opened(path) as file, open("/proc/self/mem", "rb", buffering=0) as memory:
        file.Set_view(0, MPI.BYTE, spaced(MPI.BYTE, 2))
        start = min(mappings(re.escape(str(library))))[0]
        [driver] = [each for each in mappings(r"/(front-\w+|mca_io_weft)\.so$") if "x" in each[2]]
        targets = numpy.frombuffer(loaded(".got") + loaded(".got.plt"), "u8")
        assert len(targets) and not ((driver[0] <= targets) & (targets < driver[1])).any()
        _, offset, size = sections[".text"]
        assert loaded(".text") == library.read_bytes()[offset:offset + size]


@with_component
def test_neither_the_code_nor_the_calls_of_the_mpi_library_are_patched(cluster, directory, mpi):
    library = library_of(mpi)
    sections = {name: section_of(library, name) for name in (".text", ".got", ".got.plt")}

    run_function(cluster, 1, look_into_the_library, directory / "file", library, sections, mpi=mpi)


def exported(library, prefix):
    names = run("nm", "--dynamic", "--defined-only", library).stdout
    return set(re.findall(rf" {prefix}(\w+)", names))


def test_each_call_on_files_that_mpi_has_is_taken_over_or_needs_not_be(mpi):
    library = library_of(mpi)
    front = exported(PREFIX / f"lib/weft/front-{mpi.abi}.so", "front_File_")

    for prefix in ("MPI_File_", "PMPI_File_"):
        calls = exported(library, prefix) - LEFT_TO_MPI
        assert calls - exported(PREFIX / "lib/weft/libweft-preload.so", prefix) == set()
        assert {call.removesuffix("_c") for call in calls} == front
