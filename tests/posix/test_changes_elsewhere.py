"""Once a change has returned, on a mount or through the library, programs on another mount see it.

In each test the second mount first looks, so that it has something to be wrong about.
"""
import fcntl
import os
import shutil
import subprocess
import sys
import threading
import time

import h5py
import pytest

from calls import KIB, Child, as_user, at_once, opened, outcome
from harness.acls import set_acl
from harness.cluster import LEASE_GRANTED_SECONDS, names_in
from harness.library import Stat, Time, weft
from harness.programs import run
from harness.waiting import wait_until

ROUNDS = 5
LONG_PAST_TIME_OUTS_SECONDS = 2.1


def test_a_copy_of_a_directory_that_was_made_again_has_all_its_files(
        directory, elsewhere, tmp_path):
    for number in range(ROUNDS):
        names = [f"{number}-{each}" for each in range(10)]
        (directory / "d").mkdir()
        for name in names:
            (directory / "d" / name).write_text(name)

        run("cp", "-a", elsewhere / "d", tmp_path / str(number))

        assert sorted(path.read_text() for path in (tmp_path / str(number)).iterdir()) == names
        assert names_in(elsewhere / "d") == names
        shutil.rmtree(directory / "d")


def send(source, copy):
    return os.sendfile(copy, source, None, 100 * KIB)


def copy_range(source, copy):
    return os.copy_file_range(source, copy, 100 * KIB)


@pytest.mark.parametrize("transfer", [send, copy_range])
def test_a_copy_within_the_kernel_has_what_was_appended(directory, elsewhere, transfer):
    content = b"old"
    (directory / "file").write_bytes(content)
    for number in range(ROUNDS):
        assert (elsewhere / "file").read_bytes() == content
        with (directory / "file").open("ab") as file:
            file.write(added := b"%d" % number * 3000)
        content += added

        with opened(elsewhere / "file", os.O_RDONLY) as source:
            with opened(elsewhere / f"copy-{number}") as copy:
                while transfer(source, copy):
                    pass

        assert (directory / f"copy-{number}").read_bytes() == content


def test_a_lock_file_that_each_holder_removes_lets_one_in_at_a_time(directory, elsewhere):
    inside = threading.Lock()

    def take_turn(path):
        with opened(path) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            if outcome(lambda: os.stat(path).st_ino) != os.fstat(descriptor).st_ino:
                return False
            assert inside.acquire(blocking=False), "both are inside"
            (path.parent / "work").write_text("work")
            inside.release()
            path.unlink()
            return True

    def take_turns(root):
        for _ in range(100):
            while not take_turn(root / "lock"):
                pass

    at_once(take_turns, [directory, elsewhere])

    assert names_in(directory) == ["work"]


def test_a_checkpoint_that_was_moved_aside_is_not_overwritten(directory, elsewhere):
    (directory / "ckpt").mkdir()
    for number in range(ROUNDS):
        (elsewhere / "ckpt/state").write_text(str(number))
        (directory / "ckpt").rename(directory / f"old-{number}")
        (directory / "ckpt").mkdir()

    for number in range(ROUNDS):
        assert (directory / f"old-{number}/state").read_text() == str(number)


@pytest.mark.parametrize("flags", [os.O_RDONLY, os.O_WRONLY | os.O_TRUNC])
def test_a_name_that_comes_and_goes_always_opens_with_o_creat(directory, elsewhere, flags):
    def churn(root):
        for _ in range(500):
            os.close(os.open(root / "name", flags | os.O_CREAT))
            if root == directory:
                os.unlink(root / "name")

    at_once(churn, [directory, elsewhere])

    assert names_in(directory) == names_in(elsewhere)


def test_directories_are_made_where_a_tree_has_just_been_removed(directory, elsewhere):
    for _ in range(ROUNDS):
        (elsewhere / "a/b/c").mkdir(parents=True)
        assert names_in(directory / "a/b") == ["c"]
        shutil.rmtree(directory / "a")


def test_an_hdf5_reader_sees_each_flush_of_a_single_writer(directory, elsewhere):
    def write():
        with h5py.File(directory / "series.h5", "w", libver="latest") as file:
            series = file.create_dataset("series", (0,), "i8", maxshape=(None,), chunks=(64,))
            file.swmr_mode = True
            while True:
                yield len(series)
                series.resize((len(series) + 100,))
                series[-100:] = range(len(series) - 100, len(series))
                series.flush()

    with Child(write) as writer:
        assert writer.step() == 0
        with h5py.File(elsewhere / "series.h5", "r", libver="latest", swmr=True) as file:
            series = file["series"]
            for _ in range(20):
                length = writer.step()
                series.refresh()
                assert list(series[:]) == list(range(length))


def test_python_imports_a_module_that_was_added_after_it_listed_the_directory(
        directory, elsewhere):
    def import_each():
        sys.path.insert(0, str(elsewhere))
        for number in range(ROUNDS):
            with pytest.raises(ModuleNotFoundError):
                __import__(f"added_{number}")
            yield "missing"
            yield __import__(f"added_{number}").NUMBER

    with Child(import_each) as importer:
        for number in range(ROUNDS):
            assert importer.step() == "missing"
            (directory / f"added_{number}.py").write_text(f"NUMBER = {number}")
            assert importer.step() == number


def test_a_file_held_by_o_path_outlives_its_name_until_it_is_let_go(own_cluster):
    here, there = own_cluster.mount, own_cluster.add_mount()

    def inodes():
        return sum(server["inodes"] for server in own_cluster.status())

    (here / "file").write_text("old")
    with_one_file = inodes()
    with opened(there / "file", os.O_PATH) as located:
        for name in ("new", "later"):
            (here / name).write_text(name)
            (here / name).rename(here / "file")

        for _ in range(3):
            (here / "other").write_text("other")
            (here / "other").unlink()
            wait_until(lambda: inodes() <= with_one_file + 1, "files that nobody holds to be freed")
            time.sleep(LEASE_GRANTED_SECONDS)

            with open(f"/proc/self/fd/{located}") as file:
                assert file.read() == "old"
    wait_until(lambda: inodes() == with_one_file, "the old file to be freed")


def test_only_the_mount_that_runs_a_program_refuses_to_write_it(directory, elsewhere):
    """A departure: the kernel does not tell a mount when a program starts and ends."""
    shutil.copy("/bin/cat", directory / "program")
    with subprocess.Popen([elsewhere / "program"], stdin=subprocess.PIPE):
        assert outcome(os.open, elsewhere / "program", os.O_WRONLY) == "ETXTBSY"
        os.close(os.open(directory / "program", os.O_WRONLY))


def test_a_right_that_an_acl_has_lost_is_gone_under_a_new_name_of_an_open_file(cluster, directory):
    """The kernel keeps an ACL past its time-outs, and does not drop it when it learns a name."""
    there, user = cluster.seen_from(cluster.add_mount("allow_other"), directory), 61002
    (directory / "file").touch()
    set_acl(directory / "file", f"u::rw-,u:{user}:r--,g::---,m::r--,o::---")
    with opened(there / "file", os.O_WRONLY):
        assert as_user(user, os.access, there / "file", os.R_OK) is True
        time.sleep(LONG_PAST_TIME_OUTS_SECONDS)

        set_acl(directory / "file", f"u::rw-,u:{user}:---,g::---,m::r--,o::---")
        os.link(directory / "file", directory / "link")
        time.sleep(LEASE_GRANTED_SECONDS)

        assert as_user(user, os.access, there / "link", os.R_OK) is False


def look_at(root):
    def describe(path):
        status = path.lstat()
        return (status.st_ino, status.st_mode, status.st_nlink, status.st_uid, status.st_size,
                status.st_mtime_ns, status.st_ctime_ns, outcome(path.read_bytes),
                outcome(names_in, path))

    return {name: outcome(describe, root / name) for name in [".", "file", "folder", "new"]}


def set_stat(fields, **values):
    return lambda client, at: weft.set_stat(client, f"{at}/file", 0, fields, Stat(**values))


def write_file(client, at):
    with client.open(f"{at}/file") as file:
        file.write(b"new")


LIBRARY_CHANGES = {
    "mkdir": lambda client, at: weft.mkdir(client, f"{at}/new", 0o755),
    "symlink": lambda client, at: weft.symlink(client, "file", f"{at}/new"),
    "link": lambda client, at: weft.link(client, f"{at}/file", f"{at}/folder/link"),
    "unlink": lambda client, at: weft.unlink(client, f"{at}/file"),
    "rmdir": lambda client, at: weft.rmdir(client, f"{at}/folder"),
    "rename": lambda client, at: weft.rename(client, f"{at}/folder", f"{at}/new", 0),
    "exchange": lambda client, at: weft.rename(client, f"{at}/file", f"{at}/folder",
                                               weft.RENAME_EXCHANGE),
    "truncate": lambda client, at: weft.truncate(client, f"{at}/file", 1),
    "chmod": set_stat(weft.SET_MODE, mode=0o600),
    "chown": set_stat(weft.SET_UID, uid=7),
    "utime": set_stat(weft.SET_MODIFIED, modified=Time(7)),
    "write": write_file,
}


def test_each_change_through_the_library_is_seen_at_once(
        cluster, client, directory, elsewhere, uncached):
    for name, change in LIBRARY_CHANGES.items():
        (directory / name / "folder").mkdir(parents=True)
        (directory / name / "file").write_text("old")
        before = look_at(elsewhere / name)

        change(client, cluster.inside(directory / name))

        assert look_at(elsewhere / name) == look_at(uncached / name) != before, name


def test_the_library_and_a_mount_see_each_other_write_a_file_that_both_keep_open(
        cluster, client, directory):
    with opened(directory / "file") as descriptor:
        with client.open(cluster.inside(directory / "file")) as file:
            for length in range(1, 20):
                file.write(b"l" * (2 * length))
                assert os.pread(descriptor, 99, 0) == b"l" * (2 * length)
                os.pwrite(descriptor, b"m" * (2 * length + 1), 0)
                assert file.read(99) == b"m" * (2 * length + 1)


def test_the_library_sees_what_a_mount_held_back_before_it_opened_the_file(
        cluster, client, directory):
    with opened(directory / "file", os.O_WRONLY | os.O_CREAT) as descriptor:
        os.write(descriptor, b"held back")
        with client.open(cluster.inside(directory / "file"), os.O_RDONLY) as file:
            assert file.read(99) == b"held back"
            os.write(descriptor, b", and more")
            assert file.read(99) == b"held back, and more"
