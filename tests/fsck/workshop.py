"""A running store that is mounted only now and then, and ways to damage it."""
import contextlib
import errno
import os

from harness.cluster import Cluster
from harness.tree import BUILD
from harness.waiting import wait_until

BLOCK = 4096
STRIP = 16 * BLOCK
TARGETS = 3
TAMPER = BUILD / "tests/tamper"


def number(path):
    return os.lstat(path).st_ino


def ranges_of(finding):
    return [(part["start"], part["end"]) for part in finding["ranges"]]


def flip(file, offset):
    with open(file, "r+b") as stream:
        os.pwrite(stream.fileno(), bytes([os.pread(stream.fileno(), 1, offset)[0] ^ 1]), offset)


def failing_ranges(path, content):
    """Reads block by block. Returns the ranges that give EIO; the rest must equal content."""
    ranges = []
    with open(path, "rb", buffering=0) as stream:
        assert os.fstat(stream.fileno()).st_size == len(content)
        os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_RANDOM)
        for start in range(0, len(content), BLOCK):
            end = min(start + BLOCK, len(content))
            try:
                assert os.pread(stream.fileno(), BLOCK, start) == content[start:end], start
            except OSError as error:
                assert error.errno == errno.EIO
                joins = ranges and ranges[-1][1] == start
                ranges.append((ranges.pop()[0] if joins else start, end))
    return ranges


class Workshop(Cluster):
    def __init__(self, **options):
        super().__init__(TARGETS, ["--stripe-size", STRIP], **options)

    def up(self):
        self.run("weft", "up", self.store, *([] if self.store.exists() else self.options))
        return self

    @contextlib.contextmanager
    def mounted(self):
        point = self.add_mount("cache=0")
        process = self.mount_process(point)
        try:
            yield point
        finally:
            self.unmount(point)
            wait_until(lambda: not self._owns(process), "the mount to end")

    def tamper(self, *words):
        self.run(TAMPER, self.store, *words)

    def folder(self, target):
        return self.store / "targets" / str(target)

    def object_file(self, target, inode):
        return self.folder(target) / f"objects/{inode >> 16:012x}/{inode:016x}"

    def write(self, path, content):
        """Makes a durable file, and returns its inode number."""
        with open(path, "wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        return number(path)

    def wait_for_reaper(self):
        wait_until(lambda: not any(server["orphans"] for server in self.status()), "the reaper")

    def assert_clean(self, *flags):
        report = self.fsck(*flags)
        assert (report.problems, report.status) == ([], 0)
        return report

    def detect_and_repair(self, *flags):
        """Returns the problems that -n finds, after seeing -y repair them for good."""
        found = self.fsck("-n", *flags)
        assert found.status == 4 and not any(problem["repaired"] for problem in found.problems)
        assert self.fsck("-n", *flags).problems == found.problems
        repair = self.fsck("-y", *flags)
        assert repair.status == 1, repair.problems
        assert all({**problem, "repaired": True} in repair.problems for problem in found.problems)
        self.assert_clean("--scrub")
        return found.problems
