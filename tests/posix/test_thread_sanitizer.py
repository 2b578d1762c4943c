"""The mount and the library under ThreadSanitizer, which cannot follow the daemon's fibers."""
import fcntl
import os
import random
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from calls import KIB, MIB, at_once, opened, outcome
from harness.programs import build_variant, compile_program
from harness.tree import SOURCE
from harness.waiting import wait_until
from operations import ON_DESCRIPTORS, ON_PATHS, use_file

pytestmark = pytest.mark.timeout(400)

# The sanitizer needs addresses that newer kernels may give away at random.
FIXED_ADDRESSES = ["setarch", "--addr-no-randomize"]


@pytest.fixture(scope="module")
def build():
    return build_variant("threads", ["-Db_sanitize=thread"],
                         ["fuse/mount.weft", "client_lib/libweft.so.1.0.0"])


@pytest.fixture
def cluster(new_cluster):
    """With short leases, so that the thread which renews them is busy."""
    return new_cluster(options=["--stripe-size", "16K", "--lease", "6"]).up()


def reports(cluster):
    return "".join(file.read_text() for file in cluster.path.glob("report.*"))


def sanitizer_options(cluster):
    return {"TSAN_OPTIONS": f"log_path={cluster.path}/report"}


def write_file(path, _, dice):
    path.write_bytes(dice.randbytes(dice.randrange(100 * KIB)))


def use_names(root, dice):
    """Not use_file(): in its maps, another thread's truncation would raise SIGBUS."""
    for _ in range(150):
        operation = dice.choice([write_file, *(each for each in ON_PATHS if each != use_file)])
        paths = [root.joinpath(*dice.choices("abc", k=dice.randint(1, 2))) for _ in range(2)]
        assert outcome(operation, *paths, dice) != "EIO"


def share_a_file(root, dice):
    with opened(root / "locked") as descriptor:
        for _ in range(40):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            dice.choice(ON_DESCRIPTORS)(descriptor, dice)
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            with opened(root / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND) as log:
                for _ in range(3):
                    os.write(log, b"x")


def stream(root, dice):
    data = dice.randbytes(6 * MIB)
    path = root / f"stream-{dice.random()}"
    with opened(path, dice.choice([os.O_WRONLY, os.O_RDWR]) | os.O_CREAT) as descriptor:
        at_once(lambda start: os.pwrite(descriptor, data[start:start + MIB], start),
                range(0, len(data), MIB))
        os.fsync(descriptor)
    with opened(path) as descriptor:
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        copies = at_once(lambda _: b"".join(os.pread(descriptor, 64 * KIB, start)
                                            for start in range(0, len(data), 64 * KIB)), range(3))
    assert copies == [data] * 3 and os.statvfs(root).f_blocks > 0


def test_a_busy_mount_has_no_data_race_even_as_a_daemon_restarts(build, cluster):
    root = cluster.path / "sanitized"
    root.mkdir()
    mount = cluster.start(*FIXED_ADDRESSES, build / "fuse/mount.weft", "-f", cluster.store, root,
                          env=sanitizer_options(cluster))
    wait_until(lambda: root in cluster.mounts(), "the mount")
    loads = [use_names, share_a_file, stream] * 3

    with ThreadPoolExecutor(len(loads)) as pool:
        runs = [pool.submit(load, root, random.Random(seed)) for seed, load in enumerate(loads)]
        wait_until((root / "log").exists, "the work to be under way")
        cluster.kill_daemon(0)
    mount.send_signal(signal.SIGINT)

    assert (mount.wait(), reports(cluster)) == (0, ""), reports(cluster)
    assert [run.result() for run in runs] == [None] * len(loads)
    assert (cluster.mount / "log").read_bytes() == b"x" * 360


def test_threads_that_share_a_client_and_a_file_have_no_data_race(build, cluster):
    library = build / "client_lib"
    program = compile_program("tests/posix/library_threads.c", "-fsanitize=thread",
                              f"-I{SOURCE}/client_lib/include", library / "libweft.so.1.0.0",
                              f"-Wl,-rpath,{library}")

    result = cluster.run(*FIXED_ADDRESSES, program, check=False,
                         env={**sanitizer_options(cluster), "WEFT_STORE": cluster.store})

    assert (reports(cluster), result.stderr, result.returncode) == ("", "", 0)
    assert int.from_bytes((cluster.mount / "count").read_bytes(), sys.byteorder) == 4 * 30
