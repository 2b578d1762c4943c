"""Runs programs, and functions of the test modules, on MPI ranks, and sees what the driver did."""
import contextlib
import ctypes
import functools
import gc
import importlib
import inspect
import os
import pickle
import re
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness.mpi import COMPONENT, MPIS, OPEN_MPI
from harness.programs import run
from harness.tree import BUILD

# pytest imports the test modules too, and must not become an MPI process.
if "TEST_MPI_MODULE" not in os.environ:
    importlib.import_module("mpi4py").rc.initialize = False
MPI = importlib.import_module(os.environ.get("TEST_MPI_MODULE", "mpi4py.MPI"))
WORLD = MPI.COMM_WORLD
CREATE = MPI.MODE_CREATE | MPI.MODE_RDWR
MIB = 1 << 20

# MPI is loaded first, as it may need later versions of libraries that Python's modules also load.
RANK_PROGRAM = """
import ctypes, gc, os, sys
ctypes.CDLL(os.environ.get("TEST_MPI_CONSTANTS"))
gc.disable()
import idle_pytest
sys.modules["pytest"] = idle_pytest
import mpi_jobs
mpi_jobs.serve_as_rank()
"""
TRACE_LINE = re.compile(r'weft-trace: rank=(\d+) call=(\w+) file="([^"]*)" path=(\S+) '
                        r'requests=(\d+) bytes=(\d+)(?: error="([^"]*)")?')
REQUEST_KINDS = ("contiguous_requests", "list_requests", "datatype_requests")
PATH_HINTS = {
    "datatype": {},
    "list": {"romio_pvfs2_listio_X": "enable"},
    "classic-list": {"romio_pvfs2_dtype_X": "disable"},
    "posix": {"romio_pvfs2_posix_X": "enable"},
}
COUNTER_OF_PATH = {"datatype": "datatype_requests", "list": "list_requests",
                   "classic-list": "list_requests", "posix": "contiguous_requests"}


def both_ways(hints):
    """Spells out the X that ends a key, as read and as write."""
    return {key.replace("_X", way): value
            for key, value in hints.items() for way in ("_read", "_write")}


@dataclass
class Call:
    rank: int
    name: str
    file: str
    path: str
    requests: int
    bytes: int
    error: str


@dataclass
class Job:
    output: str
    calls: list
    counts: object
    status: int

    @property
    def transfers(self):
        return [call for call in self.calls if call.path != "none"]

    @property
    def kinds_of_request(self):
        return {kind for kind in REQUEST_KINDS if self.counts[kind]}

    def assert_written_by_driver(self):
        """The daemons took just the bytes that the driver sent, so none went through the mount."""
        sent = sum(call.bytes for call in self.transfers if "write" in call.name)
        assert self.counts["bytes_written"] == sent > 0


def parse_call(line):
    rank, name, file, path, requests, moved, error = TRACE_LINE.fullmatch(line).groups()
    return Call(int(rank), name, file, path, int(requests), int(moved), error)


def under(mpis):
    """Runs a test under these MPIs. If there is none, there is no test."""
    def decorate(test):
        test.__test__ = bool(mpis)
        return pytest.mark.parametrize("mpi", mpis, ids=str)(test)
    return decorate


def of_abi(abi):
    return [mpi for mpi in MPIS if mpi.abi == abi]


COMPONENTS = [COMPONENT] if OPEN_MPI in MPIS else []
with_component = under(MPIS + COMPONENTS)


def run_program(cluster, ranks, *command, mpi=OPEN_MPI, env=None, **options):
    """Options are Mpi.run()'s."""
    with cluster.counting() as counts:
        result = mpi.run(cluster, ranks, *command, env={"WEFT_TRACE": "1", **(env or {})},
                         **options)
    calls = [parse_call(line) for errors in result.rank_errors for line in errors.splitlines()
             if line.startswith("weft-trace:")]
    return Job(result.stdout, calls, counts, result.returncode)


@functools.cache
def python_for(mpi):
    """The ranks' interpreter, and the settings that give it a binding for this MPI."""
    if mpi in (OPEN_MPI, COMPONENT):
        return sys.executable, {"TEST_MPI_MODULE": "mpi4py.MPI"}
    own = mpi.prefix and mpi.prefix / "bin/python3"
    if own and own.exists() and not run(own, "-c", "import mpi4py, numpy, psutil",
                                        check=False).returncode:
        return own, {"TEST_MPI_MODULE": "mpi4py.MPI"}
    constants = mpi.compile("tests/mpiio/mpi_constants.c", "-shared", "-fPIC", "-Wl,--no-as-needed")
    return sys.executable, {"TEST_MPI_MODULE": "small_mpi4py", "TEST_MPI_CONSTANTS": constants}


def run_function(cluster, ranks, function, *arguments, mpi=OPEN_MPI, env=None, **options):
    """Calls a top-level function on every rank. An exception on any of them ends the job."""
    message = pickle.dumps((function.__module__, function.__name__, arguments)).hex()
    python, binding = python_for(mpi)
    env = {"PYTHONPATH": f"{Path(__file__).parent}:{Path(__file__).parents[1]}",
           "PYTHONDONTWRITEBYTECODE": None, "PYTHONPYCACHEPREFIX": BUILD / "bytecode",
           "OPENBLAS_NUM_THREADS": 1, "WEFT_TEST_MPI": None, **binding, **(env or {})}
    return run_program(cluster, ranks, python, "-c", RANK_PROGRAM, message, mpi=mpi, env=env,
                       **options)


def serve_as_rank():
    module, name, arguments = pickle.loads(bytes.fromhex(sys.argv[1]))
    try:
        function = getattr(importlib.import_module(module), name)
        gc.freeze()  # what was imported holds no garbage, and is slow to search
        gc.enable()
        getattr(function, "body", function)(*arguments)
    except BaseException:
        traceback.print_exc()
        os._exit(1)  # MPI_Finalize would wait for the other ranks


def on_ranks(ranks, **options):
    """Makes a test of a function that runs on MPI ranks. It is given a new path on the mount, and
    then its pytest parameters, of which `mpi` may be one."""
    def decorate(body):
        names = list(inspect.signature(body).parameters)[1:]

        def test(cluster, directory, **parameters):
            job = run_function(cluster, ranks, body, directory / "file",
                               *(parameters[name] for name in names), mpi=parameters["mpi"],
                               **options)
            assert {call.rank for call in job.calls if call.name == "MPI_File_open"} == set(
                range(ranks)), "the driver did not take the file"

        test.body = body
        test.__signature__ = inspect.Signature(
            [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY)
             for name in dict.fromkeys(("cluster", "directory", "mpi", *names))])
        return test
    return decorate


# What follows is for the ranks.

def info_of(hints):
    info = MPI.Info.Create()
    for key, value in hints.items():
        info.Set(key, str(value))
    return info


def open_file(path, amode=CREATE, hints=None, comm=WORLD):
    return MPI.File.Open(comm, str(path), amode, info_of(hints or {}))


@contextlib.contextmanager
def opened(*arguments, **options):
    """Does not close after an exception, which would wait for the other ranks."""
    file = open_file(*arguments, **options)
    yield file
    file.Close()


def put(path, data):
    """Rank 0 makes a file through the mount, once all ranks are done with the old one."""
    WORLD.Barrier()
    if WORLD.rank == 0:
        path.write_bytes(data)
    WORLD.Barrier()


def synced(file, path):
    """The bytes of a file that is open, as the mount must show them after a sync."""
    file.Sync()
    return path.read_bytes()


def spaced(datatype, extent):
    """One element in every extent bytes."""
    return datatype.Create_resized(0, extent).Commit()


def in_threads(count, work):
    """Calls work(0) to work(count - 1) at once."""
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(work, range(count)))


def count_of(call, *arguments, unit=MPI.BYTE):
    """Makes a call that ends in a status, and returns its count."""
    status = MPI.Status()
    call(*arguments, status)
    return status.Get_count(unit)


def error_of(call, *arguments, **options):
    """The class of the call's error, or MPI.SUCCESS."""
    try:
        call(*arguments, **options)
    except MPI.Exception as error:
        return error.Get_error_class()
    return MPI.SUCCESS


def record_errors(file):
    """Gives a file an error handler, and returns the list to which that adds each class."""
    library = ctypes.CDLL(os.environ.get("TEST_MPI_CONSTANTS", MPI.__file__))
    handle = file.handle if hasattr(file, "handle") else MPI._handleof(file)
    classes, handler = [], ctypes.c_void_p()

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.POINTER(ctypes.c_int))
    def record(_, code):
        classes.append(MPI.Get_error_class(code[0]))

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(record))
    library.MPI_File_create_errhandler(record, ctypes.byref(handler))
    library.MPI_File_set_errhandler(ctypes.c_void_p(handle), handler)
    return classes
