"""Each kind of damage is found, named and repaired, and the store then checks clean."""
import os
import re
import shutil
import stat
from types import SimpleNamespace

import pytest

from harness.acls import get_acl, set_acl
from harness.cluster import names_in, targets_of
from harness.data import noise
from harness.tree import SOURCE
from workshop import BLOCK, STRIP, TARGETS, failing_ranges, flip, number, ranges_of

CONTENT = noise(4 * STRIP + 1000)
SMALL = b"small"
UNUSED = 1 << 30  # above every counter so far


def make_tree(shop):
    """/a/b/file is on all targets, and /a/small has room on one. Returns their inode numbers."""
    with shop.mounted() as root:
        (root / "a/b").mkdir(parents=True)
        (root / "a/link").symlink_to("b/file")
        (root / "a/small").touch()
        os.setxattr(root / "a/small", "user.weft.stripe_count", b"1")
        (root / "a/empty").write_bytes(b"gone")
        os.truncate(root / "a/empty", 0)
        (root / "a/tagged").touch()
        os.setxattr(root / "a/tagged", "user.tag", b"value")
        set_acl(root / "a/tagged", "u::rw-,u:5:r--,g::---,m::r--,o::---")
        return SimpleNamespace(
            root=1, file=shop.write(root / "a/b/file", CONTENT), b=number(root / "a/b"),
            small=shop.write(root / "a/small", SMALL), targets=targets_of(root / "a/b/file"),
            small_target=targets_of(root / "a/small")[0], a=number(root / "a"),
            **{name: number(root / "a" / name) for name in ("link", "empty", "tagged")})


def contents(root):
    """All that a user can see beneath root, but for owners, rights and times."""
    seen = {}
    for path in root.rglob("*"):
        facts = path.lstat()
        if stat.S_ISLNK(facts.st_mode):
            content = os.readlink(path), facts.st_size
        elif stat.S_ISDIR(facts.st_mode):
            assert facts.st_nlink == 2 + sum(child.is_dir() for child in path.iterdir())
            content = "directory"
        else:
            content = path.read_bytes(), facts.st_nlink, os.listxattr(path), bool(get_acl(path))
        seen[str(path.relative_to(root))] = content
    return seen


def tampering(*commands):
    """Each command is for `tamper`, with the tree's numbers in braces."""
    def damage(shop, tree):
        for command in commands:
            shop.tamper(*command.format(**vars(tree), DIR=stat.S_IFDIR, REG=stat.S_IFREG).split())
    return damage


def unnaming(directory, name, count):
    """As if the entry had been removed properly, and the inode forgotten about."""
    return f"remove {{{directory}}} {name}", f"set {{{directory}}} entry_count {count}"


def lose_record(shop, tree):
    target = tree.targets[1]
    shop.tamper("drop", target, tree.file)
    [kept] = shop.folder(target).glob(f"set-aside/{tree.file:016x}.*")
    kept.rename(shop.object_file(target, tree.file))


def lose_all_of_small(shop, tree):
    shop.tamper("drop", tree.small_target, tree.small)
    shop.tamper("forget", tree.small)


def give_out_a_number_too_early(shop, tree):
    shop.tamper("copy", tree.tagged, tree.tagged + UNUSED)
    shop.tamper("set", tree.tagged + UNUSED, "xattr_count", 0)
    shop.tamper("set", tree.tagged + UNUSED, "flags", 0)
    shop.tamper("enter", tree.a, "early", tree.tagged + UNUSED, stat.S_IFREG)
    shop.tamper("set", tree.a, "entry_count", 6)


def misplace_an_object(shop, tree):
    wrong = shop.object_file((tree.small_target + 1) % TARGETS, tree.small)
    wrong.parent.mkdir(exist_ok=True)
    wrong.write_bytes(b"misplaced")


# What is done; the problems that -n must find, as (kind, path); and how the repaired tree differs
# from the first, as {old path: new path or None}.
CASES = {
    "file's link count": (tampering("set {file} links 3"), [("wrong_links", "/a/b/file")], {}),
    "link count of zero": (tampering("set {file} links 0"), [("wrong_links", "/a/b/file")], {}),
    "directory's link count": (tampering("set {a} links 9"), [("wrong_links", "/a")], {}),
    "entry count": (tampering("set {b} entry_count 0"), [("wrong_entry_count", "/a/b")], {}),
    "parent": (tampering("set {b} parent {root}"), [("wrong_parent", "/a/b")], {}),
    "file's size": (tampering("set {file} size 10"), [("wrong_size", "/a/b/file")], {}),
    "symbolic link's size": (tampering("set {link} size 1"), [("wrong_size", "/a/link")], {}),
    "object bound": (tampering("set {file} object_bound 1"), [("wrong_bound", "/a/b/file")], {}),
    "epoch": (tampering("set {empty} epoch 0"), [("wrong_epoch", "/a/empty")], {}),
    "attribute count": (
        tampering("set {tagged} xattr_count 0"), [("wrong_xattr_count", "/a/tagged")], {}),
    "flags of ACLs": (tampering("set {tagged} flags 256"), [("wrong_acl_flags", "/a/tagged")], {}),
    "entry's type": (tampering("enter {a} b {b} {REG}"), [("wrong_type", "/a/b")], {}),
    "totals": (tampering("miscount 1"), [("wrong_totals", None)], {}),
    "entry without inode or data": (
        lose_all_of_small, [("dangling_entry", "/a/small")], {"a/small": None}),
    "entry for a target that does not exist": (
        tampering("enter {a} far 0x3ff000000000005 {REG}"), [("dangling_entry", "/a/far")], {}),
    "entry in a file": (
        tampering("enter {small} inner {file} {REG}"), [("stray_entry", "/a/small/inner")], {}),
    "file without inode": (tampering("forget {file}"), [("missing_inode", "/a/b/file")], {}),
    "directory without inode": (tampering("forget {a}"), [("missing_inode", "/a")], {}),
    "root without inode": (tampering("forget {root}"), [("missing_inode", "/")], {}),
    "symbolic link without inode": (
        tampering("set {link} mode 0"), [("missing_inode", "/a/link")], {}),
    "symbolic link without destination": (
        tampering("strip {link}"), [("empty_symlink", "/a/link")], {"a/link": None}),
    "file without entry": (
        tampering(*unnaming("b", "file", 0)), [("unattached_inode", "#{file}")],
        {"a/b/file": "lost+found/#{file}"}),
    "directory without entry": (
        tampering(*unnaming("a", "b", 4), "set {a} links 2"), [("unattached_inode", "#{b}")],
        {"a/b": "lost+found/#{b}"}),
    "objects without inode or entry": (
        tampering("forget {file}", *unnaming("b", "file", 0)), [("orphaned_object", "#{file}")],
        {"a/b/file": "lost+found/#{file}"}),
    "attributes without inode or entry": (
        tampering("set {tagged} mode 0", *unnaming("a", "tagged", 4)),
        [("orphaned_xattrs", "#{tagged}")], {"a/tagged": "lost+found/#{tagged}"}),
    "directory with two names": (
        tampering("enter {root} twin {b} {DIR}"), [("extra_name", "/twin")], {}),
    "cycle beneath the root": (tampering("enter {b} up {a} {DIR}"), [("cycle", "/a/b/up")], {}),
    "object file without record": (lose_record, [("unrecorded_object", "/a/b/file")], {}),
    "object outside the layout": (misplace_an_object, [("misplaced_object", "/a/small")], {}),
}


def moved(before, moves, tree):
    after = dict(before)
    for old, new in moves.items():
        for path in [path for path in before if f"{path}/".startswith(f"{old}/")]:
            del after[path]
            if new:
                after["lost+found"] = "directory"
                after[new.format(**vars(tree)) + path[len(old):]] = before[path]
    return after


def kinds_and_paths(problems):
    return [(problem["kind"], problem.get("path")) for problem in problems]


@pytest.mark.parametrize("case", CASES)
def test_damage_is_found_and_repaired_and_all_else_is_kept(shop, case):
    damage, expected, moves = CASES[case]
    tree = make_tree(shop)
    with shop.mounted() as root:
        before = contents(root)
    damage(shop, tree)

    problems = shop.detect_and_repair()

    assert kinds_and_paths(problems) == [
        (kind, path and path.format(**vars(tree))) for kind, path in expected]
    with shop.mounted() as root:
        assert contents(root) == moved(before, moves, tree)


def test_a_wrong_count_is_reported_with_both_numbers(shop):
    tree = make_tree(shop)
    shop.tamper("set", tree.file, "size", 10)

    [problem] = shop.detect_and_repair()

    assert (problem["inode"], problem["found"], problem["expected"]) == (
        tree.file, 10, len(CONTENT))


def test_a_cycle_that_is_cut_off_from_the_root_goes_to_lost_and_found(shop):
    tree = make_tree(shop)
    tampering(*unnaming("root", "a", 0), "set {root} links 2", "enter {b} a {a} {DIR}",
              "set {a} parent {b}")(shop, tree)

    problems = shop.detect_and_repair()

    assert sorted(problem["kind"] for problem in problems) == ["cycle", "unattached_inode"]
    with shop.mounted() as root:
        assert names_in(root) == ["lost+found"]
        assert [path.read_bytes() for path in root.rglob("file")] == [CONTENT]
        assert [path.read_bytes() for path in root.rglob("small")] == [SMALL]


def test_names_that_are_taken_in_the_way_to_lost_and_found_are_left_alone(shop):
    tree = make_tree(shop)
    with shop.mounted() as root:
        (root / "lost+found").write_text("a file")
        (root / "lost+found.1").mkdir()
        (root / f"lost+found.1/#{tree.file}").write_text("another")
    shop.tamper("remove", tree.b, "file")

    shop.detect_and_repair()

    with shop.mounted() as root:
        assert (root / "lost+found").read_text() == "a file"
        assert (root / f"lost+found.1/#{tree.file}").read_text() == "another"
        assert (root / f"lost+found.1/#{tree.file}.1").read_bytes() == CONTENT


def test_an_inode_number_that_is_in_use_is_not_given_out_again(shop):
    tree = make_tree(shop)
    give_out_a_number_too_early(shop, tree)

    assert kinds_and_paths(shop.detect_and_repair()) == [("wrong_counter", None)]

    with shop.mounted() as root:
        assert shop.write(root / "a/new", b"") > tree.tagged + UNUSED


def test_a_file_that_no_record_mentions_is_kept_in_lost_and_found(shop):
    tree = make_tree(shop)
    with shop.mounted() as root:
        (root / "a/small").unlink()
    file = shop.object_file(tree.small_target, tree.small)
    shop.wait_for_reaper()
    file.write_bytes(CONTENT)

    assert kinds_and_paths(shop.detect_and_repair()) == [("orphaned_object", f"#{tree.small}")]

    with shop.mounted() as root:
        assert (root / f"lost+found/#{tree.small}").read_bytes() == CONTENT


def test_a_misplaced_object_is_set_aside_and_not_deleted(shop):
    tree = make_tree(shop)
    misplace_an_object(shop, tree)

    [problem] = shop.detect_and_repair()

    kept = shop.folder(problem["target"]).glob(f"set-aside/{tree.small:016x}.*")
    assert [file.read_bytes() for file in kept] == [b"misplaced"]


def test_a_change_whose_coordinator_is_nowhere_is_given_up(shop):
    tree = make_tree(shop)
    shop.tamper("prepare", tree.file >> 48, tree.file)

    problems = shop.detect_and_repair("--wait", 1)

    assert kinds_and_paths(problems) == [("unfinished_change", "/a/b/file")]
    with shop.mounted() as root:
        assert (root / "a/b/file").read_bytes() == CONTENT


def test_a_guess_at_the_order_of_strips_is_reported_and_left_to_yes(shop):
    tree = make_tree(shop)
    with shop.mounted() as root:
        (root / "a/b/file").unlink()
    shop.wait_for_reaper()
    shop.object_file(tree.targets[0], tree.file).write_bytes(CONTENT[:STRIP])
    shop.object_file(tree.targets[1], tree.file).write_bytes(CONTENT[STRIP:STRIP + 9])

    assert shop.fsck("-p").status == 4
    assert [problem["kind"] for problem in shop.detect_and_repair()] == [
        "orphaned_object", "unknown_layout"]
    with shop.mounted() as root:
        assert (root / f"lost+found/#{tree.file}").read_bytes() == CONTENT[:STRIP + 9]


def test_data_that_comes_back_after_its_loss_was_recorded_reads_again(shop):
    tree = make_tree(shop)
    file = shop.object_file(tree.targets[0], tree.file)
    saved = shutil.copy(file, shop.path / "saved")
    file.unlink()
    assert shop.fsck("-y").lost

    os.rename(saved, file)

    assert shop.assert_clean().lost == []
    with shop.mounted() as root:
        assert (root / "a/b/file").read_bytes() == CONTENT


# What is done to the file's first object, which holds strips 0 and 3; the kind of problem; the
# ranges of the file that are hit; and the flags that it takes to see that.
DATA_CASES = {
    "deleted": (lambda file: file.unlink(), "missing_object",
                [(0, STRIP), (3 * STRIP, 4 * STRIP)], []),
    "shortened": (lambda file: os.truncate(file, STRIP - BLOCK - 1), "short_object",
                  [(STRIP - 2 * BLOCK, STRIP), (3 * STRIP, 4 * STRIP)], []),
    "flipped": (lambda file: [flip(file, 5), flip(file, STRIP + BLOCK)], "bad_blocks",
                [(0, BLOCK), (3 * STRIP + BLOCK, 3 * STRIP + 2 * BLOCK)], ["--scrub"]),
}


@pytest.mark.parametrize("case", DATA_CASES)
def test_lost_data_is_named_by_path_and_range_and_fails_until_it_is_overwritten(shop, case):
    damage, kind, ranges, flags = DATA_CASES[case]
    tree = make_tree(shop)
    damage(shop.object_file(tree.targets[0], tree.file))

    [problem] = shop.detect_and_repair(*flags)

    assert (problem["kind"], problem["path"], problem["target"], ranges_of(problem)) == (
        kind, "/a/b/file", tree.targets[0], ranges)
    [loss] = shop.fsck().lost
    assert (loss["path"], ranges_of(loss)) == ("/a/b/file", ranges)
    with shop.mounted() as root:
        assert failing_ranges(root / "a/b/file", CONTENT) == ranges
        with open(root / "a/b/file", "r+b", buffering=0) as stream:
            for start, end in ranges:
                os.pwrite(stream.fileno(), CONTENT[start:end], start)
        assert failing_ranges(root / "a/b/file", CONTENT) == []
    assert shop.assert_clean("-y", "--scrub").lost == []


def test_a_scrub_reaches_the_last_block_of_large_sparse_and_many_files(shop):
    size, far = 66 << 20, 1 << 40
    with shop.mounted() as root:
        (root / "large").touch()
        os.setxattr(root / "large", "user.weft.stripe_count", b"1")
        large = shop.write(root / "large", noise(1 << 20) * (size >> 20))
        large_target = targets_of(root / "large")[0]
        with open(root / "sparse", "wb") as stream:
            os.pwrite(stream.fileno(), b"far", far)
            os.fsync(stream.fileno())
        sparse = number(root / "sparse")
        sparse_target = targets_of(root / "sparse")[far // STRIP % TARGETS]
        for index in range(1100 * TARGETS):
            (root / f"{index}").write_bytes(SMALL)
        last, last_target = shop.write(root / "last", SMALL), targets_of(root / "last")[0]
    for target, inode in (large_target, large), (sparse_target, sparse), (last_target, last):
        file = shop.object_file(target, inode)
        flip(file, file.stat().st_size - 1)
    assert shop.assert_clean().inodes == 1100 * TARGETS + 4

    problems = shop.fsck("-y", "--scrub").problems

    assert {problem["path"]: ranges_of(problem) for problem in problems} == {
        "/large": [(size - BLOCK, size)], "/sparse": [(far, far + 3)], "/last": [(0, len(SMALL))]}


def test_every_kind_of_problem_is_tested_and_documented():
    kinds = set(re.findall(r'\] =\s+{"(\w+)"', (SOURCE / "tools/fsck/problems.c").read_text()))
    tests = "".join(path.read_text() for path in (SOURCE / "tests/fsck").glob("test_*.py"))
    documented = re.findall(r"^\| `(\w+)` \|.*\|.*\|.*\|$", (SOURCE / "docs/repair.md").read_text(),
                            re.M)

    assert set(documented) == kinds - {"lost_data"}
    assert [kind for kind in documented if f'"{kind}"' not in tests] == []
