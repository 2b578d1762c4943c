"""The MPIs that the tests run under: Debian's two, or the one whose prefix WEFT_TEST_MPI names."""
import dataclasses
import os
import tempfile
from pathlib import Path

from harness.programs import MPIRUN, compile_program, environment, run
from harness.tree import BUILD

# Launchers mix the lines of their ranks, and each has its own way to keep them apart.
KEEP_ERRORS_APART = 'exec "$@" 2>"$0/${OMPI_COMM_WORLD_RANK:-$PMI_RANK}"'

# Naming the transports saves each job its search for network cards.
OPEN_MPI_SETTINGS = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader"}
# Ranks that change their user cannot read each other's memory, and UCX's hooks would hide calls
# from interposer.c.
MPICH_SETTINGS = {"UCX_TLS": "self,mm", "UCX_MEM_EVENTS": "no", "MPIR_CVAR_CH4_CMA_ENABLE": 0,
                  "I_MPI_FABRICS": "shm"}


@dataclasses.dataclass(frozen=True, eq=False)
class Mpi:
    name: str
    abi: str  # "openmpi" or "mpich"
    mpirun: tuple  # with the flags for root and for few cores
    cc: str
    fortran: str
    env: dict  # changes, for its compilers and its jobs
    prefix: Path = None  # None for Debian's
    is_component: bool = False

    def __str__(self):
        return self.name

    def compile(self, source, *flags):
        """compile_program(), for C or Fortran."""
        search = [f"-Wl,-rpath,{self.prefix}/lib"] if self.prefix else []
        return compile_program(source, *flags, *search, mpi=self)

    def command(self, ranks, *command, driver=True, flags=()):
        """What starts a job, under `weft run` unless told otherwise. Flags go to mpirun."""
        wrapper = ["weft", "run", *["--component"] * self.is_component] if driver else []
        return [*wrapper, *self.mpirun, *flags, "-n", ranks, *command]

    def run(self, sandbox, ranks, *command, driver=True, flags=(), env=None, check=True, **options):
        """Runs a job in a sandbox or a cluster. Options are run()'s.

        The result also has `rank_errors`, the standard error of each rank. `stderr` is mpirun's
        own, followed by those.
        """
        with tempfile.TemporaryDirectory(dir=sandbox.path) as logs:
            result = sandbox.run(
                *self.command(ranks, "sh", "-c", KEEP_ERRORS_APART, logs, *command, driver=driver,
                              flags=flags),
                env={**self.env, **(env or {})}, check=False, **options)
            files = [Path(logs, str(rank)) for rank in range(ranks)]
            result.rank_errors = [file.read_text(errors="replace") if file.exists() else ""
                                  for file in files]
        shown = "".join(text[-5000:] for text in (result.stdout, result.stderr,
                                                  *result.rank_errors))
        assert not check or result.returncode == 0, \
            f"the job ended with {result.returncode} under {self}\n{shown}"
        result.stderr += "".join(result.rank_errors)
        return result


def _compiler(prefix, name, plain, libraries):
    """A runtime that comes with no compilers, as Intel's does, gets MPICH's headers."""
    if (prefix / "bin" / name).exists():
        return f"{prefix}/bin/{name}"
    headers = run("pkg-config", "--cflags-only-I", "mpich").stdout.strip()
    script = BUILD / f"{name}-{prefix.name}"
    script.write_text(f'#!/bin/sh\nexec {plain} {headers} "$@" "-L{prefix}/lib" '
                      f'"-Wl,-rpath,{prefix}/lib" {libraries}\n')
    script.chmod(0o755)
    return str(script)


def at_prefix(prefix):
    mpirun = prefix / "bin/mpirun"
    env = {"PATH": f"{prefix}/bin:{environment()['PATH']}"}
    is_open_mpi = "Open MPI" in run(mpirun, "--version", env=env).stdout
    return Mpi(name=prefix.name, abi="openmpi" if is_open_mpi else "mpich",
               mpirun=(mpirun, *MPIRUN[1:]) if is_open_mpi else (mpirun,),
               cc=_compiler(prefix, "mpicc", "cc", "-lmpi"),
               fortran=_compiler(prefix, "mpifort", "gfortran", "-lmpifort -lmpi"), prefix=prefix,
               env={**env, **(OPEN_MPI_SETTINGS if is_open_mpi else MPICH_SETTINGS),
                    # A wrapper may name a compiler that only its builder had.
                    "OMPI_CC": "cc", "OMPI_FC": "gfortran", "MPICH_CC": "cc",
                    "MPICH_FC": "gfortran"})


OPEN_MPI = Mpi("openmpi", "openmpi", tuple(MPIRUN), "mpicc", "mpifort", OPEN_MPI_SETTINGS)
COMPONENT = dataclasses.replace(OPEN_MPI, name="component", is_component=True)
MPICH = Mpi("mpich", "mpich", ("mpirun.mpich",), "mpicc.mpich", "mpifort.mpich", MPICH_SETTINGS)

_chosen = os.environ.get("WEFT_TEST_MPI")
# Those under test, each through its front.
MPIS = [at_prefix(Path(_chosen).resolve())] if _chosen else [OPEN_MPI, MPICH]
