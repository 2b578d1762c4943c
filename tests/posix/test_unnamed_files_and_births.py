"""O_TMPFILE, and times of birth."""
import os
import stat

import pytest

from calls import opened, outcome
from harness.cluster import names_in
from harness.programs import run
from harness.waiting import wait_until

UNNAMED = os.O_TMPFILE | os.O_RDWR


def give_name(descriptor, path):
    # Python follows the link in /proc only if it has a reason to call linkat().
    os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)


def life_of_an_unnamed_file(root, flags):
    (root / "taken").touch()
    modified = root.stat().st_mtime_ns
    with opened(root, flags) as file:
        os.write(file, b"data")
        os.fchmod(file, 0o604)
        os.setxattr(file, "user.name", b"value")
        yield names_in(root), os.fstat(file).st_nlink, root.stat().st_mtime_ns == modified
        with opened(f"/proc/self/fd/{file}", os.O_RDONLY) as again:
            yield os.read(again, 10)
        for name in ("taken", "first", "second"):
            yield outcome(give_name, file, root / name), os.fstat(file).st_nlink
        yield outcome((root / "first").read_bytes), outcome(os.listxattr, root / "second")
        for name in ("first", "second"):
            yield outcome(os.unlink, root / name), os.fstat(file).st_nlink
        yield outcome(give_name, file, root / "third"), os.fstat(file).st_mode
    yield names_in(root), outcome(os.open, root / "taken", flags)


@pytest.mark.parametrize("flags", [UNNAMED, UNNAMED | os.O_EXCL, os.O_TMPFILE | os.O_WRONLY],
                         ids=["read and write", "exclusive", "write"])
def test_an_unnamed_file_behaves_as_on_the_local_disk(directory, tmp_path, flags):
    assert (list(life_of_an_unnamed_file(directory, flags))
            == list(life_of_an_unnamed_file(tmp_path, flags)))


def total(cluster, figure):
    return sum(server[figure] for server in cluster.status())


def test_an_unnamed_file_outlives_its_daemon_and_stays_only_if_it_gets_a_name(new_cluster):
    cluster = new_cluster(targets=2).up()
    here, there = cluster.directories_on_different_targets()
    inodes = total(cluster, "inodes")

    with opened(here, UNNAMED) as near, opened(here, UNNAMED) as far, opened(here, UNNAMED) as lost:
        for file in (near, far, lost):
            os.write(file, b"data")
            os.fsync(file)
        for target in range(2):
            cluster.kill_daemon(target)
        assert total(cluster, "orphans") == 3
        give_name(near, here / "near")
        give_name(far, there / "far")
        assert total(cluster, "orphans") == 1
    wait_until(lambda: total(cluster, "orphans") == 0, "the third file to go")
    cluster.down()

    assert cluster.fsck().problems == []
    assert total(cluster.up(), "inodes") == inodes + 2
    assert (here / "near").read_bytes() == (there / "far").read_bytes() == b"data"


def shown(path, fields):
    return run("stat", "--format", fields, path).stdout.strip()


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo, os.mknod, lambda to: os.symlink("x", to)],
                         ids=["directory", "fifo", "file", "link"])
def test_the_time_of_birth_never_changes(directory, uncached, make):
    make(directory / "old")
    born = shown(directory / "old", "%z")

    os.utime(directory / "old", (1, 2), follow_symlinks=False)
    (directory / "old").rename(directory / "new")

    assert shown(directory / "new", "%w") == shown(uncached / "new", "%w") == born
    assert shown(uncached / "new", "%z") != born


def test_statx_with_the_time_of_birth_agrees_with_stat(directory, uncached):
    (directory / "file").write_bytes(bytes(70000))
    os.mknod(directory / "device", stat.S_IFBLK | 0o640, os.makedev(259, 70000))
    fields = "%f %h %u %g %i %s %b %o %t %T %x %y %z"
    for name in ("file", "device", "."):
        os.chown(directory / name, 12, 34)
        os.utime(directory / name, ns=(-5, 1 << 62))

        with_birth = shown(uncached / name, f"{fields}|%w")
        assert with_birth.split("|")[0] == shown(uncached / name, fields)
