"""What the preloaded library must leave alone, get along with, and say when it cannot serve."""
import os
import shutil

import pytest
from harness.mpi import MPIS
from harness.programs import C_FLAGS, run
from harness.tree import PREFIX, SOURCE
from mpi_jobs import run_program

BLOCKS = "docs/examples/mpi_blocks.c"
TOLD = "MPI-IO goes through the mount"
# Open MPI has two implementations of its own, and prefers ompio.
IMPLEMENTATIONS = [pytest.param(mpi, choice, id=f"{mpi}-{name}") for mpi in MPIS
                   for name, choice in [("default", None), ("romio", "^ompio")]
                   if not choice or mpi.abi == "openmpi"]


def build(output, source, *flags, mpi=None):
    """For sources that are built in several ways."""
    run(mpi.cc if mpi else "cc", *C_FLAGS, SOURCE / source, "-o", output, *flags,
        env=mpi and mpi.env)
    return output


def build_library(folder, name, *flags, mpi=None):
    return build(folder / f"lib{name}.so", f"tests/mpiio/{name}.c", "-shared", "-fPIC", *flags,
                 mpi=mpi)


def linked_with(library, mpi):
    return build(library.with_name("program"), BLOCKS, "-Wl,--no-as-needed", library, mpi=mpi)


def copy_installation(folder):
    """Returns the change to the environment that makes the copy's weft the one that runs."""
    for part in ("bin", "lib"):
        shutil.copytree(PREFIX / part, folder / part, symlinks=True)
    return {"PATH": f"{folder}/bin:{os.environ['PATH']}"}


def seen(job, place):
    return [line[2:] for line in job.output.splitlines() if line.startswith(f"{place} ")]


@pytest.mark.parametrize("mpi, choice", IMPLEMENTATIONS)
def test_files_elsewhere_behave_as_without_weft_alone_or_beside_wefts(mpi, choice, cluster,
                                                                      directory, tmp_path):
    def tour(*files, **options):
        return run_program(cluster, 2, mpi.compile("tests/mpiio/tour.c"), *files, mpi=mpi,
                           env={"OMPI_MCA_io": choice}, **options)

    plain = tour(tmp_path / "plain", driver=False)
    alone = tour(tmp_path / "alone")
    mixed = tour(directory / "first", tmp_path / "mixed", directory / "last")

    assert seen(plain, 0) == seen(alone, 0) == seen(mixed, 1) != []
    assert seen(plain, 0)[:3] == seen(mixed, 0)[:3] == seen(mixed, 2)[:3]
    assert alone.calls == [] and all(str(directory) in call.file for call in mixed.calls)
    mixed.assert_written_by_driver()
    assert sorted(os.listdir(tmp_path)) == ["alone", "mixed", "plain"]
    assert len({file.read_bytes() for file in [*tmp_path.iterdir(), *directory.iterdir()]}) == 1


@pytest.mark.parametrize("flags", [[], ["-fsanitize=address"]], ids=["plain", "sanitized"])
def test_a_serial_program_keeps_its_stand_in_for_mpi(cluster, directory, tmp_path, flags):
    library = build_library(tmp_path, "stand_in", "-DLIBRARY")
    program = build(tmp_path / "program", "tests/mpiio/stand_in.c", library, *flags)

    result = cluster.run("weft", "run", program, directory / "file")

    assert (result.stderr, (directory / "file").read_text()) == ("", "123 42")


def test_a_program_without_mpi_gets_one_more_library_and_no_thread(sandbox):
    def look(*wrapper):
        result = sandbox.run(*wrapper, "cat", "/proc/self/maps", "/proc/self/status")
        assert result.stderr == "" and "Threads:\t1\n" in result.stdout
        return {word for word in result.stdout.split() if ".so" in word}

    assert look("weft", "run") - look() == {f"{PREFIX}/lib/weft/libweft-preload.so"}


@pytest.mark.parametrize("names, is_linked, is_preloaded", [
    ("ONE_NAME", False, True), ("ONE_NAME", True, False),
    ("BOTH_NAMES", False, True), ("BOTH_NAMES", True, True), ("BOTH_NAMES", True, False)])
def test_a_profiler_sees_calls_that_take_the_native_path(mpi, cluster, directory, tmp_path, names,
                                                         is_linked, is_preloaded):
    profiler = build_library(tmp_path, "profiler", f"-D{names}", mpi=mpi)
    program = linked_with(profiler, mpi) if is_linked else mpi.compile(BLOCKS)

    with cluster.counting() as counts:
        said = mpi.run(cluster, 1, program, directory / "file",
                       env={"LD_PRELOAD": profiler if is_preloaded else None, "WEFT_TRACE": 1})

    assert "call=MPI_File_write_all" in said.stderr and counts["bytes_written"] == 1 << 20
    calls = [line.split()[1] for line in said.stderr.splitlines() if line.startswith("profiler:")]
    # One that goes straight to the next library would pass Weft by, so it must come first.
    if names == "ONE_NAME" or is_preloaded:
        assert calls == ["File_open", "File_write_all", "File_close"]
    else:
        assert "File_write_all" not in calls


@pytest.mark.parametrize("name", ["moved", "it's moved"])
def test_a_moved_installation_takes_over_from_the_one_in_force(mpi, cluster, directory, tmp_path,
                                                               name):
    copy_installation(tmp_path / name)
    job = mpi.command(2, mpi.compile(BLOCKS), directory / "file", driver=False)

    said = cluster.run("weft", "run", tmp_path / name / "bin/weft", "run", *job,
                       env={**mpi.env, "WEFT_TRACE": 1, "LD_DEBUG": "files",
                            "LD_DEBUG_OUTPUT": tmp_path / "loaded"}).stderr

    assert said.count("call=MPI_File_write_all") == 2
    assert all(line.startswith("weft-trace:") for line in said.splitlines())
    loaded = "".join(log.read_text() for log in tmp_path.glob("loaded.*"))
    assert f"{name}/lib/weft/front-" in loaded and f"{PREFIX}/lib/weft/front-" not in loaded


def assert_told_once_on_the_mount(mpi, cluster, program, directory, tmp_path, reason, env=None):
    def said(*files):
        return mpi.run(cluster, 2, program, *files, env={"WEFT_TRACE": 1, **(env or {})}).stderr

    assert "weft" not in said(tmp_path / "elsewhere")
    [line] = [line for line in said(tmp_path / "file", directory / "one",
                                    directory / "two").splitlines() if line.startswith("weft")]
    assert TOLD in line and reason in line
    assert (directory / "two").read_bytes() == (tmp_path / "elsewhere").read_bytes()


def test_an_mpi_whose_front_was_not_built_uses_the_mount(mpi, cluster, directory, tmp_path):
    env = copy_installation(tmp_path / "prefix")
    (tmp_path / f"prefix/lib/weft/front-{mpi.abi}.so").unlink()

    assert_told_once_on_the_mount(mpi, cluster, mpi.compile("tests/mpiio/tour.c"), directory,
                                  tmp_path, "built without a front for", env)


def test_an_mpi_of_another_abi_uses_the_mount(mpi, cluster, directory, tmp_path):
    program = build(tmp_path / "program", "tests/mpiio/tour.c", "-Wl,--no-as-needed",
                    build_library(tmp_path, "other_version"), mpi=mpi)

    assert_told_once_on_the_mount(mpi, cluster, program, directory, tmp_path,
                                  "no front for the ABI of Other MPI 7.1")
