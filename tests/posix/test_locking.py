"""flock(2) and fcntl(2) locks, within a mount and between mounts."""
import contextlib
import errno
import fcntl
import os
import re
import signal
import struct
import sys
from fcntl import LOCK_EX, LOCK_NB, LOCK_SH, LOCK_UN
from pathlib import Path
from subprocess import PIPE

import pytest

from calls import MIB, Child, at_once, libc, opened, outcome
from harness.cluster import home_target
from harness.library import fails_with
from harness.waiting import wait_until

FLOCK_STRUCT = "hhqqi4x"

both_kinds = pytest.mark.parametrize("lock", [fcntl.flock, fcntl.lockf])


@pytest.fixture(params=["same mount", "other mount"])
def rival_view(request, directory):
    return directory if request.param == "same mount" else request.getfixturevalue("elsewhere")


def holder(path, lock, *arguments):
    """Steps: take a lock; close the file."""
    with opened(path) as descriptor:
        yield lock(descriptor, *arguments)
    yield


def attempt(path, lock, mode, *span):
    with Child(holder, path, lock, mode | LOCK_NB, *span) as child:
        return child.step()


def lock_in_the_way(descriptor):
    question = struct.pack(FLOCK_STRUCT, fcntl.F_WRLCK, 0, 0, 0, 0)
    return struct.unpack(FLOCK_STRUCT, fcntl.fcntl(descriptor, fcntl.F_GETLK, question))


def waits_for_a_lock(process):
    return re.search("setlk|flock", Path(f"/proc/{process.pid}/stack").read_text())


def begin_to_wait(child):
    child.begin_step()
    wait_until(lambda: waits_for_a_lock(child), "the child to wait")


@both_kinds
def test_only_shared_locks_go_together(directory, rival_view, lock):
    with opened(directory / "file") as descriptor:
        for held, expected in [(LOCK_SH, [None, "EAGAIN"]), (LOCK_EX, ["EAGAIN", "EAGAIN"]),
                               (LOCK_UN, [None, None])]:
            lock(descriptor, held)
            assert [attempt(rival_view / "file", lock, mode)
                    for mode in (LOCK_SH, LOCK_EX)] == expected


def test_the_two_kinds_of_lock_ignore_each_other(directory, rival_view):
    with opened(directory / "file") as descriptor:
        fcntl.flock(descriptor, LOCK_EX)
        assert attempt(rival_view / "file", fcntl.lockf, LOCK_EX) is None


def test_unlocking_the_middle_of_a_range_leaves_both_ends(directory, rival_view):
    with opened(directory / "file") as descriptor:
        fcntl.lockf(descriptor, LOCK_EX, 30, 10)
        fcntl.lockf(descriptor, LOCK_UN, 10, 20)

        refused = [offset for offset in (9, 10, 19, 20, 29, 30, 39, 40)
                   if attempt(rival_view / "file", fcntl.lockf, LOCK_EX, 1, offset)]

    assert refused == [10, 19, 30, 39]


def test_getlk_describes_the_lock_and_names_a_holder_on_the_same_mount(directory, rival_view):
    with Child(holder, directory / "file", fcntl.lockf, LOCK_SH, 20, 10) as child:
        child.step()
        with opened(rival_view / "file") as descriptor:
            answer = lock_in_the_way(descriptor)

    assert answer == (fcntl.F_RDLCK, 0, 10, 20, child.pid if rival_view == directory else 0)


def lock_description(descriptor, _):
    fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, struct.pack(FLOCK_STRUCT, fcntl.F_WRLCK, 0, 0, 0, 0))


@pytest.mark.parametrize("lock, rival, expected", [
    (fcntl.lockf, fcntl.lockf, None),
    (lock_description, fcntl.lockf, "EAGAIN"),
    (fcntl.flock, fcntl.flock, "EAGAIN"),
])
def test_closing_a_duplicate_drops_only_a_lock_of_the_process(
        directory, elsewhere, lock, rival, expected):
    with opened(directory / "file") as descriptor:
        lock(descriptor, LOCK_EX)
        os.close(os.dup(descriptor))
        assert attempt(elsewhere / "file", rival, LOCK_EX) == expected


@both_kinds
def test_a_lock_is_free_as_soon_as_its_file_is_closed(directory, rival_view, lock):
    """As HDF5 expects, which neither unlocks nor waits."""
    with opened(rival_view / "file") as rival:
        for _ in range(200):
            with opened(directory / "file") as descriptor:
                lock(descriptor, LOCK_EX)
            assert outcome(lock, rival, LOCK_EX | LOCK_NB) is None
            lock(rival, LOCK_UN)


@both_kinds
def test_a_waiter_gets_the_lock_when_its_holder_is_killed(directory, rival_view, lock):
    with (Child(holder, directory / "file", lock, LOCK_EX) as first,
          Child(holder, rival_view / "file", lock, LOCK_EX) as second):
        first.step()
        begin_to_wait(second)
        assert not second.has_result()

        first.kill()

        assert second.result() is None


def interruptible(path, lock):
    """One step: wait for a lock until SIGUSR1, and keep the file open."""
    def interrupt(*_):
        raise OSError(errno.EINTR, "interrupted")

    signal.signal(signal.SIGUSR1, interrupt)
    yield outcome(lock, os.open(path, os.O_RDWR), LOCK_EX)


@both_kinds
def test_a_signal_ends_a_wait_and_leaves_no_lock(directory, elsewhere, lock):
    with (Child(interruptible, elsewhere / "file", lock) as waiter,
          opened(directory / "file") as descriptor):
        lock(descriptor, LOCK_EX)
        begin_to_wait(waiter)
        os.kill(waiter.pid, signal.SIGUSR1)
        assert waiter.result() == "EINTR"

        lock(descriptor, LOCK_UN)
        assert attempt(directory / "file", lock, LOCK_EX) is None


def test_a_signal_between_the_grant_and_the_reply_does_not_fail_the_call(own_cluster):
    """A stopped daemon holds up the mount as it asks for the size of the file it has locked."""
    def wait(path):
        signal.signal(signal.SIGUSR1, lambda *_: None)
        yield libc.lockf(os.open(path, os.O_RDWR), os.F_LOCK, 0)

    here, there = own_cluster.mount, own_cluster.add_mount()
    (here / "file").write_bytes(bytes(4 * MIB))
    with (Child(wait, there / "file") as waiter,
          Child(interruptible, there / "other", fcntl.lockf) as witness,
          opened(here / "file") as descriptor, opened(here / "other") as other):
        for held, child in [(descriptor, waiter), (other, witness)]:
            fcntl.lockf(held, LOCK_EX)
            begin_to_wait(child)

        with own_cluster.daemon_stopped(home_target(here) + 1):
            fcntl.lockf(descriptor, LOCK_UN)
            wait_until(lambda: lock_in_the_way(descriptor)[0] == fcntl.F_WRLCK, "the grant")
            for child in (waiter, witness):
                os.kill(child.pid, signal.SIGUSR1)
            assert witness.result() == "EINTR"

        assert waiter.result() == 0


def test_a_lock_call_that_fails_after_the_grant_leaves_no_lock(own_cluster):
    here = own_cluster.up().new_directory()
    there = own_cluster.seen_from(own_cluster.add_mount("timeout=1"), here)
    (here / "file").write_bytes(bytes(4 * MIB))
    with opened(here / "file") as descriptor, opened(there / "file") as rival:
        # With a writer elsewhere, a new holder has to ask every object for the file's size.
        os.pwrite(descriptor, b"x", 0)
        with own_cluster.daemon_stopped((home_target(here) + 1) % own_cluster.targets):
            with fails_with(errno.EIO):
                fcntl.lockf(rival, LOCK_EX)

        assert lock_in_the_way(descriptor)[0] == fcntl.F_UNLCK


def test_a_mount_goes_on_serving_while_100_processes_wait(cluster, directory, elsewhere):
    with opened(elsewhere / "lock") as descriptor:
        fcntl.flock(descriptor, LOCK_EX)
        script = 'echo x >> "$0"'
        waiters = [cluster.start("flock", directory / "lock", "sh", "-c", script, directory / "log")
                   for _ in range(100)]
        wait_until(lambda: all(map(waits_for_a_lock, waiters)), "all to wait")

        (directory / "other").write_text("served")
        assert (directory / "other").read_text() == "served" and not (directory / "log").exists()

    assert [waiter.wait() for waiter in waiters] == [0] * 100
    assert (elsewhere / "log").read_text() == "x\n" * 100


def test_a_counter_under_a_lock_loses_no_increment(directory, elsewhere):
    def count(view):
        with opened(view / "counter") as descriptor:
            for _ in range(100):
                fcntl.flock(descriptor, LOCK_EX)
                os.pwrite(descriptor, b"%d" % (int(os.pread(descriptor, 9, 0) or 0) + 1), 0)
                fcntl.flock(descriptor, LOCK_UN)

    at_once(count, [directory, elsewhere] * 2)

    assert (directory / "counter").read_text() == "400"


@pytest.fixture
def short_leases(new_cluster):
    cluster = new_cluster(targets=2, options=["--lease", "2"]).up()
    return cluster, cluster.add_mount()


def test_a_live_mount_keeps_its_lock_while_a_dead_one_loses_it(short_leases):
    cluster, doomed = short_leases
    other = cluster.add_mount()
    with (Child(holder, cluster.mount / "kept", fcntl.flock, LOCK_EX) as living,
          Child(holder, doomed / "lost", fcntl.flock, LOCK_EX) as dead):
        living.step()
        dead.step()

        cluster.mount_process(doomed).kill()

        with opened(other / "lost") as descriptor:
            fcntl.flock(descriptor, LOCK_EX)
        assert attempt(other / "kept", fcntl.flock, LOCK_EX) == "EAGAIN"


def test_a_mount_that_wakes_after_its_lease_cannot_write_over_the_next_holder(short_leases):
    cluster, sleeper = short_leases
    process = cluster.mount_process(sleeper)
    late = os.open(sleeper / "file", os.O_RDWR | os.O_CREAT)
    fcntl.flock(late, LOCK_EX)
    os.write(late, b"buffered")
    process.suspend()
    try:
        with opened(cluster.mount / "file") as descriptor:
            fcntl.flock(descriptor, LOCK_EX)
            os.write(descriptor, b"the next holder's")
    finally:
        process.resume()

    with fails_with(errno.EIO):
        os.pwrite(late, b"too late", 0)
        os.fsync(late)
    with contextlib.suppress(OSError):
        os.close(late)

    for view in (cluster.mount, sleeper):
        assert (view / "file").read_bytes() == b"the next holder's"


def test_hdf5_refuses_a_second_writer_until_the_first_is_killed(cluster, directory, elsewhere):
    program = "import h5py, sys; f = h5py.File(sys.argv[1], 'a'); f.flush(); print(); input()"

    def second_writer():
        return cluster.run(sys.executable, "-c", program, elsewhere / "data.h5", input="\n",
                           check=False)

    with cluster.start(sys.executable, "-c", program, directory / "data.h5", stdin=PIPE,
                       stdout=PIPE) as first:
        assert first.stdout.readline() == "\n"
        assert "unable to lock file" in second_writer().stderr
        first.kill()

    assert second_writer().returncode == 0
