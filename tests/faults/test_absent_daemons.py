"""A daemon that is stopped, cut off or dead holds up only the calls that need it, and not for ever.
"""
import contextlib
import errno
import fcntl
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from aftermath import EPOLL, MIB, assert_needs_no_repair, directory_on, narrow_file_on, write_synced

from harness.cluster import names_in
from harness.data import noise
from harness.hosts import Hosts
from harness.library import Client, fails_with
from harness.waiting import wait_until

AWAY, PRESENT = 2, 0
DATA = noise(4 * MIB + 100)


@contextlib.contextmanager
def stopped(cluster):
    with cluster.daemon_stopped(AWAY):
        yield


@contextlib.contextmanager
def dead(cluster):
    cluster.kill_rank(AWAY)
    yield
    cluster.up()


@pytest.fixture(params=[(stopped, {}), (dead, EPOLL)], ids=["stopped", "dead-epoll"])
def scene(request, new_cluster):
    absence, env = request.param
    cluster = new_cluster(env=env).up()
    near, far = directory_on(cluster, PRESENT), directory_on(cluster, AWAY)
    write_synced(near / "wide", DATA)
    write_synced(narrow_file_on(near, PRESENT, "narrow"), DATA)
    write_synced(far / "f", b"far")
    return SimpleNamespace(cluster=cluster, near=near, far=far, absence=lambda: absence(cluster))


def wait_until_it_waits_for_a_mount(process):
    channel = Path(f"/proc/{process.pid}/wchan")
    wait_until(lambda: channel.read_text().startswith(("request_wait", "folio_wait", "fuse")),
               "the call to reach the mount")


def test_calls_fail_at_the_time_out_and_the_log_names_the_daemon(scene):
    cluster = scene.cluster
    hasty = cluster.add_mount("timeout=1")
    near, far = (cluster.seen_from(hasty, path) for path in (scene.near, scene.far))
    calls = [(near / "wide").read_bytes, (far / "f").stat, (far / "new").touch,
             lambda: write_synced(near / "written", DATA), lambda: os.listdir(far)]

    with scene.absence(), ThreadPoolExecutor(len(calls)) as pool:
        outcomes = [future.exception() for future in [pool.submit(call) for call in calls]]

    assert [getattr(error, "errno", None) for error in outcomes] == [errno.EIO] * len(calls)
    assert f"failed: the daemon of target {AWAY}" in cluster.logs()
    assert (near / "wide").read_bytes() == DATA and (far / "f").read_bytes() == b"far"
    write_synced(near / "written", DATA)


def test_the_library_names_the_daemon_that_it_gave_up_on(scene):
    with Client(scene.cluster.store, timeout_ms=500) as client:
        with client.open(scene.cluster.inside(scene.near / "wide")) as file:
            with scene.absence(), fails_with(errno.EIO) as caught:
                file.read(len(DATA))

    assert f"the daemon of target {AWAY}" in caught.value.strerror


def test_files_that_do_not_need_the_daemon_stay_usable_while_other_calls_wait(scene):
    with scene.absence():
        waiters = [scene.cluster.start("cat", scene.far / "f", stdout=subprocess.PIPE)
                   for _ in range(20)]
        wait_until_it_waits_for_a_mount(waiters[0])

        assert (scene.near / "narrow").read_bytes() == DATA
        write_synced(scene.near / "narrow", DATA[::-1])
        (scene.near / "narrow").rename(scene.near / "moved")
        assert names_in(scene.near) == ["moved", "wide"]
        assert (scene.near / "moved").read_bytes() == DATA[::-1]
        assert [waiter.poll() for waiter in waiters] == [None] * 20

    assert [waiter.communicate()[0] for waiter in waiters] == ["far"] * 20


def test_waiting_calls_resume_when_the_daemon_returns(scene):
    (scene.cluster.path / "data").write_bytes(DATA)
    (scene.near / "moving").write_bytes(b"moving")
    commands = [["cmp", "data", scene.near / "wide"],
                ["dd", "if=data", f"of={scene.near}/copy", "bs=1M", "conv=fsync", "status=none"],
                ["mv", scene.near / "moving", scene.far]]  # last, as the kernel locks the directory
    jobs = []

    with scene.absence():
        for command in commands:
            jobs.append(scene.cluster.start(*command))
            wait_until_it_waits_for_a_mount(jobs[-1])

    assert [job.wait() for job in jobs] == [0, 0, 0]
    assert (scene.near / "copy").read_bytes() == DATA
    assert names_in(scene.far) == ["f", "moving"]
    assert_needs_no_repair(scene.cluster)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["TERM", "KILL"])
def test_a_fatal_signal_ends_a_wait(scene, number):
    patient = scene.cluster.add_mount("timeout=3600")
    near, far = (scene.cluster.seen_from(patient, path) for path in (scene.near, scene.far))

    with scene.absence():
        for command in (["stat", far / "f"], ["cp", near / "wide", "copy"],
                        ["dd", "if=/dev/zero", f"of={near}/endless", "bs=1M"]):
            job = scene.cluster.start(*command)
            wait_until_it_waits_for_a_mount(job)
            job.send_signal(number)

            assert job.wait(30) == -number, command


def test_a_rename_that_timed_out_leaves_exactly_one_name(scene):
    cluster = scene.cluster
    hasty = cluster.add_mount("timeout=1,cache=60")
    source, dest = (cluster.seen_from(hasty, path) for path in (scene.near, scene.far))
    dest.stat()

    with scene.absence(), fails_with(errno.EIO):
        (source / "narrow").rename(dest / "narrow")

    [path] = [path for path in (scene.near / "narrow", scene.far / "narrow") if path.exists()]
    assert path.read_bytes() == DATA
    assert_needs_no_repair(cluster)


@pytest.mark.parametrize("env", [{}, EPOLL], ids=["io_uring", "epoll"])
def test_locks_and_removed_open_files_outlive_a_restart(new_cluster, env):
    cluster = new_cluster(targets=2, env=env).up()
    mount, other = cluster.mount, cluster.add_mount()
    with open(mount / "locked", "wb") as locked, open(mount / "gone", "w+b") as gone:
        fcntl.flock(locked, fcntl.LOCK_EX)
        os.pwrite(gone.fileno(), DATA, 0)
        (mount / "gone").unlink()

        cluster.kill_daemon(0)

        assert cluster.run("flock", "-n", other / "locked", "true", check=False).returncode == 1
        os.fsync(gone.fileno())
        os.posix_fadvise(gone.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        assert gone.read() == DATA
    cluster.run("flock", "-w", 30, other / "locked", "true")
    wait_until(lambda: not any(server["bytes_used"] for server in cluster.status()),
               "the removed file's data to go")


def test_a_daemon_stopped_for_longer_than_a_lease_keeps_its_clients_files_open(new_cluster):
    cluster = new_cluster(targets=2).make(lease_seconds=2).up()

    with open(cluster.mount / "f", "wb", buffering=0) as file:
        with cluster.daemon_stopped(0), Client(cluster.store, timeout_ms=3000) as client:
            with fails_with(errno.EIO):
                client.stat("/")
        file.write(DATA)
        os.fsync(file.fileno())

    assert (cluster.mount / "f").read_bytes() == DATA


def test_a_daemon_cut_off_by_a_firewall_fails_calls_and_then_serves_again():
    with contextlib.closing(Hosts(2)) as hosts:
        client, server = hosts[0], hosts[1]
        (hosts.home / "data").write_bytes(DATA)
        hosts.up("-n", 2)
        [port] = [row["address"].rsplit(":")[1] for row in hosts.status()
                  if row["host"] == server.name]
        client.shell(f"""
            mkdir hasty; mount.weft {hosts.store} hasty -o timeout=2
            cp data hasty/wide; echo one > hasty/a; echo one > hasty/b; sync hasty/*""")

        server.shell(f"""
            nft add table inet cut
            nft add chain inet cut input '{{ type filter hook input priority 0; }}'
            nft add rule inet cut input tcp dport {port} drop""")
        patient = client.start("cmp", "data", hosts.mount / "wide")
        refused = client.run("cmp", "data", "hasty/wide", check=False)
        small = [client.run("cat", f"hasty/{name}", check=False).stdout for name in "ab"]
        assert "Input/output error" in refused.stderr
        assert sorted(small) == ["", "one\n"]
        assert patient.poll() is None
        server.run("nft", "delete", "table", "inet", "cut")

        assert patient.wait() == 0
        client.shell("cmp data hasty/wide; cp data hasty/again; sync hasty/again")
