"""Takes the systems through the workloads in turn, and reports the rows."""
import json
import os
import shutil
import sys
import time
from pathlib import Path

from bench import chart, machine
from bench.loads import LoadFailed
from bench.results import Row, table_of
from bench.systems import PEERS, System
from bench.workload import Workload


def measure(workload: Workload, systems: list[System], repeats: int) -> list[dict[str, str]]:
    """Returns the failures. A system that fails keeps no figure for the workload."""
    systems = [system for system in systems if system.store or not workload.weft_only]
    failures = {}
    for repeat in range(repeats):
        # Each system gets its turn at going first.
        for system in systems[repeat % len(systems):] + systems[:repeat % len(systems)]:
            if system.name in failures:
                continue
            folder = system.below(f"bench-{os.urandom(4).hex()}")
            try:
                workload.measure(folder)
            except LoadFailed as failure:
                failures[system.name] = str(failure)
                for row in workload.rows:
                    row.samples.pop(system.name, None)
            shutil.rmtree(folder.writer, ignore_errors=True)
    return [{"workload": workload.name, "system": name, "error": error}
            for name, error in failures.items()]


def chart_of(rows: list[Row], subtitle: str) -> str:
    """The local disk would dwarf the other bars, and is left out unless it is the row's rival."""
    groups = []
    for row in rows:
        bars = {series: row.median(series) for series in ("weft", *row.samples)
                if series in row.samples and (series != "local" or series in row.against)}
        note = row.format_ratio(row.ratio)
        if note and row.against != PEERS:
            note += f" of {row.against[0]}"
        if row.tcp_ratio:
            note += f"; TCP {row.format_ratio(row.tcp_ratio)}"
        groups.append(chart.Group(f"{row.title}, {row.unit}", note, bars))
    return chart.draw("Weft and its peers, four servers each: longer is better", subtitle, groups)


def compare(workloads: list[Workload], systems: list[System], repeats: int, size: float,
            output: Path) -> bool:
    """Returns whether every load ran and gave the right data."""
    failures = []
    for workload in workloads:
        start = time.monotonic()
        failures += measure(workload, systems, repeats)
        print(f"{workload.name}: {time.monotonic() - start:.0f} s", file=sys.stderr)

    rows = [row for workload in workloads for row in workload.rows if row.is_chosen and row.samples]
    host = machine.describe()
    report = {"format": 1, "machine": host, "repeats": repeats, "size": size,
              "versions": {system.name: system.version for system in systems if system.version},
              "rows": [row.as_json() for row in rows], "failures": failures}
    (output / "benchmark.json").write_text(json.dumps(report, indent=1) + "\n")
    (output / "benchmark.svg").write_text(chart_of(
        rows, f"Medians of {repeats} on one machine with {host['cores']} cores. Peers talk "
              "loopback TCP, and Weft by default through shared memory. "
              "A ratio is against the better peer."))

    print(table_of(rows))
    print(f"The host took {host['stolen_share']:.0%} of the processors' time.", file=sys.stderr)
    for failure in failures:
        print("FAILED: {workload} on {system}: {error}".format(**failure))
    return not failures
