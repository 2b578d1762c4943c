"""Programs that ask much of a file system."""
import os
import random
import sqlite3

import pytest

from calls import MIB, at_once
from harness.tree import SOURCE


@pytest.fixture
def tree(cluster, tmp_path):
    """A local tree with one of everything."""
    root = tmp_path / "tree"
    cluster.run("cp", "-a", SOURCE / "server", root)
    (root / "large").write_bytes(random.Random(1).randbytes(3 * MIB))
    os.link(root / "large", root / "objects/large")
    os.setxattr(root / "large", "user.note", b"\0binary")
    os.chown(root / "large", 12, 34)
    (root / "large").chmod(0o4750)
    (root / "link").symlink_to("nowhere")
    os.mkfifo(root / "fifo")
    with (root / "sparse").open("wb") as file:
        file.seek(9 * MIB)
        file.write(b"end")
    return root


def differences(cluster, one, other):
    return cluster.run("rsync", "-aHX", "--checksum", "--delete", "--modify-window=-1",
                       "--dry-run", "--itemize-changes", f"{one}/", other).stdout


def test_rsync_copies_and_updates_a_tree_exactly(cluster, tree, directory, uncached):
    cluster.run("rsync", "-aHX", f"{tree}/", directory)
    (tree / "daemon.c").write_text("changed")
    (tree / "daemon.h").unlink()
    cluster.run("rsync", "-aHX", "--delete", "--modify-window=-1", f"{tree}/", directory)

    assert differences(cluster, tree, uncached) == ""


def test_tar_unpacks_and_packs_a_tree_exactly(cluster, tree, directory, elsewhere, tmp_path):
    again = cluster.new_directory(tmp_path)
    tar = ["tar", "--xattrs", "--sparse", "--format=posix", "-f"]
    cluster.run(*tar, tmp_path / "first.tar", "-c", "-C", tmp_path, "tree")
    cluster.run(*tar, tmp_path / "first.tar", "-x", "-C", directory)
    cluster.run(*tar, directory / "second.tar", "-c", "-C", directory, "tree")
    cluster.run(*tar, elsewhere / "second.tar", "-x", "-C", again)

    assert differences(cluster, tree, again / "tree") == ""
    assert (directory / "tree/sparse").stat().st_blocks == 8


def test_git_commits_from_two_mounts_and_collects_its_garbage(cluster, directory, uncached):
    def git(view, *words):
        return cluster.run("git", "-c", "user.name=test", "-c", "user.email=test@example.org",
                           *words, cwd=view).stdout

    git(directory, "init")
    for view, folder in [(directory, "server"), (uncached, "layout")]:
        cluster.run("cp", "-r", SOURCE / folder, view)
        git(view, "add", folder)
        git(view, "commit", "-m", folder)
    git(directory, "gc", "--aggressive", "--prune=now")

    for view in (directory, uncached):
        assert git(view, "fsck", "--full", "--strict") == git(view, "status", "--porcelain") == ""
        assert git(view, "log", "--format=%s").split() == ["layout", "server"]


def commit_rows(cluster, views, journal, rows):
    cluster.run("sqlite3", views[0] / "db", f"pragma journal_mode={journal}; create table t(x)")
    script = ".timeout 100000\n" + "insert into t values (randomblob(300));\n" * rows
    at_once(lambda view: cluster.run("sqlite3", "-bail", view / "db", input=script), views)

    database = sqlite3.connect(views[1] / "db")
    try:
        assert database.execute("select count(*) from t").fetchall() == [(2 * rows,)]
        assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
    finally:
        database.close()


@pytest.mark.timeout(400)
def test_sqlite_takes_500_commits_from_each_of_two_mounts(cluster, directory):
    views = [directory, cluster.seen_from(cluster.add_mount(), directory)]
    commit_rows(cluster, views, "delete", 500)


def test_sqlite_with_a_write_ahead_log_serves_two_processes_on_one_mount(cluster, directory):
    commit_rows(cluster, [directory, directory], "wal", 100)


@pytest.mark.timeout(400)
def test_meson_builds_weft_on_the_mount(cluster, directory):
    parts = ["client_lib", "common", "docs", "fuse", "layout", "man", "server", "tests", "tools"]
    cluster.run("cp", "-a", *SOURCE.glob("meson*"), *(SOURCE / part for part in parts), directory)

    cluster.run("meson", "setup", "--buildtype=plain", "build", cwd=directory)
    ninja = ["ninja", "-C", "build", "tools/weft", "client_lib/libweft.so.1.0.0"]
    cluster.run(*ninja, cwd=directory)

    assert "no work to do" in cluster.run(*ninja, cwd=directory).stdout
    assert cluster.run(directory / "build/tools/weft", "status", cluster.store).returncode == 0
