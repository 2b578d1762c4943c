"""Objects whose files cannot be used, and the changes that they hold up, are mended by -y."""
import contextlib
import errno
import os
import shutil
from types import SimpleNamespace

import pytest

from harness.cluster import targets_of
from harness.data import noise
from harness.hosts import Hosts
from harness.library import Client, fails_with, weft
from workshop import STRIP, failing_ranges, ranges_of

CONTENT = noise(4 * STRIP + 1000)
FIRST_OBJECT = [(0, STRIP), (3 * STRIP, 4 * STRIP)]


def make_file(shop):
    """Gives the file of the first object of /file, and its target's folder."""
    with shop.mounted() as root:
        inode, target = shop.write(root / "file", CONTENT), targets_of(root / "file")[0]
    return SimpleNamespace(object=shop.object_file(target, inode), folder=shop.folder(target))


def put_folder(file):
    file.unlink(missing_ok=True)
    file.mkdir()
    (file / "kept").write_text("of use")


def put_file_for_group(file):
    shutil.rmtree(file.parent)
    file.parent.write_text("of use")


OBSTACLES = {
    "a folder": put_folder,
    "a pipe": lambda file: (file.unlink(), os.mkfifo(file)),
    "a link to itself": lambda file: (file.unlink(), file.symlink_to(file.name)),
    "a link to nowhere": lambda file: (file.unlink(), file.symlink_to("no/where")),
    "a file for its group": put_file_for_group,
}


def found(problems):
    return [(problem["kind"], problem["path"]) for problem in problems]


def assert_lost(shop, content, ranges):
    report = shop.assert_clean("-y", "--scrub")
    assert [(loss["path"], ranges_of(loss)) for loss in report.lost] == [("/file", ranges)]
    with shop.mounted() as root:
        assert failing_ranges(root / "file", content) == ranges


def block_truncation(shop, size):
    with Client(shop.store, timeout_ms=200) as client, fails_with(errno.EIO):
        weft.truncate(client, "/file", size)


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_what_cannot_be_opened_is_set_aside_and_the_loss_named(own_shop, obstacle):
    shop, file = own_shop, make_file(own_shop)
    OBSTACLES[obstacle](file.object)
    was_there = os.lstat(file.object if os.path.lexists(file.object) else file.object.parent)

    assert found(shop.fsck("-p").problems) == [("unreadable_object", "/file")]
    repair = shop.fsck("-y")

    assert repair.status == 1 and ("unreadable_object", "/file") in found(repair.problems)
    assert [ranges_of(loss) for loss in repair.lost] == [FIRST_OBJECT]
    assert [kept.lstat().st_ino for kept in file.folder.glob("set-aside/*")] == [was_there.st_ino]
    assert_lost(shop, CONTENT, FIRST_OBJECT)


def test_what_a_crash_left_unsealed_is_lost_and_not_taken_for_zeros(own_shop):
    shop = own_shop
    with Client(shop.store) as client, client.open("/file", os.O_RDWR | os.O_CREAT) as opened:
        opened.write(CONTENT[:STRIP])
    shop.kill_processes()
    [file] = shop.store.glob("targets/*/objects/*/*")
    put_folder(file)

    assert shop.up().fsck("-y").status == 1

    assert_lost(shop, CONTENT[:STRIP], [(0, STRIP)])


@pytest.mark.parametrize("obstacle", ["a folder", "a pipe"])
def test_a_blocked_truncation_is_finished_and_the_loss_named(own_shop, obstacle):
    shop, file = own_shop, make_file(own_shop)
    OBSTACLES[obstacle](file.object)
    block_truncation(shop, STRIP + 10)

    assert ("blocked_change", "/file") in found(shop.fsck("-n", "--wait", 1).problems)
    repair = shop.fsck("-y", "--wait", 2)

    assert repair.status == 1 and ("blocked_change", "/file") in found(repair.problems)
    assert len(os.listdir(file.folder / "set-aside")) == 1
    assert_lost(shop, CONTENT[:STRIP + 10], [(0, STRIP)])


def test_a_truncation_that_only_an_attribute_blocks_loses_nothing(own_shop):
    shop, file = own_shop, make_file(own_shop)
    shop.run("chattr", "+i", file.object)
    try:
        block_truncation(shop, 10)
        repair = shop.fsck("-y", "--wait", 2)
    finally:
        shop.run("chattr", "-i", file.object)

    assert (repair.status, found(repair.problems)) == (1, [("blocked_change", "/file")])
    assert shop.assert_clean("--scrub").lost == []
    with shop.mounted() as root:
        assert (root / "file").read_bytes() == CONTENT[:10]


def test_what_cannot_even_be_moved_is_reported_once_as_not_repaired(own_shop):
    shop, file = own_shop, make_file(own_shop)
    put_folder(file.object)
    (file.folder / "set-aside").touch()

    repair = shop.fsck("-y")

    assert (repair.status, found(repair.problems)) == (4, [("unreadable_object", "/file")])
    assert "cannot mend object" in shop.logs()


def test_an_object_that_only_lacks_permissions_loses_nothing():
    with contextlib.closing(Hosts(1, user="nobody")) as hosts:
        (hosts.home / "original").write_bytes(CONTENT)
        hosts[0].shell("""
            weft up store mount -n 1; cp original mount/file; weft down store
            chmod 0 store/targets/0/objects/*/* store/targets/0/objects/*""")

        repair = hosts[0].run("fsck.weft", "-y", "store", check=False)

        assert repair.returncode == 1 and "/file, on target 0" in repair.stdout, repair.stderr
        hosts[0].shell("fsck.weft -n --scrub store; weft up store mount; cmp original mount/file")
