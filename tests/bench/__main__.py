"""The benchmark's command line."""
import argparse
import sys
from pathlib import Path

from bench import machine
from bench.compare import compare
from bench.systems import STARTERS, System
from bench.workloads import all_workloads
from harness.sandbox import Sandbox
from harness.tree import BUILD


def add_list(parser: argparse.ArgumentParser, flag: str, names: list[str]) -> None:
    def chosen(text: str) -> list[str]:
        for name in text.split(","):
            if name not in names:
                raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(names)}")
        return [name for name in names if name in text.split(",")]

    parser.add_argument(flag, type=chosen, default=names, metavar="A,B",
                        help=f"some of: {', '.join(names)} (default: all)")


def mounted_system(text: str) -> System:
    name, _, paths = text.partition("=")
    folders = [Path(path).resolve() for path in paths.split(":")]
    if name in STARTERS or not paths or not all(folder.is_dir() for folder in folders):
        raise argparse.ArgumentTypeError(f"{text!r} is not a new name, '=' and a directory")
    return System(name, folders[0], folders[-1])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/bench/run", description="Measures Weft beside its peers and the local disk. "
        "The servers keep their data under $TMPDIR.")
    add_list(parser, "--workloads", [workload.name for workload in all_workloads(1)])
    add_list(parser, "--systems", list(STARTERS))
    parser.add_argument("--directory", type=mounted_system, action="append", default=[],
                        metavar="NAME=DIR[:DIR]",
                        help="also measure a mounted directory, reading through a second mount")
    parser.add_argument("--repeats", type=int, default=3, help="samples of each row (default: 3)")
    parser.add_argument("--size", type=float, default=1,
                        help="multiplies the bytes and files of the workloads (default: 1)")
    parser.add_argument("--output", type=Path, default=BUILD, metavar="DIR",
                        help="where the JSON and the chart go (default: the build folder)")
    arguments = parser.parse_args()
    if arguments.repeats < 1 or arguments.size <= 0:
        parser.error("--repeats and --size must be positive")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    machine.isolate()
    arguments.output.mkdir(parents=True, exist_ok=True)
    workloads = [workload for workload in all_workloads(arguments.size)
                 if workload.name in arguments.workloads
                 and ("weft" in arguments.systems or not workload.weft_only)]
    try:
        systems = [STARTERS[name]() for name in arguments.systems] + arguments.directory
        passed = compare(workloads, systems, arguments.repeats, arguments.size, arguments.output)
    finally:
        for sandbox in list(Sandbox.living):
            sandbox.close()
    print(f"The JSON and the chart are in {arguments.output}", file=sys.stderr)
    return 0 if passed else 1


sys.exit(main())
