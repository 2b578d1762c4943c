"""What a daemon takes from its journal when it starts."""
import contextlib
import os

import psutil
import pytest

from harness.cluster import Cluster, names_in
from harness.waiting import wait_until


@pytest.fixture
def lone():
    with contextlib.closing(Cluster(1)) as cluster:
        yield cluster.up()


def journal_of(cluster):
    return cluster.store / "targets/0/metadata/journal"


@contextlib.contextmanager
def killed_afterwards(cluster):
    """Finds the processes first: asking for them would make the daemon empty its journal."""
    daemon = cluster.daemon(0)
    yield
    for process in (daemon.parent(), daemon):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    wait_until(lambda: daemon not in cluster.processes(), "the daemon to die")


def make_names(cluster, count):
    names = [f"name-{number:05}" for number in range(count)]
    for name in names:
        os.mknod(cluster.mount / name)
    return names


def test_a_killed_daemon_keeps_changes_that_filled_its_journal_several_times(lone):
    with killed_afterwards(lone):
        names = make_names(lone, 3000)
        os.setxattr(lone.mount / names[0], "user.large", bytes(65536))
        os.unlink(lone.mount / names.pop())

    fresh = lone.up().add_mount()
    assert names_in(fresh) == names
    assert os.getxattr(fresh / names[0], "user.large") == bytes(65536)
    assert lone.fsck().problems == []


def test_a_torn_entry_ends_the_journal_and_leaves_a_sound_store(lone):
    for _ in range(10):  # background work may empty the journal at any time
        with killed_afterwards(lone):
            names = make_names(lone, 20)
        contents = journal_of(lone).read_bytes()
        journal_of(lone).write_bytes(contents.replace(b"name-00012", b"name-99999"))
        lone.up()
        if (found := names_in(lone.add_mount())) != names:
            break
        for name in names:
            os.unlink(lone.mount / name)

    assert found == names[:12]
    assert lone.fsck().problems == []


def test_an_old_journal_is_not_replayed(lone):
    names = make_names(lone, 20)
    old = journal_of(lone).read_bytes()
    os.unlink(lone.mount / names.pop())
    lone.down()

    journal_of(lone).write_bytes(old)

    assert names_in(lone.up().mount) == names
    assert lone.fsck().problems == []
