"""The machine as the benchmark needs it: private namespaces, warm memory, and its description."""
import mmap
import os
import platform
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness.programs import run

# The peers refuse 127.0.0.1. This one is set aside for documentation, and exists only on our `lo`.
ADDRESS = "192.0.2.1"


def isolate() -> None:
    """Starts this program again in namespaces of its own, where nothing can outlive it."""
    inside = "BENCHMARK_IS_ISOLATED"
    if inside not in os.environ:
        os.environ[inside] = "1"
        # The shell stays as process 1, to reap the daemons that detach.
        os.execvp("unshare", ["unshare", "--net", "--mount", "--uts", "--pid", "--kill-child",
                              "--mount-proc", "sh", "-c", '"$@"; exit', "sh", sys.executable,
                              *sys.orig_argv[1:]])
    run("ip", "link", "set", "lo", "up")
    run("ip", "address", "add", f"{ADDRESS}/32", "dev", "lo")
    run("hostname", "localhost")
    os.environ["OMPI_MCA_oob_tcp_if_include"] = "lo"  # which it passes over, with two addresses


def warm_memory(mib: float) -> None:
    """On a virtual machine, memory that has lain free for a while is several times slower."""
    with mmap.mmap(-1, int(mib + 64) << 20, mmap.MAP_PRIVATE) as memory:
        memory.madvise(mmap.MADV_HUGEPAGE)
        memory[::mmap.PAGESIZE] = bytes(len(memory) // mmap.PAGESIZE)


def prepare_to_write(mib: float) -> None:
    """Lets the last load's writes finish, and touches the memory that the next will take."""
    os.sync()
    warm_memory(mib)


def processor_ticks() -> tuple[int, int]:
    """All so far, and those in which a virtual machine's host ran something else."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return sum(ticks), ticks[-1]


TICKS_AT_START = processor_ticks()


def describe() -> dict[str, Any]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    ticks, stolen = (now - then for now, then in zip(processor_ticks(), TICKS_AT_START))
    return {
        "processor": model[1] if model else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "memory_gib": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30),
        "stolen_share": round(stolen / max(ticks, 1), 3),
        "kernel": platform.release(),
        "disk": run("findmnt", "-fno", "FSTYPE", "--target", tempfile.gettempdir()).stdout.strip(),
    }
