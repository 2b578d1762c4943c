"""A target that is lost or damaged is refused, and replaced only when that is asked for."""
import errno
import os
import shutil

import pytest

from harness.cluster import home_target, names_in, targets_of
from harness.data import noise
from harness.library import Client, fails_with, weft
from workshop import BLOCK, STRIP, TARGETS, failing_ranges, flip, number, ranges_of

CONTENT = noise(7 * STRIP + 1000)
MIB = 1 << 20


def strips_on(target, targets, size):
    return [(start, min(start + STRIP, size)) for start in range(0, size, STRIP)
            if targets[start // STRIP % len(targets)] == target]


def directories_by_target(shop, parent):
    found = shop.directories_on_different_targets(TARGETS, parent)
    return {home_target(directory): directory for directory in found}


def refusal(shop):
    result = shop.run("weft", "up", shop.store, check=False)
    assert result.returncode != 0
    return result.stderr


def lose(shop, target):
    shop.down()
    shop.folder(target).rename(shop.path / "lost")


def losses(report):
    return {loss["path"]: ranges_of(loss) for loss in report.lost}


def test_a_lost_target_is_replaced_and_what_the_others_hold_is_saved(own_shop):
    shop = own_shop
    with shop.mounted() as root:
        homes = directories_by_target(shop, root)
        kept, gone = homes[2] / "file", homes[1] / "file"
        below = directories_by_target(shop, homes[1])[0]
        (below / "note").touch()
        shop.write(kept, CONTENT)
        gone.touch()
        # It ends on the lost target, so nothing that is left tells of its last strip.
        gone_content = noise((TARGETS + targets_of(gone).index(1) + 1) * STRIP)
        gone_number, below_number = shop.write(gone, gone_content), number(below)
        expected = {
            f"/{homes[2].name}/file": (CONTENT, targets_of(kept)),
            f"/lost+found/#{gone_number}": (gone_content, targets_of(gone))}
    lose(shop, 1)
    assert "target 1" in refusal(shop) and not shop.folder(1).exists()

    report = shop.fsck("-y", "--replace", 1)

    assert report.status == 1 and shop.processes() == []
    assert {("replaced_target", None), ("dangling_entry", f"/{homes[1].name}")} <= {
        (problem["kind"], problem.get("path")) for problem in report.problems}
    with shop.up().mounted() as root:
        assert len(report.lost) == 2
        for path, (content, targets) in expected.items():
            ranges = strips_on(1, targets, len(content))
            assert failing_ranges(root / path[1:], content) == losses(report)[path] == ranges
        assert names_in(root / f"lost+found/#{below_number}") == ["note"]
        assert number(directories_by_target(shop, root)[1]) > gone_number
    shop.assert_clean("--scrub")

    shop.down()
    shutil.rmtree(shop.folder(1))
    (shop.path / "lost").rename(shop.folder(1))
    assert "target 1" in refusal(shop)


def test_lost_ranges_fail_until_they_are_written_punched_or_cut_off(own_shop):
    shop, huge = own_shop, 1 << 60
    with shop.mounted() as root:
        file = directories_by_target(shop, root)[2] / "file"
        while file.touch() or targets_of(file)[0] != 0:
            file.unlink()
        os.setxattr(file, "user.weft.stripe_count", b"1")
        shop.write(file, b"first")
        os.truncate(file, huge)
        inode = number(file)
    lose(shop, 0)  # and the root directory with it

    [loss] = shop.fsck("-y", "--replace", 0).lost

    assert (loss["inode"], ranges_of(loss), loss["bytes"]) == (inode, [(0, huge)], huge)
    with Client(shop.up().store) as client, client.open(loss["path"]) as opened:
        opened.write(b"w" * BLOCK, BLOCK)
        opened.write(bytes(MIB), MIB)
        weft.allocate(opened, weft.ALLOCATE_PUNCH, 3 * MIB - BLOCK, 3 * MIB)
        with fails_with(errno.EIO):
            opened.write(b"part of a block", 7 * MIB)
            weft.fsync(opened)
    with Client(shop.store) as client, client.open(loss["path"]) as opened:
        weft.ftruncate(opened, 8 * MIB + BLOCK)
        weft.ftruncate(opened, 10 * MIB)
    shop.kill_daemon(0)
    lost = [(0, BLOCK), (2 * BLOCK, MIB), (2 * MIB, 3 * MIB - BLOCK),
            (6 * MIB - BLOCK, 8 * MIB + BLOCK)]
    assert losses(shop.assert_clean("--scrub")) == {loss["path"]: lost}
    with shop.mounted() as root:
        content = (bytes(BLOCK) + b"w" * BLOCK).ljust(10 * MIB, b"\0")
        assert failing_ranges(root / loss["path"][1:], content) == lost
        shop.run("fallocate", "--punch-hole", "--length", 10 * MIB, root / loss["path"][1:])
        assert failing_ranges(root / loss["path"][1:], bytes(10 * MIB)) == []
    assert shop.assert_clean("--scrub").lost == []


def test_a_damaged_database_is_refused_with_its_reason_and_set_aside(own_shop):
    shop = own_shop
    with shop.mounted() as root:
        home = directories_by_target(shop, root)[1]
        for index in range(300):
            (home / f"{index}").touch()
        shop.write(root / "file", CONTENT)
        ranges = strips_on(1, targets_of(root / "file"), len(CONTENT))
    shop.down()
    table = max(shop.folder(1).glob("metadata/*.sst"), key=lambda file: file.stat().st_size)
    flip(table, table.stat().st_size // 3)

    check = shop.run("fsck.weft", "-n", shop.store, env={"WEFT_TIMEOUT": 3}, check=False)

    assert check.returncode == 8 and "target 1" in check.stderr
    assert "checksum mismatch" in refusal(shop)
    old = shutil.copytree(shop.folder(1) / "metadata", shop.path / "old")
    assert losses(shop.fsck("-y", "--replace", 1)) == {"/file": ranges}
    assert (shop.folder(1) / "set-aside/metadata.0" / table.name).exists()
    assert list(shop.folder(1).glob("set-aside/objects.0/*/*"))

    flip(old / table.name, (old / table.name).stat().st_size // 3)
    shutil.rmtree(shop.folder(1) / "metadata")
    old.rename(shop.folder(1) / "metadata")
    assert "has been replaced" in refusal(shop)


def test_a_target_that_can_be_served_is_not_replaced(own_shop):
    shop = own_shop
    with shop.mounted() as root:
        shop.write(root / "file", CONTENT)
    lose(shop, 2)

    wrong_one = shop.run("fsck.weft", "-y", "--replace", 1, shop.store, check=False)
    assert wrong_one.returncode == 8 and "target 2" in wrong_one.stderr
    assert (shop.store / "formatted/1").exists()
    (shop.path / "lost").rename(shop.folder(2))
    report = shop.fsck("-y", "--replace", "1,2")

    assert report.status == 0 and report.stderr.count("was not replaced") == 2
    with shop.up().mounted() as root:
        assert (root / "file").read_bytes() == CONTENT


def test_a_replacement_that_was_interrupted_serves_no_zeros_and_can_be_finished(own_shop):
    shop = own_shop
    with shop.mounted() as root:
        for name in "abc":
            shop.write(root / name, CONTENT)
    lose(shop, 1)
    (shop.store / "crash").mkdir()
    (shop.store / "crash/repair-made").touch()

    assert shop.run("fsck.weft", "-y", "--replace", 1, shop.store, check=False).returncode & 8

    with Client(shop.up().store) as client:
        for name in "abc":
            with client.open(f"/{name}", os.O_RDONLY) as opened, pytest.raises(OSError):
                opened.read(len(CONTENT))
    assert [problem["kind"] for problem in shop.detect_and_repair()] == ["replaced_target"]
    assert sorted(losses(shop.fsck())) == ["/a", "/b", "/c"]
