"""What every workload is. Each call of measure() takes one sample for each of its rows."""
from abc import ABC, abstractmethod

from bench.results import Aims, Row
from bench.systems import PEERS, System


class Workload(ABC):
    name: str
    rows: list[Row]
    weft_only = False

    @abstractmethod
    def measure(self, system: System) -> None:
        """The system's folder is empty, and is removed afterwards."""

    def write_and_read_rows(self, title: str, write_aims: Aims, read_aims: Aims,
                            unit: str = "MiB/s", against: tuple[str, ...] = PEERS) -> list[Row]:
        return [Row(f"{self.name}-{verb}", f"{title}: {verb}", unit, aims, against)
                for verb, aims in (("write", write_aims), ("read", read_aims))]
