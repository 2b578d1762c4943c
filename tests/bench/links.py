"""Targets behind slow links, so that the links are the limit and not this machine's processors."""
import collections
import contextlib
import itertools
import json
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench.loads import WEFT_METHOD, LoadFailed, Pattern, Timing, output_of
from harness.hosts import INTERFACE, Hosts
from harness.programs import compile_program

LINK_MBIT = 200
MIB_A_TARGET = 48
MPI_CALL_BYTES = 24 << 20

CREATE_LINK_MBIT = 1
CREATE_BURST_KIB = 4
CREATING_MOUNTS = 32  # each has one request under way, and every target must have some waiting
FILES_A_MOUNT_AND_TARGET = 50


class CappedHosts(Hosts):
    """The first host is the client, whose link is free. Each of the others serves one target."""

    def __init__(self, targets: int, mbit: int = LINK_MBIT, burst_kib: int = 128):
        super().__init__(targets + 1)
        self.env["OMPI_MCA_oob_tcp_if_include"] = INTERFACE
        cap = f"root tbf rate {mbit}mbit burst {burst_kib}k limit 8m"
        for index in range(1, targets + 1):
            self[index].shell(f"tc qdisc add dev {INTERFACE} {cap}")
            self._switch.shell(f"tc qdisc add dev port{index + 1} {cap}")

    def start_targets(self, copies: int = 1, spare_hosts: int = 0) -> None:
        targets = range(1, len(self._hosts) - spare_hosts)
        self[0].run("weft", "up", self.store, "-n", len(targets), "--data", self.data,
                    "--interface", INTERFACE, "--hosts", self.names(*targets),
                    "--copies", copies)


def sample_job(site: Hosts, title: str, pattern: Pattern) -> dict[str, float]:
    path = site.mount / "job"
    rates = {f"{title}: {verb}": Timing(**json.loads(site[0].run(
        *pattern.command(verb, path, WEFT_METHOD)).stdout)).mib_a_second
        for verb in ("write", "read")}
    site[0].run("rm", path)
    return rates


def sample(site: Hosts, mib: int) -> dict[str, float]:
    client = site[0]

    def dd(*operands: str) -> float:
        start = time.monotonic()
        client.run("dd", "bs=1M", f"count={mib}", *operands)
        return mib / (time.monotonic() - start)

    written = dd("if=/dev/zero", f"of={site.mount}/dd")
    client.run("dd", f"if={site.mount}/dd", "iflag=nocache", "count=0")  # out of the page cache
    rates = {"dd through the mount: write": written,
             "dd through the mount: read": dd(f"if={site.mount}/dd", "of=/dev/null"),
             **sample_job(site, "MPI job", Pattern("records", 2, mib << 19, MPI_CALL_BYTES))}
    client.run("rm", site.mount / "dd")
    return rates


def copy_rates(hosts: int, repeats: int) -> dict[tuple[str, bool], float]:
    """The median MiB/s of `weft cp` on one of the targets' hosts, by its way and by --all-hosts.

    The shared file system's own link is free.
    """
    mib = 2 * MIB_A_TARGET * hosts
    samples = collections.defaultdict(list)
    with contextlib.closing(CappedHosts(hosts)) as site:
        site.start_targets()
        site[0].shell(f"head -c {mib}M /dev/urandom >original")
        for repeat, is_spread in itertools.product(range(repeats), (False, True)):
            inner = f"weft:/copy-{repeat}-{is_spread}"
            for way, operands in [("in", ["original", inner]), ("out", [inner, "back"])]:
                start = time.monotonic()
                site[1].run("weft", "cp", *["--all-hosts"] * is_spread, *operands,
                            env={"WEFT_STORE": site.store})
                samples[way, is_spread].append(mib / (time.monotonic() - start))
            site[0].shell("cmp original back; rm back")
    return {key: statistics.median(rates) for key, rates in samples.items()}


@contextlib.contextmanager
def mounted_behind_links(targets: int, copies: int = 1,
                         spare_hosts: int = 0) -> Iterator[CappedHosts]:
    with contextlib.closing(CappedHosts(targets + spare_hosts)) as site:
        site.start_targets(copies, spare_hosts)
        site[0].run("mkdir", site.mount)
        site[0].run("mount.weft", site.store, site.mount)
        yield site


def medians(samples: list[dict[str, float]]) -> dict[str, float]:
    return {load: statistics.median(rates[load] for rates in samples) for load in samples[0]}


def rates_behind_links(targets: int, repeats: int) -> dict[str, float]:
    """The median MiB/s of each load."""
    with mounted_behind_links(targets) as site:
        return medians([sample(site, MIB_A_TARGET * targets) for _ in range(repeats)])


def gains_from_adding(repeats: int) -> dict[str, float]:
    """Of each load, when a running store of two hosts gets two more."""
    with mounted_behind_links(2, spare_hosts=2) as site:
        before = medians([sample(site, MIB_A_TARGET * 2) for _ in range(repeats)])
        site[0].run("weft", "add", site.store, "--hosts", site.names(3, 4))
        after = medians([sample(site, MIB_A_TARGET * 4) for _ in range(repeats)])
    return {load: after[load] / before[load] for load in before}


def sample_creates(site: Hosts, directories: list[Path], files_a_mount: int) -> float:
    """The paths are those of one new directory, on each mount."""
    client = site[0]
    program = compile_program("tests/bench/posix_load.c")
    client.run("mkdir", directories[0])
    output_of(client.run("weft", "layout", "--spread", directories[0], check=False))
    start = time.monotonic()
    loads = [client.start(program, "create", directory, files_a_mount, index * files_a_mount,
                          stdout=subprocess.DEVNULL) for index, directory in enumerate(directories)]
    statuses = [load.wait() for load in loads]
    seconds = time.monotonic() - start
    files = files_a_mount * len(directories)
    names = client.run("ls", directories[0]).stdout.split()
    if any(statuses) or sorted(names) != sorted(f"file.{number}" for number in range(files)):
        raise LoadFailed(f"{len(names)} names are listed after {files} creates")
    return files / seconds


def create_rate(targets: int, repeats: int) -> float:
    """The median of the empty files that many mounts make a second, in one spread directory."""
    with contextlib.closing(CappedHosts(targets, CREATE_LINK_MBIT, CREATE_BURST_KIB)) as site:
        site.start_targets()
        mounts = [site.data / f"mount-{index}" for index in range(CREATING_MOUNTS)]
        for mount in mounts:
            site[0].run("mkdir", mount)
            site[0].run("mount.weft", site.store, mount)
        return statistics.median(
            sample_creates(site, [mount / f"directory-{repeat}" for mount in mounts],
                           FILES_A_MOUNT_AND_TARGET * targets) for repeat in range(repeats))
