"""Commands that overlap, and commands that are killed and run again."""
import contextlib
import itertools
import os
import signal
import subprocess

import pytest

from harness.hosts import Hosts
from harness.tree import BUILD
from harness.waiting import wait_until
from outcomes import (assert_nothing_is_left, killed_at, recovering_slowly, refusal,
                      starting_daemon)


def listed(site, role):
    return list(site.store.glob(f"run/{role}.*"))


# What a start has got to, in order.
STAGES = {
    "turn": lambda site: listed(site, "starter"),
    "launcher": lambda site: listed(site, "mpirun"),
    "rank": lambda site: listed(site, "rank"),
    "daemon": lambda site: listed(site, "daemon"),
    "mount": lambda site: listed(site, "mount"),
}


def await_stage(site, stage, command):
    wait_until(lambda: STAGES[stage](site) or command.poll() is not None, f"the {stage}")


def assert_wholly_up(cluster):
    assert cluster.mounts() == [cluster.mount] and cluster.is_healthy()
    (cluster.mount / "file").write_text("text")
    wait_until(lambda: [each.name() for each in cluster.processes()].count("mount.weft") == 1,
               "one process to serve the mount")


@pytest.mark.parametrize("stage", STAGES)
def test_down_during_up_leaves_the_store_wholly_down(new_cluster, stage):
    cluster = new_cluster(targets=2).make()
    up = cluster.start("weft", "up", "store", "mount")
    await_stage(cluster, stage, up)
    assert cluster.run("weft", "down", "store", "--wait=60").stderr == ""
    assert up.wait() == 0
    assert_nothing_is_left(cluster)


def test_two_downs_at_once_both_succeed(own_cluster):
    (own_cluster.mount / "file").write_text("text")
    downs = [own_cluster.start("weft", "down", "store", stderr=subprocess.PIPE) for _ in range(2)]
    assert [(down.communicate()[1], down.returncode) for down in downs] == [("", 0)] * 2
    assert_nothing_is_left(own_cluster)


@pytest.mark.parametrize("stopping_host", [0, 1], ids=["same host", "other host"])
def test_down_interrupts_an_up_that_does_not_finish(stopping_host):
    with contextlib.closing(Hosts(2, user="nobody")) as hosts:
        hosts.up("-n", 2)
        hosts.down()
        with recovering_slowly(list(hosts[1].disk.glob("weft-*/1"))):
            up = hosts[0].start("weft", "up", hosts.store, hosts.mount)
            starting_daemon(hosts, 1)
            down = hosts[stopping_host].run("weft", "down", hosts.store, "--wait=1")
            assert "interrupting a 'weft up'" in down.stderr and up.wait() == 1
            wait_until(lambda: hosts.leftovers() == [], "the last processes to exit")


@pytest.mark.parametrize("call", ["mkdir", "write", "fsync", "renameat2"])
def test_mkfs_finishes_after_it_was_killed_at_any_step(sandbox, call):
    for count in itertools.count(1):
        store = sandbox.path / f"store-{count}"
        if not killed_at(sandbox, call, count, "mkfs.weft", store):
            break
        was_made = (store / "weft.conf").exists()
        again = sandbox.run("mkfs.weft", store, check=False)
        assert "is a Weft store already" in again.stderr if was_made else again.returncode == 0
        assert sorted(os.listdir(store)) == ["key", "weft.conf"]
        sandbox.run("weft", "down", store)
    assert count > 1


def test_mkfs_does_not_take_over_a_key_that_it_did_not_make(sandbox):
    (sandbox.path / "key").write_text("mine")
    assert "it holds 'key'" in refusal(sandbox, "mkfs.weft", ".")
    assert os.listdir(sandbox.path) == ["key"] and (sandbox.path / "key").read_text() == "mine"


def kill_command(cluster, command):
    command.kill()
    command.wait()


def kill_everything(cluster, command):
    cluster.kill_processes()
    command.wait()


@pytest.mark.parametrize("kill", [kill_command, kill_everything])
@pytest.mark.parametrize("stage", list(STAGES)[1:])
def test_up_finishes_after_it_was_killed(new_cluster, stage, kill):
    cluster = new_cluster(targets=2)
    up = cluster.start("weft", "up", "store", "mount", *cluster.options)
    await_stage(cluster, stage, up)
    kill(cluster, up)
    assert_wholly_up(cluster.up())
    cluster.down()
    assert_nothing_is_left(cluster)


@pytest.mark.parametrize("stage", ["launcher", "daemon"])
def test_down_clears_up_after_a_killed_up(new_cluster, stage):
    cluster = new_cluster(targets=2)
    up = cluster.start("weft", "up", "store", "mount", *cluster.options)
    await_stage(cluster, stage, up)
    kill_command(cluster, up)
    cluster.down()
    assert_nothing_is_left(cluster)


def kill_fsck_as_it_reports(cluster):
    read_end, write_end = os.pipe()
    os.close(read_end)
    fsck = cluster.start("fsck.weft", "-y", "store", stdout=write_end)
    os.close(write_end)
    assert fsck.wait() == -signal.SIGPIPE


@pytest.mark.parametrize("stage", ["launcher", "daemon", "report"])
def test_fsck_leaves_no_daemon_after_it_was_killed(new_cluster, stage):
    cluster = new_cluster(targets=2).up()
    (cluster.mount / "file").write_text("text")
    cluster.down()
    if stage == "report":
        kill_fsck_as_it_reports(cluster)
        assert [server["state"] for server in cluster.status()] == ["up", "up"]
    else:
        fsck = cluster.start("fsck.weft", "-y", "store")
        await_stage(cluster, stage, fsck)
        kill_command(cluster, fsck)
    assert cluster.fsck("-y").status == 0
    assert_nothing_is_left(cluster)


def test_fsck_leaves_running_what_up_took_over_from_a_killed_one(new_cluster):
    cluster = new_cluster(targets=1).make()
    kill_fsck_as_it_reports(cluster)
    cluster.run("weft", "up", "store")
    cluster.fsck("-y")
    assert cluster.status()[0]["state"] == "up"


def test_fsck_stops_the_daemons_of_a_killed_one_only_once_no_client_is_connected(new_cluster):
    cluster = new_cluster(targets=1).make()
    kill_fsck_as_it_reports(cluster)
    holder = cluster.start(BUILD / "tests/tamper", cluster.store, "exclude", stdin=subprocess.PIPE,
                           stdout=subprocess.PIPE)
    assert holder.stdout.readline() == "alone\n"
    assert "client is connected" in refusal(cluster, "fsck.weft", "-y", "store", status=8)
    holder.kill()
    holder.communicate()
    assert cluster.status()[0]["clients"] == 1

    cluster.fsck("-y")
    assert_nothing_is_left(cluster)
