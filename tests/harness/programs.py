"""Running and compiling programs, with the installed tree first in every search path."""
import functools
import os
import shlex
import subprocess
import tempfile

from harness.tree import BUILD, PREFIX, SOURCE

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
          "--mca", "mpi_yield_when_idle", "1"]
C_FLAGS = ["-std=gnu11", "-D_GNU_SOURCE", "-O2", "-g", "-Wall", "-Wextra", "-Werror", "-pthread"]


def environment(changes=None):
    """The environment of a program under test. A change to None removes a variable."""
    variables = {
        # The tests may themselves run within a scheduler's job.
        **{name: value for name, value in os.environ.items()
           if not name.startswith(("SLURM", "PBS_", "LSB_", "PE_HOSTFILE"))},
        "SHELL": None,  # as under cron, and the same for everyone who runs the tests
        "PATH": f"{PREFIX}/bin:{PREFIX}/sbin:{os.environ['PATH']}:/usr/sbin:/sbin",
        "PKG_CONFIG_PATH": f"{PREFIX}/lib/pkgconfig",
        "LC_ALL": "C.UTF-8",
        **(changes or {}),
    }
    return {name: str(value) for name, value in variables.items() if value is not None}


def start(*command, env=None, **options):
    """Like subprocess.Popen, in text mode. env holds changes to the environment."""
    options = {"stdin": subprocess.DEVNULL, "text": True, **options}
    return subprocess.Popen([str(word) for word in command], env=environment(env), **options)


def run(*command, check=True, input=None, timeout=None, **options):
    """Runs a command to its end and returns a CompletedProcess. With check, it must succeed."""
    # Files and not pipes, which a daemon that the command leaves behind could hold open.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        if input is not None:
            options["stdin"] = subprocess.PIPE
        process = start(*command, stdout=output, stderr=errors, **options)
        try:
            process.communicate(input, timeout)
        finally:
            process.kill()
        result = subprocess.CompletedProcess(
            process.args, process.returncode, _text_of(output), _text_of(errors))
    if check and result.returncode != 0:
        raise AssertionError(f"{shlex.join(result.args)[:500]} ended with {result.returncode}\n"
                             f"{result.stdout[-20000:]}{result.stderr[-20000:]}")
    return result


def _text_of(file):
    file.seek(0)
    return file.read().decode(errors="surrogateescape")


@functools.cache
def compile_program(source, *flags, compiler="cc", mpi=None):
    """Compiles one file, named from the top of the tree, once a run. Returns the program.

    With one of harness.mpi's MPIs, it uses that one's compiler, and a folder of that one's own.
    """
    source = SOURCE / source
    folder = BUILD / (f"programs-{mpi}" if mpi else "programs")
    program = folder / source.relative_to(SOURCE).with_suffix("")
    program.parent.mkdir(parents=True, exist_ok=True)
    language_flags = C_FLAGS if source.suffix == ".c" else []
    if mpi:
        compiler = mpi.cc if source.suffix == ".c" else mpi.fortran
    # Another run of the tests may be using the last one.
    new = program.with_suffix(f".{os.getpid()}")
    run(compiler, *language_flags, source, "-o", new, *flags, cwd=program.parent,
        env=mpi and mpi.env)
    return new.rename(program)


def libweft_flags():
    """What compile_program() needs for a program that uses the installed library."""
    return (*run("pkg-config", "--cflags", "--libs", "weft").stdout.split(),
            f"-Wl,-rpath,{PREFIX}/lib")


def build_variant(name, options, targets):
    """Builds some ninja targets with other Meson options, in a folder that it returns.

    It optimizes little, and keeps just the line numbers that a sanitizer's report needs.
    """
    folder = BUILD / "variants" / name
    if not (folder / "build.ninja").exists():
        run("meson", "setup", folder, SOURCE, "--prefix", folder / "prefix", "--libdir", "lib",
            "-Dtests=enabled", "-Doptimization=1", *options, env={"CFLAGS": "-g1"})
    run("ninja", "-C", folder, *targets)
    return folder
