"""Targets behind slow links, so that the links are the limit and not this machine's processors."""
import collections
import contextlib
import itertools
import json
import statistics
import time

from bench.loads import WEFT_METHOD, Pattern, Timing
from harness.hosts import INTERFACE, Hosts

LINK_MBIT = 200
MIB_A_TARGET = 48
MPI_CALL_BYTES = 24 << 20


class CappedHosts(Hosts):
    """The first host is the client, whose link is free. Each of the others serves one target."""

    def __init__(self, targets: int):
        super().__init__(targets + 1)
        self.env["OMPI_MCA_oob_tcp_if_include"] = INTERFACE
        cap = f"root tbf rate {LINK_MBIT}mbit burst 128k limit 8m"
        for index in range(1, targets + 1):
            self[index].shell(f"tc qdisc add dev {INTERFACE} {cap}")
            self._switch.shell(f"tc qdisc add dev port{index + 1} {cap}")


def sample(site: Hosts, mib: int) -> dict[str, float]:
    client = site[0]

    def dd(*operands: str) -> float:
        start = time.monotonic()
        client.run("dd", "bs=1M", f"count={mib}", *operands)
        return mib / (time.monotonic() - start)

    def mpi_job(verb: str) -> float:
        pattern = Pattern("records", 2, mib << 19, MPI_CALL_BYTES)
        output = client.run(*pattern.command(verb, site.mount / "job", WEFT_METHOD)).stdout
        return Timing(**json.loads(output)).mib_a_second

    written = dd("if=/dev/zero", f"of={site.mount}/dd")
    client.run("dd", f"if={site.mount}/dd", "iflag=nocache", "count=0")  # out of the page cache
    rates = {"dd through the mount: write": written,
             "dd through the mount: read": dd(f"if={site.mount}/dd", "of=/dev/null"),
             "MPI job: write": mpi_job("write"), "MPI job: read": mpi_job("read")}
    client.run("rm", site.mount / "dd", site.mount / "job")
    return rates


def copy_rates(hosts: int, repeats: int) -> dict[tuple[str, bool], float]:
    """The median MiB/s of `weft cp` on one of the targets' hosts, by its way and by --all-hosts.

    The shared file system's own link is free.
    """
    mib = 2 * MIB_A_TARGET * hosts
    samples = collections.defaultdict(list)
    with contextlib.closing(CappedHosts(hosts)) as site:
        site[0].run("weft", "up", site.store, "-n", hosts, "--data", site.data, "--interface",
                    INTERFACE, "--hosts", site.names(*range(1, hosts + 1)))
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


def rates_behind_links(targets: int, repeats: int) -> dict[str, float]:
    """The median MiB/s of each load."""
    with contextlib.closing(CappedHosts(targets)) as site:
        site[0].run("weft", "up", site.store, "-n", targets, "--data", site.data, "--interface",
                    INTERFACE, "--hosts", site.names(*range(1, targets + 1)))
        site[0].run("mkdir", site.mount)
        site[0].run("mount.weft", site.store, site.mount)
        samples = [sample(site, MIB_A_TARGET * targets) for _ in range(repeats)]
    return {load: statistics.median(rates[load] for rates in samples) for load in samples[0]}
