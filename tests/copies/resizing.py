"""What the tests of `weft add` and `weft drain` share."""
import contextlib
import os

from harness.copies import LAUNCHER, STRIPS
from harness.data import noise
from harness.waiting import wait_until

MIB = 1 << 20


def start_on(site, indexes, targets, *options):
    """The other hosts only mount it."""
    site[0].run("weft", "up", site.store, site.mount, "--data", site.disk, "-n", targets, "--hosts",
                site.names(*indexes), "--interface", "data0", *STRIPS, *LAUNCHER, *options)
    for host in site:
        if not host.weft_mounts():
            host.shell(f"mkdir {site.mount}; mount.weft {site.store} {site.mount}")
    return site


def weft(site, verb, *words, **options):
    return site.command("weft", verb, site.store, *words, **options)


def hosts_in_use(site):
    return {copy.host for copy in site.copies()}


def new_file(site, name, mib=1):
    path = site[-1].sees(site.mount) / name
    path.write_bytes(noise(mib * MIB))
    return path


def fill_disk(site, host, mib_left):
    """Returns the file that takes the rest."""
    room = os.statvfs(host.sees(site.disk))
    host.run("fallocate", "-l", room.f_bavail * room.f_frsize - mib_left * MIB,
             site.disk / "filler")
    return host.sees(site.disk) / "filler"


def hosts_with_folders(site):
    return {host.name for host in site if any(host.sees(site.disk).glob("weft-*"))}


def assert_needs_no_repair(site):
    def attempt():
        result = site.command("fsck.weft", "-n", "--scrub", site.store, check=False)
        return result.returncode == 0

    wait_until(attempt, "a check that finds nothing")


@contextlib.contextmanager
def copying_held_up(site):
    """Yields a function that waits until a target is half copied."""
    trigger = site.store / "pause/copy-part-shipped"
    trigger.parent.mkdir(exist_ok=True)
    trigger.write_text("not reached")
    yield lambda: wait_until(lambda: not trigger.read_text(), "the copying to begin")
    trigger.unlink()
