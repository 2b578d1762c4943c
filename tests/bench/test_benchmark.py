"""The benchmark still runs, and its report is right. No figure of its is judged."""
import hashlib
import json
from xml.etree import ElementTree

import pytest

from bench.everyday import GIT, GIT_ENVIRONMENT, check_commit, check_matches, check_tree
from bench.loads import LoadFailed, posix_load
from bench.results import Aims, Row
from bench.source_tree import NEEDLE, TOP, generate
from bench.systems import weft_system
from harness.tree import SOURCE


def tiny_run(sandbox, *options):
    """Returns the table and the JSON's rows."""
    table = sandbox.run("/usr/bin/python3", "-m", "bench", "--size", "0.01", "--repeats", "1",
                        "--output", sandbox.path, *options,
                        env={"PYTHONPATH": SOURCE / "tests", "TMPDIR": sandbox.path}).stdout
    return table, json.loads((sandbox.path / "benchmark.json").read_text())["rows"]


@pytest.mark.timeout(300)
def test_a_tiny_run_measures_every_row_and_draws_its_chart(sandbox):
    table, rows = tiny_run(sandbox, "--systems", "weft")

    chart = "".join(ElementTree.parse(sandbox.path / "benchmark.svg").getroot().itertext())
    assert len(rows) >= 38
    for row in rows:
        assert row["series"]["weft"]["median"] > 0
        assert row["title"] in table and row["title"] in chart
    assert sandbox.processes() == [] and list(sandbox.path.glob("weft-test-*")) == []


def test_chosen_rows_come_alone_with_their_ratios_to_bindfs_and_the_disk(sandbox):
    table, rows = tiny_run(sandbox, "--systems", "weft,bindfs,local",
                           "--rows", "disk-read,everyday-remove")

    assert [row["name"] for row in rows] == ["disk-read", "everyday-remove"]
    assert rows[0]["against"] == ["local"] and rows[0]["ratio"] > 0
    for row, line in zip(rows, table.splitlines()[2:], strict=True):
        assert list(row["series"]) == ["weft", "bindfs", "local"]
        assert float(line.split()[-2].rstrip("x")) == pytest.approx(row["bindfs_ratio"], abs=0.01)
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
    row = Row("name", "title", "MiB/s", Aims(floor=2, goal=4),
              samples={"weft": [100, 300, 900], "moosefs": [50], "glusterfs": [90, 100, 999],
                       "bindfs": [600], "local": [5000]})

    assert (row.ratio, row.verdict, row.bindfs_ratio) == (3, "floor", 0.5)
    row.add("moosefs", 350)
    assert (row.ratio, row.verdict) == (1.5, "below")


@pytest.mark.parametrize("others, verdict", [
    ({}, "goal"), ({"weft-tcp": [300], "bindfs": [400]}, "goal"),
    ({"weft-tcp": [299]}, "floor"), ({"bindfs": [401]}, "floor")])
def test_a_row_reaches_its_goal_only_if_each_measured_ratio_does(others, verdict):
    row = Row("name", "title", "MiB/s", Aims(floor=2, goal=4, tcp_goal=3, bindfs_goal=1),
              samples={"weft": [400], "moosefs": [100], **others})

    assert row.verdict == verdict


@pytest.mark.parametrize("load", ["read-stream", "read-stream-rdwr", "read-randomly"])
def test_a_load_that_reads_wrong_data_gives_no_figure(tmp_path, load):
    posix_load("write-stream", tmp_path / "file", 1)
    with open(tmp_path / "file", "r+b") as file:
        file.seek(500_000)
        file.write(b"damage")

    with pytest.raises(LoadFailed, match="wrong data"):
        posix_load(load, tmp_path / "file", 256 if load == "read-randomly" else 1)


@pytest.mark.parametrize("lines", [9, 11])
def test_a_log_of_the_wrong_length_gives_no_figure(tmp_path, lines):
    posix_load("append-log", tmp_path / "log", lines)

    with pytest.raises(LoadFailed, match="wrong data"):
        posix_load("read-log", tmp_path / "log", 10)


def test_a_changed_file_fails_each_check_of_everyday_work(sandbox):
    tree = generate(3, 10)
    tree.write_archive(sandbox.path / "tree.tar")
    folder = sandbox.path / "unpacked"
    folder.mkdir()
    sandbox.run("tar", "-xf", "tree.tar", "-C", folder)
    with open(folder / min(tree.files), "a") as file:
        file.write(NEEDLE)
    for words in (["init"], ["add", "."], ["commit", "-m", "Import"]):
        sandbox.run(*GIT, "--git-dir", sandbox.path / "git", *words, cwd=folder / TOP,
                    env={**GIT_ENVIRONMENT, "GIT_WORK_TREE": folder / TOP})
    matches = sandbox.run("grep", "-rc", NEEDLE, TOP, cwd=folder).stdout

    for check, found in ((check_tree, folder), (check_matches, matches),
                         (check_commit, sandbox.path / "git")):
        with pytest.raises(LoadFailed, match="wrong data"):
            check(tree, found)


def test_the_generated_tree_is_shaped_like_sources_and_always_the_same(tmp_path):
    tree = generate(100, 1500)
    tree.write_archive(tmp_path / "tree.tar")

    digest = hashlib.sha256((tmp_path / "tree.tar").read_bytes()).hexdigest()
    sizes = sorted(map(len, tree.files.values()))
    assert (len(set(tree.directories)), len(sizes)) == (100, 1500)
    assert sizes[0] < 200 and sizes[1300] < 20 << 10 and sizes[-1] > 100 << 10
    assert digest.startswith("18bca268689335ff")


def test_a_cold_read_finds_none_of_the_daemons_data_in_memory(own_cluster):
    system = weft_system(own_cluster)
    posix_load("write-stream", system.writer / "f", 8)
    objects = own_cluster.object_files(system.writer / "f").values()

    system.forget_disks()

    assert set(own_cluster.run("fincore", "-no", "PAGES", *objects).stdout.split()) == {"0"}
