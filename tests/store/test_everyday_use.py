"""Ordinary tools on a mount, and what is left of their work after a restart."""
import hashlib
import random
import time

import psutil
import pytest

from harness.cluster import names_in, peak_resident_bytes
from harness.waiting import wait_until

MIB = 1 << 20
TREE = "/usr/include"


@pytest.mark.timeout(400)
def test_a_real_tree_survives_cp_tar_git_and_a_restart(own_cluster):
    run, mount = own_cluster.run, own_cluster.mount
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    run("git", "init", "--quiet", "origin")
    run("cp", "-a", f"{TREE}/linux", "origin")
    run(*git, "-C", "origin", "add", ".")
    run(*git, "-C", "origin", "commit", "--quiet", "-m", "Add headers")
    empty = own_cluster.status()

    run("cp", "-a", TREE, mount / "copied")
    run("tar", "-cf", mount / "linux.tar", "-C", mount / "copied", "linux")
    run("tar", "-xf", mount / "linux.tar", "-C", mount)
    run("git", "clone", "--quiet", "--no-local", "origin", mount / "cloned")
    own_cluster.down()
    assert own_cluster.mounts() == []
    own_cluster.up()

    run("diff", "-r", "--no-dereference", TREE, mount / "copied")
    assert attributes(own_cluster, mount / "copied") == attributes(own_cluster, TREE)
    run("diff", "-r", "--no-dereference", f"{TREE}/linux", mount / "linux")
    run("tar", "--compare", "-f", mount / "linux.tar", "-C", mount)
    run("git", "-C", mount / "cloned", "fsck", "--strict")
    assert run("git", "-C", mount / "cloned", "status", "--porcelain").stdout == ""

    run("rm", "-r", *mount.iterdir())
    assert names_in(mount) == []
    wait_until(lambda: usage(own_cluster.status()) == usage(empty), "the space to come back", 90)


def attributes(cluster, tree):
    listing = cluster.run("find", tree, "-printf", r"%P %y %m %U %G %T@ %l\n").stdout
    return sorted(listing.splitlines())


def usage(servers):
    return [(server["bytes_used"], server["inodes"]) for server in servers]


def assert_memory_stayed_small(cluster):
    for process in [cluster.mount_process(), *map(cluster.daemon, range(cluster.targets))]:
        assert peak_resident_bytes(process) < 256 * MIB, process.cmdline()


@pytest.mark.timeout(600)
def test_a_5_gib_file_spreads_evenly_and_comes_back_whole_in_little_memory(own_cluster):
    path = own_cluster.mount / "large"
    noise = memoryview(random.Random(1).randbytes(2 * MIB))
    written = hashlib.sha1()
    with path.open("wb", buffering=0) as file:
        for index in range(5 * 1024):
            block = noise[index * 199:][:MIB]  # no two are alike
            written.update(block)
            assert file.write(block) == MIB
    assert [server["bytes_used"] for server in own_cluster.status()] == [1280 * MIB] * 4
    assert_memory_stayed_small(own_cluster)

    own_cluster.down()
    own_cluster.up()

    with path.open("rb") as file:
        assert hashlib.file_digest(file, "sha1").digest() == written.digest()
    assert_memory_stayed_small(own_cluster)


def test_the_inodes_and_small_files_of_1000_directories_spread_within_20_percent(own_cluster):
    for number in range(1000):
        directory = own_cluster.mount / str(number)
        directory.mkdir()
        for name in "abc":
            (directory / name).write_bytes(bytes(1000))

    bytes_used, inodes = zip(*usage(own_cluster.status()))

    assert sum(inodes) >= 4000 and max(inodes) <= 1.2 * min(inodes), inodes
    assert sum(bytes_used) == 3_000_000 and max(bytes_used) <= 1.2 * min(bytes_used), bytes_used


def test_the_files_of_one_directory_spread_too_once_they_outgrow_a_request(cluster, directory):
    with cluster.counting() as counts:
        for number in range(400):
            (directory / str(number)).write_bytes(bytes(66000))

    assert max(counts.each("bytes_written")) <= 1.2 * min(counts.each("bytes_written"))


def processor_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def test_an_idle_store_uses_no_processor(own_cluster):
    """Covers the daemons, their ranks, mpirun and the mount, once they have been busy."""
    (own_cluster.mount / "file").write_bytes(bytes(8 * MIB))
    processes = own_cluster.processes()

    def three_idle_seconds():
        before = processor_seconds(processes)
        time.sleep(3)
        return processor_seconds(processes) - before < 0.025  # two ticks of the kernel's clock

    assert len(processes) >= 2 * own_cluster.targets + 2
    wait_until(three_idle_seconds, "all processes together to use under 1% of a core")


def test_an_idle_mount_stops_waking(own_cluster):
    """While it is busy, a thread looks every millisecond whether the reader is missed."""
    mount = own_cluster.mount_process()
    (own_cluster.mount / "file").write_bytes(b"busy")

    def sleeps():
        return sum(psutil.Process(thread.id).num_ctx_switches().voluntary
                   for thread in mount.threads())

    def an_idle_second():
        before = sleeps()
        time.sleep(1)
        return sleeps() - before < 50

    wait_until(an_idle_second, "the mount's threads to rest")
