"""Seeded calls on three mounts at once each seem to take effect at one instant.

Each WEFT_SOAK_KILLS beyond the usual 10 adds calls, and WEFT_SEED sets the choices.
"""
import contextlib
import itertools
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.cluster import LEASE_GRANTED_SECONDS
from harness.soak import KILLS, SEED
from harness.waiting import wait_until
from linearizability import Call, find_violation, record
from subjects import Appends, Attributes, Contents, Names

SUBJECTS = [Names, Attributes, Contents, Appends]
CALLS = 30 * KILLS

pytestmark = pytest.mark.timeout(200 + 20 * KILLS)


class Callers:
    """For a `with` block: a thread on each mount, which calls on the subjects and keeps records."""

    def __init__(self, roots, kinds, write_flags=0):
        self.stack = contextlib.ExitStack()
        self.histories = {kind: [[] for _ in roots] for kind in kinds}
        self.counts = [0] * len(roots)
        self.is_over = threading.Event()
        self.subjects = [[kind(root, caller, self.stack, write_flags) for kind in kinds]
                         for caller, root in enumerate(roots)]

    def call(self, caller):
        dice = random.Random(f"{SEED} {caller}")
        for unique in itertools.count(caller + 1, len(self.counts)):
            subject = dice.choice(self.subjects[caller])
            operation, *arguments = subject.draw(dice, unique)
            self.histories[type(subject)][caller].append(record(subject, operation, arguments))
            self.counts[caller] += 1
            # Those who are always at work are never granted a lease.
            pause = LEASE_GRANTED_SECONDS * dice.uniform(0, 2) if dice.random() < 0.04 else 0
            if self.is_over.wait(pause):
                return

    def wait_for(self, calls, callers):
        goals = {caller: self.counts[caller] + calls for caller in callers}
        wait_until(lambda: any(future.done() for future in self.futures)
                   or all(self.counts[caller] >= goal for caller, goal in goals.items()),
                   "the callers to get on", timeout=60 + calls / 10)

    def __enter__(self):
        pool = self.stack.enter_context(ThreadPoolExecutor(len(self.counts)))
        self.futures = [pool.submit(self.call, caller) for caller in range(len(self.counts))]
        return self

    def __exit__(self, *_):
        self.is_over.set()
        self.stack.close()
        for future in self.futures:
            future.result()

    def violations(self):
        return "\n".join(f"{kind.__name__}: {text}" for kind, histories in self.histories.items()
                         if (text := find_violation(histories, kind.initial, kind.model)))


def prepare(cluster, directory):
    for number, folder in enumerate(cluster.directories_on_different_targets(2, directory)):
        folder.rename(directory / str(number))
    (directory / "attributes").touch(0o644)
    os.utime(directory / "attributes", (0, 0))
    return [cluster.add_mount() for _ in range(3)]


@pytest.mark.parametrize("ended, is_in_order", [(1, False), (3, True)])
def test_the_check_allows_an_old_value_only_while_the_write_is_under_way(ended, is_in_order):
    histories = [[Call(0, ended, "write", [0, 7], None)], [Call(2, 4, "read", [0], None)]]

    assert (find_violation(histories, (), Contents.model) is None) == is_in_order


@pytest.mark.parametrize("kind", SUBJECTS)
def test_calls_on_three_mounts_are_linearizable(cluster, directory, kind):
    roots = [cluster.seen_from(point, directory) for point in prepare(cluster, directory)]

    with Callers(roots, [kind]) as callers:
        callers.wait_for(CALLS, range(3))

    assert not (violations := callers.violations()), violations


def test_they_are_so_while_daemons_are_killed_and_mounts_are_stopped(own_cluster):
    points = prepare(own_cluster, own_cluster.mount)
    dice = random.Random(SEED)

    # Nobody could see the writes that a stopped mount held back.
    with Callers(points, SUBJECTS, os.O_DSYNC) as callers:
        for _ in range(KILLS // 5):
            callers.wait_for(100, range(3))
            own_cluster.kill_daemon(dice.randrange(own_cluster.targets))
            callers.wait_for(100, range(3))
            stopped, *others = dice.sample(range(3), 3)
            with own_cluster.mount_stopped(points[stopped]):
                callers.wait_for(100, others)
        callers.wait_for(100, range(3))

    assert not (violations := callers.violations()), violations
