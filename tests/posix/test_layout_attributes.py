"""Layouts as extended attributes."""
import os

import pytest

from calls import KIB, outcome


def layout_of(path):
    return [int(os.getxattr(path, "user.weft." + name)) for name in ("stripe_size", "stripe_count")]


def test_setfattr_on_a_directory_decides_where_new_files_go(cluster, directory):
    cluster.run("setfattr", "-n", "user.weft.stripe_size", "-v", "64K", directory)
    cluster.run("setfattr", "-n", "user.weft.stripe_count", "-v", "2", directory)
    path = cluster.new_directory(directory) / "file"
    path.write_bytes(b"a" * 64 * KIB + b"b" * 64 * KIB + b"c")

    targets = cluster.run("getfattr", "--only-values", "-n", "user.weft.targets", path).stdout

    objects = cluster.object_files(path)
    assert layout_of(path) == [64 * KIB, 2]
    assert [objects[int(target)].read_bytes() for target in targets.split(",")] == [
        b"a" * 64 * KIB + b"c", b"b" * 64 * KIB]


def test_a_files_layout_can_be_set_only_before_it_holds_data(directory):
    path = directory / "file"
    path.touch()
    os.setxattr(path, "user.weft.stripe_count", b"3")
    path.write_text("data")

    assert outcome(os.setxattr, path, "user.weft.stripe_count", b"2") == "EBUSY"
    assert layout_of(path)[1] == 3 and path.read_text() == "data"


@pytest.mark.parametrize("name, value, error", [
    ("stripe_size", b"1000", "EINVAL"), ("stripe_size", b"", "EINVAL"),
    ("stripe_size", b"4096\0x", "EINVAL"), ("stripe_size", b"9" * 100, "EINVAL"),
    ("stripe_count", b"-2", "EINVAL"), ("local", b"yes", "EINVAL"), ("unknown", b"1", "EINVAL"),
    ("targets", b"0,1", "EPERM")])
def test_a_bad_value_is_refused_and_changes_nothing(directory, name, value, error):
    before = layout_of(directory)

    assert outcome(os.setxattr, directory, "user.weft." + name, value) == error
    assert layout_of(directory) == before


@pytest.mark.parametrize("copy", [["cp", "-a", "--preserve=xattr"], ["rsync", "-aX"]], ids=str)
def test_copies_take_the_users_attributes_and_leave_the_layout(cluster, directory, copy):
    source = cluster.new_directory(directory)
    os.setxattr(source, "user.weft.stripe_count", b"1")
    (source / "file").write_text("data")
    os.setxattr(source / "file", "user.own", b"value")

    assert cluster.run(*copy, source / "file", directory / "copy").stderr == ""

    assert os.listxattr(directory / "copy") == ["user.own"]
    assert layout_of(directory / "copy") == layout_of(directory)
