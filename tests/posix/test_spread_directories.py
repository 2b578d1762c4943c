"""A directory whose entries are spread over the targets behaves as any other."""
import collections
import contextlib
import errno
import os
import stat
import threading

import pytest
from calls import EXCHANGE, NOREPLACE, at_once, opened, outcome, rename2

from harness.acls import DEFAULT, encode, get_acl, set_acl
from harness.cluster import Cluster, home_target, names_in
from harness.library import fails_with, weft
from harness.spreading import has_spread, make_empty_files, names_by_part, spread

TARGETS = 4
ACL = "u::rwx,u:5:r-x,g::---,m::r-x,o::---"


@pytest.fixture(scope="module")
def kept():
    """Directories stay after their tests, since removing their files would take as long again."""
    with contextlib.closing(Cluster(TARGETS)) as cluster:
        yield cluster.up(), cluster.add_mount("cache=600"), cluster.add_mount("cache=0")


@pytest.fixture
def cluster(kept):
    return kept[0]


@pytest.fixture
def directory(cluster):
    return cluster.new_directory()


@pytest.fixture
def views(kept, directory):
    """The directory on its own mount, on one that caches for long, and on one that does not."""
    return [directory, *(kept[0].seen_from(point, directory) for point in kept[1:])]


@pytest.fixture(scope="module")
def names(kept):
    """One for each part. They are the same in every directory of a store."""
    return names_by_part(spread(kept[0].new_directory()), TARGETS)


def numbered(count, prefix=""):
    return [f"{prefix}{number}" for number in range(count)]


def tree_of(top):
    return {str(path.relative_to(top)): (path.stat().st_nlink, path.is_dir() or path.read_text())
            for path in [top, *top.rglob("*")]}


def test_a_listing_that_is_under_way_gives_each_lasting_name_once(views):
    lasting, leaving = numbered(1500), numbered(100, "leaving-")
    make_empty_files(views[0], lasting + leaving)
    with contextlib.ExitStack() as stack:
        listings = [stack.enter_context(os.scandir(view)) for view in views]
        found = [[next(listing).name for _ in range(count)]
                 for listing, count in zip(listings, (1, 400, 900))]

        spread(views[0])
        make_empty_files(views[0], numbered(100, "new-"))
        for name in leaving:
            (views[0] / name).unlink()

        for seen, listing in zip(found, listings):
            seen += [entry.name for entry in listing]
            assert len(seen) == len(set(seen)) and set(seen) >= set(lasting)


def test_listings_and_lookups_that_race_with_the_spreading_miss_nothing(views):
    made, has_ended = sorted(numbered(1500)), threading.Event()
    make_empty_files(views[0], made)

    def take_part(view):
        if view == views[0]:
            try:
                spread(view)
            finally:
                has_ended.set()
        while True:
            is_last = has_ended.is_set()
            assert names_in(view) == made and all((view / name).exists() for name in made[::100])
            if is_last:
                return

    at_once(take_part, views[::-1])


def test_a_mount_that_had_the_directory_cached_follows(views, names):
    here, there, _ = views
    (here / "old").write_text("old")
    (here / "sub").mkdir()
    assert names_in(there) == ["old", "sub"] and not any((there / name).exists() for name in names)
    (there / "own").write_text("own")
    before = tree_of(there), there.stat().st_mtime_ns, there.stat().st_ino

    spread(here)

    assert (tree_of(there), there.stat().st_mtime_ns, there.stat().st_ino) == before
    for name in names:
        assert not (there / name).exists()
        (here / name).write_text(name)
        assert (there / name).read_text() == name and name in names_in(there)
        (there / name).unlink()
        assert not (here / name).exists()
    (here / "old").unlink()
    assert [names_in(view) for view in views] == [["own", "sub"]] * 3


def test_a_file_that_is_open_while_its_directory_spreads_keeps_its_name(views, names):
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(opened(views[1] / name)) for name in names]
        for file in files:
            os.write(file, b"before ")
        spread(views[0])
        for file in files:
            os.write(file, b"after")

    assert [(view / name).read_text() for view in views for name in names] == ["before after"] * 12


def test_changes_of_names_end_as_on_a_local_disk(sandbox, views, names):
    a, b, c, d = names

    def move(flags):
        return lambda old, new: rename2(old, new, flags)

    def write(path):
        path.write_text(path.name)

    def make_spread(path):
        path.mkdir()
        if path.is_relative_to(views[0]):
            spread(path)

    steps = [
        (make_spread, "s"), (make_spread, "t"), (os.mkdir, "plain"), (write, f"s/{a}"),
        (write, f"s/{b}"), (os.mkdir, f"s/{c}"), (os.mkdir, f"s/{c}"), (write, f"s/{c}/inner"),
        # Within it, in and out
        (os.rename, f"s/{a}", f"s/{d}"), (os.rename, f"s/{d}", f"s/{b}"),
        (os.rename, f"s/{a}", f"s/{d}"), (os.rename, f"s/{c}", f"s/{a}"),
        (move(NOREPLACE), f"s/{b}", f"s/{a}"), (os.rename, f"s/{b}", f"s/{a}"),
        (os.rename, f"s/{b}", "plain/f"), (os.rename, "plain/f", f"t/{d}"),
        (os.rename, f"s/{a}", "plain/sub"), (os.rename, "plain/sub", f"s/{c}"),
        (os.link, f"t/{d}", f"s/{a}"), (os.link, f"s/{a}", f"s/{b}"), (os.link, f"s/{a}", f"s/{b}"),
        (os.rename, f"s/{a}", f"s/{b}"), (os.link, f"s/{a}", "plain/linked"), (os.unlink, f"s/{b}"),
        (move(EXCHANGE), f"s/{a}", f"s/{c}"), (move(EXCHANGE), f"s/{a}", f"t/{d}"),
        (move(EXCHANGE), f"t/{d}", "plain/linked"), (move(EXCHANGE), "s", "t"),
        # Of the directory itself, and into itself
        (os.rename, "t", f"s/{b}"), (os.rename, "s", f"s/{b}/{d}"), (os.rename, "s", f"s/{a}"),
        (move(EXCHANGE), "s", f"s/{b}"), (os.rename, f"s/{b}", "plain/t"),
        # Over one, and its removal
        (os.rename, "plain/linked", "s"), (os.rmdir, "s"), (os.unlink, f"s/{d}"),
        (os.rename, "plain/linked", "s"), (make_spread, "u"), (os.rename, "plain/t", "u"),
        (os.unlink, f"u/{a}"), (os.rmdir, "u"), (os.unlink, f"u/{c}"), (os.unlink, "u"),
        (os.rmdir, "u"), (write, f"u/{a}")]

    for number, (call, *paths) in enumerate(steps):
        ours, local = (outcome(call, *(top / path for path in paths))
                       for top in (views[0], sandbox.path))
        expected = tree_of(sandbox.path)
        assert (ours, *map(tree_of, views[:2])) == (local, expected, expected), (number, paths)


def test_the_daemons_refuse_a_cycle_that_no_kernel_has_seen(cluster, client, directory, names):
    deep = directory / "top" / names[0] / names[1]
    deep.mkdir(parents=True)
    spread(directory / "top")
    spread(deep.parent)
    top = cluster.inside(directory / "top")

    for parent in (directory / "top", deep.parent, deep):
        with fails_with(errno.EINVAL):
            weft.rename(client, top, cluster.inside(parent / names[2]), 0)
    with fails_with(errno.EINVAL):
        weft.rename(client, cluster.inside(deep), top, weft.RENAME_EXCHANGE)


@pytest.mark.parametrize("by", ["rmdir", "rename"])
def test_only_an_empty_one_is_removed_and_it_leaves_no_part(cluster, views, names, by):
    victim = views[0] / "victim"
    victim.mkdir()
    set_acl(spread(victim), ACL, DEFAULT)
    (views[0] / "other").mkdir()
    remove = victim.rmdir if by == "rmdir" else lambda: (views[0] / "other").rename(victim)
    for name in names:
        with opened(views[1] / "victim" / name), fails_with(errno.ENOTEMPTY):
            remove()
        (victim / name).unlink()

    with opened(views[1] / "victim", os.O_RDONLY) as stale:
        remove()
        for name in names:
            with pytest.raises(OSError) as refusal:
                os.open(name, os.O_WRONLY | os.O_CREAT, dir_fd=stale)
            assert refusal.value.errno in (errno.ENOENT, errno.ESTALE)

    assert cluster.fsck().problems == []


def test_its_time_follows_changes_in_any_part_and_can_be_set(views, names):
    spread(views[0])
    for number, name in enumerate(names):
        for change in (lambda path: path.touch(), os.unlink, os.mkdir):
            for time_ns in (4_000_000_000 * 10**9, 10**9 + number):
                os.utime(views[0], ns=(5, time_ns))
                views[0].chmod(0o750 + number)
                assert [view.stat().st_mtime_ns for view in views] == [time_ns] * 3
            before = views[0].stat()

            change(views[1] / name)

            after = [view.stat() for view in views]
            assert len({(facts.st_mtime_ns, facts.st_ctime_ns) for facts in after}) == 1
            assert after[0].st_mtime_ns > before.st_ctime_ns < after[0].st_ctime_ns
        assert [view.stat().st_nlink for view in views] == [3 + number] * 3


@pytest.mark.parametrize("when", ["before", "after"])
def test_every_part_passes_on_what_is_set_on_the_directory(views, names, when):
    def heirs(make):
        found = set()
        for path in (views[1] / name for name in names):
            make(path)
            facts = (views[2] / path.name).stat()
            found.add((facts.st_gid, facts.st_mode & stat.S_ISGID, get_acl(path, DEFAULT),
                       bool(get_acl(path)), os.getxattr(path, "user.weft.stripe_count")))
            (path.rmdir if path.is_dir() else path.unlink)()
        return found

    top = views[0]
    if when == "after":
        spread(top)
        heirs(lambda path: path.touch())
    os.chown(top, -1, 77)
    top.chmod(0o2775)
    set_acl(top, ACL, DEFAULT)
    os.setxattr(top, "user.weft.stripe_count", b"2")
    spread(top)

    assert [view.stat().st_mode for view in views] == [stat.S_IFDIR | 0o2775] * 3
    assert heirs(os.mkdir) == {(77, stat.S_ISGID, encode(ACL), True, b"2")}
    assert heirs(lambda path: path.touch()) == {(77, 0, None, True, b"2")}
    top.chmod(0o755)
    os.removexattr(top, DEFAULT)
    assert heirs(os.mkdir) == heirs(lambda path: path.touch()) == {
        (os.getgid(), 0, None, False, b"2")}


def test_a_subdirectory_has_it_as_its_parent_and_has_not_spread(cluster, client, views, names):
    spread(views[0])
    for name in names:
        (views[0] / name).mkdir()

        assert not has_spread(views[2] / name)
        assert client.stat(f"{cluster.inside(views[0])}/{name}/..").inode == views[0].stat().st_ino


@pytest.mark.parametrize("when", ["before", "meanwhile"])
def test_exactly_one_exclusive_create_wins(views, when):
    wanted = numbered(100)
    if when == "before":
        spread(views[0])

    def compete(view):
        won = []
        for name in wanted:
            if view == views[0] and name == "30":
                spread(view)
            with contextlib.suppress(FileExistsError), open(view / name, "x") as file:
                file.write(str(view))
                won.append((name, str(view)))
        return won

    winners = sorted(sum(at_once(compete, views), []))

    assert winners == sorted((name, (views[2] / name).read_text()) for name in wanted)


def test_the_library_finds_its_way_when_the_directory_spreads(cluster, client, directory, names):
    top = cluster.inside(directory)
    weft.mkdir(client, f"{top}/sub", 0o755)
    spread(directory)

    for name, other in zip(names, names[::-1]):
        with client.open(f"{top}/{name}", os.O_WRONLY | os.O_CREAT | os.O_EXCL) as file:
            file.write(name.encode())
        weft.rename(client, f"{top}/{name}", f"{top}/{other}", 0)
        with client.open(f"{top}/{other}", os.O_RDONLY) as file:
            assert file.read(100) == name.encode()
        assert sorted(found for found, _ in client.list(top)) == [other, "sub"]
        weft.unlink(client, f"{top}/{other}")

    listed = dict(client.list(cluster.inside(directory.parent)))[directory.name]
    assert listed.links == client.stat(top).links == 3
    weft.rmdir(client, f"{top}/sub")
    weft.rmdir(client, top)


def test_weft_cp_copies_into_and_out_of_it(cluster, sandbox, directory):
    source = sandbox.path / "source"
    (source / "sub").mkdir(parents=True)
    for name in numbered(40):
        (source / name).write_text(name)
    env, inside = {"WEFT_STORE": cluster.store}, f"weft:{cluster.inside(spread(directory))}"

    cluster.run("weft", "cp", "-r", *source.iterdir(), inside, env=env)
    cluster.run("weft", "cp", "-r", inside, sandbox.path / "back", env=env)

    assert tree_of(directory) == tree_of(sandbox.path / "back") == tree_of(source)
    assert len({home_target(path) for path in directory.iterdir()}) > 1


def test_only_a_directory_spreads_and_for_good(directory):
    (directory / "file").touch()

    with fails_with(errno.ENOTDIR):
        spread(directory / "file")
    with fails_with(errno.EINVAL):
        os.setxattr(spread(directory), "user.weft.spread", b"0")
    assert os.listxattr(directory) == []


def test_each_target_holds_an_eighth_of_20000_files_of_one_directory(cluster, client, directory):
    made = numbered(20000)
    make_empty_files(directory, made[:4096])
    assert not has_spread(directory)

    make_empty_files(directory, made[4096:])

    listed = client.list(cluster.inside(directory))
    homes = collections.Counter(facts.inode >> 48 for _, facts in listed)
    assert has_spread(directory) and sorted(name for name, _ in listed) == sorted(made)
    assert min(homes[target] for target in range(TARGETS)) >= len(made) / 8, homes
    assert cluster.fsck().problems == []
