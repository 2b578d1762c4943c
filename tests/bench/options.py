"""The options that the benchmark's commands share."""
import argparse
from collections.abc import Callable
from pathlib import Path

from harness.tree import BUILD


def positive(kind: type[float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not kind(text) > 0:
            raise ValueError(text)
        return kind(text)

    return positive_number


def add_list(parser: argparse.ArgumentParser, flag: str, names: list[str]) -> None:
    def chosen(text: str) -> list[str]:
        for name in text.split(","):
            if name not in names:
                raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(names)}")
        return [name for name in names if name in text.split(",")]

    parser.add_argument(flag, type=chosen, default=names, metavar="A,B",
                        help=f"some of: {', '.join(names)} (default: all)")


def parse_with_common_options(parser: argparse.ArgumentParser) -> argparse.Namespace:
    parser.add_argument("--repeats", type=positive(int), default=3,
                        help="samples of each figure (default: 3)")
    parser.add_argument("--output", type=Path, default=BUILD, metavar="DIR",
                        help="where the JSON and the chart go (default: the build folder)")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    return arguments
