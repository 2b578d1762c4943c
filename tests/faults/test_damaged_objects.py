"""Damage to an object file is an I/O error for the blocks that it touched, and for no others."""
import contextlib
import ctypes
import errno
import os
import signal
import sys
from types import SimpleNamespace

import pytest
from aftermath import BLOCK, EPOLL, KIB, write_synced

from harness.cluster import Cluster, targets_of
from harness.data import noise
from harness.library import Client, Iovec, Region, View, array, fails_with, weft
from harness.programs import compile_program

STRIP = 64 * KIB
DATA = noise(8 * STRIP)
BLOCKS = range(len(DATA) // BLOCK)


def blocks_of_strips(*strips):
    return [block for block in BLOCKS if block * BLOCK // STRIP in strips]


# Each harms the second of four objects, which holds strips 1 and 5, and returns the lost blocks.

def flip_a_byte(file):
    with open(file, "r+b") as stream:
        stream.seek(2 * BLOCK + 7)
        [byte] = stream.read(1)
        stream.seek(-1, os.SEEK_CUR)
        stream.write(bytes([byte ^ 1]))
    return blocks_of_strips(1)[2:3]


def delete(file):
    file.unlink()
    return blocks_of_strips(1, 5)


def shorten(file):
    os.truncate(file, STRIP + BLOCK + 100)
    return blocks_of_strips(5)[1:]


HARMS = [flip_a_byte, delete, shorten]


@pytest.fixture(scope="module", params=[{}, EPOLL], ids=["io_uring", "epoll"])
def harmable(request):
    with contextlib.closing(Cluster(options=["--stripe-size", STRIP], env=request.param)) as made:
        yield made.up()


def harmed_file(cluster, harm):
    path = cluster.new_directory() / "f"
    write_synced(path, DATA)
    target = targets_of(path)[1]
    lost = harm(cluster.object_files(path)[target])
    return SimpleNamespace(cluster=cluster, path=path, target=target, lost=lost)


@pytest.fixture(params=HARMS)
def damaged(request, harmable):
    return harmed_file(harmable, request.param)


@contextlib.contextmanager
def opened(damaged):
    with Client(damaged.cluster.store) as client:
        with client.open(damaged.cluster.inside(damaged.path)) as file:
            yield file


def unreadable_blocks(read, expected=DATA):
    """read(offset) gives a block. What can be read must be right."""
    failed = []
    for block in BLOCKS:
        try:
            assert read(block * BLOCK) == expected[block * BLOCK:][:BLOCK], f"block {block}"
        except OSError as error:
            assert error.errno == errno.EIO
            failed.append(block)
    return failed


def lost_blocks(damaged, expected=DATA):
    with opened(damaged) as file:
        return unreadable_blocks(lambda offset: file.read(BLOCK, offset), expected)


def read_list(file, offset):
    buffer = ctypes.create_string_buffer(BLOCK)
    memory = array(Iovec, [(ctypes.addressof(buffer), BLOCK)])
    weft.read_list(file, memory, 1, array(Region, [(offset, 8), (offset + 8, BLOCK - 8)]), 2)
    return bytes(buffer)


def read_typed(file, offset):
    """The even bytes of a block, then the odd ones, so the daemon sieves."""
    byte = weft.type_bytes(1)
    every_other = weft.type_resized(byte, 0, 2)
    block, half = bytearray(BLOCK), bytearray(BLOCK // 2)
    try:
        for phase in range(2):
            weft.read_typed(file, half, len(half), None, View(offset + phase, every_other), 0)
            block[phase::2] = half
    finally:
        weft.type_free(every_other)
        weft.type_free(byte)
    return bytes(block)


def read_nonblocking(file, offset):
    buffer = bytearray(BLOCK)
    weft.wait(weft.start_read(file, buffer, BLOCK, offset))
    return bytes(buffer)


def test_contiguous_reads_fail_for_just_the_lost_blocks(damaged):
    assert lost_blocks(damaged) == damaged.lost
    assert f"object {damaged.path.stat().st_ino:016x} is damaged" in damaged.cluster.logs()


@pytest.mark.parametrize("read", [read_list, read_typed, read_nonblocking])
def test_other_library_reads_fail_for_just_the_lost_blocks(damaged, read):
    with opened(damaged) as file:
        assert unreadable_blocks(lambda offset: read(file, offset)) == damaged.lost


@pytest.mark.parametrize("flags", [0, os.O_DIRECT], ids=["cached", "direct"])
def test_reads_of_a_mount_fail_for_just_the_lost_blocks(damaged, flags):
    descriptor = os.open(damaged.path, os.O_RDONLY | flags)
    try:
        assert unreadable_blocks(lambda offset: os.pread(descriptor, BLOCK, offset)) == damaged.lost
    finally:
        os.close(descriptor)


def test_copying_the_file_fails(damaged):
    for command in (["cp", "--sparse=always"], ["weft", "cp"]):
        result = damaged.cluster.run(*command, damaged.path, "copy", check=False)

        assert result.returncode != 0 and "Input/output error" in result.stderr


def test_touching_a_mapped_lost_block_is_a_bus_error(damaged):
    script = ("import mmap, sys; file = open(sys.argv[1]); "
              "mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)[int(sys.argv[2])]")

    def touch(block):
        return damaged.cluster.run(sys.executable, "-c", script, damaged.path, block * BLOCK,
                                   check=False).returncode

    assert (touch(damaged.lost[0] - 1), touch(damaged.lost[0])) == (0, -signal.SIGBUS)


def test_a_partial_write_does_not_bless_a_lost_block(damaged):
    with opened(damaged) as file, fails_with(errno.EIO):
        file.write(b"patch", damaged.lost[0] * BLOCK + 1000)

    assert lost_blocks(damaged) == damaged.lost


def test_a_truncation_within_a_lost_block_does_not_bless_it(damaged):
    os.truncate(damaged.path, damaged.lost[0] * BLOCK + 1000)

    with opened(damaged) as file, fails_with(errno.EIO):
        file.read(1000, damaged.lost[0] * BLOCK)


def test_overwriting_heals_the_blocks_that_it_covers(damaged):
    with opened(damaged) as file:
        for count, block in enumerate(reversed(damaged.lost), 1):
            file.write(DATA[block * BLOCK:][:BLOCK], block * BLOCK)
            if count == 1:
                assert lost_blocks(damaged) == damaged.lost[:-1]

    assert damaged.path.read_bytes() == DATA


def test_a_damaged_file_can_be_written_anew(damaged):
    damaged.path.write_bytes(DATA[::-1])

    assert lost_blocks(damaged, DATA[::-1]) == []


@pytest.mark.parametrize("harm", HARMS)
def test_a_crash_does_not_bless_lost_blocks_beside_a_write(new_cluster, harm):
    damaged = harmed_file(new_cluster(options=["--stripe-size", STRIP]).up(), harm)
    *others, last = damaged.lost
    with opened(damaged) as file:
        with fails_with(errno.EIO):
            file.write(b"patch", damaged.lost[0] * BLOCK + 1000)
        if others:
            file.write(DATA[last * BLOCK:][:BLOCK], last * BLOCK)

    damaged.cluster.kill_daemon(damaged.target)

    assert lost_blocks(damaged) == (others or [last])


@pytest.mark.parametrize("harm", HARMS)
def test_damage_done_while_the_store_is_down_is_noticed_in_unsynced_files(new_cluster, harm):
    cluster = new_cluster(options=["--stripe-size", STRIP]).up()
    path = cluster.mount / "f"
    path.write_bytes(DATA)
    victim = cluster.object_files(path)[targets_of(path)[1]]

    cluster.down()
    lost = harm(victim)
    cluster.up()

    assert lost_blocks(SimpleNamespace(cluster=cluster, path=path)) == lost


def test_an_mpi_read_of_a_flipped_byte_fails_on_every_path(new_cluster):
    cluster = new_cluster(options=["--stripe-size", STRIP]).up()
    program = compile_program("tests/mpiio/patterns.c", compiler="mpicc")
    path, shape = cluster.mount / "f", [f"size={4 * STRIP}", "run=64"]
    cluster.mpirun(2, program, "interleaved", "write", path, *shape)
    flip_a_byte(cluster.object_files(path)[targets_of(path)[1]])

    for way in ("dtype", "listio", "posix"):
        result = cluster.mpirun(2, program, "interleaved", "read", path, *shape,
                                f"hint:romio_pvfs2_{way}_read=enable", check=False)

        assert result.returncode != 0 and "MPI_ERR_IO" in result.stdout + result.stderr


def regions_beside(lost):
    """8 bytes of every other block of the damaged strip: near enough to share a window."""
    return [(block * BLOCK + 5, 8) for block in blocks_of_strips(1) if (block - lost) % 2]


def test_a_bad_block_between_the_runs_of_a_request_fails_none_and_stays_bad(harmable):
    damaged = harmed_file(harmable, flip_a_byte)
    regions = regions_beside(*damaged.lost)
    buffer = ctypes.create_string_buffer(8 * len(regions))
    lists = (array(Iovec, [(ctypes.addressof(buffer), len(buffer))]), 1, array(Region, regions),
             len(regions))
    expected = bytearray(DATA)
    for offset, count in regions:
        expected[offset:offset + count] = b"x" * count

    with opened(damaged) as file:
        weft.read_list(file, *lists)
        assert bytes(buffer) == b"".join(DATA[offset:][:count] for offset, count in regions)
        ctypes.memset(buffer, ord("x"), len(buffer))
        weft.write_list(file, *lists)

    assert lost_blocks(damaged, expected) == damaged.lost
