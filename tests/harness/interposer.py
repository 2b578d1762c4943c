"""Steers interposer.c, in the programs that are started with `env`."""
import contextlib

from harness.programs import compile_program
from harness.waiting import wait_until


class Interposer:
    def __init__(self, folder):
        library = compile_program("tests/harness/interposer.c", "-shared", "-fPIC", "-ldl")
        self.env = {"LD_PRELOAD": library, "INTERPOSER_FOLDER": folder}
        self._folder = folder

    def count(self, what):
        """Of a mount's finished "releases", of "huge-buffers" asked for, of calls of "syncfs", or
        of "failed-pieces", "failed-looks", "failed-fallocates" or "failed-addresses"."""
        file = self._folder / what
        return file.stat().st_size if file.exists() else 0

    @contextlib.contextmanager
    def failing(self, what, places=("/objects/",)):
        """The allocation of "pieces", "looks" for a store's settings, just those looks that go
        through "descriptors", or the "syncs" of objects in a daemon without io_uring.

        As on NFS: the "fallocates" of objects, or lookups of "addresses" until their folder has
        been opened. As on Linux 5.10: the later "ring-features". As in libfuse 3.18.2: the answer
        to "statx".

        "disks" makes syncs and uncached reads hang. That, "syncs" and "fallocates" concern the
        files whose paths have one of the places in them.
        """
        (self._folder / "places").write_text("\n".join(places))
        (self._folder / "places").rename(self._folder / f"fail-{what}")
        yield
        (self._folder / f"fail-{what}").unlink()

    @contextlib.contextmanager
    def holding_reply(self, request, begin):
        """Calls begin() and yields its result, once a mount has a daemon's reply for an "open" or
        a "getattr". The mount's thread acts on the reply only after the block."""
        (self._folder / f"hold-{request}").touch()
        begun = begin()
        wait_until((self._folder / "holding").exists, "the mount to get the reply")
        try:
            yield begun
        finally:
            (self._folder / "holding").unlink()
