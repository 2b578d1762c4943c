"""The workloads, and the size of each."""
import dataclasses
import os
import tempfile
import time
from pathlib import Path

from bench.everyday import PAUSE_SECONDS, Everyday
from bench.loads import (LOCAL_METHOD, TIMEOUT_SECONDS, STOCK_METHODS, WEFT_METHOD, LoadFailed,
                         Method, Pattern, library_load, posix_load, run_load, timed_command)
from bench.machine import prepare_to_write, warm_memory
from bench.results import Aims, Row
from bench.systems import PEERS, System
from bench.workload import Workload

MIB = 1 << 20
SOURCE_TREES = [Path("/usr/include/linux"), Path("/usr/include/c++")]

# For writing, and for reading.
RECORD_AIMS = Aims(2, 8, 4), Aims(2, 8, 4)
SHORT_RUN_AIMS = Aims(3, 15, 10), Aims(2, 15, 10)
ARRAY_AIMS = Aims(3, 8, 5), Aims(2, 8, 5)
BASELINE_AIMS = Aims(0.4, 0.65), Aims(0.4, 0.65)


class Stream(Workload):
    """The name is also that of posix_load's pair of loads."""

    def __init__(self, name: str, title: str, mib: int):
        self.name = name
        self.mib = mib
        self.rows = self.write_and_read_rows(title, Aims(2, 6, 4.5), Aims(2, 6, 4.5))

    def measure(self, system: System) -> None:
        prepare_to_write(2 * self.mib)
        written = posix_load(f"write-{self.name}", system.writer / "f", self.mib)
        system.forget("f")
        warm_memory(self.mib)
        read = posix_load(f"read-{self.name}", system.reader / "f", self.mib)
        for row, timing in zip(self.rows, (written, read)):
            row.add(system.name, timing.mib_a_second)


class Disk(Workload):
    name = "disk"

    def __init__(self, mib: int):
        self.mib = mib
        aims = Aims(0.8, 1, 1)
        self.rows = [Row(f"disk-{verb}", f"One stream: {title}", "MiB/s", aims, ("local",))
                     for verb, title in (("write", "write with fsync"),
                                         ("read", "read from cold disks"))]

    def measure(self, system: System) -> None:
        prepare_to_write(2 * self.mib)
        written = posix_load("write-stream-synced", system.writer / "f", self.mib)
        self.rows[0].add(system.name, written.mib_a_second)
        system.forget("f")
        system.forget_disks()
        warm_memory(2 * self.mib)
        read = posix_load("read-stream", system.reader / "f", self.mib)
        if system.disks:  # or else the servers' caches were warm
            self.rows[1].add(system.name, read.mib_a_second)


class RandomReads(Workload):
    name = "random"

    def __init__(self, mib: int):
        self.mib = mib
        self.rows = [Row("random-read", "Random 4 KiB reads", "reads/s", Aims(2, 5))]

    def measure(self, system: System) -> None:
        prepare_to_write(self.mib)
        posix_load("write-stream", system.writer / "f", self.mib)
        system.forget("f")
        timing = posix_load("read-randomly", system.reader / "f", 16 * self.mib)
        self.rows[0].add(system.name, timing.operations_a_second)


class EmptyFiles(Workload):
    name = "empty"

    def __init__(self, count: int):
        self.count = count
        self.rows = [Row(f"empty-{verb}", f"Empty files: {verb}", "files/s", Aims(1.5, 3))
                     for verb in ("create", "stat", "remove")]

    def measure(self, system: System) -> None:
        prepare_to_write(0)
        for row, load, folder in zip(self.rows, ("create", "stat", "remove"),
                                     (system.writer, system.reader, system.writer)):
            row.add(system.name, posix_load(load, folder, self.count).operations_a_second)


class SmallFiles(Workload):
    name = "small"

    def __init__(self, count: int):
        self.count = count
        self.rows = self.write_and_read_rows("3,901-byte files", Aims(3, 8), Aims(1, 8), "files/s")

    def measure(self, system: System) -> None:
        prepare_to_write(0)
        for row, load, folder in zip(self.rows, ("write-small", "read-small"),
                                     (system.writer, system.reader)):
            row.add(system.name, posix_load(load, folder, self.count).operations_a_second)


def source_entries() -> list[Path]:
    """Also reads the files, so that they are in the page cache."""
    entries = [path for tree in SOURCE_TREES for path in tree.rglob("*")]
    for path in filter(Path.is_file, entries):
        path.read_bytes()
    return entries


def compare_source_trees(copies: Path) -> None:
    for tree in SOURCE_TREES:
        run_load("diff", "-r", "--no-dereference", tree, copies / tree.name)


class SourceTree(Workload):
    name = "tree"

    def __init__(self) -> None:
        self.rows = [Row("tree-copy", "cp -a of a source tree", "entries/s", Aims(3, 6))]

    def measure(self, system: System) -> None:
        entries = source_entries()
        prepare_to_write(0)
        seconds = timed_command("cp", "-a", *SOURCE_TREES, system.writer)
        compare_source_trees(system.reader)
        self.rows[0].add(system.name, len(entries) / seconds)


class Staging(Workload):
    name = "staging"
    weft_only = True

    def __init__(self, mib: int):
        self.mib = mib
        self.rows = [Row(f"staging-{name}", f"weft cp of a {title}", unit, aims, ("cp -a",))
                     for name, title, unit, aims in (
                         ("tree", "source tree", "entries/s", Aims(1, 2)),
                         ("file", "large file", "MiB/s", Aims(1, 1.8, 1.3)))]

    def measure(self, system: System) -> None:
        entries = len(source_entries())
        with tempfile.NamedTemporaryFile() as large:
            posix_load("write-stream", Path(large.name), self.mib)
            for series, command in (("cp -a", ["cp", "-a"]), ("weft", ["weft", "cp", "--quiet"])):
                folder = system.below(series)
                prepare_to_write(0)
                seconds = timed_command(*command, *SOURCE_TREES, folder.writer)
                compare_source_trees(folder.reader)
                self.rows[0].add(system.series(series), entries / seconds)
                prepare_to_write(2 * self.mib)
                seconds = timed_command(*command, large.name, folder.writer / "f")
                posix_load("read-stream", folder.reader / "f", self.mib)
                self.rows[1].add(system.series(series), self.mib / seconds)


class MpiIo(Workload):
    """Weft gets independent calls and no hints. Peers get their best stock method."""

    def __init__(self, name: str, title: str, pattern: Pattern, mib: int,
                 aims: tuple[Aims, Aims] = ARRAY_AIMS, against: tuple[str, ...] = PEERS):
        self.name = name
        self.pattern = dataclasses.replace(pattern, warm_mib=3 * mib + 64)
        self.rows = self.write_and_read_rows(title, *aims, against=against)
        self.methods = {"weft": (WEFT_METHOD, WEFT_METHOD), "local": (LOCAL_METHOD, LOCAL_METHOD),
                        "weft-tcp": (WEFT_METHOD, WEFT_METHOD)}

    def measure(self, system: System) -> None:
        if system.name not in self.methods:
            self.methods[system.name] = self._choose_methods(system)
        writing, reading = self.methods[system.name]
        os.sync()
        written = self.pattern.run("write", system.writer / "f", writing)
        system.forget("f")
        read = self.pattern.run("read", system.reader / "f", reading)
        for row, timing, method in zip(self.rows, (written, read), (writing, reading)):
            row.add(system.name, timing.mib_a_second)
            row.methods[system.name] = str(method)

    def _choose_methods(self, system: System) -> tuple[Method, Method]:
        """The fastest writer whose file can be read back right, and that file's fastest reader."""
        for writing in self._race(system, "write"):
            if reading := self._race(system, "read", str(writing)):
                for path in system.writer.iterdir():
                    path.unlink()
                return writing, reading[0]
        raise LoadFailed("no MPI-IO method stores the right data")

    def _race(self, system: System, verb: str, name: str = "") -> list[Method]:
        """Ranks the methods that work. One is stopped once it is well behind the leader."""
        seconds = {}
        timeout: float = TIMEOUT_SECONDS
        for method in STOCK_METHODS:
            if verb == "read":
                system.forget(name)
            path = system.reader / name if verb == "read" else system.writer / str(method)
            start = time.monotonic()
            try:
                seconds[method] = self.pattern.run(verb, path, method, timeout).seconds
            except LoadFailed:
                continue
            timeout = min(timeout, 1.25 * (time.monotonic() - start))
        return sorted(seconds, key=seconds.__getitem__)


class Contiguous(MpiIo):
    weft_only = True

    def __init__(self, calls: int):
        super().__init__("contiguous", "MPI-IO, one rank, 64 MiB calls",
                         Pattern("records", 1, calls * 64 * MIB, 64 * MIB), calls * 64,
                         BASELINE_AIMS, against=("tcp",))
        self.mib = calls * 64

    def measure(self, system: System) -> None:
        timing = posix_load("tcp", Path(), 2 * self.mib)
        for row in self.rows:
            row.add("tcp", timing.mib_a_second)
        super().measure(system)


class Datatype(Workload):
    name = "datatype"
    weft_only = True

    def __init__(self, pairs_of_calls: int):
        self.calls = 2 * pairs_of_calls
        self.rows = self.write_and_read_rows("libweft, 64 B runs", *BASELINE_AIMS,
                                             against=("contiguous",))

    def measure(self, system: System) -> None:
        for series, run_bytes in (("contiguous", 0), ("weft", 64)):
            prepare_to_write(64 * (self.calls + 2))
            for row, verb in zip(self.rows, ("write", "read")):
                timing = library_load(system, series, verb, run_bytes, self.calls)
                row.add(system.series(series), timing.mib_a_second)
            (system.writer / series).unlink()


def all_workloads(size: float) -> list[Workload]:
    def scaled(amount: int, dimensions: int = 1) -> int:
        return max(1, round(amount * float(size ** (1 / dimensions))))

    def two_ranks(name: str, title: str, pattern: str, run_bytes: int, mib: int,
                  aims: tuple[Aims, Aims] = SHORT_RUN_AIMS) -> MpiIo:
        bytes_a_rank = scaled(mib * MIB // 2 // run_bytes) * run_bytes
        return MpiIo(name, f"MPI-IO, {title}", Pattern(pattern, 2, bytes_a_rank, run_bytes),
                     scaled(mib), aims)

    return [
        Stream("stream", "One stream", scaled(1024)),
        Stream("stream-rdwr", "One stream, O_RDWR", scaled(1024)),
        Disk(scaled(1024)),
        RandomReads(scaled(256)),
        EmptyFiles(scaled(2000)),
        SmallFiles(scaled(1000)),
        SourceTree(),
        Everyday(scaled(100), scaled(1500), scaled(3000), PAUSE_SECONDS * min(size, 1)),
        Staging(scaled(512)),
        two_ranks("records", "47,008-byte records", "records", 47008, 128, RECORD_AIMS),
        two_ranks("strided-8", "8 B runs", "interleaved", 8, 64),
        two_ranks("strided-64", "64 B runs", "interleaved", 64, 128),
        two_ranks("strided-1k", "1 KiB runs", "interleaved", 1024, 128),
        MpiIo("tiles", "MPI-IO, tiles", Pattern("tiles", 6, scaled(10)), scaled(140)),
        MpiIo("block", "MPI-IO, 3-D block", Pattern("block", 8, 2 * scaled(160, 3)), scaled(125)),
        MpiIo("flash", "MPI-IO, FLASH", Pattern("flash", 8, scaled(80)), scaled(240)),
        Contiguous(scaled(8)),
        Datatype(scaled(4)),
    ]
