"""Seeded operations give the same results and errors on mounts as in a local directory."""
import contextlib
import fcntl
import os
import random

import pytest

from calls import opened, outcome
from operations import ON_DESCRIPTORS, ON_PATHS, digest, examine, rename, unlink, use_file

STEPS = 1500

pytestmark = pytest.mark.timeout(400)


def everything_in(root):
    return {path.relative_to(root): (examine(path), path.is_file() and digest(path.read_bytes()))
            for path in root.rglob("*")}


def compare(seed, local, mounts, operations, choose_path):
    dice = random.Random(seed)
    successes = 0
    for step in range(STEPS):
        [operation] = dice.choices(list(operations), operations.values())
        path, other = choose_path(dice), choose_path(dice)
        expected, found = (
            outcome(operation, root / path, root / other, random.Random(f"{seed} {step}"))
            for root in (local, mounts[step % len(mounts)]))
        assert found == expected, f"step {step}: {operation.__name__} {path} {other}"
        successes += not isinstance(expected, str)
    assert successes > STEPS / 5


def path_in_tree(local):
    """Mostly a name in a directory that exists, so that the tree grows."""
    def choose(dice):
        path = dice.choice("abcde")
        while path.count("/") < 3 and dice.random() < (0.7 if (local / path).is_dir() else 0.05):
            path += "/" + dice.choice("abc")
        return path

    return choose


@pytest.fixture(autouse=True)
def small_strips(directory):
    os.setxattr(directory, "user.weft.stripe_size", b"4096")


@pytest.mark.parametrize("seed", [1, 2])
def test_two_mounts_without_caches_act_in_turn_as_one_local_directory(
        cluster, directory, uncached, tmp_path, seed):
    mounts = [uncached, cluster.seen_from(cluster.add_mount("cache=0"), directory)]

    compare(seed, tmp_path, mounts, ON_PATHS, path_in_tree(tmp_path))

    assert everything_in(mounts[0]) == everything_in(mounts[1]) == everything_in(tmp_path)


@pytest.mark.parametrize("seed", [3, 4])
def test_one_mount_acts_as_a_local_directory_however_long_it_caches(
        elsewhere, uncached, tmp_path, seed):
    compare(seed, tmp_path, [elsewhere], ON_PATHS, path_in_tree(tmp_path))

    assert everything_in(elsewhere) == everything_in(uncached) == everything_in(tmp_path)


@pytest.mark.parametrize("seed", [5, 6])
def test_two_caching_mounts_in_turn_open_what_a_local_directory_would(
        cluster, directory, elsewhere, uncached, tmp_path, seed):
    folders = [folder.name for folder in cluster.directories_on_different_targets(2, directory)]
    for folder in folders:
        (tmp_path / folder).mkdir()

    compare(seed, tmp_path, [directory, elsewhere], {use_file: 8, rename: 4, unlink: 1},
            lambda dice: f"{dice.choice(folders)}/{dice.choice('abc')}")

    assert everything_in(uncached) == everything_in(tmp_path)


@pytest.mark.parametrize("lock", [fcntl.flock, fcntl.lockf])
def test_descriptors_that_stay_open_on_two_mounts_agree_under_a_lock(
        directory, elsewhere, tmp_path, lock):
    dice = random.Random(7)
    with contextlib.ExitStack() as stack:
        local, *mounted = (stack.enter_context(opened(root / "file"))
                           for root in (tmp_path, directory, elsewhere))
        for step in range(STEPS // 2):
            operation, descriptor = dice.choice(ON_DESCRIPTORS), dice.choice(mounted)
            lock(descriptor, fcntl.LOCK_EX)
            found = operation(descriptor, random.Random(step))
            lock(descriptor, fcntl.LOCK_UN)
            assert found == operation(local, random.Random(step)), f"{step}: {operation.__name__}"
