"""What one mount sees of another's work, and when."""
import mmap
import os
import threading

import numpy
import pytest

from calls import EXCHANGE, KIB, MIB, PAGE, at_once, opened, rename2
from harness.cluster import names_in
from harness.waiting import wait_until


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def test_an_open_sees_what_was_appended_since_a_stat(directory, elsewhere):
    (directory / "file").write_bytes(b"old")
    assert (elsewhere / "file").stat().st_size == 3 and (elsewhere / "file").read_bytes() == b"old"

    append(directory / "file", b" and new")

    with opened(elsewhere / "file", os.O_RDONLY) as descriptor:
        assert os.fstat(descriptor).st_size == 11 and os.read(descriptor, 99) == b"old and new"


def test_an_overwrite_is_seen_although_size_and_mtime_are_as_before(directory, elsewhere):
    for content in (b"first", b"other"):
        with opened(directory / "file") as descriptor:
            os.write(descriptor, content)
            os.utime(descriptor, (1, 1))
        assert (elsewhere / "file").read_bytes() == content


def test_threads_that_open_a_changed_file_together_all_see_the_change(directory, elsewhere):
    start = threading.Barrier(6, timeout=60)

    def read(_):
        start.wait()
        with opened(elsewhere / "file", os.O_RDONLY) as descriptor:
            return os.pread(descriptor, 4, 0)

    for number in range(400):
        with opened(directory / "file") as descriptor:
            os.write(descriptor, b"%4d" % number + bytes(PAGE))
        assert set(at_once(read, range(6))) == {b"%4d" % number}


def test_an_unchanged_file_is_read_again_from_the_page_cache(cluster, directory, elsewhere):
    (directory / "file").write_bytes(bytes(MIB))
    (elsewhere / "file").read_bytes()

    with cluster.counting() as counts:
        assert (elsewhere / "file").read_bytes() == bytes(MIB)

    assert counts["bytes_read"] == 0


def test_a_rotated_log_is_not_written_to_again(directory, elsewhere):
    append(elsewhere / "log", b"first\n")

    (directory / "log").rename(directory / "log.1")
    append(elsewhere / "log", b"second\n")

    assert (directory / "log.1").read_bytes() == b"first\n"
    assert (directory / "log").read_bytes() == b"second\n"


def test_names_open_correctly_after_a_rename_of_ones_that_had_changed(directory, elsewhere):
    for name in "ab":
        (elsewhere / name).write_text(name)

    for view in (directory, elsewhere):
        rename2(view / "a", view / "b", EXCHANGE)

    assert [(elsewhere / name).read_text() for name in "ab"] == ["a", "b"]


def test_a_symbolic_link_that_was_replaced_leads_to_its_new_file(directory, elsewhere):
    for name in ("first", "second"):
        (directory / name).write_text(name)
        (directory / "new").symlink_to(name)
        (directory / "new").rename(directory / "latest")
        assert (elsewhere / "latest").read_text() == name


def test_threads_that_follow_a_growing_file_see_each_write_that_has_returned(directory, elsewhere):
    written, records = [0], 1000

    def write():
        for number in range(1, records + 1):
            os.pwrite(writer, b"%8d" % number, 8 * number)
            written[0] = number

    def follow():
        number = 0
        while number < records:
            number = wait_until(lambda: written[0], "the first write")
            assert os.pread(reader, 8, 8 * number) == b"%8d" % number
            assert os.lseek(reader, 0, os.SEEK_END) > 8 * number

    with opened(directory / "log", os.O_WRONLY | os.O_CREAT) as writer:
        with opened(elsewhere / "log", os.O_RDONLY) as reader:
            at_once(lambda work: work(), [write, follow, follow, follow])


def test_bytes_cut_off_by_a_truncation_are_zeros_on_both_mounts(directory, elsewhere):
    (directory / "file").write_bytes(b"x" * 5 * MIB)
    (elsewhere / "file").read_bytes()

    os.truncate(directory / "file", 100)
    os.truncate(directory / "file", 5 * MIB)

    for view in (directory, elsewhere):
        assert (view / "file").read_bytes() == b"x" * 100 + bytes(5 * MIB - 100)


@pytest.mark.parametrize("access", [os.O_WRONLY, os.O_RDWR], ids=["write-only", "read-write"])
def test_writes_to_alternate_bytes_do_not_disturb_each_other(directory, elsewhere, access):
    def write(side):
        with opened([directory, elsewhere][side] / "file", access | os.O_CREAT) as descriptor:
            for offset in range(3 * side, 6000, 6):
                os.pwrite(descriptor, [b"aaa", b"bbb"][side], offset)

    at_once(write, [0, 1])

    for view in (directory, elsewhere):
        assert (view / "file").read_bytes() == b"aaabbb" * 1000


@pytest.mark.parametrize("lines, line_bytes", [(1000, 37), (12, 512 * KIB)])
def test_appends_from_two_mounts_stay_whole_and_in_order(directory, elsewhere, lines, line_bytes):
    def lines_of(side):
        return [(b"%d %d " % (side, number)).ljust(line_bytes - 1, b"ab"[side:side + 1]) + b"\n"
                for number in range(lines)]

    def write(side):
        flags = [os.O_WRONLY, os.O_RDWR][side] | os.O_CREAT | os.O_APPEND
        with opened([directory, elsewhere][side] / "log", flags) as descriptor:
            for line in lines_of(side):
                assert os.write(descriptor, line) == line_bytes

    at_once(write, [0, 1])

    found = (directory / "log").read_bytes().splitlines(keepends=True)
    assert sorted(found, key=lambda line: line[0]) == lines_of(0) + lines_of(1)


def test_numpy_maps_an_array_and_another_mount_reads_what_it_synced(directory, elsewhere):
    array = numpy.arange(500_000)
    numpy.save(directory / "array.npy", array)
    assert (numpy.load(elsewhere / "array.npy", mmap_mode="r") == array).all()

    mapped = numpy.load(directory / "array.npy", mmap_mode="r+")
    mapped[::1000] = array[::1000] = -1
    mapped.flush()

    assert (numpy.load(elsewhere / "array.npy") == array).all()


def test_shared_maps_of_alternate_pages_do_not_disturb_each_other(directory, elsewhere):
    (directory / "file").write_bytes(bytes(200 * PAGE))
    with opened(directory / "file") as one, opened(elsewhere / "file") as other:
        with mmap.mmap(one, 0) as even, mmap.mmap(other, 0) as odd:
            assert even[:] == odd[:]
            for start in range(0, 200 * PAGE, 2 * PAGE):
                even[start:start + PAGE] = b"e" * PAGE
                odd[start + PAGE:start + 2 * PAGE] = b"o" * PAGE

    assert (directory / "file").read_bytes() == (b"e" * PAGE + b"o" * PAGE) * 100


def test_a_new_files_map_sees_another_mounts_write_after_a_read(directory, elsewhere):
    with opened(directory / "file") as descriptor:
        os.write(descriptor, b"old")
        with mmap.mmap(descriptor, 3) as mapped:
            assert mapped[:] == b"old"
            with opened(elsewhere / "file", os.O_WRONLY) as other:
                os.write(other, b"new")

            assert os.pread(descriptor, 3, 0) == b"new"
            assert mapped[:] == b"new"


def test_a_file_removed_elsewhere_stays_usable_and_has_no_hidden_name(directory, elsewhere):
    with opened(directory / "file") as descriptor:
        os.write(descriptor, b"before ")
        (elsewhere / "file").unlink()
        os.write(descriptor, b"after")
        os.fsync(descriptor)
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)

        assert os.pread(descriptor, 99, 0) == b"before after"
        assert names_in(directory) == names_in(elsewhere) == []
