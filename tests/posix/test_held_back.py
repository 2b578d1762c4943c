"""New files and lone appends wait in their mount for a moment, and nobody can tell."""
import contextlib
import errno
import fcntl
import mmap
import os
import threading
import time

import pytest

from calls import Child, at_once, opened, outcome
from harness.cluster import LEASE_GRANTED_SECONDS, home_target, names_in
from harness.library import fails_with
from harness.waiting import wait_until

NEW = os.O_RDWR | os.O_CREAT | os.O_EXCL
APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT
ROUNDS = 10  # a busy machine may deliver a file before the call that was to meet it


def held_files(directory):
    """Yields the names of open files that hold b"held", each in a directory of its own."""
    for number in range(ROUNDS):
        (directory / str(number)).mkdir()
        with opened(directory / str(number) / "file", NEW) as descriptor:
            os.write(descriptor, b"held")
            yield f"{number}/file", descriptor


def renamed_over(path):
    (path.parent.parent / "empty").mkdir(exist_ok=True)
    return outcome(os.rename, path.parent.parent / "empty", path.parent)


def linked(path):
    os.link(path, f"{path.parent}-link")
    return path.stat().st_nlink


MEETINGS = {
    "read": (lambda path: path.read_bytes(), b"held"),
    "stat": (lambda path: path.stat().st_size, 4),
    "list": (lambda path: names_in(path.parent), ["file"]),
    "create": (lambda path: outcome(os.open, path, NEW), "EEXIST"),
    "mkdir": (lambda path: outcome(os.mkdir, path), "EEXIST"),
    "link": (linked, 2),
    "rename": (lambda path: path.rename(f"{path.parent}-moved").read_bytes(), b"held"),
    "unlink": (lambda path: (path.unlink(), names_in(path.parent)), (None, [])),
    "rmdir": (lambda path: outcome(os.rmdir, path.parent), "ENOTEMPTY"),
    "replace the directory": (renamed_over, "ENOTEMPTY"),
    "truncate": (lambda path: (os.truncate(path, 2), path.read_bytes()), (None, b"he")),
}


@pytest.mark.parametrize("where", ["here", "elsewhere"])
@pytest.mark.parametrize("meeting", MEETINGS)
def test_a_new_file_is_there_for_every_call(directory, elsewhere, meeting, where):
    call, expected = MEETINGS[meeting]
    for name, _ in held_files(directory):
        assert call((directory if where == "here" else elsewhere) / name) == expected


def test_the_library_sees_a_new_file(cluster, client, directory):
    for name, _ in held_files(directory):
        assert client.stat(cluster.inside(directory / name)).size == 4


def test_a_new_files_own_descriptor_can_do_everything(directory):
    calls = [lambda fd: os.pread(fd, 9, 0) == b"held",
             lambda fd: mmap.mmap(fd, 4)[:] == b"held",
             lambda fd: os.lseek(fd, 0, os.SEEK_HOLE) == 4,
             lambda fd: fcntl.flock(fd, fcntl.LOCK_EX) is None,
             lambda fd: os.setxattr(fd, "user.a", b"b") or os.getxattr(fd, "user.a") == b"b",
             lambda fd: os.listxattr(fd) == [],
             lambda fd: os.pwrite(fd, b"!", 6) and os.pread(fd, 9, 0) == b"held\0\0!",
             lambda fd: os.pwrite(fd, b"o", 1) and os.pread(fd, 9, 0) == b"hold",
             lambda fd: os.fchmod(fd, 0o4755) or os.fstat(fd).st_mode == 0o104755,
             lambda fd: os.fsync(fd) is None]

    assert [call(fd) for (_, fd), call in zip(held_files(directory), calls)] == [True] * ROUNDS


def test_delivering_a_file_changes_no_time_that_has_been_shown(directory, elsewhere):
    def times(status):
        return status.st_ino, status.st_atime_ns, status.st_mtime_ns, status.st_ctime_ns

    shown = {}
    for name, descriptor in held_files(directory):
        os.fchmod(descriptor, 0o600)
        shown[name] = times(os.fstat(descriptor))
        shown[name.split("/")[0]] = times((directory / name).parent.stat())

    assert {name: times((elsewhere / name).stat()) for name in shown} == shown


def test_a_directorys_time_moves_with_a_new_file_and_can_be_set_after_it(directory, elsewhere):
    for number in range(ROUNDS):
        os.utime(directory, (1, 2))
        with opened(directory / str(number), NEW):
            assert directory.stat().st_mtime > 2
            os.utime(directory, (3, 4))
        assert directory.stat().st_mtime == 4
    assert elsewhere.stat().st_mtime == 4


def test_a_file_that_stays_open_is_delivered_unasked(cluster, directory):
    with cluster.counting() as counts, opened(directory / "file", NEW) as descriptor:
        os.write(descriptor, b"x" * 1234)
        wait_until(lambda: sum(server["counters"]["bytes_written"] for server in cluster.status())
                   > sum(counters["bytes_written"] for counters in counts.before), "the write")


def test_exactly_one_exclusive_create_wins_while_leases_change_hands(directory, elsewhere):
    def create_all(folder):
        won = []
        for number in range(300):
            if number % 50 == 0:
                barrier.wait()
                # Without one, neither mount would have the directory's lease.
                time.sleep(LEASE_GRANTED_SECONDS)
            with contextlib.suppress(FileExistsError), opened(folder / str(number), NEW) as file:
                os.write(file, os.fsencode(folder))
                won.append((folder, number))
        return won

    barrier = threading.Barrier(2)
    winners = sum(at_once(create_all, [directory, elsewhere]), [])

    assert sorted(number for _, number in winners) == list(range(300))
    assert all((directory / str(number)).read_text() == str(folder) for folder, number in winners)


def test_a_stalled_mount_that_loses_a_name_says_so_at_close(own_cluster):
    point = own_cluster.add_mount()
    process = own_cluster.mount_process(point)
    calls = [lambda fd: os.write(fd, b"x"), lambda fd: os.write(fd, b"x"), os.fsync,
             lambda fd: os.ftruncate(fd, 1), lambda fd: os.posix_fallocate(fd, 0, 1),
             lambda fd: fcntl.flock(fd, fcntl.LOCK_EX), lambda fd: os.lseek(fd, 0, os.SEEK_DATA)]

    def lose_a_name():
        name = f"{own_cluster.new_directory(point).name}/lock"
        descriptor = os.open(point / name, NEW)
        process.suspend()
        try:
            rival = outcome(lambda: os.close(os.open(own_cluster.mount / name, NEW)))
        finally:
            process.resume()
        if rival is None:
            wait_until(lambda: os.fstat(descriptor).st_nlink == 0, "the file to be given up")
            assert [outcome(call, descriptor) for call in calls] == ["EIO"] * len(calls)
        assert outcome(os.close, descriptor) == (None if rival == "EEXIST" else "EIO")
        return rival is None

    wait_until(lose_a_name, "a mount to stall before it delivers")
    assert "another client has taken its name" in own_cluster.logs()


def append_alone(descriptor, count=10):
    for _ in range(count):
        os.write(descriptor, b"a")


def test_held_appends_are_seen_at_once_and_keep_their_order(directory, elsewhere):
    expected = b""
    with opened(directory / "log", APPEND) as own:
        for look in [lambda: os.fstat(own).st_size, lambda: (directory / "log").stat().st_size,
                     lambda: len((directory / "log").read_bytes()),
                     lambda: (elsewhere / "log").stat().st_size,
                     lambda: len((elsewhere / "log").read_bytes())]:
            for folder in (directory, elsewhere):
                time.sleep(LEASE_GRANTED_SECONDS)
                append_alone(own)
                assert look() == len(expected) + 10
                append_alone(own)
                with opened(folder / "log", APPEND) as other:
                    os.write(other, b"b")
                expected += b"a" * 20 + b"b"

    assert (elsewhere / "log").read_bytes() == expected


@pytest.mark.parametrize("where", ["here", "elsewhere"])
def test_a_truncation_cuts_the_appends_before_it(directory, elsewhere, where):
    (directory / "log").write_bytes(b"old")
    with opened(directory / "log", APPEND) as own:
        append_alone(own)
        os.truncate((directory if where == "here" else elsewhere) / "log", 5)
        os.write(own, b"z")

    assert (elsewhere / "log").read_bytes() == b"oldaaz"


def test_a_stalled_mounts_appends_overwrite_nothing(own_cluster):
    point = own_cluster.add_mount()
    process = own_cluster.mount_process(point)
    (point / "log").write_bytes(b"old")

    with opened(point / "log", APPEND) as own:
        append_alone(own)
        process.suspend()
        try:
            with opened(own_cluster.mount / "log", APPEND) as other:
                os.write(other, b"other")
        finally:
            process.resume()

    assert (point / "log").read_bytes().replace(b"other", b"-").replace(b"a", b"") == b"old-"
    assert (point / "log").stat().st_size == len(b"oldother") + 10


def test_a_mount_that_wakes_with_appends_gets_its_turn_among_others(own_cluster):
    point = own_cluster.add_mount()
    process = own_cluster.mount_process(point)
    others = [own_cluster.mount, own_cluster.add_mount(), own_cluster.add_mount()]
    (point / "log").touch()

    def append_while_it_wakes(folder):
        with opened(folder / "log", APPEND) as other:
            for count in range(100):
                os.write(other, b"b")
                if count == 50:
                    process.resume()

    with opened(point / "log", APPEND) as own:
        append_alone(own)
        process.suspend()
        try:
            at_once(append_while_it_wakes, others)
        finally:
            process.resume()

    assert sorted((point / "log").read_text()) == ["a"] * 10 + ["b"] * 300


def test_an_appender_that_is_killed_while_the_home_is_away_leaves_no_lock(own_cluster):
    def lock_and_append(descriptor):
        fcntl.lockf(descriptor, fcntl.LOCK_EX)
        yield append_alone(descriptor)

    path = own_cluster.mount / "log"
    path.touch()
    daemon = own_cluster.daemon(home_target(path))
    with opened(path, APPEND) as shared, Child(lock_and_append, shared) as child:
        child.step()
        daemon.suspend()
        try:
            child.kill()
        finally:
            daemon.resume()

        wait_until(lambda: outcome(fcntl.lockf, shared, fcntl.LOCK_EX | fcntl.LOCK_NB) is None,
                   "the lock to go")
    assert path.read_bytes() == b"a" * 10


@pytest.mark.parametrize("where", ["here", "elsewhere"])
def test_contents_that_were_fetched_ahead_give_way_to_a_write(directory, elsewhere, where):
    names = [str(number) for number in range(40)]
    for name in names:
        (directory / name).write_text("old")
    time.sleep(LEASE_GRANTED_SECONDS)
    assert [(elsewhere / name).read_text() for name in os.listdir(elsewhere)[:5]] == ["old"] * 5

    with contextlib.ExitStack() as stack:
        early = [stack.enter_context(open(elsewhere / name)) for name in names[:10]]
        for name in names:
            with open((elsewhere if where == "here" else directory) / name, "r+") as file:
                file.write("new")
        assert [file.read() for file in early] == ["new"] * 10
    assert [(elsewhere / name).read_text() for name in names] == ["new"] * 40


def test_a_damaged_small_file_fails_alone_when_it_is_fetched_with_others(own_cluster):
    directory = own_cluster.new_directory()
    for number in range(20):
        (directory / str(number)).write_text("sound")
    [damaged] = own_cluster.object_files(directory / "7").values()
    damaged.write_text("wrong")
    theirs = own_cluster.seen_from(own_cluster.add_mount(), directory)

    assert [(theirs / str(number)).read_text() for number in range(20) if number != 7] == (
        ["sound"] * 19)
    with fails_with(errno.EIO):
        (theirs / "7").read_text()
