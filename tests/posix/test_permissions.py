"""Several users on a mount with allow_other."""
import os
import stat

import pytest

from calls import as_user, outcome

OWNER, STRANGER, GROUP = 61001, 61002, 61003


@pytest.fixture
def shared(cluster, directory):
    directory.chmod(0o777)
    return cluster.seen_from(cluster.add_mount("allow_other"), directory)


def make(path, mode):
    path.write_text("content")
    os.chown(path, OWNER, GROUP)
    path.chmod(mode)
    return path


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_without_allow_other_a_mount_is_its_owners_alone(directory):
    directory.chmod(0o777)
    assert as_user(STRANGER, os.listdir, directory) == "EACCES"


@pytest.mark.parametrize("uid, groups, reading, writing", [
    (OWNER, [], "content", 3), (STRANGER, [GROUP], "content", "EACCES"),
    (STRANGER, [], "EACCES", "EACCES")])
def test_modes_decide_who_reads_and_writes(shared, uid, groups, reading, writing):
    path = make(shared / "file", 0o640)

    assert as_user(uid, path.read_text, groups=groups) == reading
    assert as_user(uid, path.write_text, "new", groups=groups) == writing


def test_only_the_owner_changes_a_files_attributes(shared):
    path = make(shared / "file", 0o644)

    assert as_user(STRANGER, path.chmod, 0o666) == "EPERM"
    assert as_user(STRANGER, os.setxattr, path, "user.name", b"") == "EACCES"
    assert as_user(STRANGER, os.setxattr, shared.parent, "user.weft.stripe_count", b"1") == "EACCES"
    assert as_user(OWNER, os.chown, path, STRANGER, -1) == "EPERM"
    assert as_user(OWNER, path.chmod, 0o600) is None and mode_of(path) == 0o600


def test_trusted_attributes_are_hidden_from_users(shared):
    for name in ("trusted.name", "user.name"):
        os.setxattr(shared, name, b"")

    assert as_user(OWNER, os.listxattr, shared) == ["user.name"]


def test_a_sticky_directory_protects_each_users_names(shared):
    shared.chmod(0o1777)
    path = make(shared / "file", 0o666)

    assert as_user(STRANGER, path.unlink) == as_user(STRANGER, path.rename, shared / "x") == "EPERM"
    assert as_user(OWNER, path.unlink) is None


def test_new_files_belong_to_their_maker_and_a_set_gid_directorys_group(shared):
    os.chown(shared, 0, GROUP)
    shared.chmod(0o2777)

    as_user(OWNER, (shared / "file").touch)
    as_user(OWNER, (shared / "folder").mkdir)

    for name in ("file", "folder"):
        assert ((shared / name).stat().st_uid, (shared / name).stat().st_gid) == (OWNER, GROUP)
    assert mode_of(shared / "folder") & stat.S_ISGID


def test_a_descriptor_keeps_its_rights_whatever_the_mode(shared):
    def write_to_read_only_file():
        descriptor = os.open(shared / "file", os.O_RDWR | os.O_CREAT, 0o400)
        os.write(descriptor, b"written")
        os.ftruncate(descriptor, 5)
        return os.pread(descriptor, 9, 0)

    assert as_user(OWNER, write_to_read_only_file) == b"writt"


def test_a_read_only_mount_refuses_changes(cluster, directory):
    (directory / "file").write_text("content")
    view = cluster.seen_from(cluster.add_mount("ro"), directory)

    assert outcome((view / "file").write_text, "new") == outcome((view / "file").unlink) == "EROFS"
    assert (view / "file").read_text() == "content"
