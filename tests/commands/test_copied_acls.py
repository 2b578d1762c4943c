"""`weft cp` and `weft stage-out` give a copy the ACLs of its source, and no others."""
import os
import stat

import pytest

from harness.acls import ACCESS, DEFAULT, rights_beneath, set_acl
from harness.programs import run

WIDE = "u::rwx,u:61001:rwx,g::r-x,m::rwx,o::---"
NARROW = "u::r--,g::r--,g:61002:rw-,m::r--,o::r--"


def make_tree(root):
    (root / "with/without").mkdir(parents=True)
    for name in ("plain", "wide", "with/narrow", "with/without/plain"):
        (root / name).write_text(name)
    os.mkfifo(root / "pipe")
    os.link(root / "wide", root / "with/again")
    (root / "link").symlink_to("wide")
    os.setxattr(root / "with/narrow", "user.name", b"value")
    for name, acl in [("wide", WIDE), ("pipe", WIDE), ("with", WIDE), ("with/narrow", NARROW)]:
        set_acl(root / name, acl)
    set_acl(root / "with", NARROW, DEFAULT)
    return root


def change_acls_but_no_modes(root):
    os.removexattr(root / "wide", ACCESS)
    os.removexattr(root / "with", DEFAULT)
    set_acl(root / "with/narrow", NARROW.replace("61002", "61003"))
    set_acl(root / "with/without", WIDE, DEFAULT)


@pytest.mark.parametrize("inherits", [False, True], ids=["plain", "under a default ACL"])
def test_cp_keeps_acls_in_and_out_and_brings_them_up_to_date(cluster, directory, sandbox, inherits):
    tree, out = make_tree(sandbox.path / "tree"), sandbox.path / "out"
    out.mkdir()
    for parent in (directory, out) if inherits else ():
        set_acl(parent, WIDE.replace("61001", "61009"), DEFAULT)
    stored = cluster.seen_from(cluster.add_mount("cache=0"), directory / "tree")

    for change in (None, change_acls_but_no_modes):
        if change:
            change(tree)
        sandbox.run("weft", "cp", tree, directory)
        sandbox.run("weft", "cp", directory / "tree", out)

        assert rights_beneath(stored) == rights_beneath(out / "tree") == rights_beneath(tree)


def test_a_copy_that_cannot_have_the_acl_gives_its_group_no_more(directory, sandbox):
    make_tree(directory)
    out = sandbox.path / "out"
    out.mkdir()
    run("mount", "-t", "ramfs", "none", out)
    try:
        sandbox.run("weft", "cp", directory, out / "tree")
        modes = [stat.S_IMODE((out / "tree" / name).stat().st_mode)
                 for name in ("wide", "with", "with/narrow")]
    finally:
        run("umount", "-l", out)

    assert modes == [0o750, 0o750, 0o444]


def test_stage_out_keeps_acls_and_follows_their_changes(new_cluster):
    cluster = new_cluster(targets=2).up()
    tree, out = make_tree(cluster.mount / "tree"), cluster.path / "out"
    out.mkdir()
    set_acl(out, WIDE, DEFAULT)
    cluster.run("weft", "stage-out", tree, out)

    for change in (None, change_acls_but_no_modes):
        if change:
            change(tree)
        cluster.run("weft", "stage-out", "--wait", cluster.store)

        assert rights_beneath(out) == rights_beneath(tree)
