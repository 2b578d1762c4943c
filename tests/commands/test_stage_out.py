"""weft stage-out, on one host. test_copiers.py has the rest."""
import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from harness.cluster import home_target, targets_of
from harness.programs import MPIRUN, run
from harness.tree import SOURCE
from harness.waiting import wait_until
from outcomes import (assert_nothing_is_left, open_for_writing, recovering_slowly, refusal,
                      snapshot, starting_daemon)

MIB = 1 << 20
PAYLOAD = random.Random(1).randbytes(5 * MIB + 17)


@contextlib.contextmanager
def stopped(process):
    process.suspend()
    try:
        yield
    finally:
        process.resume()


class Stage:
    """A cluster with a directory, `source`, and a local path for it to go to, `dest`."""

    def __init__(self, cluster):
        self.cluster, self.source, self.dest = cluster, cluster.mount / "out", cluster.path / "dest"
        self.source.mkdir()

    def start(self, *flags):
        self.cluster.run("weft", "stage-out", *flags, self.source, self.dest)
        return self

    def wait(self):
        return self.cluster.run("weft", "stage-out", "--wait", self.cluster.store)

    def failure(self):
        return refusal(self.cluster, "weft", "stage-out", "--wait", self.cluster.store)

    def report(self):
        shown = self.cluster.run("weft", "status", "--json", self.cluster.store, check=False)
        return json.loads(shown.stdout)["stage_out"]

    def until_out(self, name, content):
        file = self.dest / name
        wait_until(lambda: file.exists() and file.read_bytes() == content, f"{name} to be out")

    def copier(self):
        [process] = self.cluster.daemon(0).children()
        return process

    def is_mirrored(self):
        ours, theirs = snapshot(self.source), snapshot(self.dest)
        assert {**theirs, ".": None} == {**ours, ".": None}
        return True

    @contextlib.contextmanager
    def on_disk_of(self, size, name=""):
        point = self.dest / name
        point.mkdir(parents=True)
        run("mount", "-t", "tmpfs", "-o", f"size={size}", "none", point)
        try:
            yield lambda larger: run("mount", "-o", f"remount,size={larger}", point)
        finally:
            run("umount", "-l", point)

    def into(self, other):
        """Puts dest on another store. Returns its mount's process, without which dest hangs."""
        point = other.up().add_mount("cache=0")
        self.dest = point / "dest"
        return other.mount_process(point)

    def until_stuck(self):
        threads = Path(f"/proc/{self.copier().pid}/task")
        wait_until(lambda: any(each.read_text() == "request_wait_answer"
                               for each in threads.glob("*/wchan")), "the copier to wait for dest")


@pytest.fixture
def stage(new_cluster):
    return Stage(new_cluster(targets=2, env={"PBS_JOBID": "42.weft"}).up())


def test_a_tree_arrives_as_cp_would_leave_it(stage):
    stage.cluster.run("sh", "-ec", """cd "$0"; mkdir -p a/b empty closed
        echo one >a/b/file; ln a/b/file again; ln -s a/b link; mkfifo pipe; : >nothing
        echo odd >"$(printf 'new\\nline \\377')"; truncate -s 9M sparse
        echo kept >closed/file; chmod 500 closed""", stage.source)
    (stage.source / "large").write_bytes(PAYLOAD)
    os.setxattr(stage.source / "large", "user.step", b"17")

    assert stage.start().wait().stderr == ""

    assert stage.is_mirrored() and os.getxattr(stage.dest / "large", "user.step") == b"17"
    assert stage.report() == {
        "rules": [{"source": "/out", "destination": str(stage.dest), "delete": False}],
        "backlog_files": 0, "backlog_bytes": 0, "open_files": 0, "failures": 0, "failure": None}


def test_files_go_out_unasked_and_again_when_they_change(stage):
    stage.start()
    file = stage.source / "deep/er/file"
    file.parent.mkdir(parents=True)
    file.write_bytes(b"first")
    stage.until_out("deep/er/file", b"first")

    then = file.stat()
    file.write_bytes(b"later")
    os.utime(file, ns=(then.st_atime_ns, then.st_mtime_ns))

    stage.until_out("deep/er/file", b"later")


def test_a_file_stays_in_until_its_writers_have_closed_it(stage):
    stage.start()
    with open_for_writing(stage.cluster, stage.source / "log") as write:
        write("begun\n")
        (stage.source / "closed").write_bytes(b"whole")
        stage.until_out("closed", b"whole")
        waiter = stage.cluster.start("weft", "stage-out", "--wait", stage.cluster.mount,
                                     stderr=subprocess.PIPE)

        assert "1 file to be closed: weft:/out/log" in waiter.stderr.readline()
        assert not (stage.dest / "log").exists()
        assert "weft:/out/log" in stage.cluster.run("weft", "status", stage.cluster.store).stdout
        write("ended\n")

    assert waiter.wait(60) == 0 and (stage.dest / "log").read_text() == "begun\nended\n"


def test_a_file_that_keeps_being_rewritten_only_ever_appears_whole(stage):
    file = stage.source / "state"
    stage.start()
    for version in range(1, 40):
        with open(file, "r+b" if version > 1 else "wb") as opened:
            opened.write(bytes([version]) * 6 * MIB)
        stage.start()
        with contextlib.suppress(FileNotFoundError):
            found = (stage.dest / "state").read_bytes()
            assert found == found[:1] * 6 * MIB

    stage.wait()
    assert stage.is_mirrored() and stage.report()["failures"] == 0


def test_nothing_is_deleted_without_the_flag(stage):
    stage.dest.mkdir(mode=0o750)
    (stage.dest / "mine").write_text("mine")
    (stage.source / "old").write_text("old")
    stage.start().wait()

    (stage.source / "old").rename(stage.source / "new")
    stage.wait()
    shutil.rmtree(stage.source)
    stage.cluster.down()

    assert sorted(os.listdir(stage.dest)) == ["mine", "new", "old"]
    assert stage.dest.stat().st_mode & 0o777 == 0o750


def test_delete_mirrors_removals_and_changes_of_kind_and_follows_no_link(stage):
    outside = stage.cluster.path / "outside"
    outside.mkdir()
    (outside / "file").touch()
    stage.dest.mkdir()
    (stage.dest / "stray").symlink_to(outside)
    (stage.dest / "was-link").symlink_to(outside)
    stage.cluster.run("sh", "-ec", """cd "$0"; mkdir -p gone/deep to-file/deep was-link
        touch gone/deep/file to-directory keep""", stage.source)
    stage.start("--delete", "--wait")
    assert stage.is_mirrored()

    stage.cluster.run("sh", "-ec", """cd "$0"; rm -r gone to-file to-directory
        touch to-file; mkdir to-directory""", stage.source)

    wait_until(lambda: not (stage.dest / "gone").exists(), "the removal")
    stage.wait()
    assert stage.is_mirrored() and os.listdir(outside) == ["file"]


def test_a_full_destination_is_named_and_keeps_the_old_checkpoint(stage):
    with stage.on_disk_of("2m") as grow:
        (stage.source / "old").write_bytes(b"old")
        stage.start("--delete", "--wait")
        (stage.source / "new").write_bytes(PAYLOAD)
        (stage.source / "small").write_bytes(b"small")
        wait_until(lambda: stage.report()["failures"], "the failure")
        (stage.source / "old").unlink()

        assert f"{stage.dest}/new: No space left on device" in stage.failure()
        assert sorted(os.listdir(stage.dest)) == ["old", "small"]
        shown = stage.cluster.run("weft", "status", stage.cluster.store).stdout
        assert "No space left" in shown and "Backlog: 1 file" in shown
        metrics = stage.cluster.run("weft", "status", "--prometheus", stage.cluster.store).stdout
        assert [line[-2:] for line in metrics.splitlines()
                if line.startswith("weft_stage_out_failures")] == [" 1"]

        grow("16m")
        stage.until_out("new", PAYLOAD)
        stage.wait()
        assert stage.is_mirrored()


def test_an_absent_destination_is_named_and_is_filled_again_when_it_returns(stage):
    (stage.source / "early").write_bytes(b"early")
    stage.start().wait()
    shutil.rmtree(stage.dest)
    (stage.source / "late").write_bytes(b"late")

    assert f"{stage.dest}: No such file or directory" in stage.failure()
    assert not stage.dest.exists()

    stage.dest.mkdir()
    stage.until_out("early", b"early")
    stage.until_out("late", b"late")


def test_down_waits_for_all_and_takes_files_that_were_still_open(stage):
    stage.start()
    with open_for_writing(stage.cluster, stage.source / "log") as write:
        write("last words\n")
        (stage.source / "result").write_bytes(PAYLOAD)
        stage.cluster.down()

    assert (stage.dest / "result").read_bytes() == PAYLOAD
    assert (stage.dest / "log").read_text() == "last words\n"
    assert_nothing_is_left(stage.cluster)
    stage.cluster.down()
    stage.wait()


def test_down_fails_while_files_are_not_out_and_up_resumes(stage):
    cluster = stage.cluster
    stage.start().wait()
    stage.dest.rmdir()
    (stage.source / "result").write_bytes(PAYLOAD)

    said = refusal(cluster, "weft", "down", cluster.store)
    assert str(stage.dest) in said and said.endswith("the store is down, but not cleanly\n")
    assert_nothing_is_left(cluster)
    assert "unfinished" in refusal(cluster, "weft", "down", cluster.store)
    assert "unfinished" in stage.failure() and "unfinished" in stage.report()["failure"]

    stage.dest.mkdir()
    assert cluster.fsck("-y").status == 0 and os.listdir(stage.dest) == []
    cluster.up()
    stage.until_out("result", PAYLOAD)


def test_after_sigterm_the_last_checkpoint_goes_out_with_no_help(stage):
    cluster = stage.cluster
    stage.start()
    program = cluster.start("sleep", "infinity")
    for process in cluster.processes():
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.pid != program.pid:
                process.send_signal(signal.SIGTERM)
    wait_until(lambda: cluster.logs().count("SIGTERM: all is") == 3, "the flush")

    (stage.source / "checkpoint").write_bytes(PAYLOAD)
    program.kill()
    program.wait()

    wait_until(lambda: cluster.processes() == [], "the store to end")
    assert (stage.dest / "checkpoint").read_bytes() == PAYLOAD
    assert "finished: all is out" in cluster.logs()
    cluster.down()


@pytest.mark.parametrize("victim", ["copier", "daemon"])
def test_it_goes_on_after_a_kill_and_clears_what_that_left(stage, victim):
    (stage.source / "file").write_bytes(PAYLOAD)
    stage.start().wait()
    copier = stage.copier()
    (stage.source / "next").write_bytes(PAYLOAD * 8)
    stage.start()
    wait_until(lambda: len(os.listdir(stage.dest)) > 1, "the copy to begin")

    (copier if victim == "copier" else copier.parent()).kill()

    stage.until_out("next", PAYLOAD * 8)
    stage.wait()
    assert stage.is_mirrored()


def test_a_target_that_is_lost_in_a_round_holds_up_neither_the_other_files_nor_down(new_cluster):
    stage = Stage(new_cluster(targets=2, env={"WEFT_TIMEOUT": "3"}).up())
    cluster = stage.cluster
    while home_target(stage.source) != 0:
        stage.source = cluster.new_directory()
    for number in range(800):
        (stage.source / str(number)).write_text("data")
    kept = {file.name for file in stage.source.iterdir() if targets_of(file)[0] == 0}
    daemon, victim = cluster.daemon(0), cluster.daemon(1)
    stage.start()
    wait_until(lambda: os.listdir(stage.dest), "the round to begin")
    with stopped(*daemon.children()):
        cluster.unmount(cluster.mount)
        victim.parent().kill()
        victim.kill()

    said = cluster.run("weft", "down", cluster.store, check=False, timeout=60)

    lost = set(map(str, range(800))) - set(os.listdir(stage.dest))
    assert not lost or (said.returncode == 1 and "stage-out: cannot" in said.stderr)
    assert not lost & kept


def test_a_directory_on_a_lost_target_hides_none_of_its_neighbours(stage):
    cluster = stage.cluster
    while home_target(stage.source) != 0:
        stage.source = cluster.new_directory()
    kept = set()
    for number in range(40):
        cluster.new_directory(stage.source)
        file = stage.source / str(number)
        file.write_text("data")
        kept |= {file.name} if targets_of(file)[0] == 0 else set()
    cluster.unmount(cluster.mount)
    cluster.kill_rank(1)

    said = refusal(cluster, "weft", "stage-out", "--wait", "weft:" + cluster.inside(stage.source),
                   stage.dest, env={"WEFT_STORE": cluster.store})

    assert "target 1" in said and kept and kept <= set(os.listdir(stage.dest))


def test_down_waits_for_a_first_daemon_that_is_slow_to_answer(stage):
    cluster = stage.cluster
    stage.start().wait()
    daemon, folder = cluster.daemon(0), cluster.path / cluster.status()[0]["path"]
    stage.copier().suspend()
    (stage.source / "result").write_bytes(PAYLOAD)
    cluster.unmount(cluster.mount)
    with recovering_slowly([folder]):
        daemon.kill()
        wait_until(lambda: not daemon.is_running(), "the daemon to die")
        down = cluster.start("weft", "down", cluster.store)
        with pytest.raises(subprocess.TimeoutExpired):
            down.wait(3)
    starting_daemon(cluster, 0).kill()

    assert down.wait(60) == 0 and (stage.dest / "result").read_bytes() == PAYLOAD


def test_a_destination_that_hangs_is_named_and_can_be_given_up(stage, new_cluster):
    cluster = stage.cluster
    server = stage.into(new_cluster(targets=1))
    stage.start().wait()
    with stopped(server):
        (stage.source / "file").touch()
        stage.until_stuck()
        down = cluster.start("weft", "down", cluster.store, stderr=subprocess.PIPE)
        assert any(str(stage.dest) in line for line in down.stderr)

        cluster.run("weft", "stage-out", "--cancel", cluster.store)

        assert down.wait(60) == 0 and "all is out" not in cluster.logs()
        assert_nothing_is_left(cluster)


def test_delete_keeps_a_file_that_moves_behind_the_listing_until_it_is_out(stage, new_cluster):
    server = stage.into(new_cluster(targets=1))
    for name in "abc":
        (stage.source / name).mkdir()
    first, middle, last = os.listdir(stage.source)
    (stage.source / last / "state").write_text("state")
    stage.start("--delete", "--wait")
    with stopped(server):
        (stage.source / middle).chmod(0o750)
        stage.until_stuck()
        (stage.source / last / "state").rename(stage.source / first / "state")

    wait_until(lambda: not (stage.dest / last / "state").exists(), "the removal")
    assert (stage.dest / first / "state").read_text() == "state"


def test_a_directory_that_returns_in_place_of_a_file_goes_out_again(stage):
    folder, away = stage.source / "name", stage.cluster.mount / "away"
    folder.mkdir()
    (folder / "file").write_bytes(b"kept")
    stage.start("--delete", "--wait")
    with stopped(stage.copier()):
        folder.rename(away)
        folder.touch()
    stage.wait()
    with stopped(stage.copier()):
        folder.unlink()
        away.rename(folder)

    stage.until_out("name/file", b"kept")


def test_delete_leaves_another_file_system_that_is_in_the_way(stage):
    with stage.on_disk_of("1m", "name"):
        (stage.dest / "name/theirs").touch()
        (stage.source / "name").touch()

        assert f"{stage.dest}/name" in stage.start("--delete").failure()
        assert os.listdir(stage.dest / "name") == ["theirs"]


def test_a_file_that_is_rewritten_under_its_old_time_does_not_appear_torn(stage):
    file, size = stage.source / "state", 64 * MIB
    file.write_bytes(b"1" * size)
    then = file.stat()
    stage.start()
    copier = stage.copier()
    wait_until(lambda: os.listdir(stage.dest), "the copy to begin")
    with stopped(copier):
        with open(file, "r+b") as opened:
            opened.write(b"2" * size)
        os.utime(file, ns=(then.st_atime_ns, then.st_mtime_ns))

    wait_until((stage.dest / "state").exists, "the copy")
    assert (stage.dest / "state").read_bytes().count(b"1") in (0, size)


def test_a_file_whose_mount_died_goes_out_with_all_that_the_store_has(stage):
    cluster = stage.cluster
    stage.start()
    with open_for_writing(cluster, stage.source / "log") as write:
        cluster.mount_process().terminate()
        wait_until(lambda: "SIGTERM: all is" in cluster.logs(), "the flush")
        write("last words\n")
        cluster.mount_process().kill()
        cluster.run("weft", "down", cluster.store, check=False)

    assert (stage.dest / "log").read_text() == "last words\n"


def test_a_store_that_is_started_by_hand_resumes(stage):
    cluster = stage.cluster
    stage.start().wait()
    cluster.down()
    cluster.start(*MPIRUN, "-n", 2, "weftd", cluster.store)
    (cluster.path / "result").write_bytes(b"late")

    cluster.run("weft", "cp", "result", "weft:/out", env={"WEFT_STORE": cluster.store})

    stage.until_out("result", b"late")


def test_it_goes_on_after_a_down_that_is_interrupted(stage, new_cluster):
    cluster = stage.cluster
    server = stage.into(new_cluster(targets=1))
    stage.start().wait()
    with stopped(server):
        down = cluster.start("weft", "down", cluster.store)
        stage.until_stuck()
        down.kill()
    wait_until(lambda: "finished: all is out" in cluster.logs(), "the finish")

    (cluster.add_mount() / "out/result").write_bytes(b"late")

    stage.until_out("result", b"late")
    assert not (cluster.store / "stage-out/finished").exists()


def test_cancel_ends_it_and_frees_the_store(stage):
    cluster = stage.cluster
    stage.start().wait()
    stage.dest.rmdir()
    (stage.source / "file").touch()

    cluster.run("weft", "stage-out", "--cancel", cluster.store)

    assert stage.report() is None and "nothing to stage out" in stage.wait().stderr
    cluster.unmount(cluster.mount)
    wait_until(lambda: cluster.fsck("-y").status == 0, "the store to have no users")
    cluster.down()


def test_an_idle_round_asks_nothing_of_the_destination(stage):
    (stage.source / "file").write_bytes(b"once")
    stage.start().wait()
    (stage.dest / "file").write_bytes(b"edited")
    (stage.source / "other").write_bytes(b"other")

    stage.until_out("other", b"other")
    assert (stage.dest / "file").read_bytes() == b"edited"

    stage.wait()
    assert stage.is_mirrored()


def test_bad_operands_are_refused_and_change_nothing(stage):
    cluster, source, dest = stage.cluster, stage.source, stage.dest
    (source / "file").touch()
    (cluster.path / "plain").touch()
    for operands, cause in [
            ([cluster.path, dest], "is not on a Weft mount"),
            ([source / "typo", dest], "typo: No such file"),
            ([source / "file", dest], "file: Not a directory"),
            ([source, dest / "two/deep"], "two/deep: No such file"),
            ([source, cluster.path / "plain"], "plain is not a directory"),
            ([source, cluster.mount / "other"], "in the store itself"),
            ([source, cluster.store / "logs"], "the store's own"),
            (["--delete", source, cluster.path], "--delete would remove")]:
        assert cause in refusal(cluster, "weft", "stage-out", *operands)
    for words in [[source], ["--delete", "--wait", cluster.store], ["--cancel", source, dest]]:
        refusal(cluster, "weft", "stage-out", *words, status=2)
    assert stage.report() is None and not dest.exists()

    stage.start()
    assert "the other's files" in refusal(
        cluster, "weft", "stage-out", "--delete", cluster.mount, dest / "inner")


def test_the_rules_are_limited(stage):
    stage.dest.mkdir()
    stage.cluster.run("sh", "-ec", 'for n in $(seq 64); do weft stage-out "$0" "$1/$n"; done',
                      stage.source, stage.dest)
    assert "64 stage-outs" in refusal(stage.cluster, "weft", "stage-out", stage.source, stage.dest)
    (stage.source / "file").touch()
    stage.wait()
    assert len(list(stage.dest.glob("*/file"))) == 64


def test_a_rule_of_the_first_format_is_followed(stage):
    shutil.copytree(SOURCE / "tests/commands/stage-out-1", stage.cluster.store / "stage-out")
    assert stage.report()["rules"] == [
        {"source": "/out", "destination": "/nonexistent/two\nlines", "delete": True}]
    assert "/nonexistent/two" in stage.failure()


@pytest.mark.parametrize("harm, cause", [(lambda rule: os.chown(rule, 1, 1), "another user"),
                                         (lambda rule: os.truncate(rule, 24), "is damaged")],
                         ids=["foreign", "damaged"])
def test_a_bad_rule_is_named_and_not_followed(stage, harm, cause):
    stage.start().wait()
    harm(next(stage.cluster.store.glob("stage-out/rule-*")))
    assert cause in stage.failure()
    (stage.source / "file").touch()
    assert cause in stage.failure() and os.listdir(stage.dest) == []
