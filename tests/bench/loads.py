"""Runs the programs that put a load on a file system, and reads their timings."""
import contextlib
import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.systems import System
from harness.programs import MPIRUN, compile_program, libweft_flags, run
from harness.sandbox import Sandbox

TIMEOUT_SECONDS = 120


class LoadFailed(Exception):
    """A load met an error or wrong data, or ran out of time."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    bytes: int = 0
    operations: int = 0

    @property
    def mib_a_second(self) -> float:
        return self.bytes / self.seconds / 2**20

    @property
    def operations_a_second(self) -> float:
        return self.operations / self.seconds


def output_of(result: subprocess.CompletedProcess[str]) -> str:
    if result.returncode != 0:
        raise LoadFailed((result.stderr or result.stdout).strip()[:500]
                         or f"{result.args[0]} ended with {result.returncode}")
    return result.stdout


def run_load(*command: object, timeout: float = TIMEOUT_SECONDS, **options: Any) -> str:
    with contextlib.closing(Sandbox()) as sandbox:
        try:
            result = sandbox.run(*command, check=False, timeout=timeout, **options)
        except subprocess.TimeoutExpired:
            raise LoadFailed(f"not done after {timeout:.1f} s") from None
    return output_of(result)


def timed_output(*command: object, **options: Any) -> tuple[float, str]:
    """Has no timeout: a wait with one polls, and so adds up to 50 ms."""
    start = time.monotonic()
    result = run(*command, check=False, **options)
    seconds = time.monotonic() - start
    return seconds, output_of(result)


def timed_command(*command: object, **options: Any) -> float:
    return timed_output(*command, **options)[0]


def posix_load(load: str, path: Path, count: int) -> Timing:
    program = compile_program("tests/bench/posix_load.c")
    return Timing(**json.loads(run_load(program, load, path, count)))


def library_load(system: System, name: str, verb: str, run_bytes: int, calls: int) -> Timing:
    program = compile_program("tests/bench/library_load.c", *libweft_flags())
    path = f"/{system.writer.name}/{name}"
    return Timing(**json.loads(run_load(program, system.store, path, verb, run_bytes, calls)))


@dataclass(frozen=True)
class Method:
    """A way to do MPI-IO: through which of Open MPI's components, and with which calls."""

    component: str
    collective: bool

    def __str__(self) -> str:
        return f"{self.component}, {'collective' if self.collective else 'independent'}"


WEFT_METHOD = Method("weft", False)
LOCAL_METHOD = Method("romio321", False)
STOCK_METHODS = [Method("romio321", False), Method("romio321", True), Method("ompio", True),
                 Method("ompio", False)]


@dataclass(frozen=True)
class Pattern:
    """Arguments for tests/mpiio/patterns.c."""

    name: str
    ranks: int
    size: int
    run_bytes: int = 0
    warm_mib: int = 0  # touched and freed just before the clock starts

    def arguments(self, verb: str, path: Path, collective: bool) -> list[object]:
        return [self.name, verb, path, f"size={self.size}",
                *([f"run={self.run_bytes}"] if self.run_bytes else []),
                f"collective={int(collective)}", f"warm={self.warm_mib}"]

    def command(self, verb: str, path: Path, method: Method) -> list[object]:
        program = compile_program("tests/mpiio/patterns.c", compiler="mpicc")
        launcher = (["weft", "run", *MPIRUN] if method == WEFT_METHOD
                    else [*MPIRUN, "--mca", "io", method.component])
        # Naming the transports saves each job its search for network cards.
        return [*launcher, "--mca", "pml", "ob1", "--mca", "btl", "self,vader", "-n", self.ranks,
                program, *self.arguments(verb, path, method.collective)]

    def run(self, verb: str, path: Path, method: Method,
            timeout: float = TIMEOUT_SECONDS) -> Timing:
        return Timing(**json.loads(run_load(*self.command(verb, path, method), timeout=timeout)))
