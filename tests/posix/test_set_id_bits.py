"""Changing a file clears its set-user-id and set-group-id bits just as on the local disk."""
import ctypes
import mmap
import os
import stat
import struct

import pytest

from calls import KEEP_SIZE, PAGE, PUNCH_HOLE, ZERO_RANGE, Child, fallocate, libc, opened, outcome
from harness.library import Ticket, weft

OWNER, STRANGER, GROUP = 61001, 61002, 61003
MODES = [0o2666, 0o2676, 0o4666, 0o6666, 0o6777]
CAP_FSETID, CAPABILITY_VERSION, PR_SET_KEEPCAPS, CLONE_NEWUSER = 4, 0x20080522, 8, 0x10000000


def user(uid, gid, groups=(), capabilities=0):
    def become():
        libc.prctl(PR_SET_KEEPCAPS, ctypes.c_ulong(1))
        os.setgroups(groups)
        os.setgid(gid)
        os.setuid(uid)
        assert libc.capset(struct.pack("II", CAPABILITY_VERSION, 0),
                           struct.pack("6I", capabilities, capabilities, 0, 0, 0, 0)) == 0

    return become


def stranger_in_a_namespace():
    user(STRANGER, STRANGER)()
    assert libc.unshare(CLONE_NEWUSER) == 0


USERS = {
    "root": lambda: None,
    "root without capabilities": user(0, 0),
    "stranger": user(STRANGER, STRANGER),
    "stranger with CAP_FSETID": user(STRANGER, STRANGER, capabilities=1 << CAP_FSETID),
    "stranger in a user namespace": stranger_in_a_namespace,
    "member": user(STRANGER, GROUP),
    "supplementary member": user(STRANGER, STRANGER, [*range(1000, 1500), GROUP]),
    "owner": user(OWNER, OWNER),
    "owner and member": user(OWNER, OWNER, [GROUP]),
}


def with_descriptor(flags, call, *arguments):
    def change(path):
        with opened(path, flags) as descriptor:
            call(descriptor, *arguments)

    return change


def write_directly(descriptor):
    with mmap.mmap(-1, PAGE) as aligned:
        os.write(descriptor, aligned)


def write_through_a_map(descriptor):
    with mmap.mmap(descriptor, 0) as mapped:
        mapped[0] = 1


CHANGES = {
    "write": with_descriptor(os.O_WRONLY, os.write, b"x"),
    "cached write": with_descriptor(os.O_RDWR, os.write, b"x"),
    "append": with_descriptor(os.O_WRONLY | os.O_APPEND, os.write, b"x"),
    "O_DIRECT": with_descriptor(os.O_RDWR | os.O_DIRECT, write_directly),
    "map": with_descriptor(os.O_RDWR, write_through_a_map),
    "open": with_descriptor(os.O_RDWR, os.fsync),
    "O_TRUNC": with_descriptor(os.O_WRONLY | os.O_TRUNC, os.fstat),
    "ftruncate": with_descriptor(os.O_WRONLY, os.ftruncate, PAGE),
    "truncate": lambda path: os.truncate(path, 1),
    "allocate": with_descriptor(os.O_WRONLY, fallocate, 0, 0, 2 * PAGE),
    "punch": with_descriptor(os.O_RDWR, fallocate, PUNCH_HOLE | KEEP_SIZE, 0, PAGE),
    "zero": with_descriptor(os.O_WRONLY, fallocate, ZERO_RANGE, 0, PAGE),
    "touch": os.utime,
    "chown": lambda path: os.chown(path, OWNER, -1),
    "chgrp": lambda path: os.chown(path, -1, OWNER),
    "chown to nothing": lambda path: os.chown(path, -1, -1),
}
CASES = {f"{name} {mode:o}": (change, mode) for name, change in CHANGES.items() for mode in MODES}


@pytest.fixture
def shared(cluster, directory):
    directory.chmod(0o777)
    return cluster.seen_from(cluster.add_mount("allow_other,cache=600"), directory)


def make(path, mode):
    path.write_bytes(bytes(PAGE))
    os.chown(path, OWNER, GROUP)
    path.chmod(mode)
    return path


def mode_of(path):
    return f"{stat.S_IMODE(path.stat().st_mode):o}"


def modes_in(folder):
    return {name: mode_of(folder / name) for name in CASES}


def change_all(become, folder):
    os.chdir(folder)
    become()
    yield {name: outcome(change, name) for name, (change, _) in CASES.items()}


@pytest.mark.parametrize("who", USERS)
def test_the_bits_go_or_stay_as_on_the_local_disk(shared, uncached, tmp_path, who):
    tmp_path.chmod(0o777)
    for folder in (tmp_path, shared):
        for name, (_, mode) in CASES.items():
            make(folder / name, mode)
        with Child(change_all, USERS[who], folder) as child:
            assert child.step()["write 2666"] is None

    assert modes_in(shared) == modes_in(tmp_path)
    assert modes_in(uncached) == modes_in(tmp_path)


def test_a_directory_keeps_its_bit_when_it_changes_group(shared):
    def change_group():
        USERS["owner"]()
        yield os.chown(shared, -1, OWNER)

    os.chown(shared, OWNER, GROUP)
    shared.chmod(0o2777)
    with Child(change_group) as child:
        assert child.step() is None and mode_of(shared) == "2777"


def test_clearing_the_bits_does_not_undo_a_chmod_on_another_mount(shared, uncached):
    def append(path):
        USERS["stranger"]()
        with opened(path, os.O_WRONLY | os.O_APPEND) as descriptor:
            yield
            yield os.write(descriptor, b"x")

    with Child(append, make(shared / "file", 0o6666)) as child:
        child.step()
        (uncached / "file").chmod(0o6600)
        assert child.step() == 1

    assert mode_of(uncached / "file") == "600"


@pytest.mark.parametrize("flags, mode", [(os.O_RDONLY, "6666"), (os.O_RDWR, "666")])
def test_a_ticket_to_write_clears_the_bits(shared, flags, mode):
    def take_ticket(path):
        with opened(path, flags) as descriptor:
            weft.ticket_from_fd(descriptor, Ticket())  # as root, who can load the library
            USERS["stranger"]()
            yield weft.ticket_from_fd(descriptor, Ticket())

    with Child(take_ticket, make(shared / "file", 0o6666)) as child:
        assert child.step() == 0 and mode_of(shared / "file") == mode
