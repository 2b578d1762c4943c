"""fsck.weft as a command: its modes, its exit status, and how it gets on with a store in use."""
import contextlib
import errno
import itertools
import json
import os
import pty
import signal
import subprocess
import threading

import pytest

from harness.cluster import names_in, targets_of
from harness.data import noise
from harness.hosts import Hosts
from harness.library import Client, fails_with
from harness.waiting import wait_until
from workshop import STRIP, TAMPER, flip, number, ranges_of


def with_wrong_links(shop, name="file"):
    with shop.mounted() as root:
        inode = shop.write(root / name, b"data")
    shop.tamper("set", inode, "links", 5)


def on_terminal(shop, *flags, typed=""):
    """Returns the exit status, and all that the terminal was sent."""
    master, slave = pty.openpty()
    process = shop.start("fsck.weft", *flags, shop.store, stdin=slave, stdout=slave, stderr=slave)
    os.close(slave)
    os.write(master, typed.encode())
    shown = b""
    with contextlib.suppress(OSError):
        while part := os.read(master, 4096):
            shown += part
    os.close(master)
    return process.wait(), shown.decode()


def test_an_idle_mounted_store_raises_no_alarm(shop):
    with shop.mounted() as root:
        first, second = shop.directories_on_different_targets(parent=root)
        (first / "file").write_bytes(noise(5 * STRIP))
        os.link(first / "file", second / "link")
        os.truncate(first / "file", STRIP + 1)
        (second / "symlink").symlink_to("link")
        os.mkfifo(first / "fifo")
        os.setxattr(first, "user.tag", b"value")
        (first / "moved").mkdir()
        (first / "moved").rename(second / "moved")
        with open(first / "unlinked", "wb", buffering=0) as unlinked, \
                open(first / "growing", "wb", buffering=0) as growing:
            (first / "unlinked").unlink()
            unlinked.write(noise(3 * STRIP))
            os.fsync(unlinked.fileno())
            growing.write(noise(8 << 20))

            report = wait_until(lambda: not (seen := shop.assert_clean("--scrub")).changed and seen,
                                "the mount to have sent what it buffers")

    assert (report.inodes, report.lost, report.scrubbed) == (9, [], True)


def test_a_busy_store_is_said_to_have_changed_and_only_real_damage_is_reported(shop):
    with_wrong_links(shop)
    stop = threading.Event()

    def churn(first, second):
        for turn in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            (first / f"{turn}").write_bytes(b"x" * (STRIP + 1))
            (first / f"{turn}").rename(second / f"{turn % 5}")
            (first / f"d{turn}").mkdir()
            (first / f"d{turn}").rmdir()

    def saw_change():
        report = shop.fsck()
        assert [problem["path"] for problem in report.problems] == ["/file"]
        changes.append(report.changed)
        return changes.count(True) == 5

    changes = []
    with shop.mounted() as root:
        threads = [threading.Thread(target=churn,
                                    args=shop.directories_on_different_targets(parent=root))
                   for _ in range(3)]
        for thread in threads:
            thread.start()
        try:
            wait_until(saw_change, "five checks during which the store changed", timeout=90)
        finally:
            stop.set()
            for thread in threads:
                thread.join()
    assert shop.fsck("-p").status == 1


def test_repair_is_refused_while_the_store_is_mounted_or_a_client_is_connected(shop):
    with_wrong_links(shop)

    with shop.mounted() as root:
        mounted = shop.run("fsck.weft", "-y", root, check=False)
    with Client(shop.store) as client:
        client.stat("/")
        connected = shop.run("fsck.weft", "-p", "--json", shop.store, check=False)

    assert mounted.returncode == 8 and "is mounted" in mounted.stderr
    assert connected.returncode == 8 and "client is connected" in connected.stderr
    assert "client is connected" in json.loads(connected.stdout)["error"]
    assert shop.fsck("-p").status == 1


def test_clients_wait_while_a_repair_lasts_and_not_after_it_is_killed(shop):
    holder = shop.start(TAMPER, shop.store, "exclude", stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE)
    assert holder.stdout.readline() == "alone\n"

    with Client(shop.store, timeout_ms=300) as client, fails_with(errno.EIO):
        client.stat("/")
    holder.kill()
    holder.communicate()

    with Client(shop.store, timeout_ms=10000) as client:
        assert client.stat("/").inode == 1


def test_preening_repairs_nothing_if_something_would_have_to_go(shop):
    with_wrong_links(shop)
    shop.tamper("enter", 1, "dangling", 1 << 50, 0o100000)

    report = shop.fsck("-p")

    assert report.status == 4 and len(report.problems) == 2
    assert shop.fsck().problems == report.problems
    assert shop.fsck("-y").status == 1


def test_without_a_mode_it_asks_at_a_terminal_and_otherwise_only_checks(shop):
    with_wrong_links(shop)

    assert shop.run("fsck.weft", shop.store, check=False).returncode == 4
    assert on_terminal(shop, typed="n\n")[0] == 4
    status, shown = on_terminal(shop, typed="y\n")

    assert status == 1 and "[y/N]" in shown and "1 problem, 1 repaired" in shown


def test_a_progress_bar_is_drawn_only_on_a_terminal(shop):
    status, shown = on_terminal(shop, "-n", "--scrub")

    assert status == 0 and "\rChecking" in shown and "\rScrubbing" in shown and "%" in shown
    assert shop.run("fsck.weft", "-n", "--scrub", shop.store).stderr == ""


def test_the_report_names_path_and_bytes_and_a_name_cannot_drive_the_terminal(shop):
    name = os.fsdecode(b"\x1b[2J\n\xff")
    with shop.mounted() as root:
        inode = shop.write(root / name, noise(10000))
        flip(shop.object_file(targets_of(root / name)[0], inode), 5000)

    [problem] = shop.fsck("--scrub").problems
    lines = shop.run("fsck.weft", "-y", shop.store, check=False).stdout.splitlines()

    assert (problem["path"], problem["inode"]) == ("/\x1b[2J\n\ufffd", inode)
    assert lines[0].startswith("/\\x1b[2J\\x0a") and lines[1].strip() == "bytes 4096 to 8191"


@pytest.mark.parametrize("flags, status, words", [
    (["-n", "-y"], 16, "only one of"),
    (["--scurb"], 16, "--scrub"),
    (["--replace", "1"], 16, "needs -y"),
    (["-y", "--replace", "3"], 16, "from 0 to 2"),
    (["-y", "--replace", "1,"], 16, "whole number"),
])
def test_a_mistake_in_the_command_is_named(shop, flags, status, words):
    result = shop.run("fsck.weft", *flags, shop.store, check=False)

    assert result.returncode == status and words in result.stderr


def test_a_folder_that_is_no_store_is_an_operational_error(sandbox):
    result = sandbox.run("fsck.weft", "-n", sandbox.path, check=False)

    assert result.returncode == 8 and str(sandbox.path) in result.stderr


def test_sigint_ends_it_with_the_status_for_cancelled(shop):
    shop.tamper("prepare", 0, 1)
    process = shop.start("fsck.weft", "-n", "--wait", 100, shop.store, stderr=subprocess.PIPE)
    wait_until(lambda: shop.status()[0]["clients"] > 0, "fsck.weft to connect")

    process.send_signal(signal.SIGINT)

    assert "interrupted" in process.communicate()[1] and process.returncode == 32
    assert shop.fsck("-y", "--wait", 1).status == 1


def test_a_repair_that_is_cut_short_again_and_again_still_comes_to_its_end(shop):
    with shop.mounted() as root:
        (root / "lost+found").mkdir()
        (root / "a/b").mkdir(parents=True)
        a, b = number(root / "a"), number(root / "a/b")
        file = shop.write(root / "a/b/file", noise(4 * STRIP))
    for words in ("forget", file), ("remove", b, "file"), ("remove", a, "b"):
        shop.tamper(*words)

    for interruptions in itertools.count():
        assert interruptions < 10
        with shop.crashing_at("repair-made") as crash:
            result = shop.run("fsck.weft", "-y", shop.store, check=False)
        if not crash.happened:
            break
        assert result.returncode & 8 and "run it again" in result.stderr

    assert interruptions >= 2  # for the inodes and for the entries; targets work at the same time
    shop.assert_clean("--scrub")
    with shop.mounted() as root:
        assert names_in(root / "lost+found") == sorted([f"#{b}", f"#{file}"])
        assert (root / f"lost+found/#{file}").read_bytes() == noise(4 * STRIP)


def test_a_store_that_is_down_is_started_has_its_changes_finished_and_is_stopped(own_shop):
    shop = own_shop
    root = shop.add_mount()
    source, dest = shop.directories_on_different_targets(parent=root)
    shop.write(source / "file", b"data")
    for target in range(shop.targets):
        shop.daemon(target).parent().suspend()  # so that no rank restarts its daemon
    trigger = shop.store / "crash/change-decision-synced"
    trigger.parent.mkdir()
    trigger.touch()
    shop.start("mv", source / "file", dest, stderr=subprocess.DEVNULL)
    wait_until(lambda: not trigger.exists(), "the crash")
    shop.kill_processes()
    shop.run("umount", "--lazy", "--no-canonicalize", root)

    shop.assert_clean()

    assert shop.processes() == []
    with shop.up().mounted() as root:
        assert (names_in(root / source.name), names_in(root / dest.name)) == ([], ["file"])


def test_targets_on_other_hosts_are_started_scrubbed_and_replaced():
    with contextlib.closing(Hosts(2)) as site:
        def fsck(*flags):
            result = site[0].run("fsck.weft", "--json", *flags, site.store, check=False)
            assert result.returncode in (1, 4), result.stderr
            return json.loads(result.stdout)

        site.up("-n", 2, "--stripe-size", STRIP)
        site[0].shell(f"head -c {2 * STRIP} /dev/urandom > {site.mount}/file")
        site.down()
        [file] = site[1].disk.glob("weft-*/*/objects/*/*")
        flip(file, 0)

        [problem] = fsck("-n", "--scrub")["problems"]
        assert (problem["kind"], problem["path"]) == ("bad_blocks", "/file")

        (file.parents[2] / "metadata/CURRENT").write_text("nonsense")
        [loss] = fsck("-y", "--replace", problem["target"])["lost"]
        start = problem["ranges"][0]["start"]
        assert ranges_of(loss) == [(start, start + STRIP)]
        wait_until(lambda: not site.leftovers(), "the daemons to end")
