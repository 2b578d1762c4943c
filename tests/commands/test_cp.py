"""`weft cp` gives what cp -a gives, by way of the daemons."""
import os
import random
import signal
import subprocess

import pytest

from harness.waiting import wait_until
from outcomes import refusal, snapshot

MIB = 1 << 20


@pytest.fixture
def tree(sandbox):
    root = sandbox.path / "tree"
    (root / "deep/er/empty").mkdir(parents=True)
    generator = random.Random(1)
    for number, size in enumerate([0, 1, 4096, 70000, 2 * MIB, 9 * MIB + 1]):
        (root / f"deep/{number}").write_bytes(generator.randbytes(size))
    for name in ["n" * 255, "line\nbreak 'and' -", os.fsdecode(b"\xff\xfe")]:
        (root / name).write_text("odd")
    os.link(root / "deep/3", root / "deep/er/again")
    os.link(root / "deep/3", root / "third")
    (root / "dangling").symlink_to("/no/where")
    (root / "to-deep").symlink_to("deep")
    os.mkfifo(root / "pipe")
    os.chown(root / "deep/1", 1234, 5678)
    (root / "deep/1").chmod(0o6751)
    (root / "deep/er").chmod(0o555)
    for path in [*root.rglob("*"), root]:
        os.utime(path, ns=(5, generator.randrange(10 ** 18)), follow_symlinks=False)
    return root


def test_a_tree_goes_in_and_out_whole_without_the_mounts_help(cluster, directory, sandbox, tree):
    mount = cluster.mount_process()
    before = mount.io_counters()
    sandbox.run("weft", "cp", tree, directory)
    sandbox.run("weft", "cp", "--verify", "--sync", directory / "tree", "out")
    after = mount.io_counters()
    assert after.read_chars - before.read_chars + after.write_chars - before.write_chars < MIB
    assert snapshot(directory / "tree") == snapshot(tree) == snapshot(sandbox.path / "out")


def test_holes_stay_holes(cluster, directory, sandbox):
    pieces = {0: b"head", 5 * MIB - 2: b"across", 1 << 40: b"far"}
    with open(sandbox.path / "sparse", "wb") as file:
        for offset, data in pieces.items():
            os.pwrite(file.fileno(), data, offset)
        file.truncate(1 << 41)
    sandbox.run("weft", "cp", "sparse", directory)
    sandbox.run("weft", "cp", "--verify", directory / "sparse", "back")
    for path in [directory / "sparse", sandbox.path / "back"]:
        assert path.stat().st_size == 1 << 41 and path.stat().st_blocks * 512 < 8 * MIB
        with open(path, "rb") as file:
            for offset, data in pieces.items():
                assert os.pread(file.fileno(), len(data) + 1, offset) == data + b"\0"


OPERANDS = [
    "a/f X/new", "a/f X/dir", "a/f X/dir/", "a/f X/file", "a/f X/to-file", "a/f X/to-dir",
    "a X/new", "a X/new/", "a/ X/dir", "a/. X/dir", "a/. X/new", "a/sub/.. X/dir", "a b X/dir",
    "a/. b/. X/dir", "link X/dir", "link/ X/dir", "link X/file", "-T a X/dir", "-t X/dir a b/f",
    "X/dir X/new", "a/sub X/dir", "-- -dash X/dir",
    # These fail.
    "a/f X/new/", "a X/file", "a b X/file", "a b X/new", "none a X/dir", "a X/no/where",
    "X/file X/file", "X/file X/to-file", "-T a/f X/dir", "a/f/ X/dir", "a/f b/f X/new",
]


@pytest.mark.parametrize("operands", OPERANDS)
def test_operands_mean_what_they_mean_to_cp(cluster, directory, sandbox, operands):
    sandbox.run("sh", "-ec", """
        mkdir -p a/sub b ours/dir/sub; ln -s a link
        for f in a/f a/sub/g b/f b/h ./-dash ours/file ours/dir/sub/old; do echo $f >$f; done
        touch -d 2001-01-01 b/f; ln -s file ours/to-file; ln -s dir ours/to-dir; cp -a ours/. "$0"
        """, directory)

    def outcome(command, root):
        result = sandbox.run(*command, *operands.replace("X", str(root)).split(), check=False)
        found = snapshot(cluster.seen_from(uncached, root) if root == directory else root)
        return result.returncode, {name: (facts[0], facts[4]) for name, facts in found.items()}

    uncached = cluster.add_mount("cache=0")
    assert outcome(["weft", "cp"], directory) == outcome(["cp", "-a"], sandbox.path / "ours")


def test_a_directory_is_not_copied_into_itself(cluster, directory):
    (directory / "sub").mkdir()
    assert "into itself" in refusal(cluster, "weft", "cp", directory, directory / "sub")
    assert os.listdir(directory / "sub") == []
    inside = f"weft:{cluster.inside(directory)}"
    assert "into itself" in refusal(cluster, "weft", "cp", f"{inside}/sub/..", f"{inside}/sub",
                                    env={"WEFT_STORE": cluster.store})


def test_a_pipe_is_not_replaced_by_a_file(sandbox, tree):
    assert "a pipe" in refusal(sandbox, "weft", "cp", tree / "third", tree / "pipe")
    assert (tree / "pipe").is_fifo()


@pytest.mark.parametrize("source", ["the mount", "the library"])
def test_a_link_does_not_replace_the_file_that_it_leads_to(cluster, directory, sandbox, source):
    (sandbox.path / "input").write_text("precious")
    (directory / "input").symlink_to(sandbox.path / "input")
    name = directory if source == "the mount" else f"weft:{cluster.inside(directory)}"
    said = refusal(sandbox, "weft", "cp", f"{name}/.", ".", env={"WEFT_STORE": cluster.store})
    assert "link to it" in said and (sandbox.path / "input").read_text() == "precious"


def test_a_file_that_grows_during_the_copy_is_named_and_left_out(own_cluster):
    log = own_cluster.path / "log"
    log.write_bytes(b"x" * 4 * MIB)
    with own_cluster.daemon_stopped(2):
        copy = own_cluster.start("weft", "cp", log, "mount", stderr=subprocess.PIPE)
        wait_until(lambda: own_cluster.status()[0]["inodes"] == 2, "the copy to begin")
        os.truncate(log, 5 * MIB)
    assert "changed during the copy" in copy.communicate()[1] and copy.returncode == 1
    assert os.listdir(own_cluster.mount) == []


def test_a_read_only_mount_is_respected(cluster, directory, tree):
    read_only = cluster.seen_from(cluster.add_mount("ro"), directory)
    assert "Read-only" in refusal(cluster, "weft", "cp", tree, read_only)
    assert os.listdir(directory) == []


def test_a_second_run_copies_only_what_changed(cluster, directory, sandbox, tree):
    sandbox.run("weft", "cp", tree, directory)
    (tree / "deep/2").write_bytes(b"n" * 4096)
    (tree / "deep/4").chmod(0o400)
    with cluster.counting() as counts:
        summary = sandbox.run("weft", "cp", tree, directory).stdout
    assert counts["bytes_written"] == 4096
    assert "Copied 1 file, 4 KiB" in summary and "skipped 13" in summary
    assert snapshot(directory / "tree") == snapshot(tree)


def test_verify_finds_a_difference_that_size_and_time_hide(directory, sandbox, tree):
    sandbox.run("weft", "cp", tree, directory)
    victim = directory / "tree/deep/5"
    with open(victim, "r+b") as file:
        file.seek(9 * MIB - 4)
        file.write(b"flip")
    os.utime(victim, ns=(0, (tree / "deep/5").stat().st_mtime_ns))
    assert "Copied 0 files" in sandbox.run("weft", "cp", tree, directory).stdout
    assert "Copied 1 file" in sandbox.run("weft", "cp", "--verify", tree, directory).stdout
    assert victim.read_bytes() == (tree / "deep/5").read_bytes()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda ending: ending.name)
def test_an_interrupted_copy_leaves_the_old_file_and_can_be_finished(own_cluster, ending):
    cluster, data = own_cluster, random.Random(2).randbytes(64 * MIB)
    (cluster.mount / "large").write_bytes(data)
    out = cluster.path / "out"
    out.mkdir()
    (out / "large").write_text("old")
    with cluster.daemon_stopped(2), open(cluster.path / "progress", "w+") as progress:
        copy = cluster.start("weft", "cp", "--progress", "weft:/large", out, stderr=progress,
                             env={"WEFT_STORE": cluster.store})
        wait_until(lambda: len(os.listdir(out)) == 2 and progress.tell(), "the copy to be stuck")
        copy.send_signal(ending)
    assert copy.wait() == -ending and "of 64 MiB" in (cluster.path / "progress").read_text()
    assert (out / "large").read_text() == "old"
    assert len(os.listdir(out)) == (1 if ending == signal.SIGINT else 2)

    cluster.run("weft", "cp", cluster.mount / "large", out)
    assert os.listdir(out) == ["large"] and (out / "large").read_bytes() == data


def test_a_full_disk_is_named_and_leaves_no_partial_file(directory, sandbox):
    (directory / "large").write_bytes(b"x" * 8 * MIB)
    sandbox.run("sh", "-ec", "mkdir small; mount -t tmpfs -o size=1m none small")
    assert "No space left" in refusal(sandbox, "weft", "cp", directory / "large", "small")
    assert os.listdir(sandbox.path / "small") == []


def test_extended_attributes_go_in_and_out(directory, sandbox):
    def attributes(root):
        return {str(path.relative_to(root)): {name: os.getxattr(path, name)
                                              for name in os.listxattr(path)}
                for path in [root, root / "file", root / "plain"]}

    tree = sandbox.path / "marked"
    tree.mkdir()
    (tree / "plain").touch()
    (tree / "file").write_text("text")
    os.setxattr(tree, "user.kind", b"folder")
    for name, value in [("user.empty", b""), ("user.all", bytes(range(256))), ("trusted.t", b"1")]:
        os.setxattr(tree / "file", name, value)
    (tree / "file").chmod(0o400)

    for change in (b"first", b"only this has changed"):
        os.setxattr(tree / "file", "user.step", change)
        sandbox.run("weft", "cp", tree, directory)
        sandbox.run("weft", "cp", "-T", directory / "marked", "back")
        assert attributes(sandbox.path / "back") == attributes(tree)


def test_an_attribute_that_the_destination_refuses_is_passed_over(directory, sandbox):
    (directory / "file").write_text("text")
    os.setxattr(directory / "file", "user.a", b"x" * 60000)
    os.setxattr(directory / "file", "user.b", b"fits")
    sandbox.run("weft", "cp", directory / "file", "out")
    os.setxattr(sandbox.path / "out", "user.weft.stripe_size", b"nonsense")
    sandbox.run("weft", "cp", "out", directory / "again")

    assert os.getxattr(directory / "again", "user.b") == b"fits"
    assert "user.weft.stripe_size" not in os.listxattr(directory / "again")
