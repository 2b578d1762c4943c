"""`weft up`, `weft down` and weftd on one host, in good times and bad."""
import errno
import json
import os
import re
import shutil
import signal
import socket
import subprocess

import pytest

from harness.programs import MPIRUN
from harness.tree import PREFIX
from harness.waiting import wait_until
from outcomes import (assert_nothing_is_left, open_for_writing, recovering_slowly, refusal,
                      starting_daemon)

PAYLOAD = bytes(range(256)) * 20000


@pytest.fixture
def filled(own_cluster):
    (own_cluster.mount / "file").write_bytes(PAYLOAD)
    return own_cluster


def pids(cluster):
    return [server["pid"] for server in cluster.status()]


def kill_mpirun(cluster):
    [mpirun] = [process for process in cluster.processes() if process.name() == "mpirun"]
    mpirun.kill()


def kill_mount(cluster):
    def is_dead():
        try:
            os.statvfs(cluster.mount)
        except OSError as error:
            return error.errno == errno.ENOTCONN

    cluster.mount_process().kill()
    wait_until(is_dead, "the mount to die")


def kill_rank(cluster):
    rank = cluster.daemon(1).parent()
    rank.kill()
    wait_until(lambda: cluster.status()[1]["state"] == "down", "the orphaned daemon to stop")


HARMS = {
    "killed rank": kill_rank,
    "killed mpirun": kill_mpirun,
    "killed mount": kill_mount,
    "killed rank of the mount": lambda cluster: cluster.mount_process().parent().kill(),
    "stopped daemon": lambda cluster: cluster.daemon(2).send_signal(signal.SIGSTOP),
    "stopped mount": lambda cluster: cluster.mount_process().send_signal(signal.SIGSTOP),
    "everything killed": lambda cluster: cluster.kill_processes(),
}


@pytest.mark.parametrize("harm", HARMS)
def test_up_mends_and_down_clears_after(filled, harm):
    HARMS[harm](filled)
    filled.up()
    assert filled.mounts() == [filled.mount] and filled.is_healthy()
    assert (filled.mount / "file").read_bytes() == PAYLOAD

    if harm != "killed mpirun":
        HARMS[harm](filled)
    filled.down()
    assert_nothing_is_left(filled)


def test_up_again_changes_nothing(own_cluster):
    before = own_cluster.processes()
    own_cluster.up()
    assert own_cluster.processes() == before


def test_up_says_when_options_come_too_late_for_a_mount(new_cluster):
    cluster = new_cluster(targets=1).make()
    assert cluster.run("weft", "up", "store", "mount", "-o", "cache=0").stderr == ""
    said = cluster.run("weft", "up", "store", "mount", "-o", "ro").stderr
    assert f"-o ro was not applied: {cluster.mount} is mounted already" in said
    (cluster.mount / "writable").touch()
    cluster.down()
    assert_nothing_is_left(cluster)


def test_up_lets_go_of_its_callers_pipes(new_cluster):
    cluster = new_cluster(targets=1)
    read_end, write_end = os.pipe()
    up = cluster.start("weft", "up", cluster.store, cluster.mount, stdin=subprocess.PIPE,
                       stdout=subprocess.PIPE, stderr=subprocess.PIPE, pass_fds=[write_end])
    os.close(write_end)
    assert "is up" in up.communicate(timeout=60)[0]
    with open(read_end, "rb") as extra:
        assert extra.read() == b""


def test_racing_ups_start_one_set_of_daemons(new_cluster):
    cluster = new_cluster()
    ups = [cluster.start("weft", "up", cluster.store, cluster.mount) for _ in range(3)]
    assert [up.wait() for up in ups] == [0, 0, 0]
    assert [process.name() for process in cluster.processes()].count("mpirun") == 1
    assert cluster.mounts() == [cluster.mount]


def test_a_killed_daemon_returns_on_its_port_and_touches_no_other(filled):
    before = filled.status()
    filled.kill_daemon(2)
    after = filled.status()
    assert [server["address"] for server in after] == [server["address"] for server in before]
    assert [old["pid"] == new["pid"] for old, new in zip(before, after)] == [1, 1, 0, 1]
    assert "target-2: the daemon was killed by signal 9" in filled.logs()
    assert (filled.mount / "file").read_bytes() == PAYLOAD


def test_a_daemon_that_keeps_failing_is_restarted_ever_more_slowly(filled):
    folder = filled.store / "targets/3"
    daemon = filled.daemon(3)
    folder.rename(filled.path / "away")
    daemon.kill()

    def delays():
        return [int(ms) for ms in re.findall(r"restarting it in (\d+) ms", filled.logs())]

    wait_until(lambda: len(delays()) >= 4, "four restarts")
    assert delays()[:4] == [0, 50, 100, 200] and not folder.exists()
    (filled.path / "away").rename(folder)
    filled.wait_until_up()
    assert (filled.mount / "file").read_bytes() == PAYLOAD


def test_a_daemon_takes_its_old_port_or_else_a_new_one(filled):
    before = [server["address"] for server in filled.status()]
    assert all(address.startswith("127.0.0.1:") for address in before)
    filled.down()
    with socket.create_server(("127.0.0.1", int(before[1].split(":")[1]))):
        filled.up()
    after = [server["address"] for server in filled.status()]
    assert after[1] != before[1] and set(after) & set(before)
    assert (filled.mount / "file").read_bytes() == PAYLOAD


def test_down_flushes_busy_mounts_that_it_did_not_make(own_cluster):
    other = own_cluster.add_mount()
    with open_for_writing(own_cluster, other / "open") as write:
        write("not yet ")
        write("closed")
        own_cluster.run("weft", "down", other)
    assert_nothing_is_left(own_cluster)
    assert own_cluster.logs().count(": stopped\n") == 4 and "signal" not in own_cluster.logs()
    own_cluster.down()
    assert (own_cluster.up().mount / "open").read_text() == "not yet closed"


def test_down_fails_if_a_mount_had_writes_for_a_dead_daemon(own_cluster):
    layout = own_cluster.run("weft", "layout", "mount/open", "--stripe-count=1", "--json").stdout
    with open_for_writing(own_cluster, "mount/open") as write:
        write("first")
        own_cluster.kill_rank(json.loads(layout)["targets"][0])
        write("stuck")
        assert "may be lost" in refusal(own_cluster, "weft", "down", "store")
    assert_nothing_is_left(own_cluster)


def test_down_names_a_mount_that_is_killed_while_it_flushes(own_cluster):
    layout = own_cluster.run("weft", "layout", "mount/open", "--stripe-count=1", "--json").stdout
    other, mount = own_cluster.add_mount(), own_cluster.mount_process()
    with open_for_writing(own_cluster, "mount/open") as write:
        write("first")
        own_cluster.kill_rank(json.loads(layout)["targets"][0])
        write("stuck")
        down = own_cluster.start("weft", "down", "store", stderr=subprocess.PIPE)
        wait_until(lambda: own_cluster.mounts() == [], "the flush to begin")
        mount.kill()
        said = down.communicate(timeout=60)[1]
    assert down.returncode == 1 and f"{own_cluster.mount}: " in said and str(other) not in said
    assert_nothing_is_left(own_cluster)
    own_cluster.down()


def test_down_names_a_dead_mount_only_if_it_had_files_open_for_writing(own_cluster):
    idle, unmounted = own_cluster.add_mount(), own_cluster.add_mount()
    (unmounted / "closed").write_text("closed")
    own_cluster.unmount(unmounted)
    assert (idle / "closed").read_text() == "closed"
    with open_for_writing(own_cluster, "mount/open") as write:
        write("not yet closed")
        own_cluster.mount_process(idle).kill()
        kill_mount(own_cluster)
        said = refusal(own_cluster, "weft", "down", "store")
    assert f"{own_cluster.mount}: " in said and "may be lost" in said
    assert str(idle) not in said and str(unmounted) not in said
    assert_nothing_is_left(own_cluster)
    own_cluster.down()


def test_up_moves_the_word_of_a_dead_mount_to_the_log(own_cluster):
    with open_for_writing(own_cluster, "mount/open") as write:
        write("not yet closed")
        kill_mount(own_cluster)
    own_cluster.up().down()
    assert f"cannot flush {own_cluster.mount}: " in own_cluster.logs()


def test_down_fails_and_says_why_if_a_mount_cannot_flush(new_cluster):
    cluster = new_cluster(targets=1)
    cluster.run("mount", "--mkdir", "-t", "tmpfs", "-o", "size=128M", "none", "store")
    cluster.run("weft", "up", "store", "mount", *cluster.options)
    with open_for_writing(cluster, "mount/open") as write:
        write("first")
        wait_until(lambda: cluster.status()[0]["bytes_used"], "the first write to arrive")
        cluster.run("cp", "/dev/zero", "store/filler", check=False)
        write("x" * 1024)
        said = refusal(cluster, "weft", "down", "store")
    assert f"{cluster.mount}: No space left on device" in said and "may be lost" in said
    cluster.down()
    cluster.run("umount", "--lazy", "store")
    assert_nothing_is_left(cluster)


def test_a_dead_mount_point_still_names_its_store(filled):
    kill_mount(filled)
    assert "4 of 4 targets up" in filled.run("weft", "status", f"{filled.mount}/").stdout
    filled.run("weft", "up", filled.mount)
    assert (filled.mount / "file").read_bytes() == PAYLOAD


@pytest.mark.parametrize("remains", ["nothing", "an empty folder", "an earlier attempt"])
def test_a_missing_target_is_named_and_never_made_anew(filled, remains):
    filled.down()
    folder = filled.store / "targets/2"
    folder.rename(filled.path / "away")
    if remains == "an empty folder":
        folder.mkdir()
    elif remains == "an earlier attempt":
        shutil.copytree(filled.path / "away", folder)
        (folder / "instance").write_text("0123456789abcdef\n")

    assert "target 2" in refusal(filled, "weft", "up", filled.store, filled.mount)
    assert_nothing_is_left(filled)
    assert (folder / "objects").exists() == (remains == "an earlier attempt")

    shutil.rmtree(folder, ignore_errors=True)
    (filled.path / "away").rename(folder)
    assert (filled.up().mount / "file").read_bytes() == PAYLOAD


@pytest.mark.parametrize("targets, patient_seconds", [(3, 2.5), (1, 0)], ids=["of three", "alone"])
def test_up_outwaits_a_slow_recovery_but_not_a_killed_rank(new_cluster, targets, patient_seconds):
    cluster = new_cluster(targets=targets).up()
    cluster.down()
    with recovering_slowly(list(cluster.store.glob("targets/[01]"))):
        up = cluster.start("weft", "up", "store", "--wait=2", stderr=subprocess.PIPE)
        rank = starting_daemon(cluster, 0).parent()
        with pytest.raises(subprocess.TimeoutExpired):
            up.wait(patient_seconds)
        rank.kill()
        said = up.communicate(timeout=20)[1]
        assert up.returncode == 1 and "died" in said
        assert_nothing_is_left(cluster)
    assert cluster.up().is_healthy()


def test_a_mount_that_fails_leaves_no_daemon(new_cluster):
    cluster = new_cluster()
    said = refusal(cluster, "weft", "up", cluster.store, cluster.mount, "-o", "timout=3")
    assert "timout" in said and "timeout" in said
    assert_nothing_is_left(cluster)


def test_a_wrong_key_is_named_and_harms_nothing(filled):
    key = filled.store / "key"
    right, before = key.read_text(), pids(filled)
    key.write_text("ab" * 32)
    for command in ["up", "down", "status"]:
        assert "refuses the key" in refusal(filled, "weft", command, filled.store)
    key.write_text(right)
    assert pids(filled) == before
    assert (filled.mount / "file").read_bytes() == PAYLOAD


def test_up_will_not_change_a_store_or_cover_another(cluster, new_cluster):
    assert "has 4 targets" in refusal(cluster, "weft", "up", cluster.store, "-n", "5")
    assert "--stripe-size" in refusal(cluster, "weft", "up", cluster.store, "--stripe-size=8K")
    other = new_cluster()
    assert "another store" in refusal(other, "weft", "up", other.store, cluster.mount)
    assert "would hide" in refusal(other, "weft", "up", other.store, other.path)
    assert_nothing_is_left(other)


def test_a_missing_mpirun_is_named_before_anything_is_made(sandbox):
    said = refusal(sandbox, PREFIX / "bin/weft", "up", "store", "mount", env={"PATH": "/none"})
    assert "mpirun is not in PATH" in said
    assert os.listdir(sandbox.path) == []


def test_a_missing_fuse_device_is_named_before_anything_is_made(sandbox):
    said = refusal(sandbox, "unshare", "--mount", "sh", "-ec", """
        mount -t tmpfs -o dev none /dev; mknod /dev/null c 1 3; mknod /dev/urandom c 1 9
        weft up store mount""")
    assert "/dev/fuse is missing" in said
    assert os.listdir(sandbox.path) == []


@pytest.mark.parametrize("ranks", [1, 4, 6])
def test_mpirun_alone_serves_a_store(new_cluster, ranks):
    cluster = new_cluster().make()
    mpirun = cluster.start(*MPIRUN, "-n", ranks, "weftd", "store", stdout=subprocess.PIPE)
    assert "serving 4 of the 4 targets" in mpirun.stdout.readline()
    assert len({cluster.daemon(target).ppid() for target in range(4)}) == min(ranks, 4)
    file = cluster.add_mount() / "file"
    file.write_bytes(PAYLOAD)
    cluster.kill_daemon(0)
    assert file.read_bytes() == PAYLOAD
    cluster.down()
    assert mpirun.wait() == 0
    assert_nothing_is_left(cluster)


def test_a_second_weftd_leaves_running_targets_alone(cluster):
    before = pids(cluster)
    assert "running already" in refusal(cluster, "weftd", cluster.store)
    assert pids(cluster) == before


def test_the_end_of_a_job_leaves_nothing_and_loses_nothing(filled):
    [mpirun] = [process for process in filled.processes() if process.name() == "mpirun"]
    mpirun.terminate()
    wait_until(lambda: filled.processes() == [], "the job's processes to end")
    assert filled.mounts() == [] and filled.logs().count(": stopped\n") == 4
    assert (filled.up().mount / "file").read_bytes() == PAYLOAD


def test_a_full_log_is_set_aside(new_cluster):
    cluster = new_cluster(targets=1).make()
    log = cluster.store / "logs/target-0.log"
    log.parent.mkdir()
    for text in ["older\n", "newer\n"]:
        log.write_text(text * 200000)
        cluster.up().down()
    assert sorted(path.name for path in log.parent.glob("target*")) == [log.name, log.name + ".1"]
    assert log.with_suffix(".log.1").read_text().startswith("newer")
    assert "target-0: serving" in log.read_text() and log.stat().st_size < 10000
