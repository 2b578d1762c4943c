"""Stores for fsck.weft to work on."""
import contextlib

import pytest

from workshop import Workshop


@pytest.fixture(scope="session")
def kept_workshops():
    kept = []
    yield kept
    for shop in kept:
        shop.close()


@pytest.fixture
def shop(kept_workshops):
    """A running store with no mount and no files. Tests share it, if they leave it sound."""
    made = kept_workshops.pop() if kept_workshops else Workshop().up()
    yield made
    with contextlib.ExitStack() as stack:
        stack.callback(made.close)
        made.assert_clean()
        with made.mounted() as root:
            made.run("find", root, "-mindepth", 1, "-delete")
        made.wait_for_reaper()
        stack.pop_all()
    kept_workshops.append(made)


@pytest.fixture
def own_shop():
    with contextlib.closing(Workshop()) as made:
        yield made.up()
