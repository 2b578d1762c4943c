"""Stores with copies, on one host or on several, and what can befall them."""
import contextlib
import filecmp
import json
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import psutil

from harness import ext4
from harness.cluster import Cluster
from harness.hosts import INTERFACE, Hosts
from harness.waiting import wait_until

STRIPS = ["--stripe-size", "16K"]
LAUNCHER = ["--launcher", "ssh"]  # which starts soonest
DISK_BYTES = 2 << 30
NOBODYS_ADDRESS = "02:00:00:00:00:00"
HEALTH_SECONDS_MAX = 100  # a copy that has failed often is tried again only after a minute


class _Copied:
    """What both kinds of store offer. `command` is a run() for a place that reaches the daemons."""

    def report(self):
        result = self.command("weft", "status", self.store, "--json", check=False)
        assert result.stdout, result.stderr
        return json.loads(result.stdout)

    def await_health(self, health):
        """Returns the report."""
        return wait_until(lambda: (report := self.report())["health"] == health and report,
                          f"the store to be {health}", HEALTH_SECONDS_MAX)

    def copies(self, **wanted):
        """Those of `weft status --json` that have these values. Each also has its `target`."""
        found = [{**copy, "target": server["target"]}
                 for server in self.report()["servers"] for copy in server["copies"]]
        return [SimpleNamespace(**copy) for copy in found if wanted.items() <= copy.items()]

    def scrub(self):
        """The report of fsck.weft, once background work has let the store stand still."""
        def attempt():
            result = self.command("fsck.weft", "--json", "-n", "--scrub", self.store, check=False)
            assert result.returncode in (0, 4), result.stderr
            report = json.loads(result.stdout)
            assert report["copies"]["mended_in_secondaries"] == 0, report
            return not report["changed"] and report

        return wait_until(attempt, "a check of a store that stands still")

    def assert_copies_are_equal(self):
        """By a scrub, and by the objects' files, of which a few may be about to be deleted."""
        report = self.scrub()
        assert report["problems"] == [] and report["copies"]["uncompared_targets"] == [], report
        assert report["copies"]["mended_in_primaries"] == 0, report
        primaries = {copy.target: copy for copy in self.copies(role="primary")}
        for copy in self.copies(role="secondary", state="current"):
            folders = self.folder(copy), self.folder(primaries[copy.target])
            with contextlib.suppress(AssertionError):
                wait_until(lambda: not _differences(*folders), "the same objects")
            differences = _differences(*folders)
            assert not differences, f"{copy.path} on {copy.host}, and its primary: {differences}"


def _differences(one, other):
    """The sizes, in each folder, of the objects' files that are not the same."""
    names = {path.relative_to(folder) for folder in (one, other)
             for path in folder.glob("objects/*/*")}
    filecmp.clear_cache()
    _, unequal, lacking = filecmp.cmpfiles(one, other, names, shallow=False)
    return {name.name: [_size(folder / name) for folder in (one, other)]
            for name in unequal + lacking}


def _size(path):
    with contextlib.suppress(FileNotFoundError):
        return path.stat().st_size


class CopiedCluster(_Copied, Cluster):
    """All the copies are on this host."""

    def __init__(self, targets=1, copies=2, options=(), env=None):
        super().__init__(targets, ["--copies", copies, *STRIPS, *options], env)
        self.command = self.run

    def up(self):
        self.run("weft", "up", self.store, self.mount, *self.options, *LAUNCHER)
        self.await_health("ok")
        return self

    def folder(self, copy):
        return Path(copy.path)

    def copy(self, role, target=0):
        [found] = self.copies(role=role, target=target, state="current")
        return found

    @contextlib.contextmanager
    def stopped(self, *copies):
        """Yields their daemons."""
        daemons = [psutil.Process(copy.pid) for copy in copies]
        for daemon in daemons:
            daemon.suspend()
        wait_until(lambda: all(daemon.status() == psutil.STATUS_STOPPED for daemon in daemons),
                   "the daemons to stop")
        try:
            yield daemons
        finally:
            for daemon in daemons:
                with contextlib.suppress(psutil.NoSuchProcess):
                    daemon.resume()

    @contextlib.contextmanager
    def killed(self, copy):
        """No daemon is restarted within the block."""
        daemon = psutil.Process(copy.pid)
        rank = daemon.parent()
        rank.suspend()
        wait_until(lambda: rank.status() == psutil.STATUS_STOPPED, "the rank to stop")
        daemon.kill()
        wait_until(lambda: daemon.status() == psutil.STATUS_ZOMBIE, "the daemon to die")
        try:
            yield
        finally:
            rank.resume()

    def empty(self, copy):
        with self.killed(copy):
            shutil.rmtree(copy.path)


class CopiedHosts(_Copied, Hosts):
    """Each host keeps its copies on a disk of its own, at `disk`, and has the store mounted."""

    def __init__(self, count):
        super().__init__(count, manner="ssh")
        self.disk = self.data / "disk"
        self.absent = set()  # the hosts that have a fault
        for host in self:
            (host.disk / "disk").mkdir()
            self._replace_disk(host)

    def up(self, targets, copies=2, rebuild_after=30):
        self[0].run("weft", "up", self.store, self.mount, "--data", self.disk, "--hosts",
                    self.names(), "-n", targets, "--copies", copies, "--rebuild-after",
                    rebuild_after, *STRIPS, *LAUNCHER)
        self.await_health("ok")
        return self

    def present(self):
        return [host for host in self if host not in self.absent]

    def command(self, *command, **options):
        return self.present()[0].run(*command, **options)

    def host_of(self, copy):
        [host] = [host for host in self if host.name == copy.host]
        return host

    def folder(self, copy):
        return self.host_of(copy).sees(copy.path)

    logs = Cluster.logs

    # Disks

    def _image(self, host):
        return self.path / f"{host.name}.img"

    def _mount_disk(self, host):
        host.run("mount", "-o", "loop", self._image(host), self.disk)

    def _unmount_disk(self, host):
        wait_until(lambda: host.run("umount", self.disk, check=False).returncode == 0,
                   "the disk to idle")

    def _replace_disk(self, host):
        self._image(host).unlink(missing_ok=True)
        ext4.make_image(self._image(host), DISK_BYTES)
        self._mount_disk(host)

    # Faults. Each lasts for a `with` block.

    @contextlib.contextmanager
    def _away(self, host):
        self.absent.add(host)
        yield
        self.absent.remove(host)

    def _set_port(self, host, setting):
        self._switch.shell(f"ip link set port{self._hosts.index(host) + 1} {setting}")

    @contextlib.contextmanager
    def cut_off(self, host):
        """It sees nothing wrong with its own link, and still reaches the store's directory."""
        with self._away(host):
            self._set_port(host, "nomaster")
            yield
            self._set_port(host, "master switch")

    @contextlib.contextmanager
    def muted(self, host):
        """What it sends is lost, and what the others send arrives."""
        with self._away(host):
            host.shell("".join(f"ip neighbour replace 10.77.0.{number + 1} dev {INTERFACE} "
                               f"lladdr {NOBODYS_ADDRESS}\n"
                               for number, other in enumerate(self) if other is not host))
            yield
            host.shell(f"ip neighbour flush dev {INTERFACE} nud permanent")

    @contextlib.contextmanager
    def hung(self, host):
        with self._away(host):
            host.pause()
            yield
            host.resume()

    @contextlib.contextmanager
    def daemons_killed(self, host):
        """They are restarted at once."""
        for process in host.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                if any(word.startswith("--copy=") for word in process.cmdline()):
                    process.send_signal(signal.SIGKILL)
        yield

    @contextlib.contextmanager
    def dead(self, host):
        """Its kernel lives on, and refuses connections."""
        with self._away(host):
            host.die()
            yield
        self.boot(host)

    @contextlib.contextmanager
    def powerless(self, host):
        with self._away(host):
            self.cut_power(host)
            yield
        self.boot(host)

    @contextlib.contextmanager
    def emptied(self, host):
        with self.powerless(host):
            self._unmount_disk(host)
            self._replace_disk(host)
            yield

    @contextlib.contextmanager
    def disk_failed(self, host):
        """All else on it goes on. It is booted afterwards."""
        with self._away(host):
            ext4.shut_down(host.sees(self.disk))
            yield
            self.cut_power(host)
        self.boot(host)

    def cut_power(self, *hosts):
        """They fall silent, and lose all that is not on their disks."""
        for host in hosts:
            host.pause()
        for host in hosts:
            self._set_port(host, "nomaster")
            ext4.shut_down(host.sees(self.disk))
            host.die()
            self._unmount_disk(host)
            self._mount_disk(host)

    def boot(self, *hosts):
        """Starts the store again on hosts that have died."""
        for host in hosts:
            self._set_port(host, "master switch")
            self.revive(host)
        hosts[0].run("weft", "up", self.store, self.mount, *LAUNCHER, "--hosts",
                     ",".join(host.name for host in hosts))
