"""What a second copy costs, and what the loss of a host does, on four hosts behind slow links."""
import json
import statistics
import time

from bench.links import MIB_A_TARGET, medians, mounted_behind_links, sample, sample_job
from bench.loads import LoadFailed, Pattern, Timing, output_of
from harness.hosts import Hosts
from harness.programs import compile_program
from harness.waiting import wait_until

HOSTS = 4
SMALL_FILES = 4000
STORED_MIB = 256
STREAM_MIB = 64
STRIDED_PATTERNS = {"Runs of 64 B": Pattern("interleaved", 2, 96 << 20, 64),
                    "Runs of 1 KiB": Pattern("interleaved", 2, 96 << 20, 1024),
                    "Tiles": Pattern("tiles", 6, 18),
                    "3-D block": Pattern("block", 8, 368),
                    "FLASH": Pattern("flash", 8, 256)}


def sample_small_files(site: Hosts, name: str) -> dict[str, float]:
    """Read through a second mount, which has nothing of them in its cache."""
    program = compile_program("tests/bench/posix_load.c")
    site[0].run("mkdir", site.mount / name)
    return {f"Small files: {verb}": SMALL_FILES / Timing(**json.loads(output_of(site[0].run(
        program, f"{verb}-small", mount / name, SMALL_FILES, check=False)))).seconds
        for verb, mount in (("write", site.mount), ("read", site.data / "second"))}


def rates(copies: int, repeats: int) -> dict[str, float]:
    with mounted_behind_links(HOSTS, copies) as site:
        site[0].run("mkdir", site.data / "second")
        site[0].run("mount.weft", site.store, site.data / "second")
        return medians([{**sample(site, MIB_A_TARGET * HOSTS),
                         **sample_small_files(site, f"small-{repeat}")}
                        for repeat in range(repeats)])


def strided_rates(copies: int, repeats: int) -> dict[str, float]:
    with mounted_behind_links(HOSTS, copies) as site:
        return medians([{load: rate for title, pattern in STRIDED_PATTERNS.items()
                         for load, rate in sample_job(site, title, pattern).items()}
                        for _ in range(repeats)])


def lose_a_host() -> tuple[float, float, float]:
    """The seconds of the first write after it; and a stream's MiB/s during and after rebuilding."""
    def seconds_to_write(name: str, mib: int) -> float:
        start = time.monotonic()
        site[0].run("dd", "if=/dev/urandom", f"of={site.mount}/{name}", "bs=1M", f"count={mib}",
                    "conv=notrunc")
        return time.monotonic() - start

    def states() -> set[str]:
        return {copy["state"] for server in site.status() for copy in server["copies"]}

    with mounted_behind_links(HOSTS, 2) as site:
        seconds_to_write("stored", STORED_MIB)
        site.silence(site[HOSTS])
        site[HOSTS].die()
        stall_seconds = seconds_to_write("stream", HOSTS)
        wait_until(lambda: "rebuilding" in states(), "the rebuilding to begin", timeout=60)
        during = []
        while "rebuilding" in states():
            during.append(STREAM_MIB / seconds_to_write("stream", STREAM_MIB))
        if not during:
            raise LoadFailed("the rebuilding was over before the stream began")
        after = [STREAM_MIB / seconds_to_write("stream", STREAM_MIB) for _ in range(3)]
    return stall_seconds, statistics.median(during), statistics.median(after)
