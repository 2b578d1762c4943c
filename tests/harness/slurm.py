"""Debian's Slurm on the hosts of hosts.py, and batch jobs on it."""
import contextlib
import os
import pwd
import re
import shutil
import subprocess
from pathlib import Path

import psutil

from harness.hosts import Hosts
from harness.programs import run
from harness.waiting import wait_until

CONTROLLER_IP = "10.77.0.254"
KILL_WAIT_SECONDS = 60
SETTINGS = """
ClusterName=weft
SlurmctldHost=switch({ip})
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdSpoolDir={folder}/spool-%n
SlurmdPidFile={folder}/%n.pid
SlurmdLogFile={folder}/%n.log
TmpFS={data}
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
MailProg=/bin/true
JobRequeue=0
KillWait={kill_wait}
Prolog={folder}/prolog
BatchStartTimeout=120
NodeName={prefix}[1-{count}] NodeHostname=node[1-{count}] CPUs=2 RealMemory=200
PartitionName=all Nodes=ALL Default=YES
"""
# It runs before a job's first step on each node.
PROLOG = """#!/bin/sh
hold={folder}/hold-$(/bin/uname -n)
while [ -e "$hold" ]; do : >"$hold.reached"; /bin/sleep 0.05; done
"""
# Slurm tracks a step's processes by descent here, and by control group at most sites. With this
# (PR_SET_CHILD_SUBREAPER), those that have detached are signalled and killed here too. By
# control group, though, only SIGKILL goes to them all: other signals reach just a step's first
# process, unless the site sets SignalChildrenProcesses.
STEP_DAEMON = """#!/usr/bin/python3 -IS
import ctypes, os, sys
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)
os.execv("/usr/sbin/slurmstepd", ["/usr/sbin/slurmstepd", *sys.argv[1:]])
"""


class Job:
    """A batch job, which runs in `folder`. Its script runs on the first of its hosts."""

    def __init__(self, site, number, folder):
        self.site, self.id, self.folder = site, number, folder

    def output(self):
        """What the script has written so far, to both streams."""
        file = self.folder / f"slurm-{self.id}.out"
        return file.read_text(errors="replace") if file.exists() else ""

    def _facts(self):
        shown = self.site.control("scontrol", "--oneliner", "show", "job", self.id)
        return dict(re.findall(r"(\w+)=(\S*)", shown))

    def has_ended(self):
        """Whether Slurm has seen the last of its processes go."""
        return self._facts()["JobState"] not in ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING")

    def wait_for(self, text, timeout=90):
        """Waits until the output has this text."""
        wait_until(lambda: text in self.output() or self.has_ended(), repr(text), timeout)
        assert text in self.output(), self.output()

    def cancel(self, *options):
        """With no options it acts as the time limit: SIGTERM to all, and after KillWait SIGKILL."""
        self.site.control("scancel", *options, self.id)

    def wait(self, timeout=90):
        """Waits for the end. Returns the exit status, or minus the fatal signal."""
        wait_until(self.has_ended, f"job {self.id} to end", timeout)
        status, signal_number = map(int, self._facts()["ExitCode"].split(":"))
        return -signal_number or status

    def finish(self):
        """Waits for the script to succeed, and returns its output."""
        assert self.wait() == 0, self.output()
        return self.output()


class SlurmHosts(Hosts):
    """Nothing but Slurm leads from one host to another. Each node has two processors.

    Slurm calls the host node1 `node_prefix` and 1. Any user may write in `data`, which is $TMPDIR.
    """

    def __init__(self, count, user="nobody", node_prefix="node"):
        self._held, self._networks, self.jobs = [], set(), []
        super().__init__(count, user)
        self.env = {name: value for name, value in self.env.items()
                    if not name.startswith(("OMPI_MCA_plm", "OMPI_MCA_orte", "PRTE_", "HYDRA_",
                                            "I_MPI_", "WEFT_SSH"))}
        for socket in self._sockets.iterdir():
            socket.unlink()
        for host in self:
            host.disk.chmod(0o1777)
        self._node_prefix, self._folder = node_prefix, self.path / "slurm"
        self._write_settings(count)
        self._start_daemons()
        self._own = self.processes()
        self._own_pids = {process.pid for process in self._own}

    def _write_settings(self, count):
        folder = self._folder
        folder.mkdir()
        (folder / "slurm.conf").write_text(SETTINGS.format(
            folder=folder, count=count, ip=CONTROLLER_IP, prefix=self._node_prefix,
            data=self.data, kill_wait=KILL_WAIT_SECONDS))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        for name, text in [("prolog", PROLOG.format(folder=folder)), ("stepd", STEP_DAEMON)]:
            (folder / name).write_text(text)
            (folder / name).chmod(0o755)
        self.env["SLURM_CONF"] = folder / "slurm.conf"

    def _start_daemons(self):
        folder = self._folder
        quiet = {"as_root": True, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        self._switch.shell(f"""
            hostname switch; ip link set lo up; ip address add {CONTROLLER_IP}/24 dev switch
            mount --bind {self.path}/etc-hosts /etc/hosts""", as_root=True)
        self._switch.start("munged", "--foreground", "--force", *(
            f"--{option}={folder}/munge.{option.split('-')[0]}"
            for option in ["socket", "key-file", "pid-file", "seed-file"]), **quiet)
        wait_until((folder / "munge.socket").exists, "munged")
        self._switch.start("slurmctld", "-D", **quiet)
        wait_until(lambda: self._switch.run("ss", "-Hltn", "sport", "6817", as_root=True).stdout,
                   "slurmctld")
        for host in self:
            host.shell("mount -t tmpfs none /run; mount -t tmpfs none /sys/fs/cgroup", as_root=True)
            host.start("slurmd", "-D", "-d", folder / "stepd", **quiet)
        wait_until(self._is_idle, "the slurmds")

    def _is_idle(self):
        return self.control("sinfo", "-ho", "%t") == "idle\n"

    def _owns(self, process):
        """Slurm's daemons write their titles over their environments."""
        try:
            network = os.readlink(f"/proc/{process.pid}/ns/net")
            return super()._owns(process) or network in self._networks
        except OSError:
            return False

    def _add_host(self, number):
        host = super()._add_host(number)
        # Open, so that the namespace's number is not given to another's while we go by it.
        self._held.append(open(f"/proc/{host.holder.pid}/ns/net"))
        self._networks.add(os.readlink(f"/proc/{host.holder.pid}/ns/net"))
        return host

    def close(self):
        super().close()
        for namespace in self._held:
            namespace.close()

    def control(self, *command):
        """Runs one of Slurm's commands as the administrator, and returns its output."""
        return self._switch.run(*command, as_root=True).stdout

    def submit(self, script, *options, arguments=(), user=None, env=None):
        """Submits a script, as its text or its Path, with sbatch's options, and returns the Job.

        A text without `#!` is for `sh -eu`. The job runs in `home`, or for another user than the
        site's in a folder of that user's within it.
        """
        account = pwd.getpwnam(user) if user else self.user
        folder = self.home if account == self.user else self.home / user
        folder.mkdir(exist_ok=True)
        os.chown(folder, account.pw_uid, account.pw_gid)
        if not isinstance(script, Path):
            text, script = script, self._folder / "script"
            script.write_text(text if text.startswith("#!") else f"#!/bin/sh -eu\n{text}")
        else:
            script = shutil.copy(script, self._folder)
        number = self._switch.run(
            "setpriv", "--reuid", account.pw_uid, "--regid", account.pw_gid, "--clear-groups",
            "env", "--chdir", folder, "sbatch", "--parsable", *options, script, *arguments,
            as_root=True, env={"HOME": folder, "USER": account.pw_name, **(env or {})}).stdout
        self.jobs.append(Job(self, int(number), folder))
        return self.jobs[-1]

    def enter_job(self):
        """From now on, commands run with the variables of a job that has all the hosts."""
        job = self.submit("env | grep ^SLURM; echo listed; exec sleep infinity",
                          f"--nodes={len(self._hosts)}", "--ntasks-per-node=2", "--no-kill")
        job.wait_for("listed\n")
        self.env.update(re.findall(r"^(SLURM\w+)=(.*)", job.output(), re.M))
        self._own_pids = {process.pid for process in self.processes()}
        return self

    @contextlib.contextmanager
    def holding_prolog(self, host):
        """Within the block no prolog ends on that host. Yields a test of whether one runs."""
        hold = self._folder / f"hold-{host.name}"
        reached = hold.with_suffix(".reached")
        reached.unlink(missing_ok=True)
        hold.touch()
        try:
            yield reached.exists
        finally:
            hold.unlink()

    def declare_down(self, host):
        """What the controller does by itself, minutes after a host has died."""
        node = self._node_prefix + host.name.removeprefix("node")
        self.control("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=dead")

    def is_healthy(self):
        """Whether all of the rig's own processes still run."""
        with contextlib.suppress(psutil.NoSuchProcess):
            return all(each.is_running() and each.status() != psutil.STATUS_ZOMBIE
                       for each in self._own)
        return False

    def clear(self):
        """Ends all jobs at once, and empties the home folder and the disks."""
        def has_nothing_left():
            left = [process for process in self.processes() if process.pid not in self._own_pids]
            for process in left:
                with contextlib.suppress(psutil.NoSuchProcess):
                    if process.uids().real != 0:
                        process.kill()
            return not left

        for job in self.jobs:
            job.cancel("--quiet")
        self.jobs.clear()
        wait_until(lambda: has_nothing_left() and self._is_idle(), "the jobs to end")
        for host in self:
            for point in reversed(host.weft_mounts()):
                host.run("umount", "--lazy", "--no-canonicalize", point, as_root=True)
        run("find", self.home, *(host.disk for host in self), "-mindepth", 1, "-delete")
