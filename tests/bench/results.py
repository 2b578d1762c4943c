"""The rows of the benchmark, with their samples, ratios and aims."""
import statistics
from dataclasses import asdict, dataclass, field
from typing import Any

from bench.systems import PEERS, TCP_SUFFIX


@dataclass(frozen=True)
class Aims:
    """For a row's ratio, and for its ratios over TCP and to bindfs."""

    floor: float | None = None
    goal: float | None = None
    tcp_goal: float | None = None
    bindfs_goal: float | None = None


@dataclass
class Row:
    """Weft's median is divided by the best among `against`."""

    name: str
    title: str
    unit: str
    aims: Aims = Aims()
    against: tuple[str, ...] = PEERS
    is_chosen: bool = True
    samples: dict[str, list[float]] = field(default_factory=dict)
    methods: dict[str, str] = field(default_factory=dict)

    def add(self, series: str, value: float) -> None:
        self.samples.setdefault(series, []).append(value)

    def median(self, series: str) -> float:
        return statistics.median(self.samples[series])

    def spread(self, series: str) -> float:
        """Half the range of the samples, as a share of their median."""
        return (max(self.samples[series]) - min(self.samples[series])) / 2 / self.median(series)

    def ratio_to(self, *rivals: str, weft: str = "weft") -> float | None:
        others = [self.median(series) for series in rivals if series in self.samples]
        return self.median(weft) / max(others) if others and weft in self.samples else None

    @property
    def ratio(self) -> float | None:
        return self.ratio_to(*self.against)

    @property
    def tcp_ratio(self) -> float | None:
        rivals = [name + TCP_SUFFIX if name + TCP_SUFFIX in self.samples else name
                  for name in self.against]
        return self.ratio_to(*rivals, weft="weft" + TCP_SUFFIX)

    @property
    def bindfs_ratio(self) -> float | None:
        return self.ratio_to("bindfs")

    @property
    def verdict(self) -> str | None:
        """A goal counts only if its ratio was measured."""
        aims = self.aims
        if self.ratio is None or aims.floor is None:
            return None
        if self.ratio < aims.floor:
            return "below"
        pairs = ((self.ratio, aims.goal), (self.tcp_ratio, aims.tcp_goal),
                 (self.bindfs_ratio, aims.bindfs_goal))
        return "floor" if any(ratio and goal and ratio < goal for ratio, goal in pairs) else "goal"

    def format_ratio(self, ratio: float | None) -> str:
        if ratio is None:
            return ""
        return f"{ratio:.1f}x" if self.against == PEERS else f"{ratio:.0%}"

    def as_json(self) -> dict[str, Any]:
        series = {name: {"median": round(self.median(name), 1),
                         "spread": round(self.spread(name), 3),
                         "samples": [round(sample, 1) for sample in samples],
                         "method": self.methods.get(name)}
                  for name, samples in self.samples.items()}
        return {"name": self.name, "title": self.title, "unit": self.unit, "series": series,
                "against": self.against, "ratio": self.ratio and round(self.ratio, 3),
                "tcp_ratio": self.tcp_ratio and round(self.tcp_ratio, 3),
                **asdict(self.aims), "verdict": self.verdict,
                "bindfs_ratio": self.bindfs_ratio and round(self.bindfs_ratio, 3)}


def format_table(header: list[str], lines: list[list[str]]) -> str:
    """Markdown, with its columns lined up for a terminal."""
    widths = [max(3, *map(len, column)) for column in zip(header, *lines)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    padded = ([cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]
              for cells in [header, rule, *lines])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)


def table_of(rows: list[Row]) -> str:
    series = list(dict.fromkeys(name for row in rows for name in row.samples))
    ratios = ["ratio", "over TCP", "floor", "goal", "TCP goal", "reaches", "to bindfs"]
    return format_table(["Row", *series, *ratios], [
        [f"{row.title}, {row.unit}",
         *(f"{row.median(name):,.0f} ±{row.spread(name):.0%}" if name in row.samples else ""
           for name in series),
         *map(row.format_ratio, (row.ratio, row.tcp_ratio, row.aims.floor, row.aims.goal,
                                 row.aims.tcp_goal)),
         "NEITHER" if row.verdict == "below" else row.verdict or "",
         f"{row.bindfs_ratio:.2f}x" if row.bindfs_ratio else ""]
        for row in rows])
