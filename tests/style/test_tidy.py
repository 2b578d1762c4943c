"""clang-tidy has nothing to say. It takes minutes, so it uses the time that others leave idle."""
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.programs import run
from harness.tree import BUILD, SOURCE, source_files

C_FOLDERS = sorted({path.relative_to(SOURCE).parts[0] for path in source_files("*.c")})
# The analyzer walks all over a large heap, which is faster in huge pages.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864"}


def system_includes(*packages):
    return ["-isystem" + include[2:]
            for include in run("pkg-config", "--cflags-only-I", *packages).stdout.split()]


# Programs that the tests compile themselves borrow a neighbour's flags, and need these too.
FLAGS = [*system_includes("ompi-c", "hdf5-openmpi"), f"-I{SOURCE}/client_lib/include",
         "-Wno-unknown-warning-option"]


def findings_in(path):
    first = system_includes("mpich") if path.name == "large_counts.c" else []
    extra = [f"--extra-arg-before={flag}" for flag in first]
    extra += [f"--extra-arg={flag}" for flag in FLAGS]
    result = run("chrt", "--idle", 0, "clang-tidy", "--quiet", "-p", BUILD, *extra, path,
                 check=False, env=HUGE_PAGES)
    return result.stdout or result.stderr if result.returncode else ""


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("folder", C_FOLDERS)
def test_clang_tidy_finds_nothing(folder):
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        findings = "".join(pool.map(findings_in, source_files("*.c", folder)))
    if findings:
        pytest.fail(findings, pytrace=False)
