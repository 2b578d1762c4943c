"""The file systems under test: four servers each, one copy of the data, and default settings."""
import contextlib
import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable

from bench.machine import ADDRESS
from harness.cluster import Cluster
from harness.sandbox import Sandbox
from harness.waiting import wait_until

SERVERS = 4
TCP_SUFFIX = "-tcp"


@dataclass(frozen=True)
class System:
    """One folder as two clients see it. What the writer makes, the reader has never cached."""

    name: str
    writer: Path
    reader: Path
    version: str = ""
    store: Path | None = None  # only Weft has one
    disks: tuple[Path, ...] = ()  # the local folders that hold its data, if they are known

    def series(self, name: str) -> str:
        """For a load that Weft compares with another on the same store."""
        return name + TCP_SUFFIX if self.name.endswith(TCP_SUFFIX) else name

    def below(self, folder: str) -> "System":
        (self.writer / folder).mkdir()
        return replace(self, writer=self.writer / folder, reader=self.reader / folder)

    def forget(self, name: str) -> None:
        """Takes a file out of both clients' page caches. The local limit is the page cache."""
        if self.name == "local":
            return
        for folder in (self.writer, self.reader):
            drop_pages(folder / name, sync=self.writer == self.reader)

    def forget_disks(self) -> None:
        """Takes the servers' files out of the page cache, and leaves the machine's others in."""
        for disk in self.disks:
            for path in filter(Path.is_file, disk.rglob("*")):
                with contextlib.suppress(FileNotFoundError):
                    drop_pages(path, sync=True)


def drop_pages(path: Path, sync: bool) -> None:
    with open(path, "rb", buffering=0) as file:
        if sync:
            os.fsync(file)  # dirty pages would stay
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def folders(sandbox: Sandbox, *names: str) -> list[Path]:
    for name in names:
        (sandbox.path / name).mkdir()
    return [sandbox.path / name for name in names]


def weft_system(cluster: Cluster) -> System:
    version = cluster.run("weft", "--version").stdout.split()[-1]
    disks = tuple(cluster.path / server["path"] for server in cluster.status())
    return System("weft", cluster.mount, cluster.add_mount(), version, cluster.store, disks)


def start_weft() -> System:
    return weft_system(Cluster(SERVERS).up())


def start_weft_over_tcp() -> System:
    """As the peers talk. These daemons offer no client shared memory."""
    cluster = Cluster(SERVERS, env={"WEFT_TRANSPORT": "tcp"}).up()
    return replace(weft_system(cluster), name="weft" + TCP_SUFFIX)


def start_local() -> System:
    path = Sandbox().path
    return System("local", path, path, disks=(path,))


def start_bindfs() -> System:
    """What FUSE alone costs: two mounts that pass each call on to one local folder."""
    sandbox = Sandbox()
    disk, *mounts = folders(sandbox, "disk", "writer", "reader")
    for mount in mounts:
        sandbox.run("bindfs", disk, mount)
    return System("bindfs", mounts[0], mounts[1], package_version(sandbox, "bindfs"), disks=(disk,))


def start_moosefs() -> System:
    sandbox = Sandbox()

    def start_server(program: str, folder: Path, **settings: object) -> None:
        settings.update(WORKING_USER="root", WORKING_GROUP="root", DATA_PATH=folder, NICE_LEVEL=0)
        (folder / "settings").write_text("".join(f"{k} = {v}\n" for k, v in settings.items()))
        sandbox.run(program, "-c", folder / "settings", "start")

    master, *mounts = folders(sandbox, "master", "writer", "reader")
    (master / "exports").write_text("* / rw,alldirs,admin,maproot=0:0\n")
    (master / "metadata.mfs").write_text("MFSM NEW")
    start_server("mfsmaster", master, EXPORTS_FILENAME=master / "exports")
    disks = folders(sandbox, *(f"disk-{number}" for number in range(SERVERS)))
    for number, disk in enumerate(disks):
        [server] = folders(sandbox, f"server-{number}")
        (server / "disks").write_text(f"{disk}\n")
        start_server("mfschunkserver", server, MASTER_HOST=ADDRESS,
                     CSSERV_LISTEN_PORT=9422 + number, HDD_CONF_FILENAME=server / "disks")
    for mount in mounts:
        sandbox.run("mfsmount", mount, "-H", ADDRESS, "-o", "mfsnice=0")
    sandbox.run("mfssetgoal", "1", mounts[0])
    sandbox.run("mfssettrashtime", "0", mounts[0])
    one_disk = shutil.disk_usage(sandbox.path).free
    wait_until(lambda: shutil.disk_usage(mounts[0]).free > (SERVERS - 0.5) * one_disk,
               "MooseFS to have all its chunkservers", 60)
    return System("moosefs", mounts[0], mounts[1], package_version(sandbox, "moosefs-master"),
                  disks=tuple(disks))


def start_glusterfs() -> System:
    sandbox = Sandbox()
    # Its fixed folders are covered with empty ones, in our mount namespace only.
    for fixed in ("/var/lib/glusterd", "/var/log/glusterfs", "/run"):
        sandbox.run("mount", "--mkdir", "--bind", *folders(sandbox, Path(fixed).name), fixed)
    sandbox.run("glusterd")
    bricks = folders(sandbox, *(f"brick-{number}" for number in range(SERVERS)))
    volume = ["gluster", "--mode=script", "volume"]
    sandbox.run(*volume, "create", "bench", *(f"{ADDRESS}:{brick}" for brick in bricks), "force")
    sandbox.run(*volume, "start", "bench")
    mounts = folders(sandbox, "writer", "reader")
    for mount in mounts:
        sandbox.run("glusterfs", f"--volfile-server={ADDRESS}", "--volfile-id=bench", mount)
    return System("glusterfs", mounts[0], mounts[1], package_version(sandbox, "glusterfs-server"),
                  disks=tuple(bricks))


def package_version(sandbox: Sandbox, package: str) -> str:
    return str(sandbox.run("dpkg-query", "--show", "--showformat=${Version}", package).stdout)


STARTERS: dict[str, Callable[[], System]] = {
    "weft": start_weft, "weft-tcp": start_weft_over_tcp, "moosefs": start_moosefs,
    "glusterfs": start_glusterfs, "bindfs": start_bindfs, "local": start_local,
}
PEERS = ("moosefs", "glusterfs")
