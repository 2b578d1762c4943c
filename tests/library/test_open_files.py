"""What an open file offers besides reads and writes: size, holes, locks, counters and tickets."""
import errno
import fcntl
import os
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_int64, c_uint32

import pytest

from harness.library import Client, File, Ticket, fails_with, weft
from harness.waiting import wait_until

MIB = 1 << 20


@pytest.fixture
def rival(cluster, folder, file):
    """The same file, opened by another client."""
    with Client(cluster.store) as other, other.open(f"{folder}/file") as opened:
        yield opened


def counter_add(file, key, amount):
    previous = c_int64()
    weft.counter_add(file, key, amount, previous)
    return previous.value


def test_strips_lie_on_the_targets_that_the_file_names(cluster, directory, file):
    file.write(b"".join(bytes([strip]) * 4096 for strip in range(8)))
    weft.fsync(file)
    targets = (c_uint32 * 4)()

    assert weft.file_targets(file, None, 0) == weft.file_targets(file, targets, 4) == 4
    objects = cluster.object_files(directory / "file")
    for strip, target in enumerate(targets):
        assert bytes([strip]) * 4096 + bytes([strip + 4]) * 4096 in objects[target].read_bytes()


def test_bytes_cut_off_by_a_truncation_do_not_come_back(client, folder, file, rival):
    file.write(b"x" * (5 * MIB))

    weft.ftruncate(rival, 100)
    weft.truncate(client, f"{folder}/file", 5 * MIB)

    for opened in (file, rival):
        assert opened.read(6 * MIB) == b"x" * 100 + bytes(5 * MIB - 100)


def test_a_write_after_another_clients_truncation_is_kept(file, rival):
    file.write(b"x" * 50_000)
    weft.ftruncate(rival, 0)

    file.write(b"after", 30_000)

    assert rival.read(MIB) == bytes(30_000) + b"after"


def test_an_unlinked_file_lasts_until_it_is_closed(cluster, client, folder, directory):
    with client.open(f"{folder}/file", stripe_size=4096) as file:
        file.write(b"x" * 20_000)
        objects = cluster.object_files(directory / "file").values()
        weft.unlink(client, f"{folder}/file")

        assert file.read(MIB) == b"x" * 20_000
        assert (file.stat().links, len(objects)) == (0, 4)

    wait_until(lambda: not any(path.exists() for path in objects), "the objects to go")


def test_allocate_extends_unless_told_to_keep_the_size(file):
    weft.allocate(file, 0, 0, 10_000)
    weft.allocate(file, weft.ALLOCATE_KEEP_SIZE, 0, 50_000)

    assert file.read(MIB) == bytes(10_000)


def test_a_punched_range_becomes_a_hole(file):
    file.write(b"x" * MIB)

    weft.allocate(file, weft.ALLOCATE_PUNCH, 1000, MIB // 2)

    assert file.read(2 * MIB) == b"x" * 1000 + bytes(MIB // 2) + b"x" * (MIB // 2 - 1000)
    assert (weft.next_data(file, 0), weft.next_hole(file, 0)) == (0, 4096)
    assert (weft.next_data(file, 4096), weft.next_hole(file, MIB // 2)) == (MIB // 2, MIB)
    with fails_with(errno.ENXIO):
        weft.next_data(file, MIB)


def test_locks_conflict_only_where_they_overlap_and_one_is_exclusive(file, rival):
    weft.lock(file, weft.LOCK_EXCLUSIVE, 0, 0, 100)
    weft.lock(file, weft.LOCK_SHARED, 0, 200, 0)

    weft.lock(rival, weft.LOCK_EXCLUSIVE, 0, 100, 100)
    weft.lock(rival, weft.LOCK_SHARED, 0, 200, 100)
    with fails_with(errno.EAGAIN):
        weft.lock(rival, weft.LOCK_SHARED, 0, 99, 1)
    with fails_with(errno.EAGAIN):
        weft.lock(rival, weft.LOCK_EXCLUSIVE, 0, 1 << 60, 1)

    weft.lock(file, weft.UNLOCK, 0, 90, 10)
    weft.lock(rival, weft.LOCK_SHARED, 0, 99, 1)


def test_a_waiter_gets_the_lock_when_its_holder_closes(client, folder, rival):
    with ThreadPoolExecutor(1) as pool:
        with client.open(f"{folder}/file") as holder:
            weft.lock(holder, weft.LOCK_EXCLUSIVE, 0, 0, 0)
            waiter = pool.submit(lambda: (weft.lock(rival, weft.LOCK_SHARED, weft.LOCK_WAIT, 0, 0),
                                          rival.read(100)))
            for offset, byte in enumerate(b"guarded"):
                holder.write(bytes([byte]), offset)
                weft.fsync(holder)

        assert waiter.result() == (0, b"guarded")


@pytest.mark.parametrize("flags, contending, separate", [
    (0, fcntl.lockf, fcntl.flock), (weft.LOCK_FLOCK, fcntl.flock, fcntl.lockf)])
def test_library_locks_contend_with_their_kind_on_the_mount(directory, file, flags, contending,
                                                            separate):
    weft.lock(file, weft.LOCK_EXCLUSIVE, flags, 0, 0)

    with open(directory / "file", "r+b") as mounted:
        separate(mounted, fcntl.LOCK_EX | fcntl.LOCK_NB)
        with fails_with(errno.EAGAIN):
            contending(mounted, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_a_counter_hands_out_each_value_once(file, rival):
    with ThreadPoolExecutor(4) as pool:
        values = pool.map(lambda opened: counter_add(opened, 7, 3), [file, rival] * 100)
        assert sorted(values) == list(range(0, 600, 3))

    weft.counter_set(rival, 7, -5)
    weft.counter_add(rival, 7, 1, None)
    assert (counter_add(file, 7, 0), counter_add(file, 8, 0)) == (-4, 0)


def test_a_ticket_opens_the_same_file(file):
    weft.ticket_from_file(file, ticket := Ticket())

    with File(weft.open_ticket(ticket, None)) as by_ticket:
        by_ticket.write(b"x" * 20_000)

    assert file.read(MIB) == b"x" * 20_000


def test_a_ticket_from_the_mount_has_the_descriptors_rights(directory):
    (directory / "file").write_bytes(b"kept")

    with open(directory / "file", "rb") as mounted:
        weft.ticket_from_fd(mounted.fileno(), ticket := Ticket())
        with File(weft.open_ticket(ticket, None)) as by_ticket:
            assert by_ticket.read(100) == b"kept"
            with fails_with(errno.EBADF):
                by_ticket.write(b"lost")


def test_only_files_on_a_weft_mount_give_tickets(tmp_path, directory):
    with open(tmp_path / "local", "wb") as local, fails_with(errno.ENOTTY):
        weft.ticket_from_fd(local.fileno(), Ticket())

    descriptor = os.open(directory, os.O_RDONLY)
    with fails_with(errno.ENOTTY):
        weft.ticket_from_fd(descriptor, Ticket())
    os.close(descriptor)


def test_bytes_that_are_no_ticket_are_refused():
    with fails_with(errno.EINVAL):
        weft.open_ticket(Ticket(), None)
