"""Names and attributes through libweft, checked through the mount."""
import errno
import os
import stat

import pytest

from harness.cluster import names_in
from harness.library import File, Layout, Stat, Time, fails_with, weft


def put(client, path, data=b""):
    with client.open(path) as file:
        file.write(data)


def get(client, path):
    with client.open(path, os.O_RDONLY) as file:
        return file.read(1 << 20)


def test_the_library_and_the_mount_agree_about_a_file(client, folder, directory):
    with client.open(f"{folder}/file", mode=0o666) as file:
        file.write(b"x" * 10_000)

    found, expected = client.stat(f"{folder}/file"), (directory / "file").stat()

    assert (found.mode, found.size, found.links) == (stat.S_IFREG | 0o666, 10_000, 1)
    assert (found.uid, found.gid) == (os.geteuid(), os.getegid())
    assert (found.inode, found.mode, found.size) == (
        expected.st_ino, expected.st_mode, expected.st_size)
    assert found.modified.seconds * 10**9 + found.modified.nanoseconds == expected.st_mtime_ns
    assert found.allocated_bytes >= 10_000


def test_paths_are_read_as_posix_reads_them(client, folder):
    weft.mkdir(client, f"{folder}/a", 0o755)
    put(client, f"{folder}/a/file")
    inode = client.stat(f"{folder}/a/file").inode

    for path in (f"{folder[1:]}/a/file", f"/{folder}//a/./file", f"/..{folder}/a/../a/file"):
        assert client.stat(path).inode == inode, path
    assert stat.S_ISDIR(client.stat("/").mode) and stat.S_ISDIR(client.stat(f"{folder}/a/").mode)
    with fails_with(errno.ENOTDIR):
        client.stat(f"{folder}/a/file/")


def test_any_bytes_but_slash_and_nul_make_a_name(client, folder, directory):
    names = sorted(["a b", "-n", "línea\n2", "%s'\"\\", os.fsdecode(b"\xff\xfe"), "n" * 255])
    for name in names:
        put(client, f"{folder}/{name}")

    assert sorted(name for name, _ in client.list(folder)) == names_in(directory) == names


def test_a_long_listing_has_each_entry_once_with_its_attributes(client, folder):
    for number in range(1500):
        put(client, f"{folder}/{number}", bytes(number % 3))

    listed = sorted((int(name), found.size) for name, found in client.list(folder))

    assert listed == [(number, number % 3) for number in range(1500)]


def test_open_honours_its_flags(client, folder):
    put(client, f"{folder}/file", b"old")
    weft.symlink(client, "file", f"{folder}/link")

    with fails_with(errno.EEXIST):
        client.open(f"{folder}/file", os.O_RDWR | os.O_CREAT | os.O_EXCL)
    with fails_with(errno.ELOOP):
        client.open(f"{folder}/link", os.O_RDWR | os.O_NOFOLLOW)
    assert get(client, f"{folder}/link") == b"old"
    with client.open(f"{folder}/file", os.O_RDWR | os.O_TRUNC) as file:
        assert file.stat().size == 0


@pytest.mark.parametrize("code, attempt", [
    (errno.ENOENT, lambda client, at: client.stat(f"{at}/missing")),
    (errno.ENOENT, lambda client, at: client.open(f"{at}/missing", os.O_RDONLY)),
    (errno.ENOENT, lambda client, at: client.open(f"{at}/missing/file")),
    (errno.ENOENT, lambda client, at: weft.rename(client, f"{at}/missing", f"{at}/new", 0)),
    (errno.ENOTDIR, lambda client, at: client.open(f"{at}/file/below")),
    (errno.ENOTDIR, lambda client, at: client.list(f"{at}/file")),
    (errno.ENOTDIR, lambda client, at: weft.rmdir(client, f"{at}/file")),
    (errno.ENOTDIR, lambda client, at: weft.rename(client, f"{at}/full", f"{at}/file", 0)),
    (errno.EISDIR, lambda client, at: client.open(f"{at}/full")),
    (errno.EISDIR, lambda client, at: weft.unlink(client, f"{at}/full")),
    (errno.EISDIR, lambda client, at: weft.truncate(client, f"{at}/full", 0)),
    (errno.EISDIR, lambda client, at: weft.rename(client, f"{at}/file", f"{at}/full/sub", 0)),
    (errno.EEXIST, lambda client, at: weft.mkdir(client, f"{at}/file", 0o755)),
    (errno.EEXIST, lambda client, at: weft.link(client, f"{at}/file", f"{at}/full")),
    (errno.EEXIST, lambda client, at: weft.rename(client, f"{at}/file", f"{at}/full",
                                                  weft.RENAME_NOREPLACE)),
    (errno.ENOTEMPTY, lambda client, at: weft.rmdir(client, f"{at}/full")),
    (errno.EINVAL, lambda client, at: weft.rename(client, f"{at}/full", f"{at}/full/sub/in", 0)),
    (errno.EINVAL, lambda client, at: weft.readlink(client, f"{at}/file", bytearray(9), 9)),
    (errno.EINVAL, lambda client, at: client.open(f"{at}/new", stripe_size=5000)),
    (errno.EINVAL, lambda client, at: client.open(f"{at}/new", stripe_size=2 << 30)),
    (errno.EPERM, lambda client, at: weft.link(client, f"{at}/full", f"{at}/new")),
    (errno.ENAMETOOLONG, lambda client, at: client.open(f"{at}/{'n' * 256}")),
    (errno.ENAMETOOLONG, lambda client, at: client.stat(at + "/." * 3000)),
])
def test_a_refused_call_gives_the_posix_error_and_changes_nothing(client, folder, directory, code,
                                                                  attempt):
    (directory / "full/sub").mkdir(parents=True)
    (directory / "file").write_bytes(b"kept")

    with fails_with(code):
        attempt(client, folder)

    assert names_in(directory) == ["file", "full"] and names_in(directory / "full") == ["sub"]
    assert get(client, f"{folder}/file") == b"kept"


def test_link_rename_and_unlink_work_between_targets(cluster, client, directory):
    here, there = map(cluster.inside, cluster.directories_on_different_targets(parent=directory))
    put(client, f"{here}/a", b"first")
    put(client, f"{there}/b", b"second")

    weft.link(client, f"{here}/a", f"{there}/link")
    assert client.stat(f"{here}/a").links == 2
    weft.rename(client, f"{here}/a", f"{there}/b", weft.RENAME_EXCHANGE)
    assert (get(client, f"{here}/a"), get(client, f"{there}/b")) == (b"second", b"first")
    weft.rename(client, f"{here}/a", f"{there}/b", 0)
    assert client.stat(f"{there}/link").links == 1
    weft.unlink(client, f"{there}/b")
    weft.rmdir(client, here)

    assert [name for name, _ in client.list(there)] == ["link"]
    assert get(client, f"{there}/link") == b"first"


def test_symbolic_links_are_followed_only_within_the_file_system(client, folder):
    weft.mkdir(client, f"{folder}/a", 0o755)
    put(client, f"{folder}/file", b"data")
    for destination, name in (("../file", "a/up"), ("a", "alias"), ("loop", "loop"),
                              ("/elsewhere", "absolute")):
        weft.symlink(client, destination, f"{folder}/{name}")
    buffer = bytearray(b"\xee" * 8)

    assert get(client, f"{folder}/alias/up") == b"data"
    assert stat.S_ISLNK(client.stat(f"{folder}/alias", weft.NOFOLLOW).mode)
    assert weft.readlink(client, f"{folder}/a/up", buffer, 8) == 7 and buffer == b"../file\0"
    with fails_with(errno.ERANGE):
        weft.readlink(client, f"{folder}/a/up", buffer, 7)
    with fails_with(errno.ELOOP):
        client.stat(f"{folder}/loop")
    with fails_with(errno.EXDEV):
        client.stat(f"{folder}/absolute")


def test_mknod_makes_special_files(client, folder, directory):
    weft.mknod(client, f"{folder}/fifo", stat.S_IFIFO | 0o600, 0)
    weft.mknod(client, f"{folder}/device", stat.S_IFCHR | 0o600, os.makedev(1, 3))

    assert (directory / "fifo").is_fifo()
    assert (directory / "device").stat().st_rdev == os.makedev(1, 3)


def test_set_stat_changes_just_the_named_fields(client, folder):
    path = f"{folder}/file"
    put(client, path, b"0123456789")
    values = Stat(mode=0o400, uid=1234, gid=5678, size=4, accessed=Time(-5, 1),
                  modified=Time(1 << 33, 999_999_999))

    weft.set_stat(client, path, 0, weft.SET_UID | weft.SET_SIZE, values)
    found = client.stat(path)
    assert (found.uid, found.gid, found.mode & 0o777, found.size) == (1234, os.getegid(), 0o644, 4)

    weft.set_stat(client, path, 0,
                  weft.SET_GID | weft.SET_MODE | weft.SET_ACCESSED | weft.SET_MODIFIED, values)
    found = client.stat(path)
    assert (found.gid, found.mode) == (5678, stat.S_IFREG | 0o400)
    assert (bytes(found.accessed), bytes(found.modified)) == (
        bytes(values.accessed), bytes(values.modified))


def test_a_directory_passes_its_layout_on(client, folder):
    weft.set_stat(client, folder, 0, weft.SET_LAYOUT, Stat(layout=Layout(65536, 2)))
    weft.mkdir(client, f"{folder}/below", 0o755)

    def layout_of_new(name, **layout):
        with File(weft.open(client, f"{folder}/below/{name}", os.O_CREAT, 0o644,
                            Layout(**layout))) as file:
            return file.stat().layout.stripe_size, file.stat().layout.stripe_count

    assert layout_of_new("inherits") == (65536, 2)
    assert layout_of_new("own-size", stripe_size=8192) == (8192, 2)
    assert layout_of_new("too-many", stripe_count=99) == (65536, 4)
    assert layout_of_new("local", flags=weft.LAYOUT_LOCAL) == (65536, 1)


def test_a_files_layout_is_fixed_by_its_first_write(client, folder):
    path = f"{folder}/file"
    put(client, path)
    weft.set_stat(client, path, 0, weft.SET_LAYOUT, Stat(layout=Layout(4096, 3)))
    put(client, path, b"x" * 20_000)

    with pytest.raises(OSError):
        weft.set_stat(client, path, 0, weft.SET_LAYOUT, Stat(layout=Layout(8192, 1)))

    assert client.stat(path).layout.stripe_size == 4096
    assert get(client, path) == b"x" * 20_000
