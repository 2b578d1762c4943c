"""`tests/bench/run paths`: requests and rates of the MPI-IO driver's four strided paths."""
import argparse
import contextlib
import json
import statistics
from dataclasses import dataclass, field

from bench import machine
from bench.options import positive
from harness.cluster import Cluster
from harness.programs import compile_program

HINTS = {
    "POSIX, sieved": "romio_pvfs2_posix_{}=enable",
    "Classic list": "romio_pvfs2_dtype_{}=disable",
    "List": "romio_pvfs2_listio_{}=enable",
    "Datatype": "romio_pvfs2_dtype_{}=automatic",
}
VERBS = ("write", "read")
COUNTERS = ("contiguous_requests", "list_requests", "datatype_requests")


@dataclass(frozen=True)
class Shape:
    title: str
    pattern: str
    ranks: int
    size: int
    calls: int  # by each rank
    file_mib: float


@dataclass
class Cell:
    requests: float = 0
    rates: list[float] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.requests:,.0f} | {statistics.median(self.rates):,.0f}"


def shapes(scale: float) -> list[Shape]:
    frames, blocks = max(1, round(20 * scale)), max(1, round(80 * scale))
    edge = max(8, round(600 * scale ** (1 / 3)))
    return [Shape("Tiles", "tiles", 6, frames, frames, 11 * frames),
            Shape("3-D block", "block", 8, edge, 1, 4 * edge**3 / 2**20),
            Shape("FLASH", "flash", 8, blocks, 1, 0.75 * blocks)]


def sample(cluster: Cluster, shape: Shape, verb: str, hint: str, cell: Cell) -> None:
    program = compile_program("tests/mpiio/patterns.c", compiler="mpicc")
    machine.prepare_to_write(shape.file_mib * 3)
    with cluster.counting() as counts:
        output = cluster.mpirun(shape.ranks, program, shape.pattern, verb, cluster.mount / "file",
                                f"size={shape.size}", f"hint:{hint.format(verb)}").stdout
    result = json.loads(output)
    cell.requests = sum(counts[name] for name in COUNTERS) / shape.ranks / shape.calls
    cell.rates.append(result["bytes"] / result["seconds"] / 2**20)


def measure(cluster: Cluster, shape: Shape, repeats: int) -> None:
    cells = {(verb, path): Cell() for verb in VERBS for path in HINTS}
    for _ in range(repeats):
        for path, hint in HINTS.items():
            for verb in VERBS:
                sample(cluster, shape, verb, hint, cells[verb, path])
            (cluster.mount / "file").unlink()
    for verb in VERBS:
        print(f"| {shape.title}, {verb} |", *(f"{cells[verb, path]} |" for path in HINTS),
              flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="tests/bench/run paths", description="Prints, for each strided path, the requests "
        "that one rank's call sends to four targets, and the median MiB/s of all ranks.")
    parser.add_argument("--repeats", type=positive(int), default=3,
                        help="samples of each figure (default: 3)")
    parser.add_argument("--size", type=positive(float), default=1,
                        help="multiplies the bytes of the patterns (default: 1)")
    arguments = parser.parse_args()

    print("| Pattern |", *(f"{path}: requests | MiB/s |" for path in HINTS))
    print("|---|" + "--:|--:|" * len(HINTS))
    with contextlib.closing(Cluster()) as cluster:
        cluster.up()
        for shape in shapes(arguments.size):
            measure(cluster, shape, arguments.repeats)


main()
