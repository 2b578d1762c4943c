"""Several mounts change the same names at once."""
import collections
import itertools
import os
import random
import threading

import pytest

from calls import EXCHANGE, NOREPLACE, at_once, opened, outcome, rename2
from harness.cluster import names_in

ROUNDS = 60
LOST_THE_RACE = {"ENOENT", "EEXIST", "ENOTEMPTY", "EINVAL", "ESTALE"}


@pytest.fixture
def views(cluster, directory):
    """The directory on three mounts with default options."""
    return [directory] + [cluster.seen_from(cluster.add_mount(), directory) for _ in range(2)]


@pytest.fixture
def folders(cluster, directory):
    return [folder.name for folder in cluster.directories_on_different_targets(3, directory)]


def race(*runners):
    """Starts the runners together in each round, and returns the outcomes of each round."""
    start = threading.Barrier(len(runners), timeout=60)

    def run(runner):
        return [(start.wait(), outcome(runner, number))[1] for number in range(ROUNDS)]

    return list(zip(*at_once(run, runners)))


def create(path, _):
    os.close(os.open(path, os.O_CREAT | os.O_EXCL))


@pytest.mark.parametrize("make", [
    create,
    lambda path, _: os.mkdir(path),
    lambda path, own: os.symlink(own, path),
    lambda path, own: os.link(own, path),
    lambda path, own: rename2(own, path, NOREPLACE),
], ids=["create", "mkdir", "symlink", "link", "rename"])
def test_exactly_one_mount_wins_a_new_name(views, folders, uncached, make):
    def runner(view, folder):
        for number in range(ROUNDS):
            (view / folder / str(number)).touch()
        return lambda number: make(view / str(number), view / folder / str(number))

    for outcomes in race(*map(runner, views, folders)):
        assert collections.Counter(outcomes) == {None: 1, "EEXIST": 2}
    assert len(names_in(uncached)) == ROUNDS + len(folders)


def test_mounts_that_create_one_name_without_excl_share_one_file(views, uncached):
    def runner(place, view):
        def write(number):
            with opened(view / str(number)) as descriptor:
                os.pwrite(descriptor, b"abc"[place:place + 1], place)
        return write

    assert set(race(*itertools.starmap(runner, enumerate(views)))) == {(None, None, None)}
    assert {path.read_bytes() for path in uncached.iterdir()} == {b"abc"}


def test_exactly_one_mount_moves_a_name(views, folders, uncached):
    for number in range(ROUNDS):
        (views[0] / str(number)).touch()

    def runner(view, folder):
        return lambda number: os.rename(view / str(number), view / folder / str(number))

    for outcomes in race(*map(runner, views, folders)):
        assert collections.Counter(outcomes) == {None: 1, "ENOENT": 2}
    moved = [name for folder in folders for name in names_in(uncached / folder)]
    assert sorted(map(int, moved)) == list(range(ROUNDS))


def test_a_directory_is_removed_or_gets_an_entry_but_never_both(views, uncached):
    for number in range(ROUNDS):
        (views[0] / str(number)).mkdir()
        (views[0] / f"file-{number}").touch()

    rounds = race(lambda n: os.rmdir(views[0] / str(n)),
                  lambda n: os.mkdir(views[1] / str(n) / "made"),
                  lambda n: os.rename(views[2] / f"file-{n}", views[2] / str(n) / "moved"))

    for number, (removed, made, moved) in enumerate(rounds):
        if removed is None:
            assert {made, moved} <= {"ENOENT", "ESTALE"} and (uncached / f"file-{number}").exists()
        else:
            assert (removed, made, moved) == ("ENOTEMPTY", None, None)
            assert names_in(uncached / str(number)) == ["made", "moved"]


def test_three_moves_that_would_close_a_cycle_never_all_succeed(views, uncached):
    for number, name in itertools.product(range(ROUNDS), "abc"):
        (views[0] / f"{name}{number}").mkdir()

    def runner(view, moved, into):
        return lambda n: os.rename(view / f"{moved}{n}", view / f"{into}{n}" / f"{moved}{n}")

    for outcomes in race(*map(runner, views, "abc", "bca")):
        assert outcomes.count(None) in (1, 2) and set(outcomes) <= {None, "ENOENT", "EINVAL"}
    assert len(list(uncached.rglob("*"))) == 3 * ROUNDS


def test_a_storm_of_changes_keeps_every_name_and_link_count(views, uncached):
    """Renames never replace, so each success changes the number of names by a known amount."""
    changes = [(1, lambda path, _: os.mkdir(path)), (1, create), (1, os.link),
               (-1, lambda path, _: os.rmdir(path)), (-1, lambda path, _: os.unlink(path)),
               (0, lambda path, other: rename2(path, other, NOREPLACE)),
               (0, lambda path, other: rename2(path, other, EXCHANGE))]

    def storm(seed):
        dice, view, tally = random.Random(seed), views[seed % len(views)], []
        for _ in range(400):
            paths = [view.joinpath(*dice.choices("abc", k=dice.randint(1, 3))) for _ in range(2)]
            [(names, change)] = dice.choices(changes, [4, 1, 1, 2, 3, 3, 3])
            error = outcome(change, *paths)
            # ELOOP is the kernel's answer to finding a directory that it has cached as an ancestor.
            assert error in {None, "ENOTDIR", "EISDIR", "EPERM", "ELOOP", *LOST_THE_RACE}
            tally += [] if error else [names]
        return tally

    tally = sum(at_once(storm, range(6)), [])

    paths = list(uncached.rglob("*"))
    names_of_inode = collections.Counter(path.stat().st_ino for path in paths)
    assert len(tally) > 50 and len(paths) == sum(tally)
    for path in paths:
        status = path.stat()
        if path.is_dir():
            assert names_of_inode[status.st_ino] == 1
            assert status.st_nlink == 2 + sum(child.is_dir() for child in path.iterdir())
        else:
            assert status.st_nlink == names_of_inode[status.st_ino]


def test_a_name_that_keeps_being_replaced_always_opens_whole(views, folders):
    current = f"{folders[0]}/current"
    (views[0] / current).write_text("0 " * 100)
    done = threading.Event()

    def replace():
        try:
            for number in range(1, 300):
                (views[0] / folders[number % 2] / "new").write_text(f"{number} " * 100)
                (views[0] / folders[number % 2] / "new").rename(views[0] / current)
        finally:
            done.set()

    def watch(view):
        last = 0
        while not done.is_set():
            words = (view / current).read_text().split()
            assert words == words[:1] * 100 and int(words[0]) >= last
            last = int(words[0])

    at_once(lambda view: watch(view) if view else replace(), [None, *views])


def test_a_listing_has_each_lasting_name_once_while_others_come_and_go(views):
    lasting = [f"lasting-{number}" for number in range(1500)]
    for name in lasting:
        (views[0] / name).touch()
    listed = []

    with os.scandir(views[1]) as listing:
        for step, entry in enumerate(listing):
            listed.append(entry.name)
            view = views[step // 10 % 2]
            if step % 10 == 0:
                (view / f"passing-{step}").touch()
                (view / "new").touch()
                (view / "new").rename(view / lasting[step % len(lasting)])
            elif step % 30 == 5:
                (view / f"passing-{step - 5}").unlink()

    assert len(listed) == len(set(listed)) and set(lasting) <= set(listed)


def test_removing_entries_as_they_are_listed_empties_the_directory(directory, uncached):
    for number in range(1200):
        (directory / str(number)).touch()

    with os.scandir(directory) as listing:
        for entry in listing:
            os.unlink(entry)

    assert names_in(uncached) == []
