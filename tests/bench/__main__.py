"""The benchmark's command line."""
import argparse
import sys
from pathlib import Path

from bench import machine
from bench.compare import compare
from bench.options import add_list, parse_with_common_options, positive
from bench.systems import STARTERS, System
from bench.workload import Workload
from bench.workloads import all_workloads
from harness.sandbox import Sandbox


def mounted_system(text: str) -> System:
    name, _, paths = text.partition("=")
    folders = [Path(path).resolve() for path in paths.split(":")]
    if name in STARTERS or not paths or not all(folder.is_dir() for folder in folders):
        raise argparse.ArgumentTypeError(f"{text!r} is not a new name, '=' and a directory")
    return System(name, folders[0], folders[-1])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/bench/run", description="Measures Weft beside its peers, bindfs and the "
        "local disk. The servers keep their data under $TMPDIR.",
        epilog="Four more commands measure Weft alone: `tests/bench/run scale`, `paths`, `mpis` "
        "and `directory`. Each has --help.")
    add_list(parser, "--workloads", [workload.name for workload in all_workloads(1)])
    add_list(parser, "--rows", [row.name for workload in all_workloads(1) for row in workload.rows])
    add_list(parser, "--systems", list(STARTERS))
    parser.add_argument("--directory", type=mounted_system, action="append", default=[],
                        metavar="NAME=DIR[:DIR]",
                        help="also measure a mounted directory, reading through a second mount")
    parser.add_argument("--size", type=positive(float), default=1,
                        help="multiplies the bytes and files of the workloads (default: 1)")
    return parse_with_common_options(parser)


def chosen_workloads(arguments: argparse.Namespace) -> list[Workload]:
    workloads = [workload for workload in all_workloads(arguments.size)
                 if workload.name in arguments.workloads
                 and ("weft" in arguments.systems or not workload.weft_only)]
    for workload in workloads:
        for row in workload.rows:
            row.is_chosen = row.name in arguments.rows
    return [workload for workload in workloads if any(row.is_chosen for row in workload.rows)]


def main() -> int:
    arguments = parse_arguments()
    machine.isolate()
    workloads = chosen_workloads(arguments)
    try:
        systems = [STARTERS[name]() for name in arguments.systems] + arguments.directory
        passed = compare(workloads, systems, arguments.repeats, arguments.size, arguments.output)
    finally:
        for sandbox in list(Sandbox.living):
            sandbox.close()
    print(f"The JSON and the chart are in {arguments.output}", file=sys.stderr)
    return 0 if passed else 1


sys.exit(main())
