"""`tests/bench/run mpis`: the MPI-IO rows under each MPI, beside Open MPI 4.1's component."""
import argparse
import contextlib
import json
import os
from pathlib import Path

from bench import machine
from bench.loads import Timing
from bench.options import add_list, positive
from bench.results import Row, format_table
from bench.workloads import MpiIo, all_workloads
from harness.cluster import Cluster
from harness.mpi import COMPONENT, MPICH, OPEN_MPI, Mpi, at_prefix


def sample(cluster: Cluster, workload: MpiIo, mpi: Mpi) -> None:
    program = mpi.compile("tests/mpiio/patterns.c")
    path = cluster.mount / "file"
    os.sync()
    for row, verb in zip(workload.rows, ("write", "read")):
        job = mpi.run(cluster, workload.pattern.ranks, program,
                      *workload.pattern.arguments(verb, path, collective=False))
        row.add(mpi.name, Timing(**json.loads(job.stdout)).mib_a_second)
    path.unlink()


def cell(row: Row, mpi: Mpi) -> str:
    rate = f"{row.median(mpi.name):,.0f} ±{row.spread(mpi.name):.0%}"
    share = row.median(mpi.name) / row.median(COMPONENT.name)
    return rate if mpi is COMPONENT else f"{rate} ({share:.0%})"


def strided_workloads(size: float) -> list[MpiIo]:
    return [workload for workload in all_workloads(size)
            if isinstance(workload, MpiIo) and workload.pattern.name != "records"]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="tests/bench/run mpis", description="Prints the median MiB/s of the strided loads "
        "under each of Debian's MPIs, and their share of the rate under Open MPI's component.")
    add_list(parser, "--workloads", [workload.name for workload in strided_workloads(1)])
    parser.add_argument("--mpi", type=Path, action="append", default=[], metavar="PREFIX",
                        help="also measure the MPI that is installed there")
    parser.add_argument("--repeats", type=positive(int), default=3,
                        help="samples of each figure (default: 3)")
    parser.add_argument("--size", type=positive(float), default=1,
                        help="multiplies the bytes of the workloads (default: 1)")
    arguments = parser.parse_args()
    machine.isolate()
    mpis = [COMPONENT, OPEN_MPI, MPICH, *(at_prefix(path.resolve()) for path in arguments.mpi)]
    workloads = [workload for workload in strided_workloads(arguments.size)
                 if workload.name in arguments.workloads]

    with contextlib.closing(Cluster()) as cluster:
        cluster.up()
        for workload in workloads:
            for repeat in range(arguments.repeats):
                # Each MPI gets its turn at going first.
                for mpi in mpis[repeat % len(mpis):] + mpis[:repeat % len(mpis)]:
                    sample(cluster, workload, mpi)
    print(format_table(["Row, MiB/s", *map(str, mpis)],
                       [[row.title, *(cell(row, mpi) for mpi in mpis)]
                        for workload in workloads for row in workload.rows]))


main()
