"""Those who wait for a lock are served in order, and one member of a cycle gets EDEADLK."""
import contextlib
import errno
import fcntl
import os
import signal
import struct
import time
from fcntl import LOCK_EX, LOCK_NB, LOCK_SH, LOCK_UN
from pathlib import Path

import pytest

from calls import Child, opened, outcome
from harness.cluster import home_target
from harness.library import Client, weft
from harness.waiting import wait_until

EDEADLK = errno.errorcode[errno.EDEADLK]
TYPES = {LOCK_SH: fcntl.F_RDLCK, LOCK_EX: fcntl.F_WRLCK, LOCK_UN: fcntl.F_UNLCK}


def description_lock(descriptor, mode, length=0, start=0):
    fcntl.fcntl(descriptor, fcntl.F_OFD_SETLKW,
                struct.pack("hhqqi4x", TYPES[mode], 0, start, length, 0))


def locker(lock, *steps):
    """Each step is a path and the lock's arguments. SIGUSR1 ends a wait."""
    def interrupt(*_):
        raise InterruptedError(errno.EINTR, "interrupted")

    signal.signal(signal.SIGUSR1, interrupt)
    descriptors = {path: os.open(path, os.O_RDWR | os.O_CREAT) for path, *_ in steps}
    for path, *arguments in steps:
        yield outcome(lock, descriptors[path], *arguments)


def library_locker(cluster, path, flags):
    """Steps: wait for the lock; unlock."""
    signal.signal(signal.SIGUSR1, lambda *_: None)
    with Client(cluster.store) as client, client.open(cluster.inside(path)) as file:
        for mode in (weft.LOCK_EXCLUSIVE, weft.UNLOCK):
            yield outcome(weft.lock, file, mode, weft.LOCK_WAIT | flags, 0, 0) or None


class Scene(contextlib.ExitStack):
    """Processes that lock files of one cluster."""

    def __init__(self, cluster):
        super().__init__()
        self.cluster = cluster

    def process(self, lock, *steps):
        return self.enter_context(Child(locker, lock, *steps))

    def holder(self, lock, *steps):
        """Has taken its first step."""
        child = self.process(lock, *steps)
        assert child.step() is None
        return child

    def count(self, name):
        return sum(server["counters"][name] for server in self.cluster.status())

    def queue(self, child):
        """Begins its next step, and waits until that has a place at the daemon."""
        before = self.count("lock_waits")
        child.begin_step()
        wait_until(lambda: self.count("lock_waits") > before, "a place in the queue")
        return child

    def waiter(self, lock, path, mode=LOCK_EX, *span):
        """Waits for a lock. Its next step unlocks."""
        return self.queue(self.process(lock, (path, mode, *span), (path, LOCK_UN)))

    def let_waiters_ask_again(self, requests):
        before = self.count("metadata_requests")
        wait_until(lambda: self.count("metadata_requests") >= before + requests, "more tries")


@pytest.fixture
def scene(cluster):
    with Scene(cluster) as made:
        yield made


@pytest.fixture
def own_scene(own_cluster):
    with Scene(own_cluster) as made:
        yield made


def first_to_finish(children):
    return wait_until(lambda: [child for child in children if child.has_result()], "a result")


def assert_served_in_order(holder, waiters):
    for index, waiter in enumerate(waiters):
        assert holder.step() is None
        assert first_to_finish(waiters[index:]) == [waiter]
        assert waiter.result() is None
        holder = waiter


# Order

@pytest.mark.parametrize("lock", [fcntl.flock, fcntl.lockf, description_lock])
def test_waiters_on_mounts_and_in_the_library_are_served_as_they_came(
        cluster, scene, directory, elsewhere, lock):
    here, there = directory / "file", elsewhere / "file"
    flags = weft.LOCK_FLOCK if lock is fcntl.flock else 0
    holder = scene.holder(lock, (here, LOCK_EX), (here, LOCK_UN))
    waiters = [scene.waiter(lock, path) if path else
               scene.queue(scene.enter_context(Child(library_locker, cluster, here, flags)))
               for path in (there, None, here, here, there, None, there, here)]

    assert_served_in_order(holder, waiters)


@pytest.mark.parametrize("lock", [fcntl.flock, fcntl.lockf])
def test_a_holder_that_unlocks_and_locks_again_goes_to_the_back(scene, directory, elsewhere, lock):
    def unlock_and_try(descriptor, mode):
        lock(descriptor, LOCK_UN)
        lock(descriptor, mode | LOCK_NB)

    holder = scene.holder(unlock_and_try, *[(directory / "file", LOCK_EX)] * 2)
    waiter = scene.waiter(lock, elsewhere / "file")

    assert holder.step() == "EAGAIN"
    assert waiter.result() is None


def test_readers_queue_behind_a_writer_and_then_go_together(scene, directory, elsewhere):
    here, there = directory / "file", elsewhere / "file"
    holder = scene.holder(fcntl.flock, (here, LOCK_SH), (here, LOCK_UN))
    readers = [scene.process(fcntl.flock, (path, LOCK_SH)) for path in (here, there)]
    writer = scene.waiter(fcntl.flock, there)
    for reader in readers:
        scene.queue(reader)

    holder.step()
    assert first_to_finish([writer, *readers]) == [writer] and writer.result() is None
    writer.step()
    assert [reader.result() for reader in readers] == [None, None]


def test_readers_that_do_not_wait_pass_a_writer_but_cannot_starve_it(scene, directory, elsewhere):
    path = directory / "file"
    first = scene.holder(fcntl.lockf, (path, LOCK_SH), (path, LOCK_UN))
    writer = scene.waiter(fcntl.lockf, elsewhere / "file")
    second = scene.holder(fcntl.lockf, (path, LOCK_SH | LOCK_NB), (path, LOCK_UN))
    first.step()

    assert scene.process(fcntl.lockf, (path, LOCK_SH | LOCK_NB)).step() == "EAGAIN"
    second.step()
    assert writer.result() is None


def test_a_waiter_holds_back_no_one_who_wants_another_range(scene, directory, elsewhere):
    scene.holder(fcntl.lockf, (directory / "file", LOCK_EX, 10, 0))
    scene.waiter(fcntl.lockf, elsewhere / "file", LOCK_EX, 20, 0)
    waits = scene.count("lock_waits")

    scene.holder(fcntl.lockf, (directory / "file", LOCK_EX, 10, 20))

    assert scene.count("lock_waits") == waits


def test_a_holder_passes_those_who_wait_for_it(scene, directory, elsewhere):
    here, there = directory / "file", elsewhere / "file"
    holder = scene.holder(fcntl.lockf, (here, LOCK_SH), (here, LOCK_EX), (here, LOCK_UN))
    waiters = [scene.waiter(fcntl.lockf, there, mode) for mode in (LOCK_EX, LOCK_SH)]
    waits = scene.count("lock_waits")

    assert holder.step() is None

    assert scene.count("lock_waits") == waits
    assert_served_in_order(holder, waiters)


def test_a_reader_passes_in_the_end_where_order_alone_would_make_a_deadlock(
        scene, directory, elsewhere):
    """The holder of f waits for the reader, which is behind a writer that waits for the holder."""
    f, g = directory / "f", directory / "g"
    holder = scene.holder(fcntl.lockf, (f, LOCK_SH), (g, LOCK_EX), (f, LOCK_UN))
    reader = scene.holder(fcntl.lockf, (g, LOCK_EX), (f, LOCK_SH))
    writer = scene.waiter(fcntl.lockf, elsewhere / "f")
    scene.queue(holder)

    assert scene.queue(reader).result() is None

    reader.kill()
    assert holder.result() is None
    assert_served_in_order(holder, [writer])


# Waiters that go away

@pytest.mark.parametrize("through", ["mount", "library"])
def test_an_interrupted_waiter_gives_up_its_place_before_it_returns(
        cluster, scene, directory, elsewhere, through):
    path = directory / "file"
    holder = scene.holder(fcntl.lockf, (path, LOCK_EX), (path, LOCK_UN), (path, LOCK_EX | LOCK_NB))
    waiter = (scene.waiter(fcntl.lockf, elsewhere / "file") if through == "mount" else
              scene.queue(scene.enter_context(Child(library_locker, cluster, path, 0))))

    wait_until(lambda: waiter.has_result() or os.kill(waiter.pid, signal.SIGUSR1), "the wait's end")

    assert waiter.result() == "EINTR"
    assert [holder.step(), holder.step()] == [None, None]


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_process_that_is_killed_or_stopped_as_it_waits_is_passed(scene, directory, fate):
    path = directory / "file"
    holder = scene.holder(fcntl.flock, (path, LOCK_EX), (path, LOCK_UN))
    doomed, survivor = scene.waiter(fcntl.flock, path), scene.waiter(fcntl.flock, path)

    os.kill(doomed.pid, fate)
    wait_until(lambda: Path(f"/proc/{doomed.pid}/stat").read_text().split()[2] in "TZ", "its fate")

    assert_served_in_order(holder, [survivor])


def test_a_stopped_mount_holds_up_others_once_and_its_waiters_keep_their_places(own_scene):
    scene, cluster = own_scene, own_scene.cluster
    path, sleeper = cluster.mount / "file", cluster.add_mount()
    holder = scene.holder(fcntl.lockf, (path, LOCK_EX), (path, LOCK_UN))
    sleepers = [scene.waiter(fcntl.lockf, sleeper / "file") for _ in range(8)]
    awake = scene.queue(scene.process(
        fcntl.lockf, *[(path, mode) for mode in (LOCK_EX, LOCK_UN, LOCK_EX | LOCK_NB, LOCK_UN)]))
    process = cluster.mount_process(sleeper)

    process.suspend()
    try:
        holder.step()
        began = time.monotonic()
        assert awake.result() is None
        # Far less than the lease, or than a delay for each of the eight.
        assert time.monotonic() - began < 10
        assert [awake.step(), awake.step()] == [None, None]
        late = scene.waiter(fcntl.lockf, path)
    finally:
        process.resume()

    scene.let_waiters_ask_again(2 * len(sleepers))
    assert_served_in_order(awake, [*sleepers, late])


def test_a_restart_keeps_the_lock_and_its_waiters_are_all_served(own_scene):
    scene, cluster = own_scene, own_scene.cluster
    here, there = cluster.mount / "file", cluster.add_mount() / "file"
    holder = scene.holder(fcntl.lockf, (here, LOCK_EX), (here, LOCK_UN))
    waiters = [scene.waiter(fcntl.lockf, path) for path in (there, here)]

    cluster.kill_daemon(home_target(here))
    wait_until(lambda: scene.count("lock_waits") == 2, "both to queue again")

    while waiters:
        assert not any(waiter.has_result() for waiter in waiters)
        holder.step()
        [holder] = first_to_finish(waiters)
        assert holder.result() is None
        waiters.remove(holder)


# Deadlocks

def ring(scene, lock, places):
    """Each holds its own place, which is a view and a name, and is ready to wait for the next."""
    return [scene.holder(lock, (view / name, LOCK_EX), (view / following, LOCK_EX))
            for (view, name), (_, following) in zip(places, places[1:] + places[:1])]


@pytest.fixture
def far_apart(cluster, directory):
    """Names for files with three different homes."""
    return [made.relative_to(directory) / "file"
            for made in cluster.directories_on_different_targets(3, directory)]


@pytest.mark.parametrize("mounts, homes", [(1, 1), (2, 1), (1, 3), (2, 3)])
def test_the_waiter_that_closes_a_cycle_gets_edeadlk_and_the_others_go_on(
        scene, directory, elsewhere, far_apart, mounts, homes):
    names = far_apart if homes == 3 else ["a", "b", "c"]
    views = [directory, elsewhere if mounts == 2 else directory, directory]
    members = ring(scene, fcntl.lockf, list(zip(views, names)))
    assert len({home_target(directory / name) for name in names}) == homes
    for member in members:
        scene.queue(member)

    for expected in (EDEADLK, None, None):
        assert first_to_finish(members) == [members[-1]]
        assert members[-1].result() == expected
        members.pop().kill()


def test_of_two_readers_that_both_want_to_write_one_gets_edeadlk(scene, directory, elsewhere):
    readers = [scene.holder(fcntl.lockf, (view / "file", LOCK_SH), (view / "file", LOCK_EX))
               for view in (directory, elsewhere)]
    for reader in readers:
        reader.begin_step()

    [refused] = first_to_finish(readers)

    assert refused.result() == EDEADLK
    refused.kill()
    readers.remove(refused)
    assert readers[0].result() is None


def test_only_a_cycle_of_processes_gives_edeadlk(scene, directory, elsewhere, far_apart):
    """The true cycle comes last, so the search has seen all the others when it finds that."""
    def places(suffix):
        return [(view, f"{name}{suffix}")
                for view, name in zip([directory, elsewhere, directory], far_apart)]

    chain = ring(scene, fcntl.lockf, places("chain"))[:-1]
    flocks = ring(scene, fcntl.flock, places("flock"))
    descriptions = ring(scene, description_lock, places("description"))
    cycle = ring(scene, fcntl.lockf, places("cycle"))
    bystander = scene.holder(fcntl.lockf, (directory / "own", LOCK_EX),
                             (directory / places("cycle")[0][1], LOCK_SH))
    innocent = [*chain, *flocks, *descriptions, bystander]
    for child in innocent + cycle:
        scene.queue(child)

    assert cycle[-1].result() == EDEADLK
    assert not any(child.has_result() for child in innocent + cycle)


def test_a_wait_that_was_interrupted_is_no_part_of_a_cycle(scene, directory, elsewhere, far_apart):
    one, other = ring(scene, fcntl.lockf, [(directory, far_apart[0]), (elsewhere, far_apart[1])])
    witnesses = ring(scene, fcntl.lockf, [(directory, "a"), (elsewhere, "b")])
    scene.queue(one)
    scene.let_waiters_ask_again(2)
    os.kill(one.pid, signal.SIGUSR1)
    assert one.result() == "EINTR"

    for child in (other, *witnesses):
        scene.queue(child)

    assert witnesses[-1].result() == EDEADLK
    one.kill()
    assert other.result() is None


# What the kernel keeps to itself

def test_a_lock_on_a_directory_holds_only_on_its_own_mount(directory, elsewhere):
    with (opened(directory, os.O_RDONLY) as held, opened(directory, os.O_RDONLY) as here,
          opened(elsewhere, os.O_RDONLY) as there):
        fcntl.flock(held, LOCK_EX)

        assert outcome(fcntl.flock, here, LOCK_EX | LOCK_NB) == "EAGAIN"
        assert outcome(fcntl.flock, there, LOCK_EX | LOCK_NB) is None


@pytest.mark.parametrize("lock", [fcntl.flock, fcntl.lockf, description_lock])
def test_proc_locks_shows_a_lock_on_a_directory_but_none_on_a_file(directory, lock):
    def is_listed(descriptor):
        return f":{os.fstat(descriptor).st_ino} " in Path("/proc/locks").read_text()

    with opened(directory, os.O_RDONLY) as folder, opened(directory / "file") as file:
        for descriptor in (folder, file):
            lock(descriptor, LOCK_SH)

        assert is_listed(folder) and not is_listed(file)
