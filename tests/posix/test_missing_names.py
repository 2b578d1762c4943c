"""A mount that fills a new directory stops asking whether names exist. It must still see all."""
import os

import pytest

from calls import EXCHANGE, rename2

ROUNDS = 3


def leased(directory):
    directory.mkdir()
    for name in "abc":
        os.mknod(directory / name)
    return directory


def create(path, spare):
    os.mknod(path)


def make_a_directory(path, spare):
    path.mkdir()


def link(path, spare):
    os.link(spare, path)


def rename_from_afar(path, spare):
    spare.rename(path)


def rename_within(path, spare):
    (path.parent / "a").rename(path)


def exchange_and_rename(path, spare):
    rename2(spare, path.parent / "a", EXCHANGE)
    rename_within(path, spare)


WAYS = [create, make_a_directory, link, rename_from_afar, rename_within, exchange_and_rename]


@pytest.mark.parametrize("add", WAYS)
def test_a_name_that_another_mount_adds_is_found_at_once(directory, elsewhere, add):
    for number in range(ROUNDS):
        os.mknod(elsewhere / f"spare-{number}")
        ours = leased(directory / str(number))

        add(elsewhere / str(number) / "new", elsewhere / f"spare-{number}")

        assert (ours / "new").exists()


@pytest.mark.parametrize("add", WAYS)
def test_a_name_that_the_holder_adds_is_found(uncached, add):
    for number in range(ROUNDS):
        os.mknod(uncached / f"spare-{number}")
        ours = leased(uncached / str(number))

        add(ours / "new", uncached / f"spare-{number}")
        os.mknod(ours / "d")

        assert (ours / "new").exists() and not (ours / "missing").exists()


def test_a_file_in_a_directory_that_was_made_again_opens_at_once(directory, elsewhere):
    for number in range(ROUNDS):
        ours, theirs = leased(directory / str(number)), elsewhere / str(number)
        for name in "abc":
            (ours / name).unlink()

        theirs.rmdir()
        theirs.mkdir()
        os.mknod(theirs / "new")

        assert (ours / "new").read_bytes() == b""
