"""Each launcher starts and stops a store, and under each a host's death ends only its daemons."""
import contextlib
import os
import shutil
import signal
import subprocess

import psutil
import pytest

from harness.hosts import Hosts
from harness.launchers import MPIRUNS, put_first_in_path, typed
from harness.slurm import SlurmHosts
from harness.waiting import wait_until
from outcomes import assert_nothing_is_left, recovering_slowly, refusal, starting_daemon

AWKWARD = "it's  a \"name\" : $(touch x) `y`;\\ \\\\ *!#é\t-n"


@pytest.fixture
def new_hosts():
    """Makes three hosts, and returns them with the flags that choose the launcher."""
    with contextlib.ExitStack() as stack:
        def make(launcher, manner="ssh"):
            hosts = stack.enter_context(contextlib.closing(
                SlurmHosts(3).enter_job() if launcher == "srun"
                else Hosts(3, "nobody", manner=manner)))
            if launcher in MPIRUNS:
                put_first_in_path(hosts, launcher)
                return hosts, []
            return hosts, ["--launcher", launcher]

        yield make


def daemons(hosts, asker):
    """Maps the targets that are up to their hosts and daemons."""
    shown = asker.run("sh", "-c", """weft status "$0" --json |
        jq -r '.servers[] | select(.state == "up") | "\\(.target) \\(.host) \\(.pid)"'""",
                      hosts.store).stdout
    return {int(target): (host, int(pid))
            for target, host, pid in map(str.split, shown.splitlines())}


def without(host, found):
    return {target: place for target, place in found.items() if place[0] != host.name}


def have_ended(processes):
    def has_ended(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        return True

    assert processes
    return lambda: all(map(has_ended, processes))


def launchers_for(hosts, host):
    listed = [int(file.name.split(".")[1]) for file in hosts.store.glob("run/mpirun.*")]
    return [process for process in hosts.processes()
            if process.pid in listed and host.name in process.cmdline()]


def parents_of_ranks(found):
    return [psutil.Process(pid).parent().parent() for _, pid in found.values()]


def assert_all_is_gone(hosts, *living):
    """The mount of a dead host stays in its namespace."""
    def left():
        dead = [mount for host in hosts if host not in living for mount in host.weft_mounts()]
        return len(hosts.leftovers()) - len(dead)

    wait_until(lambda: left() == 0, "the last processes to exit")
    assert list(hosts.store.glob("run/weft-start*")) == []


@pytest.mark.parametrize("launcher", [*MPIRUNS, "ssh", "srun"])
def test_a_store_with_awkward_paths_runs_and_outlives_a_host(new_hosts, launcher):
    hosts, flags = new_hosts(launcher, "scheduler")
    hosts.store, hosts.mount = hosts.home / AWKWARD, hosts.data / AWKWARD
    named = [] if launcher == "srun" else ["--hosts", hosts.names()]
    up = hosts[0].run("weft", "up", hosts.store, hosts.mount, "--data", hosts.data, *named, *flags,
                      env={"WEFT_IO_URING": 0})
    assert "4 targets on 3 hosts" in up.stdout and up.stderr == ""
    assert [server["io_uring"] for server in hosts.status()] == [False] * 4
    hosts[1].run("cp", "/bin/sh", hosts.mount)
    hosts[2].run("cmp", "/bin/sh", hosts.mount / "sh")
    before = daemons(hosts, hosts[0])
    assert all(psutil.Process(pid).cpu_affinity() == psutil.Process().cpu_affinity()
               for _, pid in before.values())

    lost = launchers_for(hosts, hosts[1])
    hosts[1].die()
    if launcher == "srun":
        hosts.declare_down(hosts[1])
    else:
        wait_until(have_ended(lost), "the launcher to see that its host is lost")
    assert daemons(hosts, hosts[0]) == without(hosts[1], before)

    assert "host node2: " in hosts.down("--wait", 4).stderr
    assert_all_is_gone(hosts, hosts[0], hosts[2])


@pytest.mark.parametrize("launcher", [*MPIRUNS, "ssh"])
def test_daemons_outlive_the_host_that_started_them(new_hosts, launcher):
    hosts, flags = new_hosts(launcher)
    hosts.up(*flags)
    before = without(hosts[0], daemons(hosts, hosts[0]))
    parents = parents_of_ranks(before)

    hosts[0].die()
    if launcher != "ssh":
        wait_until(have_ended(parents), "the launcher's agents to end what they started")
    assert daemons(hosts, hosts[1]) == before
    assert hosts[1].weft_mounts() == hosts[2].weft_mounts() == [str(hosts.mount)]

    hosts[1].run("weft", "down", hosts.store, "--wait", 4)
    assert_all_is_gone(hosts, hosts[1], hosts[2])


@pytest.mark.parametrize("name", MPIRUNS)
def test_mpirun_by_hand_serves_a_store_and_outlives_a_rank(new_cluster, name):
    cluster = new_cluster().make()
    put_first_in_path(cluster, name)
    mpirun = cluster.start(*typed(name, 4), "weftd", "store", stdout=subprocess.PIPE)
    assert "serving 4 of the 4 targets" in mpirun.stdout.readline()
    daemon = cluster.daemon(1)
    parent, others = daemon.parent().parent(), [cluster.daemon(target) for target in (0, 2, 3)]

    cluster.kill_rank(1)
    wait_until(have_ended([parent]), "the launched process to exit")
    cluster.run("weft", "up", "store")
    assert [cluster.daemon(target) for target in (0, 2, 3)] == others
    cluster.down()
    assert mpirun.wait() == 0
    assert_nothing_is_left(cluster)


@pytest.mark.parametrize("name", MPIRUNS)
def test_mpirun_by_hand_stops_when_interrupted_but_not_for_a_lost_host(new_hosts, name):
    hosts, _ = new_hosts(name)
    hosts[0].run("mkfs.weft", hosts.store, "-n", 3, "--data", hosts.data)

    def start(*options):
        mpirun = hosts[0].start(*typed(name, 3, hosts.names()), hosts.prefix / "bin/weftd",
                                hosts.store, "--mount", hosts.mount, *options,
                                stdout=subprocess.PIPE, start_new_session=True)
        assert "serving 3 of the 3 targets" in mpirun.stdout.readline()
        return mpirun

    os.killpg(start().pid, signal.SIGINT)
    assert_all_is_gone(hosts, *hosts)

    mpirun = start("--wait", 2)
    before = without(hosts[1], daemons(hosts, hosts[0]))
    here, there = (have_ended([parent]) for parent in parents_of_ranks(before))
    hosts[1].die()
    # Open MPI 5 exits and leaves its own host's process; Intel MPI ends that and stays.
    wait_until(lambda: there() and (here() or mpirun.poll() is not None), "the launcher to act")
    wait_until(lambda: not list(hosts.store.glob("run/weft-start*")), "the ranks to decide")
    assert daemons(hosts, hosts[0]) == before

    hosts.down("--wait", 4)
    assert_all_is_gone(hosts, hosts[0], hosts[2])


def test_later_commands_use_the_launcher_of_the_start_unless_told(new_hosts):
    hosts, flags = new_hosts("ssh")
    calls, ssh = hosts.home / "calls", hosts.home / "my-ssh"
    ssh.write_text(f'#!/bin/sh\necho "$1 $2" >>{calls}; shift; exec {hosts.env["WEFT_SSH"]} "$@"')
    ssh.chmod(0o755)
    hosts.up(*flags, env={"WEFT_SSH": "./my-ssh -q"})
    del hosts.env["WEFT_SSH"]

    def calls_of(*command):
        calls.write_text("")
        hosts[0].run(*command, hosts.store)
        return set(calls.read_text().splitlines())

    for command in [["weft", "down"], ["fsck.weft", "-n"], ["weft", "up"]]:
        assert calls_of(*command) == {"-q node2", "-q node3"}
    hosts[0].run("weft", "up", hosts.store, hosts.mount)
    assert calls_of("weft", "down", "--launcher", "mpirun") == set()
    assert_all_is_gone(hosts, *hosts)

    # A store that was started before there was such a record was started with mpirun.
    hosts[0].run("weft", "up", hosts.store, hosts.mount, "--launcher", "mpirun")
    (hosts.store / "launcher").unlink()
    assert calls_of("weft", "down") == set()
    assert_all_is_gone(hosts, *hosts)


def test_root_runs_no_program_that_a_users_store_names(new_hosts):
    hosts, flags = new_hosts("ssh")
    hosts.up(*flags)
    said = hosts[0].run("env", "-u", "WEFT_SSH", "PATH=/none", hosts.prefix / "bin/weft", "down",
                        hosts.store, as_root=True, check=False).stderr
    assert "ssh is not in PATH" in said


def test_an_interrupted_up_leaves_nothing_though_ssh_passes_on_no_signal(new_hosts):
    hosts, flags = new_hosts("ssh")
    hosts.up(*flags)
    hosts.down()
    with recovering_slowly(list(hosts[1].disk.glob("weft-*/1"))):
        up = hosts[0].start("weft", "up", hosts.store, stderr=subprocess.PIPE)
        starting_daemon(hosts, 1)
        up.terminate()
        assert "interrupted" in up.communicate(timeout=60)[1]
        assert_all_is_gone(hosts, *hosts)


def test_up_names_a_host_that_falls_silent_during_the_start(new_hosts):
    hosts, flags = new_hosts("ssh")
    hosts.up(*flags)
    hosts.down()
    with recovering_slowly(list(hosts[1].disk.glob("weft-*/1"))):
        up = hosts[0].start("weft", "up", hosts.store, "--wait=2", stderr=subprocess.PIPE)
        rank = starting_daemon(hosts, 1).parent()
        rank.suspend()
        assert "on node2 has not answered for 2 s" in up.communicate(timeout=60)[1]
        rank.resume()
        assert_all_is_gone(hosts, *hosts)


def test_ranks_are_not_misled_by_a_killed_start_of_the_same_name(new_cluster):
    cluster = new_cluster(targets=3).make()

    def rank(number):
        return cluster.start("weftd", "store", stdout=subprocess.PIPE, env={
            "SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 3,
            "SLURM_PROCID": number})

    def files(name):
        return list(cluster.store.glob(f"run/weft-start*/{name}"))

    rank(1), rank(2)
    wait_until(lambda: len(files("1.?")) == 2, "two ranks to come")
    cluster.kill_processes()
    [stale] = files("1.1")
    stale.with_suffix(".all").write_bytes(stale.read_bytes() * 3)

    ranks = [rank(number) for number in (2, 0, 1)]
    assert "serving 3 of the 3 targets" in ranks[1].stdout.readline()
    cluster.down()
    assert [each.wait() for each in ranks] == [0, 0, 0] and files("*") == []


@pytest.mark.parametrize("state", ["full", "read-only"])
def test_a_store_that_cannot_be_written_starts_on_one_host_and_says_so_on_more(new_cluster, state):
    cluster = new_cluster(targets=2)
    cluster.run("mount", "--mkdir", "-t", "tmpfs", "-o", "size=1M", "none", "store")
    cluster.run("weft", "up", "store", "--data", "data", *cluster.options)
    cluster.down()
    shutil.rmtree(cluster.store / "logs")
    if state == "full":
        cluster.run("cp", "/dev/zero", "store/filler", check=False)
    else:
        cluster.run("mount", "-o", "remount,ro", "store")

    said = refusal(cluster, "weftd", "store", env={
        "SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 2, "SLURM_PROCID": 1})
    assert "where the ranks meet" in said
    assert ("No space left" if state == "full" else "Read-only") in said
    assert cluster.up().is_healthy()


@pytest.mark.parametrize("flags, env, status, advice", [
    (["--launcher", "rsh"], {}, 2, "'rsh' is not mpirun, srun or ssh"),
    (["--launcher", "srun"], {"SLURM_JOB_ID": None}, 1, "srun works only within a job"),
    (["--launcher", "ssh"], {"WEFT_SSH": "no-such -x"}, 1, "WEFT_SSH names 'no-such'"),
])
def test_a_launcher_that_cannot_work_is_named_and_nothing_is_made(sandbox, flags, env, status,
                                                                  advice):
    assert advice in refusal(sandbox, "weft", "up", "store", *flags, env=env, status=status)
    assert os.listdir(sandbox.path) == []


def test_an_unknown_mpirun_is_named(sandbox):
    (sandbox.path / "mpirun").symlink_to("/bin/true")
    said = refusal(sandbox, "sh", "-c", "PATH=$PWD:$PATH weft up store")
    assert "is neither Open MPI's nor Hydra" in said


@pytest.mark.parametrize("name", MPIRUNS)
def test_a_host_with_only_loopback_is_enough_for_each_mpirun(sandbox, name):
    put_first_in_path(sandbox, name)
    sandbox.run("unshare", "--net", "sh", "-ec",
                "ip link set lo up; weft up store mount; weft status store; weft down store")
    assert_nothing_is_left(sandbox)


def test_an_mpirun_that_prints_a_notice_first_is_recognised(new_cluster):
    cluster = new_cluster()
    wrapper = cluster.path / "bin/mpirun"
    wrapper.parent.mkdir()
    wrapper.write_text('#!/bin/sh\nprintf -- "------\\nNotice\\n------\\n" >&2\n'
                       f'exec {MPIRUNS["openmpi"]} "$@"\n')
    wrapper.chmod(0o755)
    cluster.run("sh", "-c", 'PATH=$0:$PATH weft up "$1"', wrapper.parent, cluster.store)
    assert [server["state"] for server in cluster.status()] == ["up"] * 4


def test_a_local_start_leaves_a_running_store_its_launcher(new_cluster):
    cluster = new_cluster()
    cluster.run("weft", "up", cluster.store)
    cluster.run("weft", "up", cluster.store, cluster.mount, "--launcher", "ssh")
    assert (cluster.store / "launcher").read_text().startswith("mpirun\n")
