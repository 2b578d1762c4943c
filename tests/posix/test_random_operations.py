"""Seeded operations on three mounts in turn give the same results as in one local directory.

Each WEFT_SOAK_KILLS beyond the usual 10 adds steps, and WEFT_SEED sets the choices.
"""
import contextlib
import fcntl
import os
import random

import pytest

from calls import outcome
from harness.soak import KILLS, SEED
from operations import ON_DESCRIPTORS, ON_PATHS, allocate, digest, examine, use_file, write

STEPS = 150 * KILLS
HELD_PER_MOUNT = 3

pytestmark = pytest.mark.timeout(200 + 20 * KILLS)


def everything_in(root):
    return {path.relative_to(root): (examine(path), path.is_file() and digest(path.read_bytes()))
            for path in root.rglob("*")}


class Twins:
    """Does everything to a local directory, and to its twin on one of several mounts."""

    def __init__(self, local, mounts, seed):
        self.local, self.mounts, self.awake = local, mounts, mounts
        self.dice = random.Random(seed)
        self.held = {mount: [] for mount in mounts}  # pairs of descriptors
        self.steps = self.successes = 0
        os.setxattr(mounts[0], "user.weft.stripe_size", b"4096")

    def choose_path(self):
        """Mostly a name in a directory that exists, so that the tree grows."""
        path = self.dice.choice("abcde")
        while path.count("/") < 3 and self.dice.random() < (
                0.7 if (self.local / path).is_dir() else 0.05):
            path += "/" + self.dice.choice("abc")
        return path

    def compare(self, operation, *argument_lists):
        seed = self.dice.random()
        expected, found = (outcome(operation, *arguments, random.Random(seed))
                           for arguments in argument_lists)
        assert found == expected, f"step {self.steps}: {operation.__name__} {argument_lists[1]}"
        self.successes += not isinstance(expected, str)

    def hold_file(self, mount):
        """Mostly one of two, so that several mounts have it open. It may be renamed or removed."""
        path = self.dice.choice(["e", "e", "f", "f", self.choose_path()])
        flags = os.O_CREAT | self.dice.choice([os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_RDWR,
                                               os.O_WRONLY | os.O_APPEND])
        pair = [outcome(os.open, root / path, flags) for root in (self.local, mount)]
        if all(isinstance(descriptor, int) for descriptor in pair):
            self.held[mount].append(pair)
        else:
            assert pair[1] == pair[0], f"step {self.steps}: open {mount / path}"
        self.let_go(mount, HELD_PER_MOUNT)

    def let_go(self, mount, kept=0):
        while len(self.held[mount]) > kept:
            for descriptor in self.held[mount].pop(0):
                os.close(descriptor)

    def deliver_writes(self, mounts):
        for mount in mounts:
            for _, descriptor in self.held[mount]:
                os.close(os.dup(descriptor))

    def make_way(self, mount, operation):
        """Mounts deliver the writes that they hold back in any order, so those must not overlap."""
        if operation in (write, allocate, use_file):
            self.deliver_writes(set(self.awake) - {mount})

    def step(self, mount):
        chance = self.dice.random()
        if chance < 0.04:
            self.hold_file(mount)
        elif chance < 0.4 and self.held[mount]:
            local, mounted = self.dice.choice(self.held[mount])
            operation = self.dice.choice(ON_DESCRIPTORS)
            if not fcntl.fcntl(local, fcntl.F_GETFL) & os.O_APPEND or operation is not write:
                self.make_way(mount, operation)
            self.compare(operation, [local], [mounted])
        else:
            [operation] = self.dice.choices(list(ON_PATHS), ON_PATHS.values())
            path, other = self.choose_path(), self.choose_path()
            self.make_way(mount, operation)
            self.compare(operation, *([root / path, root / other] for root in (self.local, mount)))
        self.steps += 1

    def run(self, steps, mounts):
        self.awake = mounts
        for _ in range(steps):
            self.step(self.dice.choice(mounts))

    def check_the_end(self):
        assert self.successes > self.steps / 5
        for mount in self.mounts:
            assert everything_in(mount) == everything_in(self.local)

    def close(self):
        for mount in self.mounts:
            self.let_go(mount)


@pytest.mark.parametrize("options", [[None], [None, "cache=600", "cache=0"]],
                         ids=["one mount", "three mounts"])
def test_mounts_act_in_turn_as_one_local_directory(cluster, directory, tmp_path, options):
    mounts = [cluster.seen_from(cluster.add_mount(each), directory) for each in options]

    with contextlib.closing(Twins(tmp_path, mounts, SEED)) as twins:
        twins.run(STEPS, mounts)
        twins.check_the_end()


def test_they_do_so_while_daemons_are_killed_and_mounts_are_stopped(own_cluster, tmp_path):
    mounts = [own_cluster.mount, own_cluster.add_mount(), own_cluster.add_mount()]

    with contextlib.closing(Twins(tmp_path, mounts, f"faults {SEED}")) as twins:
        for _ in range(STEPS // 1500):
            for _ in range(3):
                twins.run(200, mounts)
                own_cluster.kill_daemon(twins.dice.randrange(own_cluster.targets))
            twins.run(200, mounts)
            stopped, *others = twins.dice.sample(mounts, 3)
            # Nobody could see the writes that it held back.
            twins.deliver_writes([stopped])
            with own_cluster.mount_stopped(stopped):
                twins.run(200, others)
            twins.run(200, mounts)
        twins.check_the_end()
