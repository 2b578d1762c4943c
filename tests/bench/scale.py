"""`tests/bench/run scale`: how Weft alone scales with links, daemons, sizes and load."""
import argparse
import contextlib
import functools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from bench import chart, replicas
from bench.links import LINK_MBIT, copy_rates, create_rate, gains_from_adding, rates_behind_links
from bench.loads import WEFT_METHOD, LoadFailed, Pattern, posix_load
from bench.machine import describe, isolate, prepare_to_write
from bench.options import add_list, parse_with_common_options
from bench.results import format_table
from harness.cluster import Cluster, peak_resident_bytes
from harness.programs import compile_program

MIB = 1 << 20
DAEMON_MIB_MAX = 256
STREAM_MIB = 2048


@dataclass(frozen=True)
class Finding:
    title: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def holds(self) -> bool:
        return (self.at_least or 0) <= self.value <= (self.at_most or self.value)

    @property
    def cells(self) -> list[str]:
        bound = (f"at least {self.at_least:g}" if self.at_least
                 else f"at most {self.at_most:g}" if self.at_most else "")
        return [self.title, f"{self.value:,.2f}", bound, bound and ("yes" if self.holds else "NO")]


def links(options: argparse.Namespace) -> Iterator[Finding]:
    rates = {targets: rates_behind_links(targets, options.repeats) for targets in (1, 4, 8)}
    groups = []
    for load, alone in rates[1].items():
        yield Finding(f"{load}, one target, MiB/s", alone)
        yield Finding(f"{load}, gain from 4 targets", rates[4][load] / alone, at_least=3.4)
        yield Finding(f"{load}, gain from 8 targets", rates[8][load] / alone, at_least=6)
        groups.append(chart.Group(f"{load}, MiB/s", f"{rates[8][load] / alone:.1f}x", {
            f"{targets} target{'s' * (targets > 1)}": rates[targets][load] for targets in rates}))
    (options.output / "scale.svg").write_text(chart.draw(
        "One client gains from each target's link", f"Medians of {options.repeats}. Each target is "
        f"in a network namespace of its own, behind a link of {LINK_MBIT} Mbit/s.", groups))


def copies(options: argparse.Namespace) -> Iterator[Finding]:
    rates = copy_rates(4, options.repeats)
    for way in ("in", "out"):
        yield Finding(f"weft cp {way}, one host, MiB/s", rates[way, False])
        yield Finding(f"weft cp {way}, gain from 4 hosts", rates[way, True] / rates[way, False],
                      at_least=3.5)


def cost_of_a_second_copy(rates: Callable[[int, int], dict[str, float]],
                          options: argparse.Namespace) -> Iterator[Finding]:
    one, two = (rates(copies, options.repeats) for copies in (1, 2))
    for load, rate in one.items():
        floor = 90 if load.endswith("read") else 60 if load.startswith("Small") else 45
        yield Finding(f"{load}, one copy, MiB/s or files/s", rate)
        yield Finding(f"{load}, two copies, % of that", 100 * two[load] / rate, at_least=floor)


def rebuilding(options: argparse.Namespace) -> Iterator[Finding]:
    stall_seconds, during, after = replicas.lose_a_host()
    yield Finding("Seconds for which a lost host stalls a write", stall_seconds, at_most=10)
    yield Finding("A stream once its copies are rebuilt, MiB/s", after)
    yield Finding("A stream while they are, % of that", 100 * during / after, at_least=50)


def adding(options: argparse.Namespace) -> Iterator[Finding]:
    for load, gain in gains_from_adding(options.repeats).items():
        yield Finding(f"{load}, gain from adding two hosts to two", gain, at_least=1.7)


def creates(options: argparse.Namespace) -> Iterator[Finding]:
    alone = create_rate(1, options.repeats)
    yield Finding("Creates in one directory, one target, files/s", alone)
    yield Finding("Creates in one directory, gain from 4 targets",
                  create_rate(4, options.repeats) / alone, at_least=3)


def requests_for_a_small_file(cluster: Cluster) -> float:
    """To create, write and close it on one mount, and stat it on another."""
    directory = cluster.new_directory()
    elsewhere = cluster.seen_from(cluster.add_mount(), directory)
    with cluster.counting() as counts:
        posix_load("write-small", directory, 1000)
        posix_load("stat", elsewhere, 1000)
    return float(counts.requests) / 1000


def many_daemons(options: argparse.Namespace) -> Iterator[Finding]:
    with contextlib.closing(Cluster(4)) as cluster:
        on_four = requests_for_a_small_file(cluster.up())
    yield Finding("Requests for a small file on 4 targets", on_four)

    with contextlib.closing(Cluster(64)) as cluster:
        start = time.monotonic()
        cluster.up()
        yield Finding("Seconds to make and start 64 targets", time.monotonic() - start, at_most=15)
        yield Finding("Requests for a small file on 64 targets", requests_for_a_small_file(cluster),
                      at_most=round(on_four + 0.1, 1))
        for verb in ("write", "read"):
            timing = Pattern("block", 32, 600).run(verb, cluster.mount / "cube", WEFT_METHOD)
            yield Finding(f"3-D block of 600^3, 32 ranks, 64 targets: {verb}, MiB/s",
                          timing.mib_a_second)


def seconds_for_bytes(directory: Path, elsewhere: Path, mib: int) -> float:
    prepare_to_write(mib)
    return (posix_load("write-stream", directory / "f", mib).seconds
            + posix_load("read-stream", elsewhere / "f", mib).seconds)


def seconds_for_regions(directory: Path, elsewhere: Path, millions: int) -> float:
    prepare_to_write(16 * millions)
    pattern = Pattern("interleaved", 2, 4 * MIB * millions, 8)
    return (pattern.run("write", directory / "f", WEFT_METHOD).seconds
            + pattern.run("read", elsewhere / "f", WEFT_METHOD).seconds)


def seconds_for_files(directory: Path, elsewhere: Path, files: int) -> float:
    prepare_to_write(0)
    return sum(posix_load(load, folder, files).seconds for load, folder in (
        ("create", directory), ("stat", elsewhere), ("remove", directory)))


def growth(options: argparse.Namespace) -> Iterator[Finding]:
    with contextlib.closing(Cluster()) as cluster:
        second = cluster.up().add_mount()

        def sample(load: Callable[[Path, Path, int], float], amount: int) -> float:
            directory = cluster.new_directory()
            seconds = load(directory, cluster.seen_from(second, directory), amount)
            cluster.run("rm", "-r", directory)
            return seconds

        # The kernel may still have the names of 5,000 files when they are removed; of 20,000, not.
        for what, load, amount, unit in (("bytes", seconds_for_bytes, 256, " MiB"),
                                         ("regions", seconds_for_regions, 8, " million"),
                                         ("files", seconds_for_files, 5000, ""),
                                         ("files", seconds_for_files, 20000, "")):
            small, large = zip(*((sample(load, amount), sample(load, 10 * amount))
                                 for _ in range(options.repeats)))
            yield Finding(f"Time for ten times the {what} ({amount:,}{unit} at first), times",
                          statistics.median(large) / statistics.median(small), at_most=12)
        peak = max(peak_resident_bytes(cluster.daemon(target)) for target in range(cluster.targets))
        yield Finding("Peak resident memory of a daemon, MiB", peak / MIB, at_most=DAEMON_MIB_MAX)


def latency(options: argparse.Namespace) -> Iterator[Finding]:
    program = compile_program("tests/bench/posix_load.c")
    with contextlib.closing(Cluster()) as cluster:
        uncached = cluster.up().add_mount("cache=0")
        paths = [cluster.seen_from(uncached, directory)
                 for directory in cluster.directories_on_different_targets(cluster.targets)]
        for verb in ("write", "read"):
            milliseconds: list[float] = []
            for _ in range(options.repeats):
                prepare_to_write(STREAM_MIB)
                stream = cluster.start(program, f"{verb}-stream", cluster.mount / "f", STREAM_MIB,
                                       stdout=subprocess.DEVNULL)
                while stream.poll() is None:
                    start = time.perf_counter()
                    os.stat(paths[len(milliseconds) % len(paths)])
                    milliseconds.append(1000 * (time.perf_counter() - start))
                    time.sleep(0.001)
                if stream.returncode != 0:
                    raise LoadFailed("the stream failed")
            yield Finding(f"99th percentile of stat while another client {verb}s, ms",
                          statistics.quantiles(milliseconds, n=100)[-1], at_most=10)


MEASUREMENTS: dict[str, Callable[[argparse.Namespace], Iterator[Finding]]] = {
    "links": links, "copies": copies,
    "two-copies": functools.partial(cost_of_a_second_copy, replicas.rates),
    "two-copies-strided": functools.partial(cost_of_a_second_copy, replicas.strided_rates),
    "rebuilding": rebuilding, "adding": adding, "creates": creates, "daemons": many_daemons,
    "growth": growth, "latency": latency}


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/bench/run scale",
                                     description="Measures how Weft scales.")
    add_list(parser, "--measurements", list(MEASUREMENTS))
    options = parse_with_common_options(parser)
    isolate()
    findings, failures = [], []
    for name in options.measurements:
        try:
            for finding in MEASUREMENTS[name](options):
                findings.append(finding)
        except LoadFailed as failure:
            failures.append({"measurement": name, "error": str(failure)})
    report = {"format": 1, "machine": describe(), "repeats": options.repeats,
              "findings": [{**asdict(finding), "holds": finding.holds} for finding in findings],
              "failures": failures}
    (options.output / "scale.json").write_text(json.dumps(report, indent=1) + "\n")
    print(format_table(["What", "figure", "bound", "holds"], [item.cells for item in findings]))
    for entry in failures:
        print("FAILED: {measurement}: {error}".format(**entry))
    return 1 if failures else 0


sys.exit(main())
