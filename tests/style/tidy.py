"""Runs clang-tidy on every C file, and prints what it finds in each as JSON."""
import json
import os
from concurrent.futures import ThreadPoolExecutor

from harness.programs import run
from harness.tree import BUILD, SOURCE, source_files


def system_includes(*packages):
    return ["-isystem" + include[2:]
            for include in run("pkg-config", "--cflags-only-I", *packages).stdout.split()]


# Programs that the tests compile themselves borrow a neighbour's flags, and need these too.
FLAGS = [*system_includes("ompi-c", "hdf5-openmpi"), f"-I{SOURCE}/client_lib/include",
         "-Wno-unknown-warning-option"]


def check(path):
    first = system_includes("mpich") if path.name == "large_counts.c" else []
    extra = [f"--extra-arg-before={flag}" for flag in first]
    extra += [f"--extra-arg={flag}" for flag in FLAGS]
    result = run("clang-tidy", "--quiet", "-p", BUILD, *extra, path, check=False, timeout=None)
    return str(path), result.stdout or result.stderr if result.returncode else ""


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        print(json.dumps(dict(pool.map(check, source_files("*.c")))))
