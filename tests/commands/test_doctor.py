"""`weft doctor` is content only if a job under the user's own MPI takes the native path."""
import shutil

import pytest

from harness.launchers import MPIRUNS, put_first_in_path
from harness.tree import PREFIX


def use_mpi(sandbox, compiler, launcher):
    put_first_in_path(sandbox, launcher)
    mpirun = MPIRUNS[compiler]
    folder = sandbox.path / "compiler"
    folder.mkdir()
    mpicc = mpirun.with_name(mpirun.name.replace("mpirun", "mpicc"))
    (folder / "mpicc").write_text(f'#!/bin/sh\nexec {mpicc} "$@"\n')
    (folder / "mpicc").chmod(0o755)
    sandbox.env["PATH"] = f"{folder}:{sandbox.env['PATH']}"


def examine(sandbox, weft="weft", **env):
    """Returns the exit status and the driver's line, once it has seen that nothing is left."""
    scratch = sandbox.path / "scratch"
    scratch.mkdir()
    result = sandbox.run(weft, "doctor", env={"TMPDIR": scratch, **env}, check=False)
    assert list(scratch.iterdir()) == []
    [line] = [line for line in result.stdout.splitlines() if line[9:].startswith("MPI-IO driver")]
    return result.returncode, line


@pytest.mark.parametrize("name", MPIRUNS)
def test_a_job_takes_the_native_path(sandbox, name):
    use_mpi(sandbox, name, name)
    status, line = examine(sandbox)
    assert status == 0 and line.startswith("ok") and line.endswith("took the native path")


def test_a_missing_front_is_a_problem(sandbox):
    use_mpi(sandbox, "mpich", "mpich")
    prefix = shutil.copytree(PREFIX, sandbox.path / "prefix", symlinks=True)
    (prefix / "lib/weft/front-mpich.so").unlink()
    status, line = examine(sandbox, prefix / "bin/weft")
    assert status == 1 and "missed the native path" in line and "built without a front" in line


def test_a_driver_that_is_turned_off_is_a_problem(sandbox):
    use_mpi(sandbox, "openmpi", "openmpi")
    status, line = examine(sandbox, OMPI_MCA_io="ompio")
    assert status == 1 and "missed the native path: OMPI_MCA_io" in line


def test_mpicc_and_mpirun_of_two_mpis_are_a_problem(sandbox):
    use_mpi(sandbox, "mpich", "openmpi")
    status, line = examine(sandbox)
    assert status == 1 and "different MPIs" in line


def test_without_mpicc_it_warns_that_nothing_was_tried(sandbox):
    (sandbox.path / "bin").mkdir()
    for program in ("mpirun", "fusermount3", "ssh"):
        (sandbox.path / "bin" / program).symlink_to(shutil.which(program))
    status, line = examine(sandbox, PREFIX / "bin/weft", PATH=sandbox.path / "bin")
    assert status == 0 and line.startswith("warning") and "mpicc is not in PATH" in line
