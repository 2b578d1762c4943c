"""POSIX ACLs, compared with the same calls on the local disk."""
import os
import random
import stat
import time

import pytest

from calls import as_user, opened, outcome
from harness.acls import ACCESS, DEFAULT, encode, get_acl, rights_beneath, rights_of, set_acl
from harness.cluster import LEASE_GRANTED_SECONDS, home_target
from harness.library import weft
from harness.programs import run

OWNER, FRIEND, STRANGER, GROUP = 61001, 61002, 61003, 61004
PLAIN = "u::rwx,g::r-x,o::--x"
EXTENDED = f"u::rwx,u:{FRIEND}:rwx,g::r--,g:{GROUP}:r-x,m::rwx,o::---"
WITHOUT_FRIEND = EXTENDED.replace(f"{FRIEND}:rwx", f"{FRIEND}:---")


@pytest.fixture
def local(sandbox):
    sandbox.path.chmod(0o755)
    (sandbox.path / "local").mkdir()
    (sandbox.path / "local").chmod(0o777)
    return sandbox.path / "local"


@pytest.fixture
def shared(cluster, directory):
    directory.chmod(0o777)
    return cluster.seen_from(cluster.add_mount("allow_other"), directory)


@pytest.fixture
def umask():
    before = os.umask(0o022)
    yield os.umask
    os.umask(before)


def create(path, mode):
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))


def test_an_acl_decides_who_reads_and_writes_and_chmod_moves_its_mask(shared):
    path = shared / "file"
    path.write_text("content")
    os.chown(path, OWNER, OWNER)

    def attempts():
        return [(as_user(uid, path.read_text, groups=groups),
                 as_user(uid, path.write_text, "content", groups=groups))
                for uid, groups in [(FRIEND, []), (STRANGER, [GROUP]), (STRANGER, [])]]

    set_acl(path, EXTENDED)
    assert attempts() == [("content", 7), ("content", "EACCES"), ("EACCES", "EACCES")]
    path.chmod(0o640)
    assert attempts() == [("content", "EACCES"), ("content", "EACCES"), ("EACCES", "EACCES")]
    assert get_acl(path) == encode(f"u::rw-,u:{FRIEND}:rwx,g::r--,g:{GROUP}:r-x,m::r--,o::---")
    os.removexattr(path, ACCESS)
    assert attempts() == [("EACCES", "EACCES")] * 3


def test_another_mount_enforces_a_changed_acl_at_once(shared, directory):
    (directory / "file").write_text("content")
    for acl, result in [(EXTENDED, "content"), (WITHOUT_FRIEND, "EACCES")] * 5:
        set_acl(directory / "file", acl)

        assert as_user(FRIEND, (shared / "file").read_text) == result


def test_it_does_so_under_a_new_name_of_a_file_that_it_had_no_lease_on(
        cluster, client, shared, directory):
    """The kernel keeps an ACL all the same, and does not drop it when it learns a name."""
    (directory / "file").touch()
    set_acl(directory / "file", EXTENDED)
    with client.open(cluster.inside(directory / "file")):
        assert as_user(FRIEND, os.access, shared / "file", os.R_OK) is True
        set_acl(directory / "file", WITHOUT_FRIEND)
        os.link(directory / "file", directory / "link")
    time.sleep(LEASE_GRANTED_SECONDS)

    assert as_user(FRIEND, os.access, shared / "link", os.R_OK) is False


@pytest.mark.parametrize("name", [ACCESS, DEFAULT])
def test_another_mount_shows_the_owner_a_changed_acl_at_once(directory, elsewhere, name):
    for acl in [EXTENDED, WITHOUT_FRIEND, None] * 5:
        os.setxattr(directory, name, encode(acl) if acl else b"")

        assert get_acl(elsewhere, name) == (acl and encode(acl))


@pytest.mark.parametrize("default", [None, PLAIN, EXTENDED, "u::rw-,g::rwx,m::r--,o::rwx"])
def test_new_files_inherit_as_on_the_local_disk(directory, uncached, local, umask, default):
    for root in (directory, local):
        root.chmod(0o2777)
        if default:
            set_acl(root, default, DEFAULT)
        for mask in (0, 0o027, 0o777):
            umask(mask)
            for mode in (0o777, 0o4640, 0o1000):
                create(root / f"file-{mask}-{mode}", mode)
                os.mkfifo(root / f"fifo-{mask}-{mode}", mode)
                (root / f"directory-{mask}-{mode}").mkdir(mode)
                (root / f"directory-{mask}-{mode}/inner").mkdir()
            (root / f"link-{mask}").symlink_to("nowhere")
            with opened(root, os.O_TMPFILE | os.O_RDWR) as unnamed:
                os.link(f"/proc/self/fd/{unnamed}", root / f"late-{mask}", src_dir_fd=unnamed)

    assert len({home_target(path) for path in directory.glob("directory-*")}) > 1
    assert rights_beneath(directory) == rights_beneath(uncached) == rights_beneath(local)


@pytest.mark.parametrize("default", [None, EXTENDED])
@pytest.mark.parametrize("applies_umask", [False, True])
def test_what_the_library_makes_inherits_too(cluster, client, directory, local, umask, default,
                                             applies_umask):
    inside, flag = cluster.inside(directory), weft.APPLY_UMASK * applies_umask
    for root in (directory, local) if default else ():
        set_acl(root, default, DEFAULT)

    umask(0o027)
    weft.close(client.open(f"{inside}/file", mode=0o666 | flag))
    weft.mkdir(client, f"{inside}/directory", 0o775 | flag)
    weft.mknod(client, f"{inside}/fifo", stat.S_IFIFO | 0o662 | flag, 0)
    umask(0o027 * applies_umask)
    create(local / "file", 0o666)
    (local / "directory").mkdir(0o775)
    os.mkfifo(local / "fifo", 0o662)

    assert rights_beneath(directory) == rights_beneath(local)


def test_a_mode_set_through_the_library_moves_the_mask(cluster, client, directory, uncached, local):
    for root in (directory, local):
        (root / "file").touch()
        set_acl(root / "file", EXTENDED)
    values = client.stat(cluster.inside(directory / "file"))
    values.mode = 0o514

    weft.set_stat(client, cluster.inside(directory / "file"), 0, weft.SET_MODE, values)
    (local / "file").chmod(0o514)

    assert rights_beneath(uncached) == rights_beneath(local)


@pytest.mark.parametrize("uid, groups, stays", [(OWNER, [GROUP], True), (OWNER, [], False),
                                                (0, [], True)])
@pytest.mark.parametrize("acl", [PLAIN, EXTENDED])
def test_only_its_group_keeps_set_gid_when_setting_an_acl(shared, local, uid, groups, stays, acl):
    for root in (shared, local):
        (root / "file").touch()
        (root / "directory").mkdir()
        for path in root.iterdir():
            os.chown(path, OWNER, GROUP)
            path.chmod(0o6755)
            assert as_user(uid, set_acl, path, acl, groups=groups) is None

    assert bool((shared / "file").stat().st_mode & stat.S_ISGID) == stays
    assert rights_beneath(shared) == rights_beneath(local)


def random_acl(generator):
    def entries(*prefixes):
        return [prefix + "".join(generator.choice([letter, letter, "-"]) for letter in "rwx")
                for prefix in prefixes]

    def some(*prefixes):
        return entries(*[prefix for prefix in prefixes if generator.random() < 0.5])

    if generator.random() < 0.2:
        return ",".join(entries("u::", "g::", "o::"))
    return ",".join(entries("u::") + some(f"u:{OWNER}:", f"u:{FRIEND}:") + entries("g::")
                    + some(f"g:{GROUP}:") + entries("m::", "o::"))


def random_call(generator):
    """A function of a path."""
    mode, acl = generator.randrange(0o10000) | 0o500, random_acl(generator)
    name, mask = generator.choice([ACCESS, DEFAULT]), generator.choice([0, 0o022, 0o077])
    owners = generator.choice([OWNER, FRIEND]), generator.choice([OWNER, GROUP])
    call = generator.choice([
        lambda path: create(path, mode), lambda path: path.mkdir(mode),
        lambda path: path.chmod(mode), lambda path: os.chown(path, *owners),
        lambda path: set_acl(path, acl, name), lambda path: set_acl(path, acl, name),
        lambda path: os.removexattr(path, name), lambda path: os.setxattr(path, name, b""),
        lambda path: [os.access(path, right) for right in (os.R_OK, os.W_OK, os.X_OK)]])

    def with_umask(path):
        os.umask(mask)
        return call(path)

    return with_umask


@pytest.mark.parametrize("seed", range(2))
def test_random_calls_by_several_users_end_as_on_the_local_disk(shared, uncached, local, seed):
    generator = random.Random(seed)
    for step in range(250):
        call = random_call(generator)
        uid, groups = generator.choice([0, 0, OWNER, FRIEND]), generator.choice([[], [GROUP]])
        name = generator.choice([".", "a", "b", "a/a", "a/b", "b/a"])

        ours, theirs = (as_user(uid, call, root / name, groups=groups) for root in (shared, local))

        assert ours == theirs, step
        assert outcome(rights_of, shared / name) == outcome(rights_of, local / name), step
    assert rights_beneath(uncached) == rights_beneath(local)


def test_an_acl_has_room_for_511_entries(directory, uncached):
    def with_users(count):
        users = ",".join(f"u:{uid}:r--" for uid in range(count))
        return f"u::rwx,{users},g::---,m::r--,o::---"

    set_acl(directory, with_users(507), DEFAULT)
    for name in "abcd":
        (directory / name).mkdir()

    assert {get_acl(uncached / name) for name in "abcd"} == {encode(with_users(507))}
    assert outcome(set_acl, directory, with_users(508)) == "E2BIG"


def test_setfacl_and_cp_work(directory, local):
    for root in (directory, local):
        run("sh", "-ec", f"""cd "$0"; mkdir tree; touch tree/old
            setfacl -R -m u:{FRIEND}:rwX,d:g:{GROUP}:rX tree; touch tree/new
            cp -a tree copy; setfacl -k copy; setfacl -b copy/new""", root)

    assert rights_beneath(directory) == rights_beneath(local)


@pytest.mark.parametrize("cache", [0, 600])
def test_a_file_without_acls_is_never_asked_for_them(new_cluster, cache):
    cluster = new_cluster(targets=1).up()
    path = cluster.add_mount(f"allow_other,cache={cache}") / "file"
    path.touch()
    os.setxattr(path, "user.name", b"value")

    def requests_for(function, *arguments, uid=0):
        with cluster.counting() as counts:
            as_user(uid, lambda: [function(path, *arguments) for _ in range(100)])
        return counts["metadata_requests"]

    # The kernel looks at an ACL for all but the owner. A late CLOSE may be counted too.
    assert requests_for(os.access, os.R_OK, uid=STRANGER) <= requests_for(os.access, os.R_OK) + 2
    assert requests_for(get_acl) <= requests_for(get_acl, "system.unknown") + 2
