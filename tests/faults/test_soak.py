"""Daemons are killed at random under clients that check all they do. None may notice.

WEFT_SOAK_KILLS sets the number of kills, and WEFT_SEED the choices. Run with -s for the figures.
"""
import contextlib
import ctypes
import fcntl
import os
import random
import time

import psutil
import pytest
from aftermath import EPOLL, KIB, assert_needs_no_repair
from workers import Workers

from harness.cluster import names_in
from harness.library import Client, weft
from harness.programs import compile_program
from harness.soak import KILLS, SEED
from harness.waiting import wait_until

KILLS_BETWEEN_CHECKS = 10
FILE_BYTES = 600 * KIB


class Writer:
    """Changes a file through one mount, and after each close reads it through the other."""

    def __init__(self, path, elsewhere):
        self.paths = [path, elsewhere]
        self.model = bytearray()
        path.touch()

    def change(self, descriptor, chance):
        offset = chance.randrange(FILE_BYTES)
        if chance.random() < 0.15:
            os.ftruncate(descriptor, offset)
            self.model = self.model[:offset].ljust(offset, b"\0")
        else:
            data = chance.randbytes(chance.choice([1, 100, 4096, 50000, 200000]))
            assert os.pwrite(descriptor, data, offset) == len(data)
            self.model = self.model.ljust(offset, b"\0")
            self.model[offset:offset + len(data)] = data
        if chance.random() < 0.2:
            os.fsync(descriptor)

    def __call__(self, chance):
        chance.shuffle(self.paths)
        with open(self.paths[0], "r+b", buffering=0) as file:
            for _ in range(chance.randint(1, 6)):
                self.change(file.fileno(), chance)
        self.check()

    def check(self):
        assert self.paths[1].read_bytes() == self.model, self.paths[1]


class Renamer:
    """Makes, moves, links and removes names among directories on different targets."""

    def __init__(self, directories):
        self.directories = directories
        self.model = {}  # path: the file's contents, or None for a directory

    def __call__(self, chance):
        source, dest = (chance.choice(self.directories) / chance.choice("abc") for _ in range(2))
        contents = self.model.get(source)
        if source not in self.model:
            self.make(source, chance.choice([None, chance.randbytes(40000)]))
        elif dest not in self.model and contents and chance.random() < 0.3:
            os.link(source, dest)
            self.model[dest] = contents
        elif dest not in self.model or (contents and self.model[dest] not in (None, contents)):
            source.rename(dest)
            self.model[dest] = self.model.pop(source)
        else:
            (os.unlink if self.model.pop(source) else os.rmdir)(source)
        if chance.random() < 0.1:
            self.check()

    def make(self, path, contents):
        if contents:
            with open(path, "xb") as file:
                file.write(contents)
        else:
            path.mkdir()
        self.model[path] = contents

    def check(self):
        found = [parent / name for parent in self.directories for name in names_in(parent)]
        assert sorted(found) == sorted(self.model)
        for path, contents in self.model.items():
            if contents:
                assert path.read_bytes() == contents, path
                assert path.stat().st_nlink == list(self.model.values()).count(contents), path


def increment_under_a_lock(path):
    def job(_):
        with open(path, "r+b", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            os.pwrite(file.fileno(), b"%12d" % (int(file.read()) + 1), 0)
    return job


def append_a_line(path, line):
    def job(_):
        with open(path, "ab", buffering=0) as file:
            file.write(line)
    return job


def count_through_the_library(file):
    previous, expected = ctypes.c_int64(), iter(range(1 << 62))

    def job(_):
        weft.counter_add(file, 1, 1, previous)
        assert previous.value == next(expected)
        time.sleep(0.002)
    return job


def write_and_read_with_mpi(cluster):
    program = compile_program("tests/mpiio/patterns.c", compiler="mpicc")
    path = cluster.mount / "mpi"

    def job(chance):
        path.unlink(missing_ok=True)
        for direction in ("write", "read"):
            way = chance.choice(["dtype", "listio", "posix"])
            cluster.mpirun(2, program, "interleaved", direction, path, "size=8388608", "run=256",
                           f"hint:romio_pvfs2_{way}_{direction}=enable")
    return job


def kill_some(cluster, chance):
    """Kills one daemon or two, without waiting for their successors. Returns how many."""
    serving = wait_until(lambda: [row["pid"] for row in cluster.status() if row["state"] == "up"],
                         "a daemon to be up")
    killed = 0
    for pid in chance.sample(serving, min(chance.choice([1, 1, 1, 2]), len(serving))):
        with contextlib.suppress(psutil.NoSuchProcess):
            psutil.Process(pid).kill()
            killed += 1
    return killed


@pytest.mark.timeout(200 + 10 * KILLS)
@pytest.mark.parametrize("env", [{}, EPOLL], ids=["io_uring", "epoll"])
def test_clients_see_no_error_and_lose_nothing_while_daemons_are_killed(new_cluster, env):
    cluster = new_cluster(options=["--stripe-size", "16K"], env=env).make(lease_seconds=10).up()
    mounts = [cluster.mount, cluster.add_mount()]
    homes = cluster.directories_on_different_targets(4)
    (cluster.mount / "number").write_bytes(b"0")
    checked = {f"writer {number}": Writer(home / "f", cluster.seen_from(mounts[1], home / "f"))
               for number, home in enumerate(homes[1:3])}
    checked["renamer"] = Renamer(cluster.directories_on_different_targets(4))
    jobs = {**checked, "mpi": write_and_read_with_mpi(cluster)}
    lines = [b"a" * 3000 + b"\n", b"b" * 7000 + b"\n"]
    for number, mount in enumerate(mounts):
        jobs[f"locker {number}"] = increment_under_a_lock(mount / "number")
        jobs[f"appender {number}"] = append_a_line(cluster.seen_from(mount, homes[3] / "log"),
                                                   lines[number])
    chance, kills = random.Random(SEED), 0

    with Client(cluster.store) as client, client.open(cluster.inside(homes[0] / "count")) as file:
        jobs["counter"] = count_through_the_library(file)
        with Workers(jobs, SEED, sharing=["counter"]) as workers:
            while kills < KILLS:
                goal = min(kills + KILLS_BETWEEN_CHECKS, KILLS)
                while kills < goal:
                    time.sleep(chance.uniform(0, 0.6))
                    kills += kill_some(cluster, chance)
                workers.wait_for_progress()

    print(f"\nseed {SEED}: {kills} kills; rounds {workers.rounds}")
    cluster.wait_until_up()
    for job in checked.values():
        job.check()
    assert int((cluster.mount / "number").read_bytes()) == (
        workers.rounds["locker 0"] + workers.rounds["locker 1"])
    assert sorted((homes[3] / "log").read_bytes().splitlines(keepends=True)) == (
        [lines[0]] * workers.rounds["appender 0"] + [lines[1]] * workers.rounds["appender 1"])
    assert cluster.logs().count(" serving ") <= 4 + kills, "a daemon died of itself"
    assert_needs_no_repair(cluster, "--scrub")
