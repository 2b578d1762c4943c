"""A daemon's reply that a writer's close has overtaken does not bring the old size back."""
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from calls import opened
from harness.cluster import OVER_TCP
from harness.interposer import Interposer
from harness.waiting import wait_until

DATA = b"written"


def size_by_open(path, _):
    """A read past the end would make the kernel ask for the size again."""
    with opened(path, os.O_RDONLY) as descriptor:
        return len(os.read(descriptor, len(DATA)))


def size_by_stat(_, located):
    return os.fstat(located).st_size


@pytest.mark.parametrize("held, cache, look", [("open", 600, size_by_open),
                                               ("getattr", 0, size_by_stat)])
def test_a_call_that_races_a_close_sees_what_was_written(new_cluster, tmp_path, held, cache, look):
    interposer = Interposer(tmp_path)
    cluster = new_cluster(targets=1, env=interposer.env | OVER_TCP).up()
    path = cluster.add_mount(f"cache={cache}") / "file"
    writer = os.open(path, os.O_WRONLY | os.O_CREAT)
    os.write(writer, DATA)

    # With O_PATH, the mount does not have the file open.
    with ThreadPoolExecutor(1) as pool, opened(path, os.O_PATH) as located:
        with interposer.holding_reply(held, lambda: pool.submit(look, path, located)) as size:
            os.close(writer)
            wait_until(lambda: interposer.count("releases"), "the mount to let go of the writer")

        assert size.result() == len(DATA)
