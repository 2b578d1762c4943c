"""Everyday work: a tree is unpacked, searched, committed and removed, and a log is appended to."""
import functools
import hashlib
import os
import time
from pathlib import Path

from bench.loads import LoadFailed, posix_load, run_load, timed_command, timed_output
from bench.machine import prepare_to_write
from bench.results import Aims, Row
from bench.source_tree import NEEDLE, TOP, Tree, generate
from bench.systems import System
from bench.workload import Workload
from harness.sandbox import Sandbox

# Longer than any of the systems caches names and attributes by default.
PAUSE_SECONDS = 1.1

# Neither the user's settings nor a repository that the benchmark is run from may count.
GIT_ENVIRONMENT: dict[str, str | None] = {
    **dict.fromkeys(name for name in os.environ if name.startswith("GIT_")),
    "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
GIT = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org",
       "-c", "maintenance.auto=false", "-c", f"core.excludesFile={os.devnull}"]


def check_tree(tree: Tree, folder: Path) -> None:
    try:
        if not tree.is_in(folder):
            raise LoadFailed("wrong data in the unpacked tree")
    except OSError as error:
        raise LoadFailed(str(error)) from None


def check_matches(tree: Tree, output: str) -> None:
    expected = [f"{path}:{content.count(NEEDLE.encode())}" for path, content in tree.files.items()]
    if sorted(output.splitlines()) != sorted(expected):
        raise LoadFailed("wrong data in the counts of matches")


def check_commit(tree: Tree, repository: Path) -> None:
    def blob_name(content: bytes) -> str:
        return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()

    run_load(*GIT, "-C", repository, "fsck", env=GIT_ENVIRONMENT)
    listing = run_load(*GIT, "-C", repository, "ls-tree", "-r", "HEAD", env=GIT_ENVIRONMENT)
    if set(listing.splitlines()) != {f"100644 blob {blob_name(content)}\t{path.relative_to(TOP)}"
                                     for path, content in tree.files.items()}:
        raise LoadFailed("wrong data in the commit")


class Everyday(Workload):
    """The rows share one tree, as making it is slow. A step runs only if a chosen row needs it."""

    name = "everyday"

    def __init__(self, directories: int, files: int, appends: int, pause_seconds: float):
        self.shape = directories, files
        self.appends = appends
        self.pause_seconds = pause_seconds
        aims = Aims(1, 2, bindfs_goal=1)
        self.rows = [Row(f"everyday-{name}", title, unit, aims) for name, title, unit in (
            ("unpack", "tar -x of a source tree", "entries/s"),
            ("search", "grep -r of a cold tree", "files/s"),
            ("git", "git add and commit", "files/s"),
            ("remove", "rm -rf of a tree and its .git", "entries/s"),
            ("append", "Appends of 80 bytes", "appends/s"))]

    @functools.cached_property
    def tree(self) -> Tree:
        return generate(*self.shape)

    @functools.cached_property
    def archive(self) -> Path:
        path: Path = Sandbox().path / "tree.tar"
        self.tree.write_archive(path)
        return path

    def measure(self, system: System) -> None:
        unpack, search, git, remove, append = self.rows
        if any(row.is_chosen for row in (unpack, search, git, remove)):
            unpack.add(system.name, self._unpack(system))
            if search.is_chosen:
                search.add(system.name, self._search(system))
            check_tree(self.tree, system.reader)  # not sooner, or the search would not be cold
        if git.is_chosen or remove.is_chosen:
            git.add(system.name, self._commit(system))
        if remove.is_chosen:
            remove.add(system.name, self._remove(system))
        if append.is_chosen:
            append.add(system.name, self._append(system))

    def _settle(self) -> None:
        """So that a step neither gains from what was cached before it, nor has to recall that."""
        time.sleep(self.pause_seconds)
        prepare_to_write(0)

    def _unpack(self, system: System) -> float:
        self.archive.read_bytes()  # into the page cache
        prepare_to_write(0)
        return self.tree.entries / timed_command("tar", "-xf", self.archive, "-C", system.writer)

    def _search(self, system: System) -> float:
        if system.reader == system.writer:
            for path in self.tree.files:
                system.forget(str(path))
        self._settle()
        seconds, output = timed_output("grep", "-rc", NEEDLE, TOP, cwd=system.reader)
        check_matches(self.tree, output)
        return len(self.tree.files) / seconds

    def _commit(self, system: System) -> float:
        git = [*GIT, "-C", system.writer / TOP]
        run_load(*git, "init", "--template=", env=GIT_ENVIRONMENT)
        self._settle()
        seconds = (timed_command(*git, "add", ".", env=GIT_ENVIRONMENT)
                   + timed_command(*git, "commit", "-qm", "Import", env=GIT_ENVIRONMENT))
        check_commit(self.tree, system.reader / TOP)
        return len(self.tree.files) / seconds

    def _remove(self, system: System) -> float:
        entries = self.tree.entries + run_load("find", system.writer / TOP / ".git").count("\n")
        self._settle()
        seconds = timed_command("rm", "-rf", system.writer / TOP)
        if os.listdir(system.reader):
            raise LoadFailed("the removed tree is still there")
        return entries / seconds

    def _append(self, system: System) -> float:
        self._settle()
        timing = posix_load("append-log", system.writer / "log", self.appends)
        posix_load("read-log", system.reader / "log", self.appends)
        return timing.operations_a_second
