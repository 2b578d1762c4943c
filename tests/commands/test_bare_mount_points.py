"""The folder beneath a mount: nothing is written there unseen, and nothing is hidden unnamed."""
import contextlib
import os
import signal
import stat
import subprocess

import pytest

from harness.hosts import Hosts
from harness.waiting import wait_until
from outcomes import refusal


@pytest.fixture
def site():
    with contextlib.closing(Hosts(1, user="nobody")) as made:
        yield made


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def kill_and_unmount(site):
    [mount] = [process for process in site.processes() if process.name() == "mount.weft"]
    mount.kill()
    site[0].run("fusermount3", "-uz", "mount")


ENDS = {
    "down": lambda site: site.down(),
    "unmounted": lambda site: site[0].run("fusermount3", "-u", "mount"),
    "killed": kill_and_unmount,
}


@pytest.mark.parametrize("end", ENDS)
def test_a_user_cannot_write_where_the_mount_was(site, end):
    [host] = site
    host.shell("weft up store mount -n 1; echo early >mount/early")
    ENDS[end](site)
    assert "Permission denied" in refusal(host, "touch", "mount/late")
    assert "Permission denied" in refusal(host, "mkdir", "-p", "mount/results")

    assert host.run("weft", "up", "store", "mount").stderr == ""
    host.shell("echo late >mount/late; weft down store; rmdir mount")


def test_a_program_that_was_in_the_folder_before_the_mount_cannot_write_beneath_it(site):
    said = refusal(site[0], "sh", "-ec", """
        mkdir mount; cd mount; weft up "$HOME/store" "$HOME/mount" -n 1; touch beneath""")
    assert "'beneath': Permission denied" in said


@pytest.mark.parametrize("before, options, after", [
    (0o2775, "rw", 0o2575), (0o777, "allow_other", 0o555), (0o1777, "allow_other", 0o1777)],
    ids=["own", "open to all", "sticky"])
def test_only_the_rights_of_the_mounts_users_are_taken(cluster, before, options, after):
    point = cluster.path / f"mode-{before:o}"
    point.mkdir()
    point.chmod(before)
    cluster.run("mount.weft", cluster.store, point, "-o", options)
    assert mode_of(point) == mode_of(cluster.mount)
    cluster.unmount(point)
    assert mode_of(point) == after


def replace_fusermount(site, script):
    """In the first host alone. The script finds the real one as $real."""
    wrapper, real = site.path / "wrapper", site.path / "real"
    wrapper.write_text(f"#!/bin/sh\nreal={real}\n{script}\n")
    wrapper.chmod(0o755)
    real.touch()
    site[0].shell(f"""
        mount --bind /usr/bin/fusermount3 {real}
        mount --bind {wrapper} /usr/bin/fusermount3""", as_root=True)


def test_a_mount_that_fails_leaves_the_mode(site):
    replace_fusermount(site, "exit 1")
    site[0].run("mkdir", "-m", "750", "mount")
    assert "cannot mount" in refusal(site[0], "weft", "up", "store", "mount", "-n", 1)
    assert mode_of(site.home / "mount") == 0o750


def test_a_mount_succeeds_though_another_host_protects_the_folder_just_before(site):
    replace_fusermount(site, f"""
        mkdir {site.home}/once 2>/dev/null && chmod u-w {site.home}/mount
        exec $real "$@" """)
    site[0].shell("weft up store mount -n 1; touch mount/file; weft down store")
    assert (site.home / "once").exists() and not mode_of(site.home / "mount") & stat.S_IWUSR


def test_up_names_what_it_hides_on_every_host():
    with contextlib.closing(Hosts(3, user="nobody")) as hosts:
        hosts[1].shell(f"mkdir {hosts.mount}; touch {hosts.mount}/'weftd-failed: \x1b[2J'")
        hosts[2].shell(f"mkdir {hosts.mount}; cd {hosts.mount}; touch $(seq 1000 1999)")
        second, third = hosts.up().stderr.splitlines()
        assert second.endswith(
            f"on node2: the mount at {hosts.mount} hides 'weftd-failed: \\x1b[2J'")
        assert "on node3: " in third and third.endswith(f"and {1000 - third.count(', ') - 1} more")
        assert hosts.up().stderr == ""
        hosts.down()

        hosts[0].shell("mkdir shared; touch shared/.checkpoint")
        assert hosts[0].run("weft", "up", "store", "shared").stderr == (
            f"weft up: on node1 and 2 more: the mount at {hosts.home}/shared hides '.checkpoint'\n")
        hosts.down()
        assert os.listdir(hosts.home / "shared") == [".checkpoint"]


def test_what_root_wrote_after_the_end_is_named_by_the_next_mount(new_cluster):
    cluster = new_cluster(targets=1).up()
    cluster.unmount(cluster.mount)
    (cluster.mount / "late").touch()
    for command in [["mount.weft"], ["weft", "up"]]:
        assert f"{cluster.mount} hides 'late'" in cluster.run(*command, "store", "mount").stderr
        cluster.unmount(cluster.mount)
    assert "hides 'late'" in cluster.logs()


def test_mounts_never_stack(cluster):
    point = cluster.path / "contested"
    point.mkdir()
    mounts = [cluster.start("mount.weft", cluster.store, point, stderr=subprocess.PIPE)
              for _ in range(4)]
    said = [mount.communicate()[1] for mount in mounts]
    assert sorted(mount.returncode for mount in mounts) == [0, 1, 1, 1]
    assert "".join(said).count("is mounted at") == 3 and cluster.mounts().count(point) == 1


def test_a_detached_mount_does_not_take_its_successor_along(cluster):
    point = cluster.add_mount()
    old = cluster.mount_process(point)
    with cluster.start("sleep", "infinity", cwd=point) as user:
        cluster.run("fusermount3", "-uz", point)
        cluster.run("mount.weft", cluster.store, point)
        old.send_signal(signal.SIGINT)
        wait_until(lambda: old not in cluster.processes(), "the old mount to end")
        user.kill()
    assert point in cluster.mounts()
