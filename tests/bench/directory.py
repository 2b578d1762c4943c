"""`tests/bench/run directory`: what each call costs in one directory, at two sizes."""
import argparse
import contextlib
import json
import os
import sys
import time
from pathlib import Path

from bench.loads import LoadFailed, run_load
from bench.machine import describe, isolate
from bench.options import positive
from bench.results import format_table
from harness.cluster import Cluster, home_target, peak_resident_bytes
from harness.programs import compile_program
from harness.tree import BUILD

GROWTH_MAX = 2
DAEMON_MIB_MAX = 256
DAEMON_MEMORY = "daemon's peak memory, MiB"


def seconds_for(load: str, directory: Path, files: int) -> float:
    if load != "list":
        program = compile_program("tests/bench/posix_load.c")
        output = run_load(program, load, directory, files, timeout=7200)
        return float(json.loads(output)["seconds"])
    start = time.monotonic()
    listed = sum(1 for _ in os.scandir(directory))
    if listed != files:
        raise LoadFailed(f"{listed} of {files} files were listed")
    return time.monotonic() - start


def measure(files: int) -> dict[str, float]:
    """On a new store. Each load has a new mount, so that no size gains from a cache."""
    figures = {}
    mount_bytes = 0
    with contextlib.closing(Cluster()) as cluster:
        directory = cluster.up().new_directory()
        for load in ("create", "stat", "list", "remove"):
            print(f"{load}: {files:,} files", file=sys.stderr)
            point = cluster.add_mount()
            seconds = seconds_for(load, cluster.seen_from(point, directory), files)
            figures[f"{load}, microseconds a file"] = seconds / files * 1e6
            mount_bytes = max(mount_bytes, peak_resident_bytes(cluster.mount_process(point)))
            cluster.unmount(point)
        figures[DAEMON_MEMORY] = peak_resident_bytes(cluster.daemon(home_target(directory))) / 2**20
        figures["mount's peak memory, MiB"] = mount_bytes / 2**20
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="tests/bench/run directory", description="Measures one directory at a tenth of its "
        f"full size and at all of it. Fails if a time grows {GROWTH_MAX}-fold, or if the daemon "
        f"needs more than {DAEMON_MIB_MAX} MiB.")
    parser.add_argument("--files", type=positive(int), default=1_000_000,
                        help="the full size (default: 1000000)")
    parser.add_argument("--output", type=Path, default=BUILD, metavar="DIR",
                        help="where directory.json goes (default: the build folder)")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    isolate()

    sizes = [max(options.files // 10, 1), options.files]
    small, large = map(measure, sizes)
    growths = {title: large[title] / small[title] for title in small}

    report = {"format": 1, "machine": describe(), "files": sizes,
              "figures": {title: [small[title], large[title]] for title in small}}
    (options.output / "directory.json").write_text(json.dumps(report, indent=1) + "\n")
    print(format_table(["What", *(f"{files:,} files" for files in sizes), "growth"], [
        [title, f"{small[title]:,.1f}", f"{large[title]:,.1f}", f"{growths[title]:.2f}"]
        for title in small]))
    growth = max(growths[title] for title in small if "seconds" in title)
    return 0 if growth < GROWTH_MAX and large[DAEMON_MEMORY] <= DAEMON_MIB_MAX else 1


sys.exit(main())
