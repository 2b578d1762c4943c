"""Debian's Slurm on the hosts of hosts.py, with a batch job that has them all."""
import os
import subprocess

from harness.hosts import Hosts
from harness.waiting import wait_until

CONTROLLER_IP = "10.77.0.254"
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
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
MailProg=/bin/true
NodeName=node[1-{count}] CPUs=2 RealMemory=200
PartitionName=all Nodes=ALL Default=YES
"""


class SlurmHosts(Hosts):
    """Commands run with the variables of the job's script, which is on the first host.

    Nothing but Slurm leads from one host to another.
    """

    def __init__(self, count, user="root"):
        self._held, self._networks = [], set()
        super().__init__(count, user)
        self.env = {name: value for name, value in self.env.items()
                    if not name.startswith(("OMPI_", "PRTE_", "HYDRA_", "I_MPI_", "WEFT_SSH"))}
        for socket in self._sockets.iterdir():
            socket.unlink()
        folder = self.path / "slurm"
        folder.mkdir()
        (folder / "slurm.conf").write_text(
            SETTINGS.format(folder=folder, count=count, ip=CONTROLLER_IP))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        self.env["SLURM_CONF"] = folder / "slurm.conf"
        self._start_daemons(folder)
        self._start_job(count)
        self._own_pids = {process.pid for process in self.processes()}

    def _start_daemons(self, folder):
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
            host.start("slurmd", "-D", **quiet)
        wait_until(lambda: self[0].run("sinfo", "-ho", "%t").stdout == "idle\n", "the slurmds")

    def _start_job(self, count):
        self[0].run("sbatch", f"--nodes={count}", "--ntasks-per-node=2", "--no-kill", "--wrap",
                    "env | grep ^SLURM >job.new; mv job.new job; exec sleep infinity")
        wait_until((self.home / "job").exists, "the job to start")
        self.env.update(line.split("=", 1) for line in (self.home / "job").read_text().splitlines())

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

    def declare_down(self, host):
        """What the controller does by itself, minutes after a host has died."""
        self[0].run("scontrol", "update", f"NodeName={host.name}", "State=DOWN", "Reason=dead",
                    as_root=True)
