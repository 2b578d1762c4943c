"""A real store with its daemons and mounts, driven by the installed commands."""
import contextlib
import itertools
import json
import os
import signal
from types import SimpleNamespace

import psutil

from harness.programs import MPIRUN
from harness.sandbox import Sandbox
from harness.waiting import wait_until

OVER_TCP = {"WEFT_TRANSPORT": "tcp"}  # for a Cluster's env
LEASE_GRANTED_SECONDS = 0.11  # after a change, when daemons no longer expect another


def home_target(path):
    """The target that holds a file's or a directory's inode."""
    return os.lstat(path).st_ino >> 48


def targets_of(path):
    """A file's targets, in the order of its strips."""
    return [int(word) for word in os.getxattr(path, "user.weft.targets").split(b",")]


def names_in(directory):
    return sorted(os.listdir(directory))


def peak_resident_bytes(process):
    with open(f"/proc/{process.pid}/status") as status:
        [line] = [line for line in status if line.startswith("VmHWM:")]
    return int(line.split()[1]) * 1024


@contextlib.contextmanager
def _stopped(process):
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: process.status() == psutil.STATUS_STOPPED, f"{process.name()} to stop")
    try:
        yield process
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGCONT)


class Counts:
    """How far the daemons' counters rose: counts["bytes_read"] is the sum over the targets."""

    def __init__(self):
        self.before = self.after = None

    def each(self, name):
        return [new[name] - old[name] for old, new in zip(self.before, self.after)]

    def __getitem__(self, name):
        return sum(self.each(name))

    @property
    def requests(self):
        """Of every kind, from clients and between daemons."""
        return sum(self[name] for name in self.after[0] if name.endswith("_requests"))


class Cluster(Sandbox):
    """Nothing runs until up(). `options` go to `weft up`, and `env` to every program."""

    def __init__(self, targets=4, options=(), env=None):
        super().__init__()
        self.env.update(env or {})
        self.targets = targets
        self.options = ["-n", targets, *options]
        self.store = self.path / "store"
        self.mount = self.path / "mount"
        self._numbers = itertools.count()

    # Starting and stopping

    def make(self, **settings):
        """Only makes the store, with other values for some keys of its settings file."""
        self.run("mkfs.weft", self.store, *self.options)
        [file] = self.store.glob("*.conf")
        lines = [line for line in file.read_text().splitlines()
                 if line.split("=")[0].strip() not in settings]
        lines += [f"{key} = {value}" for key, value in settings.items()]
        file.write_text("\n".join(lines) + "\n")
        return self

    def up(self):
        options = [] if self.store.exists() else self.options
        self.run("weft", "up", self.store, self.mount, *options)
        return self

    def down(self):
        self.run("weft", "down", self.store)

    def add_mount(self, options=None):
        """Mounts the store once more, with options such as "cache=0", and returns where."""
        point = self.path / f"mount-{next(self._numbers)}"
        point.mkdir()
        self.run("mount.weft", self.store, point, *(["-o", options] if options else []))
        return point

    def unmount(self, point):
        self.run("fusermount3", "-u", point)

    # Looking

    def status(self):
        """The `servers` of `weft status --json`, whether or not all are up."""
        result = self.run("weft", "status", self.store, "--json", check=False)
        assert result.stdout, result.stderr
        return json.loads(result.stdout)["servers"]

    def is_healthy(self):
        return self.mount in self.mounts() and all(
            server["state"] == "up" for server in self.status())

    @contextlib.contextmanager
    def counting(self):
        """Yields Counts, to be read after the block. No daemon may restart within it."""
        counts = Counts()
        counts.before = [server["counters"] for server in self.status()]
        yield counts
        counts.after = [server["counters"] for server in self.status()]

    def daemon(self, target):
        return psutil.Process(self.status()[target]["pid"])

    def mount_process(self, point=None):
        [process] = [process for process in self.processes() if process.name() == "mount.weft"
                     and str(point or self.mount) in process.cmdline()]
        return process

    def object_files(self, path):
        """Maps each target that has an object of the file at path to that object's file."""
        pattern = f"objects/*/{os.stat(path).st_ino:016x}"
        return {server["target"]: file for server in self.status()
                for file in (self.path / server["path"]).glob(pattern)}

    def fsck(self, *flags, **options):
        """Runs fsck.weft, with -n unless flags say otherwise. Options are run()'s.

        Returns its JSON report as attributes, such as `problems`, with `status` and `stderr`.
        """
        mode = [] if {"-n", "-p", "-y"} & set(flags) else ["-n"]
        result = self.run("fsck.weft", "--json", *mode, *flags, self.store, check=False, **options)
        assert result.returncode in (0, 1, 4, 5), f"{result.returncode}: {result.stderr}"
        return SimpleNamespace(**json.loads(result.stdout), status=result.returncode,
                               stderr=result.stderr)

    def logs(self):
        files = sorted(self.store.glob("log*/*"))
        return "".join(f"{file.name}: {line}\n" for file in files
                       for line in file.read_text(errors="replace").splitlines())

    # Names

    def new_directory(self, parent=None):
        directory = (parent or self.mount) / f"directory-{next(self._numbers)}"
        directory.mkdir()
        return directory

    def directories_on_different_targets(self, count=2, parent=None):
        found = {}
        for _ in range(16 * self.targets):
            directory = self.new_directory(parent)
            if found.setdefault(home_target(directory), directory) != directory:
                directory.rmdir()
            if len(found) == count:
                return list(found.values())
        raise AssertionError(f"new directories only ever land on targets {sorted(found)}")

    def inside(self, path):
        """The name by which the library knows a path on the first mount."""
        return "/" + str(path.relative_to(self.mount))

    def seen_from(self, point, path):
        """A path on the first mount, as it is on the mount at point."""
        return point / path.relative_to(self.mount)

    # Faults

    def wait_until_up(self):
        wait_until(lambda: all(server["state"] == "up" for server in self.status()),
                   "every daemon to be up")

    def kill_daemon(self, target, wait=True):
        """Kills a daemon, which its rank then restarts."""
        daemon = self.daemon(target)
        daemon.kill()
        if wait:
            wait_until(lambda: not daemon.is_running(), "the daemon to die")
            self.wait_until_up()

    def kill_rank(self, target):
        """Kills a daemon and its rank, so that the target stays down until up()."""
        daemon = self.daemon(target)
        for process in (daemon.parent(), daemon):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        wait_until(lambda: not self._owns(daemon), "the daemon to die")

    def daemon_stopped(self, target):
        return _stopped(self.daemon(target))

    def mount_stopped(self, point):
        """A process that has a file open there can neither end nor run a program meanwhile."""
        return _stopped(self.mount_process(point))

    @contextlib.contextmanager
    def crashing_at(self, point):
        """Kills the first daemon to reach a crash point within the block, and awaits its return.

        Yields an object with `happened`, set after the block, and `reached()`, to wait on within.
        """
        trigger = self.store / "crash" / point
        trigger.parent.mkdir(exist_ok=True)
        trigger.touch()
        crash = SimpleNamespace(happened=False, reached=lambda: not trigger.exists())
        try:
            yield crash
        finally:
            crash.happened = crash.reached()
            trigger.unlink(missing_ok=True)
        self.wait_until_up()

    @contextlib.contextmanager
    def pausing_at(self, point):
        """Holds up the requests that reach a pause point within the block.

        Yields a function that waits until one has.
        """
        trigger = self.store / "pause" / point
        trigger.parent.mkdir(exist_ok=True)
        trigger.with_suffix(".new").write_text("not reached")
        trigger.with_suffix(".new").rename(trigger)
        try:
            yield lambda: wait_until(lambda: not trigger.read_text(), f"a request to reach {point}")
        finally:
            trigger.unlink()

    # MPI

    def mpirun(self, ranks, *command, driver=True, **options):
        """Runs an MPI job, with Weft's driver unless told otherwise. Options are run()'s."""
        wrapper = ["weft", "run"] if driver else []
        return self.run(*wrapper, *MPIRUN, "-n", ranks, *command, **options)
