"""The mpiruns that Weft is tested with: Debian's two, and that of $WEFT_TEST_MPI if it is set."""
import os
import shlex
from pathlib import Path

from harness.programs import environment, run

MPIRUNS = {"openmpi": Path("/usr/bin/mpirun.openmpi"), "mpich": Path("/usr/bin/mpirun.mpich")}
if os.environ.get("WEFT_TEST_MPI"):
    MPIRUNS["other"] = Path(os.environ["WEFT_TEST_MPI"]) / "bin/mpirun"


def put_first_in_path(sandbox, name):
    """Makes one of MPIRUNS the sandbox's `mpirun`."""
    program = MPIRUNS[name]
    assert program.exists(), f"{program} is missing"
    folder = program.parent
    if program.name != "mpirun":
        folder = sandbox.path / f"bin-{name}"
        folder.mkdir()
        (folder / "mpirun").write_text(f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n')
        (folder / "mpirun").chmod(0o755)
    sandbox.env["PATH"] = f"{folder}:{environment(sandbox.env)['PATH']}"


def typed(name, ranks, hosts=None):
    """What a user types to run that many ranks, here or in turn on a list of hosts."""
    if "Open MPI" not in run(MPIRUNS[name], "--version").stdout.replace("OpenRTE", "Open MPI"):
        return ["mpirun", "-n", ranks, *(["-hosts", hosts, "-ppn", 1] if hosts else [])]
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", ranks,
            *(["--host", hosts, "--map-by", "node"] if hosts else [])]
