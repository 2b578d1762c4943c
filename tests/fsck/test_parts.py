"""Damage to directories that have spread is found, named and repaired, and no name is lost."""
import os
import shutil
import stat
from types import SimpleNamespace

import pytest

from harness.acls import DEFAULT, rights_of, set_acl
from harness.cluster import home_target, names_in
from harness.programs import compile_program
from harness.spreading import has_spread, names_by_part, spread
from workshop import TARGETS, number

ACL = "u::rwx,u:5:r-x,g::---,m::r-x,o::---"


def part_of(directory, target):
    difference = directory >> 48 ^ target
    return directory ^ (1 << 63 | difference << 58 | difference << 48)


def make_tree(shop, root):
    """Each part of /d has one file. The second also has a directory, with a file of its own."""
    top = root / "d"
    top.mkdir()
    os.chown(top, -1, 77)
    top.chmod(0o2750)
    set_acl(top, ACL, DEFAULT)
    os.setxattr(top, "user.weft.stripe_count", b"2")
    names, sub = names_by_part(spread(top), TARGETS), names_by_part(top, TARGETS, "sub")[1]
    (top / sub).mkdir()
    (top / sub / "inner").write_text("inner")
    (root / "plain").mkdir()
    tree = {"d": number(top), "sub": sub, "subdirectory": number(top / sub),
            "plain": number(root / "plain"), "home": home_target(top),
            "plain_part": part_of(number(root / "plain"), 1)}
    for target, name in enumerate(names):
        (top / name).write_text(name)
        tree |= {f"name{target}": name, f"file{target}": number(top / name),
                 f"part{target}": part_of(tree["d"], target)}
    return SimpleNamespace(**tree)


def contents(root):
    return {str(path.relative_to(root)): (path.stat().st_nlink, path.is_dir() or path.read_text())
            for path in root.rglob("*")}


def inheritance(directory):
    """What a new directory gets in each part."""
    found = []
    for path in (directory / name for name in names_by_part(directory, TARGETS, "heir")):
        path.mkdir()
        found.append((rights_of(path), os.getxattr(path, "user.weft.stripe_count")))
        path.rmdir()
    return found


def damage(shop, tree, *commands):
    for command in commands:
        shop.tamper(*command.format(**vars(tree), DIR=stat.S_IFDIR, REG=stat.S_IFREG).split(" "))


def summary(problems):
    return sorted(" ".join(str(problem[key]) for key in ("kind", "path", "target")
                           if key in problem) for problem in problems)


# Commands for `tamper`, and the problems that -n must find, with their paths and targets. Kinds of
# damage that do not hide each other share a case.
CASES = {
    "missing_part": (["forget {part1}"], ["missing_part /d 1"]),
    "counts": (
        ["set {part0} entry_count 0", "set {part1} links 2", "set {part2} parent 1",
         "set {d} entry_count 4", "set {subdirectory} parent {part1}"],
        ["wrong_entry_count /d 0", "wrong_links /d 1", "wrong_parent /d 2", "wrong_entry_count /d",
         "wrong_parent /d/{sub}"]),
    "wrong_copies": (
        ["set {part0} gid 0", "set {part1} mode {DIR}", "set {part2} policy.object_count 1"],
        ["wrong_copies /d 0", "wrong_copies /d 1", "wrong_copies /d 2"]),
    "copies of the ACL and the count": (
        ["acl {part0} other", "strip {part1}", "set {part2} part_count 2"],
        ["wrong_copies /d 0", "wrong_copies /d 1", "wrong_copies /d 2"]),
    "misplaced_entry": (
        ["remove {part0} {name0}", "enter {part2} {name0} {file0} {REG}",
         "remove {part1} {sub}", "enter {d} {sub} {subdirectory} {DIR}",
         "enter {part0} {name2} {file2} {REG}"],
        ["misplaced_entry /d/{name0} 2", "misplaced_entry /d/{sub} {home}",
         "misplaced_entry /d/{name2} 0"]),
    "duplicate_name": (["enter {part1} {name0} {file2} {REG}"], ["duplicate_name /d/{name0} 1"]),
    "wrong_part_count": (["set {d} part_count 2"], ["wrong_part_count /d"]),
    "directory that forgot its parts": (["set {d} part_count 0"], ["wrong_part_count /d"]),
    "stray_part": (
        ["copy {part1} {plain_part}", "enter 1 part {part0} {DIR}"],
        ["stray_part /plain 1", "dangling_entry /part 0"]),
}


@pytest.mark.parametrize("case", CASES)
def test_damage_is_found_and_repaired_and_all_else_is_kept(shop, case):
    commands, expected = CASES[case]
    with shop.mounted() as root:
        tree = make_tree(shop, root)
        before = contents(root), inheritance(root / "d")
    damage(shop, tree, *commands)

    problems = shop.detect_and_repair()

    assert summary(problems) == sorted(line.format(**vars(tree)) for line in expected)
    assert all(0 < problem["inode"] < 1 << 58 for problem in problems)
    with shop.mounted() as root:
        assert (contents(root), inheritance(root / "d")) == before
        assert has_spread(root / "d") and not has_spread(root / "plain")


@pytest.mark.parametrize("named", [True, False], ids=["named", "nameless"])
def test_a_directory_whose_inode_is_lost_is_made_again_around_its_parts(shop, named):
    with shop.mounted() as root:
        tree = make_tree(shop, root)
        before = contents(root / "d")
    damage(shop, tree, "forget {d}",
           *([] if named else ["remove 1 d", "set 1 entry_count 1", "set 1 links 3"]))

    problems = shop.detect_and_repair()

    assert summary(problems) == ["missing_inode /d" if named else f"missing_inode #{tree.d}"]
    with shop.mounted() as root:
        top = root / ("d" if named else f"lost+found/#{tree.d}")
        assert contents(top) == before and has_spread(top)
        assert os.getxattr(top, "user.weft.stripe_count") == b"2"


def test_empty_parts_of_a_directory_that_is_gone_are_removed(shop):
    inodes = shop.assert_clean().inodes
    with shop.mounted() as root:
        (root / "d").mkdir()
        tree = SimpleNamespace(d=number(spread(root / "d")))
    damage(shop, tree, "forget {d}", "remove 1 d", "set 1 entry_count 0", "set 1 links 2")

    assert summary(shop.detect_and_repair()) == [
        f"stray_part #{tree.d} {target}" for target in range(TARGETS)]
    assert shop.assert_clean().inodes == inodes


def test_a_replaced_target_gets_new_parts_and_the_others_keep_their_names(own_shop):
    """The root and lost+found have spread too, and the target is the root's home."""
    shop = own_shop
    with shop.mounted() as root:
        names = names_by_part(spread(root), TARGETS)
        homes = {home_target(path): path
                 for path in shop.directories_on_different_targets(TARGETS, root)}
        kept = spread(homes[1].rename(root / names[1]))
        orphan = number(homes[2].rename(root / names[0]))
        homes[0].rmdir()
        for name in names:
            (kept / name).touch()
    shop.down()
    shutil.rmtree(shop.folder(0))

    report = shop.fsck("-y", "--replace", 0)

    assert summary(report.problems) == sorted([
        "replaced_target 0", "wrong_part_count /", "missing_part / 0",
        f"missing_part /{names[1]} 0", f"unattached_inode #{orphan}"])
    edit = compile_program("tests/faults/edit_record.c", "-lrocksdb")
    assert shop.run(edit, shop.folder(0) / "metadata", f"53{0:016x}").stdout[:4] == "0102"
    with shop.up().mounted() as root:
        assert has_spread(root) and names_in(root) == sorted(["lost+found", names[1]])
        assert names_in(root / names[1]) == sorted(names[1:])
        assert names_in(spread(root / "lost+found")) == [f"#{orphan}"]
        (root / names[1] / names[0]).touch()
        files = [number(root / names[1] / name) for name in names]
        parts = [part_of(number(root / names[1]), target) for target in range(TARGETS)]
    for part, name in zip(parts, names):
        shop.tamper("remove", part, name)
    shop.detect_and_repair()
    with shop.mounted() as root:
        assert names_in(root / "lost+found") == sorted(f"#{file}" for file in [orphan, *files])
        assert all((root / f"lost+found/#{file}").is_file() for file in files)
