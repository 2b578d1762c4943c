"""The benchmark still runs, and its report is right. No figure of its is judged."""
import json
from xml.etree import ElementTree

import pytest

from bench.loads import LoadFailed, posix_load
from bench.results import Row
from harness.tree import SOURCE


@pytest.mark.timeout(300)
def test_a_tiny_run_measures_every_row_and_draws_its_chart(sandbox):
    benchmark = ["/usr/bin/python3", "-m", "bench", "--size", "0.01", "--output", sandbox.path]
    env = {"PYTHONPATH": SOURCE / "tests", "TMPDIR": sandbox.path}

    table = sandbox.run(*benchmark, "--systems", "weft", "--repeats", "1", env=env).stdout

    rows = json.loads((sandbox.path / "benchmark.json").read_text())["rows"]
    chart = "".join(ElementTree.parse(sandbox.path / "benchmark.svg").getroot().itertext())
    assert len(rows) >= 27
    for row in rows:
        assert row["series"]["weft"]["median"] > 0
        assert row["title"] in table and row["title"] in chart
    assert sandbox.processes() == [] and list(sandbox.path.glob("weft-test-*")) == []


def test_a_tiny_run_compares_each_mpi_with_the_component(sandbox):
    table = sandbox.run("/usr/bin/python3", "-m", "bench.mpis", "--size", "0.01", "--repeats", "1",
                        "--workloads", "strided-64",
                        env={"PYTHONPATH": SOURCE / "tests", "TMPDIR": sandbox.path}).stdout

    header, _, *rows = [[cell.strip() for cell in line.split("|")[2:-1]]
                        for line in table.splitlines()]
    assert header == ["component", "openmpi", "mpich"] and len(rows) == 2
    assert all(cell.endswith("%)") for row in rows for cell in row[1:])


def test_a_ratio_is_of_medians_and_against_the_better_peer():
    row = Row("name", "title", "MiB/s", floor=2, goal=4,
              samples={"weft": [100, 300, 900], "moosefs": [50], "glusterfs": [90, 100, 999],
                       "local": [5000]})

    assert (row.ratio, row.verdict) == (3, "floor")
    row.add("moosefs", 350)
    assert (row.ratio, row.verdict) == (1.5, "below")


@pytest.mark.parametrize("load", ["read-stream", "read-randomly"])
def test_a_load_that_reads_wrong_data_gives_no_figure(tmp_path, load):
    posix_load("write-stream", tmp_path / "file", 1)
    with open(tmp_path / "file", "r+b") as file:
        file.seek(500_000)
        file.write(b"damage")

    with pytest.raises(LoadFailed, match="wrong data"):
        posix_load(load, tmp_path / "file", 256 if load == "read-randomly" else 1)
